"""Descends the cost by simultaneous perturbation, in an instrumented copy of the package.

Each pair runs one case twice, with every constant multiplied or divided by `STEP` at random, and
then the reverse. Least squares on the pairs' cost differences gives each constant's slope. A
constant whose slope is significant moves one `STEP` downhill.
"""

import math
from importlib import import_module
from typing import cast

import numpy as np
from tabulate import tabulate

from irl_control.bench.benchmark import get_benchmark
from irl_control.bench.case import FIRST_DESIGN_SEED, ControllerConfig
from irl_control.bench.constant_search import aircraft, balancer
from irl_control.bench.constant_search.factors import FACTORS
from irl_control.bench.constant_search.space import (
    CONSTANTS,
    CONSTANTS_BY_KIND,
    PARAMETERS_BY_KIND,
)
from irl_control.bench.workers import install_sigterm_handler, map_in_parallel
from irl_control.control.kinds import get_controller_class

STEP = 1.25
MAX_DIFFERENCE = 1.0  # of a pair's costs; one lost run would otherwise outweigh all others
MIN_SIGNIFICANCE = 2.5  # standard errors; chance then moves one constant in 80
_OBJECTIVES = {"uav": aircraft, "wip": balancer}


def _get_parameter_defaults(kind: str) -> dict[str, float]:
    table = get_controller_class(kind).PARAMETERS
    return {name: cast(float, table[name].default) for name in PARAMETERS_BY_KIND[kind]}


def get_initial_values(kind: str) -> dict[str, float]:
    """Return the value in the source of each constant of `kind`, and then of its parameters."""
    values = {
        f"{module.rpartition('.')[2]}.{name}": getattr(import_module(module), name)
        for module, name in CONSTANTS_BY_KIND[kind]
    }
    return values | _get_parameter_defaults(kind)


def compute_cost_difference(kind: str, seed: int, factors: np.ndarray, signs: np.ndarray) -> float:
    """Return the cost of the case `seed` at `factors` × STEP^`signs`, less that at the inverse."""
    objective, defaults = _OBJECTIVES[kind], _get_parameter_defaults(kind)
    first_index, count = CONSTANTS.index(CONSTANTS_BY_KIND[kind][0]), len(CONSTANTS_BY_KIND[kind])
    case, law, costs = objective.sample_search_case(seed), get_benchmark(kind).default_law, []
    for perturbed_factors in (factors * STEP**signs, factors / STEP**signs):
        FACTORS[first_index : first_index + count] = perturbed_factors[:count]
        settings = {
            name: default * float(factor)
            for (name, default), factor in zip(defaults.items(), perturbed_factors[count:])
        }
        score = case.compute_score(case, ControllerConfig(law, settings))
        costs.append(objective.compute_search_cost(score))
    return costs[0] - costs[1]


def estimate_slopes(signs: np.ndarray, differences: np.ndarray) -> tuple[np.ndarray, float]:
    """Return the cost's change per `STEP` of each column of `signs`, and its standard error."""
    half_differences = 0.5 * np.clip(differences, -MAX_DIFFERENCE, MAX_DIFFERENCE)
    slopes = np.linalg.lstsq(signs, half_differences)[0]
    degrees_of_freedom = signs.shape[0] - signs.shape[1]
    variance = np.sum((half_differences - signs @ slopes) ** 2) / degrees_of_freedom
    return slopes, math.sqrt(variance / degrees_of_freedom)


def run_search(
    kind: str, round_count: int, pair_count: int, first_seed: int = FIRST_DESIGN_SEED
) -> None:
    """Print the slopes of each round, and the values that follow from them."""
    install_sigterm_handler()
    values = get_initial_values(kind)
    factors, generator = np.ones(len(values)), np.random.default_rng(first_seed)
    compute_cost_difference(kind, first_seed, factors, np.zeros(len(values)))  # compiles
    for round_index in range(round_count):
        signs = generator.choice((-1.0, 1.0), (pair_count, len(values)))
        cases = enumerate(signs, first_seed + round_index * pair_count)
        arguments = [(kind, seed, factors, row) for seed, row in cases]
        differences = list(map_in_parallel(compute_cost_difference, arguments, -1))
        slopes, error = estimate_slopes(signs, np.array(differences))
        factors /= STEP ** (np.sign(slopes) * (np.abs(slopes) > MIN_SIGNIFICANCE * error))
        rows = [
            (name, value, 100.0 * slope, value * factor)
            for (name, value), slope, factor in zip(values.items(), slopes, factors)
            if factor != 1.0 or abs(slope) > MIN_SIGNIFICANCE * error
        ]
        headers = ("Constant", "In the source", f"Cost per × {STEP}, %", "After this round")
        print(f"\nRound {round_index + 1}: the slopes' standard error is {100.0 * error:.2f} %")
        print(tabulate(rows, headers, "github", floatfmt=".3g"), flush=True)
