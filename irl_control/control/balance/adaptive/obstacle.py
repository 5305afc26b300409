"""Detects an obstacle in the robot's way, and stops the reference short of it.

An impact while driving may be a wall or a push. The robot holds its tilt for IMPACT_TIME, and then
approaches that position gently. If it passes, it catches up with its reference. If it is stopped
again, the path is blocked. Wheels that spin after the impact show an obstacle at once.
"""

import math

from irl_control.control.balance.adaptive.contact import (
    FILTER_BANDWIDTH,
    MIN_IMPULSE,
    STALL_SPEED,
    STILL_TILT_RATE,
    ContactState,
    compute_natural_speed,
    is_stalled,
)
from irl_control.control.balance.adaptive.feedback import Target
from irl_control.control.balance.adaptive.model import RobotModel
from irl_control.control.balance.adaptive.odometry_filter import (
    DRIFT,
    POSITION,
    SPEED,
    OdometryFilterState,
)
from irl_control.control.balance.drive import PathState, block_path
from irl_control.control.filters import step_low_pass
from irl_control.jit import jit, jit_inline
from irl_control.records import Record

IMPACT_FRACTION = 0.5  # of the reference's speed, that an impact takes away
IMPACT_TIME = 0.29  # s
SPIN_IMPULSE_RATIO = 3.0  # over an impact's threshold; rolling off a bump gains less speed
REBOUND_FRACTION = 0.37  # of the speed after an impact, that the feedback leaves alone
RIM_SPEED_DROP = 0.75  # of the reference's speed; wheels that hit an obstacle fall below it
STOPPED_RIM_RATIO = 0.3  # below this, wheels that the law tries to accelerate are stopped
STOPPED_TIME = 0.027  # s beyond the delay
CONTACT_LEAN = 0.08  # rad of lean that the obstacle must carry
CONTACT_TIME = 0.27  # s
# Distances are fractions of the height.
PROBE_DISTANCE = 0.13  # beyond the impact's position
MIN_POSITION_ERROR = 0.6  # below it, a stall without an impact is a change of load or slope
MIN_CLEARANCE = 0.015  # m; more than the backlash and the slip at the rim in an impact
PUSH_OFF_TIME = 0.1  # s in which stopped wheels get the full command
SPIN_SPEED = 0.5  # m/s at the rim, at which the command towards an obstacle falls to zero


class ObstacleState(Record):
    """The suspected obstacle."""

    direction: float  # in which it lies: ±1, or 0 for none
    position: float  # m, of the robot at the impact
    impact_time_remaining: float  # s
    has_wheel_spin: bool  # the impact made the wheels faster, not slower
    has_separated: bool  # the impact's force has ended
    min_rim_ratio: float  # recent minimum of the rim's speed over the reference's
    stopped_time: float  # s for which the wheels have not followed the law forward
    contact_time: float  # s of leaning without accelerating


@jit_inline
def restart_obstacle(state: ObstacleState) -> None:
    """Clear the evidence."""
    state.direction = state.impact_time_remaining = state.contact_time = state.stopped_time = 0.0
    state.min_rim_ratio = 1.0


@jit
def detect_impact(
    state: ObstacleState,
    contact: ContactState,
    model: RobotModel,
    path: PathState,
    position: float,
    rim_speed: float,
    desired_rate: float,
    dt: float,
) -> None:
    """Suspect an obstacle at `position` if the speed changes by far more than the lean explains."""
    direction, natural_speed = math.copysign(1.0, path.speed), compute_natural_speed(model)
    is_driving = min(direction * contact.speed, abs(path.speed)) > STALL_SPEED * natural_speed
    # The wheels also slow down when the law leans the body forward.
    is_cruising = is_driving and direction * desired_rate < STILL_TILT_RATE
    state.min_rim_ratio = min(
        step_low_pass(state.min_rim_ratio, 1.0, FILTER_BANDWIDTH, dt),
        rim_speed / path.speed if is_cruising else 1.0,
    )
    is_stopped = (state.direction or direction * is_driving) * desired_rate < -STILL_TILT_RATE
    is_stopped &= abs(rim_speed) < STOPPED_RIM_RATIO * abs(path.speed)
    state.stopped_time = state.stopped_time + dt if is_stopped else 0.0
    min_impulse = max(IMPACT_FRACTION * abs(path.speed) / natural_speed, MIN_IMPULSE)
    has_impulse = contact.impulse > min_impulse
    has_speed_gain = has_impulse and (state.direction or direction) * contact.force > 0.0
    has_wheel_spin = has_speed_gain and contact.impulse > SPIN_IMPULSE_RATIO * min_impulse
    if state.impact_time_remaining:
        state.has_wheel_spin |= has_wheel_spin
    elif is_driving and not state.direction:
        # A push from behind also adds speed, but does not slow the wheels first.
        has_impact = state.min_rim_ratio < RIM_SPEED_DROP if has_speed_gain else has_impulse
        if has_impact or state.stopped_time > model.delay + STOPPED_TIME:
            state.direction, state.position = direction, position
            state.impact_time_remaining, state.has_wheel_spin = IMPACT_TIME, has_wheel_spin
            state.has_separated = False


@jit
def avoid_obstacle(
    state: ObstacleState,
    contact: ContactState,
    model: RobotModel,
    path: PathState,
    odometry: OdometryFilterState,
    dt: float,
) -> None:
    """Confirm or dismiss the obstacle. A confirmed one blocks `path`."""
    position, probe_distance = odometry.state[POSITION], PROBE_DISTANCE * model.height
    direction = state.direction or math.copysign(1.0, path.position - position)
    carried_lean = -direction * contact.force / model.lean_acceleration
    is_leaning = is_stalled(contact, model) and carried_lean > CONTACT_LEAN
    state.contact_time = max(state.contact_time + (dt if is_leaning else -dt), 0.0)
    state.impact_time_remaining = max(state.impact_time_remaining - dt, 0.0)
    is_blocked = state.contact_time > CONTACT_TIME
    if not state.direction:
        is_blocked &= direction * (path.position - position) > MIN_POSITION_ERROR * model.height
        state.position = position
    elif state.impact_time_remaining:
        odometry.state[DRIFT] = contact.free_drift
    elif state.has_wheel_spin:
        is_blocked, state.position = True, position  # the odometry has counted the spin
    elif (
        direction * (position - state.position) > 0.5 * probe_distance
        and carried_lean < 0.5 * CONTACT_LEAN
    ):
        state.direction = 0.0
    else:
        state.has_separated |= carried_lean < 0.5 * CONTACT_LEAN
        has_second_impact = state.has_separated and carried_lean > CONTACT_LEAN
        is_blocked |= has_second_impact or direction * path.speed <= 0.0
        if has_second_impact:
            state.position = position
    if is_blocked:
        block_path(
            path, state.position - direction * max(0.5 * probe_distance, MIN_CLEARANCE), direction
        )
        odometry.state[DRIFT] = contact.free_drift
        restart_obstacle(state)


@jit_inline
def select_target(
    state: ObstacleState, model: RobotModel, path: PathState, odometry: OdometryFilterState
) -> Target:
    """Return what the feedback follows: `path`, unless an obstacle is suspected."""
    if not state.direction:
        return Target(path.position + model.delay * path.speed, path.speed, path.acceleration)
    if state.impact_time_remaining:
        speed = odometry.state[SPEED] * (1.0 if state.has_wheel_spin else REBOUND_FRACTION)
        return Target(odometry.state[POSITION] + model.delay * speed, speed, 0.0)
    return Target(state.position + state.direction * PROBE_DISTANCE * model.height, 0.0, 0.0)


@jit_inline
def adapt_demand(state: ObstacleState, demand: float, rim_speed: float) -> float:
    """Return `demand` for wheels against the obstacle, whose rims move at `rim_speed`, m/s.

    Stopped wheels need many times the torque to right the body, and spinning ones gain nothing.
    """
    if not state.direction:
        return demand
    demand = state.direction * demand + state.stopped_time / PUSH_OFF_TIME
    if state.impact_time_remaining and state.has_wheel_spin:
        demand = min(demand, 1.0 - state.direction * rim_speed / SPIN_SPEED)
    return state.direction * demand
