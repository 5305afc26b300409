"""Publishes a controller's failsafes and loop timing in /diagnostics."""

import math
import time
from collections.abc import Mapping, Sequence

from rclpy.node import Node

from irl_control.control.status import (
    AIRFRAME_UNKNOWN,
    EMERGENCY_STOP,
    ENCODER_FAULT,
    FALLEN,
    HANDBACK_MASK,
    LAW_FAULT,
    LEARNING_PAUSED,
    OVERSPEED,
    SATURATED,
    SENSOR_STALE,
    list_status_names,
)
from irl_control.nodes.status_publisher import ERROR, OK, WARN, StatusPublisher

_ERROR_MASK = SENSOR_STALE | EMERGENCY_STOP | FALLEN | HANDBACK_MASK | ENCODER_FAULT | OVERSPEED
_ERROR_MASK &= ~AIRFRAME_UNKNOWN  # each flight that learns the airframe starts with it
_ROUTINE_MASK = SATURATED | LEARNING_PAUSED  # these occur in normal operation
_REPORT_PERIOD = 1.0  # s of wall time


class DiagnosticsReporter:
    """Reports once a second, and a new failsafe at the next `update_report`."""

    def __init__(self, node: Node) -> None:
        self._node = node
        self._publisher = StatusPublisher(node)
        self._stamp = 0
        self._accumulated_status = self._reported_status = 0
        self._report_time = -math.inf
        self._law_error = ""
        self._arrival_time = math.nan
        self._interval_count = 0
        self._interval_sum = self._interval_square_sum = self._max_interval = 0.0

    def add_status(self, stamp: int, status: int) -> None:
        """Include one step's status bits in the next report, which bears its `stamp`, ns."""
        self._stamp = stamp
        self._accumulated_status |= status

    def add_arrival(self, arrival_time: float) -> None:
        """Include a sample's arrival, s on the monotonic clock, in the rate and the jitter."""
        interval = arrival_time - self._arrival_time
        self._arrival_time = arrival_time
        if interval >= 0.0:
            self._interval_count += 1
            self._interval_sum += interval
            self._interval_square_sum += interval * interval
            if interval > self._max_interval:
                self._max_interval = interval

    def add_law_error(self, error: str) -> None:
        """Log why a user's law failed. The reports repeat it while `LAW_FAULT` is set."""
        # A ROS string is UTF-8 without NUL, and an exception's text may be neither.
        self._law_error = error.encode(errors="backslashreplace").decode().replace("\0", "\\0")
        self._node.get_logger().error(f"the law failed, so the output is safe: {self._law_error}")

    def update_report(
        self, status: int, conditions: Sequence[str], details: Mapping[str, object]
    ) -> None:
        """Publish a report if one is due. Call this at 10 Hz.

        `status` has the present status bits. `conditions` says what else keeps the loop from
        running normally, and `details` are further values for the report.
        """
        now = time.monotonic()
        status |= self._accumulated_status
        new_status = status & ~_ROUTINE_MASK & ~self._reported_status
        if not new_status and now - self._report_time < _REPORT_PERIOD:
            return
        if new_status:
            self._node.get_logger().warning(", ".join(list_status_names(new_status)))
        self._report_time, self._accumulated_status, self._reported_status = now, 0, status
        level = (
            ERROR if status & _ERROR_MASK else WARN if conditions or status & ~_ROUTINE_MASK else OK
        )
        parts = [*conditions, *list_status_names(status)]
        if status & LAW_FAULT and self._law_error:
            parts.append(self._law_error)
        values = {**details, "status": status, **self._compute_loop_timing()}
        self._interval_count = 0
        self._interval_sum = self._interval_square_sum = self._max_interval = 0.0
        self._publisher.publish_status(self._stamp, values, level, ", ".join(parts) or "ok")

    def _compute_loop_timing(self) -> dict[str, float]:
        count = max(self._interval_count, 1)
        mean = self._interval_sum / count
        jitter = math.sqrt(max(self._interval_square_sum / count - mean * mean, 0.0))
        return {
            "loop_rate_hz": round(1.0 / mean, 1) if mean else 0.0,
            "jitter_ms": round(1e3 * jitter, 3),
            "longest_interval_ms": round(1e3 * self._max_interval, 3),
        }
