"""`Benchmark`: the suites, metrics and targets of one kind of vehicle."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pkgutil import resolve_name
from typing import Any, Literal

import numpy as np

from irl_control.bench.case import Case, ControllerConfig, Score, Vehicle
from irl_control.bench.runs import Runs
from irl_control.bench.targets import Target, compute_median, compute_median_ratio
from irl_control.configuration.parameters import Values
from irl_control.errors import ParameterError
from irl_control.vehicles.registry import get_vehicle_spec, import_vehicle_part

SuiteSize = Literal["quick", "full", "gazebo"]
Curves = tuple[np.ndarray, dict[str, np.ndarray]]  # the first curve's reference; curves by label


@dataclass(frozen=True, kw_only=True)
class TuningObjective:
    """What the tuner minimises for a vehicle's baselines."""

    create_cases: Callable[[Vehicle, int], list[Case]]  # (vehicle, first seed)
    compute_cost: Callable[[Sequence[Score]], float]  # of those cases' scores, in order


@dataclass(frozen=True, kw_only=True)
class ClassTuning:
    """What the tuner needs for a `RandomSuite` whose baseline has gains for each class."""

    create_initial_gains: Callable[[str], Values]  # (class): every tuned gain, each positive
    sample_case: Callable[[int], Case]  # (seed)
    compute_cost: Callable[[Sequence[Score]], float]  # of any number of those cases


@dataclass(frozen=True, kw_only=True)
class RandomSuite:
    """A suite that draws a new vehicle for each seed. It has `class_tuning` or `score_baseline`.

    A draw's `Vehicle.name` is its class, which selects any gains and is "vehicle" in its row.
    """

    kind: str
    name: str
    sample_case: Callable[[int], Case]  # (seed)
    class_names: tuple[str, ...]
    effect_names: tuple[str, ...] = ()  # further groups of draws; a score lists its "effects"
    draw_counts: Mapping[SuiteSize, int]
    create_targets: Callable[[str], list[Target]]  # (name of the controller under test)
    summarize_draws: Callable[[Runs, str], dict[str, Any]]  # (runs, name): a row of a table
    compute_ratio: Callable[[Runs, str, str, str], float]  # like `Benchmark.compute_ratio`
    baseline_law: str  # a value of `controller`, or just a name with `score_baseline`
    class_tuning: ClassTuning | None = None
    # Replaces `Case.compute_score` for a baseline that is tuned for each draw.
    score_baseline: Callable[[Case, ControllerConfig], Score] | None = None

    def get_class_tuning(self) -> ClassTuning:
        """Return `class_tuning`, or raise `ParameterError` if the suite has no files of gains."""
        if self.class_tuning is None:
            raise ParameterError(
                f"--suite {self.name} of {self.kind} has no files of gains to tune or to pass: "
                "`bench` tunes its baseline for each draw"
            )
        return self.class_tuning


@dataclass(frozen=True, kw_only=True)
class Benchmark:
    """What `VehicleSpec.benchmark_path` names. Only the first five fields are required."""

    default_law: str  # the default of the parameter `controller`
    metric_labels: Mapping[str, str]  # "Title, unit" by the metric's key in a `Score`
    create_cases: Callable[[Vehicle, int, SuiteSize], list[Case]]  # (vehicle, first seed, size)
    log_dtype: np.dtype  # one row of a run's log; it has the field `command`
    # (rows, index, plant's record): fills the other fields of `rows[index]`.
    log_state: Callable[[np.ndarray, int, np.ndarray], None]

    # From `compile_closed_loop`, for the package's controller on the built-in plant.
    run_compiled_steps: Callable[[np.ndarray, np.ndarray, np.ndarray, float], None] | None = None
    # Other values of `controller`, with gains named `<law>.*`. The first is the primary baseline,
    # which also appears in the fault plot and the endurance runs.
    baseline_laws: tuple[str, ...] = ()
    tuning_objective: TuningObjective | None = None  # without it, missing gains take defaults
    compute_average: Callable[[np.ndarray], float] = compute_median  # of one metric over runs
    # (runs, metric, controller's name, baseline's name)
    compute_ratio: Callable[[Runs, str, str, str], float] = compute_median_ratio
    # (name of the controller under test, the available runs)
    create_targets: Callable[[str, Runs], list[Target]] = lambda name, runs: []
    ablation_suites: tuple[str, ...] = ()  # these also run with `learning.enabled` false
    ablations: Mapping[str, Values] = field(default_factory=dict)  # parameter changes by name
    # (vehicle, seed). Needs the metrics "error" and "activity".
    create_endurance_cases: Callable[[Vehicle, int], list[Case]] | None = None
    # The suite and the metric of each row of suites.png and of the backends' ranking.
    plot_panels: Sequence[tuple[str, str]] = ()
    # (log, rate in Hz), for fault_VEHICLE.png. Needs a shipped scenario named "fault".
    compute_curves: Callable[[np.ndarray, float], Curves] | None = None
    default_vehicles: tuple[str, ...] = ()  # empty is every shipped vehicle file
    # Replaces `tuning.tuner.tune_law`, and has its signature.
    tune_law: Callable[..., Any] | None = None
    random_suite: RandomSuite | None = None  # runs once, unless the user names a vehicle


def get_benchmark(kind: str, backend: str = "builtin") -> Benchmark:
    """Return the benchmark of `kind` on `backend`, or raise `ParameterError` if there is none."""
    if backend == "builtin":
        return import_vehicle_part(kind, "benchmark")
    paths = get_vehicle_spec(kind).model_benchmark_paths
    if backend not in paths:
        choices = " or ".join(("builtin", *paths))
        raise ParameterError(f"--backend must be {choices} for {kind}, not {backend!r}")
    return resolve_name(paths[backend])
