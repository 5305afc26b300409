"""Solves the gears and the tyres of the built-in backend together, for coupled rotors.

The unknowns are each side's torque and traction. One side is solved exactly for given values of the
other, and the sides alternate until they agree (block Gauss-Seidel).
"""

import math

from irl_control.arithmetic import Pair
from irl_control.jit import jit_inline
from irl_control.plants.balancer.chassis import Chassis
from irl_control.plants.balancer.rotor import advance_rotor, solve_gear
from irl_control.plants.balancer.state import BalancerPlantState
from irl_control.signals import Vector

_TOLERANCE = 1e-4  # on a side's change, as a fraction of `motor.max_torque`
_MAX_ITERATION_COUNT = 40  # the next substep corrects any remaining error in the speeds


@jit_inline
def solve_wheel_constraints(state: BalancerPlantState, chassis: Chassis) -> tuple[Vector, Pair]:
    """Advance the rotors, and return the accelerations of the body and of the wheels' spin.

    The body's are those of speed, lean rate and turn rate.
    """
    vehicle, mass, dt, motors = state.vehicle, state.mass, state.substep_dt, state.motors
    radius, half_track = vehicle.wheel_radius, 0.5 * vehicle.wheel_separation
    # Mobilities are the elements of the inverse mass matrix.
    drive_mobility = mass.inertia_yy * chassis.inverse_determinant
    cross_mobility = chassis.moment_up * chassis.inverse_determinant
    pitch_mobility = mass.total * chassis.inverse_determinant
    yaw_mobility, spin_mobility = 1.0 / chassis.yaw_inertia, 1.0 / vehicle.wheel_inertia
    turn_mobility = half_track**2 * yaw_mobility
    acceleration = drive_mobility * chassis.forward_force - cross_mobility * chassis.pitch_torque
    lean_acceleration = (
        pitch_mobility * chassis.pitch_torque - cross_mobility * chassis.forward_force
    )
    turn_speed = half_track * (state.turn_rate + dt * yaw_mobility * chassis.yaw_torque)

    # On one side, joint speed = free speed + joint_gain torque - coupling_gain traction, and
    # slip speed = free slip + coupling_gain torque - traction / tyre_impedance.
    joint_gain = dt * (spin_mobility + pitch_mobility)
    coupling_gain = dt * (radius * spin_mobility - cross_mobility)
    tyre_impedance = 1.0 / (dt * (radius**2 * spin_mobility + drive_mobility + turn_mobility))
    rolling_impedance = 1.0 / (joint_gain - coupling_gain**2 * tyre_impedance)
    common_slip = radius * state.lean_rate - state.speed - dt * acceleration

    tractions, tolerance = state.tractions, _TOLERANCE * vehicle.motor_max_torque
    left_solution, right_solution = (motors[0].torque, 0.0), (motors[1].torque, 0.0)
    for iteration in range(_MAX_ITERATION_COUNT):
        side = iteration % 2
        previous_torque = right_solution[0] if side else left_solution[0]
        other_torque = left_solution[0] if side else right_solution[0]
        other_traction, wheel_speed = tractions[1 - side], state.wheel_speeds[side]
        free_speed = wheel_speed + dt * (
            pitch_mobility * other_torque + cross_mobility * other_traction - lean_acceleration
        )
        free_slip = common_slip + radius * wheel_speed + (-turn_speed if side else turn_speed)
        free_slip -= dt * (
            cross_mobility * other_torque + (drive_mobility - turn_mobility) * other_traction
        )
        rolling_speed = free_speed - coupling_gain * tyre_impedance * free_slip
        solution = solve_gear(state, motors[side], rolling_speed, rolling_impedance)
        traction = tyre_impedance * (free_slip + coupling_gain * solution[0])
        if abs(traction) > chassis.max_traction:
            traction = math.copysign(chassis.max_traction, traction)
            slipping_speed = free_speed - coupling_gain * traction
            solution = solve_gear(state, motors[side], slipping_speed, 1.0 / joint_gain)
        change = abs(solution[0] - previous_torque) + radius * abs(traction - tractions[side])
        tractions[side] = traction
        if side:
            right_solution = solution
        else:
            left_solution = solution
        if iteration and change < tolerance:
            break

    torque, traction = left_solution[0] + right_solution[0], tractions[0] + tractions[1]
    acceleration += drive_mobility * traction + cross_mobility * torque
    lean_acceleration -= cross_mobility * traction + pitch_mobility * torque
    yaw_torque = chassis.yaw_torque + half_track * (tractions[1] - tractions[0])
    spin_accelerations = (
        spin_mobility * (left_solution[0] - radius * tractions[0]),
        spin_mobility * (right_solution[0] - radius * tractions[1]),
    )
    for side in range(2):
        wheel_speed = state.wheel_speeds[side] + dt * (spin_accelerations[side] - lean_acceleration)
        advance_rotor(state, motors[side], right_solution if side else left_solution, wheel_speed)
    return (acceleration, lean_acceleration, yaw_mobility * yaw_torque), spin_accelerations
