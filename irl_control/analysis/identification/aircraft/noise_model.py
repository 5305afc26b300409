"""The steady-state Kalman filter that turns the model's equation errors into innovations.

The error of row k is the measured ω minus the midpoint rule's prediction over the period h:

    v[k] = (I - h A/2) n[k] - (I + h A/2) n[k - 1] + h M (a d[k] + (1 - a) d[k - 1]) + torque
    n[k] = ρ n[k - 1] + white noise
    d = (Δβ, Δα, m),    M = (Kβ, Kα, I)
    dΔβ/dt = -λβ Δβ + n_r + gust,    dΔα/dt = -λα Δα - n_q + gust,    dm/dt = white noise

n is the gyro's noise. Δβ and Δα are the errors of the integrated flow angles. Every Dryden gust is
a random walk above a few tenths of a hertz, so its rate is white. m is any other slow moment, and
the white torque any fast one. Under feedback this structure is itself evidence for the model.
A real aircraft's noise has more structure, which would distort the model's parameters to fit it.
If the data shows that, an autoregression on each axis removes what is left in the innovations.
"""

import math
from typing import NamedTuple

import numpy as np

from irl_control.analysis.identification.aircraft import parameters as names
from irl_control.analysis.identification.aircraft.parameters import get_coefficients
from irl_control.jit import jit

_MIN_VARIANCE = 1e-6  # of a normalised innovation, for a gyro that reads a constant
_STATE_COUNT = 8  # n and d
_MAX_DOUBLING_COUNT = 12  # the Riccati equation then covers 4,096 rows
_BASIS = np.split(np.eye(_STATE_COUNT + 11), (3, 8, 11, 16))
_FILTER_SIZE = 12  # the state and the error, padded for vector instructions


class NoiseFilter(NamedTuple):
    """With e = v - C x:  ε = L⁻¹ e,  x ← F x + K e."""

    matrix: np.ndarray  # from (x, v) to the next x and ε
    log_determinant: float  # of L


def create_noise_filter(values: np.ndarray, period: float, group_size: int) -> NoiseFilter:
    """Return the filter for rows that are `period` s apart, and average `group_size` samples."""
    coefficients, identity = get_coefficients(values), np.eye(3)
    deviations = np.exp(values[names.LOG_GYRO_NOISE : names.GYRO_NOISE_CORRELATION])
    gyro_noise, gusts, torques = deviations[:3], deviations[3:8], deviations[8:]  # with the drifts
    gusts[0] *= gusts[1]
    half_damping = 0.5 * period * coefficients[:, names.RATES : names.RATES + 3]
    moments = np.hstack([coefficients[:, [names.SIDESLIP, names.ALPHA]], identity])
    relaxation, integration = np.zeros(5), np.zeros((5, 3))
    relaxation[:2] = values[[names.SIDESLIP_RELAXATION, names.ALPHA_RELAXATION]]
    integration[:2] = -names.get_flow_kinematics(values)
    integration *= (period / (2.0 + period * relaxation))[:, None]  # the implicit midpoint rule
    # A random walk, integrated and averaged, has its spectrum times 1 - a (1 - a) (ω h)².
    newest_fraction = 0.5 + math.sqrt(1.0 / 12.0) / group_size

    # Each quantity is a matrix that multiplies (n[k - 1], d[k - 1], the unit white noises).
    old_noise, old_state, gyro_input, state_input, torque_input = _BASIS
    noise = values[names.GYRO_NOISE_CORRELATION] * old_noise + gyro_noise[:, None] * gyro_input
    state = np.exp(-period * relaxation)[:, None] * old_state
    state += integration @ (noise + old_noise)
    state += math.sqrt(period) * gusts[:, None] * state_input
    error = (identity - half_damping) @ noise - (identity + half_damping) @ old_noise
    error += period * moments @ (newest_fraction * state + (1.0 - newest_fraction) * old_state)
    error += math.sqrt(period) * torques[:, None] * torque_input

    return NoiseFilter(*_solve_filter(np.vstack([noise, state]), error))


def _solve_filter(dynamics: np.ndarray, output: np.ndarray) -> tuple[np.ndarray, float]:
    """Return `NoiseFilter.matrix` and log det L, for the rows of the state and of the error."""
    transition, state_input = dynamics[:, :_STATE_COUNT], dynamics[:, _STATE_COUNT:]
    observation, feedthrough = output[:, :_STATE_COUNT], output[:, _STATE_COUNT:]
    noise_covariance, cross = feedthrough @ feedthrough.T, state_input @ feedthrough.T
    precision = np.linalg.inv(noise_covariance)
    covariance = _solve_riccati_equation(
        transition.T - observation.T @ precision @ cross.T,
        observation.T @ precision @ observation,
        state_input @ state_input.T - cross @ precision @ cross.T,
    )
    innovation_covariance = observation @ covariance @ observation.T + noise_covariance
    whitening = np.linalg.inv(np.linalg.cholesky(innovation_covariance))
    gain = (transition @ covariance @ observation.T + cross) @ whitening.T @ whitening
    matrix = np.zeros((_STATE_COUNT + 3, _FILTER_SIZE))
    matrix[_STATE_COUNT:, :_STATE_COUNT], matrix[_STATE_COUNT:, _STATE_COUNT:-1] = (
        gain.T,
        whitening.T,
    )
    matrix[:_STATE_COUNT] = -observation.T @ matrix[_STATE_COUNT:]
    matrix[:_STATE_COUNT, :_STATE_COUNT] += transition.T
    return matrix, -np.log(whitening.diagonal()).sum()


@jit
def _solve_riccati_equation(
    power: np.ndarray, gramian: np.ndarray, solution: np.ndarray
) -> np.ndarray:
    """Return X = Aᵀ X (I + G X)⁻¹ A + H for the arguments A, G and H, by doubling.

    SciPy's solver takes twenty times as long at this size.
    """
    power = np.ascontiguousarray(power)
    for _ in range(_MAX_DOUBLING_COUNT):
        inverse = np.linalg.inv(np.eye(_STATE_COUNT) + gramian @ solution)
        step = inverse @ power
        gramian = gramian + power @ inverse @ gramian @ power.T
        solution = solution + power.T @ solution @ step
        power = power @ step
        if np.abs(power).max() < 1e-9:
            break
    return solution


@jit
def filter_errors(
    matrix: np.ndarray,
    errors: np.ndarray,
    speed_ratios: np.ndarray,
    is_valid: np.ndarray,
    states: np.ndarray,
) -> np.ndarray:
    """Return the normalised innovation of each valid row, and fill the rows of `states` with d.

    The filter's state holds q̄ d, since the moment of a given gust follows the dynamic pressure.
    """
    innovations, count = np.empty_like(errors), 0
    # LLVM vectorises the loop over `outputs` only if its length is not a constant, and only if
    # neither `gains` nor `inputs` can alias it. That is three times as fast.
    gains, outputs = matrix.copy(), np.zeros(matrix.shape[1])
    for row in range(len(errors)):
        scale = (speed_ratios[row] / speed_ratios[max(row - 1, 0)]) ** 2
        inputs = (
            *(outputs[0], outputs[1], outputs[2]),
            *(scale * outputs[3], scale * outputs[4]),
            *(scale * outputs[5], scale * outputs[6], scale * outputs[7]),
            *(errors[row, 0], errors[row, 1], errors[row, 2]),
        )
        for target in range(len(outputs)):
            total = 0.0
            for source in range(_STATE_COUNT + 3):
                total += gains[source, target] * inputs[source]
            outputs[target] = total
        for axis in range(3):
            innovations[count, axis] = outputs[_STATE_COUNT + axis]
        count += is_valid[row]
        for index in range(states.shape[1] if row < len(states) else 0):
            states[row, index] = outputs[3 + index] / speed_ratios[row] ** 2
    return innovations[:count]


@jit
def whiten_innovations(innovations: np.ndarray, order: int) -> float:
    """Replace each column by the normalised error of its own autoregression of `order`.

    Returns the logarithm of the product of the errors' standard deviations. The coefficients come
    from the autocorrelation, by the Levinson-Durbin recursion.
    """
    row_count, log_determinant = len(innovations), 0.0
    correlations, taps, column = (
        np.empty(order + 1),
        np.empty(order + 1),
        np.zeros(row_count + order),
    )
    for axis in range(3):
        for row in range(row_count):
            column[row + order] = innovations[row, axis]
        for lag in range(order + 1):
            correlations[lag] = np.dot(column[order:], column[order - lag : len(column) - lag])
            taps[lag] = 0.0
        taps[0], energy = 1.0, correlations[0] + _MIN_VARIANCE * row_count
        for size in range(1, order + 1):
            reflection = 0.0
            for lag in range(size):
                reflection -= taps[lag] * correlations[size - lag] / energy
            for lag in range(size // 2 + 1):
                low, high = taps[lag], taps[size - lag]
                taps[lag], taps[size - lag] = low + reflection * high, high + reflection * low
            energy *= 1.0 - reflection * reflection
        deviation = math.sqrt(energy / row_count)
        log_determinant += math.log(deviation)
        whitened = np.zeros(row_count)
        for lag in range(order + 1):
            tap, lagged = taps[lag] / deviation, column[order - lag :]
            for row in range(row_count):
                whitened[row] += tap * lagged[row]
        for row in range(row_count):
            innovations[row, axis] = whitened[row]
    return log_determinant
