"""The balance controller under corrupt inputs, random parameters, live changes and falls."""

import json
import math

import numpy as np
import pytest
from support.balancing import LAWS, PAPER, Robot, create_pose, each_law, each_profile
from support.fuzzing import (
    assert_valid_weights_and_signals,
    corrupt_values,
    draw_parameter_overrides,
    draw_valid_value,
)

from irl_control.analysis.vehicles.registry import get_vehicle_analysis
from irl_control.control import status
from irl_control.control.balance.controller import BalanceController
from irl_control.errors import ParameterError, WeightsError
from irl_control.signals import BalancerMeasurement, BalancerReference

PARAMETERS = BalanceController.PARAMETERS
ZERO_SETPOINT = BalancerReference(0.0, 0.0)


def create_exact_pose(tilt, tilt_rate=0.0, wheel_angle=0.0, wheel_speed=0.0):
    orientation = (math.cos(tilt / 2), 0, math.sin(tilt / 2), 0)
    return BalancerMeasurement(orientation, (0, tilt_rate, 0), [wheel_angle] * 2, [wheel_speed] * 2)


def step_with_faults(robot, rng, probability):
    """Corrupt random inputs, and check the command."""
    values = corrupt_values(
        [*robot.plant.sense(), robot.plant.get_setpoint(), robot.dt], rng, probability
    )
    sample = BalancerMeasurement(*np.split(values[:11], [4, 7, 9]))
    command = robot.step(sample, BalancerReference(*values[11:13]), values[13])
    assert np.abs(command).max() <= 1.0


@each_law
@pytest.mark.parametrize("probability", [0.02, 0.3, 1.0])
def test_corrupt_inputs_keep_commands_and_weights_in_bounds(law, probability):
    for seed in range(4):
        robot, rng = Robot(law, seed=seed), np.random.default_rng(seed)
        robot.run(2)
        for _ in range(400):
            step_with_faults(robot, rng, probability)
        assert_valid_weights_and_signals(robot.controller)


def test_a_thousand_random_parameter_sets_are_refused_or_safe():
    rng, refused_count = np.random.default_rng(0), 0
    for _ in range(1000):
        try:
            robot = Robot(draw_parameter_overrides(PARAMETERS, rng))
        except ParameterError:
            refused_count += 1
            continue
        robot.limit = get_vehicle_analysis("wip").get_command_limit(robot.controller.values)
        assert np.abs(robot.run(1)["command"]).max() <= robot.limit
        for _ in range(5):
            step_with_faults(robot, rng, 0.5)
        assert_valid_weights_and_signals(robot.controller)
    assert 200 < refused_count < 500


@each_law
def test_live_changes_cause_no_torque_step(law):
    robot, rng = Robot(law), np.random.default_rng(1)
    robot.run(3.2)  # accelerating
    state, values = robot.controller.get_state(), robot.controller.values
    plant, last = robot.plant.record.copy(), robot.step()
    changes = [{"controller": name} for name in PARAMETERS["controller"].choices]
    for parameter in PARAMETERS:
        if parameter.live and not parameter.name.startswith("failsafe."):
            changes += [{parameter.name: draw_valid_value(parameter, rng)} for _ in range(2)]
    for change in changes:
        robot.controller, robot.plant.record[...] = BalanceController(values), plant
        robot.controller.restore_state(state)
        try:
            robot.controller.set_parameters(change)
        except ParameterError:
            assert next(iter(change)).startswith("lqr.")
        assert robot.step() == pytest.approx(last, abs=0.03), change


@each_profile
def test_the_controller_can_be_switched_while_driving(law):
    robot = Robot(law, slope_deg=5.0)
    for name in ("sorcmac", "pid", "lqr", "sorcmac", "lqr", "pid", "sorcmac"):
        robot.controller.set_parameters({"controller": name})
        robot.run(2.7)
    assert robot.position_rms < 0.12


@each_law
@pytest.mark.parametrize("fault", ["no orientation", "no wheels", "repeated stamp"])
def test_stale_sensors_hold_the_torque_and_then_cut_it_within_100_ms(law, fault):
    robot = Robot(law)
    robot.run(3.2)
    held_command, learned, valid_sample = (
        robot.step(),
        robot.get_weight_vector(),
        robot.plant.sense(),
    )
    sample, dt = {
        "no orientation": (valid_sample._replace(orientation_flu_to_enu=(0, 0, 0, 0)), robot.dt),
        "no wheels": (create_exact_pose(0.0, 0.0, math.nan, math.nan), robot.dt),
        "repeated stamp": (valid_sample, 0.0),
    }[fault]
    assert (robot.step(sample, dt=dt) == held_command).all()
    assert robot.controller.status & status.SENSOR_INVALID
    for _ in range(19):
        if not robot.step(sample, dt=dt).any():
            break
    assert (
        robot.controller.status & status.SENSOR_STALE
        and (robot.get_weight_vector() == learned).all()
    )
    robot.run(5)
    assert not robot.plant.is_lost and not robot.controller.status


@each_law
def test_the_emergency_stop_latches_through_a_reset(law):
    robot = Robot(law)
    robot.run(1)
    robot.controller.set_emergency_stop(True)
    learned = robot.get_weight_vector()
    assert not robot.step().any()
    robot.controller.reset()
    assert not robot.run(0.05)["command"].any() and (robot.get_weight_vector() == learned).all()
    assert robot.controller.status & status.EMERGENCY_STOP
    robot.controller.set_emergency_stop(False)
    assert robot.run(3)["command"].any() and not robot.plant.is_lost


@each_law
def test_a_fall_cuts_the_torque_until_it_is_upright_and_at_rest(law):
    robot = Robot(law)
    robot.run(6)
    robot.plant.change_conditions({"push": 9.0})
    robot.run(5)
    robot.step()
    controller, learned = robot.controller, robot.get_weight_vector()
    assert controller.status & status.FALLEN and controller.status & status.LEARNING_PAUSED
    generator = np.random.default_rng(0)
    for time in np.arange(0.0, 3.0, 0.005):
        pose = (
            (0.3,),
            (0.05 * math.sin(20.0 * time), math.cos(20.0 * time)),
            (0.05, 0.0, 10.0 * time, 10.0),
        )[int(time)]
        assert not any(controller.step(create_pose(generator, *pose), ZERO_SETPOINT, 0.005))
    assert controller.status == status.FALLEN | status.LEARNING_PAUSED
    assert (robot.get_weight_vector() == learned).all()

    restarted_robot = Robot(law, {"start_tilt_deg": 3})
    restarted_robot.controller = controller
    for _ in range(200):
        controller.step(create_pose(generator, math.radians(3)), ZERO_SETPOINT, 0.005)
        if not controller.status & status.FALLEN:
            break
    restarted_robot.run(5)
    assert restarted_robot.position_rms < 0.05


@each_profile
def test_learning_pauses_while_the_torque_is_saturated(law):
    robot = Robot(law, vehicle="big")
    robot.run(2.5)
    robot.plant.change_conditions({"push": 1.0, "motor.strength": 0.5})
    saturated_count = 0
    while robot.plant.time < 4 and not robot.plant.is_lost:
        was_saturated = abs(robot.step().mean()) == 1.0
        learned, rollbacks = robot.get_weight_vector(), robot.rollback_count
        robot.step()
        if (
            was_saturated
            and rollbacks == robot.rollback_count
            and not robot.controller.status & status.FALLEN
        ):
            saturated_count += 1
            assert robot.controller.status & status.LEARNING_PAUSED
            assert (robot.get_weight_vector() == learned).all()
    assert saturated_count > 3


@each_profile
@pytest.mark.parametrize("tilt", [0.02, -0.1])
def test_a_robot_that_is_picked_up_stops_its_wheels_and_keeps_its_weights(law, tilt):
    robot = Robot(law, {"start_tilt_deg": 5})
    # The lift is detected late, so the weights return to the supervisor's checkpoint. That was
    # taken at most two probations, 4 s, before.
    robot.run(6)
    recent_weights = set()
    for _ in range(round(4 / robot.dt)):
        robot.step()
        recent_weights.add(robot.get_weight_vector().tobytes())
    angle, speed = robot.plant.sense().wheel_angles[0], 0.0
    statuses, generator = [], np.random.default_rng(0)
    for _ in range(800):
        sample = create_pose(generator, tilt, 0.0, angle, speed)
        torque = robot.controller.step(sample, ZERO_SETPOINT, 0.005).left
        speed += 0.3 * (60 * torque - speed)
        angle += 0.005 * speed
        statuses.append(robot.controller.status)
    assert all(bits & status.PICKED_UP for bits in statuses[400:])
    assert robot.get_weight_vector().tobytes() in recent_weights


@pytest.mark.parametrize(
    ("law", "expected_run_counts"),
    [
        ({}, [0]),  # a Kalman gain is bounded, whatever the process noise
        # The paper profile's leakage grows with chatter, and bounds the weights before they
        # cause an oscillation. Without it, the supervisor must.
        (PAPER, [0]),
        (PAPER | {"paper.leak": 0.0, "paper.chatter_leak": 0.0}, range(8, 11)),
    ],
    ids=["default", "paper", "paper without leakage"],
)
@pytest.mark.parametrize("start", [0.0, 10.0])
def test_excessive_learning_rate_does_not_topple_the_robot(law, expected_run_counts, start):
    rollback_run_count = 0
    for seed in range(10):
        robot = Robot(law, seed=seed)
        robot.run(start)
        robot.controller.set_parameters({"learning.rate": 1e6})
        robot.run(60)
        rollback_run_count += robot.rollback_count > 0
        assert robot.position_rms < 0.1
    assert rollback_run_count in expected_run_counts


@pytest.mark.parametrize(
    ("law", "name", "value"),
    [
        (PAPER, "weights", 1e6),
        (PAPER, "widths", 0.0),
        ({}, "weights", -1e300),
        ({}, "centres", 50.0),
        ({}, "inertia", 0.0),
        ({}, "delay", 10.0),
    ],
)
def test_weights_that_learning_cannot_reach_are_refused(law, name, value):
    robot = Robot(law)
    robot.run(2)
    learned, weights = robot.get_weight_vector(), robot.controller.get_weights()
    with pytest.raises(WeightsError, match=name):
        robot.controller.load_weights(weights | {name: np.full_like(weights[name], value)})
    assert (robot.get_weight_vector() == learned).all()


@pytest.mark.parametrize("factor", [0.4, 5.0])
def test_wrong_loaded_model_is_corrected(factor):
    robot = Robot({})
    robot.run(10)
    weights = robot.controller.get_weights()
    inertia = float(weights["inertia"])
    robot.controller.load_weights(weights | {"inertia": factor * inertia})
    robot.run(20)
    assert robot.position_rms < 0.05 and weights["inertia"] == pytest.approx(inertia, rel=0.25)


@pytest.mark.parametrize("name", LAWS)
def test_a_restored_state_continues_exactly(name):
    robot = Robot(LAWS[name], "default")
    robot.run(0.2)
    restored = BalanceController(robot.controller.values)
    restored.restore_state(json.loads(json.dumps(robot.controller.get_state())))
    for _ in range(800):
        expected = restored.step(robot.plant.sense(), robot.plant.get_setpoint(), robot.dt)
        assert (robot.step() == np.array(expected) / robot.limit).all()
