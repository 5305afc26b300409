"""One step of the balance controller: failsafes, the chosen law, steering and the supervisor."""

import math

from irl_control.arithmetic import clamp_magnitude
from irl_control.control.balance.dispatch import is_learning_law, start_law, step_law
from irl_control.control.balance.drive import advance_path, mix_wheel_commands, restart_path
from irl_control.control.balance.fall_detection import detect_fall
from irl_control.control.balance.faults import (
    detect_imu_fault,
    detect_motion_faults,
    get_fault_status,
    roll_back_weights,
)
from irl_control.control.balance.sample_timing import regularize_interval
from irl_control.control.balance.sensing import get_encoder_resolution, read_sample
from irl_control.control.balance.state import SPEED_AXIS, BalanceRecord
from irl_control.control.balance.wheel_command import compute_wheel_commands
from irl_control.control.controller import PROFILES
from irl_control.control.filters import step_low_pass
from irl_control.control.generator import generate_test_signal
from irl_control.control.status import (
    BLOCKED,
    EMERGENCY_STOP,
    LAW_FAULT,
    LEARNING_PAUSED,
    PICKED_UP,
    SATURATED,
    SENSOR_INVALID,
    SENSOR_STALE,
    SETPOINT_STALE,
)
from irl_control.control.supervisor import (
    get_learning_rate_scale,
    get_supervisor_status,
    step_supervisor,
)
from irl_control.estimation.imu_monitor import restart_imu_monitor
from irl_control.estimation.tilt_filter import correct_orientation, predict_orientation
from irl_control.jit import jit, jit_inline
from irl_control.signals import BalancerCommand, BalancerMeasurement, BalancerReference

MIN_DT = 1e-5  # s; a sample that follows sooner is ignored
MAX_DT = 0.05  # s; limit on the `dt` that a law gets after a gap
INITIAL_DT = 0.001  # s; the `dt` of a law's first step, so that it does not integrate the gap
BLEND_BANDWIDTH = 15.0  # rad/s at which the command offset of a live change decays
DEFAULT_PROFILE = PROFILES.index("default")
DIVERGED_TILT = 0.6  # rad; no law asks for this much lean


@jit
def step(
    record: BalanceRecord, measurement: BalancerMeasurement, setpoint: BalancerReference, dt: float
) -> BalancerCommand:
    """Return finite torques within the limit, N m, for any input. `dt` is in seconds."""
    status, has_sample, runs_law, dt = prepare_step(record, measurement, setpoint, dt)
    return complete_step(record, status, has_sample, runs_law, dt)


@jit
def prepare_step(
    record: BalanceRecord, measurement: BalancerMeasurement, setpoint: BalancerReference, dt: float
) -> tuple[int, bool, bool, float]:
    """Check the sample and run the failsafes. Returns the arguments of `complete_step`."""
    has_sample = runs_law = False
    settings, motion, fall_detector = record.settings, record.motion, record.fall_detector
    if 0.0 < dt < MAX_DT:
        dt = regularize_interval(record.imu_timing, dt)
    is_dt_valid = MIN_DT <= dt < math.inf
    # A step whose time is unknown still counts towards the timeout, or a command could be held for
    # ever.
    record.time_since_sample += dt if is_dt_valid else 0.1 * settings.failsafe_sensor_timeout
    status = record.input_fault | EMERGENCY_STOP * record.emergency_stop
    if not (math.isfinite(setpoint[0]) and math.isfinite(setpoint[1])):
        status |= SETPOINT_STALE

    is_raw = not math.isfinite(measurement[0][0])
    measurement = _complete_orientation(record, measurement, is_raw, dt)
    imu_fault = detect_imu_fault(record, measurement, dt)
    if not motion.is_valid:
        fall_detector.rest_time = 0.0  # the robot may have moved meanwhile
    if imu_fault:
        status |= imu_fault
        motion.is_valid = False
    elif (is_dt_valid or not motion.is_valid) and read_sample(
        motion, settings, measurement, record.time_since_sample
    ):
        dt = min(record.time_since_sample, MAX_DT)
        record.time_since_sample = 0.0
        if is_raw and motion.wheel_timing.interval:
            _correct_tilt_filter(record)
        detect_fall(fall_detector, settings, motion, record.balance, record.is_running, dt)
        detect_motion_faults(record, measurement, dt)
        _update_target(record, setpoint, dt)
        if is_raw and record.is_running and _is_in_hand(record):
            # The filter has taken the wheels' spin for motion, and the robot is at rest now.
            record.tilt_filter.is_started = motion.is_valid = False
            restart_imu_monitor(record.imu_monitor)
        if (
            fall_detector.is_torque_cut
            and record.is_running
            and get_learning_rate_scale(record.supervisor, settings) > 0.0
        ):
            roll_back_weights(record)  # the samples of a fall or a lift are invalid for learning
        has_sample = True
        runs_law = not (
            fall_detector.is_torque_cut
            or record.emergency_stop
            or record.input_fault
            or record.user_law.has_failed
        )
    elif record.time_since_sample < settings.failsafe_sensor_timeout:
        status |= SENSOR_INVALID | LEARNING_PAUSED
    else:
        status |= SENSOR_STALE
        motion.is_valid = False
    return status, has_sample, runs_law, dt


@jit_inline
def _complete_orientation(
    record: BalanceRecord, sample: BalancerMeasurement, is_raw: bool, dt: float
) -> BalancerMeasurement:
    """Return `sample`, with the estimated orientation if it `is_raw`."""
    orientation, tilt_filter = sample[0], record.tilt_filter
    if is_raw:
        size = record.settings.robot_wheel_separation
        orientation = predict_orientation(tilt_filter, sample[1], sample[4], size, dt)
    else:
        tilt_filter.is_started = False
    return BalancerMeasurement(orientation, sample[1], sample[2], sample[3], sample[4], sample[5])


@jit_inline
def _is_in_hand(record: BalanceRecord) -> bool:
    return record.fall_detector.is_torque_cut and record.fall_detector.status == PICKED_UP


@jit_inline
def _correct_tilt_filter(record: BalanceRecord) -> None:
    motion = record.motion
    # The wheels of a robot in a hand say nothing about its speed.
    speed = 0.0 if _is_in_hand(record) else motion.speed
    count_length = record.settings.robot_wheel_radius * get_encoder_resolution(motion)
    interval = min(motion.wheel_timing.interval, MAX_DT)
    correct_orientation(record.tilt_filter, speed, count_length, interval)


@jit
def complete_step(
    record: BalanceRecord, status: int, has_sample: bool, runs_law: bool, dt: float
) -> BalancerCommand:
    """Run the selected law if `runs_law`, and return the torques, N m."""
    settings, fall_detector = record.settings, record.fall_detector
    if record.user_law.has_failed:
        status |= LAW_FAULT
    if has_sample:
        if runs_law and not record.user_law.has_failed:
            status |= _run_law(record, dt)
        else:
            _cut_torque(record)
        _write_signals(record)
    if status & (SENSOR_STALE | EMERGENCY_STOP) or record.input_fault:
        _cut_torque(record)

    status |= (
        fall_detector.status | get_fault_status(record) | get_supervisor_status(record.supervisor)
    )
    record.status = status if record.is_running else status | LEARNING_PAUSED
    left, right = compute_wheel_commands(
        record.wheel_command,
        settings,
        record.motion,
        mix_wheel_commands(record.balance, record.steering),
        record.is_running,
        dt if has_sample else 0.0,
    )
    return BalancerCommand(left, right)


@jit_inline
def _cut_torque(record: BalanceRecord) -> None:
    record.balance = record.steering = record.balance_offset = record.steering_offset = 0.0
    record.is_running = record.is_blend_pending = False
    record.supervisor.report_time_remaining = 0.0
    restart_path(record.path, record.motion)


@jit_inline
def _update_target(record: BalanceRecord, setpoint: BalancerReference, dt: float) -> None:
    """Set the target speed and turn rate: zero without a usable command, plus the test signal."""
    settings, signals = record.settings, record.signals
    is_setpoint_valid = math.isfinite(setpoint[0]) and math.isfinite(setpoint[1])
    signals.target_speed = setpoint[0] if is_setpoint_valid else 0.0
    signals.target_turn_rate = setpoint[1] if is_setpoint_valid else 0.0
    if settings.generator_axis == SPEED_AXIS:
        signals.target_speed += generate_test_signal(settings, record.generator_time)
    else:
        signals.target_turn_rate += generate_test_signal(settings, record.generator_time)
    record.generator_time += dt
    record.setpoint_speed = signals.target_speed
    if get_fault_status(record):  # a robot that can still balance comes to a stop
        signals.target_speed = signals.target_turn_rate = 0.0


@jit
def _run_law(record: BalanceRecord, dt: float) -> int:
    """Set `balance` and `steering`, and return status bits."""
    settings, motion, path, signals = record.settings, record.motion, record.path, record.signals
    if not record.is_running:
        restart_path(path, motion)
        # After a short gap in the samples the robot is still under way.
        if not record.fall_detector.status:
            path.speed = clamp_magnitude(motion.speed, settings.limits_speed)
            path.turn_rate = clamp_magnitude(motion.turn_rate, settings.limits_turn_rate)
        dt = min(dt, INITIAL_DT)
    if not record.is_running or record.running_law_index != settings.controller:
        start_law(record)
    record.is_running, record.running_law_index = True, settings.controller
    advance_path(path, settings, motion, signals.target_speed, signals.target_turn_rate, dt)

    is_learning_paused = abs(record.balance) >= 1.0 or get_fault_status(record) != 0
    learning_rate_scale = (
        0.0 if is_learning_paused else get_learning_rate_scale(record.supervisor, settings)
    )
    signals.network_output, record.monitored_command = 0.0, record.balance
    record.fall_detector.is_held = record.fall_detector.is_rolling = False
    balance, steering = step_law(record, learning_rate_scale, dt)

    if is_learning_law(settings):
        _supervise_law(record, math.isfinite(balance), dt)
    if not math.isfinite(balance):
        record.is_running = False
        return 0

    balance = clamp_magnitude(balance, 1.0)
    record.balance_offset = step_low_pass(record.balance_offset, 0.0, BLEND_BANDWIDTH, dt)
    record.steering_offset = step_low_pass(record.steering_offset, 0.0, BLEND_BANDWIDTH, dt)
    if record.is_blend_pending:
        record.balance_offset = record.balance - balance
        record.steering_offset = record.steering - steering
        record.is_blend_pending = False
    record.balance = clamp_magnitude(balance + record.balance_offset, 1.0)
    record.steering = steering + record.steering_offset
    is_saturated = abs(record.balance) + abs(record.steering) >= 1.0
    is_blocked = path.blocked_direction != 0.0
    return SATURATED * is_saturated | LEARNING_PAUSED * is_learning_paused | BLOCKED * is_blocked


@jit_inline
def _supervise_law(record: BalanceRecord, is_output_valid: bool, dt: float) -> None:
    """On instability, the default law lowers its bandwidth and goes on learning.

    Its earlier weights may be the very guess that caused the instability.
    """
    settings, supervisor = record.settings, record.supervisor
    error = abs(record.motion.tilt) / DIVERGED_TILT if is_output_valid else math.nan
    commands = (record.monitored_command,)
    if not step_supervisor(supervisor, settings, record.weights, error, commands, dt):
        return
    if is_output_valid and settings.profile == DEFAULT_PROFILE:
        record.adaptive.is_oscillating, supervisor.learning_rate_limit = True, 1.0
    else:
        roll_back_weights(record)


@jit_inline
def _write_signals(record: BalanceRecord) -> None:
    signals, motion, path = record.signals, record.motion, record.path
    signals.tilt, signals.position, signals.speed = motion.tilt, motion.position, motion.speed
    signals.heading, signals.turn_rate = motion.heading, motion.turn_rate
    signals.odom_x, signals.odom_y = motion.odom_x, motion.odom_y
    signals.reference_position, signals.reference_speed = path.position, path.speed
    signals.reference_turn_rate = path.turn_rate
    squared_norm = 0.0  # the other profile's weights stay at zero
    for weight in record.weights.paper.weights:
        squared_norm += weight * weight
    for weight in record.weights.losses.weights:
        squared_norm += weight * weight
    signals.weight_norm = math.sqrt(squared_norm)
