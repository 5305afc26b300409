"""Runs a controller on the inputs that a bag holds, in open loop."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from irl_control.analysis.replay.options import ReplayOptions
from irl_control.analysis.replay.snapshot import (
    apply_recorded_event,
    create_initial_controller,
    restore_controller,
)
from irl_control.analysis.replay.weights import WeightsContent, copy_weights
from irl_control.analysis.run import Run, Signals
from irl_control.analysis.vehicles.registry import format_kind_option
from irl_control.errors import BagError
from irl_control.formats.bag.reader import create_progress_bar
from irl_control.formats.trace import Event
from irl_control.vehicles.registry import get_vehicle_spec
from irl_control.vehicles.spec import ORIENTATION_COLUMNS

BATCH_SIZE = 4096  # rows that are converted to Python numbers at a time


@dataclass
class Replay:
    """The result of `replay_run`."""

    commands: Signals  # NaN in the rows that could not be replayed
    weights: WeightsContent | None = None
    weights_time: float | None = None  # s
    notes: list[str] = field(default_factory=list)


def check_replay_inputs(run: Run) -> None:
    """Raise `BagError` if `run` lacks an input that the controller needs."""
    if not run.kind:
        raise BagError(
            f"{run.path} does not identify the kind of vehicle; give {format_kind_option()}"
        )
    if run.has_trace:
        return
    alternative = " or an accelerometer" if get_vehicle_spec(run.kind).accepts_raw_imu else ""
    missing_inputs = [f"IMU with an orientation{alternative}"]
    if run.has_signal(ORIENTATION_COLUMNS[0]) or run.has_raw_imu_inputs:
        missing_inputs = run.vehicle.list_missing_inputs(run)
    if missing_inputs:
        raise BagError(
            f"{run.path} has no trace and no {', '.join(missing_inputs)}: nothing to replay"
        )


def replay_run(run: Run, options: ReplayOptions) -> Replay:
    """Return the commands for the recorded inputs and events.

    The replay is exact if the bag has a trace and a snapshot, and otherwise approximate.
    """
    names = get_vehicle_spec(run.kind).command_columns
    commands = np.full((len(run.time), len(names)), np.nan)
    replay = Replay(dict(zip(names, commands.T)))
    changes, notes = options.changes, replay.notes
    is_exact = run.has_trace and any(_is_restart_point(run, event) for event in run.events)
    controller = None if is_exact else create_initial_controller(run, options, notes)
    gap_rows, jump_rows = set(), set()
    if is_exact:
        gap_rows = set((np.flatnonzero(np.diff(run.signals["step"]) != 1) + 1).tolist())
    elif not run.autopilot:
        notes.append(
            f"The bag has no {'snapshot' if run.has_trace else 'trace'}, so the controller's state "
            "and the timing of its inputs are not known exactly, and the commands may differ."
        )
    if not run.has_trace:
        restart_times = [time for time, _ in run.clock_jumps] + [
            end for _, end in run.omitted_spans
        ]
        jump_rows = set(np.searchsorted(run.time, restart_times))
    inputs = run.signals | (run.vehicle.migrate_trace(run) if run.has_trace else {})
    is_foreign = not (run.has_trace or run.snapshots)
    if (
        controller
        and is_foreign
        and (applied := run.vehicle.derive_piloted_inputs(run, controller.values))
    ):
        inputs |= applied
        controller.set_pilot_override(True)
        notes.append(
            "Replayed as a pilot override: the controller learns from the logged commands, and "
            "its own are those that it would have sent on a handover."
        )
    events = deque(migrate_events(run))
    weights_row = int(np.searchsorted(run.time, options.weights_time, side="right"))
    event_rows = (event["row"] for event in events)
    boundaries = sorted({0, len(run.time), weights_row, *gap_rows, *jump_rows, *event_rows})
    with create_progress_bar("Replaying", len(run.time), True) as bar:
        for start, end in zip(boundaries, boundaries[1:]):
            if start in gap_rows:
                controller = None
            elif controller and start in jump_rows:
                controller.reset()
            while events and events[0]["row"] <= start:
                event = events.popleft()
                if controller:
                    apply_recorded_event(controller, event, changes, notes)
                elif _is_restart_point(run, event):
                    controller = restore_controller(
                        run.kind, event, changes, notes, options.user_law
                    )
                    if start:
                        notes.append(f"Resumed from the snapshot at {run.time[start]:.2f} s.")
            if not controller:
                continue
            for batch_start in range(start, end, BATCH_SIZE):
                rows = slice(batch_start, min(batch_start + BATCH_SIZE, end))
                arguments = _iterate_step_arguments(run, inputs, rows)
                commands[rows] = [controller.step(*values) for values in arguments]
                bar.update(rows.stop - bar.n)
            if controller.user_law and controller.user_law.error:
                notes.append(f"The user's law failed: {controller.user_law.error}.")
            if end == weights_row:
                replay.weights = copy_weights(controller)
                replay.weights_time = float(run.time[end - 1])
    replay.notes = list(dict.fromkeys(notes + _list_gap_notes(run, commands, gap_rows)))
    return replay


def migrate_events(run: Run) -> list[Event]:
    """In format 1 a `reset` also cleared the vehicle's state, as `clear_state` does."""
    if any(snapshot["format"] > 1 for snapshot in run.snapshots):
        return run.events
    return [
        event | {"event": "clear_state"} if event["event"] == "reset" else event
        for event in run.events
    ]


def _is_restart_point(run: Run, event: Event) -> bool:
    """Return whether `event` is a snapshot whose next step is in the trace."""
    row = event["row"]
    return (
        event["event"] == "snapshot"
        and row < len(run.time)
        and run.signals["step"][row] == event["step"]
    )


def _iterate_step_arguments(
    run: Run, inputs: Signals, rows: slice
) -> Iterator[tuple[Any, Any, float]]:
    """Return the measurement, setpoint and dt of each row. An absent column is NaN."""
    if run.has_trace:
        dt = inputs["dt"][rows]
    else:
        previous_time = run.time[rows.start - 1] if rows.start else -run.period
        dt = np.diff(run.time[rows], prepend=previous_time)
    spec, absent_column = get_vehicle_spec(run.kind), [np.nan] * len(dt)
    measurements, setpoints = (
        zip(*(inputs[name][rows].tolist() if name in inputs else absent_column for name in names))
        for names in (spec.measurement_columns, spec.setpoint_columns)
    )
    return zip(
        map(spec.create_measurement, measurements),
        map(spec.setpoint_type._make, setpoints),
        dt.tolist(),
    )


def _list_gap_notes(run: Run, commands: np.ndarray, gap_rows: set[int]) -> list[str]:
    notes = []
    if gap_rows:
        first_time = run.time[min(gap_rows)]
        notes.append(f"The trace has {len(gap_rows)} gap(s), the first at {first_time:.2f} s.")
    if skipped_count := int(np.isnan(commands[:, 0]).sum()):
        notes.append(f"Skipped {skipped_count} steps that no snapshot precedes without a gap.")
    for previous, event in zip(run.events, run.events[1:]):
        if event["sequence"] > previous["sequence"] + 1 and event["row"] > 0:
            notes.append(f"An event before step {event['step']} is lost, so commands may differ.")
    return notes
