"""The aircraft's sensors: what happens to the true state before it is sampled, and the samples."""

import math

import numpy as np

from irl_control.arithmetic import add_scaled, store_values, to_quaternion, to_vector
from irl_control.configuration.parameters import Values
from irl_control.jit import jit, jit_inline
from irl_control.plants.aircraft.attitude_estimator import (
    rotate_body,
    step_attitude_lag,
    step_estimator,
)
from irl_control.plants.aircraft.coefficients import get_moment_coefficients
from irl_control.plants.aircraft.gyro_dynamics import (
    FILTER_OUTPUT,
    MODE_ANGLE,
    MODE_RATE,
    compute_transition,
    step_gyro_axis,
)
from irl_control.plants.aircraft.servos import apply_surface_faults
from irl_control.plants.aircraft.state import AircraftPlantState
from irl_control.plants.aircraft.vibration import add_vibration, advance_shaft
from irl_control.plants.imu import sample_imu
from irl_control.plants.noise import draw_approximate_normal
from irl_control.plants.timing import TIME_TOLERANCE, compute_lag_coefficients
from irl_control.rotations import normalize_quaternion
from irl_control.signals import SURFACE_NAMES, Quaternion, Vector


def _compute_effectiveness_per_pascal(vehicle: Values) -> np.ndarray:
    """Return each axis' angular acceleration per rad of its own surface and per Pa, 1/(s² Pa)."""
    jx, jy, jz, jxz = vehicle["inertia"]
    lengths = np.array([[vehicle["span"]], [vehicle["chord"]], [vehicle["span"]]])
    moments = vehicle["wing_area"] * lengths * get_moment_coefficients(vehicle, SURFACE_NAMES)
    return np.linalg.solve([[jx, 0.0, -jxz], [0.0, jy, 0.0], [-jxz, 0.0, jz]], moments).diagonal()


def configure_imu_dynamics(
    sensors: np.ndarray, vehicle: Values, conditions: Values, dt: float
) -> None:
    """Set the constant coefficients of a `SensorState` for substeps of `dt` s."""
    cutoff, lag = conditions["imu.gyro_cutoff_hz"], conditions["imu.attitude_lag"]
    frequencies = conditions["mode.frequency_hz"]
    if not (cutoff or lag or any(frequencies) or conditions["imu.estimator_gain"]):
        return
    sensors["has_imu_dynamics"] = True
    sensors["attitude_lag"]["coefficients"] = compute_lag_coefficients(lag, dt)
    effectiveness = _compute_effectiveness_per_pascal(vehicle)
    sensors["gyro_axes"]["forcing_gain"] = effectiveness * conditions["mode.residue"]
    sensors["gyro_axes"]["transition"] = [
        compute_transition(frequency, conditions["mode.damping"], cutoff, dt)
        for frequency in frequencies
    ]


@jit_inline
def _get_dynamic_pressure(state: AircraftPlantState) -> float:
    return 0.5 * state.vehicle.air_density * state.airspeed**2


@jit
def reset_sensors(state: AircraftPlantState) -> None:
    """Put every filter in equilibrium with the true state."""
    sensors, orientation = state.sensors, to_quaternion(state.orientation)
    for index in range(3):
        axis, rate = sensors.gyro_axes[index], state.rates_frd[index]
        axis.rigid_rate = axis.state[FILTER_OUTPUT] = sensors.rates_frd[index] = rate
    store_values(sensors.orientation, orientation)
    store_values(sensors.estimator.orientation, orientation)
    store_values(sensors.attitude_lag.previous_input, orientation)
    store_values(sensors.attitude_lag.output, orientation)
    sensors.lagged_pressure = sensors.previous_pressure = _get_dynamic_pressure(state)
    sensors.pitot_sample_index = -1


@jit_inline
def _step_gyro(state: AircraftPlantState) -> None:
    """Advance the modes and the gyro's filter, and update `sensors.rates_frd`."""
    for index in range(3):
        axis = state.sensors.gyro_axes[index]
        gain = axis.forcing_gain * _get_dynamic_pressure(state)
        # The line with the substep's mean and final deflection. The mode is at rest in trim.
        mean = state.effective_surfaces[index] - state.trim[index]
        end = apply_surface_faults(state, index, state.surfaces[index]) - state.trim[index]
        step_gyro_axis(axis, (gain * (2.0 * mean - end), gain * end), state.rates_frd[index])
        if state.conditions.imu_gyro_cutoff_hz:
            state.sensors.rates_frd[index] = axis.state[FILTER_OUTPUT]
        else:
            state.sensors.rates_frd[index] = axis.rigid_rate + axis.state[MODE_RATE]


@jit_inline
def _estimate_orientation(state: AircraftPlantState, previous_rates_frd: Vector) -> Quaternion:
    """Advance the estimator. It integrates before sampling, so the vibration averages out."""
    sensors = state.sensors
    gyro_frd = add_scaled(to_vector(sensors.gyro_error), previous_rates_frd, 0.5)
    pressure = max(state.measured_dynamic_pressure, 0.0)
    step_estimator(
        sensors.estimator,
        add_scaled(gyro_frd, to_vector(sensors.rates_frd), 0.5),
        add_scaled(to_vector(state.specific_force_frd), to_vector(sensors.force_error), 1.0),
        math.sqrt(2.0 * pressure / state.vehicle.air_density),
        state.conditions.imu_estimator_gain,
        state.substep_dt,
    )
    return to_quaternion(sensors.estimator.orientation)


@jit
def _step_imu_dynamics(state: AircraftPlantState) -> None:
    sensors, axes = state.sensors, state.sensors.gyro_axes
    previous_rates_frd = to_vector(sensors.rates_frd)
    _step_gyro(state)
    if state.conditions.imu_estimator_gain:
        orientation = _estimate_orientation(state, previous_rates_frd)
    else:
        angles = (axes[0].state[MODE_ANGLE], axes[1].state[MODE_ANGLE], axes[2].state[MODE_ANGLE])
        orientation = rotate_body(to_quaternion(state.orientation), angles)
    if state.conditions.imu_attitude_lag:
        step_attitude_lag(sensors.attitude_lag, orientation)
        orientation = normalize_quaternion(to_quaternion(sensors.attitude_lag.output))
    store_values(sensors.orientation, orientation)


@jit_inline
def advance_sensors(state: AircraftPlantState) -> None:
    """Advance the IMU's continuous dynamics over the substep that has just been integrated."""
    if state.sensors.has_imu_dynamics:
        _step_imu_dynamics(state)
    if state.conditions.vibration_amplitude_deg_s:
        advance_shaft(state)


@jit_inline
def _is_in_gap(state: AircraftPlantState, sample_index: int) -> bool:
    """Return whether the sample is in the last `imu.gap_duration` of an `imu.gap_period`."""
    conditions = state.conditions
    phase = (sample_index / conditions.rate + TIME_TOLERANCE) % conditions.imu_gap_period
    return phase >= conditions.imu_gap_period - conditions.imu_gap_duration


@jit_inline
def sample_inertial_sensors(state: AircraftPlantState, sample_index: int) -> None:
    """Write `imu` and `measured_specific_force_frd`. What is absent is NaN."""
    conditions, sensors = state.conditions, state.sensors
    orientation, rates_frd = to_quaternion(state.orientation), to_vector(state.rates_frd)
    if sensors.has_imu_dynamics:
        orientation, rates_frd = to_quaternion(sensors.orientation), to_vector(sensors.rates_frd)
    sample_imu(state.imu, conditions, state.noise, orientation, rates_frd)
    for axis in range(3):
        sensors.gyro_error[axis] = state.imu.rates[axis] - rates_frd[axis]
        error = conditions.imu_accelerometer_noise * draw_approximate_normal(sensors.noise)
        sensors.force_error[axis] = error
        state.measured_specific_force_frd[axis] = state.specific_force_frd[axis] + error
    if conditions.vibration_amplitude_deg_s:
        add_vibration(state)
    is_in_gap = conditions.imu_gap_duration > 0.0 and _is_in_gap(state, sample_index)
    if is_in_gap:
        store_values(state.imu.orientation, (np.nan, np.nan, np.nan, np.nan))
        store_values(state.imu.rates, (np.nan, np.nan, np.nan))
    if is_in_gap or not conditions.imu_accelerometer:
        store_values(state.measured_specific_force_frd, (np.nan, np.nan, np.nan))


@jit_inline
def sample_pitot(state: AircraftPlantState, sample_index: int, white_noise: float) -> None:
    """Advance the pitot's lag, and update `measured_dynamic_pressure` if a sample is due."""
    conditions, sensors = state.conditions, state.sensors
    start, end = sensors.previous_pressure, _get_dynamic_pressure(state)
    pressure = end
    if conditions.pitot_lag:  # exact for a pressure that is linear within the period
        lag, pressure = sensors.pitot_lag, sensors.lagged_pressure
        pressure += lag.end_fraction * (start - pressure) + lag.mean_fraction * (end - start)
    sensors.lagged_pressure, sensors.previous_pressure = pressure, end
    if conditions.pitot_rate:
        index = int((sample_index / conditions.rate + TIME_TOLERANCE) * conditions.pitot_rate)
        if index == sensors.pitot_sample_index:
            return
        sensors.pitot_sample_index = index
    state.measured_dynamic_pressure = pressure + conditions.pitot_noise * white_noise
