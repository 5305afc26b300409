"""Builds the MuJoCo model of a robot in a scenario.

Every body's frame is the robot's body frame while the joints are at 0, which is the pose to hold.
"""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from transforms3d.axangles import axangle2mat

from irl_control.errors import ParameterError
from irl_control.mujoco.bindings import format_mujoco_error, mujoco
from irl_control.mujoco.collisions import add_ground, add_tyre, configure_contacts
from irl_control.mujoco.layout import CONSTRAINT_TIME_CONSTANT
from irl_control.multibody.balancer import compute_rigid_moments
from irl_control.plants.balancer.mass import compute_body_com
from irl_control.urdf.inertia import Inertia
from irl_control.urdf.segments import ROOT_SEGMENT, Segment
from irl_control.urdf.vehicle_file import UrdfRobot

WRENCH_BODY = "wrench"  # massless, at the origin of the trunk's frame
_SENSOR, _OBJECT = mujoco.mjtSensor, mujoco.mjtObj
_HEIGHT_IMPEDANCE = 0.99  # of the height joint's constraint, where 1 is rigid
# Of the body's: what a massless link gets, since MuJoCo's mass matrix must be positive definite.
_MIN_INERTIA_FRACTION = 1e-7


class ModelBuilder:
    """Lumps `robot` under the initial `conditions`. The trunk is the segment with the IMU."""

    def __init__(self, robot: UrdfRobot, conditions: Mapping[str, Any]) -> None:
        self._robot, self._conditions, geometry = robot, conditions, robot.geometry
        self._segments = geometry.create_segments(robot.servos)
        imu_keys = (key for key, x in self._segments.items() if geometry.imu_link in x.link_names)
        self._trunk_key = next(imu_keys, ROOT_SEGMENT)
        if self._trunk_key in geometry.wheel_names or not self._trunk.inertia.mass:
            raise ParameterError(
                f"the link {self._trunk.link_names[0]!r} is a wheel or has no mass, so it cannot "
                "carry the IMU; name a link of the body as urdf.imu_link"
            )
        self.trunk_inertia = self._compute_trunk_inertia()

    @property
    def _trunk(self) -> Segment:
        return self._segments[self._trunk_key]

    def _compute_trunk_inertia(self) -> Inertia:
        """Apply `mass_offset_deg` and the mode."""
        mass, com, tensor = self._trunk.inertia
        body = self._robot.geometry.compute_body_inertia()
        rotation = axangle2mat((0, 1, 0), math.radians(self._conditions["mass_offset_deg"]))
        if self._conditions["mode.frequency_hz"]:
            tensor = np.diag(compute_rigid_moments(self._robot.vehicle, self._conditions))
        return Inertia(mass, com + body.mass / mass * (rotation @ body.com - body.com), tensor)

    def compile_model(self, substep_dt: float, has_height_joint: bool) -> Any:
        """Return the `MjModel`, with the sensors and actuators of `layout.py`."""
        robot, spec = self._robot, self._create_spec(substep_dt)
        configure_contacts(spec)
        add_ground(spec, self._conditions["world"])
        bodies = {ROOT_SEGMENT: spec.worldbody.add_body()}
        bodies[ROOT_SEGMENT].add_freejoint()
        for key, segment in self._segments.items():
            if segment.joint:
                bodies[key] = bodies[segment.parent].add_body()
                self._add_joint(bodies[key], key)
            is_sliding = has_height_joint and key == ROOT_SEGMENT
            body = self._add_height_joint(spec, bodies[key]) if is_sliding else bodies[key]
            self._add_mass(spec, body, key)
        for name in (*robot.geometry.wheel_names, *robot.servos):
            self._add_actuator(spec, name)
        self._add_sensors(spec, bodies)
        bodies[self._trunk_key].add_body(name=WRENCH_BODY)
        try:
            model = spec.compile()
        except ValueError as error:
            raise ParameterError(
                f"MuJoCo rejects the model: {format_mujoco_error(error)}"
            ) from None
        self._check_servos(model)
        return model

    def _create_spec(self, substep_dt: float) -> Any:
        spec, vehicle = mujoco.MjSpec(), self._robot.vehicle
        spec.compiler.degree, spec.compiler.balanceinertia = False, True
        spec.compiler.inertiafromgeom = mujoco.mjtInertiaFromGeom.mjINERTIAFROMGEOM_FALSE
        spec.compiler.boundmass = _MIN_INERTIA_FRACTION * vehicle["body.mass"]
        spec.compiler.boundinertia = _MIN_INERTIA_FRACTION * min(vehicle["body.inertia"])
        option = spec.option
        option.timestep, option.integrator = substep_dt, mujoco.mjtIntegrator.mjINT_IMPLICITFAST
        option.disableflags = (
            mujoco.mjtDisableBit.mjDSBL_AUTORESET | mujoco.mjtDisableBit.mjDSBL_ISLAND
        )
        return spec

    def _get_tyre_center(self, name: str) -> np.ndarray:
        """Return the point on that wheel's axis at half the separation from the middle."""
        geometry, wheel = self._robot.geometry, self._segments[name]
        y = (0.5 - geometry.wheel_names.index(name)) * geometry.wheel_separation
        return wheel.anchor + wheel.axis * (y - wheel.anchor[1]) / wheel.axis[1]

    def _add_joint(self, body: Any, name: str) -> None:
        geometry, segment = self._robot.geometry, self._segments[name]
        source = geometry.model.joints[name]
        joint = body.add_joint(name=_get_joint_name(name), pos=segment.anchor, axis=segment.axis)
        joint.damping[0], joint.frictionloss = source.damping, source.friction
        if source.kind == "prismatic":
            joint.type = mujoco.mjtJoint.mjJNT_SLIDE
        if name in geometry.wheel_names:
            joint.axis = geometry.wheel_signs[geometry.wheel_names.index(name)] * segment.axis
            return
        joint.armature = self._robot.servos[name]["rotor_inertia"]
        if math.isfinite(np.ptp(source.range)):
            joint.range = np.subtract(source.range, geometry.joint_positions[name])

    def _add_height_joint(self, spec: Any, axle: Any) -> Any:
        """Return a body that slides along the radius of the centre of mass, by `eq_data[0, 0]`."""
        x, z = compute_body_com(self._robot.vehicle, self._conditions)
        body = axle.add_body()
        joint = body.add_joint(name="height", type=mujoco.mjtJoint.mjJNT_SLIDE, axis=(x, 0.0, z))
        constraint = spec.add_equality(type=mujoco.mjtEq.mjEQ_JOINT, name1=joint.name)
        constraint.data[:] = 0.0
        constraint.solref[0], constraint.solimp[:2] = CONSTRAINT_TIME_CONSTANT, _HEIGHT_IMPEDANCE
        return body

    def _add_mass(self, spec: Any, body: Any, key: str) -> None:
        geometry, segment = self._robot.geometry, self._segments[key]
        inertia = self.trunk_inertia if key == self._trunk_key else segment.inertia
        tensor = inertia.tensor + spec.compiler.boundinertia * np.eye(3)
        body.explicitinertial, body.mass, body.ipos = True, inertia.mass, inertia.com
        body.fullinertia = tensor[(0, 1, 2, 0, 0, 1), (0, 1, 2, 1, 2, 2)]
        if key in geometry.wheel_names:
            friction = self._conditions["tyre_friction"]
            add_tyre(body, self._get_tyre_center(key), geometry.wheel_radius, friction)

    def _add_actuator(self, spec: Any, name: str) -> None:
        actuator = spec.add_actuator(
            trntype=mujoco.mjtTrn.mjTRN_JOINT, target=_get_joint_name(name)
        )
        if servo := self._robot.servos.get(name):
            actuator.set_to_position(kp=servo["stiffness"], kv=servo["damping"])
            max_effort = self._robot.geometry.model.joints[name].max_effort
            if 0.0 < max_effort < math.inf:
                actuator.forcerange = (-max_effort, max_effort)

    def _get_imu_reference_point(self) -> np.ndarray:
        """Return the point of the trunk from which the sensors' model finds the IMU's velocity.

        That model adds `imu_height`, except with legs, for which the plant sets it to 0.
        """
        robot, geometry = self._robot, self._robot.geometry
        x, y, _ = geometry.link_poses[geometry.imu_link][:3, 3] if geometry.imu_link else (0, 0, 0)
        return np.array([x, y, robot.vehicle["imu_height"] if robot.servos else 0.0])

    def _add_sensors(self, spec: Any, bodies: dict[str, Any]) -> None:
        def add_site(key: str, position: np.ndarray, *sensor_types: Any) -> None:
            site = bodies[key].add_site(name=f"site_{len(spec.sites)}", pos=position)
            for sensor_type in sensor_types:
                spec.add_sensor(type=sensor_type, objtype=_OBJECT.mjOBJ_SITE, objname=site.name)

        position, velocity = _SENSOR.mjSENS_FRAMEPOS, _SENSOR.mjSENS_FRAMELINVEL
        orientation, rates = _SENSOR.mjSENS_FRAMEQUAT, _SENSOR.mjSENS_FRAMEANGVEL
        add_site(self._trunk_key, np.zeros(3), position, orientation, velocity, rates)
        add_site(self._trunk_key, self._get_imu_reference_point(), velocity)
        wheel_names = self._robot.geometry.wheel_names
        for name in wheel_names:
            add_site(name, self._get_tyre_center(name), position, velocity)
        for sensor_type in (_SENSOR.mjSENS_JOINTPOS, _SENSOR.mjSENS_JOINTVEL):
            for name in map(_get_joint_name, wheel_names):
                spec.add_sensor(type=sensor_type, objtype=_OBJECT.mjOBJ_JOINT, objname=name)

    def _check_servos(self, model: Any) -> None:
        """The step is stable for stiffness < 4 inertia / dt² + 2 damping / dt. Allow half of it."""
        dt = model.opt.timestep
        for name, servo in self._robot.servos.items():
            inertia = 1.0 / model.joint(_get_joint_name(name)).invweight0.item()
            max_stiffness = 2.0 * inertia / dt**2 + servo["damping"] / dt
            if servo["stiffness"] > max_stiffness:
                raise ParameterError(
                    f"the stiffness {servo['stiffness']:g} of joint {name!r} exceeds the "
                    f"{max_stiffness:.3g} that a step of {dt:.2g} s resolves; raise its damping or "
                    "rotor_inertia, or lock it with a stiffness of 0"
                )


def _get_joint_name(urdf_name: str) -> str:
    return f"urdf/{urdf_name}"  # the prefix keeps it apart from this module's own joints
