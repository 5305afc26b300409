"""The MuJoCo plant against the built-in one, and its compliant joints against closed forms."""

import math

import mujoco
import numpy as np
import pytest
from support.urdf_models import (
    BODY_MASS,
    COM_HEIGHT,
    RADIUS,
    format_joint,
    format_link,
    format_robot,
    format_wheels,
    write_robot,
)
from support.vehicles import BALANCER_NAMES, create_balance_law, resolve_scenario, simulate_plant

from irl_control.arithmetic import GRAVITY
from irl_control.errors import IrlControlError, ParameterError, SimulationError
from irl_control.mujoco.balancer import MujocoBalancer
from irl_control.plants.balancer.plant import BalancerPlant

DRIVE = {
    "start_tilt_deg": 8,
    "events": [
        {"time": 0.5, "setpoint.speed": 0.4},
        {"time": 1.5, "setpoint.turn_rate": 1},
        {"time": 2.5, "push": 0.3},
    ],
}
LOADS = {
    "slope_deg": -6,
    "mass_offset_deg": 3,
    "payload": {"fraction": 0.5, "position": [0.1, 1.2]},
    "motor": {"friction": 0.04, "backlash_deg": 1, "dead_band": 0.01, "cogging": 0.02},
}
# A body on a vertical spring, whose IMU is on the body although the axle is the root link.
SPRUNG_ROBOT = format_robot(
    format_link("axle", 0.5, (5e-3, 5e-3, 5e-3))
    + format_joint("leg", "prismatic", "axle", "body", axis="0 0 1")
    + format_link("imu")
    + format_joint("imu_mount", "fixed", "body", "imu", "0 0 0.3", "3.14 0 0"),
    format_wheels(parent="axle"),
)
STIFFNESS = 2000.0  # N/m


def create_mujoco_plant(name, conditions=None):
    vehicle = MujocoBalancer.load_vehicle(name)
    return MujocoBalancer(vehicle, resolve_scenario("wip", conditions or {}), seed=1)


def create_sprung_plant(directory, conditions, damping):
    settings = (
        f"joints.leg: {{stiffness: {STIFFNESS}, damping: {damping}, crouched_position: -0.1}}"
    )
    conditions |= {"delay": 0, "imu.accelerometer_noise": 0}
    return create_mujoco_plant(write_robot(directory, SPRUNG_ROBOT, settings), conditions)


@pytest.mark.parametrize(
    ("name", "conditions"),
    [
        *((name, {}) for name in BALANCER_NAMES),
        ("upkie", LOADS),
        ("upkie", {"world": "ramp", "events": DRIVE["events"][:1]}),
        ("upkie_rigid", LOADS),
    ],
    ids=[*BALANCER_NAMES, "loads", "ramp", "upkie_urdf"],
)
def test_closed_loop_agrees_with_the_built_in_plant(name, conditions):
    plant = create_mujoco_plant(name, DRIVE | conditions)
    scenario = plant.scenario
    if name == "upkie_rigid":  # a vehicle file has no key for the battery's offset to the rear
        x, _, z = plant.get_trunk_inertia().com
        scenario = scenario.with_conditions({"mass_offset_deg": math.degrees(math.atan2(x, z))})
    builtin_plant = BalancerPlant(BalancerPlant.VEHICLE.select(plant.vehicle), scenario, seed=1)
    law = create_balance_law(name.partition("_")[0])
    actual, expected = simulate_plant(plant, law, 4), simulate_plant(builtin_plant, law, 4)
    tilt, heading, position = (
        abs(actual[key] - expected[key]).max() for key in ("tilt", "heading", "position")
    )
    print(f"{math.degrees(tilt):.3f}° {math.degrees(heading):.3f}° {1000 * position:.1f} mm")
    assert not plant.is_lost and expected["position"][-1] > 1.0
    assert math.degrees(max(tilt, heading)) < 0.5 and position < 0.01


def test_a_slipping_tyre_gives_its_friction_limit_and_does_not_hop():
    plant = create_mujoco_plant("upkie", {"tyre_friction": 0.1, "motor.lag": 0})
    for _ in range(20):
        plant.step((0.8, 0.8))
        assert plant.data.ncon == 2
    mujoco.mj_subtreeVel(plant.model, plant.data)
    forward_speed, _, upward_speed = plant.data.subtree_linvel[1]
    assert forward_speed == pytest.approx(0.1 * (GRAVITY * plant.time + upward_speed), rel=0.01)


def test_an_upright_robot_starts_at_rest_on_its_tyres():
    plant = create_mujoco_plant("upkie", {"delay": 0, "imu.accelerometer_noise": 0})
    plant.step((0.0, 0.0))
    assert plant.sense().specific_force_flu == pytest.approx((0, 0, GRAVITY), abs=1e-3)


def test_the_accelerometer_on_a_compliant_leg_measures_its_oscillation(tmp_path):
    plant, specific_forces = create_sprung_plant(tmp_path, {}, damping=0), []
    for _ in range(60):
        plant.step((0.0, 0.0))
        specific_forces.append(plant.sense().specific_force_flu[2])
    phases = math.sqrt(STIFFNESS / BODY_MASS) * (np.arange(60) + 0.5) / plant.rate
    assert specific_forces == pytest.approx(GRAVITY * (1.0 - np.cos(phases)), abs=0.4)


def test_a_change_of_height_moves_the_servo(tmp_path):
    events = [{"time": 0.1, "height": {"scale": 0.75, "ramp_time": 0.3}}]
    plant = create_sprung_plant(tmp_path, {"events": events}, damping=100)
    simulate_plant(plant, lambda _: (0.0, 0.0), 0.8)
    sag = BODY_MASS * GRAVITY / STIFFNESS
    assert plant.data.joint("urdf/leg").qpos == pytest.approx(-0.25 * COM_HEIGHT - sag, abs=1e-4)


def test_a_hand_lifts_the_wheels_of_a_sagged_leg_off_the_ground(tmp_path):
    plant = create_sprung_plant(tmp_path, {"events": [{"time": 0.3, "hand": "lift"}]}, damping=100)
    simulate_plant(plant, lambda plant: (0.2, 0.2) if plant.time > 0.6 else (0.0, 0.0), 0.9)
    assert plant.coupling["period_start"]["z"] > RADIUS and not plant.data.ncon
    assert plant.record["wheel_speeds"][0] == pytest.approx(0.98 * 40.0, rel=0.01)


def test_an_urdfs_joint_damping_brakes_its_wheel(tmp_path):
    limit = '<limit effort="1.5" velocity="400"/><dynamics damping="0.05"/>'
    path = write_robot(tmp_path, format_robot(wheels=format_wheels(limit=limit)))
    plant = create_mujoco_plant(path, {"hand": "lift", "motor.friction": 0})
    simulate_plant(plant, lambda _: (0.2, -0.1), 0.5)
    assert plant.record["wheel_speeds"][0] == pytest.approx([4.0, -2.0], rel=0.01)


def test_two_plants_give_identical_measurements_and_stay_finite_after_a_fall():
    plants = [create_mujoco_plant("upkie_crouched", "default") for _ in range(2)]
    truths = [simulate_plant(plant, lambda _: (math.nan, 9.0), 1) for plant in plants]
    assert np.isfinite(list(truths[0].values())).all() and plants[0].is_lost
    np.testing.assert_array_equal(*(np.hstack(plant.sense()) for plant in plants))


def test_a_divergence_raises_and_writes_no_log_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    plant = create_mujoco_plant("upkie")
    plant.data.qvel[0] = 1e12
    with pytest.raises(SimulationError, match="MuJoCo failed with mjWARN_BAD"):
        plant.step((0.0, 0.0))
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("name", "conditions", "message"),
    [
        ("upkie", {"world": "rough"}, "world = 'rough' needs the gazebo backend"),
        ("upkie_straight", {"mode.frequency_hz": 9}, "cannot apply mode.frequency_hz = 9"),
        ("upkie_straight", {"height.scale": 1.1}, "height.scale = 1.1 is outside"),
        ("upkie_straight", {"events": [{"time": 9, "height.scale": 0.2}]}, "= 0.2 is outside"),
    ],
)
def test_an_unsupported_condition_is_refused_by_name(name, conditions, message):
    with pytest.raises(IrlControlError, match=message):
        create_mujoco_plant(name, conditions)


def test_a_servo_that_is_too_stiff_for_the_step_is_refused(tmp_path):
    with pytest.raises(ParameterError, match="stiffness 1e.07 of joint 'leg' exceeds"):
        create_mujoco_plant(write_robot(tmp_path, SPRUNG_ROBOT, "servo.stiffness: 1.0e+7"))
