"""The names and units of the attitude controller's weights: see attitude/adaptive/model.py."""
# ruff: noqa: E501

from collections.abc import Mapping, Sequence
from itertools import product
from typing import Any

import numpy as np

from irl_control.control.weight_catalogs.catalog import NamedValues, WeightCatalog, WeightGroup
from irl_control.learning.features import NO_FACTOR, QuadraticFeatures
from irl_control.signals import SURFACE_NAMES

AXES = ("roll", "pitch", "yaw")
# These two lines and `UNKNOWN_NAMES` repeat the model's layout. A test compares them with it.
TONES_PER_AXIS, MAX_STRUCTURAL_MODE_COUNT = 2, 3
MAX_MODE_COUNT = 3 * TONES_PER_AXIS + MAX_STRUCTURAL_MODE_COUNT
_SIGNAL_NAMES = ("roll_effectiveness", "pitch_effectiveness", "gain_margin", "delay_margin")
_SERVO_NAMES = ("servo_lag", "servo_delay", "servo_backlash")
_RESONATOR_COLUMNS = ("axis", "angular_frequency", "residue_real", "residue_imaginary", "is_tone")
# By name: the notch's axis, whether it is for a tone, and its rank among those that share both.
_NOTCHES = {
    f"{AXES[axis]}_{cause}_notch_{rank}": (axis, is_tone, rank)
    for is_tone, cause, count in (
        (0, "structural", MAX_STRUCTURAL_MODE_COUNT),
        (1, "vibration", TONES_PER_AXIS),
    )
    for axis, rank in product(range(3), range(1, count + 1))
}


def _name_derivatives(axis: int) -> list[str]:
    """Return the names in row `axis` of `derivatives`."""
    causes = [*SURFACE_NAMES, *(f"{other}_rate" for other in AXES)]
    causes += ["sideslip", "alpha", "roll_into_sideslip"]
    suffixes = [*(f"per_{cause}" for cause in causes), "relaxation"]
    suffixes[axis], suffixes[3 + axis] = "control_effectiveness", "damping"
    return [f"{AXES[axis]}_{suffix}" for suffix in suffixes]


def _name_features(prefix: str, states: Sequence[str], linear: bool = False) -> list[str]:
    """Return the names of a critic's weights, in the order of `QuadraticFeatures`."""
    return [
        f"{prefix}_{states[first]}"
        + (
            ""
            if second == NO_FACTOR
            else "_squared"
            if second == first
            else f"_by_{states[second]}"
        )
        for first, second in QuadraticFeatures(len(states), linear).terms
    ]


def _name_axes(suffix: str) -> tuple[str, ...]:
    return tuple(f"{axis}_{suffix}" for axis in AXES)


def _index_names(array_name: str, names: Any) -> dict[str, str]:
    """Return `names`, which has the shape of the array, by index key."""
    return {
        f"{array_name}[{','.join(map(str, index))}]": str(name)
        for index, name in np.ndenumerate(names)
    }


def _compute_derived(values: Mapping[str, Any]) -> NamedValues:
    """Return the default profile's signals of the model, and its notches in Hz (0 if unused)."""
    if "servo_lag" not in values or "roll_damping" not in values:
        return {}
    derived = {name: values[name] for name in _SIGNAL_NAMES if name in values}
    if _RESONATOR_NAMES[0][0] in values:  # weights of format 1 have none
        columns = np.array([[values[name] for name in row] for row in _RESONATOR_NAMES])
        axes, frequencies, tone_flags = columns[:, 0], columns[:, 1], columns[:, 4]
        notch_axes, notch_flags, ranks = _NOTCH_TABLE.reshape(3, -1, *[1] * axes.ndim)
        is_match = (frequencies > 0) & (axes == notch_axes) & (tone_flags == notch_flags)
        is_match &= is_match.cumsum(axis=1) == ranks
        derived |= zip(_NOTCHES, (is_match * frequencies).sum(axis=1) / (2.0 * np.pi))
    return derived


_NOTCH_TABLE = np.array(list(_NOTCHES.values())).T
_DERIVATIVE_NAMES = np.array([_name_derivatives(axis) for axis in range(3)], object)
_NOMINAL_NAMES = [[f"nominal_{name}" for name in row[:3]] for row in _DERIVATIVE_NAMES]
UNKNOWN_NAMES = (
    *_name_axes("control_effectiveness"), "roll_per_rudder", "yaw_per_aileron",
    "roll_damping", "roll_per_yaw_rate", "yaw_per_roll_rate", "yaw_damping",
    "roll_per_sideslip", "roll_per_roll_into_sideslip",
    "yaw_per_sideslip", "yaw_per_roll_into_sideslip",
    "roll_per_alpha", "roll_relaxation", "pitch_per_alpha", "pitch_relaxation", "pitch_damping",
    *_SERVO_NAMES,
)  # fmt: skip
_UNCERTAINTY_NAMES = tuple(f"{name}_uncertainty" for name in UNKNOWN_NAMES)
_RESONATOR_NAMES = [
    [f"resonator_{index + 1}_{column}" for column in _RESONATOR_COLUMNS]
    for index in range(MAX_MODE_COUNT)
]
_GUST_NAMES = [
    [f"{row}_gusts" if row == column else f"{row}_{column}_gusts" for column in AXES]
    for row in AXES
]
_CRITIC_NAMES = [
    _name_features(f"{axis}_critic", ("angle", "rate", "acceleration")) for axis in AXES
]
_PAPER_NAMES = tuple(
    _name_features("critic", (*_name_axes("rate_error"), *_name_axes("desired_rate")), linear=True)
)

# fmt: off
CATALOG = WeightCatalog(
    names=(
        _index_names("critic", _PAPER_NAMES)
        | _index_names("critic", _CRITIC_NAMES)
        | _index_names("derivatives", _DERIVATIVE_NAMES)
        | _index_names("nominal_effectiveness", _NOMINAL_NAMES)
        | _index_names("servo", _SERVO_NAMES)
        | _index_names("gusts", _GUST_NAMES)
        | _index_names("gyro_noise", _name_axes("gyro_noise"))
        | _index_names("uncertainty", _UNCERTAINTY_NAMES)
        | _index_names("modes", _RESONATOR_NAMES)
        | _index_names("bandwidth", _name_axes("bandwidth"))
    ),
    groups=(
        WeightGroup("Effectiveness", "% of nominal", _SIGNAL_NAMES[:2], 100.0, is_primary=True, is_zero_absent=True),
        WeightGroup("Control effectiveness at cruise", "1/s²", _name_axes("control_effectiveness"), is_primary=True, is_zero_absent=True),
        WeightGroup("Servo lag and delay", "ms", _SERVO_NAMES[:2], 1e3, is_primary=True),
        WeightGroup("Gain margin", "ratio", ("gain_margin",), is_primary=True, is_zero_absent=True),
        WeightGroup("Delay margin", "ms", ("delay_margin",), 1e3, is_primary=True, is_zero_absent=True),
        WeightGroup("Notch frequencies", "Hz", tuple(_NOTCHES), is_primary=True, is_zero_absent=True),
        WeightGroup("Bandwidth", "rad/s", _name_axes("bandwidth")),
        WeightGroup("Damping", "1/s", (*_name_axes("damping"), "roll_per_yaw_rate", "yaw_per_roll_rate")),
        WeightGroup("Cross effectiveness", "1/s²", ("roll_per_rudder", "yaw_per_aileron")),
        WeightGroup("Static stability", "1/s²", tuple(_DERIVATIVE_NAMES[:, 6:9].flat)),
        WeightGroup("Relaxation rate", "1/s", _name_axes("relaxation")),
        WeightGroup("Servo backlash", "°", _SERVO_NAMES[2:], np.degrees(1.0)),
        WeightGroup("Attitude lag, and deviation of an unknown delay", "ms", ("attitude_lag", "delay_deviation"), 1e3),
        WeightGroup("Uncertainty", "% of initial", (*_UNCERTAINTY_NAMES[:3], *_UNCERTAINTY_NAMES[-3:-1]), 100.0),
        WeightGroup("Gust density", "(rad/s³)² s", _name_axes("gusts")),
        WeightGroup("Gyro noise density", "(rad/s)² s", _name_axes("gyro_noise")),
        *(WeightGroup(f"{axis.title()} critic", "weight", tuple(names)) for axis, names in zip(AXES, _CRITIC_NAMES)),
        # The paper profile. The policy is the gradient of its critic in the rate errors.
        WeightGroup("Critic: feedback", "weight", _PAPER_NAMES[6:9], is_primary=True),
        WeightGroup("Critic: trim", "weight", _PAPER_NAMES[:3], is_primary=True),
        WeightGroup("Critic: cross feedback", "weight", tuple(name for name in _PAPER_NAMES if name.count("error") == 2)),
        WeightGroup("Critic: feed-forward", "weight", tuple(name for name in _PAPER_NAMES if "error_by" in name and "desired" in name)),
        WeightGroup("Critic: terms outside the policy", "weight", tuple(name for name in _PAPER_NAMES if "error" not in name)),
    ),
    compute_derived=_compute_derived,
)
# fmt: on
