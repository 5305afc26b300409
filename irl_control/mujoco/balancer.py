"""The balancer in MuJoCo, which integrates the links and solves the contacts."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from irl_control.configuration.parameters import Parameter, Values
from irl_control.errors import ParameterError, SimulationError
from irl_control.mujoco import substep
from irl_control.mujoco.bindings import mujoco
from irl_control.mujoco.collisions import WORLDS, compute_resting_penetration
from irl_control.mujoco.layout import FIRST_SERVO_ACTUATOR, WHEEL_CENTER_SENSORS
from irl_control.mujoco.model import WRENCH_BODY, ModelBuilder
from irl_control.mujoco.robots import (
    MODEL_KEY,
    find_robot_file,
    get_robot,
    list_shipped_files,
    load_robot_file,
)
from irl_control.multibody.balancer import MultibodyBalancer, list_height_scales
from irl_control.multibody.body_state import compute_gravity_world
from irl_control.plants.balancer.plant import BalancerPlant
from irl_control.plants.scenario import Scenario
from irl_control.signals import BalancerCommand
from irl_control.urdf.crouch import compute_crouch_table
from irl_control.urdf.inertia import Inertia


class MujocoBalancer(MultibodyBalancer):
    """`BalancerPlant` with the dynamics of a URDF. `model` and `data` are MuJoCo's."""

    VEHICLE = BalancerPlant.VEHICLE.extend(
        Parameter(MODEL_KEY, "", "The URDF, or the vehicle file that names it.", is_path=True)
    )

    def __init__(self, vehicle: Values, scenario: Scenario, seed: int = 0) -> None:
        robot = get_robot(vehicle)
        if robot.servos and (frequency := scenario.conditions["mode.frequency_hz"]):
            raise ParameterError(
                f"the mujoco backend cannot apply mode.frequency_hz = {frequency:g} to a robot "
                "with compliant joints, which has its own modes; remove it, or lock the joints"
            )
        self._builder = ModelBuilder(robot, scenario.conditions)
        self._crouch_table = compute_crouch_table(robot) if robot.servos else None
        super().__init__(vehicle, scenario, seed)
        for scale in list_height_scales(scenario):
            self.check_height_scale(scale)
        if robot.servos:
            self.coupling["has_legs"], self.record["vehicle"]["imu_height"] = True, 0.0
        has_height_joint = self.has_height_joint and not robot.servos
        self.model = self._builder.compile_model(self.substep_dt, has_height_joint)
        self.model.opt.gravity = compute_gravity_world(self.record["slope"].item())
        self.data = data = mujoco.MjData(self.model)
        wrench = data.xfrc_applied[self.model.body(WRENCH_BODY).id]
        self._arrays = (self.record, self.coupling, data.sensordata, data.ctrl, wrench)
        self._warning_counts = data.warning.number
        self._set_initial_state()
        # Compile now, on copies, and not during the run.
        record, coupling, sensors, controls, wrench = (array.copy() for array in self._arrays)
        substep.write_inputs(record, coupling, sensors, controls, wrench, 0, 0.0, 0.0)
        substep.read_outputs(record, coupling, sensors)

    def _set_initial_state(self) -> None:
        model, data, lean = self.model, self.data, self.record["lean"].item()
        data.qpos[3:7] = math.cos(0.5 * lean), 0.0, math.sin(0.5 * lean), 0.0
        if self.has_height_joint:
            self._write_height_goals()
            servo_joints = model.actuator_trnid[FIRST_SERVO_ACTUATOR:, 0]
            data.qpos[model.jnt_qposadr[servo_joints]] = data.ctrl[FIRST_SERVO_ACTUATOR:]
            data.qpos[model.jnt_qposadr[model.eq_obj1id]] = model.eq_data[:, 0]
        mujoco.mj_step1(model, data)
        axle = data.sensordata[WHEEL_CENTER_SENSORS:][:12].reshape(2, 6)[:, :3].mean(axis=0)
        height = self.vehicle["wheel.radius"] - compute_resting_penetration(model)
        data.qpos[:3] = (0.0, 0.0, height) - axle
        self.coupling["period_start"]["z"] = height
        mujoco.mj_step1(model, data)

    @classmethod
    def find_vehicle_file(cls, name: str | Path) -> Path:
        return find_robot_file(name)

    @classmethod
    def load_vehicle(cls, name: str | Path) -> Values:
        """Read a vehicle file, or the values of one off a URDF. Only the latter has `MODEL_KEY`."""
        path = find_robot_file(name)
        if robot := load_robot_file(path):
            return robot.vehicle | {MODEL_KEY: str(name if name in list_shipped_files() else path)}
        return BalancerPlant.load_vehicle(path)

    @classmethod
    def resolve_vehicle(cls, content: Mapping[str, Any]) -> Values:
        """If `content` names a model, all other values are read off that again."""
        if MODEL_KEY in content:
            return cls.load_vehicle(content[MODEL_KEY])
        return BalancerPlant.resolve_vehicle(content)

    @staticmethod
    def check_scenario(vehicle: Values, scenario: Scenario) -> None:
        MujocoBalancer(vehicle, scenario)

    def check_world(self, world: str) -> None:
        if world not in WORLDS:
            raise SimulationError(
                f"the mujoco backend has only the worlds 'flat' and 'ramp'; world = '{world}' "
                "needs the gazebo backend"
            )

    def get_trunk_inertia(self) -> Inertia:
        return self._builder.trunk_inertia

    def check_height_scale(self, scale: float) -> None:
        if self._crouch_table is None:
            super().check_height_scale(scale)
        elif not (min_scale := self._crouch_table.scales[0]) <= scale <= 1.0:
            raise ParameterError(
                f"height.scale = {scale:g} is outside the {min_scale:.3f} to 1 that this robot's "
                "joints reach between their crouched_position and their position"
            )
        else:
            self.has_height_joint |= scale != 1.0

    def _write_height_goals(self) -> None:
        if self._crouch_table is None:
            substep.write_height_goal(self.record, self.model.eq_data)
        else:
            substep.write_servo_goals(self.record, *self._crouch_table, self.data.ctrl)

    def advance_period(self, command: BalancerCommand) -> None:
        model, data, arrays = self.model, self.data, self._arrays
        left_command, right_command = map(float, command)
        for index in range(self.substep_count):
            substep.write_inputs(*arrays, index, left_command, right_command)
            if self.has_height_joint:
                self._write_height_goals()
            # The halves of `mj_step` in reverse, so that the sensors have the state after the step.
            mujoco.mj_step2(model, data)
            mujoco.mj_step1(model, data)
        if np.count_nonzero(self._warning_counts):
            warning = mujoco.mjtWarning(int(self._warning_counts.argmax())).name
            raise SimulationError(
                f"MuJoCo failed with {warning} at {self.time:.3f} s; check the links' inertias "
                "and the servos' gains"
            )
        substep.read_outputs(*arrays[:3])
