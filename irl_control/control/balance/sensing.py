"""Checks each sample, and turns it into the robot's motion and its odometry."""

import math
from typing import Annotated

import numpy as np

from irl_control.control.balance.sample_timing import WheelTimingState, update_wheel_timing
from irl_control.control.balance.settings import BalanceSettings
from irl_control.control.balance.wheel_angle import unwrap_rotation
from irl_control.control.filters import apply_dead_zone, step_low_pass
from irl_control.jit import jit, jit_inline
from irl_control.records import Record
from irl_control.rotations import (
    conjugate_quaternion,
    normalize_quaternion,
    rotate_vector,
    wrap_angle,
)
from irl_control.signals import BalancerMeasurement

MAX_BODY_RATE = 70.0  # rad/s: twice the range of common gyros
MAX_RIM_SPEED = 50.0  # m/s
MAX_WHEEL_ANGLE = 1e12  # rad; past it a float no longer resolves an encoder's steps
UNKNOWN_RESOLUTION = 0.1  # rad, assumed until a wheel has turned: 64 counts a revolution
MIN_ROTATION = 1e-9  # rad; less is the rounding error of an angle that repeats
MAX_TILT_JUMP = 0.2  # rad by which tilt may differ from the gyro's prediction
# rad by which the wheels may differ from the gyro's turn; the excess is slip
MAX_DIFFERENTIAL_ERROR = 0.06
SLIP_LEAK_RATE = 10.0  # 1/s; tolerates gyro bias and a small error in the wheel separation
MIN_SLIP_SPEED = 0.5  # m/s; legs that flex and tyres that scrub in a turn stay below it
SLIP_TIME = 0.5  # s for which a slip is reported


class MotionState(Record):
    """The robot's measured motion and its odometry."""

    is_valid: bool  # the fields below come from the previous sample
    tilt: float  # rad, forward
    tilt_rate: float  # rad/s
    cross_tilt: float  # the up vector's part along the axle, to the left
    cross_tilt_rate: float  # 1/s, by the gyro
    inclination: float  # rad from upright, in any direction
    wheel_angles: Annotated[np.ndarray, 2]  # rad as last reported, relative to the body
    wheel_speeds: Annotated[np.ndarray, 2]  # rad/s
    wheel_rotations: Annotated[np.ndarray, 2]  # rad since the previous sample
    wheel_jumped: Annotated[np.ndarray, np.dtype(np.uint8), 2]  # the last angle was discontinuous
    encoder_stopped: Annotated[np.ndarray, np.dtype(np.uint8), 2]  # set by `check_encoders`
    speed_by_wheel: Annotated[np.ndarray, 2]  # m/s of the robot, from one wheel and the gyro
    yaw_rate: float  # rad/s about the body's z
    differential_slip: float  # rad, leaky integral of the wheels' difference less the gyro's turn
    slip_time_remaining: float  # s
    encoder_resolution: float  # rad: the smallest rotation so far, an upper bound on one count
    wheel_timing: WheelTimingState
    rim_travel: float  # m, the wheels' mean relative to the body, without slip
    position: float  # m along the path
    speed: float  # m/s
    heading: float  # rad, not wrapped
    turn_rate: float  # rad/s about the vertical
    odom_x: float  # m
    odom_y: float  # m


@jit_inline
def get_encoder_resolution(motion: MotionState) -> float:
    """Return an upper bound on one encoder count, rad."""
    return motion.encoder_resolution if motion.encoder_resolution else UNKNOWN_RESOLUTION


@jit
def read_sample(
    motion: MotionState, settings: BalanceSettings, sample: BalancerMeasurement, dt: float
) -> bool:
    """Update `motion` from a sample `dt` after the last usable one, or return False."""
    up_flu = rotate_vector(conjugate_quaternion(normalize_quaternion(sample[0])), (0.0, 0.0, 1.0))
    rates, angles, speeds = sample[1], sample[2], sample[3]
    radius = settings.robot_wheel_radius
    if not abs(up_flu[0] * up_flu[0] + up_flu[1] * up_flu[1] + up_flu[2] * up_flu[2] - 1.0) < 1e-6:
        return False
    if not abs(rates[0]) + abs(rates[1]) + abs(rates[2]) < MAX_BODY_RATE:
        return False
    tilt = math.atan2(-up_flu[0], up_flu[2])
    tilt_increment = wrap_angle(tilt - motion.tilt) if motion.is_valid else 0.0
    if (
        motion.is_valid
        and abs(tilt_increment - 0.5 * dt * (rates[1] + motion.tilt_rate)) > MAX_TILT_JUMP
    ):
        return False
    left, left_speed = _read_wheel(motion, 0, angles[0], speeds[0], dt)
    right, right_speed = _read_wheel(motion, 1, angles[1], speeds[1], dt)
    separation_ratio = settings.robot_wheel_separation / radius
    # The other wheel and the gyro stand in for a stopped encoder.
    speed_difference = separation_ratio * rates[2]
    if motion.encoder_stopped[0] and not motion.encoder_stopped[1]:
        left, left_speed = right - speed_difference * dt, right_speed - speed_difference
    elif motion.encoder_stopped[1] and not motion.encoder_stopped[0]:
        right, right_speed = left + speed_difference * dt, left_speed + speed_difference
    if not radius * (abs(left_speed) + abs(right_speed)) < 2.0 * MAX_RIM_SPEED:
        return False

    for side, rotation in enumerate((abs(left), abs(right))):
        if rotation > MIN_ROTATION and not (
            0.0 < motion.encoder_resolution < rotation or motion.encoder_stopped[side]
        ):
            motion.encoder_resolution = rotation

    has_changed = max(abs(left), abs(right)) > MIN_ROTATION or (
        left_speed != motion.wheel_speeds[0] or right_speed != motion.wheel_speeds[1]
    )
    update_wheel_timing(motion.wheel_timing, has_changed, sample[5], dt)

    # An encoder turns with the body, so the body's own rotation is added back.
    distance = radius * (0.5 * (left + right) + tilt_increment)
    speed = radius * (0.5 * (left_speed + right_speed) + rates[1])
    slip = 0.0
    if motion.is_valid:
        held_rotation = abs(speed_difference) * motion.wheel_timing.age
        slip = _estimate_slip(motion, right - left - speed_difference * dt, held_rotation, dt)
    is_slipping = radius * abs(slip) > MIN_SLIP_SPEED * max(dt, motion.wheel_timing.interval)
    motion.slip_time_remaining = (
        SLIP_TIME if is_slipping else max(motion.slip_time_remaining - dt, 0.0)
    )
    if is_slipping:
        # The wheel that grips is the one that keeps the speed nearer to what it was.
        slip_distance = math.copysign(0.5 * radius * slip, distance / dt - motion.speed)
        distance, speed = distance - slip_distance, speed - slip_distance / dt
    turn = (right - left - slip) / separation_ratio
    motion.odom_x += distance * math.cos(motion.heading + 0.5 * turn)
    motion.odom_y += distance * math.sin(motion.heading + 0.5 * turn)
    motion.position += distance
    motion.rim_travel += distance - radius * tilt_increment
    motion.heading += turn
    motion.speed = speed
    motion.turn_rate = up_flu[0] * rates[0] + up_flu[2] * rates[2]
    motion.tilt, motion.tilt_rate = tilt, rates[1]
    motion.cross_tilt = up_flu[1]
    motion.cross_tilt_rate = up_flu[2] * rates[0] - up_flu[0] * rates[2]
    motion.inclination = math.acos(min(max(up_flu[2], -1.0), 1.0))
    motion.wheel_speeds[0], motion.wheel_speeds[1] = left_speed, right_speed
    motion.wheel_rotations[0], motion.wheel_rotations[1] = left, right
    motion.yaw_rate = rates[2]
    motion.speed_by_wheel[0] = radius * (left_speed + rates[1] + 0.5 * speed_difference)
    motion.speed_by_wheel[1] = radius * (right_speed + rates[1] - 0.5 * speed_difference)
    for side in range(2):
        motion.wheel_angles[side] = angles[side] if abs(angles[side]) < MAX_WHEEL_ANGLE else np.nan
    motion.is_valid = True
    return True


@jit_inline
def _estimate_slip(
    motion: MotionState, differential_rotation: float, held_rotation: float, dt: float
) -> float:
    """Return the part of the right wheel's lead over the left that did not turn the robot, rad.

    `held_rotation` is the lead that joint states slower than the IMU have yet to show.
    """
    differential_slip = (
        step_low_pass(motion.differential_slip, 0.0, SLIP_LEAK_RATE, dt) + differential_rotation
    )
    slip = apply_dead_zone(
        differential_slip, MAX_DIFFERENTIAL_ERROR + 2.0 * motion.encoder_resolution + held_rotation
    )
    motion.differential_slip = differential_slip - slip
    return slip


@jit_inline
def _read_wheel(
    motion: MotionState, side: int, angle: float, speed: float, dt: float
) -> tuple[float, float]:
    """Return a wheel's rotation (rad) and speed (rad/s). Either of angle and speed is enough."""
    if not motion.is_valid:
        return 0.0, 0.0 if math.isnan(speed) and abs(angle) < MAX_WHEEL_ANGLE else speed
    expected = dt * (motion.wheel_speeds[side] if math.isnan(speed) else speed)
    rotation, is_measured = unwrap_rotation(angle - motion.wheel_angles[side], expected)
    if not math.isnan(speed):
        return rotation, speed
    # One jump is a counter that restarted. A second in a row leaves nothing to extrapolate from.
    is_usable = is_measured or (abs(angle) < MAX_WHEEL_ANGLE and not motion.wheel_jumped[side])
    motion.wheel_jumped[side] = not is_measured
    return rotation, rotation / dt if is_usable else np.nan
