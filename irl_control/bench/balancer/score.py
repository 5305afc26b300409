"""Scores a drive from the true state."""

import math
from dataclasses import replace

import numpy as np

from irl_control.arithmetic import compute_rms
from irl_control.bench.benchmark import Curves
from irl_control.bench.case import Case, ControllerConfig, Score
from irl_control.plants.balancer.command import compute_command_range, has_speed_command

SETTLED_WINDOW = 3.0  # s, at the end of the log
OSCILLATION_WINDOW = 1.0  # s, at the end of the log
MAX_PUSH_SPEED = 8.0  # m/s, the initial upper bound of the bisection
BISECTION_STEP_COUNT = 9


def _normalize_torques(case: Case, log: np.ndarray) -> np.ndarray:
    """Return each wheel's demanded torque as a fraction of `motor.max_torque`.

    That of a voltage drive is its duty cycle. A speed command demands whatever torque it takes.
    """
    vehicle, conditions = case.vehicle.values, case.scenario.conditions
    if has_speed_command(vehicle):
        return log["mean_torques"] / vehicle["motor.max_torque"]
    scale, max_command = compute_command_range(vehicle, conditions)
    return np.clip(scale * log["command"] / max_command, -1.0, 1.0)


def compute_tracking_metrics(case: Case, log: np.ndarray) -> Score:
    """Return the RMS position error (cm), tilts (°) and torque rate (maximum torques per second).

    Tilts are relative to the settled mean, since a slope or an offset mass needs a steady lean.
    """
    settled_tilts = log["tilt"][-round(SETTLED_WINDOW * case.rate) :]
    return {
        "error": 100.0 * compute_rms(log["position"] - log["reference_position"]),
        "tilt": math.degrees(compute_rms(log["tilt"] - settled_tilts.mean())),
        "settled_tilt": math.degrees(settled_tilts.std()),
        "activity": compute_rms(np.diff(_normalize_torques(case, log), axis=0)) * case.rate,
    }


def compute_oscillation(log: np.ndarray, rate: float) -> float:
    """Return the RMS tilt rate at the end of the log, rad/s."""
    return compute_rms(log["tilt_rate"][-round(OSCILLATION_WINDOW * rate) :])


def compute_turn_error(log: np.ndarray) -> float:
    """Return the RMS difference between the turn rate and its setpoint, rad/s."""
    return compute_rms(log["turn_rate"] - log["reference_turn_rate"])


def compute_curves(log: np.ndarray, rate: float) -> Curves:
    """Return the reference position, and the curves of the fault plot by their labels."""
    return log["reference_position"], {
        "Position, m": log["position"],
        "Position error, cm": 100.0 * (log["position"] - log["reference_position"]),
        "Tilt, °": np.degrees(log["tilt"]),
    }


def score_drive(case: Case, config: ControllerConfig) -> Score:
    """Run `case`, and return the tracking metrics of the whole run."""
    log, is_lost = case.run_scenario(config)
    if is_lost:
        return case.create_loss_score(log)
    return {"lost": False, **compute_tracking_metrics(case, log)}


def score_push(case: Case, config: ControllerConfig) -> Score:
    """Find the largest survivable push (m/s) by bisection.

    The scenario's only event sets the time and the direction of the push.
    """
    ((time, changes),) = case.scenario.events
    lower_bound, upper_bound = 0.0, MAX_PUSH_SPEED
    for _ in range(BISECTION_STEP_COUNT):
        speed = 0.5 * (lower_bound + upper_bound)
        events = ((time, {"push": math.copysign(speed, changes["push"])}),)
        trial_case = replace(case, scenario=replace(case.scenario, events=events))
        _, is_lost = trial_case.run_scenario(config)
        lower_bound, upper_bound = (lower_bound, speed) if is_lost else (speed, upper_bound)
    return {"lost": not lower_bound, "push": lower_bound}
