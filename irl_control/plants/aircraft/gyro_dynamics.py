"""A structural mode and the gyro's low-pass filter of one body axis, as one linear system.

    mode:    η'' + 2 ζ ω η' + ω² η = residue × effectiveness × deflection
    filter:  y'' + √2 ωc y' + ωc² y = ωc² (rigid rate + η')

The discretisation is exact for inputs that are linear within a substep, at any frequency.
"""

import math
from typing import Annotated

import numpy as np

from irl_control.jit import jit_inline
from irl_control.records import Record

MODE_ANGLE, MODE_RATE, FILTER_OUTPUT, FILTER_SLOPE = range(4)  # indices of `GyroAxis.state`


class GyroAxis(Record):
    """The inputs are the mode's forcing, rad/s², and the rigid body's rate, rad/s."""

    state: Annotated[np.ndarray, 4]  # η, η', y, y'
    # Columns: `state`, the inputs at the start of a substep, and their changes during it.
    transition: Annotated[np.ndarray, 4, 8]
    forcing_gain: float  # residue × effectiveness / dynamic pressure, 1/(s² Pa)
    rigid_rate: float  # rad/s, at the end of the last substep


def compute_transition(mode_hz: float, damping: float, cutoff_hz: float, dt: float) -> np.ndarray:
    """Return `GyroAxis.transition` for a substep of `dt` s. A frequency of 0 omits that part."""
    from scipy.linalg import expm  # slow to import, and most scenarios do not need it

    mode, cutoff = math.tau * mode_hz, math.tau * cutoff_hz
    system = np.zeros((8, 8))
    if mode:
        system[MODE_ANGLE, MODE_RATE] = 1.0
        system[MODE_RATE, :5] = (-(mode**2), -2.0 * damping * mode, 0.0, 0.0, 1.0)
    system[FILTER_OUTPUT, FILTER_SLOPE] = 1.0
    system[FILTER_SLOPE, 1:6] = (cutoff**2, -(cutoff**2), -math.sqrt(2.0) * cutoff, 0.0, cutoff**2)
    system[4, 6] = system[5, 7] = 1.0 / dt
    return expm(system * dt)[:4]


@jit_inline
def step_gyro_axis(axis: GyroAxis, forcing: tuple[float, float], rigid_rate: float) -> None:
    """Advance by a substep. `forcing` is at its start and end, and `rigid_rate` at its end."""
    state = axis.state
    values = (
        state[0], state[1], state[2], state[3],
        forcing[0], axis.rigid_rate, forcing[1] - forcing[0], rigid_rate - axis.rigid_rate,
    )  # fmt: skip
    for row in range(4):
        total = 0.0
        for column in range(8):
            total += axis.transition[row, column] * values[column]
        state[row] = total
    axis.rigid_rate = rigid_rate
