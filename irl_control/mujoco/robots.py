"""Finds and loads what `--vehicle` names, once for each state of the URDF."""

import json
import os
from functools import lru_cache
from pathlib import Path

from irl_control.configuration.parameters import Values
from irl_control.configuration.yaml_file import flatten_mapping, read_mapping
from irl_control.errors import FileError, ParameterError
from irl_control.mujoco.meshes import read_mesh_vertices
from irl_control.paths import expand_path, get_share_directory
from irl_control.urdf.resources import resolve_uri
from irl_control.urdf.vehicle_file import (
    UrdfRobot,
    create_shipped_robot,
    has_urdf_keys,
    load_urdf_robot,
)

MODEL_KEY = "model"
_CACHE_SIZE = 16  # exceeds the number of vehicles in a benchmark


def list_shipped_files() -> dict[str, Path]:
    """Return the shipped balancers by name, including those that refer to a URDF."""
    paths = (get_share_directory() / "config" / "vehicles" / "wip").rglob("*.yaml")
    return {path.stem: path for path in sorted(paths)}


def find_robot_file(name: str | Path) -> Path:
    """Return the file of a shipped vehicle's name, of a `package://` URI, or of a path."""
    shipped_paths = list_shipped_files()
    if name in shipped_paths:
        return shipped_paths[name]
    path = expand_path(resolve_uri(str(name), Path()), "vehicle")
    if not path.is_file():
        raise FileError(
            f"'{name}' is neither a URDF, xacro or vehicle file, nor one of: "
            f"{', '.join(sorted(shipped_paths))}"
        )
    return path.absolute()


def load_robot_file(path: Path) -> UrdfRobot | None:
    """Return the robot of a URDF or of a vehicle file, or None if that file names no URDF."""
    is_yaml = path.suffix.lower() in (".yaml", ".yml")
    try:
        values = flatten_mapping(read_mapping(path)) if is_yaml else {"urdf.file": str(path)}
        if not has_urdf_keys(values):
            return None
        urdf_path = resolve_uri(str(values.get("urdf.file", "")), path.parent)
        modification_time = os.path.getmtime(urdf_path) if os.path.exists(urdf_path) else 0.0
        return _load_cached_robot(json.dumps(values, default=str), path.parent, modification_time)
    except ParameterError as error:
        raise ParameterError(f"{path}: {error}") from None


def get_robot(vehicle: Values) -> UrdfRobot:
    """Return the robot of a vehicle's `MODEL_KEY`, or else the package's own model for it."""
    robot = load_robot_file(find_robot_file(vehicle[MODEL_KEY])) if MODEL_KEY in vehicle else None
    return robot or _create_cached_robot(json.dumps(vehicle))


@lru_cache(_CACHE_SIZE)
def _load_cached_robot(values_json: str, directory: Path, _modification_time: float) -> UrdfRobot:
    return load_urdf_robot(json.loads(values_json), directory, read_mesh_vertices)


@lru_cache(_CACHE_SIZE)
def _create_cached_robot(vehicle_json: str) -> UrdfRobot:
    return create_shipped_robot(json.loads(vehicle_json), read_mesh_vertices)
