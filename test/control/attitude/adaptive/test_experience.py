"""The fit of the Bellman error's excess, on synthetic intervals of a known linear system."""

import numpy as np
import pytest
from scipy.linalg import expm
from support.adaptive_law import create_record

from irl_control.control.attitude.adaptive.experience import (
    MIN_SIGNIFICANCE,
    Experience,
    complete_interval,
    extend_interval,
    fit_bellman_excess,
)
from irl_control.learning.features import QuadraticFeatures

VALUE_MATRIX = np.array([[2.0, 2.0, 1.0], [2.0, 3.0, 2.0], [1.0, 2.0, 2.0]])
WEIGHTS = QuadraticFeatures(3).compute_weights(VALUE_MATRIX)
GAINS, MODEL_DYNAMICS = (1.0, 2.0, 2.0), (-0.5, -0.2)
DURATION, STEP_COUNT = 0.4, 40


def compute_transition(dynamics, effectiveness=1.0):
    """Return the closed loop's exact transition matrix over one interval."""
    damping, stiffness = dynamics
    last_row = np.array([0.0, stiffness, damping]) - effectiveness * np.array(GAINS)
    return expm(DURATION * np.array([[0.0, 1.0, 0.0], [0.0, 0.0, 1.0], last_row]))


def fit_intervals(transition, noise, interval_count=1000):
    experience, generator = create_record(Experience), np.random.default_rng(0)
    for start in generator.normal(size=(interval_count, 3)):
        experience["duration"] = np.nan  # discards the jump to `start`
        complete_interval(experience, tuple(start), WEIGHTS)
        for _ in range(STEP_COUNT):
            extend_interval(experience, MODEL_DYNAMICS, GAINS, DURATION / STEP_COUNT)
        end = transition @ start + generator.normal(0.0, noise, 3)
        complete_interval(experience, tuple(end), WEIGHTS)
    fit_bellman_excess(experience, WEIGHTS)
    return experience


@pytest.mark.parametrize(
    ("dynamics", "effectiveness"), [((-2.5, -1.5), 1.0), (MODEL_DYNAMICS, 0.3)]
)
def test_the_fit_recovers_the_excess_of_a_known_model_error(dynamics, effectiveness):
    model, truth = compute_transition(MODEL_DYNAMICS), compute_transition(dynamics, effectiveness)
    experience = fit_intervals(truth, noise=0.01)
    # With x̂' = Φ x and w = ΔΦ x, the excess is 2 xᵀ Φᵀ P ΔΦ x / T.
    product = model.T @ VALUE_MATRIX @ (truth - model) / DURATION
    expected = QuadraticFeatures(3).compute_weights(product + product.T)
    # χ² of a perfect fit is the weighted number of intervals.
    expected *= 1.0 - MIN_SIGNIFICANCE / experience["total_weight"]
    # The policy is held over each of the steps, which is an error of first order.
    assert experience["solution"] == pytest.approx(expected, abs=0.05 * np.abs(expected).max())


def test_the_fit_is_zero_for_a_correct_model_in_noise():
    experience = fit_intervals(compute_transition(MODEL_DYNAMICS), noise=0.3)
    assert experience["total_weight"] > MIN_SIGNIFICANCE
    assert not experience["solution"].any()


def test_the_fit_is_zero_without_intervals():
    assert not fit_intervals(np.eye(3), noise=0.0, interval_count=0)["solution"].any()
