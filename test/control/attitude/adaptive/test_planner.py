"""The planner against the linear response of its documented law, and at its limits."""

import numpy as np
import pytest
from scipy import signal
from support.adaptive_law import create_record

from irl_control.control.attitude.adaptive.planner import (
    JERK_FRACTION,
    Plan,
    advance_plan,
    plan_jerk,
)

DT, BANDWIDTH = 0.001, 20.0  # s, and rad/s
TIMES = DT * np.arange(2500)
NO_LIMITS = (1e9, 1e9, 1e9)


def run_plan(targets, limits=NO_LIMITS, initial_angle=0.0):
    """Return the planned angle, rate, acceleration and jerk for each row of `targets`."""
    plan, motions = create_record(Plan), []
    plan["has_angle"], plan["motion"][0, 0] = 1, initial_angle
    for target in np.broadcast_to(targets, (len(TIMES), 4)):
        plan["target"][0] = target
        plan_jerk(plan, 0, BANDWIDTH, limits)
        motions.append(plan["motion"][0].copy())
        advance_plan(plan, 0, DT)
    return np.transpose(motions)


def test_a_small_step_gives_the_response_of_a_third_order_butterworth_filter():
    expected = signal.step(signal.butter(3, BANDWIDTH, analog=True), T=TIMES)[1]
    assert run_plan([0.01, 0.0, 0.0, 0.0])[0] / 0.01 == pytest.approx(expected, abs=0.01)


def test_a_moving_target_is_tracked_without_lag():
    frequency = 0.5 * BANDWIDTH
    targets = np.transpose(
        [0.1 * frequency**n * np.sin(frequency * TIMES + 0.5 * np.pi * n) for n in range(4)]
    )
    assert run_plan(targets)[0, 1000:] == pytest.approx(targets[1000:, 0], abs=2e-4)


@pytest.mark.parametrize("limits", [(1.0, 50.0, 600.0), (3.0, 20.0, 100.0), (3.0, 5.0, 600.0)])
def test_a_large_step_stays_within_the_limits_and_settles(limits):
    angle, rate, _, jerk = run_plan([1.0, 0.0, 0.0, 0.0], limits)
    assert np.abs(jerk).max() <= JERK_FRACTION * limits[2]
    assert rate.max() < 1.2 * limits[0]  # the rate loop has a damping of 0.7
    assert angle.max() < 1.05 and angle[-1] == pytest.approx(1.0, abs=1e-3)


def test_the_plan_takes_the_shorter_rotation_across_180_degrees():
    angle = run_plan([-3.1, 0.0, 0.0, 0.0], initial_angle=3.1)[0]
    assert angle[-1] == pytest.approx(2.0 * np.pi - 3.1)
