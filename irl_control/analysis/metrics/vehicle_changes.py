"""Finds when the vehicle changed, from what the controller learned and from a scenario's faults."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from irl_control.analysis.metrics.change_points import TRANSITION_COUNT, find_change_points
from irl_control.analysis.metrics.findings import Finding
from irl_control.analysis.metrics.learned_values import compute_medians, sample_signals
from irl_control.analysis.report.content import format_number
from irl_control.analysis.run import Run, Signals
from irl_control.analysis.vehicles.change_models import ChangeIndicator, ChangeModel
from irl_control.control.weight_catalogs.catalog import get_weight_catalog

SAMPLE_PERIOD = 0.5  # s, of ~/weights; a faster series is decimated to it
MANOEUVRE_SAMPLE_COUNT = 7  # an estimate counts for 3 s after a manoeuvre, as the laws learn
# An estimate takes this long to converge again, so steps within it belong to one change.
CONVERGENCE_TIME = 30.0  # s
MAX_ONSET_LEAD = 3.0  # s by which a located step may precede its cause
MEDIAN_DURATION = 4.0  # s of samples in a value before or after a change
MAX_AFTER_DELAY = 30.0  # s from a change to the end of those samples
MIN_CITED_CHANGE = 0.25  # relative to the larger value; an indicator's largest is always cited
MAX_CHANGE_COUNT = 50
_UNDETECTED_ADVICE = (
    "No learned value shows a clear step. That needs the default profile's own law, which learns a "
    "model, and manoeuvres before and after a large enough change."
)


class VehicleChange(NamedTuple):
    """A scenario's fault, a step in the learned values, or both."""

    time: float  # s; the fault's if there is one
    fault: str  # the scenario's assignments, or ""
    detection_time: float | None  # s; when the learned values began to move
    indicators: tuple[ChangeIndicator, ...] = ()  # those that have the step
    before: dict[str, float] = {}  # the primary values in their groups' units
    after: dict[str, float] = {}

    def serialize(self) -> dict[str, Any]:
        """Return an entry of the summary's "vehicle_changes"."""
        return {
            "time_s": self.time,
            "fault": self.fault or None,
            "detected_s": self.detection_time,
            "before": self.before,
            "after": self.after,
        }


def list_vehicle_changes(run: Run, learned: Signals) -> list[VehicleChange]:
    """Return the changes in order. `learned` is from `collect_learned_values`."""
    if not (model := run.vehicle.CHANGE_MODEL):
        return []
    changes = list(_iterate_faults(run, model))[:MAX_CHANGE_COUNT]
    for time, indicator in sorted(_iterate_steps(run, model, learned), key=lambda step: step[0]):
        causes = [
            index
            for index, change in enumerate(changes)
            if -MAX_ONSET_LEAD <= time - change.time <= CONVERGENCE_TIME
        ]
        if causes:
            change = changes[causes[-1]]
            changes[causes[-1]] = change._replace(
                detection_time=change.detection_time if change.indicators else time,
                indicators=(*change.indicators, indicator),
            )
        elif len(changes) < MAX_CHANGE_COUNT:
            changes.append(VehicleChange(time, "", time, (indicator,)))
    changes.sort(key=lambda change: change.time)
    last_time = float(learned.get("time", run.time)[-1])
    next_times = [*(change.time for change in changes[1:]), last_time]
    for index, (change, next_time) in enumerate(zip(changes, next_times)):
        start, end = change.time, min(change.time + MAX_AFTER_DELAY, next_time)
        previous_time = changes[index - 1].time if index else -np.inf
        changes[index] = change._replace(
            before=compute_medians(
                run, learned, (max(start - MEDIAN_DURATION, previous_time), start)
            ),
            after=compute_medians(run, learned, (max(end - MEDIAN_DURATION, start), end)),
        )
    return changes


def create_change_findings(run: Run, changes: list[VehicleChange]) -> Iterator[Finding]:
    """Yield a finding for each change, with the learned values that show it."""
    if not (model := run.vehicle.CHANGE_MODEL):
        return
    groups = {name: group for group in get_weight_catalog(run.kind).groups for name in group.names}
    for change in changes:
        time = change.time if change.detection_time is None else change.detection_time
        spans = [(time, min(time + TRANSITION_COUNT * SAMPLE_PERIOD, float(run.time[-1])))]
        if change.detection_time is None:
            text = f"The vehicle changed at {time:.1f} s, by the scenario's {change.fault}."
            yield Finding("vehicle_change", text, _UNDETECTED_ADVICE, spans)
            continue
        names = _select_cited_names(change)
        moves = ", ".join(
            f"{name.replace('_', ' ')} went from {format_number(change.before[name])} to "
            f"{format_number(change.after[name])} {groups[name].unit}"
            for name in names
        )
        text = f"The vehicle changed at about {time:.1f} s{moves and ': '}{moves}."
        advice = f"In steady motion, a change shows only at the next manoeuvre. {model.advice}"
        if change.fault:
            advice = f"The scenario set {change.fault} at {change.time:.1f} s."
        plot_title = groups[names[0]].title if names else ""
        yield Finding("vehicle_change", text, advice, spans, plot_title=plot_title)


def _iterate_faults(run: Run, model: ChangeModel) -> Iterator[VehicleChange]:
    """Yield the scenario's changes to the vehicle. A repetition of the last one changes nothing."""
    last_text = ""
    for change in run.changes:
        if change.kind == "scenario" and change.text != last_text:
            names = re.findall(r"([\w.]+) = ", change.text)
            if any(name.startswith(model.condition_prefixes) for name in names):
                last_text = change.text
                yield VehicleChange(change.time, change.text, None)


def _iterate_steps(
    run: Run, model: ChangeModel, learned: Signals
) -> Iterator[tuple[float, ChangeIndicator]]:
    """Yield the time of each step of each indicator, where it is converged and excited."""
    if not learned:
        return
    # The margin keeps all messages of a 2 Hz topic with jitter.
    _, rows = np.unique(learned["time"] // (0.95 * SAMPLE_PERIOD), return_index=True)
    time = learned["time"][rows]
    is_excited = np.zeros(len(time), bool)
    for name, values in sample_signals(run, list(model.min_excursions), time).items():
        padded = np.pad(values, (MANOEUVRE_SAMPLE_COUNT - 1, 0), mode="edge")
        excursions = np.ptp(sliding_window_view(padded, MANOEUVRE_SAMPLE_COUNT), axis=1)
        is_excited |= excursions > model.min_excursions[name]
    reset_times = [
        change.time for change in run.changes if change.kind in ("reset_weights", "load_weights")
    ]
    for indicator in model.indicators:
        with suppress(KeyError):  # the paper's profile learns no model
            values = np.log(indicator.compute_value(learned)[rows])
            is_valid = is_excited & (
                learned[indicator.uncertainty_name][rows] <= model.max_uncertainty
            )
            for epoch in np.split(np.arange(len(time)), np.searchsorted(time, reset_times)):
                min_step = np.log(indicator.min_ratio)
                for index in find_change_points(values[epoch], is_valid[epoch], min_step):
                    yield float(time[epoch[index]]), indicator


def _select_cited_names(change: VehicleChange) -> list[str]:
    """Return the values that moved, among those of the indicators that have the step."""
    cited_names = []
    for indicator in change.indicators:
        sizes = {
            name: abs(after - before) / (max(abs(before), abs(after)) or 1.0)
            for name in indicator.cited_names
            if np.isfinite(before := change.before.get(name, np.nan))
            and np.isfinite(after := change.after.get(name, np.nan))
        }
        min_size = min(max(sizes.values(), default=0.0), MIN_CITED_CHANGE)
        cited_names += [name for name, size in sizes.items() if size >= min_size]
    return list(dict.fromkeys(cited_names))
