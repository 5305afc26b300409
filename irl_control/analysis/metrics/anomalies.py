"""Findings about sustained behaviour of the loop: oscillation, saturation and weight drift."""

import math
from collections.abc import Iterator

import numpy as np

from irl_control.analysis.metrics.findings import Finding, format_spans
from irl_control.analysis.metrics.performance import (
    compute_saturated_fraction,
    compute_saturation_mask,
    group_weights,
)
from irl_control.analysis.metrics.spectra import Oscillation, SpectrumAnalyzer
from irl_control.analysis.run import Run
from irl_control.vehicles.channels import RATES, Channel

MIN_RATE_AMPLITUDE = math.radians(3.0)  # rad/s
MIN_COMMAND_AMPLITUDE = 0.1  # fraction of the actuator's limit
# Gusts make a well-damped aircraft ring for a few cycles. So an oscillation counts only if it has
# this multiple of the minimum amplitude, or lasts for these cycles or this time.
LARGE_AMPLITUDE_RATIO = 5.0
MIN_SUSTAINED_CYCLES, MIN_SUSTAINED_TIME = 30, 10.0  # s
# A setpoint explains an oscillation from this amplitude, as a fraction of `Channel.min_step`.
MIN_SETPOINT_AMPLITUDE = 0.1
FREQUENCY_TOLERANCE = 0.2  # relative

MAX_SATURATED_FRACTION = 0.05
MAX_SATURATED_DURATION = 1.0  # s, without interruption

MIN_DRIFT_DURATION = 60.0  # s; growth in a shorter run is initial learning
DRIFT_SEGMENT_COUNT = 8
# Relative growth of the norm over the second half. A short run is still converging.
MIN_DRIFT_GROWTH, MIN_SHORT_RUN_DRIFT_GROWTH = 0.25, 0.5
MAX_SHORT_RUN_DURATION = 300.0  # s
MIN_DRIFT_SLOPE_RATIO = 0.75  # of the growth in the last quarter to that in the third


def detect_oscillation(run: Run, analyzer: SpectrumAnalyzer) -> Iterator[Finding]:
    """Yield a finding for each body rate or command that oscillates without the setpoint."""
    setpoints = [
        (analyzer.resample(setpoint, channel.wraps), MIN_SETPOINT_AMPLITUDE * channel.min_step)
        for channel in run.state_channels
        if (setpoint := run.get_setpoint(channel)) is not None
    ]
    thresholds = [(channel, MIN_RATE_AMPLITUDE) for channel in run.select_channels(RATES)]
    if (limit := run.command_limit) is not None:
        thresholds += [
            (channel, MIN_COMMAND_AMPLITUDE * limit) for channel in run.actuator_channels
        ]
    reported_frequencies: list[float] = []
    for channel, threshold in thresholds:
        oscillations = analyzer.find_oscillations(run.signals[channel.name], threshold, setpoints)
        if channel not in RATES:  # the commands take part in any oscillation of the body
            oscillations = [
                oscillation
                for oscillation in oscillations
                if not any(_has_frequency(oscillation, other) for other in reported_frequencies)
            ]
        if significant := [each for each in oscillations if _is_significant(each, threshold)]:
            dominant = max(significant, key=lambda each: each.amplitude * each.duration)
            yield _create_oscillation_finding(run, channel, dominant.frequency, oscillations)
            reported_frequencies += [oscillation.frequency for oscillation in oscillations]


def _is_significant(oscillation: Oscillation, min_amplitude: float) -> bool:
    min_duration = min(MIN_SUSTAINED_CYCLES / oscillation.frequency, MIN_SUSTAINED_TIME)
    is_large = oscillation.amplitude >= LARGE_AMPLITUDE_RATIO * min_amplitude
    return oscillation.duration >= min_duration or is_large


def _has_frequency(oscillation: Oscillation, frequency: float) -> bool:
    return abs(oscillation.frequency - frequency) <= FREQUENCY_TOLERANCE * frequency


def _create_oscillation_finding(
    run: Run, channel: Channel, frequency: float, oscillations: list[Oscillation]
) -> Finding:
    matches = [each for each in oscillations if _has_frequency(each, frequency)]
    mask = np.zeros(len(run.time), bool)
    for oscillation in matches:
        mask[slice(*np.searchsorted(run.time, (oscillation.start, oscillation.end)))] = True
    spans = run.find_spans(mask)
    amplitude = max(oscillation.amplitude for oscillation in matches) * channel.scale
    return Finding(
        "oscillation",
        f"{channel.title} oscillates at {frequency:.{1 if frequency > 1 else 2}f} Hz, by up to "
        f"±{amplitude:.3g} {channel.unit}, {format_spans(spans)}.",
        "The loop's bandwidth may be too high for its delay: lower learning.rate or the gains, or "
        "reduce the delay. If that changes nothing, look for vibration or a loose part.",
        spans,
        frequency=frequency,
        plot_title="Body rates" if channel in RATES else "Commands",
    )


def detect_saturation(run: Run) -> Iterator[Finding]:
    """Yield a finding for each actuator that is at its limit too often or too long."""
    for channel in run.actuator_channels:
        mask = compute_saturation_mask(run, channel)
        spans, fraction = run.find_spans(mask), compute_saturated_fraction(run, channel)
        max_duration = max((end - start for start, end in spans), default=0.0)
        if fraction > MAX_SATURATED_FRACTION or max_duration > MAX_SATURATED_DURATION:
            limit = np.abs(run.signals[channel.name][mask]).max() * channel.scale
            yield Finding(
                "saturation",
                f"{channel.title} is at its limit of {limit:.3g} {channel.unit} for "
                f"{fraction:.1%} of the run, {format_spans(spans)}.",
                "A saturated actuator has no authority left to correct errors. Command gentler "
                "manoeuvres, and check the trim and the actuator.",
                spans,
                plot_title="Commands",
            )


def detect_weight_drift(run: Run) -> Iterator[Finding]:
    """Yield a finding if the weights' norm grows without slowing, as convergence would."""
    if run.has_signal("weight_norm"):
        time, norm = run.time, run.signals["weight_norm"]
    elif len(run.weights) > 1:
        time = run.weights["time"]
        groups = group_weights(run).values()
        norm = np.sqrt(sum((x**2 for group in groups for x in group.values()), 0.0 * time))
    else:
        return
    reset_times = [
        change.time for change in run.changes if change.kind in ("reset_weights", "load_weights")
    ]
    is_finite = np.isfinite(norm)
    recorded_time = np.interp(time, run.time, np.cumsum(run.recorded_intervals))
    for rows in np.split(np.flatnonzero(is_finite), np.searchsorted(time[is_finite], reset_times)):
        if len(rows) < DRIFT_SEGMENT_COUNT:
            continue
        # What the norm gains in a gap would look like a sudden growth.
        is_recorded = np.diff(recorded_time[rows]) >= 0.5 * np.diff(time[rows])
        recorded_norm = np.cumsum(np.append(norm[rows[0]], np.diff(norm[rows]) * is_recorded))
        if _is_drifting(recorded_norm, np.ptp(recorded_time[rows])):
            middle_row, last_row = rows[len(rows) // 2], rows[-1]
            spans = [(float(time[middle_row]), float(time[last_row]))]
            yield Finding(
                "weight_drift",
                f"The weights keep growing: their norm goes from {norm[middle_row]:.3g} to "
                f"{norm[last_row]:.3g} {format_spans(spans)}, and is not levelling off.",
                "Drift leads to chatter or bursting. Lower learning.rate, or freeze learning once "
                "tracking is good.",
                spans,
                plot_title="Weight norm",
            )


def _is_drifting(norm: np.ndarray, duration: float) -> bool:
    if duration < MIN_DRIFT_DURATION:
        return False
    growth = MIN_DRIFT_GROWTH if duration > MAX_SHORT_RUN_DURATION else MIN_SHORT_RUN_DRIFT_GROWTH
    segments = np.array_split(norm, DRIFT_SEGMENT_COUNT)[DRIFT_SEGMENT_COUNT // 2 - 1 :]
    medians = np.array([np.median(segment) for segment in segments])
    first, middle, last = medians[0], medians[len(medians) // 2], medians[-1]
    return bool(
        (np.diff(medians) > 0).all()
        and last > (1.0 + growth) * first
        and last - middle >= MIN_DRIFT_SLOPE_RATIO * (middle - first)
    )
