"""The control rate and its substeps, pure delay, and first-order lag."""

import math

import numpy as np

from irl_control.configuration.parameters import Parameter
from irl_control.jit import jit_inline
from irl_control.records import Record

RATE_RANGE = (20.0, 2000.0)  # Hz
DELAY_RANGE = (0.0, 0.1)  # s
DELAY_LINE_LENGTH = 256  # rows, one per period; exceeds the maximum delay at the maximum rate
TIME_TOLERANCE = 1e-9  # s; times that differ by less are equal, apart from rounding errors


class LagCoefficients(Record):
    """The fraction of its input error that a first-order lag removes in one substep."""

    end_fraction: float  # at the end of the substep
    mean_fraction: float  # averaged over the substep


def declare_rate(default: float) -> Parameter:
    """Return the scenario parameter `rate`, Hz."""
    return Parameter(
        "rate", default, "Frequency of samples and commands.", "Hz", RATE_RANGE, live=False
    )


def count_substeps(rate: float, max_substep_dt: float) -> int:
    """Return the fewest equal substeps, of at most `max_substep_dt` s, in 1 / `rate` s."""
    return math.ceil(1.0 / (rate * max_substep_dt) - 1e-9)


def compute_lag_coefficients(time_constant: float, dt: float) -> tuple[float, float]:
    """Return the fields of `LagCoefficients`, exact for an input that is constant for `dt` s."""
    end_fraction = -math.expm1(-dt / time_constant) if time_constant else 1.0
    return end_fraction, 1.0 - end_fraction * time_constant / dt


@jit_inline
def read_delay_line(delay_line: np.ndarray, row: int, older_fraction: float, column: int) -> float:
    """Interpolate `column` of a ring buffer: `row` at `older_fraction` = 0, `row` - 1 at 1."""
    newer = delay_line[row % len(delay_line), column]
    return newer + older_fraction * (delay_line[(row - 1) % len(delay_line), column] - newer)
