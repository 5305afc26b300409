"""Finds the joint positions that lower a robot's centre of mass to a fraction of its height."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from irl_control.urdf.inertia import sum_inertias
from irl_control.urdf.segments import compute_link_poses, resolve_joint_positions
from irl_control.urdf.vehicle_file import UrdfRobot

_SAMPLE_COUNT = 33  # along the path; a leg's cosine is then interpolated within 0.1 %


class CrouchTable(NamedTuple):
    """Samples of the straight path in joint space from `crouched_position` to `position`."""

    scales: np.ndarray  # ascending values of `height.scale`, up to 1
    offsets: np.ndarray  # a row for each servo: its position minus that at the scale 1


@lru_cache
def compute_crouch_table(robot: UrdfRobot) -> CrouchTable:
    """Return the part of the path that starts at `position`, and along which the body descends."""
    geometry, model = robot.geometry, robot.geometry.model
    start = geometry.joint_positions
    followers = [name for name in robot.servos if model.joints[name].mimic]
    goals = {name: x for name, x in start.items() if name not in followers} | {
        name: servo["crouched_position"]
        for name, servo in robot.servos.items()
        if not math.isnan(servo["crouched_position"])
    }
    end = resolve_joint_positions(model, goals)
    segments = geometry.create_segments()
    wheel_links = {link for name in geometry.wheel_names for link in segments[name].link_names}

    def compute_com_height(fraction: float) -> float:
        positions = {name: x + fraction * (end[name] - x) for name, x in start.items()}
        poses = compute_link_poses(model, positions)
        body_links = (link for link in model.links.values() if link.name not in wheel_links)
        com = sum_inertias(link.inertia.transform(poses[link.name]) for link in body_links).com
        return com[2] - np.mean([poses[joint.child][2, 3] for joint in geometry.wheel_joints])

    fractions, heights = [0.0], [compute_com_height(0.0)]
    for fraction in np.linspace(0.0, 1.0, _SAMPLE_COUNT)[1:] if end != start else ():
        if (height := compute_com_height(fraction)) < heights[-1]:
            fractions.append(fraction)
            heights.append(height)
    offsets = np.outer([end[name] - start[name] for name in robot.servos], fractions[::-1])
    return CrouchTable(np.array(heights[::-1]) / heights[0], offsets)
