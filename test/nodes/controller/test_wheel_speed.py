"""The balance node's wheel speed, for a driver that publishes only angles."""

import math

import numpy as np
import pytest

from irl_control.nodes.controller.wheel_buffer import WheelBuffer

PERIOD = 5_000_000  # ns


def compute_speeds(stamps, angles):
    wheel = WheelBuffer("left_wheel", 1.0)
    return np.array([wheel.compute_speed(*row) for row in zip(stamps.tolist(), angles.tolist())])


@pytest.mark.parametrize(
    ("low", "width"), [(0.0, math.tau), (-math.pi, math.tau), (-math.tau, 2.0 * math.tau)]
)
@pytest.mark.parametrize("peak_speed", [5.0, 900.0])  # the latter turns over π in one period
def test_speed_is_continuous_across_wraps(low, width, peak_speed):
    stamps = PERIOD * np.arange(1, 2000)
    angles = peak_speed * (1.0 - np.cos(1e-9 * stamps))
    speeds = compute_speeds(stamps, (angles - low) % width + low)
    assert speeds[1:] == pytest.approx(np.diff(angles) / (1e-9 * PERIOD), abs=1e-6)


@pytest.mark.parametrize(("angle_step", "clock_step"), [(-8.0, 0), (0.0, 10**9), (0.0, -(10**9))])
def test_counter_restart_or_clock_step_gives_one_missing_speed(angle_step, clock_step):
    indices = np.arange(300, 500)
    is_after = indices >= 400
    stamps = PERIOD * indices + clock_step * is_after
    angles = 0.02 * indices + angle_step * is_after
    speeds = compute_speeds(stamps, angles)
    assert np.flatnonzero(np.isnan(speeds)).tolist() == [0, 100]
    assert speeds[~np.isnan(speeds)] == pytest.approx(4.0)
