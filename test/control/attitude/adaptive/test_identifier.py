"""The identifier against finite differences, least squares and the plant's true parameters."""

from functools import cache

import numpy as np
import pytest
from support.adaptive_law import LEVEL_DOWN_FRD, PriorModel, create_inertia_matrix
from support.flying import Flight

from irl_control.control.attitude.adaptive.identification import (
    start_identification,
    update_identification,
)
from irl_control.control.attitude.adaptive.model import (
    BACKLASH,
    BACKLASH_INDEX,
    DELAY,
    DELAY_INDEX,
    DERIVATIVE_COUNT,
    LAG,
    LAG_INDEX,
    MODE_RESIDUE,
    RATES,
    UNKNOWN_AXES,
    UNKNOWN_COLUMNS,
    UNKNOWN_COUNT,
)
from irl_control.control.attitude.adaptive.observer import (
    correct_state,
    predict_state,
    start_observer,
)
from irl_control.control.attitude.adaptive.sensitivity import (
    QUADRATURE_DEVIATION,
    RESIDUE_DEVIATION,
    correct_sensitivities,
    propagate_sensitivities,
)
from irl_control.control.attitude.flight import PITCH, ROLL

DT = 0.002  # s
TIMES = DT * np.arange(600)
COMMANDS = 0.03 * (np.sin(np.outer(TIMES, [9, 7, 5])) + np.sin(np.outer(TIMES, [23, 19, 17])))
PERTURBATION = 1e-4  # prior standard deviations
BACKLASH_ANGLE, RESIDUE = 0.01, -0.4 + 0.1j  # rad, and of a roll mode


def create_model(backlash=0.0, residue=0j):
    model = PriorModel()
    model.weights["servo"] = 0.03, 0.0413, backlash
    model.weights["modes"][0] = ROLL, 90.0, residue.real, residue.imag, 0.0
    model.weights["gusts"], model.observer["mode_noise"][0] = 10.0 * np.eye(3), 1e-5
    start_observer(model.observer, LEVEL_DOWN_FRD, model.weights, model.flight)
    start_identification(model.law["identification"], model.weights, model.flight)
    return model


def perturb_unknown(model, index):
    """Add `PERTURBATION` to the unknown `index`."""
    weights, prior = model.weights, model.law["identification"]["prior"]
    if index >= UNKNOWN_COUNT:
        column = MODE_RESIDUE + index - UNKNOWN_COUNT
        weights["modes"][0, column] += (
            PERTURBATION * (RESIDUE_DEVIATION, QUADRATURE_DEVIATION)[index - UNKNOWN_COUNT]
        )
        return
    step = PERTURBATION * prior["standard_deviation"][index]
    if index < DERIVATIVE_COUNT:
        weights["derivatives"][UNKNOWN_AXES[index], UNKNOWN_COLUMNS[index]] += step
    elif index == LAG_INDEX:
        weights["servo"][LAG] *= np.exp(step)
    else:
        weights["servo"][index - DERIVATIVE_COUNT] += step


@cache
def run_nominal_observer(backlash, residue):
    """Return the gyro readings that the observer predicts, and its regressors.

    These readings cause no innovation, so the Kalman gain's derivative, which the regressors omit,
    has no effect.
    """
    model, readings, regressors = create_model(backlash, residue), [], []
    observer, weights, flight = model.observer, model.weights, model.flight
    sensitivities = model.law["identification"]["sensitivities"]
    deviation = model.law["identification"]["prior"]["standard_deviation"]
    for command in COMMANDS:
        flight["surfaces"] = command
        predict_state(observer, LEVEL_DOWN_FRD, weights, flight, DT)
        propagate_sensitivities(sensitivities, deviation, observer, weights, flight, DT)
        p, q, r, _, _, _, mode_rate = observer["state"][:7].tolist()
        readings.append((p + mode_rate, q, r))
        correct_state(observer, readings[-1], weights, flight, DT)
        correct_sensitivities(sensitivities, observer, weights)
        regressors.append(sensitivities["regressors"].copy())
    return readings, np.array(regressors)


def compute_regressors(index, backlash=0.0, residue=0j):
    """Return the regressors of the unknown `index`, and their values by finite differences."""
    readings, regressors = run_nominal_observer(backlash, residue)
    model, innovations = create_model(backlash, residue), []
    observer, weights, flight = model.observer, model.weights, model.flight
    perturb_unknown(model, index)
    for command, reading in zip(COMMANDS, readings):
        flight["surfaces"] = command
        predict_state(observer, LEVEL_DOWN_FRD, weights, flight, DT)
        correct_state(observer, reading, weights, flight, DT)
        innovations.append(observer["innovation"].copy())
    return regressors[:, :, index].ravel(), -np.ravel(innovations) / PERTURBATION


@pytest.mark.parametrize("index", [*range(DERIVATIVE_COUNT), UNKNOWN_COUNT, UNKNOWN_COUNT + 1])
def test_the_regressors_of_the_derivatives_and_the_residue_match_finite_differences(index):
    actual, expected = compute_regressors(index, BACKLASH_ANGLE, RESIDUE)
    # The sensitivities omit the gyroscopic terms, the mean flow, and terms of second order in DT.
    assert np.linalg.norm(actual - expected) < 0.03 * np.linalg.norm(expected)


@pytest.mark.parametrize("index", [LAG_INDEX, DELAY_INDEX])
def test_the_regressors_of_a_linear_servo_match_finite_differences(index):
    actual, expected = compute_regressors(index)
    assert np.linalg.norm(actual - expected) < 0.05 * np.linalg.norm(expected)


@pytest.mark.parametrize("index", [LAG_INDEX, DELAY_INDEX, BACKLASH_INDEX])
def test_with_backlash_and_a_mode_the_servo_regressors_correlate_with_finite_differences(index):
    """They omit the servo's effect on the mode, and smooth each reversal over `CONTACT_TRAVEL`.

    Their error is then about 70 %, so this checks only that a step reduces the prediction error.
    """
    actual, expected = compute_regressors(index, BACKLASH_ANGLE, RESIDUE)
    assert np.corrcoef(actual, expected)[0, 1] > 0.65
    assert 0.5 < np.linalg.norm(actual) / np.linalg.norm(expected) < 2.0


def test_an_update_is_the_regularised_least_squares_solution():
    model, generator = create_model(BACKLASH_ANGLE), np.random.default_rng(0)
    model.weights["delay_deviation"] = 0.0  # an unknown delay freezes the gains
    state, observer, count = model.law["identification"], model.observer, UNKNOWN_COUNT + 2
    regressors, variances = generator.normal(size=(3, count)), np.array([0.5, 1.0, 2.0])
    innovations = np.array([0.02, -0.03, 0.01])  # too small for any of the step limits
    state["sensitivities"]["regressors"][:, :count] = regressors
    observer["innovation"], observer["innovation_variance"] = innovations, variances
    information = np.linalg.inv(state["covariance"][:count, :count])
    expected_covariance = np.linalg.inv(information + regressors.T / variances @ regressors)
    expected_step = expected_covariance @ regressors.T @ (innovations / variances)
    initial = model.weights["derivatives"].copy()
    update_identification(state, observer, model.record, 1.0, DT)
    assert state["covariance"][:count, :count] == pytest.approx(expected_covariance, abs=1e-12)
    assert state["increment"][:count] == pytest.approx(expected_step, abs=1e-12)
    change = (model.weights["derivatives"] - initial)[UNKNOWN_AXES, UNKNOWN_COLUMNS]
    expected_change = expected_step[:UNKNOWN_COUNT] * state["prior"]["standard_deviation"]
    assert change == pytest.approx(expected_change[:DERIVATIVE_COUNT], abs=1e-12)


def compute_true_derivatives(vehicle):
    """Return the diagonals of G and A at cruise, from the plant's aerodynamic coefficients."""
    airspeed = vehicle["cruise_airspeed"]
    lengths = np.array([vehicle["span"], vehicle["chord"], vehicle["span"]])
    moments = 0.5 * vehicle["air_density"] * airspeed**2 * vehicle["wing_area"] * lengths
    scale = np.linalg.solve(create_inertia_matrix(vehicle["inertia"]), np.diag(moments))
    terms = ("aileron", "elevator", "rudder", "roll_rate", "pitch_rate", "yaw_rate")
    coefficients = [
        [vehicle.get(f"{axis}.{term}", 0.0) for term in terms] for axis in ("roll", "pitch", "yaw")
    ]
    derivatives = scale @ coefficients
    return np.diag(derivatives), np.diag(derivatives[:, 3:]) * lengths / (2.0 * airspeed)


@pytest.mark.parametrize("vehicle", ["aerosonde", "ultra_stick"])
@pytest.mark.parametrize("scale", [0.6, 1.5])
def test_the_derivatives_converge_to_those_of_the_plant(vehicle, scale):
    flight = Flight({}, vehicle=vehicle, **{"fault.effectiveness": [scale] * 3})
    flight.run(120)
    effectiveness, damping = compute_true_derivatives(flight.plant.vehicle)
    derivatives = flight.controller.get_weights()["derivatives"]
    # The nominal values are 67 % too high or 33 % too low, and the leakage retains a part of that.
    assert np.diag(derivatives) == pytest.approx(scale * effectiveness, rel=0.2)
    assert derivatives[ROLL, RATES + ROLL] == pytest.approx(damping[ROLL], rel=0.2)


BIASED_BY_GUSTS = pytest.mark.xfail(strict=True, reason="gusts bias the pitch damping towards 0")


@pytest.mark.parametrize("turbulence", ["none", pytest.param("light", marks=BIASED_BY_GUSTS)])
def test_the_pitch_damping_converges_to_that_of_the_plant(turbulence):
    flight = Flight({}, turbulence=turbulence)
    flight.run(60)
    expected = compute_true_derivatives(flight.plant.vehicle)[1][PITCH]
    derivatives = flight.controller.get_weights()["derivatives"]
    assert derivatives[PITCH, RATES + PITCH] == pytest.approx(expected, rel=0.2)


@pytest.mark.parametrize("vehicle", ["aerosonde", "ultra_stick"])
@pytest.mark.parametrize(("lag", "delay"), [(0.015, 0.02), (0.06, 0.04), (0.02, 0.1)])
def test_the_lag_and_the_delay_converge_to_those_of_the_plant(vehicle, lag, delay):
    flight = Flight({}, vehicle=vehicle, delay=delay, **{"servo.lag": lag})
    flight.run(60)
    servo = flight.controller.get_weights()["servo"]
    assert servo[DELAY] == pytest.approx(delay, abs=flight.dt)
    assert servo[LAG] == pytest.approx(lag, rel=0.25)


@pytest.mark.parametrize("vehicle", ["aerosonde", "ultra_stick"])
@pytest.mark.parametrize("backlash_deg", [0.0, 0.5, 1.0])
def test_the_backlash_converges_to_that_of_the_plant(vehicle, backlash_deg):
    flight = Flight({}, vehicle=vehicle, delay=0.03, **{"servo.backlash_deg": backlash_deg})
    flight.run(60)
    backlash = flight.controller.get_weights()["servo"][BACKLASH]
    assert np.degrees(backlash) == pytest.approx(backlash_deg, abs=0.15)


def test_the_covariance_stays_positive_definite_while_unknowns_are_held():
    flight = Flight({}, vehicle="ultra_stick")
    covariance = flight.controller.record["self_tuning"]["identification"]["covariance"][0]
    for name in ("learning.servo", "learning.airframe") * 2:
        flight.run(2.0)
        flight.controller.set_parameters({name: False})
        flight.run(10.0)
        assert np.linalg.eigvalsh(covariance)[0] > 0.0
        flight.controller.set_parameters({name: True})
