"""The period of a series of samples, and the samples that it has lost."""

from typing import NamedTuple

import numpy as np

MAX_INTERVAL_PERIODS = 1.75  # delivery periods; a longer interval has lost a sample
# An interval is a gap if it exceeds both of these. A shorter one may be interpolated.
MAX_GAP_DURATION = 0.05  # s
MAX_GAP_PERIODS = 3.5  # so that one or two lost samples of a slow topic are not a gap
MAX_BURST_INTERVAL = 0.1  # s; a longer interval is a dropout
# Samples are stamped in bursts if this fraction of their intervals is under this fraction of the
# mean. Bursts of 16 ms at 100 Hz have 37 % of such intervals.
BURST_FRACTION = 0.25
# PX4 limits a 125 Hz topic to 100 Hz with intervals of 8, 8, 8 and 16 ms, so 25 % are long. A
# regular pattern with fewer long intervals counts as loss.
MIN_LONG_INTERVAL_FRACTION = 0.22
RATE_LIMIT_RESOLUTION = 1e-3  # s; uORB's subscription intervals are whole milliseconds
RATE_LIMIT_TOLERANCE = 0.02  # relative
MAX_VARIANCE_RATIO = 0.5  # halfway between a regular pattern (0) and independent losses (1)
PATTERN_LENGTH = 12  # intervals; a multiple of each pattern length up to 4


class Sampling(NamedTuple):
    """The timing of a series of samples. The periods are NaN if time does not advance."""

    period: float  # s; the mean interval where no sample is lost
    delivery_period: float  # s; the regular long interval of bursts or a rate limit, else `period`
    is_bursty: bool = False  # the samples are stamped when a batch of them arrives
    is_rate_limited: bool = False  # a faster source was decimated by a non-integer factor

    @property
    def max_regular_interval(self) -> float:
        """The longest interval that need not have lost a sample, s."""
        return MAX_INTERVAL_PERIODS * self.delivery_period

    @property
    def gap_threshold(self) -> float:
        """The longest interval that is not a gap, s."""
        return max(MAX_GAP_DURATION, MAX_GAP_PERIODS * self.period, self.max_regular_interval)


def estimate_sampling(time: np.ndarray) -> Sampling:
    """Return the timing of samples at the sorted `time` (s), which may have losses and gaps."""
    intervals = np.diff(time)
    intervals = intervals[intervals > 0]
    if not len(intervals):
        return Sampling(np.nan, np.nan)
    short_intervals = intervals[intervals < MAX_BURST_INTERVAL]
    mean = float(short_intervals.mean()) if len(short_intervals) else 0.0
    is_within_burst = intervals < BURST_FRACTION * mean
    if is_within_burst.sum() > BURST_FRACTION * len(intervals):
        return Sampling(mean, float(np.median(intervals[~is_within_burst])), is_bursty=True)
    # The median of alternating intervals, such as 8 and 12 ms, is either of them and not the
    # period. So it only starts a trimmed mean, whose second pass no longer depends on which.
    period = median = float(np.median(intervals))
    for _ in range(2):
        period = float(intervals[intervals <= MAX_INTERVAL_PERIODS * period].mean())
    if np.isclose(period, median, rtol=1e-6, atol=0.0):  # without the sum's rounding error
        period = median
    return _detect_rate_limit(intervals, period) or Sampling(period, period)


def count_lost_samples(intervals: np.ndarray, sampling: Sampling) -> np.ndarray:
    """Return how many samples are missing in each of `intervals` (s).

    An interval over `max_regular_interval` has lost all that fit into it. A shorter one may only
    be late, and then the next samples catch up. With the delay d[k] = t[k] - k period, it has lost

        round((min(d[k+1], ..., d[k+n]) - d[k]) / period)
    """
    if not sampling.period > 0:
        return np.zeros(len(intervals), int)
    excess = intervals / sampling.period - 1.0
    is_long = intervals > sampling.max_regular_interval
    counts = np.where(is_long, np.round(excess), 0.0)
    if sampling.is_bursty:  # the delay also depends on the size of each burst
        return counts.astype(int)
    # The delay is unknown after a long interval and after the end, which confirm no loss.
    increments = np.append(np.where(is_long, -np.inf, excess), np.full(PATTERN_LENGTH, -np.inf))
    rows = np.flatnonzero(increments > 0.5)
    delay, min_delay = np.zeros(len(rows)), np.full(len(rows), np.inf)
    for offset in range(PATTERN_LENGTH):
        delay += increments[rows + offset]
        min_delay = np.minimum(min_delay, delay)
    counts[rows] = np.round(np.maximum(min_delay, 0.0))
    return counts.astype(int)


def _detect_rate_limit(intervals: np.ndarray, source_period: float) -> Sampling | None:
    """Return the timing if a rate limit, not loss, explains the skipped samples of the source.

    A limit skips at regular times, so the sum of n intervals varies no more than one interval.
    Losses are independent or clustered, so its variance is at least n times that of one.
    """
    intervals = intervals[intervals <= MAX_GAP_PERIODS * source_period]
    is_long = intervals > MAX_INTERVAL_PERIODS * source_period
    if len(intervals) < 2 * PATTERN_LENGTH or is_long.mean() < MIN_LONG_INTERVAL_FRACTION:
        return None
    means = np.convolve(intervals, np.full(PATTERN_LENGTH, 1.0 / PATTERN_LENGTH), "valid")
    period = RATE_LIMIT_RESOLUTION * round(float(np.median(means)) / RATE_LIMIT_RESOLUTION)
    if PATTERN_LENGTH * means.var() > MAX_VARIANCE_RATIO * intervals.var() or not period:
        return None
    sampling = Sampling(period, float(np.median(intervals[is_long])), is_rate_limited=True)
    sample_count = len(intervals) + count_lost_samples(intervals, sampling).sum()
    is_consistent = abs(intervals.sum() / (sample_count * period) - 1.0) <= RATE_LIMIT_TOLERANCE
    return sampling if is_consistent else None
