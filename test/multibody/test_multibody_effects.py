"""Each effect of the balancer in Gazebo and in MuJoCo, against the built-in plant."""

import math
from contextlib import closing, nullcontext

import numpy as np
import pytest
from support.vehicles import create_balance_law, create_test_plant, resolve_scenario, simulate_plant

from irl_control.errors import ParameterError
from irl_control.multibody.body_state import MAX_SUBSTEP_DT
from irl_control.plants.balancer.plant import BalancerPlant
from irl_control.plants.kinds import create_plant
from irl_control.urdf.inertia import transform_points
from irl_control.urdf.model import read_urdf
from irl_control.urdf.xml_file import parse_xml

each_backend = pytest.mark.parametrize(
    "backend", ["mujoco", pytest.param("gazebo", marks=pytest.mark.gazebo)]
)
BALANCE = create_balance_law("upkie")
SIGNALS = ("tilt", "heading", "position", "pitch_rate", "wheel_angle", "forward_specific_force")
# Of a signal's range: the RMS difference that is allowed. The floors apply to a constant signal.
RELATIVE_TOLERANCES = np.array([0.05] * 5 + [0.1])  # impacts dominate the specific force
ABSOLUTE_TOLERANCES = (1e-4, 1e-4, 1e-5, 1e-3, 1e-3, 0.02)  # SI units


@pytest.fixture(autouse=True)
def equal_substeps(monkeypatch):
    """Give the built-in plant the engines' substep, on which the onset of a contact depends."""
    monkeypatch.setattr(BalancerPlant, "get_max_substep_dt", lambda _: MAX_SUBSTEP_DT)


def create_sine_law(amplitude, frequency):
    """Return an open-loop command that drives and turns, at `frequency` Hz."""

    def compute_command(plant):
        command = amplitude * math.cos(math.tau * frequency * plant.time)
        return 0.7 * command, 1.3 * command

    return compute_command


# By name: the vehicle, its changed keys, the conditions, the law, and the duration in s.
CASES = {
    "voltage_drive_with_battery_sag": (
        "balboa",
        {},
        {"battery.resistance": 2.0},
        create_sine_law(0.7, 6.0),
        0.25,
    ),
    "speed_loop_with_slow_coarse_encoders": (
        "hobby",
        {"motor.drive": "velocity", "encoder_counts": 2000},
        {"encoder_steps": True, "joint_states.divisor": 8},
        create_sine_law(3.0, 4.0),
        0.25,
    ),
    "stepper_with_bursts": (
        "upkie",
        {"motor.drive": "stepper"},
        {"burst.period": 0.03, "burst.stamps": "arrival", "motor.lag": 0.03},
        create_sine_law(2.0, 4.0),
        0.3,
    ),
    "mode_under_a_high_raw_imu": (
        "upkie",
        {"imu_height": 0.6},
        {"mode.frequency_hz": 12.0, "imu.orientation": "none"},
        create_sine_law(0.5, 12.0),
        0.3,
    ),
    "change_of_height_with_a_payload": (
        "upkie",
        {},
        {
            "height": {"scale": 1.2, "ramp_time": 0.5},
            "payload": {"fraction": 0.3, "position": [0.2, 1.2]},
            "start_tilt_deg": 5,
            "events": [{"time": 0.05, "height.scale": 0.6}],
        },
        BALANCE,
        0.6,
    ),
    "wall": (
        "upkie",
        {},
        {"wall": {"distance": 0.02, "height": 0.2}, "push": 0.3},
        create_sine_law(0.2, 2.0),
        0.3,
    ),
    "hand_that_holds_and_lets_go": (
        "upkie",
        {},
        {"hand": "hold", "start_tilt_deg": 5, "events": [{"time": 0.25, "hand": "none"}]},
        create_sine_law(0.5, 3.0),
        0.4,
    ),
    "hand_that_lifts": (
        "upkie",
        {},
        {"hand": "lift", "start_tilt_deg": 2},
        create_sine_law(0.1, 3.0),
        0.25,
    ),
    "kickstand_on_a_slope": (
        "upkie",
        {},
        {"kickstand_deg": -12, "slope_deg": 3},
        create_sine_law(0.3, 3.0),
        0.3,
    ),
}


def record_signals(backend, name, vehicle_changes, conditions, law, duration):
    """Return a column for each of `SIGNALS`. The last three are as the controller gets them."""
    vehicle = BalancerPlant.resolve_vehicle(BalancerPlant.load_vehicle(name) | vehicle_changes)
    scenario = resolve_scenario("wip", {"encoder_steps": False} | conditions)
    rows = []
    with closing(create_plant("wip", backend, vehicle, scenario)) as plant:
        for _ in range(round(duration * plant.rate)):
            plant.step(law(plant))
            truth, (_, rates, wheel_angles, _, specific_force, _) = plant.get_truth(), plant.sense()
            measured = (rates[1], wheel_angles[0], specific_force[0])
            rows.append([*(truth[key] for key in SIGNALS[:3]), *measured])
    return np.array(rows)


def compute_error_ratios(actual, expected):
    """Return each signal's RMS difference as a fraction of its tolerance."""
    tolerances = RELATIVE_TOLERANCES * np.ptp(expected, axis=0) + ABSOLUTE_TOLERANCES
    return dict(zip(SIGNALS, np.sqrt(np.mean((actual - expected) ** 2, axis=0)) / tolerances))


@each_backend
@pytest.mark.parametrize("case", CASES)
def test_the_motion_and_the_measurements_agree_with_the_built_in_plant(backend, case):
    expected = record_signals("builtin", *CASES[case])
    assert abs(expected[:, 0]).max() < 1.0  # a fallen body lands differently on each backend
    ratios = compute_error_ratios(record_signals(backend, *CASES[case]), expected)
    print(*(f"{name} {ratio:.2f}" for name, ratio in ratios.items()))
    assert max(ratios.values()) < 1.0, ratios


@pytest.mark.parametrize(
    ("case", "neutral_conditions"),
    [
        ("voltage_drive_with_battery_sag", {"battery.resistance": 0.0}),
        ("speed_loop_with_slow_coarse_encoders", {"joint_states.divisor": 1}),
        ("stepper_with_bursts", {"burst.period": 0.0}),
        ("mode_under_a_high_raw_imu", {"mode.frequency_hz": 0.0}),
        ("change_of_height_with_a_payload", {"events": []}),
        ("wall", {"wall": {"distance": 0.03, "height": 0.2}}),
        ("hand_that_holds_and_lets_go", {"events": []}),
        ("hand_that_lifts", {"hand": "hold"}),
        ("kickstand_on_a_slope", {"kickstand_deg": 0.0, "start_tilt_deg": -15}),
    ],
)
def test_the_tolerance_would_detect_a_missing_effect(case, neutral_conditions):
    name, vehicle_changes, conditions, *rest = CASES[case]
    actual = record_signals(
        "builtin", name, vehicle_changes, conditions | neutral_conditions, *rest
    )
    assert max(compute_error_ratios(actual, record_signals("builtin", *CASES[case])).values()) > 1.0


@each_backend
def test_a_lifted_robot_lands_on_its_wheels_when_let_go(backend):
    conditions = {"hand": "lift", "events": [{"time": 0.15, "hand": "none"}]}
    with closing(create_test_plant("upkie", conditions, backend=backend)) as plant:
        for expected_height in (1.02 * 0.05, 0.05):
            simulate_plant(plant, lambda _: (0.0, 0.0), 0.15)
            assert plant.coupling["period_start"]["z"] == pytest.approx(expected_height, abs=2e-4)


@each_backend
def test_a_live_change_of_height_is_refused_without_the_joint_for_it(backend):
    with closing(create_test_plant("upkie", backend=backend)) as plant:
        with pytest.raises(ParameterError, match="height.scale = 0.5"):
            plant.change_conditions({"height.scale": 0.5})
        assert plant.conditions["height.scale"] == 1.0


@pytest.mark.gazebo
def test_gazebo_shows_the_wall_and_the_kickstand_where_they_act(monkeypatch):

    def check_scene(directory, _camera_offset):
        wall = parse_xml((directory / "world.sdf").read_bytes()).find(".//model[@name='wall']")
        center, thickness = (float(wall.findtext(x).split()[0]) for x in ("pose", ".//size"))
        *_, strut, bumper = read_urdf(directory / "balancer.urdf").links["base_link"].visuals
        assert center - 0.5 * thickness - 0.5 * bumper.size[0] == pytest.approx(0.4)
        x, _, z = transform_points(strut.pose, np.array([0.0, 0.0, -0.5 * strut.size[2]]))
        lean = math.radians(-15.0)
        assert x < 0.0 and z * math.cos(lean) - x * math.sin(lean) == pytest.approx(-0.05)
        checked_directories.append(directory)
        return nullcontext()

    checked_directories = []
    monkeypatch.setattr("irl_control.gazebo.server.open_gui", check_scene)
    conditions = {"wall": {"distance": 0.4, "height": 0.2}, "kickstand_deg": -15}
    create_test_plant("upkie", conditions, backend="gazebo", gui=True).close()
    assert checked_directories
