"""The link, the servos and the mixers against closed forms and an independent simulation."""

import math

import numpy as np
import pytest
from support.vehicles import create_test_plant, get_trim_command, resolve_scenario, simulate_plant

from irl_control.configuration.yaml_file import read_mapping
from irl_control.errors import ParameterError
from irl_control.plants.aircraft.plant import AircraftPlant

IDEAL_SERVOS = {"delay": 0, "servo.lag": 0, "servo.rate_deg_s": 0}
SURFACE_NAMES = ("aileron", "elevator", "rudder")
# Rows are the physical servos, and columns aileron, elevator and rudder.
MIXING_MATRICES = {
    "conventional": np.eye(3),
    "elevon": np.array([[1, 1, 0], [-1, 1, 0], [0, 0, 1]]),
    "v_tail": np.array([[1, 0, 0], [0, 1, 1], [0, 1, -1]]),
}


def create_mixed_plant(mixer, conditions, **vehicle_changes):
    content = read_mapping(AircraftPlant.find_vehicle_file("ultra_stick"))
    vehicle = AircraftPlant.resolve_vehicle(content | {"mixer": mixer} | vehicle_changes)
    return AircraftPlant(vehicle, resolve_scenario("uav", conditions))


def simulate_surfaces_deg(plant, compute_surfaces_deg, duration):
    """Command `compute_surfaces_deg(time)`, and return a row of deflections per period, °."""
    truth = simulate_plant(
        plant, lambda plant: (*np.radians(compute_surfaces_deg(plant.time)), 0.5), duration
    )
    return np.degrees([truth[name] for name in SURFACE_NAMES]).T


def measure_arrival_delays(conditions, seed=0):
    """Return the delay of each of 400 steps of the rudder, 0.2 s apart, s."""
    plant = create_test_plant("aerosonde", IDEAL_SERVOS | {"rate": 200} | conditions, seed)
    truth = simulate_plant(
        plant,
        lambda plant: get_trim_command(plant, (0, 0, 1e-4 * (plant.step_count % 40 < 20), 0)),
        80,
    )
    # An ideal servo gives the command's mean over each period, so the area locates the step.
    return 0.1 - (truth["rudder"].reshape(400, 40)[:, :20] / 1e-4).sum(axis=1) / 200


@pytest.mark.parametrize("jitter", [0, 1e-9])
@pytest.mark.parametrize("rate", [50, 333, 2000])
def test_the_longest_delay_is_exact_at_any_rate(rate, jitter):
    plant = create_test_plant("aerosonde", {"rate": rate, "delay": 0.2, "jitter": jitter})
    aileron = simulate_surfaces_deg(plant, lambda _: (2, 0, 0), 0.4)[:, 0]
    time_since_arrival = np.maximum(np.arange(1, len(aileron) + 1) / rate - 0.2, 0)
    assert aileron == pytest.approx(2 * (1 - np.exp(-time_since_arrival / 0.03)), abs=0.01)


def test_jitter_is_uniform_about_the_delay_and_depends_on_the_seed():
    conditions = {"delay": 0.03, "jitter": 0.002}
    delays = measure_arrival_delays(conditions)
    quantiles = np.linspace(0, 1, 9)
    assert np.quantile(delays, quantiles) == pytest.approx(0.028 + 0.004 * quantiles, abs=3e-4)
    assert not np.allclose(delays, measure_arrival_delays(conditions, seed=1), atol=1e-4)


@pytest.mark.parametrize("delay", [0.0, 0.2])
def test_commands_keep_their_order_under_a_jitter_of_many_periods(delay):
    plant = create_test_plant(
        "aerosonde", IDEAL_SERVOS | {"rate": 2000, "delay": delay, "jitter": 0.05}
    )
    rudder = simulate_surfaces_deg(plant, lambda time: (0, 0, time), 1)[:, 2]
    assert np.diff(rudder).min() > -1e-12
    ages = (np.arange(2000) / 2000 - rudder)[600:]
    assert max(delay - 0.05, 0) <= ages.min() and ages.max() <= delay + 0.051


@pytest.mark.parametrize(("rate", "pwm_rate"), [(250, 50), (100, 73), (60, 333)])
def test_pwm_matches_a_sample_and_hold_on_a_fine_time_grid(rate, pwm_rate):
    conditions = {"rate": rate, "delay": 0.0123, "servo.pwm_rate": pwm_rate, "servo.rate_deg_s": 0}
    plant = create_test_plant("aerosonde", conditions)
    rudder = simulate_surfaces_deg(plant, lambda time: (0, 0, math.sin(40 * time)), 1)[:, 2]
    times = (np.arange(300_000) + 0.5) / 300_000
    frame_times = np.floor(times * pwm_rate) / pwm_rate
    held = np.sin(40 * np.maximum(np.floor((frame_times - 0.0123) * rate), 0) / rate)
    expected = [
        np.mean(held * np.exp((times - end) / 0.03) * (times < end)) / 0.03
        for end in np.arange(1, rate + 1) / rate
    ]
    assert rudder == pytest.approx(expected, abs=0.005)


def test_pwm_and_jitter_can_be_turned_on_and_off_in_flight():
    events = [
        {"time": 3, "servo.pwm_rate": 0.01},
        {"time": 3.02, "servo.pwm_rate": 50},
        {"time": 4, "servo.pwm_rate": 0},
        {"time": 7, "jitter": 0.004},
    ]
    plant = create_test_plant("aerosonde", IDEAL_SERVOS | {"delay": 0.02, "events": events})
    rudder = simulate_surfaces_deg(plant, lambda time: (0, 0, 0.1 * time), 8)[:, 2]
    ages = (np.arange(2000) / 250 - 10 * rudder)[10:]
    assert ages.min() > 0.015 and ages.max() < 0.061


def test_quantisation_rounds_each_physical_servo():
    plant = create_mixed_plant("elevon", IDEAL_SERVOS | {"servo.quantization_deg": 0.5})
    surfaces = simulate_surfaces_deg(plant, lambda _: (0.3, 1.1, -0.8), 0.01)
    assert MIXING_MATRICES["elevon"] @ surfaces[-1] == pytest.approx([1.5, 1.0, -1.0])


def test_a_servo_stops_one_dead_band_short_of_its_command():
    plant = create_test_plant("aerosonde", {"servo.dead_band_deg": 0.4})
    surfaces = simulate_surfaces_deg(plant, lambda _: (0.39, 0, -2), 0.5)
    assert surfaces[-1, [0, 2]] == pytest.approx([0, -1.6], abs=1e-6)


def test_backlash_has_the_describing_function_of_its_total_play():
    plant = create_test_plant("aerosonde", IDEAL_SERVOS | {"rate": 1000, "servo.backlash_deg": 1})
    rudder = simulate_surfaces_deg(plant, lambda time: (0, 0, 2 * math.sin(math.tau * time)), 2)
    response = 1j * np.fft.rfft(rudder[1000:, 2])[1] / 1000
    x = 1 - 1 / 2  # 1 - play / amplitude
    in_phase = 0.5 + (math.asin(x) + x * math.sqrt(1 - x * x)) / math.pi
    assert response == pytest.approx(in_phase - 1j * (1 - x * x) / math.pi, abs=1e-4)


@pytest.mark.parametrize("mixer", MIXING_MATRICES)
def test_each_physical_servo_has_its_own_travel_and_rate_limit(mixer):
    plant, matrix = create_mixed_plant(mixer, {}), MIXING_MATRICES[mixer]
    servos = simulate_surfaces_deg(plant, lambda _: (20, 15, -18), 0.6) @ matrix.T
    assert servos[-1] == pytest.approx(np.clip(matrix @ (20, 15, -18), -25, 25), abs=1e-4)
    assert np.abs(np.diff(servos, axis=0)).max() * 250 == pytest.approx(300)


@pytest.mark.parametrize("mixer", ["elevon", "v_tail"])
def test_a_mixer_does_not_change_a_flight_within_the_limits(mixer):
    flights = [
        simulate_plant(
            create_mixed_plant(name, {}), lambda plant: get_trim_command(plant, (0.02,) * 4), 1
        )
        for name in ("conventional", mixer)
    ]
    for name, expected in flights[0].items():
        assert flights[1][name] == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("mixer", MIXING_MATRICES)
def test_an_event_sticks_and_releases_one_physical_servo(mixer):
    events = [
        {"time": 0.5, "fault": {"stuck": [0, 1, 0], "stuck_deg": [9, -7, 9]}},
        {"time": 1.0, "fault.stuck": [0, 0, 0]},
    ]
    plant, matrix = create_mixed_plant(mixer, {"events": events}), MIXING_MATRICES[mixer]
    servos = simulate_surfaces_deg(plant, lambda _: (1, -3, 2), 1.5) @ matrix.T
    first, second, third = matrix @ (1, -3, 2)
    assert servos[140:250] == pytest.approx(np.tile([first, -7, third], (110, 1)), abs=1e-5)
    assert servos[-1] == pytest.approx([first, second, third], abs=1e-5)


def test_a_rudder_elevator_aircraft_has_no_aileron_and_banks_with_its_rudder():
    plant = create_mixed_plant("rudder_elevator", {}, roll={"sideslip": -0.15})
    parameters = plant.get_controller_parameters(plant.vehicle)
    assert parameters["airframe.mixer"] == "rudder_elevator"
    assert parameters["airframe.control_derivatives"][::3] == [0, 0, 0]
    truth = simulate_plant(plant, lambda plant: get_trim_command(plant, (-0.3, 0, -0.03, 0)), 1)
    assert not truth["aileron"].any()
    assert truth["roll"][-1] > 0.2


@pytest.mark.parametrize(
    ("mixer", "changes", "message"),
    [
        ("rudder_elevator", {}, "roll.aileron = 0.1646 must be 0"),
        ("rudder_elevator", {"roll": {}, "yaw": {"rudder": 0}}, "yaw.rudder cannot be 0"),
        ("v_tail", {"yaw": {"rudder": 0}}, "yaw.rudder cannot be 0"),
        ("elevon", {"roll": {}}, "missing: roll.aileron"),
        ("delta", {}, "mixer must be one of"),
    ],
)
def test_derivatives_that_contradict_the_mixer_are_rejected(mixer, changes, message):
    with pytest.raises(ParameterError, match=message):
        create_mixed_plant(mixer, {}, **changes)
