"""The default law's critics, one for each axis, trained by policy iteration on the model.

The state is the angle error e and its two derivatives, and the input u the jerk that the surfaces'
motion causes. With the axis' damping d and stiffness k, and the bandwidth ω,

    d³e/dt³ = k ė + d ë + u,    cost = ∫ exp(-γt) (ω⁶ e² + ρ ω⁴ ė² + u²) dt

where γ is `critic.discount` and ρ is `critic.rate_weight`. Each iteration simulates six intervals,
adds what measured intervals show beyond them (experience.py), and solves the Bellman equation (20b)
by least squares. Time is in units of 1 / `UNIT_FREQUENCY`, which keeps the weights near 1.
"""

from typing import Annotated

import numpy as np

from irl_control.arithmetic import store_values
from irl_control.control.attitude.adaptive.experience import step_error_model
from irl_control.control.attitude.adaptive.planner import limit_errors
from irl_control.control.attitude.flight import AttitudeSettings
from irl_control.jit import jit, jit_inline
from irl_control.learning.critic_law import CriticState, act, create_critic_dtype
from irl_control.learning.features import QuadraticFeatures, compute_quadratic_features
from irl_control.learning.least_squares import (
    ExperienceBatch,
    create_experience_dtype,
    evaluate_policy,
)
from irl_control.records import Record
from irl_control.signals import Vector

UNIT_FREQUENCY = 20.0  # rad/s
_FEATURES = QuadraticFeatures(3)
_FEATURE_TERMS, FEATURE_COUNT = _FEATURES.terms, _FEATURES.size
# The weights of e ë, ė ë and ë² set the policy's three gains.
GAIN_INDICES = _ANGLE_INDEX, _RATE_INDEX, _ACCELERATION_INDEX = 4, 5, 2
MAX_WEIGHT = 1e7
_INPUT_MATRIX = np.array([[0.0], [0.0], [1.0]])
_INITIAL_STATES = np.array(
    [[1, 0, 0], [0, 1, 0], [0, 0, 1], [1, 1, 0], [1, 0, 1], [0, 1, 1]], dtype=float
)
_INTERVAL_COUNT = len(_INITIAL_STATES)
_INTERVAL = 0.01  # in units of 1 / `UNIT_FREQUENCY`
_BRAKING_FRACTION = 0.08  # of the maximum jerk, assumed available to stop a large correction
_TRAINING_INPUT_LIMIT = 1e4  # in effect none: the critic is trained for small errors
# The value function of a triple integrator. Its policy stabilises any axis that is not unstable.
STABILIZING_WEIGHTS = _FEATURES.compute_weights([[2, 2, 1], [2, 3, 2], [1, 2, 2]])


class PolicyIterationState(Record):
    """Working memory that the three axes share, and their last Bellman errors."""

    critic: Annotated[CriticState, create_critic_dtype(FEATURE_COUNT, 1, 1)]
    batch: Annotated[ExperienceBatch, create_experience_dtype(FEATURE_COUNT, 1, _INTERVAL_COUNT, 1)]
    error_state: Annotated[np.ndarray, 3]  # e, ė and ë, in normalised time
    bellman_error: Annotated[np.ndarray, 3]  # by axis


@jit_inline
def get_stable_dynamics(dynamics: Vector) -> tuple[float, float]:
    """Return d and k of the error dynamics, from the results of `compute_axis_dynamics`.

    With the input q̄ G (δ̇ + λ δ), the rate obeys ω̈ = (d - λ) ω̇ + (k + d λ) ω + input. So the law
    cancels none of a stable aircraft's own response, and a wrong d cannot make that unstable. A
    destabilising coefficient counts as 0, and is cancelled.
    """
    damping, stiffness = min(dynamics[0], 0.0), min(dynamics[1], 0.0)
    relaxation = max(dynamics[2], 0.0)
    return damping - relaxation, stiffness + damping * relaxation


@jit_inline
def normalize_dynamics(dynamics: tuple[float, float]) -> tuple[float, float]:
    """Convert d and k from SI units to the critic's time."""
    return dynamics[0] / UNIT_FREQUENCY, dynamics[1] / UNIT_FREQUENCY**2


@jit_inline
def normalize_errors(errors: Vector) -> Vector:
    """Convert e, ė and ë from SI units to the critic's state."""
    return errors[0] * UNIT_FREQUENCY**2, errors[1] * UNIT_FREQUENCY, errors[2]


@jit_inline
def compute_loop_gains(weights: np.ndarray, dynamics: tuple[float, float]) -> Vector:
    """Return the closed loop's total gains on e, ė and ë: the policy's less k and d (SI)."""
    angle_gain, rate_gain, acceleration_gain = compute_policy_gains(weights)
    return (
        angle_gain * UNIT_FREQUENCY**3,
        rate_gain * UNIT_FREQUENCY**2 - dynamics[1],
        acceleration_gain * UNIT_FREQUENCY - dynamics[0],
    )


@jit
def run_policy_iteration(
    state: PolicyIterationState,
    weights: np.ndarray,
    dynamics: tuple[float, float],
    bandwidth: float,
    excess: np.ndarray,
    settings: AttitudeSettings,
    step_fraction: float,
) -> float:
    """Move one axis' `weights` by `step_fraction` of one iteration, and return the Bellman error.

    `dynamics` is from `get_stable_dynamics`, and `bandwidth` is the cost's ω, rad/s.
    `excess` is β of experience.py.
    """
    damping, stiffness = normalize_dynamics(dynamics)
    # Policy iteration must start from a stabilising policy. This is the Routh-Hurwitz test.
    angle_gain, rate_gain, acceleration_gain = compute_policy_gains(weights)
    if not (
        angle_gain > 0.0
        and acceleration_gain > damping
        and (acceleration_gain - damping) * (rate_gain - stiffness) > angle_gain
    ):
        for feature in range(FEATURE_COUNT):
            weights[feature] = STABILIZING_WEIGHTS[feature]

    batch, errors = state.batch, state.error_state
    batch.input_weight[0], batch.input_limit[0] = 1.0, _TRAINING_INPUT_LIMIT
    batch.discount, batch.dt = settings.critic_discount / UNIT_FREQUENCY, _INTERVAL
    omega = bandwidth / UNIT_FREQUENCY
    for interval in range(_INTERVAL_COUNT):
        angle, rate = _INITIAL_STATES[interval, 0], _INITIAL_STATES[interval, 1]
        acceleration = _INITIAL_STATES[interval, 2]
        for sample in range(2):
            store_values(errors, (angle, rate, acceleration))
            features, coupling = batch.features[interval, sample], batch.coupling[interval, sample]
            compute_quadratic_features(_FEATURE_TERMS, errors, _INPUT_MATRIX, features, coupling)
            cost = (omega * angle) ** 2 + settings.critic_rate_weight * rate * rate
            cost *= omega**4
            for feature in range(FEATURE_COUNT):
                cost += excess[feature] * features[feature]
            batch.state_cost[interval, sample] = cost
            # The simulated input is zero: the evaluation is off-policy.
            angle, rate, acceleration = step_error_model(
                (angle, rate, acceleration), (damping, stiffness), 0.0, _INTERVAL
            )
    bellman_error = evaluate_policy(batch, weights)
    is_valid = min(compute_policy_gains(batch.solution)) > 0.0
    for feature in range(FEATURE_COUNT):
        is_valid &= abs(batch.solution[feature]) < MAX_WEIGHT
    if is_valid:
        for feature in range(FEATURE_COUNT):
            weights[feature] += step_fraction * (batch.solution[feature] - weights[feature])
    return bellman_error / _INTERVAL


@jit_inline
def compute_policy_gains(weights: np.ndarray) -> Vector:
    """Return the unsaturated policy's gains on e, ė and ë."""
    return 0.5 * weights[_ANGLE_INDEX], 0.5 * weights[_RATE_INDEX], weights[_ACCELERATION_INDEX]


@jit
def compute_feedback_jerk(
    state: PolicyIterationState,
    weights: np.ndarray,
    errors: Vector,
    dynamics: tuple[float, float],
    limits: Vector,
) -> float:
    """Return the policy (20a), rad/s³, for the `errors` in angle, rate and acceleration (SI).

    `limits` are as for `limit_errors`. A quadratic value function knows nothing of them.
    """
    gains = compute_loop_gains(weights, dynamics)
    angle, rate, acceleration = limit_errors(errors, gains, limits, _BRAKING_FRACTION)
    critic = state.critic
    critic.input_weight[0], critic.input_limit[0] = 1.0, limits[2] / UNIT_FREQUENCY
    store_values(state.error_state, normalize_errors((angle, rate, acceleration)))
    compute_quadratic_features(
        _FEATURE_TERMS, state.error_state, _INPUT_MATRIX, critic.features, critic.coupling
    )
    act(critic, weights)
    return critic.command[0] * UNIT_FREQUENCY
