"""Either controller in closed loop with its simulated vehicle."""

import numpy as np

from irl_control.bench.loop import run_closed_loop
from irl_control.control.kinds import get_controller_class
from irl_control.plants.kinds import create_plant, plant_class
from support.vehicles import resolve_scenario


class ClosedLoop:
    """`scenario` and `vehicle` are each the name of a shipped file, or a file's parsed content.

    `law` overrides the controller's parameters, and `conditions` those of the scenario.
    """

    def __init__(self, kind, law, scenario, vehicle, seed, conditions, gazebo=False):
        plant_type = plant_class(kind)
        scenario = resolve_scenario(kind, scenario).with_conditions(conditions)
        if isinstance(vehicle, str):
            vehicle = plant_type.load_vehicle(vehicle)
        else:
            vehicle = plant_type.resolve_vehicle(vehicle)
        self.plant = create_plant(kind, "gazebo" if gazebo else "builtin", vehicle, scenario, seed)
        controller_class = get_controller_class(kind)
        defaults = plant_type.get_controller_parameters(vehicle, scenario)
        self.controller = controller_class(
            controller_class.PARAMETERS.apply_overrides(defaults, law)
        )
        self.dt = 1 / self.plant.rate

    def run(self, seconds):
        """Run for `seconds`, or until the vehicle is lost, and return the benchmark's log."""
        return run_closed_loop(self.plant, self.controller, seconds)

    def step(self, measurement=None, reference=None, dt=None):
        """Run one period, even if the vehicle is lost, and return the command.

        Each argument replaces that input of the controller.
        """
        command = self.controller.step(
            measurement or self.plant.sense(),
            reference or self.plant.get_setpoint(),
            self.dt if dt is None else dt,
        )
        self.plant.step(command)
        return np.array(command)

    def get_weight_vector(self):
        """Return a copy of all the controller's weights as one vector."""
        return np.concatenate([view.ravel() for view in self.controller.get_weights().values()])

    @property
    def rollback_count(self):
        """Number of times that the supervisor has restored the weights."""
        return self.controller.get_state()["supervisor.rollback_count"][0]
