"""Converts the motion that an engine reports into the record's true state.

A slope is simulated by tilting gravity, so an engine's world frame is that of the ground.
"""

import math

from irl_control.arithmetic import GRAVITY, store_values
from irl_control.jit import jit, jit_inline
from irl_control.plants.balancer.state import BalancerPlantState
from irl_control.plants.balancer.terrain import compute_ground_slope, compute_ground_to_enu
from irl_control.records import Record
from irl_control.rotations import (
    conjugate_quaternion,
    multiply_quaternions,
    rotate_vector,
    wrap_angle,
)
from irl_control.signals import Quaternion, Vector

MAX_SUBSTEP_DT = 0.001  # s; both engines' integrators are only of first order
# Position (m), orientation, and linear (m/s) and angular (rad/s) velocity, in the world frame.
LinkState = tuple[Vector, Quaternion, Vector, Vector]


class TrackPoint(Record):
    """The middle of the axle at the start of a period, in the world frame."""

    x: float  # m
    y: float
    z: float
    position: float  # m along the track
    heading: float  # rad, not wrapped


@jit_inline
def compute_gravity_world(slope: float) -> Vector:
    """Return gravity in the frame of a ground that rises to the east at `slope` rad, m/s²."""
    return (-GRAVITY * math.sin(slope), 0.0, -GRAVITY * math.cos(slope))


@jit_inline
def _project_onto_track(vector_world: Vector, heading: float) -> float:
    """Return the signed length along the track.

    The vertical component counts up to the horizontal one, so a climb adds to it, and a purely
    vertical bounce does not.
    """
    horizontal = vector_world[0] * math.cos(heading) + vector_world[1] * math.sin(heading)
    vertical = min(abs(vector_world[2]), abs(horizontal))
    return math.copysign(math.hypot(horizontal, vertical), horizontal)


@jit
def store_body_state(state: BalancerPlantState, start: TrackPoint, body: LinkState) -> None:
    """Store the motion of the body's FLU frame at the axle, which has moved on from `start`."""
    (x, y, z), flu_to_world, velocity_world, rates_world = body
    axle_world = rotate_vector(flu_to_world, (0.0, 1.0, 0.0))
    heading_change = wrap_angle(math.atan2(-axle_world[0], axle_world[1]) - start.heading)
    displacement_world = (x - start.x, y - start.y, z - start.z)
    distance = _project_onto_track(displacement_world, start.heading + 0.5 * heading_change)
    state.x, state.y = x, y
    state.position, state.heading = start.position + distance, start.heading + heading_change
    state.speed = _project_onto_track(velocity_world, state.heading)
    state.turn_rate = rates_world[2]
    ground_to_enu, world_to_flu = (
        compute_ground_to_enu(state.slope),
        conjugate_quaternion(flu_to_world),
    )
    store_values(state.orientation, multiply_quaternions(ground_to_enu, flu_to_world))
    store_values(state.rates_flu, rotate_vector(world_to_flu, rates_world))
    store_values(state.velocity_enu, rotate_vector(ground_to_enu, velocity_world))
    up_flu = rotate_vector(world_to_flu, (0.0, 0.0, 1.0))
    ramp_lean = (compute_ground_slope(state) - state.slope) * math.cos(state.heading)
    state.lean, state.lean_rate = math.atan2(-up_flu[0], up_flu[2]) + ramp_lean, state.rates_flu[1]
