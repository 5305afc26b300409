"""Rise time, overshoot and settling time of the response to each step of a setpoint."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from irl_control.vehicles.channels import Channel

RISE_START, RISE_END = 0.1, 0.9  # fractions of the step
SETTLING_BAND = 0.05  # likewise
MIN_HOLD_TIME = 0.5  # s for which the setpoint must be constant before and after a step
MAX_HOLD_TIME = 20.0  # s of each response that are measured
HOLD_TOLERANCE = 0.1  # fraction of the step; a larger change of the setpoint ends the response
MAX_INITIAL_ERROR = 0.5  # fraction of the step; a response must start near the old setpoint
MIN_SETTLED_FRACTION = 0.1  # of the hold time, which a settled response spends in the band
MAX_MEDIAN_STEPS, MAX_MEDIAN_POINTS = 100, 2000


class Step(NamedTuple):
    """One step of a setpoint, and the response to it."""

    time: float  # s
    size: float  # SI
    rise_time: float | None  # s from 10 % to 90 %; None if it never reaches 90 %
    overshoot: float  # fraction of the step
    settling_time: float | None  # s until it stays within the band; None if it never does
    elapsed_time: np.ndarray  # s since the step
    progress: np.ndarray  # the response, scaled to 0 at its start and 1 at the new setpoint


class StepResponse(NamedTuple):
    """The steps of one channel, and the response to a unit step that represents them."""

    unit_step: Step  # the median of `steps`, or an estimate if there are none
    steps: list[Step]


def find_steps(
    time: np.ndarray,
    setpoint: np.ndarray,
    measurement: np.ndarray,
    channel: Channel,
    disturbance_times: Sequence[float] = (),
) -> list[Step]:
    """Return the steps of `setpoint`. `time` has no gap, and `measurement` is finite.

    A response ends at the next step, or at the next of the sorted `disturbance_times` (s).
    """
    increments = channel.compute_difference(setpoint[1:], setpoint[:-1])
    starts = np.flatnonzero(np.abs(increments) >= channel.min_step) + 1
    ends = np.append(starts[1:], len(time))[: len(starts)]
    next_indices = np.searchsorted(disturbance_times, time[starts] + MIN_HOLD_TIME)
    next_disturbances = np.append(disturbance_times, np.inf)[next_indices]
    end_times = np.minimum(time[starts] + MAX_HOLD_TIME, next_disturbances)
    ends = np.minimum(ends, np.searchsorted(time, end_times))
    is_held = time[ends - 1] - time[starts] >= MIN_HOLD_TIME
    steps = []
    for start, end in zip(starts[is_held], ends[is_held]):
        size = float(increments[start - 1])
        tolerance = HOLD_TOLERANCE * abs(size)
        # The last increment of a moving stick is not a step.
        earlier = setpoint[np.searchsorted(time, time[start] - MIN_HOLD_TIME, "right") : start]
        if (np.abs(channel.compute_difference(earlier, setpoint[start - 1])) > tolerance).any():
            continue
        deviation = np.abs(channel.compute_difference(setpoint[start:end], setpoint[start]))
        rows = start + np.flatnonzero(np.logical_and.accumulate(deviation <= tolerance))
        if len(rows) < 2 or time[rows[-1]] - time[start] < MIN_HOLD_TIME:
            continue
        error = channel.compute_difference(measurement[rows], setpoint[start])
        error = np.unwrap(error) if channel.wraps else error
        if abs(error[0] + size) <= MAX_INITIAL_ERROR * abs(size):
            response = _trim_disturbance(time[rows] - time[start], 1 - error / error[0])
            steps.append(measure_step(float(time[start]), size, *response))
    return steps


def _trim_disturbance(
    elapsed_time: np.ndarray, progress: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """End a response before an error that exceeds the step, long after it reached the setpoint."""
    error = progress - 1.0
    has_arrived = np.abs(error) <= SETTLING_BAND
    has_arrived[:-1] |= error[:-1] * error[1:] < 0.0  # a crossing between two samples
    if len(arrival_rows := np.flatnonzero(has_arrived)):
        last_arrival_row = np.maximum.accumulate(has_arrived * np.arange(len(error)))
        is_late = elapsed_time[last_arrival_row] >= elapsed_time[arrival_rows[0]] + MIN_HOLD_TIME
        if (is_disturbed := is_late & (np.abs(error) > 1.0)).any():
            end = last_arrival_row[np.argmax(is_disturbed)] + 1
            return elapsed_time[:end], progress[:end]
    return elapsed_time, progress


def compute_median_step(steps: list[Step]) -> Step:
    """Return the median of the responses, in which gusts and noise do not appear as overshoot."""
    steps = steps[:: -(-len(steps) // MAX_MEDIAN_STEPS)]
    grids = sorted((step.elapsed_time for step in steps), key=lambda times: times[-1])
    grid = grids[len(steps) // 2]
    elapsed_time = np.append(0.0, grid[1 :: -(-len(grid) // MAX_MEDIAN_POINTS)])
    curves = [
        np.interp(elapsed_time, step.elapsed_time, step.progress, right=np.nan) for step in steps
    ]
    progress = np.nanmedian(curves, axis=0)
    progress[0] = 0.0
    return measure_step(0.0, 1.0, elapsed_time, progress)


def measure_step(time: float, size: float, elapsed_time: np.ndarray, progress: np.ndarray) -> Step:
    """Return a `Step` with the rise time, overshoot and settling time of `progress`."""

    def interpolate_crossing(values: np.ndarray, row: int, level: float) -> float:
        fraction = (level - values[row]) / (values[row + 1] - values[row])
        return float(elapsed_time[row] + fraction * (elapsed_time[row + 1] - elapsed_time[row]))

    rise_time = settling_time = None
    if progress.max() >= RISE_END:
        start, end = (
            interpolate_crossing(progress, int(np.argmax(progress >= level)) - 1, level)
            for level in (RISE_START, RISE_END)
        )
        rise_time = end - start
    error = np.abs(progress - 1.0)
    last_unsettled_row = np.flatnonzero(error > SETTLING_BAND)[-1]
    if elapsed_time[last_unsettled_row] < (1.0 - MIN_SETTLED_FRACTION) * elapsed_time[-1]:
        settling_time = interpolate_crossing(error, last_unsettled_row, SETTLING_BAND)
    overshoot = max(float(progress.max()) - 1.0, 0.0)
    return Step(time, size, rise_time, overshoot, settling_time, elapsed_time, progress)
