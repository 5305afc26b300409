"""The cases on a JSBSim model: the scaled manoeuvre task in light turbulence."""

import math
from functools import cache

from irl_control.bench.aircraft.score import score_flight
from irl_control.bench.aircraft.suites import NOMINAL_CASE, create_task_scenario
from irl_control.bench.benchmark import SuiteSize
from irl_control.bench.case import Case, Vehicle
from irl_control.bench.jsbsim.task import TaskScaling, compute_step_scales
from irl_control.jsbsim.aircraft import MODEL_KEY, JsbsimAircraft, find_trim

BACKEND = "jsbsim"
SUITE = "light"
# A sailplane, a slow and a faster piston single, a twin turboprop, and a jet trainer. None of them
# has an actuator model or feedback between the commands and the surfaces.
DEFAULT_MODELS = ("SGS", "J3Cub", "c172p", "OV10", "T37")
SEED_COUNTS = {"quick": 2, "full": 12}


@cache
def compute_task_scaling(model_name: str) -> TaskScaling:
    """Return the scaling of the task for a shipped model's name or a path."""
    values = JsbsimAircraft.load_vehicle(model_name)
    trim = find_trim(values, {})
    scales = compute_step_scales(values, trim.command)
    return TaskScaling(*scales, math.degrees(trim.condition.pitch))


def create_cases(vehicle: Vehicle, first_seed: int, size: SuiteSize) -> list[Case]:
    """Return the task without a fault, for consecutive seeds."""
    scaling = compute_task_scaling(vehicle.values[MODEL_KEY])
    scenario = scaling.scale_scenario(create_task_scenario({"turbulence": SUITE}))
    return [
        Case(SUITE, NOMINAL_CASE, vehicle, scenario, seed, score_flight, backend=BACKEND)
        for seed in range(first_seed, first_seed + SEED_COUNTS[size])
    ]
