"""Carries an attitude estimator's reset count in each IMU sample's `frame_id`. Needs no ROS.

A second topic could arrive after the sample that jumps, and a flag could be lost with its sample.
"""

from irl_control.formats.cdr import unpack_frame

_SEPARATOR = "/reset_"


def append_reset_count(frame: str, reset_count: int) -> str:
    """Return the `frame_id` of a sample that follows `reset_count` resets."""
    return f"{frame}{_SEPARATOR}{reset_count}" if reset_count else frame


class EstimatorResetDetector:
    """Compares the reset counts of consecutive samples."""

    def __init__(self) -> None:
        self._reset_count: bytes | None = None

    def detect_reset(self, imu_data: bytes) -> bool:
        """Return whether a serialised Imu has another reset count than the previous one."""
        frame = unpack_frame(imu_data)
        previous_count = self._reset_count
        self._reset_count = frame.partition(_SEPARATOR.encode())[2]
        return previous_count not in (None, self._reset_count)
