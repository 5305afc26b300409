"""The prediction-error method, for a model of any vehicle.

Gusts and sensor noise reach the commands through the feedback, so least squares on a model's
equations is biased. The innovation ε of a Kalman filter for that model is independent of every
earlier command, so its likelihood is not. With a prior, and Huber's loss in its smooth form:

    minimise  Σ [c² √(1 + |ε(θ)|² / c²) + log det L(θ)] + ½ |(θ - θ₀) / σ₀|²

L is the factor by which ε was normalised. The optimiser is Levenberg-Marquardt. The loss limits
the influence of an outlier. One that removed it would discard a calm flight's manoeuvres, since a
model's own errors are largest there.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import lsq_linear

_OUTLIER_THRESHOLD = 4.0  # c; the norm of three standard normals exceeds it once in a thousand
_DIFFERENCE_STEP = 1e-6  # in prior standard deviations
_MAX_STEP = 1.0  # likewise
_COST_TOLERANCE = 0.5  # a step of 1 standard deviations
_DAMPINGS = (0.0, 1e-5, 1e-4, 1e-3, 1e-2, 0.1, 1.0, 30.0)  # relative to the information's diagonal
_JACKKNIFE_BLOCK_COUNT = 30

# Maps θ to the normalised innovations, with a column for each output, and to log det L.
Predictor = Callable[[np.ndarray], tuple[np.ndarray, float]]


class Prior(NamedTuple):
    """A normal distribution within bounds. A standard deviation of 0 fixes a parameter."""

    mean: np.ndarray
    standard_deviation: np.ndarray
    lower_bound: np.ndarray
    upper_bound: np.ndarray

    def fix_parameters(self, indices: Sequence[int]) -> "Prior":
        """Return a prior under which the parameters at `indices` keep their starting values."""
        deviations = self.standard_deviation.copy()
        deviations[list(indices)] = 0.0
        return self._replace(standard_deviation=deviations)


class PredictionErrorProblem:
    """The fit of the parameters that `prior` leaves free."""

    def __init__(self, predictor: Predictor, prior: Prior) -> None:
        self._predictor, self._prior = predictor, prior
        self._indices = np.flatnonzero(prior.standard_deviation)
        self._scales = prior.standard_deviation[self._indices]

    def compute_cost(self, values: np.ndarray) -> float:
        """Return the negative log posterior of `values`, or inf if the model fails there."""
        innovations, log_determinant = self._predictor(values)
        cost = _OUTLIER_THRESHOLD**2 * np.sum(_compute_loss_ratios(innovations) - 1.0)
        cost += len(innovations) * log_determinant
        cost += 0.5 * np.sum(self._normalize(self._prior.mean, values) ** 2)
        return float(np.nan_to_num(cost, nan=np.inf))

    def minimize_cost(self, values: np.ndarray, max_iteration_count: int) -> np.ndarray:
        """Return the local optimum that is reached from `values`."""
        cost, first_damping = self.compute_cost(values), 0
        for _ in range(max_iteration_count if cost < np.inf else 0):
            (information,), (gradient,) = self._linearize_blocks(values, 1)
            if not np.isfinite(information).all():
                break
            information += np.eye(len(self._indices))
            gradient -= self._normalize(self._prior.mean, values)
            previous_cost = cost
            for index in range(first_damping, len(_DAMPINGS)):
                damped = information + _DAMPINGS[index] * np.diag(np.diag(information))
                trial = self._take_bounded_step(values, damped, gradient)
                if (trial_cost := self.compute_cost(trial)) < cost:
                    values, cost, first_damping = trial, trial_cost, max(index - 2, 0)
                    break
            # A damped step along a curved valley is short, however far the optimum is.
            if previous_cost - cost < _COST_TOLERANCE * (0.1 if index else 1.0):
                break
        return values

    def compute_covariance(self, values: np.ndarray) -> np.ndarray:
        """Return the covariance of the optimum `values`.

        Each variance is the larger of the inverse information's and of a jackknife's over blocks
        of rows. The jackknife's grows where the parts of a recording disagree.
        """
        informations, gradients = self._linearize_blocks(values, _JACKKNIFE_BLOCK_COUNT)
        information = informations.sum(axis=0) + np.eye(len(self._indices))
        gradients -= gradients.mean(axis=0)
        shifts = np.linalg.solve(information - informations, gradients[:, :, None])[:, :, 0]
        jackknife, covariance = shifts.T @ shifts, np.linalg.inv(information)
        scales = self._scales * np.sqrt(np.maximum(np.diag(jackknife) / np.diag(covariance), 1.0))
        full_covariance = np.zeros((len(values), len(values)))
        full_covariance[np.ix_(self._indices, self._indices)] = covariance * np.outer(
            scales, scales
        )
        return full_covariance

    def _normalize(self, target: np.ndarray, values: np.ndarray) -> np.ndarray:
        """Return the free parameters' distance from `values` to `target`, over σ₀."""
        return (target - values)[self._indices] / self._scales

    def _linearize_blocks(
        self, values: np.ndarray, block_count: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the Fisher information and the gradient of each block of rows, in units of σ₀."""
        innovations, log_determinant = self._predictor(values)
        (row_count, output_count), count = innovations.shape, len(self._indices)
        jacobian, slopes = np.empty((count, row_count, output_count)), np.empty(count)
        for position, (index, scale) in enumerate(zip(self._indices, self._scales)):
            trial = values.copy()
            trial[index] += _DIFFERENCE_STEP * scale
            jacobian[position], slopes[position] = self._predictor(trial)
        roots = _compute_loss_ratios(innovations)[:, None] ** -0.5  # of each row's weight
        jacobian -= innovations
        jacobian *= roots / _DIFFERENCE_STEP
        slopes = (slopes - log_determinant) / _DIFFERENCE_STEP
        informations, gradients = [], []
        blocks = np.array_split(jacobian, block_count, axis=1)
        for block, errors in zip(blocks, np.array_split(innovations * roots, block_count)):
            flat = block.reshape(count, -1)
            # A change of L scales ε, and has twice the information that Gauss-Newton gives it.
            scaling = np.einsum("ijk,jk->ik", block, errors)
            informations.append(flat @ flat.T + scaling @ scaling.T / max(len(errors), 1))
            gradients.append(scaling.sum(axis=1) + len(errors) * slopes)
        return np.array(informations), np.array(gradients)

    def _take_bounded_step(
        self, values: np.ndarray, information: np.ndarray, gradient: np.ndarray
    ) -> np.ndarray:
        eigenvalues, directions = np.linalg.eigh(information)
        roots = np.sqrt(np.maximum(eigenvalues, 1.0))  # only rounding makes one less
        bounds = (
            np.maximum(self._normalize(self._prior.lower_bound, values), -_MAX_STEP),
            np.minimum(self._normalize(self._prior.upper_bound, values), _MAX_STEP),
        )
        target = -gradient @ directions / roots
        step = lsq_linear((directions * roots).T, target, bounds, method="bvls").x
        trial = values.copy()
        trial[self._indices] += self._scales * step
        return trial


def _compute_loss_ratios(innovations: np.ndarray) -> np.ndarray:
    """Return √(1 + |ε|² / c²) for each row."""
    return np.sqrt(1.0 + np.einsum("ij,ij->i", innovations, innovations) / _OUTLIER_THRESHOLD**2)
