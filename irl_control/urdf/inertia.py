"""The mass properties of rigid bodies: changes of frame, and sums."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np


class Inertia(NamedTuple):
    """A rigid body's mass distribution in one frame."""

    mass: float  # kg
    com: np.ndarray  # the centre of mass, m
    tensor: np.ndarray  # 3×3, about `com`, kg m²

    def transform(self, pose: np.ndarray) -> "Inertia":
        """Return it in the frame in which its present frame has the 4×4 `pose`."""
        rotation = pose[:3, :3]
        com = transform_points(pose, self.com)
        return Inertia(self.mass, com, rotation @ self.tensor @ rotation.T)

    def compute_tensor_about(self, point: np.ndarray) -> np.ndarray:
        """Return I + m (|d|² E - d dᵀ) with d = `com` - `point`: the parallel axis theorem."""
        offset = self.com - point
        return self.tensor + self.mass * (offset @ offset * np.eye(3) - np.outer(offset, offset))


def transform_points(pose: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Apply a 4×4 `pose` to a point, or to each row of `points`."""
    return points @ pose[:3, :3].T + pose[:3, 3]


def sum_inertias(inertias: Iterable[Inertia]) -> Inertia:
    """Return the rigid union of bodies that are given in one frame."""
    parts = list(inertias)
    mass = sum(part.mass for part in parts)
    com = sum((part.mass / mass * part.com for part in parts if part.mass), np.zeros(3))
    tensor = sum((part.compute_tensor_about(com) for part in parts), np.zeros((3, 3)))
    return Inertia(mass, com, tensor)
