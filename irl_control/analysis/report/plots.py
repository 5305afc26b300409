"""The plots of tracking, step responses, actuators, spectra and timing."""

from collections.abc import Iterator

import numpy as np

from irl_control.analysis.metrics.loop_timing import find_omitted_intervals, has_arrival_times
from irl_control.analysis.metrics.spectra import SpectrumAnalyzer
from irl_control.analysis.metrics.step_response import SETTLING_BAND, StepResponse
from irl_control.analysis.report.panels import (
    COLOURS,
    DARK_GREY,
    FREQUENCY_LABEL,
    GREY,
    Line,
    Panel,
    find_gap_indices,
    get_colour,
    list_gaps,
)
from irl_control.analysis.report.spectrogram import create_spectrogram_panels
from irl_control.analysis.run import Run
from irl_control.control.status import Status, list_status_names
from irl_control.vehicles.channels import RATES, Channel

ODOMETRY_SIGNALS = ("odom_x", "odom_y")
MAX_STEP_LINES = 12
MAX_STEP_POINTS = 400
MAX_PATH_POINTS = 4000
MAX_STATUS_SPANS = 1000
# A band is drawn as one line: its upper edge, a gap, and its lower edge.
_BAND_ROWS = [0, -1, -1, 0, -1]
_BAND_SIGNS = np.array([1, 1, np.nan, -1, -1])


def create_signal_panel(run: Run, section: str, title: str, channels: list[Channel]) -> Panel:
    """Return a panel of `channels`, which share a unit, against time."""
    lines = [
        Line(channel.title.lower(), run.time, run.signals[channel.name] * channel.scale, colour)
        for channel, colour in zip(channels, COLOURS)
    ]
    return Panel(section, title, channels[0].unit, lines)


def create_tracking_panels(run: Run) -> Iterator[Panel]:
    """Yield each state with its setpoint, reference and error, and then the body rates."""
    for channel in run.state_channels:
        scale = channel.scale
        lines = [Line("measured", run.time, run.get_measurement(channel) * scale)]
        setpoint, reference = run.get_setpoint(channel), run.get_reference(channel)
        if setpoint is not None and setpoint is not reference:
            lines.insert(0, Line("setpoint", run.time, setpoint * scale, GREY, is_compared=False))
        if reference is not None:
            label = "setpoint" if setpoint is reference else "reference"
            lines.append(Line(label, run.time, reference * scale, DARK_GREY, "dash"))
        command = state.values if (state := run.commanded_states.get(channel.name)) else None
        if command is not None and (
            reference is None or not np.array_equal(command, reference, equal_nan=True)
        ):
            is_only = reference is None  # a comparison shows one dashed line for each run
            lines.append(Line("commanded", run.time, command * scale, COLOURS[2], "dash", is_only))
        yield Panel("Tracking", channel.title, channel.unit, lines)
        if (error := run.compute_command_error(channel)) is not None:
            line = Line("error", run.time, error * scale, COLOURS[1])
            yield Panel("Tracking", f"{channel.title} error", channel.unit, [line])
    if rates := run.select_channels(RATES):
        yield create_signal_panel(run, "Tracking", "Body rates", rates)


def create_path_panels(run: Run) -> Iterator[Panel]:
    """Yield the altitude and the ground track, from the simulator or else from odometry."""
    if "altitude" in run.truth:
        line = Line("altitude", run.truth["time"], run.truth["altitude"])
        yield Panel("Tracking", "Altitude", "m", [line])
    gaps = list_gaps(run)
    for table, (x, y), title in (
        (run.truth, ("east", "north"), "Ground track"),
        (run.truth, ("x", "y"), "Ground track"),
        (run.signals, ODOMETRY_SIGNALS, "Ground track by odometry"),
    ):
        if x in table and y in table:
            stride = -(-len(table[x]) // MAX_PATH_POINTS)
            rows = find_gap_indices(table["time"][::stride], gaps)
            east, north = (np.insert(table[name][::stride], rows, np.nan) for name in (x, y))
            line = Line("path", east, north)
            yield Panel("Tracking", title, f"{y} (m)", [line], f"{x} (m)", has_equal_scales=True)
            return


def create_step_panels(responses: dict[Channel, StepResponse]) -> Iterator[Panel]:
    """Yield each channel's unit step response, with some of the individual steps."""
    for channel, (unit_step, steps) in responses.items():
        time = unit_step.elapsed_time
        lines: list[Line] = []
        for step in steps[:: len(steps) // (MAX_STEP_LINES + 1) + 1]:
            is_visible = step.elapsed_time <= time[-1]
            x, y = step.elapsed_time[is_visible], step.progress[is_visible]
            line = Line(
                "each step", x, y, COLOURS[5], "faint", is_compared=False, has_legend=not lines
            )
            lines.append(line.decimate(MAX_STEP_POINTS))
        lines.append(Line("median" if steps else "estimate", time, unit_step.progress))
        lines.append(_create_band(f"±{SETTLING_BAND:.0%}", time, 1.0, SETTLING_BAND))
        title = f"{channel.title} step response"
        yield Panel("Steps", title, "fraction of the step", lines, "Time since the step (s)")


def create_actuator_panels(run: Run) -> Iterator[Panel]:
    """Yield the commands with their limit, and then each auxiliary command."""
    if channels := run.actuator_channels:
        panel = create_signal_panel(run, "Actuators", "Commands", channels)
        peak = max(np.nanmax(np.abs(run.signals[channel.name])) for channel in channels)
        limit = run.command_limit
        if limit is not None and peak > 0.5 * limit:  # a distant limit would flatten the lines
            panel.lines.append(_create_band("limit", run.time, 0.0, limit * channels[0].scale))
        yield panel
    for channel in run.select_channels(run.vehicle.AUXILIARY_COMMANDS):
        yield create_signal_panel(run, "Actuators", channel.title, [channel])


def create_spectrum_panels(run: Run, analyzer: SpectrumAnalyzer) -> Iterator[Panel]:
    """Yield the spectra of the commands and of the body rates, and the rates' spectrogram."""
    rates = run.select_channels(RATES)
    for title, channels in (
        ("Command spectra", run.actuator_channels),
        ("Body rate spectra", rates),
    ):
        lines = []
        for channel, colour in zip(channels, COLOURS):
            values = run.signals[channel.name] * channel.scale
            frequency, density = analyzer.compute_spectrum(values)
            if density.any():
                lines.append(Line(channel.title.lower(), frequency, density, colour))
        if lines:
            unit = f"{channels[0].unit}/√Hz"
            yield Panel("Spectra", title, unit, lines, FREQUENCY_LABEL, is_log_log=True)
    yield from create_spectrogram_panels(run)


def create_timing_panels(run: Run) -> Iterator[Panel]:
    """Yield the intervals between samples, and the times of each status bit."""
    rows = run.find_sample_rows()
    if len(rows) > 1:
        time = run.time[rows]
        # Rounded to a microsecond, so that a uniform clock does not plot its rounding errors.
        intervals = np.where(find_omitted_intervals(run, time), np.nan, np.diff(time))
        lines = [Line("by stamp", time[1:], np.round(1e3 * intervals, 3))]
        if has_arrival_times(run):
            arrival_intervals = 1e3 * np.diff(run.signals["arrival"][rows])
            lines.insert(0, Line("by arrival", time[1:], arrival_intervals, COLOURS[4]))
        yield Panel("Timing", "Interval between samples", "ms", lines)
    flags = [flag for flag in Status if np.any(run.status & flag.value)]
    lines = []
    for index, flag in enumerate(flags):
        spans = _merge_nearest_spans(np.array(run.find_spans(run.status & flag.value > 0)))
        x = spans[:, [0, 1, 1]].ravel()
        y = np.tile([index, index, np.nan], len(spans))
        lines.append(Line(list_status_names(flag)[0], x, y, get_colour(index), "bar"))
    if lines:
        labels = tuple(line.label for line in lines)
        yield Panel("Timing", "Controller status", "", lines, y_ticks=labels)


def _create_band(label: str, x: np.ndarray, centre: float, half_width: float) -> Line:
    edges = centre + half_width * _BAND_SIGNS
    return Line(label, x[_BAND_ROWS], edges, GREY, "dash", is_compared=False)


def _merge_nearest_spans(spans: np.ndarray) -> np.ndarray:
    """Merge `spans` across their shortest gaps, until at most `MAX_STATUS_SPANS` remain."""
    gaps = np.sort(np.argsort(spans[:-1, 1] - spans[1:, 0])[: MAX_STATUS_SPANS - 1])
    return np.column_stack([spans[np.append(0, gaps + 1), 0], spans[np.append(gaps, -1), 1]])
