"""Lumps a URDF's links into one rigid segment for each moving joint, all in one frame."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

import numpy as np
from transforms3d.axangles import axangle2mat

from irl_control.errors import ParameterError
from irl_control.urdf.inertia import Inertia, sum_inertias
from irl_control.urdf.model import Joint, Shape, UrdfModel

MOVABLE_JOINT_TYPES = ("continuous", "revolute", "prismatic")


@dataclass(frozen=True)
class Segment:
    """Links that move together. Vectors and poses are in the frame that all segments share."""

    joint: Joint | None  # None for the root
    parent: str  # the key of the parent segment
    anchor: np.ndarray  # a point on the joint's axis, m
    axis: np.ndarray
    link_names: list[str]
    inertia: Inertia
    collisions: list[Shape]
    visuals: list[Shape]


ROOT_SEGMENT = ""  # the key of the root segment; that of any other is its joint's name


def resolve_joint_positions(model: UrdfModel, positions: Mapping[str, float]) -> dict[str, float]:
    """Return the position of every movable joint, in rad or m.

    One that is not in `positions` follows its `<mimic>`, or is as near to 0 as its limits allow.
    """
    joints = {name: x for name, x in model.joints.items() if x.kind in MOVABLE_JOINT_TYPES}
    for name, position in positions.items():
        lower, upper = joints[name].range
        if not lower <= position <= upper:
            raise ParameterError(
                f"the position {position:g} of joint {name!r} is outside its limits, {lower:g} to "
                f"{upper:g}; it is in rad or m"
            )
    resolved = {name: float(np.clip(0.0, *x.range)) for name, x in joints.items()} | dict(positions)
    for name, joint in joints.items():
        if joint.mimic and name not in positions:
            leader, multiplier, offset = joint.mimic
            if leader not in joints:
                raise ParameterError(f"joint {name!r} mimics {leader!r}, which is no movable joint")
            resolved[name] = multiplier * resolved[leader] + offset
    return resolved


def compute_link_poses(model: UrdfModel, positions: Mapping[str, float]) -> dict[str, np.ndarray]:
    """Return the 4×4 pose of each link in the root link's frame, at the joints' `positions`."""
    poses = {model.root: np.eye(4)}
    for joint in model.joints.values():
        motion = np.eye(4)
        if joint.kind == "prismatic":
            motion[:3, 3] = positions[joint.name] * joint.axis
        elif joint.kind in MOVABLE_JOINT_TYPES:
            motion[:3, :3] = axangle2mat(joint.axis, positions[joint.name])
        poses[joint.child] = poses[joint.parent] @ joint.origin @ motion
    return poses


def lump_links(
    model: UrdfModel, poses: Mapping[str, np.ndarray], moving_joints: Collection[str]
) -> dict[str, Segment]:
    """Return the segments in the frame of `poses`, parents first. All other joints are locked."""
    segment_keys, link_names = {model.root: ROOT_SEGMENT}, {ROOT_SEGMENT: [model.root]}
    for joint in model.joints.values():
        key = joint.name if joint.name in moving_joints else segment_keys[joint.parent]
        segment_keys[joint.child] = key
        link_names.setdefault(key, []).append(joint.child)

    def create_segment(joint: Joint | None, names: list[str]) -> Segment:
        pose = poses[names[0]]
        links = [(model.links[name], poses[name]) for name in names]
        return Segment(
            joint=joint,
            parent=segment_keys[joint.parent] if joint else ROOT_SEGMENT,
            anchor=pose[:3, 3],
            axis=pose[:3, :3] @ joint.axis if joint else np.zeros(3),
            link_names=names,
            inertia=sum_inertias(link.inertia.transform(x) for link, x in links),
            collisions=[_move_shape(shape, x) for link, x in links for shape in link.collisions],
            visuals=[_move_shape(shape, x) for link, x in links for shape in link.visuals],
        )

    return {key: create_segment(model.joints.get(key), names) for key, names in link_names.items()}


def _move_shape(shape: Shape, pose: np.ndarray) -> Shape:
    return replace(shape, pose=pose @ shape.pose)
