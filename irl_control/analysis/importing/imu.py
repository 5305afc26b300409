"""Converts all samples of an IMU topic to the vehicle's frames and to Euler angles."""

import numpy as np

from irl_control.formats.bag.messages import Columns
from irl_control.frames import FrameConverter
from irl_control.jit import jit
from irl_control.rotations import euler_from_quaternion, normalize_quaternion
from irl_control.vehicles.spec import ORIENTATION_COLUMNS, RATE_COLUMNS, SPECIFIC_FORCE_COLUMNS


def convert_imu(
    columns: Columns, frames: FrameConverter
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the quaternions, the body rates (rad/s), and roll, pitch and yaw (rad).

    Each has one row for each component, and NaN in the samples that are invalid.
    """
    # The conversion is linear, so the images of the unit vectors are the columns of its matrix.
    images = [
        frames.convert_from_topic((w, x, y, z), (x, y, z))[0] for w, x, y, z in np.eye(4).tolist()
    ]
    orientation = np.transpose(images) @ np.array([columns[name] for name in ORIENTATION_COLUMNS])
    rates = _rotate_to_body(columns, RATE_COLUMNS, frames)
    angles = compute_euler_angles(orientation)
    orientation[:, np.isnan(angles).any(axis=0)] = np.nan
    return orientation, rates, angles


def convert_specific_force(columns: Columns, frames: FrameConverter) -> np.ndarray:
    """Return one row for each body axis, m/s². A sample that is left at zero is absent: NaN."""
    specific_force = _rotate_to_body(columns, SPECIFIC_FORCE_COLUMNS, frames)
    specific_force[:, ~specific_force.any(axis=0)] = np.nan
    return specific_force


def is_orientation_unset(columns: Columns) -> bool:
    """Return whether each quaternion is the identity, which is the message's default."""
    w, *vector = (columns[name] for name in ORIENTATION_COLUMNS)
    return bool((w == 1.0).all()) and not any(values.any() for values in vector)


def _rotate_to_body(columns: Columns, names: tuple[str, ...], frames: FrameConverter) -> np.ndarray:
    images = [frames.rotate_to_body((x, y, z)) for x, y, z in np.eye(3).tolist()]
    vectors = np.transpose(images) @ np.array([columns[name] for name in names])
    vectors[~np.isfinite(vectors)] = np.nan
    return vectors


@jit
def compute_euler_angles(orientation: np.ndarray) -> np.ndarray:
    """Return rows of roll, pitch and yaw, rad. transforms3d converts one sample per call."""
    angles = np.empty((3, orientation.shape[1]))
    for i in range(orientation.shape[1]):
        q = normalize_quaternion(
            (orientation[0, i], orientation[1, i], orientation[2, i], orientation[3, i])
        )
        angles[0, i], angles[1, i], angles[2, i] = euler_from_quaternion(q)
    return angles
