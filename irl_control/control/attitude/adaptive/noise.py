"""Estimates the observer's process noise (gusts) and measurement noise, which set its gains.

Whatever those gains, the low-frequency corrections of the moment are due to the air. So their
covariance gives the gusts, with their correlation between axes. The residual is the gyro's noise.
"""

import math
from typing import Annotated

import numpy as np

from irl_control.arithmetic import add_scaled, clamp_magnitude, store_values, to_vector
from irl_control.control.attitude.adaptive.observer import MOMENT_ROW, ObserverState
from irl_control.control.attitude.flight import ZERO_VECTOR
from irl_control.control.attitude.weights import AttitudeWeights
from irl_control.control.filters import compute_low_pass_alpha
from irl_control.jit import jit, jit_inline
from irl_control.records import Record

# Spectral densities: of the gyro's noise in (rad/s)² s, and of the moments' rate in (rad/s³)² s.
INITIAL_GYRO_NOISE, GYRO_NOISE_RANGE = 1e-7, (2e-9, 1e-3)
INITIAL_GUST_DENSITY, MAX_GUST_DENSITY = 1.0, 1e7
DRIFT_BANDWIDTH = 20.0  # rad/s; gusts and model errors dominate the innovation below this
NOISE_TIME_CONSTANT = 1.2  # s, of both estimates
MAX_INNOVATION = 3.0  # standard deviations; a larger innovation has the influence of this one


class NoiseState(Record):
    """The observer's corrections through a low pass at `DRIFT_BANDWIDTH`."""

    moment_drift: Annotated[np.ndarray, 3]  # the moment's correction per time, rad/s³
    innovation_drift: Annotated[np.ndarray, 3]  # the innovation, in standard deviations


@jit_inline
def start_noise_estimator(state: NoiseState) -> None:
    """Zero the filters. The estimates are weights, and persist."""
    store_values(state.moment_drift, ZERO_VECTOR)
    store_values(state.innovation_drift, ZERO_VECTOR)


@jit
def update_noise_estimator(
    state: NoiseState,
    observer: ObserverState,
    weights: AttitudeWeights,
    learning_rate_scale: float,
    dt: float,
) -> None:
    """Update `weights.gusts` and `weights.gyro_noise` after an observer step of `dt` seconds."""
    drift_alpha = compute_low_pass_alpha(DRIFT_BANDWIDTH, dt)
    noise_alpha = compute_low_pass_alpha(learning_rate_scale / NOISE_TIME_CONSTANT, dt)
    correction_rate = ZERO_VECTOR
    for axis in range(3):
        deviation = math.sqrt(observer.innovation_variance[axis])
        z_score = clamp_magnitude(observer.innovation[axis] / deviation, MAX_INNOVATION)
        state.innovation_drift[axis] += drift_alpha * (z_score - state.innovation_drift[axis])
        moment_gain = to_vector(observer.kalman_gain[axis, MOMENT_ROW:])
        correction_rate = add_scaled(correction_rate, moment_gain, z_score * deviation / dt)
        noise = dt * (z_score * deviation) ** 2 * observer.noise_fraction[axis]
        noise = weights.gyro_noise[axis] + noise_alpha * (noise - weights.gyro_noise[axis])
        if math.isfinite(noise):
            weights.gyro_noise[axis] = min(max(noise, GYRO_NOISE_RANGE[0]), GYRO_NOISE_RANGE[1])
    drift = to_vector(state.moment_drift)
    drift = add_scaled(drift, add_scaled(correction_rate, drift, -1.0), drift_alpha)
    store_values(state.moment_drift, drift)
    # The density of white noise per variance of its low-passed value.
    density_scale = dt * (2.0 - drift_alpha) / drift_alpha
    if density_scale * (drift[0] ** 2 + drift[1] ** 2 + drift[2] ** 2) < MAX_GUST_DENSITY:
        for row in range(3):
            for column in range(3):
                density = density_scale * (drift[row] * drift[column])
                weights.gusts[row, column] += noise_alpha * (density - weights.gusts[row, column])


@jit_inline
def compute_normalized_innovation(state: NoiseState, axis: int, dt: float) -> float:
    """Return |low-passed innovation| of `axis`, over its standard deviation if it were white."""
    drift_alpha = compute_low_pass_alpha(DRIFT_BANDWIDTH, dt)
    return abs(state.innovation_drift[axis]) * math.sqrt((2.0 - drift_alpha) / drift_alpha)
