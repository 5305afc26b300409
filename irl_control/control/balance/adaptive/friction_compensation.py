"""The network of the default profile: it holds the torque that a drive loses, and adds it.

Friction depends on a wheel's direction, and a dead band on the sign of the whole command. With its
four fields normalised, the network's output starts as

    y = friction tanh(2 (speed + r₀ y)) + dead_band tanh(2 (demand + r₁ y))

The weights follow the regression of identification.py, which is far quicker than a gradient. If
`network.shares` enables them, the centres, widths and recurrent gains follow the paper's gradient
law on what that leaves.
"""

from collections.abc import Sequence
from typing import Annotated

import numpy as np

from irl_control.arithmetic import Pair, clamp_magnitude, clear_array
from irl_control.configuration.parameters import Parameter, Values
from irl_control.control.balance.adaptive.identification import STAGE_COUNT, step_filter
from irl_control.control.balance.adaptive.model import RobotModel
from irl_control.control.balance.laws.paper import NOMINAL_PERIOD
from irl_control.jit import jit, jit_inline
from irl_control.learning.sorcmac import (
    NetworkParameters,
    NetworkState,
    create_grid_centres,
    create_network_dtype,
    create_network_parameters_dtype,
    evaluate_network,
    update_network_parameters,
)
from irl_control.records import Record

RATE_FRACTIONS = (1.0, 0.0, 0.0, 0.0)
LOSS_PARAMETERS = (
    Parameter(
        "network.shares", list(RATE_FRACTIONS),
        "Fractions of the optimal step, for a period of 5 ms: weights, centres, widths and"
        " recurrent gains.",
        range=(0.0, 1.9),
    ),
    Parameter("network.recurrence", False, "Feed the output back into the inputs.", live=False),
)  # fmt: skip

INPUT_LABELS = ("wheel speed / scale", "torque demand / scale")
CENTRES = create_grid_centres(*[np.array([-1.0, 1.0])] * 2)
WIDTH = 1.0
MAX_INPUT = 8.0  # of the scaled wheel speed
PLOT_RANGE = 3.0  # of each input, in the report's plot of the network
TORQUE_SCALE = 0.085  # fraction of full torque at a field's centre
# The scale of the speed is CREEP_RATE (rad/s of tilt) plus what friction takes in CREEP_TIME (s).
CREEP_RATE, CREEP_TIME = 0.0034, 0.003
SPEED_RECURRENCE = 5.1  # r₀, which gives the friction a hysteresis
RULE_LIMITS = (1e3, 0.002, 0.25, 0.5, 2.0, 2.0 / TORQUE_SCALE)  # `LearningRule` from `max_rate` on

NETWORK_DTYPE = create_network_dtype(*CENTRES.shape[::-1])
LOSS_WEIGHTS_DTYPE = create_network_parameters_dtype(*CENTRES.shape[::-1])


class FrictionCompensationState(Record):
    """One set of weights serves each wheel twice: before the delay, and after it."""

    acting: Annotated[Sequence[NetworkState], NETWORK_DTYPE, 2]  # on the predicted state
    learning: Annotated[Sequence[NetworkState], NETWORK_DTYPE, 2]  # on the measured state
    # Low-pass filters of the output, and of each parameter's gradient.
    filters: Annotated[np.ndarray, 1 + LOSS_WEIGHTS_DTYPE.itemsize // 8, STAGE_COUNT]


def configure_losses(losses: FrictionCompensationState, values: Values) -> None:
    """Write the initial fields and the learning rule into all four networks."""
    is_recurrent = values["network.recurrence"]
    rate_fractions = np.multiply(values["network.shares"], (0, 1, 1, is_recurrent))
    for networks in (losses["acting"], losses["learning"]):
        initial = networks["initial"]
        initial["centres"], initial["widths"] = CENTRES, WIDTH
        initial["recurrent_gains"] = (is_recurrent * SPEED_RECURRENCE, is_recurrent / TORQUE_SCALE)
        networks["rule"] = (rate_fractions, *RULE_LIMITS)
        networks["is_normalized"] = True


@jit
def restart_losses(losses: FrictionCompensationState) -> None:
    """Zero the networks' recurrent state and the filters."""
    for side in range(2):
        losses.acting[side].output = losses.learning[side].output = 0.0
    clear_array(losses.filters)


@jit_inline
def get_loss_levels(parameters: NetworkParameters) -> Pair:
    """Return the friction and the dead band that the weights hold, in full torques."""
    w = parameters.weights
    return 0.25 * (w[3] + w[2] - w[1] - w[0]), 0.25 * (w[3] - w[2] + w[1] - w[0])


@jit_inline
def learn_loss_levels(
    losses: FrictionCompensationState, parameters: NetworkParameters, levels: Pair, fraction: float
) -> None:
    """Move the weights by `fraction` of the way to the friction and dead band of `levels`."""
    network = losses.acting[0]
    for index in range(len(parameters.weights)):
        speed_sign, demand_sign = network.initial.centres[index]
        weight = speed_sign * max(levels[0], 0.0) + demand_sign * max(levels[1], 0.0)
        weight = clamp_magnitude(weight, network.rule.max_weight)
        parameters.weights[index] += min(fraction, 1.0) * (weight - parameters.weights[index])


@jit
def compute_wheel_losses(
    networks: Sequence[NetworkState],
    parameters: NetworkParameters,
    model: RobotModel,
    lever_arm: float,
    speeds: Pair,
    demands: Pair,
) -> Pair:
    """Return the torque loss, in full torques, as its common and differential mode.

    `speeds` (m/s at the rim) and `demands` (full torques) are such pairs too, with
    left = common - differential. `lever_arm` is the rim speed for each rad/s of tilt, m.
    """
    friction = abs(get_loss_levels(parameters)[0])
    speed_scale = lever_arm * (CREEP_RATE + CREEP_TIME * friction / model.inertia)
    for side, sign in enumerate((-1.0, 1.0)):
        speed = clamp_magnitude((speeds[0] + sign * speeds[1]) / speed_scale, MAX_INPUT)
        demand = clamp_magnitude((demands[0] + sign * demands[1]) / TORQUE_SCALE, 2.0 * MAX_INPUT)
        evaluate_network(networks[side], parameters, (speed, demand))
    left, right = networks[0].output, networks[1].output
    return 0.5 * (left + right), 0.5 * (right - left)


@jit
def learn_fields(
    losses: FrictionCompensationState,
    parameters: NetworkParameters,
    predicted_loss: float,
    measured_loss: float,
    alpha: float,
    learning_rate_scale: float,
    dt: float,
) -> None:
    """Train on `measured_loss`, which has passed the regression's low pass with `alpha`.

    The output and the gradient pass through the same filter. Losses are in full torques.
    """
    filters = losses.filters
    error = measured_loss - step_filter(filters, 0, predicted_loss, alpha)
    left, right = losses.learning[0].gradient, losses.learning[1].gradient
    row = _filter_mean_gradient(left.centres, right.centres, filters, 1, alpha)
    row = _filter_mean_gradient(left.widths, right.widths, filters, row, alpha)
    _filter_mean_gradient(left.recurrent_gains, right.recurrent_gains, filters, row, alpha)
    if learning_rate_scale > 0.0:
        update_network_parameters(
            losses.learning[0], parameters, error, error, learning_rate_scale * dt / NOMINAL_PERIOD
        )


@jit_inline
def _filter_mean_gradient(
    left: np.ndarray, right: np.ndarray, filters: np.ndarray, first_row: int, alpha: float
) -> int:
    """Replace `left` by the low-passed mean of both, and return the next free row of `filters`."""
    for index in range(left.size):
        mean = 0.5 * (left.flat[index] + right.flat[index])
        left.flat[index] = step_filter(filters, first_row + index, mean, alpha)
    return first_row + left.size
