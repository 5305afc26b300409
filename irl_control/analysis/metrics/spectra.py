"""Spectra, and the search for sustained oscillation."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from irl_control.analysis.run import Run
from irl_control.analysis.timeline import find_true_ranges

SPECTRUM_WINDOW = 4.0  # s
MIN_WINDOW_SIZE = 32  # samples
# A short window detects a fast oscillation that soon ends in a fall, and a long one a slow one.
SEARCH_WINDOWS = (1.0, 2.0, 4.0, 8.0, 16.0)  # s
MIN_WINDOW_CYCLES = 4
MIN_WINDOW_COUNT = 3  # consecutive windows, which overlap by half
MIN_OSCILLATION_CYCLES = 7
MIN_POWER_FRACTION = 0.7  # in the peak, of the power from half the peak's frequency upwards
MIN_SETPOINT_POWER_FRACTION = 0.35  # likewise; a step has every frequency, and explains none
MIN_AMPLITUDE_RATIO = 0.5  # from one window to the next; with less it is a decaying transient
# A sine keeps this ratio of its peak amplitude so far in this fraction of its cycles. Repeated
# test pulses, which ring down in between, do not.
MIN_ENVELOPE_RATIO, MIN_DUTY_CYCLE = 0.25, 0.75
PEAK_BINS = np.arange(-2, 3)  # the main lobe of a Hann window


class Oscillation(NamedTuple):
    """A sine that dominates a signal for some time."""

    start: float  # s
    end: float  # s
    frequency: float  # Hz
    amplitude: float  # SI

    @property
    def duration(self) -> float:
        """Time from `start` to `end`, s."""
        return self.end - self.start


class SpectrumAnalyzer:
    """Resamples the signals of a run on a uniform grid, and computes their spectra.

    Each gap shrinks to a point or two of the grid, which are NaN. No window contains one.
    """

    def __init__(self, run: Run) -> None:
        period = run.period if run.period > 0 else 1.0
        intervals = np.where(run.is_gap, 2.0 * period, np.diff(run.time))
        self._run = run
        self._row_time = np.concatenate([[0.0], np.cumsum(intervals)])  # on the grid's axis
        self._grid = np.arange(0.0, self._row_time[-1], period)
        self.sample_rate = 1.0 / period  # Hz
        self.time = np.interp(self._grid, self._row_time, run.time)  # the run's, on the grid

    def resample(self, values: np.ndarray, unwrap: bool = False) -> np.ndarray:
        """Return `values` on the grid, with NaN in their gaps. `unwrap` is for angles in rad."""
        samples = np.full(len(self._grid), np.nan)
        for rows in self._run.find_finite_segments(values):
            time = self._row_time[rows]
            points = slice(*np.searchsorted(self._grid, time[[0, -1]]))
            segment = np.unwrap(values[rows]) if unwrap else values[rows]
            samples[points] = np.interp(self._grid[points], time, segment)
        return samples

    def compute_window_size(self, duration: float) -> int:
        """Return the even number of samples that is nearest to `duration` seconds."""
        return 2 * round(0.5 * duration * self.sample_rate)

    def compute_spectrum(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return frequencies (Hz) and the amplitude density (unit/√Hz), by Welch's method."""
        samples = self.resample(values)
        ranges = find_true_ranges(np.isfinite(samples))
        size = min(round(SPECTRUM_WINDOW * self.sample_rate), int(np.diff(ranges).max(initial=0)))
        if size < MIN_WINDOW_SIZE:
            return np.empty(0), np.empty(0)
        powers = [_compute_power(samples[points], size) for points in _select_ranges(ranges, size)]
        density = np.concatenate(powers).mean(axis=0) * size / self.sample_rate
        return np.arange(1, len(density)) * self.sample_rate / size, np.sqrt(density[1:])

    def find_oscillations(
        self, values: np.ndarray, min_amplitude: float, setpoints: list[tuple[np.ndarray, float]]
    ) -> list[Oscillation]:
        """Return the sustained sines in `values` that no setpoint explains.

        Each of `setpoints` is a resampled signal, and the amplitude from which it explains a sine.
        """
        samples = self.resample(values)
        ranges = find_true_ranges(np.isfinite(samples))
        return [
            oscillation
            for size in map(self.compute_window_size, SEARCH_WINDOWS)
            if size >= MIN_WINDOW_SIZE
            for points in _select_ranges(ranges, size * (MIN_WINDOW_COUNT + 1) // 2)
            for oscillation in self._search_windows(samples, points, size, min_amplitude, setpoints)
        ]

    def _search_windows(
        self,
        samples: np.ndarray,
        points: slice,
        size: int,
        min_amplitude: float,
        setpoints: list[tuple[np.ndarray, float]],
    ) -> Iterator[Oscillation]:
        samples, time = samples[points], self.time[points]
        power = _compute_power(samples, size)
        peak_bin = MIN_WINDOW_CYCLES + power[:, MIN_WINDOW_CYCLES:].argmax(axis=1)
        peak_power = _get_peak_power(power, peak_bin)
        amplitude = np.sqrt(2.0 * peak_power.sum(axis=1))
        is_sine = _has_sine(power, peak_bin, min_amplitude, MIN_POWER_FRACTION)
        is_sine &= peak_power.argmax(axis=1) == len(PEAK_BINS) // 2
        for setpoint, threshold in setpoints if is_sine.any() else ():
            setpoint_power = _compute_power(setpoint[points], size)
            is_sine &= ~_has_sine(setpoint_power, peak_bin, threshold, MIN_SETPOINT_POWER_FRACTION)
        is_sustained = is_sine[:-1] & is_sine[1:]
        is_sustained &= np.abs(np.diff(peak_bin)) <= 1 + peak_bin[1:] // 10
        is_sustained &= amplitude[1:] >= MIN_AMPLITUDE_RATIO * amplitude[:-1]
        for first, last in find_true_ranges(is_sustained):
            if last - first + 1 < MIN_WINDOW_COUNT:
                continue
            windows = slice(first, last + 1)
            mean_bin = np.average(peak_bin[windows, None] + PEAK_BINS, weights=peak_power[windows])
            span = slice(first * size // 2, last * size // 2 + size)
            threshold = 0.5 * max(min_amplitude, amplitude[windows].min())
            period = size / mean_bin
            envelope = _compute_envelope(samples[span], period, MIN_WINDOW_CYCLES)
            rows = span.start + np.flatnonzero(envelope >= threshold)
            is_long = len(rows) >= MIN_OSCILLATION_CYCLES * period
            if is_long and _is_continuous(samples[rows[0] : rows[-1]], period):
                start, end = time[rows[[0, -1]]].tolist()
                frequency = float(mean_bin * self.sample_rate / size)
                yield Oscillation(start, end, frequency, amplitude[windows].max())


def _select_ranges(ranges: np.ndarray, min_size: int) -> list[slice]:
    """Return those of the (start, end) `ranges` that have at least `min_size` points."""
    return [slice(start, end) for start, end in ranges.tolist() if end - start >= min_size]


def _has_sine(
    power: np.ndarray, peak_bin: np.ndarray, min_amplitude: float, min_fraction: float
) -> np.ndarray:
    """Return for each window whether `peak_bin` has this amplitude and fraction of the power."""
    peak_power = _get_peak_power(power, peak_bin).sum(axis=1)
    is_in_band = np.arange(power.shape[1]) >= peak_bin[:, None] // 2
    band_power = (power * is_in_band).sum(axis=1)
    return (peak_power >= 0.5 * min_amplitude**2) & (peak_power >= min_fraction * band_power)


def _compute_envelope(samples: np.ndarray, period: float, cycle_count: int) -> np.ndarray:
    """Return the amplitude of a sine of `period` samples, over `cycle_count` centred cycles.

    Demodulation locates its start and end more precisely than the spectral windows do.
    """
    width = round(cycle_count * period)
    carrier = np.exp(2j * np.pi / period * np.arange(len(samples)))
    sums = np.cumsum(np.pad((samples - samples.mean()) * carrier, (width // 2, width - width // 2)))
    return np.abs(sums[width:] - sums[:-width]) * (2.0 / width)


def _is_continuous(samples: np.ndarray, period: float) -> bool:
    """Return whether a sine of `period` samples persists, as opposed to recurring in bursts."""
    envelope = _compute_envelope(samples, period, 1)
    is_present = envelope >= MIN_ENVELOPE_RATIO * np.maximum.accumulate(envelope)
    return bool(is_present.mean() >= MIN_DUTY_CYCLE)


def _compute_power(samples: np.ndarray, size: int) -> np.ndarray:
    """Return the mean square in each frequency bin, for each half-overlapping Hann window."""
    return compute_frame_power(sliding_window_view(samples, size)[:: size // 2])


def compute_frame_power(frames: np.ndarray) -> np.ndarray:
    """Return the mean square in each frequency bin of each row, with a Hann window."""
    size = frames.shape[1]
    taper = np.hanning(size + 1)[:-1]
    transform = np.fft.rfft((frames - frames.mean(axis=1, keepdims=True)) * taper)
    power = np.abs(transform) ** 2 * (2.0 / (size * np.sum(taper**2)))
    if size % 2 == 0:
        power[:, -1] *= 0.5  # the Nyquist bin has no negative-frequency counterpart
    return power


def _get_peak_power(power: np.ndarray, peak_bin: np.ndarray) -> np.ndarray:
    """Return each window's power in the `PEAK_BINS` around `peak_bin`."""
    bins = peak_bin[:, None] + PEAK_BINS
    is_valid = bins < power.shape[1]
    return np.take_along_axis(power, np.where(is_valid, bins, 0), axis=1) * is_valid
