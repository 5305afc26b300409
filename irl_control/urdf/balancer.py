"""A URDF as a balancer: its body frame, wheels, IMU and lumped mass properties."""

import math
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass

import numpy as np

from irl_control.configuration.parameters import Values
from irl_control.errors import ParameterError
from irl_control.urdf.inertia import Inertia, sum_inertias
from irl_control.urdf.model import Joint, UrdfModel
from irl_control.urdf.segments import (
    Segment,
    compute_link_poses,
    lump_links,
    resolve_joint_positions,
)
from irl_control.urdf.tyres import MeshReader
from irl_control.urdf.wheels import Wheel, find_wheels, format_names

_RADIUS_TOLERANCE = 0.02  # relative; allows for the facets of a mesh


@dataclass(frozen=True)
class BalancerGeometry:
    """The body frame is FLU, at the middle of the axle, with the joints at `joint_positions`."""

    model: UrdfModel
    joint_positions: dict[str, float]  # of every movable joint, rad or m
    link_poses: dict[str, np.ndarray]  # 4×4, in the body frame
    wheel_joints: tuple[Joint, Joint]  # left and right
    wheel_signs: tuple[float, float]  # 1 if a positive joint speed rolls forward, or else -1
    wheel_radius: float  # m
    wheel_separation: float  # m
    imu_link: str  # empty if the model has none

    @property
    def forward_in_root(self) -> np.ndarray:
        """The forward direction in the root link's frame."""
        return self.link_poses[self.model.root][0, :3]

    @property
    def wheel_names(self) -> tuple[str, str]:
        """The names of the left and the right wheel's joint."""
        return self.wheel_joints[0].name, self.wheel_joints[1].name

    def create_segments(self, moving_joints: Collection[str] = ()) -> dict[str, Segment]:
        """Return the segments in the body frame, if only the wheels and `moving_joints` move."""
        return lump_links(self.model, self.link_poses, {*self.wheel_names, *moving_joints})

    def compute_body_inertia(self) -> Inertia:
        """Return the mass properties of all links but the wheels', in the body frame."""
        segments = self.create_segments()
        return sum_inertias(x.inertia for key, x in segments.items() if key not in self.wheel_names)

    def compute_vehicle_values(self) -> Values:
        """Return the keys of a vehicle file that the URDF defines. The wheels are averaged."""
        body, segments = self.compute_body_inertia(), self.create_segments()
        wheels = [segments[name] for name in self.wheel_names]
        spin_inertias = [x.axis @ x.inertia.compute_tensor_about(x.anchor) @ x.axis for x in wheels]
        if body.mass and body.com[2] <= 0.0:
            raise ParameterError(
                f"the body's centre of mass is {-body.com[2]:.3g} m below the axle, so this is no "
                "inverted pendulum; the root link's z must be up"
            )
        limits = {
            "motor.max_torque": min(joint.max_effort for joint in self.wheel_joints),
            "motor.no_load_speed": min(joint.max_velocity for joint in self.wheel_joints),
        }
        return {
            "body.mass": body.mass,
            "body.com_height": float(body.com[2]),
            "body.inertia": body.tensor.diagonal().tolist(),
            "wheel.mass": float(np.mean([wheel.inertia.mass for wheel in wheels])),
            "wheel.inertia": float(np.mean(spin_inertias)),
            "wheel.radius": self.wheel_radius,
            "wheel.separation": self.wheel_separation,
        } | {name: limit for name, limit in limits.items() if 0.0 < limit < math.inf}


def find_balancer_geometry(
    model: UrdfModel,
    read_mesh: MeshReader,
    joint_positions: Mapping[str, float] = {},
    wheel_names: tuple[str, str] = ("", ""),
    wheel_radius: float = 0.0,
    imu_link: str = "",
) -> BalancerGeometry:
    """Return the geometry, or raise `ParameterError`. Empty and zero arguments are detected."""
    for joint in model.joints.values():
        if joint.kind in ("floating", "planar") and model.links[joint.parent].inertia.mass:
            raise ParameterError(
                f"joint {joint.name!r} is {joint.kind}, which only a massless world link's may be"
            )
    positions = resolve_joint_positions(model, joint_positions)
    poses = compute_link_poses(model, positions)
    left, right = find_wheels(lump_links(model, poses, positions), wheel_names, read_mesh)
    body_pose = _compute_body_pose(left.tyre.center, right.tyre.center)
    root_pose = np.linalg.inv(body_pose)
    left_sign, right_sign = np.sign([x.segment.axis @ body_pose[:3, 1] for x in (left, right)])
    return BalancerGeometry(
        model=model,
        joint_positions=positions,
        link_poses={name: root_pose @ pose for name, pose in poses.items()},
        wheel_joints=(model.joints[left.name], model.joints[right.name]),
        wheel_signs=(float(left_sign), float(right_sign)),
        wheel_radius=wheel_radius or _get_common_radius(left, right),
        wheel_separation=math.dist(left.tyre.center, right.tyre.center),
        imu_link=_find_imu_link(model, imu_link),
    )


def _compute_body_pose(left_center: np.ndarray, right_center: np.ndarray) -> np.ndarray:
    left = (left_center - right_center) / math.dist(left_center, right_center)
    forward = np.cross(left, (0.0, 0.0, 1.0))
    forward /= np.linalg.norm(forward)
    pose = np.eye(4)
    pose[:3] = np.transpose(
        [forward, left, np.cross(forward, left), 0.5 * (left_center + right_center)]
    )
    return pose


def _get_common_radius(left: Wheel, right: Wheel) -> float:
    hint = "set wheel.radius in a vehicle file (docs/mujoco.md)"
    for wheel in (left, right):
        if wheel.tyre.error:
            raise ParameterError(f"cannot measure {wheel.name!r}: {wheel.tyre.error}; {hint}")
    if not math.isclose(left.tyre.radius, right.tyre.radius, rel_tol=_RADIUS_TOLERANCE):
        raise ParameterError(
            f"the radii of {left.name!r} and {right.name!r} differ, {left.tyre.radius:.4g} m and "
            f"{right.tyre.radius:.4g} m; {hint}"
        )
    return 0.5 * (left.tyre.radius + right.tyre.radius)


def _find_imu_link(model: UrdfModel, name: str) -> str:
    """Prefer `name`, then a link with a Gazebo IMU, then one with the word "imu" in its name."""
    if name and name not in model.links:
        raise ParameterError(
            f"urdf.imu_link = {name!r} is not one of: {format_names(list(model.links))}"
        )
    named_links = [x for x in model.links if re.search("(?<![a-z])imu(?![a-z])", x.lower())]
    plain_links = [x for x in named_links if x.lower() in ("imu", "imu_link")]
    candidates = [name] if name else model.imu_sensor_links or plain_links or named_links
    if len(set(candidates)) > 1:
        raise ParameterError(
            f"several links could be the IMU: {format_names(candidates)}; name one as "
            "urdf.imu_link in a vehicle file (docs/mujoco.md)"
        )
    return candidates[0] if candidates else ""
