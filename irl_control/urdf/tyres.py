"""Measures a wheel's tyre from the shapes of its links."""

import math
from collections.abc import Callable
from itertools import product
from typing import NamedTuple

import numpy as np

from irl_control.errors import FileError
from irl_control.urdf.inertia import transform_points
from irl_control.urdf.model import Shape
from irl_control.urdf.segments import Segment

# Returns the unscaled vertices of the mesh with a URI, one in each row, or raises `FileError`.
MeshReader = Callable[[str], np.ndarray]

_TREAD_FRACTION = 0.99  # of the radius; the points beyond it form the tread
_RIM_ANGLES = np.linspace(0.0, math.tau, 16, endpoint=False)


class Tyre(NamedTuple):
    """The outermost circle of a wheel."""

    radius: float  # m; NaN if unknown
    center: np.ndarray  # on the joint's axis, midway across the tread, m
    error: str = ""  # the reason for an unknown radius


def measure_tyre(wheel: Segment, read_mesh: MeshReader) -> Tyre:
    """Return the tyre of the collision shapes, or of the visuals if there are none."""
    shapes = wheel.collisions or wheel.visuals
    try:
        spheres = [_list_bounding_spheres(shape, read_mesh) for shape in shapes]
    except FileError as error:
        return Tyre(math.nan, wheel.anchor, str(error))
    if not spheres:
        return Tyre(math.nan, wheel.anchor, "its links have no collision or visual shape")
    offsets = np.vstack([centers for centers, _ in spheres]) - wheel.anchor
    radii = np.linalg.norm(np.cross(offsets, wheel.axis), axis=1)
    radii += np.hstack([np.full(len(centers), radius) for centers, radius in spheres])
    tread = offsets[radii >= _TREAD_FRACTION * radii.max()] @ wheel.axis
    return Tyre(float(radii.max()), wheel.anchor + 0.5 * (tread.min() + tread.max()) * wheel.axis)


def _list_bounding_spheres(shape: Shape, read_mesh: MeshReader) -> tuple[np.ndarray, float]:
    """Return the centres and the common radius of spheres whose convex hull is `shape`."""
    size, radius = shape.size, 0.0
    if shape.kind == "mesh":
        points = read_mesh(shape.uri) * size
    elif shape.kind == "box":
        points = np.array(list(product((-0.5, 0.5), repeat=3))) * size
    elif shape.kind == "cylinder":
        rims = [(math.cos(x), math.sin(x), z) for x in _RIM_ANGLES for z in (-0.5, 0.5)]
        points = np.array(rims) * size[[0, 0, 1]]
    else:
        length = size[1] if shape.kind == "capsule" else 0.0
        points, radius = np.outer((-0.5, 0.5), (0.0, 0.0, length)), size[0]
    return transform_points(shape.pose, points), radius
