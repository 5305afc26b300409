"""Checks stored weights, and migrates those of earlier formats."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from irl_control.errors import WeightsError


def migrate_weights(weights: Mapping[str, Any]) -> Mapping[str, Any]:
    """Return the default profile's weights of format 1 in today's layout, and others unchanged.

    Their model is a rigid robot without back-EMF, and its `uncertainty` was called "doubt".
    """
    if "doubt" not in weights:
        return weights
    migrated = {"back_emf": 0.0, "mode_compliance": 0.0, "turn_inertia_ratio": 1.0, **weights}
    migrated["uncertainty"] = np.squeeze(migrated.pop("doubt"))  # a bag stores it as an array
    return migrated


def check_range(name: str, values: np.ndarray, minimum: Any, maximum: Any) -> None:
    """Raise `WeightsError` if an element of the weight `name` is outside its bounds."""
    for value, low, high in np.broadcast(values, minimum, maximum):
        if value < low or value > high:
            raise WeightsError(f"weights[{name!r}] = {value:g} is outside [{low:g}, {high:g}]")
