"""The loop's rate, jitter and gaps."""

from typing import NamedTuple

import numpy as np

from irl_control.analysis.run import Run, Span
from irl_control.analysis.sampling import count_lost_samples
from irl_control.arithmetic import compute_rms


class Gaps(NamedTuple):
    """The intervals in which samples or steps are missing."""

    start: np.ndarray  # s
    end: np.ndarray  # s
    missing_count: int  # in all of the gaps

    @property
    def spans(self) -> list[Span]:
        """The start and end of each gap, s."""
        return list(zip(self.start.tolist(), self.end.tolist()))


def find_unrecorded_steps(run: Run) -> Gaps:
    """Return where the controller ran but the trace has no rows."""
    skipped_counts = np.diff(run.signals["step"]) - 1 if run.has_trace else np.empty(0)
    rows = np.flatnonzero(skipped_counts > 0)
    return Gaps(run.time[rows], run.time[rows + 1], int(skipped_counts[rows].sum()))


def find_omitted_intervals(run: Run, time: np.ndarray) -> np.ndarray:
    """Return for each interval of `time` whether it has a part that was left out on purpose."""
    is_omitted = np.zeros(max(len(time) - 1, 0), bool)
    rows = np.searchsorted(time, [0.5 * (start + end) for start, end in run.omitted_spans]) - 1
    is_omitted[rows[(rows >= 0) & (rows < len(is_omitted))]] = True
    return is_omitted


def find_dropouts(run: Run) -> Gaps:
    """Return where the sensor's samples did not arrive."""
    rows = run.find_sample_rows()
    time = run.time[rows]
    lost_counts = count_lost_samples(np.diff(time), run.sampling)
    is_gap = (lost_counts > 0) & ~find_omitted_intervals(run, time)
    if run.has_trace:
        is_gap &= np.diff(run.signals["step"][rows]) == np.diff(rows)
        # An inactive node takes no steps, and sends a snapshot when it is activated.
        is_gap &= ~np.isin(rows[1:], [snapshot["row"] for snapshot in run.snapshots])
    return Gaps(time[:-1][is_gap], time[1:][is_gap], int(lost_counts[is_gap].sum()))


def compute_loop_metrics(run: Run) -> dict[str, float]:
    """Return the summary's "loop", or {} if time never advances. Each key names its unit."""
    rows = run.find_sample_rows()
    intervals, is_included = np.diff(run.time[rows]), ~find_omitted_intervals(run, run.time[rows])
    if not is_included.any() or not run.period > 0:
        return {}
    is_regular = is_included & (intervals <= run.sampling.max_regular_interval)
    missing_count = find_dropouts(run).missing_count
    metrics = {
        "rate_hz": 1.0 / run.period,
        "jitter_ms": 1e3 * compute_rms(intervals[is_regular] - run.period),
        "longest_interval_ms": 1e3 * float(intervals[is_included].max()),
        "dropped_percent": 100.0 * missing_count / (missing_count + len(rows)),
    }
    if has_arrival_times(run):
        arrival_errors = np.diff(run.signals["arrival"][rows]) - intervals
        metrics["arrival_jitter_ms"] = 1e3 * compute_rms(arrival_errors[is_regular])
    return metrics


def has_arrival_times(run: Run) -> bool:
    """Return whether the run has meaningful arrival times. Those of a lockstep run are not."""
    return run.has_signal("arrival") and not run.simulation.get("lockstep")
