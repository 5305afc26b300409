"""The aircraft's compiled closed loop."""

from typing import Annotated

import numpy as np

from irl_control.control.attitude.controller import step
from irl_control.jit import jit, jit_inline
from irl_control.plants.aircraft.plant import advance_period, get_setpoint, sense
from irl_control.plants.closed_loop import compile_closed_loop
from irl_control.records import Record, create_dtype


class AircraftLogRow(Record):
    """The true state at one sample, its attitude estimate, and the command for that sample."""

    setpoint: Annotated[np.ndarray, 3]  # roll, pitch and yaw, rad
    euler: Annotated[np.ndarray, 3]  # roll, pitch and yaw of FRD in NED, rad
    rates: Annotated[np.ndarray, 3]  # FRD, rad/s
    surfaces: Annotated[np.ndarray, 3]  # deflections, rad
    estimated_orientation: Annotated[np.ndarray, 4]  # FRD to NED; NaN in a gap
    command: Annotated[np.ndarray, 4]  # an `AircraftCommand`


LOG_DTYPE = create_dtype(AircraftLogRow)


@jit_inline
def log_state(rows: np.ndarray, index: int, plants: np.ndarray) -> None:
    """Copy the true state, the setpoint and the estimate of `plants[0]` into `rows[index]`."""
    row: AircraftLogRow = rows[index]
    plant = plants[0]
    for axis in range(3):
        row.setpoint[axis] = plant.setpoint[axis]
        row.euler[axis] = plant.euler[axis]
        row.rates[axis] = plant.rates_frd[axis]
        row.surfaces[axis] = plant.surfaces[axis]
    for element in range(4):
        row.estimated_orientation[element] = plant.imu.orientation[element]


_run_steps = compile_closed_loop(step, sense, get_setpoint, advance_period, log_state)


@jit
def run_steps(rows: np.ndarray, plants: np.ndarray, controllers: np.ndarray, dt: float) -> None:
    """Take one step of `dt` seconds for each row, unless the vehicle is lost first."""
    _run_steps(rows, plants, controllers, dt)
