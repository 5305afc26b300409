"""Tunes a baseline's gains with CMA-ES."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations_with_replacement, islice
from operator import itemgetter

import numpy as np
from tqdm import trange

from irl_control.bench.benchmark import TuningObjective, get_benchmark
from irl_control.bench.case import (
    FIRST_TUNING_SEED,
    FIRST_VALIDATION_SEED,
    SEED_BLOCK_SIZE,
    Case,
    ControllerConfig,
    Score,
    Vehicle,
)
from irl_control.bench.options import SearchOptions
from irl_control.bench.tuning.evolution import create_strategy
from irl_control.bench.tuning.gain_space import GainSpace
from irl_control.bench.workers import map_in_parallel
from irl_control.configuration.parameters import Values
from irl_control.errors import ParameterError, SimulationError

POPULATION_SIZE = 16
INITIAL_STEP_SIZE, REFINEMENT_STEP_SIZE = 0.5, 0.12  # σ of CMA-ES, in log(gain)
# Late candidates differ little, so ranking them or finding a rare loss takes more than one batch.
EARLY_GENERATION_FRACTION, LATE_BATCH_COUNT = 0.6, 4
CHECKPOINT_COUNT = 8  # averages of the distribution's mean that are validated
SCREENING_BATCH_COUNT, VALIDATION_BATCH_COUNT = 4, 32
SEED_STRIDE = 101  # more than a batch's case count, and odd, so that the selected faults rotate
SURVIVAL_WEIGHT = 1000.0  # on the fraction of lost runs, with `prioritizes_survival`

Batch = Sequence[Sequence[Case]]  # the tuning cases of each vehicle, for one seed
CostFunction = Callable[[Sequence[Score]], float]  # of the scores of one vehicle's cases


@dataclass(frozen=True)
class TuningResult:
    """The tuned gains. Both costs are on the validation seeds, which CMA-ES does not use."""

    gains: Values
    candidate_count: int
    initial_cost: float
    final_cost: float


def get_tuning_objective(kind: str) -> TuningObjective:
    """Return the objective of `kind`, or raise `ParameterError` if its benchmark has none."""
    objective = get_benchmark(kind).tuning_objective
    if objective is None:
        raise ParameterError(f"cannot tune {kind}: its benchmark has no tuning_objective")
    return objective


def create_batch(vehicles: Sequence[Vehicle], first_seed: int, index: int) -> Batch:
    """Return batch number `index` of the seed block that starts at `first_seed`."""
    objective = get_tuning_objective(vehicles[0].kind)
    seed = first_seed + index * SEED_STRIDE
    return [objective.create_cases(vehicle, seed) for vehicle in vehicles]


def compute_candidate_cost(
    settings: Values,
    batches: Sequence[Batch],
    compute_cost: CostFunction,
    prioritizes_survival: bool,
) -> float:
    """Return the mean tuning cost of a controller with `settings`, or inf if it rejects them."""
    config = ControllerConfig("candidate", settings)
    case_groups = [cases for batch in batches for cases in batch]
    try:
        score_groups = [
            [case.compute_score(case, config) for case in cases] for cases in case_groups
        ]
    except ParameterError:
        return math.inf
    costs = np.array([compute_cost(scores) for scores in score_groups])
    lost_fraction = np.mean([score["lost"] for scores in score_groups for score in scores])
    return float(costs.mean() + prioritizes_survival * SURVIVAL_WEIGHT * lost_fraction)


def tune_law(
    vehicles: Sequence[Vehicle], law: str, initial_guesses: Sequence[Values], search: SearchOptions
) -> TuningResult:
    """Return one set of gains for all `vehicles`, from the best of the guesses and the defaults.

    Each generation has new seeds, common to its candidates, so there is no fixed set to overfit.
    The result is the initial point or a checkpoint, whichever has the lowest validation cost.
    """
    kind = vehicles[0].kind
    tuner = Tuner(GainSpace(kind, law), get_tuning_objective(kind).compute_cost, search)
    validation_batches = [
        create_batch(vehicles, FIRST_VALIDATION_SEED, index)
        for index in range(VALIDATION_BATCH_COUNT)
    ]
    first_cases = [cases[0] for batch in validation_batches for cases in batch]
    # One run in this process fills the compilation cache, and raises if the vehicle is invalid.
    first_cases[0].run_scenario(ControllerConfig(law, {"controller": law}))

    points = [tuner.space.encode_gains(gains) for gains in ({}, *initial_guesses)]
    # A new vehicle's optimum often lies between those of two known vehicles.
    midpoints = [0.5 * (a + b) for a, b in combinations_with_replacement(points, 2)]
    points.append(tuner.find_best_point(midpoints, validation_batches[:SCREENING_BATCH_COUNT])[1])
    initial_cost, initial_point = tuner.find_best_point(points, validation_batches)
    step_size = REFINEMENT_STEP_SIZE if search.is_refinement else INITIAL_STEP_SIZE
    generations = _iterate_generations(vehicles, search)
    checkpoints = tuner.run_search(initial_point, step_size, generations, f"Tuning {law}")
    final_cost, best_point = tuner.find_best_point(
        [initial_point, *checkpoints], validation_batches
    )

    gains = tuner.space.decode_point(best_point)
    tuned_config = ControllerConfig(law, {"controller": law} | gains)
    if all(case.run_scenario(tuned_config)[1] for case in first_cases):
        names = ", ".join(vehicle.name for vehicle in vehicles)
        raise SimulationError(
            f"found no {law} gains that stabilise {names}; check the values in the vehicle file"
        )
    return TuningResult(gains, search.generation_count * POPULATION_SIZE, initial_cost, final_cost)


def _iterate_generations(
    vehicles: Sequence[Vehicle], search: SearchOptions
) -> Iterator[list[Batch]]:
    """Yield the batches of each generation, all with new seeds."""
    early_count = 0 if search.is_refinement else EARLY_GENERATION_FRACTION * search.generation_count
    batches = (
        create_batch(vehicles, FIRST_TUNING_SEED, index)
        for index in range(SEED_BLOCK_SIZE // SEED_STRIDE)
    )
    for generation in range(search.generation_count):
        yield list(islice(batches, 1 if generation < early_count else LATE_BATCH_COUNT))


class Tuner:
    """Evaluates and searches the points of one law's `GainSpace`."""

    def __init__(self, space: GainSpace, compute_cost: CostFunction, search: SearchOptions) -> None:
        self.space, self._compute_cost, self._search = space, compute_cost, search

    def find_best_point(
        self, points: Sequence[np.ndarray], batches: Sequence[Batch]
    ) -> tuple[float, np.ndarray]:
        """Return the lowest cost on `batches`, and its point."""
        return min(zip(self._compute_costs(points, batches), points), key=itemgetter(0))

    def run_search(
        self,
        initial_point: np.ndarray,
        step_size: float,
        generations: Iterator[list[Batch]],
        title: str,
    ) -> list[np.ndarray]:
        """Run CMA-ES, and return its mean averaged over each of up to `CHECKPOINT_COUNT` stages.

        `step_size` is the initial σ, in log(gain). `generations` yields each generation's batches.
        """
        generation_count = self._search.generation_count
        bounds = [np.log(self.space.min_gains), np.log(self.space.max_gains)]
        strategy = create_strategy(
            initial_point, step_size, POPULATION_SIZE, self._search.seed, bounds=bounds
        )
        means = []
        for _ in trange(generation_count, desc=title, unit="generation", mininterval=0.5):
            points = strategy.ask()
            costs = self._compute_costs(points, next(generations))
            ranks = np.argsort(np.argsort(costs))  # unlike the costs, these are always finite
            strategy.tell(points, ranks.tolist())
            means.append(strategy.result.xfavorite)
        stages = np.array_split(np.array(means), min(CHECKPOINT_COUNT, generation_count))
        return [stage.mean(axis=0) for stage in stages]

    def _compute_costs(self, points: Sequence[np.ndarray], batches: Sequence[Batch]) -> list[float]:
        candidates = ({"controller": self.space.law} | self.space.decode_point(x) for x in points)
        arguments = (batches, self._compute_cost, self._search.prioritizes_survival)
        tasks = ((settings, *arguments) for settings in candidates)
        return list(map_in_parallel(compute_candidate_cost, tasks, self._search.job_count))
