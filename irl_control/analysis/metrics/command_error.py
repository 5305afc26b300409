"""Findings about a vehicle that stays away from what it was commanded to do."""

from collections.abc import Iterator

import numpy as np

from irl_control.analysis.metrics.findings import Finding, format_spans
from irl_control.analysis.run import Run
from irl_control.analysis.timeline import find_latest_rows, take_rows
from irl_control.control.status import FALLEN, PICKED_UP
from irl_control.vehicles.channels import Channel

# An error persists if it is near its peak, by this fraction, at two times this far apart. The
# response to a push or to a step of the setpoint recedes sooner.
PERSISTENT_FRACTION = 0.8
MIN_PERSISTENT_TIME = 3.0  # s
MAX_ODOMETRY_ERROR, MAX_RELATIVE_ODOMETRY_ERROR = 0.5, 0.05  # m, and of the distance travelled


def detect_command_errors(run: Run) -> Iterator[Finding]:
    """Yield a finding for each state whose error against its command persists."""
    for channel in run.state_channels:
        if channel.name not in run.commanded_states:
            continue
        command, tolerance = run.commanded_states[channel.name]
        error = channel.compute_difference(run.get_measurement(channel), command)
        finite_rows = np.flatnonzero(np.isfinite(error))
        # An integrated error does not recede with the next setpoint, so it counts at the end too.
        is_integrated = channel.name in run.vehicle.INTEGRATED_STATES and len(finite_rows)
        last_row = int(finite_rows[-1]) if is_integrated else -1
        is_reported = np.zeros(len(error), bool)
        for rows in run.find_segments(error > tolerance) + run.find_segments(-error > tolerance):
            is_last = rows.stop == last_row + 1
            is_reported[rows] = is_last or _is_persistent(run.time[rows], np.abs(error[rows]))
        if is_reported.any():
            is_final = last_row >= 0 and is_reported[last_row]
            yield _create_finding(run, channel, error, is_reported, bool(is_final))


def detect_odometry_error(run: Run) -> Iterator[Finding]:
    """Yield a finding if the simulator's true position has left the measured one.

    The error against the command relies on the odometry, so it cannot show this.
    """
    if not ("position" in run.truth and run.has_signal("position")):
        return
    # A robot that is lifted or falls moves without its wheels.
    if (run.status & (PICKED_UP | FALLEN)).any() or np.any(run.truth.get("lost", 0.0) > 0):
        return
    time = run.truth["time"]
    rows = find_latest_rows(time, run.time, run.sampling.gap_threshold)
    offsets = run.truth["position"] - take_rows(run.signals["position"], rows)
    gap_counts = np.append(0, np.cumsum(run.is_gap))[rows]
    error = abs(float(np.nansum(np.diff(offsets)[np.diff(gap_counts) == 0])))
    distance = float(np.nansum(np.abs(np.diff(run.truth["position"]))))
    if error > MAX_ODOMETRY_ERROR + MAX_RELATIVE_ODOMETRY_ERROR * distance:
        yield Finding(
            "command_error",
            f"The robot's true position ended {error:.3g} m from the one that it measured and "
            "controlled.",
            "The wheels slipped, or robot.wheel_radius is wrong.",
            [],
        )


def _is_persistent(time: np.ndarray, magnitude: np.ndarray) -> bool:
    # The second half alone, since a step of the setpoint may precede a smaller, steady error.
    for rows in (slice(None), slice(len(time) // 2, None)):
        is_near_peak = magnitude[rows] >= PERSISTENT_FRACTION * magnitude[rows].max()
        if np.ptp(time[rows][is_near_peak]) >= MIN_PERSISTENT_TIME:
            return True
    return False


def _create_finding(
    run: Run, channel: Channel, error: np.ndarray, is_reported: np.ndarray, is_final: bool
) -> Finding:
    def format_error(value: float) -> str:
        return f"{value * channel.scale:.3g} {channel.unit}".replace(" °", "°")

    rows, spans = np.flatnonzero(is_reported), run.find_spans(is_reported)
    magnitude, name = np.abs(error[rows]), channel.title.lower()
    text = f"The {name} is up to {format_error(magnitude.max())} from its command"
    text = f"{text} {format_spans(spans)}."
    if is_final:
        text = (
            f"The run ended {format_error(magnitude[-1])} from the commanded {name}. The error is "
            f"up to {format_error(magnitude.max())} {format_spans(spans)}."
        )
    is_integrated = channel.name in run.vehicle.INTEGRATED_STATES
    cause_rows = slice(0 if is_integrated else rows[0], rows[-1] + 1)
    causes = run.vehicle.explain_command_error(run, channel, cause_rows)
    return Finding("command_error", text, " ".join(causes), spans, plot_title=channel.title)
