"""The aircraft's targets."""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np

from irl_control.bench.aircraft.suites import (
    FAULTS,
    NOMINAL_CASE,
    TURBULENCE_BY_SUITE,
    UNKNOWN_SUITE,
)
from irl_control.bench.runs import Runs
from irl_control.bench.targets import (
    FROZEN_NAME,
    MAX_ACTIVITY_RATIO,
    Target,
    compute_geometric_mean,
)

LIMIT_CYCLE_THRESHOLD = 1.0  # °/s RMS of a body rate, in calm level flight
# The metrics of a lost aircraft in a mean: 90° of bank, and servos at their rate limit.
_LOSS_METRICS = {"error": 90.0, "activity": 300.0}


def compute_case_ratios(
    runs: Runs, metric: str, controller_name: str, baseline_name: str
) -> np.ndarray:
    """Return the ratio of `metric` to the baseline's, in each case that the baseline survives."""
    values, baseline_values = runs.get_paired_columns(metric, controller_name, baseline_name)
    return np.minimum(values, _LOSS_METRICS[metric]) / baseline_values


def compute_mean_ratio(runs: Runs, metric: str, controller_name: str, baseline_name: str) -> float:
    """Return the geometric mean of `compute_case_ratios`."""
    return compute_geometric_mean(compute_case_ratios(runs, metric, controller_name, baseline_name))


def count_exclusive_losses(controller_name: str, runs: Runs) -> int:
    """Return the number of cases that `controller_name` loses and the PID survives."""
    return int(runs.get_paired_columns("lost", controller_name, "pid")[0].sum())


def create_targets(controller_name: str, runs: Runs) -> list[Target]:
    """Return the targets of `controller_name`. One applies only if `runs` has it frozen."""

    def create_error_target(
        name: str, baseline_name: str, limit: float, **criteria: str | Sequence[str]
    ) -> Target:
        def compute_error_ratio(runs: Runs) -> float:
            selected_runs = runs.select_rows(**criteria)
            return compute_mean_ratio(selected_runs, "error", controller_name, baseline_name)

        return Target(name, limit, compute_error_ratio)

    def count_limit_cycles(runs: Runs) -> float:
        values = runs.select_rows(suite=UNKNOWN_SUITE).get_column("oscillation", controller_name)
        return int(np.sum(values > LIMIT_CYCLE_THRESHOLD))

    def compute_max_error_ratio(runs: Runs) -> float:
        ratios = compute_case_ratios(runs, "error", controller_name, "pid")
        return float(max(ratios, default=math.nan))

    def compute_max_activity_ratio(runs: Runs) -> float:
        ratios = [
            compute_mean_ratio(runs.select_rows(suite=suite), "activity", controller_name, "pid")
            for suite in runs.list_values("suite")
        ]
        return float(np.max(ratios))

    create_nominal_target = partial(create_error_target, case=NOMINAL_CASE)
    create_fault_target = partial(create_error_target, case=list(FAULTS))
    create_unknown_target = partial(create_error_target, suite=UNKNOWN_SUITE)
    turbulence_suites = list(TURBULENCE_BY_SUITE)
    targets = [
        create_nominal_target("Light turbulence, nominal: error / PID", "pid", 0.65, suite="light"),
        create_fault_target("Light turbulence, faults: error / PID", "pid", 0.5, suite="light"),
        create_nominal_target("Calm air, nominal: error / PID", "pid", 0.35, suite="calm"),
        create_fault_target("Calm air, faults: error / PID", "pid", 0.35, suite="calm"),
        create_fault_target("Faults, any air: error / INDI", "indi", 0.9, suite=turbulence_suites),
        create_unknown_target("Unknown installation: error / PID", "pid", 0.5),
        create_unknown_target("Unknown installation: error / INDI", "indi", 0.7),
    ]
    if FROZEN_NAME in runs.list_values("contender"):
        name = "Unknown installation: error / itself frozen"
        targets.append(create_unknown_target(name, FROZEN_NAME, 0.7))
    return targets + [
        Target("Unknown installation: limit cycles", 0, count_limit_cycles),
        Target(
            "Any case: aircraft lost that the PID keeps",
            0,
            partial(count_exclusive_losses, controller_name),
        ),
        Target("Any case: largest error / PID", 1.5, compute_max_error_ratio),
        Target("Busiest suite: surface rate / PID", MAX_ACTIVITY_RATIO, compute_max_activity_ratio),
    ]
