"""The prior distribution and the bounds of the model's coefficients, before any flight data."""

import math
from dataclasses import dataclass
from typing import Annotated

import numpy as np

from irl_control.arithmetic import GRAVITY, to_vector
from irl_control.configuration.parameters import Values
from irl_control.control.attitude.adaptive.model import (
    ALPHA,
    COLUMN_COUNT,
    FLOW,
    MAX_DELAY,
    RATES,
    RELAXATION,
    ROLL_INTO_SIDESLIP,
    SIDESLIP,
    UNKNOWN_AXES,
    UNKNOWN_COLUMNS,
    UNKNOWN_COUNT,
    WASHOUT_BANDWIDTH,
)
from irl_control.control.attitude.airframe import (
    compute_acceleration_per_coefficient,
    compute_control_derivatives,
    compute_effectiveness,
    compute_reference_lengths,
    has_geometry,
)
from irl_control.control.attitude.flight import PITCH, ROLL, YAW
from irl_control.jit import jit_inline
from irl_control.records import Record, create_dtype

# Mean and standard deviation of conventional aircraft's moment coefficients, by axis and column.
_COEFFICIENT_PRIORS = {
    (ROLL, RATES + ROLL): (-0.42, 0.15),
    (ROLL, RATES + YAW): (0.15, 0.1),
    (ROLL, SIDESLIP): (-0.08, 0.06),
    (ROLL, ALPHA): (0.0, 0.04),  # from a lateral offset of the centre of gravity
    (ROLL, ROLL_INTO_SIDESLIP): (-0.004, 0.008),
    (PITCH, RATES + PITCH): (-14.0, 14.0),
    (PITCH, ALPHA): (-1.0, 1.0),
    (YAW, RATES + ROLL): (0.0, 0.07),
    (YAW, RATES + YAW): (-0.15, 0.12),
    (YAW, SIDESLIP): (0.09, 0.08),
    (YAW, ROLL_INTO_SIDESLIP): (0.005, 0.008),
}
# The tail gives both the control power and these coefficients, so a flying wing has little of
# either. Each is (axis, column): the mean per unit of that axis' control derivative, and its least
# magnitude. They are at the low end, since feed-forward for too much damping is positive feedback.
_TAIL_RATIOS = {
    (PITCH, RATES + PITCH): (-8.0, 0.0),
    (PITCH, ALPHA): (-0.8, 0.0),
    (YAW, RATES + YAW): (-1.0, 0.015),
    (YAW, SIDESLIP): (0.7, 0.02),
}
# The same for the rate at which the flight path aligns with the body, in gravity / airspeed.
RELAXATION_PRIORS = {ROLL: (1.5, 1.0), PITCH: (10.0, 6.0), YAW: (1.5, 0.0)}
_CONTROL_DEVIATION = 0.4  # standard deviation of a control derivative, over its nominal value
CONTROL_RANGE = (0.15, 4.0)  # its bounds, over its nominal value, so it never changes sign
IDENTIFIED_UNCERTAINTY = 0.7  # below this fraction of that deviation, a surface is identified
_CROSS_DEVIATION = 0.03  # added for a surface's effect on another axis, over its total effect
_BOUND_DEVIATION_COUNT = 5.0  # standard deviations from the mean to a bound
# Without geometry, airframe.py infers the size from the effectiveness. Its error has this relative
# standard deviation, and the bounds allow for this factor on the inertia and on the lengths.
_SIZE_DEVIATION, _MAX_SIZE_FACTOR = 0.5, 3.0
# Mean and standard deviation of the delay at a cold start, s. It is the geometric middle of 10 to
# 160 ms, since predicting too far costs as much as too little. The true delay margin is 2 to 3
# times the bound of margins.py, which covers the rest of that range.
MEAN_DELAY, UNKNOWN_DELAY_DEVIATION = 0.04, 0.02
_HINT_DEVIATION = (0.005, 0.3)  # of `model.delay`: in s, plus this fraction of it
# Each is a `PRIOR_DTYPE`. The lag's standard deviation is that of its logarithm. The delay's is
# the accuracy of delay_search.py, and a negative delay compensates for the sampling.
_LAG_PRIOR = (0.03, 0.6, 0.002, 0.2)  # s
_DELAY_PRIOR = (MEAN_DELAY, 0.008, -0.002, MAX_DELAY)  # s
_BACKLASH_PRIOR = (0.0, 0.008, 0.0, 0.04)  # rad; a hobby linkage has about 0.5°


class UnknownPriors(Record):
    """The prior of the model's unknowns, as compiled code reads it."""

    mean: Annotated[np.ndarray, UNKNOWN_COUNT]
    standard_deviation: Annotated[np.ndarray, UNKNOWN_COUNT]
    lower_bound: Annotated[np.ndarray, UNKNOWN_COUNT]
    upper_bound: Annotated[np.ndarray, UNKNOWN_COUNT]


# The same fields for one coefficient.
PRIOR_DTYPE = np.dtype([(name, float) for name in create_dtype(UnknownPriors).names or ()])


@dataclass(frozen=True)
class Prior:
    """Arrays of `PRIOR_DTYPE`, with the shapes and units of the weights of the same names."""

    derivatives: np.ndarray
    servo: np.ndarray
    delay_deviation: float  # s, before the delay search

    @property
    def unknowns(self) -> np.ndarray:
        """The entries that are identified, in the order of the model's unknowns."""
        return np.concatenate([self.derivatives[UNKNOWN_AXES, UNKNOWN_COLUMNS], self.servo])

    def write_unknowns(self, record: np.ndarray) -> None:
        """Copy `unknowns` into an array of `UnknownPriors`."""
        unknowns = self.unknowns
        for name in unknowns.dtype.names or ():
            record[name] = unknowns[name]


def _convert_coefficients(
    values: Values, mean: np.ndarray, deviation: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the mean and standard deviation of `derivatives`, from those of the coefficients."""
    airspeed = values["airframe.cruise_airspeed"]
    scale = np.ones(COLUMN_COUNT)
    scale[RATES:FLOW] = compute_reference_lengths(values) / (2.0 * airspeed)
    acceleration_per_coefficient = compute_acceleration_per_coefficient(values)
    mean = acceleration_per_coefficient @ mean * scale
    deviation = np.sqrt(acceleration_per_coefficient**2 @ deviation**2) * scale
    for axis, statistics in RELAXATION_PRIORS.items():
        relaxation = np.multiply(statistics, GRAVITY / airspeed)
        mean[axis, RELAXATION], deviation[axis, RELAXATION] = relaxation
    mean[:, RELAXATION] -= WASHOUT_BANDWIDTH
    return mean, deviation


@jit_inline
def compute_control_prior(
    effectiveness: np.ndarray, axis: int, surface: int
) -> tuple[float, float, float, float]:
    """Return the `PRIOR_DTYPE` of one entry of G, for the nominal `effectiveness`."""
    mean, (roll, pitch, yaw) = effectiveness[axis, surface], to_vector(effectiveness[:, surface])
    cross_deviation = _CROSS_DEVIATION * math.sqrt(roll**2 + pitch**2 + yaw**2) * (axis != surface)
    first, second = CONTROL_RANGE[0] * mean, CONTROL_RANGE[1] * mean
    margin = _BOUND_DEVIATION_COUNT * cross_deviation
    deviation = _CONTROL_DEVIATION * abs(mean) + cross_deviation
    return mean, deviation, min(first, second) - margin, max(first, second) + margin


def create_prior(values: Values) -> Prior:
    """Return the prior of an aircraft with the `airframe.*` and `model.*` values in `values`."""
    mean, deviation = np.zeros((2, 3, COLUMN_COUNT))
    for (axis, column), statistics in _COEFFICIENT_PRIORS.items():
        mean[axis, column], deviation[axis, column] = statistics
    # The bounds hold for any tail.
    bound_center, bound_deviation = _convert_coefficients(values, mean, deviation)
    if not has_geometry(values):
        bound_deviation *= _MAX_SIZE_FACTOR**2
    lower_bound = bound_center - _BOUND_DEVIATION_COUNT * bound_deviation
    upper_bound = bound_center + _BOUND_DEVIATION_COUNT * bound_deviation
    lower_bound[:, RELAXATION] = -WASHOUT_BANDWIDTH
    for (axis, column), (ratio, minimum) in _TAIL_RATIOS.items():
        control_derivative = abs(compute_control_derivatives(values)[axis, axis])
        magnitude = min(max(abs(ratio) * control_derivative, minimum), abs(mean[axis, column]))
        mean[axis, column] = np.copysign(magnitude, ratio)
        deviation[axis, column] = min(deviation[axis, column], 2.0 * magnitude)
    mean, deviation = _convert_coefficients(values, mean, deviation)
    # Each axis is damped, unless a large Jxz couples the other lateral axis into it.
    is_coupled = np.diag(mean[:, RATES:]) > 0.0
    if not has_geometry(values):
        is_coupled[YAW] = True
        deviation[:, :RELAXATION] = np.hypot(deviation, _SIZE_DEVIATION * mean)[:, :RELAXATION]
    np.fill_diagonal(upper_bound[:, RATES:], np.diag(upper_bound[:, RATES:]) * is_coupled)

    derivatives = np.rec.fromarrays((mean, deviation, lower_bound, upper_bound), dtype=PRIOR_DTYPE)
    effectiveness = np.ascontiguousarray(compute_effectiveness(values), float)
    for axis, surface in np.ndindex(3, 3):
        derivatives[axis, surface] = compute_control_prior(effectiveness, axis, surface)
    servo = np.array([_LAG_PRIOR, _DELAY_PRIOR, _BACKLASH_PRIOR], PRIOR_DTYPE)
    for index, name in enumerate(("model.servo_lag", "model.delay")):
        servo["mean"][index] = max(values[name] or servo["mean"][index], _LAG_PRIOR[2])
    hint = values["model.delay"]
    hint_deviation = _HINT_DEVIATION[0] + _HINT_DEVIATION[1] * hint
    return Prior(derivatives, servo, hint_deviation if hint else UNKNOWN_DELAY_DEVIATION)
