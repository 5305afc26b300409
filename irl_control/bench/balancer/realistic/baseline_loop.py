"""Runs many sets of the baseline's gains on one draw, in compiled code."""

import numpy as np
from numpy.lib.recfunctions import unstructured_to_structured

from irl_control.bench.balancer.log import LOG_DTYPE, log_state
from irl_control.bench.balancer.realistic.state_feedback import (
    GAINS_DTYPE,
    STATE_FEEDBACK_DTYPE,
    step_state_feedback,
)
from irl_control.bench.case import Case
from irl_control.jit import jit
from irl_control.plants.balancer.command import compute_command_range, get_declared_drive
from irl_control.plants.balancer.plant import BalancerPlant, advance_period, get_setpoint
from irl_control.plants.balancer.sensors import get_measurement
from irl_control.plants.closed_loop import compile_closed_loop

_run_steps = compile_closed_loop(
    step_state_feedback, get_measurement, get_setpoint, advance_period, log_state
)


@jit
def _run_segment(
    logs: np.ndarray, plants: np.ndarray, laws: np.ndarray, row_counts: np.ndarray, end_step: int
) -> None:
    """Run each robot that is not lost up to `end_step`, and count the rows of its log."""
    for index in range(len(plants)):
        plant = plants[index]
        if not plant.is_lost:
            rows = logs[index][plant.step_count : end_step]
            _run_steps(rows, plants[index:], laws[index:], 1.0 / plant.conditions.rate)
            row_counts[index] = plant.step_count
        plant.step_count = end_step  # the scenario's events read the first robot's


def _create_laws(case: Case, gains: np.ndarray) -> np.ndarray:
    robot, conditions = case.vehicle.values, case.scenario.conditions
    drive = get_declared_drive(robot, conditions)
    command_scale, max_command = compute_command_range(robot, conditions)
    laws = np.zeros(len(gains), STATE_FEEDBACK_DTYPE)
    laws["gains"] = unstructured_to_structured(gains, GAINS_DTYPE)
    laws["period"], laws["commands_speed"] = 1.0 / case.rate, drive == "velocity"
    laws["radius"], laws["half_track"] = robot["wheel.radius"], 0.5 * robot["wheel.separation"]
    laws["full_scale"] = max_command / command_scale
    # `robot.max_torque` limits the baseline as it does the controller under test.
    laws["max_output"] = min(conditions["declared.torque_ratio"], 1.0) if drive == "torque" else 1.0
    if robot["motor.drive"] != "torque":
        laws["output_per_speed"] = 1.0 / (robot["wheel.radius"] * robot["motor.no_load_speed"])
    return laws


def run_state_feedback(case: Case, gains: np.ndarray) -> list[tuple[np.ndarray, bool]]:
    """Return the log, and whether the robot was lost, for each row of `gains`.

    One plant holds a copy of its record for each row, so that each event is applied only once.
    """
    plant = BalancerPlant(case.vehicle.values, case.scenario, case.seed)
    plant.record = np.repeat(plant.record, len(gains))
    laws, step_count = _create_laws(case, gains), round(case.duration * case.rate)
    logs, row_counts = np.empty((len(gains), step_count), LOG_DTYPE), np.zeros(len(gains), int)
    while plant.step_count < step_count:
        end_step = int(min(plant.next_event_step, step_count))
        _run_segment(logs, plant.record, laws, row_counts, end_step)
        plant.apply_due_events()
    return [
        (log[:row_count], is_lost)
        for log, row_count, is_lost in zip(logs, row_counts, plant.record["is_lost"].tolist())
    ]
