"""Bursty delivery: samples wait in a buffer, which empties at the first sample of each period.

The controller still takes one step for each sample, in order. All steps of a burst happen at the
time of its last sample, so only that step's command reaches the motors.
"""

import math

from irl_control.jit import jit_inline
from irl_control.plants.balancer.state import BalancerPlantState
from irl_control.plants.balancer.tables import ARRIVAL_STAMPS
from irl_control.plants.timing import TIME_TOLERANCE

ARRIVAL_SPACING = 2e-4  # s within a burst: about the time in which a driver publishes one sample


@jit_inline
def is_last_of_burst(state: BalancerPlantState) -> bool:
    """Return whether the command for the present sample reaches the motors."""
    return state.step_count >= state.burst_end_step


@jit_inline
def step_delivery(state: BalancerPlantState) -> None:
    """Assign the present sample to its burst, and set the delay of its stamp."""
    burst_period, rate = state.conditions.burst_period, state.conditions.rate
    if burst_period * rate <= 1.0:
        return
    delay = state.stamp_delay + ARRIVAL_SPACING - 1.0 / rate
    if state.step_count > state.burst_end_step:
        burst_index = math.floor((state.burst_end_step / rate + TIME_TOLERANCE) / burst_period) + 1
        state.burst_end_step = math.ceil((burst_index * burst_period - TIME_TOLERANCE) * rate)
        delay = (state.burst_end_step - state.step_count) / rate
    if state.conditions.burst_stamps == ARRIVAL_STAMPS:
        state.stamp_delay_change = delay - state.stamp_delay
        state.stamp_delay = delay
