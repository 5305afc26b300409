"""The predictor against SciPy's integration of the model, and its channels against differences."""

import numpy as np
import pytest
from scipy.integrate import solve_ivp
from scipy.spatial.transform import Rotation
from support.adaptive_law import PriorModel, create_record

from irl_control.control.attitude.adaptive.model import DELAY, MAX_DELAY
from irl_control.control.attitude.adaptive.prediction import (
    Prediction,
    predict_body_motion,
    select_euler_channels,
)
from irl_control.control.attitude.flight import PITCH, ROLL, YAW

ATTITUDE = np.array([0.6, 0.4, -1.0])  # roll, pitch and yaw, rad
BODY_MOTION = np.array([[0.8, -2.0, 5.0], [0.5, 1.5, -4.0], [0.4, -1.0, 3.0]])  # ω, ω̇ and ω̈


def compute_down_vector(attitude):
    return Rotation.from_euler("ZYX", attitude[::-1]).inv().apply([0.0, 0.0, 1.0])


def compute_euler_rates(attitude, rates):
    (sin_roll, sin_pitch, _), (cos_roll, cos_pitch, _) = np.sin(attitude), np.cos(attitude)
    rates_per_euler_rate = [
        [1.0, 0.0, -sin_pitch],
        [0.0, cos_roll, sin_roll * cos_pitch],
        [0.0, -sin_roll, cos_roll * cos_pitch],
    ]
    return np.linalg.solve(rates_per_euler_rate, rates)


def compute_surfaces(age):
    """Return the modelled deflections of `age` seconds ago, rad."""
    return 0.1 * np.sin(np.multiply.outer(age, [14.0, 10.0, 8.0]) + [0.5, 2.0, -1.0])


@pytest.mark.parametrize("vehicle", ["aerosonde", "ultra_stick"])
@pytest.mark.parametrize("delay", [0.0, 0.01, 0.06, MAX_DELAY])
def test_the_prediction_integrates_the_model_through_the_pending_commands(vehicle, delay):
    model = PriorModel(vehicle)
    observer, attitude_filter = model.observer, model.law["attitude_filter"]
    state = np.array([0.8, 0.3, -0.2, 2.0, -1.0, 0.5])
    mean_flow, mean_moment = np.array([0.1, -0.1, 0.05]), np.array([0.5, 0.3, -0.2])
    observer["state"][:6], model.weights["servo"][DELAY] = state, delay
    observer["mean_flow"], observer["mean_moment"] = mean_flow, mean_moment
    history = observer["actuators"]["history"]
    ages = 0.002 * np.arange(len(history["interval"]))[::-1]
    history["position"], history["interval"] = compute_surfaces(ages), 0.002
    history["newest_index"] = len(ages) - 1
    observer["actuators"]["surfaces"] = compute_surfaces(0.0)
    orientation = Rotation.from_euler("ZYX", ATTITUDE[::-1])
    attitude_filter["orientation_frd_to_ned"] = orientation.as_quat(scalar_first=True)
    attitude_filter["down_frd"] = compute_down_vector(ATTITUDE)
    prediction = model.law["prediction"]
    predict_body_motion(prediction, observer, attitude_filter, model.weights, model.flight)

    def compute_derivative(time, state):
        surfaces, down_frd = compute_surfaces(delay - time), compute_down_vector(state[6:])
        derivative = model.compute_derivative(state, surfaces, down_frd, mean_flow, mean_moment)
        return np.concatenate([derivative, compute_euler_rates(state[6:], state[:3])])

    final = solve_ivp(compute_derivative, (0.0, delay), [*state, *ATTITUDE], rtol=1e-7).y[:, -1]
    derivative = compute_derivative(delay, final)
    # The free jerk: the acceleration's rate along the motion, with the surfaces held.
    jerk = (compute_derivative(delay, final + 1e-7 * derivative) - derivative)[:3] / 1e-7
    assert prediction["attitude"] == pytest.approx(final[6:], abs=1e-3)
    assert prediction["down_frd"] == pytest.approx(compute_down_vector(final[6:]), abs=1e-3)
    for actual, expected in zip(prediction["body_motion"].T[1:], (final[:3], derivative[:3], jerk)):
        assert actual == pytest.approx(expected, abs=0.03 * np.linalg.norm(expected))


def select_channels(body_motion):
    prediction = create_record(Prediction)
    prediction["attitude"], prediction["down_frd"] = ATTITUDE, compute_down_vector(ATTITUDE)
    prediction["body_motion"][:, 1:] = body_motion
    select_euler_channels(prediction)
    return prediction


def differentiate_attitude(body_motion, step=1e-3):
    """Return each Euler angle and its three derivatives, the last two by central differences."""

    def compute_rates(time, attitude):
        return compute_euler_rates(attitude, body_motion @ [1.0, time, 0.5 * time**2])

    before, after = (
        compute_rates(time, solve_ivp(compute_rates, (0.0, time), ATTITUDE, rtol=1e-12).y[:, -1])
        for time in (-step, step)
    )
    rates = compute_rates(0.0, ATTITUDE)
    jerk = (after - 2.0 * rates + before) / step**2
    return np.transpose([ATTITUDE, rates, (after - before) / (2.0 * step), jerk])


@pytest.mark.parametrize("axis", [ROLL, PITCH, YAW])
@pytest.mark.parametrize("order", range(4))
def test_the_euler_channels_are_the_derivatives_of_the_attitude(axis, order):
    expected = differentiate_attitude(BODY_MOTION)[axis, order]
    actual = select_channels(BODY_MOTION)["channel_motion"][axis, order]
    assert actual == pytest.approx(expected, abs=1e-4)


def test_the_channel_jacobian_is_the_derivative_by_the_body_jerk():
    jerk = differentiate_attitude(BODY_MOTION)[:, 3]
    columns = [
        differentiate_attitude(BODY_MOTION + np.outer(unit, [0, 0, 1]))[:, 3] - jerk
        for unit in np.eye(3)
    ]
    actual = select_channels(BODY_MOTION)["channel_jacobian"]
    assert actual == pytest.approx(np.transpose(columns), abs=1e-4)
