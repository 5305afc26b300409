"""A Kalman filter on the model of model.py, for the body rates ω and the unmodelled moment m.

The state is ω, m, and a phasor c for each resonator of `weights.modes`:

    dc/dt = (j - ζ) Ω c - j (r q̄ G₀ / Ω) dδ/dt,    gyro = ω + Σ Re c

Ω is the resonator's frequency, r its residue, and G₀ the nominal effectiveness of its axis'
surface. A structural mode has a residue, and a propeller's tone has none. The law feeds back only
ω and m, so each resonator is a notch, and one that costs no phase in the response to a command.

The process noise on m is `weights.gusts`, and the measurement noise `weights.gyro_noise`.
"""

import cmath
from typing import Annotated

import numpy as np

from irl_control.arithmetic import add_scaled, clear_array, store_values, to_vector
from irl_control.control.attitude.adaptive.actuator import (
    ActuatorModel,
    advance_actuators,
    start_actuators,
)
from irl_control.control.attitude.adaptive.model import (
    ALPHA,
    DELAY,
    FLOW,
    MAX_MODE_COUNT,
    MODE_AXIS,
    MODE_FREQUENCY,
    MODE_IS_TONE,
    MODE_RESIDUE,
    RATES,
    RELAXATION,
    ROLL_INTO_SIDESLIP,
    SIDESLIP,
    SURFACES,
    WASHOUT_BANDWIDTH,
    compute_angular_acceleration,
    compute_flow,
    compute_moment_rate,
    integrate_rates,
)
from irl_control.control.attitude.flight import ZERO_VECTOR, FlightData
from irl_control.control.attitude.servo import get_delayed_position
from irl_control.control.attitude.weights import AttitudeWeights
from irl_control.control.filters import compute_low_pass_alpha
from irl_control.jit import jit, jit_inline
from irl_control.records import Record
from irl_control.signals import Vector

MOMENT_ROW, MODE_ROW = 3, 6  # the indices of m's and of the phasors' first element in the state
MAX_STATE_COUNT = MODE_ROW + 2 * MAX_MODE_COUNT
BANDWIDTH_RANGE = (8.0, 150.0)  # rad/s, for any estimate of the noise
INITIAL_VARIANCES = (0.01**2, 3.0**2)  # of a rate, and of a moment
JUMP_THRESHOLD = 3.1  # standard deviations of the innovation
JUMP_BANDWIDTH = 32.0  # rad/s; converts the excess innovation to a variance of the moment
MODE_DAMPING = 0.03  # ζ, typical of a built-up or foam wing
TONE_DECAY_RATE = 1.0  # 1/s; a tone that has gone is forgotten


class ObserverState(Record):
    """The estimates, and the intermediate results that the identification differentiates."""

    actuators: ActuatorModel
    surfaces: Annotated[np.ndarray, 3]  # δ, rad, after the delay
    surface_rates: Annotated[np.ndarray, 3]  # rad/s
    # ω (rad/s), m (rad/s²), and the real and imaginary part of each c (rad/s).
    state: Annotated[np.ndarray, MAX_STATE_COUNT]
    mode_count: int
    mode_noise: Annotated[np.ndarray, MAX_MODE_COUNT]  # density on each part of c, (rad/s)² / s
    mean_moment: Annotated[np.ndarray, 3]  # m̄
    mean_flow: Annotated[np.ndarray, 3]  # f̄, rad/s
    covariance: Annotated[np.ndarray, MAX_STATE_COUNT, MAX_STATE_COUNT]

    # Of the last prediction step.
    transition: Annotated[np.ndarray, MODE_ROW, MODE_ROW]  # of ω and m
    mode_transition: Annotated[np.ndarray, MAX_MODE_COUNT, 2]  # the complex factor on each c
    mode_forcing: Annotated[np.ndarray, MAX_MODE_COUNT, 2]  # the increment of c per unit of r
    model_inputs: Annotated[np.ndarray, RELAXATION]  # δ, ω and f - f̄, by column of `derivatives`
    moment_deviation: Annotated[np.ndarray, 3]  # m - m̄
    effective_dt: Annotated[np.ndarray, 3]  # s: the period, shortened by each axis' damping
    rate_change: Annotated[np.ndarray, 3]  # of ω, rad/s

    # Of the last correction step, which processes the gyro's axes sequentially.
    innovation: Annotated[np.ndarray, 3]  # rad/s
    innovation_variance: Annotated[np.ndarray, 3]
    noise_fraction: Annotated[np.ndarray, 3]  # of that variance, which is measurement noise
    kalman_gain: Annotated[np.ndarray, 3, MAX_STATE_COUNT]


@jit_inline
def get_state_count(observer: ObserverState) -> int:
    """Return the number of states in use."""
    return MODE_ROW + 2 * observer.mode_count


@jit_inline
def get_moment(observer: ObserverState) -> Vector:
    """Return m, rad/s² at cruise."""
    return to_vector(observer.state[MOMENT_ROW:])


@jit_inline
def get_phasor(values: np.ndarray, index: int) -> complex:
    """Return `values[index] + j values[index + 1]`."""
    return complex(values[index], values[index + 1])


@jit_inline
def store_phasor(values: np.ndarray, index: int, phasor: complex) -> None:
    """The inverse of `get_phasor`."""
    values[index], values[index + 1] = phasor.real, phasor.imag


@jit_inline
def compute_decay_rate(mode: np.ndarray) -> float:
    """Return ζ Ω of a row of `weights.modes`, 1/s."""
    return TONE_DECAY_RATE if mode[MODE_IS_TONE] else MODE_DAMPING * mode[MODE_FREQUENCY]


@jit_inline
def sum_mode_rates(observer: ObserverState, weights: AttitudeWeights, axis: int) -> float:
    """Return Σ Re c of `axis`, rad/s."""
    total = 0.0
    for mode in range(observer.mode_count):
        if weights.modes[mode, MODE_AXIS] == axis:
            total += observer.state[MODE_ROW + 2 * mode]
    return total


@jit
def start_observer(
    observer: ObserverState, down_frd: Vector, weights: AttitudeWeights, flight: FlightData
) -> None:
    """Initialise m so that the last command and the present rates are in equilibrium."""
    rates_frd, surfaces = to_vector(flight.rates_frd), to_vector(flight.surfaces)
    acceleration_frd = compute_angular_acceleration(
        weights.derivatives, flight, rates_frd, surfaces, ZERO_VECTOR
    )
    moment = add_scaled(ZERO_VECTOR, acceleration_frd, -1.0 / flight.pressure_ratio)
    start_actuators(observer.actuators, surfaces)
    clear_array(observer.state)
    clear_array(observer.covariance)
    clear_array(observer.kalman_gain)
    store_values(observer.state, rates_frd + moment)
    store_values(observer.innovation, ZERO_VECTOR)
    store_values(observer.surfaces, surfaces)
    store_values(observer.mean_moment, moment)
    store_values(observer.mean_flow, compute_flow(flight, rates_frd, down_frd))
    observer.mode_count = 0
    for mode in range(MAX_MODE_COUNT):
        if observer.mode_count == mode and weights.modes[mode, MODE_FREQUENCY] > 0.0:
            observer.mode_count = mode + 1
    for row in range(get_state_count(observer)):
        is_moment = MOMENT_ROW <= row < MODE_ROW
        observer.covariance[row, row] = INITIAL_VARIANCES[1] if is_moment else INITIAL_VARIANCES[0]


@jit_inline
def forget_tone_phases(observer: ObserverState, weights: AttitudeWeights) -> None:
    """Raise each tone's variance by its power, since its frequency may drift through a gap."""
    for mode in range(observer.mode_count):
        row = MODE_ROW + 2 * mode
        power = abs(get_phasor(observer.state, row)) ** 2 * weights.modes[mode, MODE_IS_TONE]
        observer.covariance[row, row] += power
        observer.covariance[row + 1, row + 1] += power


@jit
def predict_state(
    observer: ObserverState,
    down_frd: Vector,
    weights: AttitudeWeights,
    flight: FlightData,
    dt: float,
) -> None:
    """Advance the state and its covariance by `dt` seconds, with the last command held."""
    derivatives, delay, state = weights.derivatives, weights.servo[DELAY], observer.state
    advance_actuators(
        observer.actuators, to_vector(flight.surfaces), weights.servo, flight.mixer, dt
    )
    midpoint_surfaces = get_delayed_position(observer.actuators.history, delay + 0.5 * dt)
    rates_frd, moment = to_vector(state), get_moment(observer)
    flow = compute_flow(flight, rates_frd, down_frd)
    flow_deviation = add_scaled(flow, to_vector(observer.mean_flow), -1.0)
    moment_deviation = add_scaled(moment, to_vector(observer.mean_moment), -1.0)
    moment_rate = compute_moment_rate(derivatives, flight, flow_deviation, moment_deviation)
    midpoint_moment = add_scaled(moment, moment_rate, 0.5 * dt)
    acceleration_frd = compute_angular_acceleration(
        derivatives, flight, rates_frd, midpoint_surfaces, midpoint_moment
    )
    predicted_rates_frd = integrate_rates(derivatives, flight, rates_frd, acceleration_frd, dt)
    rate_change = add_scaled(predicted_rates_frd, rates_frd, -1.0)
    # The flow at the midpoint, without which a stiff axis would lose damping at a slow loop rate.
    flow = compute_flow(flight, add_scaled(rates_frd, rate_change, 0.5), down_frd)
    flow_deviation = add_scaled(flow, to_vector(observer.mean_flow), -1.0)
    moment_rate = compute_moment_rate(derivatives, flight, flow_deviation, moment_deviation)

    surfaces = get_delayed_position(observer.actuators.history, delay)
    washout_alpha = compute_low_pass_alpha(WASHOUT_BANDWIDTH, dt)
    for axis in range(3):
        observer.surface_rates[axis] = (surfaces[axis] - observer.surfaces[axis]) / dt
        observer.surfaces[axis] = surfaces[axis]
        observer.model_inputs[SURFACES + axis] = midpoint_surfaces[axis]
        observer.model_inputs[RATES + axis] = rates_frd[axis] + 0.5 * rate_change[axis]
        observer.model_inputs[FLOW + axis] = flow_deviation[axis]
        observer.moment_deviation[axis] = moment_deviation[axis]
        observer.rate_change[axis] = rate_change[axis]
        state[axis] = predicted_rates_frd[axis]
        state[MOMENT_ROW + axis] += dt * moment_rate[axis]
        observer.mean_moment[axis] += washout_alpha * moment_deviation[axis]
        observer.mean_flow[axis] += washout_alpha * flow_deviation[axis]
    _predict_modes(observer, weights, flight, dt)
    _propagate_covariance(observer, weights, flight, dt)


@jit_inline
def _predict_modes(
    observer: ObserverState, weights: AttitudeWeights, flight: FlightData, dt: float
) -> None:
    state = observer.state
    for mode in range(observer.mode_count):
        axis, frequency = int(weights.modes[mode, MODE_AXIS]), weights.modes[mode, MODE_FREQUENCY]
        rotation = cmath.exp(dt * complex(-compute_decay_rate(weights.modes[mode]), frequency))
        acceleration = flight.pressure_ratio * flight.effectiveness[axis, axis]
        # The exact response to a constant surface rate.
        forcing = acceleration * observer.surface_rates[axis] / frequency**2
        forcing *= 1.0 - weights.modes[mode, MODE_IS_TONE]
        phasor_forcing = forcing * (1.0 - rotation)
        store_phasor(observer.mode_transition[mode], 0, rotation)
        store_phasor(observer.mode_forcing[mode], 0, phasor_forcing)
        phasor = rotation * get_phasor(state, MODE_ROW + 2 * mode)
        phasor += phasor_forcing * get_phasor(weights.modes[mode], MODE_RESIDUE)
        store_phasor(state, MODE_ROW + 2 * mode, phasor)


@jit_inline
def _propagate_covariance(
    observer: ObserverState, weights: AttitudeWeights, flight: FlightData, dt: float
) -> None:
    """Update the transition matrix Φ, and set the covariance P to Φ (P + Q dt) Φᵀ."""
    derivatives, transition = weights.derivatives, observer.transition
    covariance, speed_ratio = observer.covariance, flight.speed_ratio
    for axis in range(3):
        effective_dt = observer.effective_dt[axis] = dt / (
            1.0 - 0.5 * dt * speed_ratio * derivatives[axis, RATES + axis]
        )
        row = MOMENT_ROW + axis
        for column in range(3):
            damping = derivatives[axis, RATES + column]
            transition[axis, column] = effective_dt * speed_ratio * damping
            covariance[row, MOMENT_ROW + column] += dt * weights.gusts[axis, column]
        transition[axis, axis] += 1.0
        transition[axis, row] = effective_dt * flight.pressure_ratio
        transition[row, 0] = dt * derivatives[axis, ROLL_INTO_SIDESLIP]
        transition[row, 1] = dt * derivatives[axis, ALPHA]
        transition[row, 2] = -dt * derivatives[axis, SIDESLIP]
        transition[row, row] = 1.0 - dt * speed_ratio * derivatives[axis, RELAXATION]
        min_density = BANDWIDTH_RANGE[0] ** 4 * weights.gyro_noise[axis] / flight.pressure_ratio**2
        covariance[row, row] += dt * min_density
    state_count = get_state_count(observer)
    for row in range(MODE_ROW, state_count):
        covariance[row, row] += dt * observer.mode_noise[(row - MODE_ROW) // 2]
    apply_transition(observer, covariance, state_count)
    for row in range(state_count):
        for column in range(row):
            lower = covariance[row, column]
            covariance[row, column], covariance[column, row] = covariance[column, row], lower
    apply_transition(observer, covariance, state_count)
    for row in range(state_count):
        for column in range(row):
            covariance[column, row] = covariance[row, column]


@jit_inline
def apply_transition(observer: ObserverState, matrix: np.ndarray, column_count: int) -> None:
    """Multiply the first `column_count` columns of `matrix` by Φ from the left, in place."""
    transition = observer.transition
    # Local copies, which the compiler keeps in registers. Each moment affects only its own axis.
    rows = (
        _get_transition_row(transition, 0),
        _get_transition_row(transition, 1),
        _get_transition_row(transition, 2),
        _get_transition_row(transition, 3),
        _get_transition_row(transition, 4),
        _get_transition_row(transition, 5),
    )
    for column in range(column_count):
        p, q, r = matrix[0, column], matrix[1, column], matrix[2, column]
        for axis in range(3):
            moment = matrix[MOMENT_ROW + axis, column]
            for row in (axis, MOMENT_ROW + axis):
                a, b, c, d = rows[row]
                matrix[row, column] = a * p + b * q + c * r + d * moment
    for mode in range(observer.mode_count):
        row = MODE_ROW + 2 * mode
        cosine, sine = observer.mode_transition[mode, 0], observer.mode_transition[mode, 1]
        for column in range(column_count):
            real, imaginary = matrix[row, column], matrix[row + 1, column]
            matrix[row, column] = cosine * real - sine * imaginary
            matrix[row + 1, column] = cosine * imaginary + sine * real


@jit_inline
def _get_transition_row(transition: np.ndarray, row: int) -> tuple[float, float, float, float]:
    return to_vector(transition[row]) + (transition[row, MOMENT_ROW + row % 3],)


@jit_inline
def apply_output_matrix(
    observer: ObserverState,
    weights: AttitudeWeights,
    axis: int,
    matrix: np.ndarray,
    product: np.ndarray,
    column_count: int,
) -> None:
    """Set `product` to h `matrix`, where the row h maps the state to the gyro's `axis`."""
    for column in range(column_count):
        product[column] = matrix[axis, column]
    for mode in range(observer.mode_count):
        if weights.modes[mode, MODE_AXIS] == axis:
            for column in range(column_count):
                product[column] += matrix[MODE_ROW + 2 * mode, column]


@jit
def correct_state(
    observer: ObserverState,
    measured_rates_frd: Vector,
    weights: AttitudeWeights,
    flight: FlightData,
    dt: float,
) -> None:
    """Apply the gyro's reading, rad/s without its bias, which is a mean over `dt` seconds."""
    covariance, state_count = observer.covariance, get_state_count(observer)
    for axis in range(3):
        gust_density = weights.gusts[axis, axis] * flight.pressure_ratio**2
        noise_variance = max(weights.gyro_noise[axis], gust_density / BANDWIDTH_RANGE[1] ** 4) / dt
        gain, last_innovation = observer.kalman_gain[axis], observer.innovation[axis]
        apply_output_matrix(observer, weights, axis, covariance, gain, state_count)
        variance = noise_variance + gain[axis]
        for mode in range(observer.mode_count):
            variance += gain[MODE_ROW + 2 * mode] * (weights.modes[mode, MODE_AXIS] == axis)
        innovation = measured_rates_frd[axis] - observer.state[axis]
        innovation -= sum_mode_rates(observer, weights, axis)
        observer.innovation[axis], observer.innovation_variance[axis] = innovation, variance
        observer.noise_fraction[axis] = noise_variance / variance
        for row in range(state_count):
            row_gain = gain[row] / variance
            for column in range(state_count):
                covariance[row, column] -= row_gain * gain[column]
        for row in range(state_count):
            gain[row] /= variance
            observer.state[row] += gain[row] * innovation
        # Two consecutive large innovations of the same sign indicate a jump of the moment.
        excess = last_innovation * innovation - JUMP_THRESHOLD**2 * variance
        jump_variance = max(excess, 0.0) * (JUMP_BANDWIDTH / flight.pressure_ratio) ** 2
        covariance[MOMENT_ROW + axis, MOMENT_ROW + axis] += jump_variance
