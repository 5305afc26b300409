"""The parts of the aircraft's identification, each against SciPy or a closed form."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.linalg import solve_discrete_are, solve_toeplitz
from scipy.signal import dlsim, lfilter

from irl_control.analysis.identification.aircraft.estimation import FittedModel, convert_to_airspeed
from irl_control.analysis.identification.aircraft.flight_record import create_flight_record
from irl_control.analysis.identification.aircraft.model import AircraftModel
from irl_control.analysis.identification.aircraft.noise_model import (
    _solve_filter,
    create_noise_filter,
    filter_errors,
    whiten_innovations,
)
from irl_control.analysis.identification.aircraft.parameters import (
    ALPHA,
    ALPHA_RELAXATION,
    CRUISE_ALPHA,
    PQ,
    QR,
    ROLL,
    SIDESLIP,
    SIDESLIP_RELAXATION,
    YAW,
    get_coefficients,
)
from irl_control.analysis.identification.aircraft.prior import create_prior
from irl_control.analysis.identification.aircraft.samples import FlightSamples
from irl_control.analysis.identification.aircraft.signal_samples import create_samples
from irl_control.analysis.identification.aircraft.slow_log import (
    measure_aliased_fractions,
    reconstruct_commands,
    restore_commands,
)
from irl_control.analysis.identification.prediction_error import PredictionErrorProblem, Prior
from irl_control.analysis.identification.resampling import average_at_positions, average_intervals
from irl_control.analysis.identification.vibration import find_spectral_peaks


@pytest.mark.parametrize("seed", range(5))
def test_the_noise_filter_solves_the_riccati_equation(seed):
    generator = np.random.default_rng(seed)
    dynamics, output = generator.normal(size=(8, 19)), generator.normal(size=(3, 19))
    dynamics[:, :8] *= 0.35
    (a, b), (c, d) = np.split(dynamics, [8], 1), np.split(output, [8], 1)
    covariance = solve_discrete_are(a.T, c.T, b @ b.T, d @ d.T, s=b @ d.T)
    innovation_covariance = c @ covariance @ c.T + d @ d.T
    matrix, log_determinant = _solve_filter(dynamics, output)
    expected_gain = (a @ covariance @ c.T + b @ d.T) @ np.linalg.inv(innovation_covariance)
    assert matrix.T[:8, 8:11] == pytest.approx(expected_gain, abs=1e-8)
    assert log_determinant == pytest.approx(0.5 * np.linalg.slogdet(innovation_covariance)[1])


def test_the_filter_is_a_linear_system_that_skips_invalid_rows():
    generator = np.random.default_rng(0)
    matrix, errors = 0.2 * generator.normal(size=(11, 12)), generator.normal(size=(50, 3))
    is_valid, states = generator.random(50) < 0.8, np.empty((50, 5))
    innovations = filter_errors(matrix, errors, np.ones(50), is_valid, states)
    system = (matrix[:8, :8].T, matrix[8:, :8].T, matrix[:8, 8:11].T, matrix[8:, 8:11].T, 1.0)
    _, outputs, expected_states = dlsim(system, errors)
    assert innovations == pytest.approx(outputs[is_valid])
    assert states[:-1] == pytest.approx(expected_states[1:, 3:])


def create_random_fit(seed):
    """Return random parameters, on 20 s of a steady turn with a varying airspeed."""
    generator, time = np.random.default_rng(seed), np.arange(0.0, 20.0, 0.01)
    noise = lfilter([0.03], [1.0, -0.97], generator.normal(size=(len(time), 7)), axis=0)
    signals = (noise[:, :3] + (0.0, 0.3, 0.2), np.tile((0.0, 0.6, 0.8), (len(time), 1)))
    signals += (22.0 + 5.0 * noise[:, 3:4], noise[:, 4:])
    samples = FlightSamples(*(create_samples("", time, x, 1e3) for x in signals), 20.0, 20.0, 0)
    prior = create_prior(20.0)
    values = prior.mean + generator.normal(size=len(prior.mean)) * np.minimum(
        0.1 * prior.standard_deviation, 3.0
    )
    values = np.clip(values, prior.lower_bound, prior.upper_bound)
    return FittedModel(values, np.eye(len(values)), values, create_flight_record(samples, 0.0))


@pytest.mark.parametrize("seed", range(3))
def test_the_likelihood_has_the_determinant_of_the_errors_jacobian(seed):
    values, _, _, record = create_random_fit(seed)
    get_coefficients(values)[range(3), [SIDESLIP, ALPHA, SIDESLIP]] = -100.0, -900.0, 300.0
    values[CRUISE_ALPHA], values[ALPHA_RELAXATION] = 0.2, 25.0
    get_coefficients(values)[ROLL, PQ] = get_coefficients(values)[YAW, QR] = 1.0
    # The flow angles forget a perturbation, so many rows can be perturbed at once.
    values[SIDESLIP_RELAXATION] = 20.0
    rows = np.flatnonzero(record.is_valid)[::40]
    record = replace(record, is_valid=np.isin(np.arange(len(record.time)), rows))
    model = AircraftModel(record)
    jacobians = np.empty((len(rows), 3, 3))
    for axis in range(3):
        rates = record.rates_frd.copy()
        rates[rows, axis] += 1e-6
        errors = AircraftModel(replace(record, rates_frd=rates)).compute_errors(values)
        jacobians[:, :, axis] = (errors - model.compute_errors(values))[rows] / 1e-6
    expected = -np.linalg.slogdet(jacobians)[1].mean()
    noise_filter = create_noise_filter(values, record.period, 1)
    correction = model.compute_innovations(values)[1] - noise_filter.log_determinant
    assert correction == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("airspeed", [15.0, 28.0])
def test_a_model_stated_at_another_airspeed_has_the_same_errors(airspeed):
    fit = create_random_fit(0)
    fit.values[CRUISE_ALPHA], fit.record.rates_frd[:, ROLL] = 0.05, 0.2
    converted = convert_to_airspeed(fit, airspeed)
    errors = [AircraftModel(each.record).compute_errors(each.values) for each in (fit, converted)]
    assert errors[1][-200:] == pytest.approx(errors[0][-200:], abs=1e-6)


@pytest.mark.parametrize("order", [2, 5, 8])
def test_whitening_solves_the_yule_walker_equations(order):
    signal = lfilter([1.0], [1.0, -1.2, 0.7], np.random.default_rng(order).normal(size=(900, 3)), 0)
    whitened, expected_log_determinant = signal.copy(), 0.0
    log_determinant = whiten_innovations(whitened, order)
    for column, result in zip(signal.T, whitened.T):
        correlations = np.correlate(column, column, "full")[899 : 900 + order] / 900
        taps = np.append(1.0, -solve_toeplitz(correlations[:-1], correlations[1:]))
        deviation = np.sqrt(taps @ correlations)
        assert result == pytest.approx(lfilter(taps, [1.0], column) / deviation, abs=1e-4)
        expected_log_determinant += np.log(deviation)
    assert log_determinant == pytest.approx(expected_log_determinant, abs=1e-4)


def test_intervals_of_a_regression_hold_the_truth_and_bounds_hold():
    generator, hit_count = np.random.default_rng(0), 0
    prior = Prior(np.zeros(3), np.array([10.0, 10.0, 3.0]), np.full(3, -9.0), np.array([9, 0.5, 9]))
    for _ in range(60):
        regressors = generator.normal(size=(300, 2))
        targets = regressors @ [2.0, 1.0] + 0.3 * generator.standard_t(5, 300)

        def predict(values, regressors=regressors, targets=targets):
            return (targets - regressors @ values[:2])[:, None] / np.exp(values[2]), values[2]

        problem = PredictionErrorProblem(predict, prior)
        values = problem.minimize_cost(np.zeros(3), 30)
        assert values[1] == pytest.approx(0.5)
        deviation = np.sqrt(problem.compute_covariance(values)[0, 0])
        assert deviation < 0.06
        hit_count += abs(values[0] - 2.0) < 1.96 * deviation
    assert hit_count >= 54


def test_resampling_is_exact_for_a_ramp_and_a_held_step():
    time = np.sort(np.random.default_rng(0).uniform(0.0, 1.0, 50))
    starts = np.linspace(0.2, 0.7, 9)
    means = average_intervals(time, 3.0 * time[:, None], starts, 0.1, is_held=False)
    assert means[:, 0] == pytest.approx(3.0 * (starts + 0.05))
    means = average_intervals(time, 1.0 * (time[:, None] >= time[25]), starts, 0.1, is_held=True)
    assert means[:, 0] == pytest.approx(np.clip((starts + 0.1 - time[25]) / 0.1, 0.0, 1.0))
    positions = np.array([[3.25, 4.5], [10.0, 11.9]])
    sampled = average_at_positions(np.arange(20.0)[:, None] ** 2, positions, 0.7)
    assert sampled[:, 0] == pytest.approx(((positions - 0.7) ** 2).mean(axis=1))


def test_commands_between_logged_ones_come_from_the_gyro():
    time = np.arange(5000) / 250
    rates = lfilter([0.3], [1.0, -0.7], np.random.default_rng(0).normal(size=(5000, 3)), 0)
    commands = 0.1 * np.sin(np.outer(time, [1.0, 2.0, 3.0])) - 0.2 * rates[:, ::-1]
    logged = create_samples("commands", time[::5], commands[::5], 9.0)
    result, _ = reconstruct_commands(logged, create_samples("gyro", time, rates, 9.0))
    expected = commands[: len(result.time)]
    interpolation_error = np.std(logged.interpolate_values(result.time) - expected)
    assert np.std(result.values - expected) < 0.02 * interpolation_error
    # A slow gyro explains none of the feedback. That is not quite white, and so is underrated.
    for stride, (low, high) in ((1, (0.0, 0.01)), (3, (0.4, 0.9))):
        gyro = create_samples("gyro", time[::stride], rates[::stride], 9.0)
        fractions = restore_commands(logged, gyro, np.ones(1000, bool))[1]
        assert low <= min(fractions) and max(fractions) <= high


@pytest.mark.parametrize("rate", [25.0, 50.0])
def test_the_aliased_fraction_is_that_of_the_noise_in_the_band(rate):
    generator, time = np.random.default_rng(0), np.arange(0.0, 600.0, 1.0 / rate)
    # Steps at 0.5 per second, of variance 0.01, have the density 0.01 / (2 sin(π f T) / T)².
    is_step = generator.random((len(time), 1)) < 0.5 / rate
    stick = np.cumsum(is_step * generator.choice([-0.1, 0.1], (len(time), 1)), axis=0)
    deviations = np.array([0.0, 0.01, 0.03])
    values = stick + deviations * generator.normal(size=(len(time), 3))
    density = np.mean(0.01 / (2 * rate * np.sin(np.pi * np.linspace(2, 6, 99) / rate)) ** 2)
    expected = 1.0 - density / (density + 2.0 * deviations**2 / rate)
    fractions = measure_aliased_fractions(create_samples("commands", time, values, 99.0), values)
    assert fractions == pytest.approx(expected, abs=0.06)


@pytest.mark.parametrize("seed", range(8))
def test_a_tone_is_found_within_its_interval_and_noise_has_no_peak(seed):
    generator = np.random.default_rng(seed)
    time, frequency = np.arange(6000) / 200, generator.uniform(8.0, 95.0)
    noise = 0.01 * generator.normal(size=(6000, 3))
    assert find_spectral_peaks(time, noise) == []
    tone = np.outer(np.sin(2 * np.pi * frequency * time), [0.0, 0.05, 0.02])
    is_recorded = (time < 11.3) | (time > 13.0)
    (peak,) = find_spectral_peaks(time[is_recorded], (noise + tone)[is_recorded])
    assert abs(peak.frequency - frequency) < 1.96 * peak.standard_deviation < 0.5
    assert (peak.amplitude, peak.columns) == (pytest.approx(0.05, rel=0.05), (1, 2))
