"""The fixed-wing aircraft, "uav"."""

import math
from collections.abc import Mapping
from typing import Any

from irl_control.configuration.parameters import Parameter
from irl_control.signals import AircraftCommand, AircraftMeasurement, AircraftReference
from irl_control.vehicles.channels import ATTITUDE, DEGREES, Channel
from irl_control.vehicles.declarations import declare_static, declare_timeout, declare_topic
from irl_control.vehicles.spec import (
    ORIENTATION_COLUMNS,
    RATE_COLUMNS,
    SPECIFIC_FORCE_COLUMNS,
    HardwareNodeSpec,
    SetpointAxis,
    VehicleSpec,
)

SEA_LEVEL_DENSITY = 1.225  # kg/m³, which defines calibrated airspeed
APPLIED_SURFACE_COLUMNS = ("applied_aileron", "applied_elevator", "applied_rudder")

_ADAPTER_SHARED_NAMES = (
    *("topics.imu", "topics.airspeed", "topics.commands", "topics.pilot_override"),
    *("airframe.surface_limit", "airframe.control_derivatives", "airframe.control_effectiveness"),
    *("topics.landed", "topics.applied_surfaces", "realtime_priority"),
)
_SURFACE_TRAVEL = declare_static(
    "surfaces.travel",
    [0.0, 0.0, 0.0],
    "Deflection of aileron, elevator and rudder when the autopilot's input is 1. Negative "
    "reverses a surface; 0 stands for `airframe.surface_limit`.",
    unit="rad",
    range=(-1.6, 1.6),
)
_PX4_ADAPTER = HardwareNodeSpec(
    executable="px4_adapter",
    node_path="irl_control.nodes.hardware.px4:Px4Adapter",
    shared_parameter_names=_ADAPTER_SHARED_NAMES,
    parameters=(
        _SURFACE_TRAVEL,
        declare_static(
            "surfaces.trim",
            [0.0, 0.0, 0.0],
            "PX4's `TRIM_ROLL`, `TRIM_PITCH` and `TRIM_YAW`, which it does not publish. The first "
            "handover starts from them, unless the firmware exports its torque setpoint.",
            range=(-1.0, 1.0),
        ),
        declare_static("topics.px4", "fmu", "What precedes `/in` and `/out` in PX4's topic names."),
    ),
    controller_overrides={"frames": "aerospace"},
    message_package="px4_msgs",
    message_source="github.com/PX4/px4_msgs, the branch of your firmware's release",
)
_ROSFLIGHT_TOPICS: tuple[Parameter, ...] = tuple(
    declare_static(f"topics.rosflight_{name}", name, f"Name of rosflight_io's `{name}`.")
    for name in ("airspeed", "status", "command", "rc_raw", "gnss", "param_get")
)
_ROSFLIGHT_ADAPTER = HardwareNodeSpec(
    executable="rosflight_adapter",
    node_path="irl_control.nodes.hardware.rosflight:RosflightAdapter",
    shared_parameter_names=_ADAPTER_SHARED_NAMES,
    parameters=(_SURFACE_TRAVEL, *_ROSFLIGHT_TOPICS),
    controller_overrides={"frames": "aerospace"},
    message_package="rosflight_msgs",
    message_source="github.com/rosflight/rosflight_ros_pkgs",
)


def get_surface_signs(values: Mapping[str, Any]) -> list[float]:
    """Return the sign of the FRD moment of a positive aileron, elevator and rudder.

    `airframe.control_effectiveness` or `airframe.control_derivatives` defines them. An airframe
    that is yet to be learned has the conventional ones: roll right, nose down and nose left.
    """
    for name in ("airframe.control_effectiveness", "airframe.control_derivatives"):
        if any(matrix := values.get(name, ())):
            return [-1.0 if entry < 0.0 else 1.0 for entry in matrix[::4]]
    return [1.0, -1.0, -1.0]


def _create_measurement(row: Any) -> AircraftMeasurement:
    return AircraftMeasurement(row[:4], row[4:7], row[7], row[8:11], row[11], row[12:15])


def _format_score(score: Mapping[str, Any]) -> str:
    roll, pitch, yaw = score["settled_error_deg"]
    yaw_label = "yaw" if score["yaw_score"] == "heading" else score["yaw_score"]
    return f"settled error: roll {roll:.2f}, pitch {pitch:.2f}, {yaw_label} {yaw:.2f} deg"


AIRCRAFT = VehicleSpec(
    kind="uav",
    title="aircraft",
    create_measurement=_create_measurement,
    setpoint_type=AircraftReference,
    command_type=AircraftCommand,
    measurement_columns=(
        *ORIENTATION_COLUMNS,
        *RATE_COLUMNS,
        *("dynamic_pressure", *SPECIFIC_FORCE_COLUMNS, "landed"),
        *APPLIED_SURFACE_COLUMNS,
    ),
    setpoint_axes=(
        SetpointAxis(column="setpoint_roll"),
        SetpointAxis(column="setpoint_pitch", sign=-1.0),
        # Yaw is measured from north in NED, and from east in ENU.
        SetpointAxis(column="setpoint_yaw", sign=-1.0, offset=math.pi / 2, is_held=True),
    ),
    command_columns=AircraftCommand._fields,
    native_frames="aerospace",
    default_vehicle="aerosonde",
    default_models={"jsbsim": "c172p"},
    parameter_file_name="uav_attitude.yaml",
    vehicle_parameter_prefix="airframe.",
    limit_parameter="airframe.surface_limit",
    limit_vehicle_key="surface_limit_deg",  # its default could drive a servo into its stop
    dimension_parameters=("airframe.span", "airframe.wing_area"),
    interface_parameters=(
        declare_topic("airspeed", "diff_pressure"),
        declare_topic("setpoint", "attitude_setpoint"),
        declare_timeout(
            "setpoint", 1.5, "Age of the last setpoint at which the wings are levelled."
        ),
    ),
    node_parameters=(
        declare_timeout("airspeed", 0.5, "Age at which an airspeed sample counts as absent."),
        declare_topic("pilot_override", "pilot_override"),
        declare_topic("landed", "landed"),
        declare_topic("applied_surfaces", "applied_surfaces"),
    ),
    controller_node="attitude_controller",
    sensor_role="airspeed",
    adapters={"px4": _PX4_ADAPTER, "rosflight": _ROSFLIGHT_ADAPTER},
    state_channels=ATTITUDE,
    actuator_channels=(
        Channel("aileron", "Aileron", "°", DEGREES),
        Channel("elevator", "Elevator", "°", DEGREES),
        Channel("rudder", "Rudder", "°", DEGREES),
    ),
    format_score=_format_score,
    controller_path="irl_control.control.attitude.controller:AttitudeController",
    plant_paths={
        "gazebo": "irl_control.gazebo.aircraft:GazeboAircraft",
        "builtin": "irl_control.plants.aircraft.plant:AircraftPlant",
        "jsbsim": "irl_control.jsbsim.aircraft:JsbsimAircraft",
    },
    node_path="irl_control.nodes.controller.attitude:AttitudeControllerNode",
    topics_path="irl_control.nodes.topics.aircraft:AircraftTopics",
    weight_catalog_path="irl_control.control.weight_catalogs.attitude:CATALOG",
    analysis_path="irl_control.analysis.vehicles.aircraft:AircraftAnalysis",
    doctor_path="irl_control.nodes.doctor.aircraft:AircraftChecks",
    benchmark_path="irl_control.bench.aircraft.benchmark:BENCHMARK",
    model_benchmark_paths={"jsbsim": "irl_control.bench.jsbsim.benchmark:BENCHMARK"},
)
