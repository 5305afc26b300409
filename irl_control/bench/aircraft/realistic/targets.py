"""The realistic suite's targets, and its figures for a group of draws."""

import math
from functools import partial
from typing import Any

import numpy as np

from irl_control.bench.aircraft.targets import (
    LIMIT_CYCLE_THRESHOLD,
    compute_mean_ratio,
    count_exclusive_losses,
)
from irl_control.bench.runs import Runs
from irl_control.bench.targets import Target, compute_geometric_mean

BASELINE_LAW = "pid"
MAX_ERROR_RATIO = 0.5
MAX_INITIAL_PEAK = 5.0  # °


def count_limit_cycles(runs: Runs, controller_name: str) -> int:
    """Return the number of flights that end in a limit cycle. A lost flight counts as a loss."""
    oscillations = runs.get_column("oscillation", controller_name)
    return int(np.sum(np.isfinite(oscillations) & (oscillations > LIMIT_CYCLE_THRESHOLD)))


def create_targets(controller_name: str) -> list[Target]:
    """Return the four targets of `controller_name`, which hold over all draws together."""

    def count_own_limit_cycles(runs: Runs) -> float:
        return count_limit_cycles(runs, controller_name)

    def compute_error_ratio(runs: Runs) -> float:
        return compute_mean_ratio(runs, "error", controller_name, BASELINE_LAW)

    def compute_max_initial_peak(runs: Runs) -> float:
        return float(max(runs.get_column("initial_peak", controller_name), default=math.nan))

    return [
        Target(f"Realistic: {name}", limit, compute_value, is_per_vehicle=False)
        for name, limit, compute_value in (
            (
                "aircraft lost that the PID keeps",
                0,
                partial(count_exclusive_losses, controller_name),
            ),
            ("limit cycles", 0, count_own_limit_cycles),
            ("error / PID", MAX_ERROR_RATIO, compute_error_ratio),
            ("largest error in the first 5 s, °", MAX_INITIAL_PEAK, compute_max_initial_peak),
        )
    ]


def summarize_draws(runs: Runs, controller_name: str) -> dict[str, Any]:
    """Return one controller's figures. Its averages omit the draws that it lost."""
    surviving_runs = runs.exclude_lost_cases(controller_name)
    initial_peaks = runs.get_column("initial_peak", controller_name)
    return {
        "runs": len(initial_peaks),
        "lost": runs.count_losses(controller_name),
        "limit_cycles": count_limit_cycles(runs, controller_name),
        "initial_peaks_over_limit": int(np.sum(initial_peaks > MAX_INITIAL_PEAK)),
        "error_ratio": compute_mean_ratio(runs, "error", controller_name, BASELINE_LAW),
        **{
            metric: compute_geometric_mean(surviving_runs.get_column(metric, controller_name))
            for metric in ("error", "activity", "estimate_error")
        },
    }
