"""The balancer's benchmark on URDF models, with the built-in benchmark's metrics and targets."""

from dataclasses import replace

from irl_control.bench.balancer.benchmark import BENCHMARK as BALANCER_BENCHMARK
from irl_control.bench.mujoco import suites, tuning

BENCHMARK = replace(
    BALANCER_BENCHMARK,
    create_cases=suites.create_cases,
    default_vehicles=suites.DEFAULT_MODELS,
    tune_law=tuning.tune_law,
    random_suite=None,
)
