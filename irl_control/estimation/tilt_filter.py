"""Estimates a balancer's orientation from a raw IMU and the speed of its wheels.

An accelerometer reads gravity plus the robot's own acceleration, so it is no measure of tilt. Its
integral is the IMU's velocity, though, and the wheels measure that too. Forward and to the left:

    velocity' = level specific force + g angle_error,    angle_error' = -bias_error
    axle's velocity = velocity - imu_height (rates × z)

Each direction has a Kalman filter, and the forward one learns `imu_height`.
"""

import math
from typing import Annotated

import numpy as np

from irl_control.arithmetic import (
    GRAVITY,
    add_scaled,
    clamp_magnitude,
    clear_array,
    store_values,
    to_quaternion,
    to_vector,
)
from irl_control.estimation.kalman import project_covariance, restart_covariance, update_covariance
from irl_control.jit import jit, jit_inline
from irl_control.records import Record
from irl_control.rotations import (
    compute_cross_product,
    conjugate_quaternion,
    multiply_quaternions,
    normalize_quaternion,
    quaternion_from_euler,
    rotate_vector,
)
from irl_control.signals import Quaternion, Vector

STATES = ("velocity", "angle_error", "bias_error", "imu_height")
VELOCITY, ANGLE_ERROR, BIAS_ERROR, IMU_HEIGHT = range(len(STATES))
FORWARD, LEFT = range(2)

# Standard deviations at the start.
VELOCITY_SIGMA = 1.0  # m/s; the robot may be under way
ANGLE_SIGMA = 0.05  # rad; the first sample may hold 0.5 m/s² of acceleration
BIAS_SIGMA = 0.02  # rad/s; the MPU-6000's zero-rate offset after a coarse calibration
# Noise densities, three times the white noise of a hobby IMU, to cover its scale errors too.
ACCELEROMETER_NOISE = 0.02  # m/s / √s
GYRO_NOISE = 0.001  # rad / √s
BIAS_DRIFT = 2e-4  # rad/s / √s: 0.1°/s in a minute, as the sensor warms up
SPEED_NOISE = 0.007  # m/s √s: 0.1 m/s at 200 Hz, from encoder steps, backlash and latency
MAX_INNOVATION = 0.2  # m/s; a wheel that is further from the IMU's velocity is slipping
MAX_GAP = 0.11  # s; the gyro's integral is lost over a longer interval
START_FORCE_RANGE = (0.5 * GRAVITY, 2.0 * GRAVITY)  # refuses free fall, and readings in g
MAX_FORCE = 32.0 * GRAVITY  # twice the range of common accelerometers
MAX_RATE = 70.0  # rad/s; twice the range of common gyros


class TiltFilterState(Record):
    """All zero initially. Vectors are in the body's FLU axes."""

    is_started: bool
    orientation: Annotated[np.ndarray, 4]  # body to a level frame whose heading drifts
    rates: Annotated[np.ndarray, 3]  # rad/s, the last sample
    gyro_bias: Annotated[np.ndarray, 3]  # rad/s
    velocities: Annotated[np.ndarray, 2]  # m/s of the IMU, forward and to the left
    imu_height: float  # m above the axle
    covariances: Annotated[np.ndarray, 2, len(STATES), len(STATES)]
    measurement_row: Annotated[np.ndarray, len(STATES)]
    gains: Annotated[np.ndarray, len(STATES)]
    elapsed_time: float  # s since the last usable sample


@jit_inline
def _compute_dot_product(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@jit
def _compute_level_axes(state: TiltFilterState) -> tuple[Vector, Vector, Vector]:
    """Return forward, left and up, where forward is level and normal to the axle."""
    up = rotate_vector(conjugate_quaternion(to_quaternion(state.orientation)), (0.0, 0.0, 1.0))
    length = math.hypot(up[0], up[2]) + 1e-12
    forward = (up[2] / length, 0.0, -up[0] / length)
    return forward, compute_cross_product(up, forward), up


@jit
def _rotate_orientation(state: TiltFilterState, rotation: Vector) -> None:
    """Apply a small `rotation`, rad."""
    x, y, z = add_scaled((0.0, 0.0, 0.0), rotation, 0.5)
    orientation = multiply_quaternions(to_quaternion(state.orientation), (1.0, x, y, z))
    store_values(state.orientation, normalize_quaternion(orientation))


@jit
def predict_orientation(
    state: TiltFilterState, rates: Vector, specific_force: Vector, size: float, dt: float
) -> Quaternion:
    """Integrate one sample (rad/s, m/s²), and return the orientation, or NaN if it is unusable.

    `size` (m) is the standard deviation of the IMU's height before any motion.
    """
    state.elapsed_time += dt if 0.0 < dt < math.inf else 0.0
    state.is_started &= state.elapsed_time <= MAX_GAP
    x, y, z = specific_force
    force = math.sqrt(x * x + y * y + z * z)
    low, high = (0.0, MAX_FORCE) if state.is_started else START_FORCE_RANGE
    if not (low < force < high and _compute_dot_product(rates, rates) < MAX_RATE**2):
        return (math.nan, math.nan, math.nan, math.nan)
    dt, state.elapsed_time = state.elapsed_time, 0.0
    if not state.is_started:
        roll, pitch = math.atan2(y, z), math.atan2(-x, math.hypot(y, z))
        store_values(state.orientation, quaternion_from_euler(roll, pitch, 0.0))
        clear_array(state.velocities)
        clear_array(state.gyro_bias)
        state.imu_height = 0.0
        for axis in (FORWARD, LEFT):
            height_sigma = size if axis == FORWARD else 0.0
            sigmas = (VELOCITY_SIGMA, ANGLE_SIGMA, BIAS_SIGMA, height_sigma)
            restart_covariance(state.covariances[axis], sigmas)
        state.is_started, dt = True, 0.0

    rotation = add_scaled((0.0, 0.0, 0.0), add_scaled(rates, to_vector(state.rates), 1.0), 0.5 * dt)
    _rotate_orientation(state, add_scaled(rotation, to_vector(state.gyro_bias), -dt))
    store_values(state.rates, rates)
    forward, left, up = _compute_level_axes(state)
    turn, velocities = _compute_dot_product(rotation, up), state.velocities
    velocities[FORWARD] += dt * _compute_dot_product(specific_force, forward)
    velocities[FORWARD] += turn * velocities[LEFT]
    velocities[LEFT] += dt * _compute_dot_product(specific_force, left) - turn * velocities[FORWARD]
    for axis in (FORWARD, LEFT):
        _propagate_covariance(state.covariances[axis], dt)
    return to_quaternion(state.orientation)


@jit_inline
def _propagate_covariance(covariance: np.ndarray, dt: float) -> None:
    for index in range(len(STATES)):
        covariance[VELOCITY, index] += GRAVITY * dt * covariance[ANGLE_ERROR, index]
        covariance[ANGLE_ERROR, index] -= dt * covariance[BIAS_ERROR, index]
    for index in range(len(STATES)):
        covariance[index, VELOCITY] += GRAVITY * dt * covariance[index, ANGLE_ERROR]
        covariance[index, ANGLE_ERROR] -= dt * covariance[index, BIAS_ERROR]
    for index, density in enumerate((ACCELEROMETER_NOISE, GYRO_NOISE, BIAS_DRIFT)):
        covariance[index, index] += dt * density**2


@jit
def correct_orientation(
    state: TiltFilterState, speed: float, count_length: float, dt: float
) -> None:
    """Correct by the axle's forward `speed`, m/s, measured `dt` seconds after the previous one.

    `count_length` is the distance of one encoder count, m.
    """
    forward, left, _ = _compute_level_axes(state)
    row, gains = state.measurement_row, state.gains
    lever_velocity = (state.rates[1], -state.rates[0], 0.0)  # for each metre of height
    for axis in (FORWARD, LEFT):
        direction = forward if axis == FORWARD else left
        row[VELOCITY], row[IMU_HEIGHT] = 1.0, -_compute_dot_product(lever_velocity, direction)
        innovation = (speed if axis == FORWARD else 0.0) - state.velocities[axis]
        innovation -= row[IMU_HEIGHT] * state.imu_height
        variance = project_covariance(state.covariances[axis], row, gains)
        count_speed = count_length / dt if axis == FORWARD else 0.0
        variance += count_speed**2 / 6.0  # of the difference of two uniform rounding errors
        if abs(innovation) > MAX_INNOVATION + 3.0 * math.sqrt(variance):
            state.velocities[axis] += innovation
            continue
        update_covariance(state.covariances[axis], gains, variance + SPEED_NOISE**2 / dt, 0, 1.0)
        state.velocities[axis] += gains[VELOCITY] * innovation
        state.imu_height += gains[IMU_HEIGHT] * innovation
        # The axis of the rotation that tilts the body towards `direction`.
        tilt_axis = left if axis == FORWARD else add_scaled((0.0, 0.0, 0.0), forward, -1.0)
        rotation = add_scaled((0.0, 0.0, 0.0), tilt_axis, gains[ANGLE_ERROR] * innovation)
        _rotate_orientation(state, rotation)
        bias = add_scaled(to_vector(state.gyro_bias), tilt_axis, gains[BIAS_ERROR] * innovation)
        for index in range(3):
            state.gyro_bias[index] = clamp_magnitude(bias[index], 3.0 * BIAS_SIGMA)
