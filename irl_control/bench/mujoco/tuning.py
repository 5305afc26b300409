"""Tunes a baseline on a robot's lumped links, and then refines it in MuJoCo."""

from collections.abc import Sequence
from dataclasses import replace

from irl_control.bench.balancer.tuning import (
    FALL_COST,
    compute_tuning_cost,
    create_tuning_cases,
)
from irl_control.bench.case import Case, Vehicle
from irl_control.bench.mujoco.suites import BACKEND, convert_case
from irl_control.bench.tuning.staged_tuner import Stage, StagedTuner
from irl_control.bench.tuning.tuner import INITIAL_STEP_SIZE, SEED_STRIDE
from irl_control.plants.balancer.tables import VEHICLE

CASES_PER_BATCH = 2  # in MuJoCo: one with a constant payload, and one that gains payload


def create_stage_cases(vehicle: Vehicle, seed: int, backend: str) -> Sequence[Case]:
    """Return a batch of mixed cases. With `backend` "builtin" the robot is rigid."""
    cases = [convert_case(case) for case in create_tuning_cases(vehicle, seed)]
    if backend == BACKEND:
        return cases[:CASES_PER_BATCH]
    lumped_vehicle = Vehicle(vehicle.kind, vehicle.name, VEHICLE.select(vehicle.values))
    return [replace(case, vehicle=lumped_vehicle, backend=backend) for case in cases]


tune_law = StagedTuner(
    stages=(
        Stage("Search on the lumped robot", "builtin", INITIAL_STEP_SIZE, 1),
        Stage("Restart on the lumped robot", "builtin", 0.5 * INITIAL_STEP_SIZE, 1),
        # Compliant joints can need gains that are far from the rigid robot's.
        Stage("Refinement in MuJoCo", BACKEND, 0.5 * INITIAL_STEP_SIZE, 10, screens_guesses=True),
    ),
    create_cases=create_stage_cases,
    compute_cost=compute_tuning_cost,
    loss_cost=FALL_COST,
    seed_stride=SEED_STRIDE,
).tune_law
