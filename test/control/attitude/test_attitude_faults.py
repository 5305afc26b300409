"""The attitude controller's response to IMU faults, reversed surfaces and resets."""

import math

import numpy as np
import pytest
from support.flying import LAW_OVERRIDES, PAPER_LAW, TURN_SCENARIO
from support.paths import REAL_FLIGHT_PATH
from support.sensor_faults import (
    AIRCRAFT_BY_NAME,
    InstrumentedFlight,
    create_ground_samples,
    record_throttle,
)
from transforms3d.euler import euler2quat
from transforms3d.quaternions import qmult

from irl_control.control import status
from irl_control.control.attitude.controller import AttitudeController
from irl_control.signals import AircraftMeasurement, AircraftReference

each_law = pytest.mark.parametrize("law", LAW_OVERRIDES.values(), ids=LAW_OVERRIDES)


def find_detection_time(log, status_bit):
    is_detected = log["status"] & status_bit > 0
    return log["time"][np.argmax(is_detected)] if is_detected.any() else math.inf


@each_law
def test_a_frozen_imu_gives_the_safe_output_and_leaves_the_weights_unchanged(law):
    flight = InstrumentedFlight(law, TURN_SCENARIO, "aerosonde")
    flight.run(5.3)
    frozen_sample = flight.read_sensors()
    flight.step(frozen_sample)
    initial_weights = flight.get_weight_vector()
    log = flight.record_log(0.3, lambda sample, _: type(sample)(*frozen_sample[:2], *sample[2:]))
    assert find_detection_time(log, status.IMU_FROZEN) <= 0.2
    assert (
        not flight.step(frozen_sample).any()
        and (flight.get_weight_vector() == initial_weights).all()
    )
    log = flight.record_log(4)
    assert not (log["status"] & (status.HANDBACK_MASK | status.ON_GROUND))[1:].any()
    assert not flight.plant.is_lost


@each_law
def test_rates_in_degrees_are_detected_before_the_aircraft_is_lost(law):
    flight = InstrumentedFlight(law, aircraft="aerosonde")
    initial_weights = flight.get_weight_vector()
    log = flight.record_log(
        2, lambda sample, _: sample._replace(rates_frd=np.degrees(sample.rates_frd))
    )
    assert find_detection_time(log, status.IMU_RATES_IN_DEGREES) < 1.0
    assert log["throttle"][-1] == 0.0 and (flight.get_weight_vector() == initial_weights).all()
    assert np.abs(log["roll"][log["time"] < 1.0]).max() < math.radians(45)


@each_law
@pytest.mark.parametrize("surface", ["aileron", "elevator", "rudder"])
def test_a_control_derivative_with_the_wrong_sign_latches_control_reversed(law, surface):
    nominal_values = InstrumentedFlight(aircraft="aerosonde").controller.values
    derivatives = nominal_values["airframe.control_derivatives"]
    derivatives[4 * ("aileron", "elevator", "rudder").index(surface)] *= -1.0
    flight = InstrumentedFlight(
        law | {"airframe.control_derivatives": derivatives}, TURN_SCENARIO, "aerosonde"
    )
    initial_weights = flight.get_weight_vector()
    log = flight.record_log(3.5)
    assert find_detection_time(log, status.CONTROL_REVERSED) < 3.5
    assert (flight.get_weight_vector() == initial_weights).all()
    flight.controller.reset()
    assert not flight.step().any() and flight.controller.status & status.CONTROL_REVERSED
    flight.controller.set_emergency_stop(False)
    assert not flight.controller.record["reversal"]["is_reversed"][0]


@pytest.mark.parametrize("aircraft", AIRCRAFT_BY_NAME)
def test_turbulence_and_long_delays_are_not_detected_as_reversal(aircraft):
    for seed, law in enumerate([*LAW_OVERRIDES.values()] * 4, 2000):
        if law == PAPER_LAW and aircraft == "motor_glider":
            continue  # with the paper's gains its pitch rate oscillates by 1.5 rad/s
        delay = np.random.default_rng(seed).uniform(0.004, 0.06)
        flight = InstrumentedFlight(
            law, TURN_SCENARIO, aircraft, seed, turbulence="moderate", delay=delay
        )
        flight.run(12)
        assert not flight.controller.status & status.HANDBACK_MASK, (seed, law, delay)


def test_an_aileron_that_opposes_the_rudders_roll_is_not_detected_as_reversal():
    flight = InstrumentedFlight(
        {}, TURN_SCENARIO, "aerosonde_2012", 4_000_034, turbulence="moderate"
    )
    flight.run(12)
    assert not flight.controller.status & status.HANDBACK_MASK


def test_handling_on_the_ground_is_not_detected_as_reversal():
    controller = InstrumentedFlight().controller
    samples = create_ground_samples(20, 0.01, motion=0.5, band_hz=(0.1, 0.5))
    record_throttle(controller, samples, AircraftReference(0.0, 0.0, 0.0), 0.01)
    assert not controller.status & status.HANDBACK_MASK


@pytest.mark.parametrize("law", ["irl", "pid", "indi"])
def test_a_reset_in_flight_keeps_the_trim_and_the_throttle(law):
    flight = InstrumentedFlight({"controller": law}, aircraft="aerosonde", turbulence="none")
    trim_command = flight.run(15)["command"][-250:].mean(axis=0)
    flight.controller.reset()
    log = flight.run(2)
    assert abs(trim_command[1]) > 0.1
    assert log["command"][:25].mean(axis=0) == pytest.approx(trim_command, abs=0.02)
    assert np.ptp(log["euler"][:, 1]) < math.radians(0.3)


@pytest.mark.parametrize("law", ["irl", "pid", "indi"])
def test_an_estimator_reset_causes_no_command_step_and_no_turn(law):
    flight, undisturbed_flight = (
        InstrumentedFlight({"controller": law, "yaw_mode": "hold"}, aircraft="aerosonde")
        for _ in range(2)
    )
    yaw_jump, missing_setpoint = euler2quat(0.0, 0.0, 1.0), AircraftReference(*[math.nan] * 3)
    undisturbed_flight.run(6)
    for _ in range(750 + 500):
        undisturbed_flight.step(reference=missing_setpoint)
    heading = undisturbed_flight.plant.get_truth()["yaw"]
    flight.run(6)
    commands_before = np.array([flight.step(reference=missing_setpoint) for _ in range(750)])[-250:]
    flight.controller.handle_estimator_reset()
    commands_after = []
    for _ in range(500):
        sample = flight.read_sensors()
        sample = sample._replace(orientation_frd_to_ned=qmult(yaw_jump, sample[0]))
        commands_after.append(flight.step(sample, missing_setpoint))
    max_deviation = np.abs(commands_after - commands_before.mean(axis=0))[:, :3].max()
    assert max_deviation < 2 * np.ptp(commands_before[:, :3], axis=0).max()
    assert flight.plant.get_truth()["yaw"] == pytest.approx(heading, abs=0.01)
    assert not flight.controller.status & status.HANDBACK_MASK


@pytest.mark.skipif(not REAL_FLIGHT_PATH.exists(), reason="needs the Babyshark flight")
@pytest.mark.parametrize("uses_logged_commands", [False, True])
def test_no_failsafe_triggers_in_a_real_flight(uses_logged_commands):
    with np.load(REAL_FLIGHT_PATH) as archive:
        is_fixed_wing = archive["fixed_wing_mode"]
        log = {name: archive[name][is_fixed_wing] for name in archive}
    controller = AttitudeController(
        {
            "airframe.inertia": [0.7316, 1.0664, 1.6917, 0.1277],
            "airframe.wing_area": 0.6617,
            "airframe.span": 2.5,
            "airframe.chord": 0.242,
            "airframe.surface_limit": 0.44,
            "airframe.cruise_airspeed": 21.0,
            "airframe.control_derivatives": [0.1236, 0, 0, 0, -0.6754, 0, 0, 0, -0.0537],
        }
    )
    intervals = np.diff(log["time"], prepend=log["time"][0] - 0.005)
    columns = (
        *(log[name] for name in ("orientation_frd_to_ned", "rates_frd", "attitude_setpoint")),
        *(0.6125 * log["indicated_airspeed"] ** 2, intervals, log["commands"]),
    )
    rows, statuses = zip(*(column.tolist() for column in columns)), []
    for orientation, rates, setpoint, pressure, dt, command in rows:
        measurement = AircraftMeasurement(orientation, rates, pressure)
        controller.step(measurement, AircraftReference(*setpoint), dt)
        statuses.append(controller.status)
        if uses_logged_commands:
            controller.record["flight"]["surfaces"] = command[:3]
            controller.record["throttle"] = command[3]
    statuses = np.array(statuses)
    assert not (statuses & (status.HANDBACK_MASK | status.AIRSPEED_IMPLAUSIBLE)).any()
    assert not (statuses & status.ON_GROUND)[log["time"] > log["time"][0] + 1.0].any()
