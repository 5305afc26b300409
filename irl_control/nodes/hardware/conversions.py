"""The adapters' conversions, as pure functions. Needs neither ROS nor a message package."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from irl_control.configuration.parameters import Values
from irl_control.errors import ParameterError
from irl_control.formats.cdr import NANOSECONDS_PER_SECOND
from irl_control.signals import AircraftCommand, Quaternion, Vector
from irl_control.vehicles.aircraft import SEA_LEVEL_DENSITY, get_surface_signs
from irl_control.vehicles.wheel_drives import WHEEL_DRIVES

# Roll, pitch and yaw moment of the FRD body, each from -1 to 1, and throttle from 0 to 1.
AutopilotInputs = tuple[float, float, float, float]
# The field values of each message, by topic.
Px4Messages = dict[str, dict[str, object]]

# Values of `airspeed_source`. The others are disabled, ground speed minus wind, and synthetic.
_PX4_PITOT_SOURCES = (1, 2, 3)
_KINEMATIC_INTERFACES = ("position", "velocity", "acceleration")  # of ros2_control


def convert_to_nanoseconds(stamp: Any) -> int:
    """Return a builtin_interfaces/Time as an integer, ns."""
    return stamp.sec * NANOSECONDS_PER_SECOND + stamp.nanosec


def select_finite_values(
    values_by_name: Mapping[str, float], names: Iterable[str]
) -> list[float] | None:
    """Return the values in the order of `names`, or None if one is missing or not finite."""
    values = [values_by_name.get(name, math.nan) for name in names]
    return values if all(map(math.isfinite, values)) else None


def check_forward_controller(
    joint_names: Sequence[str], interface_name: str, wheel_names: Sequence[str], drive: str
) -> None:
    """Raise `ParameterError` unless a forward command controller takes the wheels' commands."""
    expected_name = WHEEL_DRIVES[drive].command_field
    # ros2_control has no standard interface for a voltage, so a driver may name its own.
    accepts_custom_name = drive == "voltage"
    is_custom_name = interface_name not in ("", *_KINEMATIC_INTERFACES)
    if interface_name != expected_name and not (accepts_custom_name and is_custom_name):
        alternative = " or the driver's own" if accepts_custom_name else ""
        raise ParameterError(
            f"with robot.drive = {drive}, interface_name must be '{expected_name}'{alternative}, "
            f"not '{interface_name}'"
        )
    if sorted(joint_names) != sorted(wheel_names):
        raise ParameterError(
            f"joints is {list(joint_names)}, but robot.left_wheel and robot.right_wheel are "
            f"{list(wheel_names)}"
        )


def compute_surface_gains(values: Values) -> list[float]:
    """Return the autopilot's input per rad of aileron, elevator and rudder.

    An autopilot's positive input is a positive moment.
    """
    return [
        sign / (travel or values["airframe.surface_limit"])
        for sign, travel in zip(get_surface_signs(values), values["surfaces.travel"])
    ]


def compute_autopilot_inputs(command: AircraftCommand, gains: Sequence[float]) -> AutopilotInputs:
    """Return `command` with its deflections, rad, scaled by `gains`, 1/rad, and clamped."""
    return clamp_inputs([*(gain * angle for gain, angle in zip(gains, command)), command.throttle])


def compute_deflections(inputs: Sequence[float], gains: Sequence[float]) -> list[float]:
    """Return the aileron, elevator and rudder, rad, that the first three of `inputs` command."""
    return [min(max(value, -1.0), 1.0) / gain for value, gain in zip(inputs, gains)]


def clamp_inputs(inputs: Sequence[float]) -> AutopilotInputs:
    """Return `inputs` with the moments limited to [-1, 1] and the throttle to [0, 1]."""
    roll, pitch, yaw = (min(max(value, -1.0), 1.0) for value in inputs[:3])
    return roll, pitch, yaw, min(max(inputs[3], 0.0), 1.0)


def format_px4_topic(prefix: str, name: str, version: int) -> str:
    """Return the topic of a `name` such as "out/vehicle_odometry". Version 0 has no suffix."""
    return f"{prefix}/{name}_v{version}" if version else f"{prefix}/{name}"


def list_other_px4_versions(topic: str, topics: Iterable[str]) -> list[str]:
    """Return those of `topics` that carry another version of the message on `topic`."""
    pattern = re.compile(re.escape(re.sub(r"_v\d+$", "", topic)) + r"(_v\d+)?")
    return [other for other in topics if other != topic and pattern.fullmatch(other)]


def read_px4_odometry(odometry: Any) -> tuple[int, Quaternion, Vector]:
    """Return a VehicleOdometry's stamp, ns, FRD-to-NED orientation and FRD rates, rad/s."""
    w, x, y, z = map(float, odometry.q)
    p, q, r = map(float, odometry.angular_velocity)
    return 1000 * odometry.timestamp_sample, (w, x, y, z), (p, q, r)


def compute_dynamic_pressure(calibrated_airspeed: float) -> float:
    """Return ρ₀ v |v| / 2, Pa, for v in m/s. The sign reveals swapped pitot tubes."""
    return 0.5 * SEA_LEVEL_DENSITY * calibrated_airspeed * abs(calibrated_airspeed)


def read_px4_pitot_pressure(airspeed: Any) -> float:
    """Return an AirspeedValidated's dynamic pressure, Pa, or NaN unless a sensor measured it."""
    field = "airspeed_source" if hasattr(airspeed, "airspeed_source") else "selected_airspeed_index"
    is_measured = getattr(airspeed, field) in _PX4_PITOT_SOURCES  # PX4 1.16 has the second name
    return compute_dynamic_pressure(airspeed.calibrated_airspeed_m_s) if is_measured else math.nan


def create_px4_messages(stamp: int, inputs: AutopilotInputs, is_offboard: bool) -> Px4Messages:
    """Return the heartbeat and, in offboard mode, the setpoints for one command. `stamp` is in ns.

    The heartbeat is sent only with a command: PX4 would keep applying stale setpoints as long as it
    continues. In any other mode, PX4's own controller writes the setpoint topics, and these would
    conflict with it and the pilot. PX4 replaces a `timestamp` of 0 by the time of arrival.
    """
    messages: Px4Messages = {"in/offboard_control_mode": {"thrust_and_torque": True}}
    return messages | create_px4_setpoints(stamp, inputs) if is_offboard else messages


def create_px4_setpoints(stamp: int, inputs: AutopilotInputs) -> Px4Messages:
    """Return the thrust and then the torque, which triggers PX4's allocator. `stamp` is in ns."""
    stamp_field = {"timestamp_sample": max(stamp, 0) // 1000}
    return {
        "in/vehicle_thrust_setpoint": stamp_field | {"xyz": [inputs[3], 0.0, 0.0]},
        "in/vehicle_torque_setpoint": stamp_field | {"xyz": list(inputs[:3])},
    }


def create_rosflight_command(inputs: AutopilotInputs) -> list[float]:
    """Return `Command.u`: three forces, three moments and four unused channels."""
    return [inputs[3], 0.0, 0.0, *inputs[:3], 0.0, 0.0, 0.0, 0.0]
