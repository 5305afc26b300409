"""The law of the paper's Section IV: one critic with 27 features maps rate errors to surfaces.

With ω_d the desired rates of reference.py's outer loop, and e = ω - ω_d,

    z = (e, ω_d),    G = (q̄ B, 0),    state cost = eᵀ Q₁ e
    δ = -u_m tanh(R⁻¹ Gᵀ ∇ϑ(z)ᵀ W / 2u_m) + dither                    (20a)

where ϑ holds the linear and quadratic terms of z, q̄ is the dynamic pressure over that at cruise,
and B the nominal effectiveness. W follows the update law (25) in docs/irl.md. The paper's gains
are stable only with surfaces in degrees and rates in rad/s, so the critic uses those units.
"""
# ruff: noqa: E501

import math
from typing import TYPE_CHECKING, Annotated

import numpy as np

from irl_control.arithmetic import add_scaled, clamp_magnitude, store_values, to_vector
from irl_control.configuration.parameters import Parameter, Values
from irl_control.control.attitude.flight import DIVERGENCE_ERROR
from irl_control.control.attitude.laws.registry import LAWS
from irl_control.control.attitude.reference import (
    compute_desired_body_rates,
    compute_desired_euler_rates,
    compute_tilt_error,
)
from irl_control.control.attitude.signals import write_rate_errors
from irl_control.control.law_registry import Law
from irl_control.jit import jit, jit_inline
from irl_control.learning.constrained_input import compute_policy_argument
from irl_control.learning.critic_law import (
    UPDATE_LAW_SWITCHES,
    CriticState,
    act,
    create_critic_dtype,
    reinforce,
    update,
)
from irl_control.learning.features import QuadraticFeatures, compute_quadratic_features
from irl_control.records import Record, create_dtype
from irl_control.signals import Vector

if TYPE_CHECKING:
    from irl_control.control.attitude.state import AttitudeRecord

MAX_INTERVAL = 16  # sample periods
MAX_WEIGHT = 1e6  # far above any stable value; prevents overflow at an extreme learning rate
MAX_COMMAND_STEP = 0.5  # change of a command by one weight update, over the surface's limit
RADIANS_PER_DEGREE = math.pi / 180.0
_FEATURE_TERMS = QuadraticFeatures(6, linear=True).terms
FEATURE_COUNT = len(_FEATURE_TERMS)

# fmt: off
PAPER_PARAMETERS = (
    Parameter("paper.attitude_gain", [8.0, 10.0, 12.0], "Desired rate per attitude error.", "1/s", (0.0, 100.0)),
    Parameter("paper.error_weight", [10.0, 10.0, 50.0], "Cost of each squared rate error in rad/s: Q1.", "", (0.0, 1e6)),
    Parameter("paper.input_weight", [1.0, 1.0, 1.0], "Cost of each squared deflection in degrees: R.", "", (1e-6, 1e6)),
    Parameter("paper.discount", 0.1, "Discount rate of future costs: γ.", "1/s", (0.0, 100.0)),
    Parameter("paper.interval", 1, "Reinforcement interval T.", "periods", (1, MAX_INTERVAL)),
    Parameter("paper.rate", 16.1, "Learning rate α, which learning.rate multiplies.", "", (0.0, 1e4)),
    Parameter("paper.bellman_exponent", 0.1, "Exponent of the Bellman error in the variable gain: q2.", "", (0.0, 4.0)),
    Parameter("paper.stabilizing_exponent", 0.01, "Exponent of the Lyapunov rate in the variable gain: k2.", "", (0.0, 4.0)),
    Parameter("paper.regressor_gain", 0.0, "Each element of K1.", "", (-100.0, 100.0)),
    Parameter("paper.leak", 0.001, "Each diagonal element of K2.", "", (0.0, 100.0)),
    Parameter("paper.bellman_term", True, "Enable the update law's first term, the gradient descent on the Bellman error."),
    Parameter("paper.stabilizing_term", True, "Enable the update law's second term, which acts while the state grows."),
    Parameter("paper.robust_term", True, "Enable the update law's terms in K1 and K2."),
    Parameter("paper.saturation_term", True, "Enable the update law's integral of M."),
    Parameter("paper.variable_gain", True, "Enable the update law's exponents q2 and k2."),
    Parameter("paper.dither", math.radians(2.0), "Scale of the dither signal that is added to each surface.", "rad", (0.0, 0.5)),
    Parameter("paper.dither_decay", 0.009, "Exponential decay rate of the dither signal.", "1/s", (0.0, 100.0)),
)
# fmt: on


class PaperState(Record):
    """The critic, without its weights, and its last inputs."""

    critic: Annotated[CriticState, create_critic_dtype(FEATURE_COUNT, 3, MAX_INTERVAL)]
    augmented_state: Annotated[np.ndarray, 6]  # z, rad/s
    input_matrix: Annotated[np.ndarray, 6, 3]  # G, rad/s² per degree
    dither_time: float  # s since the last reset


PAPER_DTYPE = create_dtype(PaperState)


def _configure_paper(paper: np.ndarray, values: Values) -> None:
    critic = paper["critic"]
    critic["input_limit"] = math.degrees(values["airframe.surface_limit"])
    gain_names = ("bellman_exponent", "stabilizing_exponent", "regressor_gain", "leak")
    for name in ("input_weight", "discount", "interval", *gain_names, *UPDATE_LAW_SWITCHES):
        critic[name] = values[f"paper.{name}"]


@jit_inline
def _compute_dither_waveform(time: float) -> float:
    """Return the paper's dither at `time` (s), before its scale and decay."""
    slow_sine = math.sin(1.2 * time)
    return (
        math.sin(11.9 * time) ** 2 * math.cos(19.5 * time)
        + math.sin(2.2 * time) ** 2 * math.cos(5.8 * time)
        + slow_sine * slow_sine * math.cos(9.5 * time)
        + math.sin(2.4 * time) ** 5
    )


@jit_inline
def _start_paper(paper: PaperState, record: "AttitudeRecord") -> None:
    """Discard the samples of the reinforcement interval."""
    paper.critic.sample_count = 0


@jit
def _step_paper(
    paper: PaperState, record: "AttitudeRecord", learning_rate_scale: float, force_update: bool
) -> Vector:
    weights, settings, flight = record.weights.paper_critic, record.settings, record.flight
    critic = paper.critic
    # The paper treats Euler rates as body rates, and does not limit them.
    desired_rates = compute_desired_euler_rates(flight, settings.paper_attitude_gain, math.inf)
    if not flight.is_yaw_held:
        desired_rates = compute_desired_body_rates(flight, desired_rates)
    rate_errors = add_scaled(to_vector(flight.rates_frd), desired_rates, -1.0)
    z = rate_errors + desired_rates
    lyapunov_change = state_cost = 0.0
    for index in range(6):
        lyapunov_change += z[index] * (z[index] - paper.augmented_state[index])
    store_values(paper.augmented_state, z)
    for surface in range(3):
        state_cost += settings.paper_error_weight[surface] * rate_errors[surface] ** 2
        critic.lyapunov_coupling[surface] = 0.0
        for axis in range(3):
            gain = flight.effectiveness[axis, surface] * flight.pressure_ratio * RADIANS_PER_DEGREE
            paper.input_matrix[axis, surface] = gain
            critic.lyapunov_coupling[surface] += gain * rate_errors[axis]

    compute_quadratic_features(
        _FEATURE_TERMS, paper.augmented_state, paper.input_matrix, critic.features, critic.coupling
    )
    act(critic, weights)
    if reinforce(critic, weights, state_cost, flight.dt) and learning_rate_scale > 0.0:
        step_size = learning_rate_scale * settings.paper_rate * flight.dt
        update(critic, weights, lyapunov_change / flight.dt, step_size)
        for feature in range(FEATURE_COUNT):
            weights[feature] = clamp_magnitude(weights[feature], MAX_WEIGHT)
        for surface in range(3):
            input_weight, limit = critic.input_weight[surface], critic.input_limit[surface]
            command_step = compute_policy_argument(
                critic.weight_change, critic.coupling[surface], input_weight, limit
            )
            flight.has_excessive_update |= abs(command_step) > MAX_COMMAND_STEP

    paper.dither_time += flight.dt
    dither = settings.paper_dither * math.exp(-settings.paper_dither_decay * paper.dither_time)
    dither *= _compute_dither_waveform(paper.dither_time)
    return add_scaled((dither, dither, dither), to_vector(critic.command), RADIANS_PER_DEGREE)


@jit_inline
def _report_paper(paper: PaperState, record: "AttitudeRecord") -> None:
    signals, squared_norm = record.signals, 0.0
    write_rate_errors(signals, to_vector(paper.augmented_state))
    signals.value, signals.bellman_error = paper.critic.value, paper.critic.bellman_error
    for feature in range(FEATURE_COUNT):
        squared_norm += record.weights.paper_critic[feature] ** 2
    signals.weight_norm = math.sqrt(squared_norm)


@jit_inline
def _get_supervised_signals(paper: PaperState, record: "AttitudeRecord") -> tuple[float, Vector]:
    return compute_tilt_error(record.flight) / DIVERGENCE_ERROR, to_vector(record.flight.surfaces)


@jit_inline
def _handle_instability(paper: PaperState, record: "AttitudeRecord") -> bool:
    return False


LAWS.register(
    Law(
        name="irl",
        index=0,
        profile="paper",
        learns=True,
        field="paper",
        dtype=PAPER_DTYPE,
        functions={
            "start": _start_paper,
            "step": _step_paper,
            "report": _report_paper,
            "get_supervised_signals": _get_supervised_signals,
            "handle_instability": _handle_instability,
        },
        parameters=PAPER_PARAMETERS,
        configure=_configure_paper,
    )
)
