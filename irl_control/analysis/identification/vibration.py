"""Finds the peaks in the spectrum of a gyro, or of a model's error."""

import math
from typing import NamedTuple

import numpy as np
from scipy.signal import find_peaks, periodogram

from irl_control.analysis.sampling import estimate_sampling

_WINDOW_DURATION = 1.0  # s
_MIN_WINDOW_SIZE, _MIN_WINDOW_COUNT = 16, 4
_MIN_POWER_RATIO = 3.0  # of a peak to the valley beside it
# The logarithm of a mean of n periodograms has a standard deviation of 1/√n. Noise alone has this
# many of them between its extremes in about one spectrum in a thousand.
_MIN_PROMINENCE_DEVIATIONS = 9.0
_INDEPENDENT_BLOCK_COUNT = 8  # of windows, between which a frequency's spread is measured


class SpectralPeak(NamedTuple):
    """A tone or a resonance. One above half the sample rate appears at its alias."""

    frequency: float  # Hz
    standard_deviation: float  # Hz
    amplitude: float  # of a sine with the same power, on the strongest column
    columns: tuple[int, ...]  # those that show it, with the strongest first


def find_spectral_peaks(
    time: np.ndarray, values: np.ndarray, min_frequency: float = 5.0
) -> list[SpectralPeak]:
    """Return the peaks above `min_frequency` (Hz) in the columns of `values`, strongest first.

    `time` (s) is sorted. A window with a gap or a NaN is left out.
    """
    period = estimate_sampling(time).period
    size = round(_WINDOW_DURATION / period) if period > 0 else 0
    if size < _MIN_WINDOW_SIZE:
        return []
    rows = np.arange(len(time) // size * size).reshape(-1, size)
    is_complete = np.abs(time[rows[:, -1]] - time[rows[:, 0]] - (size - 1) * period) < 2 * period
    rows = rows[is_complete & np.isfinite(values[rows]).all(axis=(1, 2))]
    if len(rows) < _MIN_WINDOW_COUNT:
        return []
    candidates = [
        candidate
        for column in range(values.shape[1])
        for candidate in _find_column_peaks(values[rows, column], period, column)
        if candidate[0].frequency >= min_frequency
    ]
    peaks: list[SpectralPeak] = []
    for peak, half_width in sorted(candidates, key=lambda candidate: -candidate[0].amplitude):
        for index, other in enumerate(peaks):
            if abs(other.frequency - peak.frequency) <= half_width:
                columns = tuple(dict.fromkeys(other.columns + peak.columns))
                peaks[index] = other._replace(columns=columns)
                break
        else:
            peaks.append(peak)
    return peaks


def _find_column_peaks(
    windows: np.ndarray, period: float, column: int
) -> list[tuple[SpectralPeak, float]]:
    """Return each peak of the mean periodogram, and its half-width in Hz."""
    frequencies, powers = periodogram(windows, 1.0 / period, "hann", detrend="linear")
    frequencies, powers, resolution = frequencies[:-1], powers[:, :-1], frequencies[1]
    log_power = np.log(powers.mean(axis=0) + 1e-30)
    threshold = max(math.log(_MIN_POWER_RATIO), _MIN_PROMINENCE_DEVIATIONS / len(windows) ** 0.5)
    indices, properties = find_peaks(log_power, prominence=threshold, width=0)
    blocks = np.array_split(powers, min(_INDEPENDENT_BLOCK_COUNT, len(powers)))
    block_powers = np.array([block.mean(axis=0) for block in blocks])
    peaks = []
    for index, prominence, left, right in zip(
        indices, properties["prominences"], properties["left_ips"], properties["right_ips"]
    ):
        bins = slice(math.floor(left), math.ceil(right) + 1)
        floor = math.exp(log_power[index] - prominence)
        excess = np.maximum(np.exp(log_power[bins]) - floor, 0.0)
        frequency = excess @ frequencies[bins] / excess.sum()
        # Each block's first-order effect on that centroid.
        shifts = block_powers[:, bins] @ (frequencies[bins] - frequency) / excess.sum()
        deviation = math.hypot(shifts.std(ddof=1) / len(shifts) ** 0.5, 0.1 * resolution)
        amplitude = math.sqrt(2.0 * excess.sum() * resolution)
        half_width = max(0.5 * (right - left), 1.0) * resolution
        peaks.append((SpectralPeak(float(frequency), deviation, amplitude, (column,)), half_width))
    return peaks
