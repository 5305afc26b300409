"""Turns the regressions of identification.py into the model, within what is physically possible.

Least squares alone is content with no inertia at all: it need not explain the motion, only the
command. The likelihood of the motion has a factor of `inertia`, and that is restored here.
"""

import math

from irl_control.arithmetic import Pair, clamp, clear_array
from irl_control.control.balance.adaptive.identification import (
    BACK_EMF,
    DEAD_BAND,
    DELAYS,
    FLEXURE,
    FRICTION,
    GRAVITY,
    INERTIA,
    TERMS,
    IdentificationState,
)
from irl_control.control.balance.adaptive.model import (
    BACK_EMF_RANGE,
    DELAY_RANGE,
    GRAVITY_RANGE,
    INERTIA_RANGE,
    MODE_COMPLIANCE_RANGE,
    RobotModel,
)
from irl_control.jit import jit, jit_inline

JACOBIAN_WEIGHT = 17.0  # on log(inertia), in a delay's deviance
POSITIVITY_WEIGHT = 3.5  # on the variance; 4 gives the mode of inertia × the Gaussian
SIGN_WEIGHT = 1.1  # on the squared standard score of a negative estimate
GEOMETRY_WEIGHT = 1.4  # on the same, of a mode that is stiffer than the encoders show
MODE_SIGNIFICANCE = 0.95  # standard deviations
MAX_MODE_FREQUENCY = 200.0  # rad/s; a higher mode is beyond the regression's filter
MAX_FULL_ACCELERATION = 500.0  # m/s² at the rim, at full command; three times the Balboa's
MAX_INSTABILITY = 23.0  # `gravity / inertia`, over its value on locked wheels
MAX_GAIN_RATE = 130.0  # 1/s, of log(inertia)
UNCERTAINTY_DECAY_TIME = 0.18  # s of learning


@jit_inline
def _compute_positive_estimate(mean: float, variance: float) -> float:
    return 0.5 * (mean + math.sqrt(mean**2 + POSITIVITY_WEIGHT * variance))


@jit
def _weigh_delays(state: IdentificationState, geometric_compliance: Pair) -> None:
    """Set `probabilities`, and `mean` to the estimates weighted by them."""
    covariance, min_deviance, total = state.covariance, math.inf, 0.0
    compliance, compliance_variance = geometric_compliance
    for index in range(len(DELAYS)):
        estimate = state.estimates[index]
        inertia = _compute_positive_estimate(estimate[INERTIA], covariance[INERTIA, INERTIA])
        deviance = state.deviances[index] - JACOBIAN_WEIGHT * math.log(inertia)
        for term in (INERTIA, BACK_EMF, FRICTION, FLEXURE):
            if estimate[term] < 0.0 < covariance[term, term]:
                deviance += SIGN_WEIGHT * estimate[term] ** 2 / covariance[term, term]
        variance = covariance[FLEXURE, FLEXURE] + inertia**2 * compliance_variance
        deviance += (
            GEOMETRY_WEIGHT * min(estimate[FLEXURE] - compliance * inertia, 0.0) ** 2 / variance
        )
        state.probabilities[index] = deviance
        min_deviance = min(min_deviance, deviance)
    for index in range(len(DELAYS)):
        state.probabilities[index] = math.exp(0.5 * (min_deviance - state.probabilities[index]))
        total += state.probabilities[index]
    clear_array(state.mean)
    for index in range(len(DELAYS)):
        state.probabilities[index] /= total
        for term in range(len(TERMS)):
            state.mean[term] += state.probabilities[index] * state.estimates[index, term]


@jit
def _condition_mean(state: IdentificationState, term: int, value: float) -> None:
    """Set `mean` to the Gaussian's mean, given that `term` has `value`."""
    weight = (value - state.mean[term]) / state.covariance[term, term]
    for other in range(len(TERMS)):
        state.mean[other] += weight * state.covariance[other, term]


@jit
def update_response(
    state: IdentificationState,
    model: RobotModel,
    geometric_compliance: Pair,
    lever_arm: float,
    learning_rate_scale: float,
    dt: float,
) -> None:
    """Update the model's response and `uncertainty`. `lever_arm` is height plus radius, m.

    `geometric_compliance` is the mean and the variance of `mode_compliance` by the encoders.
    """
    _weigh_delays(state, geometric_compliance)
    mean, covariance = state.mean, state.covariance
    has_mode = mean[FLEXURE] > max(
        MODE_SIGNIFICANCE * math.sqrt(covariance[FLEXURE, FLEXURE]),
        mean[INERTIA] / MAX_MODE_FREQUENCY**2,
    )
    if not has_mode:
        _condition_mean(state, FLEXURE, 0.0)
    for term in (BACK_EMF, DEAD_BAND, FRICTION):
        if mean[term] < 0.0 < covariance[term, term]:
            _condition_mean(state, term, 0.0)
    inertia = _compute_positive_estimate(mean[INERTIA], covariance[INERTIA, INERTIA])
    _condition_mean(state, INERTIA, inertia)
    compliance = mean[FLEXURE] / inertia if has_mode else 0.0
    model.mode_compliance = clamp(compliance, MODE_COMPLIANCE_RANGE)
    model.back_emf = clamp(mean[BACK_EMF], BACK_EMF_RANGE)

    inertia, max_ratio = max(inertia, lever_arm / MAX_FULL_ACCELERATION), 1.0 + MAX_GAIN_RATE * dt
    # A fall accelerates the body too, and is no evidence of strong motors.
    is_righting = state.regressor[INERTIA] * state.command > 0.0
    limits = (model.inertia / (max_ratio if is_righting else 1.0), model.inertia * max_ratio)
    model.inertia = clamp(clamp(inertia, limits), INERTIA_RANGE)
    locked_gravity = model.inertia * model.lean_acceleration / lever_arm
    gravity = clamp(mean[GRAVITY], (locked_gravity, MAX_INSTABILITY * locked_gravity))
    model.gravity = clamp(gravity, GRAVITY_RANGE)
    delay = 0.0
    for index, candidate in enumerate(DELAYS):
        delay += state.probabilities[index] * candidate
    model.delay = clamp(delay, DELAY_RANGE)
    model.uncertainty *= 1.0 - min(learning_rate_scale, 1.0) * dt / UNCERTAINTY_DECAY_TIME
