"""Estimates the offset between a sensor's clock and the node's, from arrival times. Needs no ROS.

    arrival time - stamp = clock offset + latency

The minimum over a recent window is the clock offset plus the transport's shortest latency. Queues
and bursts do not bias it, and the window lets it follow a drifting clock.
"""

import math

from irl_control.formats.cdr import NANOSECONDS_PER_SECOND
from irl_control.nodes.controller.stamp_clock import MAX_GAP

# s. Two bursts of the longest that `failsafe.sensor_timeout` allows by default. The minimum spans
# one to two windows, so a ceramic resonator's drift of 0.5 % costs at most 1.25 ms.
_WINDOW_DURATION = 0.125
_MEAN_GAP_COUNT = 32  # samples; two bursts of 16 ms at 1 kHz
_MIN_GAP_FRACTION = 0.2  # of the mean gap; a jitter of ±40 % of the period gives no shorter gap


class ClockOffsetEstimator:
    """Follows one stream. Stamps are in nanoseconds, and arrival times in seconds."""

    def __init__(self) -> None:
        self.offset = 0.0  # s to add to a stamp for the earliest arrival time of its sample
        self.mean_gap = 0.0  # ns between stamps
        # False while stamps repeat, go back or cluster, as the arrival stamps of a burst do.
        self.has_sample_times = True
        self._stamp: int | None = None
        self._gap_count = 0
        self._window_end_time = self._irregular_end_time = -math.inf
        self._window_minimum = math.inf

    def add_sample(self, stamp: int, arrival_time: float) -> None:
        """Update the public attributes."""
        if self._stamp is not None:
            gap = stamp - self._stamp
            if gap <= _MIN_GAP_FRACTION * self.mean_gap:
                self._irregular_end_time = arrival_time + 2.0 * _WINDOW_DURATION
            if 0 <= gap <= MAX_GAP:
                if self._gap_count < _MEAN_GAP_COUNT:
                    self._gap_count += 1
                self.mean_gap += (gap - self.mean_gap) / self._gap_count
        self._stamp = stamp
        self.has_sample_times = arrival_time >= self._irregular_end_time

        if arrival_time >= self._window_end_time:
            # All streams share these boundaries, so a drift that they share cancels between them.
            is_adjacent = arrival_time < self._window_end_time + _WINDOW_DURATION
            self.offset = self._window_minimum if is_adjacent else math.inf
            self._window_minimum = math.inf
            self._window_end_time = (arrival_time // _WINDOW_DURATION + 1.0) * _WINDOW_DURATION
        offset = arrival_time - stamp / NANOSECONDS_PER_SECOND
        if offset < self._window_minimum:
            self._window_minimum = offset
            self.offset = min(self.offset, offset)
