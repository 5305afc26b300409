"""The shared steps of the Kalman filters."""

import numpy as np
import pytest

from irl_control.estimation.kalman import project_covariance, update_covariance


@pytest.mark.parametrize("gain_fraction", [0.0, 0.3, 1.0])
def test_a_partial_kalman_update_keeps_the_true_covariance(gain_fraction):
    rng = np.random.default_rng(3)
    root, row, gains = rng.normal(size=(5, 5)), rng.normal(size=5), np.zeros(5)
    before = root @ root.T
    after = before.copy()
    update_covariance(after, gains, project_covariance(after, row, gains) + 0.5, 3, gain_fraction)
    optimal = before @ row / (row @ before @ row + 0.5)
    assert gains == pytest.approx(optimal * [1, 1, 1, gain_fraction, gain_fraction])
    transition = np.eye(5) - np.outer(gains, row)  # Joseph's form holds for any gain
    assert after == pytest.approx(transition @ before @ transition.T + 0.5 * np.outer(gains, gains))
