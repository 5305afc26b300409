"""The IMU's own attitude estimate: a Mahony complementary filter, and a first-order lag."""

import math
from typing import Annotated

import numpy as np

from irl_control.arithmetic import add_scaled, store_values, to_quaternion, to_vector
from irl_control.jit import jit_inline
from irl_control.plants.timing import LagCoefficients
from irl_control.records import Record
from irl_control.rotations import (
    compute_cross_product,
    conjugate_quaternion,
    multiply_quaternions,
    normalize_quaternion,
    rotate_vector,
)
from irl_control.signals import Quaternion, Vector

_INTEGRAL_GAIN_RATIO = 0.1  # ki / kp²; the tilt error then has a damping ratio of 1.6
_MIN_GRAVITY = 1e-6  # m/s²; keeps its direction defined in free fall


class AttitudeEstimator(Record):
    """The state of the complementary filter."""

    orientation: Annotated[np.ndarray, 4]  # FRD to NED
    gyro_bias: Annotated[np.ndarray, 3]  # rad/s


class AttitudeLag(Record):
    """The state of the lag. Both quaternions are FRD to NED."""

    coefficients: LagCoefficients
    previous_input: Annotated[np.ndarray, 4]
    output: Annotated[np.ndarray, 4]


@jit_inline
def rotate_body(orientation: Quaternion, angles: Vector) -> Quaternion:
    """Return `orientation` after the small rotation `angles` (rad) about its body axes."""
    x, y, z = angles
    return normalize_quaternion(multiply_quaternions(orientation, (1.0, 0.5 * x, 0.5 * y, 0.5 * z)))


@jit_inline
def step_estimator(
    estimator: AttitudeEstimator,
    gyro_frd: Vector,
    specific_force_frd: Vector,
    airspeed: float,
    gain: float,
    dt: float,
) -> None:
    """Advance by `dt` s, with the proportional `gain` kp in rad/s. Nothing corrects the heading.

    ω = gyro - bias
    g = ω × (airspeed, 0, 0) - specific force
    e = g / |g| × estimated down
    dq/dt = q (0, ω + kp e) / 2,  d bias/dt = -ki e
    """
    orientation, bias = to_quaternion(estimator.orientation), to_vector(estimator.gyro_bias)
    rates = add_scaled(gyro_frd, bias, -1.0)
    centripetal = compute_cross_product(rates, (airspeed, 0.0, 0.0))
    x, y, z = add_scaled(centripetal, specific_force_frd, -1.0)
    scale = gain / max(math.sqrt(x * x + y * y + z * z), _MIN_GRAVITY)
    down = rotate_vector(conjugate_quaternion(orientation), (0.0, 0.0, 1.0))
    correction = compute_cross_product((scale * x, scale * y, scale * z), down)  # kp e
    p, q, r = add_scaled(rates, correction, 1.0)
    store_values(estimator.orientation, rotate_body(orientation, (p * dt, q * dt, r * dt)))
    bias_step = -_INTEGRAL_GAIN_RATIO * gain * dt
    store_values(estimator.gyro_bias, add_scaled(bias, correction, bias_step))


@jit_inline
def step_attitude_lag(lag: AttitudeLag, orientation: Quaternion) -> None:
    """Advance by a substep, in which the input moves uniformly to `orientation`."""
    dot_product = 0.0
    for index in range(4):
        dot_product += orientation[index] * lag.previous_input[index]
    sign = math.copysign(1.0, dot_product)  # q and -q are the same rotation
    # Each element is filtered by itself; the reader normalises the output.
    for index in range(4):
        start, end = lag.previous_input[index], sign * orientation[index]
        lag.output[index] += lag.coefficients.end_fraction * (start - lag.output[index])
        lag.output[index] += lag.coefficients.mean_fraction * (end - start)
        lag.previous_input[index] = end
