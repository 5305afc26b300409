"""Recovers when samples were taken: of an IMU stamped on arrival, and of slower joint states."""

import math

from irl_control.control.filters import step_low_pass
from irl_control.jit import jit_inline
from irl_control.records import Record

BURST_FRACTION = 0.3  # of the mean interval; jitter and dropped samples leave longer intervals
AVERAGING_TIME = 1.0  # s; many bursts, and also how long one burst marks the stamps as unreliable
MAX_WHEEL_PERIOD = 0.05  # s; joint states at 20 Hz, the slowest that can balance a robot


class ImuTimingState(Record):
    """The mean interval between IMU samples."""

    total_time: float  # s; this and `sample_count` leak with AVERAGING_TIME
    sample_count: float
    burst_time_remaining: float  # s
    period: float  # s
    has_whole_burst: bool


class WheelTimingState(Record):
    """When the wheels' last values were measured."""

    interval: float  # s since the previous measurement if this sample has a new one, or else 0
    age: float  # s by which the values precede the IMU's
    period: float  # s, the shortest interval between two changes of the values
    time_since_change: float  # s
    time_since_measurement: float  # s


@jit_inline
def regularize_interval(state: ImuTimingState, dt: float) -> float:
    """Return `dt` (s), or the mean interval while samples come in bursts with arrival stamps."""
    is_in_burst = dt * state.sample_count < BURST_FRACTION * state.total_time
    if not (is_in_burst and state.has_whole_burst):
        # Only the start of a burst ends a whole number of them.
        state.has_whole_burst = bool(state.burst_time_remaining) and not is_in_burst
        state.period = (state.total_time + dt * is_in_burst) / (state.sample_count + is_in_burst)
    state.total_time = step_low_pass(state.total_time, 0.0, 1.0 / AVERAGING_TIME, dt) + dt
    state.sample_count = step_low_pass(state.sample_count, 0.0, 1.0 / AVERAGING_TIME, dt) + 1.0
    state.burst_time_remaining = (
        AVERAGING_TIME if is_in_burst else max(state.burst_time_remaining - dt, 0.0)
    )
    return state.period if state.burst_time_remaining else dt


@jit_inline
def update_wheel_timing(
    state: WheelTimingState, has_changed: bool, reported_age: float, dt: float
) -> None:
    """Decide whether the wheels' values are a new measurement. `reported_age` (s) may be NaN.

    Without an age, repeated values are new once `period` has passed: the wheels stand still.
    """
    state.time_since_change += dt
    state.time_since_measurement += dt
    if has_changed:
        period = min(state.time_since_change, MAX_WHEEL_PERIOD)
        state.period = min(period, state.period) if state.period else period
        state.time_since_change = 0.0
    if math.isfinite(reported_age):
        is_new = has_changed or reported_age < state.age + 0.5 * dt
        state.age = min(max(reported_age, -MAX_WHEEL_PERIOD), MAX_WHEEL_PERIOD)
    else:
        is_new = has_changed or state.time_since_measurement > state.period - 0.5 * dt
        state.age = 0.0 if is_new else state.time_since_measurement
    state.interval = state.time_since_measurement if is_new else 0.0
    if is_new:
        state.time_since_measurement = 0.0
