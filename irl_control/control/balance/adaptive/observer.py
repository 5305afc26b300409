"""Estimates the tilt rate, the structural mode and the load, and predicts them over the delay."""

import math
from typing import Annotated, NamedTuple

import numpy as np

from irl_control.arithmetic import clear_array, store_values, to_vector
from irl_control.control.balance.adaptive.command_history import (
    DEMAND,
    CommandHistory,
    get_delayed_command,
)
from irl_control.control.balance.adaptive.dynamics import advance_response, compute_transition
from irl_control.control.balance.adaptive.kinematics import KinematicsState
from irl_control.control.balance.adaptive.model import RobotModel
from irl_control.control.balance.adaptive.odometry_filter import (
    DRIFT,
    GYRO_BIAS,
    POSITION,
    SPEED,
    TILT,
    OdometryFilterState,
)
from irl_control.control.filters import compute_low_pass_alpha
from irl_control.estimation.kalman import project_covariance, update_covariance
from irl_control.jit import jit
from irl_control.records import Record

STATES = ("rate", "deflection", "deflection_rate")
RATE, DEFLECTION, DEFLECTION_RATE = range(len(STATES))

# Of the tilt loop's bandwidth. Below the first the gyro is trusted, and above it the model.
RATE_BANDWIDTH_RATIO, LOAD_BANDWIDTH_RATIO = 4.5, 0.34
LOAD_PREFILTER_BANDWIDTH = 350.0  # rad/s
PREDICTION_STEP_COUNT = 4
LEAD_FRACTION = 0.48  # of a period: a command acts for one, and the output filter lags


class PredictedState(NamedTuple):
    """The rigid body's state, and the mode's rate."""

    tilt: float  # θ, rad
    rate: float  # θ', rad/s
    position: float  # m, of the axle
    speed: float  # m/s, of the point at `height`
    deflection_rate: float  # η', rad/s


class ObserverState(Record):
    """Estimates at the time of the last sample. Torques are fractions of the full one."""

    state: Annotated[np.ndarray, len(STATES)]
    covariance: Annotated[np.ndarray, len(STATES), len(STATES)]  # over the gyro's noise density
    measurement_row: Annotated[np.ndarray, len(STATES)]
    gains: Annotated[np.ndarray, len(STATES)]
    load: float  # torque that the model leaves unexplained
    rigid_rate: float  # rad/s: the last gyro sample without the mode
    # Each term of the load is filtered separately, to stay valid for a new model.
    load_filters: Annotated[np.ndarray, 4, 2]


@jit
def restart_observer(
    observer: ObserverState, kinematics: KinematicsState, tilt: float, command: float
) -> None:
    """Initialise from the first sample and the last `command`, a fraction of full torque."""
    store_values(observer.state, (kinematics.gyro_rate, 0.0, 0.0))
    store_values(observer.measurement_row, (1.0, 0.0, 1.0))
    clear_array(observer.covariance)
    observer.rigid_rate = kinematics.gyro_rate
    terms = (command, tilt, 0.0, kinematics.rim_speed) if command else (0.0, 0.0, 0.0, 0.0)
    for index, value in enumerate(terms):
        observer.load_filters[index, 0] = observer.load_filters[index, 1] = value
    observer.load = 0.0


@jit
def update_observer(
    observer: ObserverState,
    model: RobotModel,
    history: CommandHistory,
    kinematics: KinematicsState,
    odometry: OdometryFilterState,
    radius: float,
    bandwidth: float,
    dt: float,
) -> None:
    """Process one sample. `bandwidth` is the tilt loop's, rad/s, and `dt` is in s.

    load = low_pass(demand - gravity θ + inertia θ'' - back_emf w)
    """
    state, covariance = observer.state, observer.covariance
    transition = compute_transition(model, radius, dt)
    demand = get_delayed_command(history, DEMAND, model.delay, dt)
    tilt = odometry.state[TILT] - state[DEFLECTION]
    speed = odometry.state[SPEED]
    torque = model.gravity * tilt + model.back_emf * speed + observer.load - demand
    store_values(state, advance_response(transition, to_vector(state), torque))
    for _ in range(2):
        for i in range(len(STATES)):
            store_values(covariance[i], advance_response(transition, to_vector(covariance[i]), 0.0))
        for i in range(len(STATES)):
            for j in range(i):
                covariance[i, j], covariance[j, i] = covariance[j, i], covariance[i, j]
    torque_noise = RATE_BANDWIDTH_RATIO * bandwidth * model.inertia + transition.damping
    noise_response = advance_response(transition, (0.0, 0.0, 0.0), torque_noise / math.sqrt(dt))
    for i in range(len(STATES)):
        for j in range(len(STATES)):
            covariance[i, j] += noise_response[i] * noise_response[j]
    variance = project_covariance(covariance, observer.measurement_row, observer.gains) + 1.0 / dt
    update_covariance(covariance, observer.gains, variance, 0, 1.0)
    measured_rate = kinematics.gyro_rate - odometry.state[GYRO_BIAS]
    innovation = measured_rate - state[RATE] - state[DEFLECTION_RATE]
    for i in range(len(STATES)):
        state[i] += observer.gains[i] * innovation

    rigid_rate = kinematics.gyro_rate - state[DEFLECTION_RATE]
    acceleration, observer.rigid_rate = (rigid_rate - observer.rigid_rate) / dt, rigid_rate
    mean_rate = rigid_rate - 0.5 * dt * acceleration - odometry.state[GYRO_BIAS]
    rim_speed = speed - (model.height + radius) * mean_rate
    fast_alpha = compute_low_pass_alpha(LOAD_PREFILTER_BANDWIDTH, dt)
    slow_alpha = compute_low_pass_alpha(LOAD_BANDWIDTH_RATIO * bandwidth, dt)
    filters = observer.load_filters
    for index, value in enumerate((demand, tilt, acceleration, rim_speed)):
        filters[index, 0] += fast_alpha * (value - filters[index, 0])
        filters[index, 1] += slow_alpha * (filters[index, 0] - filters[index, 1])
    observer.load = (
        filters[0, 1]
        - model.gravity * filters[1, 1]
        + model.inertia * filters[2, 1]
        - model.back_emf * filters[3, 1]
    )


@jit
def predict_state(
    observer: ObserverState,
    model: RobotModel,
    history: CommandHistory,
    odometry: OdometryFilterState,
    radius: float,
    demand: float,
    dt: float,
) -> PredictedState:
    """Return the state for when the next command will act."""
    response = to_vector(observer.state)
    tilt = odometry.state[TILT] - response[DEFLECTION]
    position = odometry.state[POSITION] + model.height * response[DEFLECTION]
    speed = odometry.state[SPEED]
    step = max(model.delay, 1e-4) / PREDICTION_STEP_COUNT
    transition = compute_transition(model, radius, step)
    for remaining_steps in range(PREDICTION_STEP_COUNT, -1, -1):
        if remaining_steps:
            command = get_delayed_command(history, DEMAND, (remaining_steps - 1) * step, step)
        else:
            step, command = LEAD_FRACTION * dt, demand
            transition = compute_transition(model, radius, step)
        rate = response[RATE]
        midpoint_tilt = tilt + 0.5 * step * rate
        torque = model.gravity * midpoint_tilt + model.back_emf * speed + observer.load - command
        response = advance_response(transition, response, torque)
        speed_increment = step * (model.lean_acceleration * midpoint_tilt + odometry.state[DRIFT])
        tilt_increment = 0.5 * step * (rate + response[RATE])
        position += step * (speed + 0.5 * speed_increment) - model.height * tilt_increment
        tilt, speed = tilt + tilt_increment, speed + speed_increment
    return PredictedState(tilt, response[RATE], position, speed, response[DEFLECTION_RATE])
