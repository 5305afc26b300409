"""Steers along the reference, and learns the robot's inertia in yaw.

With w the right rim's speed less the mean of both, and J = turn_inertia_ratio inertia / lever arm:

    steering = J w' + back_emf w
"""

from typing import Annotated

import numpy as np

from irl_control.arithmetic import clamp, clamp_magnitude
from irl_control.control.balance.adaptive.model import TURN_INERTIA_RANGE, RobotModel
from irl_control.control.balance.drive import STEERING_BANDWIDTH, PathState
from irl_control.control.balance.sensing import MotionState
from irl_control.control.balance.settings import BalanceSettings
from irl_control.control.filters import step_low_pass
from irl_control.jit import jit, jit_inline
from irl_control.records import Record

NOMINAL_ACCELERATION = 50.0  # m/s² at full torque, of a robot that gets `steering.*` unscaled
# The regression's band. Below it lie friction and scrub, and above it the gyro's noise.
BAND_LOW, BAND_HIGH = 3.0, 25.0  # rad/s
PRIOR_INFORMATION = 0.002  # (m/s²)² s; 5 ms of the Upkie's default turn acceleration
MEMORY = 1.0  # s of a changing turn rate
MAX_SCRUB = 0.04  # rad of the wheels' difference; beyond it they are not turning the robot
REFERENCE_BANDWIDTH = 30.0  # rad/s; the feedforward then has no step
STEADY_RATE_ERROR = 0.01  # rad/s by which that filter trails a reference that no longer changes
# A lost heading is regained only by turning faster than commanded, so little of it is kept.
HEADING_LEAK_RATE = 15.0  # 1/s, while the turn rate changes
MAX_HEADING_ERROR = 0.15  # rad; more torque against a resisted turn splays compliant legs


class SteeringState(Record):
    """A scalar least-squares regression of the steering command on the turn's acceleration."""

    filters: Annotated[np.ndarray, 2, 3]  # band passes of the acceleration and of the command
    information: float  # (m/s²)² s
    rim_speed: float  # m/s, w at the last sample
    turn_rate: float  # rad/s of the reference, low-passed


@jit_inline
def _is_steady(state: SteeringState, path: PathState) -> bool:
    return abs(path.turn_rate - state.turn_rate) < STEADY_RATE_ERROR


@jit
def restart_steering(state: SteeringState, path: PathState, rim_speed: float) -> None:
    """Initialise the filters for a steady turn. `rim_speed` is w, m/s."""
    for stage in range(3):
        state.filters[0, stage] = state.filters[1, stage] = 0.0
    state.information, state.rim_speed = PRIOR_INFORMATION, rim_speed
    state.turn_rate = path.turn_rate


@jit
def learn_turn_inertia(
    state: SteeringState,
    model: RobotModel,
    path: PathState,
    motion: MotionState,
    rim_speed: float,
    delayed_demand: float,
    radius: float,
    learning_rate_scale: float,
    dt: float,
) -> None:
    """Update `model.turn_inertia_ratio` while the reference's turn rate changes."""
    filters = state.filters
    tilt_inertia = model.inertia / (model.height + radius)
    torque = delayed_demand - model.back_emf * rim_speed
    for index, value in enumerate(((rim_speed - state.rim_speed) / dt, torque / tilt_inertia)):
        filters[index, 0] = step_low_pass(filters[index, 0], value, BAND_HIGH, dt)
        filters[index, 1] = step_low_pass(filters[index, 1], filters[index, 0], BAND_HIGH, dt)
        filters[index, 2] = step_low_pass(filters[index, 2], filters[index, 1], BAND_LOW, dt)
    state.rim_speed = rim_speed
    is_scrubbing = abs(motion.differential_slip) > MAX_SCRUB + motion.encoder_resolution
    if _is_steady(state, path) or is_scrubbing:
        return
    acceleration = filters[0, 1] - filters[0, 2]
    error = filters[1, 1] - filters[1, 2] - model.turn_inertia_ratio * acceleration
    weight = min(learning_rate_scale, 1.0) * dt
    state.information += weight * (
        acceleration**2 + (PRIOR_INFORMATION - state.information) / MEMORY
    )
    ratio = model.turn_inertia_ratio + weight * acceleration * error / state.information
    model.turn_inertia_ratio = clamp(ratio, TURN_INERTIA_RANGE)


@jit
def compute_steering_demand(
    state: SteeringState,
    model: RobotModel,
    path: PathState,
    settings: BalanceSettings,
    motion: MotionState,
    dt: float,
) -> float:
    """Return the fraction of full torque to add to the right wheel and subtract from the left."""
    turn_rate = step_low_pass(state.turn_rate, path.turn_rate, REFERENCE_BANDWIDTH, dt)
    acceleration, state.turn_rate = (turn_rate - state.turn_rate) / dt, turn_rate
    lag = 1.0 / REFERENCE_BANDWIDTH + model.delay
    rate_error = turn_rate - model.delay * acceleration - motion.turn_rate
    heading_error = path.heading - lag * turn_rate - motion.heading
    leak_rate = 0.0 if _is_steady(state, path) else HEADING_LEAK_RATE
    kept_error = clamp_magnitude(
        step_low_pass(heading_error, 0.0, leak_rate, dt), MAX_HEADING_ERROR
    )
    path.heading, heading_error = path.heading + kept_error - heading_error, kept_error
    tilt_inertia = model.inertia / (model.height + settings.robot_wheel_radius)
    inertia = model.turn_inertia_ratio * tilt_inertia
    rate_gain = NOMINAL_ACCELERATION * settings.steering_rate_gain
    heading_gain = NOMINAL_ACCELERATION * settings.steering_heading_gain
    demand = inertia * acceleration + model.back_emf * turn_rate
    demand += min(inertia, tilt_inertia) * (rate_gain * rate_error + heading_gain * heading_error)
    demand += model.back_emf * BAND_LOW * heading_error
    demand = clamp_magnitude(0.5 * settings.robot_wheel_separation * demand, 1.0)
    path.steering = step_low_pass(path.steering, demand, STEERING_BANDWIDTH, dt)
    return path.steering
