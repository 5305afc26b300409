"""Predicts the motion at the end of the delay, when this step's command takes effect.

It integrates the model of model.py from the observer's state, through the modelled deflections that
have not yet arrived. The results are the channels that the law controls, each with three
derivatives: the Euler angles, or the body axes where those are singular.
"""

import math
from typing import Annotated

import numpy as np

from irl_control.arithmetic import Pair, add_scaled, store_values, to_quaternion, to_vector
from irl_control.control.attitude.adaptive.attitude_filter import (
    AttitudeFilterState,
    apply_small_rotation,
    compute_down_vector,
)
from irl_control.control.attitude.adaptive.model import (
    DELAY,
    RATES,
    compute_angular_acceleration,
    compute_flow,
    compute_gyroscopic_acceleration,
    compute_moment_rate,
    integrate_rates,
)
from irl_control.control.attitude.adaptive.observer import ObserverState, get_moment
from irl_control.control.attitude.flight import (
    MIN_COSINE,
    PITCH,
    ROLL,
    YAW,
    ZERO_VECTOR,
    FlightData,
    transform_vector,
)
from irl_control.control.attitude.servo import get_delayed_position
from irl_control.control.attitude.weights import AttitudeWeights
from irl_control.jit import jit, jit_inline
from irl_control.records import Record
from irl_control.rotations import compute_cross_product, euler_from_quaternion
from irl_control.signals import Vector

MAX_STEP = 0.0125  # s; a quarter of a small aircraft's roll time constant


class Prediction(Record):
    """The predicted motion. A free jerk is the jerk with stationary surfaces."""

    attitude: Annotated[np.ndarray, 3]  # Z-Y-X Euler angles, rad
    down_frd: Annotated[np.ndarray, 3]  # the unit vector along gravity
    # By FRD axis: 0, the rate (rad/s), the acceleration (rad/s²) and the free jerk (rad/s³).
    body_motion: Annotated[np.ndarray, 3, 4]
    channel_motion: Annotated[np.ndarray, 3, 4]  # the same by channel, with its angle (rad)
    channel_jacobian: Annotated[np.ndarray, 3, 3]  # the channel's jerk per unit of FRD jerk


@jit_inline
def _compute_observer_moment_rate(
    observer: ObserverState,
    derivatives: np.ndarray,
    flight: FlightData,
    flow: Vector,
    moment: Vector,
) -> Vector:
    """Return the model's dm/dt about the observer's means."""
    flow_deviation = add_scaled(flow, to_vector(observer.mean_flow), -1.0)
    moment_deviation = add_scaled(moment, to_vector(observer.mean_moment), -1.0)
    return compute_moment_rate(derivatives, flight, flow_deviation, moment_deviation)


@jit
def predict_body_motion(
    prediction: Prediction,
    observer: ObserverState,
    attitude_filter: AttitudeFilterState,
    weights: AttitudeWeights,
    flight: FlightData,
) -> None:
    """Fill `attitude`, `down_frd` and `body_motion`, by the midpoint rule."""
    derivatives, delay = weights.derivatives, weights.servo[DELAY]
    rates, moment = to_vector(observer.state), get_moment(observer)
    down, rotation = to_vector(attitude_filter.down_frd), ZERO_VECTOR
    step_count = max(math.ceil(delay / MAX_STEP), 1)
    dt = delay / step_count
    flow = compute_flow(flight, rates, down)
    moment_rate = _compute_observer_moment_rate(observer, derivatives, flight, flow, moment)
    for step in range(step_count):
        surfaces = get_delayed_position(observer.actuators.history, delay - (step + 0.5) * dt)
        midpoint_moment = add_scaled(moment, moment_rate, 0.5 * dt)
        acceleration = compute_angular_acceleration(
            derivatives, flight, rates, surfaces, midpoint_moment
        )
        change = add_scaled(
            integrate_rates(derivatives, flight, rates, acceleration, dt), rates, -1.0
        )
        midpoint_rates, rates = add_scaled(rates, change, 0.5), add_scaled(rates, change, 1.0)
        down_rate = compute_cross_product(down, midpoint_rates)
        flow = compute_flow(flight, midpoint_rates, add_scaled(down, down_rate, 0.5 * dt))
        moment_rate = _compute_observer_moment_rate(
            observer, derivatives, flight, flow, midpoint_moment
        )
        moment, down = add_scaled(moment, moment_rate, dt), add_scaled(down, down_rate, dt)
        coning = compute_cross_product(rotation, midpoint_rates)
        rotation = add_scaled(rotation, add_scaled(midpoint_rates, coning, 0.5), dt)
    orientation = apply_small_rotation(
        to_quaternion(attitude_filter.orientation_frd_to_ned), rotation
    )
    down = compute_down_vector(orientation)
    store_values(prediction.attitude, euler_from_quaternion(orientation))
    store_values(prediction.down_frd, down)

    surfaces = to_vector(observer.actuators.surfaces)
    acceleration = compute_angular_acceleration(derivatives, flight, rates, surfaces, moment)
    flow = compute_flow(flight, rates, down)
    moment_rate = _compute_observer_moment_rate(observer, derivatives, flight, flow, moment)
    jerk = transform_vector(derivatives, RATES, acceleration, flight.speed_ratio)
    jerk = add_scaled(jerk, moment_rate, flight.pressure_ratio)
    # The gyroscopic terms are quadratic, so this central difference is their exact derivative.
    forward = compute_gyroscopic_acceleration(flight, add_scaled(rates, acceleration, 1.0))
    backward = compute_gyroscopic_acceleration(flight, add_scaled(rates, acceleration, -1.0))
    jerk = add_scaled(add_scaled(jerk, forward, 0.5), backward, -0.5)
    for axis in range(3):
        motion = (0.0, rates[axis], acceleration[axis], jerk[axis])
        store_values(prediction.body_motion[axis], motion)


@jit_inline
def _rotate_to_wings_level(vector_frd: np.ndarray, sin_roll: float, cos_roll: float) -> Pair:
    """Return the y and z components of `vector_frd` in the body frame at zero roll."""
    y, z = vector_frd[PITCH], vector_frd[YAW]
    return y * cos_roll - z * sin_roll, y * sin_roll + z * cos_roll


@jit_inline
def select_body_channel(prediction: Prediction, axis: int) -> None:
    """Make the body's `axis` the channel of that index."""
    for column in range(4):
        prediction.channel_motion[axis, column] = prediction.body_motion[axis, column]
    store_values(prediction.channel_jacobian[axis], ZERO_VECTOR)
    prediction.channel_jacobian[axis, axis] = 1.0


@jit
def select_euler_channels(prediction: Prediction) -> None:
    """Make the Euler angles the channels. The pitch must not be close to ±90°."""
    body, down = prediction.body_motion, prediction.down_frd
    cos_pitch = math.sqrt(down[1] ** 2 + down[2] ** 2) + 1e-12
    sin_roll, cos_roll = down[1] / cos_pitch, down[2] / cos_pitch
    cos_pitch = max(cos_pitch, MIN_COSINE)
    tan_pitch = -down[0] / cos_pitch
    # `turn_rate` is the heading's rate times cos pitch.
    pitch_rate, turn_rate = _rotate_to_wings_level(body[:, 1], sin_roll, cos_roll)
    acceleration_y, acceleration_z = _rotate_to_wings_level(body[:, 2], sin_roll, cos_roll)
    tan_pitch_rate = pitch_rate / cos_pitch**2
    roll_rate = body[ROLL, 1] + tan_pitch * turn_rate
    pitch_acceleration = acceleration_y - roll_rate * turn_rate
    turn_acceleration = acceleration_z + roll_rate * pitch_rate
    roll_acceleration = body[ROLL, 2] + tan_pitch * turn_acceleration + tan_pitch_rate * turn_rate
    pitch_jerk, turn_jerk = _rotate_to_wings_level(body[:, 3], sin_roll, cos_roll)
    pitch_jerk -= roll_rate * (acceleration_z + turn_acceleration) + roll_acceleration * turn_rate
    turn_jerk += roll_rate * (acceleration_y + pitch_acceleration) + roll_acceleration * pitch_rate
    roll_jerk = body[ROLL, 3] + tan_pitch * turn_jerk + 2.0 * tan_pitch_rate * turn_acceleration
    roll_jerk += turn_rate * (pitch_acceleration + 2.0 * tan_pitch * pitch_rate**2) / cos_pitch**2
    # The heading's rate is `turn_rate` / cos pitch, and this is that factor's relative rate.
    growth = tan_pitch * pitch_rate
    turn_jerk += 2.0 * growth * turn_acceleration
    turn_jerk += turn_rate * (tan_pitch * pitch_acceleration + pitch_rate**2 + 2.0 * growth**2)
    turn_acceleration += growth * turn_rate

    motion, jacobian, (roll, pitch, yaw) = (
        prediction.channel_motion,
        prediction.channel_jacobian,
        to_vector(prediction.attitude),
    )
    store_values(motion[ROLL], (roll, roll_rate, roll_acceleration, roll_jerk))
    store_values(motion[PITCH], (pitch, pitch_rate, pitch_acceleration, pitch_jerk))
    heading_rates = add_scaled(
        ZERO_VECTOR, (turn_rate, turn_acceleration, turn_jerk), 1 / cos_pitch
    )
    store_values(motion[YAW], (yaw,) + heading_rates)
    store_values(jacobian[ROLL], (1.0, tan_pitch * sin_roll, tan_pitch * cos_roll))
    store_values(jacobian[PITCH], (0.0, cos_roll, -sin_roll))
    store_values(jacobian[YAW], (0.0, sin_roll / cos_pitch, cos_roll / cos_pitch))
