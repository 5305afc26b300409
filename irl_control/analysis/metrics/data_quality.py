"""Findings about the data itself: its timing, invalid samples, and an incomplete recording."""

from collections.abc import Iterator

import numpy as np

from irl_control.analysis.metrics import loop_timing
from irl_control.analysis.metrics.findings import Finding, format_spans
from irl_control.analysis.run import Run
from irl_control.vehicles.spec import ORIENTATION_COLUMNS, RATE_COLUMNS

MAX_DROPPED_PERCENT = 1.0
MAX_JITTER = 0.3  # RMS, as a fraction of the period


def detect_timing_faults(run: Run) -> Iterator[Finding]:
    """Yield a finding each for dropouts, jitter and clock jumps."""
    metrics, gaps = loop_timing.compute_loop_metrics(run), loop_timing.find_dropouts(run)
    durations = gaps.end - gaps.start
    if len(durations) and (
        durations.max() > run.sampling.gap_threshold
        or metrics["dropped_percent"] > MAX_DROPPED_PERCENT
    ):
        yield Finding(
            "dropout",
            f"{gaps.missing_count} samples ({metrics['dropped_percent']:.1f}%) are missing. The "
            f"longest gap is {1e3 * durations.max():.0f} ms, at "
            f"{gaps.start[durations.argmax()]:.1f} s.",
            "Check the sensor's link, its QoS and the load on the computer."
            + ("" if run.has_trace else " The recorder may also have lost them."),
            gaps.spans,
            plot_title="Interval",
        )
    is_uneven = metrics and metrics["jitter_ms"] > 1e3 * MAX_JITTER * run.period
    if is_uneven and not run.sampling.is_rate_limited:  # a rate limit keeps the stamps correct
        yield Finding(
            "jitter",
            f"The samples are unevenly spaced: {metrics['jitter_ms']:.2f} ms RMS of jitter on a "
            f"period of {1e3 * run.period:.2f} ms.",
            "Stamp each sample when it is measured, not when it is received.",
            [],
        )
    if run.clock_jumps:
        time, size = run.clock_jumps[0]
        yield Finding(
            "clock_jump",
            f"The stamps jump {len(run.clock_jumps)} time(s), first by {size:+.3g} s at "
            f"{time:.1f} s.",
            "A clock was set, a simulation restarted or a bag looped. The report's time axis "
            "omits the jumps.",
            [(time, time) for time, _ in run.clock_jumps],
        )


def detect_invalid_data(run: Run) -> Iterator[Finding]:
    """Yield findings for invalid IMU samples. With a trace, the status bits report them instead."""
    if run.has_trace:
        return
    for name, title in ((RATE_COLUMNS[0], "IMU rates"), (ORIENTATION_COLUMNS[0], "orientations")):
        if run.has_signal(name) and (spans := run.find_spans(np.isnan(run.signals[name]))):
            text = f"The {title} are unusable {format_spans(spans)}."
            yield Finding("invalid_data", text, "Check the IMU and its driver.", spans)


def detect_recording_faults(run: Run) -> Iterator[Finding]:
    """Yield findings for steps that the trace lacks, and for unreadable parts of the bag."""
    gaps = loop_timing.find_unrecorded_steps(run)
    if gaps.missing_count:
        yield Finding(
            "recording",
            f"The recording misses {gaps.missing_count} steps of the controller, "
            f"{format_spans(gaps.spans)}.",
            "The recorder could not keep up. The controller kept running.",
            gaps.spans,
        )
    for problem in run.problems:
        yield Finding("recording", f"{problem}.", "The figures cover what could be read.", [])
