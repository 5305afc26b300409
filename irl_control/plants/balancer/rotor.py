"""A rotor with inertia and dry friction, geared to its wheel with backlash.

Its kinetic energy is J Ω² / 2, where Ω is relative to the body, so it couples wheel and body. A
substep is implicit, and therefore stable for any drive, gear and inertia.
"""

import math

from irl_control.arithmetic import Pair, clamp_magnitude
from irl_control.jit import jit_inline
from irl_control.plants.balancer.drive import solve_rotor_speed
from irl_control.plants.balancer.state import BalancerPlantState, MotorState


@jit_inline
def _get_half_gap(state: BalancerPlantState) -> float:
    return 0.5 * math.radians(state.conditions.motor_backlash_deg)


@jit_inline
def solve_gear(
    state: BalancerPlantState, motor: MotorState, free_speed: float, impedance: float
) -> Pair:
    """Return the torque on the wheel (N m), and the rotor's speed after the substep (rad/s).

    The wheel's speed after the substep is `free_speed` + torque / `impedance`.
    """
    dt, half_gap = state.substep_dt, _get_half_gap(state)
    rotor_impedance = state.vehicle.motor_rotor_inertia / dt
    load = rotor_impedance * motor.rotor_speed + motor.cogging_torque
    friction = state.conditions.motor_friction * state.vehicle.motor_max_torque
    contact_angle = 0.0
    if half_gap:
        speed = solve_rotor_speed(motor.law, rotor_impedance, load, friction)
        angle = motor.backlash_angle + dt * (speed - free_speed)
        if abs(angle) <= half_gap:
            return 0.0, speed
        contact_angle = math.copysign(half_gap, angle)
    # The rotor's speed at which it would reach the contact with zero torque.
    contact_speed = free_speed + (contact_angle - motor.backlash_angle) / dt
    speed = solve_rotor_speed(
        motor.law, rotor_impedance + impedance, load + impedance * contact_speed, friction
    )
    return impedance * (speed - contact_speed), speed


@jit_inline
def advance_rotor(
    state: BalancerPlantState, motor: MotorState, solution: Pair, wheel_speed: float
) -> None:
    """Apply a `solution` of `solve_gear`. `wheel_speed` is that after the substep, rad/s."""
    motor.torque, motor.rotor_speed = solution
    motor.mean_torque += motor.torque / state.substep_count
    motor.backlash_speed = motor.rotor_speed - wheel_speed
    angle = motor.backlash_angle + state.substep_dt * motor.backlash_speed
    motor.backlash_angle = clamp_magnitude(angle, _get_half_gap(state))
