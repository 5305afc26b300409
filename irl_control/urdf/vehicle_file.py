"""Loads a balancer from a URDF, from a vehicle file that names one, or from a vehicle's values."""
# ruff: noqa: E501

import math
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Protocol

import numpy as np

from irl_control.configuration.parameters import Parameter, ParameterTable, Values
from irl_control.errors import ParameterError
from irl_control.plants.balancer.plant import BalancerPlant
from irl_control.urdf.balancer import BalancerGeometry, find_balancer_geometry
from irl_control.urdf.model import UrdfModel, parse_urdf, read_urdf
from irl_control.urdf.resources import resolve_uri
from irl_control.urdf.segments import MOVABLE_JOINT_TYPES
from irl_control.urdf.shipped_models import expand_shipped_model
from irl_control.urdf.wheels import format_names

# fmt: off
URDF_KEYS = ParameterTable(
    Parameter("urdf.file", "", "A URDF or xacro file: a path relative to the vehicle file, or a `package://` URI.", required=True, is_path=True),
    Parameter("urdf.left_wheel", "", "The left wheel's joint; empty detects it."),
    Parameter("urdf.right_wheel", "", "The right wheel's joint; empty detects it."),
    Parameter("urdf.imu_link", "", "The IMU's link; empty detects it."),
)
# `servo.KEY` applies to every joint but the wheels, and `joints.NAME.KEY` to one.
SERVO_KEYS = ParameterTable(
    Parameter("stiffness", 0.0, "Gain of the position servo, N m/rad or N/m; 0 locks the joint.", "", (0.0, 1e7)),
    Parameter("damping", 0.0, "Damping of the position servo, N m s/rad or N s/m.", "", (0.0, 1e5)),
    Parameter("rotor_inertia", 0.0, "Reflected to the joint, kg m² or kg.", "", (0.0, 1e3)),
)
JOINT_KEYS = SERVO_KEYS.extend(
    Parameter("position", math.nan, "The position to hold, rad or m.", "", (-100.0, 100.0)),
    Parameter("crouched_position", math.nan, "The position towards which a `height.scale` below 1 moves it.", "", (-100.0, 100.0)),
)
# fmt: on
_ARGUMENT_PREFIX = "urdf.arguments."
_MEASURED_KEYS = ("body.mass", "body.com_height", "body.inertia", "wheel.mass", "wheel.inertia", "wheel.separation")  # fmt: skip
_LIMIT_ATTRIBUTES = {"motor.max_torque": "effort", "motor.no_load_speed": "velocity"}


class MeshFileReader(Protocol):
    """A backend's reader of mesh files."""

    def __call__(self, path: Path, /) -> np.ndarray:
        """Return a vertex in each row, or raise `FileError`."""


@dataclass(frozen=True, eq=False)
class UrdfRobot:
    """All that a backend needs to build a balancer."""

    geometry: BalancerGeometry
    servos: dict[str, Values]  # the `JOINT_KEYS` of each joint with a stiffness
    vehicle: Values  # every key of a vehicle file, for the lumped robot


def has_urdf_keys(values: Values) -> bool:
    """Return whether the flattened `values` of a vehicle file describe a URDF."""
    return any(name.startswith("urdf") for name in values)


def load_urdf_robot(values: Values, directory: Path, read_mesh: MeshFileReader) -> UrdfRobot:
    """Return the robot of the flattened `values` of a vehicle file in `directory`."""
    groups = _group_values(values)
    settings = URDF_KEYS.resolve(groups["urdf"])
    overrides = BalancerPlant.VEHICLE.validate(groups["vehicle"])
    if measured_names := [name for name in _MEASURED_KEYS if name in overrides]:
        raise ParameterError(f"the URDF defines {', '.join(measured_names)}; change it there")
    model = read_urdf(resolve_uri(settings["urdf.file"], directory), groups["arguments"])
    joints = _resolve_joint_settings(model, groups["servo"], groups["joints"])
    geometry = find_balancer_geometry(
        model,
        partial(_read_model_mesh, model, read_mesh),
        {name: x["position"] for name, x in joints.items() if not math.isnan(x["position"])},
        (settings["urdf.left_wheel"], settings["urdf.right_wheel"]),
        overrides.get("wheel.radius", 0.0),
        settings["urdf.imu_link"],
    )
    for key in groups["joints"]:
        if (name := key.rpartition(".")[0]) in geometry.wheel_names:
            raise ParameterError(f"joints.{name}: that joint is a wheel, which has no servo")
    servos = {
        name: joint
        for name, joint in joints.items()
        if joint["stiffness"] and name not in geometry.wheel_names
    }
    vehicle = geometry.compute_vehicle_values()
    if geometry.imu_link:
        vehicle["imu_height"] = float(geometry.link_poses[geometry.imu_link][2, 3])
    return UrdfRobot(geometry, servos, _resolve_vehicle(vehicle | overrides))


def create_shipped_robot(vehicle: Values, read_mesh: MeshFileReader) -> UrdfRobot:
    """Return the package's own model, scaled to the complete values of a vehicle file."""
    with TemporaryDirectory(prefix="irl_control_") as directory:
        text = expand_shipped_model("balancer", vehicle, {}, Path(directory))
    model = parse_urdf(text.encode(), Path())
    geometry = find_balancer_geometry(model, partial(_read_model_mesh, model, read_mesh))
    return UrdfRobot(geometry, {}, vehicle)


def _read_model_mesh(model: UrdfModel, read_mesh: MeshFileReader, uri: str) -> np.ndarray:
    """Return the vertices of the mesh that `model` names by `uri`, or raise `FileError`."""
    return read_mesh(resolve_uri(uri, model.directory))


def _group_values(values: Values) -> dict[str, Values]:
    groups: dict[str, Values] = {x: {} for x in ("urdf", "arguments", "servo", "joints", "vehicle")}
    for name, value in values.items():
        group, _, key = name.partition(".")
        if name.startswith(_ARGUMENT_PREFIX):
            groups["arguments"][name.removeprefix(_ARGUMENT_PREFIX)] = value
        elif group in ("servo", "joints"):
            groups[group][key] = value
        else:
            groups["urdf" if group == "urdf" else "vehicle"][name] = value
    return groups


def _resolve_joint_settings(
    model: UrdfModel, servo_values: Values, joint_values: Values
) -> dict[str, Values]:
    """Return the `JOINT_KEYS` of every movable joint."""
    defaults = JOINT_KEYS.resolve(
        {key: _validate_key(SERVO_KEYS, "servo", key, x) for key, x in servo_values.items()}
    )
    joints = {
        x.name: dict(defaults) for x in model.joints.values() if x.kind in MOVABLE_JOINT_TYPES
    }
    for path, value in joint_values.items():
        name, _, key = path.rpartition(".")
        if name not in joints:
            raise ParameterError(
                f"joints.{path}: expected joints.NAME.KEY, where NAME is one of: "
                f"{format_names(list(joints))}"
            )
        joints[name][key] = _validate_key(JOINT_KEYS, f"joints.{name}", key, value)
    return joints


def _validate_key(table: ParameterTable, section: str, key: str, value: Any) -> Any:
    if key not in table:
        raise ParameterError(
            f"{section} has no key {key!r}, only {', '.join(x.name for x in table)}"
        )
    try:
        return table[key].validate(value)
    except ParameterError as error:
        raise ParameterError(f"{section}.{error}") from None


def _resolve_vehicle(values: Values) -> Values:
    if missing_names := [name for name in _LIMIT_ATTRIBUTES if name not in values]:
        attributes = " and ".join(_LIMIT_ATTRIBUTES[name] for name in missing_names)
        raise ParameterError(
            f"the wheel joints' <limit> gives no {attributes}; add that, or set "
            f"{' and '.join(missing_names)} in a vehicle file (docs/mujoco.md)"
        )
    try:
        return BalancerPlant.resolve_vehicle(values)
    except ParameterError as error:
        raise ParameterError(f"with the URDF's links lumped, {error}") from None
