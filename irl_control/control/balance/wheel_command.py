"""Converts between a law's output, a fraction of full scale, and the wheel driver's command.

torque:    command = output max_torque
voltage:   command = output max_voltage
velocity:  d command / dt = output MAX_RIM_ACCELERATION / wheel_radius
"""

from typing import Annotated

import numpy as np

from irl_control.arithmetic import GRAVITY, Pair, clamp, clamp_magnitude
from irl_control.configuration.parameters import Parameter
from irl_control.control.balance.sensing import MotionState
from irl_control.control.balance.settings import BalanceSettings
from irl_control.jit import jit_inline
from irl_control.records import Record
from irl_control.vehicles.wheel_drives import DRIVE_PARAMETER, WHEEL_DRIVES

DRIVES = tuple(WHEEL_DRIVES)
TORQUE_DRIVE, VOLTAGE_DRIVE, VELOCITY_DRIVE = range(len(DRIVES))
WHEEL_COMMAND_PARAMETERS = (
    DRIVE_PARAMETER,
    Parameter(
        "robot.max_torque", 1.0,
        "With `robot.drive: torque`, the limit on each wheel's command. No other drive needs it.",
        "N m", (1e-3, 1e4), live=False, required=True, used_with=("robot.drive", "torque"),
    ),
    Parameter(
        "robot.max_voltage", 1.0,
        "With `robot.drive: voltage`, the command for full voltage: 1 for a duty cycle, 12 for"
        " volts, 255 for counts.",
        range=(1e-3, 1e6), live=False, used_with=("robot.drive", "voltage"),
    ),
    Parameter(
        "robot.max_wheel_speed", 0.0,
        "With `robot.drive: velocity`, the limit on each wheel's command. 0 is 3 m/s at the rim.",
        "rad/s", (0.0, 1e4), live=False, used_with=("robot.drive", "velocity"),
    ),
)  # fmt: skip

MAX_RIM_ACCELERATION = GRAVITY  # m/s²; the traction limit at a friction coefficient of 1
DEFAULT_MAX_RIM_SPEED = 3.0  # m/s; three times the default `limits.speed`
MAX_RIM_SPEED_ERROR = 0.5  # m/s; full acceleration over 50 ms of delay and lag. Prevents windup.


class WheelCommandState(Record):
    """The integrators of a velocity drive."""

    speeds: Annotated[np.ndarray, 2]  # rad/s, as last commanded
    is_started: bool


@jit_inline
def compute_max_wheel_speed(max_wheel_speed: float, wheel_radius: float) -> float:
    """Return a velocity drive's limit, rad/s, from the two parameters of these names."""
    return max_wheel_speed if max_wheel_speed > 0.0 else DEFAULT_MAX_RIM_SPEED / wheel_radius


@jit_inline
def _get_command_limit(settings: BalanceSettings) -> float:
    if settings.robot_drive == TORQUE_DRIVE:
        return settings.robot_max_torque
    if settings.robot_drive == VOLTAGE_DRIVE:
        return settings.robot_max_voltage
    return compute_max_wheel_speed(settings.robot_max_wheel_speed, settings.robot_wheel_radius)


@jit_inline
def compute_wheel_commands(
    state: WheelCommandState,
    settings: BalanceSettings,
    motion: MotionState,
    outputs: Pair,
    is_running: bool,
    dt: float,
) -> Pair:
    """Return both wheels' commands in the unit of `robot.drive`. `dt` is 0 without a sample."""
    limit = _get_command_limit(settings)
    if settings.robot_drive != VELOCITY_DRIVE:
        return limit * outputs[0], limit * outputs[1]
    radius = settings.robot_wheel_radius
    max_error = MAX_RIM_SPEED_ERROR / radius
    for side in range(2):
        measured_speed = motion.wheel_speeds[side]
        speed = state.speeds[side] if state.is_started else measured_speed
        speed += outputs[side] * MAX_RIM_ACCELERATION / radius * dt
        speed = clamp(speed, (measured_speed - max_error, measured_speed + max_error))
        state.speeds[side] = clamp_magnitude(speed, limit) if is_running else 0.0
    state.is_started = is_running
    return state.speeds[0], state.speeds[1]


@jit_inline
def compute_output_for_command(
    state: WheelCommandState, settings: BalanceSettings, side: int, command: float, dt: float
) -> float:
    """Return the output within ±1 for which `compute_wheel_commands` comes nearest to `command`.

    A velocity drive's first output is 0, so that its command starts at the measured speed.
    """
    limit = _get_command_limit(settings)
    command = clamp_magnitude(command, limit)
    if settings.robot_drive != VELOCITY_DRIVE:
        return command / limit
    if not state.is_started:
        return 0.0
    max_change = MAX_RIM_ACCELERATION / settings.robot_wheel_radius * dt
    return clamp_magnitude((command - state.speeds[side]) / max_change, 1.0)
