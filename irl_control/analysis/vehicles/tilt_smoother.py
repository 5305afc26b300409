"""Estimates a balancer's tilt offline, from a recording of an IMU that has no orientation."""

import numpy as np

from irl_control.arithmetic import GRAVITY

# s. Two passes give a triangular window of 4 s: several periods of a balancer's sway, and short
# enough that a gyro bias of 0.01 rad/s costs 0.4° at the ends of a recording.
WINDOW_DURATION = 2.0


def estimate_tilt(
    time: np.ndarray,
    pitch_rate: np.ndarray,
    specific_force_flu: np.ndarray,
    speed: np.ndarray | None,
) -> np.ndarray:
    """Return the forward tilt, rad. The other units are SI, and NaN samples are skipped.

    The gyro's integral is the tilt less a slowly varying offset. With forward acceleration a,

        (f_z - i f_x) exp(-i integral) = (g - i a) exp(i offset)

    so a centred mean of the left side gives the offset without lag. Without `speed`, a counts as 0.
    """
    intervals = np.diff(time, prepend=time[0])
    rate = np.nan_to_num(pitch_rate)
    integral = np.cumsum(0.5 * (rate + np.roll(rate, 1)) * intervals)
    force_x, _, force_z = specific_force_flu
    offset = np.angle(_smooth(time, (force_z - 1j * force_x) * np.exp(-1j * integral)))
    if speed is not None:
        speed_changes = np.nan_to_num(np.diff(speed, prepend=speed[0]))
        acceleration = _smooth(time, speed_changes) / _smooth(time, intervals)
        offset += np.arctan(np.nan_to_num(acceleration) / GRAVITY)
    tilt = np.angle(np.exp(1j * (integral + offset)))
    return np.where(np.isnan(pitch_rate), np.nan, tilt)


def _smooth(time: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Return the mean of the finite `values` over a triangular window around each time."""
    start = np.searchsorted(time, time - 0.5 * WINDOW_DURATION)
    end = np.searchsorted(time, time + 0.5 * WINDOW_DURATION, "right")

    def sum_window(terms: np.ndarray) -> np.ndarray:
        sums = np.concatenate([[0.0], np.cumsum(terms)])
        return sums[end] - sums[start]

    is_finite = np.isfinite(values)
    total = sum_window(sum_window(np.where(is_finite, values, 0.0)))
    return total / sum_window(sum_window(is_finite))
