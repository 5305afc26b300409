"""Scores a flight of the realistic suite from the true state."""

import math

import numpy as np

from irl_control.arithmetic import compute_rms
from irl_control.bench.aircraft.score import (
    CALM_DURATION,
    FAULT_TIME,
    compute_oscillation,
    compute_reference,
    compute_tracking_metrics,
)
from irl_control.bench.case import Case, ControllerConfig, Score
from irl_control.bench.loop import run_closed_loop
from irl_control.control.attitude.controller import AttitudeController
from irl_control.control.status import HANDBACK_MASK

INITIAL_DURATION = 5.0  # s from the cold start


def compute_initial_peak(log: np.ndarray, rate: float) -> float:
    """Return the largest distance in roll and pitch from the reference in the first 5 s, °.

    The reference starts at the initial attitude, so the trim angle of attack is no error.
    """
    rows = log[: round(INITIAL_DURATION * rate)]
    euler, setpoint = rows["euler"].T[:2], rows["setpoint"].T
    errors = [
        angles - compute_reference(np.append(angles[0], setpoints), rate)[1:]
        for angles, setpoints in zip(euler, setpoint)
    ]
    return math.degrees(np.hypot(*errors).max())


def compute_estimate_error(log: np.ndarray) -> float:
    """Return the RMS distance in roll and pitch between the IMU's attitude and the truth, °."""
    rows = log[np.isfinite(log["estimated_orientation"][:, 0])]
    w, x, y, z = rows["estimated_orientation"].T
    roll = np.arctan2(2.0 * (w * x + y * z), 1.0 - 2.0 * (x * x + y * y))
    pitch = np.arcsin(2.0 * (w * y - x * z))
    true_roll, true_pitch, _ = rows["euler"].T
    return math.degrees(compute_rms(np.hypot(roll - true_roll, pitch - true_pitch)))


def score_flight(case: Case, config: ControllerConfig, start_time: float = FAULT_TIME) -> Score:
    """Fly `case`, and return its metrics. Tracking is scored from `start_time` (s) on."""
    with case.open_simulation(config) as (plant, controller):
        if isinstance(controller, AttitudeController) and controller.values["controller"] == "pid":
            # An autopilot's PID has no reversal detector, whose false alarms would weaken it.
            controller.record["reversal"]["is_verified"] = True
        log, is_lost = run_closed_loop(plant, controller, case.duration), plant.is_lost
        if isinstance(controller, AttitudeController):
            is_lost |= bool(controller.status & HANDBACK_MASK)  # no pilot takes over here
    initial_peak = compute_initial_peak(log, case.rate)
    if is_lost:
        return case.create_loss_score(log) | {"initial_peak": initial_peak}
    task_log = log[: -round(CALM_DURATION * case.rate)]
    return {
        "lost": False,
        **compute_tracking_metrics(case, task_log, start_time),
        "oscillation": compute_oscillation(log, case.rate),
        "initial_peak": initial_peak,
        "estimate_error": compute_estimate_error(task_log[round(start_time * case.rate) :]),
    }
