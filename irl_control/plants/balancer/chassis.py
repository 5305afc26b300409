"""The equations of motion of the built-in backend's body, without motors and traction.

total speed' + moment_up lean_rate' = forward_force
moment_up speed' + inertia_yy lean_rate' = pitch_torque
yaw_inertia turn_rate' = yaw_torque
"""

import math
from typing import NamedTuple

from irl_control.arithmetic import GRAVITY, clamp
from irl_control.jit import jit_inline
from irl_control.plants.balancer.state import BalancerPlantState
from irl_control.plants.balancer.tables import LIFTING_HAND
from irl_control.signals import Vector

MAX_LEAN = 0.5 * math.pi  # rad at which the body touches the ground
_SLIDING_TIME_CONSTANT = 0.1  # s, with which a fallen body comes to rest


class Forcing(NamedTuple):
    """The external inputs of one substep."""

    gravity: Vector  # forward, left and into the ground, m/s²
    push_force: float  # N, forward at the body's centre of mass
    loads: Vector  # from `step_loads`


class Chassis(NamedTuple):
    """The terms of the equations at one state."""

    forward_force: float  # N
    pitch_torque: float  # N m
    yaw_torque: float  # N m
    moment_up: float  # kg m
    inverse_determinant: float  # of the 2×2 mass matrix
    yaw_inertia: float  # kg m²
    max_traction: float  # N, of each tyre


@jit_inline
def compute_chassis(
    state: BalancerPlantState, lean: float, velocities: Vector, forcing: Forcing
) -> Chassis:
    """Return the terms at `lean` (rad) and `velocities`: speed, lean rate and turn rate."""
    mass, height = state.mass, state.height
    speed, lean_rate, turn_rate = velocities
    gravity, push_force, loads = forcing
    sin, cos = math.sin(lean), math.cos(lean)
    # First moments of mass along the ground and along its normal, kg m.
    moment_forward = mass.moment_x * cos + mass.moment_z * sin
    moment_up = mass.moment_z * cos - mass.moment_x * sin
    inertia_xx, inertia_zz, inertia_xz = mass.inertia_xx, mass.inertia_zz, mass.inertia_xz
    yaw_inertia = inertia_zz * cos * cos + inertia_xx * sin * sin + 2.0 * inertia_xz * sin * cos
    yaw_inertia_per_lean = 2.0 * (
        (inertia_xx - inertia_zz) * sin * cos + inertia_xz * (cos * cos - sin * sin)
    )

    forward_force = (
        mass.total * gravity[0] + moment_forward * (lean_rate**2 + turn_rate**2) + push_force
    )
    pitch_torque = moment_up * gravity[0] + moment_forward * gravity[2]
    pitch_torque += 0.5 * yaw_inertia_per_lean * turn_rate**2
    pitch_torque += push_force * height.scale * (state.body_com[1] * cos - state.body_com[0] * sin)
    yaw_torque = moment_forward * (gravity[1] - speed * turn_rate)
    yaw_torque -= yaw_inertia_per_lean * lean_rate * turn_rate
    if abs(lean) >= MAX_LEAN:
        forward_force -= mass.total * speed / _SLIDING_TIME_CONSTANT
        yaw_torque -= yaw_inertia * turn_rate / _SLIDING_TIME_CONSTANT
    normal_force = mass.total * gravity[2] - moment_forward * state.lean_acceleration
    normal_force -= moment_up * lean_rate**2
    if height.progress < 1.0:
        # The point masses move radially: inertial and Coriolis forces.
        radial = height.acceleration / height.scale
        coriolis = 2.0 * height.rate / height.scale * lean_rate
        forward_force -= moment_forward * radial + moment_up * coriolis
        normal_force += moment_up * radial - moment_forward * coriolis
        pitch_torque -= (mass.second_moment_x + mass.second_moment_z) * coriolis
    normal_force = clamp(normal_force, (0.0, 2.0 * mass.total * GRAVITY))
    if state.conditions.hand == LIFTING_HAND:
        normal_force = 0.0
    return Chassis(
        forward_force + loads[0],
        pitch_torque + loads[1],
        yaw_torque + loads[2],
        moment_up,
        1.0 / (mass.total * mass.inertia_yy - moment_up * moment_up),
        yaw_inertia,
        0.5 * state.conditions.tyre_friction * normal_force,
    )
