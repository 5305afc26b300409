"""The default law on real installations: delays, modes, vibration, lagging attitudes and gaps."""

import math

import numpy as np
import pytest
from support.flying import Flight
from support.vehicles import AIRCRAFT_NAMES

from irl_control.bench.aircraft.realistic.score import compute_initial_peak
from irl_control.bench.aircraft.score import compute_oscillation
from irl_control.control import status
from irl_control.control.attitude.adaptive.model import DELAY, LAG, MODE_FREQUENCY, MODE_IS_TONE
from irl_control.signals import AircraftMeasurement


def measure_calm_oscillation(flight):
    flight.plant.change_conditions({"turbulence": "none"})
    flight.controller.set_parameters({"max_roll": 0.0, "max_pitch": 0.0})
    return compute_oscillation(flight.run(8), flight.plant.rate)


@pytest.mark.parametrize("vehicle", AIRCRAFT_NAMES)
@pytest.mark.parametrize("delay", [0.0, 0.04, 0.07, 0.12])
def test_any_delay_is_found_from_a_cold_start(vehicle, delay):
    flight = Flight({}, vehicle=vehicle, delay=delay, jitter=0.2 * delay)
    assert compute_initial_peak(flight.run(24), flight.plant.rate) < 8.0
    servo = flight.controller.get_weights()["servo"]
    assert servo[DELAY] + servo[LAG] == pytest.approx(delay + 0.03, abs=0.02)
    assert flight.measure_rms_error() < 0.4 + 12.0 * delay and flight.rollback_count == 0
    assert measure_calm_oscillation(flight) < 1.0


def test_the_bandwidth_starts_low_and_rises_as_far_as_the_delay_allows():
    short, long = (Flight({}, vehicle="ultra_stick", delay=delay) for delay in (0.008, 0.1))
    assert short.controller.get_weights()["bandwidth"].max() < 10.0
    for flight in (short, long):
        flight.run(24)
        signals = flight.controller.get_signals()
        assert signals["gain_margin"] > 1.5 and signals["delay_margin"] > 0.005
    assert short.controller.get_weights()["bandwidth"][0] > 35.0
    assert 7.0 < long.controller.get_weights()["bandwidth"][0] < 15.0


def test_hints_give_a_better_start_and_a_wrong_one_is_corrected():
    def create_flight(hints):
        return Flight(hints, vehicle="ultra_stick", **{"delay": 0.01, "servo.lag": 0.05})

    frozen = {"learning.enabled": False}
    hinted = create_flight(frozen | {"model.delay": 0.01, "model.servo_lag": 0.05})
    assert hinted.controller.get_weights()["servo"][:2].tolist() == [0.05, 0.01]
    assert hinted.measure_rms_error() < 0.5 * create_flight(frozen).measure_rms_error()
    misled = create_flight({"model.delay": 0.12})
    misled.run(24)
    assert misled.controller.get_weights()["servo"][DELAY] < 0.02
    assert misled.measure_rms_error() < 0.2


@pytest.mark.parametrize("vehicle", AIRCRAFT_NAMES)
def test_no_effectiveness_is_learned_on_a_delay_that_stays_unknown(vehicle):
    flight = Flight({"learning.servo": False}, vehicle=vehicle)
    initial_effectiveness = flight.controller.get_weights()["derivatives"][:, :3].copy()
    flight.run(24)
    assert flight.measure_rms_error() < 1.5 and flight.rollback_count == 0
    assert (flight.controller.get_weights()["derivatives"][:, :3] == initial_effectiveness).all()


def test_swings_from_gusts_do_not_discard_a_verified_delay():
    alarm_count = 0
    for seed in range(4):
        flight = Flight({}, seed=seed, turbulence="moderate")
        flight.run(15)
        flight.controller.set_parameters({"supervisor.swing": 0.25})
        while flight.plant.time < 120.0 and not flight.rollback_count:
            flight.run(0.1)
        alarm_count += flight.rollback_count
        assert flight.controller.get_weights()["delay_deviation"] == 0.0
    assert alarm_count >= 2


@pytest.mark.parametrize("delay", [0.05, 0.11])
def test_a_delay_that_jumps_in_flight_is_found_again(delay):
    flight = Flight({}, vehicle="ultra_stick")
    flight.run(24)
    flight.plant.change_conditions({"delay": delay})
    flight.run(24)
    assert flight.controller.get_weights()["servo"][DELAY] == pytest.approx(delay, abs=0.02)
    assert flight.measure_rms_error() < 1.5


@pytest.mark.parametrize("axis", [0, 1])
@pytest.mark.parametrize(("frequency_hz", "residue"), [(9.0, -0.5), (13.0, 0.6), (18.0, 1.0)])
def test_a_structural_mode_is_found_and_notched(axis, frequency_hz, residue):
    mode = {
        "mode.frequency_hz": (frequency_hz * np.eye(3)[axis]).tolist(),
        "mode.residue": (residue * np.eye(3)[axis]).tolist(),
    }
    flight = Flight({}, vehicle="ultra_stick", **mode)
    flight.run(24)
    assert flight.measure_rms_error() < 0.2
    modes = flight.controller.get_weights()["modes"]
    frequencies_hz = modes[modes[:, 0] == axis, MODE_FREQUENCY] / math.tau
    assert np.abs(frequencies_hz / frequency_hz - 1.0).min() < 0.05
    assert measure_calm_oscillation(flight) < 1.0


@pytest.mark.parametrize("seed", range(6))
def test_a_gyro_without_vibration_gets_no_vibration_notch(seed):
    flight = Flight({}, "fault", seed=seed)
    flight.run(40)
    assert not flight.controller.get_weights()["modes"][:, MODE_IS_TONE].any()


def measure_error_with_vibration(frequency_hz, is_notching):
    """Return the mean over three seeds. The frequency follows the throttle."""
    vibration = {"vibration.amplitude_deg_s": 5.0, "vibration.frequency_hz": frequency_hz}
    law, errors = {"learning.modes": is_notching}, []
    for seed in range(3):
        flight = Flight(law, vehicle="ultra_stick", seed=seed, **vibration)
        flight.run(12)
        assert (flight.controller.get_weights()["modes"][:, MODE_IS_TONE].sum() >= 3) == is_notching
        errors.append(flight.measure_rms_error(24))
        assert flight.rollback_count == 0
    return np.mean(errors)


@pytest.mark.parametrize("frequency_hz", [70.0, 90.0, 160.0])
def test_the_alias_of_a_propellers_tone_is_notched(frequency_hz):
    error = measure_error_with_vibration(frequency_hz, True)
    assert error < min(0.8 * measure_error_with_vibration(frequency_hz, False), 0.2)


def test_an_alias_that_crosses_zero_hertz_causes_no_instability():
    assert measure_error_with_vibration(118.0, True) < 0.5


def test_a_lagging_attitude_is_identified_and_compensated():
    flight = Flight({}, vehicle="ultra_stick", **{"imu.attitude_lag": 0.05})
    flight.run(24)
    assert flight.controller.get_weights()["attitude_lag"][0] == pytest.approx(0.05, abs=0.005)
    # Uncompensated, the lag alone gives 0.05 s times the RMS roll rate of 19°/s.
    assert flight.measure_rms_error() < 0.25


def test_periodic_gaps_cost_little_accuracy():
    flight = Flight({}, vehicle="ultra_stick", **{"imu.gap_duration": 0.1, "imu.gap_period": 1.7})
    flight.run(24)
    assert flight.measure_rms_error() < 0.2 and flight.rollback_count == 0


@pytest.mark.parametrize("law", ["irl", "pid", "indi"])
def test_a_short_gap_holds_trim_and_throttle_and_a_long_one_gives_the_safe_output(law):
    flight = Flight({"controller": law}, {"setpoint_deg": [0, 3, 0]})
    last_command = flight.run(10)["command"][-1]
    assert abs(last_command[1]) > 0.05 and last_command[3] > 0.1
    missing = AircraftMeasurement((math.nan,) * 4, (math.nan,) * 3, 400.0)
    setpoint = flight.plant.get_setpoint()
    for _ in range(60):
        assert flight.controller.step(missing, setpoint, 0.004) == tuple(last_command)
        assert flight.controller.status & status.SENSOR_INVALID
    assert not any(flight.controller.step(missing, setpoint, 0.02))
    assert flight.controller.status & status.SENSOR_STALE
