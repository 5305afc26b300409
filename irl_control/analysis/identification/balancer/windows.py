"""Turns a differential equation into one algebraic equation for each window of a recording.

Every term is weighted by the same band-pass kernel, sin³ cos, which vanishes at the window's ends
with its first two derivatives. So neither an initial state nor a constant load appears, and an
unstable plant is never integrated. This is Shinbrot's method of modulating functions.
"""

from collections.abc import Callable, Iterable, Sequence

import numpy as np

from irl_control.analysis.identification.balancer.recording import Recording
from irl_control.jit import jit

# s. A band's centre is at about 1.3 / duration, so these span 0.8 to 13 Hz.
WINDOW_DURATIONS = (0.1, 0.2, 0.4, 0.8, 1.6)
MAX_LATENCY = 0.1  # s, for which a window's commands must be known before it
GROUP_COUNT = 12  # of consecutive windows, which the jackknife leaves out in turn
_OVERLAP_COUNT = 4  # windows of one band that contain each interval
_MIN_WINDOW_LENGTH = 6  # intervals
_MIN_WINDOW_COUNT = 60  # of a band: well above the number of instruments
_HISTORY_EDGES = (0.0, 0.1, 0.25, 0.5)  # window lengths before a window, for the instruments
_SETPOINT_HARMONIC_COUNT = 4


@jit
def _correlate(signal: np.ndarray, starts: np.ndarray, kernel: np.ndarray) -> np.ndarray:
    result = np.zeros(len(starts))
    for index, start in enumerate(starts):
        result[index] = np.dot(kernel, signal[start : start + len(kernel)])
    return result


class Windows:
    """The windows of all bands, concatenated. Each lies within one segment, with its history."""

    def __init__(self, recording: Recording, segments: Sequence[slice]) -> None:
        """`segments` are those of `recording`, or parts of them."""
        self._bands: list[tuple[np.ndarray, np.ndarray]] = []  # first intervals, and phases
        for duration in WINDOW_DURATIONS:
            length = 2 * round(0.5 * duration / recording.period)
            margin = length // 2 + round(MAX_LATENCY / recording.period)
            step = max(length // _OVERLAP_COUNT, 1)
            starts = [range(each.start + margin, each.stop - length - 2, step) for each in segments]
            if length >= _MIN_WINDOW_LENGTH and sum(map(len, starts)) >= _MIN_WINDOW_COUNT:
                phases = np.pi * (np.arange(length) + 0.5) / length
                self._bands.append((np.concatenate(starts).astype(int), phases))
        self.band_count = len(self._bands)
        counts = [len(starts) for starts, _ in self._bands]
        self.band_indices = np.repeat(np.arange(self.band_count), counts)
        centers = np.concatenate([[], *(starts + len(x) // 2 for starts, x in self._bands)])
        self.group_indices = (centers * GROUP_COUNT // len(recording.time)).astype(int)

    def filter_signal(self, signal: np.ndarray) -> np.ndarray:
        """Return the band-passed value of `signal` in each window."""
        return self._apply_kernel(signal, lambda x: np.sin(x) ** 3 * np.cos(x))

    def filter_signals(self, signals: Iterable[np.ndarray]) -> np.ndarray:
        """Return `filter_signal` of each of `signals`, as columns."""
        return np.column_stack([self.filter_signal(signal) for signal in signals])

    def average_signal(self, signal: np.ndarray) -> np.ndarray:
        """Return the mean of `signal` in each window, with a Hann weight."""
        return self._apply_kernel(signal, lambda x: np.sin(x) ** 2)

    def select_longest(self) -> np.ndarray:
        """Return the mask of the two longest bands' windows."""
        return self.band_indices >= self.band_count - 2

    def create_instruments(self, signals: Sequence[np.ndarray], setpoint: np.ndarray) -> np.ndarray:
        """Return a row for each window, of values that the errors within it cannot have caused.

        They are `signals` before the window, and the changes of `setpoint` before and within it.
        """
        changes = np.diff(setpoint, prepend=setpoint[0])
        columns = [np.ones(len(self.band_indices))]
        for harmonic in range(1, _SETPOINT_HARMONIC_COUNT + 1):
            columns.append(self._apply_kernel(changes, lambda x, n=harmonic: np.sin(n * x)))
        # Each signal's differences reach one interval beyond their own.
        edges = np.hstack(
            [
                starts - 1 - np.ceil(np.multiply(_HISTORY_EDGES, len(x)))[:, None].astype(int)
                for starts, x in self._bands
            ]
        )
        for signal in (*signals, changes):
            columns += list(np.diff(np.append(0.0, np.cumsum(signal))[edges], axis=0))
        return np.column_stack(columns)

    def _apply_kernel(
        self, signal: np.ndarray, compute_kernel: Callable[..., np.ndarray]
    ) -> np.ndarray:
        signal = np.ascontiguousarray(signal)
        kernels = [(starts, compute_kernel(phases)) for starts, phases in self._bands]
        return np.concatenate([_correlate(signal, s, k / np.abs(k).sum()) for s, k in kernels])
