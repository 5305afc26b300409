"""One call of `irl-control bench KIND`, from its options to its tables and files."""

import json
import shlex
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

from irl_control.bench.benchmark import RandomSuite, get_benchmark
from irl_control.bench.case import (
    FIRST_DESIGN_SEED,
    FIRST_SCORING_SEED,
    SEED_BLOCK_SIZE,
    ControllerConfig,
    Vehicle,
    list_shipped_vehicles,
)
from irl_control.bench.controller_under_test import create_config_under_test
from irl_control.bench.endurance import create_endurance_targets
from irl_control.bench.options import (
    DEFAULT_GENERATION_COUNT,
    QUICK_GENERATION_COUNT,
    BenchOptions,
    SearchOptions,
)
from irl_control.bench.random_study import RandomStudy, get_random_suite
from irl_control.bench.reporting import plots, results, tables
from irl_control.bench.runs import Runs
from irl_control.bench.study import Study
from irl_control.bench.tuning import baselines
from irl_control.bench.workers import install_sigterm_handler
from irl_control.configuration.parameters import Values
from irl_control.errors import FileError, ParameterError
from irl_control.formats.json_data import replace_non_finite
from irl_control.formats.output_files import OutputFiles, expand_output_path

_RESULTS_FILE = "results.json"
_SUITES_PLOT, _ENDURANCE_PLOT, _FAULT_PLOT = "suites.png", "endurance.png", "fault_{}.png"


def run_benchmark(options: BenchOptions) -> dict[str, Any]:
    """Run the benchmark, print its tables, write its files, and return what `--json` prints."""
    install_sigterm_handler()
    kind = options.kind
    _check_optional_parts(options)
    random_suite = _select_random_suite(options)
    vehicles = [] if options.suite_name else _load_vehicles(options)
    config = create_config_under_test(kind, options.class_path, options.assignments)
    random_study = _create_random_study(random_suite, options) if random_suite else None
    gains_path = options.gains_path if vehicles else None
    user_gains = baselines.read_gains(kind, gains_path) if gains_path else {}
    default_directory = Path(f"bench_{kind}_{time.strftime('%Y%m%d_%H%M%S')}")
    directory = expand_output_path(options.output_directory or default_directory, "--out")
    input_paths = [options.gains_path, *(vehicle.name for vehicle in vehicles)]
    output_files = OutputFiles("bench", options.overwrite, input_paths)
    with _create_output_directory(directory, output_files):
        fault_plots = [_FAULT_PLOT.format(vehicle.stem) for vehicle in vehicles]
        for name in (_RESULTS_FILE, _SUITES_PLOT, _ENDURANCE_PLOT, *fault_plots):
            output_files.reserve(directory / name, "--out")
        session = _Session(options, directory, output_files, random_study)
        return session.run_study(vehicles, config, user_gains)


def _check_optional_parts(options: BenchOptions) -> None:
    """Raise `ParameterError` if the options select a part that cannot run."""
    benchmark = get_benchmark(options.kind, options.backend)
    if options.backend != "builtin" and (
        options.includes_ablations or options.includes_endurance or options.includes_gazebo
    ):
        raise ParameterError(
            f"--backend {options.backend} has one suite; omit --ablations, --endurance and --gazebo"
        )
    if options.includes_ablations and options.class_path:
        raise ParameterError(
            f"--ablations applies only to the package's controller, not to {options.class_path}"
        )
    if options.includes_ablations and not benchmark.ablation_suites:
        raise ParameterError(f"--ablations: the benchmark of {options.kind} has no ablation_suites")
    if options.includes_endurance and not benchmark.create_endurance_cases:
        raise ParameterError(
            f"--endurance: the benchmark of {options.kind} has no create_endurance_cases"
        )


def _select_random_suite(options: BenchOptions) -> RandomSuite | None:
    """Return the suite of `--suite`, or the benchmark's own unless the user names a vehicle."""
    if not options.suite_name:
        return (
            None
            if options.vehicle_names
            else get_benchmark(options.kind, options.backend).random_suite
        )
    suite = get_random_suite(options.kind, options.suite_name, options.backend)
    if options.vehicle_names or options.includes_endurance or options.includes_gazebo:
        raise ParameterError(
            f"--suite {suite.name} draws its own vehicles; omit --vehicle, --endurance and --gazebo"
        )
    return suite


def _create_random_study(suite: RandomSuite, options: BenchOptions) -> RandomStudy:
    """`--baselines` replaces the shipped gains of the classes only together with `--suite`."""
    return RandomStudy(
        suite,
        baselines.read_class_gains(suite, options.gains_path if options.suite_name else None),
        suite.draw_counts["quick" if options.is_quick else "full"],
        _get_first_seed(options),
        options.job_count,
        shows_progress=True,
    )


def _get_first_seed(options: BenchOptions) -> int:
    if options.seed_block_index is None:
        return FIRST_DESIGN_SEED
    return FIRST_SCORING_SEED + options.seed_block_index * SEED_BLOCK_SIZE


def _load_vehicles(options: BenchOptions) -> list[Vehicle]:
    """Load the distinct vehicles. Their stems must differ, since they identify the runs."""
    vehicles_by_stem: dict[str, Vehicle] = {}
    default_names = get_benchmark(options.kind, options.backend).default_vehicles
    for name in options.vehicle_names or default_names or list_shipped_vehicles(options.kind):
        vehicle = Vehicle.load(options.kind, name, options.backend)
        other_name = vehicles_by_stem.setdefault(vehicle.stem, vehicle).name
        if other_name != name:
            raise ParameterError(
                f"the vehicles {other_name} and {name} have the same file name; rename one"
            )
    if not vehicles_by_stem:
        raise ParameterError(f"--vehicle is required: {options.kind} has no shipped vehicles")
    return list(vehicles_by_stem.values())


class _Session:
    """Runs the selected parts, and writes their results to `directory`."""

    def __init__(
        self,
        options: BenchOptions,
        directory: Path,
        output_files: OutputFiles,
        random_study: RandomStudy | None,
    ) -> None:
        self._options, self._directory, self._output_files = options, directory, output_files
        self._benchmark, self._random_study = (
            get_benchmark(options.kind, options.backend),
            random_study,
        )

    def run_study(
        self, vehicles: list[Vehicle], config: ControllerConfig, user_gains: Values
    ) -> dict[str, Any]:
        """Compare `config` with the baselines, and return the summary."""
        options = self._options
        gains_by_vehicle, gain_sources = {}, {}
        for vehicle in vehicles:
            gains, source = self._resolve_gains(vehicle, user_gains)
            gains_by_vehicle[vehicle.name], gain_sources[vehicle.name] = gains, source
        if not config.class_path:
            config = replace(config, gains_by_vehicle=gains_by_vehicle)
        first_seed = _get_first_seed(options)
        study = Study(
            vehicles,
            gains_by_vehicle,
            "quick" if options.is_quick else "full",
            first_seed,
            options.job_count,
            shows_progress=True,
        )
        summary: dict[str, Any] = {
            "kind": options.kind,
            "backend": options.backend,
            "judged": config.name,
            "settings": config.settings,
            "quick": options.is_quick,
            "first_seed": first_seed,
            "baselines": gain_sources,
            "labels": dict(self._benchmark.metric_labels),
            "out": str(self._directory),
            "targets": [],
        }
        parts = [self._run_parts(study, config, summary)] if vehicles else []
        if self._random_study:
            parts.append(self._run_random_parts(self._random_study, config, summary))
        rows_by_part = {}
        # Saved after each part, so that an interrupted benchmark keeps its completed parts.
        for part_name, runs in chain(*parts):
            rows_by_part[part_name] = runs.rows
            text = json.dumps(replace_non_finite(summary | {"runs": rows_by_part}))
            with self._output_files.write(self._directory / _RESULTS_FILE) as path:
                path.write_text(text, encoding="utf-8")
        _print_table(f"Targets for {config.name}", tables.format_target_table(summary["targets"]))
        for name, source in gain_sources.items():
            print(f"Baselines of {name}: {source}.")
        if options.is_quick:
            print("These figures come from few seeds. Omit --quick for the full benchmark.")
        contents = "Plots and every run's score are" if vehicles else "Every run's score is"
        print(f"{contents} in {self._directory}")
        are_targets_met = all(target["met"] for target in summary["targets"])
        return replace_non_finite(summary | {"met": are_targets_met})

    def _run_parts(
        self, study: Study, config: ControllerConfig, summary: dict[str, Any]
    ) -> Iterator[tuple[str, Runs]]:
        """Run, print and plot each selected part, add it to `summary`, and yield its runs."""
        benchmark, labels = self._benchmark, self._benchmark.metric_labels
        if self._options.includes_gazebo:  # first, so that a missing Gazebo fails at once
            runs_by_backend = study.run_backend_sample(config)
            rankings = summary["gazebo"] = results.rank_controllers(benchmark, runs_by_backend)
            _print_table("Sample, lowest first", tables.format_ranking_table(rankings, labels))
            yield from runs_by_backend.items()

        runs = study.run_comparison(config)
        averages = summary["figures"] = results.summarize_runs(benchmark, runs)
        summary["cases"] = results.summarize_runs(benchmark, runs, ("suite", "case", "vehicle"))
        summary["targets"] = results.evaluate_targets(benchmark, config.name, runs)
        _print_table("Averages of the runs not lost", tables.format_metric_table(averages, labels))
        yield "suites", runs
        self._plot_comparison(study, config, runs)

        if self._options.includes_ablations:
            ablation_runs = study.run_ablations(config)
            self._report_ablations(config.name, runs + ablation_runs, summary)
            yield "ablations", ablation_runs

        if self._options.includes_endurance:
            endurance_runs = study.run_endurance(config)
            targets = create_endurance_targets(config.name, endurance_runs)
            summary["targets"] += [target.evaluate_runs(endurance_runs) for target in targets]
            summary["endurance"] = results.summarize_endurance(endurance_runs)
            _print_table("Two hours", tables.format_metric_table(summary["endurance"], {}))
            yield "endurance", endurance_runs
            with self._output_files.write(self._directory / _ENDURANCE_PLOT) as path:
                plots.plot_endurance(benchmark, endurance_runs, config.name, path)

    def _run_random_parts(
        self, study: RandomStudy, config: ControllerConfig, summary: dict[str, Any]
    ) -> Iterator[tuple[str, Runs]]:
        """Like `_run_parts`, for the suite of random vehicles."""
        suite = study.suite
        if not config.class_path:
            config = replace(config, gains_by_vehicle=study.gains_by_class)
        runs = study.run_comparison(config)
        summary["classes"] = results.summarize_classes(suite, runs)
        summary["targets"][:0] = results.evaluate_random_targets(suite, config.name, runs)
        table = tables.format_metric_table(summary["classes"], self._benchmark.metric_labels)
        _print_table(f"{suite.name.capitalize()} suite, by class", table)
        yield suite.name, runs

        if self._options.includes_ablations:
            ablation_runs = study.run_ablations(config)
            self._report_ablations(config.name, ablation_runs, summary)
            yield f"{suite.name}_ablations", ablation_runs

    def _report_ablations(self, controller_name: str, runs: Runs, summary: dict[str, Any]) -> None:
        effects = results.summarize_ablations(self._benchmark, controller_name, runs)
        summary.setdefault("ablations", []).extend(effects)
        labels = self._benchmark.metric_labels
        ratio_labels = {key: label.partition(",")[0] + " ×" for key, label in labels.items()}
        table = tables.format_metric_table(effects, ratio_labels)
        _print_table(f"Ablations, as multiples of {controller_name}", table)

    def _plot_comparison(self, study: Study, config: ControllerConfig, runs: Runs) -> None:
        if self._benchmark.plot_panels:
            with self._output_files.write(self._directory / _SUITES_PLOT) as path:
                plots.plot_suites(self._benchmark, runs, path)
        if compute_curves := self._benchmark.compute_curves:
            configs = [config, *study.baseline_configs[:1]]
            for vehicle in study.vehicles:
                file_name = _FAULT_PLOT.format(vehicle.stem)
                with self._output_files.write(self._directory / file_name) as path:
                    plots.plot_fault(vehicle, configs, study.first_seed, compute_curves, path)

    def _resolve_gains(self, vehicle: Vehicle, user_gains: Values) -> tuple[Values, str]:
        """Return every baseline's gains and a description of their source.

        `user_gains` override the shipped gains. A law that still lacks a gain is tuned.
        """
        options = self._options
        gains, sources = user_gains, [f"from {options.gains_path}"] if user_gains else []
        shipped_path = baselines.find_shipped_gain_files(vehicle.kind, vehicle.backend).get(
            vehicle.name
        )
        if shipped_path and baselines.list_untuned_laws(vehicle.kind, gains, vehicle.backend):
            gains = baselines.read_gains(vehicle.kind, shipped_path) | gains
            sources.append("shipped tuning")
        laws = baselines.list_untuned_laws(vehicle.kind, gains, vehicle.backend)
        if laws and not self._benchmark.tuning_objective:
            sources.append(f"default gains for {' and '.join(laws)}")
        elif laws:
            path = self._directory / f"{vehicle.stem}_baselines.yaml"
            gains = self._tune_and_save_gains(vehicle, laws, gains, path)
            effort = "only briefly, so they may be weak" if options.is_quick else "in full"
            reuse_hint = f"reuse with --baselines {shlex.quote(str(path))}"
            sources.append(f"{' and '.join(laws)} tuned now, {effort} ({reuse_hint})")
        return gains, ", then ".join(sources) or "none"

    def _tune_and_save_gains(
        self, vehicle: Vehicle, laws: list[str], gains: Values, path: Path
    ) -> Values:
        self._output_files.reserve(path, "--out")
        print(f"{vehicle.name} has no tuned {' or '.join(laws)}; tuning first.", flush=True)
        is_quick = self._options.is_quick
        search = SearchOptions(
            generation_count=QUICK_GENERATION_COUNT if is_quick else DEFAULT_GENERATION_COUNT,
            job_count=self._options.job_count,
            is_refinement=is_quick,
        )
        gains = baselines.merge_gains(gains, baselines.tune_laws([vehicle], laws, gains, search))
        baselines.write_gains(vehicle.kind, [vehicle.stem], gains, path, self._output_files)
        return gains


@contextmanager
def _create_output_directory(path: Path, output_files: OutputFiles) -> Iterator[None]:
    """Create `path` or check its files. A new directory that stays empty is removed on exit."""
    try:
        is_new = not path.exists()
        path.mkdir(parents=True, exist_ok=True)
        for entry in path.iterdir():
            if not output_files.is_replaceable(entry, "--out"):
                raise FileError(
                    f"{path} is not empty, and {entry.name} is not an unmodified output of "
                    "`bench`; choose another directory with --out, or pass --overwrite"
                )
    except OSError as error:
        raise FileError(f"cannot use the directory {path}: {error.strerror}") from None
    try:
        yield
    finally:
        if is_new and not any(path.iterdir()):
            path.rmdir()


def _print_table(title: str, table: str) -> None:
    if table:
        print(f"\n{title}\n\n{table}\n", flush=True)
