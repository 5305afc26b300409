"""Integrates the model's rigid tilt rate and its structural mode exactly over one step.

inertia rate' = torque - damping rate,      damping = back_emf (height + radius)
η'' + 2 ζ ω η' + ω² η = -rate',             the IMU's tilt = θ + η
"""

import math
from typing import NamedTuple

from irl_control.control.balance.adaptive.model import RobotModel
from irl_control.control.filters import compute_low_pass_alpha
from irl_control.jit import jit_inline
from irl_control.signals import Vector

MODE_DAMPING = 0.05  # ζ


class Transition(NamedTuple):
    """The coefficients of one step."""

    rate_gain: float  # rad/s for each unit of net torque at the start of the step
    damping: float  # s/rad
    frequency: float  # ω, rad/s
    cosine: float  # of ω dt, times the mode's decay; 0 for a rigid robot
    sine: float
    compliance: float  # rad of η for each rad/s that the rate gains in the step


@jit_inline
def compute_transition(model: RobotModel, radius: float, dt: float) -> Transition:
    """Return the coefficients of a step of `dt` seconds. `radius` is the wheels', m."""
    damping = model.back_emf * (model.height + radius) + 1e-6 * model.inertia
    rate_gain = compute_low_pass_alpha(damping / model.inertia, dt) / damping
    if model.mode_compliance == 0.0:
        return Transition(rate_gain, damping, 1.0, 0.0, 0.0, 0.0)
    frequency = 1.0 / math.sqrt(model.mode_compliance)
    angle = frequency * dt
    decay = math.exp(-MODE_DAMPING * angle)
    cosine, sine = decay * math.cos(angle), decay * math.sin(angle)
    return Transition(rate_gain, damping, frequency, cosine, sine, model.mode_compliance / dt)


@jit_inline
def advance_response(transition: Transition, state: Vector, torque: float) -> Vector:
    """Return the next rigid rate, η and η'. `torque` tilts forward, and excludes the damping."""
    rate, deflection, deflection_rate = state
    rate_increment = transition.rate_gain * (torque - transition.damping * rate)
    equilibrium = -transition.compliance * rate_increment
    offset, scaled_rate = deflection - equilibrium, deflection_rate / transition.frequency
    return (
        rate + rate_increment,
        equilibrium + transition.cosine * offset + transition.sine * scaled_rate,
        transition.frequency * (transition.cosine * scaled_rate - transition.sine * offset),
    )
