"""The cases and the cost of the attitude law's constant search."""

import math
from functools import cache

from irl_control.bench.aircraft.realistic.draw import sample_realistic_case
from irl_control.bench.aircraft.realistic.targets import MAX_INITIAL_PEAK
from irl_control.bench.aircraft.realistic.tuning import compute_tuning_cost
from irl_control.bench.aircraft.suites import create_cases
from irl_control.bench.case import Case, Score, Vehicle

# Every third case is a clean installation, so that the search cannot give those up.
CLEAN_CASE_PERIOD = 3
CLEAN_VEHICLES = ("aerosonde", "aerosonde_2012", "ultra_stick")
ACTIVITY_WEIGHT = 0.4  # on log(surface rate); log(error) has weight 1
_load_vehicle = cache(Vehicle.load)


def sample_search_case(seed: int) -> Case:
    """Return a draw of the realistic suite, or a case of the shipped aircraft's suites."""
    clean_index, remainder = divmod(seed, CLEAN_CASE_PERIOD)
    if remainder:
        return sample_realistic_case(seed)
    case_index, vehicle_index = divmod(clean_index, len(CLEAN_VEHICLES))
    cases = create_cases(_load_vehicle("uav", CLEAN_VEHICLES[vehicle_index]), seed, "quick")
    return cases[case_index % len(cases)]


def compute_search_cost(score: Score) -> float:
    """Return the PID tuner's cost, plus penalties for surface activity and for a rough start."""
    cost = compute_tuning_cost([score])
    if score["lost"]:
        return cost
    peak_ratio = max(score.get("initial_peak", 0.0) / MAX_INITIAL_PEAK, 1.0)
    return cost + ACTIVITY_WEIGHT * math.log(score["activity"]) + math.log(peak_ratio)
