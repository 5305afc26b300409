"""The built-in aircraft, and compiled equivalents of its methods for `compile_closed_loop`."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from transforms3d.euler import euler2mat, euler2quat

from irl_control.arithmetic import GRAVITY, to_quaternion, to_vector
from irl_control.configuration.parameters import Values
from irl_control.configuration.yaml_file import flatten_mapping
from irl_control.errors import SimulationError
from irl_control.jit import jit, jit_inline
from irl_control.plants.aircraft.coefficients import get_moment_coefficients
from irl_control.plants.aircraft.equivalent import create_equivalent_aircraft, describes_dynamics
from irl_control.plants.aircraft.motion import integrate_substep
from irl_control.plants.aircraft.period import (
    begin_period,
    end_period,
    step_actuators,
    update_outputs,
)
from irl_control.plants.aircraft.plausibility import (
    check_aircraft_parameters,
    check_airspeed_setpoint,
)
from irl_control.plants.aircraft.score import compute_settled_error, end_hold
from irl_control.plants.aircraft.sensors import configure_imu_dynamics
from irl_control.plants.aircraft.state import AIRCRAFT_PLANT_DTYPE, AircraftPlantState
from irl_control.plants.aircraft.tables import CONDITION_BY_KEY, CONDITIONS, DYNAMICS, VEHICLE
from irl_control.plants.aircraft.trim import solve_level_trim
from irl_control.plants.aircraft.turbulence import INTENSITY_BY_LEVEL, configure_turbulence
from irl_control.plants.aircraft.vehicle import complete_aircraft
from irl_control.plants.noise import seed_noise
from irl_control.plants.scenario import Scenario
from irl_control.plants.scenario_plant import ScenarioPlant
from irl_control.plants.timing import compute_lag_coefficients
from irl_control.signals import (
    SURFACE_NAMES,
    AircraftCommand,
    AircraftMeasurement,
    AircraftReference,
)

_MAX_SUBSTEP_DT = 0.005  # s
_SERVO_EFFECT_NAMES = ("servo.quantization_deg", "servo.dead_band_deg", "servo.backlash_deg")
# What the controller's `model.delay` and `model.servo_lag` accept, s. To it, 0 means unknown.
STARTING_VALUE_RANGES = {"delay": (0.001, 0.16), "servo_lag": (0.001, 0.2)}


@jit_inline
def sense(state: AircraftPlantState) -> AircraftMeasurement:
    """Return the current measurement. `landed` is always 0."""
    orientation, rates_frd = to_quaternion(state.imu.orientation), to_vector(state.imu.rates)
    specific_force_frd = to_vector(state.measured_specific_force_frd)
    return AircraftMeasurement(
        orientation,
        rates_frd,
        state.measured_dynamic_pressure,
        specific_force_frd,
        0.0,
        (math.nan, math.nan, math.nan),
    )


@jit_inline
def get_setpoint(state: AircraftPlantState) -> AircraftReference:
    """Return the current roll, pitch and yaw setpoint, rad."""
    return AircraftReference(state.setpoint[0], state.setpoint[1], state.setpoint[2])


@jit
def advance_period(state: AircraftPlantState, command: AircraftCommand) -> None:
    """Apply `command` for one period, without applying the scenario's events."""
    begin_period(state, command)
    for substep_index in range(state.substep_count):
        step_actuators(state, substep_index)
        integrate_substep(state)
    end_period(state)


# Entry points for Python, which passes the structured array and gets no named tuple: see `jit`.
@jit
def _sense_from_python(states: np.ndarray) -> tuple[Any, ...]:
    return sense(states[0])[:5]


@jit
def _initialize_outputs(states: np.ndarray) -> None:
    update_outputs(states[0])


@jit
def _advance_from_python(
    states: np.ndarray, aileron: float, elevator: float, rudder: float, throttle: float
) -> None:
    advance_period(states[0], AircraftCommand(aileron, elevator, rudder, throttle))


def _get_surface_limit(vehicle: Values, conditions: Mapping[str, Any]) -> float:
    return math.radians(conditions.get("servo.limit_deg") or vehicle["surface_limit_deg"])


def _get_trim_airspeed(vehicle: Values, conditions: Mapping[str, Any]) -> float:
    return conditions.get("airspeed") or vehicle["cruise_airspeed"]


class AircraftPlant(ScenarioPlant):
    """Starts in trim, heading north. `record` holds an `AircraftPlantState`."""

    KIND = "uav"
    VEHICLE = VEHICLE
    CONDITIONS = CONDITIONS
    DTYPE = AIRCRAFT_PLANT_DTYPE
    STARTING_VALUE_NAMES = tuple(f"model.{key}" for key in STARTING_VALUE_RANGES)
    complete_vehicle = staticmethod(complete_aircraft)
    check_controller_parameters = staticmethod(check_aircraft_parameters)
    check_live_parameters = staticmethod(check_airspeed_setpoint)

    def __init__(self, vehicle: Values, scenario: Scenario, seed: int = 0) -> None:
        super().__init__(vehicle, scenario, seed)
        record = self.record
        airspeed = _get_trim_airspeed(vehicle, self.conditions)
        self.set_initial_state(airspeed)
        seed_noise(record["sensors"]["noise"], seed, stream_index=1)
        seed_noise(record["link"]["noise"], seed, stream_index=2)
        configure_imu_dynamics(record["sensors"], vehicle, self.conditions, self.substep_dt)
        configure_turbulence(record["turbulence"], airspeed, self.rate)
        self.change_conditions({})
        self.apply_due_events()
        _initialize_outputs(record)

    def set_initial_state(self, airspeed: float) -> None:
        """Write the actuators and the true state of the trim at `airspeed` (m/s) to `record`."""
        record, vehicle = self.record, self.vehicle
        alpha, surfaces, throttle = solve_level_trim(
            record["vehicle"].tobytes(), airspeed, _get_surface_limit(vehicle, self.conditions)
        )
        record["trim"] = record["command_delay_line"] = (*surfaces, throttle)
        record["surfaces"] = surfaces
        record["throttle"] = throttle
        record["position_ned"] = (0.0, 0.0, -self.conditions["altitude"])
        roll, pitch_offset = map(math.radians, self.conditions["initial_attitude_deg"])
        record["orientation"] = euler2quat(roll, alpha + pitch_offset, 0.0, axes="sxyz")
        direction_ned = np.array([1.0, 0.0, 0.0])
        if roll or pitch_offset:
            frd_to_ned = euler2mat(roll, alpha + pitch_offset, 0.0, axes="sxyz")
            direction_ned = frd_to_ned @ (math.cos(alpha), 0.0, math.sin(alpha))
        record["velocity_ned"] = airspeed * direction_ned + self.conditions["wind"]
        record["specific_force_frd"] = (GRAVITY * math.sin(alpha), 0.0, -GRAVITY * math.cos(alpha))

    @classmethod
    def resolve_vehicle(cls, content: Mapping[str, Any]) -> Values:
        values = flatten_mapping(content)
        if describes_dynamics(values):
            return create_equivalent_aircraft(values)
        defaults = {"roll.aileron": 0.0} if values.get("mixer") == "rudder_elevator" else {}
        return super().resolve_vehicle(defaults | values)

    @classmethod
    def restore_vehicle(cls, values: Mapping[str, Any]) -> Values:
        if "control_effectiveness" in values:
            return create_equivalent_aircraft(DYNAMICS.select(values))
        return super().restore_vehicle(values)

    @staticmethod
    def get_default_conditions(vehicle: Values) -> Values:
        return {name: vehicle[key] for key, name in CONDITION_BY_KEY.items() if key in vehicle}

    @staticmethod
    def get_controller_parameters(vehicle: Values, scenario: Scenario | None = None) -> Values:
        conditions = scenario.conditions if scenario else {}
        airspeed = _get_trim_airspeed(vehicle, conditions)
        values = {
            "airframe.mixer": vehicle["mixer"],
            "airframe.surface_limit": _get_surface_limit(vehicle, conditions),
            "airframe.cruise_airspeed": airspeed,
        }
        if "control_effectiveness" not in vehicle:
            derivatives = get_moment_coefficients(vehicle, SURFACE_NAMES).ravel().tolist()
            keys = ("inertia", "wing_area", "span", "chord")
            geometry = {f"airframe.{key}": vehicle[key] for key in keys}
            return geometry | values | {"airframe.control_derivatives": derivatives}
        pressure_ratio = (airspeed / vehicle["cruise_airspeed"]) ** 2
        effectiveness = [pressure_ratio * value for value in vehicle["control_effectiveness"]]
        starting_values = {
            f"model.{key}": float(np.clip(vehicle[key], *limits))
            for key, limits in STARTING_VALUE_RANGES.items()
            if key in vehicle
        }
        return values | {"airframe.control_effectiveness": effectiveness} | starting_values

    @staticmethod
    def get_scenario_setpoint(conditions: Mapping[str, Any]) -> AircraftReference:
        return AircraftReference(*map(math.radians, conditions["setpoint_deg"]))

    def check_world(self, world: str) -> None:
        if world not in ("", "sky"):
            raise SimulationError(f"the built-in aircraft has only the world 'sky', not '{world}'")

    def get_max_substep_dt(self) -> float:
        """Return at most half the time constant of the fastest rate damping, s."""
        vehicle = self.vehicle
        max_airspeed = max(
            _get_trim_airspeed(vehicle, self.conditions), vehicle["airspeed_envelope"][1]
        )
        scale = 0.25 * vehicle["air_density"] * max_airspeed * vehicle["wing_area"]
        max_damping_rate = scale * max(
            abs(vehicle[f"{axis}.{axis}_rate"]) * vehicle[length] ** 2 / inertia
            for axis, length, inertia in zip(
                ("roll", "pitch", "yaw"), ("span", "chord", "span"), vehicle["inertia"]
            )
        )
        return 1.0 / max(1.0 / _MAX_SUBSTEP_DT, 2.0 * max_damping_rate)

    def sense(self) -> AircraftMeasurement:
        orientation, rates_frd, pressure, force_frd, landed = _sense_from_python(self.record)
        if math.isnan(force_frd[0]):
            # The default specific force is a single NaN object, so equal samples compare equal.
            return AircraftMeasurement(orientation, rates_frd, pressure, landed=landed)
        return AircraftMeasurement(orientation, rates_frd, pressure, force_frd, landed)

    def get_setpoint(self) -> AircraftReference:
        return AircraftReference(*self.record["setpoint"][0].tolist())

    def set_setpoint(self, setpoint: AircraftReference) -> None:
        if tuple(setpoint) != self.get_setpoint():
            end_hold(self.record["score"][0], self.time)
            self.record["setpoint"] = setpoint

    def advance_period(self, command: AircraftCommand) -> None:
        _advance_from_python(self.record, *map(float, command))

    def change_conditions(self, changes: Mapping[str, Any]) -> None:
        super().change_conditions(changes)
        record, conditions, dt = self.record, self.conditions, self.substep_dt
        record["servo_lag"] = compute_lag_coefficients(conditions["servo.lag"], dt)
        record["throttle_lag"] = compute_lag_coefficients(conditions["throttle.lag"], dt)
        record["servo_limit"] = _get_surface_limit(self.vehicle, conditions)
        max_servo_rate = math.radians(conditions["servo.rate_deg_s"]) or math.inf
        record["max_servo_change"] = max_servo_rate * dt
        record["has_servo_effects"] = (
            self.vehicle["mixer"] != "conventional"
            or any(conditions["fault.stuck"])
            or any(conditions[name] for name in _SERVO_EFFECT_NAMES)
        )
        pitot_lag = compute_lag_coefficients(conditions["pitot_lag"], 1.0 / self.rate)
        record["sensors"]["pitot_lag"] = pitot_lag
        intensity = INTENSITY_BY_LEVEL[conditions["turbulence"]] * conditions["turbulence_scale"]
        record["turbulence"]["intensity"] = intensity

    def get_truth(self) -> dict[str, float]:
        state = self.record[0]
        north, east, down = state["position_ned"].tolist()
        return {
            **dict(zip(("roll", "pitch", "yaw"), state["euler"].tolist())),
            **dict(zip(("rate_x", "rate_y", "rate_z"), state["rates_frd"].tolist())),
            **dict(zip(SURFACE_NAMES, state["surfaces"].tolist())),
            **{name: float(state[name]) for name in ("throttle", "airspeed", "alpha", "sideslip")},
            "north": north,
            "east": east,
            "altitude": -down,
        }

    def get_score(self) -> dict[str, Any]:
        error = compute_settled_error(self.record["score"][0], self.time)
        return {
            "settled_error_deg": np.degrees(error).tolist(),
            "yaw_score": self.conditions["yaw_score"],
        }
