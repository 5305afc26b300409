"""The setpoint filter, and the outer loop from attitude errors to desired body rates.

The reference is the setpoint through a critically damped third-order low pass, ω³ / (s + ω)³,
with ω = `reference_bandwidth`. Each `bandwidth` below is that ω, rad/s.
"""

import math

import numpy as np

from irl_control.arithmetic import GRAVITY, clamp_magnitude
from irl_control.control.attitude.flight import MIN_COSINE, PITCH, ROLL, YAW, FlightData
from irl_control.control.filters import compute_third_order_jerk, step_third_order_filter
from irl_control.jit import jit, jit_inline
from irl_control.rotations import wrap_angle
from irl_control.signals import Vector

MANEUVER_THRESHOLD = 0.05  # rad/s², of the reference's roll or pitch acceleration


@jit_inline
def start_reference(flight: FlightData, axis: int) -> None:
    """Put the filter of `axis` at rest at the measured angle."""
    flight.reference[axis] = flight.setpoint[axis] = flight.attitude[axis]
    flight.reference_rate[axis] = flight.reference_acceleration[axis] = 0.0


@jit_inline
def settle_reference(flight: FlightData, axis: int) -> None:
    """Put the filter of `axis` at rest at the setpoint."""
    flight.reference[axis] = flight.setpoint[axis]
    flight.reference_rate[axis] = flight.reference_acceleration[axis] = 0.0


@jit_inline
def is_maneuvering(flight: FlightData) -> bool:
    """Return whether the reference accelerates in roll or pitch."""
    acceleration = flight.reference_acceleration
    return max(abs(acceleration[ROLL]), abs(acceleration[PITCH])) > MANEUVER_THRESHOLD


@jit_inline
def _get_filter_state(flight: FlightData, axis: int) -> Vector:
    offset = wrap_angle(flight.reference[axis] - flight.setpoint[axis])
    return offset, flight.reference_rate[axis], flight.reference_acceleration[axis]


@jit_inline
def predict_reference(flight: FlightData, axis: int, bandwidth: float, horizon: float) -> Vector:
    """Return the reference minus the setpoint (rad) and its two derivatives, `horizon` s ahead."""
    offset, rate, acceleration = _get_filter_state(flight, axis)
    return step_third_order_filter(offset, rate, acceleration, bandwidth, horizon)


@jit_inline
def compute_reference_jerk(flight: FlightData, axis: int, bandwidth: float) -> float:
    """Return the third derivative of the reference, rad/s³."""
    offset, rate, acceleration = _get_filter_state(flight, axis)
    return compute_third_order_jerk(offset, rate, acceleration, bandwidth)


@jit
def advance_reference(flight: FlightData, bandwidth: float) -> None:
    """Advance the filter to this sample, with the setpoint held since the last one."""
    for axis in range(3):
        offset, rate, acceleration = predict_reference(flight, axis, bandwidth, flight.dt)
        # These would otherwise decay to subnormal numbers, which are slow.
        if abs(offset) + abs(rate) + abs(acceleration) < 1e-30:
            offset = rate = acceleration = 0.0
        flight.reference[axis] = wrap_angle(flight.setpoint[axis] + offset)
        flight.reference_rate[axis], flight.reference_acceleration[axis] = rate, acceleration


@jit_inline
def _compute_angle_error(flight: FlightData, axis: int) -> float:
    return wrap_angle(flight.attitude[axis] - flight.reference[axis])


@jit_inline
def compute_tilt_error(flight: FlightData) -> float:
    """Return the larger magnitude of the roll and pitch errors from the reference, rad."""
    return max(abs(_compute_angle_error(flight, ROLL)), abs(_compute_angle_error(flight, PITCH)))


@jit_inline
def compute_desired_euler_rates(flight: FlightData, gains: np.ndarray, max_rate: float) -> Vector:
    """Return reference rate - clamp(`gains` × angle error, ±`max_rate`) for each axis, rad/s."""
    rates = flight.reference_rate
    return (
        rates[0] - clamp_magnitude(gains[0] * _compute_angle_error(flight, 0), max_rate),
        rates[1] - clamp_magnitude(gains[1] * _compute_angle_error(flight, 1), max_rate),
        rates[2] - clamp_magnitude(gains[2] * _compute_angle_error(flight, 2), max_rate),
    )


@jit_inline
def compute_bounded_secant(cosine: float) -> float:
    """Return 1 / `cosine`, continued linearly through zero within ±`MIN_COSINE`."""
    return cosine / max(cosine * cosine, MIN_COSINE**2)


@jit
def compute_desired_body_rates(flight: FlightData, euler_rates: Vector) -> Vector:
    """Return the FRD rates that give `euler_rates`, rad/s.

    Unless yaw is held, the yaw rate is that of a coordinated turn: r = (g / V) sin φ cos θ.
    """
    sin_roll, cos_roll = math.sin(flight.attitude[ROLL]), math.cos(flight.attitude[ROLL])
    sin_pitch, cos_pitch = math.sin(flight.attitude[PITCH]), math.cos(flight.attitude[PITCH])
    if flight.is_yaw_held:
        yaw_rate = euler_rates[YAW] * cos_roll * cos_pitch - euler_rates[PITCH] * sin_roll
    else:
        yaw_rate = GRAVITY / flight.airspeed * sin_roll * cos_pitch
    # Measured rates here decouple roll and pitch from the yaw loop's errors.
    turn_rate = flight.rates_frd[PITCH] * sin_roll + flight.rates_frd[YAW] * cos_roll
    return (
        euler_rates[ROLL] - turn_rate * sin_pitch * compute_bounded_secant(cos_pitch),
        (euler_rates[PITCH] + flight.rates_frd[YAW] * sin_roll) * compute_bounded_secant(cos_roll),
        yaw_rate,
    )
