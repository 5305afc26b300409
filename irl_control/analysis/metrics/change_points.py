"""Finds lasting steps in a parameter estimate, which also wanders and converges gradually.

Each sample k splits the series into a window before it and one after it. Their separation

    max(Q_q(before) - Q_{1-q}(after), Q_q(after) - Q_{1-q}(before))

with the quantile q = `QUANTILE` is the gap between their bulks. An excursion that returns, noise
and a slow drift widen the bulks, so only a step that lasts separates them.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from irl_control.analysis.timeline import find_true_ranges

# In samples. The values were selected on simulated runs at 2 Hz; docs/bags.md has the results.
MIN_BEFORE_COUNT, MAX_BEFORE_COUNT = 10, 40
MIN_AFTER_COUNT, MAX_AFTER_COUNT = 10, 40
WARM_UP_COUNT = 6  # at the start, in which the estimate still converges
TRANSITION_COUNT = 6  # between the windows, in which the estimate moves
QUANTILE = 0.1
# Early estimates still converge in steps, so the threshold is higher while the window before is
# short: by these factors at these counts, and linear in between.
EARLY_COUNTS, EARLY_FACTORS = (MIN_BEFORE_COUNT, 16), (1.5, 1.0)
ONSET_FRACTION = 0.3  # of the way to the new level, from which the step has begun


def compute_separations(values: np.ndarray) -> np.ndarray:
    """Return the separation at each sample, or NaN where a window is too short."""
    count, offset = len(values), MAX_BEFORE_COUNT + TRANSITION_COUNT
    padded = np.pad(
        values, (MAX_BEFORE_COUNT, TRANSITION_COUNT + MAX_AFTER_COUNT), constant_values=np.nan
    )
    before = sliding_window_view(padded, MAX_BEFORE_COUNT)[:count]
    after = sliding_window_view(padded[offset:], MAX_AFTER_COUNT)[:count]
    before_low, before_high = _compute_quantiles(before, MIN_BEFORE_COUNT)
    after_low, after_high = _compute_quantiles(after, MIN_AFTER_COUNT)
    return np.maximum(before_low - after_high, after_low - before_high)


def find_change_points(values: np.ndarray, is_valid: np.ndarray, min_step: float) -> list[int]:
    """Return the last index before each step whose separation exceeds `min_step`.

    The windows hold only the valid samples. The others serve to locate a step between two of them.
    """
    rows = np.flatnonzero(is_valid & np.isfinite(values))[WARM_UP_COUNT:]
    separations, indices = compute_separations(values[rows]), []
    thresholds = min_step * np.interp(np.arange(len(rows)), EARLY_COUNTS, EARLY_FACTORS)
    for start, end in find_true_ranges(separations > thresholds):
        split = start + int(separations[start:end].argmax())
        first, transition_end = max(split - MAX_BEFORE_COUNT, 0), split + TRANSITION_COUNT
        old_level = np.median(values[rows[first:split]])
        new_level = np.median(values[rows[transition_end : transition_end + MAX_AFTER_COUNT]])
        window = rows[first : transition_end + MAX_AFTER_COUNT]
        progress = (values[window[0] : window[-1] + 1] - old_level) / (new_level - old_level)
        has_moved = progress > ONSET_FRACTION
        # The split that leaves the fewest valid samples on the wrong side.
        onset = int(np.cumsum(np.where(has_moved[window - window[0]], 1, -1))[:-1].argmin())
        unmoved_rows = window[0] + np.flatnonzero(~has_moved[: window[onset + 1] - window[0]])
        indices.append(int(unmoved_rows.max(initial=window[onset])))
    return indices


def _compute_quantiles(windows: np.ndarray, min_count: int) -> np.ndarray:
    """Return the lower and the upper quantile of each row's numbers, or NaN for too few."""
    counts = np.isfinite(windows).sum(axis=1)
    ranks = (QUANTILE * counts).astype(int)
    quantiles = np.sort(windows, axis=1)[np.arange(len(windows)), [ranks, counts - 1 - ranks]]
    return np.where(counts >= min_count, quantiles, np.nan)
