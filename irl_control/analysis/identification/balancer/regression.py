"""Robust two-stage least squares over `Windows`, with a jackknife for the uncertainty.

For y = X p + e with instruments Z and weights W, summed over the bands:

    p = (Σ Xᵀ W Z (Zᵀ W Z)⁻¹ Zᵀ W X)⁻¹ Σ Xᵀ W Z (Zᵀ W Z)⁻¹ Zᵀ W y

Feedback correlates X with e, which biases plain least squares, but Z precedes e.

A quantity is an array of replicates, so that arithmetic on it propagates its uncertainty:

1. The estimate.
2. Its value without each group of windows, for the random error.
3. Its value without each band, for a model that fits some frequencies better than others.
4. Its value after a step along each principal axis of the systematic error.

Backlash and stiction repeat in every manoeuvre, so their errors do not average out. At worst all of
e is correlated with one regressor, which bounds the bias by (Xᵀ W X)⁻¹ eᵀ W e. The covariance of
the systematic error is a fixed fraction of that bound.
"""

import numpy as np

from irl_control.analysis.identification.balancer.windows import (
    GROUP_COUNT,
    WINDOW_DURATIONS,
    Windows,
)
from irl_control.jit import jit

_BAND_COUNT = len(WINDOW_DURATIONS)
_STEP_COUNT = 16  # replicates for the systematic error: the regressors of two equations
# It is fitted, so that 95 % intervals hold on the realistic suite's draws 0 to 47.
_SYSTEMATIC_FRACTION = 0.04
_STUDENT_RATIO = 2.201 / 1.96  # of the 97.5 % quantiles: t with GROUP_COUNT - 1 degrees, and normal
_DEGREES_OF_FREEDOM = 3.0  # of the Student distribution of the errors
_OUTLIER_VARIANCE_RATIO = 12.0  # squared error / variance, at which a window's weight is a quarter
_VARIANCE_ITERATION_COUNT = 3
_RIDGE = 1e-10  # on a unit diagonal; sets the coefficient of an absent regressor to 0
_TINY = 1e-100


def compute_deviation(replicates: np.ndarray) -> float:
    """Return the standard deviation of the estimate `replicates[0]`."""
    differences = replicates[1:] - replicates[0]
    groups, bands, steps = np.split(differences, [GROUP_COUNT, GROUP_COUNT + _BAND_COUNT])
    variance = _STUDENT_RATIO**2 * (GROUP_COUNT - 1) * np.var(groups)
    return float(np.sqrt(variance + (_BAND_COUNT - 1) * np.var(bands) + np.sum(steps**2)))


@jit
def _sum_products(
    instruments: np.ndarray, columns: np.ndarray, weights: np.ndarray, cells: np.ndarray
) -> np.ndarray:
    """Return Zᵀ W `columns` for each value of `cells`."""
    sums = np.zeros((_BAND_COUNT * GROUP_COUNT, instruments.shape[1], columns.shape[1]))
    for window in range(len(weights)):
        cell_sums, values = sums[cells[window]], columns[window]
        for row in range(instruments.shape[1]):
            factor = weights[window] * instruments[window, row]
            for column in range(len(values)):
                cell_sums[row, column] += factor * values[column]
    return sums


def _solve_scaled(matrices: np.ndarray, right_sides: np.ndarray) -> np.ndarray:
    scales = 1.0 / np.sqrt(np.abs(np.diagonal(matrices, axis1=-2, axis2=-1))[..., None] + _TINY)
    scaled = scales * matrices * scales.swapaxes(-1, -2) + _RIDGE * np.eye(matrices.shape[-1])
    return scales * np.linalg.solve(scaled, scales * right_sides)


class Regression:
    """Iteratively reweighted: call `update` until the coefficients have settled.

    Within a band, an error's variance is a + b `noise_feature`, where a and b are estimated.
    """

    def __init__(
        self,
        windows: Windows,
        instruments: np.ndarray,
        prior_weights: np.ndarray | float = 1.0,
        noise_feature: np.ndarray | float = 0.0,
        first_step: int = 0,
    ) -> None:
        """Equations whose coefficients are combined need disjoint steps, from `first_step` on."""
        self._first_step = first_step
        self._bands, self._instruments = windows.band_indices, instruments
        self._cells = self._bands * GROUP_COUNT + windows.group_indices
        self._band_sizes = np.bincount(self._bands)
        self._prior_weights = prior_weights
        self._variance_terms = np.array(np.broadcast_arrays(1.0, noise_feature, self._bands)[:2])
        self._is_started = False
        self._normals, self._misfit = np.zeros(0), 0.0  # of the last `update`
        self.inlier_weights = np.ones(len(self._bands))  # near 0 for a push or a contact

    def update(
        self, target: np.ndarray, regressors: np.ndarray, errors: np.ndarray | None = None
    ) -> np.ndarray:
        """Return the replicates of each coefficient, as rows.

        `errors` are the residuals at the last coefficients, or None in the first iteration.
        """
        if errors is None:
            weights = 1.0 / (self._average_by_band(target**2) + _TINY)
        else:
            weights = self._update_weights(errors**2)
        columns = np.hstack([self._instruments, regressors, target[:, None]])
        weights = weights * self._prior_weights
        self._misfit = np.sum(weights * (target if errors is None else errors) ** 2)
        sums = _sum_products(self._instruments, columns, weights, self._cells)
        sums = sums.reshape(_BAND_COUNT, GROUP_COUNT, *sums.shape[1:])
        total = sums.sum(axis=1, keepdims=True)
        sums = np.concatenate([total, total - sums], axis=1)
        gram, cross = np.split(sums, [self._instruments.shape[1]], axis=-1)
        band_normals = cross.swapaxes(-1, -2) @ _solve_scaled(gram, cross)
        normals = band_normals.sum(axis=0)
        self._normals = np.concatenate([normals, normals[0] - band_normals[:, 0]])
        return self.solve()

    def solve(self, omitted_index: int | None = None) -> np.ndarray:
        """Return the result of the last `update`, or that without one of its regressors."""
        normals = self._normals.copy()
        if omitted_index is not None:
            normals[:, omitted_index] = normals[:, :, omitted_index] = 0.0
        matrices = normals[:, :-1, :-1]
        coefficients = _solve_scaled(matrices, normals[:, :-1, -1:])[..., 0].T
        scales = 1.0 / np.sqrt(np.abs(matrices[0].diagonal()) + _TINY)
        eigenvalues, axes = np.linalg.eigh(matrices[0] * np.outer(scales, scales))
        steps = axes * np.sqrt(_SYSTEMATIC_FRACTION * self._misfit / (np.abs(eigenvalues) + _RIDGE))
        steps *= (scales * (matrices[0].diagonal() > 0.0))[:, None]
        steps = np.pad(
            steps, ((0, 0), (self._first_step, _STEP_COUNT - self._first_step - len(steps)))
        )
        return np.hstack([coefficients, coefficients[:, :1] + steps])

    def _average_by_band(self, values: np.ndarray) -> np.ndarray:
        counts = self._band_sizes
        return np.repeat(np.add.reduceat(values, np.cumsum(counts) - counts) / counts, counts)

    def _update_weights(self, squared_errors: np.ndarray) -> np.ndarray:
        """Take multiplicative steps towards the variances of maximum likelihood."""
        terms = self._variance_terms
        if not self._is_started:
            scale = self._average_by_band(np.sqrt(squared_errors)) ** 2
            terms *= [scale / (self._average_by_band(term) + _TINY) for term in terms]
            self._is_started = True
        for _ in range(_VARIANCE_ITERATION_COUNT):
            variances = terms.sum(axis=0) + _TINY
            ratios = squared_errors / variances
            ratios *= (_DEGREES_OF_FREEDOM + 1.0) / (_DEGREES_OF_FREEDOM + ratios)
            for term in terms:
                fractions = term / variances
                term *= self._average_by_band(fractions * ratios) / (
                    self._average_by_band(fractions) + _TINY
                )
        variances = terms.sum(axis=0) + _TINY
        self.inlier_weights = (1.0 + squared_errors / (_OUTLIER_VARIANCE_RATIO * variances)) ** -2
        return self.inlier_weights / variances

    def fit(self, target: np.ndarray, regressors: np.ndarray, iteration_count: int) -> np.ndarray:
        """Return the result of `update` after `iteration_count` iterations on a linear model."""
        coefficients = self.update(target, regressors)
        for _ in range(iteration_count - 1):
            errors = compute_errors(target, regressors, coefficients[:, 0])
            coefficients = self.update(target, regressors, errors)
        return coefficients


def compute_errors(target: np.ndarray, regressors: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Return the residual of each window for the coefficients `values`."""
    return target - np.einsum("ij,j", regressors, values)
