"""One step of least-squares policy iteration on the integral Bellman equation, compiled."""

import math
from typing import Annotated, Any

import numpy as np

from irl_control.jit import jit
from irl_control.learning.constrained_input import compute_policy_argument, constrained_input
from irl_control.records import Record, create_dtype

# A pivot below this fraction of its diagonal element marks a linearly dependent regressor.
_MIN_RELATIVE_PIVOT = 1e-12


class ExperienceBatch(Record):
    """Reinforcement intervals of equal length, and the workspace for their least-squares fit."""

    input_weight: Annotated[np.ndarray, "input_count"]  # the diagonal of R
    input_limit: Annotated[np.ndarray, "input_count"]  # u_m
    discount: float  # γ, 1/s
    dt: float  # s, the sample period
    features: Annotated[np.ndarray, "interval_count", "sample_count", "feature_count"]  # ϑ
    coupling: Annotated[  # Gᵀ∇ϑᵀ
        np.ndarray, "interval_count", "sample_count", "input_count", "feature_count"
    ]
    state_cost: Annotated[np.ndarray, "interval_count", "sample_count"]  # zᵀQz
    inputs: Annotated[np.ndarray, "interval_count", "period_count", "input_count"]  # as applied
    # Workspace. The last column of each is the constant term.
    bellman_row: Annotated[np.ndarray, "column_count"]  # one interval's Bellman equation
    normal_equations: Annotated[np.ndarray, "feature_count", "column_count"]  # upper triangle only
    solution: Annotated[np.ndarray, "feature_count"]  # the fitted weights


def create_experience_dtype(
    feature_count: int, input_count: int, interval_count: int, period_count: int
) -> np.dtype:
    """Return the layout of an `ExperienceBatch` with `period_count` periods in each interval."""
    return create_dtype(
        ExperienceBatch,
        feature_count=feature_count,
        input_count=input_count,
        interval_count=interval_count,
        period_count=period_count,
        sample_count=period_count + 1,
        column_count=feature_count + 1,
    )


@jit
def evaluate_policy(batch: ExperienceBatch, weights: np.ndarray) -> float:
    """Fit the value of the policy that `weights` define, and return their RMS Bellman error.

    The fitted weights are stored in `solution`, which is NaN if the batch is rank deficient.
    """
    feature_count, interval_count = len(weights), len(batch.state_cost)
    for row in range(feature_count):
        for column in range(feature_count + 1):
            batch.normal_equations[row, column] = 0.0
    squared_error_sum = 0.0
    for interval in range(interval_count):
        _compute_bellman_row(batch, weights, interval)
        error = batch.bellman_row[feature_count]
        for row in range(feature_count):
            error += batch.bellman_row[row] * weights[row]
            for column in range(row, feature_count + 1):
                batch.normal_equations[row, column] += (
                    batch.bellman_row[row] * batch.bellman_row[column]
                )
        squared_error_sum += error * error
    solve_normal_equations(batch)
    return math.sqrt(squared_error_sum / interval_count)


@jit
def _compute_bellman_row(batch: ExperienceBatch, weights: np.ndarray, interval: int) -> None:
    """Store the regressor of (20b) for one interval, followed by its cost integral."""
    feature_count, period_count = len(weights), batch.inputs.shape[1]
    decay = math.exp(-batch.discount * batch.dt)
    total_decay = decay**period_count
    for feature in range(feature_count):
        batch.bellman_row[feature] = (
            total_decay * batch.features[interval, period_count, feature]
            - batch.features[interval, 0, feature]
        )
    batch.bellman_row[feature_count] = 0.0
    for sample in range(period_count + 1):
        quadrature_weight = batch.dt * decay**sample * (1.0 if 0 < sample < period_count else 0.5)
        batch.bellman_row[feature_count] += quadrature_weight * batch.state_cost[interval, sample]
        for index in range(len(batch.input_limit)):
            input_weight, limit = batch.input_weight[index], batch.input_limit[index]
            coupling = batch.coupling[interval, sample, index]
            tau = compute_policy_argument(weights, coupling, input_weight, limit)
            command, input_cost = constrained_input(tau, input_weight, limit)
            batch.bellman_row[feature_count] += quadrature_weight * input_cost
            # Off-policy correction: subtract the effect of the applied input minus the policy's.
            applied_input = 0.5 * (
                batch.inputs[interval, max(sample - 1, 0), index]
                + batch.inputs[interval, min(sample, period_count - 1), index]
            )
            input_offset = applied_input - command
            for feature in range(feature_count):
                batch.bellman_row[feature] -= quadrature_weight * input_offset * coupling[feature]


@jit
def solve_normal_equations(batch: Any) -> None:
    """Set `solution` by Gaussian elimination. A positive definite matrix needs no pivoting.

    `batch` is any record with the workspace fields of `ExperienceBatch`.
    """
    matrix, size = batch.normal_equations, len(batch.solution)
    diagonal = batch.bellman_row  # reused, to avoid an allocation
    for row in range(size):
        diagonal[row] = matrix[row, row]
    for pivot in range(size):
        if not matrix[pivot, pivot] > _MIN_RELATIVE_PIVOT * diagonal[pivot]:
            matrix[pivot, pivot] = math.nan
        for row in range(pivot + 1, size):
            factor = matrix[pivot, row] / matrix[pivot, pivot]
            for column in range(row, size + 1):
                matrix[row, column] -= factor * matrix[pivot, column]
    for row in range(size - 1, -1, -1):
        residual = matrix[row, size]
        for column in range(row + 1, size):
            residual += matrix[row, column] * batch.solution[column]
        batch.solution[row] = -residual / matrix[row, row]
