"""The IMU form of the filter in S. Madgwick, "An efficient orientation filter for inertial and
inertial/magnetic sensor arrays" (2010), which many IMU drivers run.

    f = q* (0, 0, 1) q - a / |a|
    q' = q (0, ω) / 2 - β Jᵀ f / |Jᵀ f|,  where J = ∂f/∂q
"""

import math

from irl_control.jit import jit_inline
from irl_control.rotations import multiply_quaternions, normalize_quaternion
from irl_control.signals import Quaternion, Vector


@jit_inline
def _compute_gradient(orientation: Quaternion, up_flu: Vector) -> Quaternion:
    """Return Jᵀ f for the measured unit vector `up_flu`."""
    w, x, y, z = orientation
    error_x = 2.0 * (x * z - w * y) - up_flu[0]
    error_y = 2.0 * (w * x + y * z) - up_flu[1]
    error_z = 2.0 * (0.5 - x * x - y * y) - up_flu[2]
    return (
        -2.0 * y * error_x + 2.0 * x * error_y,
        2.0 * z * error_x + 2.0 * w * error_y - 4.0 * x * error_z,
        -2.0 * w * error_x + 2.0 * z * error_y - 4.0 * y * error_z,
        2.0 * x * error_x + 2.0 * y * error_y,
    )


@jit_inline
def step_madgwick_filter(
    orientation: Quaternion, rates_flu: Vector, specific_force_flu: Vector, gain: float, dt: float
) -> Quaternion:
    """Return `orientation` (FLU to ENU) after one sample. `gain` is β, rad/s."""
    x, y, z = specific_force_flu
    magnitude = math.sqrt(x * x + y * y + z * z)
    gradient = _compute_gradient(orientation, (x / magnitude, y / magnitude, z / magnitude))
    norm = math.sqrt(gradient[0] ** 2 + gradient[1] ** 2 + gradient[2] ** 2 + gradient[3] ** 2)
    half_dt = 0.5 * dt
    increment = (1.0, half_dt * rates_flu[0], half_dt * rates_flu[1], half_dt * rates_flu[2])
    predicted = multiply_quaternions(orientation, increment)
    if not norm > 0.0:  # no error, or NaN in free fall
        return normalize_quaternion(predicted)
    step = gain * dt / norm
    return normalize_quaternion(
        (
            predicted[0] - step * gradient[0],
            predicted[1] - step * gradient[1],
            predicted[2] - step * gradient[2],
            predicted[3] - step * gradient[3],
        )
    )
