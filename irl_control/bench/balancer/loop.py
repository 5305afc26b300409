"""The balancer's compiled closed loop."""

import numpy as np

from irl_control.bench.balancer.log import log_state
from irl_control.control.balance.controller import step
from irl_control.jit import jit
from irl_control.plants.balancer.plant import advance_period, get_setpoint
from irl_control.plants.balancer.sensors import get_measurement
from irl_control.plants.closed_loop import compile_closed_loop

_run_steps = compile_closed_loop(step, get_measurement, get_setpoint, advance_period, log_state)


@jit
def run_steps(rows: np.ndarray, plants: np.ndarray, controllers: np.ndarray, dt: float) -> None:
    """Take one step of `dt` seconds for each row, unless the vehicle is lost first."""
    _run_steps(rows, plants, controllers, dt)
