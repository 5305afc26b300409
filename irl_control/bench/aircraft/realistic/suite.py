"""The realistic suite, as the benchmark and the tuner use it."""

from irl_control.bench.aircraft.realistic import classes, draw, targets, tuning
from irl_control.bench.aircraft.targets import compute_mean_ratio
from irl_control.bench.benchmark import ClassTuning, RandomSuite

SUITE = RandomSuite(
    kind="uav",
    name=draw.REALISTIC_SUITE,
    sample_case=draw.sample_realistic_case,
    class_names=classes.CLASS_NAMES,
    draw_counts={"quick": 40, "full": 1000},
    create_targets=targets.create_targets,
    summarize_draws=targets.summarize_draws,
    compute_ratio=compute_mean_ratio,
    baseline_law=targets.BASELINE_LAW,
    class_tuning=ClassTuning(
        create_initial_gains=tuning.create_initial_gains,
        sample_case=tuning.sample_tuning_case,
        compute_cost=tuning.compute_tuning_cost,
    ),
)
