"""The parts of a run in which the robot balances, as means over uniform intervals."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.integrate import cumulative_trapezoid

from irl_control.analysis.run import Run
from irl_control.analysis.vehicles.wheels import SIDES
from irl_control.control import status
from irl_control.vehicles.balancer import BALANCER

MIN_SEGMENT_DURATION = 1.0  # s
MAX_TILT = math.radians(25.0)  # sin θ differs from θ by 3 %
_UNUSABLE_STATUS = (
    status.SENSOR_STALE
    | status.EMERGENCY_STOP
    | status.FALLEN
    | status.PICKED_UP
    | status.BLOCKED
    | status.ENCODER_FAULT
    | status.HANDBACK_MASK
)
_MAX_ROLLING_TIME = 0.05  # s between encoder counts, beyond which a wheel may have stuck


@dataclass(frozen=True)
class Recording:
    """Each array has a column for each interval, and a row for each wheel where that applies.

    The intervals of all segments are concatenated. FLU axes and SI units.
    """

    period: float
    wheel_period: float  # between the encoders' samples
    delivery_period: float  # between bursts of samples, or `period`
    segments: list[slice]
    time: np.ndarray  # of the run, at the middle of the interval
    tilt: np.ndarray  # as measured or estimated; only its mean is accurate
    integrated_tilt: np.ndarray  # the integral of `tilt_rate`, with an offset for each segment
    tilt_rate: np.ndarray  # without the gyro's bias
    tilt_acceleration: np.ndarray
    turn_rate: np.ndarray
    turn_acceleration: np.ndarray
    wheel_speeds: np.ndarray  # rad/s relative to the body
    wheel_directions: np.ndarray  # ±1, or 0 at a reversal
    stiction: np.ndarray  # from 0 to 1: how uncertain that direction is
    commands: np.ndarray  # in the unit of `robot.drive`, as sent at the start of the interval
    setpoints: np.ndarray  # speed and turn rate; 0 where the run has none

    @property
    def duration(self) -> float:
        """Total length of the segments, s."""
        return self.period * len(self.time)


def extract_recording(run: Run) -> Recording | None:
    """Return the segments without a gap in which the robot balances, or None if there are none."""
    commands = np.array([run.signals[name] for name in BALANCER.command_columns])
    wheel_speeds = np.array([run.signals[f"{side}_speed"] for side in SIDES])
    is_usable = (np.abs(run.signals["tilt"]) < MAX_TILT) & (run.status & _UNUSABLE_STATUS == 0)
    is_usable &= np.isfinite(commands + wheel_speeds).all(axis=0)
    is_usable &= np.isfinite(run.signals["rate_y"] + run.signals["turn_rate"])
    segments = [
        rows
        for rows in run.find_segments(is_usable)
        if np.ptp(run.time[rows]) >= MIN_SEGMENT_DURATION and commands[:, rows].any()
    ]
    if not segments:
        return None
    parts, wheel_periods = zip(*(_resample_segment(run, rows) for rows in segments))
    ends = np.cumsum([0, *(len(part["time"]) for part in parts)]).tolist()
    arrays = {name: np.concatenate([part[name] for part in parts], axis=-1) for name in parts[0]}
    return Recording(
        period=run.period,
        wheel_period=float(np.median(wheel_periods)),
        delivery_period=run.sampling.delivery_period,
        segments=[slice(*pair) for pair in zip(ends, ends[1:])],
        **arrays,
    )


def _resample_segment(run: Run, rows: slice) -> tuple[dict[str, np.ndarray], float]:
    """Return the arrays of a `Recording`, and its `wheel_period`."""
    signals = {name: values[rows] for name, values in run.signals.items()}
    time, period = signals["time"], run.period
    if run.sampling.delivery_period > period:  # stamped on arrival, but sampled uniformly
        time = np.linspace(time[0], time[-1], len(time))
    edges = time[0] + period * np.arange(int((time[-1] - time[0]) / period + 1e-6) + 1)

    def interpolate(name: str) -> np.ndarray:
        return np.interp(edges, time, signals[name])

    def average(values: np.ndarray) -> np.ndarray:
        return 0.5 * (values[1:] + values[:-1])

    def average_held(values: np.ndarray) -> np.ndarray:
        integral = np.append(0.0, np.cumsum(np.nan_to_num(values[:-1]) * np.diff(time)))
        return np.diff(np.interp(edges, time, integral)) / period

    wheel_rows, wheel_time = _find_wheel_samples(signals, time, period)
    wheels = [_resample_wheel(signals, side, wheel_rows, wheel_time, edges) for side in SIDES]
    tilt_rate, turn_rate = interpolate("rate_y"), interpolate("turn_rate")
    drift = cumulative_trapezoid(tilt_rate, dx=period, initial=0.0) - interpolate("tilt")
    centered_time = edges - edges.mean()
    tilt_rate -= np.sum(centered_time * drift) / np.sum(centered_time**2)
    targets = [signals.get(f"target_{name}", 0.0 * time) for name in ("speed", "turn_rate")]
    arrays = {
        "time": average(edges),
        "tilt": average(interpolate("tilt")),
        "integrated_tilt": average(cumulative_trapezoid(tilt_rate, dx=period, initial=0.0)),
        "tilt_rate": average(tilt_rate),
        "tilt_acceleration": np.diff(tilt_rate) / period,
        "turn_rate": average(turn_rate),
        "turn_acceleration": np.diff(turn_rate) / period,
        **dict(zip(("wheel_speeds", "wheel_directions", "stiction"), np.stack(wheels, axis=1))),
        "commands": np.array([average_held(signals[name]) for name in BALANCER.command_columns]),
        "setpoints": np.array([average_held(target) for target in targets]),
    }
    return arrays, float(time[-1] - time[0]) / len(wheel_rows)


def _find_wheel_samples(
    signals: dict[str, np.ndarray], time: np.ndarray, period: float
) -> tuple[np.ndarray, np.ndarray]:
    """Return the rows with a new sample of the wheels, and the time of each of those samples, s."""
    age = signals.get("wheel_sample_age", time * np.nan)
    if np.isfinite(age).all():
        sample_time = time - age
        rows = np.flatnonzero(np.diff(sample_time, prepend=-np.inf) > 0.25 * period)
        return rows, np.maximum.accumulate(sample_time[rows])
    # A held sample repeats every value. So does a robot at rest, but for longer.
    names = [f"{side}_{quantity}" for side in SIDES for quantity in ("angle", "speed")]
    values = np.nan_to_num([signals[name] for name in names if name in signals])
    is_new = np.append(True, np.diff(values).any(axis=0))
    indices = np.arange(len(time))
    hold_count = int(np.quantile(np.diff(indices[is_new], append=len(time)), 0.25))
    rows = np.flatnonzero((indices - np.maximum.accumulate(indices * is_new)) % hold_count == 0)
    return rows, time[rows]


def _resample_wheel(
    signals: dict[str, np.ndarray], side: str, rows: np.ndarray, time: np.ndarray, edges: np.ndarray
) -> np.ndarray:
    """Return a wheel's speed, direction and stiction, from its samples in `rows` at `time`."""
    angle = signals.get(f"{side}_angle", signals["time"] * np.nan)[rows]
    if np.isfinite(angle).all():
        angle = np.unwrap(angle)
    else:
        angle = cumulative_trapezoid(signals[f"{side}_speed"][rows], time, initial=0.0)
    speed = np.diff(np.interp(edges, time, angle)) / np.diff(edges)
    # Between two changes of the count in one direction, the wheel has kept that direction.
    changes = np.flatnonzero(np.diff(angle))
    change_time = np.concatenate([[-np.inf], 0.5 * (time[changes] + time[changes + 1]), [np.inf]])
    signs = np.concatenate([[0.0], np.sign(np.diff(angle)[changes]), [0.0]])
    directions = 0.5 * (signs[1:] + signs[:-1])
    stiction = np.minimum((np.diff(change_time) / _MAX_ROLLING_TIME) ** 2, 1.0)
    stiction[directions == 0.0] = 1.0
    # The mean of each interval's two halves, since a change lies at the middle of an interval.
    quarters = edges[:-1] + np.outer((0.25, 0.75), np.diff(edges))
    indices = np.searchsorted(change_time, quarters) - 1
    return np.array([speed, directions[indices].mean(axis=0), stiction[indices].mean(axis=0)])
