"""The balancer's benchmark."""

from irl_control.bench.balancer import log, loop, score, suites, targets, tuning
from irl_control.bench.balancer.realistic.suite import SUITE
from irl_control.bench.benchmark import Benchmark, TuningObjective
from irl_control.control.balance.controller import ABLATIONS

BENCHMARK = Benchmark(
    default_law="sorcmac",
    metric_labels={
        "error": "Position RMS, cm",
        "tilt": "Tilt RMS, °",
        "settled_tilt": "Settled tilt, °",
        "activity": "Torque rate RMS, 1/s",
        "oscillation": "Final tilt rate RMS, °/s",
        "turn_error": "Turn rate error RMS, °/s",
        "push": "Largest push, m/s",
    },
    create_cases=suites.create_cases,
    log_dtype=log.LOG_DTYPE,
    log_state=log.log_state,
    run_compiled_steps=loop.run_steps,
    baseline_laws=("pid", "lqr"),
    tuning_objective=TuningObjective(
        create_cases=tuning.create_tuning_cases, compute_cost=tuning.compute_tuning_cost
    ),
    create_targets=targets.create_targets,
    ablation_suites=(suites.MIXED_SUITE,),
    ablations=ABLATIONS,
    create_endurance_cases=suites.create_endurance_cases,
    plot_panels=[
        *((suites.MIXED_SUITE, metric) for metric in ("error", "settled_tilt", "activity")),
        (suites.BASIC_SUITE, "error"),
        (suites.PUSH_SUITE, "push"),
    ],
    compute_curves=score.compute_curves,
    default_vehicles=("big", "hobby", "upkie"),
    random_suite=SUITE,
)
