"""Lets measured intervals correct the critic, where the identified model is wrong.

An interval of length T starts at the error state x. It ends at the measured x' = x̂' + w, where the
model under the critic's policy predicts x̂'. Its Bellman error (20b) exceeds the model's by

    Wᵀ (ϑ(x') - ϑ(x̂') - ϑ(w)) / T

The last term is the noise's own cost, which no policy changes. Least squares fits the excess by
βᵀϑ(x), and policy iteration adds βᵀϑ to the cost, so that the Bellman error vanishes on the
measured intervals instead of the simulated ones. Sums of products stand in for the intervals, so
all of them are replayed for each new W.

Gusts make β noisy, and the Riccati solution of a correct model cannot be improved. So β is shrunk
by the James-Stein factor 1 - `MIN_SIGNIFICANCE` / χ², and is 0 unless the fit is significant.
"""

from typing import Annotated

import numpy as np

from irl_control.arithmetic import add_scaled, store_values, to_vector
from irl_control.jit import jit, jit_inline
from irl_control.learning.least_squares import solve_normal_equations
from irl_control.records import Record
from irl_control.signals import Vector

FEATURE_COUNT = 6
MEMORY = 500.0  # intervals: 30 s
VALUE_ALPHA = 0.05  # weight of each interval in `mean_value`
# Of χ², the explained sum of squares over the variance. Heavy tails and correlated intervals give
# several times the 6 of independent Gaussian noise.
MIN_SIGNIFICANCE = 60.0


class Experience(Record):
    """One axis' running interval and its sums, all in the critic's normalised units."""

    start_state: Annotated[np.ndarray, 3]  # x
    predicted_state: Annotated[np.ndarray, 3]  # x̂', so far
    duration: float  # T so far; NaN if the interval is to be discarded
    mean_value: float  # of the critic at the intervals' starts
    total_weight: float
    # The first half of a sample is ϑ(x), and the second the excess per unit of each weight.
    means: Annotated[np.ndarray, 2 * FEATURE_COUNT]
    deviations: Annotated[np.ndarray, 2 * FEATURE_COUNT]  # of the last sample from those
    products: Annotated[np.ndarray, FEATURE_COUNT, 2 * FEATURE_COUNT]  # ϑ(x) times each
    squared_excess: float  # the sum of its squares
    # The least squares problem, as `solve_normal_equations` takes it.
    normal_equations: Annotated[np.ndarray, FEATURE_COUNT, FEATURE_COUNT + 1]
    bellman_row: Annotated[np.ndarray, FEATURE_COUNT + 1]
    solution: Annotated[np.ndarray, FEATURE_COUNT]  # β


@jit_inline
def step_error_model(state: Vector, dynamics: tuple[float, float], u: float, dt: float) -> Vector:
    """Return e, ė and ë after `dt` of d³e/dt³ = k ė + d ë + u, where `dynamics` is d and k."""
    (angle, rate, acceleration), (damping, stiffness) = state, dynamics
    midpoint_rate = rate + 0.5 * dt * acceleration
    jerk = (stiffness * midpoint_rate + damping * acceleration + u) / (1.0 - 0.5 * dt * damping)
    acceleration += 0.5 * dt * jerk
    return angle + dt * midpoint_rate, rate + dt * acceleration, acceleration + 0.5 * dt * jerk


@jit_inline
def _compute_features(state: Vector) -> tuple[float, float, float, float, float, float]:
    """Return ϑ, in the order of `QuadraticFeatures(3)`."""
    a, b, c = state
    return a * a, b * b, c * c, a * b, a * c, b * c


@jit_inline
def extend_interval(
    experience: Experience, dynamics: tuple[float, float], gains: Vector, dt: float
) -> None:
    """Advance x̂' by `dt`, under the policy with `gains`."""
    state = to_vector(experience.predicted_state)
    policy = -(gains[0] * state[0] + gains[1] * state[1] + gains[2] * state[2])
    store_values(experience.predicted_state, step_error_model(state, dynamics, policy, dt))
    experience.duration += dt


@jit
def complete_interval(experience: Experience, state: Vector, weights: np.ndarray) -> None:
    """End the running interval at the measured `state`, add it to the sums, and start the next."""
    start, value = _compute_features(to_vector(experience.start_state)), 0.0
    for feature in range(FEATURE_COUNT):
        value += weights[feature] * start[feature]
    if experience.duration > 0.0 and 1e-30 < value < 1e30:
        mean_value = experience.mean_value or value
        experience.mean_value = mean_value + VALUE_ALPHA * min(value - mean_value, 3 * mean_value)
        # A large transient would otherwise outweigh all other intervals.
        _add_sample(experience, state, weights, (mean_value / (mean_value + value)) ** 2)
    store_values(experience.start_state, state)
    store_values(experience.predicted_state, state)
    experience.duration = 0.0


@jit_inline
def _add_sample(experience: Experience, state: Vector, weights: np.ndarray, weight: float) -> None:
    predicted_state = to_vector(experience.predicted_state)
    start = _compute_features(to_vector(experience.start_state))
    end, predicted = _compute_features(state), _compute_features(predicted_state)
    noise = _compute_features(add_scaled(state, predicted_state, -1.0))
    retention, deviations, excess = 1.0 - 1.0 / MEMORY, experience.deviations, 0.0
    for feature in range(FEATURE_COUNT):
        column = FEATURE_COUNT + feature
        sample = (end[feature] - predicted[feature] - noise[feature]) / experience.duration
        deviations[feature] = start[feature] - experience.means[feature]
        deviations[column] = sample - experience.means[column]
        excess += weights[feature] * deviations[column]
    if not excess * excess < np.inf:
        return
    experience.total_weight = retention * experience.total_weight + weight
    experience.squared_excess = retention * experience.squared_excess + weight * excess * excess
    for column in range(2 * FEATURE_COUNT):
        experience.means[column] += deviations[column] * weight / experience.total_weight
        for row in range(FEATURE_COUNT):
            product = weight * deviations[row] * deviations[column]
            experience.products[row, column] = (
                retention * experience.products[row, column] + product
            )


@jit_inline
def _correlate_excess(experience: Experience, weights: np.ndarray, feature: int) -> float:
    """Return the sum of the products of one feature with the excess of the critic's `weights`."""
    total = 0.0
    for column in range(FEATURE_COUNT):
        total += experience.products[feature, FEATURE_COUNT + column] * weights[column]
    return total


@jit
def fit_bellman_excess(experience: Experience, weights: np.ndarray) -> None:
    """Set `solution` to the shrunk β for the critic's `weights`."""
    for row in range(FEATURE_COUNT):
        for column in range(FEATURE_COUNT):
            experience.normal_equations[row, column] = experience.products[row, column]
        experience.normal_equations[row, -1] = -_correlate_excess(experience, weights, row)
    solve_normal_equations(experience)
    explained = 0.0
    for row in range(FEATURE_COUNT):
        explained += experience.solution[row] * _correlate_excess(experience, weights, row)
    significance = explained * experience.total_weight / experience.squared_excess
    for row in range(FEATURE_COUNT):
        shrunk = experience.solution[row] * (1.0 - MIN_SIGNIFICANCE / significance)
        experience.solution[row] = shrunk if significance > MIN_SIGNIFICANCE else 0.0
