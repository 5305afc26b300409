"""Tunes the baseline of a `RandomSuite` for each class of its draws."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import count

import numpy as np

from irl_control.bench.benchmark import RandomSuite
from irl_control.bench.case import FIRST_TUNING_SEED, FIRST_VALIDATION_SEED, Case
from irl_control.bench.options import SearchOptions
from irl_control.bench.tuning.gain_space import GainSpace
from irl_control.bench.tuning.tuner import (
    POPULATION_SIZE,
    REFINEMENT_STEP_SIZE,
    Batch,
    Tuner,
    TuningResult,
)
from irl_control.configuration.parameters import Values

STEP_SIZE = 0.3  # initial σ of CMA-ES, in log(gain); each class starts near its optimum
GENERATION_DRAW_COUNT = 20
# Draws of each class. With fewer, the gains would fit the few that are closest to instability.
TUNING_DRAW_COUNT, VALIDATION_DRAW_COUNT, SCREENING_DRAW_COUNT = 600, 100, 25


def sample_cases_by_class(
    suite: RandomSuite, first_seed: int, case_count: int
) -> dict[str, list[Case]]:
    """Return the first `case_count` tuning cases of each class, from `first_seed` on."""
    cases_by_class: dict[str, list[Case]] = {name: [] for name in suite.class_names}
    seeds = count(first_seed)
    while any(len(cases) < case_count for cases in cases_by_class.values()):
        case = suite.get_class_tuning().sample_case(next(seeds))
        cases_by_class[case.vehicle.name].append(case)
    return {name: cases[:case_count] for name, cases in cases_by_class.items()}


def tune_classes(
    suite: RandomSuite, gains_by_class: Mapping[str, Values], search: SearchOptions
) -> Iterator[tuple[str, TuningResult]]:
    """Yield each class's name and tuned gains. `gains_by_class` may lack any class.

    A search starts from the class's own gains or from the best of the others', including those
    that were just tuned. Its result is that start or a checkpoint, whichever validates best.
    """
    tuning = suite.get_class_tuning()
    default_gains = {name: tuning.create_initial_gains(name) for name in suite.class_names}
    space = GainSpace(suite.kind, suite.baseline_law, default_gains[suite.class_names[0]])
    tuner = Tuner(space, tuning.compute_cost, search)
    points = {
        name: space.encode_gains(gains | gains_by_class.get(name, {}))
        for name, gains in default_gains.items()
    }
    tuning_cases = sample_cases_by_class(suite, FIRST_TUNING_SEED, TUNING_DRAW_COUNT)
    validation_cases = sample_cases_by_class(suite, FIRST_VALIDATION_SEED, VALIDATION_DRAW_COUNT)
    generator = np.random.default_rng(search.seed)
    step_size = REFINEMENT_STEP_SIZE if search.is_refinement else STEP_SIZE
    for name in suite.class_names:
        validation_batches = [[validation_cases[name]]]
        screening_batches = [[validation_cases[name][:SCREENING_DRAW_COUNT]]]
        _, screened_point = tuner.find_best_point(list(points.values()), screening_batches)
        initial_cost, initial_point = tuner.find_best_point(
            [points[name], screened_point], validation_batches
        )
        generations = _iterate_generations(tuning_cases[name], generator)
        checkpoints = tuner.run_search(initial_point, step_size, generations, f"Tuning {name}")
        final_cost, points[name] = tuner.find_best_point(
            [initial_point, *checkpoints], validation_batches
        )
        candidate_count = search.generation_count * POPULATION_SIZE
        gains = space.decode_point(points[name])
        yield name, TuningResult(gains, candidate_count, initial_cost, final_cost)


def _iterate_generations(
    cases: Sequence[Case], generator: np.random.Generator
) -> Iterator[list[Batch]]:
    """Yield one batch for each generation, and reshuffle `cases` after each pass through them."""
    while True:
        order = generator.permutation(len(cases))
        for start in range(0, len(cases), GENERATION_DRAW_COUNT):
            generation_cases = [
                cases[index] for index in order[start : start + GENERATION_DRAW_COUNT]
            ]
            yield [[generation_cases]]
