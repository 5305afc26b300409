"""A structural mode in pitch: a part of the body's inertia on a torsion spring, with the IMU on it.

torque on the body = inertia (ω² deflection + 2 ζ ω deflection')
"""

import math
from collections.abc import Mapping
from typing import Any

from irl_control.arithmetic import Pair
from irl_control.jit import jit_inline
from irl_control.plants.balancer.state import BalancerPlantState

_MAX_PHASE_STEP = 0.6  # rad per substep, at which the leapfrog rule's frequency is 1.5 % too high


def compute_max_mode_dt(conditions: Mapping[str, Any]) -> float:
    """Return the longest substep that resolves the mode, s."""
    frequency = math.tau * conditions["mode.frequency_hz"]
    return _MAX_PHASE_STEP / frequency if frequency else math.inf


@jit_inline
def step_mode(state: BalancerPlantState) -> float:
    """Advance the flexible part by a substep, and return its pitch torque on the body, N m."""
    mode, dt = state.mode, state.substep_dt
    if not mode.inertia:
        return 0.0
    frequency = math.tau * state.conditions.mode_frequency_hz
    relative_rate = mode.rate - state.lean_rate
    mode.deflection += dt * relative_rate
    deceleration = frequency * (
        frequency * mode.deflection + 2.0 * state.conditions.mode_damping * relative_rate
    )
    mode.rate -= dt * deceleration
    return mode.inertia * deceleration


@jit_inline
def get_deflection(state: BalancerPlantState) -> Pair:
    """Return the flexible part's angle (rad) and rate (rad/s) relative to the body."""
    relative_rate = state.mode.rate - state.rates_flu[1]
    return state.mode.deflection + 0.5 * state.substep_dt * relative_rate, relative_rate
