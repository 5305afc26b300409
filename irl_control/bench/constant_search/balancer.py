"""The cases and the cost of the balance law's constant search."""

import math
from functools import cache

from irl_control.bench.balancer.realistic.draw import sample_realistic_case
from irl_control.bench.balancer.suites import MIXED_SUITE, sample_case
from irl_control.bench.case import Case, Score, Vehicle

# Every third case is a shipped robot, so that the search cannot give those up.
SHIPPED_CASE_PERIOD = 3
SHIPPED_VEHICLES = ("hobby", "upkie", "big")
LOSS_COST = 6.0  # above the cost of nearly every run that survives
# On the logarithm of each metric, where log(error) has weight 1.
SETTLED_TILT_WEIGHT, ACTIVITY_WEIGHT = 0.2, 0.1
SETTLED_TILT_FLOOR = 0.004  # °; a third of what the sensors' noise leaves
_load_vehicle = cache(Vehicle.load)


def sample_search_case(seed: int) -> Case:
    """Return a draw of the realistic suite, or a case of a shipped robot's mixed suite."""
    shipped_index, remainder = divmod(seed, SHIPPED_CASE_PERIOD)
    if remainder:
        return sample_realistic_case(seed)
    name = SHIPPED_VEHICLES[shipped_index % len(SHIPPED_VEHICLES)]
    return sample_case(MIXED_SUITE, _load_vehicle("wip", name), seed)


def compute_search_cost(score: Score) -> float:
    """Return log(position error), plus penalties for a restless tilt and a restless command."""
    if score["lost"]:
        return LOSS_COST
    return (
        math.log(score["error"])
        + SETTLED_TILT_WEIGHT * math.log(score["settled_tilt"] + SETTLED_TILT_FLOOR)
        + ACTIVITY_WEIGHT * math.log(score["activity"])
    )
