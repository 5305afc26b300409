"""What a log that has only some of an autopilot's commands still shows of the others."""

import math

import numpy as np
from scipy.signal import lfilter, welch
from scipy.stats import median_abs_deviation

from irl_control.analysis.identification.aircraft.signal_samples import Samples, find_covered_times

_AUTOPILOT_PERIOD = 0.004  # s; PX4's rate loop. A slower loop's hold counts as delay.
_FEEDBACK_TIME_CONSTANTS = (1e-4, 0.005, 0.012, 0.03, 0.08)  # s; they span an autopilot's filters
# Hz. A small aircraft's roll mode and short period lie below or in this band, so it is here that a
# rate shows the surface's effectiveness, and not only its ratio to the damping.
_EFFECTIVENESS_BAND = (2.0, 6.0)
_MAX_ALIASED_FRACTION = 0.9
_MIN_WINDOW_SIZE, _MAX_WINDOW_SIZE = 16, 256


def restore_commands(
    commands: Samples, gyro: Samples, is_in_flight: np.ndarray
) -> tuple[Samples, np.ndarray]:
    """Return the best estimate of every command, and each surface's aliased fraction.

    `is_in_flight` selects the rows of `commands` on which that fraction is measured.
    """
    restored, remainders = commands, commands.values
    if commands.period > 1.5 * gyro.period:
        restored, unexplained = reconstruct_commands(commands, gyro)
        if gyro.period < 2.0 * _AUTOPILOT_PERIOD:  # otherwise the gyro is aliased as well
            remainders = unexplained
    flown = commands.select_rows(is_in_flight)
    return restored, measure_aliased_fractions(flown, remainders[is_in_flight])


def measure_aliased_fractions(commands: Samples, remainders: np.ndarray) -> np.ndarray:
    """Return the fraction of each command's power in `_EFFECTIVENESS_BAND` that is an alias.

    Feedback that is faster than the log folds into white noise, which the surfaces never followed.
    A fit on such an input is too small by about this fraction. The noise is measured on
    `remainders`, by the median of their second differences, which ignores a stick's steps.
    """
    if (size := min(len(remainders), _MAX_WINDOW_SIZE)) < _MIN_WINDOW_SIZE:
        return np.zeros(3)
    noise = median_abs_deviation(np.diff(remainders, 2, axis=0), scale="normal") / math.sqrt(6.0)
    frequencies, powers = welch(commands.values, 1 / commands.period, nperseg=size, axis=0)
    low, high = _EFFECTIVENESS_BAND
    is_in_band = (frequencies > min(low, 0.5 * frequencies[-1])) & (frequencies < high)
    fractions = 2.0 * commands.period * noise**2 / (powers[is_in_band].mean(axis=0) + 1e-30)
    return np.minimum(fractions, _MAX_ALIASED_FRACTION)


def reconstruct_commands(commands: Samples, gyro: Samples) -> tuple[Samples, np.ndarray]:
    """Return the commands at the gyro's times, from a log that has only some of them.

    Between two logged commands the autopilot has gone on feeding back the gyro. Least squares
    finds that fast filter F from the second differences, and only the smooth rest is interpolated:

        u(t) = F ω(t) + interpolate(u - F ω)

    The second result is u - F ω at the logged commands' times.
    """
    decays = np.exp(-gyro.period / np.array(_FEEDBACK_TIME_CONSTANTS))
    rows = np.maximum(np.searchsorted(gyro.time, commands.time, "right") - 1, 0)
    basis = np.hstack([lfilter([1.0 - decay], [1.0, -decay], gyro.values, 0) for decay in decays])
    regressors, values = np.diff(basis[rows], 2, axis=0), np.empty_like(gyro.values)
    remainders = np.empty_like(commands.values)
    for axis, logged in enumerate(commands.values.T):
        targets, gains = np.diff(logged, 2), np.zeros(basis.shape[1])
        for _ in range(4):  # a step of the stick is an outlier, so this minimises |error|
            errors = np.abs(targets - regressors @ gains)
            weighted = regressors.T / (errors + np.median(errors) + 1e-12)
            gains = np.linalg.lstsq(weighted @ regressors, weighted @ targets, rcond=1e-10)[0]
        feedback = basis @ gains
        remainders[:, axis] = logged - feedback[rows]
        values[:, axis] = feedback + np.interp(gyro.time, commands.time, remainders[:, axis])
    # Holding a value for a slow gyro's period would add a delay that the autopilot's loop lacks.
    time = gyro.time - 0.5 * max(gyro.period - _AUTOPILOT_PERIOD, 0.0)
    is_covered = find_covered_times(commands.time, gyro.time, commands.max_interval)
    return gyro._replace(time=time, values=values, is_held=True).select_rows(is_covered), remainders
