"""The default balance law: what it learns, and the robots and conditions that it handles."""

from contextlib import closing

import numpy as np
import pytest
from support.balancing import Robot

from irl_control.control.balance.adaptive import command_history
from irl_control.control.balance.controller import ABLATIONS
from irl_control.jit import jit
from irl_control.plants.balancer.plant import BalancerPlant
from irl_control.records import create_dtype

SHIPPED_ROBOTS = ["hobby", "upkie", "big"]
FIELD_NAMES = {"centres", "widths", "recurrent_gains"}
RESPONSE_NAMES = {
    *("inertia", "gravity", "back_emf", "delay", "mode_compliance"),
    *("turn_inertia_ratio", "uncertainty", "weights"),
}
IMPERFECTIONS = {
    "delay": 0.02,
    "motor.friction": 0.04,
    "motor.dead_band": 0.02,
    "motor.backlash_deg": 1.0,
}


def create_random_robot(rng):
    """From 10 cm and 300 g to 1 m and 100 kg, on motors that can hold a lean of 0.6 to 3 rad."""
    height = 0.06 * 15 ** rng.random()
    mass = 120 * height**2 * rng.uniform(0.5, 2)
    radius, wheel = height * rng.uniform(0.15, 0.5), mass * rng.uniform(0.03, 0.15)
    inertia = mass * height**2 * rng.uniform(0.25, 0.6)
    return {
        "body.mass": mass,
        "body.com_height": height,
        "body.inertia": [1.2 * inertia, inertia, 0.6 * inertia],
        "wheel.mass": wheel,
        "wheel.inertia": 0.5 * wheel * radius**2,
        "wheel.radius": radius,
        "wheel.separation": height * rng.uniform(0.7, 2.5),
        "motor.max_torque": 0.5 * 9.81 * mass * radius * 0.6 * 5 ** rng.random(),
        "motor.no_load_speed": 3 / radius,
        "motor.rotor_inertia": 0.1 * wheel * radius**2,
    }


def compute_true_model(plant):
    """From the linearised equations of motion of a body on two wheels."""
    vehicle, radius = plant.vehicle, plant.vehicle["wheel.radius"]
    moment = vehicle["body.mass"] * vehicle["body.com_height"]
    pitch = vehicle["body.inertia"][1] + moment * vehicle["body.com_height"]
    mass = vehicle["body.mass"] + 2 * (vehicle["wheel.mass"] + vehicle["wheel.inertia"] / radius**2)
    torque = 2 * vehicle["motor.max_torque"] * (mass + moment / radius)
    return {
        "inertia": (mass * pitch - moment**2) / torque,
        "gravity": 9.81 * mass * moment / torque,
        "delay": plant.conditions["delay"] + plant.conditions["motor.lag"],
        "height": (pitch + moment * radius) / (mass * radius + moment),
        "lean_acceleration": 9.81 * moment / (mass * radius + moment),
        "backlash": np.radians(plant.conditions["motor.backlash_deg"]) / 2,
    }


@pytest.mark.parametrize("vehicle", SHIPPED_ROBOTS)
def test_learned_model_and_losses_match_the_plant(vehicle):
    robot = Robot({}, vehicle=vehicle, **IMPERFECTIONS)
    robot.run(20)
    learned = robot.controller.get_weights()
    for name, value in compute_true_model(robot.plant).items():
        assert learned[name] == pytest.approx(value, rel=0.25), name
    output = robot.controller.surface(3)[-1]
    assert output[2, 2] - output[0, 0] == pytest.approx(2 * (0.04 + 0.02), rel=0.3)
    assert robot.rollback_count == 0


@pytest.mark.parametrize("rate", [100.0, 200.0, 1000.0])
@pytest.mark.parametrize("vehicle", SHIPPED_ROBOTS)
def test_defaults_balance_every_robot_at_any_loop_rate(vehicle, rate):
    robot = Robot({}, vehicle=vehicle, rate=rate, slope_deg=5.0, **IMPERFECTIONS)
    log = robot.run(24)
    assert robot.position_rms < 0.07 and robot.compute_torque_rate_rms(log) < 7
    assert np.degrees(log["tilt"][round(20.5 * rate) : round(23 * rate)].std()) < 0.1


@pytest.mark.parametrize("vehicle", SHIPPED_ROBOTS)
def test_limit_cycle_of_a_standing_robot_decays(vehicle):
    log = Robot({}, {"start_tilt_deg": 5}, vehicle, **IMPERFECTIONS).run(80)[-4000:]
    assert np.degrees(log["tilt"].std()) < 0.08  # without the network, up to 0.25
    assert np.ptp(log["position"]) < 0.015


@pytest.mark.parametrize("vehicle", ["upkie", "big"])  # such noise really shakes `hobby`
def test_gyro_noise_does_not_lower_the_gains(vehicle):
    robot = Robot({}, vehicle=vehicle, repeat=0.0, **IMPERFECTIONS, **{"imu.gyro_noise_deg_s": 3.0})
    robot.run(30)
    inertia = float(robot.controller.get_weights()["inertia"])
    robot.run(900)
    assert robot.controller.get_weights()["inertia"] == pytest.approx(inertia, rel=0.05)
    assert not robot.plant.is_lost and robot.rollback_count == 0


def test_random_robots_are_balanced():
    rng = np.random.default_rng(0)
    for seed in range(40):
        robot = Robot(
            {}, vehicle=create_random_robot(rng), seed=seed, delay=rng.uniform(0.002, 0.025)
        )
        robot.run(20)
        assert robot.position_rms < 0.12, robot.plant.vehicle


@pytest.mark.parametrize("vehicle", SHIPPED_ROBOTS)
def test_stiction_at_the_start_does_not_collapse_the_gains(vehicle):
    for seed in range(30):
        conditions = {"motor.friction": 0.05, "mass_offset_deg": seed / 6, "slope_deg": seed % 7}
        robot = Robot({}, conditions, vehicle, seed)
        assert np.degrees(np.abs(robot.run(4)["tilt"]).max()) < 15


def test_network_suppresses_the_friction_limit_cycle():
    def measure_limit_cycle(law):
        robot = Robot(law, **IMPERFECTIONS)
        robot.run(19)
        return robot.run(4)["tilt"].std()

    assert measure_limit_cycle({}) < 0.25 * measure_limit_cycle(ABLATIONS["no network"])


@pytest.mark.parametrize(
    ("ablation", "constant_names"),
    [
        ("no network", FIELD_NAMES | {"weights"}),
        ("with moving fields", {"recurrent_gains"}),
        ("with recurrence", {"centres", "widths"}),
        ("guessed response", FIELD_NAMES | RESPONSE_NAMES),
        ("guessed geometry", FIELD_NAMES | {"height", "lean_acceleration", "backlash"}),
    ],
)
def test_each_ablation_freezes_its_weights(ablation, constant_names):
    conditions = {"mode.frequency_hz": 15.0, "setpoint.turn_rate": 1.0, "declared.drive": False}
    vehicle = BalancerPlant.load_vehicle("hobby") | {"motor.drive": "voltage"}
    robot, changed_names = Robot(ABLATIONS[ablation], vehicle=vehicle, **conditions), set()
    before = {name: view.copy() for name, view in robot.controller.get_weights().items()}
    for _ in range(50):
        robot.run(0.1)
        after = robot.controller.get_weights()
        changed_names |= {name for name in before if (after[name] != before[name]).any()}
    assert before.keys() - changed_names == constant_names


@pytest.mark.parametrize("vehicle", SHIPPED_ROBOTS)
def test_jitter_and_dropped_samples_are_tolerated(vehicle):
    robot, rng = Robot({}, "default", vehicle), np.random.default_rng(1)
    last_stamp, command = 0.0, (0.0, 0.0)
    while robot.plant.time < 12 and not robot.plant.is_lost:
        stamp = robot.plant.time + rng.uniform(0, 0.002)
        if rng.random() > 0.05:
            command = robot.controller.step(
                robot.plant.sense(), robot.plant.get_setpoint(), stamp - last_stamp
            )
            last_stamp = stamp
        robot.plant.step(command)
    assert robot.position_rms < 0.06 and robot.rollback_count == 0


@pytest.mark.parametrize("scenario", [{"start_tilt_deg": 5}, "paper"])
def test_standing_still_changes_no_weight(scenario):
    robot = Robot({}, scenario, repeat=0.0)
    robot.run(20)
    learned = robot.get_weight_vector()
    log = robot.run(600)
    assert (robot.get_weight_vector() == learned).all()
    assert np.degrees(log["tilt"].std()) < 0.1 and np.ptp(log["position"]) < 0.011


def test_a_warm_start_needs_no_learning():
    trained, warm_started = (Robot(law, vehicle="big") for law in ({}, {"learning.enabled": False}))
    trained.run(20)
    warm_started.controller.load_weights(trained.controller.get_weights())
    warm_started.run(20)
    assert warm_started.position_rms < 1.1 * trained.position_rms < 0.1


@pytest.mark.parametrize("vehicle", SHIPPED_ROBOTS)
def test_a_coarse_encoder_is_not_taken_for_slip(vehicle):
    robot = Robot({}, "default", BalancerPlant.load_vehicle(vehicle) | {"encoder_counts": 48})
    robot.run(30)
    assert robot.position_rms < 0.06


@pytest.mark.parametrize("vehicle", SHIPPED_ROBOTS)
@pytest.mark.parametrize(("encoder", "max_tilt_deg"), [({"encoder_counts": 2**16}, 3), ({}, 8)])
def test_driving_resumes_after_a_gap_that_cut_the_torque(vehicle, encoder, max_tilt_deg):
    """The law restarts from one speed sample, which the encoder quantises.

    One count a period is 0.06 m/s on `big`, and the law leans by up to 7° to cancel such an error.
    """
    values = BalancerPlant.load_vehicle(vehicle) | encoder
    robot = Robot({}, {"setpoint": {"speed": 0.4, "acceleration": 0.5}}, values)
    robot.run(4)
    for _ in range(16):
        torque = robot.step(robot.plant.sense()._replace(orientation_flu_to_enu=(0, 0, 0, 0)))
    assert not torque.any()
    log = robot.run(3)
    assert np.degrees(np.abs(log["tilt"]).max()) < max_tilt_deg
    # Setting off again from rest would lose 8 cm.
    assert np.ptp(log["position"]) == pytest.approx(3 * 0.4, abs=0.03)
    assert robot.plant.get_truth()["speed"] == pytest.approx(0.4, abs=0.03)


@pytest.mark.parametrize("vehicle", SHIPPED_ROBOTS)
def test_start_while_held_is_recovered(vehicle):
    robot = Robot({}, {"start_tilt_deg": 2}, vehicle)
    record, body = robot.plant.record, robot.plant.vehicle
    for _ in range(400):
        offset = record["position"] + body["body.com_height"] * (record["tilt"] - np.radians(2))
        speed = record["speed"] + body["body.com_height"] * record["lean_rate"]
        record["push_force"] = -body["body.mass"] * (100 * offset + 14 * speed)
        record["push_time_remaining"] = robot.dt
        robot.step()
    robot.run(6)
    assert not robot.plant.is_lost and np.degrees(robot.run(2)["tilt"].std()) < 0.3


@pytest.mark.gazebo
@pytest.mark.parametrize("world", ["ramp", "rough"])
def test_driving_and_turning_on_gazebo_contacts(world):
    robot = Robot({}, "default", gazebo=True, world=world)
    with closing(robot.plant):
        robot.run(10)
        assert robot.position_rms < 0.15
        assert robot.plant.get_truth()["heading"] == pytest.approx(2.3, abs=0.4)


@jit
def compute_mean_command(records, commands, steps, age, span):
    command_history.restart_history(records[0], (0.0, 0.0, 0.0, 0.0))
    for index in range(len(steps)):
        command_history.push_command(records[0], (commands[index], 0.0, 0.0, 0.0), steps[index])
    return command_history.get_delayed_command(records[0], command_history.COMMAND, age, span)


def test_the_history_gives_the_mean_over_any_past_span():
    rng = np.random.default_rng(2)
    for _ in range(50):
        steps = rng.uniform(0.0003, 0.01, 200)
        commands = np.sin(30 * np.cumsum(steps))
        age, span = rng.uniform(0, 0.07), rng.uniform(0.005, 0.05)
        times = steps.sum() - age - np.linspace(0, span, 5000)
        expected = commands[np.searchsorted(np.cumsum(steps), times)].mean()
        mean = compute_mean_command(
            np.zeros(1, create_dtype(command_history.CommandHistory)), commands, steps, age, span
        )
        assert mean == pytest.approx(expected, abs=0.02)
