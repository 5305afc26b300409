"""The moment coefficients of an aircraft's vehicle file, as matrices."""

from collections.abc import Sequence

import numpy as np

from irl_control.configuration.parameters import Values

AXES = ("roll", "pitch", "yaw")


def get_moment_coefficients(vehicle: Values, terms: Sequence[str]) -> np.ndarray:
    """Return a row for each of `AXES`, with a column for each of `terms`, such as "rudder"."""
    return np.array([[vehicle[f"{axis}.{term}"] for term in terms] for axis in AXES])
