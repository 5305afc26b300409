"""A JSBSim aircraft as a plant: JSBSim computes the loads and integrates the motion."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from irl_control.arithmetic import add_scaled, store_values, to_quaternion, to_vector
from irl_control.configuration.parameters import Parameter, Values
from irl_control.errors import ParameterError
from irl_control.jit import jit, jit_inline
from irl_control.jsbsim.airframe import read_airframe
from irl_control.jsbsim.bindings import FOOT, POUND_FORCE, SLUG_PER_CUBIC_FOOT, convert_errors
from irl_control.jsbsim.fault_moments import CG_SHIFT_FEET, INVERSE_INERTIA_SCALE
from irl_control.jsbsim.flight_model import FlightModel
from irl_control.jsbsim.model_file import find_model_file, list_shipped_models
from irl_control.jsbsim.stepper import Stepper
from irl_control.jsbsim.trim import Trim, solve_trim
from irl_control.plants.aircraft.period import begin_period, end_period, step_actuators
from irl_control.plants.aircraft.plant import AircraftPlant
from irl_control.plants.aircraft.state import AircraftPlantState
from irl_control.plants.scenario import Scenario
from irl_control.rotations import quaternion_from_euler, rotate_vector
from irl_control.signals import AircraftCommand

MODEL_KEY = "model"
# Conditions that act on the built-in aerodynamics, which JSBSim's replace.
UNSUPPORTED_CONDITIONS = ("fault.stability_scale",)


@jit_inline
def _interpolate_command(surface_tables: np.ndarray, index: int, deflection: float) -> float:
    """Return JSBSim's command for a `deflection` (rad) of surface `index`, within its travel."""
    deflections, commands = surface_tables[index, 0], surface_tables[index, 1]
    for upper in range(len(deflections)):
        if deflection < deflections[upper]:
            if upper == 0:
                return commands[0]
            slope = (commands[upper] - commands[upper - 1]) / (
                deflections[upper] - deflections[upper - 1]
            )
            return commands[upper] + slope * (deflection - deflections[upper])
    return commands[-1]


@jit
def _begin_substep(
    states: np.ndarray,
    surface_tables: np.ndarray,
    substep_index: int,
    aileron: float,
    elevator: float,
    rudder: float,
    throttle: float,
) -> tuple[float, ...]:
    """Step the actuators, and return the inputs of `Stepper.run_substep`."""
    state: AircraftPlantState = states[0]
    if substep_index == 0:
        begin_period(state, AircraftCommand(aileron, elevator, rudder, throttle))
    step_actuators(state, substep_index)
    gust_ned = rotate_vector(to_quaternion(state.orientation), to_vector(state.gust_frd))
    north, east, down = add_scaled(gust_ned, to_vector(state.conditions.wind), 1.0)
    return (
        _interpolate_command(surface_tables, 0, state.effective_surfaces[0]),
        _interpolate_command(surface_tables, 1, state.effective_surfaces[1]),
        _interpolate_command(surface_tables, 2, state.effective_surfaces[2]),
        north / FOOT,
        east / FOOT,
        down / FOOT,
        state.throttle,
    )


@jit
def _store_outputs(states: np.ndarray, outputs: np.ndarray, dt: float, ends_period: bool) -> None:
    """Store the values of `Stepper.read_outputs`, `dt` seconds after the previous ones."""
    state: AircraftPlantState = states[0]
    store_values(state.orientation, quaternion_from_euler(outputs[0], outputs[1], outputs[2]))
    for axis in range(3):
        state.rates_frd[axis] = outputs[3 + axis]
        velocity = outputs[6 + axis] * FOOT
        state.position_ned[axis] += 0.5 * (state.velocity_ned[axis] + velocity) * dt
        state.velocity_ned[axis] = velocity
        state.specific_force_frd[axis] = outputs[9 + axis] * POUND_FORCE / state.vehicle.mass
    state.position_ned[2] = -outputs[12] * FOOT
    states[0].vehicle.air_density = outputs[13] * SLUG_PER_CUBIC_FOOT  # for the pitot
    if ends_period:
        end_period(state)


def find_trim(vehicle: Values, conditions: Mapping[str, Any]) -> Trim:
    """Return the trim of a loaded model at the `airspeed` and `altitude` in `conditions`."""
    airspeed = conditions.get("airspeed") or vehicle["cruise_airspeed"]
    altitude = conditions.get("altitude", AircraftPlant.CONDITIONS["altitude"].default)
    return solve_trim(find_model_file(vehicle[MODEL_KEY]), airspeed, altitude)


def _check_conditions(vehicle: Values, conditions: Mapping[str, Any]) -> None:
    for name in UNSUPPORTED_CONDITIONS:
        default = AircraftPlant.CONDITIONS[name].default
        if conditions.get(name, default) != default:
            raise ParameterError(
                f"the jsbsim backend cannot apply {name} = {conditions[name]}, since the "
                "aerodynamics are the model's; remove it, or use the builtin backend"
            )
    if conditions.get("servo.limit_deg", 0.0) > vehicle["surface_limit_deg"]:
        raise ParameterError(
            f"servo.limit_deg = {conditions['servo.limit_deg']:g} exceeds the travel of the "
            f"surfaces of {vehicle[MODEL_KEY]}, {vehicle['surface_limit_deg']:.2f}°"
        )


class JsbsimAircraft(AircraftPlant):
    """`AircraftPlant` with the flight dynamics of a JSBSim model, which is its vehicle."""

    VEHICLE = AircraftPlant.VEHICLE.extend(
        Parameter(MODEL_KEY, "", "A shipped JSBSim model's name, or an XML file.", is_path=True)
    )

    def __init__(self, vehicle: Values, scenario: Scenario, seed: int = 0) -> None:
        if MODEL_KEY not in vehicle:
            raise ParameterError(
                "the jsbsim backend needs a vehicle from JsbsimAircraft.load_vehicle, not the "
                "values of a vehicle file"
            )
        self.check_scenario(vehicle, scenario)
        super().__init__(vehicle, scenario, seed)
        # Compile now, on a copy, and not in the first step of the run.
        _begin_substep(self.record.copy(), self._surface_tables, 0, 0.0, 0.0, 0.0, 0.0)

    @classmethod
    def find_vehicle_file(cls, name: str | Path) -> Path:
        return find_model_file(name)

    @classmethod
    def load_vehicle(cls, name: str | Path) -> Values:
        """Read the values of a vehicle file off a shipped model, or off a user's by path."""
        path = find_model_file(name)
        values = read_airframe(path)
        try:
            values = AircraftPlant.resolve_vehicle(values)
        except ParameterError as error:
            raise ParameterError(f"{path}: {error}") from None
        return values | {MODEL_KEY: str(name if name in list_shipped_models() else path)}

    @classmethod
    def resolve_vehicle(cls, content: Mapping[str, Any]) -> Values:
        """Load the model that `content` names. All other values are read off it again."""
        return cls.load_vehicle(content[MODEL_KEY])

    @staticmethod
    def check_scenario(vehicle: Values, scenario: Scenario) -> None:
        for conditions in (scenario.conditions, *(changes for _, changes in scenario.events)):
            _check_conditions(vehicle, conditions)
        limit = scenario.conditions["servo.limit_deg"] or math.inf
        deflection = math.degrees(
            max(map(abs, find_trim(vehicle, scenario.conditions).command[:3]))
        )
        if deflection > limit:
            raise ParameterError(
                f"servo.limit_deg = {limit:g} is below the {deflection:.2f}° that the trim of "
                f"{vehicle[MODEL_KEY]} needs"
            )

    @staticmethod
    def get_controller_parameters(vehicle: Values, scenario: Scenario | None = None) -> Values:
        trim = find_trim(vehicle, scenario.conditions if scenario else {})
        values = AircraftPlant.get_controller_parameters(vehicle, scenario)
        return values | {"airspeed.air_density": trim.air_density}

    def set_initial_state(self, airspeed: float) -> None:
        trim, record = find_trim(self.vehicle, self.conditions), self.record
        record["trim"] = record["command_delay_line"] = trim.command
        record["surfaces"], record["throttle"] = trim.command[:3], trim.command[3]
        # Rows of deflections and of commands, padded to one length with their last values.
        length = max(len(surface_map.commands) for surface_map in trim.surface_maps)
        self._surface_tables = np.array(
            [np.pad(x, ((0, 0), (0, length - len(x.commands))), "edge") for x in trim.surface_maps]
        )
        roll_offset, pitch_offset = map(math.radians, self.conditions["initial_attitude_deg"])
        condition = trim.condition._replace(
            roll=trim.condition.roll + roll_offset, pitch=trim.condition.pitch + pitch_offset
        )
        with convert_errors(f"start {self.vehicle[MODEL_KEY]}"):
            self.model = FlightModel(find_model_file(self.vehicle[MODEL_KEY]), self.substep_dt)
            self.model.set_steady_condition(condition, self.conditions["wind"])
        self._stepper = Stepper(self.model)
        self._outputs = np.array(self._stepper.read_outputs())
        _store_outputs(record, self._outputs, 0.0, False)

    def change_conditions(self, changes: Mapping[str, Any]) -> None:
        _check_conditions(self.vehicle, changes)
        super().change_conditions(changes)
        fdm = self.model.fdm
        fdm[INVERSE_INERTIA_SCALE] = 1.0 / self.conditions["fault.inertia_scale"]
        for name, shift in zip(CG_SHIFT_FEET, self.conditions["fault.cg_shift"]):
            fdm[name] = shift / FOOT

    def advance_period(self, command: AircraftCommand) -> None:
        record, stepper, outputs = self.record, self._stepper, self._outputs
        for index in range(self.substep_count):
            inputs = _begin_substep(record, self._surface_tables, index, *map(float, command))
            stepper.run_substep(inputs)
            outputs[:] = stepper.read_outputs()
            _store_outputs(record, outputs, self.substep_dt, index == self.substep_count - 1)
