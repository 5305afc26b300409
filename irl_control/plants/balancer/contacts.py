"""A wall, a kickstand and a hand. Each is a spring and a damper, scaled to the robot's inertia."""

import math

from irl_control.arithmetic import GRAVITY, Pair, clamp
from irl_control.jit import jit_inline
from irl_control.plants.balancer.state import BalancerPlantState
from irl_control.plants.balancer.tables import NO_HAND
from irl_control.signals import Vector

# A contact with the wall or on the kickstand lasts 30 ms, as with a rubber bumper.
CONTACT_FREQUENCY = 100.0  # rad/s
CONTACT_DAMPING_RATIO = 0.5
# The hand yields by this angle to the robot's weight on the lever from ground to centre of mass.
_HAND_DEFLECTION = 0.1  # rad
# From a yield of 1 cm under the weight, to the most that the longest substep resolves.
_HAND_FREQUENCY_RANGE = (31.0, 150.0)  # rad/s
_HAND_DAMPING_RATIO = 0.7
# A robot ends on its kickstand if it spends most of this time beyond that fraction of its angle.
_KICKSTAND_WINDOW = 1.0  # s
_KICKSTAND_ANGLE_FRACTION = 0.8


@jit_inline
def _compute_contact_force(state: BalancerPlantState, jacobian: Pair, penetration: Pair) -> float:
    """Return the reaction of a contact that cannot pull. `penetration` is the depth and its rate.

    `jacobian` has the contact point's motion per unit of position and of lean.
    """
    depth, rate = penetration
    if depth <= 0.0:
        return 0.0
    mass, (forward, lever) = state.mass, jacobian
    effective_mass = (mass.total * mass.inertia_yy - mass.moment_z**2) / (
        mass.inertia_yy * forward**2 - 2.0 * mass.moment_z * forward * lever + mass.total * lever**2
    )
    speed = CONTACT_FREQUENCY * depth + 2.0 * CONTACT_DAMPING_RATIO * rate
    return effective_mass * CONTACT_FREQUENCY * max(speed, 0.0)


@jit_inline
def compute_wall_loads(state: BalancerPlantState) -> Vector:
    """Return the loads of a frictionless wall that faces west, as `step_loads` does."""
    distance, height = state.conditions.wall_distance, state.conditions.wall_height
    if not distance or state.x + height * abs(state.lean) <= distance:
        return 0.0, 0.0, 0.0
    cos_heading, sin_heading = math.cos(state.heading), math.sin(state.heading)
    reach, lever = height * math.sin(state.lean), height * math.cos(state.lean)
    east_speed = cos_heading * (state.speed + lever * state.lean_rate)
    east_speed -= sin_heading * reach * state.turn_rate
    penetration = (state.x + reach * cos_heading - distance, east_speed)
    force = _compute_contact_force(state, (1.0, lever), penetration)
    return -force * cos_heading, -force * cos_heading * lever, force * sin_heading * reach


@jit_inline
def limit_reference_to_wall(state: BalancerPlantState) -> None:
    """Stop `reference_position` where the present heading meets the wall."""
    distance = state.conditions.wall_distance
    if distance:
        cos_heading = math.cos(state.heading)
        excess = state.x + (state.reference_position - state.position) * cos_heading - distance
        if excess > 0.0:
            state.reference_position -= excess * cos_heading


@jit_inline
def compute_kickstand_torque(state: BalancerPlantState) -> float:
    """Return the pitch torque of a kickstand whose foot slides without friction, N m."""
    angle = math.radians(state.conditions.kickstand_deg)
    if not angle:
        return 0.0
    sign = math.copysign(1.0, angle)
    penetration = (sign * (state.lean - angle), sign * state.lean_rate)
    return -sign * _compute_contact_force(state, (0.0, 1.0), penetration)


@jit_inline
def detect_end_on_kickstand(state: BalancerPlantState) -> None:
    """Set `is_lost` in the scenario's last period if the robot rests on its kickstand."""
    conditions = state.conditions
    if not (conditions.kickstand_deg and conditions.duration):
        return
    step_count = round(conditions.duration * conditions.rate)
    window_length = min(round(_KICKSTAND_WINDOW * conditions.rate), step_count)
    if state.step_count > step_count - window_length:
        fraction = state.lean / math.radians(conditions.kickstand_deg)
        state.kickstand_period_count += fraction > _KICKSTAND_ANGLE_FRACTION
    if state.step_count == step_count:
        state.is_lost |= 2 * state.kickstand_period_count > window_length


@jit_inline
def _compute_hand_acceleration(frequency: float, error: float, rate: float) -> float:
    return -frequency * (frequency * error + 2.0 * _HAND_DAMPING_RATIO * rate)


@jit_inline
def step_hand(state: BalancerPlantState) -> Vector:
    """Grasp the body if the hand has just come, and return its loads, as `step_loads` does."""
    hand, mass = state.hand, state.mass
    if state.conditions.hand == NO_HAND:
        return 0.0, 0.0, 0.0
    if not hand.has_grasped:
        hand.has_grasped = True
        hand.position, hand.lean, hand.heading = state.position, state.lean, state.heading
    weight_torque = GRAVITY * (mass.total * state.vehicle.wheel_radius + mass.moment_z)
    frequency = clamp(
        math.sqrt(weight_torque / (_HAND_DEFLECTION * mass.inertia_yy)), _HAND_FREQUENCY_RANGE
    )
    forward = _compute_hand_acceleration(frequency, state.position - hand.position, state.speed)
    pitch = _compute_hand_acceleration(frequency, state.lean - hand.lean, state.lean_rate)
    yaw = _compute_hand_acceleration(frequency, state.heading - hand.heading, state.turn_rate)
    moment_up = mass.moment_z * math.cos(state.lean) - mass.moment_x * math.sin(state.lean)
    return (
        mass.total * forward + moment_up * pitch,
        moment_up * forward + mass.inertia_yy * pitch,
        mass.inertia_zz * yaw,
    )
