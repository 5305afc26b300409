"""Sums the push, the contacts, the mode, the hand and the payload into one wrench on the body."""

import math

from irl_control.arithmetic import add_scaled
from irl_control.jit import jit, jit_inline
from irl_control.multibody.body_state import LinkState, TrackPoint, store_body_state
from irl_control.multibody.lift import LiftState, step_lift
from irl_control.multibody.payload import PayloadState, step_payload
from irl_control.plants.balancer.period import has_loads, step_loads, step_push
from irl_control.plants.balancer.state import BalancerPlantState
from irl_control.records import Record, create_dtype
from irl_control.rotations import compute_cross_product, rotate_vector
from irl_control.signals import Vector


class CouplingState(Record):
    """The state that only a multibody engine needs, beside the plant's record."""

    period_start: TrackPoint
    # If true, the engine's joints change the height, and the body frame moves with the trunk.
    has_legs: bool
    lift: LiftState
    payload: PayloadState


COUPLING_DTYPE = create_dtype(CouplingState)


@jit_inline
def store_final_state(state: BalancerPlantState, coupling: CouplingState, body: LinkState) -> None:
    """Store `body` as the record's true state at the end of a period."""
    start = coupling.period_start
    store_body_state(state, start, body)
    start.x, start.y, start.z = body[0]
    start.position, start.heading = state.position, state.heading


@jit_inline
def has_wrench(state: BalancerPlantState, coupling: CouplingState) -> bool:
    """Return whether the next substep needs `step_wrench`."""
    has_push, has_payload = state.push_time_remaining > 0.0, coupling.payload.mass > 0.0
    return has_loads(state) or has_push or has_payload or coupling.lift.is_lifting


@jit
def step_wrench(
    state: BalancerPlantState, coupling: CouplingState, body: LinkState
) -> tuple[Vector, Vector]:
    """Advance the loads by a substep, and return their force (N) and moment (N m) at the origin.

    `body` is the state of the link that takes them. The results are in the world frame.
    """
    (x, y, _), start = body[0], coupling.period_start
    # The height is left out, since legs move that link up and down without any travel.
    store_body_state(state, start, ((x, y, start.z), body[1], body[2], body[3]))
    scale, scale_rate = (1.0, 0.0) if coupling.has_legs else (state.height.scale, state.height.rate)
    forward_force, pitch_torque, yaw_torque = step_loads(state)
    cos, sin, push_force = math.cos(state.heading), math.sin(state.heading), step_push(state)
    com_world = rotate_vector(body[1], (scale * state.body_com[0], 0.0, scale * state.body_com[1]))
    force = ((forward_force + push_force) * cos, (forward_force + push_force) * sin, 0.0)
    moment = add_scaled(
        (-pitch_torque * sin, pitch_torque * cos, yaw_torque),
        compute_cross_product(com_world, (cos, sin, 0.0)),
        push_force,
    )
    for extra_force, extra_moment in (
        step_lift(state, coupling.lift, body),
        step_payload(state, coupling.payload, body, scale, scale_rate),
    ):
        force, moment = add_scaled(force, extra_force, 1.0), add_scaled(moment, extra_moment, 1.0)
    return force, moment
