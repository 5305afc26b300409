"""Vehicle files without mass or geometry, against finite differences of the plant."""

import json
import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.flying import TURN_SCENARIO, Flight
from support.paths import ROOT
from support.vehicles import AIRCRAFT_NAMES, get_trim_command, resolve_scenario, simulate_plant

from irl_control.bench.aircraft.suites import sample_unknown_installation
from irl_control.bench.aircraft.tuning import DELAY_MARGIN, GAIN_MARGIN, create_margin_cases
from irl_control.bench.case import Vehicle
from irl_control.control.attitude.parameters import PARAMETERS
from irl_control.errors import ParameterError
from irl_control.launching.node_parameters import load_simulator_scenario, resolve_controller
from irl_control.launching.node_parameters import resolve_simulator as resolve_simulator_values
from irl_control.launching.plan import create_plan
from irl_control.plants.aircraft.plant import STARTING_VALUE_RANGES, AircraftPlant

EXAMPLE_FILE = str(ROOT / "examples" / "my_identified_aircraft.yaml")
REQUIRED_KEYS = {"cruise_airspeed": 21.0, "control_effectiveness": [70, 0, 0, 0, -27, 0, 0, 0, -13]}
ASYMMETRIC_AIRCRAFT = {
    "cruise_airspeed": 21.0,
    "control_effectiveness": [70, 4, -6, -3, 27, 2, 5, -2, 13],
    "damping": [-8, 0.6, 2, 0.4, -3, -0.5, -1, 0.3, 0.2],
    "stiffness": [-20, -25, 14],
    "flow_relaxation": [3.0, 0.4],
    "trim": [0.03, -0.1, -0.02],
}
IDEAL_ACTUATORS = {"rate": 2000, "delay": 0, "servo.lag": 0, "servo.rate_deg_s": 0}


def create_aircraft(content, conditions=None):
    scenario = resolve_scenario("uav", conditions or {})
    return AircraftPlant(AircraftPlant.resolve_vehicle(content), scenario)


def measure_dynamics(vehicle):
    """Return the keys of a vehicle file, from the plant's transition matrix over one period."""
    from scipy.linalg import logm

    plant = AircraftPlant(vehicle, resolve_scenario("uav", IDEAL_ACTUATORS))
    trim_record, trim, step = plant.record.copy(), plant.get_truth(), 1e-5
    names = ("rate_x", "rate_y", "rate_z", "alpha", "sideslip")
    transition = np.eye(8)  # of those five states and the surfaces

    def step_from(offset):
        plant.record[:] = trim_record
        climb, sideslip = -offset[3], offset[4]
        direction = np.array([math.cos(climb), math.tan(sideslip), -math.sin(climb)])
        plant.record["velocity_ned"] = trim["airspeed"] * direction
        plant.record["rates_frd"] = offset[:3]
        plant.advance_period(get_trim_command(plant, (*offset[5:], 0)))
        return np.array([plant.get_truth()[name] for name in names])

    for index, offset in enumerate(step * np.eye(8)):
        transition[:5, index] = (step_from(offset) - step_from(-offset)) / (2 * step)
    jacobian = logm(transition).real * plant.rate
    return {
        "cruise_airspeed": trim["airspeed"],
        "control_effectiveness": jacobian[:3, 5:].round(6).ravel().tolist(),
        "damping": jacobian[:3, :3].ravel().tolist(),
        "stiffness": jacobian[(0, 1, 2), (4, 3, 4)].tolist(),
        "flow_relaxation": (-jacobian.diagonal()[3:5]).tolist(),
        "trim": [trim[name] for name in ("aileron", "elevator", "rudder")],
    }


@settings(max_examples=15, deadline=None, derandomize=True)
@given(st.floats(8, 60), st.lists(st.floats(0.25, 4), min_size=4, max_size=4), st.booleans())
def test_the_linearization_at_cruise_gives_back_the_file(airspeed, factors, has_rudder):
    content = ASYMMETRIC_AIRCRAFT | {"cruise_airspeed": airspeed}
    for key, factor in zip(
        ("control_effectiveness", "damping", "stiffness", "flow_relaxation"), factors
    ):
        content[key] = factor * np.array(content[key])
    content["control_effectiveness"][2::3] *= has_rudder
    content["trim"] = np.multiply(content["trim"], (1, 1, has_rudder))
    measured = measure_dynamics(AircraftPlant.resolve_vehicle(content))
    for key, expected in content.items():
        assert measured[key] == pytest.approx(expected, rel=2e-3, abs=2e-3), key


def test_an_asymmetric_aircraft_stays_in_its_trim():
    truth = simulate_plant(create_aircraft(ASYMMETRIC_AIRCRAFT), get_trim_command, 1.0)
    assert max(np.abs(truth[name]).max() for name in ("rate_x", "rate_y", "rate_z")) < 1e-6


# The X8's Jxz is 5.5 × its Jy. At a larger `scale` its gyroscopic moments, which are of second
# order and so in no linearisation, dominate the error.
@pytest.mark.parametrize(
    ("name", "scale"), [*((name, 1.0) for name in AIRCRAFT_NAMES), ("skywalker_x8", 0.3)]
)
def test_a_shipped_aircraft_and_its_equivalent_fly_alike(name, scale):
    events = [
        event | {"setpoint_deg": np.multiply(event["setpoint_deg"], scale)}
        for event in TURN_SCENARIO["events"]
    ]
    scenario = TURN_SCENARIO | {"events": events}
    vehicle = AircraftPlant.load_vehicle(name)
    content = measure_dynamics(vehicle) | {k: vehicle[k] for k in ("mixer", "surface_limit_deg")}
    parameters = AircraftPlant.get_controller_parameters(vehicle)  # one controller flies both
    for law in ("irl", "pid"):
        flights = [Flight(parameters | {"controller": law}, scenario, x) for x in (name, content)]
        for flight in flights:
            flight.run(12.0)  # the first cycle starts from each aircraft's own angle of attack
        original, equivalent = (flight.measure_rms_error(12.0) for flight in flights)
        print(f"{name}, {law}: RMS error {original:.3f}°, and {equivalent:.3f}° as its equivalent")
        assert equivalent == pytest.approx(original, rel=0.05)


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"control_effectiveness": [140, 0, 0, 0, 54, 0, 0, 0, 26]},
        {"control_effectiveness": [35, 0, 0, 0, -13, 0, 0, 0, 0], "mixer": "v_tail"},
        {"control_effectiveness": [500, 0, 0, 0, 400, 0, 0, 0, 90], "cruise_airspeed": 6},
        {"control_effectiveness": [0, 0, 3, 0, -60, 0, 0, 0, -30], "mixer": "rudder_elevator"},
    ],
)
def test_the_two_required_keys_give_an_aircraft_that_flies(changes):
    assert Flight({}, vehicle=REQUIRED_KEYS | changes).measure_rms_error() < 12.0


def test_a_weak_elevator_trims_over_the_whole_estimated_envelope():
    content = REQUIRED_KEYS | {"stiffness": [-20, -400, 14], "surface_limit_deg": 10}
    low, high = AircraftPlant.resolve_vehicle(content)["airspeed_envelope"]
    assert low < 21.0 < high
    for airspeed in (low, high):
        elevator = create_aircraft(content, {"airspeed": airspeed}).get_truth()["elevator"]
        assert abs(math.degrees(elevator)) == pytest.approx(5.0, rel=0.1)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"mass": 2, "roll": {"aileron": 0.1}}, "cannot be combined with mass, roll.aileron"),
        ({"dampng": [0] * 9}, "did you mean 'damping'"),
        ({"control_effectiveness": [70, -27, -13]}, "must be a list of 9 numbers"),
        ({"control_effectiveness": [70] + [0] * 8}, r"\[4\], pitch per elevator, cannot be 0"),
        ({"mixer": "rudder_elevator"}, "has no aileron"),
        ({"trim": [0, 0.6, 0]}, "must be within surface_limit_deg = 30"),
        ({"flow_relaxation": [0, 1]}, "must be above 0"),
        ({"delay": 45}, "delay must be within 0 to 0.2 s"),
        ({"airspeed_envelope": [10, 15]}, "must lie within airspeed_envelope"),
    ],
)
def test_an_invalid_file_is_rejected_with_the_cause(changes, message):
    with pytest.raises(ParameterError, match=message):
        AircraftPlant.resolve_vehicle(REQUIRED_KEYS | changes)


def test_the_files_installation_is_the_default_of_a_scenario():
    content = REQUIRED_KEYS | {"delay": 0.045, "servo_lag": 0.015, "mode_frequency_hz": [9, 0, 0]}
    conditions = create_aircraft(content, {"servo.lag": 0.03}).conditions
    assert (conditions["delay"], conditions["mode.frequency_hz"]) == (0.045, [9, 0, 0])
    assert conditions["servo.lag"] == 0.03  # the scenario's, although it equals the table's default


@pytest.mark.parametrize(
    ("scenario", "overrides", "expected"),
    [("default", {}, 0.03), ("realistic", {}, 0.035), ("default", {"delay": 0.008}, 0.008)],
)
def test_a_launch_simulates_the_files_delay_unless_it_is_set(scenario, overrides, expected):
    arguments = {"vehicle": EXAMPLE_FILE, "scenario": scenario, "record": False}
    values = resolve_simulator_values(create_plan("uav", arguments, overrides).nodes["simulator"])
    plant = AircraftPlant(AircraftPlant.load_vehicle(EXAMPLE_FILE), load_simulator_scenario(values))
    assert values["delay"] == plant.conditions["delay"] == expected


def test_a_hardware_launch_needs_only_the_file_and_takes_other_starting_values(tmp_path):
    path = tmp_path / "params.yaml"
    path.write_text(json.dumps({"/**": {"ros__parameters": {"model.delay": 0.06}}}))
    arguments = {"vehicle": EXAMPLE_FILE, "backend": "hardware", "record": False}
    plan = create_plan("uav", arguments | {"params_file": str(path)})
    values = resolve_controller("uav", plan.nodes["attitude_controller"])
    assert values["airframe.control_effectiveness"][::4] == [163, -135, -82]
    assert values["airframe.surface_limit"] == math.radians(25)
    assert (values["model.delay"], values["model.servo_lag"]) == (0.06, 0.02)


@pytest.mark.parametrize(
    ("vehicle", "parameters"),
    [
        (EXAMPLE_FILE, {"airframe.control_effectiveness": [80, 0, 0, 0, -60, 0, 0, 0, -40]}),
        (EXAMPLE_FILE, {"airframe.span": 1.4}),
        ("ultra_stick", {"airframe.control_effectiveness": [80, 0, 0, 0, -60, 0, 0, 0, -40]}),
    ],
)
def test_a_parameter_file_that_describes_another_aircraft_conflicts(tmp_path, vehicle, parameters):
    path = tmp_path / "params.yaml"
    path.write_text(json.dumps({"/**": {"ros__parameters": parameters}}))
    with pytest.raises(ParameterError, match=f"conflicts with {next(iter(parameters))}"):
        create_plan("uav", {"vehicle": vehicle, "backend": "hardware", "params_file": str(path)})


def test_the_effectiveness_follows_the_airspeed_of_the_scenario():
    plant = create_aircraft(REQUIRED_KEYS, {"airspeed": 1.2 * 21})
    values = plant.get_controller_parameters(plant.vehicle, plant.scenario)
    assert values["airframe.control_effectiveness"][0] == pytest.approx(1.44 * 70)


def test_starting_values_reach_the_limits_of_the_controller():
    for key, (_, maximum) in STARTING_VALUE_RANGES.items():
        assert PARAMETERS[f"model.{key}"].range[1] == maximum


def test_a_recorded_vehicle_is_restored():
    vehicle = AircraftPlant.load_vehicle(EXAMPLE_FILE)
    assert AircraftPlant.restore_vehicle(json.loads(json.dumps(vehicle))) == vehicle


def test_the_benchmarks_margins_are_relative_to_the_file():
    vehicle = Vehicle.load("uav", EXAMPLE_FILE)
    gain_case, delay_case = create_margin_cases(vehicle, 0)
    effectiveness = gain_case.parameter_overrides["airframe.control_effectiveness"]
    assert effectiveness[0] == pytest.approx(163 / GAIN_MARGIN)
    assert delay_case.scenario.conditions["delay"] == pytest.approx(0.03 + DELAY_MARGIN)
    assert sample_unknown_installation(vehicle, 0).parameter_overrides["model.delay"] == 0
