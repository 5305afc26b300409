"""Aerodynamic and propeller loads, after Beard and McLain's Small Unmanned Aircraft."""

import math

from irl_control.arithmetic import add_scaled, to_vector
from irl_control.jit import jit, jit_inline
from irl_control.plants.aircraft.state import AircraftPlantState
from irl_control.plants.aircraft.tables import AircraftProperties
from irl_control.rotations import compute_cross_product, conjugate_quaternion, rotate_vector
from irl_control.signals import Quaternion, Vector

_MIN_AIRSPEED = 1e-6  # m/s; keeps the flow angles defined at rest
_MAX_STALL_MARGIN = 16.0  # argument of the stall sigmoid; the separated fraction is then 1e-7


@jit_inline
def compute_air_velocity_frd(
    state: AircraftPlantState, orientation: Quaternion, velocity_ned: Vector
) -> Vector:
    """Return the body's velocity relative to the air, with wind and gusts, m/s."""
    air_velocity_ned = add_scaled(velocity_ned, to_vector(state.conditions.wind), -1.0)
    return add_scaled(
        rotate_vector(conjugate_quaternion(orientation), air_velocity_ned),
        to_vector(state.gust_frd),
        -1.0,
    )


@jit_inline
def _compute_lift_and_drag(
    vehicle: AircraftProperties, alpha: float, sin_alpha: float, cos_alpha: float
) -> tuple[float, float]:
    """Return the coefficients due to angle of attack: linear, then a flat plate past the stall."""
    lift = vehicle.lift_zero + vehicle.lift_alpha * alpha
    induced_drag_factor = vehicle.wing_area / (math.pi * vehicle.drag_oswald * vehicle.span**2)
    drag = vehicle.drag_parasitic + induced_drag_factor * lift * lift
    stall_margin = vehicle.stall_sharpness * (vehicle.stall_angle - abs(alpha))
    if stall_margin < _MAX_STALL_MARGIN:
        separated_fraction = 1.0 / (1.0 + math.exp(stall_margin))
        lift += separated_fraction * (2.0 * sin_alpha * abs(sin_alpha) * cos_alpha - lift)
    return lift, drag


@jit
def compute_loads_frd(
    state: AircraftPlantState, air_velocity_frd: Vector, rates_frd: Vector
) -> tuple[Vector, Vector]:
    """Return the force without gravity, N, and the moment about the true centre of gravity, N m."""
    vehicle, conditions = state.vehicle, state.conditions
    aileron, elevator, rudder = to_vector(state.effective_surfaces)
    u, v, w = air_velocity_frd
    symmetry_plane_speed = math.sqrt(u * u + w * w + _MIN_AIRSPEED**2)
    airspeed = math.sqrt(symmetry_plane_speed * symmetry_plane_speed + v * v)
    cos_alpha, sin_alpha = u / symmetry_plane_speed, w / symmetry_plane_speed
    alpha, sideslip = math.atan2(w, u), math.asin(v / airspeed)
    # The rates are nondimensional, and so are the coefficients from `lift` to `yaw`.
    half_inverse_airspeed = 0.5 / airspeed
    roll_rate = rates_frd[0] * vehicle.span * half_inverse_airspeed
    pitch_rate = rates_frd[1] * vehicle.chord * half_inverse_airspeed
    yaw_rate = rates_frd[2] * vehicle.span * half_inverse_airspeed

    lift, drag = _compute_lift_and_drag(vehicle, alpha, sin_alpha, cos_alpha)
    lift += vehicle.lift_pitch_rate * pitch_rate + vehicle.lift_elevator * elevator
    drag += vehicle.drag_elevator * elevator
    side = vehicle.side_sideslip * sideslip
    side += vehicle.side_roll_rate * roll_rate + vehicle.side_yaw_rate * yaw_rate
    side += vehicle.side_aileron * aileron + vehicle.side_rudder * rudder

    stability_scale = conditions.fault_stability_scale
    roll = vehicle.roll_sideslip * sideslip
    roll += vehicle.roll_roll_rate * roll_rate + vehicle.roll_yaw_rate * yaw_rate
    roll = stability_scale * roll + vehicle.roll_aileron * aileron + vehicle.roll_rudder * rudder
    pitch = vehicle.pitch_alpha * alpha + vehicle.pitch_pitch_rate * pitch_rate
    pitch = stability_scale * pitch + vehicle.pitch_zero + vehicle.pitch_elevator * elevator
    yaw = vehicle.yaw_sideslip * sideslip
    yaw += vehicle.yaw_roll_rate * roll_rate + vehicle.yaw_yaw_rate * yaw_rate
    yaw = stability_scale * yaw + vehicle.yaw_aileron * aileron + vehicle.yaw_rudder * rudder
    # The remaining terms are 0 for a symmetric aircraft.
    roll += vehicle.roll_zero + vehicle.roll_elevator * elevator
    roll += stability_scale * vehicle.roll_pitch_rate * pitch_rate
    pitch += vehicle.pitch_aileron * aileron + vehicle.pitch_rudder * rudder
    pitch += stability_scale * vehicle.pitch_roll_rate * roll_rate
    pitch += stability_scale * vehicle.pitch_yaw_rate * yaw_rate
    yaw += vehicle.yaw_zero + vehicle.yaw_elevator * elevator
    yaw += stability_scale * vehicle.yaw_pitch_rate * pitch_rate

    half_density = 0.5 * vehicle.air_density
    exit_speed = vehicle.propeller_exit_speed * state.throttle
    effective_disc_area = vehicle.propeller_area * vehicle.propeller_efficiency
    thrust = half_density * effective_disc_area * (exit_speed * exit_speed - airspeed * airspeed)
    reference_force = half_density * airspeed * airspeed * vehicle.wing_area
    force_frd = (
        reference_force * (lift * sin_alpha - drag * cos_alpha) + thrust,
        reference_force * side,
        -reference_force * (lift * cos_alpha + drag * sin_alpha),
    )
    moment_frd = (
        reference_force * vehicle.span * roll,
        reference_force * vehicle.chord * pitch,
        reference_force * vehicle.span * yaw,
    )
    return force_frd, add_scaled(
        moment_frd, compute_cross_product(to_vector(conditions.fault_cg_shift), force_frd), -1.0
    )
