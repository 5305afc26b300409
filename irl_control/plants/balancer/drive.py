"""The torque that each kind of drive puts on its rotor, as a function of the rotor's speed Ω.

    torque = clamp(clamp(source_torque - damping Ω, ±torque_limit), ±stall_torque - back_emf Ω)

All values are reflected to the wheel. The outer limit is that of the supply voltage.
"""

import math

from irl_control.arithmetic import clamp, clamp_magnitude
from irl_control.jit import jit_inline
from irl_control.plants.balancer.state import BalancerPlantState, DriveLaw, MotorState
from irl_control.plants.balancer.tables import STEPPER_DRIVE, VELOCITY_DRIVE, VOLTAGE_DRIVE

SPEED_LOOP_ZERO_RATIO = 0.25  # PI zero / bandwidth; on a pure inertia, the damping is critical
STEPPER_POLE_PAIRS = 50  # of a hybrid stepper with 200 full steps per revolution
_MAX_LOAD_ANGLE = math.pi / STEPPER_POLE_PAIRS  # rad; beyond it the next rotor tooth is nearer
_STEPPER_SPEED_TOLERANCE = 1e-6  # rad/s of error at the holding torque: a rigid constraint
_LOAD_ANGLE_TIME_CONSTANT = 0.005  # s; two of the longest substeps, so that it does not overshoot


@jit_inline
def compute_supply_voltage(state: BalancerPlantState, left_duty: float, right_duty: float) -> float:
    """Return the battery's terminal voltage V as a fraction of its open-circuit voltage.

    V = 1 - R Σ duty current, where current = duty V - speed, as fractions of stall and no load.
    """
    resistance = state.conditions.battery_resistance
    regeneration = (
        left_duty * state.motors[0].rotor_speed + right_duty * state.motors[1].rotor_speed
    ) / state.vehicle.motor_no_load_speed
    return (1.0 + resistance * regeneration) / (1.0 + resistance * (left_duty**2 + right_duty**2))


@jit_inline
def _step_speed_loop(state: BalancerPlantState, motor: MotorState, speed_command: float) -> None:
    """Apply a PI loop whose integrator stops while the torque is saturated."""
    law, bandwidth = motor.law, math.tau * state.vehicle.motor_speed_bandwidth_hz
    law.damping = bandwidth * state.drive_inertia
    proportional_torque = law.damping * (speed_command - motor.rotor_speed)
    if abs(proportional_torque + motor.integral_torque) < law.torque_limit:
        integral_rate = SPEED_LOOP_ZERO_RATIO * bandwidth * proportional_torque
        motor.integral_torque += integral_rate * state.substep_dt
    law.source_torque = law.damping * speed_command + motor.integral_torque


@jit_inline
def _step_stepper(state: BalancerPlantState, motor: MotorState, speed_command: float) -> None:
    """Constrain the rotor to the field, up to the pull-out torque. A stalled rotor gets none."""
    law, dt = motor.law, state.substep_dt
    pull_out_torque = max(law.stall_torque - law.back_emf * abs(speed_command), 0.0)
    motor.load_angle += dt * (motor.step_speed - motor.rotor_speed)
    motor.step_speed = speed_command
    motor.step_angle += dt * speed_command
    if motor.is_stalled or abs(motor.load_angle) > _MAX_LOAD_ANGLE:
        # The rotor locks on again if its kinetic energy in the field's frame is below the depth of
        # one tooth's potential well.
        kinetic_energy = 0.5 * state.drive_inertia * (speed_command - motor.rotor_speed) ** 2
        motor.is_stalled = kinetic_energy > 2.0 * pull_out_torque / STEPPER_POLE_PAIRS
        motor.load_angle = 0.0
    law.torque_limit = 0.0 if motor.is_stalled else pull_out_torque
    law.damping = law.stall_torque / _STEPPER_SPEED_TOLERANCE
    law.source_torque = law.damping * (speed_command + motor.load_angle / _LOAD_ANGLE_TIME_CONSTANT)


@jit_inline
def update_drive_law(
    state: BalancerPlantState, motor: MotorState, command: float, supply_voltage: float
) -> None:
    """Set `motor.law` for one substep. `command` is in N m, a duty cycle, or in rad/s."""
    vehicle, law, strength = state.vehicle, motor.law, state.conditions.motor_strength
    law.stall_torque = law.torque_limit = strength * vehicle.motor_max_torque
    law.back_emf = law.stall_torque / vehicle.motor_no_load_speed
    if vehicle.motor_drive == VOLTAGE_DRIVE:
        law.stall_torque *= supply_voltage
        law.source_torque, law.damping = command * law.stall_torque, law.back_emf
        law.torque_limit = math.inf
    elif vehicle.motor_drive == VELOCITY_DRIVE:
        _step_speed_loop(state, motor, command)
    elif vehicle.motor_drive == STEPPER_DRIVE:
        _step_stepper(state, motor, command)
    else:
        law.source_torque, law.damping = strength * command, 0.0


@jit_inline
def solve_rotor_speed(law: DriveLaw, impedance: float, load: float, friction: float) -> float:
    """Solve `impedance` Ω = `load` + torque(Ω) - `friction` sign(Ω) for Ω, rad/s.

    The torque does not rise with Ω, so each of its limits is a limit on the solution.
    """
    breakaway_torque = load + clamp_magnitude(law.source_torque, law.torque_limit)
    if abs(breakaway_torque) <= friction:
        return 0.0
    load -= math.copysign(friction, breakaway_torque)
    speed = (load + law.source_torque) / (impedance + law.damping)
    admittance = 1.0 / impedance
    speed = clamp(
        speed, ((load - law.torque_limit) * admittance, (load + law.torque_limit) * admittance)
    )
    admittance = 1.0 / (impedance + law.back_emf)
    return clamp(
        speed, ((load - law.stall_torque) * admittance, (load + law.stall_torque) * admittance)
    )
