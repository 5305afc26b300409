"""The tuning objective of the realistic suite's PID."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from irl_control.bench.aircraft.realistic.classes import LATENCY_BANDS
from irl_control.bench.aircraft.realistic.draw import sample_realistic_case
from irl_control.bench.aircraft.realistic.score import score_flight
from irl_control.bench.aircraft.suites import CYCLE_PERIOD, CYCLE_SETPOINTS
from irl_control.bench.aircraft.targets import LIMIT_CYCLE_THRESHOLD
from irl_control.bench.case import Case, Score
from irl_control.configuration.parameters import Values

PENALTY_WEIGHT = 1.0  # on log(oscillation / limit) above the limit; log(error) has weight 1
LOSS_COST = 10.0  # above the cost of any flight that is not lost
_TYPICAL_LATENCIES = dict(zip(LATENCY_BANDS, (0.062, 0.09, 0.13)))  # s


def create_initial_gains(class_name: str) -> Values:
    """Return the start of a class's search: gains for 90 ms, scaled in time to its latency."""
    scale = 0.09 / _TYPICAL_LATENCIES[class_name.partition("_")[0]]
    return {
        "pid.attitude_gain": [scale * gain for gain in (5.0, 3.0, 3.0)],
        "pid.rate_gain": [scale * gain for gain in (12.0, 6.0, 6.0)],
        "pid.integral_gain": [scale * scale * gain for gain in (8.0, 22.0, 12.0)],
        "pid.derivative_gain": [0.12, 0.05, 0.07],
        "pid.feed_forward": [4.0, 3.0, 0.1],
        "pid.surface_feed_forward": [1.6, 1.8, 2.2],
        "pid.gyro_bandwidth": 250.0,
        "pid.filter_bandwidth": 50.0,
    }


def sample_tuning_case(seed: int) -> Case:
    """Return the draw of `seed` for one cycle of the task, scored from its first step.

    It has no IMU gaps and no stuck surface. Gains do little for either, so they add only noise.
    """
    case = sample_realistic_case(seed, end_time=CYCLE_PERIOD)
    events = tuple(event for event in case.scenario.events if "fault.stuck" not in event[1])
    scenario = replace(case.scenario, events=events).with_conditions({"imu.gap_duration": 0.0})
    compute_score = partial(score_flight, start_time=CYCLE_SETPOINTS[0][0])
    return replace(case, scenario=scenario, compute_score=compute_score)


def compute_tuning_cost(scores: Sequence[Score]) -> float:
    """Return the mean of log(error) and the penalties for limit cycles and losses."""
    return sum(map(_compute_flight_cost, scores)) / len(scores)


def _compute_flight_cost(score: Score) -> float:
    if score["lost"]:
        return LOSS_COST + 1.0 - score["survived"]  # a later loss costs less
    limit_ratio = max(score["oscillation"] / LIMIT_CYCLE_THRESHOLD, 1.0)
    return math.log(score["error"]) + PENALTY_WEIGHT * math.log(limit_ratio)
