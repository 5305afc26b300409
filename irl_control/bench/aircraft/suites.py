"""The aircraft's task, its faults, and its randomised installations."""

import numpy as np

from irl_control.bench import endurance
from irl_control.bench.aircraft.score import (
    CALM_DURATION,
    FAULT_TIME,
    compute_tracking_metrics,
    score_flight,
)
from irl_control.bench.benchmark import SuiteSize
from irl_control.bench.case import Case, Vehicle
from irl_control.configuration.parameters import Values
from irl_control.plants.aircraft.plant import AircraftPlant
from irl_control.plants.aircraft.tables import CONDITIONS
from irl_control.plants.scenario import Scenario

SCORED_DURATION = 48.0  # s
CYCLE_PERIOD = 12.0  # s
# The time in the cycle (s), and the roll and pitch setpoints from then on (°).
CYCLE_SETPOINTS = ((1.0, 30.0, 5.0), (5.0, -30.0, -5.0), (9.0, 0.0, 0.0))

NOMINAL_CASE = "nominal"
_CG_SHIFT = {"fault.cg_shift": [-0.03, 0.02, 0.0]}
_SURFACE_BIAS = {"fault.surface_bias_deg": [5.0, 3.0, 0.0]}
FAULTS: dict[str, Values] = {
    "surfaces at 50 %": {"fault.effectiveness": [0.5, 0.5, 1.0]},
    "inertia +40 %": {"fault.inertia_scale": 1.4},
    "inertia -40 %": {"fault.inertia_scale": 0.6},
    "stability +40 %": {"fault.stability_scale": 1.4},
    "stability -40 %": {"fault.stability_scale": 0.6},
    "centre of gravity": _CG_SHIFT,
    "surface bias": _SURFACE_BIAS,
    "combination": {
        "fault.effectiveness": [0.7, 0.7, 1.0],
        "fault.inertia_scale": 1.4,
        "fault.stability_scale": 0.6,
        **_CG_SHIFT,
        **_SURFACE_BIAS,
    },
}
TURBULENCE_BY_SUITE = {"calm": "none", "light": "light", "moderate": "moderate"}

UNKNOWN_SUITE = "unknown"  # installations sampled from these ranges
SERVO_LAG_RANGE = (0.015, 0.06)  # s
DELAY_RANGE = (0.004, 0.02)  # s
LOOP_RATE_RANGE = (100, 400)  # Hz
MAX_GYRO_BIAS = 1.0  # °/s, of either sign on each axis
MAX_DERIVATIVE_FACTOR = 2.0  # each surface's derivatives are multiplied or divided by up to this

# Seeds per fault and turbulence level, and samples of the unknown installation.
_CASE_COUNTS = {"quick": (1, 10), "full": (8, 100), "gazebo": (1, 3)}
_GAZEBO_CASE_BY_SUITE = {"calm": NOMINAL_CASE, "light": "combination", "moderate": "surface bias"}


def create_manoeuvre_events(duration: float) -> list[Values]:
    """Return the setpoint events of every cycle that starts within `duration` seconds."""
    return [
        {"time": cycle_start + time, "setpoint_deg": [roll, pitch, 0.0]}
        for cycle_start in np.arange(0.0, duration, CYCLE_PERIOD)
        for time, roll, pitch in CYCLE_SETPOINTS
    ]


def create_task_scenario(
    conditions: Values, fault_name: str = NOMINAL_CASE, scored_duration: float = SCORED_DURATION
) -> Scenario:
    """Return manoeuvres until `scored_duration` seconds after the fault, and then calm flight."""
    end_time = FAULT_TIME + scored_duration
    events = [
        *create_manoeuvre_events(end_time),
        {"time": FAULT_TIME, **FAULTS.get(fault_name, {})},
        {"time": end_time, "turbulence": "none"},
    ]
    content = conditions | {"duration": end_time + CALM_DURATION, "events": events}
    return Scenario.from_mapping(CONDITIONS, content)


def scale_control_derivatives(vehicle: Vehicle, scenario: Scenario, factors: np.ndarray) -> Values:
    """Return the controller's derivatives or effectiveness, with a factor on each surface."""
    parameters = AircraftPlant.get_controller_parameters(vehicle.values, scenario)
    return {
        name: (np.reshape(parameters[name], (3, 3)) * factors).ravel().tolist()
        for name in ("airframe.control_derivatives", "airframe.control_effectiveness")
        if name in parameters
    }


def sample_unknown_installation(vehicle: Vehicle, seed: int) -> Case:
    """Return a case with random servo lag, delay, rate, airspeed, gyro bias and model error."""
    generator = np.random.default_rng(seed)
    conditions = {
        "turbulence": "light",
        "servo.lag": generator.uniform(*SERVO_LAG_RANGE),
        "delay": generator.uniform(*DELAY_RANGE),
        "rate": generator.integers(*LOOP_RATE_RANGE, endpoint=True),
        "airspeed": generator.uniform(*vehicle.values["airspeed_envelope"]),
        "imu.gyro_bias_deg_s": generator.uniform(-MAX_GYRO_BIAS, MAX_GYRO_BIAS, 3),
    }
    factors = MAX_DERIVATIVE_FACTOR ** generator.uniform(-1.0, 1.0, 3)
    scenario = create_task_scenario(conditions)
    overrides = scale_control_derivatives(vehicle, scenario, factors)
    # The vehicle file's delay and lag are not those of this installation, so they are unknown.
    parameters = AircraftPlant.get_controller_parameters(vehicle.values)
    overrides |= {name: 0.0 for name in AircraftPlant.STARTING_VALUE_NAMES if name in parameters}
    return Case(UNKNOWN_SUITE, "installation", vehicle, scenario, seed, score_flight, overrides)


def create_cases(vehicle: Vehicle, first_seed: int, size: SuiteSize) -> list[Case]:
    """Return each fault at each turbulence level, and then the unknown installations."""
    repeat_count, installation_count = _CASE_COUNTS[size]
    fault_cases = [
        Case(suite, name, vehicle, create_task_scenario(conditions, name), seed, score_flight)
        for suite, turbulence in TURBULENCE_BY_SUITE.items()
        for conditions in [{"turbulence": turbulence}]
        for seed, name in enumerate((NOMINAL_CASE, *FAULTS) * repeat_count, first_seed)
        if size != "gazebo" or name == _GAZEBO_CASE_BY_SUITE[suite]
    ]
    seeds = range(first_seed, first_seed + installation_count)
    return fault_cases + [sample_unknown_installation(vehicle, seed) for seed in seeds]


def create_endurance_cases(vehicle: Vehicle, seed: int) -> list[Case]:
    """Return repeated manoeuvres and level flight, both in light turbulence."""
    conditions: Values = {"turbulence": "light", "repeat": CYCLE_PERIOD}
    scenarios = {
        "manoeuvres": conditions | {"events": create_manoeuvre_events(CYCLE_PERIOD)},
        "level flight": conditions,
    }
    return endurance.create_cases(vehicle, seed, scenarios, compute_tracking_metrics)
