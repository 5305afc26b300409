"""A model of the servos: a first-order lag, and a ring buffer of its output for the delay."""

import math
from typing import Annotated

import numpy as np

from irl_control.arithmetic import add_scaled, store_values, to_vector
from irl_control.control.filters import compute_low_pass_alpha
from irl_control.jit import jit, jit_inline
from irl_control.records import Record, create_dtype
from irl_control.signals import Vector

_MIN_INTERVAL = 1.9e-3  # s; faster loops overwrite the newest row, so that the rows span a delay


class DelayLine(Record):
    """The history of three signals, such as the deflections that arrive after a delay."""

    position: Annotated[np.ndarray, "row_count", 3]
    interval: Annotated[np.ndarray, "row_count"]  # s since the previous row
    newest_index: int  # of the row with the present value


def create_delay_line_dtype(max_delay: float) -> np.dtype:
    """Return the layout of a `DelayLine` that spans `max_delay` seconds at any sample rate."""
    return create_dtype(DelayLine, row_count=1 << math.ceil(math.log2(max_delay / _MIN_INTERVAL)))


@jit
def fill_delay_line(line: DelayLine, position: Vector) -> None:
    """Set the whole history to `position`."""
    for row in range(len(line.interval)):
        store_values(line.position[row], position)
        line.interval[row] = _MIN_INTERVAL


@jit_inline
def push_position(line: DelayLine, position: Vector, dt: float) -> None:
    """Append `position`, `dt` seconds after the last one."""
    row = line.newest_index
    if line.interval[row] >= _MIN_INTERVAL:
        row = line.newest_index = (row + 1) % len(line.interval)
        line.interval[row] = 0.0
    line.interval[row] += dt
    store_values(line.position[row], position)


@jit
def get_delayed_position(line: DelayLine, delay: float) -> Vector:
    """Return the value of `delay` seconds ago, by linear interpolation."""
    row, row_count = line.newest_index, len(line.interval)
    for _ in range(row_count - 2):
        if delay <= line.interval[row]:
            break
        delay -= line.interval[row]
        row = (row - 1) % row_count
    newer, older = to_vector(line.position[row]), to_vector(line.position[(row - 1) % row_count])
    return add_scaled(newer, add_scaled(older, newer, -1.0), min(delay / line.interval[row], 1.0))


@jit_inline
def step_servo_lag(position: Vector, command: Vector, lag: float, dt: float) -> Vector:
    """Return `position` after `dt` (s) with `command` held. `lag` is the time constant, s."""
    alpha = compute_low_pass_alpha(1.0 / lag, dt)
    return add_scaled(position, add_scaled(command, position, -1.0), alpha)
