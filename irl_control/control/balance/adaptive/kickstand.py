"""Keeps the body off the kickstand on which the robot started.

On the stand, torque drives the wheels and no longer tilts the body, so the robot runs away. A start
at a large tilt suggests a stand. The law approaches that tilt slowly, and passes it or stops.
"""

import math

from irl_control.control.balance.adaptive.contact import STILL_TILT_RATE
from irl_control.jit import jit_inline
from irl_control.records import Record

MIN_STAND_TILT = 0.125  # rad; a stand any shorter would leave no room to balance
LIKELY_STAND_TILT = 0.15  # rad, the default `failsafe.restart_angle`; nobody lets go from further
MARGIN = 0.03  # rad; covers the tilt's error and its overshoot
APPROACH_RATE = 0.14  # rad/s
STOP_TIME = 0.044  # s
MIN_LEAN = 0.05  # rad that a stand must leave beyond the equilibrium, until it is confirmed


class KickstandState(Record):
    """The suspected stand."""

    tilt: float  # rad, signed; 0 for none
    max_tilt: float  # rad, towards the stand
    stop_time: float  # s for which the body has not followed the law outward
    is_confirmed: bool


@jit_inline
def restart_kickstand(state: KickstandState, tilt: float) -> None:
    """Suspect a stand at the starting `tilt`, rad. A confirmed one persists."""
    state.stop_time = 0.0
    if not state.is_confirmed:
        state.tilt = tilt if abs(tilt) > MIN_STAND_TILT else 0.0
        state.max_tilt = abs(tilt) - MARGIN if abs(tilt) > LIKELY_STAND_TILT else math.pi


@jit_inline
def detect_kickstand(
    state: KickstandState, tilt: float, tilt_rate: float, desired_rate: float, dt: float
) -> bool:
    """Return whether the body has just stopped at the stand's tilt, against gravity and the law."""
    if not state.tilt:
        return False
    side = math.copysign(1.0, state.tilt)
    if not state.is_confirmed and side * tilt > state.max_tilt - MARGIN:
        state.max_tilt += APPROACH_RATE * dt
    is_stopped = abs(tilt - state.tilt) < MARGIN and side * desired_rate > STILL_TILT_RATE
    is_stopped &= side * tilt_rate < APPROACH_RATE
    state.stop_time = max(state.stop_time + (dt if is_stopped else -dt), 0.0)
    if state.stop_time < STOP_TIME:
        return False
    state.max_tilt, state.stop_time, state.is_confirmed = abs(tilt) - MARGIN, 0.0, True
    return True


@jit_inline
def limit_to_kickstand(state: KickstandState, desired_tilt: float, equilibrium: float) -> float:
    """Return `desired_tilt`, kept short of the stand. Angles are in rad."""
    if not state.tilt:
        return desired_tilt
    side, max_tilt = math.copysign(1.0, state.tilt), state.max_tilt
    if not state.is_confirmed:
        max_tilt = max(max_tilt, side * equilibrium + MIN_LEAN)
    return side * min(side * desired_tilt, max_tilt)
