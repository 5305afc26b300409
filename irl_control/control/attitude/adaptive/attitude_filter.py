"""Estimates the attitude from the gyro and from a measured attitude that lags and drifts.

The gyro, less its bias b, is integrated. A Kalman filter corrects the result from the residual r,
the north and east parts of the rotation from that estimate to the measurement:

    r = ε + e - τ R ω_τ + noise,    dε/dt = -R δb,    de/dt = -e / T + w

ε is the estimate's own tilt error, R the rotation from FRD to NED, τ the measurement's lag, and ω_τ
the rate through that lag. The drift e is the measurement's error, as when an estimator takes an
acceleration for gravity. Its variance is estimated from the rate at which measurement and gyro
disagree, so a good measurement is followed closely and a poor one only slowly.
"""

import math
from typing import TYPE_CHECKING, Annotated

import numpy as np

from irl_control.arithmetic import (
    add_scaled,
    clamp,
    clamp_magnitude,
    clear_array,
    store_values,
    to_quaternion,
    to_vector,
)
from irl_control.control.attitude.flight import ZERO_VECTOR, FlightData
from irl_control.control.attitude.weights import AttitudeWeights
from irl_control.control.filters import compute_low_pass_alpha, step_low_pass
from irl_control.estimation.imu_monitor import MAX_GYRO_BIAS, MAX_LAG
from irl_control.jit import jit, jit_inline
from irl_control.records import Record
from irl_control.rotations import (
    conjugate_quaternion,
    multiply_quaternions,
    normalize_quaternion,
    rotate_vector,
)
from irl_control.signals import Quaternion, Vector

if TYPE_CHECKING:
    from irl_control.control.attitude.state import AttitudeRecord

_TILT, _DRIFT, _BIAS, _LAG, _STATE_COUNT = 0, 2, 4, 7, 8  # first indices of ε, e, δb and τ
CORRECTION_PERIOD = 0.019  # s; residuals are averaged over it
HEADING_FRACTION = 0.2  # of the heading's residual that each correction removes
MAX_DRIFT = 0.1  # rad between the estimate and the measurement
MIN_JUMP, JUMP_DEVIATION_COUNT = 0.02, 5.0  # a residual above both is an estimator's reset

# Initial standard deviations: of the tilt (rad), the bias (rad/s), the lag (s) and the noise (rad).
TILT_DEVIATION, BIAS_DEVIATION, LAG_DEVIATION, NOISE_DEVIATION = 0.01, 0.005, 0.03, 1e-3
MIN_NOISE_DEVIATION = 1e-4  # rad
BIAS_DRIFT, LAG_DRIFT = 1e-4, 3e-4  # random walks: rad/s and s, per √s
SCALE_ERROR = 0.002  # of the gyro, over 1 s
MODE_CORRELATION_TIME = 0.005  # s; makes an error of ε from the resonators' rates

DRIFT_TIME = 0.8  # T, s: about one change of attitude
DISAGREEMENT_BAND = (0.3, 4.0)  # rad/s; a bias lies below it, and noise above
DISAGREEMENT_TIME = 1.0  # s; the drift's standard deviation per rate of disagreement
NOISE_LEAKAGE = 10.0  # the drift's variance that white noise would suggest, per its own variance
DRIFT_VARIANCE_BANDWIDTH = 0.07  # rad/s
# What a drift that went unnoticed has added to the errors of b (1/s) and τ (s/rad).
BIAS_PER_DRIFT, LAG_PER_DRIFT = 0.15, 1.0


class AttitudeFilterState(Record):
    """The estimates, their covariance, and the residuals since the last correction."""

    orientation_frd_to_ned: Annotated[np.ndarray, 4]
    down_frd: Annotated[np.ndarray, 3]  # the unit vector along gravity
    gyro_bias_frd: Annotated[np.ndarray, 3]  # b, rad/s
    lagged_rates_frd: Annotated[np.ndarray, 3]  # ω_τ, rad/s
    drift_ned: Annotated[np.ndarray, 2]  # e, rad
    covariance: Annotated[np.ndarray, _STATE_COUNT, _STATE_COUNT]
    gain: Annotated[np.ndarray, _STATE_COUNT]
    correction: Annotated[np.ndarray, _STATE_COUNT]

    residual_sum_frd: Annotated[np.ndarray, 3]  # rad
    rate_sum_frd: Annotated[np.ndarray, 3]  # of ω_τ, rad/s
    sample_count: int
    elapsed_time: float  # s

    last_innovation: Annotated[np.ndarray, 2]  # rad, after the last correction
    disagreement: Annotated[np.ndarray, 2, 3]  # the stages of a band pass on each residual's rate
    noise_variance: float  # of a mean residual, rad²
    drift_variance: float  # of e, rad²


@jit_inline
def apply_small_rotation(orientation: Quaternion, rotation_frd: Vector) -> Quaternion:
    """Return `orientation` after the rotation vector `rotation_frd`, rad, to third order."""
    x, y, z = rotation_frd
    scale = 0.5 + (x * x + y * y + z * z) / 24.0  # tan(angle / 2) / angle
    increment = (1.0, scale * x, scale * y, scale * z)
    return normalize_quaternion(multiply_quaternions(orientation, increment))


@jit_inline
def compute_down_vector(orientation_frd_to_ned: Quaternion) -> Vector:
    """Return the unit vector along gravity, in FRD axes."""
    return rotate_vector(conjugate_quaternion(orientation_frd_to_ned), (0.0, 0.0, 1.0))


@jit_inline
def _store_orientation(state: AttitudeFilterState, orientation: Quaternion) -> None:
    store_values(state.orientation_frd_to_ned, orientation)
    store_values(state.down_frd, compute_down_vector(orientation))


@jit_inline
def _clear_residuals(state: AttitudeFilterState) -> None:
    store_values(state.residual_sum_frd, ZERO_VECTOR)
    store_values(state.rate_sum_frd, ZERO_VECTOR)
    state.sample_count, state.elapsed_time = 0, 0.0


@jit
def start_attitude_filter(state: AttitudeFilterState, flight: FlightData) -> None:
    """Reset the estimate to the measured orientation, and keep the bias."""
    _store_orientation(state, to_quaternion(flight.orientation_frd_to_ned))
    _clear_residuals(state)
    store_values(state.lagged_rates_frd, to_vector(flight.rates_frd))
    clear_array(state.covariance)
    clear_array(state.disagreement)
    for axis in range(2):
        state.drift_ned[axis] = state.last_innovation[axis] = 0.0
        state.covariance[_TILT + axis, _TILT + axis] = TILT_DEVIATION**2
    for axis in range(3):
        state.covariance[_BIAS + axis, _BIAS + axis] = BIAS_DEVIATION**2
    state.covariance[_LAG, _LAG] = LAG_DEVIATION**2
    state.noise_variance, state.drift_variance = NOISE_DEVIATION**2, 0.0


@jit
def update_attitude_filter(
    state: AttitudeFilterState,
    record: "AttitudeRecord",
    rotation_frd: Vector,
    mode_rates_frd: Vector,
    dt: float,
    is_learning: bool,
) -> None:
    """Advance by the gyro's `rotation_frd` (rad, with its bias) over `dt` seconds.

    `mode_rates_frd` is what the notches took out of the gyro, rad/s.
    """
    weights, flight = record.weights, record.flight
    min_bandwidth = record.settings.model_attitude_bandwidth
    rotation_frd = add_scaled(rotation_frd, to_vector(state.gyro_bias_frd), -dt)
    estimate = apply_small_rotation(to_quaternion(state.orientation_frd_to_ned), rotation_frd)
    measured = to_quaternion(flight.orientation_frd_to_ned)
    w, x, y, z = multiply_quaternions(conjugate_quaternion(estimate), measured)
    if flight.is_after_gap:
        _clear_residuals(state)
    mode_variance = MODE_CORRELATION_TIME * dt * (mode_rates_frd[0] ** 2 + mode_rates_frd[1] ** 2)
    for axis in range(2):
        state.covariance[_TILT + axis, _TILT + axis] += mode_variance
    alpha = compute_low_pass_alpha(1.0 / max(weights.attitude_lag[0], 1e-3), dt)
    residual_frd = add_scaled(ZERO_VECTOR, (x, y, z), math.copysign(2.0, w))
    for axis in range(3):
        rate = flight.rates_frd[axis] if flight.is_after_gap else rotation_frd[axis] / dt
        state.lagged_rates_frd[axis] += alpha * (rate - state.lagged_rates_frd[axis])
        state.rate_sum_frd[axis] += state.lagged_rates_frd[axis]
        state.residual_sum_frd[axis] += residual_frd[axis]
    state.sample_count += 1
    state.elapsed_time += dt
    if state.elapsed_time >= CORRECTION_PERIOD or flight.is_after_gap:
        estimate = _correct_estimate(state, weights, flight, estimate, min_bandwidth, is_learning)
        _clear_residuals(state)
    _store_orientation(state, estimate)


@jit
def _correct_estimate(
    state: AttitudeFilterState,
    weights: AttitudeWeights,
    flight: FlightData,
    estimate: Quaternion,
    min_bandwidth: float,
    is_learning: bool,
) -> Quaternion:
    """Run one step of the Kalman filter on the mean residual, and return the new estimate."""
    dt, lag, correction = state.elapsed_time, weights.attitude_lag[0], state.correction
    scale = 1.0 / state.sample_count
    rates_ned = add_scaled(
        ZERO_VECTOR, rotate_vector(estimate, to_vector(state.rate_sum_frd)), scale
    )
    residual_ned = rotate_vector(estimate, to_vector(state.residual_sum_frd))
    residual_ned = add_scaled(add_scaled(ZERO_VECTOR, residual_ned, scale), rates_ned, lag)
    _propagate_covariance(state, weights, estimate, rates_ned, dt)
    clear_array(correction)
    for axis in range(2):
        innovation = residual_ned[axis] - state.drift_ned[axis]
        if not flight.is_after_gap:
            _update_noise(state, axis, innovation, dt)
        _apply_measurement(state, axis, innovation, -rates_ned[axis], flight.is_after_gap)
    follow_fraction = compute_low_pass_alpha(min_bandwidth, dt)
    for axis in range(2):
        drift = state.drift_ned[axis] + correction[_DRIFT + axis]
        state.drift_ned[axis] = clamp_magnitude((1.0 - follow_fraction) * drift, MAX_DRIFT)
        correction[_TILT + axis] += drift - state.drift_ned[axis]
        state.last_innovation[axis] = (
            residual_ned[axis]
            + rates_ned[axis] * correction[_LAG]
            - correction[_TILT + axis]
            - state.drift_ned[axis]
        )
    for axis in range(3):
        bias = state.gyro_bias_frd[axis] + correction[_BIAS + axis]
        state.gyro_bias_frd[axis] = clamp_magnitude(bias, MAX_GYRO_BIAS)
    if is_learning:
        weights.attitude_lag[0] = clamp(lag + correction[_LAG], (-MAX_LAG, 2.0 * MAX_LAG))
    # The heading is taken from the measurement, which may have no reference and so shows no bias.
    correction_ned = (correction[_TILT], correction[_TILT + 1], HEADING_FRACTION * residual_ned[2])
    return apply_small_rotation(
        estimate, rotate_vector(conjugate_quaternion(estimate), correction_ned)
    )


@jit_inline
def _propagate_covariance(
    state: AttitudeFilterState,
    weights: AttitudeWeights,
    estimate: Quaternion,
    rates_ned: Vector,
    dt: float,
) -> None:
    """Advance e and the covariance by `dt`. The drift turns with the heading."""
    covariance, inverse = state.covariance, conjugate_quaternion(estimate)
    north_frd = rotate_vector(inverse, (-dt, 0.0, 0.0))
    east_frd = rotate_vector(inverse, (0.0, -dt, 0.0))
    decay_rate = 1.0 / DRIFT_TIME
    decay, turn = 1.0 - dt * decay_rate, dt * rates_ned[2]
    north, east = state.drift_ned[0], state.drift_ned[1]
    store_values(state.drift_ned, (decay * north - turn * east, decay * east + turn * north))
    for column in range(_STATE_COUNT):
        for axis in range(3):
            covariance[_TILT, column] += north_frd[axis] * covariance[_BIAS + axis, column]
            covariance[_TILT + 1, column] += east_frd[axis] * covariance[_BIAS + axis, column]
        north, east = covariance[_DRIFT, column], covariance[_DRIFT + 1, column]
        covariance[_DRIFT, column] = decay * north - turn * east
        covariance[_DRIFT + 1, column] = decay * east + turn * north
    for row in range(_STATE_COUNT):
        for axis in range(3):
            covariance[row, _TILT] += north_frd[axis] * covariance[row, _BIAS + axis]
            covariance[row, _TILT + 1] += east_frd[axis] * covariance[row, _BIAS + axis]
        north, east = covariance[row, _DRIFT], covariance[row, _DRIFT + 1]
        covariance[row, _DRIFT] = decay * north - turn * east
        covariance[row, _DRIFT + 1] = decay * east + turn * north
        for column in range(row):
            covariance[column, row] = covariance[row, column]
    squared_rate = rates_ned[0] ** 2 + rates_ned[1] ** 2
    tilt_density = max(weights.gyro_noise[0], weights.gyro_noise[1])
    tilt_density += SCALE_ERROR**2 * squared_rate
    for axis in range(2):
        covariance[_TILT + axis, _TILT + axis] += dt * tilt_density
        covariance[_DRIFT + axis, _DRIFT + axis] += 2.0 * dt * decay_rate * state.drift_variance
    for axis in range(3):
        covariance[_BIAS + axis, _BIAS + axis] += dt * BIAS_DRIFT**2
    covariance[_LAG, _LAG] += dt * LAG_DRIFT**2


@jit_inline
def _update_noise(state: AttitudeFilterState, axis: int, innovation: float, dt: float) -> None:
    """Estimate the variances of the noise and of e from the change of the residual."""
    change = innovation - state.last_innovation[axis]
    rates = state.disagreement[axis]
    rates[0] = step_low_pass(rates[0], change / dt, DISAGREEMENT_BAND[1], dt)
    rates[1] = step_low_pass(rates[1], rates[0], DISAGREEMENT_BAND[1], dt)
    rates[2] = step_low_pass(rates[2], rates[1], DISAGREEMENT_BAND[0], dt)
    variance = max(0.5 * (change - rates[0] * dt) ** 2, MIN_NOISE_DEVIATION**2)
    state.noise_variance = step_low_pass(state.noise_variance, variance, 1.0, dt)
    variance = (DISAGREEMENT_TIME * (rates[1] - rates[2])) ** 2
    variance = max(variance - NOISE_LEAKAGE * state.noise_variance, 0.0)
    increase = compute_low_pass_alpha(DRIFT_VARIANCE_BANDWIDTH, dt) * (
        variance - state.drift_variance
    )
    state.drift_variance += increase
    if increase > 0.0:
        # Earlier measurements were trusted too much, so what they gave is less certain.
        covariance = state.covariance
        for index in range(2):
            covariance[_TILT + index, _TILT + index] += increase
            covariance[_DRIFT + index, _DRIFT + index] += increase
            covariance[_TILT + index, _DRIFT + index] -= increase
            covariance[_DRIFT + index, _TILT + index] -= increase
        if covariance[_LAG, _LAG] < LAG_DEVIATION**2:
            covariance[_LAG, _LAG] += LAG_PER_DRIFT**2 * increase
        for index in range(_BIAS, _BIAS + 3):
            if covariance[index, index] < BIAS_DEVIATION**2:
                covariance[index, index] += BIAS_PER_DRIFT**2 * increase


@jit_inline
def _apply_measurement(
    state: AttitudeFilterState, axis: int, innovation: float, lag_gain: float, is_after_gap: bool
) -> None:
    """Add the update from one part of r to `correction`. `lag_gain` is ∂r/∂τ, rad/s."""
    covariance, gain, correction = state.covariance, state.gain, state.correction
    tilt, drift = _TILT + axis, _DRIFT + axis
    innovation -= correction[tilt] + correction[drift] + lag_gain * correction[_LAG]
    for row in range(_STATE_COUNT):
        gain[row] = (
            covariance[tilt, row] + covariance[drift, row] + lag_gain * covariance[_LAG, row]
        )
    variance = gain[tilt] + gain[drift] + lag_gain * gain[_LAG] + state.noise_variance
    # A gap or an outlier says nothing about b or τ: it is an error of the estimate alone.
    if is_after_gap or innovation**2 > max(JUMP_DEVIATION_COUNT**2 * variance, MIN_JUMP**2):
        jump_variance = innovation**2 + variance
        covariance[tilt, tilt] += jump_variance
        gain[tilt] += jump_variance
        variance += jump_variance
    for row in range(_STATE_COUNT):
        row_gain = gain[row] / variance
        correction[row] += row_gain * innovation
        for column in range(_STATE_COUNT):
            covariance[row, column] -= row_gain * gain[column]
