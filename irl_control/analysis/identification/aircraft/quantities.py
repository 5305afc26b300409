"""The fitted parameters as named estimates, without those that the flight does not determine."""

import math
from collections.abc import Iterator

import numpy as np

from irl_control.analysis.identification.aircraft import parameters as names
from irl_control.analysis.identification.aircraft.estimation import FittedModel
from irl_control.analysis.identification.aircraft.samples import FlightSamples
from irl_control.analysis.identification.aircraft.search import MAX_MODE_FREQUENCY
from irl_control.analysis.identification.result import INTERVAL_FACTOR, Estimate
from irl_control.analysis.identification.vibration import SpectralPeak, find_spectral_peaks
from irl_control.arithmetic import GRAVITY
from irl_control.signals import SURFACE_NAMES

AXIS_NAMES = ("roll", "pitch", "yaw")
# Of an interval. Roll and pitch need only the accuracy that the controller's learning corrects. A
# wider interval of any other derivative is unreliable, since the cost is then far from quadratic.
_MAX_HALF_WIDTH, MAX_PRIMARY_HALF_WIDTH = 0.4, 0.6  # relative
# The model omits small terms, such as the unsteady lift and the change of the derivatives with the
# angle of attack, which no statistic of one flight shows. These standard deviations stand for them.
_EFFECTIVENESS_FLOOR, _DERIVATIVE_FLOOR = 0.035, 0.08  # relative
_TIME_FLOOR = 0.001  # s; a quarter of the fine grid's period
_TRIM_BLOCK_DURATION = 2.0  # s; longer than the short period and the Dutch roll
_MIN_MODE_DEVIATIONS = 4.0  # of a gain from 0; high, since its frequency was searched
_MIN_PEAK_AMPLITUDE = math.radians(0.1)  # rad/s; a weaker one is within a good gyro's noise


def estimate_coefficient(fit: FittedModel, axis: int, term: int) -> tuple[float, float]:
    """Return a coefficient of dω/dt, and its standard deviation."""
    index = axis * names.TERM_COUNT + term
    floor = _EFFECTIVENESS_FLOOR if term < names.RATES else _DERIVATIVE_FLOOR
    value = float(fit.values[index])
    return value, math.hypot(math.sqrt(fit.covariance[index, index]), floor * value)


def is_determined(
    value: float, standard_deviation: float, max_half_width: float = _MAX_HALF_WIDTH
) -> bool:
    """Return whether the interval of a derivative is narrow enough to be of use."""
    return INTERVAL_FACTOR * standard_deviation < max_half_width * abs(value)


def list_effectiveness(fit: FittedModel, axes: list[int]) -> Iterator[Estimate]:
    """Yield each effect of the surfaces of the determined `axes`, with the main effects first."""
    couplings = [(names.ROLL, names.YAW), (names.YAW, names.ROLL)]
    for axis, surface in [(axis, axis) for axis in range(3)] + couplings:
        if surface in axes:
            yield Estimate(
                f"{AXIS_NAMES[axis]}_per_{SURFACE_NAMES[surface]}",
                f"{AXIS_NAMES[axis].title()} acceleration per {SURFACE_NAMES[surface]}",
                "1/s²",
                *estimate_coefficient(fit, axis, names.SURFACES + surface),
            )


def list_stability_derivatives(fit: FittedModel, axes: list[int]) -> Iterator[Estimate]:
    """Yield the damping and the stiffness of `axes`, however uncertain they are."""
    for axis in axes:
        name, value = AXIS_NAMES[axis], estimate_coefficient(fit, axis, names.RATES + axis)
        yield Estimate(f"{name}_damping", f"{name.title()} damping", "1/s", *value)
    for axis in axes:
        name, is_pitch = AXIS_NAMES[axis], axis == names.PITCH
        term, angle = (names.ALPHA, "angle of attack") if is_pitch else (names.SIDESLIP, "sideslip")
        title = f"{name.title()} acceleration per {angle}"
        yield Estimate(f"{name}_stiffness", title, "1/s²", *estimate_coefficient(fit, axis, term))


def list_servo_estimates(samples: FlightSamples, fit: FittedModel) -> Iterator[Estimate]:
    """Yield the delay, the lag and their sum, and any rate limit or backlash that is evident."""

    def propagate(value: float, gradient: dict[int, float], floor: float) -> tuple[float, float]:
        indices, slopes = list(gradient), np.array(list(gradient.values()))
        variance = slopes @ fit.covariance[np.ix_(indices, indices)] @ slopes
        return float(value), math.sqrt(variance + floor**2)

    # A step's time is uniform between two logged commands, and alike for steps that a timer makes.
    time_floor = math.hypot(_TIME_FLOOR, samples.command_time_resolution / math.sqrt(12.0))
    delay, lag = fit.values[names.DELAY], math.exp(fit.values[names.LOG_LAG])
    for name, title, value, gradient in (
        ("latency", "Delay plus servo lag", delay + lag, {names.DELAY: 1.0, names.LOG_LAG: lag}),
        ("delay", "Delay", delay, {names.DELAY: 1.0}),
        ("servo_lag", "Servo lag", lag, {names.LOG_LAG: lag}),
    ):
        yield Estimate(name, title, "s", *propagate(value, gradient, time_floor))
    rate, backlash = math.exp(fit.values[names.LOG_RATE_LIMIT]), fit.values[names.BACKLASH]
    for name, title, unit, value, gradient in (
        ("servo_rate_limit", "Servo rate limit", "rad/s", rate, {names.LOG_RATE_LIMIT: rate}),
        ("backlash", "Backlash and dead band", "rad", backlash, {names.BACKLASH: 1.0}),
    ):
        estimate = Estimate(
            name, title, unit, *propagate(value, gradient, _DERIVATIVE_FLOOR * value)
        )
        if estimate.interval[0] > 0.5 * value:
            yield estimate


def list_trim_estimates(samples: FlightSamples) -> Iterator[Estimate]:
    """Yield the cruise airspeed, and each surface's command in level flight at that airspeed.

    Each block's mean command is fitted with a constant, 1/q̄ - 1, the bank, and the mean rates.
    """
    gyro = samples.rates_frd
    _, blocks, counts = np.unique(
        gyro.time // _TRIM_BLOCK_DURATION, return_inverse=True, return_counts=True
    )
    stride = max(round(0.01 / gyro.period), 1)
    time, blocks = gyro.time[::stride], blocks[::stride]
    columns = np.hstack(
        [
            gyro.values[::stride],
            *(signal.interpolate_values(time) for signal in samples[1:4]),
        ]
    )
    sizes = np.bincount(blocks, minlength=len(counts))
    sums = np.column_stack([np.bincount(blocks, column, len(counts)) for column in columns.T])
    is_complete = sizes > 0.5 * sizes.max()
    rates, down, speeds, commands = np.split(
        sums[is_complete] / sizes[is_complete, None], (3, 6, 7), 1
    )
    speed_deviation = _compute_standard_error(speeds[:, 0] / len(speeds))
    yield Estimate(
        "cruise_airspeed", "Cruise airspeed", "m/s", samples.cruise_airspeed, speed_deviation
    )

    inverse_pressures = (samples.cruise_airspeed / speeds) ** 2
    turn_rate = GRAVITY / samples.cruise_airspeed
    regressors = np.hstack(
        [np.ones_like(speeds), inverse_pressures - 1.0, down[:, 1:2], rates / turn_rate]
    )
    if len(regressors) < 2 * regressors.shape[1]:
        return
    ridge = 1e-3 * np.diag(np.arange(regressors.shape[1]) > 0)  # for a regressor that is constant
    solution = np.linalg.solve(regressors.T @ regressors + ridge, regressors.T)
    leverages = np.einsum("ij,ji->i", regressors, solution)[:, None]
    residuals = (commands - regressors @ solution @ commands) / (1.0 - leverages)
    for name, command, residual in zip(SURFACE_NAMES, commands.T, residuals.T):
        if not command.any():
            continue
        deviation = _compute_standard_error(solution[0] * residual)
        yield Estimate(
            f"{name}_trim", f"{name.title()} trim", "rad", solution[0] @ command, deviation
        )


def list_mode_estimates(fit: FittedModel) -> Iterator[Estimate]:
    """Yield the frequency and the residue of each structural mode that the commands excite."""
    deviations = names.get_modes(np.sqrt(np.diag(fit.covariance)))
    for axis, (gain, frequency, _) in enumerate(names.get_modes(fit.values).tolist()):
        if abs(gain) > _MIN_MODE_DEVIATIONS * deviations[axis, names.MODE_GAIN]:
            name = AXIS_NAMES[axis]
            deviation = math.hypot(deviations[axis, names.MODE_FREQUENCY], 0.01 * frequency)
            title = f"Structural mode in {name}"
            yield Estimate(f"{name}_mode_frequency", title, "Hz", frequency, deviation)
            effectiveness, effectiveness_deviation = estimate_coefficient(fit, axis, axis)
            if is_determined(effectiveness, effectiveness_deviation):
                residue = gain / effectiveness
                deviation = math.hypot(
                    deviations[axis, names.MODE_GAIN], residue * effectiveness_deviation
                )
                title = f"Residue of the {name} mode"
                yield Estimate(
                    f"{name}_mode_residue", title, "", residue, deviation / abs(effectiveness)
                )


def list_peak_estimates(samples: FlightSamples, fit: FittedModel) -> Iterator[Estimate]:
    """Yield the gyro's strongest peaks that are no mode of `fit`, as tones."""
    gyro = samples.rates_frd
    mode_frequencies = names.get_modes(fit.values)[:, names.MODE_FREQUENCY]

    def is_tone(peak: SpectralPeak) -> bool:
        is_mode = np.isclose(mode_frequencies, peak.frequency, rtol=0.1).any()
        is_shared = len(peak.columns) == 3 or peak.frequency > MAX_MODE_FREQUENCY
        return is_shared and not is_mode and peak.amplitude > _MIN_PEAK_AMPLITUDE

    peaks = filter(is_tone, find_spectral_peaks(gyro.time, gyro.values))
    titles = {"vibration": "Strongest vibration", "second_vibration": "Next strongest vibration"}
    for (name, title), peak in zip(titles.items(), peaks):
        yield Estimate(f"{name}_frequency", title, "Hz", peak.frequency, peak.standard_deviation)
        deviation = _DERIVATIVE_FLOOR * peak.amplitude
        yield Estimate(
            f"{name}_amplitude", f"{title}'s amplitude", "rad/s", peak.amplitude, deviation
        )


def _compute_standard_error(contributions: np.ndarray) -> float:
    """Return the standard deviation of a sum of correlated terms, from sums of √n neighbours."""
    group_count = max(round(math.sqrt(len(contributions))), 2)
    groups = np.array_split(contributions - contributions.mean(), group_count)
    return math.sqrt(sum(group.sum() ** 2 for group in groups) * group_count / (group_count - 1))
