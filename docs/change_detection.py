"""Measures how often the report finds a change of the vehicle from the learned values alone.

Usage: ./run python docs/change_detection.py
"""

import math
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from tabulate import tabulate

from irl_control.analysis.metrics.learned_values import collect_learned_values
from irl_control.analysis.metrics.vehicle_changes import list_vehicle_changes
from irl_control.analysis.run import Run
from irl_control.bench.aircraft.realistic import draw as aircraft_draw
from irl_control.bench.balancer.realistic import draw as balancer_draw
from irl_control.bench.balancer.realistic.task import DURATION as BALANCER_TASK_DURATION
from irl_control.bench.case import FIRST_SCORING_SEED, SEED_BLOCK_SIZE, Case, ControllerConfig
from irl_control.bench.loop import run_closed_loop
from irl_control.configuration.parameters import Values
from irl_control.formats.trace import create_weights_reader

FIRST_SEED, DRAW_COUNT = FIRST_SCORING_SEED + 2 * SEED_BLOCK_SIZE, 50
DURATION, STEADY_DURATION = 56.0, 40.0  # s of the task, and of steady motion before a late one
FAULT_TIME, MAX_TIME_ERROR = 24.0, 10.0  # s
SAMPLE_PERIOD = 0.5  # s
_DRAWN_FAULT_PREFIXES = ("fault.", "height.")


def record_run(case: Case) -> Run | None:
    """Return the weights and signals at 2 Hz, without the scenario; None if the vehicle is lost."""
    weights, signals = [], []
    with case.open_simulation(ControllerConfig("default")) as (plant, controller):
        read_weights = create_weights_reader(controller)
        for _ in range(round(case.duration / SAMPLE_PERIOD)):
            weights.append({"time": plant.time} | read_weights())
            signals.append({"time": plant.time} | controller.get_signals())
            run_closed_loop(plant, controller, SAMPLE_PERIOD)
            if plant.is_lost:
                return None
    tables = (
        {name: np.array([row[name] for row in rows]) for name in rows[0]}
        for rows in (signals, weights)
    )
    return Run(Path(), case.name, case.vehicle.kind, *tables)


@np.errstate(all="ignore")
def list_change_times(run: Run) -> list[float]:
    """Return the times of the run's findings of the kind `vehicle_change`, s."""
    return [change.time for change in list_vehicle_changes(run, collect_learned_values(run))]


def create_variant(case: Case, fault: Values, start_time: float = 0.0) -> Case:
    """Return a draw with `fault` in place of its own, and with its task from `start_time` on."""
    period = BALANCER_TASK_DURATION if case.vehicle.kind == "wip" else DURATION
    events = [(FAULT_TIME, fault)] + [
        (start_time + cycle * period + time, changes)
        for cycle in range(math.ceil(DURATION / period))
        for time, changes in case.scenario.events
        if not any(name.startswith(_DRAWN_FAULT_PREFIXES) for name in changes)
    ]
    scenario = case.scenario.with_conditions({"duration": start_time + DURATION})
    events.sort(key=lambda event: event[0])
    return replace(case, scenario=replace(scenario, events=tuple(events)))


def iterate_variants(seed: int) -> Iterator[tuple[str, Case, bool]]:
    """Yield the title and the case of each variant, and whether it has a fault."""
    aircraft = aircraft_draw.sample_realistic_case(seed, DURATION)
    balancer = balancer_draw.sample_realistic_case(seed)
    aircraft_faults = {
        "aileron and elevator at 50 %": {"fault.effectiveness": [0.5, 0.5, 1.0]},
        "aileron at 70 %": {"fault.effectiveness": [0.7, 1.0, 1.0]},
        "40 ms more delay": {"delay": aircraft.scenario.conditions["delay"] + 0.04},
    }
    balancer_faults = {
        "motors at 60 %": {"motor.strength": 0.6},
        "payload of 50 %": {"payload.fraction": 0.5, "payload.position": [0.0, 1.4]},
        "crouch to 60 %": {"height.scale": 0.6},
    }
    for title, case, faults in (
        ("Aircraft", aircraft, aircraft_faults),
        ("Balancer", balancer, balancer_faults),
    ):
        yield f"{title}, no fault", create_variant(case, {}), False
        yield (
            f"{title}, no fault, steady at first",
            create_variant(case, {}, STEADY_DURATION),
            False,
        )
        for name, fault in faults.items():
            yield f"{title}, {name}", create_variant(case, fault), True


def measure_detection() -> str:
    """Return a table of the runs that were not lost, and of their findings."""
    results: dict[str, list[tuple[float, int]]] = {}
    for seed in range(FIRST_SEED, FIRST_SEED + DRAW_COUNT):
        for title, case, has_fault in iterate_variants(seed):
            if run := record_run(case):
                errors = [abs(time - FAULT_TIME) for time in list_change_times(run)]
                hits = [error for error in errors if has_fault and error <= MAX_TIME_ERROR][:1]
                result = (hits[0] if hits else math.nan, len(errors) - len(hits))
                results.setdefault(title, []).append(result)
    rows = []
    for title, result in results.items():
        errors, other_counts = np.array(result).T
        hits = errors[np.isfinite(errors)]
        median = np.median(hits) if len(hits) else None
        rows.append([title, len(errors), len(hits), median, other_counts.sum()])
    return tabulate(rows, ["", "runs", "found", "median time error (s)", "other findings"])


if __name__ == "__main__":
    print(measure_detection())
