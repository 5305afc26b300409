"""Banks with the rudder, on an aircraft without ailerons or with an aileron that has no effect.

A yaw rate Δr beyond that of a coordinated turn builds up sideslip, which rolls the aircraft through
its dihedral. Below the Dutch roll's frequency, with c = L_β / L_p from the identified model,

    φ̈ = c Δr,    so    Δr = (φ̈_ref / 2 - 2 ζ ω ė - ω² e - (ω³ / 4) ∫ e dt) / c

for the roll error e. The yaw channel then tracks that rate, and gives up the coordination.
"""

from typing import TYPE_CHECKING

import numpy as np

from irl_control.arithmetic import clamp_magnitude
from irl_control.control.attitude.adaptive.model import DELAY, LAG, SIDESLIP, compute_axis_dynamics
from irl_control.control.attitude.adaptive.prior import CONTROL_RANGE
from irl_control.control.attitude.flight import (
    ROLL,
    SATURATION_FRACTION,
    YAW,
    AttitudeSettings,
    FlightData,
)
from irl_control.control.attitude.reversal import ATTITUDE_VERIFICATION_TIME
from irl_control.control.attitude.weights import AttitudeWeights
from irl_control.jit import jit, jit_inline
from irl_control.mixer import RUDDER_ELEVATOR
from irl_control.records import Record
from irl_control.signals import Vector

if TYPE_CHECKING:
    from irl_control.control.attitude.state import AttitudeRecord

HOLD_TIME = 2.0  # s, time constant with which an ineffective aileron returns to neutral
# Of the time in which the aircraft rolls against the aileron, as when that is stuck off centre. A
# slow servo that reverses a roll shows the same, but briefly.
OPPOSED_RATE_WEIGHT = 0.3
MAX_ERROR = 0.35  # rad; bounds the sideslip
MIN_DIHEDRAL_GAIN = 0.5  # of c, 1/s
PHASE_LAG = 0.7  # rad: ω times the latency of the yaw loop and the roll mode
DAMPING_RATIO = 0.8  # ζ


class RudderRollState(Record):
    """The evidence of an ineffective aileron, and the roll loop's integrator."""

    is_aileron_ineffective: bool
    unresponsive_time: float  # s for which a saturated aileron has given no roll rate
    held_aileron: float  # rad; an ineffective aileron's command, which decays
    error_integral: float  # rad s


@jit_inline
def is_rudder_rolling(state: RudderRollState, flight: FlightData) -> bool:
    """Return whether the rudder controls the roll."""
    return state.is_aileron_ineffective or flight.mixer == RUDDER_ELEVATOR


@jit_inline
def _compute_roll_time_constant(weights: AttitudeWeights, flight: FlightData) -> float:
    return -1.0 / min(compute_axis_dynamics(weights.derivatives, flight, ROLL)[0], -1.0)


@jit_inline
def _scale_aileron(weights: AttitudeWeights, flight: FlightData, scale: float) -> None:
    for axis in range(3):
        weights.derivatives[axis, ROLL] = scale * flight.effectiveness[axis, ROLL]
    weights.uncertainty[ROLL] = 1.0


@jit_inline
def disable_aileron(state: RudderRollState, weights: AttitudeWeights, flight: FlightData) -> None:
    """Hand the roll to the rudder, and give the model's aileron its lowest effectiveness.

    The aileron stays deflected at first, in case it works and balances a large moment.
    """
    state.is_aileron_ineffective = True
    state.held_aileron = SATURATION_FRACTION * flight.surfaces[ROLL]
    state.error_integral = state.unresponsive_time = 0.0
    _scale_aileron(weights, flight, CONTROL_RANGE[0])


@jit_inline
def restore_aileron(state: RudderRollState, weights: AttitudeWeights, flight: FlightData) -> None:
    """Hand the roll back to the aileron, at its nominal effectiveness."""
    state.is_aileron_ineffective = False
    _scale_aileron(weights, flight, 1.0)


@jit
def detect_ineffective_aileron(
    state: RudderRollState, record: "AttitudeRecord", is_testable: bool, dt: float
) -> bool:
    """Process `dt` seconds of flight, and return True once full aileron has failed to roll.

    No time counts while `is_testable` is false, where a working aileron has no effect either.
    Without a rudder nothing can replace the aileron, so it is never given up.
    """
    weights, flight, limit = record.weights, record.flight, record.settings.airframe_surface_limit
    state.held_aileron *= 1.0 - dt / HOLD_TIME if abs(state.held_aileron) > 1e-6 else 0.0
    is_saturated = abs(flight.surfaces[ROLL]) >= SATURATION_FRACTION * limit
    if state.is_aileron_ineffective or not (is_saturated and flight.effectiveness[YAW, YAW]):
        state.unresponsive_time = 0.0
        return False
    time_constant = _compute_roll_time_constant(weights, flight)
    acceleration = flight.pressure_ratio * abs(flight.effectiveness[ROLL, ROLL]) * limit
    min_rate = CONTROL_RANGE[0] * acceleration * time_constant
    rate = flight.rates_frd[ROLL] * np.sign(
        flight.surfaces[ROLL] * flight.effectiveness[ROLL, ROLL]
    )
    weight = 1.0 if abs(rate) < min_rate else 0.0
    if rate <= -min_rate and record.reversal.control_time > ATTITUDE_VERIFICATION_TIME:
        weight = OPPOSED_RATE_WEIGHT  # until then it may be a wrong sign
    state.unresponsive_time = state.unresponsive_time + is_testable * weight * dt if weight else 0.0
    response_time = weights.servo[DELAY] + 2.0 * (weights.servo[LAG] + time_constant)
    return state.unresponsive_time > response_time


@jit
def compute_yaw_rate_offset(
    state: RudderRollState,
    weights: AttitudeWeights,
    settings: AttitudeSettings,
    flight: FlightData,
    errors: Vector,
    reference_acceleration: float,
    dt: float,
) -> float:
    """Return Δr, rad/s, for the roll `errors` from the reference, `dt` s after the last call."""
    time_constant = _compute_roll_time_constant(weights, flight)
    dihedral = -flight.pressure_ratio * weights.derivatives[ROLL, SIDESLIP]
    gain = max(dihedral * time_constant, MIN_DIHEDRAL_GAIN)
    latency = weights.servo[DELAY] + weights.servo[LAG] + 1.0 / weights.bandwidth[YAW]
    bandwidth = PHASE_LAG / (latency + time_constant)
    error = clamp_magnitude(errors[0], MAX_ERROR)
    max_rudder = SATURATION_FRACTION * settings.airframe_surface_limit
    if abs(flight.surfaces[YAW]) < max_rudder and not flight.is_on_ground:
        integral = state.error_integral + dt * error
        state.error_integral = clamp_magnitude(integral, 4.0 * MAX_ERROR / bandwidth)
    error += 0.25 * bandwidth * state.error_integral
    feedback = bandwidth * (2.0 * DAMPING_RATIO * errors[1] + bandwidth * error)
    return (0.5 * reference_acceleration - feedback) / gain
