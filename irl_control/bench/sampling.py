"""Distributions over ranges."""

import math
from collections.abc import Mapping

import numpy as np

Range = tuple[float, float]  # the minimum and the maximum


def sample_log_uniform(generator: np.random.Generator, limits: Range) -> float:
    """Return a number within the positive `limits` whose logarithm is uniform."""
    return math.exp(generator.uniform(math.log(limits[0]), math.log(limits[1])))


def sample_factors(generator: np.random.Generator, max_factor: float, count: int) -> np.ndarray:
    """Return `count` log-uniform factors from 1 / `max_factor` to `max_factor`."""
    return max_factor ** generator.uniform(-1.0, 1.0, count)


def sample_signed(generator: np.random.Generator, limits: Range) -> float:
    """Return a number of either sign whose magnitude is uniform within `limits`."""
    return float(generator.choice((-1.0, 1.0)) * generator.uniform(*limits))


def sample_name(generator: np.random.Generator, probabilities: Mapping[str, float]) -> str:
    """Return one of the keys of `probabilities`, whose values sum to 1."""
    return list(probabilities)[generator.choice(len(probabilities), p=list(probabilities.values()))]
