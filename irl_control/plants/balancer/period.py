"""The parts of a control period that every backend shares: commands, loads, sensors and score.

A backend calls `begin_period`; then `step_motors`, `step_push`, `step_loads` if `has_loads`, and
its own integrator in each substep; and then `end_period`, once it has set the record's true state.
Its model omits `mode.inertia` from the body's pitch inertia, follows `height.scale`, and has no
traction while the hand lifts it.
"""

import math

from irl_control.arithmetic import clamp_magnitude, to_quaternion
from irl_control.jit import jit, jit_inline
from irl_control.plants.balancer.contacts import (
    compute_kickstand_torque,
    compute_wall_loads,
    detect_end_on_kickstand,
    limit_reference_to_wall,
    step_hand,
)
from irl_control.plants.balancer.delivery import is_last_of_burst, step_delivery
from irl_control.plants.balancer.height import step_height
from irl_control.plants.balancer.mode import step_mode
from irl_control.plants.balancer.motor import set_motor_command
from irl_control.plants.balancer.sensors import step_sensors
from irl_control.plants.balancer.state import BalancerPlantState
from irl_control.plants.balancer.tables import NO_HAND
from irl_control.signals import BalancerCommand, Vector

MAX_TILT = math.radians(60.0)  # in any direction; beyond it the robot is lost
PUSH_DURATION = 0.05  # s


@jit
def begin_period(state: BalancerPlantState, command: BalancerCommand) -> None:
    """Pass `command` to the motors, unless a later one of its burst replaces it at once.

    A non-finite element sets `is_lost`.
    """
    for side in range(2):
        is_finite = math.isfinite(command[side])
        state.is_lost |= not is_finite
        state.motors[side].mean_torque = 0.0
        if is_last_of_burst(state):
            set_motor_command(state, side, command[side] if is_finite else 0.0)


@jit_inline
def step_push(state: BalancerPlantState) -> float:
    """Advance the push by one substep, and return its mean force during that substep, N."""
    active_time = min(state.push_time_remaining, state.substep_dt)
    state.push_time_remaining -= active_time
    return state.push_force * active_time / state.substep_dt


@jit_inline
def has_loads(state: BalancerPlantState) -> bool:
    """Return whether the next substep needs `step_loads`."""
    conditions = state.conditions
    return (
        state.mode.inertia != 0.0
        or state.height.progress < 1.0
        or conditions.wall_distance != 0.0
        or conditions.kickstand_deg != 0.0
        or conditions.hand != NO_HAND
    )


@jit
def step_loads(state: BalancerPlantState) -> Vector:
    """Advance the height, the mode and the contacts by a substep, and return the load on the body.

    That is a force at the middle of the axle along the heading (N), and torques about the axle
    and about the ground's normal (N m). It reads `lean`, `lean_rate`, `speed`, `turn_rate`,
    `heading`, `position` and `x`.
    """
    step_height(state)
    wall_loads, hand_loads = compute_wall_loads(state), step_hand(state)
    pitch_torque = step_mode(state) + compute_kickstand_torque(state)
    return (
        wall_loads[0] + hand_loads[0],
        wall_loads[1] + hand_loads[1] + pitch_torque,
        wall_loads[2] + hand_loads[2],
    )


@jit
def end_period(state: BalancerPlantState) -> None:
    """Update `step_count`, the sensors, `is_lost`, the setpoint and the score."""
    state.step_count += 1
    step_sensors(state)
    step_delivery(state)
    w, x, y, z = to_quaternion(state.orientation)
    cos_total_tilt = 1.0 - 2.0 * (x * x + y * y)  # the vertical component of the body's z axis
    state.tilt = math.atan2(2.0 * (w * y - x * z), cos_total_tilt)
    state.is_lost |= not cos_total_tilt > math.cos(MAX_TILT)
    detect_end_on_kickstand(state)

    period = 1.0 / state.conditions.rate
    state.reference_position += state.setpoint_speed * period
    limit_reference_to_wall(state)
    max_change = state.conditions.setpoint_acceleration * period
    state.setpoint_speed += clamp_magnitude(state.target_speed - state.setpoint_speed, max_change)
    state.squared_position_error_sum += (state.position - state.reference_position) ** 2
    state.squared_tilt_sum += state.tilt**2
    state.max_abs_tilt = max(state.max_abs_tilt, abs(state.tilt))
