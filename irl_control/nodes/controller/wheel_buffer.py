"""Pairs one wheel's samples with the IMU's by the time of measurement. Needs no ROS."""

import math
from collections import deque

from irl_control.control.balance.wheel_angle import unwrap_rotation
from irl_control.formats.cdr import NANOSECONDS_PER_SECOND
from irl_control.nodes.controller.clock_offset import ClockOffsetEstimator
from irl_control.nodes.controller.sample_buffer import SampleBuffer
from irl_control.nodes.controller.stamp_clock import MAX_GAP
from irl_control.rotations import wrap_angle

WheelSample = tuple[float, float]  # angle, rad, and speed, rad/s; positive forward

# s; half a period at 200 Hz. Two clocks whose offsets differ by less count as one, and a wheel
# sample may be newer than its IMU sample by this much.
TIME_TOLERANCE = 0.0025
_MAX_BURST_DURATION = 60_000_000  # ns; the default `failsafe.sensor_timeout`
_MAX_QUEUED_COUNT = 128  # two such bursts at 1 kHz
_MISSING_SAMPLE = (math.nan, math.nan)


class WheelBuffer(SampleBuffer):
    """Queues a wheel's samples until the IMU's reach their time. Stamps are in nanoseconds."""

    def __init__(self, joint_name: str, sign: float) -> None:
        super().__init__(_MISSING_SAMPLE)
        self.joint_name, self.sign = joint_name.encode(), sign
        self._previous_sample = (0, math.nan, math.nan)
        self._queue: deque[tuple[int, WheelSample]] = deque(maxlen=_MAX_QUEUED_COUNT)
        self._wheel_clock = ClockOffsetEstimator()
        self._matched_stamp = -math.inf

    def put_received(self, stamp: int, arrival_time: float, value: WheelSample) -> None:
        self._wheel_clock.add_sample(stamp, arrival_time)
        self._queue.append((stamp, value))

    def expire_value(self) -> None:
        super().expire_value()
        self._queue.clear()

    def take_sample(
        self, stamp: int, dt: float, timeout: float, imu_clock: ClockOffsetEstimator | None
    ) -> tuple[WheelSample, float]:
        """Return the sample for the IMU's `stamp`, and the time by which it precedes that, s.

        `imu_clock` is None if both topics are known to carry true times on one clock. Where the
        stamps cannot be compared, the result is the newest sample and the time since its first use.
        """
        offset = 0.0 if imu_clock is None else self._compute_clock_offset(stamp, imu_clock)
        queue = self._queue
        age = self._compute_age(stamp, self._stamp, offset) if self._age < timeout else math.inf
        while queue:
            next_age = self._compute_age(stamp, queue[0][0], offset)
            if next_age < 0.0 and (next_age < -TIME_TOLERANCE or -next_age > age):
                break
            self._stamp, self._value = queue.popleft()
            self._age, age = 0.0, next_age
        if queue and not age < timeout:
            self._stamp, self._value = queue[-1]
            self._age = 0.0
            queue.clear()
        time_in_use = self._age
        sample = self.take_value(stamp, dt, timeout)
        if math.isnan(sample[0]) and math.isnan(sample[1]):
            return sample, math.nan
        age = self._compute_age(stamp, self._stamp, offset)
        return sample, age if -TIME_TOLERANCE <= age < timeout else time_in_use

    def compute_speed(self, stamp: int, angle: float) -> float:
        """Differentiate the angle, for a driver whose velocities are absent, or NaN.

        Returns NaN across a counter restart or a jump in time, and the step then extrapolates.
        """
        previous_stamp, previous_angle, speed = self._previous_sample
        gap, clock = stamp - previous_stamp, self._wheel_clock
        if 0 < gap <= MAX_GAP:
            has_true_gap = clock.has_sample_times or not clock.mean_gap
            dt = (gap if has_true_gap else clock.mean_gap) / NANOSECONDS_PER_SECOND
            angle_change = angle - previous_angle
            expected_rotation = wrap_angle(angle_change) if math.isnan(speed) else speed * dt
            rotation, is_measured = unwrap_rotation(angle_change, expected_rotation)
            speed = rotation / dt if is_measured else math.nan
        elif gap:
            speed = math.nan
        self._previous_sample = stamp, angle, speed
        return speed

    def _compute_clock_offset(self, stamp: int, imu_clock: ClockOffsetEstimator) -> float:
        """Return the wheel clock's lead over the IMU's, s, or NaN if it is unknown."""
        wheel_clock = self._wheel_clock
        if not (imu_clock.has_sample_times and wheel_clock.has_sample_times):
            return math.nan
        # One driver has stamped both topics if their newest samples match, as at a burst's end.
        queue = self._queue
        if stamp == (queue[-1][0] if queue else self._stamp):
            self._matched_stamp = stamp
            return 0.0
        if queue and stamp == queue[0][0] and stamp - self._matched_stamp <= _MAX_BURST_DURATION:
            return 0.0
        offset = imu_clock.offset - wheel_clock.offset
        return offset if abs(offset) > TIME_TOLERANCE else 0.0

    @staticmethod
    def _compute_age(imu_stamp: int, wheel_stamp: int, clock_offset: float) -> float:
        return (imu_stamp - wheel_stamp) / NANOSECONDS_PER_SECOND + clock_offset
