"""The balancer in Gazebo: this module applies the wheel torques, and Gazebo solves the contacts."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from irl_control.arithmetic import Pair, store_values
from irl_control.configuration.parameters import Values
from irl_control.errors import SimulationError
from irl_control.gazebo.bindings import gz_math, gz_sim
from irl_control.gazebo.link_state import read_link_state
from irl_control.gazebo.plant import PHYSICS_ERROR_MESSAGE, GazeboPlant
from irl_control.gazebo.server import SETUP_SUBSTEP_INDEX, GazeboServer
from irl_control.gazebo.world import Scene
from irl_control.jit import jit
from irl_control.multibody.balancer import MultibodyBalancer, compute_rigid_moments
from irl_control.multibody.body_state import LinkState, compute_gravity_world
from irl_control.multibody.loads import has_wrench, step_wrench, store_final_state
from irl_control.plants.balancer.motor import step_motors
from irl_control.plants.balancer.period import begin_period, end_period
from irl_control.plants.balancer.state import BalancerPlantState
from irl_control.plants.scenario import Scenario
from irl_control.signals import BalancerCommand, Vector

_MODEL_CONDITIONS = ("mass_offset_deg", "tyre_friction", "kickstand_deg")


@jit
def _begin_substep(
    states: np.ndarray,
    couplings: np.ndarray,
    substep_index: int,
    left_command: float,
    right_command: float,
    left_speed: float,
    right_speed: float,
) -> tuple[float, float, bool]:
    """Step the motors, and return both wheel torques (N m) and `has_wrench`."""
    state: BalancerPlantState = states[0]
    if substep_index == 0:
        begin_period(state, BalancerCommand(left_command, right_command))
    store_values(state.wheel_speeds, (left_speed, right_speed))
    step_motors(state)
    return state.motors[0].torque, state.motors[1].torque, has_wrench(state, couplings[0])


@jit
def _step_wrench(states: np.ndarray, couplings: np.ndarray, body: LinkState) -> tuple[Vector, ...]:
    return step_wrench(states[0], couplings[0], body)


@jit
def _store_state_and_end_period(
    states: np.ndarray,
    couplings: np.ndarray,
    body: LinkState,
    wheel_angles: Pair,
    wheel_speeds: Pair,
) -> None:
    state: BalancerPlantState = states[0]
    store_final_state(state, couplings[0], body)
    store_values(state.wheel_angles, wheel_angles)
    store_values(state.wheel_speeds, wheel_speeds)
    end_period(state)


def _list_scenery(vehicle: Values, conditions: Mapping[str, Any]) -> dict[str, dict[str, float]]:
    """Return the wall, whose face is at the end of the model's bumper: one wheel radius ahead."""
    radius, distance = vehicle["wheel.radius"], conditions["wall.distance"]
    height = 2.0 * radius + 1.5 * conditions["wall.height"]
    return {"wall": {"distance": distance + radius, "height": height}} if distance else {}


class GazeboBalancer(GazeboPlant, MultibodyBalancer):
    """`BalancerPlant` with Gazebo's dynamics and contacts. `gui` opens Gazebo's window."""

    def __init__(
        self, vehicle: Values, scenario: Scenario, seed: int = 0, gui: bool = False
    ) -> None:
        super().__init__(vehicle, scenario, seed)
        conditions = self.conditions
        size = 2.0 * vehicle["body.com_height"] + vehicle["wheel.radius"]
        camera_x = -1.2 if conditions["wall.distance"] else 1.2  # from behind, it sees the wall
        self._gravity = compute_gravity_world(self.record["slope"].item())
        self._initial_height_scale = self.record["height"]["scale"].item()
        scene = Scene(
            model_name="balancer",
            vehicle=vehicle | {"body.inertia": compute_rigid_moments(vehicle, conditions)},
            xacro_arguments={
                **{name: conditions[name] for name in _MODEL_CONDITIONS},
                "height_scale": self._initial_height_scale,
                "has_height_joint": self.has_height_joint,
                "bumper_height": conditions["wall.height"] if conditions["wall.distance"] else 0.0,
            },
            position=(0.0, 0.0, vehicle["wheel.radius"]),
            euler=(0.0, self.record["lean"].item(), 0.0),
            world=conditions["world"] or "flat",
            gravity=self._gravity,
            substep_dt=self.substep_dt,
            camera_offset_flu=(camera_x * size, -1.7 * size, 0.8 * size),
            scenery=_list_scenery(vehicle, conditions),
        )
        self._server = GazeboServer(scene, self, gui)
        # Compile now, on copies, and not during the run.
        copies, body = (self.record.copy(), self.coupling.copy()), self._body_state
        _begin_substep(*copies, 0, 0.0, 0.0, 0.0, 0.0)
        _step_wrench(*copies, body)
        _store_state_and_end_period(*copies, body, (0.0, 0.0), (0.0, 0.0))

    def attach_model(self, model: Any, ecm: Any) -> None:
        """Look up the body and the joints, and cancel the body's weight for the setup step."""
        self._body = gz_sim.Link(model.link_by_name(ecm, "base_link"))
        self._body.enable_velocity_checks(ecm, True)
        self._left_wheel = gz_sim.Joint(model.joint_by_name(ecm, "left_wheel"))
        self._right_wheel = gz_sim.Joint(model.joint_by_name(ecm, "right_wheel"))
        for wheel in (self._left_wheel, self._right_wheel):
            wheel.enable_position_check(ecm, True)
            wheel.enable_velocity_check(ecm, True)
        trunk = self._body
        if self.has_height_joint:
            self._height_joint = gz_sim.Joint(model.joint_by_name(ecm, "height"))
            self._height_joint.enable_position_check(ecm, True)
            trunk = gz_sim.Link(model.link_by_name(ecm, "trunk"))
        trunk.add_world_force(ecm, -gz_math.Vector3d(*self._gravity) * self.vehicle["body.mass"])

    def apply_forces(self, ecm: Any, substep_index: int) -> None:
        """Apply the wheel torques, the wrench on the body, and the height joint's speed."""
        left_torque, right_torque, needs_wrench = _begin_substep(
            self.record, self.coupling, substep_index, *self._command, *self._wheel_speeds
        )
        self._left_wheel.set_force(ecm, [left_torque])
        self._right_wheel.set_force(ecm, [right_torque])
        if needs_wrench:
            body = read_link_state(self._body, ecm) if substep_index else self._body_state
            force, moment = _step_wrench(self.record, self.coupling, body)
            self._body.add_world_wrench(ecm, gz_math.Vector3d(*force), gz_math.Vector3d(*moment))
        if self.has_height_joint:
            scale_change = self.record["height"]["scale"].item() - self._initial_height_scale
            goal = scale_change * self.vehicle["body.com_height"]
            error = goal - self._height_joint.position(ecm)[0]
            self._height_joint.set_velocity(ecm, [error / self.substep_dt])

    def read_state(self, ecm: Any, substep_index: int) -> None:
        """Read what the motors need in each substep, and the whole state after the last."""
        self._wheel_speeds = (*self._left_wheel.velocity(ecm), *self._right_wheel.velocity(ecm))
        if not self._wheel_speeds:
            raise SimulationError(PHYSICS_ERROR_MESSAGE)
        if substep_index == SETUP_SUBSTEP_INDEX:
            self._body_state = read_link_state(self._body, ecm)
        elif substep_index == self.substep_count - 1:
            self._body_state = read_link_state(self._body, ecm)
            wheel_angles = self._read_wheel_angles(ecm)
            _store_state_and_end_period(
                self.record, self.coupling, self._body_state, wheel_angles, self._wheel_speeds
            )
        elif self.conditions["motor.cogging"]:
            self.record["wheel_angles"] = self._read_wheel_angles(ecm)

    def _read_wheel_angles(self, ecm: Any) -> Pair:
        return self._left_wheel.position(ecm)[0], self._right_wheel.position(ecm)[0]
