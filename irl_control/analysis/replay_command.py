"""The work of `irl-control replay`: compare, print, and write the requested files."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from irl_control.analysis.importing.parameters import list_override_names
from irl_control.analysis.load import LoadOptions
from irl_control.analysis.replay.comparison import compare_closed_loop, compare_open_loop
from irl_control.analysis.replay.flight_log import adapt_flight_log
from irl_control.analysis.replay.open_loop import check_replay_inputs
from irl_control.analysis.replay.options import ReplayOptions, parse_changes
from irl_control.analysis.replay.resimulation import load_vehicle_parameters
from irl_control.analysis.replay.weights import read_published_weights
from irl_control.analysis.report.content import replace_unprintable
from irl_control.analysis.report.html_report import write_report
from irl_control.analysis.report.outputs import BagOutputFiles, export_csv
from irl_control.analysis.report.text_report import format_text_report
from irl_control.errors import ParameterError
from irl_control.formats.json_data import replace_non_finite
from irl_control.formats.weights_file import write_weights


def replay_bag(
    bag: Path,
    load_options: LoadOptions,
    *,
    assignments: Mapping[str, Any],
    closed_loop: bool,
    vehicle_name: str | None,
    weights_time: float | None,
    weights_path: Path | None,
    csv_path: Path | None,
    report_path: Path | None,
    overwrite: bool,
) -> dict[str, Any]:
    """Replay `bag` with the parameters in `assignments`, and return what --json prints.

    `weights_time` is in s; None is the end. An output whose path is None is not written.
    """
    output_files = BagOutputFiles("replay", overwrite, [bag], vehicle_name)
    if report_path := output_files.expand_path(report_path, "--out"):
        output_files.reserve(report_path, "--out")
    if csv_path := output_files.expand_path(csv_path, "--csv"):
        output_files.reserve_csv(csv_path)
    if weights_path := output_files.expand_path(weights_path, "--export-weights"):
        output_files.reserve(weights_path, "--export-weights")
    if weights_time is not None and not weights_path:
        raise ParameterError("--at is the time for --export-weights; give that option too")

    override_names = list_override_names()
    run = load_options.load_run(
        bag, {name: value for name, value in assignments.items() if name in override_names}
    )
    check_replay_inputs(run)
    changes, user_law = parse_changes(run, assignments)
    if weights_time is not None and not 0.0 <= weights_time <= run.duration + run.period:
        raise ParameterError(
            f"--at must be within the run, 0 to {run.duration:.3f} s, not {weights_time:g}"
        )
    options = ReplayOptions(
        changes=changes,
        vehicle_parameters=load_vehicle_parameters(run, vehicle_name),
        weights_time=math.inf if weights_time is None else weights_time,
        user_law=user_law,
    )
    if run.autopilot:
        run = adapt_flight_log(run, options)
    comparison = (compare_closed_loop if closed_loop else compare_open_loop)(run, options)
    print(*map(replace_unprintable, comparison.lines), sep="\n")
    if comparison.analyses:
        print("", format_text_report(comparison.analyses), sep="\n")

    result = {"bag": str(bag), "kind": run.kind, "changes": changes} | comparison.metrics
    if weights_path:
        weights = comparison.weights
        # A replay that deviates from the recording has learned other weights than the vehicle did.
        has_deviated = not closed_loop and (weights is None or result["max_trace_difference"] != 0)
        if has_deviated and not changes and run.weights:
            weights, time = read_published_weights(run, options)
            result["weights_time_s"] = time
            print(f"Took the weights that the controller published at {time:.2f} s.")
        if weights is None:
            raise ParameterError("the weights at that time are unknown; choose another --at")
        if not weights:
            raise ParameterError(f"--export-weights: the {run.kind} controller has no weights")
        with output_files.write(weights_path) as temporary_path:
            write_weights(weights, temporary_path)
    if csv_path:
        export_csv(comparison.run, csv_path, output_files)
    if report_path:
        with output_files.track(report_path):
            write_report(
                report_path,
                f"{'Rerun' if closed_loop else 'Replay'} of {run.name}",
                comparison.analyses,
                comparison.panels,
                comparison.lines,
                (comparison.run if closed_loop else run).changes,
            )
    for key, path in (("weights", weights_path), ("csv", csv_path), ("report", report_path)):
        if path:
            print(replace_unprintable(f"Wrote {path}"))
            result[key] = str(path)
    return replace_non_finite(result)
