"""The aircraft's benchmark."""

from irl_control.bench.aircraft import loop, score, suites, targets, tuning
from irl_control.bench.aircraft.realistic.suite import SUITE
from irl_control.bench.benchmark import Benchmark, TuningObjective
from irl_control.bench.targets import compute_geometric_mean
from irl_control.control.attitude.controller import ABLATIONS

BENCHMARK = Benchmark(
    default_law="irl",
    metric_labels={"error": "Roll and pitch RMS, °", "activity": "Surface rate RMS, °/s"},
    create_cases=suites.create_cases,
    log_dtype=loop.LOG_DTYPE,
    log_state=loop.log_state,
    run_compiled_steps=loop.run_steps,
    baseline_laws=("pid", "indi"),
    tuning_objective=TuningObjective(
        create_cases=tuning.create_tuning_cases, compute_cost=tuning.compute_tuning_cost
    ),
    compute_average=compute_geometric_mean,
    compute_ratio=targets.compute_mean_ratio,
    create_targets=targets.create_targets,
    ablation_suites=("calm", "light", suites.UNKNOWN_SUITE),
    ablations=ABLATIONS,
    create_endurance_cases=suites.create_endurance_cases,
    plot_panels=[(suite, "error") for suite in (*suites.TURBULENCE_BY_SUITE, suites.UNKNOWN_SUITE)],
    compute_curves=score.compute_curves,
    random_suite=SUITE,
)
