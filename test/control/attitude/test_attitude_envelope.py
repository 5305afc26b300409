"""The default law's upset recovery and envelope, and its mixers and failed surfaces."""

import math

import numpy as np
import pytest
from support.flying import TURN_SCENARIO, Flight

from irl_control.arithmetic import GRAVITY
from irl_control.control import status
from irl_control.control.attitude.controller import AttitudeController
from irl_control.errors import ParameterError
from irl_control.plants.aircraft.plant import AircraftPlant
from irl_control.plants.scenario import Scenario

LEVEL_SCENARIO = {"setpoint_deg": [0, 3, 0]}
CLEAN_AIRFRAME = {"propeller.area": 0.02}  # the Aerosonde's own propeller brakes any dive


def record_flight(plant, controller, duration):
    """Return the plant's truth, the load factor, the command and the status at each step."""
    rows = []
    for _ in range(round(duration * plant.rate)):
        command = controller.step(plant.sense(), plant.get_setpoint(), 1.0 / plant.rate)
        plant.step(command)
        load_factor = -plant.record["specific_force_frd"][0, 2] / GRAVITY
        row = {"load_factor": load_factor, "command": command, "status": controller.status}
        rows.append(plant.get_truth() | row)
    return {name: np.array([row[name] for row in rows]) for name in rows[0]}


def fly(parameters, scenario, duration, vehicle="ultra_stick", changes=None, **conditions):
    """Return `record_flight` of a shipped vehicle with `changes` to its file's values."""
    values = AircraftPlant.load_vehicle(vehicle) | (changes or {})
    scenario = Scenario.from_mapping(AircraftPlant.CONDITIONS, scenario | conditions)
    airframe = AircraftPlant.get_controller_parameters(values, scenario)
    controller = AttitudeController(airframe | parameters)
    return record_flight(AircraftPlant(values, scenario), controller, duration)


@pytest.mark.parametrize("vehicle", ["ultra_stick", "aerosonde"])
@pytest.mark.parametrize("delay", [0.008, 0.06])
def test_any_attitude_is_recovered_within_the_load_limit(vehicle, delay):
    generator = np.random.default_rng(12)
    attitudes = [
        (180, 0),
        (0, -90),
        (90, 0),
        (0, 85),
        *generator.uniform(-1, 1, (6, 2)) * (180, 85),
    ]
    for attitude in attitudes:
        conditions = {"initial_attitude_deg": list(map(float, attitude)), "delay": delay}
        log = fly({}, LEVEL_SCENARIO, 6.0, vehicle, **conditions)
        assert np.degrees([log["roll"][-1], log["pitch"][-1]]) == pytest.approx([0, 3], abs=3)
        assert log["load_factor"].max() < 4.5 and log["load_factor"].min() > -2.5, attitude
        assert log["altitude"].min() > 200 - 60, attitude
        assert not (log["status"] & status.HANDBACK_MASK).any(), attitude
        assert abs(attitude[0]) < 90 or log["status"][0] & status.UPSET


@pytest.mark.parametrize("has_accelerometer", [True, False])
def test_a_steep_turn_keeps_within_max_load_factor(has_accelerometer):
    scenario = TURN_SCENARIO | {"repeat": 0.0, "turbulence": "none"}
    scenario["events"] = [*scenario["events"], {"time": 12.0, "setpoint_deg": [68, 10, 0]}]
    logs = [
        fly(parameters, scenario, 16.0, **{"imu.accelerometer": has_accelerometer})
        for parameters in ({"max_load_factor": 1.8}, {})
    ]
    assert logs[1]["load_factor"].max() > 2.4
    assert 1.6 < logs[0]["load_factor"].max() < 2.0
    assert logs[0]["status"][-1] & status.ENVELOPE_LIMITED


def test_a_dive_keeps_within_max_airspeed():
    limited, free = (
        fly(
            {"max_airspeed": limit}, {"setpoint_deg": [0, -45, 0]}, 8.0, "aerosonde", CLEAN_AIRFRAME
        )
        for limit in (30.0, 0.0)
    )
    assert free["airspeed"].max() > 32.0
    assert 26.0 < limited["airspeed"].max() < 30.5


@pytest.mark.parametrize("stall_airspeed", [0.0, 12.5])
def test_a_climb_without_thrust_is_unloaded_before_or_after_its_stall(stall_airspeed):
    """This wing stalls at 0.2 rad and 11.5 m/s, above the default's 9.4 m/s."""
    conditions = {"setpoint_deg": [0, 20, 0], "throttle.fixed": True}
    changes = {"stall.angle": 0.2, "propeller.area": 0.05}
    log = fly({"stall_airspeed": stall_airspeed}, conditions, 20.0, changes=changes)
    assert (log["status"] & status.ENVELOPE_LIMITED).any()
    assert np.abs(log["roll"]).max() < math.radians(20)
    assert np.mean(log["alpha"][-2500:] > 0.2) < 0.1
    assert not stall_airspeed or log["alpha"].max() < 0.2


@pytest.mark.parametrize(("stall_time", "is_expected"), [(0.0, True), (0.1, False)])
def test_an_aileron_without_effect_is_given_up_only_outside_a_stall(stall_time, is_expected):
    flight = Flight({}, LEVEL_SCENARIO, "ultra_stick")
    flight.run(10)
    flight.plant.change_conditions({"fault.stuck": [1, 0, 0], "fault.stuck_deg": [1, 0, 0]})
    for _ in range(500):
        flight.controller.record["self_tuning"]["envelope"]["stall_time"] = stall_time
        flight.step()
    assert bool(flight.controller.status & status.AILERON_INEFFECTIVE) == is_expected


def test_a_turn_that_the_elevator_cannot_hold_slips_a_little_towards_the_low_wing():
    scenario = {"events": [{"time": 8.0, "setpoint_deg": [60, 8, 0]}]} | LEVEL_SCENARIO
    coordinated, limited = (
        np.degrees(fly(parameters, scenario, 12.0)["sideslip"][-250:].mean())
        for parameters in ({}, {"max_load_factor": 1.5})
    )
    assert 2.0 < limited - coordinated < 9.0


@pytest.mark.parametrize("vehicle", ["ultra_stick", "aerosonde"])
@pytest.mark.parametrize("stuck_deg", [0.0, 2.0])
def test_the_rudder_levels_the_wings_while_the_aileron_is_stuck(vehicle, stuck_deg):
    flight = Flight({}, LEVEL_SCENARIO, vehicle, turbulence="light")
    flight.run(10)
    flight.plant.change_conditions({"fault.stuck": [1, 0, 0], "fault.stuck_deg": [stuck_deg, 0, 0]})
    roll = np.degrees(flight.run(30)["euler"][:, 0])
    assert flight.controller.status & status.AILERON_INEFFECTIVE
    assert np.abs(roll).max() < 40.0 and np.abs(roll[-2500:]).max() < 8.0
    flight.plant.change_conditions({"fault.stuck": [0, 0, 0]})
    roll = np.degrees(flight.run(15)["euler"][:, 0])
    assert not flight.controller.status & status.AILERON_INEFFECTIVE
    assert np.abs(roll[-1000:]).max() < 0.5


@pytest.mark.parametrize("law", ["irl", "pid", "indi"])
@pytest.mark.parametrize(("mixer", "shared_index"), [("elevon", 0), ("v_tail", 2)])
def test_mixed_surfaces_share_their_travel(law, mixer, shared_index):
    scenario = {"events": [{"time": 2.0, "setpoint_deg": [60, 20, 0]}], "servo.limit_deg": 10.0}
    log = fly(
        {"controller": law, "reference_bandwidth": 10.0}, scenario, 4.0, changes={"mixer": mixer}
    )
    travel = np.abs(log["command"][:, [shared_index, 1]])
    assert travel.sum(axis=1).max() == pytest.approx(math.radians(10.0), abs=1e-12)
    assert travel.min(axis=1).max() > math.radians(1.0)


def test_a_rudder_elevator_aircraft_banks_with_its_dihedral():
    changes = {"mixer": "rudder_elevator", "roll.aileron": 0.0, "roll.sideslip": -0.12}
    scenario = {"turbulence": "light", "events": [{"time": 5.0, "setpoint_deg": [25, 3, 0]}]}
    log = fly({}, scenario, 20.0, changes=changes, delay=0.04)
    assert not log["command"][:, 0].any() and not (log["status"] & status.HANDBACK_MASK).any()
    assert np.degrees(log["roll"][-2500:]) == pytest.approx(25.0, abs=5.0)
    assert np.degrees(log["pitch"][-2500:]) == pytest.approx(3.0, abs=1.5)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({}, "zero aileron column"),
        ({"airframe.control_derivatives": [0, 0, 0, 0, -1, 0, 0, 0, 0]}, "yaw per rudder"),
        (
            {"airframe.control_derivatives": [0, 0, 0, 0, -1, 0, 0, 0, -0.1], "controller": "pid"},
            "needs ailerons",
        ),
    ],
)
def test_a_rudder_elevator_mixer_is_refused_where_it_cannot_fly(changes, message):
    values = Flight({}).controller.values | {"airframe.mixer": "rudder_elevator"}
    with pytest.raises(ParameterError, match=message):
        AttitudeController(values | changes)
