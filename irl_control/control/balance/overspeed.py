"""The last guard: stops a robot that stays far above its commanded speed, whatever the cause."""

from typing import Annotated

import numpy as np

from irl_control.arithmetic import clamp
from irl_control.control.balance.drive import PathState
from irl_control.control.balance.sensing import MotionState
from irl_control.control.balance.settings import BalanceSettings
from irl_control.jit import jit, jit_inline
from irl_control.records import Record

CLEAR, BRAKING, CUT = range(3)

SPEED_MARGIN = 0.6  # m/s; above the speed at which the default law returns to its position
SPEED_RATIO = 1.25  # of the commanded speed, before that margin
FILTER_TIME = 0.3  # s; averages out the wheels' part in balancing
MIN_DECELERATION = 0.1  # m/s²; a lean of 0.01 rad gives as much, so less is no recovery
# Only time without that deceleration counts, so a long recovery from a hard push does not.
BRAKE_TIME = 2.0  # s until the setpoint is dropped and the law restarts
CUT_TIME = 3.0  # s until the torque is cut
# A slow integrator on a slope exceeds the limit a little for seconds, and recovers. So time counts
# with the weight (excess / FULL_EXCESS)², between MIN_TIME_WEIGHT and 1.
FULL_EXCESS = 1.0  # m/s above the limit
MIN_TIME_WEIGHT = 0.2
MIN_RETURN_DISTANCE = 0.3  # m; a robot that heads for its position from farther away is recovering
RECOVERY_RATE = 3.0  # s discounted per s within the limit, as between the swings after a hard push
RESUME_TIME = 5.0  # s within the margin, with a zero setpoint, after which a braked robot resumes
MAX_TRIP_COUNT = 2  # the fault is then latched until the controller is created again

# A commanded turn calibrates the encoders against the gyro: right - left = yaw separation / radius.
MIN_TURN_RATE = 0.2  # rad/s; twice a large gyro bias
CALIBRATION_ANGLE = 0.5  # rad of turning, as a time constant
MIN_PLAUSIBLE_SCALE = 0.45  # a `robot.wheel_separation` of twice the true one still gives 0.5
MIN_SCALE = 0.05  # bounds the correction


class OverspeedState(Record):
    """The guard's stage, and its estimate of the speed."""

    stage: int  # CLEAR, BRAKING or CUT
    trip_count: int
    speeds: Annotated[np.ndarray, 2]  # m/s by each wheel and the gyro, filtered
    lagged_speed: float  # the larger of their magnitudes, filtered once more
    scale_error: float  # 1 - reported / true rotation of the wheels
    excess_time: float  # s
    standby_time: float  # s


@jit
def check_overspeed(
    guard: OverspeedState,
    settings: BalanceSettings,
    motion: MotionState,
    path: PathState,
    setpoint_speed: float,
    dt: float,
) -> None:
    """Update `stage` after a step with torque. `setpoint_speed` is the one received, m/s.

    The odometry discards what it takes for slip and averages in a failed encoder, so the speed is
    that of whichever wheel reports more, corrected for encoders that under-report by far.
    """
    scale = _update_scale(guard, settings, motion, path, dt)
    gain, speed = dt / (FILTER_TIME + dt), 0.0
    for side in range(2):
        guard.speeds[side] += gain * (motion.speed_by_wheel[side] / scale - guard.speeds[side])
        speed = max(speed, abs(guard.speeds[side]))
    guard.lagged_speed += gain * (speed - guard.lagged_speed)
    excess = speed - SPEED_RATIO * abs(path.speed) - SPEED_MARGIN
    if excess < 0.0:
        if guard.stage == CLEAR:  # a braked robot that goes on swinging past the limit gets cut
            guard.excess_time = max(guard.excess_time - RECOVERY_RATE * dt, 0.0)
        guard.standby_time = guard.standby_time + dt if setpoint_speed == 0.0 else 0.0
        if guard.standby_time > RESUME_TIME and guard.trip_count < MAX_TRIP_COUNT:
            guard.stage, guard.excess_time = CLEAR, 0.0
        return
    guard.standby_time = 0.0
    distance_ahead = np.sign(guard.speeds[0] + guard.speeds[1]) * (path.position - motion.position)
    is_returning = distance_ahead > MIN_RETURN_DISTANCE and path.speed == 0.0
    if guard.lagged_speed - speed < MIN_DECELERATION * FILTER_TIME and not is_returning:
        guard.excess_time += dt * clamp((excess / FULL_EXCESS) ** 2, (MIN_TIME_WEIGHT, 1.0))
    if guard.excess_time > CUT_TIME:
        guard.stage = CUT
    elif guard.excess_time > BRAKE_TIME and guard.stage == CLEAR:
        guard.stage = BRAKING
        guard.trip_count += 1


@jit_inline
def _update_scale(
    guard: OverspeedState,
    settings: BalanceSettings,
    motion: MotionState,
    path: PathState,
    dt: float,
) -> float:
    """Return the encoders' reported rotation over the true one, or 1 if that is plausible."""
    turn_rate = motion.yaw_rate
    if (
        min(abs(path.turn_rate), abs(turn_rate)) > MIN_TURN_RATE
        and path.turn_rate * turn_rate > 0.0
    ):
        difference = settings.robot_wheel_radius * (motion.wheel_speeds[1] - motion.wheel_speeds[0])
        error = 1.0 - abs(difference / (settings.robot_wheel_separation * turn_rate))
        angle = abs(turn_rate) * dt
        guard.scale_error += angle / (CALIBRATION_ANGLE + angle) * (error - guard.scale_error)
    scale = 1.0 - guard.scale_error
    return max(scale, MIN_SCALE) if scale < MIN_PLAUSIBLE_SCALE else 1.0


@jit
def release_overspeed(guard: OverspeedState) -> None:
    """Clear the guard once the robot is upright and at rest, unless MAX_TRIP_COUNT is reached."""
    guard.speeds[0] = guard.speeds[1] = guard.lagged_speed = 0.0
    guard.excess_time = guard.standby_time = 0.0
    if guard.trip_count < MAX_TRIP_COUNT:
        guard.stage = CLEAR
