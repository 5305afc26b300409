"""Plans each channel's motion at the end of the delay: the law's feed-forward path.

A new setpoint cannot be predicted, so the aircraft falls behind the reference for one delay. The
plan p catches up with the target r by a fast third-order law of bandwidth ω:

    d³p/dt³ = d³r/dt³ - ω³ (p - r) - 2 ω² (ṗ - ṙ) - 2 ω (p̈ - r̈)

The critic regulates only the aircraft's deviation from p. No measurement enters this loop, so its ω
takes nothing from the stability margins. Jerk that the surfaces cannot deliver is taken out of the
plan, which therefore stays within reach.
"""

import math
from typing import Annotated

import numpy as np

from irl_control.arithmetic import clamp_magnitude, store_values, to_vector
from irl_control.jit import jit, jit_inline
from irl_control.records import Record
from irl_control.rotations import wrap_angle
from irl_control.signals import Vector

JERK_FRACTION = 0.4  # of the surfaces' jerk; the rest is left to the feedback
BRAKING_FRACTION = 0.2  # of the plan's jerk, assumed available to stop a large correction


class Plan(Record):
    """By channel: an angle (rad), its rate (rad/s), acceleration (rad/s²) and jerk (rad/s³)."""

    target: Annotated[np.ndarray, 3, 4]  # r
    motion: Annotated[np.ndarray, 3, 4]  # p
    has_angle: Annotated[np.ndarray, np.dtype(np.int64), 3]  # 0 if only the rate is controlled
    delay: float  # s, at whose end `motion` lies
    is_started: bool  # false if `motion` must be set to the aircraft's


@jit_inline
def advance_plan(plan: Plan, axis: int, dt: float) -> None:
    """Integrate the planned jerk of `axis` over `dt` seconds."""
    motion = plan.motion[axis]
    angle, rate, acceleration, jerk = motion[0], motion[1], motion[2], motion[3]
    motion[0] = angle + dt * (rate + dt * (0.5 * acceleration + dt * jerk / 6.0))
    motion[1] = rate + dt * (acceleration + 0.5 * dt * jerk)
    motion[2] = acceleration + dt * jerk


@jit_inline
def compute_errors(motion: np.ndarray, target: np.ndarray, has_angle: int) -> Vector:
    """Return `motion` minus `target` in angle, rate and acceleration."""
    angle_error = wrap_angle(motion[0] - target[0]) if has_angle else 0.0
    return angle_error, motion[1] - target[1], motion[2] - target[2]


@jit
def limit_errors(errors: Vector, gains: Vector, limits: Vector, braking_fraction: float) -> Vector:
    """Scale large `errors` down until a linear law with `gains` demands what can be stopped.

    `limits` are those of the rate (rad/s), acceleration (rad/s²) and jerk (rad/s³).
    """
    (angle, rate, acceleration), (max_rate, max_acceleration, max_jerk) = errors, limits
    rate_per_angle, acceleration_per_rate = gains[0] / gains[1], gains[1] / gains[2]
    braking_jerk = braking_fraction * max_jerk
    demanded_rate = min(rate_per_angle * abs(angle), max_rate)
    if demanded_rate**2 > max_acceleration * abs(angle):
        demanded_rate = math.sqrt(max_acceleration * abs(angle))
    if demanded_rate**3 > braking_jerk * angle * angle:
        demanded_rate = (braking_jerk * angle * angle) ** (1.0 / 3.0)
    angle = math.copysign(demanded_rate / rate_per_angle, angle)
    squared_scale = max_jerk / (abs(rate + rate_per_angle * angle) * acceleration_per_rate**2)
    scale = math.sqrt(squared_scale) if squared_scale < 1.0 else 1.0
    return scale * angle, scale * rate, acceleration


@jit
def plan_jerk(plan: Plan, axis: int, bandwidth: float, limits: Vector) -> None:
    """Set the jerk of `motion[axis]`. `bandwidth` is ω, and `limits` as for `limit_errors`."""
    motion, target = plan.motion[axis], plan.target[axis]
    gains = (bandwidth**3, 2.0 * bandwidth**2, 2.0 * bandwidth)
    errors = compute_errors(motion, target, plan.has_angle[axis])
    max_jerk = JERK_FRACTION * limits[2]
    limits = (limits[0], limits[1], max_jerk)
    angle, rate, acceleration = limit_errors(errors, gains, limits, BRAKING_FRACTION)
    correction = gains[0] * angle + gains[1] * rate + gains[2] * acceleration
    # The correction may also cancel a target's jerk that opposes it.
    max_correction = max_jerk + max(target[3] * np.sign(correction), 0.0)
    motion[3] = target[3] - clamp_magnitude(correction, max_correction)


@jit_inline
def set_plan(plan: Plan, axis: int, motion: np.ndarray) -> None:
    """Set the plan of `axis` to the angle, rate and acceleration in `motion`."""
    store_values(plan.motion[axis], to_vector(motion))
