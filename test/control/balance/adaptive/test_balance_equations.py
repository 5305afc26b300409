"""The default balance law's equations, against SciPy's solutions and finite differences."""

import numpy as np
import pytest
from scipy.linalg import expm, solve_discrete_are

from irl_control.control.balance.adaptive import (
    command_history,
    feedback,
    observer,
    odometry_filter,
)
from irl_control.control.balance.adaptive.dynamics import (
    MODE_DAMPING,
    advance_response,
    compute_transition,
)
from irl_control.control.balance.adaptive.kinematics import KinematicsState
from irl_control.control.balance.adaptive.model import (
    RobotModel,
    compute_typical_lean,
    compute_typical_lean_slope,
)
from irl_control.jit import jit
from irl_control.records import create_dtype

RADIUS = 0.05  # m


def create_record(record_type):
    return np.zeros(1, create_dtype(record_type))[0]


def sample_model(generator, **values):
    model = create_record(RobotModel)
    model["inertia"] = 10 ** generator.uniform(-3.3, -1.7)
    model["gravity"] = model["inertia"] * generator.uniform(30.0, 200.0)
    model["back_emf"] = generator.choice([0.0, generator.uniform(0.2, 1.0)])
    model["delay"] = generator.uniform(0.005, 0.03)
    model["mode_compliance"] = generator.uniform(50.0, 150.0) ** -2
    model["height"] = generator.uniform(0.03, 0.5)
    model["lean_acceleration"] = generator.uniform(3.0, 9.0)
    for name, value in values.items():
        model[name] = value
    return model


def create_system(model):
    """Return x' = A x for x = θ, θ', position, speed, η, η' and the constant command."""
    system, frequency = np.zeros((7, 7)), model["mode_compliance"] ** -0.5
    damping = model["back_emf"] * (model["height"] + RADIUS)
    system[0, 1] = system[2, 3] = system[4, 5] = 1.0
    system[1, [0, 1, 3, 6]] = model["gravity"], -damping, model["back_emf"], -1.0
    system[1] /= model["inertia"]
    system[2, 1], system[3, 0] = -model["height"], model["lean_acceleration"]
    system[5] = -system[1]
    system[5, 4:6] = -(frequency**2), -2.0 * MODE_DAMPING * frequency
    return system


@jit
def step_response(model, state, torque, dt, step_count):
    transition = compute_transition(model, RADIUS, dt)
    for _ in range(step_count):
        state = advance_response(transition, state, torque)
    return state


@pytest.mark.parametrize("seed", range(10))
def test_the_response_matches_the_matrix_exponential(seed):
    model = sample_model(np.random.default_rng(seed), gravity=0.0, lean_acceleration=0.0)
    start = np.array([0.0, 0.3, 0.0, 0.0, 0.002, -0.2, -0.05])
    expected = (expm(0.05 * create_system(model)) @ start)[[1, 4, 5]]
    rate, deflection, deflection_rate = step_response(model, (0.3, 0.002, -0.2), 0.05, 0.001, 50)
    assert rate == pytest.approx(expected[0], rel=1e-3)
    frequency = model["mode_compliance"] ** -0.5
    error = np.hypot(frequency * (deflection - expected[1]), deflection_rate - expected[2])
    # The step leaves out the mode's phase shift of ζ = 0.05 rad.
    assert error < 0.1 * (0.3 + np.hypot(frequency * expected[1], expected[2]))


def test_the_observers_gain_is_the_solution_of_the_riccati_equation():
    generator, dt, bandwidth = np.random.default_rng(0), 0.004, 25.0
    history, kinematics, odometry = map(
        create_record,
        (command_history.CommandHistory, KinematicsState, odometry_filter.OdometryFilterState),
    )
    for _ in range(10):
        model, state = sample_model(generator), create_record(observer.ObserverState)
        state["measurement_row"] = row = np.array([1.0, 0.0, 1.0])
        for _ in range(2000):
            observer.update_observer(
                state, model, history, kinematics, odometry, RADIUS, bandwidth, dt
            )
        transition = np.transpose([step_response(model, tuple(x), 0.0, dt, 1) for x in np.eye(3)])
        torque_noise = observer.RATE_BANDWIDTH_RATIO * bandwidth * model["inertia"]
        torque_noise += model["back_emf"] * (model["height"] + RADIUS)
        noise = np.array(step_response(model, (0.0, 0.0, 0.0), torque_noise / dt**0.5, dt, 1))
        covariance = solve_discrete_are(transition.T, row[:, None], np.outer(noise, noise), 1 / dt)
        expected = covariance @ row / (row @ covariance @ row + 1 / dt)
        assert state["gains"] == pytest.approx(expected, rel=1e-3, abs=1e-6)


@jit
def predict_with_command(state, model, history, odometry, command, dt):
    command_history.restart_history(history, (command, command, 0.0, 0.0))
    return observer.predict_state(state, model, history, odometry, RADIUS, command, dt)[:]


@pytest.mark.parametrize("seed", range(10))
def test_the_prediction_matches_the_matrix_exponential(seed):
    model, dt = sample_model(np.random.default_rng(seed)), 0.005
    state = create_record(observer.ObserverState)
    odometry = create_record(odometry_filter.OdometryFilterState)
    history = create_record(command_history.CommandHistory)
    start = np.array([0.05, 0.4, 1.0, 0.2, 0.0, 0.0, 30.0 * model["inertia"]])
    state["state"][0] = start[1]
    indices = [odometry_filter.TILT, odometry_filter.POSITION, odometry_filter.SPEED]
    odometry["state"][indices] = start[[0, 2, 3]]
    predicted = predict_with_command(state, model, history, odometry, start[6], dt)
    horizon = model["delay"] + observer.LEAD_FRACTION * dt
    change = (expm(horizon * create_system(model)) @ start - start)[:4]
    assert np.subtract(predicted[:4], start[:4]) == pytest.approx(change, rel=0.08, abs=3e-4)


@jit
def compute_acceleration(model, bandwidth, tilt, rate, position, speed):
    gains = feedback.compute_gains(bandwidth, (model.lean_acceleration / model.height) ** 0.5, 0.0)
    state = observer.PredictedState(tilt, rate, position, speed, 0.0)
    target = feedback.Target(0.0, 0.0, 0.0)
    lean = feedback.compute_desired_lean(model, gains, state, target, 0.0, 1e3)
    desired_rate = feedback.compute_desired_rate(gains, lean - tilt, 1e3)
    return feedback.compute_desired_acceleration(model, gains, state, desired_rate, 1e3)


@pytest.mark.parametrize("seed", range(10))
def test_the_feedback_places_both_pairs_of_poles(seed):
    generator = np.random.default_rng(seed)
    model, bandwidth = sample_model(generator), generator.uniform(10.0, 50.0)
    system = create_system(model)[:4, :4]
    system[1] = [compute_acceleration(model, bandwidth, *x) / 1e-5 for x in 1e-5 * np.eye(4)]
    slow = feedback.SLOW_ZERO_RATIO * (model["lean_acceleration"] / model["height"]) ** 0.5
    expected = np.polymul(
        [1.0, 2.0 * feedback.FAST_DAMPING * bandwidth, bandwidth**2],
        [1.0, 2.0 * feedback.SLOW_DAMPING * slow, slow**2],
    )
    assert np.poly(system) == pytest.approx(expected, rel=1e-6)


@jit
def propagate_odometry(state, gyro_rate, dt):
    rate = gyro_rate - state[odometry_filter.GYRO_BIAS]
    tilt = state[odometry_filter.TILT] + 0.5 * dt * rate
    odometry_filter.propagate_state(state, RADIUS, tilt, rate, dt)
    return tilt, rate


@pytest.mark.parametrize("seed", range(5))
def test_the_odometry_filters_jacobian_matches_finite_differences(seed):
    generator, dt, gyro_rate = np.random.default_rng(seed), 0.005, 1.5
    model, start = sample_model(generator), generator.uniform(-0.2, 0.2, 10)
    height = start[odometry_filter.HEIGHT] = model["height"]
    start[odometry_filter.LEAN] = model["lean_acceleration"] - compute_typical_lean(height, RADIUS)
    tilt, rate = propagate_odometry(start.copy(), gyro_rate, dt)
    slope = compute_typical_lean_slope(height, RADIUS)
    for direction in np.eye(len(start)):
        high, low = start + 1e-6 * direction, start - 1e-6 * direction
        for state in (high, low):
            propagate_odometry(state, gyro_rate, dt)
        odometry_filter.propagate_error(direction, model, slope, tilt, rate, dt)
        # The Jacobian leaves out the bias's effect on the step's mean tilt: g dt² / 2.
        assert direction == pytest.approx((high - low) / 2e-6, abs=1.3e-4)
