"""The options of `irl-control bench` and `irl-control tune`. Imports nothing heavy."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

DEFAULT_GENERATION_COUNT = 125
QUICK_GENERATION_COUNT = 8


@dataclass(frozen=True, kw_only=True)
class SearchOptions:
    """Settings of one CMA-ES search."""

    generation_count: int
    seed: int = 0
    job_count: int = 1  # worker processes; -1 is one per core
    prioritizes_survival: bool = False  # fewer losses outweigh any improvement in accuracy
    is_refinement: bool = False  # a small initial step size, and many runs per candidate


@dataclass(frozen=True, kw_only=True)
class TuneOptions:
    """The arguments of `irl-control tune`."""

    kind: str
    backend: str = "builtin"
    vehicle_names: Sequence[str]  # shipped names or file paths
    suite_name: str | None  # of a `RandomSuite`, whose classes replace the vehicles
    law: str | None  # None tunes every baseline
    search: SearchOptions
    initial_gains_path: Path | None
    output_path: Path | None  # None is VEHICLE_baselines.yaml, or the directory SUITE_baselines
    overwrite: bool


@dataclass(frozen=True, kw_only=True)
class BenchOptions:
    """The arguments of `irl-control bench KIND`."""

    kind: str
    backend: str = "builtin"
    vehicle_names: Sequence[str]  # shipped names or file paths; empty is every shipped vehicle
    class_path: str  # "module:Class" of a user's controller; empty is the package's
    assignments: Mapping[str, str]  # of `--set`, for the controller under test
    gains_path: Path | None  # of the baselines
    is_quick: bool
    suite_name: str | None  # of the `RandomSuite`, to run it alone
    includes_ablations: bool
    includes_endurance: bool
    includes_gazebo: bool
    seed_block_index: int | None  # of the scoring seeds; None selects the design seeds
    job_count: int  # worker processes; -1 is one per core
    output_directory: Path | None  # None is bench_KIND_TIME
    overwrite: bool
