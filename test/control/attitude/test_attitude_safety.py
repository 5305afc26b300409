"""The attitude controller's limits and failsafes, under invalid inputs and parameters."""

import json
import math
import re
import textwrap

import numpy as np
import pytest
from support.flying import LAW_OVERRIDES, PAPER_LAW, Flight
from support.fuzzing import (
    assert_valid_weights_and_signals,
    corrupt_values,
    draw_parameter_overrides,
    draw_valid_value,
)
from transforms3d.euler import euler2quat

from irl_control.control import status
from irl_control.control.attitude.controller import AttitudeController
from irl_control.errors import ParameterError, WeightsError
from irl_control.signals import AircraftMeasurement, AircraftReference

PARAMETERS = AttitudeController.PARAMETERS
each_law = pytest.mark.parametrize("law", LAW_OVERRIDES.values(), ids=LAW_OVERRIDES)


def create_flight(law, **options):
    """Return a flight of `law`; the paper's law gets the paper's scenario."""
    return Flight(law, "paper", **options) if law == PAPER_LAW else Flight(law, **options)


def step_with_faults(flight, rng, fault_probability):
    """Step with possibly corrupt inputs, and assert that the command is within its limits."""
    inputs = [*flight.plant.sense(), flight.plant.get_setpoint(), flight.dt]
    values = corrupt_values(inputs, rng, fault_probability)
    sample = AircraftMeasurement(values[:4], values[4:7], values[7], values[8:11], values[11])
    *surfaces, throttle = flight.step(sample, AircraftReference(*values[12:15]), values[15])
    assert np.abs(surfaces).max() <= flight.controller.values["airframe.surface_limit"]
    assert 0.0 <= throttle <= 1.0


@each_law
@pytest.mark.parametrize("fault_probability", [0.02, 0.3, 1.0])
def test_commands_and_weights_stay_in_bounds_under_sensor_faults(law, fault_probability):
    for seed in range(4):
        flight, rng = create_flight(law, seed=seed), np.random.default_rng(seed)
        flight.run(2)
        for _ in range(400):
            step_with_faults(flight, rng, fault_probability)
        assert_valid_weights_and_signals(flight.controller)


def test_a_thousand_random_parameter_sets_are_rejected_or_safe():
    rng, rejected_count = np.random.default_rng(0), 0
    matrix_names = ("airframe.inertia", "airframe.control_derivatives")
    for _ in range(1000):
        values = draw_parameter_overrides(PARAMETERS, rng)
        if rng.random() < 0.9:  # random values of these two are rarely valid
            values = {name: value for name, value in values.items() if name not in matrix_names}
        try:
            flight = Flight(values)
        except ParameterError:
            rejected_count += 1
            continue
        limit = flight.controller.values["airframe.surface_limit"]
        assert np.abs(flight.run(1)["command"][:, :3]).max() <= limit
        for _ in range(5):
            step_with_faults(flight, rng, 0.5)
        assert_valid_weights_and_signals(flight.controller)
    assert 150 < rejected_count < 500


@each_law
def test_every_live_parameter_change_is_bumpless(law):
    flight, rng = create_flight(law), np.random.default_rng(1)
    last_command = flight.run(1.3)["command"][-1]  # during a roll
    state, values = flight.controller.get_state(), flight.controller.values
    plant_record = flight.plant.record.copy()
    max_step = np.abs(flight.step() - last_command) + 0.01
    changes = [{"controller": name} for name in PARAMETERS["controller"].choices]
    for parameter in PARAMETERS:
        if parameter.live and parameter.name != "airframe.surface_limit":
            changes += [{parameter.name: draw_valid_value(parameter, rng)} for _ in range(2)]
    for change in changes:
        flight.controller, flight.plant.record[...] = AttitudeController(values), plant_record
        flight.controller.restore_state(state)
        flight.controller.set_parameters(change)
        assert (np.abs(flight.step() - last_command) <= max_step).all(), change


def test_the_controller_can_be_switched_in_flight():
    flight = Flight({})
    for name in ("irl", "pid", "indi", "irl", "indi", "pid", "irl", "irl"):
        flight.controller.set_parameters({"controller": name})
        log = flight.run(3)
        assert np.abs(log["euler"][:, 0]).max() < math.radians(32)
    assert flight.measure_rms_error() < 0.1


@each_law
def test_an_unnormalised_quaternion_gives_the_same_command(law):
    flight, scaled_flight = create_flight(law), create_flight(law)
    for _ in range(100):
        sample = scaled_flight.plant.sense()
        scaled = sample._replace(orientation_frd_to_ned=-4 * np.array(sample[0]))
        assert scaled_flight.step(scaled) == pytest.approx(flight.step(), abs=1e-9)


@each_law
def test_stale_sensors_hold_the_command_and_then_centre_it_after_250_ms(law):
    flight = create_flight(law)
    flight.run(1.3)
    held_command, initial_weights = flight.step(), flight.get_weight_vector()
    invalid_sample = flight.plant.sense()._replace(orientation_frd_to_ned=(0, 0, 0, 0))
    assert (flight.step(invalid_sample) == held_command).all()
    assert flight.controller.status & status.SENSOR_INVALID
    commands = [flight.step(invalid_sample) for _ in range(round(0.25 / flight.dt))]
    assert not commands[-1].any() and flight.controller.status & status.SENSOR_STALE
    assert (flight.get_weight_vector() == initial_weights).all()
    flight.run(3.5)
    assert not flight.plant.is_lost and not flight.controller.status


@pytest.mark.parametrize("law", ["irl", "pid", "indi"])
def test_a_stale_setpoint_levels_the_wings(law):
    flight = Flight({"controller": law, "failsafe.pitch": 0.05}, {"setpoint_deg": [30, -3, 0]})
    flight.run(3)
    for _ in range(750):
        flight.step(reference=AircraftReference(math.nan, math.nan, math.nan))
    truth = flight.plant.get_truth()
    assert (truth["roll"], truth["pitch"]) == pytest.approx((0, 0.05), abs=0.01)
    assert flight.controller.status & status.SETPOINT_STALE


@pytest.mark.parametrize("reading", [math.nan, -200.0, 0.0, 390.0, 1e9])
def test_tracking_continues_with_an_invalid_airspeed(reading):
    flight = Flight({})
    flight.run(12)
    for _ in range(2200):
        command = flight.step(flight.plant.sense()._replace(dynamic_pressure=reading))
    assert flight.controller.status & status.AIRSPEED_INVALID and 0.1 < command[3] < 0.9
    truth = flight.plant.get_truth()
    assert np.degrees([truth["roll"], truth["pitch"]]) == pytest.approx([-30, -5], abs=0.3)


@pytest.mark.parametrize("law", [{}, PAPER_LAW], ids=["default", "paper"])
def test_on_the_ground_the_throttle_is_closed_and_nothing_is_learned(law):
    controller, rng = Flight(law).controller, np.random.default_rng(0)
    initial = {name: view.copy() for name, view in controller.get_weights().items()}
    for _ in range(2500):
        sample = AircraftMeasurement((1, 0.02, 0.03, 0), rng.normal(0, 0.005, 3), rng.normal(2, 1))
        assert controller.step(sample, AircraftReference(0, 0, 0), 0.004).throttle == 0
    assert controller.status & status.ON_GROUND and controller.status & status.LEARNING_PAUSED
    assert all((view == initial[name]).all() for name, view in controller.get_weights().items())


def test_learning_pauses_while_a_surface_is_at_its_limit():
    """The bandwidth and the notches go on adapting, and a saturated rudder pauses nothing."""
    flight, saturated_count = Flight({}, **{"servo.limit_deg": 10.0}), 0
    weights, command = flight.controller.get_weights(), np.zeros(4)
    for _ in range(2000):
        is_saturated = np.abs(command[:2]).max() >= math.radians(10.0)
        last_weights = {name: weights[name].copy() for name in ("derivatives", "gusts")}
        command = flight.step()
        saturated_count += is_saturated
        for name, values in last_weights.items():
            assert not is_saturated or (weights[name] == values).all()
    assert saturated_count > 50 and not flight.plant.is_lost


@each_law
def test_the_emergency_stop_latches_through_a_reset(law):
    flight = create_flight(law)
    flight.run(1)
    flight.controller.set_emergency_stop(True)
    assert not flight.step().any()
    flight.controller.reset()
    assert not flight.run(0.05)["command"].any()
    assert flight.controller.status & status.EMERGENCY_STOP
    flight.controller.set_emergency_stop(False)
    assert flight.run(3)["command"].any() and not flight.plant.is_lost


@pytest.mark.parametrize("law", [{}, PAPER_LAW], ids=["default", "paper"])
@pytest.mark.parametrize("start_time", [0.0, 12.0])
def test_the_supervisor_recovers_from_an_extreme_learning_rate(law, start_time):
    rolled_back_count = 0
    for seed in range(5):
        flight = Flight(law | {"yaw_mode": "coordinated"}, seed=seed)
        flight.run(start_time)
        flight.controller.set_parameters({"learning.rate": 1e6})
        flight.run(48)
        rolled_back_count += flight.rollback_count > 0
        assert flight.measure_rms_error() < (10 if law else 0.2)
    assert rolled_back_count >= 4


def test_oscillation_before_a_handover_causes_no_rollback():
    flight = Flight({})
    flight.run(12)  # a cold start has too little gain to swing
    flight.controller.set_parameters({"learning.enabled": False})
    swing_counts = flight.controller.record["supervisor"]["swing_count"]
    for step in range(2000):
        if swing_counts.max() >= 5:
            break
        roll = 20.0 * flight.dt * (1.0 - math.cos(0.1 * step))
        sample = flight.plant.sense()._replace(
            orientation_frd_to_ned=euler2quat(roll, 0.0, 0.0),
            rates_frd=(2.0 * math.sin(0.1 * step), 0.0, 0.0),
            dynamic_pressure=390.0 + step % 2,
        )
        flight.controller.step(sample, flight.plant.get_setpoint(), flight.dt)
    assert swing_counts.max() >= 5
    flight.controller.set_parameters({"learning.enabled": True})
    flight.controller.reset()
    flight.run(3)
    assert flight.rollback_count == 0


@pytest.mark.parametrize(
    ("name", "value"), [("servo", 5.0), ("derivatives", 0.0), ("critic", -1.0), ("gusts", -1.0)]
)
def test_weights_that_learning_cannot_reach_are_rejected(name, value):
    flight = Flight({})
    flight.run(2)
    initial_weights, weights = flight.get_weight_vector(), flight.controller.get_weights()
    with pytest.raises(WeightsError, match=name):
        flight.controller.load_weights(weights | {name: np.full_like(weights[name], value)})
    assert (flight.get_weight_vector() == initial_weights).all()


@pytest.mark.parametrize(
    ("name", "index", "value", "expected_message"),
    [
        ("servo", 0, 5.0, "weights['servo'][0] = 5 is outside [0.0015, 0.25]"),
        ("uncertainty", 3, -0.5, "weights['uncertainty'][3] = -0.5 is outside [0, 1.25]"),
        ("critic", (1, 5), -2.0, "weights['critic'][1, 5] = -2 must be above 0"),
    ],
)
def test_a_weights_error_names_the_element_and_its_limits(name, index, value, expected_message):
    controller = Flight({}).controller
    weights = {key: view.copy() for key, view in controller.get_weights().items()}
    weights[name][index] = value
    with pytest.raises(WeightsError, match=re.escape(expected_message)):
        controller.load_weights(weights)


def test_the_example_in_the_docstring_commands_a_roll_to_the_right():
    types = (AttitudeController, AircraftMeasurement, AircraftReference)
    namespace = {cls.__name__: cls for cls in types}
    exec(textwrap.dedent(AttitudeController.__doc__.partition("Example:")[2]), namespace)
    assert namespace["command"].aileron > 0.0 and namespace["command"].throttle > 0.0
    assert namespace["controller"].status == 0


@each_law
def test_a_restored_state_continues_exactly(law):
    flight = create_flight(law)
    flight.run(0.9)
    restored = AttitudeController(flight.controller.values)
    restored.restore_state(json.loads(json.dumps(flight.controller.get_state())))
    for _ in range(500):
        expected = restored.step(flight.plant.sense(), flight.plant.get_setpoint(), flight.dt)
        assert (flight.step() == expected).all()
