"""`Study`: runs a controller and the baselines on a benchmark's suites, without any output file."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from irl_control.bench.benchmark import Benchmark, SuiteSize, get_benchmark
from irl_control.bench.case import (
    FIRST_DESIGN_SEED,
    Case,
    ControllerConfig,
    Vehicle,
    list_shipped_vehicles,
)
from irl_control.bench.runs import Runs, run_cases
from irl_control.bench.targets import FROZEN_NAME, SHARED_GAINS_PREFIX
from irl_control.bench.tuning.baselines import (
    SHARED_GAINS_STEM,
    find_shipped_gain_files,
    read_gains,
)
from irl_control.configuration.parameters import Values


@dataclass(frozen=True)
class Study:
    """Vehicles of one kind, the baselines' gains for each, and the seeds of their cases."""

    vehicles: Sequence[Vehicle]
    gains_by_vehicle: Mapping[str, Values]  # by `Vehicle.name`
    suite_size: SuiteSize = "quick"
    first_seed: int = FIRST_DESIGN_SEED
    job_count: int = 1  # worker processes; -1 is one per core
    shows_progress: bool = False

    @classmethod
    def from_shipped_vehicles(cls, kind: str, suite_size: SuiteSize = "quick") -> "Study":
        """Return a study of the default vehicles with their shipped gains, on the design seeds."""
        names = get_benchmark(kind).default_vehicles or list_shipped_vehicles(kind)
        gain_files = find_shipped_gain_files(kind)
        gains_by_vehicle = {name: read_gains(kind, gain_files[name]) for name in names}
        return cls([Vehicle.load(kind, name) for name in names], gains_by_vehicle, suite_size)

    @property
    def benchmark(self) -> Benchmark:
        """The benchmark of the vehicles' kind."""
        return get_benchmark(self.vehicles[0].kind, self.vehicles[0].backend)

    @cached_property
    def cases(self) -> list[Case]:
        """The cases of every suite, for every vehicle."""
        return [
            case
            for vehicle in self.vehicles
            for case in self.benchmark.create_cases(vehicle, self.first_seed, self.suite_size)
        ]

    @property
    def baseline_configs(self) -> list[ControllerConfig]:
        """Each baseline with its gains for each vehicle, the primary one first."""
        return [self.create_law_config(law) for law in self.benchmark.baseline_laws]

    @cached_property
    def baseline_runs(self) -> Runs:
        """The baselines on every case. They run once, for any number of comparisons."""
        runs = self._run_cases(self.cases, self.baseline_configs, "Baselines")
        kind = self.vehicles[0].kind
        path = find_shipped_gain_files(kind).get(SHARED_GAINS_STEM)
        if path and len(self.vehicles) > 1 and all(vehicle.is_shipped for vehicle in self.vehicles):
            shared_gains = read_gains(kind, path)
            configs = [
                ControllerConfig(SHARED_GAINS_PREFIX + law, {"controller": law} | shared_gains)
                for law in self.benchmark.baseline_laws
            ]
            runs += self._run_cases(self._ablation_cases, configs, "Single settings")
        return runs

    def create_law_config(self, law: str) -> ControllerConfig:
        """Return the package's controller with `controller` = `law` and this study's gains."""
        return ControllerConfig(law, {"controller": law}, self.gains_by_vehicle)

    def run_comparison(self, config: ControllerConfig) -> Runs:
        """Run `config`, the baselines, and `config` with learning frozen.

        For a user's class, the default law runs in place of the frozen variant.
        """
        runs = self._run_cases(self.cases, [config], config.name) + self.baseline_runs
        if config.class_path:
            default_config = ControllerConfig(self.benchmark.default_law)
            return runs + self._run_cases(self.cases, [default_config], default_config.name)
        frozen_config = config.create_variant(FROZEN_NAME, {"learning.enabled": False})
        title = FROZEN_NAME.capitalize()
        return runs + self._run_cases(self._ablation_cases, [frozen_config], title)

    def run_ablations(self, config: ControllerConfig) -> Runs:
        """Run `config` once for each of `Benchmark.ablations`, with that component disabled."""
        variants = [config.create_variant(*item) for item in self.benchmark.ablations.items()]
        return self._run_cases(self._ablation_cases, variants, "Ablations")

    def run_endurance(self, config: ControllerConfig) -> Runs:
        """Run `config` and the primary baseline on the endurance cases, if there are any."""
        create_cases = self.benchmark.create_endurance_cases
        if create_cases is None:
            return Runs([])
        cases = [case for item in self.vehicles for case in create_cases(item, self.first_seed)]
        return self._run_cases(cases, [config, *self.baseline_configs[:1]], "Endurance")

    def run_backend_sample(self, config: ControllerConfig) -> dict[str, Runs]:
        """Run `config` and the baselines on one sample of cases, and return the runs by backend."""
        cases = replace(self, suite_size="gazebo").cases
        configs = [config, *self.baseline_configs]
        return {
            backend: self._run_cases(
                [replace(case, backend=backend) for case in cases], configs, f"Sample, {backend}"
            )
            for backend in ("gazebo", "builtin")
        }

    @property
    def _ablation_cases(self) -> list[Case]:
        return [case for case in self.cases if case.suite in self.benchmark.ablation_suites]

    def _run_cases(
        self, cases: Sequence[Case], configs: Sequence[ControllerConfig], title: str
    ) -> Runs:
        return run_cases(cases, configs, self.job_count, title if self.shows_progress else "")
