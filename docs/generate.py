"""Writes the reference's tables and the commented parameter files from the declarations.

Run `./run python docs/generate.py` after changing a parameter. A test fails until you do.
"""

import json
import math
import re
import unicodedata
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from irl_control.configuration.parameter_file import format_parameter_file
from irl_control.configuration.parameters import Parameter
from irl_control.launching.hardware_parameters import create_hardware_tables
from irl_control.launching.names import LAUNCH_ARGUMENTS
from irl_control.launching.node_parameters import (
    RECORDER_TABLE,
    create_controller_table,
    create_simulator_table,
    resolve_controller,
    resolve_simulator,
)
from irl_control.plants.aircraft.tables import DYNAMICS
from irl_control.plants.kinds import plant_class
from irl_control.vehicles.registry import get_vehicle_specs
from irl_control.vehicles.spec import VehicleSpec

ROOT = Path(__file__).parent.parent
_HEADER = """\
Every parameter of {launch_file}, at its default. Copy this file, and give the copy
as params_file. A line that is commented out shows a value that would otherwise come from the
vehicle, the profile, the scenario or a launch argument. "live" marks what `ros2 param set` can
change while running. docs/generate.py writes this file.
"""
_NAMES_SET_BY_LAUNCH = {*LAUNCH_ARGUMENTS, "autostart", "lockstep", "frames", "sensor_source"}
_INTERNAL_NAMES = {"kind", "wait_for_recorder", "summary_file", "sim_time"}
_ASCII_SPELLINGS = {"²": "^2", "³": "^3", "°": "deg", "×": "x", "±": "+/-", "−": "-", "–": "-"}


def generate_files() -> dict[Path, str]:
    """Return the content of each generated file by its path."""
    reference_path, tables = ROOT / "docs" / "reference.md", format_reference_tables()
    reference = re.sub(
        r"(?s)<!-- table: (.*?) -->.*?<!-- end -->",
        lambda match: f"<!-- table: {match[1]} -->\n{tables.pop(match[1])}\n<!-- end -->",
        reference_path.read_text(encoding="utf-8"),
    )
    if tables:
        raise ValueError(f"{reference_path} has no marker for the tables {', '.join(tables)}")
    files = {
        ROOT / "config" / spec.parameter_file_name: format_commented_parameter_file(spec)
        for spec in _list_shipped_specs()
    }
    return files | {reference_path: reference}


def format_reference_tables() -> dict[str, str]:
    """Return each Markdown table of docs/reference.md by the name in its marker."""
    specs = _list_shipped_specs()
    argument_rows = [(f"`{name}`", text) for name, text in LAUNCH_ARGUMENTS.items()]
    tables = {
        "arguments": _format_table(("Argument", "Meaning"), argument_rows),
        "simulator": _format_parameter_table(_list_simulator_parameters(specs[0].kind)),
        "recorder": _format_parameter_table(RECORDER_TABLE),
    }
    for spec in specs:
        kind = spec.kind
        controller_table, plant = create_controller_table(kind), plant_class(kind)
        hardware_parameters = {
            parameter.name: parameter
            for table in create_hardware_tables(kind).values()
            for parameter in table
            if parameter.name not in controller_table
        }
        tables[spec.controller_node] = _format_parameter_table(controller_table)
        tables[f"{kind} hardware"] = _format_parameter_table(hardware_parameters.values())
        tables[f"{kind} scenario"] = _format_parameter_table(plant.CONDITIONS, "In events")
        tables[f"{kind} vehicle"] = _format_parameter_table(plant.VEHICLE, live_heading=None)
    tables["uav dynamics"] = _format_parameter_table(DYNAMICS, live_heading=None)
    return tables


def format_commented_parameter_file(spec: VehicleSpec) -> str:
    """Return the default `params_file` of a vehicle kind, with a comment on each parameter."""
    kind = spec.kind
    controller_table = create_controller_table(kind)
    baseline_prefixes = tuple(f"{law}." for law in controller_table["controller"].choices[1:])
    plant = plant_class(kind)
    vehicle_names = set(plant.get_controller_parameters(plant.load_vehicle(spec.default_vehicle)))
    vehicle_names.add("airspeed.air_density")  # a JSBSim model supplies it
    vehicle_names.update(spec.implied_parameters, spec.other_limit_parameters)
    commented_out_names = (
        _NAMES_SET_BY_LAUNCH
        | vehicle_names
        | {
            parameter.name
            for parameter in controller_table
            if parameter.required
            or parameter.alternative
            or parameter.paper is not None
            or parameter.name.startswith(baseline_prefixes)
        }
    )
    sections, comments = {}, {}
    for node, parameters, values in (
        (spec.controller_node, controller_table, resolve_controller(kind, {})),
        ("simulator", _list_simulator_parameters(kind), resolve_simulator({"kind": kind})),
        ("recorder", RECORDER_TABLE, RECORDER_TABLE.resolve({})),
    ):
        pattern = f"/**/{node}"
        comments[pattern] = {
            parameter.name: _format_comment(parameter)
            for parameter in parameters
            if parameter.name not in _INTERNAL_NAMES
        }
        sections[pattern] = {name: values[name] for name in comments[pattern]}
    header = _HEADER.format(launch_file=spec.parameter_file_name.replace(".yaml", ".launch.py"))
    return format_parameter_file(
        sections, header, comments=comments, commented_out_names=commented_out_names
    )


def _list_shipped_specs() -> list[VehicleSpec]:
    """Return the vehicles whose files are in config/, which excludes those of plugins."""
    specs = get_vehicle_specs().values()
    return [spec for spec in specs if spec.config_directory is None and spec.parameter_file_name]


def _list_simulator_parameters(kind: str) -> list[Parameter]:
    """Return the simulator's parameters that neither the controller nor the scenario has."""
    other_tables = create_controller_table(kind), plant_class(kind).CONDITIONS
    return [
        parameter
        for parameter in create_simulator_table(kind)
        if not any(parameter.name in table for table in other_tables)
    ]


def _format_table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(
        "| " + " | ".join(cell.replace("|", "\\|") for cell in row) + " |"
        for row in (headings, ["---"] * len(headings), *rows)
    )


def _format_parameter_table(
    parameters: Iterable[Parameter], live_heading: str | None = "Live"
) -> str:
    """Return a Markdown table, without the column for `live` if `live_heading` is None."""
    rows = []
    for parameter in parameters:
        default = "required" if parameter.required else f"`{_format_default(parameter.default)}`"
        if parameter.alternative:
            default = "required, with geometry" if parameter.required else "unset"
        if parameter.paper is not None:
            default += f" (paper: `{_format_default(parameter.paper)}`)"
        cells = [f"`{parameter.name}`", default, parameter.allowed_values_text or parameter.unit]
        cells += ["yes" if parameter.live else ""] if live_heading else []
        rows.append([*cells, parameter.description])
    headings = ["Name", "Default", "Allowed", *([live_heading] if live_heading else []), "Meaning"]
    return _format_table(headings, rows)


def _format_default(value: Any) -> str:
    """Return a default to 5 significant digits. NaN marks a value that is estimated."""
    if isinstance(value, list):
        items = [_format_default(item) for item in value]
        return "estimated" if "estimated" in items else f"[{', '.join(items)}]"
    if isinstance(value, float):
        return "estimated" if math.isnan(value) else repr(float(f"{value:.5g}"))
    return json.dumps(value)


def _format_comment(parameter: Parameter) -> str:
    constraints = [
        parameter.allowed_values_text or parameter.unit,
        "live" if parameter.live else "",
    ]
    suffix = f" ({'; '.join(filter(None, constraints))})" if any(constraints) else ""
    return _convert_to_ascii(parameter.description + suffix)


def _convert_to_ascii(text: str) -> str:
    """Spell out other characters, so that a copy is valid in whichever encoding it is saved."""

    def spell_character(match: re.Match[str]) -> str:
        name = unicodedata.name(match[0]).lower()
        return _ASCII_SPELLINGS.get(match[0], name.removeprefix("greek small letter "))

    return re.sub(r"[^\x00-\x7f]", spell_character, text)


if __name__ == "__main__":
    for path, content in generate_files().items():
        path.write_text(content, encoding="utf-8")
