"""The built-in backend's robot: a body on two wheels that can slip forward, but not sideways."""

import math

from irl_control.arithmetic import GRAVITY, Pair, add_scaled, clamp_magnitude, store_values
from irl_control.jit import jit, jit_inline
from irl_control.plants.balancer.chassis import MAX_LEAN, Forcing, compute_chassis
from irl_control.plants.balancer.constraints import solve_wheel_constraints
from irl_control.plants.balancer.motor import step_drives, step_motors
from irl_control.plants.balancer.period import has_loads, step_loads, step_push
from irl_control.plants.balancer.state import BalancerPlantState
from irl_control.plants.balancer.terrain import compute_ground_slope, compute_ground_to_enu
from irl_control.rotations import multiply_quaternions, rotate_vector
from irl_control.signals import Vector


@jit_inline
def _solve_traction(
    slip_accelerations: Pair, diagonal: float, coupling: float, max_force: float
) -> Pair:
    """Solve [[diagonal, coupling], [coupling, diagonal]] forces = `slip_accelerations`.

    Each force is limited to ±`max_force`, N.
    """
    left_slip, right_slip = slip_accelerations
    determinant = diagonal * diagonal - coupling * coupling
    left_force = clamp_magnitude(
        (diagonal * left_slip - coupling * right_slip) / determinant, max_force
    )
    right_force = clamp_magnitude((right_slip - coupling * left_force) / diagonal, max_force)
    return clamp_magnitude((left_slip - coupling * right_force) / diagonal, max_force), right_force


@jit
def _compute_accelerations(
    state: BalancerPlantState, lean: float, velocities: Vector, spin_rates: Pair, forcing: Forcing
) -> tuple[Vector, Pair]:
    """Return the time derivatives of `velocities` and `spin_rates`, for the motors' `torque`.

    `velocities` is speed, lean rate and turn rate. `spin_rates` is the wheels' absolute angular
    velocity.
    """
    vehicle, mass, dt = state.vehicle, state.mass, state.substep_dt
    speed, _, turn_rate = velocities
    radius, half_track = vehicle.wheel_radius, 0.5 * vehicle.wheel_separation
    left_torque, right_torque = state.motors[0].torque, state.motors[1].torque
    chassis = compute_chassis(state, lean, velocities, forcing)
    forward_force, yaw_torque = chassis.forward_force, chassis.yaw_torque
    pitch_torque = chassis.pitch_torque - (left_torque + right_torque)
    moment_up, yaw_inertia = chassis.moment_up, chassis.yaw_inertia
    inverse_determinant = chassis.inverse_determinant

    # Without traction, each tyre's slip speed after this substep would be dt × slip acceleration.
    rim_gain = radius / vehicle.wheel_inertia  # acceleration of the rim per unit of torque
    free_acceleration = (
        mass.inertia_yy * forward_force - moment_up * pitch_torque
    ) * inverse_determinant
    turn_term = half_track * (yaw_torque / yaw_inertia + turn_rate / dt)
    left_slip = rim_gain * left_torque + (radius * spin_rates[0] - speed) / dt
    right_slip = rim_gain * right_torque + (radius * spin_rates[1] - speed) / dt
    slip_accelerations = (
        left_slip - free_acceleration + turn_term,
        right_slip - free_acceleration - turn_term,
    )

    # The traction cancels that slip, up to the friction limit. A mobility is an inverse mass, 1/kg.
    drive_mobility = mass.inertia_yy * inverse_determinant
    turn_mobility = half_track**2 / yaw_inertia
    left_traction, right_traction = _solve_traction(
        slip_accelerations,
        rim_gain * radius + drive_mobility + turn_mobility,
        drive_mobility - turn_mobility,
        chassis.max_traction,
    )

    forward_force += left_traction + right_traction
    return (
        (
            (mass.inertia_yy * forward_force - moment_up * pitch_torque) * inverse_determinant,
            (mass.total * pitch_torque - moment_up * forward_force) * inverse_determinant,
            (yaw_torque + half_track * (right_traction - left_traction)) / yaw_inertia,
        ),
        (
            (left_torque - radius * left_traction) / vehicle.wheel_inertia,
            (right_torque - radius * right_traction) / vehicle.wheel_inertia,
        ),
    )


@jit
def integrate_substep(state: BalancerPlantState) -> None:
    """Advance the motors, the body and the wheels by `state.substep_dt`, by the midpoint rule."""
    dt, half_dt = state.substep_dt, 0.5 * state.substep_dt
    mid_heading = state.heading + half_dt * state.turn_rate
    cos_heading, sin_heading = math.cos(mid_heading), math.sin(mid_heading)
    slope = compute_ground_slope(state)
    # The body keeps its attitude when the slope under it changes.
    state.lean += (slope - state.slope) * cos_heading
    state.slope = slope
    downhill_gravity = GRAVITY * math.sin(slope)
    gravity = (
        -downhill_gravity * cos_heading,
        downhill_gravity * sin_heading,
        GRAVITY * math.cos(slope),
    )
    loads = step_loads(state) if has_loads(state) else (0.0, 0.0, 0.0)
    forcing = Forcing(gravity, step_push(state), loads)

    velocities = (state.speed, state.lean_rate, state.turn_rate)
    spin_rates = (state.wheel_speeds[0] + velocities[1], state.wheel_speeds[1] + velocities[1])
    mid_lean = state.lean + half_dt * velocities[1]
    if state.has_coupled_rotors:
        step_drives(state)
        # The constraints hold at the end of the substep, so they are solved only once.
        chassis = compute_chassis(state, mid_lean, velocities, forcing)
        accelerations, spin_accelerations = solve_wheel_constraints(state, chassis)
    else:
        step_motors(state)
        accelerations, spin_accelerations = _compute_accelerations(
            state, state.lean, velocities, spin_rates, forcing
        )
    mid_velocities = add_scaled(velocities, accelerations, half_dt)
    mid_spin_rates = (
        spin_rates[0] + half_dt * spin_accelerations[0],
        spin_rates[1] + half_dt * spin_accelerations[1],
    )
    if not state.has_coupled_rotors:
        accelerations, spin_accelerations = _compute_accelerations(
            state, mid_lean, mid_velocities, mid_spin_rates, forcing
        )

    mid_speed, mid_lean_rate, mid_turn_rate = mid_velocities
    state.speed, state.lean_rate, state.turn_rate = add_scaled(velocities, accelerations, dt)
    state.lean_acceleration = accelerations[1]
    state.lean += dt * mid_lean_rate
    if abs(state.lean) >= MAX_LEAN:
        state.lean = math.copysign(MAX_LEAN, state.lean)
        state.lean_rate = state.lean_acceleration = 0.0
    state.heading += dt * mid_turn_rate
    state.position += dt * mid_speed
    state.x += dt * mid_speed * cos_heading
    state.y += dt * mid_speed * sin_heading
    for side in range(2):
        state.wheel_angles[side] += dt * (mid_spin_rates[side] - mid_lean_rate)
        spin_rate = spin_rates[side] + dt * spin_accelerations[side]
        state.wheel_speeds[side] = spin_rate - state.lean_rate


@jit
def update_orientation_and_rates(state: BalancerPlantState) -> None:
    """Derive `orientation`, `rates_flu` and `velocity_enu` from the integrator's state."""
    sin, cos = math.sin(0.5 * state.lean), math.cos(0.5 * state.lean)
    ground_to_enu = compute_ground_to_enu(state.slope)
    heading_rotation = (math.cos(0.5 * state.heading), 0.0, 0.0, math.sin(0.5 * state.heading))
    flu_to_ground = multiply_quaternions(heading_rotation, (cos, 0.0, sin, 0.0))
    store_values(state.orientation, multiply_quaternions(ground_to_enu, flu_to_ground))
    half_cos, half_sin = heading_rotation[0], heading_rotation[3]
    direction = (half_cos**2 - half_sin**2, 2.0 * half_sin * half_cos)
    velocity_ground = (state.speed * direction[0], state.speed * direction[1], 0.0)
    store_values(state.velocity_enu, rotate_vector(ground_to_enu, velocity_ground))
    turn_rate = state.turn_rate
    store_values(
        state.rates_flu,
        (-2.0 * sin * cos * turn_rate, state.lean_rate, (cos**2 - sin**2) * turn_rate),
    )
