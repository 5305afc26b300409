"""The default balance law on real drives, structures and sensors, and in contact with things."""

import math

import numpy as np
import pytest
from support.balancing import Robot

from irl_control.control import status
from irl_control.plants.balancer.linear_model import compute_linear_model
from irl_control.plants.balancer.plant import BalancerPlant

each_vehicle = pytest.mark.parametrize("vehicle", ["balboa", "hobby", "upkie", "big"])
DRIVE_FORWARD = {
    "start_tilt_deg": 3.0,
    "setpoint.acceleration": 0.5,
    "events": [{"time": 2.0, "setpoint.speed": 0.25}],
}


def load_vehicle(name, **changes):
    return BalancerPlant.load_vehicle(name) | changes


def collect_status(robot, duration):
    """Run for `duration`, and return every status bit that was set, and the commands."""
    bits, commands = 0, []
    for _ in range(round(duration / robot.dt)):
        commands.append(robot.step())
        bits |= robot.controller.status
    return bits, np.array(commands)


@pytest.mark.parametrize("is_declared", [False, True])
@pytest.mark.parametrize("vehicle", ["balboa", "hobby"])
def test_the_back_emf_of_a_voltage_drive_is_learned(vehicle, is_declared):
    values = load_vehicle(vehicle, **{"motor.drive": "voltage"})
    robot = Robot({}, "default", values, **{"declared.drive": is_declared})
    robot.run(30.0)
    expected = 1.0 / (values["motor.no_load_speed"] * values["wheel.radius"])
    assert robot.controller.get_weights()["back_emf"] == pytest.approx(expected, rel=0.1)
    assert robot.position_rms < 0.02


@pytest.mark.parametrize("drive", ["velocity", "stepper"])
def test_the_response_of_a_velocity_drive_matches_the_linear_model(drive):
    robot = Robot({}, "default", load_vehicle("hobby", **{"motor.drive": drive}))
    robot.run(30.0)
    system, actuation = compute_linear_model(robot.plant.vehicle, robot.plant.conditions)
    weights, full_scale = robot.controller.get_weights(), 9.81 / robot.plant.vehicle["wheel.radius"]
    assert weights["inertia"] == pytest.approx(-1.0 / (actuation[3] * full_scale), rel=0.1)
    assert weights["gravity"] / weights["inertia"] == pytest.approx(system[3, 1], rel=0.15)
    assert robot.position_rms < 0.02


def test_a_speed_beyond_the_motors_is_limited():
    robot = Robot({}, {"events": [{"time": 2.0, "setpoint.speed": 1.0}]}, "balboa")
    robot.run(10.0)
    top_speed = robot.plant.vehicle["motor.no_load_speed"] * robot.plant.vehicle["wheel.radius"]
    assert not robot.plant.is_lost
    assert 0.5 * top_speed < robot.plant.get_truth()["speed"] < 0.9 * top_speed < 1.0


@pytest.mark.parametrize("rate", [100.0, 500.0])
@pytest.mark.parametrize(("vehicle", "height"), [("balboa", 0.015), ("big", 1.0)])
def test_the_shortest_and_the_tallest_pendulum_are_caught(vehicle, height, rate):
    values = load_vehicle(vehicle, **{"body.com_height": height})
    for seed, tilt in enumerate((-6.0, -2.0, 2.0, 6.0)):
        robot = Robot({}, {"start_tilt_deg": tilt}, values, seed, rate=rate)
        assert np.degrees(np.abs(robot.run(5.0)["tilt"]).max()) < 10.0
        assert abs(robot.plant.get_truth()["position"]) < 0.05


@pytest.mark.parametrize("frequency", [9.0, 15.0])
@pytest.mark.parametrize("vehicle", ["hobby", "upkie", "big"])
def test_a_structural_mode_is_found_and_stays_calm(vehicle, frequency):
    conditions = {"mode.frequency_hz": frequency, "mode.inertia_fraction": 0.1}
    robot = Robot({}, "default", vehicle, **conditions)
    log = robot.run(30.0)
    learned = robot.controller.get_weights()["mode_compliance"] ** -0.5 / math.tau
    assert learned == pytest.approx(frequency, rel=0.2)
    assert robot.position_rms < 0.06 and log["tilt_rate"][-200:].std() < 0.1


def test_a_change_of_height_is_followed():
    robot = Robot({})
    robot.run(20.0)
    height = float(robot.controller.get_weights()["height"])
    robot.plant.change_conditions({"height.scale": 0.6})
    robot.run(20.0)
    assert 0.55 < robot.controller.get_weights()["height"] / height < 0.85
    assert robot.position_rms < 0.04


@pytest.mark.parametrize("stamps", ["source", "arrival"])
@pytest.mark.parametrize("is_age_known", [False, True])
def test_bursts_and_slow_joint_states_cost_little(stamps, is_age_known):
    conditions = {"burst.period": 0.016, "burst.stamps": stamps, "joint_states.divisor": 4}
    robot = Robot({}, "default", **conditions, **{"joint_states.age_known": is_age_known})
    reference_robot = Robot({}, "default")
    for each in (robot, reference_robot):
        each.run(30.0)
    assert robot.position_rms < 1.4 * reference_robot.position_rms


@each_vehicle
@pytest.mark.parametrize("height_ratio", [0.3, 0.7, 1.5])
def test_against_a_wall_it_stops_pushing_and_stays_up(vehicle, height_ratio):
    height = height_ratio * load_vehicle(vehicle)["body.com_height"]
    robot = Robot({}, DRIVE_FORWARD, vehicle, **{"wall.distance": 0.6, "wall.height": height})
    bits, _ = collect_status(robot, 8.0)
    assert bits & status.BLOCKED
    robot.plant.change_conditions({"setpoint.speed": 0.0})
    log = robot.run(6.0)
    assert not robot.plant.is_lost and np.abs(log["tilt"][-400:]).max() < 0.06
    assert 0.45 < robot.plant.get_truth()["position"] < 0.61


def test_a_new_load_does_not_pause_the_identification():
    robot = Robot({}, "fault")
    robot.run(12.0)
    model = robot.controller.record[0]["weights"]["model"]
    inertia = float(model["inertia"])
    log = robot.run(4.0)
    assert model["inertia"] > 1.5 * inertia
    assert np.abs(log["position"]).max() < 0.15


@each_vehicle
def test_a_push_against_the_motion_loses_no_distance(vehicle):
    robot = Robot({}, DRIVE_FORWARD, vehicle)
    robot.run(5.0)
    robot.plant.change_conditions({"push": -0.2})
    bits, _ = collect_status(robot, 7.0)
    truth = robot.plant.get_truth()
    assert not bits & status.BLOCKED
    assert truth["position"] == pytest.approx(truth["reference_position"], abs=0.03)


@each_vehicle
@pytest.mark.parametrize("hand", ["hold", "lift"])
@pytest.mark.parametrize("grasp_time", [0.0, 4.0])
def test_in_a_hand_it_is_calm_and_then_it_balances(vehicle, hand, grasp_time):
    robot = Robot({}, {"start_tilt_deg": 4.0}, vehicle)
    robot.run(grasp_time)
    robot.plant.change_conditions({"hand": hand})
    robot.run(1.5)
    log = robot.run(1.0)
    assert log["tilt_rate"].std() < 0.1 and np.abs(log["mean_torques"]).mean() < 0.5 * robot.limit
    robot.plant.change_conditions({"hand": "none"})
    robot.run(4.0)
    assert not robot.plant.is_lost and np.degrees(robot.run(2.0)["tilt"].std()) < 1.0
    assert not robot.controller.status & status.PICKED_UP


@each_vehicle
@pytest.mark.parametrize("angle", [-12.0, 18.0])
def test_it_rises_from_a_kickstand_and_drives(vehicle, angle):
    robot = Robot({}, "default", vehicle, kickstand_deg=angle)
    robot.run(30.0)
    assert robot.position_rms < 0.1


@each_vehicle
@pytest.mark.parametrize("turn_rate", [-1.5, 0.5])
def test_a_turn_rate_is_followed_without_overshoot(vehicle, turn_rate):
    events = [{"time": 3.0, "setpoint.turn_rate": turn_rate}]
    robot = Robot({}, {"start_tilt_deg": 4.0, "events": events}, vehicle)
    robot.run(3.0)
    fractions = robot.run(3.0)["turn_rate"] / turn_rate
    assert fractions.max() < 1.08 and fractions[160:] == pytest.approx(1.0, abs=0.1)


def test_a_longer_delay_is_identified_during_a_run():
    robot = Robot({})
    robot.run(20.0)
    robot.plant.change_conditions({"delay": 0.028})
    robot.run(10.0)
    assert robot.controller.get_weights()["delay"] == pytest.approx(0.033, rel=0.2)
    assert robot.position_rms < 0.06


def test_an_oscillation_lowers_the_bandwidth_and_restores_no_guess():
    robot = Robot({})
    robot.run(1.0)  # less than `supervisor.probation`, so only the guess is trusted
    robot.controller.set_parameters({"supervisor.swing": 0.01})  # noise now counts
    for _ in range(round(10.0 / robot.dt)):
        robot.step()
        assert robot.controller.get_weights()["uncertainty"] < 0.1
    assert robot.rollback_count and robot.controller.record["adaptive"]["bandwidth_scale"] < 0.9
    assert robot.position_rms < 0.1
