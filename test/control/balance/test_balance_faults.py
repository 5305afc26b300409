"""The balancer's failsafes for faulty sensors, reversed motors and runaways, and its reset."""

import json
import math

import numpy as np
import pytest
from support.balancing import LAWS, Robot, create_pose, each_law, each_profile

from irl_control.bench.tuning.baselines import (
    SHARED_GAINS_STEM,
    find_shipped_gain_files,
    read_gains,
)
from irl_control.control import status
from irl_control.control.balance.controller import BalanceController
from irl_control.plants.balancer.plant import BalancerPlant
from irl_control.signals import BalancerCommand, BalancerMeasurement, BalancerReference

DT = 0.005
ZERO_SETPOINT = BalancerReference(0.0, 0.0)
FAULT_BITS = status.HANDBACK_MASK | status.ENCODER_FAULT | status.OVERSPEED
VEHICLES = ("hobby", "upkie", "big")
each_interruption = pytest.mark.parametrize("interruption", ["reset", "gap", "stop", "law"])


def run_until(robot, timeout, bits, corrupt_sample=lambda sample: sample, signs=(1.0, 1.0)):
    """Step with corrupt samples and motor `signs` until one of `bits` is set; return the time."""
    start = robot.plant.time
    while robot.plant.time < start + timeout and not robot.plant.is_lost:
        left, right = robot.controller.step(
            corrupt_sample(robot.plant.sense()), robot.plant.get_setpoint(), robot.dt
        )
        robot.plant.step(BalancerCommand(signs[0] * left, signs[1] * right))
        if robot.controller.status & bits:
            return robot.plant.time - start
    return math.inf


def record_weights(robot, duration):
    """Run for `duration`, and return every set of weights on the way."""
    history = {robot.get_weight_vector().tobytes()}
    for _ in range(round(duration / robot.dt)):
        robot.step()
        history.add(robot.get_weight_vector().tobytes())
    return history


def hold_robot(controller, duration, tilt, wheel_speed=0.0):
    """Step on a robot that is held at `tilt`, and return the largest torque."""
    generator = np.random.default_rng(0)
    samples = (
        create_pose(generator, tilt, 0.0, wheel_speed * time, wheel_speed)
        for time in np.arange(0.0, duration, DT)
    )
    return np.abs([controller.step(sample, ZERO_SETPOINT, DT) for sample in samples]).max()


def interrupt_controller(controller, interruption):
    absent = BalancerMeasurement((math.nan,) * 4, (math.nan,) * 3, (0.0, 0.0), (0.0, 0.0))
    if interruption == "reset":
        controller.reset()
    elif interruption == "gap":
        controller.step(absent, ZERO_SETPOINT, 0.3)
    elif interruption == "stop":
        controller.set_emergency_stop(True)
        controller.step(absent, ZERO_SETPOINT, DT)
        controller.set_emergency_stop(False)
    else:
        controller.set_parameters(
            {"controller": "lqr" if controller.values["controller"] == "pid" else "pid"}
        )


def stop_encoders(robot, sides, speed):
    """Return a function that holds the angles on `sides`, with a zero, constant or absent speed."""
    frozen_sample = robot.plant.sense()

    def corrupt_sample(sample):
        angles, speeds = list(sample.wheel_angles), list(sample.wheel_speeds)
        for side in sides:
            angles[side] = frozen_sample.wheel_angles[side]
            speeds[side] = {
                "zero": 0.0,
                "constant": frozen_sample.wheel_speeds[side],
                "absent": math.nan,
            }[speed]
        return sample._replace(wheel_angles=angles, wheel_speeds=speeds)

    return corrupt_sample


def scale_encoders(scales):
    return lambda sample: sample._replace(
        wheel_angles=np.multiply(sample.wheel_angles, scales),
        wheel_speeds=np.multiply(sample.wheel_speeds, scales),
    )


@each_law
@pytest.mark.parametrize("start", [0.0, 5.0])
@pytest.mark.parametrize(
    ("fault", "expected", "timeout"),
    [
        ("frozen", status.IMU_FROZEN, 0.2),
        ("zero gyro", status.IMU_FROZEN, 1.0),
        ("frozen orientation", status.IMU_FROZEN, 1.0),
        ("degrees", status.IMU_RATES_IN_DEGREES, 0.3),
        ("mirrored", status.IMU_INCONSISTENT, 1.0),
    ],
)
def test_imu_fault_cuts_the_torque_and_keeps_the_weights(law, start, fault, expected, timeout):
    robot = Robot(law, "default")
    history, frozen_sample = record_weights(robot, start), robot.plant.sense()

    def corrupt_sample(sample):
        orientation, rates = {
            "frozen": frozen_sample[:2],
            "zero gyro": (sample[0], (0.0, 0.0, 0.0)),
            "frozen orientation": (frozen_sample[0], sample[1]),
            "degrees": (sample[0], np.degrees(sample[1])),
            "mirrored": (sample[0], np.multiply(sample[1], (1, -1, -1))),
        }[fault]
        return BalancerMeasurement(orientation, rates, *sample[2:])

    assert run_until(robot, timeout, FAULT_BITS, corrupt_sample) <= timeout
    for interruption in ("", "reset", "gap", "stop"):
        if interruption:
            interrupt_controller(robot.controller, interruption)
        assert not robot.step(corrupt_sample(robot.plant.sense())).any()
        assert robot.controller.status & FAULT_BITS == expected
        assert robot.controller.status & status.SENSOR_INVALID
    assert robot.get_weight_vector().tobytes() in history


@each_law
def test_torque_returns_after_a_short_imu_freeze(law):
    robot = Robot(law, {"start_tilt_deg": 3.0})
    robot.run(10.0)
    frozen_sample = robot.plant.sense()
    assert (
        run_until(robot, 0.2, status.IMU_FROZEN, lambda s: type(s)(*frozen_sample[:2], *s[2:]))
        <= 0.2
    )
    robot.step()
    assert not robot.controller.status & FAULT_BITS and robot.step().any()


@each_law
@pytest.mark.parametrize("side", [0, 1])
@pytest.mark.parametrize("speed", ["zero", "constant", "absent"])
def test_robot_stops_upright_on_one_encoder(law, side, speed):
    robot = Robot(law, "default")
    history = record_weights(robot, 5.0 + 3.0 * side)  # driving straight, and turning
    corrupt_sample = stop_encoders(robot, [side], speed)
    assert run_until(robot, 1.0, FAULT_BITS, corrupt_sample) < 0.5
    position = robot.plant.get_truth()["position"]
    run_until(robot, 6.0, 0, corrupt_sample)
    assert robot.controller.status & FAULT_BITS == status.ENCODER_FAULT
    assert robot.controller.status & status.SENSOR_INVALID and not robot.plant.is_lost
    assert abs(robot.plant.get_truth()["position"] - position) < 0.5
    assert robot.get_weight_vector().tobytes() in history
    robot.run(5.0)
    assert not robot.controller.status & FAULT_BITS and not robot.plant.is_lost


@pytest.mark.parametrize("law", ["default", "pid", "lqr"])
def test_encoder_that_never_counts_is_detected(law):
    robot = Robot(LAWS[law], "default")
    initial, corrupt_sample = robot.get_weight_vector(), stop_encoders(robot, [1], "zero")
    assert run_until(robot, 2.0, status.ENCODER_FAULT, corrupt_sample) < 1.0
    run_until(robot, 10.0, 0, corrupt_sample)
    assert abs(robot.plant.get_truth()["position"]) < 0.5 and not robot.plant.is_lost
    assert (robot.get_weight_vector() == initial).all()


@each_law
@pytest.mark.parametrize("start", [0.0, 2.5, 5.0])
@pytest.mark.parametrize("speed", ["zero", "constant", "absent"])
def test_two_stopped_encoders_cut_the_torque(law, start, speed):
    robot = Robot(law, "default")
    history = record_weights(robot, start)
    position, corrupt_sample = (
        robot.plant.get_truth()["position"],
        stop_encoders(robot, [0, 1], speed),
    )
    assert run_until(robot, 3.0, status.ENCODER_FAULT, corrupt_sample) < 3.0
    while robot.step(corrupt_sample(robot.plant.sense())).any():
        assert (
            abs(robot.plant.get_truth()["position"] - position) < 2.0
            and robot.plant.time < start + 4.0
        )
    robot.controller.reset()
    assert not robot.step(corrupt_sample(robot.plant.sense())).any()
    assert robot.get_weight_vector().tobytes() in history


@pytest.mark.parametrize("vehicle", VEHICLES)
@pytest.mark.parametrize(
    ("counts", "conditions"),
    [
        (24, {}),
        (200, {"imu.gyro_bias_deg_s": [2.0, 2.0, 3.0]}),
        (4096, {"motor.friction": 0.1, "motor.dead_band": 0.05}),
        (4096, {"tyre_friction": 0.7}),
        (4096, {"slope_deg": -12.0}),
        (4096, {"imu.gyro_noise_deg_s": 0.0, "imu.attitude_noise_deg": 0.0}),
    ],
)
def test_healthy_robot_raises_no_fault(vehicle, counts, conditions):
    values = BalancerPlant.load_vehicle(vehicle) | {"encoder_counts": counts}
    robot = Robot({}, "default", values, **conditions)
    assert run_until(robot, 30.0, FAULT_BITS) == math.inf
    assert not robot.plant.is_lost


@each_law
@pytest.mark.parametrize("case", ["pivot", "spin"])
def test_blocked_wheel_is_no_encoder_fault(law, case):
    """The left wheel is blocked. The right one turns the robot about it, or spins on ice."""
    controller, generator = Robot(law).controller, np.random.default_rng(0)
    hold_robot(controller, 0.3, 0.0)
    for time in np.arange(0.0, 1.0, DT):
        speed = 6.0 * min(time / 0.02, 1.0)
        yaw_rate = speed * 0.05 / 0.3048 * (case == "pivot")
        orientation, rates = create_pose(generator, 0.0)[:2]
        sample = orientation, rates + (0.0, 0.0, yaw_rate), (0.0, speed * time), (0.0, speed)
        controller.step(BalancerMeasurement(*sample), ZERO_SETPOINT, DT)
        assert not controller.status & FAULT_BITS


@each_law
@pytest.mark.parametrize("low", [0.0, -math.pi, -1.0])
@pytest.mark.parametrize("has_speeds", [False, True])
def test_wrapped_and_restarted_angles_change_nothing(law, low, has_speeds):
    robot, reference_run = Robot(law, "default"), Robot(law, "default")
    reference_run.run(10.0)
    offset = 0.0
    for index in range(round(10.0 / DT)):
        sample = robot.plant.sense()
        offset += 2.5 * (index % 300 == 299)
        angles = (np.add(sample.wheel_angles, offset) - low) % math.tau + low
        speeds = sample.wheel_speeds if has_speeds else (math.nan, math.nan)
        robot.step(sample._replace(wheel_angles=angles, wheel_speeds=speeds))
        assert not robot.controller.status & (FAULT_BITS | status.SENSOR_INVALID)
    assert robot.plant.get_truth()["position"] == pytest.approx(
        reference_run.plant.get_truth()["position"], abs=0.02
    )


@each_law
def test_runaway_is_braked_then_cut_and_does_not_repeat_for_ever(law):
    controller, generator = Robot(law).controller, np.random.default_rng(0)
    for has_restart in (True, False):
        bits, torques = [], []
        for time in np.arange(0.0, 4.5, DT):
            tilt, tilt_rate = 0.05 * math.sin(30.0 * time), 1.5 * math.cos(30.0 * time)
            sample = create_pose(generator, tilt, tilt_rate, 66.0 * time, 66.0)
            torques.append(any(controller.step(sample, ZERO_SETPOINT, DT)))
            bits.append(controller.status & status.OVERSPEED)
        assert not any(bits[:300]) and all(bits[500:]) and not any(torques[700:])
        controller.reset()
        assert (hold_robot(controller, 1.0, 0.02) > 0.0) == has_restart
        assert bool(controller.status & status.OVERSPEED) != has_restart


@pytest.mark.parametrize("law", ["default", "pid", "lqr"])
@pytest.mark.parametrize("scales", [(0.2, 1.0), (0.3, 0.3)])
def test_speed_that_the_encoders_under_report_ends_in_a_stop(law, scales):
    events = [{"time": 1.0, "setpoint.turn_rate": 0.7}, {"time": 4.0, "setpoint.turn_rate": 0.0}]
    events += [{"time": 5.0, "setpoint.speed": 0.5}]
    robot = Robot(LAWS[law], {"events": events, "setpoint.acceleration": 0.2})
    run_until(robot, 30.0, 0, scale_encoders(scales))
    assert robot.controller.status & status.OVERSPEED
    # With such encoders a law may sway about its position, so the mean speed is checked.
    position = robot.plant.get_truth()["position"]
    run_until(robot, 20.0, 0, scale_encoders(scales))
    assert abs(robot.plant.get_truth()["position"] - position) / 20.0 < 0.1


@each_law
@pytest.mark.parametrize("slope", [-8.0, 0.0, 8.0])
def test_push_that_is_survived_raises_no_fault(law, slope):
    survived_count = 0
    for push in (0.5, 1.0, 1.5, 2.0, 2.5):
        robot = Robot(law, {"start_tilt_deg": 3.0, "slope_deg": slope})
        robot.run(6.0)
        robot.plant.change_conditions({"push": push})
        has_tripped = run_until(robot, 8.0, FAULT_BITS) < math.inf
        assert not has_tripped
        survived_count += not robot.plant.is_lost
    assert survived_count >= 2


def test_slow_integrator_on_a_slope_raises_no_fault():
    gains = read_gains("wip", find_shipped_gain_files("wip")[SHARED_GAINS_STEM])
    robot = Robot({"controller": "pid"} | gains, {}, "big", slope_deg=-10.0)
    assert run_until(robot, 30.0, FAULT_BITS) == math.inf
    assert abs(robot.plant.get_truth()["speed"]) < 0.3 and not robot.plant.is_lost


@pytest.mark.parametrize(
    ("law", "vehicle"),
    [*((law, "upkie") for law in LAWS), ("default", "hobby"), ("default", "big")],
)
@pytest.mark.parametrize("signs", [(-1.0, -1.0), (-1.0, 1.0), (1.0, -1.0)])
@pytest.mark.parametrize("fault", ["motor", "motor while driving", "joint"])
def test_reversed_motor_is_named_and_stays_cut(law, vehicle, signs, fault):
    robot = Robot(LAWS[law], "default", vehicle)
    history = record_weights(robot, 5.0 * (fault == "motor while driving"))
    corrupt_sample = scale_encoders(signs if fault == "joint" else (1.0, 1.0))
    assert run_until(robot, 2.0, status.CONTROL_REVERSED, corrupt_sample, signs) < 2.0
    assert abs(robot.plant.get_truth()["tilt"]) < 0.8
    robot.controller.reset()
    assert hold_robot(robot.controller, 2.0, 0.02) == 0.0
    assert robot.controller.status & status.CONTROL_REVERSED
    assert robot.get_weight_vector().tobytes() in history
    robot.controller.set_emergency_stop(False)
    assert hold_robot(robot.controller, 1.0, 0.02) > 0.0


@each_law
@pytest.mark.parametrize("vehicle", VEHICLES)
def test_unpowered_motors_are_not_called_reversed(law, vehicle):
    robot = Robot(law, "default", vehicle)
    assert run_until(robot, 3.0, FAULT_BITS, signs=(0.0, 0.0)) == math.inf
    assert robot.plant.is_lost


@each_law
@each_interruption
def test_fallen_robot_stays_without_torque(law, interruption):
    controller = Robot(law).controller
    hold_robot(controller, 0.2, 0.85)
    hold_robot(controller, 0.2, 0.4)
    interrupt_controller(controller, interruption)
    assert hold_robot(controller, 1.0, 0.4) == 0.0 and controller.status & status.FALLEN
    assert hold_robot(controller, 1.0, 0.05) > 0.0


@each_law
@each_interruption
def test_picked_up_robot_stays_without_torque(law, interruption):
    controller = Robot(law).controller
    hold_robot(controller, 1.5, 0.14, wheel_speed=20.0)
    interrupt_controller(controller, interruption)
    assert hold_robot(controller, 1.0, 0.14, wheel_speed=20.0) == 0.0
    assert controller.status & status.PICKED_UP


@each_law
@pytest.mark.parametrize("interruption", ["", "reset", "gap", "stop"])
def test_robot_that_lies_short_of_the_fall_angle_gets_no_torque(law, interruption):
    controller = Robot(law).controller
    if interruption:
        hold_robot(controller, 0.2, 0.05)
        interrupt_controller(controller, interruption)
    assert hold_robot(controller, 1.0, -0.7) == 0.0 and controller.status & status.FALLEN


@each_law
def test_start_that_cannot_raise_the_robot_is_aborted(law):
    controller = Robot(law).controller
    assert hold_robot(controller, 2.0, 0.5) > 0.0
    assert hold_robot(controller, 1.0, 0.5) == 0.0 and controller.status & status.FALLEN


@pytest.mark.parametrize("law", ["paper", "pid", "lqr"])  # the default law takes it for a hand
def test_robot_on_a_stand_keeps_its_torque(law):
    controller = Robot(LAWS[law]).controller
    hold_robot(controller, 10.0, 0.1)
    assert hold_robot(controller, 0.1, 0.1) > 0.0 and not controller.status & FAULT_BITS


@each_law
@each_interruption
def test_odometry_continues(law, interruption):
    robot = Robot(law, "default")
    robot.run(9.0)
    before, resolution = (
        robot.controller.get_signals(),
        robot.controller.get_state()["motion.encoder_resolution"],
    )
    interrupt_controller(robot.controller, interruption)
    for _ in range(2):
        after = robot.controller.get_signals()
        for name in ("odom_x", "odom_y", "heading", "position"):
            assert after[name] == pytest.approx(before[name], abs=0.01) and before[name] > 0.1
        robot.step()
    assert robot.controller.get_state()["motion.encoder_resolution"] == pytest.approx(resolution)


@each_profile
def test_clear_state_gives_the_commands_of_a_new_controller(law):
    used, fresh = Robot(law, "default"), Robot(law, "default")
    hold_robot(used.controller, 1.0, 1.0, wheel_speed=5.0)
    used.controller.clear_state()
    assert (used.run(3.0)["command"] == fresh.run(3.0)["command"]).all()


@each_law
def test_snapshot_taken_during_a_fault_continues_exactly(law):
    robot = Robot(law, "default")
    robot.run(5.0)
    corrupt_sample = stop_encoders(robot, [0], "absent")
    run_until(robot, 0.02, 0, corrupt_sample)
    reference_run = BalanceController(robot.controller.values)
    reference_run.restore_state(json.loads(json.dumps(robot.controller.get_state())))
    for _ in range(200):
        sample = corrupt_sample(robot.plant.sense())
        expected = reference_run.step(sample, robot.plant.get_setpoint(), robot.dt)
        assert (robot.step(sample) == np.array(expected) / robot.limit).all()
    assert reference_run.status & status.ENCODER_FAULT
