"""Compares a replay or a rerun with the recording, as metrics, text and plots."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from irl_control.analysis.importing.changes import format_assignments
from irl_control.analysis.replay.open_loop import replay_run
from irl_control.analysis.replay.options import ReplayOptions, list_user_laws
from irl_control.analysis.replay.resimulation import rerun_scenario, select_backend
from irl_control.analysis.replay.snapshot import LAW_VERSION_MISMATCH, is_same_law_version
from irl_control.analysis.replay.weights import WeightsContent
from irl_control.analysis.report.panels import (
    COLOURS,
    DARK_GREY,
    Line,
    Panel,
    list_gaps,
    overlay_panels,
)
from irl_control.analysis.run import Run, Signals
from irl_control.analysis.summary import Analysis, analyze_run
from irl_control.arithmetic import compute_rms
from irl_control.configuration.parameters import Values
from irl_control.vehicles.channels import Channel
from irl_control.vehicles.registry import get_vehicle_spec

OPEN_LOOP_WARNING = (
    "This is open loop: the inputs stay as recorded, so the vehicle does not respond to the new "
    "commands, and integrators and learned weights may diverge."
)


class Comparison(NamedTuple):
    """What `irl-control replay` prints and writes."""

    metrics: dict[str, Any]  # for --json
    lines: list[str]  # for the terminal and the top of the report
    weights: WeightsContent | None  # None if they are unknown at the requested time
    run: Run  # with the new commands
    panels: list[Panel]
    analyses: list[Analysis]


def compare_open_loop(run: Run, options: ReplayOptions) -> Comparison:
    """Replay the recorded inputs, and compare with the trace and with the command topic."""
    replay = replay_run(run, options)
    trace_differences = _compute_differences(replay.commands, run.signals)
    topic_differences = trace_differences
    if run.has_trace:
        topic_differences = _compute_differences(replay.commands, run.published)
    all_differences = [*trace_differences.values(), *topic_differences.values()]
    step_count = int(np.isfinite(next(iter(replay.commands.values()))).sum())
    is_different = np.any([np.abs(values) > 0 for values in all_differences], axis=0)
    notes = replay.notes + [f"{problem}." for problem in run.problems]
    if not run.has_trace:
        notes += run.notes
    elif not topic_differences:
        notes.append(f"No {run.vehicle.command_role} topic, so only the trace is compared.")
    metrics: dict[str, Any] = {
        "mode": "open_loop",
        "same_law": is_same_law_version(run),
        "steps": step_count,
        "skipped_steps": len(run.time) - step_count,
        "max_command_difference": _compute_peak(*all_differences),
        "max_trace_difference": (
            _compute_peak(*trace_differences.values()) if run.has_trace else None
        ),
        "max_topic_difference": _compute_peak(*topic_differences.values()),
        "first_difference_s": (
            float(run.time[is_different.argmax()]) if is_different.any() else None
        ),
        "commands": {
            name: {"max_difference": _compute_peak(values), "rms_difference": compute_rms(values)}
            for name, values in trace_differences.items()
        },
        "weights_time_s": replay.weights_time,
        "notes": notes,
    }
    actuator_channels = run.vehicle.list_actuator_channels(run.parameters)
    channels = [
        channel
        for channel in actuator_channels + run.vehicle.AUXILIARY_COMMANDS
        if channel.name in replay.commands
    ]
    recorded = {f"recorded_{name}": run.signals[name] for name in trace_differences}
    new_run = Run(run.path, run.name, run.kind, {"time": run.time} | replay.commands | recorded)
    gaps = list_gaps(run)
    panels = [
        panel.split_at_gaps(gaps).decimate()
        for channel in channels
        for panel in _create_panels(new_run, channel)
    ]
    lines = list(_format_open_loop_lines(run, options, channels, metrics))
    return Comparison(metrics, lines, replay.weights, new_run, panels, [])


def compare_closed_loop(run: Run, options: ReplayOptions) -> Comparison:
    """Rerun the scenario. With changes the recorded settings are rerun too, on the same plant."""
    backend = select_backend(run)
    plant_name = "built-in" if backend == "builtin" else backend
    lines = [
        f"Reran the scenario of {run.name} in closed loop on the {plant_name} plant"
        f"{_format_changes(options.changes)}."
    ]
    blocked_laws = [] if options.user_law else list_user_laws(run)
    variants = {"changed" if options.changes else "rerun": options}
    if options.changes and not blocked_laws:
        variants = {"as recorded": replace(options, changes={})} | variants
    analyses = [analyze_run(run)] if len(variants) == 1 else []
    scores = {}
    for name, variant in variants.items():
        new_run, score, weights = rerun_scenario(run, name, variant)
        analyses.append(analyze_run(new_run))
        scores[name] = score
        outcome = f"lost at {score['duration_s']:.1f} s" if score["lost"] else "survived"
        lines.append(f"  {name}: {outcome}")
    rows = slice(min(len(run.time), len(new_run.time)))
    is_aligned = np.allclose(run.time[rows], new_run.time[rows], rtol=0.0, atol=1e-6)
    command_names = get_vehicle_spec(run.kind).command_columns
    differences = _compute_differences(
        {name: new_run.signals[name][rows] for name in command_names},
        {name: values[rows] for name, values in run.signals.items()},
    )
    metrics = {
        "mode": "closed_loop",
        "same_law": is_same_law_version(run),
        **score,
        "max_command_difference": _compute_peak(*differences.values()) if is_aligned else None,
        "as_recorded": scores.get("as recorded"),
        "runs": [analysis.summary for analysis in analyses],
    }
    if blocked_laws:
        lines.append(f"{blocked_laws[0]} was not imported, so the recording itself is compared.")
    if metrics["same_law"] is False:
        lines.append(f"{LAW_VERSION_MISMATCH}. This rerun uses the installed version.")
    panels = overlay_panels({analysis.name: analysis.panels for analysis in analyses})
    return Comparison(metrics, lines, weights, new_run, panels, analyses)


def _format_open_loop_lines(
    run: Run, options: ReplayOptions, channels: list[Channel], metrics: dict[str, Any]
) -> Iterator[str]:
    max_difference, changes = metrics["max_command_difference"], _format_changes(options.changes)
    yield f"Replayed {metrics['steps']} of {len(run.time)} steps of {run.name}{changes}."
    if max_difference is None:
        yield "The bag has no commands to compare with."
    elif max_difference == 0:
        yield "The commands are exactly those recorded (max_command_difference 0)."
    else:
        yield (
            f"The commands differ from {metrics['first_difference_s']:.3f} s on "
            f"(max_command_difference {max_difference:.6g})."
        )
        for channel in channels:
            if channel.name in metrics["commands"]:
                peak, rms = (channel.scale * x for x in metrics["commands"][channel.name].values())
                unit = channel.unit
                yield f"  {channel.title}: by up to {peak:.3g} {unit}, {rms:.3g} {unit} RMS"
        if metrics["same_law"] is False:
            yield f"{LAW_VERSION_MISMATCH}, and only that version can replay it exactly."
        if metrics["max_trace_difference"] == 0:
            yield f"The trace agrees, so something else published on {run.vehicle.command_role}."
        elif options.user_law and not options.changes:
            yield f"The bag does not record the source of {options.user_law}, which may differ."
    if options.changes or not run.has_trace or metrics["max_trace_difference"]:
        yield OPEN_LOOP_WARNING + (" --closed-loop reruns the scenario." if run.simulation else "")
    yield from (f"Note: {note}" for note in metrics["notes"])


def _create_panels(new_run: Run, channel: Channel) -> Iterator[Panel]:
    time, unit = new_run.time, channel.unit
    replayed = Line("replayed", time, new_run.signals[channel.name] * channel.scale)
    if (recorded_values := new_run.signals.get(f"recorded_{channel.name}")) is None:
        yield Panel("Commands", channel.title, unit, [replayed])
        return
    recorded = Line("recorded", time, recorded_values * channel.scale, DARK_GREY)
    yield Panel("Commands", channel.title, unit, [recorded, replayed])
    difference = Line("difference", time, replayed.y - recorded.y, COLOURS[1])
    yield Panel("Commands", f"{channel.title}, replayed minus recorded", unit, [difference])


def _format_changes(changes: Values) -> str:
    return f" with {format_assignments(changes)}" if changes else ""


def _compute_differences(commands: Signals, recorded: Signals) -> Signals:
    """Return the difference for each command that has any row to compare."""
    differences = {name: commands[name] - recorded[name] for name in commands if name in recorded}
    return {name: values for name, values in differences.items() if not np.isnan(values).all()}


def _compute_peak(*differences: np.ndarray) -> float | None:
    return max((float(np.nanmax(np.abs(values))) for values in differences), default=None)
