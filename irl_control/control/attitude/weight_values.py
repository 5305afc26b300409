"""The initial values and the valid ranges of the attitude controller's weights."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from irl_control.control.attitude.adaptive import noise, policy_iteration
from irl_control.control.attitude.adaptive.bandwidth import BANDWIDTH_RANGE
from irl_control.control.attitude.adaptive.identification import MAX_RESIDUE
from irl_control.control.attitude.adaptive.model import (
    DELAY_INDEX,
    MAX_DELAY,
    MAX_MODE_COUNT,
    MODE_AXIS,
    MODE_COLUMN_COUNT,
    MODE_FREQUENCY,
    MODE_IS_TONE,
)
from irl_control.control.attitude.adaptive.prior import UNKNOWN_DELAY_DEVIATION, Prior
from irl_control.control.attitude.adaptive.resonators import MAX_FREQUENCY
from irl_control.control.attitude.laws import paper
from irl_control.errors import WeightsError
from irl_control.estimation.imu_monitor import MAX_LAG

_Bound = float | np.ndarray

NOMINAL_NAME = "nominal_effectiveness"  # the weight that a piloted flight sets
MAX_EFFECTIVENESS = 1e5  # 1/s²
_FORMAT_1_NAMES = {"critic", "derivatives", "servo", "gusts", "gyro_noise", "uncertainty"}
_BOUND_MARGIN = 0.25  # of each bound, since the weights may be from another air density


def set_initial_weights(weights: np.ndarray, prior: Prior) -> None:
    """Fill an `AttitudeWeights` array. The default profile's critic is stabilising, not optimal."""
    weights["paper_critic"], weights["critic"] = 0.0, policy_iteration.STABILIZING_WEIGHTS
    weights["derivatives"], weights["servo"] = prior.derivatives["mean"], prior.servo["mean"]
    weights["gusts"] = noise.INITIAL_GUST_DENSITY * np.eye(3)
    weights["gyro_noise"] = noise.INITIAL_GYRO_NOISE
    weights["uncertainty"], weights["bandwidth"] = 1.0, BANDWIDTH_RANGE[1]
    weights["modes"] = weights["attitude_lag"] = 0.0
    weights["delay_deviation"] = prior.delay_deviation


def migrate_weights(weights: Mapping[str, Any]) -> Mapping[str, Any]:
    """Return stored weights in today's layout. Only a piloted flight stores `NOMINAL_NAME`."""
    if weights.keys() == _FORMAT_1_NAMES:
        weights = _migrate_format_1(weights)
    return {NOMINAL_NAME: np.zeros((3, 3)), **weights} if "servo" in weights else weights


def _migrate_format_1(weights: Mapping[str, Any]) -> Mapping[str, Any]:
    """Add the backlash, modes and attitude lag. A delay that was never identified is searched."""
    critic, uncertainty = (np.asarray(weights[name], float) for name in ("critic", "uncertainty"))
    if critic.shape != (3, policy_iteration.FEATURE_COUNT) or uncertainty.shape != (
        DELAY_INDEX + 1,
    ):
        raise WeightsError(
            f"critic has shape {critic.shape} and uncertainty {uncertainty.shape}, unlike format 1"
        )
    # The gain on the angle is the cube of the cost's bandwidth.
    angle_gains = 0.5 * critic[:, policy_iteration.GAIN_INDICES[0]]
    bandwidths = np.clip(policy_iteration.UNIT_FREQUENCY * np.cbrt(angle_gains), *BANDWIDTH_RANGE)
    return {
        **weights,
        "servo": np.append(weights["servo"], 0.0),
        "uncertainty": np.append(uncertainty, 1.0),
        "delay_deviation": [UNKNOWN_DELAY_DEVIATION * (uncertainty[DELAY_INDEX] > 0.9)],
        "modes": np.zeros((MAX_MODE_COUNT, MODE_COLUMN_COUNT)),
        "attitude_lag": [0.0],
        "bandwidth": bandwidths,
    }


def check_nominal_effectiveness(matrix: np.ndarray, has_aileron: bool) -> None:
    """Raise `WeightsError` unless a piloted flight can give this nonzero effectiveness, 1/s²."""
    _check_bounds(NOMINAL_NAME, matrix, -MAX_EFFECTIVENESS, MAX_EFFECTIVENESS)
    (roll, roll_per_rudder), (yaw_per_aileron, yaw) = matrix[::2, ::2]
    is_valid = bool(roll) == has_aileron and bool(roll or yaw) and matrix[1, 1]
    is_valid = is_valid and not (matrix[1, ::2].any() or matrix[::2, 1].any())
    if not is_valid or roll * yaw == roll_per_rudder * yaw_per_aileron != 0.0:
        raise WeightsError(
            f"weights[{NOMINAL_NAME!r}] = {matrix.tolist()} must be zero, or control roll and"
            " pitch with the surfaces of airframe.mixer, and not couple pitch to the other axes"
        )


def check_weights(weights: Mapping[str, np.ndarray], prior: Prior) -> None:
    """Raise `WeightsError` for values that learning cannot reach on the airframe of `prior`."""
    is_paper_profile = "servo" not in weights
    max_weight = paper.MAX_WEIGHT if is_paper_profile else policy_iteration.MAX_WEIGHT
    bounds: dict[str, tuple[_Bound, _Bound]] = {
        "critic": (-max_weight, max_weight),
        "derivatives": (prior.derivatives["lower_bound"], prior.derivatives["upper_bound"]),
        "servo": (prior.servo["lower_bound"], prior.servo["upper_bound"]),
        "gusts": (-noise.MAX_GUST_DENSITY, noise.MAX_GUST_DENSITY),
        "gyro_noise": noise.GYRO_NOISE_RANGE,
        "uncertainty": (0.0, 1.0),
        "delay_deviation": (0.0, MAX_DELAY),
        "modes": (
            np.array([0.0, 0.0, -MAX_RESIDUE, -MAX_RESIDUE, 0.0]),
            np.array([2.0, MAX_FREQUENCY, MAX_RESIDUE, MAX_RESIDUE, 1.0]),
        ),
        "attitude_lag": (-MAX_LAG, 2.0 * MAX_LAG),
        "bandwidth": BANDWIDTH_RANGE,
        NOMINAL_NAME: (-MAX_EFFECTIVENESS, MAX_EFFECTIVENESS),
    }
    for name, values in weights.items():
        _check_bounds(name, values, *bounds[name])
    if is_paper_profile:
        return
    gain_weights = weights["critic"][:, policy_iteration.GAIN_INDICES]
    if gain_weights.min() <= 0.0:
        axis, gain = np.argwhere(gain_weights <= 0.0)[0]
        raise WeightsError(
            f"weights['critic'][{axis}, {policy_iteration.GAIN_INDICES[gain]}] ="
            f" {gain_weights[axis, gain]:g} must be above 0, since it sets a feedback gain"
        )
    axes, frequencies, tone_flags = weights["modes"].T[[MODE_AXIS, MODE_FREQUENCY, MODE_IS_TONE]]
    is_usable = np.isin(axes, (0, 1, 2)) & np.isin(tone_flags, (0, 1))
    if not (is_usable & ((frequencies == 0.0) | (frequencies > 1.0))).all():
        raise WeightsError(
            f"each row of weights['modes'] = {weights['modes'].tolist()} must have an axis of 0, 1"
            " or 2, a frequency of 0 or above 1 rad/s, and a tone flag of 0 or 1"
        )
    gusts = weights["gusts"]
    if not np.allclose(gusts, gusts.T) or np.linalg.eigvalsh(gusts)[0] < -1e-9 * gusts.trace():
        raise WeightsError(
            f"weights['gusts'] = {gusts.tolist()} must be symmetric and positive semidefinite"
        )


def _check_bounds(name: str, values: np.ndarray, lower: _Bound, upper: _Bound) -> None:
    low = np.broadcast_to(lower - _BOUND_MARGIN * np.abs(lower), values.shape)
    high = np.broadcast_to(upper + _BOUND_MARGIN * np.abs(upper), values.shape)
    violations = np.argwhere((values < low) | (values > high)).tolist()
    if violations:
        index = tuple(violations[0])
        raise WeightsError(
            f"weights[{name!r}]{list(index)} = {values[index]:g}"
            f" is outside [{low[index]:g}, {high[index]:g}]"
        )
