"""Scores a run of the realistic suite from the true state."""

import numpy as np

from irl_control.bench.balancer.realistic.baseline_loop import run_state_feedback
from irl_control.bench.balancer.realistic.effects import list_effects
from irl_control.bench.balancer.realistic.gain_cache import load_or_tune_gains
from irl_control.bench.balancer.score import (
    compute_oscillation,
    compute_tracking_metrics,
    compute_turn_error,
)
from irl_control.bench.case import Case, ControllerConfig, Score


def score_log(case: Case, log: np.ndarray, is_lost: bool) -> Score:
    """Return the metrics of a whole run, and the draw's "effects"."""
    if is_lost:
        return case.create_loss_score(log) | {"effects": list_effects(case)}
    return {
        "lost": False,
        **compute_tracking_metrics(case, log),
        "oscillation": float(np.degrees(compute_oscillation(log, case.rate))),
        "turn_error": float(np.degrees(compute_turn_error(log))),
        "effects": list_effects(case),
    }


def score_controller(case: Case, config: ControllerConfig) -> Score:
    """Run `case` from a cold start, and return its metrics."""
    return score_log(case, *case.run_scenario(config))


def score_baseline(case: Case, _config: ControllerConfig | None = None) -> Score:
    """Run `case` with the state feedback that is tuned for it, and return its metrics."""
    (run,) = run_state_feedback(case, load_or_tune_gains(case)[None])
    return score_log(case, *run)
