"""`FlightLog`: the tables and parameters of a log, and what the readers of each format share."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from irl_control.jit import jit

PX4, ARDUPILOT = "PX4", "ArduPilot"
MAX_REORDER_INTERVAL = 1.0  # s; a larger backward step of a timestamp is reported as damage
MAX_TIMESTAMP = 4e9  # s; beyond both the time since boot and the Unix time


class Table(NamedTuple):
    """The messages of one topic or message type, and of one instance."""

    name: str
    instance: int
    time: np.ndarray  # s since boot, strictly increasing
    columns: dict[str, np.ndarray]  # by field name, in the file's numeric types


@dataclass
class FlightLog:
    """The requested tables of a log. None of them is empty."""

    path: Path
    autopilot: str  # `PX4` or `ARDUPILOT`
    firmware: str = ""  # such as "PX4 1.17.0" or "ArduPlane V4.5.7", if the log states it
    version: tuple[int, ...] = ()  # PX4's major, minor and patch number, if the log states them
    parameters: dict[str, float] = field(default_factory=dict)  # at the start
    tables: dict[tuple[str, int], Table] = field(default_factory=dict)  # by name and instance
    problems: list[str] = field(default_factory=list)  # the parts that could not be read
    # The problem of a log that ends within a message, but with a whole block. The logger writes
    # blocks until the power is off, so it is normal if the aircraft has landed.
    power_off_problem: str = ""

    def add_table(self, table: Table) -> None:
        """Add `table`, without the rows whose timestamps are invalid, repeated or out of order."""
        rows = np.flatnonzero((table.time >= 0.0) & (table.time < MAX_TIMESTAMP))
        min_interval = np.diff(table.time[rows]).min(initial=np.inf)
        if len(rows) < len(table.time) or min_interval < -MAX_REORDER_INTERVAL:
            self.problems.append(f"{self.path.name} has damaged timestamps in {table.name}")
        if min_interval <= 0.0:
            rows = rows[_find_longest_increasing_subsequence(table.time[rows])]
        if 0 < len(rows) < len(table.time):
            columns = {name: values[rows] for name, values in table.columns.items()}
            table = table._replace(time=table.time[rows], columns=columns)
        if len(rows):
            self.tables[table.name, table.instance] = table

    def report_unread_bytes(self, start: np.ndarray, end: np.ndarray, file_size: int) -> None:
        """Add a problem for the bytes that are in none of the ranges from `start` to `end`."""
        gap_sizes = start[1:] - end[:-1]
        if gap_sizes.any():
            self.problems.append(
                f"{self.path.name} is damaged: skipped {gap_sizes.sum()} bytes in "
                f"{np.count_nonzero(gap_sizes)} range(s), from byte {end[:-1][gap_sizes > 0][0]}"
            )
        if end[-1] < file_size:
            self.problems.append(
                f"{self.path.name} is truncated: its last {file_size - end[-1]} byte(s) are not "
                "a whole message"
            )


def gather_records(data: np.ndarray, offsets: np.ndarray, dtype: np.dtype) -> np.ndarray:
    """Return the value of type `dtype` at each of `offsets` in the bytes `data`."""
    if not len(offsets):
        return np.empty(0, dtype)
    return sliding_window_view(data, dtype.itemsize)[offsets].view(dtype)[:, 0]


@jit
def _find_longest_increasing_subsequence(values: np.ndarray) -> np.ndarray:
    """Return its indices, in O(n log n). A running maximum would drop all after one outlier."""
    previous = np.empty(len(values), np.int64)
    # The smallest last element of a subsequence of each length, and its index.
    tails, tail_indices = np.empty(len(values)), np.empty(len(values), np.int64)
    length = 0
    for index in range(len(values)):
        rank = np.searchsorted(tails[:length], values[index])
        if rank == length or values[index] < tails[rank]:
            previous[index] = tail_indices[rank - 1] if rank else -1
            tails[rank], tail_indices[rank] = values[index], index
            length = max(length, rank + 1)
    for rank in range(length - 1, 0, -1):
        tail_indices[rank - 1] = previous[tail_indices[rank]]
    return tail_indices[:length]
