"""Names that the nodes, the launch files and the command line share.

`irl-control sim -h` imports this module, so it imports the vehicle registry only on demand.
"""

import signal
import sys
from importlib.util import find_spec

from irl_control.errors import MissingDependencyError

HARDWARE_BACKEND = "hardware"  # the value of `backend` that starts no simulator

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
REFUSED_EXIT_CODE = 2  # exit status of a node that cannot start, and has printed the cause
DISK_FULL_EXIT_CODE = 3  # exit status of a recorder that stopped early to keep the disk's reserve

# `frame_id` of the simulator's setpoints, and of its last one once a user publishes setpoints.
SCENARIO_FRAME = "scenario"
SCENARIO_END_FRAME = "scenario_end"
SCENARIO_PERIOD_NS = 20_000_000  # ns; the minimum interval between the scenario's setpoints

# Prefix of the `frame_id` of a simulator's samples, and of the commands computed from them.
SIMULATED_FRAME_PREFIX = "simulated"
# Appended to the resolved topics of a simulation's commands and of its scenario's setpoints.
SIMULATED_TOPIC_SUFFIX = "/simulated"
# `frame_id` of an aircraft's safe output while an autopilot must take control back.
HANDBACK_FRAME = "handback"
# `frame_id` of the commands that a controller computes during an adapter's pilot override.
STANDBY_FRAME = "standby"

# Environment variable for nodes that must exit with their launcher: its process ID, or 1 for any
# parent.
EXIT_WITH_PARENT_VARIABLE = "IRL_CONTROL_EXIT_WITH_PARENT"
# Environment variable: seconds that a starting controller or launch waits for ROS's discovery.
DISCOVERY_TIME_VARIABLE = "IRL_CONTROL_DISCOVERY_TIME"
# Environment variables that keep ROS and Gazebo traffic on this machine.
LOOPBACK_ENVIRONMENT = {"ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST", "GZ_IP": "127.0.0.1"}

_MAX_RCLPY_PYTHON_VERSION = (3, 14)  # the latest that rclpy has a build for

# The help text of each launch argument. `create_plan` validates the values, with those of plugins.
LAUNCH_ARGUMENTS = {
    "profile": "default (the self-tuning design) or paper (the paper's law)",
    "controller": "irl, pid or indi (aircraft); sorcmac, pid or lqr (balancer); or module:Class",
    "vehicle": "a shipped vehicle's name, or a vehicle file; with backend jsbsim, a JSBSim model; "
    "with mujoco, also a URDF",
    "scenario": "a shipped scenario's name, or a scenario file (default: the profile's)",
    "backend": "gazebo (default), builtin, jsbsim (aircraft), mujoco (balancer), hardware, or a "
    "plugin's backend",
    "adapter": "with backend hardware: px4 or rosflight (aircraft), ros2_control (balancer)",
    "world": "a shipped Gazebo world's name, or an SDF file",
    "gui": "open Gazebo's window (default: false)",
    "record": "record a bag (default: true)",
    "bag": "a new directory for the bag (default: one under ~/.ros/irl_control/bags)",
    "params_file": "a ROS parameter file (default: the commented one in config/)",
    "namespace": "namespace of all nodes and topics",
    "duration": "seconds to simulate; 0 runs until stopped (default: the scenario's)",
    "seed": "seed of the noise and turbulence (default: 0)",
    "real_time_factor": "simulated time over wall time; 0 is as fast as possible (default: 1)",
}


def get_controller_nodes() -> dict[str, str]:
    """Return the name of each kind's controller node."""
    from irl_control.vehicles.registry import get_vehicle_specs

    return {kind: spec.controller_node for kind, spec in get_vehicle_specs().items()}


def get_node_paths() -> dict[str, str]:
    """Return the import path of each executable's node class."""
    from irl_control.vehicles.registry import get_vehicle_specs

    specs = get_vehicle_specs().values()
    hardware_nodes = [
        node for spec in specs for node in (*spec.hardware_nodes, *spec.adapters.values())
    ]
    return {
        **{spec.controller_node: spec.node_path for spec in specs if spec.node_path},
        "simulator": "irl_control.nodes.simulator.node:SimulatorNode",
        "recorder": "irl_control.nodes.recorder.node:RecorderNode",
        **{node.executable: node.node_path for node in hardware_nodes},
    }


def require_ros() -> None:
    """Raise `MissingDependencyError`, with the remedy for this Python, if rclpy is absent."""
    if find_spec("rclpy") is not None:
        return
    if sys.version_info[:2] > _MAX_RCLPY_PYTHON_VERSION:
        version, max_version = (
            f"{major}.{minor}" for major, minor in (sys.version_info[:2], _MAX_RCLPY_PYTHON_VERSION)
        )
        raise MissingDependencyError(
            f"ROS 2 is not installed: rclpy has no build for Python {version}. Run this through "
            f"./run in a checkout, or install irl_control on Python {max_version} with its 'ros' "
            "extra, or with a ROS 2 distribution's Python."
        )
    raise MissingDependencyError(
        "ROS 2 (rclpy) is not installed. Source your ROS 2 (Jazzy or later), or run this "
        "through ./run in a checkout, or install irl_control with its 'ros' extra (x86-64 only)."
    )
