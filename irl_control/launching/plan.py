"""Turns launch arguments into nodes and their parameters. Needs no ROS.

The launch files and `irl-control sim` both start what this returns, so they cannot differ, and
invalid input is reported before any process starts.
"""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from irl_control.configuration.parameter_file import (
    check_namespace,
    matches_node,
    read_parameter_file,
)
from irl_control.configuration.parameters import Parameter, ParameterTable, Values, is_import_path
from irl_control.control.kinds import get_controller_class
from irl_control.control.user_law import declare_law_options
from irl_control.errors import ParameterError
from irl_control.formats.bag.writer import choose_bag_directory
from irl_control.formats.weights_file import read_weights
from irl_control.launching import node_parameters
from irl_control.launching.hardware_parameters import create_hardware_tables
from irl_control.launching.names import (
    EXIT_WITH_PARENT_VARIABLE,
    HARDWARE_BACKEND,
    LAUNCH_ARGUMENTS,
    LOOPBACK_ENVIRONMENT,
)
from irl_control.launching.vehicle_parameters import (
    check_conflicts,
    read_shipped_gains,
    require_vehicle,
)
from irl_control.paths import expand_path
from irl_control.plants.kinds import plant_class
from irl_control.vehicles.registry import get_vehicle_spec

_RECORD_ARGUMENT = Parameter("record", True, "")


@dataclass(frozen=True)
class Plan:
    """The processes of one launch, with validated parameters."""

    namespace: str
    nodes: dict[str, Values]  # parameter overrides by executable, in shutdown order
    environment: dict[str, str]  # variables to add for every node
    bag_directory: Path | None  # the recorder's directory; None without a recorder

    @property
    def is_simulated(self) -> bool:
        """Whether the plan has a simulator in place of hardware."""
        return "simulator" in self.nodes


def create_plan(
    kind: str,
    arguments: Mapping[str, Any],
    overrides: Mapping[str, Any] = {},
    *,
    listen_only: bool = False,
) -> Plan:
    """Return the plan for the launch `arguments`, or raise `IrlControlError` for invalid input.

    `arguments` take precedence over the parameter file, and `overrides` (from --set) over both.
    A `vehicle` among them must agree with the file. Hardware needs a vehicle, unless the caller is
    `listen_only` and starts no node.
    """
    spec = get_vehicle_spec(kind)
    controller = spec.controller_node
    launch_values = {name: value for name, value in arguments.items() if value not in ("", None)}
    launch_values |= overrides
    namespace = _parse_namespace(launch_values.pop("namespace", ""))
    should_record = _RECORD_ARGUMENT.validate(launch_values.pop("record", True))
    has_file = "params_file" in launch_values or bool(spec.parameter_file_name)
    default_path = spec.get_config_directory() / spec.parameter_file_name
    path = expand_path(launch_values.pop("params_file", default_path), "params_file")
    backend = node_parameters.declare_backend(kind, HARDWARE_BACKEND)
    is_hardware = (
        backend.validate(launch_values.get("backend", backend.default)) == HARDWARE_BACKEND
    )
    adapter = launch_values.pop("adapter", "")
    if is_hardware:
        del launch_values["backend"]
    elif adapter:
        raise ParameterError(f"adapter {adapter!r} needs backend hardware")

    tables = {
        "simulator": node_parameters.create_simulator_table(kind),
        controller: node_parameters.create_controller_table(kind),
        **create_hardware_tables(kind),
        "recorder": node_parameters.RECORDER_TABLE,
    }
    sections = read_parameter_file(path) if has_file else {}
    _add_law_options(tables, sections, launch_values, namespace, controller)
    nodes: dict[str, Values] = {node: {} for node in tables}
    with _prefix_errors(path):
        node_specific_values = _apply_sections(sections, namespace, controller, tables, nodes)
    file_values = [dict(nodes[node]) for node in ("simulator", controller)]
    _distribute_values(launch_values, tables, nodes)
    if "vehicle" in launch_values:
        vehicle_name = nodes[controller]["vehicle"]
        backend_name = HARDWARE_BACKEND if is_hardware else nodes["simulator"].get("backend", "")
        _check_file_vehicle(kind, backend_name, vehicle_name, file_values, launch_values, path)

    if is_hardware:
        peer_nodes = _connect_hardware(kind, adapter, nodes[controller])
    else:
        peer_nodes = {"simulator"}
        _connect_simulator(kind, nodes["simulator"], nodes[controller])
        for node in ("simulator", controller):
            nodes[node]["wait_for_recorder"] = should_record
    nodes = {node: nodes[node] for node in nodes if node in {controller, "recorder", *peer_nodes}}
    controller_values = _resolve_and_check_controller(kind, nodes[controller])
    if not listen_only:
        require_vehicle(kind, nodes[controller])
    if is_hardware:
        for node in peer_nodes:
            shared_values = tables[node].select(controller_values)
            for name, value in node_specific_values[node].items():
                if name not in launch_values and shared_values.get(name, value) != value:
                    raise ParameterError(
                        f"{path}: {name} is {value} for {node}, but {shared_values[name]} for "
                        f"{controller}; set it under '/**'"
                    )
            nodes[node] |= shared_values

    bag_directory = None
    if should_record:
        nodes["recorder"] = _connect_recorder(kind, nodes["recorder"], controller_values)
        bag_directory = Path(nodes["recorder"]["bag"])
    else:
        del nodes["recorder"]
    environment = {} if is_hardware else LOOPBACK_ENVIRONMENT | {EXIT_WITH_PARENT_VARIABLE: "1"}
    return Plan(namespace, nodes, environment, bag_directory)


def _parse_namespace(text: str) -> str:
    namespace = "/" + text.strip("/")
    if not re.fullmatch(r"/|(/[A-Za-z_]\w*)+", namespace, re.ASCII):
        raise ParameterError(f"namespace '{text}' must be letters, digits and _, between slashes")
    return namespace


@contextmanager
def _prefix_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except ParameterError as error:
        raise ParameterError(f"{path}: {error}") from None


def _add_law_options(
    tables: dict[str, ParameterTable],
    sections: dict[str, Values],
    launch_values: Values,
    namespace: str,
    controller: str,
) -> None:
    """Declare the options of a user's law in the table of `controller`.

    An option takes its type from its final value, so that value also replaces the overridden
    ones in `sections`: 6.5 in a file must not be rejected as no integer because of --set NAME=7.
    """
    controller_sections = [
        values
        for pattern, values in sections.items()
        if matches_node(pattern, namespace, controller)
    ]
    final_values: Values = {}
    for values in controller_sections:
        final_values |= node_parameters.remove_rclpy_parameters(values)
    final_values |= launch_values
    # rcl rejects an empty name and truncates one at a NUL, so such names remain unknown.
    final_values = {
        name: final_values[name] for name in final_values if name and name.isprintable()
    }
    table = _merge_tables(tables)
    launch_arguments = (Parameter(name, "", "") for name in LAUNCH_ARGUMENTS if name not in table)
    options = ParameterTable(*declare_law_options(table.extend(*launch_arguments), final_values))
    tables[controller] = tables[controller].extend(*options)
    for values in controller_sections:
        values |= {name: final_values[name] for name in options.select(values)}


def _apply_sections(
    sections: dict[str, Values],
    namespace: str,
    controller: str,
    tables: dict[str, ParameterTable],
    nodes: dict[str, Values],
) -> dict[str, Values]:
    """Fill `nodes`, and return each node's values from the sections that exclude `controller`."""
    node_specific_values: dict[str, Values] = {node: {} for node in tables}
    for pattern, section in sections.items():
        name = pattern.rpartition("/")[2]
        if name not in ("*", "**", *tables):
            raise ParameterError(f"unknown node '{name}'; the nodes are {', '.join(tables)}")
        matched_tables = {
            node: table for node, table in tables.items() if matches_node(pattern, namespace, node)
        }
        if matched_tables:
            values = node_parameters.remove_rclpy_parameters(section)
            _distribute_values(values, matched_tables, nodes)
            if controller not in matched_tables:
                _distribute_values(values, matched_tables, node_specific_values)
    check_namespace(sections, namespace, tables, controller)
    return node_specific_values


def _merge_tables(tables: dict[str, ParameterTable]) -> ParameterTable:
    parameters = {parameter.name: parameter for table in tables.values() for parameter in table}
    return ParameterTable(*parameters.values())


def _distribute_values(
    values: Mapping[str, Any], tables: dict[str, ParameterTable], nodes: dict[str, Values]
) -> None:
    """Validate each of `values`, and assign it to every node that declares it."""
    valid_values = _merge_tables(tables).validate(values)
    for node, table in tables.items():
        nodes[node] |= table.select(valid_values)


def _check_file_vehicle(
    kind: str,
    backend: str,
    vehicle_name: str,
    file_values: list[Values],
    launch_values: Values,
    path: Path,
) -> None:
    """Raise `ParameterError` if the file at `path` describes another vehicle than the argument."""
    # An error in the vehicle must not be attributed to `path`.
    plant_class(kind, backend).load_vehicle(vehicle_name)
    with _prefix_errors(path):
        for values in file_values:
            names = [name for name in values if name == "vehicle" or name not in launch_values]
            check_conflicts(kind, vehicle_name, {name: values[name] for name in names}, backend)


def _connect_hardware(kind: str, adapter: str, controller_overrides: Values) -> set[str]:
    """Set the controller up for hardware, and return the nodes between it and the drivers."""
    # A file made for simulation must not arm real hardware or disable its timeouts.
    controller_overrides |= {"autostart": False, "lockstep": False, "wait_for_recorder": False}
    controller_overrides["sensor_source"] = "hardware"
    spec = get_vehicle_spec(kind)
    nodes = {node.executable for node in spec.hardware_nodes}
    if adapter:
        if not spec.adapters:
            raise ParameterError(f"the vehicle kind '{kind}' has no adapters; omit {adapter!r}")
        if adapter not in spec.adapters:
            choices = ", ".join(spec.adapters)
            raise ParameterError(f"adapter must be one of {choices}, not {adapter!r}")
        nodes.add(spec.adapters[adapter].executable)
        for name, value in spec.adapters[adapter].controller_overrides.items():
            if controller_overrides.setdefault(name, value) != value:
                raise ParameterError(f"the {adapter} adapter needs {name}: {value}")
    return nodes


def _connect_simulator(
    kind: str, simulator_overrides: Values, controller_overrides: Values
) -> None:
    """Give both nodes the same interface parameters, and validate those of the simulator."""
    interface = ParameterTable(*node_parameters.list_interface_parameters(kind))
    spec, backend = get_vehicle_spec(kind), simulator_overrides.get("backend", "")
    default_vehicle = spec.default_models.get(backend, spec.default_vehicle)
    shared_values: Values = {"lockstep": True, "vehicle": default_vehicle}
    shared_values |= interface.select(controller_overrides) | interface.select(simulator_overrides)
    for name, value in interface.select(controller_overrides).items():
        if value != shared_values[name]:
            raise ParameterError(
                f"{name} differs between the simulator ({shared_values[name]}) and the "
                f"controller ({value})"
            )
    controller_overrides |= shared_values | {"sensor_source": "simulation"}
    controller_overrides.setdefault("autostart", True)
    simulator_overrides |= shared_values | {"kind": kind}
    simulator_overrides.setdefault("scenario", controller_overrides.get("profile", "default"))
    simulator_values = node_parameters.resolve_simulator(simulator_overrides)
    # A scenario may set another airspeed or surface limit than the vehicle's own.
    plant = plant_class(kind, backend)
    vehicle = plant.load_vehicle(simulator_values["vehicle"])
    scenario = node_parameters.load_simulator_scenario(simulator_values)
    plant.check_scenario(vehicle, scenario)
    defaults = spec.implied_parameters | plant.get_controller_parameters(vehicle, scenario)
    for name in spec.implied_parameters:
        if controller_overrides.get(name, defaults[name]) != defaults[name]:
            raise ParameterError(
                f"{name} is {controller_overrides[name]}, but the simulated vehicle needs "
                f"{defaults[name]}; change the vehicle file instead"
            )
    if backend in spec.default_models:
        # The controller node loads only vehicle files, so it gets the values in place of the name.
        defaults |= read_shipped_gains(kind, controller_overrides.pop("vehicle"), backend)
    else:
        vehicle_values = spec.implied_parameters | plant.get_controller_parameters(vehicle)
        defaults = {name: x for name, x in defaults.items() if x != vehicle_values.get(name)}
    table = get_controller_class(kind).PARAMETERS
    controller_overrides |= table.apply_overrides(defaults, controller_overrides)


def _connect_recorder(kind: str, recorder_overrides: Values, controller_values: Values) -> Values:
    """Return the recorder's parameters, with a new bag directory and the controller's topics."""
    values = node_parameters.RECORDER_TABLE.resolve(recorder_overrides)
    topics = [value for name, value in controller_values.items() if name.startswith("topics.")]
    return {
        "bag": str(choose_bag_directory(values["bag"], kind)),
        "topics": sorted({*topics, *values["topics"]}),
        "sim_time": controller_values["sensor_source"] == "simulation",
        "sensor_source": controller_values["sensor_source"],
    }


def _resolve_and_check_controller(kind: str, overrides: Values) -> Values:
    """Return every parameter of the controller node, after loading a user's law and weights."""
    values = node_parameters.resolve_controller(kind, overrides)
    if values["weights.initial"] or is_import_path(values.get("controller")):
        parameters = node_parameters.select_controller_parameters(kind, values)
        controller = get_controller_class(kind)(parameters)
        if values["weights.initial"]:
            read_weights(controller, expand_path(values["weights.initial"], "weights.initial"))
    return values
