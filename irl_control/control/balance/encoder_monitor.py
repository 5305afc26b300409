"""Detects an encoder that has stopped counting while its wheel turns.

A constant angle alone proves nothing, since a wheel can be blocked or held by friction. There are
four kinds of evidence:

- The encoder contradicts itself: it repeats a speed that is not zero.
- Both wheels stop abruptly from speed, and the body does not pitch forward as it would on impact.
- The other wheel and the gyro say that the wheel rolls: left = right - yaw separation / radius.
- With both angles constant, the body does not move as a rigid pendulum. Locked wheels give
  tilt'' = λ² (tilt - equilibrium), so |tilt'| has no maximum. Only turning wheels, or a contact
  that the law then pushes against with full torque, can slow the body down.
"""

import math
from collections.abc import Sequence
from typing import Annotated

from irl_control.arithmetic import GRAVITY
from irl_control.control.balance.sensing import (
    UNKNOWN_RESOLUTION,
    MotionState,
    get_encoder_resolution,
)
from irl_control.control.balance.settings import BalanceSettings
from irl_control.control.filters import apply_dead_zone
from irl_control.estimation.imu_monitor import FREEZE_TIME
from irl_control.jit import jit, jit_inline
from irl_control.records import Record
from irl_control.signals import BalancerMeasurement

MIN_MISSING_ROTATION = 0.25  # rad, plus two encoder steps; four times what counts as slip
ROTATION_LEAK_TIME = 1.0  # s; bounds the effect of gyro bias
MIN_UPDATE_COUNT = 5  # of the other encoder, so that a slow driver is not taken for a fault

# A rolling wheel's rim speed obeys |Δspeed| <= g ∫|Δtilt| dt + height |Δtilt'|. One that spins
# freely does not, and says nothing about the other wheel.
MAX_HEIGHT_RATIO = 3.0  # of the pendulum's height to `robot.wheel_separation`
SPEED_TOLERANCE = 0.1  # m/s
TILT_TOLERANCE = 0.005  # rad of attitude noise
FILTER_TIME = 0.04  # s; a lag against gyro noise and encoder steps
TILT_FILTER_TIME = 2.0  # s over which the gyro overrules an orientation that acceleration corrupts
MIN_STOP_SPEED = 0.15  # m/s; friction stops a wheel within a sample only from less

SETTLING_TIME = 5.0 * FILTER_TIME  # s; the filter and the backlash still answer the wheels' stop
MIN_RATE_PEAK = 0.02  # rad/s; twenty times the filtered noise of a typical gyro
MIN_TILT_RANGE = 0.04  # rad, plus half an encoder step: a wheel turns at least twice the tilt
UNSATURATED_TIME = 0.3  # s; every law reaches full torque against a contact sooner
CONTACT_TIME = 0.2  # s at full torque; longer than half a cycle of a robot that oscillates


class WheelMonitorState(Record):
    """The evidence on one encoder."""

    angle: float  # rad, as last reported
    speed: float  # rad/s, as last reported
    hold_time: float  # s of control since either last showed motion
    update_count: float  # of the other encoder; this field and the rest span `hold_time`
    other_rotation: float  # rad
    implied_rotation: float  # rad, from the other wheel and the gyro
    other_speed: float  # m/s of the robot by the other wheel, filtered
    start_speed: float  # m/s
    start_tilt: float  # rad
    start_rate: float  # rad/s
    lean_integral: float  # rad s
    max_rate_change: float  # rad/s


class EncoderMonitorState(Record):
    """The evidence on each encoder, and on both together."""

    wheels: Annotated[Sequence[WheelMonitorState], 2]
    tilt_rate: float  # rad/s, filtered
    rim_speed: float  # m/s, the wheels' mean relative to the body, filtered
    last_rim_speed: float  # m/s, not filtered
    # Since both angles became constant:
    tilt: float  # rad, filtered
    min_tilt: float
    max_tilt: float
    min_rate: float  # rad/s, of |tilt_rate|
    peak_rate: float  # the largest |tilt_rate| that is MIN_RATE_PEAK above `min_rate`
    stopped_abruptly: bool  # from speed, with no impact
    has_slowed: bool
    saturated_time: float  # s without a break
    unsaturated_time: float  # s


@jit
def check_encoders(
    monitor: EncoderMonitorState,
    settings: BalanceSettings,
    motion: MotionState,
    sample: BalancerMeasurement,
    balance: float,
    is_running: bool,
    dt: float,
) -> None:
    """Update `motion.encoder_stopped`. `balance` is the last command, as a fraction of full torque.

    A flag is set only while `is_running`, and cleared only by a new angle from its encoder.
    """
    gain = dt / (FILTER_TIME + dt)
    was_moving = min(monitor.wheels[0].hold_time, monitor.wheels[1].hold_time) == 0.0
    monitor.tilt_rate += gain * (motion.tilt_rate - monitor.tilt_rate)
    tilt_gain = dt / (TILT_FILTER_TIME + dt) if is_running else 1.0
    monitor.tilt += dt * motion.tilt_rate
    monitor.tilt += tilt_gain * (motion.tilt - monitor.tilt)
    for side in range(2):
        wheel, angle, speed = monitor.wheels[side], motion.wheel_angles[side], sample[3][side]
        # A driver's filtered speed decays after the last count, so only a rising one shows motion.
        has_moved = abs(angle - wheel.angle) > 0.0 or abs(speed) > abs(wheel.speed)
        has_moved |= math.isnan(angle) and abs(speed) > 0.0
        if has_moved:
            motion.encoder_stopped[side] = False
        wheel.hold_time = 0.0 if has_moved or not is_running else wheel.hold_time + dt
        is_repeated = speed == wheel.speed and wheel.hold_time > FREEZE_TIME
        if is_repeated and abs(speed) * min(wheel.hold_time, 1.0) > _get_min_rotation(motion):
            motion.encoder_stopped[side] = True
        wheel.angle, wheel.speed = angle, speed
    for side in range(2):
        wheel = monitor.wheels[side]
        wheel.other_speed += gain * (motion.speed_by_wheel[1 - side] - wheel.other_speed)
        if _is_rolling_without_counts(monitor, settings, motion, side, dt):
            motion.encoder_stopped[side] = True
    hold_time = min(monitor.wheels[0].hold_time, monitor.wheels[1].hold_time)
    if was_moving and hold_time > 0.0:
        monitor.stopped_abruptly = _lacks_impact(monitor, settings, motion)
    rotation = 0.5 * (motion.wheel_rotations[0] + motion.wheel_rotations[1])
    monitor.last_rim_speed = settings.robot_wheel_radius * rotation / dt
    monitor.rim_speed += gain * (monitor.last_rim_speed - monitor.rim_speed)
    is_stop_confirmed = monitor.stopped_abruptly and hold_time > FREEZE_TIME
    if _is_balancing_without_counts(monitor, motion, balance, hold_time, dt) or is_stop_confirmed:
        motion.encoder_stopped[0] = motion.encoder_stopped[1] = True


@jit_inline
def _get_min_rotation(motion: MotionState) -> float:
    return MIN_MISSING_ROTATION + 2.0 * get_encoder_resolution(motion)


@jit_inline
def _is_rolling_without_counts(
    monitor: EncoderMonitorState,
    settings: BalanceSettings,
    motion: MotionState,
    side: int,
    dt: float,
) -> bool:
    """Return whether the other wheel and the gyro show that the wheel on `side` rolls."""
    wheel, other = monitor.wheels[side], monitor.wheels[1 - side]
    if wheel.hold_time == 0.0 or other.hold_time > FREEZE_TIME:
        wheel.update_count = wheel.other_rotation = wheel.implied_rotation = 0.0
        wheel.lean_integral = wheel.max_rate_change = 0.0
        wheel.start_speed, wheel.start_tilt = wheel.other_speed, monitor.tilt
        wheel.start_rate = monitor.tilt_rate
        return False
    separation = settings.robot_wheel_separation
    retention = ROTATION_LEAK_TIME / (ROTATION_LEAK_TIME + dt)
    rotation = motion.wheel_rotations[1 - side]
    difference = (2 * side - 1) * separation / settings.robot_wheel_radius * motion.yaw_rate * dt
    wheel.update_count += other.hold_time == 0.0
    wheel.other_rotation = retention * (wheel.other_rotation + rotation)
    wheel.implied_rotation = retention * (wheel.implied_rotation + rotation + difference)
    wheel.lean_integral += dt * abs(
        apply_dead_zone(monitor.tilt - wheel.start_tilt, TILT_TOLERANCE)
    )
    wheel.max_rate_change = max(wheel.max_rate_change, abs(monitor.tilt_rate - wheel.start_rate))
    max_speed_change = (
        SPEED_TOLERANCE
        + GRAVITY * wheel.lean_integral
        + MAX_HEIGHT_RATIO * separation * wheel.max_rate_change
    )
    measured, implied = abs(wheel.other_rotation), abs(wheel.implied_rotation)
    return (
        wheel.update_count >= MIN_UPDATE_COUNT
        and min(measured, implied) > _get_min_rotation(motion)
        and implied > 0.5 * measured  # not a pivot with a wrong `robot.wheel_separation`
        and abs(wheel.other_speed - wheel.start_speed) < max_speed_change
    )


@jit_inline
def _lacks_impact(
    monitor: EncoderMonitorState, settings: BalanceSettings, motion: MotionState
) -> bool:
    """Return whether the wheels stopped from speed without Δtilt' = speed / height."""
    speed = min(abs(monitor.rim_speed), abs(monitor.last_rim_speed))
    rate_change = math.copysign(1.0, monitor.rim_speed) * (motion.tilt_rate - monitor.tilt_rate)
    max_height = MAX_HEIGHT_RATIO * settings.robot_wheel_separation
    step_speed = settings.robot_wheel_radius * get_encoder_resolution(motion) / FILTER_TIME
    return speed > MIN_STOP_SPEED + 4.0 * step_speed and rate_change * max_height < speed


@jit_inline
def _is_balancing_without_counts(
    monitor: EncoderMonitorState, motion: MotionState, balance: float, hold_time: float, dt: float
) -> bool:
    """Return whether the body moves as locked wheels do not allow, while both angles repeat."""
    rate = abs(monitor.tilt_rate)
    if hold_time < (SETTLING_TIME if motion.encoder_resolution else FILTER_TIME):
        monitor.min_tilt = monitor.max_tilt = monitor.tilt
        monitor.min_rate, monitor.peak_rate = rate, 0.0
        monitor.has_slowed, monitor.unsaturated_time = False, 0.0
        return False
    monitor.min_tilt = min(monitor.min_tilt, monitor.tilt)
    monitor.max_tilt = max(monitor.max_tilt, monitor.tilt)
    monitor.min_rate = min(monitor.min_rate, rate)
    if rate > monitor.min_rate + MIN_RATE_PEAK:
        monitor.peak_rate = max(monitor.peak_rate, rate)
    # A robot that balances for long without a first count cannot owe that to coarse steps.
    resolution = (
        motion.encoder_resolution
        if motion.encoder_resolution
        else UNKNOWN_RESOLUTION / (1.0 + hold_time)
    )
    has_tilted = monitor.max_tilt - monitor.min_tilt > MIN_TILT_RANGE + 0.5 * resolution
    if has_tilted and rate < min(monitor.peak_rate - MIN_RATE_PEAK, 0.7 * monitor.peak_rate):
        monitor.has_slowed = True
    monitor.saturated_time = monitor.saturated_time + dt if abs(balance) >= 1.0 else 0.0
    if monitor.saturated_time > CONTACT_TIME:
        monitor.unsaturated_time = 0.0
    elif monitor.has_slowed and abs(balance) < 1.0:
        monitor.unsaturated_time += dt
    return monitor.unsaturated_time > UNSATURATED_TIME
