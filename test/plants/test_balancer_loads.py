"""The balancer's mode, height, wall, hand and kickstand against mechanics."""

import math

import numpy as np
import pytest
from scipy import linalg
from support.balancer_plant import create_robot, record_states
from support.vehicles import create_balance_law, create_test_plant, simulate_plant

# Upkie, with the values for both wheels together.
BODY_MASS, HEIGHT, PITCH_INERTIA, RADIUS = 4.97, 0.281, 0.1086, 0.05
ROLLING_MASS = BODY_MASS + 0.369 + 0.000349 / RADIUS**2


@pytest.mark.parametrize("is_coupled", [False, True])
def test_a_flexible_body_follows_the_linear_model_of_three_coordinates(is_coupled):
    mode = {"mode.frequency_hz": 12, "mode.damping": 0.04, "mode.inertia_fraction": 0.4}
    changes = {"motor.coupled_rotor": is_coupled, "motor.rotor_inertia": 1e-9}
    plant = create_robot("upkie", mode | {"rate": 2000}, changes)
    # The coordinates are the position, the body's tilt, and the flexible part's tilt.
    moment, modal_inertia, frequency = BODY_MASS * HEIGHT, 0.4 * PITCH_INERTIA, math.tau * 12
    body_inertia = PITCH_INERTIA - modal_inertia + moment * HEIGHT
    mass = linalg.block_diag([[ROLLING_MASS, moment], [moment, body_inertia]], modal_inertia)
    spring = modal_inertia * np.outer([0, 1, -1], [0, 1, -1])
    stiffness = np.diag([0, moment * 9.81, 0]) - frequency**2 * spring
    forces = np.column_stack([stiffness, -0.08 * frequency * spring, [2 / RADIUS, -2, 0]])
    system = np.vstack([np.eye(3, 7, 3), np.linalg.solve(mass, forces), np.zeros(7)])
    measured, expected = [], []
    for _ in range(30):
        record_states(plant, (0.001, 0.001), 0.01)
        sample = plant.sense()
        imu_tilt = 2 * math.asin(sample.orientation_flu_to_enu[2])
        truth = plant.get_truth()
        measured.append([imu_tilt - truth["tilt"], sample.rates_flu[1] - truth["tilt_rate"]])
        state = 0.001 * linalg.expm(plant.time * system)[:, 6]
        expected.append([state[2] - state[1], state[5] - state[4]])
    assert truth["tilt"] == pytest.approx(state[1], rel=2e-3)
    assert (abs(np.subtract(measured, expected)) < 0.03 * np.abs(expected).max(axis=0)).all()


def test_the_substep_resolves_a_fast_mode():
    assert create_robot("upkie", {"rate": 100, "mode.frequency_hz": 100}).substep_dt < 1e-3


def test_a_crouch_obeys_the_balance_of_linear_and_angular_momentum():
    events = [{"time": 0.05, "height.scale": 0.6, "height.ramp_time": 0.4}]
    conditions = {"rate": 2000, "start_tilt_deg": 4, "tyre_friction": 100, "events": events}
    states = record_states(create_robot("upkie", conditions), (0, 0), 0.48)
    heights, tilts = HEIGHT * states["height"]["scale"], states["tilt"]
    assert heights[[99, 499, -1]] == pytest.approx(HEIGHT * np.array([1, 0.8, 0.6]))

    def differentiate(values):
        return np.gradient(values, 1 / 2000, edge_order=2)

    forward, up = heights * np.sin(tilts), heights * np.cos(tilts)
    momentum = ROLLING_MASS * states["speed"] + BODY_MASS * differentiate(forward)
    assert momentum == pytest.approx(0, abs=0.01 * ROLLING_MASS * abs(states["speed"]).max())
    # About the axle, where the wheels exert no torque. Each end of the ramp has a step in it.
    forward_force = BODY_MASS * differentiate(states["speed"] + differentiate(forward))
    upward_force = BODY_MASS * (9.81 + differentiate(differentiate(up)))
    torque = PITCH_INERTIA * differentiate(states["lean_rate"])
    expected_torque = forward * upward_force - up * forward_force
    assert torque[110:890] == pytest.approx(expected_torque[110:890], abs=0.01 * torque.max())


def test_a_robot_that_starts_crouched_equals_a_shorter_robot():
    conditions = {"start_tilt_deg": 2, "push": 0.1, "payload.fraction": 0.5, "mass_offset_deg": 3}
    crouched = create_robot("upkie", conditions | {"height.scale": 0.5})
    shorter = create_robot("upkie", conditions, {"body.com_height": 0.1405, "imu_height": 0.1405})
    for plant in (crouched, shorter):
        record_states(plant, (0.2, -0.1), 0.2)
    assert crouched.get_truth() == pytest.approx(shorter.get_truth())
    assert np.hstack(crouched.sense()) == pytest.approx(np.hstack(shorter.sense()))


def test_a_robot_rests_against_a_wall_at_the_static_equilibrium():
    wall_height, tilt = 0.4, math.radians(5)
    # The wall cancels the wheels' thrust, and the moments about the axle balance.
    gravity_torque = BODY_MASS * 9.81 * HEIGHT * math.sin(tilt)
    torque = gravity_torque / (2 + 2 * wall_height * math.cos(tilt) / RADIUS)
    wall = {"wall.distance": wall_height * math.sin(tilt), "wall.height": wall_height}
    truth = simulate_plant(
        create_robot("upkie", wall | {"start_tilt_deg": 5}), lambda _: (torque, torque), 0.2
    )
    assert truth["tilt"] == pytest.approx(tilt, abs=1e-3)
    assert truth["position"] == pytest.approx(0, abs=5e-4)


def test_a_wall_returns_part_of_the_speed():
    conditions = {"rate": 2000, "wall.distance": 0.01, "tyre_friction": 100}
    plant = create_robot("upkie", conditions, {"wheel.inertia": 1e-6})
    plant.record["speed"], plant.record["wheel_speeds"] = 0.2, 0.2 / RADIUS
    speeds = record_states(plant, (0, 0), 0.075)["speed"]
    # At ζ = 0.5 the force ends after about 24 ms, with exp(-2π / √27) of the speed.
    assert speeds[-1] == pytest.approx(-0.2 * math.exp(-math.tau / math.sqrt(27)), rel=0.1)


@pytest.mark.parametrize("heading", [0, 0.6, math.pi])
def test_the_reference_position_stops_where_the_heading_meets_the_wall(heading):
    direction = math.copysign(1, math.cos(heading))
    events = [{"time": 1, "setpoint.speed": -0.5 * direction}]
    conditions = {"wall.distance": 0.2, "setpoint.speed": 0.5 * direction, "events": events}
    plant = create_robot("upkie", conditions | {"rate": 200})
    plant.record["heading"] = heading
    references = record_states(plant, (0, 0), 1.2)["reference_position"]
    distance = 0.2 / math.cos(heading)
    assert references[[199, -1]] == pytest.approx([distance, distance - 0.1 * direction], abs=0.002)


@pytest.mark.parametrize("name", ["balboa", "upkie", "big"])
@pytest.mark.parametrize("hand", ["hold", "lift"])
def test_a_hand_holds_the_robot_until_it_lets_go(name, hand):
    events = [{"time": 1, "hand": "none"}]
    plant = create_robot(name, {"rate": 100, "hand": hand, "start_tilt_deg": 5, "events": events})
    command = 0.02 * plant.record["max_command"].item()
    state = record_states(plant, (command, command), 1)[-1]
    assert math.degrees(state["tilt"]) == pytest.approx(5, abs=2.5)
    assert abs(state["position"]) < 0.005
    assert (state["wheel_speeds"][0] > 0.4) == (hand == "lift")
    record_states(plant, (0, 0), 3)
    assert plant.is_lost


def test_each_grasp_keeps_the_pose_of_its_own_time():
    times = {0.1: "none", 0.4: "hold"}
    events = [{"time": time, "hand": hand} for time, hand in times.items()]
    plant = create_robot("upkie", {"hand": "hold", "start_tilt_deg": 3, "events": events})
    tilts = record_states(plant, (0, 0), 1)["tilt"]
    assert tilts[399] > 4 * tilts[0] and tilts[-1] == pytest.approx(tilts[399], rel=0.15)


@pytest.mark.parametrize("angle_deg", [15, -20])
def test_a_run_that_ends_on_the_kickstand_is_lost_in_its_last_period(angle_deg):
    plant = create_robot("upkie", {"rate": 200, "kickstand_deg": angle_deg, "duration": 2})
    states = record_states(plant, (0, 0), 2)
    assert np.degrees(states["tilt"]) == pytest.approx(angle_deg, abs=0.3)
    assert np.flatnonzero(states["is_lost"]).tolist() == [399]


def test_a_robot_that_drives_off_its_kickstand_is_not_lost():
    plant = create_test_plant("upkie", {"kickstand_deg": 12, "duration": 4})
    tilts = simulate_plant(plant, create_balance_law("upkie"), 4)["tilt"]
    assert not plant.is_lost and abs(tilts[-1]) < 0.02
