"""The recent commands on a fixed time grid, so that a delay is independent of the loop rate."""

from typing import Annotated

import numpy as np

from irl_control.jit import jit
from irl_control.records import Record

# The balance command as sent, the same without friction compensation, its smoothed sign, and the
# steering command without friction compensation.
CHANNELS = ("command", "demand", "sign", "steering")
COMMAND, DEMAND, SIGN, STEERING = range(len(CHANNELS))
GRID_PERIOD = 0.001  # s
SLOT_COUNT = 128  # of the grid: more than the longest delay and the longest step together


class CommandHistory(Record):
    """A ring buffer of each channel's integral over time, so that means are exact."""

    integrals: Annotated[np.ndarray, SLOT_COUNT, len(CHANNELS)]  # at each grid point
    newest_index: int
    time_since_newest: float  # s
    totals: Annotated[np.ndarray, len(CHANNELS)]  # the integrals up to now


@jit
def restart_history(history: CommandHistory, values: tuple[float, ...]) -> None:
    """Fill the history with constant `values`."""
    history.newest_index, history.time_since_newest = 0, 0.0
    for channel in range(len(CHANNELS)):
        history.totals[channel] = history.integrals[0, channel] = 0.0
    push_command(history, values, SLOT_COUNT * GRID_PERIOD)


@jit
def push_command(history: CommandHistory, values: tuple[float, ...], dt: float) -> None:
    """Append the `values` that held for the last `dt` seconds."""
    history.time_since_newest += dt
    for channel in range(len(CHANNELS)):
        history.totals[channel] += dt * values[channel]
    while history.time_since_newest >= GRID_PERIOD:
        history.time_since_newest -= GRID_PERIOD
        history.newest_index = (history.newest_index + 1) % SLOT_COUNT
        for channel in range(len(CHANNELS)):
            integral_since_point = history.time_since_newest * values[channel]
            history.integrals[history.newest_index, channel] = (
                history.totals[channel] - integral_since_point
            )


@jit
def get_delayed_command(history: CommandHistory, channel: int, age: float, span: float) -> float:
    """Return a channel's mean over the `span` seconds that ended `age` seconds ago."""
    return (
        _interpolate_integral(history, channel, age)
        - _interpolate_integral(history, channel, age + span)
    ) / span


@jit
def _interpolate_integral(history: CommandHistory, channel: int, age: float) -> float:
    newest = history.integrals[history.newest_index, channel]
    if age < history.time_since_newest:
        total = history.totals[channel]
        return total + (newest - total) * age / history.time_since_newest
    slots = (age - history.time_since_newest) / GRID_PERIOD
    slot = history.newest_index - int(slots)
    newer = history.integrals[slot % SLOT_COUNT, channel]
    return newer + (slots - int(slots)) * (
        history.integrals[(slot - 1) % SLOT_COUNT, channel] - newer
    )
