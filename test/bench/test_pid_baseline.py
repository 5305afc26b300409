"""The PID's optional terms, against closed forms."""

import math

import numpy as np
import pytest
from scipy import signal

from irl_control.bench.case import Vehicle
from irl_control.bench.tuning.baselines import (
    find_shipped_gain_files,
    list_untuned_laws,
    read_gains,
)
from irl_control.control.attitude.controller import AttitudeController
from irl_control.plants.aircraft.plant import AircraftPlant
from irl_control.signals import AircraftMeasurement, AircraftReference

AIRFRAME = AircraftPlant.get_controller_parameters(Vehicle.load("uav", "ultra_stick").values)
CRUISE_PRESSURE = 0.5 * 1.225 * AIRFRAME["airframe.cruise_airspeed"] ** 2
GAIN_NAMES = ("attitude_gain", "rate_gain", "integral_gain", "derivative_gain", "feed_forward")
ZERO_GAINS = {"controller": "pid"} | {f"pid.{name}": [0.0] * 3 for name in GAIN_NAMES}


def compute_elevator_commands(parameters, pitch_rates, pitch_setpoint, dt):
    """Return the commands at a level attitude, in flight at cruise."""
    controller = AttitudeController(AIRFRAME | ZERO_GAINS | parameters)
    setpoint = AircraftReference(0.0, pitch_setpoint, 0.0)
    measurements = [
        AircraftMeasurement((1.0, 0.0, 0.0, 0.0), (0.0, rate, 0.0), CRUISE_PRESSURE, landed=0.0)
        for rate in pitch_rates
    ]
    return np.array([controller.step(item, setpoint, dt).elevator for item in measurements])


@pytest.mark.parametrize(("bandwidth", "dt"), [(100.0, 0.004), (1000.0, 0.02)])
def test_the_gyro_filter_is_a_bilinear_butterworth_low_pass(bandwidth, dt):
    pitch_rates = np.append(0.0, np.random.default_rng(0).normal(0.0, 0.01, 6))
    gains = {"pid.rate_gain": [0.0, 10.0, 0.0]}
    unfiltered = compute_elevator_commands(gains, pitch_rates, 0.0, dt)
    filtered = compute_elevator_commands(
        gains | {"pid.gyro_bandwidth": bandwidth}, pitch_rates, 0.0, dt
    )
    coefficients = signal.bilinear(*signal.butter(2, bandwidth, analog=True), fs=1.0 / dt)
    assert unfiltered.any() and filtered == pytest.approx(signal.lfilter(*coefficients, unfiltered))


@pytest.mark.parametrize("derivative_factor", [0.5, 2.0])
def test_the_surface_feed_forward_does_not_depend_on_the_effectiveness(derivative_factor):
    derivatives = derivative_factor * np.array(AIRFRAME["airframe.control_derivatives"])
    parameters = {"pid.surface_feed_forward": [0.0, 2.0, 0.0]}
    parameters |= {"airframe.control_derivatives": derivatives}
    elevator = compute_elevator_commands(parameters, np.zeros(26), 0.1, 0.004)[-1]
    x = 5.0 * 0.1  # reference_bandwidth × time
    reference_rate = 0.1 * 5.0 * 0.5 * x * x * math.exp(-x)
    rate_scale = AIRFRAME["airframe.span"] / (2.0 * AIRFRAME["airframe.cruise_airspeed"])
    assert elevator == pytest.approx(-2.0 * reference_rate * rate_scale)


def test_gains_without_the_optional_terms_count_as_tuned():
    gains = read_gains("uav", find_shipped_gain_files("uav")["ultra_stick"])
    assert "pid.gyro_bandwidth" not in gains and not list_untuned_laws("uav", gains)
