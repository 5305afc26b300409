"""One recorded signal, at its own sample times."""

from typing import NamedTuple

import numpy as np

from irl_control.analysis.sampling import estimate_sampling
from irl_control.errors import BagError

_MAX_INTERVAL_RATIO = 2.5  # to a signal's period, so that one lost sample is not a gap


class Samples(NamedTuple):
    """A signal at its own times, with only finite values."""

    time: np.ndarray  # s
    values: np.ndarray  # a row for each time
    period: float  # s, the regular interval
    max_interval: float  # s, the longest that is not a gap
    is_held: bool  # whether each sample holds until the next, or else is interpolated

    def select_rows(self, is_selected: np.ndarray) -> "Samples":
        """Return the samples that `is_selected` marks."""
        return self._replace(time=self.time[is_selected], values=self.values[is_selected])

    def interpolate_values(self, time: np.ndarray) -> np.ndarray:
        """Return a row for each of `time`."""
        return np.column_stack([np.interp(time, self.time, column) for column in self.values.T])


def create_samples(
    name: str, time: np.ndarray, values: np.ndarray, limit: float, is_held: bool = False
) -> Samples:
    """Return the rows of `values` that are within ±`limit`, or raise `BagError` if none is."""
    is_usable = (np.abs(values) <= limit).all(axis=1)
    time, values = time[is_usable], values[is_usable].astype(float)
    sampling = estimate_sampling(time)
    if not sampling.period > 0.0:
        raise BagError(f"the recording has no usable {name}, which `identify` needs")
    max_interval = _MAX_INTERVAL_RATIO * sampling.delivery_period
    return Samples(time, values, sampling.period, max_interval, is_held)


def find_covered_times(time: np.ndarray, query: np.ndarray, max_interval: float) -> np.ndarray:
    """Return whether each `query` lies between two `time`s that are within `max_interval`."""
    intervals = np.diff(time, prepend=-np.inf, append=np.inf)
    return intervals[np.searchsorted(time, query, "right")] <= max_interval
