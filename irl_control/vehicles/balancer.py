"""The wheeled inverted pendulum, "wip"."""

from collections.abc import Mapping
from typing import Any

from irl_control.configuration.parameters import Parameter
from irl_control.signals import BalancerCommand, BalancerMeasurement, BalancerReference
from irl_control.vehicles.channels import DEGREES, Channel
from irl_control.vehicles.declarations import declare_static, declare_timeout, declare_topic
from irl_control.vehicles.spec import (
    ORIENTATION_COLUMNS,
    RATE_COLUMNS,
    SPECIFIC_FORCE_COLUMNS,
    HardwareNodeSpec,
    SetpointAxis,
    VehicleSpec,
)
from irl_control.vehicles.wheel_drives import WHEEL_DRIVES

_EFFORTS_TOPIC = declare_static(
    "topics.efforts",
    "wheel_controller/commands",
    "Topic of the ros2_control controller that takes the wheels' commands, for any `robot.drive`.",
)
_ROS2_CONTROL_ADAPTER = HardwareNodeSpec(
    executable="ros2_control_adapter",
    node_path="irl_control.nodes.hardware.ros2_control:Ros2ControlAdapter",
    shared_parameter_names=(
        *("topics.commands", "realtime_priority"),
        *("robot.left_wheel", "robot.right_wheel", "robot.drive"),
    ),
    parameters=(_EFFORTS_TOPIC,),
)
_WATCHDOG = HardwareNodeSpec(
    executable="watchdog",
    node_path="irl_control.nodes.hardware.watchdog:WatchdogNode",
    shared_parameter_names=("topics.commands", "realtime_priority"),
    parameters=(
        _EFFORTS_TOPIC,
        Parameter(
            "watchdog.timeout",
            0.06,
            "Time without a command after which the wheels' command is zeroed.",
            "s",
            (0.02, 10.0),
        ),
    ),
)


def _create_measurement(row: Any) -> BalancerMeasurement:
    return BalancerMeasurement(row[:4], row[4:7], row[7:9], row[9:11], row[11:14], row[14])


def _format_score(score: Mapping[str, Any]) -> str:
    return f"position error: {100 * score['position_rms_m']:.1f} cm RMS"


BALANCER = VehicleSpec(
    kind="wip",
    title="balancer",
    create_measurement=_create_measurement,
    setpoint_type=BalancerReference,
    command_type=BalancerCommand,
    measurement_columns=(
        *ORIENTATION_COLUMNS,
        *RATE_COLUMNS,
        *("left_angle", "right_angle", "left_speed", "right_speed"),
        *SPECIFIC_FORCE_COLUMNS,
        "wheel_sample_age",
    ),
    setpoint_axes=(
        SetpointAxis(column="setpoint_speed"),
        SetpointAxis(column="setpoint_turn_rate", sign=-1.0),
    ),
    command_columns=("left_torque", "right_torque"),  # stored keys; the unit is `robot.drive`'s
    native_frames="ros",
    accepts_raw_imu=True,
    default_vehicle="upkie",
    default_models={"mujoco": "upkie"},
    vehicle_file_backends=("mujoco",),
    parameter_file_name="wip_balance.yaml",
    vehicle_parameter_prefix="robot.",
    limit_parameter=WHEEL_DRIVES["torque"].limit_parameter,
    other_limit_parameters=tuple(
        drive.limit_parameter for name, drive in WHEEL_DRIVES.items() if name != "torque"
    ),
    implied_parameters={"robot.drive": "torque"},
    dimension_parameters=("robot.wheel_radius", "robot.wheel_separation"),
    interface_parameters=(
        declare_topic("joint_states", "joint_states"),
        declare_topic("setpoint", "cmd_vel"),
        declare_timeout("setpoint", 0.6, "Age of the last `cmd_vel` at which the robot stops."),
        declare_static("cmd_vel_stamped", True, "`cmd_vel` is a TwistStamped; if false, a Twist."),
        declare_static(
            "imu.ignore_orientation",
            False,
            "Discard the driver's orientation, and estimate the tilt as for a raw IMU.",
        ),
        declare_static("robot.left_wheel", "left_wheel", "Joint name of the left wheel."),
        declare_static("robot.right_wheel", "right_wheel", "Joint name of the right wheel."),
        declare_static(
            "robot.left_reversed", False, "The left joint's positive sense rolls backward."
        ),
        declare_static(
            "robot.right_reversed", False, "The right joint's positive sense rolls backward."
        ),
    ),
    node_parameters=(
        declare_timeout("wheel", 0.03, "Age at which a wheel sample counts as absent."),
        declare_topic("odometry", "odom"),
        declare_static("odometry.frame", "odom", "`frame_id` of the odometry."),
        declare_static(
            "odometry.child_frame", "base_footprint", "`child_frame_id` of the odometry."
        ),
    ),
    controller_node="balance_controller",
    sensor_role="joint_states",
    sensor_age_field="wheel_sample_age",
    adapters={"ros2_control": _ROS2_CONTROL_ADAPTER},
    hardware_nodes=(_WATCHDOG,),
    state_channels=(
        Channel("tilt", "Tilt", "°", DEGREES),
        Channel("position", "Position", "m"),
        Channel("speed", "Speed", "m/s", min_step=0.049),
        Channel("heading", "Heading", "°", DEGREES),
        Channel("turn_rate", "Turn rate", "°/s", DEGREES, min_step=0.099),
    ),
    actuator_channels=(
        Channel("left_torque", "Left torque", "N m"),
        Channel("right_torque", "Right torque", "N m"),
    ),
    format_score=_format_score,
    controller_path="irl_control.control.balance.controller:BalanceController",
    plant_paths={
        "gazebo": "irl_control.gazebo.balancer:GazeboBalancer",
        "builtin": "irl_control.plants.balancer.plant:BalancerPlant",
        "mujoco": "irl_control.mujoco.balancer:MujocoBalancer",
    },
    node_path="irl_control.nodes.controller.balance:BalanceControllerNode",
    topics_path="irl_control.nodes.topics.balancer:BalancerTopics",
    weight_catalog_path="irl_control.control.weight_catalogs.balance:CATALOG",
    analysis_path="irl_control.analysis.vehicles.balancer:BalancerAnalysis",
    doctor_path="irl_control.nodes.doctor.balancer:BalancerChecks",
    benchmark_path="irl_control.bench.balancer.benchmark:BENCHMARK",
    model_benchmark_paths={"mujoco": "irl_control.bench.mujoco.benchmark:BENCHMARK"},
)
