"""Keeps each draw's tuned gains on disk.

A file's name is a hash of the draw and of the baseline's code. It also holds the gains' cost on one
tuning case, which is computed again on each read, so a change to the plant that affects that run
causes a new tuning, and any other change does not.
"""

import ast
import hashlib
import inspect
import json
from contextlib import suppress
from functools import cache
from pathlib import Path

import numpy as np

from irl_control.bench.balancer.realistic import (
    baseline_loop,
    initial_gains,
    state_feedback,
    tuning,
)
from irl_control.bench.case import Case
from irl_control.paths import get_cache_directory
from irl_control.plants.balancer.tables import VEHICLE


@cache
def _dump_baseline_code() -> str:
    """Return the syntax trees, which do not change with comments or formatting."""
    modules = (baseline_loop, initial_gains, state_feedback, tuning)
    return "".join(ast.dump(ast.parse(inspect.getsource(module))) for module in modules)


def get_cache_path(case: Case) -> Path:
    """Return the file for `case`. Keys that have their default value do not affect its name."""
    scenario = case.scenario
    conditions = {
        name: value
        for name, value in scenario.conditions.items()
        if value != scenario.table[name].default
    }
    vehicle = {
        name: value for name, value in case.vehicle.values.items() if value != VEHICLE[name].default
    }
    draw = json.dumps([case.seed, vehicle, conditions, scenario.events], sort_keys=True)
    digest = hashlib.sha256((draw + _dump_baseline_code()).encode()).hexdigest()
    return get_cache_directory() / "baselines" / f"{digest[:32]}.json"


def _create_entry(case: Case, gains: np.ndarray) -> dict[str, object]:
    return {"gains": gains.tolist(), "cost": tuning.compute_costs(case, gains[None], 0)[0]}


def load_or_tune_gains(case: Case) -> np.ndarray:
    """Return `tune_gains(case)`. A cache that is corrupt or not writable only costs time."""
    path = get_cache_path(case)
    with suppress(OSError, ValueError, LookupError, TypeError):
        entry = json.loads(path.read_bytes())
        gains = np.array(entry["gains"], float)
        if entry == _create_entry(case, gains):
            return gains
    gains = tuning.tune_gains(case)
    with suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(_create_entry(case, gains)))
    return gains
