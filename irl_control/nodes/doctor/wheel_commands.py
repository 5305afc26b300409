"""Checks the wheels' commands against `robot.drive`, and against the motion that they cause."""

import math

import numpy as np

from irl_control.nodes.doctor.finding import ERROR, NOTE, OK, Finding
from irl_control.nodes.doctor.stream import Stream
from irl_control.vehicles.wheel_drives import WHEEL_DRIVES

MIN_WHEEL_SPEED = 0.5  # rad/s
RELATIVE_TOLERANCE = 0.3  # between two measurements of one motion
# By the ratio of a wheel's speed to its velocity command.
_CAUSES_BY_RATIO = {
    math.radians(1.0): "deg/s",
    math.tau / 60.0: "rpm",
    math.tau: "revolutions per second",
}


def check_wheel_response(
    stream: Stream, joint_name: str, drive: str, commands: np.ndarray, speed: float
) -> Finding | None:
    """Compare a joint's `commands` with its `speed`, rad/s, if they are a constant test.

    A running controller's commands vary, and are checked only for their field.
    """
    if not np.isfinite(commands).all():
        field = WHEEL_DRIVES[drive].command_field
        message = f"with robot.drive = {drive}, a command needs a finite {field} for {joint_name}"
        return stream.create_finding(ERROR, "drive", message)
    command = commands[0]
    if np.ptp(commands) or not command or math.isnan(speed):
        return None
    response = f"{joint_name} turns at {speed:.3g} rad/s for a {drive} command of {command:g}"
    ratio = speed / command
    units = [unit for scale, unit in _CAUSES_BY_RATIO.items() if abs(ratio / scale - 1.0) < 0.1]
    if drive == "velocity" and units:
        return stream.create_finding(ERROR, "drive", f"{response}: the driver takes {units[0]}")
    if abs(speed) < MIN_WHEEL_SPEED:
        return stream.create_finding(NOTE, "drive", f"{response}; lift it, or command more")
    if ratio < 0.0:
        message = f"{response}: the driver's command and position must share a sign"
        return stream.create_finding(ERROR, "drive", message)
    if drive == "velocity" and abs(ratio - 1.0) > RELATIVE_TOLERANCE:
        message = f"{response}: the driver must take rad/s at the wheel, and reach that speed"
        return stream.create_finding(ERROR, "drive", message)
    return stream.create_finding(OK, "drive", response)
