"""Numeric helpers. Compiled code works on tuples, so that it allocates nothing."""

import numpy as np

from irl_control.jit import jit, jit_inline
from irl_control.signals import Quaternion, Vector

GRAVITY = 9.81  # m/s²
Pair = tuple[float, float]


@jit_inline
def to_vector(array: np.ndarray) -> Vector:
    """Return the first three elements of `array` as a tuple."""
    return (array[0], array[1], array[2])


@jit_inline
def to_quaternion(array: np.ndarray) -> Quaternion:
    """Return the first four elements of `array` as a tuple."""
    return (array[0], array[1], array[2], array[3])


@jit_inline
def store_values(array: np.ndarray, values: tuple[float, ...]) -> None:
    """Copy `values` into the start of `array`."""
    for index in range(len(values)):
        array[index] = values[index]


@jit_inline
def add_scaled(a: Vector, b: Vector, scale: float) -> Vector:
    """Return a + scale b."""
    return (a[0] + scale * b[0], a[1] + scale * b[1], a[2] + scale * b[2])


@jit_inline
def clamp(value: float, limits: Pair) -> float:
    """Return `value`, limited to the interval `limits`."""
    return min(max(value, limits[0]), limits[1])


@jit_inline
def clamp_magnitude(value: float, limit: float) -> float:
    """Return `value`, limited to ±`limit`."""
    return clamp(value, (-limit, limit))


def compute_rms(values: np.ndarray) -> float:
    """Return the root mean square of the finite `values`, or NaN if there are none."""
    finite = values[np.isfinite(values)]
    return float(np.sqrt(np.mean(np.square(finite)))) if finite.size else np.nan


@jit
def clear_array(array: np.ndarray) -> None:
    """Set a contiguous `array` to zero. Assigning to a slice takes far longer to compile."""
    for index in range(array.size):
        array.flat[index] = 0.0
