"""Reads, tunes and writes the baselines' gains, which are stored in ROS parameter files."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path

from irl_control.bench.benchmark import RandomSuite, get_benchmark
from irl_control.bench.case import Vehicle
from irl_control.bench.options import SearchOptions
from irl_control.bench.tuning.gain_space import list_law_parameters
from irl_control.bench.tuning.tuner import TuningResult, tune_law
from irl_control.configuration.parameter_file import format_parameter_file, read_parameter_file
from irl_control.configuration.parameters import Values
from irl_control.control.kinds import get_controller_class
from irl_control.errors import FileError, ParameterError
from irl_control.formats.output_files import OutputFiles
from irl_control.vehicles.registry import get_vehicle_spec

SHARED_GAINS_STEM = "all_robots"  # stem of the file with one set of gains for every shipped vehicle


def find_shipped_gain_files(kind: str, backend: str = "builtin") -> dict[str, Path]:
    """Return the gain files in the configuration directory of `kind`, by their stems."""
    return get_vehicle_spec(kind).find_baseline_files(backend)


def read_gains(kind: str, path: Path) -> Values:
    """Return the validated baseline gains in any section of a parameter file, or outside one."""
    prefixes = tuple(f"{law}." for law in get_benchmark(kind).baseline_laws)
    sections = read_parameter_file(path, default_node=get_vehicle_spec(kind).controller_node)
    gains = {
        name: value
        for section in sections.values()
        for name, value in section.items()
        if name.startswith(prefixes)
    }
    if not gains:
        patterns = " or ".join(f"{prefix}*" for prefix in prefixes)
        raise FileError(f"{path}: holds no {patterns or 'baseline'} gains")
    try:
        return get_controller_class(kind).PARAMETERS.validate(gains)
    except ParameterError as error:
        raise ParameterError(f"{path}: {error}") from None


def read_class_gains(suite: RandomSuite, directory: Path | None = None) -> dict[str, Values]:
    """Return each class's gains from `directory`/CLASS.yaml, or the shipped ones if it is None."""
    if suite.class_tuning is None and directory is None:
        return {}
    suite.get_class_tuning()  # raises if the suite cannot use `directory`
    directory = directory or get_vehicle_spec(suite.kind).get_baseline_directory() / suite.name
    return {name: read_gains(suite.kind, directory / f"{name}.yaml") for name in suite.class_names}


def list_untuned_laws(kind: str, gains: Values, backend: str = "builtin") -> list[str]:
    """Return the baselines that have a parameter which is not in `gains`."""
    return [
        law
        for law in get_benchmark(kind, backend).baseline_laws
        if any(parameter.name not in gains for parameter in list_law_parameters(kind, law))
    ]


def tune_laws(
    vehicles: Sequence[Vehicle], laws: Sequence[str], initial_gains: Values, search: SearchOptions
) -> dict[str, TuningResult]:
    """Tune each law, from the best of `initial_gains`, the shipped gains and the defaults."""
    kind, backend = vehicles[0].kind, vehicles[0].backend
    shipped_paths = find_shipped_gain_files(kind, backend).values()
    initial_guesses = [read_gains(kind, path) for path in shipped_paths]
    initial_guesses += [initial_gains] if initial_gains else []
    tune_baseline = get_benchmark(kind, backend).tune_law or tune_law
    return {law: tune_baseline(vehicles, law, initial_guesses, search) for law in laws}


def merge_gains(gains: Values, results: Mapping[str, TuningResult]) -> Values:
    """Return `gains`, updated with the tuned gains of every law in `results`."""
    return gains | {
        name: value for result in results.values() for name, value in result.gains.items()
    }


def write_gains(
    kind: str, vehicle_names: Sequence[str], gains: Values, path: Path, output_files: OutputFiles
) -> None:
    """Write a parameter file. If that fails, the `FileError` holds its text, so no work is lost."""
    names = ", ".join(map(json.dumps, vehicle_names))
    node_name = get_vehicle_spec(kind).controller_node
    header = f"Baseline gains for {names}, from `irl-control tune`."
    text = format_parameter_file({f"/**/{node_name}": gains}, header=header)
    try:
        with output_files.write(path) as temporary_path:
            temporary_path.write_text(text, encoding="utf-8")
    except FileError as error:
        raise FileError(f"{error}. The gains were:\n{text.rstrip()}") from None
