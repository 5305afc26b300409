"""The base of every backend's `Plant`: vehicle files, scenario events and the state record."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, ClassVar

import numpy as np

from irl_control.configuration.parameters import ParameterTable, Values
from irl_control.configuration.yaml_file import flatten_mapping, read_mapping
from irl_control.errors import ParameterError, SimulationError
from irl_control.paths import find_file
from irl_control.plants.noise import NoiseState, seed_noise
from irl_control.plants.scenario import Scenario, load_scenario
from irl_control.plants.state import PlantState
from irl_control.plants.timing import count_substeps
from irl_control.records import SettingsRecord, create_dtype
from irl_control.vehicles.registry import get_vehicle_spec


class _MinimalPlantState(PlantState):
    vehicle: Annotated[SettingsRecord, "vehicle"]
    conditions: Annotated[SettingsRecord, "conditions"]
    substep_count: int
    substep_dt: float
    noise: NoiseState


class ScenarioPlant(ABC):
    """A vehicle in a scenario, advanced one control period at a time. It implements `Plant`.

    `record` is a structured array of length 1 that holds the whole state. Its `DTYPE` has at least:

    - the fields of `PlantState`, of which `advance_period` must update `step_count` and `is_lost`;
    - `vehicle` and `conditions`, with the dtypes of the tables `VEHICLE` and `CONDITIONS`;
    - `substep_count`, `substep_dt` (s) and `noise` (a `NoiseState`), which the constructor sets.

    `CONDITIONS` includes `COMMON_CONDITIONS` and `declare_rate`'s parameter.
    """

    KIND: ClassVar[str]  # of its `VehicleSpec`
    HAS_GUI: ClassVar[bool] = False  # if true, the constructor also takes `gui`
    VEHICLE: ClassVar[ParameterTable]  # the keys of a vehicle file
    CONDITIONS: ClassVar[ParameterTable]  # the keys of a scenario file
    DTYPE: ClassVar[np.dtype | None] = None  # None gives only the fields above
    # Those of `get_controller_parameters` that a user may replace without a conflict.
    STARTING_VALUE_NAMES: ClassVar[tuple[str, ...]] = ()

    def __init__(self, vehicle: Values, scenario: Scenario, seed: int = 0) -> None:
        """A subclass then sets the initial state, and calls `apply_due_events`."""
        self.vehicle = vehicle
        self.scenario = scenario.with_defaults(self.get_default_conditions(vehicle))
        self.seed = seed
        self.conditions = dict(self.scenario.conditions)
        self.rate: float = self.conditions["rate"]  # Hz
        self._next_event_index = 0
        self.next_event_step = 0.0  # inf after the last event
        self._has_setpoint_override = False
        self.check_world(self.conditions["world"])
        self.substep_count = count_substeps(self.rate, self.get_max_substep_dt())  # per period
        self.substep_dt = 1.0 / (self.rate * self.substep_count)  # s
        self.record = np.zeros(1, self._get_dtype())
        self.record["substep_count"] = self.substep_count
        self.record["substep_dt"] = self.substep_dt
        self.VEHICLE.write(self.record["vehicle"], self.VEHICLE.select(vehicle))
        self.CONDITIONS.write(self.record["conditions"], self.conditions)
        seed_noise(self.record["noise"], seed)

    def _get_dtype(self) -> np.dtype:
        if self.DTYPE is not None:
            return self.DTYPE
        tables = {"vehicle": self.VEHICLE.dtype, "conditions": self.CONDITIONS.dtype}
        return create_dtype(_MinimalPlantState, **tables)

    @classmethod
    def find_vehicle_file(cls, name: str | Path) -> Path:
        """Return the path of a shipped vehicle's file, or `name` if it is a path itself."""
        return find_file(name, cls._get_directory("vehicles"), ".yaml")

    @classmethod
    def load_vehicle(cls, name: str | Path) -> Values:
        """Read a shipped vehicle by name, or a user's file by path."""
        path = cls.find_vehicle_file(name)
        try:
            return cls.resolve_vehicle(read_mapping(path))
        except ParameterError as error:
            raise ParameterError(f"{path}: {error}") from None

    @classmethod
    def resolve_vehicle(cls, content: Mapping[str, Any]) -> Values:
        """Validate the parsed `content` of a vehicle file, and return a value for every key."""
        return cls.VEHICLE.validate(
            cls.complete_vehicle(cls.VEHICLE.resolve(flatten_mapping(content)))
        )

    @classmethod
    def restore_vehicle(cls, values: Mapping[str, Any]) -> Values:
        """Return the vehicle whose resolved `values` this or an earlier release recorded."""
        return cls.resolve_vehicle(cls.VEHICLE.select(values))

    @staticmethod
    def get_default_conditions(vehicle: Values) -> Values:
        """Return the conditions that `vehicle` has unless a scenario sets them."""
        return {}

    @classmethod
    def load_scenario(cls, name: str | Path) -> Scenario:
        """Read a shipped scenario by name, or a user's file by path."""
        return load_scenario(cls._get_directory("scenarios"), cls.CONDITIONS, name)

    @classmethod
    def _get_directory(cls, category: str) -> Path:
        return get_vehicle_spec(cls.KIND).get_config_directory() / category / cls.KIND

    @staticmethod
    def check_controller_parameters(values: Values, vehicle: Values) -> None:
        """Raise `ParameterError` if a controller node's `values` are physically implausible.

        `vehicle` has the values of the vehicle file that they describe, or is empty.
        """

    @staticmethod
    def check_live_parameters(values: Values) -> None:
        """Like `check_controller_parameters`, for all values after a change at run time."""

    @staticmethod
    def check_scenario(vehicle: Values, scenario: Scenario) -> None:
        """Raise `IrlControlError` if a backend with its own models cannot run `scenario`."""

    @staticmethod
    def complete_vehicle(values: Values) -> Values:
        """Return `values` with estimates for the `ESTIMATED` keys, or raise `ParameterError`."""
        return values

    @staticmethod
    @abstractmethod
    def get_controller_parameters(vehicle: Values, scenario: Scenario | None = None) -> Values:
        """Return the controller's parameters that describe `vehicle`, such as `airframe.*`.

        `scenario` may override some of them, such as an aircraft's surface limit and airspeed.
        """

    @staticmethod
    @abstractmethod
    def get_scenario_setpoint(conditions: Mapping[str, Any]) -> Any:
        """Return the setpoint tuple that `conditions` specify, in SI units."""

    def check_world(self, world: str) -> None:
        """Raise `SimulationError` if this backend cannot simulate `world`."""
        if world:
            raise SimulationError(f"{type(self).__name__} has no worlds, so not {world!r}")

    def get_max_substep_dt(self) -> float:
        """Return the maximum integration step of this backend, s."""
        return 1.0 / self.rate

    @abstractmethod
    def sense(self) -> Any:
        """Return the current measurement, with noise and delay. It has no side effect."""

    @abstractmethod
    def get_setpoint(self) -> Any:
        """Return the current setpoint."""

    @abstractmethod
    def set_setpoint(self, setpoint: Any) -> None:
        """Replace the setpoint that `get_setpoint` returns and that the score uses."""

    @abstractmethod
    def advance_period(self, command: Any) -> None:
        """Apply `command` for one period, without applying the scenario's events."""

    @abstractmethod
    def get_truth(self) -> dict[str, float]:
        """Return the true state by name, in SI units."""

    @abstractmethod
    def get_score(self) -> dict[str, Any]:
        """Return the metrics of the run so far, which `VehicleSpec.format_score` takes."""

    def close(self) -> None:
        """Release the backend's resources."""

    def change_conditions(self, changes: Mapping[str, Any]) -> None:
        """Apply validated live conditions. A subclass then updates the values derived from them."""
        self.conditions |= changes
        self.CONDITIONS.write(self.record["conditions"], changes)
        if not self._has_setpoint_override:
            self.set_setpoint(self.get_scenario_setpoint(self.conditions))

    def override_setpoint(self, setpoint: Any) -> None:
        """Use `setpoint` if it is finite, and ignore the scenario's setpoints from now on."""
        self._has_setpoint_override = True
        if all(map(math.isfinite, setpoint)):
            self.set_setpoint(setpoint)

    def step(self, command: Any) -> None:
        """Apply `command` for one period, and then the events that are due."""
        self.advance_period(command)
        self.apply_due_events()

    def apply_due_events(self) -> None:
        """Apply the events up to the current step, and update `next_event_step`.

        The caller of a compiled loop calls this each time that loop reaches `next_event_step`.
        """
        step_count = self.step_count
        while self.next_event_step <= step_count:
            time, changes = self.scenario.get_event(self._next_event_index)
            self.next_event_step = math.ceil(time * self.rate - 1e-6) if time < math.inf else time
            if self.next_event_step <= step_count:
                self._next_event_index += 1
                self.change_conditions(changes)

    @property
    def step_count(self) -> int:
        """Number of completed control periods."""
        return int(self.record["step_count"][0])

    @property
    def time(self) -> float:
        """Simulated time since the start, s."""
        return self.step_count / self.rate

    @property
    def stamp_delay(self) -> float:
        """Time by which the present sample's stamp exceeds `time`, s."""
        return self.record["stamp_delay"].item()

    @property
    def sample_interval(self) -> float:
        """Difference between the stamps of the present sample and the previous one, s."""
        return 1.0 / self.rate + self.record["stamp_delay_change"].item()

    @property
    def is_lost(self) -> bool:
        """Whether the vehicle has crashed or fallen. It is latched."""
        return bool(self.record["is_lost"][0])
