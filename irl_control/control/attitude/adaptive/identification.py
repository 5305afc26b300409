"""Identifies the model by the recursive prediction-error method, with Gauss-Newton steps.

Least squares on the measured motion is biased in closed loop, because gusts move the surfaces as
well as the aircraft. The observer's innovations are white, so no past command correlates with them.

The unknowns θ are in units of their prior standard deviation. For each gyro axis, with the
innovation ν, its variance σ², and the regressor ψ = ∂(predicted rate)/∂θ,

    θ += P ψ ν / s,    P -= P ψ ψᵀ P / s,    s = max(σ² + ψᵀ P ψ, (ν / `MAX_INNOVATION`)²)

s is raised further where θ would move faster than `MAX_LEARNING_SPEED`. Each step also leaks θ
towards the prior mean θ₀, by -`LEAKAGE_RATE` dt P (θ - θ₀).
"""

import math
from typing import TYPE_CHECKING, Annotated

import numpy as np

from irl_control.arithmetic import clamp, clamp_magnitude, clear_array
from irl_control.control.attitude.adaptive.model import (
    BACKLASH,
    DELAY_INDEX,
    DERIVATIVE_COUNT,
    LAG,
    LAG_INDEX,
    MODE_RESIDUE,
    RATES,
    SURFACES,
    UNKNOWN_AXES,
    UNKNOWN_COLUMNS,
    UNKNOWN_COUNT,
)
from irl_control.control.attitude.adaptive.noise import MAX_INNOVATION
from irl_control.control.attitude.adaptive.observer import (
    MAX_STATE_COUNT,
    MODE_ROW,
    ObserverState,
    get_state_count,
)
from irl_control.control.attitude.adaptive.prior import UnknownPriors
from irl_control.control.attitude.adaptive.sensitivity import (
    MAX_UNKNOWN_COUNT,
    QUADRATURE_DEVIATION,
    RESIDUE_DEVIATION,
    Sensitivities,
    get_unknown_count,
    start_sensitivities,
)
from irl_control.control.attitude.flight import FlightData
from irl_control.control.attitude.weights import AttitudeWeights
from irl_control.jit import jit, jit_inline
from irl_control.records import Record

if TYPE_CHECKING:
    from irl_control.control.attitude.state import AttitudeRecord

ALL_AXES = -1
LEAKAGE_RATE = 0.8  # of the estimate towards the prior mean, 1/s
# Standard deviations. At a `learning_rate_scale` of 1, no sample moves an unknown so far.
MAX_EXCESS_STEP = 2.0 * MAX_INNOVATION
MAX_LEARNING_SPEED = 6.0  # prior standard deviations per s; the first samples mislead the most
MAX_RESIDUE = 3.0  # of each part
STORED_RESIDUE_UNCERTAINTY = 0.3  # at a start, over the prior's


class IdentificationState(Record):
    """The estimator's covariance and sensitivities. The estimates themselves are weights."""

    prior: UnknownPriors
    sensitivities: Sensitivities
    covariance: Annotated[np.ndarray, MAX_UNKNOWN_COUNT, MAX_UNKNOWN_COUNT]  # P
    is_enabled: Annotated[np.ndarray, MAX_UNKNOWN_COUNT]  # 1 for an unknown that is learned, or 0
    gain: Annotated[np.ndarray, MAX_UNKNOWN_COUNT]  # P ψ / √s
    increment: Annotated[np.ndarray, MAX_UNKNOWN_COUNT]  # of θ in this step
    prior_offset: Annotated[np.ndarray, MAX_UNKNOWN_COUNT]  # θ - θ₀


@jit
def start_identification(
    state: IdentificationState, weights: AttitudeWeights, flight: FlightData
) -> None:
    """Initialise P from `weights.uncertainty`, and the sensitivities to match `start_observer`."""
    clear_array(state.covariance)
    clear_array(state.prior_offset)
    for index in range(MAX_UNKNOWN_COUNT):
        deviation = (
            weights.uncertainty[index] if index < UNKNOWN_COUNT else STORED_RESIDUE_UNCERTAINTY
        )
        state.covariance[index, index] = deviation**2
    start_sensitivities(state.sensitivities, state.prior.standard_deviation, flight)


@jit
def _decorrelate_unknown(state: IdentificationState, index: int) -> None:
    for other in range(MAX_UNKNOWN_COUNT):
        if other != index:
            state.covariance[index, other] = state.covariance[other, index] = 0.0


@jit
def reset_residue(state: IdentificationState, mode: int) -> None:
    """Forget what is known of the residue of the resonator `mode`."""
    for index in range(UNKNOWN_COUNT + 2 * mode, UNKNOWN_COUNT + 2 * mode + 2):
        _decorrelate_unknown(state, index)
        for other in range(MAX_UNKNOWN_COUNT):
            state.sensitivities.state[index - UNKNOWN_COUNT + MODE_ROW, other] = 0.0
        for row in range(MAX_STATE_COUNT):
            state.sensitivities.state[row, index] = 0.0
            state.sensitivities.mean_moment[row % 3, index] = 0.0
        state.covariance[index, index] = 1.0


@jit
def update_identification(
    state: IdentificationState,
    observer: ObserverState,
    record: "AttitudeRecord",
    learning_rate_scale: float,
    dt: float,
) -> None:
    """Update the model after an observer step of `dt` seconds, and its sensitivities."""
    weights, settings, flight = record.weights, record.settings, record.flight
    count, sample_weight = get_unknown_count(observer), min(learning_rate_scale, 1.0)
    # With a wrong delay, the gains and the lag would take up its phase, and destabilise the loop.
    is_hint_final = settings.model_delay > 0.0 and not settings.learning_servo
    is_delay_unknown = weights.delay_deviation[0] > 0.0 and not is_hint_final
    for index in range(count):
        is_servo = DERIVATIVE_COUNT <= index < UNKNOWN_COUNT
        is_enabled = settings.learning_servo if is_servo else settings.learning_airframe
        if is_delay_unknown and index != DELAY_INDEX:
            is_enabled = is_enabled and index < DERIVATIVE_COUNT and UNKNOWN_COLUMNS[index] >= RATES
        if state.is_enabled[index] and not is_enabled:
            # Its covariances would stay while the other variances shrink, and make P indefinite.
            _decorrelate_unknown(state, index)
        state.is_enabled[index] = is_enabled
        state.increment[index] = 0.0
    # Regularise the poorly excited directions, in which small biases would make θ drift.
    for row in range(count):
        leakage = (
            sample_weight * LEAKAGE_RATE * dt * state.prior_offset[row] * state.is_enabled[row]
        )
        for index in range(count):
            state.increment[index] -= (
                leakage * state.covariance[row, index] * state.is_enabled[index]
            )
    for axis in range(3):
        _step_gauss_newton(state, observer, axis, count, sample_weight, MAX_LEARNING_SPEED * dt)
    step_scale = max(learning_rate_scale, 1.0)
    flight.has_excessive_update = _apply_increment(state, weights, step_scale)
    for index in range(UNKNOWN_COUNT, count):
        mode, part = divmod(index - UNKNOWN_COUNT, 2)
        values, column = weights.modes[mode], MODE_RESIDUE + part
        deviation = QUADRATURE_DEVIATION if part else RESIDUE_DEVIATION
        residue = clamp_magnitude(values[column] + deviation * state.increment[index], MAX_RESIDUE)
        state.increment[index] = (residue - values[column]) / deviation
        values[column], state.prior_offset[index] = residue, residue / deviation
    # Shift the observer to the state of the new model, so that the command does not jump.
    sensitivities = state.sensitivities
    for row in range(get_state_count(observer)):
        observer.state[row] += _compute_dot_product(
            sensitivities.state[row], state.increment, count
        )
    for axis in range(3):
        shift = _compute_dot_product(sensitivities.mean_moment[axis], state.increment, count)
        observer.mean_moment[axis] += shift


@jit_inline
def _compute_dot_product(a: np.ndarray, b: np.ndarray, count: int) -> float:
    total = 0.0
    for index in range(count):
        total += a[index] * b[index]
    return total


@jit_inline
def _step_gauss_newton(
    state: IdentificationState,
    observer: ObserverState,
    axis: int,
    count: int,
    sample_weight: float,
    max_step: float,
) -> None:
    """Update `increment` and P with the innovation of `axis`, for the first `count` unknowns."""
    innovation, variance = observer.innovation[axis], observer.innovation_variance[axis]
    regressor = state.sensitivities.regressors[axis]
    for index in range(count):
        state.gain[index] = 0.0
    for row in range(count):
        element = regressor[row] * state.is_enabled[row]
        innovation -= element * state.increment[row]
        for index in range(count):
            state.gain[index] += state.covariance[row, index] * element
    for index in range(count):
        state.gain[index] *= state.is_enabled[index]
        variance += regressor[index] * state.gain[index]
    for index in range(UNKNOWN_COUNT):
        variance = max(variance, abs(state.gain[index] * innovation) / max_step)
    scale = math.sqrt(sample_weight / max(variance, (innovation / MAX_INNOVATION) ** 2))
    for index in range(count):
        state.gain[index] *= scale
        state.increment[index] += state.gain[index] * scale * innovation
    for row in range(count):
        gain = state.gain[row]
        for index in range(count):
            state.covariance[row, index] -= gain * state.gain[index]


@jit_inline
def _apply_increment(state: IdentificationState, weights: AttitudeWeights, scale: float) -> bool:
    """Add `scale` × `increment` to the weights within their bounds, and store what was applied.

    Return whether `scale` lengthened any step by more than `MAX_EXCESS_STEP`.
    """
    prior, is_excessive = state.prior, False
    for index in range(UNKNOWN_COUNT):
        excess = (scale - 1.0) * abs(state.increment[index])
        is_excessive |= excess > MAX_EXCESS_STEP * weights.uncertainty[index]
        if index < DERIVATIVE_COUNT:
            old_value = weights.derivatives[UNKNOWN_AXES[index], UNKNOWN_COLUMNS[index]]
        else:
            old_value = weights.servo[index - DERIVATIVE_COUNT]
        deviation, mean = prior.standard_deviation[index], prior.mean[index]
        is_logarithmic = index == LAG_INDEX
        unit = deviation * old_value if is_logarithmic else deviation
        unbounded_value = old_value + scale * state.increment[index] * unit
        new_value = clamp(unbounded_value, (prior.lower_bound[index], prior.upper_bound[index]))
        state.increment[index] = (new_value - old_value) / unit if deviation else 0.0
        if index < DERIVATIVE_COUNT:
            weights.derivatives[UNKNOWN_AXES[index], UNKNOWN_COLUMNS[index]] = new_value
        else:
            weights.servo[index - DERIVATIVE_COUNT] = new_value
        offset = math.log(new_value / mean) if is_logarithmic else new_value - mean
        # The search has replaced the delay's prior mean.
        has_prior = deviation > 0.0 and index != DELAY_INDEX
        state.prior_offset[index] = offset / deviation if has_prior else 0.0
        weights.uncertainty[index] = math.sqrt(clamp(state.covariance[index, index], (0.0, 1.0)))
    return is_excessive


@jit
def inflate_covariance(state: IdentificationState, axis: int, fraction: float) -> None:
    """Raise the variances of `axis` (or `ALL_AXES`) `fraction` of the way to 1.

    Those of the servo and of the residues count for every axis.
    """
    fraction = min(fraction, 1.0)
    for index in range(MAX_UNKNOWN_COUNT):
        if axis == ALL_AXES or index >= DERIVATIVE_COUNT or UNKNOWN_AXES[index] == axis:
            variance = state.covariance[index, index]
            state.covariance[index, index] = variance + fraction * max(1.0 - variance, 0.0)


@jit_inline
def compute_loop_deviations(
    state: IdentificationState, weights: AttitudeWeights, axis: int
) -> tuple[float, float]:
    """Return the standard deviations of the relative gain of `axis`, and of the delay in s."""
    deviation, uncertainty = state.prior.standard_deviation, weights.uncertainty
    effectiveness = max(abs(weights.derivatives[axis, SURFACES + axis]), deviation[axis], 1e-9)
    delay_deviation = deviation[DELAY_INDEX] * uncertainty[DELAY_INDEX]
    return (
        deviation[axis] * uncertainty[axis] / effectiveness,
        max(delay_deviation, weights.delay_deviation[0]),
    )


@jit
def restore_prior(state: IdentificationState, weights: AttitudeWeights) -> None:
    """Set every unknown but the delay to its prior mean and variance."""
    for index in range(DERIVATIVE_COUNT):
        weights.derivatives[UNKNOWN_AXES[index], UNKNOWN_COLUMNS[index]] = state.prior.mean[index]
    weights.servo[LAG], weights.servo[BACKLASH] = state.prior.mean[LAG_INDEX], 0.0
    for index in range(UNKNOWN_COUNT):
        weights.uncertainty[index] = 1.0
    inflate_covariance(state, ALL_AXES, 1.0)
