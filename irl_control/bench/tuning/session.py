"""One call of `irl-control tune`, from its options to its parameter file."""

from pathlib import Path
from typing import Any

from irl_control.bench.benchmark import RandomSuite, get_benchmark
from irl_control.bench.case import Vehicle, list_shipped_vehicles
from irl_control.bench.options import TuneOptions
from irl_control.bench.random_study import get_random_suite
from irl_control.bench.tuning.baselines import (
    merge_gains,
    read_class_gains,
    read_gains,
    tune_laws,
    write_gains,
)
from irl_control.bench.tuning.class_tuner import tune_classes
from irl_control.bench.tuning.tuner import TuningResult
from irl_control.bench.workers import install_sigterm_handler
from irl_control.errors import FileError, ParameterError
from irl_control.formats.output_files import OutputFiles, expand_output_path


def run_tuning(options: TuneOptions) -> dict[str, Any]:
    """Tune the baselines, write their gains, and return what `--json` prints."""
    install_sigterm_handler()
    benchmark = get_benchmark(options.kind, options.backend)
    if options.suite_name:
        return _tune_random_suite(
            get_random_suite(options.kind, options.suite_name, options.backend), options
        )
    kind, initial_path = options.kind, options.initial_gains_path
    laws = _select_laws(kind, benchmark.baseline_laws, options.law)
    if not options.vehicle_names:
        shipped_names = ", ".join(benchmark.default_vehicles or list_shipped_vehicles(kind))
        raise ParameterError(f"give --vehicle: your own file, or one of {shipped_names}")
    vehicles = [Vehicle.load(kind, name, options.backend) for name in options.vehicle_names]
    initial_gains = read_gains(kind, initial_path) if initial_path else {}
    stems = [vehicle.stem for vehicle in vehicles]
    default_path = Path("_".join(stems) + "_baselines.yaml")
    path = expand_output_path(options.output_path or default_path, "--out")
    if not path.parent.is_dir():
        raise FileError(f"cannot write {path}: the directory {path.parent} does not exist")
    output_files = OutputFiles("tune", options.overwrite, [initial_path, *options.vehicle_names])
    output_files.reserve(path, "--out")

    results = tune_laws(vehicles, laws, initial_gains, options.search)
    write_gains(kind, stems, merge_gains(initial_gains, results), path, output_files)
    summary: dict[str, Any] = {"file": str(path)}
    for law, result in results.items():
        summary[law] = _report_result(law, result)
    print(f"Wrote {path}. Pass it to `bench --baselines`, or to a launch as params_file.")
    return summary


def _tune_random_suite(suite: RandomSuite, options: TuneOptions) -> dict[str, Any]:
    """Tune the baseline for each class, and write each class's file as soon as it is tuned."""
    suite.get_class_tuning()  # raises before any file is created
    if options.vehicle_names:
        raise ParameterError(f"--suite {suite.name} draws its own vehicles; omit --vehicle")
    if options.law not in (None, suite.baseline_law):
        raise ParameterError(
            f"--controller {options.law}: the baseline of {suite.name} is {suite.baseline_law}"
        )
    initial_directory = options.initial_gains_path
    initial_gains = read_class_gains(suite, initial_directory) if initial_directory else {}
    directory = expand_output_path(options.output_path or Path(f"{suite.name}_baselines"), "--out")
    try:
        directory.mkdir(exist_ok=True)
    except OSError as error:
        raise FileError(f"cannot use the directory {directory}: {error.strerror}") from None
    paths = {name: directory / f"{name}.yaml" for name in suite.class_names}
    input_paths = [initial_directory / f"{name}.yaml" for name in paths if initial_directory]
    output_files = OutputFiles("tune", options.overwrite, input_paths)
    for path in paths.values():
        output_files.reserve(path, "--out")

    summary: dict[str, Any] = {"directory": str(directory)}
    for name, result in tune_classes(suite, initial_gains, options.search):
        write_gains(suite.kind, [name], result.gains, paths[name], output_files)
        summary[name] = _report_result(name, result)
    print(f"Wrote {directory}. Pass it to `bench --suite {suite.name} --baselines`.")
    return summary


def _report_result(name: str, result: TuningResult) -> dict[str, Any]:
    """Print the costs of the law or class `name`, and return its JSON entry."""
    print(
        f"{name}: cost {result.initial_cost:.3f} at the start, {result.final_cost:.3f} after "
        f"{result.candidate_count} candidates (0.1 less is about 10 % less error)",
        flush=True,
    )
    return {
        "gains": result.gains,
        "candidates": result.candidate_count,
        "start_cost": result.initial_cost,
        "cost": result.final_cost,
    }


def _select_laws(kind: str, laws: tuple[str, ...], law: str | None) -> tuple[str, ...]:
    """Return `law` alone if it is a baseline of `kind`, or every baseline if it is None."""
    if not laws:
        raise ParameterError(f"cannot tune {kind}: its benchmark has no baseline_laws")
    if law not in (None, *laws):
        raise ParameterError(
            f"--controller {law}: the baselines of {kind} are {' and '.join(laws)}"
        )
    return (law,) if law else laws
