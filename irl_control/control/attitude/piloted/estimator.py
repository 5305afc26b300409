"""Fits the model to the sums of regression.py, by the prediction-error method.

A pilot or an autopilot answers each gust, so the surfaces correlate with the disturbance d, and
least squares on d is biased. So d is an autoregression, C(z) d = e, and the fit minimises the white
innovation e, with which no earlier command correlates. With the period T,

    e = C(z) (y - (A w + K F + G H(z) u) / (1 - a T / 2))

u is the command, H(z) the servos' delay D and lag τ, which all axes share, and a the axis' own
damping; the divisor is the trapezoid rule. e is linear in a row, e = rᵀ row, so Σ e² = rᵀ Gram r.
Gauss-Newton steps minimise Σ over the axes of n ln(Σ e²), plus the priors, for n rows. G has no
prior, so its sign and size come from the data alone.
"""

import math
from typing import Annotated

import numpy as np

from irl_control.arithmetic import clamp, clear_array
from irl_control.control.attitude.adaptive.bandwidth import SLOW_SERVO_LAG
from irl_control.control.attitude.adaptive.model import MAX_DELAY
from irl_control.control.attitude.flight import ROLL, YAW
from irl_control.control.attitude.piloted.regression import (
    DAMPING,
    NOISE_ORDER,
    PERIOD,
    PRIMARY,
    REGRESSOR_COUNT,
    ROW_LENGTH,
    ROW_OFFSETS,
    SECONDARY,
    TAP_COUNT,
    RegressionState,
)
from irl_control.jit import jit, jit_inline
from irl_control.records import Record

# The parameters: each axis' coefficients of its regressors and of C, and then D and ln τ.
AXIS_PARAMETER_COUNT = REGRESSOR_COUNT + NOISE_ORDER
DELAY_INDEX, LOG_LAG_INDEX = 3 * AXIS_PARAMETER_COUNT, 3 * AXIS_PARAMETER_COUNT + 1
PARAMETER_COUNT = LOG_LAG_INDEX + 1
_RESIDUAL = AXIS_PARAMETER_COUNT + 2  # the row of r, after those of -∂r/∂parameter

MIN_ROW_COUNT = 10 * AXIS_PARAMETER_COUNT  # more than one manoeuvre gives
# Backlash, rate limits and structural modes are not in the model, and their errors repeat in each
# manoeuvre. So this many rows count as one independent sample.
ROWS_PER_SAMPLE = 2.0
# Nor do they average out, so no flight counts as more than 30 s of rows. Otherwise a long flight
# without excitation would determine the model that best fits those errors.
MAX_ROW_COUNT = 30.0 / PERIOD
# An effectiveness is determined if its standard deviation and the last step are below these
# fractions of it. A factor of 2, which the law tolerates, is then about three of them.
MAX_DEVIATION, MAX_INCREMENT = 0.25, 0.03
# A rudder that only a yaw damper moves shows the damper's gain, not the aircraft's. So the yaw rate
# must explain less than this fraction of its variance. A well damped roll may follow its aileron.
MAX_FEEDBACK_FRACTION = 0.9
# The prior standard deviation of the roll per rudder and of the yaw per aileron, over the roll per
# aileron. It separates them if a transmitter mixes the aileron into the rudder.
CROSS_DEVIATIONS = (0.2, 0.0, 0.1)
LOG_LAG_RANGE = (math.log(0.01), math.log(SLOW_SERVO_LAG))  # the delay takes up any more
# A step is shortened to these, within which the model is nearly linear: s, a ratio, and 1/s.
MAX_DELAY_STEP, MAX_LOG_LAG_STEP, MAX_DAMPING_STEP = 0.01, 0.3, 5.0
STEP_FRACTION = 0.5  # at most; full steps can alternate between two fits of weak data
# C stresses high frequencies, at which a wrong sign fits with a wrong delay. So an axis starts as
# plain least squares: the prior deviation of C doubles with each of this many steps.
RELEASE_STEP_COUNT = 12
MAX_DAMPING = 2.0  # 1/s; above 0 an axis is unstable


class EstimatorState(Record):
    """The estimates, their prior, and the work arrays of a Gauss-Newton step."""

    values: Annotated[np.ndarray, PARAMETER_COUNT]
    standard_deviations: Annotated[np.ndarray, PARAMETER_COUNT]
    increment: Annotated[np.ndarray, PARAMETER_COUNT]  # the last step, before it was shortened
    prior_means: Annotated[np.ndarray, PARAMETER_COUNT]
    prior_deviations: Annotated[np.ndarray, PARAMETER_COUNT]
    residual_weights: Annotated[np.ndarray, 3, ROW_LENGTH]  # r over the standard deviation of e
    step_counts: Annotated[np.ndarray, 3]  # for each axis, since it has had `MIN_ROW_COUNT`
    next_axis: int  # to be linearised; at 3 the step is due
    taps: Annotated[np.ndarray, 3, TAP_COUNT]  # H, ∂H/∂D and ∂H/∂ln τ
    jacobian: Annotated[np.ndarray, _RESIDUAL + 1, ROW_LENGTH]
    product: Annotated[np.ndarray, ROW_LENGTH]  # of a row of `jacobian` with the Gram matrix
    information: Annotated[np.ndarray, PARAMETER_COUNT, PARAMETER_COUNT]
    gradient: Annotated[np.ndarray, PARAMETER_COUNT]


@jit
def advance_estimator(state: EstimatorState, regression: RegressionState) -> bool:
    """Do a quarter of a Gauss-Newton step, and return whether that has completed it."""
    axis, state.next_axis = state.next_axis, (state.next_axis + 1) % 4
    if axis == 0:
        clear_array(state.information)
        clear_array(state.gradient)
        _compute_taps(state.taps, state.values[DELAY_INDEX], math.exp(state.values[LOG_LAG_INDEX]))
    if axis == 3:
        _step_gauss_newton(state)
    elif regression.row_count[axis] >= MIN_ROW_COUNT:
        state.step_counts[axis] += 1.0
        _compute_jacobian(state, axis)
        _add_information(state, axis, regression.gram[axis], regression.row_count[axis])
    return axis == 3


@jit_inline
def get_estimate(state: EstimatorState, axis: int, regressor: int) -> tuple[float, float]:
    """Return the coefficient of a regressor of `axis`, and its standard deviation."""
    index = axis * AXIS_PARAMETER_COUNT + regressor
    return state.values[index], state.standard_deviations[index]


@jit_inline
def is_axis_determined(state: EstimatorState, regression: RegressionState, axis: int) -> bool:
    """Return whether the last step has determined the effectiveness of the surface of `axis`."""
    value, deviation = get_estimate(state, axis, PRIMARY)
    increment = state.increment[axis * AXIS_PARAMETER_COUNT + PRIMARY]
    # The mean rate of a period is w + y T / 2.
    gram, rate, surface = regression.gram[axis], ROW_OFFSETS[1], ROW_OFFSETS[1 + PRIMARY]
    product = gram[surface, rate] + 0.5 * PERIOD * gram[surface, 0]
    rate_energy = gram[rate, rate] + PERIOD * (gram[rate, 0] + 0.25 * PERIOD * gram[0, 0])
    return (
        state.step_counts[axis] > RELEASE_STEP_COUNT
        and get_estimate(state, axis, DAMPING)[0] < MAX_DAMPING
        and deviation < MAX_DEVIATION * abs(value)
        and abs(increment) < MAX_INCREMENT * abs(value)
        and (
            axis != YAW or product**2 < MAX_FEEDBACK_FRACTION * rate_energy * gram[surface, surface]
        )
    )


@jit
def _compute_taps(taps: np.ndarray, delay: float, lag: float) -> None:
    """Set H: the response to a command of one period, as y averages it, and its derivatives.

    That is the third difference of the step response's second integral, t²/2 - τ t + τ² (1 - E)
    with E = exp(-t / τ), over T².
    """
    clear_array(taps)
    for index in range(TAP_COUNT):
        time = max((index + 1) * PERIOD - delay, 0.0)
        rise = 1.0 - math.exp(-time / lag)
        integrals = (
            0.5 * time * time - lag * time + lag * lag * rise,
            lag * rise - time,
            lag * (2.0 * lag * rise - time * (2.0 - rise)),
        )
        for shift, factor in enumerate((1.0, -3.0, 3.0, -1.0)):
            if index + shift < TAP_COUNT:
                for row in range(3):
                    taps[row, index + shift] += factor * integrals[row] / PERIOD**2


@jit
def _compute_jacobian(state: EstimatorState, axis: int) -> None:
    values, jacobian = state.values[axis * AXIS_PARAMETER_COUNT :], state.jacobian
    scale = 1.0 / (1.0 - 0.5 * PERIOD * values[DAMPING])
    clear_array(jacobian)
    for age in range(NOISE_ORDER + 1):
        # C(z) = 1 - Σ c z⁻ᵃᵍᵉ. The row of each c gets d, delayed by its age.
        factor = -values[REGRESSOR_COUNT + age - 1] if age else 1.0
        noise_row, noise_factor = REGRESSOR_COUNT + age - 1, 1.0 if age else 0.0
        jacobian[_RESIDUAL, age] += factor
        jacobian[noise_row, age] += noise_factor
        for regressor in range(REGRESSOR_COUNT):
            coefficient, is_surface = scale * values[regressor], regressor >= PRIMARY
            for tap in range(TAP_COUNT if is_surface else 1):
                index = ROW_OFFSETS[1 + regressor] + age + tap
                response = state.taps[0, tap] if is_surface else 1.0
                term = coefficient * response
                jacobian[_RESIDUAL, index] -= factor * term
                jacobian[noise_row, index] -= noise_factor * term
                jacobian[regressor, index] += factor * scale * response
                jacobian[DAMPING, index] += factor * 0.5 * PERIOD * scale * term
                for row in range(2 * is_surface):
                    derivative = coefficient * state.taps[1 + row, tap]
                    jacobian[AXIS_PARAMETER_COUNT + row, index] += factor * derivative


@jit_inline
def _get_parameter_index(axis: int, row: int) -> int:
    """Return the index in `values` of a row of the Jacobian of `axis`."""
    return row + AXIS_PARAMETER_COUNT * (axis if row < AXIS_PARAMETER_COUNT else 2)


@jit
def _add_information(state: EstimatorState, axis: int, gram: np.ndarray, row_count: float) -> None:
    """Add J Gram Jᵀ and J Gram r, over the innovation's variance."""
    jacobian, product, precision = state.jacobian, state.product, 0.0
    row_weight = min(MAX_ROW_COUNT / row_count, 1.0) / ROWS_PER_SAMPLE
    for row in range(_RESIDUAL, -1, -1):
        clear_array(product)
        for index in range(ROW_LENGTH):
            element = jacobian[row, index]
            if element:
                for other in range(ROW_LENGTH):
                    product[other] += element * gram[index, other]
        for column in range(row, -1, -1):
            total = 0.0
            for index in range(ROW_LENGTH):
                total += product[index] * jacobian[column, index]
            first, second = _get_parameter_index(axis, row), _get_parameter_index(axis, column)
            if column == _RESIDUAL:
                precision = (row_count - AXIS_PARAMETER_COUNT) / total if total > 0.0 else 0.0
            elif row == _RESIDUAL:
                state.gradient[second] += total * precision * row_weight
            else:
                state.information[first, second] += total * precision * row_weight
                state.information[second, first] = state.information[first, second]
    for index in range(ROW_LENGTH):
        state.residual_weights[axis, index] = jacobian[_RESIDUAL, index] * math.sqrt(precision)


@jit
def _step_gauss_newton(state: EstimatorState) -> None:
    values, matrix, increment = state.values, state.information, state.increment
    for axis in (ROLL, YAW):
        deviation = CROSS_DEVIATIONS[axis] * (
            abs(values[PRIMARY]) or state.prior_deviations[PRIMARY]
        )
        state.prior_deviations[axis * AXIS_PARAMETER_COUNT + SECONDARY] = max(deviation, 1.0)
    for index in range(PARAMETER_COUNT):
        precision = 1.0 / state.prior_deviations[index] ** 2
        axis, regressor = divmod(index, AXIS_PARAMETER_COUNT)
        if regressor >= REGRESSOR_COUNT:
            precision *= 4.0 ** max(RELEASE_STEP_COUNT - state.step_counts[axis], 0.0)
        matrix[index, index] += precision
        state.gradient[index] += precision * (state.prior_means[index] - values[index])
    _invert_matrix(matrix)
    total = 0.0
    for index in range(PARAMETER_COUNT):
        state.standard_deviations[index], increment[index] = math.sqrt(matrix[index, index]), 0.0
        for other in range(PARAMETER_COUNT):
            increment[index] += matrix[index, other] * state.gradient[other]
    # The delay comes twice, since bounding the lag moves it.
    delay_bounds = (DELAY_INDEX, (0.0, MAX_DELAY))
    for index, limits in (delay_bounds, (LOG_LAG_INDEX, LOG_LAG_RANGE), delay_bounds):
        _bound_step(state, index, limits)
    length = max(
        abs(increment[DELAY_INDEX]) / MAX_DELAY_STEP,
        abs(increment[LOG_LAG_INDEX]) / MAX_LOG_LAG_STEP,
    )
    for axis in range(3):
        length = max(length, abs(increment[axis * AXIS_PARAMETER_COUNT]) / MAX_DAMPING_STEP)
    for index in range(PARAMETER_COUNT):
        values[index] += increment[index] / max(length, 1.0 / STEP_FRACTION)
        total += values[index]
    values[DELAY_INDEX] = clamp(values[DELAY_INDEX], (0.0, MAX_DELAY))
    for axis in range(3):
        index = axis * AXIS_PARAMETER_COUNT + DAMPING
        values[index] = min(values[index], MAX_DAMPING)
    if not math.isfinite(total):
        for index in range(PARAMETER_COUNT):
            values[index] = state.prior_means[index]
        clear_array(state.residual_weights)


@jit
def _bound_step(state: EstimatorState, index: int, limits: tuple[float, float]) -> None:
    """If a parameter would leave `limits`, fix it there, and condition the others on that."""
    covariance, value = state.information, state.values[index] + state.increment[index]
    excess, variance = value - clamp(value, limits), covariance[index, index]
    if abs(excess) < 1e-9:  # within the limits, or already fixed
        return
    for row in range(PARAMETER_COUNT):
        gain = covariance[row, index] / variance
        state.increment[row] -= gain * excess
        for column in range(PARAMETER_COUNT * (row != index)):
            covariance[row, column] -= gain * covariance[index, column]
    clear_array(covariance[index])


@jit_inline
def _invert_matrix(matrix: np.ndarray) -> None:
    """Invert a positive definite matrix of the parameters in place, by Gauss-Jordan elimination."""
    for pivot in range(PARAMETER_COUNT):
        scale, matrix[pivot, pivot] = 1.0 / matrix[pivot, pivot], 1.0
        for column in range(PARAMETER_COUNT):
            matrix[pivot, column] *= scale
        for row in range(PARAMETER_COUNT):
            factor = matrix[row, pivot]
            if row != pivot and factor:
                matrix[row, pivot] = 0.0
                for column in range(PARAMETER_COUNT):
                    matrix[row, column] -= factor * matrix[pivot, column]
