"""The aircraft's benchmark on JSBSim models."""

from irl_control.bench.aircraft.benchmark import BENCHMARK as AIRCRAFT_BENCHMARK
from irl_control.bench.aircraft.tuning import compute_tuning_cost
from irl_control.bench.benchmark import Benchmark, TuningObjective
from irl_control.bench.jsbsim import suites, targets, tuning

BENCHMARK = Benchmark(
    default_law=AIRCRAFT_BENCHMARK.default_law,
    metric_labels=AIRCRAFT_BENCHMARK.metric_labels,
    create_cases=suites.create_cases,
    log_dtype=AIRCRAFT_BENCHMARK.log_dtype,
    log_state=AIRCRAFT_BENCHMARK.log_state,
    baseline_laws=("pid",),
    tuning_objective=TuningObjective(
        create_cases=tuning.create_tuning_cases, compute_cost=compute_tuning_cost
    ),
    compute_average=AIRCRAFT_BENCHMARK.compute_average,
    compute_ratio=AIRCRAFT_BENCHMARK.compute_ratio,
    create_targets=targets.create_targets,
    plot_panels=[(suites.SUITE, "error"), (suites.SUITE, "activity")],
    default_vehicles=suites.DEFAULT_MODELS,
    tune_law=tuning.tune_law,
)
