"""The aircraft model that the default law identifies.

    dω/dt = q̄ (G δ + m) + v A ω + J⁻¹ (Jω × ω)
    dm/dt = K (f - f̄) - v Λ (m - m̄) + gusts

ω is the FRD rate and δ the deflection. q̄ and v are the dynamic pressure and the airspeed as ratios
to cruise. The `moment` m, rad/s² at cruise, is what the angle of attack, the sideslip, trim and
faults add. The `flow` f holds the kinematic terms in the rates of those angles, and the diagonal
Λ is the `relaxation` rate. Subtracting the low-passed means f̄ and m̄ removes an unknown constant.
"""

import math

import numpy as np

from irl_control.arithmetic import GRAVITY, add_scaled, to_vector
from irl_control.control.attitude.flight import PITCH, ROLL, YAW, FlightData, transform_vector
from irl_control.jit import jit_inline
from irl_control.signals import Vector

# The first column of each block in the matrix `derivatives`, which is [G, A, K, diag Λ].
SURFACES, RATES, FLOW, RELAXATION = 0, 3, 6, 9
COLUMN_COUNT = 10
SIDESLIP, ALPHA, ROLL_INTO_SIDESLIP = FLOW, FLOW + 1, FLOW + 2
WASHOUT_BANDWIDTH = 0.5  # rad/s, of the low pass that gives f̄ and m̄

# The unknowns: these entries of `derivatives`, with each axis' primary surface first, and then the
# entries of `servo`.
_IDENTIFIED_ENTRIES = (
    *((axis, SURFACES + axis) for axis in (ROLL, PITCH, YAW)),
    (ROLL, SURFACES + YAW),
    (YAW, SURFACES + ROLL),
    *((axis, RATES + rate) for axis in (ROLL, YAW) for rate in (ROLL, YAW)),
    *((axis, column) for axis in (ROLL, YAW) for column in (SIDESLIP, ROLL_INTO_SIDESLIP)),
    *((axis, column) for axis in (ROLL, PITCH) for column in (ALPHA, RELAXATION)),
    (PITCH, RATES + PITCH),
)
UNKNOWN_AXES, UNKNOWN_COLUMNS = np.array(_IDENTIFIED_ENTRIES).T.copy()
DERIVATIVE_COUNT = len(_IDENTIFIED_ENTRIES)
LAG, DELAY, BACKLASH = range(3)  # the entries of `servo`
LAG_INDEX, DELAY_INDEX, BACKLASH_INDEX = range(DERIVATIVE_COUNT, DERIVATIVE_COUNT + 3)
UNKNOWN_COUNT = DERIVATIVE_COUNT + 3
# 120 ms of link, half a 50 Hz PWM frame, half a 50 Hz loop period, and a 20 Hz gyro filter.
MAX_DELAY = 0.16  # s

# The columns of `modes`, which has a row for each resonator. A frequency of 0 marks an unused row.
MODE_AXIS, MODE_FREQUENCY, MODE_RESIDUE = range(3)  # the residue has a real and an imaginary part
MODE_IS_TONE, MODE_COLUMN_COUNT = 4, 5  # 1 for a propeller's tone, and 0 for a structural mode
TONES_PER_AXIS, MAX_STRUCTURAL_MODE_COUNT = 2, 3  # the shaft's frequency, and twice that
MAX_MODE_COUNT = 3 * TONES_PER_AXIS + MAX_STRUCTURAL_MODE_COUNT


@jit_inline
def compute_control_power(derivatives: np.ndarray, flight: FlightData, axis: int) -> float:
    """Return the norm of row `axis` of q̄ G: the acceleration per rad of deflection, 1/s²."""
    aileron, elevator, rudder = to_vector(derivatives[axis])
    return flight.pressure_ratio * math.sqrt(aileron**2 + elevator**2 + rudder**2) + 1e-6


@jit_inline
def compute_gyroscopic_acceleration(flight: FlightData, rates_frd: Vector) -> Vector:
    """Return J⁻¹ (Jω × ω), rad/s², for `rates_frd` in rad/s."""
    p, q, r = rates_frd
    squares = transform_vector(flight.gyroscopic_matrix, 0, (p * p, q * q, r * r), 1.0)
    products = transform_vector(flight.gyroscopic_matrix, 3, (p * q, p * r, q * r), 1.0)
    return add_scaled(squares, products, 1.0)


@jit_inline
def compute_angular_acceleration(
    derivatives: np.ndarray, flight: FlightData, rates_frd: Vector, surfaces: Vector, moment: Vector
) -> Vector:
    """Return dω/dt, rad/s², for ω = `rates_frd` (rad/s), δ = `surfaces` (rad) and m = `moment`."""
    static = add_scaled(moment, transform_vector(derivatives, SURFACES, surfaces, 1.0), 1.0)
    damping = transform_vector(derivatives, RATES, rates_frd, flight.speed_ratio)
    return add_scaled(
        add_scaled(damping, static, flight.pressure_ratio),
        compute_gyroscopic_acceleration(flight, rates_frd),
        1.0,
    )


@jit_inline
def integrate_rates(
    derivatives: np.ndarray,
    flight: FlightData,
    rates_frd: Vector,
    acceleration_frd: Vector,
    dt: float,
) -> Vector:
    """Return ω after `dt` seconds. The diagonal of A can be stiff, and takes the trapezoid rule."""
    half_step = 0.5 * dt * flight.speed_ratio
    return (
        rates_frd[0] + dt * acceleration_frd[0] / (1.0 - half_step * derivatives[0, RATES]),
        rates_frd[1] + dt * acceleration_frd[1] / (1.0 - half_step * derivatives[1, RATES + 1]),
        rates_frd[2] + dt * acceleration_frd[2] / (1.0 - half_step * derivatives[2, RATES + 2]),
    )


@jit_inline
def compute_flow(flight: FlightData, rates_frd: Vector, down_frd: Vector) -> Vector:
    """Return f, rad/s. `down_frd` is the unit vector along gravity."""
    turn_gain = GRAVITY / flight.airspeed
    return (
        turn_gain * down_frd[1] - rates_frd[YAW],
        rates_frd[PITCH] + turn_gain * (down_frd[2] - flight.pressure_ratio),
        rates_frd[ROLL],
    )


@jit_inline
def compute_moment_rate(
    derivatives: np.ndarray, flight: FlightData, flow_deviation: Vector, moment_deviation: Vector
) -> Vector:
    """Return dm/dt, rad/s³, from f - f̄ and m - m̄."""
    relaxation = (
        derivatives[0, RELAXATION] * moment_deviation[0],
        derivatives[1, RELAXATION] * moment_deviation[1],
        derivatives[2, RELAXATION] * moment_deviation[2],
    )
    forcing = transform_vector(derivatives, FLOW, flow_deviation, 1.0)
    return add_scaled(forcing, relaxation, -flight.speed_ratio)


@jit_inline
def compute_axis_dynamics(derivatives: np.ndarray, flight: FlightData, axis: int) -> Vector:
    """Return d (1/s), k (1/s²) and λ (1/s) of `axis` alone, at the present airspeed:

    dω/dt = d ω + q̄ (G δ + m),    q̄ dm/dt = k ω - λ q̄ m
    """
    stiffness = 0.0
    if axis == PITCH:
        stiffness = derivatives[PITCH, ALPHA]
    elif axis == YAW:
        stiffness = -derivatives[YAW, SIDESLIP]
    return (
        flight.speed_ratio * derivatives[axis, RATES + axis],
        flight.pressure_ratio * stiffness,
        flight.speed_ratio * derivatives[axis, RELAXATION],
    )
