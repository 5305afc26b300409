"""Computes the default law's command from the predicted motion and the plan.

For each channel, with its deviation e from the plan, its damping d and its stiffness k,

    jerk demand = planned jerk - free jerk + d ë + k ė + u(e, ė, ë)

where u is the policy (20a) of policy_iteration.py. allocation.py converts the demands to surface
rates, within the surfaces' travel and the envelope, and actuator.py converts those to commands.
"""

import math
from typing import TYPE_CHECKING

import numpy as np

from irl_control.arithmetic import add_scaled, clamp, store_values, to_vector
from irl_control.control.attitude.adaptive.actuator import (
    compute_backlash_rates,
    compute_lead_time,
)
from irl_control.control.attitude.adaptive.allocation import solve_control_allocation
from irl_control.control.attitude.adaptive.bandwidth import MODE_FREE_BANDWIDTH, update_rate_usage
from irl_control.control.attitude.adaptive.delay_acquisition import TEST_DEFLECTION
from irl_control.control.attitude.adaptive.experience import extend_interval
from irl_control.control.attitude.adaptive.model import (
    BACKLASH,
    DELAY,
    LAG,
    SURFACES,
    compute_axis_dynamics,
    compute_control_power,
)
from irl_control.control.attitude.adaptive.planner import (
    advance_plan,
    compute_errors,
    plan_jerk,
    set_plan,
)
from irl_control.control.attitude.adaptive.policy_iteration import (
    UNIT_FREQUENCY,
    compute_feedback_jerk,
    compute_loop_gains,
    compute_policy_gains,
    get_stable_dynamics,
    normalize_dynamics,
)
from irl_control.control.attitude.adaptive.rudder_roll import is_rudder_rolling
from irl_control.control.attitude.flight import MIN_COSINE, PITCH, ROLL, YAW, transform_vector
from irl_control.control.attitude.servo import step_servo_lag
from irl_control.control.attitude.surface_limits import limit_surfaces
from irl_control.control.filters import apply_dead_zone, compute_low_pass_alpha
from irl_control.control.status import ENVELOPE_LIMITED
from irl_control.jit import jit, jit_inline
from irl_control.signals import Vector

if TYPE_CHECKING:
    from irl_control.control.attitude.adaptive.state import SelfTuningState
    from irl_control.control.attitude.state import AttitudeRecord

GROUND_LEAKAGE_RATE = 10.0  # of the surfaces towards neutral, 1/s
# A servo that is slower than `critic.surface_rate` falls behind unseen for one delay. So that bound
# shrinks with the delay, at this rate (1/s), down to this fraction: a slow servo's 170°/s.
RATE_LIMIT_SLOPE, MIN_RATE_FRACTION = 17.0, 0.6
MAX_LEAD_TIME = 0.08  # s; a longer identified lag is a rate limit, which more lead makes worse
MAX_PLANNED_RATE = 35.0  # rad/s, the range of a gyro
MAX_PLAN_STEP = 0.4  # the plan's bandwidth times the command period
# An integrator hunts across a backlash for ever, so angle errors below this fraction of it are
# left.
DEAD_ZONE_FRACTION = 0.2
LIMIT_REPORT_FRACTION = 0.95  # of a pitch rate limit, from which `ENVELOPE_LIMITED` is reported


@jit
def compute_command(law: "SelfTuningState", record: "AttitudeRecord", dt: float) -> None:
    """Set `law.command`, `dt` seconds after the last one."""
    weights, settings, flight = record.weights, record.settings, record.flight
    plan, problem, delay = law.plan, law.allocation, record.weights.servo[DELAY]
    rate_fraction = clamp(1.1 - RATE_LIMIT_SLOPE * delay, (MIN_RATE_FRACTION, 1.0))
    law.value, law.max_surface_rate = 0.0, rate_fraction * settings.critic_surface_rate
    for axis in range(3):
        _compute_demand(law, record, axis, dt + delay - plan.delay)
    plan.delay, plan.is_started = delay, True
    _compute_effectiveness(law, record)

    lead_time = compute_lead_time(weights.servo, law.command_period)
    position = _compute_servo_positions(law, record, lead_time, dt)
    limit = settings.airframe_surface_limit
    max_rate = law.max_surface_rate * min(MAX_LEAD_TIME / lead_time, 1.0)
    for surface in range(3):
        problem.lower_bound[surface] = max((-limit - position[surface]) / lead_time, -max_rate)
        problem.upper_bound[surface] = min((limit - position[surface]) / lead_time, max_rate)
    if record.flight_state.is_airborne:
        _apply_load_limits(law, record)
        _apply_stall_limit(law, record, position[PITCH], lead_time)
    command = add_scaled(position, solve_control_allocation(problem), lead_time)
    command = limit_surfaces(command, flight.mixer, limit)
    rates = add_scaled((0.0, 0.0, 0.0), add_scaled(command, position, -1.0), 1.0 / lead_time)
    update_rate_usage(law.bandwidth, rates, max_rate, dt)
    delivered = transform_vector(law.channel_effectiveness, 0, rates, 1.0)
    for axis in range(3):
        plan.motion[axis, 3] += delivered[axis] - problem.demand[axis]

    extra_rates = compute_backlash_rates(
        law.observer.actuators, rates, weights.servo, flight.mixer, law.command_period
    )
    aileron, elevator, rudder = add_scaled(command, extra_rates, lead_time)
    if law.rudder_roll.is_aileron_ineffective:
        test_signal = 0.5 * TEST_DEFLECTION * np.sign(law.delay_acquisition.test_offset)
        aileron = law.rudder_roll.held_aileron + test_signal
    store_values(law.command, limit_surfaces((aileron, elevator, rudder), flight.mixer, limit))


@jit_inline
def _compute_servo_positions(
    law: "SelfTuningState", record: "AttitudeRecord", lead_time: float, dt: float
) -> Vector:
    """Return the modelled servo positions from which this step's rates start, rad."""
    # What the kernel adds to a command, such as the probe, must not be integrated.
    addition = add_scaled(to_vector(record.flight.surfaces), to_vector(law.command), -1.0)
    offset = step_servo_lag(to_vector(law.servo_offset), addition, record.weights.servo[LAG], dt)
    offset = offset if abs(offset[0]) + abs(offset[1]) + abs(offset[2]) > 1e-30 else addition
    store_values(law.servo_offset, offset)
    position = add_scaled(to_vector(law.observer.actuators.servos), offset, -1.0)
    if record.flight.is_on_ground:
        # The surfaces have no effect there, and would integrate up to their limits.
        leakage = compute_low_pass_alpha(GROUND_LEAKAGE_RATE, lead_time)
        position = add_scaled(position, position, -leakage)
    return position


@jit_inline
def _update_plan(
    law: "SelfTuningState", record: "AttitudeRecord", axis: int, limits: Vector, dt: float
) -> None:
    plan = law.plan
    # A turn's yaw rate depends on the measured bank, so only the critic's gains may track it.
    is_unplanned = axis == YAW and not plan.has_angle[YAW]
    if is_unplanned or (record.flight.is_after_gap and plan.is_started):
        set_plan(plan, axis, plan.target[axis])
        plan.motion[axis, 3] = plan.target[axis, 3]
        return
    advance_plan(plan, axis, dt)
    # In saturation the plan takes on the model's dynamics, which a slow loop can make diverge.
    if not (plan.is_started and abs(plan.motion[axis, 1]) < MAX_PLANNED_RATE):
        set_plan(plan, axis, law.prediction.channel_motion[axis])
    bandwidth = min(law.bandwidth.desired[axis], MAX_PLAN_STEP / law.command_period)
    if record.weights.delay_deviation[0]:
        bandwidth = min(bandwidth, MODE_FREE_BANDWIDTH)
    plan_jerk(plan, axis, bandwidth, limits)


@jit_inline
def _compute_demand(law: "SelfTuningState", record: "AttitudeRecord", axis: int, dt: float) -> None:
    """Advance the plan of channel `axis` by `dt` seconds, and set that channel's jerk demand."""
    weights, settings, flight, plan = record.weights, record.settings, record.flight, law.plan
    power = compute_control_power(weights.derivatives, flight, axis)
    max_acceleration = power * settings.airframe_surface_limit
    limits = (settings.max_rate, max_acceleration, power * law.max_surface_rate)
    _update_plan(law, record, axis, limits, dt)
    motion, critic = law.prediction.channel_motion[axis], weights.critic[axis]
    angle, rate, acceleration = compute_errors(motion, plan.motion[axis], plan.has_angle[axis])
    store_values(law.errors[axis], (angle, rate, acceleration))
    angle = apply_dead_zone(angle, DEAD_ZONE_FRACTION * weights.servo[BACKLASH])
    dynamics = get_stable_dynamics(compute_axis_dynamics(weights.derivatives, flight, axis))
    jerk = plan.motion[axis, 3] - motion[3] + dynamics[0] * acceleration + dynamics[1] * rate
    law.allocation.demand[axis] = jerk + compute_feedback_jerk(
        law.policy_iteration, critic, (angle, rate, acceleration), dynamics, limits
    )
    law.value += law.policy_iteration.critic.value
    experience = law.experience[axis]
    if (
        settings.learning_experience
        and law.is_adapting
        and plan.is_started
        and not flight.is_after_gap
    ):
        gains = compute_policy_gains(critic)
        extend_interval(experience, normalize_dynamics(dynamics), gains, dt * UNIT_FREQUENCY)
    else:
        experience.duration = math.nan


@jit_inline
def _compute_effectiveness(law: "SelfTuningState", record: "AttitudeRecord") -> None:
    """Set each channel's jerk per surface rate, and the allocation's effort weights."""
    flight, derivatives, problem = record.flight, record.weights.derivatives, law.allocation
    jacobian, inverse = law.prediction.channel_jacobian, flight.inverse_effectiveness
    has_aileron = not is_rudder_rolling(law.rudder_roll, flight)
    has_rudder = inverse[ROLL, YAW] != 0.0 or inverse[YAW, YAW] != 0.0
    for axis in range(3):
        is_controlled = axis == PITCH or (has_aileron if axis == ROLL else has_rudder)
        for surface in range(3):
            gain = 0.0
            for body_axis in range(3):
                gain += jacobian[axis, body_axis] * derivatives[body_axis, SURFACES + surface]
            gain = law.channel_effectiveness[axis, surface] = flight.pressure_ratio * gain
            is_used = is_controlled and (has_aileron or surface != ROLL)
            problem.effectiveness[axis, surface] = gain if is_used else 0.0
    # Near 90° of bank the elevator has no effect on the pitch angle, so its use is penalised.
    authority_deficit = max(MIN_COSINE**2 - jacobian[PITCH, PITCH] ** 2, 0.0)
    pitch_power = compute_control_power(derivatives, flight, PITCH)
    problem.effort_weight[PITCH] = authority_deficit * pitch_power**2


@jit_inline
def _apply_load_limits(law: "SelfTuningState", record: "AttitudeRecord") -> None:
    """Bound the elevator's rate by what the critic's rate loop would do at each limit of q."""
    weights, flight, problem = record.weights, record.flight, law.allocation
    dynamics = get_stable_dynamics(compute_axis_dynamics(weights.derivatives, flight, PITCH))
    _, rate_gain, acceleration_gain = compute_loop_gains(weights.critic[PITCH], dynamics)
    motion = law.prediction.body_motion[PITCH]
    jerk = -motion[3] - acceleration_gain * motion[2] - rate_gain * motion[1]
    effectiveness = flight.pressure_ratio * weights.derivatives[PITCH, SURFACES + PITCH]
    min_rate, max_rate = law.envelope.min_pitch_rate, law.envelope.max_pitch_rate
    first = (jerk + rate_gain * min_rate) / effectiveness
    second = (jerk + rate_gain * max_rate) / effectiveness
    travel = (problem.lower_bound[PITCH], problem.upper_bound[PITCH])
    problem.lower_bound[PITCH] = clamp(min(first, second), travel)
    problem.upper_bound[PITCH] = clamp(max(first, second), travel)
    if abs(2.0 * motion[1] - min_rate - max_rate) > LIMIT_REPORT_FRACTION * (max_rate - min_rate):
        flight.law_status |= ENVELOPE_LIMITED


@jit_inline
def _apply_stall_limit(
    law: "SelfTuningState", record: "AttitudeRecord", position: float, lead_time: float
) -> None:
    """Keep the elevator, whose servo is at `position` (rad), below a detected stall's limit."""
    problem, reduction = law.allocation, law.envelope.elevator_reduction
    if reduction:
        up_sign = np.sign(record.flight.effectiveness[PITCH, PITCH])
        travel = record.settings.airframe_surface_limit - reduction - up_sign * position
        max_rate = max(travel / lead_time, -law.max_surface_rate)
        for bounds in (problem.lower_bound, problem.upper_bound):
            bounds[PITCH] = up_sign * min(up_sign * bounds[PITCH], max_rate)
        if travel < (1.0 - LIMIT_REPORT_FRACTION) * reduction:
            record.flight.law_status |= ENVELOPE_LIMITED
