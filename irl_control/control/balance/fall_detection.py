"""Detects that the robot has fallen or been picked up, and decides when it may restart."""

import numpy as np

from irl_control.configuration.parameters import Parameter
from irl_control.control.balance.sensing import MotionState
from irl_control.control.balance.settings import BalanceSettings
from irl_control.control.status import FALLEN, PICKED_UP
from irl_control.jit import jit, jit_inline
from irl_control.records import Record

FALL_PARAMETERS = (
    Parameter("failsafe.fall_angle", 0.8, "Tilt past which the torque is cut.", "rad", (0.1, 1.5)),
    Parameter(
        "failsafe.restart_angle", 0.15, "Tilt within which a robot at rest starts again.", "rad",
        (0.01, 0.5),
    ),
    Parameter(
        "failsafe.restart_time", 0.5, "Time upright and at rest before a restart.", "s",
        (0.05, 60.0),
    ),
)  # fmt: skip

RESTING_TILT_RATE = 0.3  # rad/s
RESTING_RIM_SPEED = 0.1  # m/s
# Full torque on fast wheels rotates the body if they are on the ground, and not if it is held.
FREE_SPIN_RIM_SPEED = 0.4  # m/s
HELD_TILT_RATE = 0.5  # rad/s
HELD_TIME = 0.4  # s
MAX_HELD_TILT = 0.4  # rad; a body that stays still beyond it lies on something
# A robot that is let go starts from rest. One that never was at rest must have tilted further.
RELEASE_TILT_RATE = 0.1  # rad/s: ten times a cheap gyro's noise, and 20 ms of a fall from 3°
RELEASE_REST_TIME = 0.1  # s; the body springs back for about as long when the torque is cut
RELEASE_ANGLE = 0.1  # rad
HELD_RETRY_TIME = 3.0  # s at rest before another try, since a kickstand never lets go
SETTLED_TIME = 1.5  # s of balancing that show that the robot is back on the ground
# A robot that gets no torque may already lie on the ground short of `failsafe.fall_angle`.
MAX_START_TILT = 0.6  # rad; no law asks for this much lean
START_TILT_FRACTION = 0.75  # of a larger `failsafe.fall_angle`, as 0.6 is of the default
STALL_TIME = 1.0  # s at full torque without rising, after which a start is aborted


class FallDetectorState(Record):
    """Whether the robot may get torque, and the timers that decide it."""

    status: int  # FALLEN, PICKED_UP or 0
    is_torque_cut: bool
    rest_time: float  # s upright and at rest
    free_spin_time: float  # s for which the wheels have spun at full torque under a still body
    running_time: float  # s of torque since the last start
    has_risen: bool  # the tilt has been within `failsafe.restart_angle` since then
    stall_time: float  # s at full torque without rising
    is_held: bool  # set by a law whose torque does not move the body
    is_rolling: bool  # set by a law whose model explains the wheels' speed
    had_false_alarm: bool  # the robot fell as soon as the torque was last cut for a hand
    held_tilt: float  # rad at which the robot was last at rest in a hand


@jit_inline
def hold_until_at_rest(detector: FallDetectorState) -> None:
    """Cut the torque until the robot has been upright and at rest for `failsafe.restart_time`."""
    detector.is_torque_cut, detector.rest_time = True, 0.0


@jit
def detect_fall(
    detector: FallDetectorState,
    settings: BalanceSettings,
    motion: MotionState,
    balance: float,
    is_running: bool,
    dt: float,
) -> None:
    """Update `status` and `is_torque_cut`. `balance` is the last command, in full torques."""
    radius = settings.robot_wheel_radius
    left, right = motion.wheel_speeds[0], motion.wheel_speeds[1]
    max_tilt = settings.failsafe_fall_angle
    if not is_running:
        max_tilt = min(max_tilt, max(MAX_START_TILT, START_TILT_FRACTION * max_tilt))
        detector.running_time, detector.has_risen = 0.0, False
    detector.has_risen |= motion.inclination < settings.failsafe_restart_angle
    is_stalled = abs(balance) >= 1.0 and abs(motion.tilt_rate) < RESTING_TILT_RATE
    detector.stall_time = detector.stall_time + dt if is_stalled and not detector.has_risen else 0.0
    if motion.inclination > max_tilt or detector.stall_time >= STALL_TIME:
        detector.status, detector.is_torque_cut = FALLEN, True
    if detector.is_torque_cut and detector.status == PICKED_UP:
        _detect_release(detector, motion, dt)
        return
    if detector.is_torque_cut:
        is_at_rest = (
            motion.inclination < settings.failsafe_restart_angle
            and abs(motion.tilt_rate) < RESTING_TILT_RATE
            and radius * max(abs(left), abs(right)) < RESTING_RIM_SPEED
        )
        detector.rest_time = detector.rest_time + dt if is_at_rest else 0.0
        if detector.rest_time >= settings.failsafe_restart_time:
            detector.status &= ~FALLEN
            detector.is_torque_cut = False
            detector.rest_time = detector.free_spin_time = detector.running_time = 0.0
        return

    rim_speed = 0.5 * radius * (left + right)
    is_spinning_freely = (
        rim_speed * np.sign(balance) > FREE_SPIN_RIM_SPEED
        and abs(motion.tilt_rate) < HELD_TILT_RATE
        and not detector.is_rolling
    )
    detector.free_spin_time = (
        detector.free_spin_time + dt if is_spinning_freely and abs(balance) >= 1.0 else 0.0
    )
    detector.running_time += dt
    is_held = detector.is_held and motion.inclination < MAX_HELD_TILT
    if is_held or detector.free_spin_time >= HELD_TIME:
        detector.status, detector.is_torque_cut = PICKED_UP, True
        detector.held_tilt, detector.rest_time, detector.is_held = motion.tilt, 0.0, False
    elif detector.running_time >= SETTLED_TIME:
        detector.status = 0


@jit_inline
def _detect_release(detector: FallDetectorState, motion: MotionState, dt: float) -> None:
    """Restore the torque as soon as a robot that was held begins to fall."""
    is_moving = abs(motion.tilt_rate) > RELEASE_TILT_RATE
    has_left = (motion.tilt - detector.held_tilt) * np.sign(motion.tilt) > RELEASE_ANGLE
    if detector.rest_time > HELD_RETRY_TIME or (
        is_moving and (detector.rest_time > RELEASE_REST_TIME or has_left)
    ):
        detector.is_torque_cut = motion.inclination > MAX_HELD_TILT
        detector.had_false_alarm = detector.rest_time <= RELEASE_REST_TIME
        detector.free_spin_time = detector.running_time = 0.0
    detector.rest_time = 0.0 if is_moving else detector.rest_time + dt
    if detector.rest_time > RELEASE_REST_TIME:
        detector.held_tilt = motion.tilt
