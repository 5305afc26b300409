"""The aircraft in Gazebo: this module applies the loads, and Gazebo integrates the motion."""

import math
from typing import Any

import numpy as np

from irl_control.arithmetic import GRAVITY, add_scaled, store_values, to_quaternion, to_vector
from irl_control.configuration.parameters import Values
from irl_control.errors import SimulationError
from irl_control.frames import ENU_TO_NED, FLU_TO_FRD, convert_orientation
from irl_control.gazebo.bindings import gz_math, gz_sim
from irl_control.gazebo.link_state import read_link_state
from irl_control.gazebo.plant import PHYSICS_ERROR_MESSAGE, GazeboPlant
from irl_control.gazebo.server import SETUP_SUBSTEP_INDEX, GazeboServer
from irl_control.gazebo.world import Scene
from irl_control.jit import jit, jit_inline
from irl_control.multibody.body_state import MAX_SUBSTEP_DT, LinkState
from irl_control.plants.aircraft.forces import compute_air_velocity_frd, compute_loads_frd
from irl_control.plants.aircraft.motion import compute_angular_acceleration
from irl_control.plants.aircraft.period import begin_period, end_period, step_actuators
from irl_control.plants.aircraft.plant import AircraftPlant
from irl_control.plants.aircraft.state import AircraftPlantState
from irl_control.plants.scenario import Scenario
from irl_control.rotations import conjugate_quaternion, rotate_vector
from irl_control.signals import AircraftCommand, Vector

_JOINT_NAMES = ("left_aileron", "right_aileron", "elevator", "rudder", "propeller")
_ANIMATION_RATE = 50.0  # Hz at which the joints, which are only visual, are updated
_PROPELLER_SPEED = 150.0  # rad/s at full throttle; low enough that the rotation is visible
_MAX_ACCELERATION = 1e5  # m/s², far beyond flight; keeps Gazebo's state finite


@jit_inline
def _swap_enu_and_ned(vector: Vector) -> Vector:
    """Rotate by `ENU_TO_NED`, without rounding errors."""
    return (vector[1], vector[0], -vector[2])


@jit
def _begin_substep(
    states: np.ndarray,
    substep_index: int,
    sphere_inertia: float,
    aileron: float,
    elevator: float,
    rudder: float,
    throttle: float,
) -> tuple[Vector, Vector]:
    """Step the actuators, and return the force (N) and moment (N m) in ENU.

    `sphere_inertia` (kg m²) is that of Gazebo's body if it is a sphere, and otherwise 0.
    """
    state: AircraftPlantState = states[0]
    if substep_index == 0:
        begin_period(state, AircraftCommand(aileron, elevator, rudder, throttle))
    step_actuators(state, substep_index)
    orientation = to_quaternion(state.orientation)
    air_velocity_frd = compute_air_velocity_frd(state, orientation, to_vector(state.velocity_ned))
    force_frd, moment_frd = compute_loads_frd(state, air_velocity_frd, to_vector(state.rates_frd))
    force_norm = abs(force_frd[0]) + abs(force_frd[1]) + abs(force_frd[2])
    if not force_norm < _MAX_ACCELERATION * state.vehicle.mass:
        state.is_lost = True
        force_frd = moment_frd = (0.0, 0.0, 0.0)
    inverse_mass = 1.0 / state.vehicle.mass
    store_values(state.specific_force_frd, add_scaled((0.0, 0.0, 0.0), force_frd, inverse_mass))
    if sphere_inertia:  # a sphere has no gyroscopic moment, so M = J dω/dt
        acceleration = compute_angular_acceleration(state, to_vector(state.rates_frd), moment_frd)
        moment_frd = add_scaled((0.0, 0.0, 0.0), acceleration, sphere_inertia)
    else:
        # Gazebo cannot change an inertia during a run. Dividing the moment gives the same motion.
        inertia_scale = state.conditions.fault_inertia_scale
        moment_frd = add_scaled((0.0, 0.0, 0.0), moment_frd, 1.0 / inertia_scale)
    return (
        _swap_enu_and_ned(rotate_vector(orientation, force_frd)),
        _swap_enu_and_ned(rotate_vector(orientation, moment_frd)),
    )


@jit
def _end_substep(states: np.ndarray, substep_index: int, body: LinkState) -> None:
    """Store the state of `body`, and end the period after its last substep."""
    state: AircraftPlantState = states[0]
    position_enu, flu_to_enu, velocity_enu, rates_enu = body
    frd_to_ned = convert_orientation(ENU_TO_NED, FLU_TO_FRD, flu_to_enu)
    store_values(state.position_ned, _swap_enu_and_ned(position_enu))
    store_values(state.orientation, frd_to_ned)
    store_values(state.velocity_ned, _swap_enu_and_ned(velocity_enu))
    rates_ned = _swap_enu_and_ned(rates_enu)
    store_values(state.rates_frd, rotate_vector(conjugate_quaternion(frd_to_ned), rates_ned))
    if substep_index == state.substep_count - 1:
        end_period(state)


def _is_rigid_body_inertia(jx: float, jy: float, jz: float, jxz: float) -> bool:
    """Return whether the principal moments satisfy the triangle inequality, as Gazebo requires."""
    tensor = [[jx, 0.0, -jxz], [0.0, jy, 0.0], [-jxz, 0.0, jz]]
    min_moment, middle_moment, max_moment = np.linalg.eigvalsh(tensor)
    return bool(max_moment <= min_moment + middle_moment)


class GazeboAircraft(GazeboPlant, AircraftPlant):
    """`AircraftPlant` with Gazebo's rigid body dynamics. `gui` opens Gazebo's window."""

    def __init__(
        self, vehicle: Values, scenario: Scenario, seed: int = 0, gui: bool = False
    ) -> None:
        super().__init__(vehicle, scenario, seed)
        model_values, self._sphere_inertia = vehicle, 0.0
        if not _is_rigid_body_inertia(*vehicle["inertia"]):  # as in some published models
            self._sphere_inertia = max(vehicle["inertia"][:3])
            model_values = vehicle | {"inertia": [self._sphere_inertia] * 3 + [0.0]}
        self._is_animated = gui
        state, size = self.record[0], vehicle["span"] + 4.0 * vehicle["chord"]
        north, east, down = state["velocity_ned"].tolist()
        self._initial_velocity_enu = (east, north, -down)
        self._steps_per_frame = math.ceil(self.rate / _ANIMATION_RATE)
        self._propeller_angle = 0.0
        roll, pitch, yaw = state["euler"].tolist()
        dt = self.substep_dt
        scene = Scene(
            model_name="aircraft",
            vehicle=model_values,
            xacro_arguments={"moving_parts": gui},  # they would slow a headless run
            # The setup step moves the aircraft from here to its initial position.
            position=(-east * dt, -north * dt, self.conditions["altitude"] + down * dt),
            euler=(roll, -pitch, 0.5 * math.pi - yaw),
            world=self.conditions["world"] or "sky",
            gravity=(0.0, 0.0, -GRAVITY),
            substep_dt=dt,
            camera_offset_flu=(-0.65 * size, -0.3 * size, 0.3 * size),
        )
        # Compile now, on a copy, and not in the first step of the run.
        _begin_substep(self.record.copy(), 0, 0.0, 0.0, 0.0, 0.0, 0.0)
        self._server = GazeboServer(scene, self, gui)

    def get_max_substep_dt(self) -> float:
        return min(MAX_SUBSTEP_DT, super().get_max_substep_dt())

    def attach_model(self, model: Any, ecm: Any) -> None:
        """Look up the body and the joints, and accelerate to the initial velocity."""
        self._body = gz_sim.Link(model.link_by_name(ecm, "base_link"))
        self._body.enable_velocity_checks(ecm, True)
        self._joints = [gz_sim.Joint(model.joint_by_name(ecm, name)) for name in _JOINT_NAMES]
        # Use an impulse: Harmonic holds a velocity constant once it has been set.
        acceleration = gz_math.Vector3d(*self._initial_velocity_enu) / self.substep_dt
        acceleration += gz_math.Vector3d(0.0, 0.0, GRAVITY)
        self._body.add_world_wrench(ecm, acceleration * self.vehicle["mass"], gz_math.Vector3d())

    def apply_forces(self, ecm: Any, substep_index: int) -> None:
        """Apply the aerodynamic and propeller loads."""
        force, moment = _begin_substep(
            self.record, substep_index, self._sphere_inertia, *self._command
        )
        self._body.add_world_wrench(ecm, gz_math.Vector3d(*force), gz_math.Vector3d(*moment))
        if (
            self._is_animated
            and substep_index == 0
            and self.step_count % self._steps_per_frame == 0
        ):
            self._animate_joints(ecm)

    def read_state(self, ecm: Any, substep_index: int) -> None:
        """Copy the body's state into `record`."""
        body = read_link_state(self._body, ecm)
        is_setup_step = substep_index == SETUP_SUBSTEP_INDEX
        if is_setup_step and any(self._initial_velocity_enu) and not any(body[2]):
            raise SimulationError(PHYSICS_ERROR_MESSAGE)  # the impulse left the velocity at zero
        _end_substep(self.record, substep_index, body)

    def _animate_joints(self, ecm: Any) -> None:
        aileron, elevator, rudder = self.record["surfaces"][0].tolist()
        angle_change = _PROPELLER_SPEED * self.record["throttle"].item() / _ANIMATION_RATE
        self._propeller_angle = (self._propeller_angle + angle_change) % math.tau
        angles = (aileron, aileron, elevator, rudder, self._propeller_angle)
        if self.vehicle["mixer"] == "elevon":
            # The hinges turn in opposite directions. A positive angle rolls as the aileron does.
            signs = np.sign([self.vehicle["roll.aileron"], -self.vehicle["pitch.elevator"]])
            offset = float(signs.prod()) * elevator
            angles = (aileron + offset, aileron - offset, *angles[2:])
        for joint, angle in zip(self._joints, angles):
            if joint.valid(ecm):  # a flying wing has no tail surfaces
                joint.reset_position(ecm, [angle])
