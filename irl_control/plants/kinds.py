"""Finds and creates the plants of a kind of vehicle, and imports only the one that is used."""

from pkgutil import resolve_name

from irl_control.configuration.parameters import Values
from irl_control.errors import ParameterError
from irl_control.plants.scenario import Scenario
from irl_control.plants.scenario_plant import ScenarioPlant
from irl_control.vehicles.registry import get_vehicle_spec


def plant_class(kind: str, backend: str = "builtin") -> type[ScenarioPlant]:
    """Return the class that loads the vehicles and scenarios of `backend`.

    That is the built-in plant's, unless the backend has its own kind of model.
    """
    spec = get_vehicle_spec(kind)
    return resolve_name(spec.plant_paths[backend if backend in spec.default_models else "builtin"])


def create_plant(
    kind: str,
    backend: str,
    vehicle: Values,
    scenario: Scenario,
    seed: int = 0,
    gui: bool = False,
) -> ScenarioPlant:
    """Return `vehicle` at the start of `scenario`, simulated by `backend`.

    The caller must call its `close`. Raises `ParameterError` for an unknown `kind` or `backend`.
    """
    plant_paths = get_vehicle_spec(kind).plant_paths
    if backend not in plant_paths:
        raise ParameterError(f"backend must be one of {', '.join(plant_paths)}, not {backend!r}")
    plant_type = resolve_name(plant_paths[backend])
    if gui and not plant_type.HAS_GUI:
        raise ParameterError(f"gui needs the gazebo backend; the {backend} backend has no GUI")
    return plant_type(vehicle, scenario, seed, **({"gui": True} if gui else {}))
