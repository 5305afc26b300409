"""Runs the default law's estimators on one sample, in the order of their dependencies."""

from typing import TYPE_CHECKING

from irl_control.control.balance.adaptive import identification, odometry_filter
from irl_control.control.balance.adaptive.command_history import (
    DEMAND,
    SIGN,
    STEERING,
    CommandHistory,
    get_delayed_command,
)
from irl_control.control.balance.adaptive.friction_compensation import (
    NOMINAL_PERIOD,
    FrictionCompensationState,
    compute_wheel_losses,
    get_loss_levels,
    learn_fields,
    learn_loss_levels,
    restart_losses,
)
from irl_control.control.balance.adaptive.identification import IdentificationState
from irl_control.control.balance.adaptive.kinematics import (
    KinematicsState,
    restart_kinematics,
    update_tilt_kinematics,
    update_wheel_kinematics,
)
from irl_control.control.balance.adaptive.model import INERTIA_RANGE
from irl_control.control.balance.adaptive.observer import ObserverState, restart_observer
from irl_control.control.balance.adaptive.odometry_filter import (
    GYRO_BIAS,
    SPEED,
    TILT,
    OdometryFilterState,
)
from irl_control.control.balance.adaptive.response_update import update_response
from irl_control.control.balance.adaptive.steering import (
    SteeringState,
    learn_turn_inertia,
    restart_steering,
)
from irl_control.control.balance.wheel_command import MAX_RIM_ACCELERATION, VELOCITY_DRIVE
from irl_control.jit import jit, jit_inline
from irl_control.records import Record

if TYPE_CHECKING:
    from irl_control.control.balance.state import BalanceRecord


class EstimatorsState(Record):
    """Every estimator of the default law, and the commands that they compare the motion with."""

    history: CommandHistory
    kinematics: KinematicsState
    odometry: OdometryFilterState
    identification: IdentificationState
    observer: ObserverState
    losses: FrictionCompensationState
    steering: SteeringState
    is_seeded: bool  # the estimators continue from the present weights


@jit_inline
def _compute_turn_speed(record: "BalanceRecord") -> float:
    """Return the right rim's speed less the mean of both, m/s."""
    return 0.5 * record.settings.robot_wheel_separation * record.motion.turn_rate


@jit
def restart_estimators(state: EstimatorsState, record: "BalanceRecord") -> None:
    """Initialise from the present sample. The caller fills `history`."""
    motion, model, radius = record.motion, record.weights.model, record.settings.robot_wheel_radius
    restart_kinematics(state.kinematics, motion, radius)
    odometry_filter.restart_odometry_filter(state.odometry, model, motion, radius)
    identification.restart_identification(state.identification)
    restart_observer(state.observer, state.kinematics, motion.tilt, record.balance)
    restart_losses(state.losses)
    restart_steering(state.steering, record.path, _compute_turn_speed(record))
    state.is_seeded = False


@jit
def _seed_estimators(state: EstimatorsState, record: "BalanceRecord") -> None:
    settings, weights = record.settings, record.weights
    identification.seed_identification(
        state.identification,
        weights.model,
        get_loss_levels(weights.losses),
        settings.robot_drive != VELOCITY_DRIVE,
    )
    # The wheels of a robot that has been put down may still be spinning.
    speed_sigma = abs(record.motion.speed) if record.fall_detector.status else 0.0
    odometry_filter.seed_odometry_filter(
        state.odometry, weights.model, settings.robot_wheel_radius, speed_sigma
    )
    state.is_seeded = True


@jit
def update_estimators(
    state: EstimatorsState, record: "BalanceRecord", learning_rate_scale: float, dt: float
) -> None:
    """Process one sample, and update the weights."""
    settings, motion, model = record.settings, record.motion, record.weights.model
    kinematics, odometry, radius = state.kinematics, state.odometry, settings.robot_wheel_radius
    if not state.is_seeded:
        _seed_estimators(state, record)

    update_tilt_kinematics(kinematics, motion.tilt_rate, odometry.state[GYRO_BIAS], dt)
    lever_arm, turn_speed = model.height + radius, _compute_turn_speed(record)
    mean_rate = motion.tilt_rate - 0.5 * dt * kinematics.acceleration - odometry.state[GYRO_BIAS]
    rim_speed = odometry.state[SPEED] - lever_arm * mean_rate
    update_wheel_kinematics(kinematics, motion, rim_speed, turn_speed, radius, lever_arm, dt)
    response_rate_scale = learning_rate_scale * settings.model_learn_response
    steering = get_delayed_command(state.history, STEERING, model.delay, dt)
    learn_turn_inertia(
        state.steering,
        model,
        record.path,
        motion,
        turn_speed,
        steering,
        radius,
        response_rate_scale,
        dt,
    )
    command_sign = get_delayed_command(state.history, SIGN, model.delay, dt)
    learning_rate_scale *= kinematics.excitation
    geometry_rate_scale = learning_rate_scale * settings.model_learn_geometry
    odometry_filter.update_odometry_filter(
        odometry, model, kinematics, motion, command_sign, radius, geometry_rate_scale, dt
    )
    response_rate_scale *= kinematics.excitation
    identification.update_regressions(
        state.identification,
        model,
        state.history,
        kinematics,
        odometry.state[TILT],
        command_sign,
        response_rate_scale,
        dt,
    )
    if response_rate_scale > 0.0 and state.identification.has_moved:
        compliance = odometry_filter.compute_mode_compliance(odometry, lever_arm)
        update_response(state.identification, model, compliance, lever_arm, response_rate_scale, dt)
    if settings.robot_drive == VELOCITY_DRIVE:
        # The command is the rim's acceleration, so the geometry determines the response.
        model.inertia = min((model.height + radius) / MAX_RIM_ACCELERATION, INERTIA_RANGE[1])
        model.gravity = model.lean_acceleration / MAX_RIM_ACCELERATION
    elif state.identification.has_moved:
        _train_network(state, record, (turn_speed, steering), response_rate_scale, dt)


@jit
def _train_network(
    state: EstimatorsState,
    record: "BalanceRecord",
    turn: tuple[float, float],
    learning_rate_scale: float,
    dt: float,
) -> None:
    """`turn` is the differential rim speed (m/s) and the delayed steering demand."""
    settings, model, parameters = record.settings, record.weights.model, record.weights.losses
    regression, fractions = state.identification, settings.network_shares
    if learning_rate_scale > 0.0:
        levels = regression.mean[identification.FRICTION], regression.mean[identification.DEAD_BAND]
        learn_loss_levels(state.losses, parameters, levels, fractions[0] * dt / NOMINAL_PERIOD)
    if not (fractions[1] or fractions[2] or fractions[3]):
        return
    measured_loss = regression.error
    for term in (identification.FRICTION, identification.DEAD_BAND):
        measured_loss += regression.mean[term] * regression.regressor[term]
    predicted_loss, _ = compute_wheel_losses(
        state.losses.learning,
        parameters,
        model,
        model.height + settings.robot_wheel_radius,
        (state.kinematics.rim_speed, turn[0]),
        (get_delayed_command(state.history, DEMAND, model.delay, dt), turn[1]),
    )
    alpha = identification.compute_filter_alpha(dt)
    confidence = 1.0 / (1.0 + regression.innovation_outlier / identification.TORQUE_NOISE**2)
    scale = learning_rate_scale * confidence * (1.0 - model.uncertainty)
    learn_fields(state.losses, parameters, predicted_loss, measured_loss, alpha, scale, dt)
