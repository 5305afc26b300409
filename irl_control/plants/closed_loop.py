"""The closed loop of a plant and a controller, in Python and as compiled code."""

from collections.abc import Callable, Iterator
from typing import Any, Protocol

import numpy as np

from irl_control.jit import jit_closure
from irl_control.plants.plant import Plant
from irl_control.plants.state import PlantState


class SupportsStep(Protocol):
    """Any controller: one of the package's, or a user's class."""

    def step(self, measurement: Any, setpoint: Any, dt: float, /) -> Any:
        """Return the command for one period of `dt` seconds."""


def iterate_closed_loop(
    plant: Plant, controller: SupportsStep, step_count: int
) -> Iterator[tuple[Any, Any, Any]]:
    """Yield each period's measurement, setpoint and command, before the plant applies it.

    Stops after `step_count` periods, or once the vehicle is lost.
    """
    for _ in range(step_count):
        if plant.is_lost:
            return
        measurement, setpoint = plant.sense(), plant.get_setpoint()
        command = controller.step(measurement, setpoint, plant.sample_interval)
        yield measurement, setpoint, command
        plant.step(command)


def compile_closed_loop(
    step_controller: Callable[..., Any],
    sense: Callable[..., Any],
    get_setpoint: Callable[..., Any],
    advance_period: Callable[..., None],
    log_state: Callable[..., None],
) -> Callable[[np.ndarray, np.ndarray, np.ndarray, float], None]:
    """Return the same loop over compiled functions, for a cached function to call.

    The loop takes the log's rows, the plant's and the controller's `record`, and the period (s). It
    runs one period for each row, stops once the vehicle is lost, and applies no scenario events.
    """

    @jit_closure
    def run_steps(rows: np.ndarray, plants: np.ndarray, controllers: np.ndarray, dt: float) -> None:
        plant: PlantState = plants[0]
        controller = controllers[0]
        for index in range(len(rows)):
            interval = dt + plant.stamp_delay_change
            command = step_controller(controller, sense(plant), get_setpoint(plant), interval)
            log_state(rows, index, plants)
            for actuator_index in range(len(command)):
                rows[index].command[actuator_index] = command[actuator_index]
            advance_period(plant, command)
            if plant.is_lost:
                return

    return run_steps
