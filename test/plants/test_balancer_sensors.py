"""The balancer's accelerometer, orientation outputs, encoders and bursts."""

import math

import numpy as np
import pytest
from scipy import optimize, signal
from scipy.spatial.transform import Rotation
from support.balancer_plant import create_robot
from support.vehicles import create_test_plant

from irl_control.bench.loop import run_closed_loop
from irl_control.control.balance.controller import BalanceController
from irl_control.plants.closed_loop import iterate_closed_loop
from irl_control.plants.madgwick import step_madgwick_filter

BURSTS = {"rate": 200, "burst.period": 0.016}


def record_samples(plant, command, duration):
    """Return the sample and the true wheel angles after each period, as arrays by field."""
    rows = []
    for _ in range(round(duration * plant.rate)):
        plant.step(command)
        rows.append(plant.sense()._asdict() | {"true_angles": plant.record["wheel_angles"][0] + 0})
    return {name: np.array([row[name] for row in rows]) for name in rows[0]}


def compute_pitch(orientation):
    return Rotation.from_quat(orientation, scalar_first=True).as_euler("ZYX")[..., 1]


class SampleCounter:
    """A controller that commands 0.01 N m times the sample's index, and keeps each `dt`."""

    def __init__(self):
        self.intervals = []

    def step(self, measurement, setpoint, dt):
        self.intervals.append(dt)
        return (0.01 * (len(self.intervals) - 1),) * 2


@pytest.mark.parametrize(
    "conditions",
    [
        {"slope_deg": 6},
        {"mode.frequency_hz": 9},
        {"height.ramp_time": 0.4, "events": [{"time": 0, "height.scale": 0.7}]},
    ],
    ids=["slope", "mode", "crouch"],
)
def test_the_specific_force_is_the_second_difference_of_the_position_of_the_imu(conditions):
    conditions |= {"rate": 2000, "start_tilt_deg": 5}
    plant = create_robot("upkie", conditions, {"imu_height": 0.5})
    ground_to_enu = Rotation.from_euler("y", -conditions.get("slope_deg", 0), degrees=True)
    positions, orientations, forces = [], [], []
    for _ in range(600):
        plant.step((0.6, -0.3))
        state, sample = plant.record[0], plant.sense()
        orientations.append(sample.orientation_flu_to_enu)
        forces.append(sample.specific_force_flu)
        positions.append((state["x"], state["y"], 0, state["height"]["scale"]))
    positions, flu_to_enu = np.array(positions), Rotation.from_quat(orientations, scalar_first=True)
    arms_enu = 0.5 * positions[:, 3:] * flu_to_enu.apply([0, 0, 1])
    accelerations = np.diff(ground_to_enu.apply(positions[:, :3]) + arms_enu, 2, axis=0) * 2000**2
    expected = flu_to_enu[1:-1].inv().apply(accelerations + [0, 0, 9.81])
    centred_forces = 0.5 * (np.array(forces[1:-1]) + forces[2:])
    assert np.ptp(expected, axis=0).min() > 0.3
    assert centred_forces == pytest.approx(expected, abs=0.02)


def test_the_accelerometer_has_a_first_order_filter():
    def record_forces(cutoff):
        plant = create_robot("upkie", {"imu.accelerometer_cutoff_hz": cutoff})
        return record_samples(plant, (1, 1), 0.1)["specific_force_flu"][:, 0]

    inputs, times = np.append(record_forces(0), 0), np.arange(101) / 1000
    expected = signal.lsim(([1], [1 / (math.tau * 20), 1]), inputs, times, interp=False)[1]
    assert record_forces(20) == pytest.approx(expected[1:], abs=1e-9)


def test_the_accelerometer_at_rest_reads_gravity_with_its_bias_and_noise():
    errors = {"imu.accelerometer_noise": 0.2, "imu.accelerometer_bias": [0.1, -0.3, 0.5]}
    forces = record_samples(create_robot("upkie", errors), (0, 0), 2)["specific_force_flu"]
    assert forces.mean(axis=0) == pytest.approx([0.1, -0.3, 10.31], abs=0.015)
    assert np.cov(forces.T) == pytest.approx(0.04 * np.eye(3), abs=0.004)


def test_the_accelerometer_and_the_orientation_output_leave_the_other_noise_unchanged():
    def record_imu(conditions):
        return record_samples(create_test_plant("upkie", conditions), (0.1, 0.1), 0.1)

    default = record_imu({})
    absent = record_imu({"imu.accelerometer": False, "imu.orientation": "none"})
    assert np.isnan(absent["specific_force_flu"]).all()
    assert np.isnan(absent["orientation_flu_to_enu"]).all()
    assert (absent["rates_flu"] == default["rates_flu"]).all()


def test_madgwicks_filter_integrates_the_gyro_and_descends_the_gradient():
    orientation = Rotation.from_rotvec([0.3, -0.5, 1.0]).as_quat(scalar_first=True)
    rates, force, gain, dt = np.array([0.4, 0.2, -0.7]), np.array([1.0, -2.0, 9.0]), 0.5, 1e-4

    def compute_cost(quaternion):
        # The paper's objective, which takes the quaternion's norm to be 1 in its last row.
        squared_norm = quaternion @ quaternion
        up_flu = Rotation.from_quat(quaternion, scalar_first=True).inv().apply([0, 0, 1])
        error = squared_norm * up_flu + [0, 0, 1 - squared_norm] - force / np.linalg.norm(force)
        return error @ error

    gradient = optimize.approx_fprime(orientation, compute_cost)
    rotation = Rotation.from_quat(orientation, scalar_first=True) * Rotation.from_rotvec(rates * dt)
    expected = rotation.as_quat(scalar_first=True) - gain * dt * gradient / np.linalg.norm(gradient)
    result = step_madgwick_filter(tuple(orientation), tuple(rates), tuple(force), gain, dt)
    assert result == pytest.approx(expected / np.linalg.norm(expected), abs=1e-9)


def test_madgwicks_filter_follows_the_gyro_alone_in_free_fall():
    result = step_madgwick_filter((1.0, 0.0, 0.0, 0.0), (0.0, 1.0, 0.0), (0.0, 0.0, 0.0), 0.1, 0.01)
    assert compute_pitch(result) == pytest.approx(0.01, rel=1e-4)


def test_the_madgwick_output_starts_converged_and_moves_at_twice_its_gain():
    conditions = {"imu.orientation": "madgwick", "imu.madgwick_gain": 0.05}
    conditions |= {"imu.accelerometer_bias": [0.2, 0, 0]}
    plant = create_robot("upkie", conditions)
    initial_pitch = -math.atan(0.2 / 9.81)
    assert compute_pitch(plant.sense()[0]) == pytest.approx(initial_pitch, abs=2e-4)
    plant.change_conditions({"imu.accelerometer_bias": [-0.8, 0, 0]})
    pitches = compute_pitch(record_samples(plant, (0, 0), 1.5)["orientation_flu_to_enu"])
    assert pitches[499] == pytest.approx(initial_pitch + 2 * 0.05 * 0.5, abs=5e-4)
    assert pitches[-1] == pytest.approx(math.atan(0.8 / 9.81), abs=2e-4)


@pytest.mark.parametrize("divisor", [1, 4])
def test_coarse_joint_states_are_held_and_differenced_over_their_own_period(divisor):
    conditions = {"rate": 200, "hand": "lift", "joint_states.divisor": divisor}
    plant = create_robot("balboa", conditions, {"encoder_counts": 48})
    samples = record_samples(plant, (0.3, -0.1), 0.6)
    count_angle, steps = math.tau / 48, np.arange(1, 121)
    true_angles = np.vstack([[0, 0], samples["true_angles"]])
    counts = np.rint(true_angles[::divisor] / count_angle)
    speeds = np.diff(counts, axis=0, prepend=0) * count_angle * 200 / divisor
    assert samples["wheel_angles"] == pytest.approx(count_angle * counts[steps // divisor])
    assert samples["wheel_speeds"] == pytest.approx(speeds[steps // divisor])
    assert samples["wheel_sample_age"] == pytest.approx(steps % divisor / 200)
    assert counts[-1].tolist() == [29, -10]  # 0.3 and -0.1 × 21.3 rad/s for 0.6 s


def test_an_unknown_age_of_the_joint_states_is_nan():
    assert math.isnan(create_robot("upkie", {"joint_states.age_known": False}).sense()[5])


@pytest.mark.parametrize("stamps", ["source", "arrival"])
def test_only_the_last_command_of_a_burst_acts(stamps):
    plant, controller = create_robot("big", BURSTS | {"burst.stamps": stamps}), SampleCounter()
    torques, stamp_times = [], []
    for _ in iterate_closed_loop(plant, controller, 18):
        torques.append(plant.get_truth()["left_torque"])
        stamp_times.append(plant.time + plant.stamp_delay)
    # The first samples at or after 0, 16, 32, 48, 64 and 80 ms are 0, 4, 7, 10, 13 and 16.
    assert torques[1:] == pytest.approx(0.01 * np.repeat([0, 4, 7, 10, 13, 16], [4, 3, 3, 3, 3, 1]))
    arrival_times_ms = [0, 20, 20.2, 20.4, 20.6, 35, 35.2, 35.4, 50]
    expected_ms = arrival_times_ms if stamps == "arrival" else 5 * np.arange(9)
    assert 1000 * np.array(stamp_times[:9]) == pytest.approx(expected_ms)
    assert controller.intervals == pytest.approx([0.005, *np.diff(stamp_times)])


def test_the_compiled_loop_supplies_the_same_intervals_as_the_python_loop():
    class PythonController(BalanceController):
        """A subclass runs from Python."""

    def run_loop(controller_class, stamps):
        plant = create_test_plant("upkie", BURSTS | {"burst.stamps": stamps, "start_tilt_deg": 3})
        parameters = plant.get_controller_parameters(plant.vehicle) | {"controller": "pid"}
        return run_closed_loop(plant, controller_class(parameters), 0.3)["command"]

    commands = run_loop(BalanceController, "arrival")
    assert commands == pytest.approx(run_loop(PythonController, "arrival"), abs=1e-9)
    assert commands != pytest.approx(run_loop(BalanceController, "source"), abs=1e-3)
