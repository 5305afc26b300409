"""The values of `robot.drive`, and how each one's command appears on topics and in reports."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from irl_control.vehicles.declarations import declare_static


class WheelDrive(NamedTuple):
    """One kind of wheel command."""

    command_field: str  # of the JointState
    limit_parameter: str
    quantity: str  # in the titles of a report
    unit: str


# The order is that of the drive's index in a compiled record.
WHEEL_DRIVES = {
    "torque": WheelDrive("effort", "robot.max_torque", "torque", "N m"),
    "voltage": WheelDrive("effort", "robot.max_voltage", "voltage", "driver units"),
    "velocity": WheelDrive("velocity", "robot.max_wheel_speed", "velocity command", "rad/s"),
}
DRIVE_PARAMETER = declare_static(
    "robot.drive", "torque", "What the wheels' command means.", choices=tuple(WHEEL_DRIVES)
)


def get_wheel_drive(values: Mapping[str, Any]) -> WheelDrive:
    """Return the drive that `robot.drive` selects in `values`, or the default one."""
    return WHEEL_DRIVES[values.get(DRIVE_PARAMETER.name, DRIVE_PARAMETER.default)]
