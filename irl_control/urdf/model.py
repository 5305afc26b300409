"""The links and joints of a URDF, validated. The format is that of wiki.ros.org/urdf/XML."""

import math
import reprlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar
from xml.etree.ElementTree import Element
from xml.parsers import expat

import numpy as np
from transforms3d.affines import compose
from transforms3d.euler import euler2mat

from irl_control.errors import FileError
from irl_control.paths import read_file
from irl_control.urdf.inertia import Inertia
from irl_control.urdf.xacro_file import expand_user_xacro
from irl_control.urdf.xml_file import parse_xml

# Upkie's URDF has 41 links in 50 kB.
MAX_FILE_BYTES = 8 << 20
MAX_LINK_COUNT = 1000
_MAX_MAGNITUDE = 1e30  # keeps the products of a few numbers finite
_JOINT_TYPES = ("fixed", "continuous", "revolute", "prismatic", "floating", "planar")
# The attributes that make up `Shape.size`, each with its count of numbers and its default.
_SIZE_ATTRIBUTES: dict[str, tuple[tuple[str, int, str | None], ...]] = {
    "box": (("size", 3, None),),
    "cylinder": (("radius", 1, None), ("length", 1, None)),
    "capsule": (("radius", 1, None), ("length", 1, None)),
    "sphere": (("radius", 1, None),),
    "mesh": (("scale", 3, "1 1 1"),),
}
_Item = TypeVar("_Item")


@dataclass(frozen=True)
class Shape:
    """A collision or visual geometry. The axis of a cylinder or a capsule is its z."""

    kind: str  # "box", "cylinder", "capsule", "sphere" or "mesh"
    size: np.ndarray  # the sides; the radius and any length, m; or a mesh's scale
    pose: np.ndarray  # 4×4
    uri: str  # of a mesh, as `resolve_uri` takes it


@dataclass(frozen=True)
class Link:
    """A link, in its own frame."""

    name: str
    inertia: Inertia
    collisions: list[Shape]
    visuals: list[Shape]


@dataclass(frozen=True)
class Joint:
    """A joint. Units are those of a rotation (rad, N m) or of a translation (m, N)."""

    name: str
    kind: str  # the URDF's `type`
    parent: str
    child: str
    origin: np.ndarray  # 4×4 pose of the child in the parent, at position 0
    axis: np.ndarray  # unit vector in the child's frame
    range: tuple[float, float]  # infinite without limits
    max_effort: float  # 0 if the file gives none
    max_velocity: float  # likewise
    damping: float
    friction: float
    mimic: tuple[str, float, float] | None  # position = multiplier × that joint's + offset


@dataclass(frozen=True)
class UrdfModel:
    """A tree of links. Each joint comes after the joint of its parent link."""

    links: dict[str, Link]
    joints: dict[str, Joint]
    root: str
    imu_sensor_links: list[str]  # those with a Gazebo sensor of type "imu"
    directory: Path  # relative paths start here


def read_urdf(path: Path, xacro_arguments: Mapping[str, Any] = {}) -> UrdfModel:
    """Read a URDF file, which is expanded first if it uses xacro. Raises `FileError`."""
    data = read_file(path, MAX_FILE_BYTES)
    try:
        robot = _parse_robot(data)
        if "xmlns:xacro" in robot.attrib or any(x.tag.startswith("xacro:") for x in robot.iter()):
            robot = _parse_robot(expand_user_xacro(path, xacro_arguments))
        return _parse_model(robot, path.parent)
    except FileError as error:
        raise FileError(f"{path}: {error}") from None


def parse_urdf(data: bytes, directory: Path) -> UrdfModel:
    """Like `read_urdf`, for the content of a file in `directory`, without xacro."""
    return _parse_model(_parse_robot(data), directory)


def _parse_robot(data: bytes) -> Element:
    try:
        robot = parse_xml(data)
    except expat.ExpatError as error:
        raise FileError(f"not a URDF: invalid XML: {error}") from None
    if robot.tag != "robot":
        raise FileError(f"not a URDF: the root element is {reprlib.repr(robot.tag)}, not 'robot'")
    return robot


def _parse_model(robot: Element, directory: Path) -> UrdfModel:
    links = _parse_named_elements(robot, "link", _parse_link)
    joints = _parse_named_elements(robot, "joint", _parse_joint)
    root, sorted_joints = _sort_joints(links, joints)
    imu_sensor_links = [
        element.get("reference", "")
        for element in robot.findall("gazebo")
        if element.get("reference") in links and element.find("sensor[@type='imu']") is not None
    ]
    return UrdfModel(links, sorted_joints, root, imu_sensor_links, directory)


def _parse_named_elements(
    robot: Element, tag: str, parse_element: Callable[[str, Element], _Item]
) -> dict[str, _Item]:
    elements, items = robot.findall(tag), {}
    if not 0 < len(elements) <= MAX_LINK_COUNT:
        raise FileError(f"expected 1 to {MAX_LINK_COUNT} <{tag}> elements, not {len(elements)}")
    for element in elements:
        name = _get_attribute(element, "name")
        if name in items:
            raise FileError(f"two {tag}s are named {name!r}")
        try:
            items[name] = parse_element(name, element)
        except FileError as error:
            raise FileError(f"{tag} {name!r}: {error}") from None
    return items


def _sort_joints(links: dict[str, Link], joints: dict[str, Joint]) -> tuple[str, dict[str, Joint]]:
    """Return the root link, and the joints in breadth-first order."""
    joints_by_child: dict[str, Joint] = {}
    for joint in joints.values():
        for name in (joint.parent, joint.child):
            if name not in links:
                raise FileError(f"joint {joint.name!r}: there is no link {name!r}")
        if (other_joint := joints_by_child.setdefault(joint.child, joint)) is not joint:
            raise FileError(
                f"link {joint.child!r} is the child of both {other_joint.name!r} and {joint.name!r}"
            )
    reached_links = [name for name in links if name not in joints_by_child]
    if len(reached_links) != 1:
        raise FileError(f"expected one link without a parent, not {reprlib.repr(reached_links)}")
    for name in reached_links:  # grows during the iteration
        reached_links += [joint.child for joint in joints.values() if joint.parent == name]
    if unreached_links := sorted(links.keys() - set(reached_links)):
        raise FileError(f"the joints of the links {reprlib.repr(unreached_links)} form a loop")
    sorted_joints = (joints_by_child[name] for name in reached_links[1:])
    return reached_links[0], {joint.name: joint for joint in sorted_joints}


def _parse_link(name: str, link: Element) -> Link:
    inertia = Inertia(0.0, np.zeros(3), np.zeros((3, 3)))
    if (inertial := link.find("inertial")) is not None:
        mass = _parse_number(_get_child(inertial, "mass"), "value")
        element = _get_child(inertial, "inertia")
        xx, yy, zz = (_parse_number(element, key) for key in ("ixx", "iyy", "izz"))
        xy, xz, yz = (_parse_number(element, key, "0") for key in ("ixy", "ixz", "iyz"))
        if min(mass, xx, yy, zz) < 0.0:
            raise FileError(f"the mass {mass} or a moment of inertia {xx, yy, zz} is negative")
        tensor = np.array([[xx, xy, xz], [xy, yy, yz], [xz, yz, zz]])
        inertia = Inertia(mass, np.zeros(3), tensor).transform(_parse_origin(inertial))
    return Link(name, inertia, _parse_shapes(link, "collision"), _parse_shapes(link, "visual"))


def _parse_shapes(link: Element, tag: str) -> list[Shape]:
    shapes = []
    for element in link.findall(tag):
        for shape in element.findall("geometry/*"):
            if shape.tag in _SIZE_ATTRIBUTES:
                size = np.hstack([_parse_numbers(shape, *x) for x in _SIZE_ATTRIBUTES[shape.tag]])
                uri = _get_attribute(shape, "filename") if shape.tag == "mesh" else ""
                if (abs(size) if uri else size).min() > 0.0:  # a negative scale mirrors a mesh
                    shapes.append(Shape(shape.tag, size, _parse_origin(element), uri))
            elif tag == "collision":
                raise FileError(f"<{shape.tag}> is not one of {', '.join(_SIZE_ATTRIBUTES)}")
    return shapes


def _parse_joint(name: str, joint: Element) -> Joint:
    kind = _get_attribute(joint, "type")
    if kind not in _JOINT_TYPES:
        raise FileError(f"type {reprlib.repr(kind)} is not one of {', '.join(_JOINT_TYPES)}")
    axis = _parse_numbers(_get_optional_child(joint, "axis"), "xyz", 3, "1 0 0")
    length = np.linalg.norm(axis)
    if not length and kind not in ("fixed", "floating"):
        raise FileError("<axis> is zero")
    limit, dynamics, mimic = (_get_optional_child(joint, x) for x in ("limit", "dynamics", "mimic"))
    lower, upper = (_parse_number(limit, key, "0") for key in ("lower", "upper"))
    has_range = kind != "continuous" and lower < upper  # CAD exporters write 0 for no limits
    multiplier, offset = (
        _parse_number(mimic, "multiplier", "1"),
        _parse_number(mimic, "offset", "0"),
    )
    return Joint(
        name=name,
        kind=kind,
        parent=_get_attribute(_get_child(joint, "parent"), "link"),
        child=_get_attribute(_get_child(joint, "child"), "link"),
        origin=_parse_origin(joint),
        axis=axis / (length or 1.0),
        range=(lower, upper) if has_range else (-math.inf, math.inf),
        max_effort=max(_parse_number(limit, "effort", "0"), 0.0),
        max_velocity=max(_parse_number(limit, "velocity", "0"), 0.0),
        damping=max(_parse_number(dynamics, "damping", "0"), 0.0),
        friction=max(_parse_number(dynamics, "friction", "0"), 0.0),
        mimic=(_get_attribute(mimic, "joint"), multiplier, offset) if mimic.attrib else None,
    )


def _parse_origin(parent: Element) -> np.ndarray:
    origin = _get_optional_child(parent, "origin")
    position, angles = (_parse_numbers(origin, key, 3, "0 0 0") for key in ("xyz", "rpy"))
    return compose(position, euler2mat(*angles), np.ones(3))  # about the fixed x, y and z axes


def _get_optional_child(parent: Element, tag: str) -> Element:
    return next(parent.iterfind(tag), Element(tag))


def _get_child(parent: Element, tag: str) -> Element:
    if (child := parent.find(tag)) is None:
        raise FileError(f"<{parent.tag}> has no <{tag}>")
    return child


def _get_attribute(element: Element, key: str, default: str | None = None) -> str:
    if not (text := element.get(key) or default):
        raise FileError(f"<{element.tag}> has no attribute {key!r}")
    return text


def _parse_number(element: Element, key: str, default: str | None = None) -> float:
    return _parse_numbers(element, key, 1, default).item()


def _parse_numbers(element: Element, key: str, count: int, default: str | None) -> np.ndarray:
    text = _get_attribute(element, key, default)
    try:
        numbers = np.array(text.split(), float)
    except ValueError:
        numbers = np.empty(0)
    if len(numbers) != count or np.isnan(numbers).any():
        expected = "a number" if count == 1 else f"{count} numbers between spaces"
        raise FileError(f"{key} of <{element.tag}> must be {expected}, not {reprlib.repr(text)}")
    if element.tag != "limit" and abs(numbers).max() > _MAX_MAGNITUDE:
        raise FileError(f"{key} of <{element.tag}> = {text} exceeds ±{_MAX_MAGNITUDE:g}")
    return numbers
