"""Finds the two wheels of a URDF, and which of them is the left."""

import math
import re
from itertools import combinations
from typing import NamedTuple

import numpy as np

from irl_control.errors import ParameterError
from irl_control.urdf.segments import Segment
from irl_control.urdf.tyres import MeshReader, Tyre, measure_tyre

_ANGLE_TOLERANCE = 0.02  # rad; exceeds the error of two right angles that are typed as 1.57
_HEIGHT_TOLERANCE = 0.02  # of the separation; two pairs whose heights differ less are ambiguous
_MIN_WHEEL_RANGE = 6.28  # rad; a revolute joint with less than a full turn is no wheel
_MAX_LISTED_COUNT = 20
_REMEDY = "name the wheel joints as urdf.left_wheel and urdf.right_wheel in a vehicle file"
_HINT = f"{_REMEDY} (docs/mujoco.md)"


class Wheel(NamedTuple):
    """A rotary joint's name, its segment and its tyre."""

    name: str
    segment: Segment
    tyre: Tyre


def find_wheels(
    segments: dict[str, Segment], names: tuple[str, str], read_mesh: MeshReader
) -> tuple[Wheel, Wheel]:
    """Return the left and the right wheel, or raise `ParameterError`.

    `segments` has one for each movable joint, in a frame whose z is up. Unless `names` gives their
    joints, the wheels are the lowest coaxial pair of those that can turn fully and carry no joint.
    """
    rotary = {key: x for key, x in segments.items() if x.joint and x.joint.kind != "prismatic"}

    def create_wheel(name: str) -> Wheel:
        return Wheel(name, rotary[name], measure_tyre(rotary[name], read_mesh))

    rotary_text = f"The continuous and revolute joints are: {format_names(list(rotary))}"
    if any(names):
        if names[0] == names[1] or not set(names) <= rotary.keys():
            raise ParameterError(
                f"urdf.left_wheel = {names[0]!r} and urdf.right_wheel = {names[1]!r} must be two "
                f"rotary joints. {rotary_text}"
            )
        left, right = map(create_wheel, names)
        if not _share_level_axis(left, right):
            raise ParameterError(
                f"the joints {left.name!r} and {right.name!r} do not share a horizontal axis; "
                "check the positions of the other joints, and that the root link's z is up"
            )
        return left, right

    parents = {segment.parent for segment in segments.values()}
    candidates = [
        create_wheel(key)
        for key, x in rotary.items()
        if x.joint and key not in parents and np.ptp(x.joint.range) >= _MIN_WHEEL_RANGE
    ]
    if len(candidates) > _MAX_LISTED_COUNT:
        raise ParameterError(f"{len(candidates)} joints could be wheels; {_HINT}. {rotary_text}")
    pairs = [pair for pair in combinations(candidates, 2) if _share_level_axis(*pair)]
    if not pairs:
        raise ParameterError(
            "found no two wheels that can turn fully about one horizontal axis, with the root "
            f"link's z up; {_HINT}. {rotary_text}"
        )
    lowest_pair = min(pairs, key=_compute_ground_height)
    separation = math.dist(*(wheel.tyre.center for wheel in lowest_pair))
    max_height = _compute_ground_height(lowest_pair) + _HEIGHT_TOLERANCE * separation
    pairs = [pair for pair in pairs if _compute_ground_height(pair) <= max_height]
    if len(pairs) > 1:
        choices = format_names([f"{a.name} with {b.name}" for a, b in pairs])
        raise ParameterError(f"several pairs of joints could be the wheels: {choices}; {_HINT}")
    return _order_left_to_right(*lowest_pair)


def format_names(names: list[str]) -> str:
    """Return `names` as a list of bounded length, for an error message."""
    suffix = ", ..." if len(names) > _MAX_LISTED_COUNT else ""
    return ", ".join(names[:_MAX_LISTED_COUNT]) + suffix or "none"


def _share_level_axis(first: Wheel, second: Wheel) -> bool:
    axle = first.tyre.center - second.tyre.center
    errors = [np.linalg.norm(np.cross(axle, wheel.segment.axis)) for wheel in (first, second)]
    return bool(max(*errors, abs(axle[2])) < _ANGLE_TOLERANCE * np.linalg.norm(axle))


def _compute_ground_height(pair: tuple[Wheel, Wheel]) -> float:
    return min(wheel.tyre.center[2] - np.nan_to_num(wheel.tyre.radius) for wheel in pair)


def _order_left_to_right(first: Wheel, second: Wheel) -> tuple[Wheel, Wheel]:
    """Follow the names, or else REP 103, in which the root link's y points left."""
    leftness = _score_leftness(first) - _score_leftness(second)
    if not leftness:
        x, leftness, _ = first.tyre.center - second.tyre.center
        if abs(x) > abs(leftness):
            raise ParameterError(
                f"the axle is along the root link's x, so either of {first.name} and "
                f"{second.name} could be the left wheel; {_HINT}"
            )
    return (first, second) if leftness > 0 else (second, first)


def _score_leftness(wheel: Wheel) -> int:
    """Return 1 if the joint's or its link's name says left, -1 if it says right, or else 0."""
    text = f"{wheel.name} {wheel.segment.link_names[0]}".lower()
    words = re.findall("[a-z]+", text)
    return int("left" in text or "l" in words) - int("right" in text or "r" in words)
