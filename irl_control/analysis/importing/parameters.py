"""The parameters that the analysis reads: a trace records them, and otherwise a user gives them."""

from collections.abc import Mapping
from typing import Any

from irl_control.analysis.vehicles.base import VehicleAnalysis
from irl_control.analysis.vehicles.registry import list_vehicle_analyses
from irl_control.configuration.parameters import Parameter, ParameterTable, Values
from irl_control.errors import ParameterError
from irl_control.launching.node_parameters import create_controller_table, declare_kind

# Of a vehicle's command limit and dimensions. The analysis only compares and scales with them, and
# a third party's bag may have other units, so the controller's narrower ranges do not apply.
_MAGNITUDE_RANGE = (1e-6, 1e6)


def list_override_names() -> list[str]:
    """Return the parameters that a user may give for a bag of any kind."""
    names = (name for vehicle in list_vehicle_analyses() for name in _list_names(vehicle))
    return list(dict.fromkeys((declare_kind().name, *names)))


def validate_overrides(overrides: Mapping[str, Any]) -> Values:
    """Check and convert a user's parameters, or raise `ParameterError`.

    Those of every kind are valid, because one command may read bags of several kinds.
    """
    declarations = {parameter.name: parameter for parameter in [declare_kind()]}
    vehicles = list_vehicle_analyses()
    for vehicle in vehicles:
        declarations = _get_node_declarations(vehicle) | declarations
    for vehicle in vehicles:
        remaining_names = [name for name in _list_names(vehicle) if name not in declarations]
        # Importing a controller is slow, so its table is read only if a name may need it.
        if vehicle.spec and remaining_names and not overrides.keys() <= declarations.keys():
            table = create_controller_table(vehicle.spec.kind)
            declarations |= {name: table[name] for name in remaining_names}
    return ParameterTable(*declarations.values()).validate(overrides)


def remove_invalid_parameters(vehicle: VehicleAnalysis, recorded: Values) -> Values:
    """Return the `recorded` parameters without the invalid ones that the analysis would use."""
    values = dict(recorded)
    for name, parameter in _get_node_declarations(vehicle).items():
        if name in values:
            try:
                values[name] = parameter.validate(values[name])
            except ParameterError:
                del values[name]
    return values


def _list_names(vehicle: VehicleAnalysis) -> list[str]:
    limit_names = [vehicle.spec.limit_parameter] if vehicle.spec else []
    names = ["frames", "imu.mounting", *filter(None, limit_names), *vehicle.PARAMETER_NAMES]
    return names + [parameter.name for parameter in vehicle.CONTROLLER_PARAMETERS]


def _get_node_declarations(vehicle: VehicleAnalysis) -> dict[str, Parameter]:
    """Return the declarations of `_list_names` that need no import of the controller."""
    spec = vehicle.spec
    magnitude_names = (spec.limit_parameter, *spec.dimension_parameters) if spec else ()
    declarations = {parameter.name: parameter for parameter in vehicle.CONTROLLER_PARAMETERS}
    for name in _list_names(vehicle):
        if name in vehicle.node_table:
            declarations[name] = vehicle.node_table[name]
        elif name in magnitude_names:
            declarations[name] = Parameter(name, 1.0, "A magnitude.", range=_MAGNITUDE_RANGE)
    return declarations
