"""The default profile: feedback on a model that is learned online, and the network beside it."""

import math
from typing import TYPE_CHECKING

import numpy as np

from irl_control.arithmetic import Pair, clamp_magnitude
from irl_control.configuration.parameters import Values
from irl_control.control.balance.adaptive import contact, feedback, kickstand, obstacle
from irl_control.control.balance.adaptive.command_history import push_command, restart_history
from irl_control.control.balance.adaptive.estimators import (
    EstimatorsState,
    restart_estimators,
    update_estimators,
)
from irl_control.control.balance.adaptive.friction_compensation import (
    LOSS_PARAMETERS,
    compute_wheel_losses,
    configure_losses,
    get_loss_levels,
)
from irl_control.control.balance.adaptive.model import MODEL_PARAMETERS
from irl_control.control.balance.adaptive.observer import (
    PredictedState,
    predict_state,
    update_observer,
)
from irl_control.control.balance.adaptive.odometry_filter import DRIFT, POSITION, TILT
from irl_control.control.balance.adaptive.steering import compute_steering_demand
from irl_control.control.balance.laws.registry import LAWS
from irl_control.control.balance.wheel_command import VELOCITY_DRIVE, compute_max_wheel_speed
from irl_control.control.filters import step_low_pass
from irl_control.control.law_registry import Law
from irl_control.jit import jit, jit_inline
from irl_control.records import Record, create_dtype

if TYPE_CHECKING:
    from irl_control.control.balance.state import BalanceRecord

# The bandwidth is earned: it is lower while the model is uncertain, and after an oscillation.
UNCERTAINTY_WEIGHT = 0.3
UNCERTAIN_LAG = 0.004  # s, of the output at full uncertainty; it keeps an unknown mode stable
HEIGHT_DECAY_RATE = 1.6  # 1/s; a lower height raises the gains, so they follow it slowly
BANDWIDTH_BACKOFF, MIN_BANDWIDTH_SCALE = 0.68, 0.4
BANDWIDTH_RECOVERY_TIME = 30.0  # s
SETTLING_TIME = 1.0  # s after a start, in which the estimators' own errors look like a contact
CALMING_RATE = 1.0  # 1/s
OUTPUT_LAG = 0.0017  # s
ACCELERATION_BANDWIDTH = 68.0  # rad/s, of the reference's acceleration
SIGN_WIDTH = 0.011  # fraction of full scale, within which a command is on neither side of zero
BREAKAWAY_TIME = 0.039  # s ahead, at which a wheel's direction is judged
LOSS_BANDWIDTH = 89.0  # rad/s
LOSS_GAIN = 1.2  # that filter and the fields' soft edges would under-compensate


class AdaptiveLawState(Record):
    """The default law's estimators and filters. Commands are fractions of full scale."""

    estimators: EstimatorsState
    contact: contact.ContactState
    obstacle: obstacle.ObstacleState
    kickstand: kickstand.KickstandState
    age: float  # s since the start
    bandwidth_scale: float
    calmness: float  # rises to 1 while the robot stands still
    safe_height: float  # m, for the gains
    acceleration: float  # m/s² of the target, low-passed
    desired_rate: float  # rad/s
    demand: float  # the feedback's command, before friction compensation
    loss: float  # the compensation on balance
    turning_loss: float  # the compensation on steering
    is_started: bool
    is_oscillating: bool  # set by the supervisor, and cleared as the law reacts


def _configure_adaptive_law(records: np.ndarray, values: Values) -> None:
    configure_losses(records["estimators"]["losses"][0], values)


@jit_inline
def start_adaptive_law(law: AdaptiveLawState, record: "BalanceRecord") -> None:
    """Make the next step restart the estimators from its sample."""
    law.is_started = False


@jit_inline
def _compute_channels(law: AdaptiveLawState, record: "BalanceRecord") -> tuple[float, ...]:
    """Return the history's channels for the last command."""
    balance, steering = record.balance, record.steering
    left_sign = clamp_magnitude((balance - steering) / SIGN_WIDTH, 1.0)
    right_sign = clamp_magnitude((balance + steering) / SIGN_WIDTH, 1.0)
    return balance, balance - law.loss, 0.5 * (left_sign + right_sign), steering - law.turning_loss


@jit
def _restart_law(law: AdaptiveLawState, record: "BalanceRecord") -> None:
    law.loss = law.turning_loss = law.acceleration = law.desired_rate = law.age = law.calmness = 0.0
    law.demand, law.bandwidth_scale = record.balance, 1.0
    law.safe_height = record.weights.model.height
    restart_history(law.estimators.history, _compute_channels(law, record))
    restart_estimators(law.estimators, record)
    contact.restart_contact(law.contact, law.estimators.odometry)
    obstacle.restart_obstacle(law.obstacle)
    kickstand.restart_kickstand(law.kickstand, record.motion.tilt)
    law.is_started = True


@jit_inline
def _is_contact_suspected(law: AdaptiveLawState) -> bool:
    return bool(law.obstacle.direction or law.obstacle.contact_time or law.kickstand.stop_time)


@jit
def _check_contacts(law: AdaptiveLawState, record: "BalanceRecord", dt: float) -> None:
    """Detect a hand, a kickstand and an obstacle."""
    model, path, detector = record.weights.model, record.path, record.fall_detector
    odometry, kinematics = law.estimators.odometry, law.estimators.kinematics
    contact.update_contact(law.contact, model, odometry, _is_contact_suspected(law), dt)
    detector.is_rolling = contact.is_rolling(law.contact, model)
    detector.is_held = contact.detect_hand(
        law.contact, model, kinematics.gyro_rate, law.desired_rate, record.balance, dt
    )
    if not detector.had_false_alarm:
        load = law.estimators.observer.load
        detector.is_held |= contact.detect_soft_hand(
            law.contact, model, kinematics.filtered_rate, load, dt
        )
    tilt, position = odometry.state[TILT], odometry.state[POSITION]
    if kickstand.detect_kickstand(
        law.kickstand, tilt, kinematics.filtered_rate, law.desired_rate, dt
    ):
        odometry.state[DRIFT] = law.contact.free_drift
    law.age += dt
    if law.age > SETTLING_TIME and not path.blocked_direction:
        obstacle.detect_impact(
            law.obstacle,
            law.contact,
            model,
            path,
            position,
            kinematics.rim_speed,
            law.desired_rate,
            dt,
        )
        obstacle.avoid_obstacle(law.obstacle, law.contact, model, path, odometry, dt)


@jit_inline
def _compute_top_speed(record: "BalanceRecord") -> float:
    """Return the rim speed at which the drive has no command left, m/s."""
    settings, radius = record.settings, record.settings.robot_wheel_radius
    if settings.robot_drive == VELOCITY_DRIVE:
        return radius * compute_max_wheel_speed(settings.robot_max_wheel_speed, radius)
    friction, dead_band = get_loss_levels(record.weights.losses)
    return (1.0 - friction - dead_band) / record.weights.model.back_emf


@jit
def _compute_feedback(
    law: AdaptiveLawState,
    record: "BalanceRecord",
    state: PredictedState,
    bandwidth: float,
    dt: float,
) -> float:
    """Return the desired θ'', rad/s², for a tilt loop of `bandwidth`, rad/s."""
    model, estimators = record.weights.model, law.estimators
    law.safe_height = max(step_low_pass(law.safe_height, 0.0, HEIGHT_DECAY_RATE, dt), model.height)
    is_calm = not (record.path.speed or estimators.kinematics.excitation)
    law.calmness = step_low_pass(law.calmness, 1.0, CALMING_RATE, dt) if is_calm else 0.0
    gains = feedback.compute_gains(
        bandwidth / (1.0 + UNCERTAINTY_WEIGHT * model.uncertainty),
        math.sqrt(model.lean_acceleration / law.safe_height),
        law.calmness,
    )
    target = obstacle.select_target(law.obstacle, model, record.path, estimators.odometry)
    law.acceleration = step_low_pass(
        law.acceleration, target.acceleration, ACCELERATION_BANDWIDTH, dt
    )
    equilibrium = -estimators.odometry.state[DRIFT] / model.lean_acceleration
    lean = feedback.compute_desired_lean(
        model,
        gains,
        state,
        feedback.Target(target.position, target.speed, law.acceleration),
        equilibrium,
        _compute_top_speed(record),
    )
    holding_command = model.gravity * equilibrium + model.back_emf * state.speed
    is_cautious = bool(record.motion.slip_time_remaining or law.obstacle.direction)
    lean = feedback.limit_lean(model, lean, holding_command + estimators.observer.load, is_cautious)
    tilt = kickstand.limit_to_kickstand(law.kickstand, equilibrium + lean, equilibrium)
    traction_limit = feedback.compute_traction_limit(law.safe_height)
    max_acceleration = min(traction_limit, 1.0 / model.inertia)
    law.desired_rate = feedback.compute_desired_rate(gains, tilt - state.tilt, max_acceleration)
    acceleration = feedback.compute_desired_acceleration(
        model, gains, state, law.desired_rate, traction_limit
    )
    # Strong motors oscillate within a small part of their range.
    record.monitored_command = clamp_magnitude(acceleration / max_acceleration, 1.0)
    return acceleration


@jit
def step_adaptive_law(
    law: AdaptiveLawState, record: "BalanceRecord", learning_rate_scale: float, dt: float
) -> Pair:
    """Return balance and steering as fractions of full scale.

        balance = gravity θ + back_emf w + load - inertia desired_θ'' + friction compensation

    with the state predicted over the delay, and desired_θ'' from pole placement.
    """
    settings, path, model = record.settings, record.path, record.weights.model
    estimators, radius = law.estimators, settings.robot_wheel_radius
    observer, odometry, history = estimators.observer, estimators.odometry, estimators.history
    if not law.is_started:
        _restart_law(law, record)
    if law.is_oscillating:
        law.bandwidth_scale = max(BANDWIDTH_BACKOFF * law.bandwidth_scale, MIN_BANDWIDTH_SCALE)
        # A model that once fitted has gone wrong, so its evidence on the delay is discarded.
        estimators.is_seeded &= law.age < SETTLING_TIME
        law.is_oscillating = False
    law.bandwidth_scale = step_low_pass(law.bandwidth_scale, 1.0, 1.0 / BANDWIDTH_RECOVERY_TIME, dt)
    push_command(history, _compute_channels(law, record), dt)
    # A lean without an impact does not pause the learning: a new load looks the same.
    has_impact = law.obstacle.direction or law.kickstand.stop_time
    is_free = not (record.motion.slip_time_remaining or has_impact)
    update_estimators(estimators, record, learning_rate_scale * is_free, dt)
    bandwidth = law.bandwidth_scale * feedback.compute_tilt_bandwidth(model)
    kinematics = estimators.kinematics
    update_observer(observer, model, history, kinematics, odometry, radius, bandwidth, dt)
    _check_contacts(law, record, dt)

    state = predict_state(observer, model, history, odometry, radius, law.demand, dt)
    acceleration = _compute_feedback(law, record, state, bandwidth, dt)
    lever_arm = model.height + radius
    rim_speed = state.speed - lever_arm * state.rate
    demand = model.gravity * state.tilt + model.back_emf * rim_speed + observer.load
    demand -= model.inertia * acceleration
    demand = obstacle.adapt_demand(law.obstacle, demand, kinematics.rim_speed)
    output_bandwidth = 1.0 / (OUTPUT_LAG + UNCERTAIN_LAG * model.uncertainty)
    demand = step_low_pass(law.demand, demand, output_bandwidth, dt)
    law.demand = clamp_magnitude(demand, 1.0 + abs(law.loss))
    steering = compute_steering_demand(
        estimators.steering, model, path, settings, record.motion, dt
    )

    # A wheel at rest is compensated for the direction in which it is about to turn.
    rim_acceleration = model.lean_acceleration * state.tilt + odometry.state[DRIFT]
    rim_speed += BREAKAWAY_TIME * (rim_acceleration - lever_arm * acceleration)
    loss, turning_loss = compute_wheel_losses(
        estimators.losses.acting,
        record.weights.losses,
        model,
        lever_arm,
        (rim_speed, 0.5 * settings.robot_wheel_separation * path.turn_rate),
        (law.demand, steering),
    )
    law.loss = step_low_pass(law.loss, LOSS_GAIN * loss, LOSS_BANDWIDTH, dt)
    law.turning_loss = step_low_pass(law.turning_loss, turning_loss, LOSS_BANDWIDTH, dt)
    record.signals.network_output = law.loss
    return law.demand + law.loss, steering + law.turning_loss


LAWS.register(
    Law(
        name="sorcmac",
        index=0,
        profile="default",
        learns=True,
        field="adaptive",
        dtype=create_dtype(AdaptiveLawState),
        functions={"start": start_adaptive_law, "step": step_adaptive_law},
        parameters=(*MODEL_PARAMETERS, *LOSS_PARAMETERS),
        configure=_configure_adaptive_law,
    )
)
