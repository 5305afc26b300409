"""The inputs of one benchmark run: a vehicle, a scenario, a seed and a controller configuration."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import numpy as np

from irl_control.bench.loop import run_closed_loop
from irl_control.configuration.parameters import Values
from irl_control.control.kinds import get_controller_class
from irl_control.plants.closed_loop import SupportsStep
from irl_control.plants.kinds import create_plant, plant_class
from irl_control.plants.scenario import Scenario
from irl_control.plants.scenario_plant import ScenarioPlant
from irl_control.vehicles.registry import get_vehicle_spec

Score = dict[str, Any]  # "lost" (bool), and the metrics if it is false

# Each purpose has its own block of seeds, so that no scored run was used in design or tuning.
SEED_BLOCK_SIZE = 1_000_000
FIRST_DESIGN_SEED = 0
FIRST_TUNING_SEED = SEED_BLOCK_SIZE
FIRST_VALIDATION_SEED = 2 * SEED_BLOCK_SIZE
FIRST_SCORING_SEED = 3 * SEED_BLOCK_SIZE  # `--seed` selects this block or a later one


@dataclass(frozen=True)
class Vehicle:
    """A loaded vehicle file."""

    kind: str
    name: str  # of a shipped vehicle, or the path of a user's file
    values: Values
    backend: str = "builtin"  # or the backend whose own model it is

    @classmethod
    def load(cls, kind: str, name: str, backend: str = "builtin") -> "Vehicle":
        """Read a shipped vehicle by name, or a user's file by path."""
        return cls(kind, name, plant_class(kind, backend).load_vehicle(name), backend)

    @property
    def is_shipped(self) -> bool:
        """Whether `name` refers to a vehicle in the configuration directory."""
        return self.name in list_shipped_vehicles(self.kind)

    @property
    def stem(self) -> str:
        """`name` without directory and suffix, as tables and output file names show it."""
        return Path(self.name).stem


def list_shipped_vehicles(kind: str) -> list[str]:
    """Return the sorted names of the vehicles in the configuration directory of `kind`."""
    directory = get_vehicle_spec(kind).get_config_directory() / "vehicles" / kind
    return sorted(path.stem for path in directory.glob("*.yaml"))


@dataclass(frozen=True)
class ControllerConfig:
    """A named controller and its parameters. `settings` override `gains_by_vehicle`."""

    name: str
    settings: Values = field(default_factory=dict)
    gains_by_vehicle: Mapping[str, Values] = field(default_factory=dict)  # by `Vehicle.name`
    class_path: str = ""  # "module:Class" of a user's controller

    def create_variant(self, name: str, changes: Values) -> "ControllerConfig":
        """Return a copy called `name`, with `changes` applied to its settings."""
        return replace(self, name=name, settings=self.settings | changes)


@dataclass(frozen=True)
class Case:
    """One reproducible test of a controller. `compute_score(case, config)` runs and scores it."""

    suite: str
    name: str
    vehicle: Vehicle
    scenario: Scenario
    seed: int
    compute_score: Callable[["Case", ControllerConfig], Score]
    parameter_overrides: Values = field(
        default_factory=dict
    )  # controller parameters that replace the true ones
    backend: str = "builtin"

    @property
    def rate(self) -> float:
        """Control rate, Hz."""
        return self.scenario.conditions["rate"]

    @property
    def duration(self) -> float:
        """Length of the scenario, s."""
        return self.scenario.conditions["duration"]

    @contextmanager
    def open_simulation(
        self, config: ControllerConfig
    ) -> Iterator[tuple[ScenarioPlant, SupportsStep]]:
        """Yield a new plant and a controller with initial weights, and then close the plant."""
        kind, vehicle_values = self.vehicle.kind, self.vehicle.values
        controller_class = (
            resolve_name(config.class_path) if config.class_path else get_controller_class(kind)
        )
        defaults = (
            plant_class(kind, self.backend).get_controller_parameters(vehicle_values, self.scenario)
            | self.parameter_overrides
            | config.gains_by_vehicle.get(self.vehicle.name, {})
        )
        table = get_controller_class(kind).PARAMETERS
        controller = controller_class(table.apply_overrides(defaults, config.settings))
        plant = create_plant(kind, self.backend, vehicle_values, self.scenario, self.seed)
        with closing(plant):
            yield plant, controller

    def run_scenario(self, config: ControllerConfig) -> tuple[np.ndarray, bool]:
        """Return the log of the whole scenario, and whether the vehicle was lost."""
        with self.open_simulation(config) as (plant, controller):
            log = run_closed_loop(plant, controller, self.duration)
            return log, plant.is_lost

    def create_loss_score(self, log: np.ndarray) -> Score:
        """Return the score of a lost run. "survived" is the completed fraction of `duration`."""
        return {"lost": True, "survived": len(log) / self.rate / self.duration}
