"""The balancer's identification, against the plant's own linear model."""

import json
import math
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from support.bags import (
    convert_to_stamps,
    create_imu_message,
    create_joint_state,
    simulate_run,
    write_bag,
)
from support.balancer_runs import compute_true_values, record_realistic_run, record_run
from support.closed_loop import ClosedLoop
from support.vehicles import create_test_plant, resolve_scenario

from irl_control.analysis.identification.balancer.equations import apply_latency
from irl_control.analysis.identification.balancer.identify import identify_balancer
from irl_control.analysis.identification.balancer.recording import extract_recording
from irl_control.analysis.identification.balancer.regression import Regression
from irl_control.analysis.identification.balancer.windows import Windows
from irl_control.analysis.load import load_run
from irl_control.control.status import PICKED_UP
from irl_control.errors import BagError
from irl_control.formats.weights_file import write_weights
from irl_control.launching.node_parameters import resolve_simulator
from irl_control.launching.plan import create_plan
from irl_control.launching.vehicle_parameters import read_shipped_gains
from irl_control.plants.balancer.plant import BalancerPlant

# Draws of the realistic suite: their motors, and what else they have.
GEARED, VOLTAGE, STEPPER, FLEXIBLE = 17, 35, 29, 0
DRIVE_EVENTS = [{"time": 0, "setpoint.speed": 0.4}, {"time": 2, "setpoint.speed": -0.4}]


def get_values(result):
    return {estimate.name: estimate.value for estimate in result.estimates}


def assert_accurate(result, plant, tolerance, names=()):
    """Every estimate is within 3 σ of the truth, and those of `names` also within `tolerance`."""
    true_values = compute_true_values(plant)
    for name, _, _, value, deviation in result.estimates:
        assert abs(value - true_values.get(name, value)) <= 3 * deviation, name
    for name in names:
        assert get_values(result)[name] == pytest.approx(true_values[name], rel=tolerance), name


@cache
def record_upkie(law="pid", **conditions):
    gains = read_shipped_gains("wip", "upkie") | {"controller": law}
    loop = ClosedLoop("wip", gains, "default", "upkie", 0, conditions)
    return record_run(loop.plant, loop.controller, 30.0), loop.plant


@cache
def identify_draw(seed):
    run, plant = record_realistic_run(seed, 28.0)
    return identify_balancer(run), plant


def change_signals(run, **signals):
    return replace(run, signals=run.signals | signals)


def test_a_run_under_the_pid_gives_every_quantity_and_predicts_the_rest():
    run, plant = record_upkie()
    result = identify_balancer(run)
    names = ("tilt_effectiveness", "wheel_effectiveness", "turn_effectiveness", "latency")
    assert_accurate(result, plant, 0.03, (*names, "natural_frequency", "free_natural_frequency"))
    assert_accurate(result, plant, 0.15, ("friction", "balance_point", "delay", "servo_lag"))
    assert result.summary["delay_s"] + result.summary["servo_lag_s"] == pytest.approx(0.015, 0.03)
    assert not result.advice and "mode_frequency" not in get_values(result)
    assert [p.r_squared > 0.95 for p in result.predictions] == [True] * 3


def test_a_long_motor_lag_is_told_from_the_delay():
    run, plant = record_upkie("sorcmac", **{"motor.lag": 0.02, "delay": 0.005})
    assert_accurate(identify_balancer(run), plant, 0.15, ("delay", "servo_lag"))


@pytest.mark.parametrize(
    ("seed", "names"),
    [
        (GEARED, ("tilt_effectiveness", "turn_effectiveness")),
        (VOLTAGE, ("damping", "tilt_effectiveness")),
        (STEPPER, ("speed_gain", "track_ratio")),
        (FLEXIBLE, ("mode_frequency", "tilt_effectiveness")),
    ],
)
def test_each_kind_of_robot_is_identified_and_its_file_has_those_dynamics(seed, names):
    result, plant = identify_draw(seed)
    assert_accurate(result, plant, 0.15, (*names, "natural_frequency"))
    twin = BalancerPlant(BalancerPlant.resolve_vehicle(result.vehicle), resolve_scenario("wip", {}))
    twin_values, values = compute_true_values(twin), get_values(result)
    for name in (*names, "natural_frequency", "lean_gain", "latency", "balance_point"):
        assert twin_values[name] == pytest.approx(values[name], rel=0.005), name


@pytest.mark.parametrize("seed", [GEARED, VOLTAGE, STEPPER])
def test_launches_accept_the_file_and_the_weights(tmp_path, seed):
    result, _ = identify_draw(seed)
    (tmp_path / "robot.yaml").write_text(json.dumps(result.vehicle))
    write_weights(result.weights, tmp_path / "weights.json")
    arguments = {"vehicle": str(tmp_path / "robot.yaml"), "record": False}
    overrides = {"weights.initial": str(tmp_path / "weights.json")}
    create_plan("wip", arguments | {"backend": "hardware"}, overrides)
    plan = create_plan("wip", arguments | {"backend": "builtin"}, overrides)
    assert resolve_simulator(plan.nodes["simulator"])["delay"] == result.vehicle["delay"]


def test_the_weights_are_near_those_that_the_law_learns_online():
    loop = ClosedLoop("wip", {}, "default", "upkie", 0, {})
    initial = {name: value.copy() for name, value in loop.controller.get_weights().items()}
    loop.run(24.0)
    weights = identify_balancer(record_upkie()[0]).weights["weights"]
    for name in ("inertia", "gravity", "delay", "height", "lean_acceleration"):
        learned = loop.controller.get_weights()[name]
        assert weights[name] == pytest.approx(learned, rel=0.15), name
        assert abs(weights[name] - learned) < abs(initial[name] - learned), name


def test_a_voltage_in_counts_gives_a_file_with_that_full_command():
    vehicle = BalancerPlant.load_vehicle("balboa") | {"motor.max_voltage": 255.0}
    loop = ClosedLoop("wip", {}, "default", vehicle, 0, {})
    run = record_run(loop.plant, loop.controller, 20.0)
    assert np.abs(run.signals["left_torque"]).max() > 50 and not loop.plant.is_lost
    motor = identify_balancer(run).vehicle["motor"]
    assert (motor["drive"], motor["max_voltage"]) == ("voltage", 255)
    assert motor["no_load_speed"] == pytest.approx(vehicle["motor.no_load_speed"], rel=0.02)


def test_a_bag_with_a_trace_is_identified(tmp_path):
    run = load_run(write_bag(tmp_path / "bag", simulate_run("wip", 12.0)))
    plant = create_test_plant("upkie", "default")
    assert_accurate(run.vehicle.identify(run), plant, 0.05, ("tilt_effectiveness", "latency"))


def test_a_foreign_bag_with_a_raw_imu_gives_a_file_only_with_its_torque_limit(tmp_path):
    recorded, plant = record_upkie()
    signals, names, messages = recorded.between(0, 15).signals, ("left_wheel", "right_wheel"), []
    for row, stamp in enumerate(convert_to_stamps(signals["time"])):
        rates, force = (
            [signals[f"{key}_{axis}"][row] for axis in "xyz"] for key in ("rate", "specific_force")
        )
        angles, efforts = (
            [signals[f"{side}_{key}"][row] for side in ("left", "right")]
            for key in ("angle", "torque")
        )
        messages += [
            (
                "/imu/data",
                stamp,
                create_imu_message(stamp, (0, 0, 0, 0), rates, variance=-1.0, force=force),
            ),
            ("/joint_states", stamp, create_joint_state(stamp, names, angles)),
            ("/actuator_commands", stamp, create_joint_state(stamp, names, effort=efforts)),
        ]
    run = load_run(write_bag(tmp_path / "bag", messages), facts={"robot.wheel_radius": 0.05})
    result = identify_balancer(run)
    assert get_values(result)["tilt_effectiveness"] == pytest.approx(
        compute_true_values(plant)["tilt_effectiveness"], rel=0.05
    )
    assert result.vehicle is None and result.weights is None
    assert result.advice[-1].endswith("give --set robot.max_torque=VALUE.")
    run.parameters["robot.max_torque"] = 1.7
    vehicle = identify_balancer(run).vehicle
    assert vehicle["motor"]["max_torque"] == 1.7
    assert vehicle["wheel"]["separation"] == pytest.approx(0.3048, rel=0.01)


def test_gaps_and_times_in_a_hand_are_left_out():
    run, plant = record_upkie()
    is_held = (run.time > 12) & (run.time < 14)
    run = change_signals(
        run,
        status=np.where(is_held, PICKED_UP, 0),
        rate_y=np.where(is_held, 1.0, run.signals["rate_y"]),
    )
    is_kept = (run.time < 3.2) | (run.time > 4.0)
    run = replace(run, signals={name: values[is_kept] for name, values in run.signals.items()})
    recording = extract_recording(run)
    assert len(recording.segments) == 3 and recording.duration == pytest.approx(27.2, abs=0.03)
    assert_accurate(identify_balancer(run), plant, 0.05, ("tilt_effectiveness", "latency"))


def test_a_run_without_turns_gives_no_steering():
    loop = ClosedLoop("wip", {}, {"repeat": 4, "events": DRIVE_EVENTS}, "upkie", 0, {})
    result = identify_balancer(record_run(loop.plant, loop.controller, 15.0))
    assert not get_values(result).keys() & {"turn_effectiveness", "track_ratio"}
    assert [text.startswith("Steering") for text in result.advice] == [True]
    assert result.vehicle and len(result.predictions) == 2


@pytest.mark.parametrize("duration", [0.5, 3.0, 15.0])
def test_a_robot_that_stands_still_gives_advice_and_no_response(duration):
    loop = ClosedLoop("wip", {}, {"motor.friction": 0}, "upkie", 0, {})  # only noise moves it
    result = identify_balancer(record_run(loop.plant, loop.controller, duration))
    assert not get_values(result).keys() & {"tilt_effectiveness", "latency", "friction"}
    assert "step the speed" in result.advice[0]
    assert result.vehicle is result.weights is result.summary["delay_s"] is None


def test_reversed_commands_give_no_response():
    run, _ = record_upkie()
    commands = {name: -run.signals[name] for name in ("left_torque", "right_torque")}
    result = identify_balancer(change_signals(run, **commands))
    assert result.vehicle is None and "positive ones drive forward" in result.advice[0]


def test_a_missing_sensor_is_named():
    run, _ = record_upkie()
    with pytest.raises(BagError, match="needs both wheels' joint states"):
        identify_balancer(change_signals(run, left_speed=np.nan * run.time))


def test_a_vibration_is_found_and_does_not_bias_the_model():
    run, plant = record_upkie()
    tone = 0.05 * np.sin(math.tau * 37.0 * run.time)
    result = identify_balancer(change_signals(run, rate_y=run.signals["rate_y"] + tone))
    assert get_values(result)["vibration_frequency"] == pytest.approx(37.0, abs=0.2)
    assert_accurate(result, plant, 0.03, ("tilt_effectiveness", "latency"))


def test_instruments_remove_the_bias_of_feedback():
    """y = 2 u + e under u = -0.2 y + r, where least squares tends to -1 / 0.2 as e grows."""
    recording = extract_recording(record_upkie()[0])
    windows, generator = Windows(recording, recording.segments), np.random.default_rng(0)
    setpoint = np.repeat(generator.normal(size=60), 100)[: len(recording.time)]
    noise = 3.0 * generator.normal(size=len(setpoint))
    command = (setpoint - 0.2 * noise) / 1.4
    target, regressors = (
        windows.filter_signal(2 * command + noise),
        windows.filter_signals([command]),
    )
    (plain,) = Regression(windows, regressors).fit(target, regressors, 4)
    instruments = windows.create_instruments([command], setpoint)
    (unbiased,) = Regression(windows, instruments).fit(target, regressors, 4)
    assert plain[0] < 0.0 and unbiased[0] == pytest.approx(2.0, abs=0.4)


@pytest.mark.parametrize(("latency", "lag"), [(0.0123, 0.0), (0.03, 0.02)])
def test_the_latency_is_the_mean_of_the_impulse_response_and_the_lag_its_spread(latency, lag):
    time = 0.001 * (np.arange(600) - 100)
    response = apply_latency(1.0 * (time == 0), latency, lag, 0.001)
    assert response @ time == pytest.approx(latency)
    assert math.sqrt(response @ (time - latency) ** 2) == pytest.approx(lag, abs=5e-4)
