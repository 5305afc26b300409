"""What a controller learned, by the names and in the units of its `WeightCatalog`."""

from typing import Any

import numpy as np

from irl_control.analysis.run import Run, Signals, Span
from irl_control.analysis.timeline import find_latest_rows, take_rows
from irl_control.control.weight_catalogs.catalog import (
    WeightCatalog,
    WeightGroup,
    get_weight_catalog,
)

SIGNAL_TIMEOUT = 0.5  # s; an older sample of a signal does not belong to a message of weights


def collect_learned_values(run: Run) -> Signals:
    """Return `run.weights` by name, with the derived values, for a bag of any release."""
    if not run.weights:
        return {}
    catalog = get_weight_catalog(run.kind)
    order = np.argsort(run.weights["time"], kind="stable")
    weights = {key: values[order] for key, values in run.weights.items()}
    signals = sample_signals(run, catalog.list_grouped_names(), weights["time"])
    return catalog.name_values(weights, signals)


def sample_signals(run: Run, names: list[str], time: np.ndarray) -> Signals:
    """Return those of `names` that `run` has, at `time` (s)."""
    rows = find_latest_rows(time, run.time, SIGNAL_TIMEOUT)
    return {name: take_rows(run.signals[name], rows) for name in names if name in run.signals}


def scale_group(group: WeightGroup, learned: Signals) -> Signals:
    """Return the group's values that ever exist, in its unit, with NaN while one is absent."""
    scaled = {}
    for name in group.names:
        values = learned.get(name, np.empty(0))
        is_present = np.isfinite(values) & ((values != 0) | (not group.is_zero_absent))
        if is_present.any():
            scaled[name] = np.where(is_present, values * group.scale, np.nan)
    return scaled


def list_primary_groups(catalog: WeightCatalog, learned: Signals) -> list[WeightGroup]:
    """Return the primary groups that `learned` has or, without any, the first that it has."""
    groups = [group for group in catalog.groups if scale_group(group, learned)]
    return [group for group in groups if group.is_primary] or groups[:1]


def compute_medians(run: Run, learned: Signals, span: Span) -> dict[str, float]:
    """Return each primary value's median during `span` in its unit, or NaN if it is absent."""
    time = learned.get("time", np.empty(0))
    rows = slice(np.searchsorted(time, span[0]), np.searchsorted(time, span[1], "right"))
    medians = {}
    for group in list_primary_groups(get_weight_catalog(run.kind), learned):
        for name, values in scale_group(group, learned).items():
            present = values[rows][np.isfinite(values[rows])]
            medians[name] = float(np.median(present)) if len(present) else np.nan
    return medians


def summarize_learned_values(run: Run, learned: Signals) -> dict[str, Any]:
    """Return the unit and the first and last value of each primary value, by name."""
    return {
        name: {
            "unit": group.unit,
            "start": float(values[0]),
            "end": float(values[-1]),
            "is_constant": bool(np.nanmax(learned[name]) == np.nanmin(learned[name])),
        }
        for group in list_primary_groups(get_weight_catalog(run.kind), learned)
        for name, values in scale_group(group, learned).items()
    }
