"""What an identification returns, for any kind of vehicle."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from irl_control.vehicles.channels import Channel

INTERVAL_FACTOR = 1.96  # standard deviations in half of a normal distribution's 95 % interval


class Estimate(NamedTuple):
    """One identified quantity, in SI units."""

    name: str  # its key in the JSON
    title: str
    unit: str
    value: float
    standard_deviation: float

    @property
    def interval(self) -> tuple[float, float]:
        """The bounds of the 95 % confidence interval."""
        half_width = INTERVAL_FACTOR * self.standard_deviation
        return self.value - half_width, self.value + half_width


class Prediction(NamedTuple):
    """A signal and the model's simulation of it, on data that was left out of the fit."""

    channel: Channel
    time: np.ndarray  # s of the run
    measured: np.ndarray  # NaN separates the segments
    predicted: np.ndarray

    @property
    def r_squared(self) -> float:
        """The fraction of the measured variance that the prediction explains."""
        error_variance = np.nanmean((self.measured - self.predicted) ** 2)
        variance = np.nanvar(self.measured)
        return float(1.0 - error_variance / variance) if variance else np.nan


@dataclass
class Identification:
    """A quantity that the data does not determine has no `Estimate`, and an entry in `advice`."""

    estimates: list[Estimate] = field(default_factory=list)
    predictions: list[Prediction] = field(default_factory=list)
    advice: list[str] = field(default_factory=list)  # what was not excited, and what to do
    notes: list[str] = field(default_factory=list)  # what was assumed or left out
    summary: dict[str, Any] = field(default_factory=dict)  # further top-level keys of the JSON
    vehicle: dict[str, Any] | None = None  # the vehicle file's keys; None if it is not determined
    weights: dict[str, Any] | None = None  # as from `describe_weights`, for that vehicle
