"""`Series`: signals at their own logging rate, and their values at other times."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from irl_control.analysis.sampling import estimate_sampling
from irl_control.analysis.timeline import find_latest_rows, take_rows
from irl_control.formats.flight_log.log import FlightLog


class Series(NamedTuple):
    """One or more signals with common timestamps. It has at least one sample."""

    time: np.ndarray  # s since boot, strictly increasing
    values: np.ndarray  # one row for each signal
    source: str  # the name of the log's table

    @property
    def period(self) -> float:
        """The interval between samples, s; infinite for a single sample."""
        return estimate_sampling(self.time).period if len(self.time) > 1 else np.inf

    def map_values(self, function: Callable[[np.ndarray], np.ndarray]) -> "Series":
        """Return the series with the values `function(self.values)`."""
        return self._replace(values=np.atleast_2d(function(self.values)))

    def select_samples(self, mask: np.ndarray) -> "Series | None":
        """Return the samples in which `mask` is True, or None if there are none."""
        return Series(self.time[mask], self.values[:, mask], self.source) if mask.any() else None

    def remove_outliers(self, max_magnitude: float) -> "Series | None":
        """Return the samples whose values are all finite and within ±`max_magnitude`."""
        return self.select_samples((np.abs(self.values) <= max_magnitude).all(axis=0))

    def hold_values(self, time: np.ndarray, timeout: float = np.inf) -> np.ndarray:
        """Return the newest values at each `time`, or NaN if none is within `timeout` (s)."""
        rows = find_latest_rows(time, self.time, timeout)
        return np.array([take_rows(values, rows) for values in self.values])

    def hold_state(self, time: np.ndarray) -> np.ndarray:
        """Like `hold_values`, but the first sample also holds before its time."""
        return self.hold_values(np.maximum(time, self.time[0]))

    def interpolate_values(self, time: np.ndarray, min_gap: float = 0.0) -> np.ndarray:
        """Return linearly interpolated values. They are NaN in a gap that exceeds `min_gap` (s).

        Within half of the shortest gap from a sample, a value is always valid.
        """
        max_distance = 0.5 * max(min_gap, estimate_sampling(self.time).gap_threshold)
        is_gap = np.diff(self.time, prepend=-np.inf, append=np.inf) > 2.0 * max_distance
        spans = np.c_[self.time[is_gap[:-1]] - max_distance, self.time[is_gap[1:]] + max_distance]
        values = np.array([np.interp(time, self.time, values) for values in self.values])
        values[:, ~is_within_spans(time, spans)] = np.nan
        return values


def is_within_spans(time: np.ndarray, spans: np.ndarray) -> np.ndarray:
    """Return whether each `time` is in one of the sorted, disjoint, closed (start, end) rows."""
    bounds = np.c_[spans[:, 0], np.nextafter(spans[:, 1], np.inf)].ravel()
    return np.searchsorted(bounds, time, side="right") % 2 == 1


def read_series(log: FlightLog, name: str, *fields: str, instance: int = 0) -> Series | None:
    """Return `fields` of a table, or None if the log lacks the table or one of them.

    A field "a|b" is the first of its alternatives that the table has.
    """
    if not (table := log.tables.get((name, instance))):
        return None
    columns = table.columns
    keys = [next((key for key in field.split("|") if key in columns), "") for field in fields]
    return (
        Series(table.time, np.array([columns[key] for key in keys], float), name)
        if all(keys)
        else None
    )


def select_fastest(*candidates: Series | None) -> Series | None:
    """Return the series with the most samples, or None if all are None."""
    return max(filter(None, candidates), key=lambda series: len(series.time), default=None)
