"""The generated airframes, against physics and against the nonlinear plant."""

import math
from functools import cache

import numpy as np
import pytest
from scipy.linalg import expm

from irl_control.arithmetic import GRAVITY
from irl_control.bench.aircraft.realistic import flying_qualities
from irl_control.bench.aircraft.realistic.airframe import sample_airframe
from irl_control.bench.aircraft.realistic.families import FAMILIES
from irl_control.bench.aircraft.score import compute_reference
from irl_control.plants.aircraft.plant import AircraftPlant
from irl_control.plants.aircraft.tables import CONDITIONS
from irl_control.plants.scenario import Scenario
from irl_control.signals import AircraftCommand

FAMILIES_BY_NAME = {family.name: family for family in FAMILIES}
for_each_family = pytest.mark.parametrize("family_name", FAMILIES_BY_NAME)


@cache
def sample_airframes(family_name):
    generator = np.random.default_rng(0)
    return [sample_airframe(generator, FAMILIES_BY_NAME[family_name]) for _ in range(100)]


def create_plant(airframe, **conditions):
    return AircraftPlant(airframe, Scenario.from_mapping(CONDITIONS, conditions))


@for_each_family
def test_a_rigid_body_can_have_the_inertia(family_name):
    for airframe in sample_airframes(family_name):
        jx, jy, jz, jxz = airframe["inertia"]
        smallest, middle, largest = np.linalg.eigvalsh([[jx, 0, -jxz], [0, jy, 0], [-jxz, 0, jz]])
        assert smallest > 0.0 and largest <= smallest + middle
        # A uniform rod of the same span has the larger moment m b² / 12.
        assert jx < airframe["mass"] * airframe["span"] ** 2 / 12.0


@for_each_family
def test_each_airframe_trims_across_its_envelope(family_name):
    for airframe in sample_airframes(family_name):
        for airspeed in airframe["airspeed_envelope"]:
            create_plant(airframe, airspeed=airspeed)  # raises ParameterError without a trim
        truth = create_plant(airframe).get_truth()
        assert -1.0 < math.degrees(truth["alpha"]) < 5.0 and truth["throttle"] < 0.8
        assert abs(math.degrees(truth["elevator"])) < 0.3 * airframe["surface_limit_deg"]


@for_each_family
def test_the_derivatives_have_the_signs_of_a_stable_aircraft(family_name):
    negative_keys = ("pitch.alpha", "pitch.pitch_rate", "pitch.elevator", "side.sideslip")
    negative_keys += ("roll.sideslip", "roll.roll_rate", "yaw.yaw_rate", "yaw.aileron")
    for airframe in sample_airframes(family_name):
        assert all(airframe[key] < 0.0 for key in negative_keys)
        assert airframe["yaw.sideslip"] > 0.0 and airframe["roll.aileron"] > 0.0
        assert (airframe["yaw.rudder"] == 0.0) == (airframe["mixer"] == "elevon")
        assert 0.5 <= airframe["mass"] <= 25.0


@for_each_family
def test_the_lateral_matrix_predicts_the_plant(family_name):
    for airframe in sample_airframes(family_name)[:5]:
        plant = create_plant(airframe)
        initial_state = np.array([0.0, 0.02, 0.02, 0.0])
        plant.record["rates_frd"] = (initial_state[1], 0.0, initial_state[2])
        command = AircraftCommand(*plant.record["trim"][0])
        while plant.time < 0.5:
            plant.step(command)
        truth = plant.get_truth()
        state = [truth[name] for name in ("sideslip", "rate_x", "rate_z", "roll")]
        matrix = flying_qualities.compute_lateral_matrix(airframe)
        assert state == pytest.approx(expm(matrix * plant.time) @ initial_state, abs=2e-4)


def test_the_peak_roll_rate_is_that_of_the_filtered_reversal():
    setpoint = np.radians(np.repeat([-30.0, 30.0], 2000))
    peak_rate = np.diff(compute_reference(setpoint, 1000.0)).max() * 1000.0
    assert peak_rate == pytest.approx(flying_qualities.PEAK_ROLL_RATE, rel=1e-4)


@pytest.mark.parametrize(
    "changes",
    [
        {"roll.aileron": 0.03},
        {"propeller.area": 1e-3},
        {"yaw.sideslip": -0.05},
        {"yaw.yaw_rate": 0.0, "side.sideslip": 0.0},
    ],
)
def test_an_airframe_that_cannot_fly_the_task_is_rejected(changes):
    airframe = sample_airframes("trainer")[0]
    assert flying_qualities.is_airworthy(airframe)
    assert not flying_qualities.is_airworthy(airframe | changes)


@pytest.mark.parametrize(
    ("vehicle_name", "family_name"), [("ultra_stick", "trainer"), ("aerosonde", "V-tail")]
)
def test_a_published_aircraft_lies_within_its_family(vehicle_name, family_name):
    def compute_properties(airframe):
        pressure = 0.5 * airframe["air_density"] * airframe["cruise_airspeed"] ** 2
        return [
            *(airframe[key] for key in ("mass", "span", "cruise_airspeed")),
            *(airframe[key] for key in ("roll.aileron", "pitch.elevator", "yaw.sideslip")),
            airframe["mass"] * GRAVITY / (pressure * airframe["wing_area"]),
            flying_qualities.compute_roll_damping_rate(airframe, -airframe["roll.roll_rate"]),
        ]

    samples = np.array([compute_properties(item) for item in sample_airframes(family_name)])
    properties = compute_properties(AircraftPlant.load_vehicle(vehicle_name))
    assert np.all((samples.min(axis=0) < properties) & (properties < samples.max(axis=0)))
