"""The time axis of a run: seconds from its first sample, monotonic."""

import numpy as np

from irl_control.analysis.sampling import MAX_GAP_DURATION, MAX_INTERVAL_PERIODS

NANOSECOND = 1e-9  # s
MIN_CLOCK_JUMP = 1.0  # s; a shorter step forward is a dropout
MAX_SAMPLE_GAP = 3600.0  # s; a longer gap is a clock jump, even if the log time agrees
MIN_JUMP_RATIO = 10.0  # of a clock jump to the time that elapsed on the wall clock
MAX_STAMP_OFFSET = 0.5  # s from the log time, for a stamp that is on the samples' clock
MIN_ADVANCING_FRACTION = 0.1  # of the stamps; with fewer, the log time replaces them


class Timeline:
    """The time of each sample, from its stamp, with the clock's jumps removed."""

    def __init__(self, stamp: np.ndarray, log_time: np.ndarray, arrival_time: np.ndarray) -> None:
        """`stamp` and `log_time` are in ns. `arrival_time` is in s, on a wall clock."""
        self.has_valid_stamps = len(stamp) < 2 or bool(
            np.mean(np.diff(stamp) > 0) > MIN_ADVANCING_FRACTION
        )
        intervals_ns = np.diff(stamp if self.has_valid_stamps else log_time)
        intervals, wall_intervals = intervals_ns * NANOSECOND, np.diff(arrival_time)
        is_advancing = intervals_ns > 0
        period_ns = int(np.median(intervals_ns[is_advancing])) if is_advancing.any() else 0
        is_regular = is_advancing & (intervals <= MIN_CLOCK_JUMP)
        # A simulation may run faster or slower than the wall clock.
        wall_duration = max(np.sum(wall_intervals[is_regular]), NANOSECOND)
        real_time_factor = np.sum(intervals_ns[is_regular]) * NANOSECOND / wall_duration
        is_jump = (intervals > MIN_CLOCK_JUMP) & (
            intervals > MIN_JUMP_RATIO * real_time_factor * wall_intervals
        )
        is_jump |= (intervals_ns < 0) | (intervals > MAX_SAMPLE_GAP)
        elapsed_ns = np.cumsum(np.where(is_jump, period_ns, intervals_ns))
        self.time = np.concatenate([[0], elapsed_ns]) * NANOSECOND
        self.jumps = list(zip(self.time[1:][is_jump].tolist(), intervals[is_jump].tolist()))
        self._stamp_origin = int(stamp[0])
        self._log_origin = int(log_time[0])
        # A trace message logs a batch of samples, just after the last of them.
        log_seconds = np.maximum.accumulate(log_time - self._log_origin) * NANOSECOND
        is_batch_end = np.append(np.diff(log_seconds) > 0, True)
        self._batch_log_seconds = log_seconds[is_batch_end]
        self._batch_time = self.time[is_batch_end]

    def convert_times(self, log_time: np.ndarray, stamp: np.ndarray | None = None) -> np.ndarray:
        """Return another topic's times in s, from `stamp` (ns) if that is on the same clock."""
        log_seconds, knots = (log_time - self._log_origin) * NANOSECOND, self._batch_log_seconds
        extrapolation = log_seconds - np.clip(log_seconds, knots[0], knots[-1])
        time = np.interp(log_seconds, knots, self._batch_time) + extrapolation
        if stamp is not None and self.has_valid_stamps and not self.jumps:
            stamp_seconds = (stamp - self._stamp_origin) * NANOSECOND
            # Per message, because two publishers on a topic may use different clocks.
            time = np.where(np.abs(stamp_seconds - time) < MAX_STAMP_OFFSET, stamp_seconds, time)
        return time


def find_latest_rows(time: np.ndarray, source_time: np.ndarray, timeout: float) -> np.ndarray:
    """Return the source's newest row at each `time`, or -1 if there is none within `timeout`.

    If a gap in `time` has also lost the source's newest row, the next row replaces it. The row
    from before the gap would make a step of all that changed during the gap.
    """
    order = np.argsort(source_time, kind="stable")
    source_time = source_time[order]
    rank = np.searchsorted(source_time, time, side="right") - 1
    if len(source_time) > 1 and timeout < np.inf:
        max_interval = MAX_INTERVAL_PERIODS * np.median(np.diff(source_time))
        is_after_gap = np.append(False, np.diff(time) > max(MAX_GAP_DURATION, max_interval))
        gap_end = np.maximum.accumulate(np.where(is_after_gap, time, -np.inf))
        next_time = np.append(source_time, np.inf)[rank + 1]
        rank += (source_time[rank] < gap_end - max_interval) & (next_time <= gap_end + max_interval)
    return np.where((rank >= 0) & (time - source_time[rank] <= timeout), order[rank], -1)


def take_rows(values: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Return `values[rows]`, with NaN where the row is -1."""
    return np.where(rows >= 0, values[rows], np.nan)


def find_true_ranges(mask: np.ndarray) -> np.ndarray:
    """Return one row of (start, exclusive end) indices for each contiguous range of True."""
    return np.flatnonzero(np.diff(mask, prepend=False, append=False)).reshape(-1, 2)


def find_contiguous_ranges(is_valid: np.ndarray, is_gap: np.ndarray) -> np.ndarray:
    """Return the ranges of `find_true_ranges(is_valid)`, split after each row with `is_gap`.

    `is_gap` has one element for each pair of consecutive rows.
    """
    is_joined = is_valid[:-1] & is_valid[1:] & ~is_gap
    starts = np.flatnonzero(is_valid & np.append(True, ~is_joined))
    return np.column_stack([starts, np.flatnonzero(is_valid & np.append(~is_joined, True)) + 1])
