"""The steps of a Kalman filter with one scalar measurement, on preallocated arrays."""

import numpy as np

from irl_control.jit import jit


@jit
def restart_covariance(covariance: np.ndarray, standard_deviations: tuple[float, ...]) -> None:
    """Set `covariance` to the diagonal matrix of the squared `standard_deviations`."""
    for i in range(len(standard_deviations)):
        for j in range(len(standard_deviations)):
            covariance[i, j] = standard_deviations[i] ** 2 if i == j else 0.0


@jit
def project_covariance(
    covariance: np.ndarray, measurement_row: np.ndarray, gains: np.ndarray
) -> float:
    """Return the variance of `measurement_row @ state`, and write its covariances into `gains`."""
    variance = 0.0
    for i in range(len(measurement_row)):
        gains[i] = 0.0
        for j in range(len(measurement_row)):
            gains[i] += covariance[i, j] * measurement_row[j]
        variance += measurement_row[i] * gains[i]
    return variance


@jit
def update_covariance(
    covariance: np.ndarray,
    gains: np.ndarray,
    variance: float,
    first_parameter: int,
    gain_fraction: float,
) -> None:
    """Turn the result of `project_covariance` into Kalman gains, and shrink the covariance.

    `variance` includes the noise. States from `first_parameter` on get `gain_fraction` of the gain.
    """
    inverse_variance = 1.0 / variance
    parameter_reduction = gain_fraction * (2.0 - gain_fraction) * inverse_variance
    for i in range(len(gains)):
        for j in range(len(gains)):
            reduction = parameter_reduction if min(i, j) >= first_parameter else inverse_variance
            covariance[i, j] -= reduction * (gains[i] * gains[j])
    for i in range(len(gains)):
        gains[i] *= (gain_fraction if i >= first_parameter else 1.0) * inverse_variance
