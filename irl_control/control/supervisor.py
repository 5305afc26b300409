"""Detects instability in any learning controller, and keeps the last stable weights."""

import math
from typing import Annotated, Any

import numpy as np

from irl_control.configuration.parameters import Parameter
from irl_control.control.status import ROLLED_BACK
from irl_control.jit import copy_record, jit, jit_inline
from irl_control.records import Record, SettingsRecord, create_dtype

SUPERVISOR_PARAMETERS = (
    Parameter(
        "supervisor.enabled", True,
        "On divergence or sustained oscillation, lower the bandwidth and identify the vehicle"
        " again. The paper profile restores the last stable weights.",
    ),
    Parameter(
        "supervisor.swing", 0.4,
        "Smallest peak-to-peak swing that counts as oscillation, in units of the command's limit.",
        range=(0.01, 2.0),
    ),
    Parameter(
        "supervisor.probation", 2.0, "Time without instability after which weights are trusted.",
        "s", (0.1, 600.0),
    ),
)  # fmt: skip

MAX_SWING_COUNT = 5  # consecutive swings; a step or a push gives two or three, which decay
SWING_DECAY = 0.85  # a swing below this fraction of the last one is decaying
MAX_SWING_TIME_RATIO = 1.5  # of two swings' durations; instability is periodic, and gusts are not
MAX_SWING_TIME = 1.0  # s; slower swings are manoeuvres
DIVERGENCE_TIME = 0.1  # s for which an error above 1 must keep growing
BACKOFF_FACTOR = 0.5  # on the learning rate scale, at each rollback
MIN_LEARNING_RATE_SCALE = 0.1
RECOVERY_TIME = 10.0  # s, time constant of the learning rate limit's growth after a rollback
REPORT_TIME = 2.0  # s for which a rollback shows in the status


class SupervisorState(Record):
    """Checkpoints of the weights, and the evidence of instability on each command."""

    trusted: Annotated[Any, "weights_dtype"]
    candidate: Annotated[Any, "weights_dtype"]  # trusted once a whole probation has passed
    # A swing is a command's travel between two extremes, in units of its limit.
    swing_extreme: Annotated[np.ndarray, "command_count"]  # of the present swing so far
    swing_direction: Annotated[np.ndarray, "command_count"]  # ±1
    swing_origin: Annotated[np.ndarray, "command_count"]  # the extreme at which it began
    swing_size: Annotated[np.ndarray, "command_count"]  # of the last complete swing
    swing_time: Annotated[np.ndarray, "command_count"]  # s, its duration
    swing_age: Annotated[np.ndarray, "command_count"]  # s since it ended
    swing_count: Annotated[np.ndarray, "command_count"]  # consecutive sustained swings
    probation_time: float  # s without instability since `candidate` was taken
    divergence_time: float  # s for which an excessive error has grown
    last_error: float
    report_time_remaining: float  # s
    learning_rate_limit: float  # 0 while there is none
    failed_learning_rate: float  # the `learning.rate` to which the limit applies
    rollback_count: int


def create_supervisor_dtype(weights_dtype: np.dtype, command_count: int) -> np.dtype:
    """Return the layout for a record of float64 weights and `command_count` commands."""
    return create_dtype(SupervisorState, weights_dtype=weights_dtype, command_count=command_count)


def restart_supervisor(supervisor: np.ndarray, weights: np.ndarray) -> None:
    """Clear all state and trust `weights`, after they were reset or loaded."""
    supervisor[...] = np.zeros((), supervisor.dtype)
    supervisor["trusted"] = supervisor["candidate"] = weights


def clear_oscillation_history(supervisor: np.ndarray) -> None:
    """Clear the evidence of instability, which may date from another controller's commands."""
    for name in supervisor.dtype.names or ():
        if name.startswith(("swing_", "divergence_")):
            supervisor[name] = 0.0


@jit_inline
def get_learning_rate_scale(supervisor: SupervisorState, settings: SettingsRecord) -> float:
    """Return `learning.rate`, or less after a rollback, or 0 if learning is switched off."""
    if not settings.learning_enabled:
        return 0.0
    is_limited = (
        supervisor.learning_rate_limit > 0.0
        and settings.learning_rate == supervisor.failed_learning_rate
    )
    if is_limited and settings.supervisor_enabled:
        return min(settings.learning_rate, supervisor.learning_rate_limit)
    return settings.learning_rate


@jit_inline
def get_supervisor_status(supervisor: SupervisorState) -> int:
    """Return `ROLLED_BACK` for `REPORT_TIME` after a rollback, and otherwise 0."""
    return ROLLED_BACK if supervisor.report_time_remaining > 0.0 else 0


@jit_inline
def restore_trusted_weights(supervisor: SupervisorState, weights: Record) -> None:
    """Set `weights` to the trusted ones, and discard those that were on probation."""
    copy_record(weights, supervisor.trusted)
    copy_record(supervisor.candidate, supervisor.trusted)


@jit
def step_supervisor(
    supervisor: SupervisorState,
    settings: SettingsRecord,
    weights: Record,
    error: float,
    commands: tuple[float, ...],
    dt: float,
) -> bool:
    """Check one step of `dt` seconds. On True the caller must act, as by `restore_trusted_weights`.

    `error` is scaled so that 1 is more than healthy control ever shows; NaN or inf, as for
    weights that are not finite, causes a rollback at once. `commands` are in units of their limits.
    """
    supervisor.report_time_remaining = max(supervisor.report_time_remaining - dt, 0.0)
    max_swing_count = 0.0
    for axis in range(len(commands)):
        _count_swings(supervisor, axis, commands[axis], settings.supervisor_swing, dt)
        max_swing_count = max(max_swing_count, supervisor.swing_count[axis])
    if error <= 1.0:
        supervisor.divergence_time = 0.0
    elif error > supervisor.last_error:
        supervisor.divergence_time += dt
    supervisor.last_error = error if math.isfinite(error) else 0.0

    learning_rate_scale = get_learning_rate_scale(supervisor, settings)
    is_unstable = (
        max_swing_count >= MAX_SWING_COUNT or supervisor.divergence_time >= DIVERGENCE_TIME
    )
    if not math.isfinite(error) or (
        is_unstable and settings.supervisor_enabled and learning_rate_scale > 0.0
    ):
        supervisor.learning_rate_limit = max(
            BACKOFF_FACTOR * min(learning_rate_scale, 1.0), MIN_LEARNING_RATE_SCALE
        )
        supervisor.failed_learning_rate = settings.learning_rate
        supervisor.swing_count[:] = 0.0
        supervisor.probation_time = supervisor.divergence_time = 0.0
        supervisor.report_time_remaining = REPORT_TIME
        supervisor.rollback_count += 1
        return True

    if error > 1.0 or max_swing_count > MAX_SWING_COUNT // 2:
        copy_record(supervisor.candidate, supervisor.trusted)
        supervisor.probation_time = 0.0
        return False
    # The limit recovers only to 1, the design value, since a higher rate has failed.
    supervisor.learning_rate_limit = min(
        supervisor.learning_rate_limit * (1.0 + dt / RECOVERY_TIME), 1.0
    )
    supervisor.probation_time += dt
    if supervisor.probation_time >= settings.supervisor_probation:
        copy_record(supervisor.trusted, supervisor.candidate)
        copy_record(supervisor.candidate, weights)
        supervisor.probation_time = 0.0
    return False


@jit_inline
def _count_swings(
    state: SupervisorState, axis: int, command: float, threshold: float, dt: float
) -> None:
    """Count consecutive swings above `threshold` that are periodic and do not decay."""
    state.swing_age[axis] += dt
    if state.swing_age[axis] > MAX_SWING_TIME:
        state.swing_count[axis] = 0.0
    travel = command - state.swing_extreme[axis]
    if travel * state.swing_direction[axis] > 0.0:
        state.swing_extreme[axis] = command
    elif abs(travel) > threshold:
        size = abs(state.swing_extreme[axis] - state.swing_origin[axis])
        is_sustained = size >= SWING_DECAY * state.swing_size[axis]
        time, last_time = state.swing_age[axis], state.swing_time[axis]
        is_periodic = max(time, last_time) <= MAX_SWING_TIME_RATIO * min(time, last_time) + dt
        is_sustained &= is_periodic or state.swing_count[axis] <= 1.0  # the first has no duration
        state.swing_count[axis] = state.swing_count[axis] + 1.0 if is_sustained else 1.0
        state.swing_origin[axis] = state.swing_extreme[axis]
        state.swing_extreme[axis] = command
        state.swing_direction[axis] = math.copysign(1.0, travel)
        state.swing_size[axis], state.swing_time[axis] = size, time
        state.swing_age[axis] = 0.0
