"""A payload for an engine that cannot change a link's mass during a run.

It is a point mass that this module integrates, coupled to the body by a stiff spring and a damper.
"""

from collections.abc import Mapping
from typing import Annotated, Any

import numpy as np

from irl_control.arithmetic import add_scaled, store_values, to_vector
from irl_control.configuration.parameters import Values
from irl_control.jit import jit
from irl_control.multibody.body_state import LinkState, compute_gravity_world
from irl_control.plants.balancer.mass import compute_payload
from irl_control.plants.balancer.state import BalancerPlantState
from irl_control.records import Record
from irl_control.rotations import compute_cross_product, rotate_vector
from irl_control.signals import Vector
from irl_control.urdf.inertia import Inertia

_NATURAL_FREQUENCY = 600.0  # rad/s: far above the robot's motion, and stable at a step of 1 ms
_DAMPING_RATIO = 0.5


class PayloadState(Record):
    """The point mass and its coupling to the body."""

    mass: float  # kg
    mount_flu: Annotated[np.ndarray, 3]  # m, at a `height.scale` of 1
    stiffness: float  # N/m
    damping: float  # N s/m
    is_attached: bool  # if false, the next step starts it at rest relative to the mount
    position_world: Annotated[np.ndarray, 3]  # m
    velocity_world: Annotated[np.ndarray, 3]  # m/s


def configure_payload(
    payload: np.ndarray, vehicle: Values, conditions: Mapping[str, Any], carrier: Inertia
) -> None:
    """Apply the `payload.*` conditions to an array of one `PayloadState`.

    `carrier` is the rigid body to which it is attached, in the body frame.
    """
    mass, x, z = compute_payload(vehicle, conditions)
    if (mass, x, z) != (payload["mass"][0], *payload["mount_flu"][0, ::2]):
        payload["mass"], payload["mount_flu"], payload["is_attached"] = mass, (x, 0.0, z), False
    arm = max(conditions["height.scale"], 1.0) * np.linalg.norm((x, 0.0, z) - carrier.com)
    mobility = 1.0 / carrier.mass + arm**2 / carrier.tensor.diagonal().min()
    reduced_mass = mass / (1.0 + mass * mobility)
    payload["stiffness"] = reduced_mass * _NATURAL_FREQUENCY**2
    payload["damping"] = 2.0 * _DAMPING_RATIO * reduced_mass * _NATURAL_FREQUENCY


@jit
def step_payload(
    state: BalancerPlantState, payload: PayloadState, body: LinkState, scale: float, rate: float
) -> tuple[Vector, Vector]:
    """Advance by a substep, and return the force (N) and moment (N m) on the body's origin.

    The mount is at `scale` × `mount_flu`, and `rate` is the derivative of `scale`, 1/s. The results
    are in the world frame.
    """
    zero, dt = (0.0, 0.0, 0.0), state.substep_dt
    if not payload.mass:
        return zero, zero
    body_position, orientation, body_velocity, angular_velocity = body
    nominal_arm = rotate_vector(orientation, to_vector(payload.mount_flu))
    arm = add_scaled(zero, nominal_arm, scale)
    mount_position = add_scaled(body_position, arm, 1.0)
    mount_velocity = add_scaled(body_velocity, compute_cross_product(angular_velocity, arm), 1.0)
    mount_velocity = add_scaled(mount_velocity, nominal_arm, rate)
    if not payload.is_attached:
        payload.is_attached = True
        store_values(payload.position_world, mount_position)
        store_values(payload.velocity_world, mount_velocity)
    position, velocity = to_vector(payload.position_world), to_vector(payload.velocity_world)
    extension = add_scaled(position, mount_position, -1.0)
    extension_rate = add_scaled(velocity, mount_velocity, -1.0)
    spring_force = add_scaled(zero, extension, payload.stiffness)
    force = add_scaled(spring_force, extension_rate, payload.damping)
    # Semi-implicit Euler.
    acceleration = add_scaled(compute_gravity_world(state.slope), force, -1.0 / payload.mass)
    velocity = add_scaled(velocity, acceleration, dt)
    store_values(payload.velocity_world, velocity)
    store_values(payload.position_world, add_scaled(position, velocity, dt))
    return force, compute_cross_product(arm, force)
