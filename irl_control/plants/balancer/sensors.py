"""The IMU and the encoders: delay, noise, quantisation, and the rate of the wheels' samples."""

import math

import numpy as np

from irl_control.arithmetic import add_scaled, store_values, to_quaternion, to_vector
from irl_control.jit import jit, jit_inline
from irl_control.plants.balancer.accelerometer import reset_accelerometer, step_accelerometer
from irl_control.plants.balancer.mode import get_deflection
from irl_control.plants.balancer.state import (
    ORIENTATION_COLUMN,
    RATES_COLUMN,
    SPECIFIC_FORCE_COLUMN,
    WHEEL_ANGLES_COLUMN,
    WHEEL_SPEEDS_COLUMN,
    BalancerPlantState,
)
from irl_control.plants.balancer.tables import MADGWICK_ORIENTATION, NO_ORIENTATION, STEPPER_DRIVE
from irl_control.plants.imu import sample_imu
from irl_control.plants.madgwick import step_madgwick_filter
from irl_control.plants.noise import draw_approximate_normal
from irl_control.plants.timing import DELAY_LINE_LENGTH, read_delay_line
from irl_control.rotations import (
    conjugate_quaternion,
    multiply_quaternions,
    quaternion_from_euler,
    rotate_vector,
)
from irl_control.signals import BalancerMeasurement, Quaternion, Vector


@jit_inline
def _compute_imu_motion(state: BalancerPlantState) -> tuple[Quaternion, Vector]:
    """Return the true orientation and rates of the IMU, which is on the flexible part."""
    orientation, rates_flu = to_quaternion(state.orientation), to_vector(state.rates_flu)
    if not state.mode.inertia:
        return orientation, rates_flu
    angle, rate = get_deflection(state)
    imu_to_body = (math.cos(0.5 * angle), 0.0, math.sin(0.5 * angle), 0.0)
    x, y, z = rotate_vector(conjugate_quaternion(imu_to_body), rates_flu)
    return multiply_quaternions(orientation, imu_to_body), (x, y + rate, z)


@jit_inline
def _write_delay_line(
    state: BalancerPlantState, row: int, orientation: Quaternion, rates_flu: Vector
) -> None:
    """Store the true signals in `row`. An encoder measures the rotor, or counts the steps."""
    signals = state.sensor_delay_line[row % DELAY_LINE_LENGTH]
    store_values(signals[ORIENTATION_COLUMN:], orientation)
    store_values(signals[RATES_COLUMN:], rates_flu)
    store_values(signals[SPECIFIC_FORCE_COLUMN:], to_vector(state.accelerometer.filtered_flu))
    for side in range(2):
        motor = state.motors[side]
        angle = state.wheel_angles[side] + motor.backlash_angle
        speed = state.wheel_speeds[side] + motor.backlash_speed
        if state.vehicle.motor_drive == STEPPER_DRIVE:
            angle, speed = motor.step_angle, motor.step_speed
        signals[WHEEL_ANGLES_COLUMN + side], signals[WHEEL_SPEEDS_COLUMN + side] = angle, speed


@jit_inline
def _read_delayed(state: BalancerPlantState, column: int) -> float:
    delay_periods = state.conditions.delay * state.conditions.rate
    row, older_fraction = state.step_count - int(delay_periods), delay_periods - int(delay_periods)
    return read_delay_line(state.sensor_delay_line, row, older_fraction, column)


@jit_inline
def _read_delayed_vector(state: BalancerPlantState, column: int) -> Vector:
    return (
        _read_delayed(state, column),
        _read_delayed(state, column + 1),
        _read_delayed(state, column + 2),
    )


@jit_inline
def _sample_inertial_sensors(state: BalancerPlantState) -> None:
    conditions, accelerometer = state.conditions, state.accelerometer
    x, y, z = _read_delayed_vector(state, ORIENTATION_COLUMN + 1)
    orientation = (_read_delayed(state, ORIENTATION_COLUMN), x, y, z)
    rates_flu = _read_delayed_vector(state, RATES_COLUMN)
    sample_imu(state.imu, conditions, state.noise, orientation, rates_flu)
    specific_force_flu = _read_delayed_vector(state, SPECIFIC_FORCE_COLUMN)
    for axis in range(3):
        error = conditions.imu_accelerometer_noise * draw_approximate_normal(accelerometer.noise)
        error += conditions.imu_accelerometer_bias[axis]
        accelerometer.measured_flu[axis] = specific_force_flu[axis] + error
    if conditions.imu_orientation == MADGWICK_ORIENTATION:
        orientation = step_madgwick_filter(
            to_quaternion(state.madgwick_orientation),
            to_vector(state.imu.rates),
            to_vector(accelerometer.measured_flu),
            conditions.imu_madgwick_gain,
            1.0 / conditions.rate,
        )
        store_values(state.madgwick_orientation, orientation)
        store_values(state.imu.orientation, orientation)
    elif conditions.imu_orientation == NO_ORIENTATION:
        store_values(state.imu.orientation, (math.nan, math.nan, math.nan, math.nan))


@jit_inline
def _sample_encoders(state: BalancerPlantState) -> None:
    angle_per_count = math.tau / state.vehicle.encoder_counts
    sample_rate = state.conditions.rate / state.conditions.joint_states_divisor
    for side in range(2):
        angle = _read_delayed(state, WHEEL_ANGLES_COLUMN + side)
        speed = _read_delayed(state, WHEEL_SPEEDS_COLUMN + side)
        if state.conditions.encoder_steps:
            angle = angle_per_count * np.rint(angle / angle_per_count)
            speed = (angle - state.measured_wheel_angles[side]) * sample_rate
        state.measured_wheel_angles[side], state.measured_wheel_speeds[side] = angle, speed


@jit
def _sample_sensors(state: BalancerPlantState) -> None:
    _sample_inertial_sensors(state)
    wheel_age_in_periods = state.step_count % state.conditions.joint_states_divisor
    state.wheel_sample_age = wheel_age_in_periods / state.conditions.rate
    if not wheel_age_in_periods:
        _sample_encoders(state)


@jit
def reset_sensors(state: BalancerPlantState) -> None:
    """Take the first sample of a robot that has been at rest, with its filters converged."""
    reset_accelerometer(state)
    bias = to_vector(state.conditions.imu_accelerometer_bias)
    x, y, z = add_scaled(to_vector(state.accelerometer.filtered_flu), bias, 1.0)
    roll, pitch = math.atan2(y, z), math.atan2(-x, math.hypot(y, z))
    store_values(state.madgwick_orientation, quaternion_from_euler(roll, pitch, 0.0))
    for row in range(DELAY_LINE_LENGTH):
        _write_delay_line(state, row, to_quaternion(state.orientation), to_vector(state.rates_flu))
    _sample_sensors(state)


@jit
def step_sensors(state: BalancerPlantState) -> None:
    """Take the sample with the index `step_count`."""
    orientation, rates_flu = _compute_imu_motion(state)
    step_accelerometer(state, orientation, rates_flu)
    _write_delay_line(state, state.step_count, orientation, rates_flu)
    _sample_sensors(state)


@jit_inline
def get_measurement(state: BalancerPlantState) -> BalancerMeasurement:
    """Return the current measurement, with noise and delay."""
    specific_force_flu = (math.nan, math.nan, math.nan)
    if state.conditions.imu_accelerometer:
        specific_force_flu = to_vector(state.accelerometer.measured_flu)
    return BalancerMeasurement(
        to_quaternion(state.imu.orientation),
        to_vector(state.imu.rates),
        (state.measured_wheel_angles[0], state.measured_wheel_angles[1]),
        (state.measured_wheel_speeds[0], state.measured_wheel_speeds[1]),
        specific_force_flu,
        state.wheel_sample_age if state.conditions.joint_states_age_known else math.nan,
    )
