"""Fits the model to a flight: first to the training rows, for the validation, and then to all."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from irl_control.analysis.identification.aircraft import parameters as names
from irl_control.analysis.identification.aircraft.flight_record import (
    FlightRecord,
    create_flight_record,
)
from irl_control.analysis.identification.aircraft.prior import create_prior
from irl_control.analysis.identification.aircraft.samples import FlightSamples
from irl_control.analysis.identification.aircraft.search import (
    Hypothesis,
    find_gyro_filter_order,
    search_modes,
    search_noise_order,
    search_rigid_model,
    search_swapped_lags,
    select_plausible,
)
from irl_control.analysis.identification.result import INTERVAL_FACTOR
from irl_control.arithmetic import GRAVITY
from irl_control.errors import BagError

MIN_DURATION = 8.0  # s of usable flight
BLOCK_DURATION = 4.0  # s
VALIDATION_STRIDE = 4  # the last of each so many blocks is left out of the first fit
MAX_PERIOD = 0.02  # s between rows, unless the log is slower
# Rows average the gyro over these fractions of the delay, so the commands know nothing of a row's
# noise beyond what the filter has from earlier rows. Short rows use all of its structure.
# Where the data contradicts that structure, long rows keep vibration out of the fit.
_STRUCTURED_PERIOD_FRACTION, _FLEXIBLE_PERIOD_FRACTION = 1.0 / 3.0, 2.0 / 3.0
_MIN_PERIOD, _MODE_PERIOD = 0.004, 0.01  # s
# Of the most active flight, s. With more, the model's own error outweighs the noise.
_SEARCH_DURATION, _MAX_DURATION = 64.0, 300.0
_MAX_ROW_COUNT = 36_000
_TRAINING_ITERATION_COUNT, _REFINEMENT_ITERATION_COUNT = 4, 2
_RUDDER_ROLL_DEVIATION = 0.2  # roll per rudder over roll per aileron, on a conventional aircraft
_FLEXIBLE_ALIASING_FACTOR = 4.0  # error over aliased fraction, in simulated 25 Hz logs of a PID
_MIN_EVIDENCE = 10.0  # in log likelihood; the model's own error can account for less
_MAX_DOUBLED_PERIOD = 0.03  # s; the midpoint rule is too coarse for a short period at twice this


class FittedModel(NamedTuple):
    """The parameters of parameters.py."""

    values: np.ndarray
    covariance: np.ndarray
    training_values: np.ndarray  # fitted without the validation blocks
    record: FlightRecord  # the rows that `values` were fitted on


def fit_model(samples: FlightSamples) -> FittedModel:
    """Return the model of a flight. Raises `BagError` if too little of it is usable."""
    rivals, period = _search_hypotheses(samples)
    duration = min(_MAX_DURATION, _MAX_ROW_COUNT * max(period, samples.rates_frd.period))
    excerpt = _select_active_blocks(samples, duration, is_training=False)
    record = _create_training_record(excerpt, period)
    iteration_count = _TRAINING_ITERATION_COUNT * len(rivals) ** 2  # rivals must converge
    rivals = [each.refine_noise(record, 2).refine(record, iteration_count) for each in rivals]
    trained, *rivals = select_plausible(record, rivals, _MIN_EVIDENCE)
    # The validation starts each simulation from the Kalman filter's state alone.
    training_values = (trained.refine_noise(record, 8) if trained.noise_order else trained).values
    record = create_flight_record(excerpt, period)
    best = trained.refine(record, _REFINEMENT_ITERATION_COUNT)

    # Each row is an error that the fit's own statistics cannot show, as a standard deviation.
    errors = [_fit_alternative(excerpt, record, best) - best.values]
    errors += [(rival.values - trained.values) / INTERVAL_FACTOR for rival in rivals]
    biases = _estimate_command_biases(samples, is_flexible=best.noise_order > 0)
    deviations = np.vstack([*errors, np.diag(biases * best.values)])
    deviations[:, names.MODES :] = 0.0
    covariance = best.create_problem(record).compute_covariance(best.values)
    return FittedModel(best.values, covariance + deviations.T @ deviations, training_values, record)


def _search_hypotheses(samples: FlightSamples) -> tuple[list[Hypothesis], float]:
    """Return the optima that an excerpt cannot rule out, and the period of rows for them, s."""
    excerpt = _select_active_blocks(samples, _SEARCH_DURATION, is_training=True)
    # An autoregression would amplify the error of interpolated commands above their Nyquist rate.
    min_flexible_period = samples.command_time_resolution
    record = _create_training_record(excerpt, max(MAX_PERIOD, min_flexible_period))
    best = search_rigid_model(record, create_prior(samples.median_airspeed))
    records = (_create_training_record(excerpt, period) for period in (_MODE_PERIOD, 0.0))
    best = search_modes(next(records), next(records), best)
    best = search_noise_order(record, best)
    fractions = np.array([_STRUCTURED_PERIOD_FRACTION, _FLEXIBLE_PERIOD_FRACTION])
    periods = np.clip(fractions * best.values[names.DELAY], _MIN_PERIOD, MAX_PERIOD).tolist()
    if not best.noise_order:  # a gyro's low-pass filter shows only in short rows
        short_record = _create_training_record(excerpt, periods[0])
        if order := find_gyro_filter_order(short_record, best):
            best = best._replace(noise_order=order).refine(record, _TRAINING_ITERATION_COUNT)
    period = max(periods[1], min_flexible_period) if best.noise_order else periods[0]
    return search_swapped_lags(record, best), period


def convert_to_airspeed(fit: FittedModel, cruise_airspeed: float) -> FittedModel:
    """Return the same model with another `cruise_airspeed`, m/s, as the reference of v, q̄ and α."""
    record = fit.record
    ratio, scales = cruise_airspeed / record.cruise_airspeed, np.ones(names.PARAMETER_COUNT)
    names.get_coefficients(scales)[:, : names.CONSTANT] = ratio**2
    names.get_coefficients(scales)[:, names.RATES : names.SIDESLIP] = ratio
    scales[[names.ALPHA_RELAXATION, names.SIDESLIP_RELAXATION]] = ratio
    scales[[names.ELEVATOR_FORCE, names.RUDDER_FORCE]] = ratio
    names.get_modes(scales)[:, names.MODE_GAIN] = ratio**2

    def convert_values(values: np.ndarray) -> np.ndarray:
        values = values * scales
        alpha = GRAVITY * (1.0 - ratio**2) / (cruise_airspeed * values[names.ALPHA_RELAXATION])
        values[names.CRUISE_ALPHA] += alpha  # the one at which the lift is the weight again
        coefficients = names.get_coefficients(values)
        coefficients[:, names.PRESSURE] += alpha * coefficients[:, names.ALPHA]
        return values

    return FittedModel(
        convert_values(fit.values),
        fit.covariance * np.outer(scales, scales),
        convert_values(fit.training_values),
        replace(record, cruise_airspeed=cruise_airspeed, speed_ratios=record.speed_ratios / ratio),
    )


def find_validation_rows(time: np.ndarray) -> np.ndarray:
    """Return whether each of `time` (s) is in a block that the first fit leaves out."""
    return time // BLOCK_DURATION % VALIDATION_STRIDE == VALIDATION_STRIDE - 1


def _fit_alternative(samples: FlightSamples, record: FlightRecord, best: Hypothesis) -> np.ndarray:
    """Return the values of another fit that a correct model would agree with.

    That is one in half the band or, for too fast an aircraft, one with a freer noise model.
    """
    damping = np.abs(np.diag(names.get_coefficients(best.values)[:, names.RATES :])).max()
    if record.period < min(_MAX_DOUBLED_PERIOD, 1.0 / damping):
        record = create_flight_record(samples, 2.0 * record.period)
    else:
        best = best._replace(noise_order=2 * best.noise_order or 4)
    modes = range(names.MODES, names.LOG_GYRO_NOISE)
    return best.refine_noise(record, 2).refine(record, _REFINEMENT_ITERATION_COUNT, modes).values


def _estimate_command_biases(samples: FlightSamples, is_flexible: bool) -> np.ndarray:
    """Return each parameter's relative standard deviation from what the logged commands hide."""
    biases, fractions = np.zeros(names.PARAMETER_COUNT), samples.aliased_fractions
    surfaces = names.get_coefficients(biases)[:, : names.RATES]
    surfaces[:] = fractions / (1.0 - fractions)
    if is_flexible:  # roll's commands alone then determine the lag, which scales every surface
        surfaces += _FLEXIBLE_ALIASING_FACTOR * fractions[names.ROLL]
    if samples.rudder_mix:  # the aileron's column then includes the rudder's effect
        surfaces[names.ROLL, names.ROLL] += _RUDDER_ROLL_DEVIATION * abs(samples.rudder_mix)
        surfaces[names.YAW, names.ROLL] += 1.0
    return biases


def _create_training_record(samples: FlightSamples, period: float) -> FlightRecord:
    record = create_flight_record(samples, period)
    record = replace(record, is_valid=record.is_valid & ~find_validation_rows(record.time))
    duration = record.is_valid.sum() * record.period * VALIDATION_STRIDE / (VALIDATION_STRIDE - 1)
    if duration < MIN_DURATION:
        raise BagError(
            f"only {duration:.1f} s of flight have a gyro, an attitude, an airspeed and commands "
            f"without gaps; `identify` needs {MIN_DURATION:g} s, and a minute is better"
        )
    return record


def _select_active_blocks(
    samples: FlightSamples, duration: float, is_training: bool
) -> FlightSamples:
    """Return `duration` s of the blocks in which the rates vary most, taking each axis in turn."""
    gyro = samples.rates_frd
    if len(gyro.time) * gyro.period <= duration:
        return samples
    starts, blocks, counts = np.unique(
        gyro.time // BLOCK_DURATION, return_inverse=True, return_counts=True
    )
    ranks = []
    for rates in gyro.values.T:
        energies = np.bincount(blocks, rates**2) - np.bincount(blocks, rates) ** 2 / counts
        energies[is_training & find_validation_rows((starts + 0.5) * BLOCK_DURATION)] = -1.0
        ranks.append(np.argsort(np.argsort(-energies)))
    order = np.argsort(np.min(ranks, axis=0), kind="stable")
    is_selected = np.zeros(len(starts), bool)
    is_selected[order] = np.cumsum(counts[order]) * gyro.period <= duration
    # A block's first and last rows need the commands on either side of it.
    command_starts = np.add.outer(starts[is_selected], (-1.0, 0.0, 1.0))
    is_near = np.isin(samples.commands.time // BLOCK_DURATION, command_starts)
    return samples._replace(
        rates_frd=gyro.select_rows(is_selected[blocks]),
        commands=samples.commands.select_rows(is_near) if is_near.any() else samples.commands,
    )
