"""The control allocation against NumPy's and SciPy's least squares."""

import numpy as np
import pytest
from scipy.optimize import lsq_linear
from support.adaptive_law import create_record

from irl_control.control.attitude.adaptive.allocation import (
    AllocationProblem,
    solve_control_allocation,
)
from irl_control.control.attitude.flight import PITCH, ROLL, YAW

NO_BOUND = np.full(3, 1e3)  # rad/s
DROPPED_AXES = [(ROLL, PITCH, YAW), (YAW, PITCH, YAW)]  # the results of `select_dropped_axes`


def draw_effectiveness(generator):
    """Return E, 1/s², in which each surface acts mainly on its own axis."""
    return (np.eye(3) + generator.uniform(-0.3, 0.3, (3, 3))) * [150.0, -100.0, -40.0]


def solve_allocation(effectiveness, demand, bounds, dropped_axes=DROPPED_AXES[0], weight=0.0):
    problem = create_record(AllocationProblem)
    problem["effectiveness"], problem["demand"] = effectiveness, demand
    problem["lower_bound"], problem["upper_bound"] = bounds
    problem["dropped_axes"], problem["effort_weight"] = dropped_axes, weight
    return np.array(solve_control_allocation(problem))


def test_without_saturation_the_rates_are_the_weighted_least_squares_solution():
    generator = np.random.default_rng(0)
    for _ in range(100):
        effectiveness, demand = draw_effectiveness(generator), generator.normal(0.0, 100.0, 3)
        weight = generator.uniform(0.0, 5e3, 3) * generator.integers(2, size=3)
        matrix = np.vstack([effectiveness, np.diag(np.sqrt(weight))])
        expected = np.linalg.lstsq(matrix, [*demand, 0.0, 0.0, 0.0])[0]
        rates = solve_allocation(effectiveness, demand, (-NO_BOUND, NO_BOUND), weight=weight)
        assert rates == pytest.approx(expected, abs=1e-4 * np.linalg.norm(expected))


def test_without_a_rudder_the_rates_are_the_minimum_norm_solution():
    generator = np.random.default_rng(1)
    for _ in range(100):
        effectiveness = draw_effectiveness(generator) * np.outer([1, 1, 0], [1, 1, 0])
        demand = generator.normal(0.0, 100.0, 3)
        rates = solve_allocation(effectiveness, demand, (-NO_BOUND, NO_BOUND))
        assert rates == pytest.approx(np.linalg.lstsq(effectiveness, demand)[0], abs=1e-5)


@pytest.mark.parametrize("surface", range(3))
@pytest.mark.parametrize("dropped_axes", DROPPED_AXES)
def test_a_saturated_surface_affects_only_the_dropped_demand(surface, dropped_axes):
    generator = np.random.default_rng(2)
    for _ in range(20):
        effectiveness = draw_effectiveness(generator)
        effectiveness[ROLL, YAW] = 30.0  # so that the rudder can replace the aileron
        unbounded_rates = generator.uniform(1.0, 3.0, 3) * generator.choice([-1, 1], 3)
        demand, bound = effectiveness @ unbounded_rates, NO_BOUND.copy()
        bound[surface] = 0.5
        # A weight near 0 makes the dropped demand the last priority.
        weights = np.where(np.arange(3) == dropped_axes[surface], 1e-4, 1.0)
        expected = lsq_linear(
            weights[:, None] * effectiveness, weights * demand, (-bound, bound), method="bvls"
        ).x
        rates = solve_allocation(effectiveness, demand, (-bound, bound), dropped_axes)
        assert rates == pytest.approx(expected, abs=1e-3 * np.linalg.norm(expected))


@pytest.mark.parametrize("dropped_axes", DROPPED_AXES)
def test_the_rates_are_finite_when_every_demand_is_dropped_without_a_rudder(dropped_axes):
    bounds = (-np.ones(3), np.ones(3))
    rates = solve_allocation(np.diag([150.0, -100.0, 0.0]), [1e4, 1e4, 1e4], bounds, dropped_axes)
    assert rates == pytest.approx([1.0, -1.0, 0.0])


@pytest.mark.parametrize("has_axis", [(1, 1, 1), (1, 1, 0), (0, 1, 1), (0, 0, 0)])
@pytest.mark.parametrize("dropped_axes", DROPPED_AXES)
def test_the_rates_are_finite_and_within_their_bounds(has_axis, dropped_axes):
    generator = np.random.default_rng(3)
    for _ in range(250):
        scale = 10.0 ** generator.uniform(-3.0, 1.5)
        effectiveness = scale * draw_effectiveness(generator) * np.outer(has_axis, has_axis)
        demand = generator.normal(size=3) * 10.0 ** generator.uniform(-2.0, 5.0, 3)
        lower, upper = np.sort(generator.uniform(-5.0, 5.0, (2, 3)), axis=0)  # may exclude 0
        rates = solve_allocation(effectiveness, demand, (lower, upper), dropped_axes)
        assert ((lower - 1e-8 <= rates) & (rates <= upper + 1e-8)).all()  # false for NaN
