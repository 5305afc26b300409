"""Reads an IMU that may have no orientation, as most low-cost drivers publish. Needs no ROS."""

import math

from irl_control.formats import cdr
from irl_control.frames import FrameConverter
from irl_control.signals import Quaternion, Vector

MISSING_ORIENTATION = (math.nan, math.nan, math.nan, math.nan)
MISSING_VECTOR = (math.nan, math.nan, math.nan)
_ZERO_QUATERNION, _IDENTITY = (0.0, 0.0, 0.0, 0.0), (1.0, 0.0, 0.0, 0.0)


class RawImuReader:
    """Replaces the fields of an Imu that its driver has left at their defaults with NaN.

    The default quaternion is all zero in ROS 1 and micro-ROS, and the identity in ROS 2. A filter
    can also output the identity, so that counts as an orientation once any other has been seen.
    """

    def __init__(self, frames: FrameConverter, ignores_orientation: bool) -> None:
        self._frames, self._ignores_orientation = frames, ignores_orientation
        self._has_seen_orientation = False

    def read_sample(
        self, orientation: Quaternion, data: bytes, is_simulated: bool
    ) -> tuple[Quaternion, Vector]:
        """Return the orientation and the specific force, m/s², in the controller's frames.

        `orientation` is that of the serialised Imu `data`, already in those frames.
        """
        specific_force = cdr.unpack_specific_force(data)
        has_accelerometer = any(specific_force) and not math.isnan(specific_force[0])
        specific_force = (
            self._frames.rotate_to_body(specific_force) if has_accelerometer else MISSING_VECTOR
        )
        if self._ignores_orientation or orientation == _ZERO_QUATERNION:
            return MISSING_ORIENTATION, specific_force
        # The simulator marks a missing orientation explicitly, and may be exactly upright.
        if not (self._has_seen_orientation or is_simulated or math.isnan(orientation[0])):
            self._has_seen_orientation = cdr.unpack_imu(data)[1] != _IDENTITY
            if has_accelerometer and not self._has_seen_orientation:
                return MISSING_ORIENTATION, specific_force
        return orientation, specific_force
