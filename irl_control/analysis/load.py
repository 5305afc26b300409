"""Converts a bag or a flight log into a `Run`. `load_run` is also the entry point for notebooks."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from irl_control.analysis.bag_paths import list_run_names
from irl_control.analysis.importing.changes import list_controller_changes, list_scenario_changes
from irl_control.analysis.importing.diagnostics import read_alerts, read_named_values
from irl_control.analysis.importing.events import read_events, read_json_objects
from irl_control.analysis.importing.flight_log.conversion import import_flight_log
from irl_control.analysis.importing.inventory import add_inventory, list_missing_data_notes
from irl_control.analysis.importing.parameters import validate_overrides
from irl_control.analysis.importing.role_assignment import RoleAssigner
from irl_control.analysis.importing.standard_topics import import_standard_topics
from irl_control.analysis.importing.trace import import_trace
from irl_control.analysis.run import Run
from irl_control.analysis.timeline import Timeline
from irl_control.configuration.parameters import Values
from irl_control.errors import BagError
from irl_control.formats.bag.reader import Topic, read_bag
from irl_control.formats.bag.storage import METADATA_FILE_NAME
from irl_control.formats.flight_log.detection import detect_log_format
from irl_control.paths import expand_path


@np.errstate(all="ignore")  # a faulty sensor can put any number in a bag
def load_run(
    bag: str | Path,
    *,
    namespace: str = "",
    topics: Mapping[str, str] | None = None,
    facts: Mapping[str, Any] | None = None,
    progress: bool = False,
) -> Run:
    """Read a bag or a flight log, and return its signals as arrays. Raises `BagError`.

    `namespace` selects one of several vehicles. `topics` names the topic for a role, such as
    `{"imu/data": "/bno055/imu"}`. `facts` gives the parameters that only a trace records, such as
    `{"frames": "aerospace"}`. `progress` shows a progress bar. Of a PX4 or ArduPilot log, only the
    parts flown as a fixed wing are returned; `namespace`, `topics` and `frames` do not apply.
    """
    overrides = validate_overrides(facts or {})
    path = expand_path(bag, "bag")
    if log_run := _load_flight_log(path, overrides):
        if namespace or topics:
            log_run.notes.append("Ignored --namespace and --topic: they apply only to a bag.")
        return log_run
    content = read_bag(path.parent if path.name == METADATA_FILE_NAME else path, progress)
    run = Run(content.path, list_run_names([content.path])[0], "", {})
    assigner = RoleAssigner(content, namespace, topics or {})
    role_topics = assigner.assign_topics(run.notes)
    events = read_events(role_topics["events"]) if "events" in role_topics else []
    if "simulator/run" in role_topics and (runs := read_json_objects(role_topics["simulator/run"])):
        run.simulation = runs[-1][1]
    if "trace" in role_topics:
        timeline = import_trace(run, role_topics, events)
        if overrides:
            names = ", ".join(overrides)
            run.notes.append(f"Ignored {names}: the trace holds what the controller used.")
    else:
        timeline = import_standard_topics(run, role_topics, events, overrides)
    _add_low_rate_topics(run, role_topics, timeline)
    run.notes += assigner.list_guess_notes(role_topics) + list_missing_data_notes(run, role_topics)
    add_inventory(run, content, role_topics)
    return run


class LoadOptions(NamedTuple):
    """How `analyze` and `replay` read a bag that irl_control did not record."""

    namespace: str
    topics: Mapping[str, str]  # by role
    frames: str | None

    def load_run(self, bag: Path, overrides: Mapping[str, Any]) -> Run:
        """Return the run in `bag`, with a progress bar. `overrides` are parameters by name."""
        overrides = {**overrides, "frames": self.frames} if self.frames else overrides
        return load_run(
            bag, namespace=self.namespace, topics=self.topics, facts=overrides, progress=True
        )


def _load_flight_log(path: Path, overrides: Values) -> Run | None:
    """Return the run in `path`, or None if that is not a flight log."""
    try:
        if not (log_format := detect_log_format(path)):
            return None
        run = Run(path, list_run_names([path])[0], "", {})
        import_flight_log(run, log_format, overrides)
    except OSError as error:
        raise BagError(f"cannot read {path}: {error.strerror}") from None
    return run


def _add_low_rate_topics(run: Run, role_topics: Mapping[str, Topic], timeline: Timeline) -> None:
    run.weights, run.truth = (
        read_named_values(role_topics[role], timeline) if role in role_topics else {}
        for role in ("weights", "simulator/truth")
    )
    if "diagnostics" in role_topics:
        run.alerts = read_alerts(role_topics["diagnostics"], timeline, run.has_trace)
    run.clock_jumps = timeline.jumps
    changes = run.changes + list_controller_changes(run.events, run.time)
    changes += list_scenario_changes(run.simulation, float(run.compute_stamps(0)), run.duration)
    run.changes = sorted(change for change in changes if 0 <= change.time <= run.duration)
    if setpoints := role_topics.get(run.vehicle.setpoint_role):
        columns = setpoints.columns
        is_from_user = columns.get("from_scenario", np.zeros(len(columns["log_time"]))) == 0
        times = timeline.convert_times(columns["log_time"][is_from_user])
        run.takeover_time = float(times.min(initial=np.inf))
