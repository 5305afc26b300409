"""Creates a seeded CMA-ES search that prints nothing."""

import math
import warnings
from typing import Any

import numpy as np

with warnings.catch_warnings():
    warnings.simplefilter("ignore")  # cma warns about its plotting support, which is not used
    import cma


def create_strategy(
    initial_point: np.ndarray, step_size: float, population_size: int, seed: int, **options: Any
) -> cma.CMAEvolutionStrategy:
    """Return a search around `initial_point`. `options` are further entries of `cma.CMAOptions`."""
    generator = np.random.default_rng(seed)
    options |= {
        "popsize": population_size,
        "randn": lambda *shape: generator.standard_normal(shape),
        "seed": math.nan,  # leaves NumPy's global generator unseeded
        "verbose": -9,
    }
    return cma.CMAEvolutionStrategy(initial_point, step_size, options)
