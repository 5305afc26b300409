"""The work of `irl-control identify`: fit a model to a recording, print it, and write its files."""

import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from ruamel.yaml import YAML
from threadpoolctl import threadpool_limits

from irl_control.analysis.bag_paths import list_run_names
from irl_control.analysis.identification.presentation import (
    create_summary,
    format_text,
    write_report,
)
from irl_control.analysis.identification.result import Identification
from irl_control.analysis.load import LoadOptions
from irl_control.analysis.report.content import replace_unprintable
from irl_control.analysis.report.outputs import BagOutputFiles
from irl_control.analysis.run import Run, Span

_FILE_HEADER = """\
# From `irl-control identify`, whose report has each value's uncertainty.
# SI units and radians, unless a key says otherwise. docs/vehicles.md explains the keys.
"""


def identify_run(run: Run) -> Identification:
    """Return what `run` determines of its vehicle. Raises `BagError` if it lacks a signal."""
    # The matrices are small, so BLAS's threads only wait for each other on a busy machine. A trial
    # step of the optimiser may overflow, and is then rejected.
    with threadpool_limits(1), np.errstate(all="ignore"):
        return run.vehicle.identify(run)


def identify_log(
    log: Path,
    load_options: LoadOptions,
    *,
    overrides: Mapping[str, Any],
    span: Span,
    vehicle_path: Path | None,
    report_path: Path | None,
    overwrite: bool,
) -> dict[str, Any]:
    """Identify the vehicle in `span` (s) of `log`, and return what --json prints.

    The weights go beside `vehicle_path`, and so does the report unless `report_path` is given. The
    exit code is 1 if there is a `vehicle_path`, and the recording does not determine that file.
    """
    output_files = BagOutputFiles("identify", overwrite, [log])
    paths = {
        "report": output_files.get_default_report_path(f"{list_run_names([log])[0]}_identified")
    }
    if vehicle_path := output_files.expand_path(vehicle_path, "--out"):
        paths["vehicle"] = vehicle_path
        if vehicle_path.is_file() or not vehicle_path.exists():  # not a pipe or a device
            paths["weights"] = vehicle_path.with_suffix(".weights.json")
            paths["report"] = vehicle_path.with_suffix(".html")
    paths["report"] = output_files.expand_path(report_path, "--report") or paths["report"]
    for name, path in paths.items():
        output_files.reserve(path, "--report" if name == "report" else "--out")

    run = load_options.load_run(log, overrides).between(*span)
    result = identify_run(run)
    print(format_text(run, result))
    with output_files.track(paths["report"]):
        write_report(paths["report"], run, result)
    is_refused = vehicle_path is not None and result.vehicle is None
    if is_refused:
        print("The recording does not determine a vehicle file, so none was written.")
        paths = {"report": paths["report"]}
    _write_files(paths, output_files, run, result)
    print(replace_unprintable(f"Report: {paths['report']}"))
    files = {
        name: str(paths[name]) if name in paths else None
        for name in ("vehicle", "weights", "report")
    }
    return create_summary(run, result) | files | {"exit_code": int(is_refused)}


def _write_files(
    paths: dict[str, Path], output_files: BagOutputFiles, run: Run, result: Identification
) -> None:
    if "vehicle" not in paths:
        return
    from irl_control.formats.weights_file import write_weights  # it imports the controller

    with output_files.write(paths["vehicle"]) as path, path.open("w", encoding="utf-8") as file:
        file.write(_FILE_HEADER)
        yaml = YAML(typ="safe", pure=True)
        yaml.representer.sort_base_mapping_type_on_output = False
        yaml.width = 200
        yaml.dump(result.vehicle, file)
    command = ["irl-control", "sim", run.kind, "--vehicle", str(paths["vehicle"])]
    if result.weights and "weights" in paths:
        with output_files.track(paths["weights"]):
            write_weights(result.weights, paths["weights"])
        command += ["--set", f"weights.initial={paths['weights']}"]
    print(replace_unprintable(f"Wrote {paths['vehicle']}. Try it: {shlex.join(command)}"))
