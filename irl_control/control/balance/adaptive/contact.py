"""Measures the external force on the robot, and detects a hand that holds it.

    drift = low_pass(speed' - lean_acceleration tilt)

A contact looks like drift, and so does a new load or a slope. `free_drift` is its value from
before a contact was suspected.
"""

import math

from irl_control.control.balance.adaptive.model import RobotModel
from irl_control.control.balance.adaptive.odometry_filter import (
    DRIFT,
    SPEED,
    TILT,
    OdometryFilterState,
)
from irl_control.control.filters import step_low_pass
from irl_control.jit import jit, jit_inline
from irl_control.records import Record

FILTER_BANDWIDTH = 8.8  # rad/s
FREE_DRIFT_BANDWIDTH = 2.4  # rad/s
# Speeds are fractions of the natural speed, sqrt(lean_acceleration height).
MIN_IMPULSE = 0.07  # of unexplained speed; the model's own errors stay below it
STALL_SPEED = 0.1
STILL_TILT_RATE = 0.24  # rad/s; a hand that holds a robot moves it more slowly
HELD_DESIRED_RATE = 1.0  # rad/s; a free body follows such a demand within HELD_TIME
HELD_COMMAND = 0.68  # fraction of full scale; leaves room for the friction compensation
HELD_TIME = 0.2  # s; a free robot that full torque only just holds is rolling by then
MAX_MASS_OFFSET = 0.4  # rad between the IMU's vertical and the centre of mass
MAX_FRICTION_ERROR = 0.08  # fraction of full scale that a stuck wheel may take
LOADED_TIME = 0.2  # s; longer than a free robot is still at the end of a swing


class ContactState(Record):
    """The external force, as an acceleration of the point at `height`."""

    speed: float  # m/s, low-passed
    tilt: float  # rad, low-passed
    free_drift: float  # m/s²
    force: float  # m/s², the drift less `free_drift`
    impulse: float  # the speed that it gives within the filter's time, over the natural speed
    peak_impulse: float  # its decaying peak
    held_time: float  # s
    loaded_time: float  # s


@jit_inline
def compute_natural_speed(model: RobotModel) -> float:
    """Return the speed that the robot needs to recover from each radian of tilt, m/s."""
    return math.sqrt(model.lean_acceleration * model.height)


@jit_inline
def restart_contact(state: ContactState, odometry: OdometryFilterState) -> None:
    """Clear the evidence."""
    state.speed, state.tilt = odometry.state[SPEED], odometry.state[TILT]
    state.free_drift = state.peak_impulse = state.held_time = state.loaded_time = 0.0


@jit
def update_contact(
    state: ContactState,
    model: RobotModel,
    odometry: OdometryFilterState,
    is_suspected: bool,
    dt: float,
) -> None:
    """Process one sample. `free_drift` is constant while a contact `is_suspected`."""
    speed = step_low_pass(state.speed, odometry.state[SPEED], FILTER_BANDWIDTH, dt)
    state.tilt = step_low_pass(state.tilt, odometry.state[TILT], FILTER_BANDWIDTH, dt)
    drift = (speed - state.speed) / dt - model.lean_acceleration * state.tilt
    state.speed, state.force = speed, drift - state.free_drift
    state.impulse = abs(state.force) / FILTER_BANDWIDTH / compute_natural_speed(model)
    state.peak_impulse = max(
        step_low_pass(state.peak_impulse, 0.0, FREE_DRIFT_BANDWIDTH, dt), state.impulse
    )
    if not is_suspected:
        state.free_drift = step_low_pass(
            state.free_drift, odometry.state[DRIFT], FREE_DRIFT_BANDWIDTH, dt
        )


@jit_inline
def is_stalled(state: ContactState, model: RobotModel) -> bool:
    """Return whether the robot is too slow to count as moving."""
    return abs(state.speed) < STALL_SPEED * compute_natural_speed(model)


@jit_inline
def is_rolling(state: ContactState, model: RobotModel) -> bool:
    """Return whether the robot moves, at a speed that its lean explains."""
    return state.peak_impulse < MIN_IMPULSE and not is_stalled(state, model)


@jit_inline
def detect_hand(
    state: ContactState,
    model: RobotModel,
    tilt_rate: float,
    desired_rate: float,
    command: float,
    dt: float,
) -> bool:
    """Return whether nearly the full `command` has failed to rotate the body. Rates are in rad/s.

    Motors at their top speed fail to as well, but then the robot is rolling.
    """
    is_still = abs(tilt_rate) < STILL_TILT_RATE and abs(desired_rate) > HELD_DESIRED_RATE
    is_still &= abs(command) > HELD_COMMAND and not is_rolling(state, model)
    weight = 1.0 if is_stalled(state, model) else 2.0  # wheels that spin are stronger evidence
    state.held_time = max(state.held_time + (weight * dt if is_still else -dt), 0.0)
    return state.held_time > HELD_TIME


@jit_inline
def detect_soft_hand(
    state: ContactState, model: RobotModel, tilt_rate: float, load: float, dt: float
) -> bool:
    """Return whether a robot at rest carries a `load` that no offset of its mass explains.

    A hand that yields lets the law reach its tilt, and the load would topple it when let go.
    """
    is_loaded = abs(load) > MAX_MASS_OFFSET * model.gravity + MAX_FRICTION_ERROR
    is_loaded &= abs(tilt_rate) < STILL_TILT_RATE and is_stalled(state, model)
    state.loaded_time = state.loaded_time + dt if is_loaded else 0.0
    return state.loaded_time > LOADED_TIME
