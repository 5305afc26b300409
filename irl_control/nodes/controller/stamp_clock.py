"""Derives time steps from a sensor's stamps, and detects a second clock on its topic. Needs no ROS.

A driver's clock may be corrected at any time, so a gap between stamps is not always elapsed time.
A gap within the stream's own jitter is used as it is. Any other is compared with the interval
between the arrivals: lost samples lengthen that interval, and a clock correction does not.

Stamps and gaps are integers of nanoseconds. Arrival times are seconds on a monotonic clock.
"""

import math
from collections import deque
from itertools import pairwise

from irl_control.formats.cdr import NANOSECONDS_PER_SECOND

MAX_GAP = (
    NANOSECONDS_PER_SECOND // 2
)  # after a longer interruption, a controller's filters are out of date
FIRST_DT = 0.001  # s, for a sample with no predecessor
_SKIP = 0.0, False
_WINDOW_LENGTH = 32  # samples between two estimates of the period
_MIN_GAP_COUNT = 4  # for quartiles to exist
_MIN_TOLERANCE = 0.05  # of the period; far above the rounding of a hardware timer's stamps
# Between the arrival stamps within a burst; half the period of the fastest sensor, 1 kHz.
_MAX_BURST_GAP = NANOSECONDS_PER_SECOND // 2000
_MAX_SEQUENCE_STEP = 32  # messages lost at once; a larger step is another publisher's numbering
_MAX_REORDERING = 3  # periods by which a driver's threads may swap samples
_MAX_FOREIGN_SAMPLE_INTERVAL = 10.0  # s; detects a second publisher of 0.1 Hz or more
_MIN_CONFLICT_DURATION = 1.0  # s


class LockstepClock:
    """A simulator's stamps are exact and in order, and it repeats a sample that gets no command."""

    def __init__(self) -> None:
        self.stamp: int | None = None  # of the last sample that was used
        self.skipped_count = 0
        self.conflict_end_time = -math.inf

    def has_conflict(self, now: float) -> bool:
        """Return whether the topic counts as having two clocks at the time `now`."""
        return now < self.conflict_end_time

    def restart_stream(self) -> None:
        """Treat the next sample as the first."""
        self.stamp = None

    def advance(
        self, stamp: int, arrival_time: float, sequence_number: int | None
    ) -> tuple[float, bool]:
        """Return dt in seconds, or 0 for a sample to skip, and whether the stream has restarted.

        `sequence_number` is the publisher's count of its messages, if the middleware reports it.
        """
        previous_stamp, self.stamp = self.stamp, stamp
        if previous_stamp is None:
            return FIRST_DT, False
        if stamp == previous_stamp:
            self.skipped_count += 1
            return _SKIP
        if 0 < stamp - previous_stamp <= MAX_GAP:
            return (stamp - previous_stamp) / NANOSECONDS_PER_SECOND, False
        return FIRST_DT, True


class StampClock(LockstepClock):
    """Follows one publisher's clock through its corrections, and skips any other's samples."""

    def __init__(self) -> None:
        super().__init__()
        self._arrival_time = 0.0
        self._sequence_number: int | None = None
        self._first_stamp = 0  # on this clock; a looping bag returns to it
        self._recent_stamps: deque[int] = deque(maxlen=_WINDOW_LENGTH)
        self._gaps: deque[int] = deque(maxlen=_WINDOW_LENGTH)
        self._gaps_until_estimate = _MIN_GAP_COUNT
        self._period, self._min_gap, self._max_gap = (
            round(FIRST_DT * NANOSECONDS_PER_SECOND),
            1,
            MAX_GAP,
        )
        self._queue_delay = 0.0  # s by which the last sample arrived later than it could have
        self._stamp_before_correction: int | None = None  # if the last sample was a correction
        self._candidate_stamp: int | None = None  # the first skipped one that may begin a new clock
        self._has_foreign_sample = False  # a skipped sample did not belong to this stream
        self._foreign_sample_time = -math.inf

    def advance(
        self, stamp: int, arrival_time: float, sequence_number: int | None
    ) -> tuple[float, bool]:
        if self.stamp is None:
            return self._start_stream(stamp, arrival_time, sequence_number), False
        gap = stamp - self.stamp
        if not gap:
            self.skipped_count += 1
            return _SKIP
        interval = arrival_time - self._arrival_time
        is_same_publisher = None  # where the middleware does not distinguish publishers
        if sequence_number and self._sequence_number:
            sequence_step = sequence_number - self._sequence_number
            is_same_publisher = sequence_step == 1 or (
                0
                < sequence_step
                <= _MAX_SEQUENCE_STEP + interval * NANOSECONDS_PER_SECOND / self._period
            )
        if is_same_publisher is not False and self._min_gap <= gap <= self._max_gap:
            if self._has_foreign_sample and (is_same_publisher or self._is_consecutive(gap)):
                self._record_foreign_sample(arrival_time)
            self._stamp_before_correction = None
            return self._accept_sample(stamp, arrival_time, sequence_number, gap, gap), False
        has_looped = stamp == self._first_stamp and gap < -MAX_GAP
        if has_looped or interval * NANOSECONDS_PER_SECOND > MAX_GAP and not 0 < gap <= MAX_GAP:
            return self._start_stream(stamp, arrival_time, sequence_number), True
        dt = self._handle_irregular_gap(
            stamp, arrival_time, sequence_number, gap, is_same_publisher
        )
        return dt, False

    def _handle_irregular_gap(
        self,
        stamp: int,
        arrival_time: float,
        sequence_number: int | None,
        gap: int,
        is_same_publisher: bool | None,
    ) -> float:
        """Return dt for a sample that does not simply follow the last, or 0 to skip it."""
        sample, interval = (stamp, arrival_time, sequence_number), arrival_time - self._arrival_time
        old_stamp, self._stamp_before_correction = self._stamp_before_correction, None
        if old_stamp is not None and is_same_publisher and self._is_consecutive(stamp - old_stamp):
            if self._is_outlier(gap):  # the last sample was an extra one, on another clock
                self._record_foreign_sample(arrival_time)
            self._recent_stamps.clear()
            return self._accept_sample(*sample, stamp - old_stamp, self._period)
        if is_same_publisher is not False and self._is_elapsed_time(gap, interval):
            if self._has_foreign_sample and is_same_publisher:
                self._record_foreign_sample(arrival_time)
            return self._accept_sample(*sample, gap, gap)
        is_late = gap < 0 and self._is_late(stamp)
        if is_same_publisher and not is_late:
            if self._has_foreign_sample:
                self._record_foreign_sample(arrival_time)
            self._stamp_before_correction = stamp - gap
            return self._accept_correction(*sample, gap, self._period)

        # A new clock is followed once it has run for a period with no sample on the old one.
        span = -1 if self._candidate_stamp is None else stamp - self._candidate_stamp
        if self._min_gap <= span <= MAX_GAP:
            elapsed = span if self._is_elapsed_time(span, interval) else self._period
            return self._accept_correction(*sample, span, self._period + elapsed)
        if not 0 <= span <= MAX_GAP:
            self._candidate_stamp = stamp
        if is_same_publisher is False or not is_late and self._is_outlier(gap):
            self._has_foreign_sample = True
        self.skipped_count += 1
        return 0.0

    def _start_stream(self, stamp: int, arrival_time: float, sequence_number: int | None) -> float:
        self.stamp, self._arrival_time, self._sequence_number = stamp, arrival_time, sequence_number
        self._first_stamp, self._queue_delay = stamp, 0.0
        self._stamp_before_correction = self._candidate_stamp = None
        self._has_foreign_sample = False
        self._recent_stamps.clear()
        self._recent_stamps.append(stamp)
        return FIRST_DT

    def _accept_correction(
        self, stamp: int, arrival_time: float, sequence_number: int | None, gap: int, step: int
    ) -> float:
        if abs(stamp - self._recent_stamps[-1]) > MAX_GAP:
            self._first_stamp = stamp
        self._recent_stamps.clear()
        # A small excess may be a change of rate, which the estimate of the period must follow.
        gap = 0 if self._is_outlier(gap) else gap
        return self._accept_sample(stamp, arrival_time, sequence_number, gap, step)

    def _accept_sample(
        self, stamp: int, arrival_time: float, sequence_number: int | None, gap: int, step: int
    ) -> float:
        """Return `step`, ns, as dt in seconds. `gap` goes into the estimate of the period."""
        dt = step / NANOSECONDS_PER_SECOND
        # The delay decays, or the drift between the two clocks would accumulate in it.
        queue_delay = 0.99 * self._queue_delay + arrival_time - self._arrival_time - dt
        self._queue_delay = queue_delay if queue_delay > 0.0 else 0.0
        self.stamp, self._arrival_time, self._sequence_number = stamp, arrival_time, sequence_number
        self._candidate_stamp, self._has_foreign_sample = None, False
        self._recent_stamps.append(stamp)
        if 0 < gap <= MAX_GAP:
            self._gaps.append(gap)
            self._gaps_until_estimate -= 1
            if not self._gaps_until_estimate:
                self._estimate_period()
        return dt

    def _estimate_period(self) -> None:
        """Take the median gap as the period, and Tukey's fences as the range of regular gaps."""
        gaps = sorted(self._gaps)
        count = self._gaps_until_estimate = len(gaps)
        lower_quartile, upper_quartile = gaps[count // 4], gaps[(3 * count - 1) // 4]
        self._period = gaps[count // 2]
        margin = round(1.5 * (upper_quartile - lower_quartile) + _MIN_TOLERANCE * self._period)
        self._min_gap = max(lower_quartile - margin, 1)
        self._max_gap = min(upper_quartile + margin, MAX_GAP)
        if lower_quartile < _MAX_BURST_GAP < gaps[-1] // 2:  # both kinds of gap are regular
            self._min_gap, self._max_gap = 1, min(2 * gaps[-1], MAX_GAP)

    def _is_consecutive(self, gap: int) -> bool:
        """Return whether `gap` is too short to hold another sample."""
        return 0 < gap < 1.5 * self._period

    def _is_outlier(self, gap: int) -> bool:
        """Return whether `gap` is more than jitter and reordering can explain."""
        return abs(gap) > self._max_gap + _MAX_REORDERING * self._period

    def _is_elapsed_time(self, gap: int, interval: float) -> bool:
        """Return whether the arrival `interval`, s, confirms that `gap`, ns, has really passed."""
        if not 0 < gap <= MAX_GAP:
            return False
        period, excess = self._period, gap - interval * NANOSECONDS_PER_SECOND
        if abs(excess) < 0.25 * max(min(gap, period), abs(gap - period)):
            return True
        # Lost samples leave a whole number of periods, and a queue can hide the time they took.
        period_count = round(gap / period)
        remainder = gap - (period_count - 1) * period
        is_multiple = period_count > 1 and self._min_gap <= remainder <= self._max_gap
        return is_multiple and excess < self._queue_delay * NANOSECONDS_PER_SECOND + 0.5 * (
            gap - period
        )

    def _is_late(self, stamp: int) -> bool:
        """Return whether a sample repeats a recent one, or is one that was missing."""
        return stamp in self._recent_stamps or any(
            start + self._min_gap <= stamp <= end - self._min_gap
            and not self._is_consecutive(end - start)
            for start, end in pairwise(self._recent_stamps)
            if end - start <= MAX_GAP
        )

    def _record_foreign_sample(self, arrival_time: float) -> None:
        """One sample from another clock is a glitch. Two are a conflict, for 2.5 intervals."""
        interval, self._foreign_sample_time = arrival_time - self._foreign_sample_time, arrival_time
        if interval < _MAX_FOREIGN_SAMPLE_INTERVAL:
            end_time = arrival_time + max(_MIN_CONFLICT_DURATION, 2.5 * interval)
            self.conflict_end_time = max(self.conflict_end_time, end_time)
