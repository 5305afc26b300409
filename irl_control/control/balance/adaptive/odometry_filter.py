"""A Kalman filter for position, speed and tilt, from the momentum about the ground contact.

    position' = speed - height tilt',    speed' = lean_acceleration tilt + drift
    rim travel = position - radius tilt + radius backlash side - lag tilt' - flexure tilt''

Torque, friction, back-EMF and delay drop out of that balance, so it holds for any drive. It needs
only the gyro and the encoders. The IMU's tilt counts as far as it has agreed with the gyro, since
most orientation filters mistake acceleration for tilt.
"""

from typing import Annotated

import numpy as np

from irl_control.arithmetic import GRAVITY, clamp, clamp_magnitude, clear_array, store_values
from irl_control.control.balance.adaptive.kinematics import KinematicsState
from irl_control.control.balance.adaptive.model import (
    BACKLASH_RANGE,
    HEIGHT_RANGE,
    LEAN_RANGE,
    RobotModel,
    compute_typical_lean,
    compute_typical_lean_slope,
)
from irl_control.control.balance.sensing import MotionState
from irl_control.control.filters import step_low_pass
from irl_control.estimation.kalman import (
    project_covariance,
    restart_covariance,
    update_covariance,
)
from irl_control.jit import jit, jit_inline
from irl_control.records import Record

# `speed` is that of the point at `height`, and `drift` its acceleration at zero tilt.
# `lean_acceleration` is the excess over `compute_typical_lean`, so that it follows the height.
STATES = (
    *("position", "speed", "drift", "tilt", "gyro_bias"),
    *("height", "lean_acceleration", "backlash", "lag", "flexure"),
)
POSITION, SPEED, DRIFT, TILT, GYRO_BIAS, HEIGHT, LEAN, BACKLASH, LAG, FLEXURE = range(len(STATES))

# Standard deviations at the start.
SPEED_SIGMA = 0.026  # m/s
DRIFT_SIGMA = 0.53  # m/s²
TILT_SIGMA = 0.012  # rad
GYRO_BIAS_SIGMA = 0.0084  # rad/s
HEIGHT_SIGMA = 1.0  # fraction of the height
LEAN_SIGMA = 0.86  # m/s²
BACKLASH_SIGMA = 0.041  # rad
LAG_SIGMA = 0.006  # s, times the height
FLEXURE_SIGMA = 0.00025  # s², times the height
MIN_UNCERTAINTY = 0.17  # of the geometry, for a model with no uncertainty left

# Noise densities. Those at rest are low, so that a standing robot does not follow sensor noise.
ENCODER_NOISE, COUNT_NOISE = 0.0028, 0.057  # rad √s, and more for each rad of an encoder's step
SPEED_NOISE, MOVING_SPEED_NOISE = 0.00024, 0.0073  # m/s / √s
DRIFT_NOISE, MOVING_DRIFT_NOISE = 0.00016, 0.048  # m/s² / √s
TURN_DRIFT_NOISE = 0.13  # m/s² / √s, for each rad/s of turn
START_NOISE = 0.00057  # √s, times the height, while the model is uncertain: legs and tyres settle
GYRO_NOISE = 0.00032  # rad / √s: 0.3°/s at 200 Hz
GYRO_BIAS_DRIFT = 5e-05  # rad/s / √s
HEIGHT_DRIFT = 0.035  # relative, 1 / √s
GEOMETRY_DRIFT = 0.021  # of the other priors' standard deviations, 1 / √s

# The orientation's error is white, plus a slow part that shows as disagreement with the gyro.
ORIENTATION_NOISE = 6.3e-05  # rad √s: 0.05° at 200 Hz
DISAGREEMENT_BANDWIDTH = 23.0  # rad/s
DISAGREEMENT_TIME = 0.37  # s, its correlation time
DISAGREEMENT_DECAY_RATE = 1.7  # 1/s
DISAGREEMENT_TOLERANCE = 0.0012  # rad
ALIGNMENT_BANDWIDTH = 0.5  # rad/s
CROSS_TILT_BANDWIDTH = 2.0  # rad/s at which the cross tilt follows the orientation
CENTRIPETAL_TOLERANCE = 0.011  # m/s² at which that is halved

OUTLIER_ANGLE = 0.016  # rad of a wheel, beyond which an error is an outlier
OUTLIER_SPEED_NOISE, OUTLIER_DRIFT_NOISE = 390.0, 200.0  # noise density for each metre of outlier
OUTLIER_DECAY_RATE = 31.0  # 1/s
BACKLASH_CROSSING_RATE = 110.0  # 1/s at which a motor crosses its backlash


class OdometryFilterState(Record):
    """A Kalman filter over `STATES`, in SI units."""

    state: Annotated[np.ndarray, len(STATES)]
    covariance: Annotated[np.ndarray, len(STATES), len(STATES)]
    measurement_row: Annotated[np.ndarray, len(STATES)]
    gains: Annotated[np.ndarray, len(STATES)]
    innovation_outlier: float  # m², decaying peak of the squared error beyond the expected variance
    backlash_side: float  # on which the motors bear, from -1 to 1
    position_offset: float  # m: `MotionState.position` less rim travel and radius × tilt
    cross_tilt: float  # the up vector's part along the axle, by the gyro during a turn
    tilt_error: float  # rad, the IMU's tilt less the estimate, low-passed
    disagreement: float  # rad², decaying peak of its square


@jit
def restart_odometry_filter(
    odometry: OdometryFilterState, model: RobotModel, motion: MotionState, radius: float
) -> None:
    """Initialise position, speed and tilt from `motion`."""
    speed = motion.speed + model.height * motion.tilt_rate
    store_values(odometry.state, (motion.position, speed, 0.0, motion.tilt, 0.0))
    odometry.position_offset = motion.position - motion.rim_travel - radius * motion.tilt
    odometry.innovation_outlier = odometry.backlash_side = odometry.tilt_error = 0.0
    odometry.cross_tilt = motion.cross_tilt
    odometry.disagreement = TILT_SIGMA**2


@jit
def seed_odometry_filter(
    odometry: OdometryFilterState, model: RobotModel, radius: float, speed_sigma: float
) -> None:
    """Initialise the geometry and the covariance from `model`. `speed_sigma` adds to the prior."""
    lean_excess = model.lean_acceleration - compute_typical_lean(model.height, radius)
    for index, value in enumerate((model.height, lean_excess, model.backlash, 0.0, 0.0)):
        odometry.state[HEIGHT + index] = value
    uncertainty = max(model.uncertainty, MIN_UNCERTAINTY)
    standard_deviations = (
        0.001,
        SPEED_SIGMA + speed_sigma,
        DRIFT_SIGMA,
        TILT_SIGMA,
        GYRO_BIAS_SIGMA,
        uncertainty * HEIGHT_SIGMA * model.height,
        uncertainty * LEAN_SIGMA,
        uncertainty * BACKLASH_SIGMA,
        LAG_SIGMA * model.height,
        FLEXURE_SIGMA * model.height,
    )
    restart_covariance(odometry.covariance, standard_deviations)


@jit
def update_odometry_filter(
    odometry: OdometryFilterState,
    model: RobotModel,
    kinematics: KinematicsState,
    motion: MotionState,
    command_sign: float,
    radius: float,
    learning_rate_scale: float,
    dt: float,
) -> None:
    """Process one sample, and update the model's geometry. `radius` is in m."""
    state, covariance = odometry.state, odometry.covariance
    rate = kinematics.gyro_rate - 0.5 * dt * kinematics.acceleration - state[GYRO_BIAS]
    tilt = state[TILT] + 0.5 * dt * rate
    propagate_state(state, radius, tilt, rate, dt)
    _turn_on_slope(odometry, model, motion, dt)
    lean_slope = compute_typical_lean_slope(model.height, radius)
    for index in range(len(STATES)):
        propagate_error(covariance[index], model, lean_slope, tilt, rate, dt)
    for index in range(len(STATES)):
        propagate_error(covariance[:, index], model, lean_slope, tilt, rate, dt)
    _add_process_noise(odometry, model, kinematics.activity**2, learning_rate_scale, dt)
    covariance[DRIFT, DRIFT] += dt * (TURN_DRIFT_NOISE * motion.turn_rate) ** 2
    odometry.backlash_side = clamp_magnitude(
        odometry.backlash_side + command_sign * abs(command_sign) * BACKLASH_CROSSING_RATE * dt, 1.0
    )
    _correct_by_orientation(odometry, motion.tilt, dt)
    _align_vertical(odometry, model, radius, dt)
    if motion.wheel_timing.interval:
        _correct_by_encoders(odometry, model, kinematics, motion, radius, learning_rate_scale)
    if learning_rate_scale <= 0.0:
        return
    model.height = state[HEIGHT] = clamp(state[HEIGHT], HEIGHT_RANGE)
    typical_lean = compute_typical_lean(model.height, radius)
    model.lean_acceleration = clamp(typical_lean + state[LEAN], LEAN_RANGE)
    state[LEAN] = model.lean_acceleration - typical_lean
    model.backlash = state[BACKLASH] = clamp(state[BACKLASH], BACKLASH_RANGE)


@jit_inline
def compute_mode_compliance(odometry: OdometryFilterState, lever_arm: float) -> tuple[float, float]:
    """Return the mean (s²) and the variance of `mode_compliance`, by the encoders and the gyro.

    The flexure gives the mode with the wheels locked, which is within 30 % of the free one.
    """
    compliance = odometry.state[FLEXURE] / lever_arm
    variance = odometry.covariance[FLEXURE, FLEXURE] / lever_arm**2
    return compliance, variance + (0.3 * compliance) ** 2


@jit_inline
def propagate_state(state: np.ndarray, radius: float, tilt: float, rate: float, dt: float) -> None:
    """Advance `state` by one step, whose mean `tilt` (rad) and `rate` (rad/s) are given."""
    lean_acceleration = compute_typical_lean(state[HEIGHT], radius) + state[LEAN]
    speed_increment = dt * (lean_acceleration * tilt + state[DRIFT])
    state[POSITION] += dt * (state[SPEED] + 0.5 * speed_increment - state[HEIGHT] * rate)
    state[SPEED] += speed_increment
    state[TILT] += dt * rate


@jit_inline
def _turn_on_slope(
    odometry: OdometryFilterState, model: RobotModel, motion: MotionState, dt: float
) -> None:
    """A turn converts the cross tilt into tilt, and into the pull of the slope ahead."""
    state = odometry.state
    centripetal_ratio = abs(motion.turn_rate * state[SPEED]) / CENTRIPETAL_TOLERANCE
    # The floor bounds the effect of the gyro's bias in an endless turn.
    bandwidth = CROSS_TILT_BANDWIDTH * max(1.0 / (1.0 + centripetal_ratio), 0.05)
    cross_tilt = odometry.cross_tilt + dt * motion.cross_tilt_rate
    odometry.cross_tilt = step_low_pass(cross_tilt, motion.cross_tilt, bandwidth, dt)
    slope_change = dt * motion.turn_rate * odometry.cross_tilt
    state[TILT] -= slope_change
    state[DRIFT] -= (GRAVITY - model.lean_acceleration) * slope_change


@jit_inline
def propagate_error(
    error: np.ndarray, model: RobotModel, lean_slope: float, tilt: float, rate: float, dt: float
) -> None:
    """Multiply `error` by the Jacobian of `propagate_state`. `lean_slope` is in 1/s²."""
    lean_term = (error[LEAN] + lean_slope * error[HEIGHT]) * tilt
    speed_increment = dt * (lean_term + model.lean_acceleration * error[TILT] + error[DRIFT])
    height_term = error[HEIGHT] * rate - model.height * error[GYRO_BIAS]
    error[POSITION] += dt * (error[SPEED] + 0.5 * speed_increment - height_term)
    error[SPEED] += speed_increment
    error[TILT] -= dt * error[GYRO_BIAS]


@jit_inline
def _add_process_noise(
    odometry: OdometryFilterState,
    model: RobotModel,
    activity: float,
    learning_rate_scale: float,
    dt: float,
) -> None:
    covariance, outlier = odometry.covariance, odometry.innovation_outlier
    covariance[SPEED, SPEED] += dt * (
        SPEED_NOISE**2 + activity * MOVING_SPEED_NOISE**2 + OUTLIER_SPEED_NOISE**2 * outlier
    )
    covariance[DRIFT, DRIFT] += dt * (
        DRIFT_NOISE**2 + activity * MOVING_DRIFT_NOISE**2 + OUTLIER_DRIFT_NOISE**2 * outlier
    )
    angle_variance = dt * GYRO_NOISE**2
    covariance[TILT, TILT] += angle_variance
    covariance[POSITION, POSITION] += angle_variance * model.height**2
    covariance[POSITION, TILT] -= angle_variance * model.height
    covariance[TILT, POSITION] -= angle_variance * model.height
    covariance[GYRO_BIAS, GYRO_BIAS] += dt * GYRO_BIAS_DRIFT**2
    # Legs can bend while the robot stands still, when nothing shows it.
    if covariance[HEIGHT, HEIGHT] < (MIN_UNCERTAINTY * model.height) ** 2:
        covariance[HEIGHT, HEIGHT] += dt * (HEIGHT_DRIFT * model.height) ** 2
    learning_time = min(learning_rate_scale * dt, 1.0)
    for index, sigma in ((LEAN, LEAN_SIGMA), (BACKLASH, BACKLASH_SIGMA)):
        if covariance[index, index] < (MIN_UNCERTAINTY * sigma) ** 2:
            covariance[index, index] += learning_time * (GEOMETRY_DRIFT * sigma) ** 2


@jit
def _apply_innovation(
    odometry: OdometryFilterState, innovation: float, variance: float, gain_fraction: float
) -> None:
    update_covariance(odometry.covariance, odometry.gains, variance, HEIGHT, gain_fraction)
    for index in range(len(STATES)):
        odometry.state[index] += odometry.gains[index] * innovation


@jit_inline
def _correct_by_orientation(odometry: OdometryFilterState, tilt: float, dt: float) -> None:
    error = tilt - odometry.state[TILT]
    odometry.tilt_error = step_low_pass(odometry.tilt_error, error, DISAGREEMENT_BANDWIDTH, dt)
    odometry.disagreement = max(
        step_low_pass(odometry.disagreement, 0.0, DISAGREEMENT_DECAY_RATE, dt),
        odometry.tilt_error**2 - DISAGREEMENT_TOLERANCE**2,
    )
    for index in range(len(STATES)):
        odometry.gains[index] = odometry.covariance[TILT, index]
    noise = (ORIENTATION_NOISE**2 + DISAGREEMENT_TIME * odometry.disagreement) / dt
    _apply_innovation(odometry, error, odometry.gains[TILT] + noise, 0.0)


@jit_inline
def _align_vertical(
    odometry: OdometryFilterState, model: RobotModel, radius: float, dt: float
) -> None:
    """Move the tilt towards the IMU's, along the direction that the encoders cannot observe.

    Otherwise a constant disagreement would keep the orientation distrusted for ever.
    """
    angle = ALIGNMENT_BANDWIDTH * dt * odometry.tilt_error
    odometry.state[TILT] += angle
    odometry.state[DRIFT] -= model.lean_acceleration * angle
    odometry.state[POSITION] += radius * angle


@jit_inline
def _correct_by_encoders(
    odometry: OdometryFilterState,
    model: RobotModel,
    kinematics: KinematicsState,
    motion: MotionState,
    radius: float,
    learning_rate_scale: float,
) -> None:
    state, row, timing = odometry.state, odometry.measurement_row, motion.wheel_timing
    clear_array(row)
    row[POSITION], row[TILT], row[BACKLASH] = 1.0, -radius, radius * odometry.backlash_side
    row[LAG], row[FLEXURE] = -kinematics.gyro_rate, -kinematics.acceleration
    error = motion.rim_travel + timing.age * kinematics.rim_speed + odometry.position_offset
    for index in range(len(STATES)):
        error -= row[index] * state[index]
    tolerance = (OUTLIER_ANGLE + 0.5 * motion.encoder_resolution) * radius
    variance = project_covariance(odometry.covariance, row, odometry.gains)
    # An error past any backlash is a push or a new load, which the speed and the drift take.
    expected_variance = tolerance * tolerance + 4.0 * variance
    odometry.innovation_outlier = max(
        step_low_pass(odometry.innovation_outlier, 0.0, OUTLIER_DECAY_RATE, timing.interval),
        min(error * error - expected_variance, 1.0),
    )
    gain_fraction = min(learning_rate_scale, 1.0)
    noise = (ENCODER_NOISE + COUNT_NOISE * motion.encoder_resolution) * radius
    noise += START_NOISE * model.uncertainty * model.height
    _apply_innovation(odometry, error, variance + noise**2 / timing.interval, gain_fraction)
