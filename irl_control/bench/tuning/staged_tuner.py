"""Tunes a baseline in stages: on a fast surrogate of a backend's model, and then on the model."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import count
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from irl_control.bench.case import (
    FIRST_TUNING_SEED,
    FIRST_VALIDATION_SEED,
    Case,
    ControllerConfig,
    Vehicle,
)
from irl_control.bench.options import SearchOptions
from irl_control.bench.tuning.gain_space import GainSpace
from irl_control.bench.tuning.tuner import (
    POPULATION_SIZE,
    SCREENING_BATCH_COUNT,
    Batch,
    CostFunction,
    Tuner,
    TuningResult,
)
from irl_control.configuration.parameters import Values
from irl_control.errors import SimulationError

VALIDATION_BATCH_COUNT = 16  # at most; a short stage has one for each generation
_CHECKPOINT_STRIDE = 3  # between those that are validated, from the last one back


class Stage(NamedTuple):
    """One CMA-ES search, with one batch for each generation."""

    title: str
    backend: str
    step_size: float  # initial σ, in log(gain)
    generation_divisor: int  # of `SearchOptions.generation_count`
    screens_guesses: bool = False  # ranks every initial guess again, as the surrogate may misjudge


@dataclass(frozen=True)
class StagedTuner:
    """Its `tune_law` is a value for `Benchmark.tune_law`."""

    stages: Sequence[Stage]  # `--refine` omits the first
    create_cases: Callable[[Vehicle, int, str], Sequence[Case]]  # (vehicle, first seed, backend)
    compute_cost: CostFunction
    loss_cost: float  # the least cost of a batch in which every vehicle is lost
    seed_stride: int = 1  # between the first seeds of two batches

    def tune_law(
        self,
        vehicles: Sequence[Vehicle],
        law: str,
        initial_guesses: Sequence[Values],
        search: SearchOptions,
    ) -> TuningResult:
        """Return one set of gains for all `vehicles`, and print each stage's validation costs.

        A stage starts from the best of the initial guesses and the previous result. The returned
        costs are those of the last stage.
        """

        def create_batch(seed: int, backend: str) -> Batch:
            return [self.create_cases(vehicle, seed, backend) for vehicle in vehicles]

        space, seeds = GainSpace(vehicles[0].kind, law), count(FIRST_TUNING_SEED, self.seed_stride)
        # One run in this process fills the compilation cache for the workers.
        create_batch(next(seeds), "builtin")[0][0].run_scenario(
            ControllerConfig(law, {"controller": law})
        )
        guesses = all_guesses = [space.encode_gains(gains) for gains in ({}, *initial_guesses)]
        results: list[np.ndarray] = []
        candidate_count = 0
        for stage in self.stages[search.is_refinement :]:
            generation_count = max(search.generation_count // stage.generation_divisor, 1)
            tuner = Tuner(
                space, self.compute_cost, replace(search, generation_count=generation_count)
            )
            batches = [
                create_batch(FIRST_VALIDATION_SEED + index * self.seed_stride, stage.backend)
                for index in range(min(generation_count, VALIDATION_BATCH_COUNT))
            ]
            if stage.screens_guesses:
                guesses = [tuner.find_best_point(all_guesses, batches[:SCREENING_BATCH_COUNT])[1]]
            initial_cost, guess = tuner.find_best_point(guesses, batches)
            start = (initial_cost, guess)
            if results:
                start = min(start, tuner.find_best_point(results, batches), key=itemgetter(0))
            generations = ([create_batch(seed, stage.backend)] for seed in seeds)
            checkpoints = tuner.run_search(start[1], stage.step_size, generations, stage.title)
            end = tuner.find_best_point(checkpoints[::-_CHECKPOINT_STRIDE], batches)
            final_cost, point = min(start, end, key=itemgetter(0))
            print(f"{stage.title}: {law} cost from {start[0]:.3f} to {final_cost:.3f}", flush=True)
            guesses, results = [guess], [point]
            candidate_count += generation_count * POPULATION_SIZE
        if not final_cost < self.loss_cost:
            names = ", ".join(vehicle.name for vehicle in vehicles)
            raise SimulationError(f"found no {law} gains that stabilise {names}")
        return TuningResult(space.decode_point(point), candidate_count, initial_cost, final_cost)
