"""For each vehicle, the learned quantities in which a change of the vehicle shows as a step.

Each `min_ratio` exceeds, by at least a quarter of its logarithm, the largest separation (see
metrics/change_points.py) in 237 simulated runs without a fault. docs/change_detection.py measures
the rates of detection on other seeds.
"""

import math
from collections.abc import Callable, Mapping
from functools import partial
from typing import NamedTuple

import numpy as np

Values = Mapping[str, np.ndarray]  # by the names of the vehicle's `WeightCatalog`
CROSSOVER_FREQUENCY = 30.0  # rad/s; the attitude loops' bandwidths are typically 15 to 45
MIN_LATENCY_STEP = 0.015  # s; the estimate's errors do not grow with the latency


class ChangeIndicator(NamedTuple):
    """A positive function of the learned values, which is constant while the vehicle is."""

    compute_value: Callable[[Values], np.ndarray]
    min_ratio: float  # of a step
    uncertainty_name: str
    cited_names: tuple[str, ...]  # the values that a finding may cite for it


class ChangeModel(NamedTuple):
    """What `VehicleAnalysis.CHANGE_MODEL` holds."""

    indicators: tuple[ChangeIndicator, ...]
    max_uncertainty: float  # over the prior's; above it, an estimate has not converged
    min_excursions: Mapping[str, float]  # by signal; a larger range is a manoeuvre
    condition_prefixes: tuple[str, ...]  # of a scenario's conditions that change the vehicle
    advice: str


def _compute_rate_gain(axis: str, values: Values) -> np.ndarray:
    """Return |ω / δ| of `axis` at s = j `CROSSOVER_FREQUENCY`, 1/s:

        ω / δ = G / ((1 + lag s) (s - d - k / (s + λ)))

    Closed-loop data determines this gain well, while G, the lag and the damping d drift together.
    """
    s = 1j * CROSSOVER_FREQUENCY
    denominator = s - values[f"{axis}_damping"]
    if axis == "pitch":  # the Dutch roll is far below the crossover, unlike the short period
        denominator -= values["pitch_per_alpha"] / (s + values["pitch_relaxation"])
    denominator *= 1.0 + s * values["servo_lag"]
    return np.abs(values[f"{axis}_control_effectiveness"] / denominator)


def _compute_latency_factor(values: Values) -> np.ndarray:
    """Return a value that grows e-fold with each `MIN_LATENCY_STEP` of lag plus delay."""
    return np.exp((values["servo_lag"] + values["servo_delay"]) / MIN_LATENCY_STEP)


def _create_axis_indicator(axis: str, min_ratio: float) -> ChangeIndicator:
    name = f"{axis}_control_effectiveness"
    cited_names = (name, "servo_lag")
    return ChangeIndicator(
        partial(_compute_rate_gain, axis), min_ratio, f"{name}_uncertainty", cited_names
    )


def _create_balancer_indicator(name: str, min_ratio: float, offset: float = 0.0) -> ChangeIndicator:
    """`offset` keeps the ratio of a value near 0 from being noise."""
    return ChangeIndicator(lambda values: values[name] + offset, min_ratio, "uncertainty", (name,))


AIRCRAFT_CHANGE_MODEL = ChangeModel(
    indicators=(
        _create_axis_indicator("roll", 1.25),
        _create_axis_indicator("pitch", 1.33),
        _create_axis_indicator("yaw", 1.33),
        ChangeIndicator(
            _compute_latency_factor, math.e, "servo_lag_uncertainty", ("servo_delay", "servo_lag")
        ),
    ),
    max_uncertainty=0.6,
    min_excursions={"roll": math.radians(6.0), "pitch": math.radians(3.0)},
    condition_prefixes=("fault.", "servo.", "delay", "vibration."),
    advice="Check the surfaces, linkages, servos and payload, and the link's delay.",
)
BALANCER_CHANGE_MODEL = ChangeModel(
    indicators=(
        _create_balancer_indicator("tilt_effectiveness", 1.4),
        _create_balancer_indicator("gravity", 1.5),
        _create_balancer_indicator("height", 1.06),
        _create_balancer_indicator("delay", 1.5, offset=0.01),
        _create_balancer_indicator("friction", 1.6, offset=0.04),
    ),
    max_uncertainty=0.01,
    min_excursions={"target_speed": 0.02},
    condition_prefixes=("payload.", "motor.", "battery.", "height.scale", "delay"),
    advice="Check the payload, the battery, the motors and gears, and the link's delay.",
)
