"""The default law's observer against SciPy's solutions of its documented equations."""

import numpy as np
import pytest
from scipy import linalg, signal
from scipy.integrate import solve_ivp
from support.adaptive_law import LEVEL_DOWN_FRD, SPEED_RATIO, PriorModel

from irl_control.control.attitude.adaptive.model import WASHOUT_BANDWIDTH
from irl_control.control.attitude.adaptive.observer import (
    BANDWIDTH_RANGE,
    MODE_DAMPING,
    MODE_ROW,
    TONE_DECAY_RATE,
    correct_state,
    predict_state,
    start_observer,
)
from irl_control.control.attitude.flight import PITCH, ROLL

DT = 0.002  # s
ROLL_MODE = (ROLL, 110.0, -0.5, 0.0, 0.0)  # a row of `weights.modes`
PITCH_TONE = (PITCH, 400.0, 0.0, 0.0, 1.0)
MODE_NOISE = 1e-4  # (rad/s)² / s


def create_model(modes=()):
    model = PriorModel()
    model.weights["gusts"] = [[40.0, 5.0, -8.0], [5.0, 20.0, 0.0], [-8.0, 0.0, 6.0]]
    model.weights["gyro_noise"] = 1e-6, 2e-6, 4e-6
    for index, mode in enumerate(modes):
        model.weights["modes"][index], model.observer["mode_noise"][index] = mode, MODE_NOISE
    start_observer(model.observer, LEVEL_DOWN_FRD, model.weights, model.flight)
    return model


def run_prediction(model):
    predict_state(model.observer, LEVEL_DOWN_FRD, model.weights, model.flight, DT)


def run_correction(model, rates):
    correct_state(model.observer, tuple(map(float, rates)), model.weights, model.flight, DT)


def solve_kalman_filter(model, modes):
    """Return the stationary gain and posterior covariance of the exactly discretised model."""

    def compute_derivative(state):
        return model.compute_derivative(state, np.zeros(3), LEVEL_DOWN_FRD, 0.0, 0.0)

    # The model is quadratic, so central differences are its exact Jacobian at rest.
    columns = [0.5 * (compute_derivative(unit) - compute_derivative(-unit)) for unit in np.eye(6)]
    min_density = BANDWIDTH_RANGE[0] ** 4 * model.weights["gyro_noise"] / SPEED_RATIO**4
    drifts = [np.transpose(columns)]
    densities = [np.zeros((3, 3)), model.weights["gusts"] + np.diag(min_density)]
    output = np.eye(3, MODE_ROW + 2 * len(modes))
    for index, (axis, frequency, _, _, is_tone) in enumerate(modes):
        decay_rate = TONE_DECAY_RATE if is_tone else MODE_DAMPING * frequency
        drifts.append([[-decay_rate, -frequency], [frequency, -decay_rate]])
        densities.append(MODE_NOISE * np.eye(2))
        output[axis, MODE_ROW + 2 * index] = 1.0
    transition = linalg.expm(DT * linalg.block_diag(*drifts))
    process_noise = transition @ (DT * linalg.block_diag(*densities)) @ transition.T
    noise = np.diag(model.weights["gyro_noise"]) / DT
    prior = linalg.solve_discrete_are(transition.T, output.T, process_noise, noise)
    gain = prior @ output.T @ np.linalg.inv(output @ prior @ output.T + noise)
    return gain, prior - gain @ output @ prior


@pytest.mark.parametrize("modes", [(), (ROLL_MODE, PITCH_TONE)], ids=["rigid", "resonators"])
def test_the_covariance_and_the_gain_solve_the_discrete_riccati_equation(modes):
    model = create_model(modes)
    for _ in range(2000):
        run_prediction(model)
        run_correction(model, np.zeros(3))
    expected_gain, expected_covariance = solve_kalman_filter(model, modes)
    count, deviations = len(expected_gain), np.sqrt(np.diag(expected_covariance))
    # The observer's transition matrix is of first order in DT, hence 2 %.
    error = model.observer["covariance"][:count, :count] - expected_covariance
    assert np.abs(error / np.outer(deviations, deviations)).max() < 0.02
    run_prediction(model)
    for axis in range(3):
        observer = model.observer.copy()
        correct_state(observer, tuple(1e-3 * np.eye(3)[axis]), model.weights, model.flight, DT)
        expected = expected_gain[:, axis] / deviations
        actual = observer["state"][:count] / 1e-3 / deviations
        assert actual == pytest.approx(expected, abs=0.02 * np.abs(expected).max())


def test_the_prediction_integrates_the_model_through_the_servo_lag_and_the_delay():
    model, command, lag, delay = create_model(), np.array([0.15, -0.1, 0.1]), 0.04, 0.031
    model.weights["servo"], model.flight["surfaces"] = (lag, delay, 0.0), command

    def compute_derivative(time, state):
        surfaces = command * -np.expm1(-max(time - delay, 0.0) / lag)
        rates, moment, mean_flow, mean_moment = state.reshape(4, 3)
        return [
            *model.compute_derivative(state, surfaces, LEVEL_DOWN_FRD, mean_flow, mean_moment),
            *WASHOUT_BANDWIDTH * (model.compute_flow(rates, LEVEL_DOWN_FRD) - mean_flow),
            *WASHOUT_BANDWIDTH * (moment - mean_moment),
        ]

    times, states = DT * np.arange(1, 501), []
    initial = [*np.zeros(6), *model.compute_flow(np.zeros(3), LEVEL_DOWN_FRD), *np.zeros(3)]
    expected = solve_ivp(compute_derivative, (0, times[-1]), initial, t_eval=times, rtol=1e-7).y
    for _ in times:
        run_prediction(model)
        states.append(model.observer["state"][:6].copy())
    errors = np.abs(np.transpose(states) - expected[:6]).max(axis=1)
    assert (errors / np.abs(expected[:6]).max(axis=1)).max() < 0.02


@pytest.mark.parametrize("frequency", [60.0, 200.0])
def test_a_resonator_responds_to_its_surface_like_a_second_order_mode(frequency):
    residue, surfaces, mode_rates = -0.5, [0.0], [0.0]
    model = create_model([(ROLL, frequency, residue, 0.0, 0.0)])
    model.flight["surfaces"][ROLL] = 0.05
    for _ in range(250):
        run_prediction(model)
        surfaces.append(model.observer["surfaces"][ROLL])
        mode_rates.append(model.observer["state"][MODE_ROW])
    gain = residue * SPEED_RATIO**2 * model.flight["effectiveness"][ROLL, ROLL]
    mode = ([gain, 0.0], [1.0, 2.0 * MODE_DAMPING * frequency, frequency**2])
    expected = signal.lsim(mode, surfaces, DT * np.arange(len(surfaces)))[1]
    # The observer's forcing neglects ζ beside j, which is a phase error of ζ rad.
    assert mode_rates == pytest.approx(expected, abs=1.5 * MODE_DAMPING * np.abs(expected).max())


def test_a_resonator_keeps_a_tone_out_of_the_estimated_rate():
    amplitudes = []
    for modes in ((), (PITCH_TONE,)):
        model, rates = create_model(modes), []
        for index in range(1000):
            run_prediction(model)
            run_correction(model, (0.0, 0.003 * np.sin(PITCH_TONE[1] * DT * index), 0.0))
            rates.append(model.observer["state"][PITCH])
        amplitudes.append(np.std(rates[500:]))
    assert amplitudes[1] < 0.25 * amplitudes[0]
