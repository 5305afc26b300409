"""The log of a balancer's run."""

from typing import Annotated

import numpy as np

from irl_control.jit import jit_inline
from irl_control.records import Record, create_dtype


class BalancerLogRow(Record):
    """The true state at one sample, and the command for that sample."""

    reference_position: float  # m
    position: float  # m
    tilt: float  # rad
    tilt_rate: float  # rad/s
    reference_turn_rate: float  # rad/s
    turn_rate: float  # rad/s
    mean_torques: Annotated[np.ndarray, 2]  # N m over the last period; 0 without coupled rotors
    command: Annotated[np.ndarray, 2]  # a `BalancerCommand`


LOG_DTYPE = create_dtype(BalancerLogRow)


@jit_inline
def log_state(rows: np.ndarray, index: int, plants: np.ndarray) -> None:
    """Copy the true state and the reference position of `plants[0]` into `rows[index]`."""
    row: BalancerLogRow = rows[index]
    plant = plants[0]
    row.reference_position = plant.reference_position
    row.position = plant.position
    row.tilt = plant.tilt
    row.tilt_rate = plant.rates_flu[1]
    row.reference_turn_rate = plant.setpoint_turn_rate
    row.turn_rate = plant.turn_rate
    for side in range(2):
        row.mean_torques[side] = plant.motors[side].mean_torque
