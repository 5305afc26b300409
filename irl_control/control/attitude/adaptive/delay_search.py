"""Finds the delay among hypotheses from 0 to `MAX_DELAY`, where a gradient could miss by a cycle.

One axis' rate ω and modelled acceleration a = q̄ G δ pass the same band pass. For each hypothesis D,
least squares fits

    ω̈(t) = g ȧ(t - D) + d ω̇(t) + k ω(t)

With the residual energy J(D) of n independent samples, the posterior is ∝ J(D)^(-n/2).
"""

import math
from typing import Annotated

import numpy as np

from irl_control.arithmetic import clamp, clear_array, store_values, to_vector
from irl_control.control.attitude.adaptive.model import MAX_DELAY
from irl_control.control.attitude.flight import ZERO_VECTOR
from irl_control.control.attitude.servo import (
    DelayLine,
    create_delay_line_dtype,
    fill_delay_line,
    get_delayed_position,
    push_position,
)
from irl_control.control.filters import step_low_pass, step_third_order_filter
from irl_control.jit import jit, jit_inline
from irl_control.records import Record
from irl_control.signals import Vector

HYPOTHESIS_COUNT = 19
SPACING = MAX_DELAY / (HYPOTHESIS_COUNT - 3)  # s; a slow servo adds up to two steps
SAMPLE_PERIOD = 0.009  # s, at least, between samples of the regression
MEMORY = 3.0  # s
# rad/s. The band lies above the Dutch roll, and its third-order edge below structural modes.
WASHOUT_BANDWIDTH, FILTER_BANDWIDTH = 6.0, 25.0
INDEPENDENT_SAMPLE_RATE = 30.0  # 1/s: 10 in that band, times a Gaussian's kurtosis of 3
GAIN_RANGE = (0.2, 5.0)  # of g


class DelaySearchState(Record):
    """The filters, and the sums of products of the regression."""

    mean_rate: float  # what the high pass removes of ω...
    mean_input: float  # ...and of a
    rate_filter: Annotated[np.ndarray, 3]  # ω, ω̇ and ω̈
    input_filter: Annotated[np.ndarray, 3]  # a, ȧ and ä
    history: Annotated[DelayLine, create_delay_line_dtype(MAX_DELAY + 2 * SPACING)]  # of those
    sample_age: float  # s since the last sample of the regression
    rate_products: Annotated[np.ndarray, 3, 3]  # of `rate_filter` with itself
    input_products: Annotated[np.ndarray, HYPOTHESIS_COUNT, 4]  # of ȧ with those, and with itself
    fourth_moment: float  # Σ ω̈⁴ dt
    residuals: Annotated[np.ndarray, HYPOTHESIS_COUNT]  # J


@jit
def start_delay_search(state: DelaySearchState, rate: float, acceleration: float) -> None:
    """Discard all data, and put the filters at rest at ω = `rate` and a = `acceleration`."""
    state.mean_rate, state.mean_input = rate, acceleration
    store_values(state.rate_filter, ZERO_VECTOR)
    store_values(state.input_filter, ZERO_VECTOR)
    fill_delay_line(state.history, ZERO_VECTOR)
    clear_array(state.rate_products)
    clear_array(state.input_products)
    state.fourth_moment = state.sample_age = 0.0


@jit_inline
def _step_filter(values: np.ndarray, target: float, dt: float) -> None:
    offset, rate, acceleration = step_third_order_filter(
        values[0] - target, values[1], values[2], FILTER_BANDWIDTH, dt
    )
    store_values(values, (target + offset, rate, acceleration))


@jit
def update_delay_search(
    state: DelaySearchState, rate: float, acceleration: float, dt: float
) -> None:
    """Add a sample of ω (rad/s) and of a before the delay (rad/s²), `dt` s after the last one."""
    state.mean_rate = step_low_pass(state.mean_rate, rate, WASHOUT_BANDWIDTH, dt)
    state.mean_input = step_low_pass(state.mean_input, acceleration, WASHOUT_BANDWIDTH, dt)
    _step_filter(state.rate_filter, rate - state.mean_rate, dt)
    _step_filter(state.input_filter, acceleration - state.mean_input, dt)
    push_position(state.history, to_vector(state.input_filter), dt)
    state.sample_age += dt
    if state.sample_age < SAMPLE_PERIOD:
        return
    weight, rates, state.sample_age = state.sample_age, state.rate_filter, 0.0
    retention = MEMORY / (MEMORY + weight)
    state.fourth_moment = retention**2 * state.fourth_moment + weight * rates[2] ** 4
    for row in range(3):
        for column in range(3):
            product = weight * rates[row] * rates[column]
            state.rate_products[row, column] = (
                retention * state.rate_products[row, column] + product
            )
    for hypothesis in range(HYPOTHESIS_COUNT):
        jerk = get_delayed_position(state.history, hypothesis * SPACING)[1]
        sums = state.input_products[hypothesis]
        for column in range(4):
            factor = rates[column] if column < 3 else jerk
            sums[column] = retention * sums[column] + weight * jerk * factor


@jit_inline
def _project_product(products: np.ndarray, a: Vector, b: Vector) -> float:
    """Return Σ x y after ω and ω̇ are fitted to both. `a` and `b` are their products with those.

    The last element of `a` is Σ x y.
    """
    xx, xy, yy = products[0, 0], products[0, 1], products[1, 1]
    fitted = a[0] * (yy * b[0] - xy * b[1]) + a[1] * (xx * b[1] - xy * b[0])
    return a[2] - fitted / (xx * yy - xy * xy)


@jit
def estimate_delay(state: DelaySearchState) -> tuple[float, float, float, float]:
    """Return the delay's posterior mean (s) and standard deviation (s), and the best R² and g.

    R² is the fraction of ω̈ that the input explains, of what ω and ω̇ leave. Without data, the
    results are NaN.
    """
    products, output = state.rate_products, to_vector(state.rate_products[2])
    output_energy, min_residual = _project_product(products, output, output), math.inf
    best_gain = math.nan
    for hypothesis in range(HYPOTHESIS_COUNT):
        sums = to_vector(state.input_products[hypothesis])
        cross = _project_product(products, sums, output)
        own = (sums[0], sums[1], state.input_products[hypothesis, 3])
        input_energy = _project_product(products, own, sums)
        gain = clamp(cross / input_energy, GAIN_RANGE) if input_energy > 0.0 else 0.0
        state.residuals[hypothesis] = output_energy - gain * (2.0 * cross - gain * input_energy)
        if state.residuals[hypothesis] < min_residual:
            min_residual, best_gain = state.residuals[hypothesis], gain
    # The time over which ω̈ has its energy gives the number of independent samples.
    sample_count = INDEPENDENT_SAMPLE_RATE * output[2] ** 2 / state.fourth_moment
    total = first_moment = second_moment = 0.0
    for hypothesis in range(HYPOTHESIS_COUNT):
        probability = (min_residual / state.residuals[hypothesis]) ** (0.5 * sample_count)
        total += probability
        first_moment += probability * hypothesis
        second_moment += probability * hypothesis**2
    mean = first_moment / total
    deviation = math.sqrt(max(second_moment / total - mean * mean, 0.0))
    return SPACING * mean, SPACING * deviation, 1.0 - min_residual / output_energy, best_gain
