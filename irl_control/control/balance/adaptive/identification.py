"""Identifies the tilt's response: one regression for each delay, weighted by its likelihood.

    u(t - delay) = -inertia tilt'' - flexure tilt'''' + gravity tilt + back_emf w
                   + friction sgn(w) + dead_band sgn(u) + load

Both sides pass through the same low pass, and mode_compliance = flexure / inertia. The command is
regressed on the motion, so all delays share one covariance. response_update.py turns the result
into the model.
"""

import math
from typing import Annotated

import numpy as np

from irl_control.arithmetic import Pair, clamp_magnitude, clear_array
from irl_control.control.balance.adaptive.command_history import (
    COMMAND,
    CommandHistory,
    get_delayed_command,
)
from irl_control.control.balance.adaptive.kinematics import KinematicsState
from irl_control.control.balance.adaptive.model import DELAY_RANGE, RobotModel
from irl_control.control.filters import compute_low_pass_alpha, step_low_pass
from irl_control.estimation.kalman import project_covariance, restart_covariance, update_covariance
from irl_control.jit import jit, jit_inline
from irl_control.records import Record

TERMS = ("load", "inertia", "gravity", "back_emf", "friction", "dead_band", "flexure")
LOAD, INERTIA, GRAVITY, BACK_EMF, FRICTION, DEAD_BAND, FLEXURE = range(len(TERMS))
DELAYS = tuple(np.geomspace(0.003, DELAY_RANGE[1], 14).tolist())  # s, 26 % apart
STAGE_COUNT = 3  # of the low pass: tilt'''' is the gyro's third derivative
FILTER_BANDWIDTH = 70.0  # rad/s
START_RATE = 0.03  # rad/s; until then the body may rest on a support

# Standard deviations of the prior. Commands are fractions of full scale.
LOAD_SIGMA = 0.25
INERTIA_SIGMA, GRAVITY_SIGMA = 1.8, 0.99  # relative to the model's values
BACK_EMF_SIGMA = 0.51  # s/m
FRICTION_SIGMA, DEAD_BAND_SIGMA = 0.023, 0.0082
COMPLIANCE_SIGMA = 0.00018  # s²
DELAY_SIGMA = 0.54  # of its logarithm
MIN_UNCERTAINTY = 0.2  # scales those for a model that has been learned

# Process noise: how fast the true values may change.
LOAD_BANDWIDTH = 5.6  # rad/s
COEFFICIENT_DRIFT = 0.044  # relative, 1 / √s
DELAY_FORGETTING_TIME = 6.1  # s
MAX_DEVIANCE = 100.0  # so that a delay that was ruled out can return when the link changes
# An error that persists means a wrong model, so the covariance returns towards the prior's.
MISFIT_BANDWIDTH = 6.6  # rad/s
MISFIT_FLOOR = 0.051  # of the command, below which an error is not compared with it
MISFIT_THRESHOLD = 0.057  # of the command's power
MISFIT_RATE = 15.0  # 1/s
MISFIT_VARIANCE_FRACTION = 0.11

# Measurement noise: the command that a correct model leaves unexplained.
TORQUE_NOISE, STICTION_NOISE = 0.011, 0.048  # always, and in addition while a wheel may be stuck
NOISE_TIME = 0.018  # s, its correlation time
OUTLIER_WEIGHT = 0.52
OUTLIER_DECAY_RATE = 27.0  # 1/s


class IdentificationState(Record):
    """A bank of recursive least-squares regressions, one for each candidate delay."""

    estimates: Annotated[np.ndarray, len(DELAYS), len(TERMS)]
    deviances: Annotated[np.ndarray, len(DELAYS)]  # twice the negative log likelihood
    probabilities: Annotated[np.ndarray, len(DELAYS)]  # sum to 1
    errors: Annotated[np.ndarray, len(DELAYS)]
    mean: Annotated[np.ndarray, len(TERMS)]  # of the estimates, within the physical constraints
    covariance: Annotated[np.ndarray, len(TERMS), len(TERMS)]
    prior_variances: Annotated[np.ndarray, len(TERMS)]
    regressor: Annotated[np.ndarray, len(TERMS)]
    gains: Annotated[np.ndarray, len(TERMS)]
    regressor_filters: Annotated[np.ndarray, len(TERMS), STAGE_COUNT]  # FLEXURE's is for stiction
    command_filters: Annotated[np.ndarray, len(DELAYS), STAGE_COUNT]
    has_moved: bool
    command: float  # low-passed, and weighted over the delays
    error: float  # likewise
    command_power: float
    error_power: float
    innovation_outlier: float  # decaying peak of the squared error beyond the expected variance


@jit
def restart_identification(state: IdentificationState) -> None:
    """Zero the filters, which start again when the robot moves."""
    clear_array(state.regressor_filters)
    clear_array(state.command_filters)
    state.has_moved = False
    state.innovation_outlier = state.error_power = state.command_power = 0.0


@jit
def seed_identification(
    state: IdentificationState, model: RobotModel, loss_levels: Pair, has_losses: bool
) -> None:
    """Initialise every regression from `model`, and from the friction and the dead band.

    Unless the drive `has_losses`, those two and the back-EMF are constant.
    """
    flexure = model.inertia * model.mode_compliance
    prior = (0.0, model.inertia, model.gravity, model.back_emf, *loss_levels, flexure)
    for index, delay in enumerate(DELAYS):
        for term, value in enumerate(prior):
            state.estimates[index, term] = state.mean[term] = value
        state.deviances[index] = (math.log(delay / max(model.delay, DELAYS[0])) / DELAY_SIGMA) ** 2
        state.probabilities[index] = 1.0 / len(DELAYS)
    sigmas = (
        LOAD_SIGMA,
        INERTIA_SIGMA * model.inertia,
        GRAVITY_SIGMA * model.gravity,
        BACK_EMF_SIGMA * has_losses,
        FRICTION_SIGMA * has_losses,
        DEAD_BAND_SIGMA * has_losses,
        COMPLIANCE_SIGMA * model.inertia,
    )
    restart_covariance(state.covariance, sigmas)
    for term in range(INERTIA, len(TERMS)):
        state.prior_variances[term] = state.covariance[term, term]
        state.covariance[term, term] *= max(model.uncertainty, MIN_UNCERTAINTY) ** 2


@jit_inline
def compute_filter_alpha(dt: float) -> float:
    """Return the coefficient of `step_filter` for a step of `dt` seconds."""
    return compute_low_pass_alpha(FILTER_BANDWIDTH, dt)


@jit_inline
def step_filter(stages: np.ndarray, row: int, value: float, alpha: float) -> float:
    """Advance the low pass in `stages[row]`, and return its previous output."""
    output = stages[row, STAGE_COUNT - 1]
    for stage in range(STAGE_COUNT):
        stages[row, stage] += alpha * (value - stages[row, stage])
        value = stages[row, stage]
    return output


@jit
def update_regressions(
    state: IdentificationState,
    model: RobotModel,
    history: CommandHistory,
    kinematics: KinematicsState,
    tilt: float,
    command_sign: float,
    learning_rate_scale: float,
    dt: float,
) -> None:
    """Process one sample. With a `learning_rate_scale` of 0, only the load is updated."""
    state.has_moved |= abs(kinematics.gyro_rate) > START_RATE
    if not state.has_moved:
        return
    alpha, regressor = compute_filter_alpha(dt), state.regressor
    delayed_command = get_delayed_command(history, COMMAND, model.delay, dt)
    stiction = _update_regressor(state, kinematics, tilt, delayed_command, command_sign, alpha, dt)
    state.error = state.command = 0.0
    for index, delay in enumerate(DELAYS):
        command = get_delayed_command(history, COMMAND, delay, dt)
        error = command = step_filter(state.command_filters, index, command, alpha)
        for term in range(len(TERMS)):
            error -= state.estimates[index, term] * regressor[term]
        state.errors[index] = error
        state.command += state.probabilities[index] * command
        state.error += state.probabilities[index] * error

    # A push, a slipping wheel or a motor at its top speed says nothing about the model.
    variance = project_covariance(state.covariance, regressor, state.gains)
    noise = TORQUE_NOISE**2 + (STICTION_NOISE * stiction) ** 2
    state.innovation_outlier = max(
        step_low_pass(state.innovation_outlier, 0.0, OUTLIER_DECAY_RATE, dt),
        state.error**2 - 4.0 * variance - noise,
    )
    noise = (noise + OUTLIER_WEIGHT * state.innovation_outlier) * max(NOISE_TIME / dt, 1.0)
    variance, gain_fraction = variance + noise, min(learning_rate_scale, 1.0)
    update_covariance(state.covariance, state.gains, variance, INERTIA, gain_fraction)
    state.covariance[LOAD, LOAD] += (LOAD_BANDWIDTH * dt) ** 2 * noise
    for index in range(len(DELAYS)):
        for term in range(len(TERMS)):
            state.estimates[index, term] += state.gains[term] * state.errors[index]
        state.deviances[index] += gain_fraction * state.errors[index] ** 2 / variance
    if learning_rate_scale > 0.0:
        _add_process_noise(state, min(learning_rate_scale * dt, 1.0), dt)


@jit_inline
def _update_regressor(
    state: IdentificationState,
    kinematics: KinematicsState,
    tilt: float,
    command: float,
    command_sign: float,
    alpha: float,
    dt: float,
) -> float:
    """Filter each term at the middle of the step, and return the filtered stiction."""
    filters, mean = state.regressor_filters, state.mean
    # The friction of a stuck wheel takes all the torque that it gets.
    loss = max(mean[FRICTION] + mean[DEAD_BAND], 0.0) + TORQUE_NOISE
    stuck_direction = clamp_magnitude((command - mean[LOAD]) / loss, 1.0)
    signals = (
        1.0,
        -kinematics.acceleration,
        tilt - 0.5 * dt * kinematics.gyro_rate,
        kinematics.rim_speed,
        clamp_magnitude(kinematics.wheel_direction + kinematics.stiction * stuck_direction, 1.0),
        command_sign,
    )
    for term, value in enumerate(signals):
        state.regressor[term] = step_filter(filters, term, value, alpha)
    # The second difference of the filter's output, which is centred on its previous value.
    state.regressor[FLEXURE] = (alpha / (1.0 - alpha) / dt) ** 2 * (
        filters[INERTIA, 0] - 2.0 * filters[INERTIA, 1] + filters[INERTIA, 2]
    )
    return step_filter(filters, FLEXURE, kinematics.stiction, alpha)


@jit_inline
def _add_process_noise(state: IdentificationState, learning_time: float, dt: float) -> None:
    state.error_power = step_low_pass(state.error_power, state.error**2, MISFIT_BANDWIDTH, dt)
    state.command_power = step_low_pass(state.command_power, state.command**2, MISFIT_BANDWIDTH, dt)
    misfit = state.error_power / (state.command_power + MISFIT_FLOOR**2)
    forgetting = min(learning_time * MISFIT_RATE * max(misfit - MISFIT_THRESHOLD, 0.0), 1.0)
    for term in range(INERTIA, len(TERMS)):
        variance, prior_variance = state.covariance[term, term], state.prior_variances[term]
        # A value of zero must be able to change too.
        scale = state.mean[term] ** 2 + MIN_UNCERTAINTY**2 * prior_variance * (term >= BACK_EMF)
        if variance < scale:
            variance += learning_time * COEFFICIENT_DRIFT**2 * scale
        variance += forgetting * max(MISFIT_VARIANCE_FRACTION * prior_variance - variance, 0.0)
        state.covariance[term, term] = variance if prior_variance else 0.0
    min_deviance = math.inf
    for index in range(len(DELAYS)):
        min_deviance = min(min_deviance, state.deviances[index])
    retention = (1.0 - forgetting) * (1.0 - learning_time / DELAY_FORGETTING_TIME)
    for index in range(len(DELAYS)):
        state.deviances[index] = retention * min(
            state.deviances[index] - min_deviance, MAX_DEVIANCE
        )
