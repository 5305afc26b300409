"""Computes each axis' stability margins from the identified model, the observer and the critic.

The loop is broken at the surface. Its complementary sensitivity T(s) is the response of the
surface's acceleration to a disturbance w at the same point. With the axis' d, k and λ of model.py,
and the observer's gains l₁ on ω, l₂ on m and lᵢ on the resonators, the innovation is

    ν = w (s + λ) / [((s - d)(s + λ) - k) (1 + Σ resonators) + l₁ (s + λ) + l₂]

It enters the predicted angle, rate and moment through exp(A D) (1, l₁, l₂), which the policy's
gains then regulate. Two bounds follow, which also hold for a gain or a delay that varies in time:

    gain margin = 1 + 1 / max(-Re T),    delay margin = 1 / max(ω |T|)

The first is the circle criterion, and the second the small-gain theorem. A constant gain or delay
has a somewhat larger margin.
"""

import cmath
import math

import numpy as np

from irl_control.control.attitude.adaptive.model import (
    DELAY,
    MODE_AXIS,
    MODE_FREQUENCY,
    compute_axis_dynamics,
)
from irl_control.control.attitude.adaptive.observer import (
    MODE_ROW,
    MOMENT_ROW,
    ObserverState,
    compute_decay_rate,
    get_phasor,
)
from irl_control.control.attitude.flight import FlightData
from irl_control.control.attitude.weights import AttitudeWeights
from irl_control.jit import jit, jit_inline
from irl_control.signals import Vector

FREQUENCIES = np.geomspace(3.0, 200.0, 20)  # rad/s
MAX_GAIN_MARGIN, MAX_DELAY_MARGIN = 100.0, 1.0  # a ratio, and s; reported for an open loop
_PROPAGATION_STEP_COUNT = 8


@jit_inline
def _divide(numerator: complex, denominator: complex) -> complex:
    """Return the quotient. numba's complex division would raise for 0, where this gives NaN."""
    return numerator * denominator.conjugate() * (1.0 / (denominator.real**2 + denominator.imag**2))


@jit_inline
def _propagate_gains(
    dynamics: Vector, rate_gain: float, moment_gain: float, delay: float
) -> Vector:
    """Return exp(A D) (1, l₁, l₂), by the trapezoid rule."""
    damping, stiffness, relaxation = dynamics
    angle, rate, moment, h = 1.0, rate_gain, moment_gain, 0.5 * delay / _PROPAGATION_STEP_COUNT
    a, b = 1.0 - h * damping, 1.0 + h * relaxation
    for _ in range(_PROPAGATION_STEP_COUNT):
        mean_rate = (b * rate + h * moment) / (a * b - h * h * stiffness)
        mean_moment = (moment + h * stiffness * mean_rate) / b
        angle += 2.0 * h * mean_rate
        rate, moment = 2.0 * mean_rate - rate, 2.0 * mean_moment - moment
    return angle, rate, moment


@jit
def compute_margins(
    observer: ObserverState,
    weights: AttitudeWeights,
    flight: FlightData,
    axis: int,
    gains: Vector,
    period: float,
) -> tuple[float, float]:
    """Return the gain margin of `axis` as a ratio, and its delay margin in s.

    `gains` are those of the closed loop s³ + gains[2] s² + gains[1] s + gains[0], and `period` is
    the time between commands, s.
    """
    damping, stiffness, relaxation = dynamics = compute_axis_dynamics(
        weights.derivatives, flight, axis
    )
    kalman_gain, delay = observer.kalman_gain[axis], weights.servo[DELAY]
    rate_gain = kalman_gain[axis] / period
    moment_gain = flight.pressure_ratio * kalman_gain[MOMENT_ROW + axis] / period
    angle, rate, moment = _propagate_gains(dynamics, rate_gain, moment_gain, delay)
    acceleration = damping * rate + moment
    # Each correction is a step, which the policy sees whole where the mean over a period has half.
    direct_jerk = 0.5 * period * (gains[0] * angle + gains[1] * rate + gains[2] * acceleration)
    max_negative_part, max_rate = 1.0 / (MAX_GAIN_MARGIN - 1.0), 1.0 / MAX_DELAY_MARGIN
    for frequency in FREQUENCIES:
        if frequency * period > 0.5 * math.pi:
            break
        s, inverse_s = 1j * frequency, -1j * (1.0 / frequency)
        half_angle = 0.5 * frequency * period
        hold = complex(1.0 - 0.5 * half_angle**2, -half_angle)  # exp(-s period / 2)
        return_difference = 1.0 - 0.5 * kalman_gain[axis] + 0j
        for mode in range(observer.mode_count):
            if weights.modes[mode, MODE_AXIS] == axis:
                gain = get_phasor(kalman_gain, MODE_ROW + 2 * mode)
                pole = weights.modes[mode, MODE_FREQUENCY]
                shifted = s + compute_decay_rate(weights.modes[mode])
                response = _divide(
                    shifted * gain.real - pole * gain.imag, shifted * shifted + pole**2
                )
                return_difference += response * (1.0 / period) - 0.5 * gain.real
        lag = s + relaxation
        characteristic = ((s - damping) * lag - stiffness) * return_difference
        characteristic += rate_gain * lag + moment_gain
        # The closed loop's predicted rate per unit of ν.
        feedback = hold * (gains[2] * rate - gains[0] * angle * inverse_s - direct_jerk)
        predicted_rate = _divide(
            acceleration + s * rate + feedback,
            s * s + hold * (gains[0] * inverse_s + gains[1] + gains[2] * s),
        )
        surface = lag * ((s - damping) * predicted_rate - rate)
        surface -= stiffness * predicted_rate + moment
        sensitivity = -_divide(surface, characteristic) * cmath.exp(-s * delay)
        max_negative_part = max(max_negative_part, -sensitivity.real)
        max_rate = max(max_rate, frequency * math.sqrt(sensitivity.real**2 + sensitivity.imag**2))
    return 1.0 + 1.0 / max_negative_part, 1.0 / max_rate
