"""The built-in balancer, and compiled equivalents of its methods for `compile_closed_loop`."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from irl_control.configuration.parameters import Values
from irl_control.configuration.yaml_file import flatten_mapping
from irl_control.errors import ParameterError, SimulationError
from irl_control.jit import jit, jit_inline
from irl_control.plants.balancer.command import compute_command_range, get_declared_drive
from irl_control.plants.balancer.delivery import step_delivery
from irl_control.plants.balancer.height import scale_mass_properties
from irl_control.plants.balancer.mass import (
    compute_body_com,
    compute_mass_properties,
    compute_min_joint_inertia,
    compute_mode_inertia,
    compute_reflected_inertias,
)
from irl_control.plants.balancer.mode import compute_max_mode_dt
from irl_control.plants.balancer.motion import integrate_substep, update_orientation_and_rates
from irl_control.plants.balancer.motor import STICTION_TIME
from irl_control.plants.balancer.period import PUSH_DURATION, begin_period, end_period
from irl_control.plants.balancer.plausibility import check_balancer_parameters
from irl_control.plants.balancer.sensors import get_measurement, reset_sensors
from irl_control.plants.balancer.state import BALANCER_PLANT_DTYPE, BalancerPlantState
from irl_control.plants.balancer.tables import CONDITIONS, VEHICLE, VEHICLE_CONDITIONS
from irl_control.plants.balancer.vehicle import complete_balancer, has_coupled_rotors
from irl_control.plants.noise import seed_noise
from irl_control.plants.scenario import Scenario
from irl_control.plants.scenario_plant import ScenarioPlant
from irl_control.plants.timing import compute_lag_coefficients
from irl_control.signals import BalancerCommand, BalancerMeasurement, BalancerReference
from irl_control.vehicles.wheel_joints import get_wheel_names

# Fields of the record that `get_truth` returns under the same name. Bags store these names.
_TRUTH_KEYS = ("tilt", "position", "speed", "turn_rate", "heading", "x", "y", "reference_position")
_URDF_HINT = "only the mujoco backend reads a URDF (docs/mujoco.md)"


@jit_inline
def get_setpoint(state: BalancerPlantState) -> BalancerReference:
    """Return the current setpoint of speed (m/s) and turn rate (rad/s)."""
    return BalancerReference(state.setpoint_speed, state.setpoint_turn_rate)


@jit
def advance_period(state: BalancerPlantState, command: BalancerCommand) -> None:
    """Apply `command` for one period, without applying the scenario's events."""
    begin_period(state, command)
    for _ in range(state.substep_count):
        integrate_substep(state)
    update_orientation_and_rates(state)
    end_period(state)


# Entry points for Python, which passes the structured array and gets no named tuple: see `jit`.
@jit
def _sense_from_python(states: np.ndarray) -> tuple[Any, ...]:
    return get_measurement(states[0])[:]


@jit
def _initialize_outputs(states: np.ndarray) -> None:
    state = states[0]
    update_orientation_and_rates(state)
    reset_sensors(state)
    step_delivery(state)
    state.stamp_delay_change = 0.0


@jit
def _scale_mass_from_python(states: np.ndarray) -> None:
    for index in range(len(states)):
        scale_mass_properties(states[index])


@jit
def _advance_from_python(states: np.ndarray, left_command: float, right_command: float) -> None:
    advance_period(states[0], BalancerCommand(left_command, right_command))


class BalancerPlant(ScenarioPlant):
    """Starts at rest, heading east. `record` holds a `BalancerPlantState`."""

    KIND = "wip"
    VEHICLE = VEHICLE
    CONDITIONS = CONDITIONS
    DTYPE = BALANCER_PLANT_DTYPE
    complete_vehicle = staticmethod(complete_balancer)

    def __init__(self, vehicle: Values, scenario: Scenario, seed: int = 0) -> None:
        super().__init__(vehicle, scenario, seed)
        record, conditions = self.record, self.conditions
        record["has_ramp"] = conditions["world"] == "ramp"
        record["body_com"] = compute_body_com(vehicle, conditions)
        record["slope"] = math.radians(conditions["slope_deg"])
        record["tilt"] = math.radians(conditions["start_tilt_deg"])
        record["lean"] = record["tilt"] + record["slope"]
        if conditions["kickstand_deg"]:
            record["lean"] = math.radians(conditions["kickstand_deg"])
            record["tilt"] = record["lean"] - record["slope"]
        record["has_coupled_rotors"] = has_coupled_rotors(vehicle)
        record["command_scale"], record["max_command"] = compute_command_range(vehicle, conditions)
        driving_inertia, _ = compute_reflected_inertias(vehicle, conditions)
        record["drive_inertia"] = driving_inertia + vehicle["motor.rotor_inertia"]
        record["min_joint_inertia"] = compute_min_joint_inertia(vehicle, conditions)
        record["mode"]["inertia"] = compute_mode_inertia(vehicle, conditions)
        record["height"]["scale"], record["height"]["progress"] = conditions["height.scale"], 1.0
        record["burst_end_step"] = -1
        seed_noise(record["accelerometer"]["noise"], seed, stream_index=1)
        self.change_conditions({"push": conditions["push"]})
        self.apply_due_events()
        _initialize_outputs(record)

    @classmethod
    def find_vehicle_file(cls, name: str | Path) -> Path:
        if Path(name).suffix.lower() in (".urdf", ".xacro"):
            raise ParameterError(f"vehicle '{name}': {_URDF_HINT}")
        return super().find_vehicle_file(name)

    @classmethod
    def resolve_vehicle(cls, content: Mapping[str, Any]) -> Values:
        if "urdf" in content or "urdf.file" in content:
            raise ParameterError(_URDF_HINT)
        values = cls.VEHICLE.extend(*VEHICLE_CONDITIONS).validate(flatten_mapping(content))
        return super().resolve_vehicle(cls.VEHICLE.select(values)) | VEHICLE_CONDITIONS.select(
            values
        )

    @staticmethod
    def get_default_conditions(vehicle: Values) -> Values:
        return VEHICLE_CONDITIONS.select(vehicle)

    @staticmethod
    def check_controller_parameters(values: Values, vehicle: Values) -> None:
        check_balancer_parameters(values, vehicle)
        get_wheel_names(values)  # raises if they are empty or equal

    @staticmethod
    def get_controller_parameters(vehicle: Values, scenario: Scenario | None = None) -> Values:
        conditions = scenario.conditions if scenario else CONDITIONS.resolve({})
        parameters = {
            "robot.wheel_radius": vehicle["wheel.radius"],
            "robot.wheel_separation": vehicle["wheel.separation"],
            "robot.max_torque": conditions["declared.torque_ratio"] * vehicle["motor.max_torque"],
        }
        drive = get_declared_drive(vehicle, conditions)
        if drive != "torque":
            parameters["robot.drive"] = drive
        if drive == "voltage" and vehicle["motor.max_voltage"] != 1.0:
            parameters["robot.max_voltage"] = vehicle["motor.max_voltage"]
        if drive == "velocity":
            parameters["robot.max_wheel_speed"] = vehicle["motor.no_load_speed"]
        return parameters

    @staticmethod
    def get_scenario_setpoint(conditions: Mapping[str, Any]) -> BalancerReference:
        return BalancerReference(conditions["setpoint.speed"], conditions["setpoint.turn_rate"])

    def check_world(self, world: str) -> None:
        if world not in ("", "flat", "ramp"):
            raise SimulationError(
                f"the built-in balancer has only the worlds 'flat' and 'ramp'; '{world}' needs "
                "the gazebo backend"
            )

    def get_max_substep_dt(self) -> float:
        return min(STICTION_TIME, compute_max_mode_dt(self.conditions))

    def sense(self) -> BalancerMeasurement:
        return BalancerMeasurement(*_sense_from_python(self.record))

    def get_setpoint(self) -> BalancerReference:
        record = self.record
        return BalancerReference(
            record["setpoint_speed"].item(), record["setpoint_turn_rate"].item()
        )

    def set_setpoint(self, setpoint: BalancerReference) -> None:
        self.record["target_speed"], self.record["setpoint_turn_rate"] = setpoint
        if self._has_setpoint_override or not self.conditions["setpoint.acceleration"]:
            self.record["setpoint_speed"] = setpoint[0]

    def advance_period(self, command: BalancerCommand) -> None:
        _advance_from_python(self.record, *map(float, command))

    def change_conditions(self, changes: Mapping[str, Any]) -> None:
        previous_height_scale = self.conditions["height.scale"]
        super().change_conditions(changes)
        record, vehicle, conditions = self.record, self.vehicle, self.conditions
        if conditions["height.scale"] != previous_height_scale:
            height = record["height"]
            height["start_scale"], height["progress"] = height["scale"], 0.0
        if conditions["hand"] == "none":
            record["hand"]["has_grasped"] = False
        record["nominal_mass"] = compute_mass_properties(vehicle, conditions)
        _scale_mass_from_python(record)
        reflected_inertia = min(compute_reflected_inertias(vehicle, conditions))
        record["stiction_damping"] = reflected_inertia / STICTION_TIME
        record["motor_lag"] = compute_lag_coefficients(conditions["motor.lag"], self.substep_dt)
        if "push" in changes:
            unladen_mass = vehicle["body.mass"] + 2.0 * vehicle["wheel.mass"]
            record["push_force"] = changes["push"] * unladen_mass / PUSH_DURATION
            record["push_time_remaining"] = PUSH_DURATION

    def get_truth(self) -> dict[str, float]:
        state = self.record[0]
        left_torque, right_torque = state["motors"]["torque"].tolist()
        return {name: float(state[name]) for name in _TRUTH_KEYS} | {
            "tilt_rate": float(state["rates_flu"][1]),
            "left_torque": left_torque,
            "right_torque": right_torque,
        }

    def get_score(self) -> dict[str, Any]:
        state, step_count = self.record[0], max(self.step_count, 1)
        return {
            "position_rms_m": math.sqrt(state["squared_position_error_sum"] / step_count),
            "tilt_rms_deg": math.degrees(math.sqrt(state["squared_tilt_sum"] / step_count)),
            "largest_tilt_deg": math.degrees(state["max_abs_tilt"]),
        }
