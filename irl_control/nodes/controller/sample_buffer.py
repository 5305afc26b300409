"""Pairs the other topics with IMU samples. Needs no ROS.

Running free, a step uses the last sample that arrived on each other topic, whatever its stamp,
since drivers stamp on different clocks; only `WheelBuffer` compares the clocks. In lockstep, a step
waits for the samples that the simulator sent with it, and uses the last ones stamped at or before
it. The order of arrival then makes no difference.
"""

import math
from collections import deque
from typing import Any

from irl_control.nodes.controller.stamp_clock import StampClock


class SampleBuffer:
    """The samples of one topic. Their age is the sum of the controller's own time steps.

    Stamps are in nanoseconds. `missing_value` stands in while there is no usable sample.
    """

    def __init__(self, missing_value: Any) -> None:
        self._missing_value = self._value = missing_value
        self._stamp = 0  # of `_value`, if it was queued with one
        self._age = math.inf
        self._future_samples: deque[tuple[int, Any]] = deque(maxlen=64)
        self._newest_stamp = -math.inf
        self.clock = StampClock()

    def put_value(self, value: Any) -> None:
        """Use `value` from the next step on."""
        self._value, self._age = value, 0.0
        self._future_samples.clear()

    def put_received(self, stamp: int, arrival_time: float, value: Any) -> None:
        """Take a sensor's sample in a free run. `arrival_time` is monotonic, s."""
        self.put_value(value)

    def put_checked(
        self, stamp: int, arrival_time: float, sequence_number: int | None, value: Any
    ) -> None:
        """Like `put_received`, but the sample counts as missing while its topic has two clocks."""
        self.clock.advance(stamp, arrival_time, sequence_number)
        has_conflict = self.clock.has_conflict(arrival_time)
        self.put_received(stamp, arrival_time, self._missing_value if has_conflict else value)

    def put_stamped(self, stamp: int, value: Any) -> None:
        """Use `value` from the step with `stamp` on."""
        if stamp < self._newest_stamp:
            self._future_samples.clear()
        self._newest_stamp = stamp
        self._future_samples.append((stamp, value))

    def has_reached(self, stamp: int) -> bool:
        """Return whether the last `put_stamped` had `stamp` or a later one."""
        return self._newest_stamp >= stamp

    def take_value(self, stamp: int, dt: float, timeout: float) -> Any:
        """Return the value for a step of `dt`, s, unless its age has reached `timeout`, s."""
        future_samples = self._future_samples
        while future_samples and future_samples[0][0] <= stamp:
            self._stamp, self._value = future_samples.popleft()
            self._age = 0.0
        value = self._value if self._age < timeout else self._missing_value
        self._age += dt
        return value

    def expire_value(self) -> None:
        """Count the present value as missing."""
        self._age = math.inf
