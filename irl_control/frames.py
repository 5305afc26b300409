"""Converts between the frames on the topics and those of a controller. Needs no ROS.

The aircraft works in FRD/NED and the balancer in FLU/ENU.
"""

import math
from collections.abc import Sequence

import numpy as np
from transforms3d.euler import euler2quat
from transforms3d.quaternions import qconjugate, qmult

from irl_control.jit import jit, jit_inline
from irl_control.rotations import (
    conjugate_quaternion,
    multiply_quaternions,
    rotate_vector,
    wrap_angle,
)
from irl_control.signals import Quaternion, Vector
from irl_control.vehicles.registry import get_vehicle_spec

# Both are rotations by π, so each also converts in the opposite direction.
ENU_TO_NED = (0.0, math.sqrt(0.5), math.sqrt(0.5), 0.0)
FLU_TO_FRD = (0.0, 1.0, 0.0, 0.0)
_IDENTITY = (1.0, 0.0, 0.0, 0.0)


@jit_inline
def convert_orientation(
    world_rotation: Quaternion, body_rotation: Quaternion, orientation: Quaternion
) -> Quaternion:
    """Express a body-to-world `orientation` in new frames. Each rotation maps old to new."""
    return multiply_quaternions(
        world_rotation, multiply_quaternions(orientation, conjugate_quaternion(body_rotation))
    )


@jit
def _convert_sample(
    world_rotation: Quaternion, body_rotation: Quaternion, orientation: Quaternion, rates: Vector
) -> tuple[Quaternion, Vector]:
    return (
        convert_orientation(world_rotation, body_rotation, orientation),
        rotate_vector(body_rotation, rates),
    )


def _to_tuple(quaternion: np.ndarray) -> Quaternion:
    w, x, y, z = quaternion.tolist()
    return w, x, y, z


class FrameConverter:
    """Converts IMU samples and setpoints for a vehicle of `kind`.

    `frames` is the topics' convention, "ros" or "aerospace". `mounting` is the roll, pitch and yaw
    (rad) of the IMU in the body, in that convention.
    """

    def __init__(self, kind: str, frames: str, mounting: Sequence[float] = (0, 0, 0)) -> None:
        spec = get_vehicle_spec(kind)
        self._setpoint_axes = spec.setpoint_axes
        self._is_native = frames == spec.native_frames
        self._world_rotation = _IDENTITY if self._is_native else ENU_TO_NED
        body_rotation = _IDENTITY if self._is_native else FLU_TO_FRD
        self._imu_to_body = _to_tuple(qmult(body_rotation, euler2quat(*mounting, axes="sxyz")))
        self._inverse_rotations = (
            _to_tuple(qconjugate(self._world_rotation)),
            _to_tuple(qconjugate(self._imu_to_body)),
        )
        # Compile now, not at the first sample.
        self.convert_from_topic(_IDENTITY, (0.0, 0.0, 0.0))
        wrap_angle(0.0)

    def convert_from_topic(
        self, orientation: Quaternion, rates: Vector
    ) -> tuple[Quaternion, Vector]:
        """Return a topic's orientation and rates (rad/s) in the controller's frames."""
        return _convert_sample(self._world_rotation, self._imu_to_body, orientation, rates)

    def rotate_to_body(self, vector_imu: Vector) -> Vector:
        """Express a vector of the IMU's axes, such as its specific force, in the body's."""
        return self.convert_from_topic(_IDENTITY, vector_imu)[1]

    def rotate_to_imu(self, vector_body: Vector) -> Vector:
        """Express a vector of the body's axes in the IMU's."""
        return self.convert_to_topic(_IDENTITY, vector_body)[1]

    def convert_to_topic(self, orientation: Quaternion, rates: Vector) -> tuple[Quaternion, Vector]:
        """Return the controller's orientation and rates (rad/s) as the IMU would publish them."""
        return _convert_sample(*self._inverse_rotations, orientation, rates)

    def convert_setpoint(self, values: Sequence[float]) -> tuple[float, ...]:
        """Convert a setpoint in either direction: the conversion is its own inverse."""
        if self._is_native:
            return tuple(values)
        return tuple(
            wrap_angle(axis.sign * value + axis.offset) if axis.offset else axis.sign * value
            for axis, value in zip(self._setpoint_axes, values)
        )
