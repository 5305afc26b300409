"""Expands the package's own xacro models for the values of a vehicle file."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from irl_control.configuration.parameters import Values
from irl_control.paths import get_share_directory
from irl_control.urdf.xacro_file import expand_xacro


def expand_shipped_model(
    model_name: str, vehicle: Values, arguments: Mapping[str, Any], scratch_directory: Path
) -> str:
    """Return the URDF of urdf/`model_name`.urdf.xacro, which gets `vehicle` as a YAML file."""
    nested_values: dict[str, Any] = {}
    for name, value in vehicle.items():
        group, _, key = name.rpartition(".")
        (nested_values.setdefault(group, {}) if group else nested_values)[key] = value
    vehicle_path, urdf_directory = (
        scratch_directory / "vehicle.yaml",
        get_share_directory() / "urdf",
    )
    YAML(typ="safe", pure=True).dump(nested_values, vehicle_path)
    all_arguments = {"vehicle": vehicle_path, "meshes": urdf_directory, **arguments}
    return expand_xacro(urdf_directory / f"{model_name}.urdf.xacro", all_arguments)
