"""Finds the optimum from no guess. Its cost has local minima in the delay, rate limit and modes."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from irl_control.analysis.identification.aircraft import parameters as names
from irl_control.analysis.identification.aircraft.flight_record import FlightRecord
from irl_control.analysis.identification.aircraft.model import AircraftModel
from irl_control.analysis.identification.aircraft.prior import MAX_RATE_LIMIT, free_mode
from irl_control.analysis.identification.prediction_error import PredictionErrorProblem, Prior
from irl_control.analysis.identification.vibration import find_spectral_peaks

# Pairs of a delay, s, and a rate limit, rad/s. The optimum attracts from about 40 ms away, unless
# the servos are mostly at their rate limit.
_STARTS = ((0.01, MAX_RATE_LIMIT), (0.05, MAX_RATE_LIMIT), (0.1, MAX_RATE_LIMIT), (0.04, 5.0))
_RATE_LIMIT_FRACTIONS = (0.75, 0.5, 0.33, 0.2)  # of the highest rate of an unlimited servo
_MAX_ITERATION_COUNT = 10
_MAX_RIVAL_ITERATION_COUNT = 30  # two optima can be compared only once both have been reached
_MAX_MEDIAN_INNOVATION = 1.0  # of its magnitude, which is 0.67 under the right noise
_NOISE_ORDERS = (0, 4, 8)  # of the autoregression; a resonance or a gyro's filter takes two
_MAX_GYRO_NOISE_CORRELATION = 0.5  # between rows; white noise has 0, and a filtered gyro 0.9
_MIN_LOG_LAG_DISTANCE = 0.2  # of two optima; closer ones are the same, incompletely converged
_MIN_SCREENING_EVIDENCE = 100.0  # in log likelihood, to drop a rival on an excerpt's evidence
MAX_MODE_FREQUENCY = 45.0  # Hz; no servo excites a faster one
_MAX_MODE_TRIAL_COUNT = 2  # for each axis
# A mode must lower its axis' innovation variance by 2 %, and at least have a likelihood ratio that
# noise gives three parameters once in 10⁸.
_MODE_EVIDENCE_PER_ROW, _MIN_MODE_EVIDENCE = 0.01, 20.0


class Hypothesis(NamedTuple):
    """A model's structure, and the values of its parameters."""

    values: np.ndarray
    prior: Prior  # its free parameters include the modes that were found
    noise_order: int = 0

    def create_problem(
        self, record: FlightRecord, fixed: Sequence[int] = ()
    ) -> PredictionErrorProblem:
        """Return the fit on the valid rows of `record`, without the parameters at `fixed`."""
        predictor = AircraftModel(record, self.noise_order).compute_innovations
        return PredictionErrorProblem(predictor, self.prior.fix_parameters(fixed))

    def refine(
        self, record: FlightRecord, iteration_count: int, fixed: Sequence[int] = ()
    ) -> "Hypothesis":
        """Return the hypothesis after at most `iteration_count` steps of the optimiser."""
        values = self.create_problem(record, fixed).minimize_cost(self.values, iteration_count)
        return self._replace(values=values)

    def refine_noise(self, record: FlightRecord, iteration_count: int = 4) -> "Hypothesis":
        """Return the hypothesis with only its Kalman filter fitted to `record`."""
        fitted = self._replace(values=self.values.copy(), noise_order=0)
        # The optimiser changes a noise that is far too small by only 40 % in each step.
        innovations, _ = AircraftModel(record).compute_innovations(self.values)
        ratios = np.median(np.abs(innovations), axis=0) / _MAX_MEDIAN_INNOVATION
        scales = np.log(np.fmax(ratios, 1.0))
        for first in (names.LOG_GYRO_NOISE, names.LOG_DRIFTS, names.LOG_TORQUES):
            fitted.values[first : first + 3] += np.nan_to_num(scales, posinf=0.0)
        np.clip(fitted.values, self.prior.lower_bound, self.prior.upper_bound, fitted.values)
        fitted = fitted.refine(record, iteration_count, range(names.LOG_GYRO_NOISE))
        return self._replace(values=fitted.values)

    def compute_cost(self, record: FlightRecord) -> float:
        """Return the cost, with the Bayesian information criterion's for the autoregression."""
        penalty = 1.5 * self.noise_order * math.log(record.is_valid.sum())
        return self.create_problem(record).compute_cost(self.values) + penalty


def search_rigid_model(record: FlightRecord, prior: Prior) -> Hypothesis:
    """Return the best hypothesis without structural modes."""
    nonlinear_servo, starts = (names.BACKLASH, names.LOG_RATE_LIMIT), []
    for delay, rate_limit in _STARTS:
        values = prior.mean.copy()
        values[[names.DELAY, names.LOG_RATE_LIMIT]] = delay, math.log(rate_limit)
        start = Hypothesis(_solve_least_squares(record, values, prior), prior)
        starts.append(start.refine_noise(record, 2).refine(record, 4, nonlinear_servo))
    best = _select_best(record, starts)
    restart = best._replace(values=_make_conventional(best.values, prior)).refine_noise(record)
    rivals = [
        each.refine(record, _MAX_RIVAL_ITERATION_COUNT, nonlinear_servo) for each in (best, restart)
    ]
    return _search_rate_limit(record, _select_best(record, rivals))


def search_noise_order(record: FlightRecord, best: Hypothesis) -> Hypothesis:
    """Return `best`, or a fit with an autoregression if its innovations are not white."""
    best = best.refine_noise(record)
    flexible = _select_noise_order(record, best)
    if not flexible.noise_order:
        return best
    restart = flexible._replace(values=_make_conventional(best.values, best.prior))
    restart = restart.refine_noise(record).refine(record, _MAX_ITERATION_COUNT)
    return _select_best(record, [restart, flexible.refine(record, 3)])


def find_gyro_filter_order(record: FlightRecord, best: Hypothesis) -> int:
    """Return the order of autoregression that undoes a low-pass filter on the gyro, or 0.

    The Kalman filter imitates one with a correlated gyro noise, but only by distorting the model.
    """
    best = best.refine_noise(record)
    is_filtered = best.values[names.GYRO_NOISE_CORRELATION] > _MAX_GYRO_NOISE_CORRELATION
    return _select_noise_order(record, best).noise_order or is_filtered * _NOISE_ORDERS[1]


def search_swapped_lags(record: FlightRecord, best: Hypothesis) -> list[Hypothesis]:
    """Return `best`, the fit in which the servo and the roll mode swap time constants, or both.

    From the aileron to the roll rate the two lags are in series, and so are interchangeable.
    """
    values, prior = best.values.copy(), best.prior
    coefficients = names.get_coefficients(values)
    damping = max(-coefficients[names.ROLL, names.RATES + names.ROLL], 1.0)
    ratio = math.exp(-values[names.LOG_LAG]) / damping
    coefficients[:, : names.PQ] *= ratio
    values[names.LOG_LAG] += math.log(ratio)
    values[names.LOG_RATE_LIMIT] -= math.log(ratio)
    swapped = best._replace(values=np.clip(values, prior.lower_bound, prior.upper_bound))
    swapped = swapped.refine(record, _MAX_ITERATION_COUNT)
    if abs(swapped.values[names.LOG_LAG] - best.values[names.LOG_LAG]) < _MIN_LOG_LAG_DISTANCE:
        return [_select_best(record, [best, swapped])]
    return select_plausible(record, [best, swapped], _MIN_SCREENING_EVIDENCE)


def select_plausible(
    record: FlightRecord, hypotheses: list[Hypothesis], min_evidence: float
) -> list[Hypothesis]:
    """Return those whose cost is within `min_evidence` of the lowest, with the best first."""
    costs = [hypothesis.compute_cost(record) for hypothesis in hypotheses]
    return [hypotheses[i] for i in np.argsort(costs) if costs[i] <= min(costs) + min_evidence]


def search_modes(record: FlightRecord, native_record: FlightRecord, best: Hypothesis) -> Hypothesis:
    """Return `best` with each structural mode that the commands excite.

    The candidates are the peaks in the rigid model's error on `native_record`, which has a row for
    each sample. A peak on all three axes is a propeller's tone.
    """
    errors = AircraftModel(native_record).compute_errors(best.values)
    errors = np.where(native_record.is_valid[:, None], errors, np.nan)
    peaks = [find_spectral_peaks(native_record.time, errors[:, [axis]]) for axis in range(3)]
    candidates = [
        (axis, frequency)
        for axis in range(3)
        for frequency, *_ in peaks[axis]
        if frequency < MAX_MODE_FREQUENCY
        and not all(any(abs(other.frequency - frequency) < 1.0 for other in each) for each in peaks)
    ]
    min_evidence = max(_MIN_MODE_EVIDENCE, _MODE_EVIDENCE_PER_ROW * record.is_valid.sum())
    trial_counts = [0, 0, 0]
    if not candidates:
        return best
    # An autoregression keeps a mode from standing in for noise that the filter does not fit.
    best = best.refine_noise(record)
    screened = _select_noise_order(record, best)
    for axis, frequency in candidates:
        trial_counts[axis] += 1
        has_mode = names.get_modes(screened.values)[axis, names.MODE_GAIN]
        if has_mode or trial_counts[axis] > _MAX_MODE_TRIAL_COUNT:
            continue
        prior, values = free_mode(screened.prior, axis, frequency), screened.values.copy()
        names.get_modes(values)[axis] = names.get_modes(prior.mean)[axis]
        is_fixed = prior.standard_deviation == screened.prior.standard_deviation
        is_fixed[[names.DELAY, axis * names.TERM_COUNT + axis]] = False
        trial = screened._replace(values=values, prior=prior)
        trial = trial.refine(record, 5, np.flatnonzero(is_fixed).tolist())
        rigid_values = trial.values.copy()
        names.get_modes(rigid_values)[axis, names.MODE_GAIN] = 0.0
        rivals = (screened, trial._replace(values=rigid_values))
        if (
            trial.compute_cost(record)
            < _select_best(record, rivals).compute_cost(record) - min_evidence
        ):
            screened = trial
    if screened.prior is best.prior:
        return best
    return screened._replace(noise_order=0).refine(record, _MAX_ITERATION_COUNT // 2)


def _select_noise_order(record: FlightRecord, hypothesis: Hypothesis) -> Hypothesis:
    """Return `hypothesis` with the order of autoregression that suits its innovations."""
    return _select_best(record, [hypothesis._replace(noise_order=order) for order in _NOISE_ORDERS])


def _select_best(record: FlightRecord, hypotheses: Sequence[Hypothesis]) -> Hypothesis:
    return min(hypotheses, key=lambda hypothesis: hypothesis.compute_cost(record))


def _search_rate_limit(record: FlightRecord, unlimited: Hypothesis) -> Hypothesis:
    """Try lower and lower limits, since the cost has no slope in one that is never reached."""
    surfaces = AircraftModel(record).compute_surfaces(unlimited.values)
    max_rate = np.abs(np.diff(surfaces, axis=0)[record.is_valid[1:]]).max() / record.period
    index, prior = names.LOG_RATE_LIMIT, unlimited.prior
    rates = [max(2.0 * max_rate, math.exp(prior.mean[index]))]
    rates += [fraction * max_rate for fraction in _RATE_LIMIT_FRACTIONS if max_rate]
    trials = [unlimited]
    for log_rate in np.clip(np.log(rates), prior.lower_bound[index], prior.upper_bound[index]):
        values = trials[-1].values.copy()
        values[index] = log_rate
        trials.append(unlimited._replace(values=values).refine(record, 2, [index]))
        if len(trials) > 3 and _select_best(record, trials[-2:]) is not trials[-1]:
            break
    return _select_best(record, trials).refine(record, _MAX_ITERATION_COUNT // 2)


def _make_conventional(values: np.ndarray, prior: Prior) -> np.ndarray:
    """Return a start with typical proportions, from the surfaces' main effects and the damping.

    Feedback makes the commands follow the gusts, so one false optimum has no stiffness.
    """
    restart = prior.mean.copy()
    for kept in (slice(names.LOG_LAG, names.DELAY + 1), slice(names.MODES, names.LOG_GYRO_NOISE)):
        restart[kept] = values[kept]
    old, new = names.get_coefficients(values), names.get_coefficients(restart)
    np.fill_diagonal(new, np.diag(old))
    np.fill_diagonal(new[:, names.RATES :], -np.abs(np.diag(old[:, names.RATES :])))
    # The gusts show the direction of sideslip's moment, but neither its sign nor its size.
    roll, _, yaw = moments = old[:, names.SIDESLIP] * math.exp(values[names.LOG_GUSTS])
    new[:, names.SIDESLIP] = moments * math.copysign(1.0, yaw - 2.0 * roll)
    new[names.PITCH, names.ALPHA] = -1.5 * abs(old[names.PITCH, names.PITCH])
    new[:, names.PRESSURE] = old[:, names.PRESSURE] + old[:, names.CONSTANT]
    return restart


def _solve_least_squares(record: FlightRecord, values: np.ndarray, prior: Prior) -> np.ndarray:
    """Return `values` with the coefficients that fit the changes of dω/dt over about 0.2 s."""
    stride = record.count_rows(0.2)
    terms = AircraftModel(record).compute_terms(values, record.rates_frd)
    integrals = np.cumsum(terms * record.intervals[:, None], axis=0)
    rows = np.flatnonzero(record.is_valid[2 * stride :] & record.is_valid[: -2 * stride])
    regressors, targets = (
        array[rows + 2 * stride] - 2.0 * array[rows + stride] + array[rows]
        for array in (integrals, record.rates_frd)
    )
    values = values.copy()
    for axis, scales in enumerate(names.get_coefficients(prior.standard_deviation)):
        scaled = regressors * scales
        ridge = stride * np.sum(targets[:, axis] ** 2) / max(len(rows), 1) + 1e-9
        gram = scaled.T @ scaled + ridge * np.eye(len(scales))
        solution = np.linalg.solve(gram, scaled.T @ targets[:, axis])
        names.get_coefficients(values)[axis] = scales * solution
    return np.clip(values, prior.lower_bound, prior.upper_bound)
