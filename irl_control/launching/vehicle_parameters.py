"""Combines a named vehicle with the parameters that describe one, such as `airframe.*`."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from irl_control.configuration.parameter_file import read_parameter_file
from irl_control.configuration.parameters import Values
from irl_control.configuration.yaml_file import read_mapping
from irl_control.control.kinds import get_controller_class
from irl_control.errors import ParameterError
from irl_control.plants.kinds import plant_class
from irl_control.vehicles.registry import get_vehicle_spec

_RELATIVE_TOLERANCE = 0.01  # lets a value be typed with fewer digits, such as 0.35 rad for 20°


def require_vehicle(kind: str, overrides: Values) -> None:
    """Raise `ParameterError` if a controller could drive hardware with a default vehicle."""
    required_names = get_controller_class(kind).PARAMETERS.list_required_names(overrides)
    missing_names = [name for name in required_names if name not in overrides]
    if not missing_names or overrides.get("sensor_source") == "simulation":
        return
    if "vehicle" not in overrides:
        raise ParameterError(
            "no vehicle is given: set `vehicle` to a vehicle file or a shipped vehicle, or set "
            f"{', '.join(missing_names)} in a parameter file (docs/vehicles.md)"
        )
    spec = get_vehicle_spec(kind)
    if spec.limit_vehicle_key and spec.limit_parameter in missing_names:
        path = plant_class(kind).find_vehicle_file(overrides["vehicle"])
        if spec.limit_vehicle_key not in read_mapping(path):
            raise ParameterError(
                f"{path}: hardware needs {spec.limit_vehicle_key}, or else {spec.limit_parameter}"
            )


def load_vehicle_defaults(kind: str, overrides: Values) -> tuple[Values, Values]:
    """Return the vehicle that a controller's `overrides` name, and the parameters it supplies.

    Both are empty if `overrides` describes a vehicle in full and names none.
    """
    spec = get_vehicle_spec(kind)
    table = get_controller_class(kind).PARAMETERS
    required_names = table.list_required_names(overrides)
    missing_names = [name for name in required_names if name not in overrides]
    table.check_alternatives(overrides)
    if "vehicle" not in overrides:
        if not missing_names:
            return {}, {}
        given_names = set(required_names) & set(overrides) - {spec.limit_parameter}
        if given_names or table.find_alternatives(overrides):
            raise ParameterError(
                f"your vehicle also needs {', '.join(missing_names)}; or set `vehicle` to take "
                "them from one"
            )
    vehicle_name = overrides.get("vehicle", spec.default_vehicle)
    plant = plant_class(kind)
    vehicle = plant.load_vehicle(vehicle_name)
    # `ros2 param dump` lists the default `vehicle` together with the values of a user's own.
    is_default = vehicle_name == spec.default_vehicle
    needs_description = any(each.alternative for each in table)
    is_complete = not missing_names and (
        table.find_alternatives(overrides) or not needs_description
    )
    if is_complete and not is_default and overrides.get("sensor_source") != "simulation":
        check_conflicts(kind, vehicle_name, overrides)  # they replace all of the vehicle's values
    return vehicle, plant.get_controller_parameters(vehicle) | read_shipped_gains(
        kind, vehicle_name
    )


def read_shipped_gains(kind: str, vehicle_name: str, backend: str = "builtin") -> Values:
    """Return the baselines' gains for a shipped vehicle or model. Any other has none."""
    gains: Values = {}
    if path := get_vehicle_spec(kind).find_baseline_files(backend).get(vehicle_name):
        for section in read_parameter_file(path).values():
            gains |= section
    return gains


def check_conflicts(
    kind: str, vehicle_name: str, values: Mapping[str, Any], backend: str = "builtin"
) -> None:
    """Raise `ParameterError` if `values` describes another vehicle than `vehicle_name`.

    A lower command limit than the vehicle's is not a conflict, nor is another starting value.
    """
    plant = plant_class(kind, backend)
    vehicle = plant.load_vehicle(vehicle_name)
    other_name = values.get("vehicle", vehicle_name)
    if other_name != vehicle_name and plant.load_vehicle(other_name) != vehicle:
        raise ParameterError(
            f"vehicle '{vehicle_name}' conflicts with vehicle: '{other_name}'; remove one of them"
        )
    spec = get_vehicle_spec(kind)
    limit_names = spec.limit_parameter, *spec.other_limit_parameters
    vehicle_values = spec.implied_parameters | plant.get_controller_parameters(vehicle)
    conflicts = [
        f"{name} = {values[name]} (the vehicle has {_round_value(expected)})"
        for name, expected in vehicle_values.items()
        if name in values
        and name not in plant.STARTING_VALUE_NAMES
        and not _is_close(values[name], expected)
        and not (name in limit_names and values[name] < expected)
    ]
    alternatives = get_controller_class(kind).PARAMETERS.find_alternatives(values)
    conflicts += [
        f"{name} = {values[name]} (the vehicle is not described by its {alternative})"
        for alternative, names in alternatives.items()
        for name in names
        if name not in vehicle_values
    ]
    if conflicts:
        raise ParameterError(
            f"vehicle '{vehicle_name}' conflicts with {', '.join(conflicts)}; remove these "
            "parameters, or leave out `vehicle`"
        )


def check_plausibility(kind: str, vehicle: Values, values: Values) -> None:
    """Raise `ParameterError` if no real vehicle has a controller's `values`.

    The mass in `vehicle` is used only if `values` keeps that vehicle's dimensions.
    """
    plant = plant_class(kind)
    if vehicle:
        vehicle_values = plant.get_controller_parameters(vehicle)
        dimension_names = get_vehicle_spec(kind).dimension_parameters
        if not all(
            _is_close(values[name], vehicle_values.get(name, math.nan)) for name in dimension_names
        ):
            vehicle = {}
    unused_names = get_controller_class(kind).PARAMETERS.list_unused_names(values)
    plant.check_controller_parameters(values | dict.fromkeys(unused_names, math.nan), vehicle)


def _is_close(value: Any, expected: Any) -> bool:
    if isinstance(expected, str):
        return value == expected
    return bool(np.allclose(value, expected, rtol=_RELATIVE_TOLERANCE))


def _round_value(value: Any) -> Any:
    return value if isinstance(value, str | bool) else np.round(value, 6).tolist()
