"""The built-in balancer against conservation laws, statics and closed forms."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.balancer_plant import IDEAL_HARDWARE, compute_energy
from support.vehicles import (
    BALANCER_NAMES,
    NOISELESS_IMU,
    create_balance_law,
    create_test_plant,
    simulate_plant,
)
from transforms3d.euler import quat2euler

from irl_control.errors import SimulationError

PAYLOAD = {"payload.fraction": 0.5, "payload.position": [0.2, 1.5], "mass_offset_deg": -3}


def measure_torques(conditions, command, duration=0.001):
    """Return the left motor's torque in each period of a constant `command`, N m."""
    plant = create_test_plant("upkie", IDEAL_HARDWARE | conditions)
    return simulate_plant(plant, lambda _: (command, command), duration)["left_torque"]


@pytest.mark.parametrize("name", BALANCER_NAMES)
@pytest.mark.parametrize("extra_conditions", [{}, PAYLOAD | {"slope_deg": 7}])
def test_energy_is_conserved_while_the_robot_falls_rolls_and_turns(name, extra_conditions):
    plant = create_test_plant(
        name, IDEAL_HARDWARE | extra_conditions | {"start_tilt_deg": 3, "tyre_friction": 100}
    )
    max_torque = plant.vehicle["motor.max_torque"]
    simulate_plant(plant, lambda _: (-0.15 * max_torque, 0.05 * max_torque), 0.05)
    energies, heights = [], []
    while abs(plant.get_truth()["tilt"]) < 1:
        plant.step((0, 0))
        energies.append(compute_energy(plant))
        heights.append(plant.vehicle["body.com_height"] * math.cos(plant.get_truth()["tilt"]))
    assert abs(plant.get_truth()["heading"]) > 0.02
    assert np.ptp(energies) < 1e-4 * plant.vehicle["body.mass"] * 9.81 * np.ptp(heights)


def test_the_energy_gain_equals_the_work_of_the_motors():
    plant = create_test_plant("upkie", IDEAL_HARDWARE | PAYLOAD)
    initial_energy = compute_energy(plant)
    truth = simulate_plant(plant, lambda _: (0.3, -0.1), 0.2)
    work = np.dot([0.3, -0.1], plant.record["wheel_angles"][0])
    assert truth["heading"][-1] < -0.1
    assert compute_energy(plant) - initial_energy == pytest.approx(work, rel=1e-3)


def test_a_small_tilt_diverges_at_the_rate_of_the_linear_model():
    # The planar Upkie, with the values for both wheels together.
    effective_mass, coupling = 4.97 + 0.369 + 0.000349 / 0.05**2, 4.97 * 0.281
    growth_rate = math.sqrt(
        coupling * 9.81 / (0.1086 + coupling * 0.281 - coupling**2 / effective_mass)
    )
    truth = simulate_plant(
        create_test_plant("upkie", IDEAL_HARDWARE | {"start_tilt_deg": 0.01}), lambda _: (0, 0), 0.4
    )
    assert math.degrees(truth["tilt"][-1]) == pytest.approx(
        0.01 * math.cosh(0.4 * growth_rate), rel=1e-3
    )


def test_traction_is_limited_by_tyre_friction():
    plant = create_test_plant("hobby", IDEAL_HARDWARE | {"tyre_friction": 0.1})
    simulate_plant(plant, lambda _: (0.4, 0.4), 0.01)
    state = plant.record[0]
    momentum = 1.055 * state["speed"] + 0.765 * 0.09 * state["lean_rate"]
    assert momentum == pytest.approx(0.1 * 1.055 * 9.81 * 0.01, rel=0.02)
    assert state["wheel_speeds"][0] * 0.0325 > 5 * state["speed"]


def test_motors_have_a_limit_a_dead_band_a_strength_and_a_lag():
    assert measure_torques({}, 99) == pytest.approx([1.7])
    assert measure_torques({"motor.strength": 0.5}, -1) == [-0.5]
    assert measure_torques({"motor.dead_band": 0.1}, 0.16) == [0]
    assert measure_torques({"motor.dead_band": 0.1}, 0.5) == pytest.approx([0.33])
    midpoint_times = np.arange(0.0005, 0.02, 0.001)
    assert measure_torques({"motor.lag": 0.005}, 0.5, 0.02) == pytest.approx(
        0.5 * (1 - np.exp(-midpoint_times / 0.005)), abs=1e-3
    )


@pytest.mark.parametrize(("speed", "expected"), [(55.5, 0.85), (111, 0), (-55.5, 1.7)])
def test_back_emf_reduces_the_driving_torque_and_friction_opposes_motion(speed, expected):
    plant = create_test_plant("upkie", IDEAL_HARDWARE | {"motor.friction": 0.05})
    plant.record["wheel_speeds"] = speed
    torque = simulate_plant(plant, lambda _: (9, 9), 0.001)["left_torque"]
    assert torque == pytest.approx([expected - math.copysign(0.085, speed)])


def test_cogging_is_periodic_in_the_wheel_angle():
    plant = create_test_plant("upkie", IDEAL_HARDWARE | {"motor.cogging": 0.1})
    plant.record["wheel_angles"] = math.tau / 12 * np.array([0.25, 5.75])
    plant.step((0, 0))
    assert plant.record["motors"]["torque"][0] == pytest.approx([-0.17, 0.17])


def test_backlash_delays_the_torque_and_conserves_momentum():
    torque = measure_torques({"motor.backlash_deg": 2}, 0.02, 0.03)
    crossing_time = math.sqrt(2 * math.radians(1) * 1e-4 / 0.02)
    assert np.flatnonzero(torque)[0] / 1000 == pytest.approx(crossing_time, abs=0.0015)
    assert torque.mean() == pytest.approx(0.02)


@pytest.mark.parametrize("delay", [0.0, 0.0125, 0.1])
def test_samples_lag_the_true_state_by_the_delay(delay):
    plant = create_test_plant("upkie", NOISELESS_IMU | {"delay": delay, "start_tilt_deg": 1})
    rates = simulate_plant(plant, lambda _: (0, 0), 0.3)["tilt_rate"]
    expected_rate = np.interp(0.3 - delay, np.arange(1, 61) / 200, rates)
    assert plant.sense().rates_flu[1] == pytest.approx(expected_rate)


def test_wheel_angles_and_speeds_are_quantised_to_encoder_counts():
    plant = create_test_plant("hobby", {"delay": 0, "start_tilt_deg": 5})
    simulate_plant(plant, create_balance_law("hobby"), 0.3)
    sample, angle_per_count = plant.sense(), math.tau / 1320
    counts = (
        np.array([*sample.wheel_angles, *np.divide(sample.wheel_speeds, 200)]) / angle_per_count
    )
    assert counts == pytest.approx(counts.round())
    assert counts.all()
    assert sample.wheel_angles == pytest.approx(
        plant.record["wheel_angles"][0], abs=angle_per_count / 2
    )


def test_the_imu_reads_tilt_from_the_vertical_with_its_bias():
    conditions = {"slope_deg": 10, "start_tilt_deg": 4, "imu.attitude_bias_deg": [0, 1, 0]}
    orientation = (
        create_test_plant("upkie", NOISELESS_IMU | conditions).sense().orientation_flu_to_enu
    )
    assert math.degrees(quat2euler(orientation, axes="sxyz")[1]) == pytest.approx(5, abs=1e-3)


def test_each_push_adds_its_impulse():
    events = [{"time": 0, "push": 0.1}, {"time": 0.06, "push": 0.1}]
    plant = create_test_plant("big", IDEAL_HARDWARE | {"events": events})
    truth = simulate_plant(plant, lambda _: (0, 0), 0.12)
    momentum = (30 + 0.1 / 0.2**2) * truth["speed"][-1] + 26 * 0.4 * truth["tilt_rate"][-1]
    assert momentum == pytest.approx(30 * 0.2, rel=1e-3)


@pytest.mark.parametrize(
    ("conditions", "expected_tilt_deg"),
    [
        ({"mass_offset_deg": 4}, -4),
        ({"events": [{"time": 1, "payload": {"fraction": 1, "position": [0.2, 1]}}]}, -5.71),
        ({"slope_deg": 8}, 1.525),  # asin(5.339 × 0.05 × sin 8° / (4.97 × 0.281))
        ({"world": "ramp", "setpoint.speed": 0.2}, 1.525),
    ],
)
def test_the_robot_settles_at_the_static_equilibrium_tilt(conditions, expected_tilt_deg):
    plant = create_test_plant("upkie", conditions | {"motor.friction": 0})
    tilt = simulate_plant(plant, create_balance_law("upkie"), 14)["tilt"]
    assert math.degrees(tilt[-400:].mean()) == pytest.approx(expected_tilt_deg, abs=0.05)


def test_position_is_scored_against_the_integral_of_a_ramped_setpoint():
    plant = create_test_plant(
        "upkie", {"setpoint": {"speed": 0.5, "acceleration": 0.25, "turn_rate": 1}}
    )
    truth = simulate_plant(plant, create_balance_law("upkie"), 4)
    assert truth["reference_position"][-1] == pytest.approx(1.5, abs=0.002)
    assert truth["heading"][-1] > 3
    track_length = np.hypot(np.diff(truth["x"]), np.diff(truth["y"])).sum()
    assert track_length == pytest.approx(abs(np.diff(truth["position"])).sum(), rel=1e-3)
    error = truth["position"] - truth["reference_position"]
    assert plant.get_score()["position_rms_m"] == pytest.approx(math.sqrt(np.mean(error**2)))


def test_a_fallen_robot_is_lost_and_comes_to_rest():
    plant = create_test_plant("upkie", "paper")
    truth = simulate_plant(plant, lambda _: (0, 0), 3)
    assert plant.is_lost
    assert (truth["tilt"][-1], truth["speed"][-1]) == pytest.approx((math.pi / 2, 0), abs=0.01)


@pytest.mark.parametrize(("name", "world"), [("upkie", "rough"), ("aerosonde", "my.sdf")])
def test_the_built_in_backend_rejects_an_unsupported_world(name, world):
    with pytest.raises(SimulationError, match=world):
        create_test_plant(name, {"world": world})


@settings(max_examples=30, deadline=None, derandomize=True)
@given(
    st.sampled_from(sorted(BALANCER_NAMES)),
    st.fixed_dictionaries(
        {
            "rate": st.sampled_from([20, 100, 333]),
            "tyre_friction": st.floats(0.01, 100),
            "slope_deg": st.floats(-30, 30),
            "payload.fraction": st.floats(0, 3),
            "motor.friction": st.floats(0, 0.5),
            "motor.backlash_deg": st.floats(0, 20),
        }
    ),
    st.lists(st.tuples(st.floats(), st.floats()), min_size=1, max_size=5),
)
def test_the_state_stays_bounded_under_any_commands(name, conditions, commands):
    truth = simulate_plant(
        create_test_plant(name, conditions),
        lambda plant: commands[int(3 * plant.time) % len(commands)],
        5,
    )
    assert np.abs(list(truth.values())).max() < 1e4
