"""Where a balancer's commands would have taken it, had it followed them.

The controller's reference does not show that. It is capped at `limits.speed`, it stops at an
obstacle, and it follows a robot that is over `limits.position_error` away. With the setpoint u, its
cap U and its acceleration limit a, the commanded rate and its integral are

    v = slew(clamp(u, ±U), a) + u - clamp(u, ±U),    x = x(0) + ∫ v dt

So the lag behind an acceleration limit is no error, and the distance lost to a cap is one.
"""

import math
from typing import NamedTuple

import numpy as np

from irl_control.analysis.run import CommandedState, Run
from irl_control.control import status
from irl_control.jit import jit

# With these bits the torque is off, so a hand or gravity moves the robot.
TORQUE_OFF_BITS = status.FALLEN | status.PICKED_UP | status.EMERGENCY_STOP
# With these bits the controller replaces its target by 0.
STOPPING_BITS = status.OVERSPEED | status.ENCODER_FAULT | status.CONTROL_REVERSED
# SI. The reference stands for a command that is this close: the two differ by the stamps' jitter.
REFERENCE_TOLERANCE = 0.03
# Of the commanded distance or angle. The odometry of a bag without a trace has such a scale error,
# and the default law does not make up the heading that it loses at the start of a turn.
RELATIVE_TOLERANCE = 0.05
# The acceleration limits that a bag without a trace may have had, m/s² or rad/s², 5 % apart.
ACCELERATION_LIMITS = np.geomspace(10.0, 0.05, 110)


class Axis(NamedTuple):
    """A commanded rate and its integral, by the names of their signals and parameters."""

    state: str
    rate: str
    rate_unit: str
    rate_limit: str
    acceleration_limit: str
    tolerance: float  # SI; a smaller error of the state is no finding
    is_made_up: bool  # whether the controller returns to the integral of its reference rate
    sensor_drift: float  # SI per s, of the state in a bag without a trace


AXES = (
    Axis("position", "speed", "m/s", "limits.speed", "limits.acceleration", 0.5, True, 0.0),
    # The tolerance is just below the controller's `MAX_HEADING_ERROR`. The drift is a gyro's bias.
    Axis(
        "heading", "turn_rate", "rad/s", "limits.turn_rate", "limits.turn_acceleration",
        math.radians(25.0), False, 0.01,
    ),
)  # fmt: skip


def compute_commanded_path(run: Run, is_fallen: np.ndarray) -> dict[str, CommandedState]:
    """Return the commanded position, heading and their rates, as far as `run` has the signals."""
    states = {}
    # What was commanded in a gap is unknown, so the error is the same before and after it.
    is_stale = run.status & status.SENSOR_STALE > 0
    is_observed = np.append(False, ~(run.is_gap | is_stale[:-1] | is_stale[1:]))
    intervals = np.where(is_observed, run.recorded_intervals, 0.0)
    is_torque_off = is_fallen | (run.status & TORQUE_OFF_BITS > 0)
    for axis in AXES:
        if not (run.has_signal(axis.state) and run.has_signal(f"target_{axis.rate}")):
            continue
        rate = _compute_commanded_rate(run, axis, intervals, is_observed)
        measurement = run.signals[axis.state]
        reference = run.signals.get(f"reference_{axis.state}", measurement)
        # While the torque is off, the reference is the measurement.
        increments = _compute_changes(reference) * (is_torque_off | ~is_observed)
        increments += _integrate_steps(rate, intervals)
        command = reference[np.argmax(np.isfinite(reference))] + np.cumsum(increments)

        tolerance = np.full(len(rate), axis.tolerance)
        if not (run.has_trace and axis.is_made_up):
            tolerance += RELATIVE_TOLERANCE * np.cumsum(np.abs(rate) * intervals)
        if not run.has_trace:
            tolerance += axis.sensor_drift * np.cumsum(intervals)
            if _is_lag_of_acceleration_limit(run, axis, measurement - command, tolerance):
                tolerance[:] = np.inf
        tolerance[is_fallen] = np.inf  # the fall is the finding
        states[axis.state] = CommandedState(_snap_to_reference(run, axis.state, command), tolerance)
        if run.has_trace:
            rate = _snap_to_reference(run, axis.rate, rate)
            states[axis.rate] = CommandedState(rate, np.full(len(rate), np.inf))
    return states


def explain_path_error(run: Run, state: str, rows: slice) -> list[str]:
    """Return what kept `state` from its command in `rows`, as far as the trace shows it."""
    (axis,) = (axis for axis in AXES if axis.state == state)
    bits, causes = run.status[rows], []
    setpoint = np.abs(_get_setpoint(run, axis)[rows])
    limit = run.compute_parameter_history(axis.rate_limit)[rows]
    if (is_capped := setpoint > limit).any():
        row = np.argmax(setpoint * is_capped)
        causes.append(
            f"The command of {setpoint[row]:.3g} {axis.rate_unit} exceeded {axis.rate_limit} = "
            f"{limit[row]:.3g}: raise that limit, or command less."
        )
    if (bits & status.BLOCKED).any():
        causes.append("An obstacle blocked the robot, which gave up that part of its path.")
    if ((bits & (TORQUE_OFF_BITS | STOPPING_BITS) > 0) & (setpoint > 0)).any():
        causes.append("The command went on while a fall or a failsafe had stopped the robot.")
    if run.has_signal(reference_name := f"reference_{state}"):
        distance = np.abs(run.signals[state] - run.signals[reference_name])[rows]
        max_distance = run.compute_parameter_history("limits.position_error")[rows]
        if (is_dragged := distance >= 0.999 * max_distance).any():
            causes.append(
                f"The robot was pushed or held back by over limits.position_error = "
                f"{max_distance[np.argmax(is_dragged)]:.3g} m, and the controller does not make "
                "up the excess. Raise that limit if the robot must return all the way."
            )
    return causes


def _get_setpoint(run: Run, axis: Axis) -> np.ndarray:
    """Return the commanded rate with the test signal and before any limit; 0 after a timeout."""
    is_stopping = run.status & STOPPING_BITS > 0
    target = run.signals[f"target_{axis.rate}"]
    setpoint = np.where(is_stopping, run.signals.get(f"setpoint_{axis.rate}", target), target)
    return np.where(np.isfinite(setpoint), setpoint, 0.0)


def _compute_commanded_rate(
    run: Run, axis: Axis, intervals: np.ndarray, is_observed: np.ndarray
) -> np.ndarray:
    """Return v of the module's equation. Without a trace the limits are unknown, so v = u."""
    setpoint = _get_setpoint(run, axis)
    if not run.has_trace:
        return setpoint
    reference = np.nan_to_num(run.signals.get(f"reference_{axis.rate}", setpoint))
    cap = run.compute_parameter_history(axis.rate_limit)
    max_steps = run.compute_parameter_history(axis.acceleration_limit) * intervals
    if np.isnan(cap + max_steps).all():  # the bag has lost its snapshot
        return reference
    capped = np.clip(setpoint, -cap, cap)
    target = np.where(is_observed, capped, reference)
    return _limit_slew(target, np.where(is_observed, max_steps, np.inf)) + setpoint - capped


def _is_lag_of_acceleration_limit(
    run: Run, axis: Axis, error: np.ndarray, tolerance: np.ndarray
) -> bool:
    """Return whether some acceleration limit leaves no `error` beyond `tolerance`."""
    setpoint, intervals = _get_setpoint(run, axis), run.recorded_intervals
    is_start = np.append(True, run.is_gap)
    target = np.where(is_start, np.nan_to_num(run.signals.get(axis.rate, setpoint)), setpoint)
    for limit in ACCELERATION_LIMITS:
        rate = _limit_slew(target, np.where(is_start, np.inf, limit * intervals))
        lag = np.cumsum(_integrate_steps(rate - setpoint, intervals))
        if not (np.abs(error - lag) > tolerance).any():
            return True
    return False


def _snap_to_reference(run: Run, name: str, command: np.ndarray) -> np.ndarray:
    reference = run.signals.get(f"reference_{name}", command)
    return np.where(np.abs(command - reference) <= REFERENCE_TOLERANCE, reference, command)


def _integrate_steps(rate: np.ndarray, intervals: np.ndarray) -> np.ndarray:
    """Return the integral of `rate` from the previous row to each row, by the trapezoidal rule."""
    return 0.5 * (rate + np.roll(rate, 1)) * intervals


def _compute_changes(values: np.ndarray) -> np.ndarray:
    """Return the change of `values` since their previous finite one, or 0."""
    is_finite = np.isfinite(values)
    changes = np.zeros(len(values))
    changes[np.flatnonzero(is_finite)[1:]] = np.diff(values[is_finite])
    return changes


@jit
def _limit_slew(target: np.ndarray, max_steps: np.ndarray) -> np.ndarray:
    """Return a signal that starts at 0 and moves towards `target` by at most `max_steps`."""
    limited, value = np.empty(len(target)), 0.0
    for row in range(len(target)):
        value += min(max(target[row] - value, -max_steps[row]), max_steps[row])
        limited[row] = value
    return limited
