"""The realistic suite's targets, and its figures for a group of draws."""

import math
from functools import partial
from typing import Any

import numpy as np

from irl_control.bench.runs import Runs
from irl_control.bench.targets import Target, compute_geometric_mean

BASELINE_NAME = "state feedback"
MIN_SURVIVAL = 99.0  # %
MAX_ERROR_RATIO = 0.6


def compute_survival(controller_name: str, runs: Runs) -> float:
    """Return the percentage that `controller_name` survives of the draws that the baseline does."""
    is_lost, _ = runs.get_paired_columns("lost", controller_name, BASELINE_NAME)
    return 100.0 * float(np.mean(is_lost == 0)) if len(is_lost) else math.nan


def compute_mean_ratio(runs: Runs, metric: str, controller_name: str, baseline_name: str) -> float:
    """Return the geometric mean of the ratio of `metric`, over the draws that both survive."""
    values, baseline_values = runs.get_paired_columns(metric, controller_name, baseline_name)
    return compute_geometric_mean((values / baseline_values)[np.isfinite(values)])


def _compute_error_ratio(controller_name: str, runs: Runs) -> float:
    return compute_mean_ratio(runs, "error", controller_name, BASELINE_NAME)


def create_targets(controller_name: str) -> list[Target]:
    """Return the two targets of `controller_name`, which hold over all draws together."""
    return [
        Target(
            "Realistic: survival where the baseline survives, %",
            MIN_SURVIVAL,
            partial(compute_survival, controller_name),
            is_lower_bound=True,
            is_per_vehicle=False,
        ),
        Target(
            "Realistic: position RMS / baseline",
            MAX_ERROR_RATIO,
            partial(_compute_error_ratio, controller_name),
            is_per_vehicle=False,
        ),
    ]


def summarize_draws(runs: Runs, controller_name: str) -> dict[str, Any]:
    """Return one controller's figures. Its averages omit the draws that it lost."""
    surviving_runs = runs.exclude_lost_cases(controller_name)
    return {
        "runs": len(runs.select_rows(contender=controller_name)),
        "lost": runs.count_losses(controller_name),
        "survival_percent": compute_survival(controller_name, runs),
        "error_ratio": _compute_error_ratio(controller_name, runs),
        **{
            metric: compute_geometric_mean(surviving_runs.get_column(metric, controller_name))
            for metric in ("error", "oscillation", "turn_error", "activity")
        },
    }
