"""Tunes a baseline on a model's linear surrogate, and then refines it on the model itself.

A flight in JSBSim takes about ten times as long as one on the built-in plant.
"""

from dataclasses import replace

from irl_control.bench.aircraft.score import compute_tracking_metrics
from irl_control.bench.aircraft.suites import (
    CYCLE_PERIOD,
    NOMINAL_CASE,
    create_manoeuvre_events,
)
from irl_control.bench.aircraft.tuning import LOSS_COST, compute_tuning_cost, create_margin_cases
from irl_control.bench.case import (
    Case,
    ControllerConfig,
    Score,
    Vehicle,
)
from irl_control.bench.jsbsim.suites import BACKEND, SUITE, compute_task_scaling
from irl_control.bench.tuning.staged_tuner import Stage, StagedTuner
from irl_control.bench.tuning.tuner import (
    INITIAL_STEP_SIZE,
    REFINEMENT_STEP_SIZE,
)
from irl_control.jsbsim.aircraft import MODEL_KEY
from irl_control.plants.aircraft.tables import CONDITIONS, VEHICLE
from irl_control.plants.scenario import Scenario

SETTLING_TIME = 4.0  # s before the scored cycle, in which the integrators find the trim

# The restart shows whether the first search has converged. `--refine` omits that first search.
_STAGES = (
    Stage("Search on the surrogate", "builtin", INITIAL_STEP_SIZE, 1),
    Stage("Restart on the surrogate", "builtin", 0.5 * INITIAL_STEP_SIZE, 1),
    Stage("Refinement in JSBSim", BACKEND, REFINEMENT_STEP_SIZE, 15),
)


def score_cycle(case: Case, config: ControllerConfig) -> Score:
    """Fly `case`, and return the tracking metrics after `SETTLING_TIME`."""
    log, is_lost = case.run_scenario(config)
    if is_lost:
        return case.create_loss_score(log)
    metrics = compute_tracking_metrics(case, log, SETTLING_TIME)
    return {"lost": False, "oscillation": 0.0, **metrics}


def create_tuning_cases(vehicle: Vehicle, seed: int, backend: str = BACKEND) -> list[Case]:
    """Return one cycle of the task, and a step response at the gain and the delay margin.

    With `backend` "builtin" they fly the model's surrogate.
    """
    scaling = compute_task_scaling(vehicle.values[MODEL_KEY])
    if backend != BACKEND:
        vehicle = Vehicle(vehicle.kind, vehicle.name, VEHICLE.select(vehicle.values))
    duration = SETTLING_TIME + CYCLE_PERIOD
    content = {"turbulence": SUITE, "duration": duration}
    task = Scenario.from_mapping(
        CONDITIONS, content | {"events": create_manoeuvre_events(duration)}
    )
    cases = [Case("tuning", NOMINAL_CASE, vehicle, task, seed, score_cycle)]
    cases += create_margin_cases(vehicle, seed)
    return [
        replace(case, scenario=scaling.scale_scenario(case.scenario), backend=backend)
        for case in cases
    ]


tune_law = StagedTuner(_STAGES, create_tuning_cases, compute_tuning_cost, LOSS_COST).tune_law
