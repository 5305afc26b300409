"""`RandomStudy`: runs a controller and the baseline on a `RandomSuite`, without any output file."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from irl_control.bench.benchmark import RandomSuite, get_benchmark
from irl_control.bench.case import FIRST_DESIGN_SEED, Case, ControllerConfig
from irl_control.bench.runs import Runs, run_cases
from irl_control.bench.targets import FROZEN_NAME
from irl_control.bench.tuning.baselines import read_class_gains
from irl_control.configuration.parameters import Values
from irl_control.errors import ParameterError

ABLATION_DRAW_COUNT = 200  # the ablations run on at most this many of the first draws


def get_random_suite(kind: str, name: str, backend: str = "builtin") -> RandomSuite:
    """Return the suite called `name`, or raise `ParameterError` if `kind` has no such suite."""
    if backend != "builtin":
        raise ParameterError(f"--suite {name} runs only on the builtin backend, not on {backend}")
    suite = get_benchmark(kind).random_suite
    if suite is None:
        raise ParameterError(f"--suite {name}: the benchmark of {kind} has no random_suite")
    if suite.name != name:
        raise ParameterError(f"--suite {name}: only {suite.name} can be selected for {kind}")
    return suite


@dataclass(frozen=True)
class RandomStudy:
    """The draws of consecutive seeds, and any gains of the baseline for each class."""

    suite: RandomSuite
    gains_by_class: Mapping[str, Values]
    draw_count: int
    first_seed: int = FIRST_DESIGN_SEED
    job_count: int = 1  # worker processes; -1 is one per core
    shows_progress: bool = False

    @classmethod
    def from_shipped_gains(cls, suite: RandomSuite, draw_count: int) -> "RandomStudy":
        """Return a study with the shipped gains, on the design seeds."""
        return cls(suite, read_class_gains(suite), draw_count)

    @cached_property
    def cases(self) -> list[Case]:
        """One case for each seed."""
        return [self.suite.sample_case(self.first_seed + index) for index in range(self.draw_count)]

    @property
    def baseline_config(self) -> ControllerConfig:
        """The baseline, which takes the gains of each draw's class."""
        law = self.suite.baseline_law
        return ControllerConfig(law, {"controller": law}, self.gains_by_class)

    @cached_property
    def baseline_runs(self) -> Runs:
        """The baseline on every draw. It runs once, for any number of comparisons."""
        cases = self.cases
        if score_baseline := self.suite.score_baseline:
            cases = [replace(case, compute_score=score_baseline) for case in cases]
        return self._run_cases(cases, [self.baseline_config], "baseline")

    def run_comparison(self, config: ControllerConfig) -> Runs:
        """Run `config` and the baseline, and the default law too if `config` is a user's class."""
        configs = [config]
        if config.class_path:
            configs.append(ControllerConfig(get_benchmark(self.suite.kind).default_law))
        return self._run_cases(self.cases, configs, config.name) + self.baseline_runs

    def run_ablations(self, config: ControllerConfig) -> Runs:
        """Run `config` whole, frozen, and with each of `Benchmark.ablations`."""
        ablations = {FROZEN_NAME: {"learning.enabled": False}}
        ablations.update(get_benchmark(self.suite.kind).ablations)
        configs = [config, *(config.create_variant(*item) for item in ablations.items())]
        return self._run_cases(self.cases[:ABLATION_DRAW_COUNT], configs, "ablations")

    def _run_cases(
        self, cases: Sequence[Case], configs: Sequence[ControllerConfig], title: str
    ) -> Runs:
        title = f"{self.suite.name.capitalize()}, {title}" if self.shows_progress else ""
        return run_cases(cases, configs, self.job_count, title)
