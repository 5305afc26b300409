"""The realistic suite, as the benchmark uses it."""

from irl_control.bench.balancer.realistic import draw, effects, score, targets
from irl_control.bench.benchmark import RandomSuite

SUITE = RandomSuite(
    kind="wip",
    name=draw.REALISTIC_SUITE,
    sample_case=draw.sample_realistic_case,
    class_names=effects.MASS_CLASSES,
    effect_names=effects.EFFECT_NAMES,
    draw_counts={"quick": 40, "full": 1000},
    create_targets=targets.create_targets,
    summarize_draws=targets.summarize_draws,
    compute_ratio=targets.compute_mean_ratio,
    baseline_law=targets.BASELINE_NAME,
    score_baseline=score.score_baseline,
)
