"""Checks the dependencies, and says how to install those that are missing. Needs none of them."""

from collections.abc import Callable, Iterator
from importlib import import_module
from importlib.util import find_spec

from irl_control.errors import IrlControlError, MissingDependencyError
from irl_control.launching.hardware_parameters import require_messages
from irl_control.launching.names import require_ros
from irl_control.nodes.doctor.finding import ERROR, NOTE, OK, WARNING, Finding
from irl_control.paths import get_share_directory

LIBRARIES = (
    *("cma", "jinja2", "joblib", "lz4", "matplotlib", "mcap", "numba", "numpy", "plotly"),
    *("pymavlink", "pyulog", "rosbags", "ruamel.yaml", "scipy", "tabulate", "threadpoolctl"),
    *("tqdm", "transforms3d", "xacro", "zstandard"),
)
_ROS_MODULES = (
    *("rclpy.experimental", "rclpy.lifecycle", "diagnostic_msgs.msg", "geometry_msgs.msg"),
    *("nav_msgs.msg", "sensor_msgs.msg", "std_srvs.srv"),
)


def check_installation(adapter: str | None) -> Iterator[Finding]:
    """Check each dependency, and the message package of `adapter` if one is named.

    Benchmarks and analysis need neither ROS nor Gazebo, so their absence is not an error.
    """
    yield _run_check("libraries", ERROR, _check_libraries)
    yield _run_check("data files", ERROR, lambda: str(get_share_directory()))
    yield _run_check("ROS 2", WARNING, _check_ros)
    yield _run_check("ros2 launch", NOTE, _check_launch)
    yield _run_check("Gazebo", WARNING, _check_gazebo)
    if adapter:
        yield _run_check(f"{adapter} messages", ERROR, lambda: _check_messages(adapter))


def _run_check(subject: str, failure_level: str, check: Callable[[], str]) -> Finding:
    """`check` returns a description of what is installed, or raises `IrlControlError`."""
    try:
        return Finding(OK, subject, "installation", check())
    except IrlControlError as error:
        return Finding(failure_level, subject, "installation", str(error))


def _is_installed(module: str) -> bool:
    return bool(find_spec(module.partition(".")[0]) and find_spec(module))


def _check_libraries() -> str:
    if missing := [name for name in LIBRARIES if not _is_installed(name)]:
        raise MissingDependencyError(f"some are missing: pip install {' '.join(missing)}")
    try:
        return f"all present; numba {import_module('numba').__version__}"
    except ImportError as error:  # numba rejects a NumPy that is newer than it supports
        raise MissingDependencyError(f"{error}: pip install --upgrade numba") from None


def _check_ros() -> str:
    require_ros()
    for module in _ROS_MODULES:
        try:
            import_module(module)
        except ImportError as error:
            raise MissingDependencyError(
                f"cannot import {module} ({error}). Update ROS 2 (Jazzy or later), install this "
                "package's dependencies with rosdep, and use the Python that ROS was built for"
            ) from None
    return f"rclpy on {import_module('rclpy').get_rmw_implementation_identifier()}"


def _check_launch() -> str:
    if not _is_installed("launch_ros"):
        raise MissingDependencyError("needs an installed ROS 2; `irl-control sim` works without it")
    return "launch_ros is present"


def _check_gazebo() -> str:
    return import_module("irl_control.gazebo.bindings").gz_sim.__name__


def _check_messages(adapter: str) -> str:
    require_messages(adapter)
    return "present"
