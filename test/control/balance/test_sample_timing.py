"""The recovery of sample times, from arrival stamps and from repeated joint states."""

import math

import numpy as np
import pytest

from irl_control.control.balance.sample_timing import (
    ImuTimingState,
    WheelTimingState,
    regularize_interval,
    update_wheel_timing,
)
from irl_control.records import create_dtype


def regularize_intervals(intervals):
    state = np.zeros(1, create_dtype(ImuTimingState))[0]
    return np.array([regularize_interval(state, dt) for dt in intervals])


@pytest.mark.parametrize("period", [0.001, 0.0025, 0.005])
def test_arrival_stamps_in_bursts_give_the_true_period(period):
    arrivals = 0.016 * np.ceil(period * np.arange(1, 2000) / 0.016) + 2e-5 * np.arange(1999)
    intervals = regularize_intervals(np.diff(arrivals))
    assert intervals[round(1.0 / period) :] == pytest.approx(period + 2e-5, rel=0.02)


def test_jitter_and_dropped_samples_pass_unchanged():
    generator = np.random.default_rng(0)
    stamps = 0.005 * np.arange(2000) + generator.uniform(0.0, 0.002, 2000)
    intervals = np.diff(stamps[generator.random(2000) > 0.05])
    assert (regularize_intervals(intervals) == intervals).all()


@pytest.mark.parametrize("is_age_known", [False, True])
def test_slow_joint_states_are_new_once_in_their_period_even_at_rest(is_age_known):
    state, dt = np.zeros(1, create_dtype(WheelTimingState))[0], 0.005
    for index in range(1, 80):
        age, is_moving = dt * (index % 4), index < 40
        update_wheel_timing(state, is_moving and not age, age if is_age_known else math.nan, dt)
        if index >= 8:
            assert state["interval"] == pytest.approx(0.0 if age else 0.02)
            assert state["age"] == pytest.approx(age)
