"""Runs one node as a process: start-up, signals, errors and an orderly exit."""

import gc
import os
import signal
import sys
import threading
from contextlib import ExitStack
from pathlib import Path
from pkgutil import resolve_name

from irl_control.errors import IrlControlError, ParameterError
from irl_control.launching.disk_space import MemoryFile, describe_disk_shortage
from irl_control.launching.names import (
    EXIT_WITH_PARENT_VARIABLE,
    REFUSED_EXIT_CODE,
    STOP_SIGNALS,
    get_node_paths,
    require_ros,
)
from irl_control.nodes.transport import disable_shared_memory, set_heartbeat_period


def main() -> int:
    """Entry point of every executable that `ros2 run irl_control` finds."""
    return run_node(Path(sys.argv[0]).name, sys.argv[1:])


def run_node(executable: str, arguments: list[str]) -> int:
    """Run the node `executable` with the ROS `arguments`, and return its exit status."""
    launcher_id = int(os.environ.get(EXIT_WITH_PARENT_VARIABLE) or 0)
    parent_id = os.getppid() if launcher_id == 1 else launcher_id or None
    for signal_number in STOP_SIGNALS:
        signal.signal(signal_number, _exit_immediately)
    try:
        require_ros()
        return _spin_node(executable, arguments, parent_id)
    except IrlControlError as error:
        print(f"{executable}: {error}", file=sys.stderr)
        return REFUSED_EXIT_CODE


def _exit_immediately(signal_number: int, _frame: object) -> None:
    """Until the node exists there is nothing to clean up, but a native call must first return.

    Fast DDS would leave a shared-memory port partly initialised, and later nodes would hang on it.
    """
    signal.signal(signal_number, signal.SIG_DFL)
    signal.raise_signal(signal_number)


def _exit_with_parent(parent_id: int, node_created: threading.Event) -> None:
    """A node that compiles for a minute must not keep its name locked after its launcher."""
    while not node_created.wait(0.05):
        if os.getppid() != parent_id:
            os.kill(os.getpid(), signal.SIGTERM)


def limit_blas_threads() -> None:
    """Call this before NumPy is imported. Idle BLAS threads would spin at real-time priority.

    An OpenBLAS built with OpenMP, such as conda-forge's, reads only the second variable.
    """
    os.environ.update(OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1")


def _spin_node(executable: str, arguments: list[str], parent_id: int | None) -> int:
    limit_blas_threads()
    node_created = threading.Event()
    if parent_id is not None:
        threading.Thread(
            target=_exit_with_parent, args=(parent_id, node_created), daemon=True
        ).start()
    import rclpy
    from rclpy.experimental import EventsExecutor

    from irl_control.configuration.parameter_file import check_node_namespace
    from irl_control.nodes.priority import raise_priority

    if executable == "watchdog":
        disable_shared_memory()
    else:
        set_heartbeat_period()
    section_patterns = _init_ros(arguments)
    node = resolve_name(get_node_paths()[executable])()
    node_created.set()
    check_node_namespace(section_patterns, node.get_namespace(), node.get_name())
    stop_requests: list[int] = []
    for signal_number in STOP_SIGNALS:
        signal.signal(signal_number, lambda received, _: stop_requests.append(received))

    def check_stop_request() -> None:
        if stop_requests or parent_id not in (None, os.getppid()):
            node.request_exit()

    node.create_steady_timer(0.05, check_stop_request)
    executor = EventsExecutor()
    executor.add_node(node)
    gc.freeze()  # a full collection over numba's objects would take many periods
    sys.setswitchinterval(1e-4)  # a thread that saves weights must yield to the control loop
    raise_priority(node)
    try:
        while not node.exit_request.done():
            # With no timeout, some builds of this executor spin without ever running a callback.
            executor.spin_until_future_complete(node.exit_request, 3600.0)
    finally:
        # `ros2 launch` repeats a terminal's SIGINT, and Python drops its handlers as it exits.
        for signal_number in STOP_SIGNALS:
            signal.signal(signal_number, signal.SIG_IGN)
        node.close()
        executor.shutdown()
        node.destroy_node()
        rclpy.shutdown()
    return node.exit_code


def _init_ros(arguments: list[str]) -> list[str]:
    """Start rclpy, and return the section patterns of the parameter files in `arguments`."""
    import rclpy
    from rclpy.logging import get_logging_directory
    from rclpy.signals import SignalHandlerOptions

    from irl_control.configuration.parameter_file import (
        qualify_bare_names,
        read_parameter_file,
        write_parameter_file,
    )

    arguments = list(arguments)
    section_patterns: list[str] = []
    if describe_disk_shortage(
        get_logging_directory().absolute()
    ):  # rclpy does not start without a log file
        arguments += ["--ros-args", "--disable-external-lib-logs"]
    with ExitStack() as stack:
        for index in range(1, len(arguments)):
            if arguments[index - 1] == "--params-file":
                # rcl refuses lists of mixed types, such as [0.17, 0, 0.0024].
                normalized_path = stack.enter_context(MemoryFile()).path
                sections = qualify_bare_names(read_parameter_file(Path(arguments[index])))
                section_patterns += sections
                write_parameter_file(sections, normalized_path)
                arguments[index] = str(normalized_path)
        try:
            rclpy.init(args=arguments, signal_handler_options=SignalHandlerOptions.NO)
        except RuntimeError as error:
            raise ParameterError(f"invalid ROS arguments: {error}") from None
    return section_patterns
