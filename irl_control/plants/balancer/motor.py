"""A wheel's drive: dead band, lag, torque and speed limit, friction, cogging and backlash."""

import math

from irl_control.arithmetic import clamp, clamp_magnitude
from irl_control.jit import jit, jit_inline
from irl_control.plants.balancer.drive import compute_supply_voltage, update_drive_law
from irl_control.plants.balancer.rotor import advance_rotor, solve_gear
from irl_control.plants.balancer.state import BalancerPlantState, MotorState
from irl_control.plants.balancer.tables import TORQUE_DRIVE, VOLTAGE_DRIVE

# Below its limit, dry friction acts as viscous damping that stops a wheel in this time. That
# approximates stiction, independently of any substep up to this length.
STICTION_TIME = 0.0025  # s


@jit_inline
def set_motor_command(state: BalancerPlantState, side: int, command: float) -> None:
    """Apply the limit and the dead band to `command`. `side` is 0 for left, 1 for right."""
    command = clamp_magnitude(state.command_scale * command, state.max_command)
    if state.vehicle.motor_drive in (TORQUE_DRIVE, VOLTAGE_DRIVE):
        command -= clamp_magnitude(command, state.conditions.motor_dead_band * state.max_command)
    state.motors[side].command = command


@jit_inline
def _step_lag(state: BalancerPlantState, motor: MotorState) -> float:
    """Return the mean of the lagged command over the next substep."""
    error = motor.command - motor.lagged_command
    mean_command = motor.lagged_command + state.motor_lag.mean_fraction * error
    motor.lagged_command += state.motor_lag.end_fraction * error
    return mean_command


@jit_inline
def _compute_cogging_torque(state: BalancerPlantState, side: int) -> float:
    vehicle, cogging = state.vehicle, state.conditions.motor_cogging
    if not cogging:
        return 0.0
    rotor_angle = state.wheel_angles[side] + state.motors[side].backlash_angle
    phase = vehicle.motor_cogging_cycles * rotor_angle
    return -cogging * vehicle.motor_max_torque * math.sin(phase)


@jit_inline
def _step_backlash(
    motor: MotorState, torque: float, gap: float, rotor_inertia: float, dt: float
) -> float:
    """Return the torque at the wheel. The rotor stores momentum in the gap, until contact."""
    motor.backlash_speed += torque * dt / rotor_inertia
    motor.backlash_angle += motor.backlash_speed * dt
    if abs(motor.backlash_angle) < 0.5 * gap:
        return 0.0
    contact_torque = rotor_inertia * motor.backlash_speed / dt
    motor.backlash_angle = math.copysign(0.5 * gap, motor.backlash_angle)
    motor.backlash_speed = 0.0
    return contact_torque


@jit
def step_drives(state: BalancerPlantState) -> None:
    """With `has_coupled_rotors`, prepare each motor for `solve_gear` in the next substep."""
    commands = (_step_lag(state, state.motors[0]), _step_lag(state, state.motors[1]))
    supply_voltage = 1.0
    if state.vehicle.motor_drive == VOLTAGE_DRIVE:
        supply_voltage = compute_supply_voltage(state, commands[0], commands[1])
    for side in range(2):
        update_drive_law(state, state.motors[side], commands[side], supply_voltage)
        state.motors[side].cogging_torque = _compute_cogging_torque(state, side)


@jit_inline
def _step_coupled_rotors(state: BalancerPlantState) -> None:
    """Solve each gear without knowledge of the contacts, for an engine that only takes torques.

    The other loads on a wheel are those of the last substep. The wheel's least inertia keeps that
    stable, and gives the gear the stiffness `min_joint_inertia` / `substep_dt`².
    """
    step_drives(state)
    impedance = state.min_joint_inertia / state.substep_dt
    for side in range(2):
        motor, speed = state.motors[side], state.wheel_speeds[side]
        free_speed = 2.0 * speed - motor.previous_wheel_speed - motor.torque / impedance
        motor.previous_wheel_speed = speed
        solution = solve_gear(state, motor, free_speed, impedance)
        advance_rotor(state, motor, solution, free_speed + solution[0] / impedance)


@jit
def step_motors(state: BalancerPlantState) -> None:
    """Set each motor's `torque` for the next substep, from `wheel_speeds` and `wheel_angles`."""
    if state.has_coupled_rotors:
        _step_coupled_rotors(state)
        return
    vehicle, conditions = state.vehicle, state.conditions
    max_torque = vehicle.motor_max_torque
    for side in range(2):
        motor, speed = state.motors[side], state.wheel_speeds[side]
        torque = _step_lag(state, motor)
        # Back EMF reduces the available driving torque, but not the braking torque.
        speed_fraction = speed / vehicle.motor_no_load_speed
        torque_limits = (
            -max_torque * clamp_magnitude(1.0 + speed_fraction, 1.0),
            max_torque * clamp_magnitude(1.0 - speed_fraction, 1.0),
        )
        torque = clamp(torque, torque_limits) * conditions.motor_strength
        torque += _compute_cogging_torque(state, side)
        gap = math.radians(conditions.motor_backlash_deg)
        torque = _step_backlash(motor, torque, gap, vehicle.motor_rotor_inertia, state.substep_dt)
        max_friction = conditions.motor_friction * max_torque
        motor.torque = torque - clamp_magnitude(state.stiction_damping * speed, max_friction)
