"""What a run shows in the seconds before a fall or a loss of control."""

import math
from collections.abc import Iterator

import numpy as np

from irl_control.analysis.metrics.control_response import ControlAxis, fit_control_response
from irl_control.analysis.metrics.findings import format_spans
from irl_control.analysis.metrics.loop_timing import find_dropouts
from irl_control.analysis.metrics.performance import compute_saturation_mask
from irl_control.analysis.run import Run, Span
from irl_control.analysis.timeline import find_true_ranges
from irl_control.vehicles.spec import RATE_COLUMNS

MIN_FROZEN_TIME = 0.15  # s, as for the controller's own check
# A divergence is too short for a spectrum, so it is found from the swings of a body rate: this
# many, each of this size, whose durations are within this ratio of their median.
MIN_SWING_COUNT, MIN_SWING_RATE, MAX_SWING_RATIO = 4, math.radians(30.0), 1.6
MAX_DELAY = 0.3  # s that are searched
MAX_RESIDUAL_RATIO = 0.6  # of a fit to one without the command, or with a short delay
# The same for a motion of few swings, which a wrong delay can fit by chance, and its least time, s.
MAX_BRIEF_RATIO, MIN_DELAY_FIT_TIME = 0.25, 1.0
# The last divergence starts this long before the error exceeds this angle for good.
DIVERGENCE_LEAD_TIME, MIN_DIVERGED_ERROR = 0.3, math.radians(3.0)  # s, rad
MAX_LINEAR_ERROR = math.radians(30.0)  # beyond it a linear model does not fit
MIN_SATURATED_TIME = 0.1  # s


def list_fall_causes(run: Run, rows: slice, faults: list[str]) -> list[str]:
    """Return each cause in the `rows` before a fall, with its advice. There may be none.

    `faults` are those that the status bits show. A fault or an unstable loop explains the motion
    that follows it, and nearly any fall saturates an actuator. So each group of causes is
    reported only if the groups before it are empty.
    """
    if rows.stop - rows.start < 2:
        return faults
    axes = run.vehicle.list_control_axes(run)
    instability = [*_explain_oscillation(run, axes, rows), *_explain_delay(run, axes, rows)]
    return (
        [*instability, *faults, *_explain_sensor_faults(run, rows)]
        or [*run.vehicle.list_fall_causes(run, rows), *_explain_zero_commands(run, rows)]
        or list(_explain_reversal(run, axes, rows))
        or list(_explain_saturation(run, rows))
    )


def _explain_sensor_faults(run: Run, rows: slice) -> Iterator[str]:
    """Yield the IMU's faults that a trace would have in its status bits."""
    if run.has_trace or not run.has_signal(RATE_COLUMNS[0]):
        return
    time, dropouts = run.time[rows], find_dropouts(run)
    durations = (dropouts.end - dropouts.start) * (
        (dropouts.end >= time[0]) & (dropouts.end <= time[-1])
    )
    if durations.max(initial=0.0) > run.sampling.gap_threshold:
        yield (
            f"The IMU's samples are missing {format_spans([dropouts.spans[durations.argmax()]])}. "
            "Unless only the recorder lost them, check the sensor's driver and its link."
        )
    rates = np.array([run.signals[name][: rows.stop] for name in RATE_COLUMNS])
    for start, end in _find_onsets(run, (np.diff(rates) == 0.0).all(axis=0), rows):
        yield (
            f"The IMU repeated its values {format_spans([(start, end)])} (imu frozen). Check its "
            "power and bus, and make its driver stop when a read fails."
        )


def _explain_zero_commands(run: Run, rows: slice) -> Iterator[str]:
    if run.has_trace:  # its status bits give the reason
        return
    if commands := [run.signals[each.name][: rows.stop - 1] for each in run.actuator_channels]:
        for start, end in _find_onsets(run, ~np.any(commands, axis=0), rows):
            yield (
                f"All commands were zero {format_spans([(start, end)])}. Look in the controller's "
                "log for a stop or a failsafe."
            )


def _find_onsets(run: Run, mask: np.ndarray, rows: slice) -> list[Span]:
    """Return the first lasting span of `mask` that reaches into `rows`, if there is one.

    A span from the first sample on does not count: a noiseless gyro at rest repeats itself too.
    """
    return [
        (run.time[start], run.time[end])
        for start, end in find_true_ranges(mask)
        if start > 0 and end > rows.start and run.time[end] - run.time[start] >= MIN_FROZEN_TIME
    ][:1]


def _explain_reversal(run: Run, axes: list[ControlAxis], rows: slice) -> Iterator[str]:
    """Fit the last divergence of the axis with the largest error; the others only follow it."""
    for axis in sorted(axes, key=lambda axis: -np.nan_to_num(abs(axis.error[rows.stop - 1])))[:1]:
        time, magnitude = run.time[rows], np.abs(axis.error[rows])
        onset = time[magnitude < MIN_DIVERGED_ERROR].max(initial=time[0])
        end_time = time[(time > onset) & (magnitude > MAX_LINEAR_ERROR)].min(initial=time[-1])
        divergence = slice(*np.searchsorted(run.time, (onset - DIVERGENCE_LEAD_TIME, end_time)))
        response = fit_control_response(run, axis, divergence, axis.max_delay)
        # With no delay, the fit has found the controller's response to a disturbance instead.
        is_valid = response and response.delay > 0.0 and response.residual <= MAX_RESIDUAL_RATIO
        if response and is_valid and response.is_reversed:
            yield (
                f"The {axis.name} rate responded against the sign of the {axis.actuator} (control "
                "reversed). Check that each actuator moves, and in the direction that "
                "docs/hardware.md describes."
            )


def _explain_delay(run: Run, axes: list[ControlAxis], rows: slice) -> Iterator[str]:
    for axis in axes if np.ptp(run.time[rows]) >= MIN_DELAY_FIT_TIME else ():
        response = fit_control_response(run, axis, rows, MAX_DELAY)
        prompt_response = fit_control_response(run, axis, rows, axis.max_delay)
        if not (response and prompt_response):
            continue
        command = axis.command[rows]
        swing_count = len(_find_swings(command, 0.5 * np.nanmax(np.abs(command))))
        max_ratio = MAX_RESIDUAL_RATIO if swing_count >= MIN_SWING_COUNT else MAX_BRIEF_RATIO
        if response.residual <= max_ratio * prompt_response.residual:
            yield (
                f"The {axis.name} rate followed the {axis.actuator} with a delay of about "
                f"{1e3 * response.delay:.0f} ms. Reduce the latency of the sensors, the link and "
                "the actuators."
            )
            return


def _explain_oscillation(run: Run, axes: list[ControlAxis], rows: slice) -> Iterator[str]:
    time = run.time[rows]
    for axis in axes:
        swing_times = time[_find_swings(axis.rate[rows], MIN_SWING_RATE)]
        if len(durations := np.diff(swing_times)) < MIN_SWING_COUNT - 1:
            continue
        ratios = durations / np.median(durations)
        is_regular = (ratios < MAX_SWING_RATIO) & (ratios > 1.0 / MAX_SWING_RATIO)
        ranges = find_true_ranges(is_regular)
        for start, end in ranges[np.argsort(-np.diff(ranges)[:, 0])[:1]]:
            if end - start >= MIN_SWING_COUNT - 1:
                frequency = 0.5 / durations[start:end].mean()
                yield (
                    f"The {axis.name} rate oscillated at {frequency:.1f} Hz "
                    f"from {swing_times[start]:.1f} s on. The loop's bandwidth is too high for its "
                    "lag: lower the gains or learning.rate."
                )
                return


def _find_swings(values: np.ndarray, amplitude: float) -> np.ndarray:
    """Return each row at which `values` passes `amplitude` with the other sign than before."""
    rows = np.flatnonzero(np.abs(values) >= amplitude)
    return rows[np.diff(np.sign(values[rows]), prepend=0.0) != 0.0]


def _explain_saturation(run: Run, rows: slice) -> Iterator[str]:
    durations = {
        channel.title.lower(): run.recorded_intervals[rows]
        @ compute_saturation_mask(run, channel)[rows]
        for channel in run.actuator_channels
    }
    if names := [name for name, duration in durations.items() if duration >= MIN_SATURATED_TIME]:
        yield (
            f"The {' and the '.join(names)} saturated for {max(durations.values()):.2f} s before "
            "it, with no authority left. Check the actuators, the trim and the load."
        )
