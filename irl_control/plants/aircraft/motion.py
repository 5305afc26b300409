"""The built-in backend's rigid body, integrated by the midpoint rule."""

from irl_control.arithmetic import GRAVITY, add_scaled, store_values, to_quaternion, to_vector
from irl_control.jit import jit, jit_inline
from irl_control.plants.aircraft.forces import compute_air_velocity_frd, compute_loads_frd
from irl_control.plants.aircraft.state import AircraftPlantState
from irl_control.rotations import (
    compute_cross_product,
    multiply_quaternions,
    normalize_quaternion,
    rotate_vector,
)
from irl_control.signals import Quaternion, Vector


@jit_inline
def compute_angular_acceleration(
    state: AircraftPlantState, rates_frd: Vector, moment_frd: Vector
) -> Vector:
    """Return dω/dt in FRD, rad/s², from J dω/dt = M + J ω × ω."""
    jx, jy, jz, jxz = to_quaternion(state.vehicle.inertia)
    p, q, r = rates_frd
    angular_momentum_frd = (jx * p - jxz * r, jy * q, jz * r - jxz * p)
    x, y, z = add_scaled(
        compute_cross_product(angular_momentum_frd, rates_frd),
        moment_frd,
        1.0 / state.conditions.fault_inertia_scale,
    )
    inverse_determinant = 1.0 / (jx * jz - jxz * jxz)
    return (
        (jz * x + jxz * z) * inverse_determinant,
        y / jy,
        (jxz * x + jx * z) * inverse_determinant,
    )


@jit_inline
def _compute_accelerations(
    state: AircraftPlantState, orientation: Quaternion, velocity_ned: Vector, rates_frd: Vector
) -> tuple[Vector, Vector]:
    """Return the linear acceleration in NED, and the angular one in FRD.

    It also stores `state.specific_force_frd`.
    """
    air_velocity_frd = compute_air_velocity_frd(state, orientation, velocity_ned)
    force_frd, moment_frd = compute_loads_frd(state, air_velocity_frd, rates_frd)
    inverse_mass = 1.0 / state.vehicle.mass
    store_values(state.specific_force_frd, add_scaled((0.0, 0.0, 0.0), force_frd, inverse_mass))
    acceleration_ned = add_scaled(
        (0.0, 0.0, GRAVITY), rotate_vector(orientation, force_frd), inverse_mass
    )
    return acceleration_ned, compute_angular_acceleration(state, rates_frd, moment_frd)


@jit_inline
def _integrate_orientation(orientation: Quaternion, rates_frd: Vector, dt: float) -> Quaternion:
    p, q, r = rates_frd
    half_dt = 0.5 * dt
    return normalize_quaternion(
        multiply_quaternions(orientation, (1.0, half_dt * p, half_dt * q, half_dt * r))
    )


@jit
def integrate_substep(state: AircraftPlantState) -> None:
    """Advance position, velocity, orientation and rates by `state.substep_dt`."""
    dt, half_dt = state.substep_dt, 0.5 * state.substep_dt
    orientation = to_quaternion(state.orientation)
    velocity_ned, rates_frd = to_vector(state.velocity_ned), to_vector(state.rates_frd)
    acceleration_ned, angular_acceleration_frd = _compute_accelerations(
        state, orientation, velocity_ned, rates_frd
    )
    mid_velocity_ned = add_scaled(velocity_ned, acceleration_ned, half_dt)
    mid_rates_frd = add_scaled(rates_frd, angular_acceleration_frd, half_dt)
    mid_orientation = _integrate_orientation(orientation, rates_frd, half_dt)
    acceleration_ned, angular_acceleration_frd = _compute_accelerations(
        state, mid_orientation, mid_velocity_ned, mid_rates_frd
    )
    position_ned = to_vector(state.position_ned)
    store_values(state.position_ned, add_scaled(position_ned, mid_velocity_ned, dt))
    store_values(state.orientation, _integrate_orientation(orientation, mid_rates_frd, dt))
    store_values(state.velocity_ned, add_scaled(velocity_ned, acceleration_ned, dt))
    store_values(state.rates_frd, add_scaled(rates_frd, angular_acceleration_frd, dt))
