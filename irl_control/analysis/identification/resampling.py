"""Moves a command to a uniform grid, and a simulated response back to a sensor's sample times.

The measurements are never interpolated. That would mix later noise into earlier rows, where the
commands could predict it, and the prediction-error method would no longer be unbiased.
"""

import numpy as np

from irl_control.jit import jit


def average_intervals(
    time: np.ndarray, values: np.ndarray, starts: np.ndarray, duration: float, is_held: bool
) -> np.ndarray:
    """Return the mean of each column of `values` over `duration` seconds from each of `starts`.

    A sample holds until the next one if `is_held`. Otherwise the signal is interpolated.
    """
    intervals = np.diff(time)[:, None]
    slopes = np.zeros_like(values)
    if not is_held:
        np.divide(np.diff(values, axis=0), intervals, slopes[:-1], where=intervals > 0)
    areas = (values[:-1] + 0.5 * slopes[:-1] * intervals) * intervals
    integrals = np.cumsum(np.insert(areas, 0, 0.0, axis=0), axis=0)

    def integrate_to(ends: np.ndarray) -> np.ndarray:
        rows = np.maximum(np.searchsorted(time, ends, "right") - 1, 0)
        elapsed = (ends - time[rows])[:, None]
        return integrals[rows] + elapsed * (values[rows] + 0.5 * slopes[rows] * elapsed)

    return (integrate_to(starts + duration) - integrate_to(starts)) / duration


@jit
def average_at_positions(values: np.ndarray, positions: np.ndarray, shift: float) -> np.ndarray:
    """Return, for each row of `positions`, the mean of `values` at those fractional row indices.

    `shift` is subtracted from each position. The interpolation is a Catmull-Rom spline.
    """
    row_count, sample_count = positions.shape
    means = np.zeros((row_count, values.shape[1]))
    for row in range(row_count):
        for sample in range(sample_count):
            position = min(max(positions[row, sample] - shift, 1.0), len(values) - 3.0)
            index = int(position)
            x = position - index
            for column in range(values.shape[1]):
                a, b = values[index - 1, column], values[index, column]
                c, d = values[index + 1, column], values[index + 2, column]
                curvature = 2.0 * a - 5.0 * b + 4.0 * c - d + x * (3.0 * (b - c) + d - a)
                means[row, column] += (b + 0.5 * x * (c - a + x * curvature)) / sample_count
    return means
