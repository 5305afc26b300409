"""Writes the URDF and the SDF world that one simulation loads."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from xml.etree import ElementTree
from xml.parsers import expat

from irl_control.configuration.parameters import Values
from irl_control.errors import FileError
from irl_control.gazebo.bindings import xacro
from irl_control.paths import find_file, get_share_directory
from irl_control.plants.balancer.terrain import RAMP_ANGLE, RAMP_START
from irl_control.signals import Vector
from irl_control.urdf.shipped_models import expand_shipped_model
from irl_control.urdf.xacro_file import expand_xacro
from irl_control.urdf.xml_file import parse_xml

MODEL_NAME = "irl_control"  # also in worlds/gui.config


@dataclass(frozen=True)
class Scene:
    """A vehicle in a world. Poses are of the FLU body in Gazebo's ENU frame."""

    model_name: str  # urdf/<model_name>.urdf.xacro
    vehicle: Values
    xacro_arguments: Mapping[str, float]  # in addition to `vehicle` and `meshes`
    position: Vector  # m
    euler: Vector  # roll, pitch and yaw, rad
    world: str  # the name of a shipped world, or a path
    gravity: Vector  # m/s²
    substep_dt: float  # s
    camera_offset_flu: Vector  # of the GUI's camera from the body, m
    # Models to add to the world: the xacro arguments of each worlds/<key>.xml.
    scenery: Mapping[str, Mapping[str, float]] = field(default_factory=dict)


def write_world(scene: Scene, directory: Path, has_gui: bool) -> Path:
    """Return the path of a complete world, written into `directory`."""
    root = _read_world(find_file(scene.world, "worlds", ".xacro").resolve())
    world = root.findall("world")[0]
    physics = _ensure_child(world, "physics", name="lockstep", type="ignored")
    for extra_physics in world.findall("physics")[1:]:
        world.remove(extra_physics)
    _ensure_child(physics, "max_step_size").text = repr(scene.substep_dt)
    _ensure_child(physics, "real_time_factor").text = "0"  # unlimited; the caller throttles
    _ensure_child(world, "gravity").text = _format_numbers(*scene.gravity)
    _add_system(world, "physics", "Physics")
    # Jetty would add its default systems, which Harmonic leaves out of a world that names any.
    policies = _ensure_child(world, "gz:policies")
    _ensure_child(policies, "include_server_config_plugins").text = "false"
    for name, arguments in scene.scenery.items():
        text = expand_xacro(get_share_directory() / "worlds" / f"{name}.xml", arguments)
        world.append(parse_xml(text.encode()))
    if has_gui:
        _add_system(world, "scene-broadcaster", "SceneBroadcaster")
    elif world.find(".//sensor") is None:
        # Visuals slow every step, even without a GUI or a sensor to render them.
        for link in world.findall(".//link"):
            link[:] = [element for element in link if element.tag != "visual"]
    include = ElementTree.SubElement(world, "include")
    _ensure_child(include, "uri").text = str(_write_model(scene, directory))
    _ensure_child(include, "name").text = MODEL_NAME
    _ensure_child(include, "pose").text = _format_numbers(*scene.position, *scene.euler)
    path = directory / "world.sdf"
    ElementTree.ElementTree(root).write(path, encoding="utf-8")
    return path


def _write_model(scene: Scene, directory: Path) -> Path:
    path = directory / f"{scene.model_name}.urdf"
    text = expand_shipped_model(scene.model_name, scene.vehicle, scene.xacro_arguments, directory)
    path.write_text(text, encoding="utf-8")
    return path


def _read_world(path: Path) -> ElementTree.Element:
    try:
        if path.suffix == ".xacro":
            ramp_arguments = {"ramp_start": RAMP_START, "ramp_angle": RAMP_ANGLE}
            root = parse_xml(expand_xacro(path, ramp_arguments).encode())
        else:
            root = parse_xml(path.read_bytes())
    except (OSError, expat.ExpatError, xacro.XacroException) as error:
        raise FileError(f"{path}: {error}") from None
    if root.tag != "sdf" or len(root.findall("world")) != 1:
        raise FileError(f"{path}: expected an <sdf> element with one <world>")
    # The copy is in another directory, so paths relative to the original must become absolute.
    for element in root.iter():
        text = (element.text or "").strip().removeprefix("file://")
        is_path = element.tag == "uri" or element.tag.endswith("_map")
        if is_path and text and os.path.exists(path.parent / text):
            element.text = str(path.parent / text)
    return root


def _ensure_child(parent: ElementTree.Element, tag: str, **attributes: str) -> ElementTree.Element:
    """Return the first child with `tag`, or append one with `attributes` if there is none."""
    child = parent.find(tag)
    return ElementTree.SubElement(parent, tag, attributes) if child is None else child


def _add_system(world: ElementTree.Element, library: str, name: str) -> None:
    if not any(plugin.get("name", "").endswith(f"::{name}") for plugin in world.findall("plugin")):
        attributes = {"filename": f"gz-sim-{library}-system", "name": f"gz::sim::systems::{name}"}
        ElementTree.SubElement(world, "plugin", attributes)


def _format_numbers(*numbers: float) -> str:
    return " ".join(map(str, numbers))
