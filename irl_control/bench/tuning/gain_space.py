"""The search space of the tuner: the logarithms of one law's gains."""

import numpy as np

from irl_control.configuration.parameters import Parameter, Values
from irl_control.control.kinds import get_controller_class

MAX_GAIN_FACTOR = 1000.0  # a gain stays within this factor of its default
SIGNIFICANT_DIGITS = 4


def list_law_parameters(kind: str, law: str) -> list[Parameter]:
    """Return the parameters named `<law>.*`, without the optional terms, whose default is 0."""
    return [
        parameter
        for parameter in get_controller_class(kind).PARAMETERS
        if parameter.name.startswith(f"{law}.") and np.any(parameter.default)
    ]


class GainSpace:
    """Converts between a law's gains by name and a flat vector of their logarithms."""

    def __init__(self, kind: str, law: str, defaults: Values | None = None) -> None:
        """`defaults` replaces the law's own, and its keys select the gains."""
        self.law = law
        self._defaults = defaults or {
            parameter.name: parameter.default for parameter in list_law_parameters(kind, law)
        }
        self._sizes = [np.size(default) for default in self._defaults.values()]
        flat_defaults = np.hstack(list(self._defaults.values()))
        ranges = [get_controller_class(kind).PARAMETERS[name].range for name in self._defaults]
        lower_limits, upper_limits = np.repeat(ranges, self._sizes, axis=0).T
        self.min_gains = np.maximum(lower_limits, flat_defaults / MAX_GAIN_FACTOR)
        self.max_gains = np.minimum(upper_limits, flat_defaults * MAX_GAIN_FACTOR)

    def encode_gains(self, gains: Values) -> np.ndarray:
        """Return the point of `gains`, clipped to the bounds. A missing gain takes its default."""
        values = np.hstack([(self._defaults | gains)[name] for name in self._defaults])
        return np.log(np.clip(values, self.min_gains, self.max_gains))

    def decode_point(self, point: np.ndarray) -> Values:
        """Return the gains at `point`, rounded to `SIGNIFICANT_DIGITS` and within the bounds."""
        rounded_values = [float(f"{value:.{SIGNIFICANT_DIGITS}g}") for value in np.exp(point)]
        values = np.clip(rounded_values, self.min_gains, self.max_gains)
        segments = np.split(values, np.cumsum(self._sizes))
        return {
            name: segment.reshape(np.shape(default)).tolist()
            for (name, default), segment in zip(self._defaults.items(), segments)
        }
