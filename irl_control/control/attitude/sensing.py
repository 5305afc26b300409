"""Validates each sample of the aircraft, and updates the `FlightData` that the laws read."""

from irl_control.arithmetic import GRAVITY, clamp_magnitude, store_values, to_vector
from irl_control.control.attitude.adaptive.attitude_filter import start_attitude_filter
from irl_control.control.attitude.adaptive.identification import start_identification
from irl_control.control.attitude.airspeed import (
    MIN_FLIGHT_SPEED,
    check_pitot,
    estimate_airspeed,
    get_pitot_speed,
)
from irl_control.control.attitude.dispatch import is_learning_law
from irl_control.control.attitude.flight import YAW
from irl_control.control.attitude.flight_state import update_flight_state
from irl_control.control.attitude.reversal import detect_reversal
from irl_control.control.attitude.state import AttitudeRecord
from irl_control.control.filters import step_low_pass
from irl_control.control.status import IMU_FROZEN, ON_GROUND
from irl_control.control.supervisor import restore_trusted_weights
from irl_control.estimation.imu_monitor import check_imu, restart_imu_monitor
from irl_control.jit import copy_record, jit, jit_inline
from irl_control.rotations import euler_from_quaternion, normalize_quaternion, wrap_angle
from irl_control.signals import AircraftMeasurement

TRIM_BANDWIDTH = 0.5  # rad/s; slower than a manoeuvre


@jit_inline
def detect_imu_fault(record: AttitudeRecord, measurement: AircraftMeasurement, dt: float) -> int:
    """Return the IMU monitor's status bits. On a fault, undo the learning from faulty samples."""
    monitor = record.imu_monitor
    if record.is_estimator_reset_pending and record.is_running:
        restart_imu_monitor(monitor)
    fault = check_imu(monitor, measurement.orientation_frd_to_ned, measurement.rates_frd, dt)
    has_repetition = monitor.orientation.hold_time > 0.0 or monitor.gyro.hold_time > 0.0
    if has_repetition and not record.has_imu_repetition:
        copy_record(record.weights_before_repetition, record.weights)
    record.has_imu_repetition = has_repetition
    if fault == IMU_FROZEN and record.is_running:
        copy_record(record.weights, record.weights_before_repetition)
    elif fault and record.is_running and record.flight_state.is_airborne:
        _discard_recent_learning(record)
    return fault


@jit_inline
def store_imu_sample(record: AttitudeRecord, measurement: AircraftMeasurement) -> None:
    """Store a valid sample. After an estimator reset, shift the reference by the attitude jump."""
    flight, last_attitude = record.flight, to_vector(record.flight.attitude)
    orientation = normalize_quaternion(measurement.orientation_frd_to_ned)
    store_values(flight.orientation_frd_to_ned, orientation)
    store_values(flight.attitude, euler_from_quaternion(orientation))
    store_values(flight.rates_frd, measurement.rates_frd)
    flight.load_factor = clamp_magnitude(-measurement.specific_force_frd[2] / GRAVITY, 16.0)
    if record.is_estimator_reset_pending:
        for axis in range(3):
            jump = flight.attitude[axis] - last_attitude[axis]
            flight.reference[axis] = wrap_angle(flight.reference[axis] + jump)
        record.held_yaw = wrap_angle(record.held_yaw + flight.attitude[YAW] - last_attitude[YAW])
        start_attitude_filter(record.self_tuning.attitude_filter, flight)
        record.self_tuning.plan.is_started = record.is_estimator_reset_pending = False


@jit_inline
def update_flight_estimates(record: AttitudeRecord, measurement: AircraftMeasurement) -> int:
    """Update the flight state, airspeed, reversal detector and trim, and return status bits."""
    flight, settings, was_airborne = record.flight, record.settings, record.flight_state.is_airborne
    check_pitot(record.airspeed, settings, measurement.dynamic_pressure, flight.dt)
    update_flight_state(record, measurement)
    status, is_airborne = estimate_airspeed(record), record.flight_state.is_airborne
    is_in_control = record.is_running and not record.pilot_override
    if is_in_control and (is_airborne or get_pitot_speed(record.airspeed) >= MIN_FLIGHT_SPEED):
        detect_reversal(record.reversal, settings, flight)
    if is_in_control and was_airborne and (record.reversal.is_reversed or not is_airborne):
        _discard_recent_learning(record)
    _track_unconfirmed_learning(record)
    _update_trim(record)
    return status if is_airborne else status | ON_GROUND


@jit_inline
def _track_unconfirmed_learning(record: AttitudeRecord) -> None:
    """Undo the learning from an undecided flight state, if the aircraft was on the ground.

    Learning cannot wait for the decision: the delay is identified in the first second of a flight.
    """
    is_unconfirmed = not (record.flight_state.is_airborne or record.flight.is_learning_inhibited)
    if is_unconfirmed and not record.is_learning_unconfirmed:
        copy_record(record.weights_before_flight, record.weights)
    elif record.is_learning_unconfirmed and record.flight_state.is_airborne:
        # The probe excites only one frequency, so the uncertainty after it is too low.
        for index, uncertainty in enumerate(record.weights_before_flight.uncertainty):
            record.weights.uncertainty[index] = uncertainty
        start_identification(record.self_tuning.identification, record.weights, record.flight)
    elif record.is_learning_unconfirmed and not is_unconfirmed:
        copy_record(record.weights, record.weights_before_flight)
        record.is_law_started = False
    record.is_learning_unconfirmed = is_unconfirmed


@jit_inline
def _update_trim(record: AttitudeRecord) -> None:
    """Track the trim, so that a law that restarts in flight starts from it and not from neutral."""
    flight, trim = record.flight, record.trim
    for surface in range(3):
        if record.pilot_override or not record.flight_state.is_airborne:
            trim[surface] = 0.0
        elif record.is_running:
            deflection = flight.surfaces[surface]
            trim[surface] = step_low_pass(trim[surface], deflection, TRIM_BANDWIDTH, flight.dt)
        else:
            flight.surfaces[surface] = clamp_magnitude(
                trim[surface], record.settings.airframe_surface_limit
            )


@jit
def _discard_recent_learning(record: AttitudeRecord) -> None:
    """Restore the supervisor's trusted weights, which predate a fault that took time to detect."""
    if is_learning_law(record.settings) and record.settings.learning_enabled:
        restore_trusted_weights(record.supervisor, record.weights)
        record.is_law_started = False
