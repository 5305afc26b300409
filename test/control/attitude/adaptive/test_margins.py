"""The published stability margins against the simulated aircraft, with learning frozen."""

import numpy as np
import pytest
from support.flying import Flight

from irl_control.bench.aircraft.score import compute_oscillation
from irl_control.bench.aircraft.suites import create_manoeuvre_events

CASES = [(vehicle, delay) for vehicle in ("aerosonde", "ultra_stick") for delay in (0.01, 0.06)]
# °/s of a body rate. The gyro's noise causes 0.3, and the rate limits bound an instability.
MAX_STABLE_OSCILLATION, MIN_UNSTABLE_OSCILLATION = 1.0, 4.0


def create_frozen_flight(vehicle, delay):
    """Return a trained flight in still air, and its published gain and delay margin."""
    events = [{"time": 36.0, "turbulence": "none", "setpoint_deg": [0.0, 2.0, 0.0]}]
    scenario = {"turbulence": "light", "events": create_manoeuvre_events(36.0) + events}
    flight = Flight({}, scenario, vehicle, delay=delay)
    flight.run(36)
    flight.controller.set_parameters({"learning.enabled": False, "supervisor.enabled": False})
    flight.run(8)
    signals = flight.controller.get_signals()
    return flight, signals["gain_margin"], signals["delay_margin"]


def measure_oscillation(flight, conditions):
    """Return the oscillation 15 s after the change of `conditions`, °/s; inf if lost."""
    flight.plant.change_conditions(conditions)
    log = flight.run(15)
    return np.inf if flight.plant.is_lost else compute_oscillation(log, flight.plant.rate)


@pytest.mark.parametrize(("vehicle", "delay"), CASES)
def test_the_gain_margin_is_a_lower_bound_within_a_factor_of_two(vehicle, delay):
    flight, gain_margin, _ = create_frozen_flight(vehicle, delay)
    assert gain_margin > 1.4
    stable, unstable = (
        measure_oscillation(flight, {"fault.effectiveness": [1.0 + excess] * 3})
        for excess in np.multiply([0.95, 2.0], gain_margin - 1.0)
    )
    assert stable < MAX_STABLE_OSCILLATION and unstable > MIN_UNSTABLE_OSCILLATION


@pytest.mark.parametrize(("vehicle", "delay"), CASES)
def test_the_delay_margin_is_a_lower_bound_within_a_factor_of_four(vehicle, delay):
    flight, _, delay_margin = create_frozen_flight(vehicle, delay)
    assert delay_margin > 0.005
    stable, unstable = (
        measure_oscillation(flight, {"delay": delay + factor * delay_margin})
        for factor in (0.95, 4.0)
    )
    assert stable < MAX_STABLE_OSCILLATION and unstable > MIN_UNSTABLE_OSCILLATION
