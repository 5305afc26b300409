"""Converts the setpoint into a rate-limited path, steers along it, and mixes the wheel torques."""

import math

from irl_control.arithmetic import clamp_magnitude
from irl_control.configuration.parameters import Parameter
from irl_control.control.balance.sensing import MotionState
from irl_control.control.balance.settings import BalanceSettings
from irl_control.control.filters import limit_slew_rate, step_low_pass
from irl_control.jit import jit, jit_inline
from irl_control.records import Record

DRIVE_PARAMETERS = (
    Parameter("limits.speed", 1.0, "Limit on the commanded speed.", "m/s", (0.0, 20.0)),
    Parameter("limits.acceleration", 1.0, "Limit on the change of speed.", "m/s²", (0.01, 10.0)),
    Parameter("limits.turn_rate", 2.0, "Limit on the commanded turn rate.", "rad/s", (0.0, 20.0)),
    Parameter(
        "limits.turn_acceleration", 4.0, "Limit on the change of turn rate.", "rad/s²",
        (0.01, 100.0),
    ),
    Parameter(
        "limits.position_error", 1.5,
        "Limit on the position error. Beyond it the reference position follows the robot.",
        "m", (0.01, 100.0),
    ),
    Parameter(
        "steering.rate_gain", 0.4,
        "Fraction of full torque for an error of turn rate, measured at the wheels.", "s/m",
        (0.0, 100.0),
    ),
    Parameter(
        "steering.heading_gain", 2.0,
        "Fraction of full torque for an error of heading, measured at the wheels.", "1/m",
        (0.0, 1000.0),
    ),
)  # fmt: skip

MAX_HEADING_ERROR = 0.5  # rad; bounds the catch-up turn of a robot that was held back
RETRY_TIME = 3.0  # s after which a blocked robot tries again, since the obstacle may have gone
STEERING_BANDWIDTH = 100.0  # rad/s, against the noise of gyro and encoders


class PathState(Record):
    """The reference that the laws track: the setpoint within `limits.*`, and its integrals."""

    position: float  # m
    speed: float  # m/s
    acceleration: float  # m/s²
    heading: float  # rad, not wrapped
    turn_rate: float  # rad/s
    blocked_direction: float  # ±1 while an obstacle blocks that direction, or else 0
    retry_time_remaining: float  # s
    steering: float  # the low-passed steering command, as a fraction of full torque


@jit_inline
def restart_path(path: PathState, motion: MotionState) -> None:
    """Set the reference to rest at the robot's present position and heading."""
    path.position, path.heading = motion.position, motion.heading
    path.speed = path.acceleration = path.turn_rate = path.steering = path.blocked_direction = 0.0


@jit_inline
def block_path(path: PathState, position: float, direction: float) -> None:
    """Stop the reference at `position` (m), and ignore speeds in `direction` for RETRY_TIME."""
    path.position, path.speed, path.acceleration = position, 0.0, 0.0
    path.blocked_direction, path.retry_time_remaining = direction, RETRY_TIME


@jit
def advance_path(
    path: PathState,
    settings: BalanceSettings,
    motion: MotionState,
    speed: float,
    turn_rate: float,
    dt: float,
) -> None:
    """Advance the reference by `dt` (s) towards `speed` (m/s) and `turn_rate` (rad/s)."""
    if path.blocked_direction:
        path.retry_time_remaining -= dt
        if path.retry_time_remaining > 0.0 and speed * path.blocked_direction >= 0.0:
            speed = 0.0
        else:
            path.blocked_direction = 0.0
    speed = limit_slew_rate(
        path.speed, clamp_magnitude(speed, settings.limits_speed), settings.limits_acceleration, dt
    )
    position_error = path.position + 0.5 * dt * (path.speed + speed) - motion.position
    path.position = motion.position + clamp_magnitude(
        position_error, settings.limits_position_error
    )
    path.acceleration = (speed - path.speed) / dt
    path.speed = speed

    turn_rate = clamp_magnitude(turn_rate, settings.limits_turn_rate)
    path.turn_rate = limit_slew_rate(
        path.turn_rate, turn_rate, settings.limits_turn_acceleration, dt
    )
    heading_error = path.heading + dt * path.turn_rate - motion.heading
    path.heading = motion.heading + clamp_magnitude(heading_error, MAX_HEADING_ERROR)


@jit_inline
def compute_steering(
    path: PathState, settings: BalanceSettings, motion: MotionState, scale: float, dt: float
) -> float:
    """Return the fraction of full torque to add to the right wheel and subtract from the left.

    steering = scale (separation / 2) (k_rate turn_rate_error + k_heading heading_error)
    """
    # Measured at the wheels, turning responds to torque about alike on robots of any size.
    demand = (0.5 * scale * settings.robot_wheel_separation) * (
        settings.steering_rate_gain * (path.turn_rate - motion.turn_rate)
        + settings.steering_heading_gain * (path.heading - motion.heading)
    )
    path.steering = step_low_pass(
        path.steering, clamp_magnitude(demand, 1.0), STEERING_BANDWIDTH, dt
    )
    return path.steering


@jit_inline
def mix_wheel_commands(balance: float, steering: float) -> tuple[float, float]:
    """Return the left and right fractions of full torque. Balance has priority over steering."""
    balance = clamp_magnitude(balance, 1.0)
    steering = math.copysign(min(abs(steering), 1.0 - abs(balance)), steering)
    return clamp_magnitude(balance - steering, 1.0), clamp_magnitude(balance + steering, 1.0)
