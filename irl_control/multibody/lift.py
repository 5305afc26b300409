"""A lifting hand's hold on the height, the sideways position and the roll of the body.

The built-in plant has none of these coordinates. `step_hand` holds the other three.
"""

import math
from typing import Annotated

import numpy as np

from irl_control.arithmetic import add_scaled, store_values, to_vector
from irl_control.jit import jit, jit_inline
from irl_control.multibody.body_state import LinkState, compute_gravity_world
from irl_control.plants.balancer.contacts import CONTACT_FREQUENCY
from irl_control.plants.balancer.state import BalancerPlantState
from irl_control.plants.balancer.tables import LIFTING_HAND
from irl_control.records import Record
from irl_control.rotations import compute_cross_product, rotate_vector
from irl_control.signals import Vector

# Of the wheel's radius: it exceeds a tyre's penetration, and the drop at the release is brief.
_CLEARANCE_FRACTION = 0.02
_RAISING_SPEED = 0.2  # m/s; unloads legs that have yielded by a few cm within 0.2 s


class LiftState(Record):
    """The pose in which the hand holds the body."""

    is_lifting: bool
    goal_world: Annotated[np.ndarray, 3]  # of the middle of the axle, m
    grounded_axle_z: float  # m, before the lift


@jit
def step_lift(state: BalancerPlantState, lift: LiftState, body: LinkState) -> tuple[Vector, Vector]:
    """Return the hand's force (N) and its moment about the axle (N m), in the world frame."""
    position, orientation, velocity, rates = body
    mass, zero = state.mass, (0.0, 0.0, 0.0)
    was_lifting, lift.is_lifting = lift.is_lifting, state.conditions.hand == LIFTING_HAND
    if not lift.is_lifting:
        return zero, zero
    if not was_lifting:
        store_values(lift.goal_world, position)
        lift.goal_world[2] += _CLEARANCE_FRACTION * state.vehicle.wheel_radius

    # Critically damped: acceleration = -ω² (error + 2 rate / ω).
    stiffness, lead_time = CONTACT_FREQUENCY**2, 2.0 / CONTACT_FREQUENCY
    error = add_scaled(add_scaled(position, to_vector(lift.goal_world), -1.0), velocity, lead_time)
    left_x, left_y = -math.sin(state.heading), math.cos(state.heading)
    left_error = left_x * error[0] + left_y * error[1]
    held_error = (left_x * left_error, left_y * left_error, error[2])
    force = add_scaled(zero, held_error, -stiffness * mass.total)
    com_flu = (mass.moment_x / mass.total, 0.0, mass.moment_z / mass.total)
    moment = compute_cross_product(rotate_vector(orientation, com_flu), force)

    sin_roll = rotate_vector(orientation, (0.0, 1.0, 0.0))[2]
    roll_error = sin_roll + lead_time * (left_y * rates[0] - left_x * rates[1])
    roll_inertia = mass.inertia_xx - mass.moment_z * com_flu[2]
    forward_world = rotate_vector(orientation, (1.0, 0.0, 0.0))
    # The weight is carried at the axle, as the ground carried it.
    weight = mass.total * compute_gravity_world(state.slope)[2]
    return (
        (force[0], force[1], force[2] - weight),
        add_scaled(moment, forward_world, -stiffness * roll_inertia * roll_error),
    )


@jit_inline
def raise_hand_above_legs(state: BalancerPlantState, lift: LiftState, axle_z: float) -> None:
    """Once in each period, raise the goal while legs extend and keep the wheels on the ground."""
    if not lift.is_lifting:
        lift.grounded_axle_z = axle_z
    elif axle_z < lift.grounded_axle_z + _CLEARANCE_FRACTION * state.vehicle.wheel_radius:
        lift.goal_world[2] += _RAISING_SPEED / state.conditions.rate
