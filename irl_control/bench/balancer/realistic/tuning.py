"""Tunes the baseline for one draw: CMA-ES on the logarithms of its gains, from the best LQR."""

import math
from dataclasses import replace

import numpy as np

from irl_control.arithmetic import compute_rms
from irl_control.bench.balancer.realistic.baseline_loop import run_state_feedback
from irl_control.bench.balancer.realistic.initial_gains import create_initial_gains
from irl_control.bench.balancer.realistic.state_feedback import GAIN_NAMES
from irl_control.bench.balancer.realistic.task import START_TILT_RANGE
from irl_control.bench.balancer.score import compute_oscillation, compute_turn_error
from irl_control.bench.case import Case
from irl_control.bench.tuning.evolution import create_strategy

# About 330 runs, or one second, for each draw. The step sizes did best of those from 0.15 to 1.
POPULATION_SIZE, GENERATION_COUNT = 8, 36
STEP_SIZE = 0.15  # initial σ, in log(gain)
WIDE_STEP_SIZE = 0.6  # for the gains that the LQR does not determine:
_WIDE_GAIN_NAMES = (
    *("integral", "speed_feedforward", "max_position_error", "compensation"),
    *("tilt_filter", "speed_filter", "output_filter"),
)
# The best candidate of each of these generations is validated, and so is the final mean.
_FINALIST_GENERATIONS = (-18, -9, -3, -2, -1)
VALIDATION_RUN_COUNT = 4

LOSS_COST = 10.0  # above the logarithm of any error
# An angular rate costs as much as the distance that it moves the body, or a wheel, in these times.
_OSCILLATION_TIME, _TURN_ERROR_TIME = 1.0, 0.25  # s
_SEED_STRIDE = 1 << 40  # between a draw's noise seeds; far above any draw's own seed


def create_tuning_case(case: Case, index: int) -> Case:
    """Return the draw with other noise, and with another start tilt whose sign alternates."""
    seed = case.seed + (index + 1) * _SEED_STRIDE
    tilt = (-1) ** index * np.random.default_rng(seed).uniform(*START_TILT_RANGE)
    scenario = case.scenario.with_conditions({"start_tilt_deg": tilt})
    return replace(case, seed=seed, scenario=scenario)


def compute_run_cost(case: Case, log: np.ndarray, is_lost: bool) -> float:
    """Return the logarithm of the position error (m) plus penalties. An earlier fall costs more."""
    if is_lost:
        return LOSS_COST * (2.0 - case.create_loss_score(log)["survived"])
    robot = case.vehicle.values
    height = robot["body.com_height"] + robot["wheel.radius"]
    return math.log(
        compute_rms(log["position"] - log["reference_position"])
        + _OSCILLATION_TIME * height * compute_oscillation(log, case.rate)
        + _TURN_ERROR_TIME * 0.5 * robot["wheel.separation"] * compute_turn_error(log)
    )


def compute_costs(case: Case, gains: np.ndarray, index: int) -> np.ndarray:
    """Return the cost of each row of `gains` on the draw's tuning case `index`."""
    tuning_case = create_tuning_case(case, index)
    runs = run_state_feedback(tuning_case, gains)
    return np.array([compute_run_cost(tuning_case, *run) for run in runs])


def tune_gains(case: Case) -> np.ndarray:
    """Return the values of `GAIN_NAMES`. Each generation runs on a new tuning case."""
    designs = create_initial_gains(case)
    initial_gains = designs[np.argmin(compute_costs(case, designs, 0))]
    step_sizes = np.where(np.isin(GAIN_NAMES, _WIDE_GAIN_NAMES), WIDE_STEP_SIZE, STEP_SIZE)
    strategy = create_strategy(np.zeros(len(GAIN_NAMES)), 1.0, POPULATION_SIZE, case.seed)
    best_points = []
    for index in range(1, 1 + GENERATION_COUNT):
        points = strategy.ask()
        costs = compute_costs(case, initial_gains * np.exp(step_sizes * points), index)
        strategy.tell(points, costs.tolist())
        best_points.append(points[np.argmin(costs)])
    points = [strategy.mean, *(best_points[index] for index in _FINALIST_GENERATIONS)]
    finalists = initial_gains * np.exp(step_sizes * points)
    indices = range(1 + GENERATION_COUNT, 1 + GENERATION_COUNT + VALIDATION_RUN_COUNT)
    validation_costs = [compute_costs(case, finalists, index) for index in indices]
    return finalists[np.argmin(np.sum(validation_costs, axis=0))]
