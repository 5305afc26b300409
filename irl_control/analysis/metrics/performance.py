"""The metrics of tracking, step responses, actuators and learning, in their display units."""

from typing import Any

import numpy as np

from irl_control.analysis.identification.step_estimate import estimate_step
from irl_control.analysis.metrics.spectra import SpectrumAnalyzer
from irl_control.analysis.metrics.step_response import (
    MIN_HOLD_TIME,
    Step,
    StepResponse,
    compute_median_step,
    find_steps,
)
from irl_control.analysis.run import Run, Signals
from irl_control.analysis.sampling import estimate_sampling
from irl_control.analysis.timeline import find_true_ranges
from irl_control.arithmetic import compute_rms
from irl_control.control.weight_catalogs.catalog import get_weight_catalog
from irl_control.vehicles.channels import Channel

SATURATION_FRACTION = 0.995  # of the limit, from which a command counts as saturated
# An unknown limit is inferred from this many consecutive samples at exactly the peak value, in a
# command that otherwise has more than this many distinct values.
MIN_PLATEAU_LENGTH, MIN_DISTINCT_VALUES = 3, 30


def compute_tracking_metrics(run: Run) -> dict[str, Any]:
    """Return each state channel's error against its command, and the RMS against its reference."""
    metrics = {}
    for channel in run.state_channels:
        error, reference_error = run.compute_command_error(channel), run.compute_error(channel)
        if error is not None and len(error := error[np.isfinite(error)] * channel.scale):
            reference_rms = np.nan if reference_error is None else compute_rms(reference_error)
            metrics[channel.name] = {
                "unit": channel.unit,
                "rms_error": compute_rms(error),
                "mean_error": float(error.mean()),
                "max_error": float(np.abs(error).max()),
                "final_error": float(error[-1]),
                "rms_reference_error": reference_rms * channel.scale,
            }
    return metrics


def compute_step_responses(run: Run, analyzer: SpectrumAnalyzer) -> dict[Channel, StepResponse]:
    """Return each state's response to its setpoint's steps or, without any, an estimate of it."""
    disturbance_times = [change.time for change in run.changes if change.kind == "scenario"]
    responses = {}
    for channel in run.state_channels:
        if (setpoint := run.get_setpoint(channel)) is not None:
            measurement = run.get_measurement(channel)
            steps = [
                step
                for rows in run.find_finite_segments(measurement)
                for step in find_steps(
                    run.time[rows], setpoint[rows], measurement[rows], channel, disturbance_times
                )
                if not _is_hidden_by_gap(run, step, rows)
            ]
            if steps:
                responses[channel] = StepResponse(compute_median_step(steps), steps)
            elif estimate := estimate_step(analyzer, setpoint, measurement, channel):
                responses[channel] = StepResponse(estimate, [])
    return responses


def _is_hidden_by_gap(run: Run, step: Step, rows: np.ndarray) -> bool:
    """Return whether a gap next to `rows` hides the step's start, or its unsettled end."""
    start, end = run.time[rows[[0, -1]]]
    if start > run.time[0] + MIN_HOLD_TIME and step.time < start + MIN_HOLD_TIME:
        return True
    is_cut = end < run.time[-1] and step.time + step.elapsed_time[-1] >= end - 1.5 * run.period
    return bool(is_cut) and step.settling_time is None


def compute_step_metrics(channel: Channel, response: StepResponse) -> dict[str, Any]:
    """Return the rise time, overshoot and settling time of the unit step, and of each step."""

    def serialize_step(step: Step) -> dict[str, Any]:
        return {
            "rise_s": step.rise_time,
            "overshoot_percent": 100.0 * step.overshoot,
            "settling_s": step.settling_time,
        }

    steps = [
        {"time_s": step.time, "size": step.size * channel.scale} | serialize_step(step)
        for step in response.steps
    ]
    unit_step = serialize_step(response.unit_step)
    return {"unit": channel.unit, "count": len(steps), **unit_step, "each": steps}


def group_weights(run: Run) -> dict[str, Signals]:
    """Return the weights by the name of their array, such as "critic" for "critic[0]"."""
    groups: dict[str, Signals] = {}
    for name, values in get_weight_catalog(run.kind).index_values(run.weights).items():
        if name != "time" and np.isfinite(values).any():
            groups.setdefault(name.partition("[")[0], {})[name] = values
    return groups


def compute_learning_metrics(run: Run) -> dict[str, Any]:
    """Return each weight group's change, relative to the larger of its first and last norm."""
    metrics = {}
    for group, weights in group_weights(run).items():
        samples = [values[[0, 3 * len(values) // 4, -1]] for values in weights.values()]
        start, three_quarters, end = np.array(samples).T
        start_norm, end_norm, change, last_quarter_change = (
            float(np.linalg.norm(vector))
            for vector in (start, end, end - start, end - three_quarters)
        )
        scale = 100.0 / (max(start_norm, end_norm) or 1.0)
        metrics[group] = {
            "count": len(weights),
            "start_norm": start_norm,
            "end_norm": end_norm,
            "moved_percent": scale * change,
            "moved_late_percent": scale * last_quarter_change,
        }
    return metrics


def compute_saturation_mask(run: Run, channel: Channel) -> np.ndarray:
    """Return for each sample whether the actuator is at its limit."""
    command = run.signals[channel.name]
    magnitude = np.abs(command)
    if (limit := run.command_limit) is not None:
        return magnitude >= SATURATION_FRACTION * limit
    # A command that stays at exactly its peak is clipped there, unless it has only a few distinct
    # values, as a piecewise constant test input does.
    is_peak = magnitude == np.nanmax(magnitude)
    plateau_lengths = np.diff(find_true_ranges(is_peak))
    is_continuous = len(np.unique(command[~is_peak])) > MIN_DISTINCT_VALUES
    return is_peak & (is_continuous and plateau_lengths.max(initial=0) >= MIN_PLATEAU_LENGTH)


def compute_saturated_fraction(run: Run, channel: Channel) -> float:
    """Return the fraction of the actuator's recorded samples that are at its limit."""
    is_recorded = np.isfinite(run.signals[channel.name])
    return float(np.mean(compute_saturation_mask(run, channel)[is_recorded]))


def compute_actuator_metrics(run: Run) -> dict[str, Any]:
    """Return each actuator's RMS, peak, RMS rate (per s) and time at the limit."""
    metrics = {}
    for channel in run.actuator_channels:
        command = run.signals[channel.name]
        metrics[channel.name] = {
            "title": channel.title,
            "unit": channel.unit,
            "rms": compute_rms(command) * channel.scale,
            "peak": float(np.nanmax(np.abs(command))) * channel.scale,
            "rate_rms": compute_rms(_compute_command_rate(run, channel)) * channel.scale,
            "saturated_percent": 100.0 * compute_saturated_fraction(run, channel),
        }
    return metrics


def _compute_command_rate(run: Run, channel: Channel) -> np.ndarray:
    """Return the slope between consecutive commands that no gap separates, SI per s.

    A slow command that is held at each faster sample would have one steep slope and then none.
    """
    table = run.logged_commands if channel.name in run.logged_commands else run.signals
    time, command = table["time"], table[channel.name]
    intervals = np.diff(time)
    is_recorded = (intervals > 0) & (intervals <= estimate_sampling(time).gap_threshold)
    is_recorded &= np.diff(np.searchsorted(run.time[1:][run.is_gap], time, "right")) == 0
    return np.diff(command)[is_recorded] / intervals[is_recorded]
