"""Open-loop unstable plants with known optimal values, and update law (25) in closed loop on them.

Each has two states, one input, Q = I, R = 1 and the features ϑ = (z₁², z₂², z₁z₂). The loop is
that of `Critic.step`, compiled, since paper_claims.py runs it for over 10⁸ samples.
"""

import math
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.linalg import solve_continuous_are

from irl_control.jit import jit, jit_inline
from irl_control.learning.critic import Critic, UpdateLaw
from irl_control.learning.critic_law import (
    UPDATE_LAW_SWITCHES,
    act,
    create_critic_dtype,
    reinforce,
    update,
)
from irl_control.learning.features import QuadraticFeatures

DT = 0.001  # s, the paper's reinforcement interval
DISCOUNT = 0.1  # γ, 1/s, as in the paper
MAX_STATE_NORM = 100.0  # above which a run has diverged
RESET_PERIOD = 1000  # samples
MAX_INTERVAL = 100  # samples; all shorter intervals share one record layout and one compilation
FEATURES = QuadraticFeatures(2)


class Plant(NamedTuple):
    """ż = A z + (0, h(z)) + (0, g(z)) u, with |u| < `input_limit`. If linear, h = 0 and g = 1.

    Otherwise g = 2 + cos 2z₁ and h = u_m² log cosh(g z₂ / u_m) / z₂.
    """

    drift: tuple[float, float, float, float]  # A, row-major
    input_limit: float
    is_nonlinear: bool = False


# With this A, the value ½z₁² + z₂² solves the HJB equation (10) exactly, for any input limit.
_NONLINEAR_DRIFT = (0.5 * DISCOUNT - 1.0, 1.0, -0.5, 0.5 * DISCOUNT - 0.5)
# All but `pendulum` satisfy the paper's Assumption 5: the optimal policy decreases ½ zᵀz.
PLANTS = {
    "linear": Plant((-1.0, 1.0, -0.5, 1.0), 20.0),
    "pendulum": Plant((0.0, 1.0, 2.0, 0.0), 20.0),
    "nonlinear": Plant(_NONLINEAR_DRIFT, 20.0, is_nonlinear=True),
    "saturating": Plant(_NONLINEAR_DRIFT, 2.0, is_nonlinear=True),
}


@dataclass(frozen=True)
class Trial:
    """One run of the update law. `seed` selects the initial state and the excitation."""

    plant: Plant
    law: UpdateLaw
    seed: int = 0
    interval: int = 1  # T, in samples
    duration: float = 100.0  # s
    excitation: str = "dither"  # on the input, or "resets" of the state
    initial_weights: tuple[float, ...] = (0.0, 0.0, 0.0)


class Result(NamedTuple):
    """The final weights, and RMS values over the last quarter of a run; inf if it diverged."""

    weights: np.ndarray
    weight_error: float  # |W − W*| / |W*|
    bellman_error: float  # ê / T
    state_norm: float


@jit_inline
def compute_input_gain(plant: Plant, z1: float) -> float:
    """Return g(z), the second element of G."""
    return 2.0 + math.cos(2.0 * z1) if plant.is_nonlinear else 1.0


@jit_inline
def compute_derivative(plant: Plant, z1: float, z2: float, command: float) -> tuple[float, float]:
    """Return ż for the input `command`."""
    a11, a12, a21, a22 = plant.drift
    gain, limit = compute_input_gain(plant, z1), plant.input_limit
    acceleration = a21 * z1 + a22 * z2 + gain * command
    if plant.is_nonlinear and z2 != 0.0:
        acceleration += limit**2 * math.log1p(2.0 * math.sinh(0.5 * gain * z2 / limit) ** 2) / z2
    return a11 * z1 + a12 * z2, acceleration


@jit_inline
def advance_state(plant: Plant, z1: float, z2: float, command: float) -> tuple[float, float]:
    """Return the state after `command` is held for `DT`, by the midpoint rule."""
    rate1, rate2 = compute_derivative(plant, z1, z2, command)
    rate1, rate2 = compute_derivative(plant, z1 + 0.5 * DT * rate1, z2 + 0.5 * DT * rate2, command)
    return z1 + DT * rate1, z2 + DT * rate2


@cache
def compute_optimal_weights(plant: Plant) -> np.ndarray:
    """Return W*: the closed form, or the discounted Riccati solution, which ignores the limit."""
    if plant.is_nonlinear:
        return np.array([0.5, 1.0, 0.0])
    drift = np.reshape(plant.drift, (2, 2)) - 0.5 * DISCOUNT * np.eye(2)
    return FEATURES.compute_weights(solve_continuous_are(drift, [[0.0], [1.0]], np.eye(2), [[1.0]]))


def is_stabilizing(plant: Plant, weights: np.ndarray) -> bool:
    """Return whether the policy of `weights` stabilises the plant's linearisation at z = 0."""
    squared_gain = compute_input_gain(plant, 0.0) ** 2
    jacobian = np.reshape(plant.drift, (2, 2))
    jacobian[1] -= squared_gain * np.array([0.5 * weights[2], weights[1]])
    jacobian[1, 1] += 0.5 * squared_gain * plant.is_nonlinear
    return bool(np.linalg.eigvals(jacobian).real.max() < 0.0)


def sample_destabilizing_weights(plant: Plant, seed: int) -> tuple[float, ...]:
    """Return normally distributed weights, of RMS norm |W*|, that are not stabilising."""
    rng, scale = np.random.default_rng([seed, 1]), np.linalg.norm(compute_optimal_weights(plant))
    while is_stabilizing(plant, weights := rng.normal(0.0, scale / math.sqrt(3.0), 3)):
        pass
    return tuple(weights)


@cache
def create_dither(seed: int, sample_count: int) -> np.ndarray:
    """Return a sum of six sinusoids between 0.5 and 20 rad/s, with an RMS of 1."""
    rng, times = np.random.default_rng([seed, 2]), DT * np.arange(sample_count)[:, None]
    band_edges = np.geomspace(0.5, 20.0, 7)
    phases = times * rng.uniform(band_edges[:-1], band_edges[1:]) + rng.uniform(0, math.tau, 6)
    return np.sin(phases).sum(axis=1) / math.sqrt(3.0)


def sample_initial_states(seed: int, state_count: int) -> np.ndarray:
    """Return `state_count` rows, uniformly distributed on the unit circle."""
    angles = np.random.default_rng([seed, 3]).uniform(0.0, math.tau, state_count)
    return np.column_stack([np.cos(angles), np.sin(angles)])


def create_critic(plant: Plant, law: UpdateLaw | None = None, interval: int = 1) -> Critic:
    """Return a `Critic` with zero weights for `plant` and its cost."""
    return Critic(
        FEATURES,
        input_matrix=lambda state: [[0.0], [compute_input_gain(plant, state[0])]],
        state_cost=[1.0, 1.0],
        input_limit=plant.input_limit,
        discount=DISCOUNT,
        interval=interval,
        law=law,
    )


@cache
def run_trial(trial: Trial) -> Result:
    """Run `trial` in closed loop. Its `law` must have a scalar `regressor_gain` and `leak`."""
    records = np.zeros(1, create_critic_dtype(FEATURES.size, 1, max(trial.interval, MAX_INTERVAL)))
    records["input_weight"], records["input_limit"] = 1.0, trial.plant.input_limit
    records["discount"], records["interval"] = DISCOUNT, trial.interval
    gain_names = ("bellman_exponent", "stabilizing_exponent", "regressor_gain", "leak")
    for name in (*gain_names, *UPDATE_LAW_SWITCHES):
        records[name] = getattr(trial.law, name)
    sample_count = round(trial.duration / DT)
    dither = create_dither(trial.seed, sample_count) * (trial.excitation == "dither")
    start_count = math.ceil(sample_count / RESET_PERIOD) if trial.excitation == "resets" else 1
    initial_states = sample_initial_states(trial.seed, start_count)
    weights, optimal_weights = np.array(trial.initial_weights), compute_optimal_weights(trial.plant)
    weight_error, bellman_error, state_norm = _run_closed_loop(
        trial.plant, records, trial.law.rate, weights, optimal_weights, initial_states, dither
    )
    weight_error /= float(np.linalg.norm(optimal_weights))
    return Result(weights, weight_error, bellman_error / (trial.interval * DT), state_norm)


@jit
def _run_closed_loop(
    plant: Plant,
    records: np.ndarray,
    rate: float,
    weights: np.ndarray,
    optimal_weights: np.ndarray,
    initial_states: np.ndarray,
    dither: np.ndarray,
) -> tuple[float, float, float]:
    """Update `weights` in place, and return the RMS of W − W*, ê and z over the last quarter."""
    critic, scored_count = records[0], len(dither) // 4
    z1 = z2 = previous_z1 = previous_z2 = weight_sum = bellman_sum = state_sum = 0.0
    for sample in range(len(dither)):
        if sample % RESET_PERIOD == 0 and sample // RESET_PERIOD < len(initial_states):
            z1, z2 = initial_states[sample // RESET_PERIOD]
            critic.sample_count = 0
        gain, squared_norm = compute_input_gain(plant, z1), z1 * z1 + z2 * z2
        if not squared_norm < MAX_STATE_NORM**2:
            return math.inf, math.inf, math.inf
        critic.features[0], critic.features[1], critic.features[2] = z1 * z1, z2 * z2, z1 * z2
        critic.coupling[0, 1], critic.coupling[0, 2] = 2.0 * gain * z2, gain * z1
        critic.lyapunov_coupling[0] = gain * z2
        act(critic, weights)
        if reinforce(critic, weights, squared_norm, DT):
            lyapunov_rate = (z1 * (z1 - previous_z1) + z2 * (z2 - previous_z2)) / DT
            update(critic, weights, lyapunov_rate, rate * DT)
        if sample >= len(dither) - scored_count:
            for index in range(len(weights)):
                weight_sum += (weights[index] - optimal_weights[index]) ** 2
            bellman_sum += critic.bellman_error**2
            state_sum += squared_norm
        previous_z1, previous_z2 = z1, z2
        z1, z2 = advance_state(plant, z1, z2, critic.command[0] + dither[sample])
    return (
        math.sqrt(weight_sum / scored_count),
        math.sqrt(bellman_sum / scored_count),
        math.sqrt(state_sum / scored_count),
    )


@jit
def compute_cost_ratio(plant: Plant, weights: np.ndarray, optimal_weights: np.ndarray) -> float:
    """Return the discounted cost of the fixed policy of `weights` over the optimal value.

    Both are summed over four unit initial states. The cost is integrated for 20 s, and is inf if
    the state diverges. This shares no code with the critic.
    """
    cost, optimal_value, limit = 0.0, 0.0, plant.input_limit
    for angle in np.arange(4) * math.pi / 4.0:
        z1, z2 = math.cos(angle), math.sin(angle)
        optimal_value += (optimal_weights * np.array([z1 * z1, z2 * z2, z1 * z2])).sum()
        for sample in range(round(20.0 / DT)):
            if not z1 * z1 + z2 * z2 < MAX_STATE_NORM**2:
                return math.inf
            tau = compute_input_gain(plant, z1) * (2.0 * weights[1] * z2 + weights[2] * z1)
            tau = min(max(tau / (2.0 * limit), -20.0), 20.0)  # tanh 20 = 1 in double precision
            input_cost = 2.0 * limit**2 * (tau * math.tanh(tau) - math.log(math.cosh(tau)))
            cost += math.exp(-DISCOUNT * DT * sample) * (z1 * z1 + z2 * z2 + input_cost) * DT
            z1, z2 = advance_state(plant, z1, z2, -limit * math.tanh(tau))
    return cost / optimal_value
