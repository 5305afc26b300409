"""Makes the estimates of a piloted flight the default law's nominal airframe, prior and weights.

The controller then flies as if the identified effectiveness had been given as
`airframe.control_effectiveness`, with a warm start.
"""

import math
from typing import TYPE_CHECKING

from irl_control.arithmetic import clamp, clear_array
from irl_control.control.attitude.adaptive.adaptation import reset_bandwidth
from irl_control.control.attitude.adaptive.model import (
    DELAY,
    DERIVATIVE_COUNT,
    FLOW,
    LAG,
    RATES,
    RELAXATION,
    UNKNOWN_AXES,
    UNKNOWN_COLUMNS,
)
from irl_control.control.attitude.adaptive.prior import compute_control_prior
from irl_control.control.attitude.airframe import TYPICAL_EFFECTIVENESS, TYPICAL_INERTIA
from irl_control.control.attitude.flight import PITCH, ROLL, YAW
from irl_control.control.attitude.piloted.estimator import (
    DELAY_INDEX,
    LOG_LAG_INDEX,
    get_estimate,
)
from irl_control.control.attitude.piloted.regression import (
    MODEL_COLUMNS,
    PRIMARY,
    REGRESSOR_COUNT,
    SECONDARY,
)
from irl_control.jit import copy_record, jit, jit_inline

if TYPE_CHECKING:
    from irl_control.control.attitude.state import AttitudeRecord

# Of the prior's standard deviation. A pilot's inputs are too slow to show more than this.
MIN_UNCERTAINTY = 0.5
MAX_AGREEMENT_RATIO = 2.0  # a model that is further from the estimate is wrong, however certain
# s. The applied surfaces arrive with the sensors, so they do not show the round trip to the
# autopilot. The law searches for the whole delay after the handover, within ±3 of this.
LINK_DELAY_DEVIATION = 0.012


@jit
def set_nominal_airframe(record: "AttitudeRecord") -> None:
    """Derive the nominal airframe and the prior from `piloted.nominal_effectiveness`."""
    matrix, flight = record.piloted.nominal_effectiveness, record.flight
    inverse = flight.inverse_effectiveness
    for axis in range(3):
        for surface in range(3):
            flight.effectiveness[axis, surface] = matrix[axis, surface]
            inverse[surface, axis] = 0.0
        # Without an aileron or a rudder, the other one controls only its own axis.
        inverse[axis, axis] = 1.0 / matrix[axis, axis] if matrix[axis, axis] else 0.0
    if matrix[ROLL, ROLL] and matrix[YAW, YAW]:
        determinant = matrix[ROLL, ROLL] * matrix[YAW, YAW] - matrix[ROLL, YAW] * matrix[YAW, ROLL]
        for axis, other in ((ROLL, YAW), (YAW, ROLL)):
            inverse[axis, axis] = matrix[other, other] / determinant
            inverse[axis, other] = -matrix[axis, other] / determinant
    is_rolling_rudder = abs(matrix[ROLL, YAW]) > TYPICAL_INERTIA[YAW] * abs(matrix[YAW, YAW])
    record.self_tuning.allocation.dropped_axes[ROLL] = YAW if is_rolling_rudder else ROLL

    prior, typical = record.self_tuning.identification.prior, record.piloted.typical_prior
    for index in range(DERIVATIVE_COUNT):
        axis, column, scale = UNKNOWN_AXES[index], UNKNOWN_COLUMNS[index], 1.0
        if FLOW <= column < RELAXATION:  # the damping does not depend on the size
            surface = PITCH if axis == PITCH else ROLL if matrix[ROLL, ROLL] else YAW
            scale = abs(matrix[surface, surface] / TYPICAL_EFFECTIVENESS[surface])
        mean, deviation = scale * typical.mean[index], scale * typical.standard_deviation[index]
        lower, upper = scale * typical.lower_bound[index], scale * typical.upper_bound[index]
        if column < RATES:
            mean, deviation, lower, upper = compute_control_prior(matrix, axis, column)
        prior.mean[index], prior.standard_deviation[index] = mean, deviation
        prior.lower_bound[index], prior.upper_bound[index] = lower, upper


@jit_inline
def _is_improvement(record: "AttitudeRecord", axis: int) -> bool:
    """Return whether the estimate of `axis` is more accurate than the weights, or refutes them."""
    value, deviation = get_estimate(record.piloted.estimator, axis, PRIMARY)
    weights, prior = record.weights, record.self_tuning.identification.prior
    ratio = weights.derivatives[axis, axis] / value
    if not 1.0 / MAX_AGREEMENT_RATIO < ratio < MAX_AGREEMENT_RATIO:
        return True
    present_deviation = weights.uncertainty[axis] * prior.standard_deviation[axis]
    return weights.uncertainty[axis] > MIN_UNCERTAINTY and deviation * ratio < present_deviation


@jit
def adopt_estimates(record: "AttitudeRecord") -> None:
    """Take over each determined axis that improves on the weights, and from then on follow it."""
    state, weights, settings = record.piloted, record.weights, record.settings
    matrix, is_new = state.nominal_effectiveness, False
    for axis in range(3):
        if state.is_determined[axis] and not state.is_adopted[axis]:
            state.is_adopted[axis] = _is_improvement(record, axis)
            is_new |= state.is_adopted[axis] != 0
    if not (state.is_adopted[ROLL] or state.is_adopted[PITCH] or state.is_adopted[YAW]):
        return
    clear_array(matrix)
    for surface in range(3):
        other, previous = ROLL + YAW - surface, record.flight.effectiveness
        primary, secondary = previous[surface, surface], previous[other, surface]
        if _is_followed(record, surface):
            value = get_estimate(state.estimator, surface, PRIMARY)[0]
            primary, secondary = value, secondary * value / primary if primary else 0.0
            if state.is_determined[other]:
                secondary = get_estimate(state.estimator, other, SECONDARY)[0]
        matrix[other, surface] = secondary
        matrix[surface, surface] = primary
    set_nominal_airframe(record)
    _write_derivatives(record)
    if settings.learning_servo and _is_followed(record, PITCH) | _is_followed(record, ROLL):
        weights.servo[LAG] = math.exp(state.estimator.values[LOG_LAG_INDEX])
        weights.servo[DELAY] = max(state.estimator.values[DELAY_INDEX], settings.model_delay)
        weights.delay_deviation[0] = LINK_DELAY_DEVIATION
    if is_new:
        reset_bandwidth(record.self_tuning, weights, settings, record.flight)
        record.is_law_started = record.self_tuning.rudder_roll.is_aileron_ineffective = False
    # No checkpoint may bring back the model that this one replaces.
    copy_record(record.supervisor.trusted, weights)
    copy_record(record.supervisor.candidate, weights)
    copy_record(record.weights_before_repetition, weights)


@jit_inline
def _is_followed(record: "AttitudeRecord", axis: int) -> bool:
    return record.piloted.is_adopted[axis] != 0 and record.piloted.is_determined[axis] != 0


@jit_inline
def _write_derivatives(record: "AttitudeRecord") -> None:
    """Set each unknown to its estimate, or to the new prior's mean if it has never been learned."""
    weights, prior = record.weights, record.self_tuning.identification.prior
    for axis in (ROLL, YAW):
        weights.derivatives[axis, PITCH] = weights.derivatives[PITCH, axis] = 0.0
    for index in range(DERIVATIVE_COUNT):
        axis, column = UNKNOWN_AXES[index], UNKNOWN_COLUMNS[index]
        is_learned = weights.uncertainty[index] < 1.0
        value = weights.derivatives[axis, column] if is_learned else prior.mean[index]
        for regressor in range(REGRESSOR_COUNT):
            is_estimated = MODEL_COLUMNS[axis, regressor] == column and _is_followed(record, axis)
            if is_estimated and (column >= RATES or _is_followed(record, column)):
                value, deviation = get_estimate(record.piloted.estimator, axis, regressor)
                uncertainty = deviation / prior.standard_deviation[index]
                weights.uncertainty[index] = clamp(uncertainty, (MIN_UNCERTAINTY, 1.0))
        bounds = (prior.lower_bound[index], prior.upper_bound[index])
        weights.derivatives[axis, column] = clamp(value, bounds)
