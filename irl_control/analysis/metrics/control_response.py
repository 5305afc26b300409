"""The sign and the delay of an axis' response to its actuator, from a few seconds of data.

A least-squares fit of

    d(rate)/dt = b command(t - delay) + c0 + c1 angle + c2 rate

for each delay. It needs no model of the vehicle, and it suits the large motion before a fall, in
which noise and gusts hardly bias it.
"""

from typing import NamedTuple

import numpy as np

from irl_control.analysis.run import Run

DIFFERENCE_TIME = 0.02  # s over which the rate is differenced, against the gyro's noise
MIN_ROW_COUNT = 20
MIN_FEEDBACK_CORRELATION = 0.5  # of the command with the error, for it to count as feedback


class ControlAxis(NamedTuple):
    """One rotation of a vehicle and the command that controls it, at each sample of a run."""

    name: str
    actuator: str
    error: np.ndarray  # rad, the angle minus its reference
    rate: np.ndarray  # rad/s
    command: np.ndarray
    max_delay: float  # s; a longer delay of the response is a cause of instability


class ControlResponse(NamedTuple):
    """The result of `fit_control_response`."""

    delay: float  # s, with the actuator's lag
    is_reversed: bool  # the commands increase the error
    residual: float  # sum of squares, as a fraction of that without the command


def fit_control_response(
    run: Run, axis: ControlAxis, rows: slice, max_delay: float
) -> ControlResponse | None:
    """Return the response in the longest segment of `rows`, or None if that is too short.

    Delays up to `max_delay` (s) are tried.
    """
    is_valid = np.zeros(len(run.time), bool)
    is_valid[rows] = np.isfinite(axis.error[rows] + axis.rate[rows] + axis.command[rows])
    segments = run.find_segments(is_valid)
    if not segments or not run.period > 0:
        return None
    segment = max(segments, key=lambda each: each.stop - each.start)
    time, error, rate, command = (
        values[segment] for values in (run.time, axis.error, axis.rate, axis.command)
    )
    if len(time) < MIN_ROW_COUNT:
        return None

    def compute_window_means(values: np.ndarray, delay: float = 0.0) -> np.ndarray:
        integral = np.append(0.0, np.cumsum(values[:-1] * np.diff(time)))
        ends = np.interp([time - delay, time - delay - DIFFERENCE_TIME], time, integral)
        return (ends[0] - ends[1]) / DIFFERENCE_TIME

    acceleration = (rate - np.interp(time - DIFFERENCE_TIME, time, rate)) / DIFFERENCE_TIME
    states = np.column_stack([np.ones(len(time)), *map(compute_window_means, (error, rate))])
    delays = np.arange(0.0, max_delay, max(run.period, 0.002))
    commands = np.column_stack([compute_window_means(command, delay) for delay in delays])
    # Frisch-Waugh: with the states projected out, each delay is a regression on one variable.
    columns = np.column_stack([acceleration, commands])
    columns -= states @ np.linalg.lstsq(states, columns)[0]
    products, norms = columns[:, 0] @ columns[:, 1:], np.sum(columns**2, axis=0)
    explained = np.nan_to_num(products**2 / (norms[0] * norms[1:]))
    best = int(np.argmax(explained))
    correlation = command @ error / (np.linalg.norm(command) * np.linalg.norm(error))
    is_reversed = np.sign(products[best]) * correlation > MIN_FEEDBACK_CORRELATION
    return ControlResponse(float(delays[best]), bool(is_reversed), float(1.0 - explained[best]))
