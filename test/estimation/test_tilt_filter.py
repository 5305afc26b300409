"""The tilt from a raw IMU, in closed loop, against the truth and against two other filters."""

import math

import numpy as np
import pytest
from support.balancing import LAWS, Robot

from irl_control.control import status
from irl_control.signals import BalancerReference

ABSENT = (math.nan,) * 4
CHEAP_IMU = {"imu.gyro_bias_deg_s": [0.4, -0.5, 0.3], "imu.accelerometer_noise": 0.15}


def run_with_filter(law, vehicle, filter_name):
    """Return the RMS errors of the controller's tilt (rad) and of the position (m)."""
    source = {"imu.orientation": "madgwick" if filter_name == "madgwick" else "none"}
    robot, errors = Robot(law, "default", vehicle, **CHEAP_IMU, **source), []
    vqf = pytest.importorskip("vqf").VQF(robot.dt) if filter_name == "vqf" else None
    while robot.plant.time < 12.0 and not robot.plant.is_lost:
        sample, tilt = robot.plant.sense(), robot.plant.get_truth()["tilt"]
        if vqf:
            vqf.update(np.array(sample.rates_flu), np.array(sample.specific_force_flu))
            sample = sample._replace(orientation_flu_to_enu=vqf.getQuat6D())
        robot.step(sample)
        errors.append(robot.controller.get_signals()["tilt"] - tilt)
    return np.sqrt(np.mean(np.square(errors))), robot.position_rms


@pytest.mark.parametrize(
    ("law", "vehicle"), [("default", "hobby"), ("default", "big"), ("lqr", "upkie")]
)
@pytest.mark.parametrize("filter_name", ["madgwick", "vqf"])
def test_the_tilt_is_more_accurate_than_another_filters(law, vehicle, filter_name):
    tilt_error, position_error = run_with_filter(LAWS[law], vehicle, "own")
    other_tilt_error, other_position_error = run_with_filter(LAWS[law], vehicle, filter_name)
    assert tilt_error < min(0.6 * other_tilt_error, math.radians(0.6))
    assert position_error < 1.05 * other_position_error


@pytest.mark.parametrize("counts", [48, 4096])
@pytest.mark.parametrize("imu_height", [0.0, 0.5])
def test_the_imus_height_and_the_gyros_bias_are_learned(counts, imu_height):
    vehicle = Robot({}).plant.vehicle | {"encoder_counts": counts, "imu_height": imu_height}
    robot = Robot({}, "default", vehicle, **CHEAP_IMU, **{"imu.orientation": "none"})
    robot.run(30.0)
    state = robot.controller.record["tilt_filter"][0]
    assert state["imu_height"] == pytest.approx(imu_height, abs=0.04)
    assert np.degrees(state["gyro_bias"][1]) == pytest.approx(-0.5, abs=0.1)
    assert robot.position_rms < 0.05


def test_the_orientation_follows_a_fall_and_the_restart():
    robot = Robot({}, {"start_tilt_deg": 3.0}, **{"imu.orientation": "none"})
    robot.run(2.0)
    robot.plant.change_conditions({"push": 9.0})
    for _ in range(1500):
        robot.step()
    assert robot.controller.status & status.FALLEN
    assert robot.controller.get_signals()["tilt"] == pytest.approx(
        robot.plant.get_truth()["tilt"], abs=0.05
    )


@pytest.mark.parametrize("scale", [math.nan, 0.0, 1.0 / 9.81])
def test_an_accelerometer_that_is_absent_or_in_g_gives_no_torque(scale):
    robot = Robot({})
    sample = robot.plant.sense()
    force = np.multiply(sample.specific_force_flu, scale)
    sample = sample._replace(orientation_flu_to_enu=ABSENT, specific_force_flu=force)
    for _ in range(20):
        assert not any(robot.controller.step(sample, BalancerReference(0.0, 0.0), robot.dt))
    assert robot.controller.status & status.SENSOR_STALE


def test_a_frozen_raw_imu_cuts_the_torque():
    robot = Robot({}, "default", **{"imu.orientation": "none"})
    robot.run(5.0)
    frozen = robot.plant.sense()
    for _ in range(round(0.2 / robot.dt)):
        angles, speeds = robot.plant.sense()[2:4]
        command = robot.step(frozen._replace(wheel_angles=angles, wheel_speeds=speeds))
    assert robot.controller.status & status.IMU_FROZEN and not command.any()
