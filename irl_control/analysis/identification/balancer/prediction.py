"""Simulates the fitted model on data that was left out of the fit.

The robot is unstable, so each simulation lasts 1 / `natural_frequency`. It gets the recorded
commands, and starts from a state that is estimated from earlier samples only.
"""

import math

import numpy as np
from scipy.signal import lfilter
from scipy.special import exprel

from irl_control.analysis.identification.balancer.equations import (
    apply_dead_band,
    apply_latency,
    compute_half_difference,
    compute_mean,
    compute_momentum_residual,
)
from irl_control.analysis.identification.balancer.recording import Recording
from irl_control.analysis.identification.result import Prediction
from irl_control.vehicles.channels import DEGREES, Channel

_TILT_RATE = Channel("tilt_rate", "Tilt rate", "°/s", DEGREES)
_WHEEL_SPEED = Channel("wheel_speed", "Mean wheel speed", "rad/s")
_TURN_RATE = Channel("turn_rate", "Turn rate", "°/s", DEGREES)
_PART_COUNT, _VALIDATION_PARTS = 12, (2, 6, 10)  # a quarter of the data, spread over the run
_TILT_FILTER_TIME = 0.15  # s, of each of two stages; the wheels correct the gyro's integral
_MOMENTUM_FILTER_TIME = 0.03  # s, against the encoders' quantisation
_SETTLING_TIME = 1.0  # s of those filters, at the start of a segment
_MIN_PUSH_OFFSET = 0.03  # rad; a push of 0.1 m/s gives more
_MIN_PUSH_RATIO = 4.0  # to the median offset, which backlash and coarse encoders raise
_PUSH_MEMORY = 0.3  # s for which a push disturbs the tilt filter
_FRICTION_SWEEP_COUNT = 3


def split_segments(recording: Recording) -> tuple[list[slice], list[slice]]:
    """Return the intervals for the fit, and those for its validation."""
    count = len(recording.time)
    parts = [part + offset for part in _VALIDATION_PARTS for offset in (0, 1)]
    edges = [0, *(count * part // _PART_COUNT for part in parts), count]
    settling_count = round(_SETTLING_TIME / recording.period)

    def intersect(first_edge: int, margin: int) -> list[slice]:
        ranges = (
            slice(max(start, segment.start + margin), min(stop, segment.stop))
            for start, stop in zip(edges[first_edge::2], edges[first_edge + 1 :: 2])
            for segment in recording.segments
        )
        return [each for each in ranges if each.start < each.stop]

    return intersect(0, 0), intersect(1, settling_count)


def _filter_causally(recording: Recording, signal: np.ndarray, time: float) -> np.ndarray:
    pole = math.exp(-recording.period / time)
    parts = [lfilter([1.0 - pole], [1.0, -pole], signal[rows]) for rows in recording.segments]
    return np.concatenate(parts)


def _estimate_state(
    recording: Recording, values: dict[str, float]
) -> tuple[np.ndarray, np.ndarray]:
    """Return the tilt θ from the balance point, and the momentum φ' + (1 + height_ratio) θ'."""
    height_ratio, lean_gain = values["height_ratio"], values["lean_gain"]
    offset = compute_momentum_residual(recording, height_ratio, lean_gain) / lean_gain
    offset = np.roll(offset, 1)  # its central difference includes the next interval
    for _ in range(2):
        offset = _filter_causally(recording, offset, _TILT_FILTER_TIME)
    tilt = recording.integrated_tilt + offset
    momentum = compute_mean(recording.wheel_speeds) + (1.0 + height_ratio) * recording.tilt_rate
    # A complementary filter: the momentum's rate of change is lean_gain θ.
    momentum += (_MOMENTUM_FILTER_TIME - 0.5 * recording.period) * lean_gain * tilt
    return tilt, _filter_causally(recording, momentum, _MOMENTUM_FILTER_TIME)


def _detect_pushes(
    recording: Recording, tilts: np.ndarray, starts: np.ndarray, step_count: int
) -> np.ndarray:
    """Return whether an external force acts in each simulation, or just before it.

    It changes the momentum as a tilt would, but the gyro shows no such tilt.
    """
    offsets, memory = tilts - recording.integrated_tilt, round(_PUSH_MEMORY / recording.period)
    changes = np.array([np.ptp(offsets[x - memory : x + 2 * step_count]) for x in starts])
    return changes > max(_MIN_PUSH_OFFSET, _MIN_PUSH_RATIO * np.median(changes))


def _step_wheels(
    speeds: np.ndarray, torques: np.ndarray, gains: np.ndarray, friction: float
) -> np.ndarray:
    """Return the next mean and half difference of the wheels' speeds, rad/s.

    Each changes by its gain × (its torque - that of dry friction), and a wheel may stick.
    """
    speeds = speeds + gains * torques
    frictions = np.zeros_like(speeds)  # of the left and the right wheel
    for _ in range(_FRICTION_SWEEP_COUNT):
        for side, sign in enumerate((-1.0, 1.0)):
            stopping_torque = (speeds[0] + sign * speeds[1]) / gains.mean()
            change = (
                np.clip(frictions[side] + stopping_torque, -friction, friction) - frictions[side]
            )
            frictions[side] += change
            speeds -= 0.5 * gains * [change, sign * change]
    return speeds


def predict_rates(
    recording: Recording, values: dict[str, float], has_turns: bool, notes: list[str]
) -> list[Prediction]:
    """Return the predictions on the validation intervals, for the coefficients `values`.

    The turn rate has none unless the run `has_turns`.
    """
    period, lever_ratio, lean_gain = (
        recording.period,
        1.0 + values["height_ratio"],
        values["lean_gain"],
    )
    step_count = max(round(math.sqrt(lever_ratio / lean_gain) / period), 2)
    fit_segments, segments = split_segments(recording)
    starts = np.array(
        [x for s in segments for x in range(s.start, s.stop - step_count, step_count)]
    )
    tilts, momenta = _estimate_state(recording, values)
    if not len(starts):
        return []
    is_pushed = _detect_pushes(recording, tilts, starts, step_count)
    notes.append(
        f"Each prediction runs for {step_count * period:.2f} s from the measured state. "
        f"{is_pushed.sum()} of {len(starts)} are omitted, since the robot was pushed or touched."
    )
    starts = starts[~is_pushed]
    commands = apply_dead_band(recording.commands, values["dead_band"])
    commands = np.array(
        [
            apply_latency(combine(commands), values["latency"], values["servo_lag"], period)
            for combine in (compute_mean, compute_half_difference)
        ]
    )
    tilt, momentum, tilt_rate = tilts[starts], momenta[starts], recording.tilt_rate[starts]
    track_ratio = values["track_ratio"] if has_turns else 1.0
    speeds = np.array(
        [momentum - lever_ratio * tilt_rate, track_ratio * recording.turn_rate[starts]]
    )
    if has_torque := "inertia" in values:
        inertia, damping = values["inertia"], values["damping"]
        loads = commands[0] - values["gravity"] * tilts + inertia * recording.tilt_acceleration
        loads -= damping * compute_mean(recording.wheel_speeds)
        loads -= values["friction"] * compute_mean(recording.wheel_directions)
        load = np.median([np.mean(loads[rows]) for rows in fit_segments])
        # The inertia at each motor while driving and while turning, and the exact gain of a step.
        inertias = np.array([[inertia / lever_ratio], [inertia / lever_ratio]])
        inertias[1] = (
            values["turn_inertia"] / track_ratio if "turn_inertia" in values else inertias[0]
        )
        gains = period / inertias * exprel(-damping * period / inertias)
        tilt_torque = inertias[0] * lean_gain - values["gravity"]
    predicted = np.full((3, len(starts), step_count + 1), np.nan)
    for step in range(step_count):
        rows = starts + step
        middle_tilt = tilt + 0.5 * period * tilt_rate
        if has_torque:
            torques = 0.5 * (commands[:, rows] + commands[:, rows + 1]) - damping * speeds
            torques[0] += tilt_torque * middle_tilt - load
            speeds = _step_wheels(speeds, torques, gains, values["friction"])
        else:
            speeds = commands[:, rows + 1] / values["inverse_speed_gain"]
        momentum = momentum + period * lean_gain * middle_tilt
        tilt_rate = (momentum - speeds[0]) / lever_ratio
        tilt = middle_tilt + 0.5 * period * tilt_rate
        predicted[:, :, step] = tilt_rate, speeds[0], speeds[1] / track_ratio
    rows = (starts[:, None] + np.minimum(np.arange(1, step_count + 2), step_count)).ravel()
    separators = 0.0 * predicted[0].ravel()  # NaN after each simulation
    signals = recording.tilt_rate, compute_mean(recording.wheel_speeds), recording.turn_rate
    channels = (_TILT_RATE, _WHEEL_SPEED, _TURN_RATE)[: 2 + has_turns]
    return [
        Prediction(channel, recording.time[rows], signal[rows] + separators, simulation.ravel())
        for channel, signal, simulation in zip(channels, signals, predicted)
    ]
