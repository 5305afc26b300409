"""The balancer's drives and rotors against energy, circuits, closed forms and the linear model."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import linalg, signal
from support.balancer_plant import compute_energy, create_robot, record_states
from support.vehicles import resolve_scenario, simulate_plant

from irl_control.errors import ParameterError
from irl_control.plants.balancer.linear_model import compute_linear_model
from irl_control.plants.balancer.plant import BalancerPlant
from irl_control.plants.balancer.tables import DRIVES

COUPLED_TORQUE_DRIVE = {"motor.drive": "torque", "motor.coupled_rotor": True}
# With the hand on a body this heavy, each wheel is a flywheel on a test stand.
STAND = {"body.mass": 1e3, "body.inertia": [1e3] * 3}
LIFTED = {"hand": "lift"}
BALBOA_STALL_TORQUE, BALBOA_NO_LOAD_SPEED = 0.993, 21.3
BALBOA_SPIN_INERTIA = 0.000023 + 0.000194  # wheel and rotor


@pytest.mark.parametrize("name", ["balboa", "upkie"])
def test_coupled_rotors_store_the_work_of_the_motors_and_then_conserve_it(name):
    conditions = {"rate": 2000, "tyre_friction": 100, "start_tilt_deg": 3, "slope_deg": 4}
    plant = create_robot(name, conditions, COUPLED_TORQUE_DRIVE | {"motor.no_load_speed": 1e4})
    torques = np.array([-0.15, 0.05]) * plant.vehicle["body.mass"] * 9.81 * 0.05
    initial_energy = compute_energy(plant)
    work = torques @ record_states(plant, torques, 0.1)["wheel_angles"][-1]
    energy = compute_energy(plant)
    assert energy - initial_energy == pytest.approx(work, rel=2e-3)
    assert abs(record_states(plant, (0, 0), 0.1)["heading"][-1]) > 0.05
    assert compute_energy(plant) - energy == pytest.approx(0, abs=0.01 * work)


def test_the_linear_model_has_the_poles_of_the_source_of_the_balboa():
    # Half the robot, in the tilt and the wheel's angle relative to the body.
    body, wheel, radius, height = 0.2913 / 2, 0.0197, 0.04, 0.014264
    rolling = (body + wheel) * radius**2 + 0.000023
    coupling = rolling + body * radius * height
    pitch = coupling + body * height * (radius + height) + 0.0002297 / 2
    inverse_mass = np.linalg.inv([[pitch, coupling], [coupling, rolling + 110.103**2 * 1.6e-8]])
    back_emf = 110.103**2 * 0.003382287 * 0.003067344 / 2.6986
    stiffness, damping = np.diag([body * 9.81 * height, 0]), np.diag([0, -back_emf])
    expected = np.vstack([np.eye(2, 4, 2), inverse_mass @ np.hstack([stiffness, damping])])
    plant = create_robot("balboa", {})
    dynamics, _ = compute_linear_model(plant.vehicle, plant.conditions)
    assert np.sort(linalg.eigvals(dynamics)) == pytest.approx(
        np.sort(linalg.eigvals(expected)), rel=2e-3, abs=1e-9
    )


@pytest.mark.parametrize("name", ["balboa", "big"])
@pytest.mark.parametrize("drive", ["torque", "voltage", "stepper"])
def test_small_motions_follow_the_linear_model(name, drive):
    changes = COUPLED_TORQUE_DRIVE | {"motor.drive": drive}
    plant = create_robot(name, {"rate": 2000, "start_tilt_deg": 0.05}, changes)
    dynamics, actuation = compute_linear_model(plant.vehicle, plant.conditions)
    duty, acceleration = 2e-4, 0.3
    torque = duty * plant.vehicle["motor.max_torque"]

    def compute_command(plant):
        speed = acceleration * (plant.time + 1 / plant.rate)
        return [{"torque": torque, "voltage": duty, "stepper": speed}[drive]] * 2

    truth = simulate_plant(plant, compute_command, 0.25)
    system = np.vstack([np.column_stack([dynamics, actuation]), np.zeros(5)])
    start = [0, math.radians(0.05), 0, 0, acceleration if drive == "stepper" else torque]
    final = [truth[key][-1] for key in ("position", "tilt", "speed", "tilt_rate")]
    assert final == pytest.approx((linalg.expm(0.25 * system) @ start)[:4], rel=0.02)


def test_a_voltage_drive_approaches_its_speed_with_the_mechanical_time_constant():
    plant = create_robot("balboa", LIFTED | {"rate": 2000, "motor.friction": 0.05}, STAND)
    speeds = record_states(plant, (0.5, -7), 0.05)["wheel_speeds"]
    time_constant = BALBOA_SPIN_INERTIA * BALBOA_NO_LOAD_SPEED / BALBOA_STALL_TORQUE
    rise = 1 - np.exp(-np.arange(1, 101) / 2000 / time_constant)
    expected = np.outer(rise, [0.45, -0.95]) * BALBOA_NO_LOAD_SPEED
    assert speeds == pytest.approx(expected, abs=0.02 * BALBOA_NO_LOAD_SPEED)
    assert speeds[-1] == pytest.approx(expected[-1], rel=1e-3)


def test_both_motors_share_the_resistance_of_the_battery():
    flywheels = STAND | {"wheel.inertia": 10.0}
    plant = create_robot("balboa", LIFTED | {"battery.resistance": 0.3}, flywheels)
    duties, speed_fraction = np.array([1.0, -0.5]), 0.4
    plant.record["wheel_speeds"] = plant.record["motors"]["rotor_speed"] = (
        speed_fraction * BALBOA_NO_LOAD_SPEED
    )
    # Kirchhoff's voltage law around each motor and the battery.
    currents = np.linalg.solve(np.eye(2) + 0.3 * np.outer(duties, duties), duties - speed_fraction)
    torques = record_states(plant, duties, 0.001)["motors"]["torque"][0]
    assert torques == pytest.approx(BALBOA_STALL_TORQUE * currents, rel=1e-3)


def test_static_friction_holds_a_coupled_rotor_exactly():
    plant = create_robot("balboa", LIFTED | {"motor.friction": 0.05}, STAND)
    left, right = record_states(plant, (0.049, 0.051), 0.1)["motors"]["rotor_speed"][-1]
    assert left == 0 and right == pytest.approx(0.001 * BALBOA_NO_LOAD_SPEED, rel=1e-2)


def test_a_coupled_rotor_crosses_the_backlash_alone_and_then_shares_its_momentum():
    changes = STAND | COUPLED_TORQUE_DRIVE
    plant = create_robot("balboa", LIFTED | {"motor.backlash_deg": 4}, changes)
    speeds = record_states(plant, (0.01, 0.01), 0.1)["wheel_speeds"][:, 0]
    crossing_time = math.sqrt(2 * math.radians(2) * 0.000194 / 0.01)
    assert np.argmax(speeds > 1e-3) / 1000 == pytest.approx(crossing_time, abs=0.0015)
    assert speeds[-1] == pytest.approx(0.01 * 0.1 / BALBOA_SPIN_INERTIA, rel=1e-3)


def test_a_speed_loop_has_the_response_of_its_pi_controller_and_a_torque_limit():
    changes = STAND | {"motor.drive": "velocity", "motor.speed_bandwidth_hz": 5.0}
    changes |= {"motor.rotor_inertia": 0.02, "wheel.radius": 1e-5}  # the rotor is the whole load
    plant = create_robot("balboa", LIFTED | {"rate": 2000}, changes)
    speeds = record_states(plant, (0.5, 20), 0.3)["wheel_speeds"]
    bandwidth, times = math.tau * 5, np.arange(601) / 2000
    closed_loop = ([bandwidth, bandwidth**2 / 4], [1, bandwidth, bandwidth**2 / 4])
    assert speeds[:, 0] == pytest.approx(0.5 * signal.step(closed_loop, T=times)[1][1:], abs=0.01)
    time_constant = 0.02 * BALBOA_NO_LOAD_SPEED / BALBOA_STALL_TORQUE
    full_voltage_speed = BALBOA_NO_LOAD_SPEED * (1 - math.exp(-0.3 / time_constant))
    assert speeds[-1, 1] == pytest.approx(full_voltage_speed, rel=0.01)


def test_a_stepper_follows_exactly_up_to_a_pull_out_torque_that_falls_with_speed():
    changes = STAND | {"motor.drive": "stepper", "motor.rotor_inertia": 0.01, "wheel.radius": 1e-5}
    plant = create_robot("balboa", LIFTED | {"encoder_steps": False}, changes)
    acceleration = 0.5 * BALBOA_STALL_TORQUE / 0.01  # the pull-out torque at half the no-load speed
    commands, speeds = acceleration * np.arange(1, 401) / 1000, []
    for command in commands:
        plant.step((command, command))
        speeds.append(plant.record["wheel_speeds"][0, 0])
    last_exact_speed = commands[np.argmax(abs(speeds - commands) > 1e-4) - 1]
    assert last_exact_speed == pytest.approx(0.5 * BALBOA_NO_LOAD_SPEED, rel=0.02)
    assert speeds[-1] == pytest.approx(speeds[-50]) and speeds[-1] < 0.8 * commands[-1]
    # The step count goes on, although the stalled rotor does not follow it.
    assert plant.sense().wheel_angles[0] == pytest.approx(commands.sum() / 1000)
    assert plant.sense().wheel_speeds[0] == pytest.approx(commands[-1])
    assert plant.sense().wheel_angles[0] - plant.record["wheel_angles"][0, 0] > 0.3
    # It locks on again at its own speed, and follows to a stop.
    for command in np.linspace(speeds[-1], 0, 500):
        plant.step((command, command))
    assert plant.record["wheel_speeds"][0] == pytest.approx(0, abs=1e-4)


def test_coupled_wheels_slip_at_the_friction_limit():
    plant = create_robot("balboa", {"tyre_friction": 0.1})
    state = record_states(plant, (1, 1), 0.01)[-1]
    momentum = 0.3307 * state["speed"] + 0.2913 * 0.014264 * state["lean_rate"]
    assert momentum == pytest.approx(0.1 * 0.3307 * 9.81 * 0.01, rel=0.15)
    assert state["wheel_speeds"][0] * 0.04 > 5 * abs(state["speed"])


def test_an_undeclared_voltage_drive_divides_the_command_by_the_stall_torque():
    declared = record_states(create_robot("balboa", {}), (0.1, -0.2), 0.05)
    command = np.multiply((0.1, -0.2), BALBOA_STALL_TORQUE)
    undeclared = record_states(create_robot("balboa", {"declared.drive": False}), command, 0.05)
    assert undeclared["wheel_speeds"] == pytest.approx(declared["wheel_speeds"], rel=1e-9)


@pytest.mark.parametrize(
    ("drive", "conditions", "expected"),
    [
        ("torque", {"declared.torque_ratio": 2}, {"robot.max_torque": 3.4}),
        ("voltage", {}, {"robot.drive": "voltage"}),
        ("voltage", {"declared.drive": False}, {}),
        ("velocity", {}, {"robot.drive": "velocity", "robot.max_wheel_speed": 111}),
        ("stepper", {}, {"robot.drive": "velocity", "robot.max_wheel_speed": 111}),
    ],
)
def test_the_controller_gets_three_numbers_and_what_is_declared(drive, conditions, expected):
    vehicle = BalancerPlant.load_vehicle("upkie") | {"motor.drive": drive}
    parameters = BalancerPlant.get_controller_parameters(
        vehicle, resolve_scenario("wip", conditions)
    )
    numbers = {"robot.wheel_radius": 0.05, "robot.wheel_separation": 0.3048}
    assert parameters == numbers | {"robot.max_torque": 1.7} | expected


def test_a_speed_command_cannot_be_undeclared():
    with pytest.raises(ParameterError, match="declared.drive = false needs .* not stepper"):
        create_robot("upkie", {"declared.drive": False}, {"motor.drive": "stepper"})


@settings(max_examples=40, deadline=None, derandomize=True)
@given(
    st.sampled_from(["balboa", "hobby", "big"]),
    st.sampled_from(DRIVES),
    st.fixed_dictionaries(
        {
            "rate": st.sampled_from([20, 100, 333]),
            "tyre_friction": st.floats(0.01, 100),
            "motor.backlash_deg": st.floats(0, 20),
            "motor.strength": st.floats(0, 4),
            "battery.resistance": st.floats(0, 2),
            "mode.frequency_hz": st.floats(0, 100),
            "mode.damping": st.floats(0, 0.3),
            "mode.inertia_fraction": st.floats(0.01, 0.7),
            "hand": st.sampled_from(["none", "hold", "lift"]),
            "kickstand_deg": st.floats(-45, 45),
            "wall.distance": st.floats(0, 1),
            "wall.height": st.floats(0, 0.3),
        }
    ),
    st.lists(st.tuples(st.floats(), st.floats()), min_size=1, max_size=5),
)
def test_every_effect_stays_bounded_under_any_commands(name, drive, conditions, commands):
    plant = create_robot(name, conditions, COUPLED_TORQUE_DRIVE | {"motor.drive": drive})
    truth = simulate_plant(plant, lambda plant: commands[int(5 * plant.time) % len(commands)], 2)
    assert np.abs(list(truth.values())).max() < 1e4
    assert np.isfinite(np.hstack(plant.sense())).all()
