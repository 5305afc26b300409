"""Runs the balancer's fault detectors, and discards what was learned from a fault's samples."""

from irl_control.control.balance.encoder_monitor import check_encoders
from irl_control.control.balance.fall_detection import hold_until_at_rest
from irl_control.control.balance.overspeed import (
    BRAKING,
    CLEAR,
    CUT,
    check_overspeed,
    release_overspeed,
)
from irl_control.control.balance.reversal import check_reversal
from irl_control.control.balance.state import BalanceRecord
from irl_control.control.status import (
    CONTROL_REVERSED,
    ENCODER_FAULT,
    IMU_FROZEN,
    OVERSPEED,
    SENSOR_INVALID,
    SENSOR_STALE,
)
from irl_control.control.supervisor import get_learning_rate_scale, restore_trusted_weights
from irl_control.estimation.imu_monitor import (
    FREEZE_TIME,
    check_imu,
    is_imu_repeating,
    report_acceleration,
)
from irl_control.jit import copy_record, jit, jit_inline
from irl_control.signals import BalancerMeasurement

NO_LAW = -2  # no value of `settings.controller`
CHECKPOINT_PERIOD = 0.5  # s; longer than a fault takes to raise suspicion
MAX_UNSENSED_SPEED_CHANGE = 0.2  # m/s; a robot that stands on its wheels tilts to gain as much


@jit_inline
def detect_imu_fault(record: BalanceRecord, sample: BalancerMeasurement, dt: float) -> int:
    """Return the status bits of a faulty IMU, whose sample must not be used, or 0."""
    fault = check_imu(record.imu_monitor, sample[0], sample[1], dt)
    if not fault:
        return 0
    if record.is_running:
        _discard_learning(record, keeps_balancing=False)
    if fault != IMU_FROZEN:  # it clears while someone moves the robot by hand
        hold_until_at_rest(record.fall_detector)
    return fault | SENSOR_INVALID | SENSOR_STALE


@jit
def detect_motion_faults(record: BalanceRecord, sample: BalancerMeasurement, dt: float) -> None:
    """Check a usable sample, and set `is_torque_cut` if a fault leaves no way to balance."""
    settings, motion, overspeed = record.settings, record.motion, record.overspeed
    previous_status = get_fault_status(record)
    if not is_imu_repeating(record.imu_monitor):
        record.speed_at_imu_change = motion.speed
    elif abs(motion.speed - record.speed_at_imu_change) > MAX_UNSENSED_SPEED_CHANGE:
        report_acceleration(record.imu_monitor)
    check_encoders(record.encoders, settings, motion, sample, record.balance, record.is_running, dt)
    check_reversal(
        record.reversal,
        settings,
        motion,
        record.path,
        record.balance,
        record.fall_detector.running_time,
        dt,
    )
    if record.is_running:
        check_overspeed(overspeed, settings, motion, record.path, record.setpoint_speed, dt)
        _update_checkpoint(record, dt)
    status = get_fault_status(record)
    if not status:
        return

    has_no_encoder = motion.encoder_stopped[0] + motion.encoder_stopped[1] == 2
    must_cut = (
        has_no_encoder
        or record.reversal.is_reversed
        or (overspeed.stage == CUT and record.is_running)
    )
    if status & ~previous_status:
        _discard_learning(record, keeps_balancing=not must_cut)
    if status & ~previous_status & OVERSPEED:
        record.running_law_index = NO_LAW  # restarts the law, whose estimates may be the cause
    if must_cut:
        hold_until_at_rest(record.fall_detector)
    elif overspeed.stage == BRAKING:
        # a slip detector that stays set would keep the law from braking
        motion.slip_time_remaining = 0.0
    if overspeed.stage == CUT and not record.fall_detector.is_torque_cut:
        release_overspeed(overspeed)
        if overspeed.stage == CUT:
            hold_until_at_rest(record.fall_detector)


@jit_inline
def get_fault_status(record: BalanceRecord) -> int:
    """Return the status bits of the latched faults of the encoders, the motors and the speed."""
    has_stopped = record.motion.encoder_stopped[0] + record.motion.encoder_stopped[1] > 0
    return (
        (ENCODER_FAULT | SENSOR_INVALID) * has_stopped
        | CONTROL_REVERSED * record.reversal.is_reversed
        | OVERSPEED * (record.overspeed.stage != CLEAR)
    )


@jit
def roll_back_weights(record: BalanceRecord) -> None:
    """Restore the supervisor's trusted weights, and set both checkpoints to them."""
    restore_trusted_weights(record.supervisor, record.weights)
    copy_record(record.checkpoint, record.weights)
    copy_record(record.next_checkpoint, record.weights)
    record.adaptive.estimators.is_seeded = False


@jit_inline
def _update_checkpoint(record: BalanceRecord, dt: float) -> None:
    """Keep `checkpoint` at the weights of at least CHECKPOINT_PERIOD before any suspicion."""
    hold_time = max(record.encoders.wheels[0].hold_time, record.encoders.wheels[1].hold_time)
    record.checkpoint_age += dt
    if hold_time > FREEZE_TIME or record.overspeed.excess_time > 0.0:
        return
    record.checkpoint_timer += dt
    if record.checkpoint_timer >= CHECKPOINT_PERIOD:
        copy_record(record.checkpoint, record.next_checkpoint)
        copy_record(record.next_checkpoint, record.weights)
        record.checkpoint_timer, record.checkpoint_age = 0.0, CHECKPOINT_PERIOD


@jit
def _discard_learning(record: BalanceRecord, keeps_balancing: bool) -> None:
    """Return to weights from before the fault.

    The supervisor's are older than the checkpoint unless the suspicion has outlasted its probation.
    A robot that `keeps_balancing` cannot learn any more, so it needs the newer of the two.
    """
    if get_learning_rate_scale(record.supervisor, record.settings) == 0.0:
        return
    if keeps_balancing or record.checkpoint_age > record.settings.supervisor_probation:
        copy_record(record.supervisor.trusted, record.checkpoint)
    roll_back_weights(record)
