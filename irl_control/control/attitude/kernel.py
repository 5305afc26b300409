"""One step of the attitude controller: the input checks, failsafes and limits around any law."""

import math

from irl_control.arithmetic import clamp_magnitude, store_values, to_vector
from irl_control.configuration.parameters import IMPORT_PATH_INDEX
from irl_control.control.attitude.airspeed import step_throttle_loop
from irl_control.control.attitude.dispatch import (
    get_supervised_signals,
    handle_instability,
    is_learning_law,
    report_law,
    start_law,
    step_law,
)
from irl_control.control.attitude.flight import PITCH, ROLL, YAW, ZERO_VECTOR
from irl_control.control.attitude.laws.user import THROTTLE_INDEX
from irl_control.control.attitude.piloted.learning import (
    has_model,
    interrupt_piloted_learning,
    step_piloted_learning,
)
from irl_control.control.attitude.reference import advance_reference, start_reference
from irl_control.control.attitude.response_probe import add_probe_signal
from irl_control.control.attitude.sensing import (
    detect_imu_fault,
    store_imu_sample,
    update_flight_estimates,
)
from irl_control.control.attitude.state import AttitudeRecord
from irl_control.control.attitude.surface_limits import limit_surfaces
from irl_control.control.filters import limit_slew_rate, step_low_pass
from irl_control.control.generator import NONE, generate_test_signal
from irl_control.control.status import (
    AIRFRAME_UNKNOWN,
    CONTROL_REVERSED,
    EMERGENCY_STOP,
    LAW_FAULT,
    LEARNING_PAUSED,
    SATURATED,
    SENSOR_INVALID,
    SENSOR_STALE,
    SETPOINT_STALE,
)
from irl_control.control.supervisor import (
    get_learning_rate_scale,
    get_supervisor_status,
    restore_trusted_weights,
    step_supervisor,
)
from irl_control.jit import jit, jit_inline
from irl_control.rotations import wrap_angle
from irl_control.signals import AircraftCommand, AircraftMeasurement, AircraftReference, Vector

MAX_GYRO_RATE = 35.0  # rad/s, the range of a 2000°/s gyro
PERIOD_RANGE = (1e-5, 0.05)  # s, of samples
MAX_GAP = 0.25  # s; after a longer gap the law restarts
GAP_RATIO, GAP_MARGIN = (
    2.5,
    0.01,
)  # an interval is a gap above this × the mean period, plus this in s
PERIOD_ALPHA = 0.05  # weight of each interval in the mean period
BLEND_BANDWIDTH = 4.0  # rad/s at which a change of settings takes effect
SATURATION_TOLERANCE = 1e-6  # rad
LAW_SKIPPED = -1  # a failsafe has already set this step's command and status
_YAW_MODE_HOLD = 1  # index of "hold" among the choices of `yaw_mode`


@jit
def step(
    record: AttitudeRecord, measurement: AircraftMeasurement, setpoint: AircraftReference, dt: float
) -> AircraftCommand:
    """Return a finite command within the limits, for any input. `dt` is in seconds."""
    return complete_step(record, prepare_step(record, measurement, setpoint, dt))


@jit
def prepare_step(
    record: AttitudeRecord, measurement: AircraftMeasurement, setpoint: AircraftReference, dt: float
) -> int:
    """Validate the sample and run the failsafes. Return status bits, or `LAW_SKIPPED`."""
    flight = record.flight
    dt = dt if 0.0 < dt < math.inf else flight.mean_period
    record.sample_age += dt
    is_valid = _is_imu_sample_valid(measurement)
    imu_fault = detect_imu_fault(record, measurement, dt)
    stop_status = imu_fault | SENSOR_STALE if imu_fault else 0
    stop_status |= record.input_fault | EMERGENCY_STOP * record.emergency_stop
    stop_status |= CONTROL_REVERSED * record.reversal.is_reversed
    stop_status |= LAW_FAULT * record.user_law.has_failed
    # Without a model nothing may move the surfaces, but a pilot's flight can supply one.
    model_status = 0 if has_model(flight) else AIRFRAME_UNKNOWN
    stop_status |= 0 if record.pilot_override else model_status
    if stop_status or not is_valid:
        if stop_status:
            interrupt_piloted_learning(record, imu_fault != 0)
        if stop_status or record.sample_age > PERIOD_RANGE[1]:
            record.flight_state.unobserved_time += dt
        if is_valid:
            record.sample_age = 0.0
        _apply_failsafe(record, is_valid, stop_status)
        record.status |= model_status
        return LAW_SKIPPED

    elapsed_time, record.sample_age = record.sample_age, 0.0
    record.is_law_started &= elapsed_time <= MAX_GAP
    max_dt = MAX_GAP if record.is_law_started else PERIOD_RANGE[1]
    flight.dt = min(max(elapsed_time, PERIOD_RANGE[0]), max_dt)
    max_period = GAP_RATIO * flight.mean_period + GAP_MARGIN
    flight.is_after_gap = record.is_law_started and flight.dt > max_period
    if elapsed_time > PERIOD_RANGE[1]:
        record.flight_state.unobserved_time += dt
    elif record.is_running:
        flight.mean_period += PERIOD_ALPHA * (flight.dt - flight.mean_period)
    store_imu_sample(record, measurement)
    status = update_flight_estimates(record, measurement)
    step_piloted_learning(record, measurement.applied_surfaces)
    status |= _update_setpoint(record, setpoint)
    if has_model(flight):
        return status
    store_values(flight.surfaces, ZERO_VECTOR)
    record.throttle = 0.0
    record.status = status | AIRFRAME_UNKNOWN | LEARNING_PAUSED * (not record.piloted.is_learning)
    _write_signals(record)
    return LAW_SKIPPED


@jit
def complete_step(record: AttitudeRecord, status: int) -> AircraftCommand:
    """Run the selected law unless `status` is `LAW_SKIPPED`, and return the command."""
    flight, settings = record.flight, record.settings
    if status == LAW_SKIPPED:
        return _get_command(record)
    if record.user_law.has_failed:
        _apply_failsafe(record, True, LAW_FAULT)
        return _get_command(record)

    force_update = record.is_blend_pending or not record.is_law_started
    if not record.is_law_started:
        flight.law_status, flight.is_after_gap = 0, False
        start_law(record)
        record.is_law_started = True
    learning_rate_scale = (
        get_learning_rate_scale(record.supervisor, settings) if is_learning_law(settings) else 0.0
    )
    is_input_unknown = record.pilot_override and not record.piloted.is_learning
    if learning_rate_scale > 0.0 and (
        flight.is_learning_inhibited or _is_saturation_pausing(record) or is_input_unknown
    ):
        learning_rate_scale, status = 0.0, status | LEARNING_PAUSED
    flight.has_excessive_update = False
    surfaces = step_law(record, learning_rate_scale, force_update)
    # Diverged weights can invert the aircraft before any oscillation is detectable.
    is_output_valid = math.isfinite(surfaces[0] + surfaces[1] + surfaces[2])
    is_output_valid &= not (flight.has_excessive_update and settings.supervisor_enabled)
    if is_output_valid:
        throttle = step_throttle_loop(record)
        if settings.controller == IMPORT_PATH_INDEX and record.flight_state.is_airborne:
            throttle = record.user_law.command[THROTTLE_INDEX]
        _store_command(record, surfaces, throttle)
        _write_signals(record)
    else:
        record.is_law_started = False
    is_open_loop = flight.is_on_ground or record.pilot_override
    if is_learning_law(settings) and not (is_output_valid and is_open_loop):
        _supervise_learning(record, is_output_valid)
    status |= get_supervisor_status(record.supervisor) | flight.law_status
    record.status = status | SATURATED * flight.is_saturated
    return _get_command(record)


@jit_inline
def _is_saturation_pausing(record: AttitudeRecord) -> bool:
    """Return whether a saturated surface pauses learning.

    A rudder that is stuck or too weak stays saturated, which the default profile models exactly.
    """
    aileron, elevator, rudder = to_vector(record.flight.surfaces)
    limit = record.settings.airframe_surface_limit - SATURATION_TOLERANCE
    is_only_rudder = abs(rudder) > limit > max(abs(aileron), abs(elevator))
    return record.flight.is_saturated and (record.settings.profile != 0 or not is_only_rudder)


@jit_inline
def _is_imu_sample_valid(measurement: AircraftMeasurement) -> bool:
    w, x, y, z = measurement.orientation_frd_to_ned
    p, q, r = measurement.rates_frd
    is_in_range = abs(p) <= MAX_GYRO_RATE and abs(q) <= MAX_GYRO_RATE and abs(r) <= MAX_GYRO_RATE
    return is_in_range and 1e-12 < w * w + x * x + y * y + z * z < 1e12


@jit_inline
def _get_command(record: AttitudeRecord) -> AircraftCommand:
    settings, surfaces = record.settings, to_vector(record.flight.surfaces)
    surfaces = limit_surfaces(surfaces, settings.airframe_mixer, settings.airframe_surface_limit)
    return AircraftCommand(surfaces[0], surfaces[1], surfaces[2], record.throttle)


@jit
def _apply_failsafe(record: AttitudeRecord, is_sample_valid: bool, stop_status: int) -> None:
    """Hold the last command through a short gap, or set the safe output, which is all zero."""
    is_stale = record.sample_age >= record.settings.failsafe_sensor_timeout
    record.status = stop_status
    if not is_sample_valid:
        record.status |= SENSOR_STALE if is_stale else SENSOR_INVALID
    if is_stale or stop_status:
        store_values(record.flight.surfaces, ZERO_VECTOR)
        store_values(record.blend_offset, (0.0, 0.0, 0.0, 0.0))
        record.throttle = 0.0
        record.is_running = record.is_law_started = False
        record.is_blend_pending = record.flight.is_saturated = False
    if is_learning_law(record.settings) and record.settings.learning_enabled:
        record.status |= LEARNING_PAUSED


@jit
def _update_setpoint(record: AttitudeRecord, setpoint: AircraftReference) -> int:
    """Advance the setpoint filter and set its next input. Return `SETPOINT_STALE` or 0."""
    flight, settings = record.flight, record.settings
    if record.is_running:
        advance_reference(flight, settings.reference_bandwidth)
    flight.is_yaw_held = settings.yaw_mode == _YAW_MODE_HOLD
    for axis in range(3):
        if not record.is_running or (axis == YAW and not flight.is_yaw_held):
            start_reference(flight, axis)
    record.is_running = True

    roll, pitch, yaw = setpoint
    is_stale = not math.isfinite(roll + pitch + (yaw if flight.is_yaw_held else 0.0))
    if is_stale:
        roll, pitch, yaw = 0.0, settings.failsafe_pitch, record.held_yaw
    elif not flight.is_yaw_held:
        yaw = flight.attitude[YAW]
    if not is_stale or not flight.is_yaw_held or not record.is_law_started:
        record.held_yaw = flight.attitude[YAW]
    store_values(flight.setpoint, (roll, pitch, record.held_yaw if is_stale else yaw))
    if settings.generator_waveform != NONE and not is_stale:
        flight.setpoint[settings.generator_axis] += generate_test_signal(
            settings, record.generator_time
        )
        record.generator_time += flight.dt
    flight.setpoint[ROLL] = clamp_magnitude(flight.setpoint[ROLL], settings.max_roll)
    flight.setpoint[PITCH] = clamp_magnitude(flight.setpoint[PITCH], settings.max_pitch)
    flight.setpoint[YAW] = wrap_angle(flight.setpoint[YAW])
    return SETPOINT_STALE if is_stale else 0


@jit
def _store_command(record: AttitudeRecord, surfaces: Vector, throttle: float) -> None:
    """Add the probe signal, make a change of settings bumpless, and apply the limits."""
    flight, limit = record.flight, record.settings.airframe_surface_limit
    probe, offset = record.flight_state.probe, record.blend_offset
    for index in range(4):
        is_surface = index < THROTTLE_INDEX
        desired = throttle
        if is_surface:
            desired = add_probe_signal(probe, index, clamp_magnitude(surfaces[index], limit), limit)
        if not is_surface and not record.flight_state.is_airborne:
            offset[index] = 0.0
        elif record.is_blend_pending:
            offset[index] = (flight.surfaces[index] if is_surface else record.throttle) - desired
        elif offset[index]:
            # The constant rate brings the exponential decay to exactly zero.
            offset[index] = limit_slew_rate(
                step_low_pass(offset[index], 0.0, BLEND_BANDWIDTH, flight.dt), 0.0, 1e-3, flight.dt
            )
        if is_surface:
            flight.surfaces[index] = desired + offset[index]
        else:
            record.throttle = min(max(desired + offset[index], 0.0), 1.0)
    mixer = record.settings.airframe_mixer
    limited = limit_surfaces(to_vector(flight.surfaces), mixer, limit)
    store_values(flight.surfaces, limited)
    flight.is_saturated = limit_surfaces(limited, mixer, limit - SATURATION_TOLERANCE) != limited
    record.is_blend_pending = False


@jit
def _supervise_learning(record: AttitudeRecord, is_output_valid: bool) -> None:
    flight, limit = record.flight, record.settings.airframe_surface_limit
    error, (aileron, elevator, rudder) = get_supervised_signals(record)
    error = error if is_output_valid else math.nan
    commands = (aileron / limit, elevator / limit, rudder / limit)
    if step_supervisor(
        record.supervisor, record.settings, record.weights, error, commands, flight.dt
    ):
        if is_output_valid and handle_instability(record):
            record.supervisor.learning_rate_limit = 1.0  # it must learn again to recover
        else:
            restore_trusted_weights(record.supervisor, record.weights)
            record.is_law_started = False


@jit
def _write_signals(record: AttitudeRecord) -> None:
    signals, flight, weights = record.signals, record.flight, record.weights
    signals.roll, signals.pitch, signals.yaw = to_vector(flight.attitude)
    signals.target_roll, signals.target_pitch, signals.target_yaw = to_vector(flight.setpoint)
    reference = to_vector(flight.reference)
    signals.reference_roll, signals.reference_pitch, signals.reference_yaw = reference
    signals.airspeed = record.airspeed.estimate
    signals.servo_lag, signals.servo_delay = weights.servo[0], weights.servo[1]
    signals.roll_effectiveness = weights.derivatives[0, 0] / (flight.effectiveness[0, 0] or 1.0)
    signals.pitch_effectiveness = weights.derivatives[1, 1] / (flight.effectiveness[1, 1] or 1.0)
    signals.value = signals.bellman_error = signals.weight_norm = 0.0
    signals.gain_margin = signals.delay_margin = 0.0
    report_law(record)
