"""The aircraft's tuning objective: the task in light turbulence, with gain and delay margins."""

import math
from collections.abc import Sequence

import numpy as np

from irl_control.bench.aircraft.score import compute_oscillation, score_flight
from irl_control.bench.aircraft.suites import (
    CYCLE_PERIOD,
    FAULTS,
    NOMINAL_CASE,
    create_task_scenario,
    scale_control_derivatives,
)
from irl_control.bench.aircraft.targets import LIMIT_CYCLE_THRESHOLD
from irl_control.bench.case import Case, ControllerConfig, Score, Vehicle
from irl_control.plants.aircraft.plant import AircraftPlant
from irl_control.plants.aircraft.tables import CONDITIONS
from irl_control.plants.scenario import Scenario

MAX_ACTIVITY = 25.0  # °/s RMS of the surface rate
GAIN_MARGIN = 1.7
DELAY_MARGIN = 0.015  # s
FAULTS_PER_BATCH = 2  # chosen round-robin, which costs a third of flying every fault
PENALTY_WEIGHT = 2.0  # on log(value / limit) above a limit; log(error) has weight 1
LOSS_COST = 20.0
_STEP_SCENARIO = {"duration": 7.0, "events": [{"time": 0.2, "setpoint_deg": [10.0, 3.0, 0.0]}]}


def score_margin(case: Case, config: ControllerConfig) -> Score:
    """Fly a step response, and return the oscillation that remains at its end."""
    log, is_lost = case.run_scenario(config)
    if is_lost:
        return case.create_loss_score(log)
    return {"lost": False, "oscillation": compute_oscillation(log, case.rate)}


def create_tuning_cases(vehicle: Vehicle, seed: int) -> list[Case]:
    """Return the nominal flight, `FAULTS_PER_BATCH` faults, and a step response at each margin."""
    fault_names = list(FAULTS)
    selected_faults = [
        fault_names[(seed * FAULTS_PER_BATCH + offset) % len(fault_names)]
        for offset in range(FAULTS_PER_BATCH)
    ]
    tasks = {
        name: create_task_scenario({"turbulence": "light"}, name, CYCLE_PERIOD)
        for name in (NOMINAL_CASE, *selected_faults)
    }
    cases = [
        Case("tuning", name, vehicle, task, seed, score_flight) for name, task in tasks.items()
    ]
    return cases + create_margin_cases(vehicle, seed)


def create_margin_cases(vehicle: Vehicle, seed: int) -> list[Case]:
    """Return a step response at `GAIN_MARGIN`, and one at `DELAY_MARGIN`."""
    defaults = AircraftPlant.get_default_conditions(vehicle.values)
    step_scenario = Scenario.from_mapping(CONDITIONS, defaults | _STEP_SCENARIO)
    delay = min(step_scenario.conditions["delay"] + DELAY_MARGIN, CONDITIONS["delay"].range[1])
    delayed_scenario = step_scenario.with_conditions({"delay": delay})
    # A law that underestimates the surfaces' effectiveness has a proportionally higher loop gain.
    gain_overrides = scale_control_derivatives(
        vehicle, step_scenario, np.full(3, 1.0 / GAIN_MARGIN)
    )
    return [
        Case("tuning", "gain margin", vehicle, step_scenario, seed, score_margin, gain_overrides),
        Case("tuning", "delay margin", vehicle, delayed_scenario, seed, score_margin),
    ]


def compute_tuning_cost(scores: Sequence[Score]) -> float:
    """Return mean log(error) plus the penalties, or the cost of the losses if there are any."""
    if survived_fractions := [score["survived"] for score in scores if score["lost"]]:
        # A later loss costs less.
        return sum(LOSS_COST + 1.0 - fraction for fraction in survived_fractions)
    limit_ratios = [scores[0]["activity"] / MAX_ACTIVITY]
    limit_ratios += [score["oscillation"] / LIMIT_CYCLE_THRESHOLD for score in scores]
    log_error = float(np.mean([math.log(score["error"]) for score in scores if "error" in score]))
    return log_error + PENALTY_WEIGHT * sum(math.log(max(ratio, 1.0)) for ratio in limit_ratios)
