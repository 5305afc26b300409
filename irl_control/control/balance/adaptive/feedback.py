"""State feedback whose gains and limits follow from the learned model.

The point at `height` is a chain of four integrators from θ'', so its poles can be placed directly:

    s⁴ + k3 s³ + k2 s² + k1 s + k0 = (s² + 2 ζ_f ω_f s + ω_f²) (s² + 2 ζ_s ω_s s + ω_s²)

The loops are nested, so that speed, tilt, tilt rate and acceleration can each be limited.
"""

import math
from typing import NamedTuple

from irl_control.arithmetic import clamp, clamp_magnitude
from irl_control.control.balance.adaptive.contact import compute_natural_speed
from irl_control.control.balance.adaptive.model import RobotModel
from irl_control.control.balance.adaptive.observer import PredictedState
from irl_control.jit import jit, jit_inline

# The fast pair of poles holds the tilt. Its time constant has four parts.
FAST_TIME = 0.012  # s
DELAY_WEIGHT = 0.43
INERTIA_WEIGHT = 0.26
MODE_WEIGHT = 1.4
FAST_DAMPING = 0.83
# The slow pair holds the position. With cheap control, the optimal pair is double at the zero
# of leaning before moving, sqrt(lean_acceleration / height).
SLOW_ZERO_RATIO = 0.84
SLOW_DAMPING = 1.4
CALM_WEIGHT = 3.2  # slows that pair at rest, where the position error is mostly noise
MODE_GAIN = 0.25  # twice the damping ratio that the feedback adds to the mode

RETURN_SPEED = 0.45  # m/s at which a position error is closed; below the overspeed guard's margin
TOP_SPEED_FRACTION = 0.75  # the rest is for balancing
FEEDFORWARD = 0.78  # of the lean that the reference's acceleration needs
MAX_LEAN = 0.3  # rad
UNCERTAIN_LEAN_WEIGHT = 1.2  # lowers that while the equilibrium and the response are unknown
LEAN_COMMAND_FRACTION = 0.3  # of the unused command that a lean may take; the rest reverses it
RECOVERY_WEIGHT = 0.52  # of the back-EMF at the speed that ends a lean
BRAKING_FRACTION = 0.14  # of the largest acceleration; delay and gravity take the rest
MAX_AXLE_ACCELERATION = 22.0  # m/s²; the centre of mass takes under half of it, within traction
CAUTIOUS_FRACTION = 0.4  # of the limit on lean, while a wheel may slip


class Target(NamedTuple):
    """The axle's desired motion when the next command acts."""

    position: float  # m
    speed: float  # m/s
    acceleration: float  # m/s²


class Gains(NamedTuple):
    """The bandwidth of each nested loop, 1/s."""

    position: float  # k0 / k1
    speed: float  # k1 / k2
    tilt: float  # k2 / k3
    tilt_rate: float  # k3


@jit_inline
def compute_tilt_bandwidth(model: RobotModel) -> float:
    """Return ω_f, rad/s. Delay, weak motors and a structural mode each lower it."""
    return 1.0 / (
        FAST_TIME
        + DELAY_WEIGHT * model.delay
        + INERTIA_WEIGHT * math.sqrt(model.inertia)
        + MODE_WEIGHT * math.sqrt(model.mode_compliance)
    )


@jit_inline
def compute_gains(fast_bandwidth: float, zero_frequency: float, calmness: float) -> Gains:
    """Return the gains for ω_f and for the zero's frequency, both in rad/s.

    `calmness` is 1 for a robot that has stood still for long, and 0 for one that moves.
    """
    slow_bandwidth = SLOW_ZERO_RATIO * zero_frequency / (1.0 + CALM_WEIGHT * calmness)
    fast_term, slow_term = 2.0 * FAST_DAMPING * fast_bandwidth, 2.0 * SLOW_DAMPING * slow_bandwidth
    k3 = fast_term + slow_term
    k2 = fast_bandwidth**2 + slow_bandwidth**2 + fast_term * slow_term
    k1 = fast_term * slow_bandwidth**2 + slow_term * fast_bandwidth**2
    k0 = (fast_bandwidth * slow_bandwidth) ** 2
    return Gains(k0 / k1, k1 / k2, k2 / k3, k3)


@jit
def compute_desired_lean(
    model: RobotModel,
    gains: Gains,
    state: PredictedState,
    target: Target,
    equilibrium: float,
    top_speed: float,
) -> float:
    """Return the desired tilt less `equilibrium`, rad, for wheels that reach `top_speed`, m/s."""
    steady_lean = FEEDFORWARD * target.acceleration / model.lean_acceleration
    offset = state.position - target.position
    offset += model.height * (state.tilt - equilibrium - steady_lean)
    speed = target.speed + clamp_magnitude(-gains.position * offset, RETURN_SPEED)
    if abs(speed) > TOP_SPEED_FRACTION * top_speed:
        speed, steady_lean = math.copysign(TOP_SPEED_FRACTION * top_speed, speed), 0.0
    return steady_lean + gains.speed * (speed - state.speed) / model.lean_acceleration


@jit_inline
def limit_lean(model: RobotModel, lean: float, holding_command: float, is_cautious: bool) -> float:
    """Return `lean` (rad), within what the motors can reverse beside `holding_command`."""
    natural_speed = compute_natural_speed(model)
    command_per_lean = model.gravity + RECOVERY_WEIGHT * model.back_emf * natural_speed
    full_lean = LEAN_COMMAND_FRACTION / command_per_lean
    holding_command = clamp_magnitude(holding_command, 0.9)
    lean = clamp(lean, (-full_lean * (1.0 + holding_command), full_lean * (1.0 - holding_command)))
    max_lean = MAX_LEAN / (1.0 + UNCERTAIN_LEAN_WEIGHT * math.sqrt(model.uncertainty))
    return clamp_magnitude(lean, max_lean * (CAUTIOUS_FRACTION if is_cautious else 1.0))


@jit_inline
def compute_desired_rate(gains: Gains, tilt_error: float, max_acceleration: float) -> float:
    """Return the desired θ', rad/s, from which a part of `max_acceleration` stops in time."""
    max_rate = math.sqrt(2.0 * BRAKING_FRACTION * max_acceleration * abs(tilt_error))
    return clamp_magnitude(gains.tilt * tilt_error, max_rate)


@jit_inline
def compute_traction_limit(height: float) -> float:
    """Return the θ'' (rad/s²) beyond which the wheels would slip, for `height` in m."""
    return MAX_AXLE_ACCELERATION / height


@jit_inline
def compute_desired_acceleration(
    model: RobotModel, gains: Gains, state: PredictedState, desired_rate: float, limit: float
) -> float:
    """Return the desired θ'', rad/s²: within `limit`, plus the mode's damping."""
    acceleration = clamp_magnitude(gains.tilt_rate * (desired_rate - state.rate), limit)
    if model.mode_compliance:
        acceleration += MODE_GAIN * state.deflection_rate / math.sqrt(model.mode_compliance)
    return acceleration
