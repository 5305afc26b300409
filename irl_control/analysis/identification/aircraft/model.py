"""The aircraft model that `identify` fits, in FRD axes.

    dω/dt = q̄ (G δ + K (β, α) + m) + v A ω + C (pq, qr, pr, p² - r²) + m₀
    dα/dt = q - β p + (g/V) (cos φ cos θ - q̄) - v (λα α - Z δe)
    dβ/dt = (α₀ + α) p - r + (g/V) sin φ cos θ - v (λβ β - Y δr)
    dx/dt = clamp((u - x) / τ, ±ẋmax),    |x - y| ≤ b / 2,    δ(t) = y(t - D)
    d²η/dt² + 2 ζ Ω dη/dt + Ω² η = q̄ R δ,    gyro = ω + dη/dt

v and q̄ are the airspeed V and the dynamic pressure as ratios to cruise. α is the angle of attack
minus its value α₀ at cruise, and β the sideslip. Gusts are the error of the first equation. u is
the command, x a servo's position and y its surface's. η is a structural mode of one axis.
A rudder is held at large angles in a sideslip, where the flow separates: its δ is y / √(1 + κ y²).
"""

import math
from functools import lru_cache

import numpy as np
from scipy.signal import lfilter

from irl_control.analysis.identification.aircraft.flight_record import FINE_PERIOD, FlightRecord
from irl_control.analysis.identification.aircraft.noise_model import (
    NoiseFilter,
    create_noise_filter,
    filter_errors,
    whiten_innovations,
)
from irl_control.analysis.identification.aircraft.parameters import (
    ALPHA,
    ALPHA_RELAXATION,
    CONSTANT,
    CRUISE_ALPHA,
    DELAY,
    ELEVATOR_FORCE,
    LOG_GYRO_NOISE,
    LOG_LAG,
    PARAMETER_COUNT,
    PITCH,
    PP_MINUS_RR,
    PQ,
    PR,
    PRESSURE,
    QR,
    RATES,
    RUDDER_FADE,
    RUDDER_FORCE,
    SIDESLIP,
    SIDESLIP_RELAXATION,
    SURFACES,
    TERM_COUNT,
    YAW,
    get_coefficients,
    get_flow_kinematics,
    get_modes,
)
from irl_control.analysis.identification.resampling import average_at_positions
from irl_control.arithmetic import GRAVITY, Pair, clamp_magnitude, store_values, to_vector
from irl_control.jit import jit, jit_inline
from irl_control.mixer import mix_surfaces, unmix_servos
from irl_control.signals import Vector

_NO_STATES, _IDENTITY = np.empty((0, 5)), np.eye(3)
_IS_NONLINEAR, _AFFECTS_ERRORS, _AFFECTS_NOISE = np.zeros((3, PARAMETER_COUNT))
_IS_NONLINEAR[LOG_LAG:LOG_GYRO_NOISE] = _AFFECTS_ERRORS[:LOG_GYRO_NOISE] = 1.0
get_coefficients(_AFFECTS_NOISE)[:, RATES:PRESSURE] = 1.0
_AFFECTS_NOISE[[ALPHA_RELAXATION, SIDESLIP_RELAXATION, CRUISE_ALPHA]] = 1.0
_AFFECTS_SENSITIVITY = _AFFECTS_NOISE.copy()
get_coefficients(_AFFECTS_SENSITIVITY)[:, [PQ, QR]] = 1.0
_AFFECTS_NOISE[LOG_GYRO_NOISE:] = 1.0


@jit_inline
def write_terms(
    terms: np.ndarray, rates: Vector, surfaces: Vector, flow: Pair, speed_ratio: float
) -> None:
    """Fill `terms` for ω = `rates`, δ = `surfaces` and (α, β) = `flow`."""
    p, q, r = rates
    pressure_ratio = speed_ratio * speed_ratio
    for axis in range(3):
        terms[SURFACES + axis] = pressure_ratio * surfaces[axis]
        terms[RATES + axis] = speed_ratio * rates[axis]
    terms[ALPHA], terms[SIDESLIP] = pressure_ratio * flow[0], pressure_ratio * flow[1]
    terms[PRESSURE], terms[CONSTANT] = pressure_ratio, 1.0
    terms[PQ], terms[QR], terms[PR], terms[PP_MINUS_RR] = p * q, q * r, p * r, p * p - r * r


@jit_inline
def compute_flow_rates(
    values: np.ndarray,
    flow: Pair,
    rates: Vector,
    surfaces: Vector,
    down: Vector,
    speed_ratio: float,
    cruise: float,
) -> Pair:
    """Return dα/dt and dβ/dt. `down` is the unit vector along gravity, and `cruise` is in m/s."""
    (alpha, sideslip), (p, q, r) = flow, rates
    turn_gain = GRAVITY / (speed_ratio * cruise)
    lift = values[ALPHA_RELAXATION] * alpha - values[ELEVATOR_FORCE] * surfaces[1]
    side_force = values[SIDESLIP_RELAXATION] * sideslip - values[RUDDER_FORCE] * surfaces[2]
    return (
        q - sideslip * p + turn_gain * (down[2] - speed_ratio * speed_ratio) - speed_ratio * lift,
        (values[CRUISE_ALPHA] + alpha) * p - r + turn_gain * down[1] - speed_ratio * side_force,
    )


@jit
def _compute_terms(
    values: np.ndarray,
    rates: np.ndarray,
    surfaces: np.ndarray,
    down: np.ndarray,
    speed_ratios: np.ndarray,
    intervals: np.ndarray,
    cruise: float,
) -> np.ndarray:
    """Return the terms in the middle of each row's interval. This is the implicit midpoint rule."""
    terms = np.empty((len(rates), TERM_COUNT))
    alpha, sideslip = 0.0, 0.0
    for row in range(len(rates)):
        speed_ratio, half_step = speed_ratios[row], 0.5 * intervals[row]
        now, before = rates[row], rates[max(row - 1, 0)]
        omega = (0.5 * (now[0] + before[0]), 0.5 * (now[1] + before[1]), 0.5 * (now[2] + before[2]))
        alpha_change, sideslip_change = compute_flow_rates(
            values,
            (alpha, sideslip),
            omega,
            to_vector(surfaces[row]),
            to_vector(down[row]),
            speed_ratio,
            cruise,
        )
        alpha_change *= half_step / (1.0 + half_step * speed_ratio * values[ALPHA_RELAXATION])
        sideslip_change *= half_step / (1.0 + half_step * speed_ratio * values[SIDESLIP_RELAXATION])
        flow = (alpha + alpha_change, sideslip + sideslip_change)
        write_terms(terms[row], omega, to_vector(surfaces[row]), flow, speed_ratio)
        alpha, sideslip = flow[0] + alpha_change, flow[1] + sideslip_change
    return terms


@jit
def _simulate_servos(
    commands: np.ndarray, mixer: int, dt: float, lag: float, backlash: float, rate_limit: float
) -> np.ndarray:
    """Return the mean of y over each interval of `dt` seconds, in which a command is constant."""
    end_fraction = 1.0 - math.exp(-dt / lag)
    mean_ratio = (1.0 - end_fraction * lag / dt) / end_fraction  # of the mean to the final change
    means, shafts, offsets, mean = np.empty_like(commands), np.empty(3), np.zeros(3), np.empty(3)
    store_values(shafts, mix_surfaces(to_vector(commands[0]), mixer))
    for row in range(len(commands)):
        targets = mix_surfaces(to_vector(commands[row]), mixer)
        for index in range(3):
            shaft, offset = shafts[index], offsets[index]
            change = clamp_magnitude(end_fraction * (targets[index] - shaft), rate_limit * dt)
            mean_change = mean_ratio * change
            mean[index] = shaft + mean_change - clamp_magnitude(offset + mean_change, backlash / 2)
            shafts[index] += change
            offsets[index] = clamp_magnitude(offset + change, backlash / 2)
        store_values(means[row], unmix_servos(to_vector(mean), mixer))
    return means


def compute_log_sensitivity(
    values: np.ndarray, period: float, speed_ratios: np.ndarray, pitch_rate: float
) -> float:
    """Return log det of the Jacobian of a row's error by its own ω, averaged over `speed_ratios`.

    The midpoint rule has ω[k] on both sides, and the likelihood is that of ω[k]. An error here
    rewards each row alike, so even a small one distorts the fit. `pitch_rate` is the mean, rad/s.
    """
    coefficients, speeds = get_coefficients(values), speed_ratios[:, None, None]
    relaxation = speeds * values[[SIDESLIP_RELAXATION, ALPHA_RELAXATION]]
    flow_moments = coefficients[:, SIDESLIP:PRESSURE] * period / (2.0 + period * relaxation)
    slopes = speeds**2 * flow_moments @ get_flow_kinematics(values)
    slopes += speeds * coefficients[:, RATES:SIDESLIP]
    slopes[:, :, ::2] += pitch_rate * coefficients[:, [PQ, QR]]
    return np.linalg.slogdet(_IDENTITY - 0.5 * period * slopes)[1].mean()


class AircraftModel:
    """The equations on the rows of a `FlightRecord`."""

    def __init__(self, record: FlightRecord, noise_order: int = 0) -> None:
        """`noise_order` is that of the autoregression on the innovations; 0 is none."""
        self.record, self._noise_order = record, noise_order
        rows = record.is_valid if record.is_valid.any() else slice(None)
        speeds = record.speed_ratios[rows]
        # Two speeds with the rows' mean and variance give any mean over the rows to second order.
        speeds = speeds.mean() + np.array([-1.0, 1.0]) * speeds.std()
        self._operating_point = (speeds, record.rates_frd[rows, PITCH].mean())
        # A finite difference changes one parameter, so most of these stages repeat.
        self._simulate_servos = lru_cache(2)(self._simulate_servos_uncached)
        self._integrate_servos = lru_cache(2)(self._integrate_servos_uncached)
        self._delay_surfaces = lru_cache(2)(self._delay_surfaces_uncached)
        self._simulate_mode = lru_cache(4)(self._simulate_mode_uncached)
        self._integrate_terms = lru_cache(2)(self._integrate_terms_uncached)
        self._compute_errors = lru_cache(2)(self._compute_errors_uncached)
        self._compute_log_sensitivity = lru_cache(2)(self._compute_log_sensitivity_uncached)
        self._create_noise_filter = lru_cache(2)(self._create_noise_filter_uncached)

    def compute_surfaces(self, values: np.ndarray) -> np.ndarray:
        """Return the mean of δ over each row's interval, rad."""
        surfaces = self._delay_surfaces(tuple(values[LOG_LAG:DELAY]), values[DELAY]).copy()
        surfaces[:, YAW] /= np.sqrt(1.0 + values[RUDDER_FADE] * surfaces[:, YAW] ** 2)
        return surfaces

    def compute_rigid_rates(self, values: np.ndarray) -> np.ndarray:
        """Return ω on each row: the measured rates without the structural modes, rad/s."""
        rates = self.record.rates_frd.copy()
        for axis, (gain, frequency, damping) in enumerate(get_modes(values)):
            if gain:
                servo = tuple(values[LOG_LAG:DELAY])
                response = self._simulate_mode(servo, values[DELAY], axis, frequency, damping)
                rates[:, axis] -= gain * response
        return rates

    def compute_terms(self, values: np.ndarray, rigid_rates_frd: np.ndarray) -> np.ndarray:
        """Return the terms of dω/dt for each row's interval."""
        record = self.record
        return _compute_terms(
            *(values, rigid_rates_frd, self.compute_surfaces(values), record.down_frd),
            *(record.speed_ratios, record.intervals, record.cruise_airspeed),
        )

    def compute_errors(self, values: np.ndarray) -> np.ndarray:
        """Return each row's ω minus its prediction from the previous row, rad/s. Read-only."""
        return self._compute_errors((values * _AFFECTS_ERRORS).tobytes())

    def compute_innovations(
        self, values: np.ndarray, states: np.ndarray = _NO_STATES
    ) -> tuple[np.ndarray, float]:
        """Return a `Predictor`'s result on the valid rows. `filter_errors` fills `states`."""
        try:
            matrix, log_determinant = self._create_noise_filter((values * _AFFECTS_NOISE).tobytes())
        except np.linalg.LinAlgError:
            return np.zeros((self.record.is_valid.sum(), 3)), np.nan
        record, errors = self.record, self.compute_errors(values)
        innovations = filter_errors(matrix, errors, record.speed_ratios, record.is_valid, states)
        log_determinant -= self._compute_log_sensitivity((values * _AFFECTS_SENSITIVITY).tobytes())
        if self._noise_order:
            log_determinant += whiten_innovations(innovations, self._noise_order)
        return innovations, log_determinant

    def _compute_errors_uncached(self, key: bytes) -> np.ndarray:
        values = np.frombuffer(key)
        changes, integrals = self._integrate_terms((values * _IS_NONLINEAR).tobytes())
        errors = integrals @ -get_coefficients(values).T.copy()
        errors += changes
        errors.flags.writeable = False
        return errors

    def _compute_log_sensitivity_uncached(self, key: bytes) -> float:
        return compute_log_sensitivity(
            np.frombuffer(key), self.record.period, *self._operating_point
        )

    def _create_noise_filter_uncached(self, key: bytes) -> NoiseFilter:
        record = self.record
        return create_noise_filter(np.frombuffer(key), record.period, record.group_size)

    def _integrate_terms_uncached(self, key: bytes) -> tuple[np.ndarray, np.ndarray]:
        values = np.frombuffer(key).copy()
        rates = self.compute_rigid_rates(values)
        integrals = self.compute_terms(values, rates)
        integrals *= self.record.intervals[:, None]
        return np.diff(rates, axis=0, prepend=rates[:1]), integrals

    def _simulate_servos_uncached(self, servo: tuple[float, ...]) -> np.ndarray:
        record, (log_lag, backlash, log_rate_limit) = self.record, servo
        return _simulate_servos(
            *(record.fine_commands, record.mixer, FINE_PERIOD),
            *(math.exp(log_lag), backlash, math.exp(log_rate_limit)),
        )

    def _integrate_servos_uncached(self, servo: tuple[float, ...]) -> np.ndarray:
        return np.cumsum(self._simulate_servos(servo), axis=0)

    def _delay_surfaces_uncached(self, servo: tuple[float, ...], delay: float) -> np.ndarray:
        record = self.record
        # The integral up to the end of an interval is at the next position of the fine grid.
        integrals = self._integrate_servos(servo)
        sampled = average_at_positions(integrals, record.fine_positions, 1.0 + delay / FINE_PERIOD)
        intervals = np.maximum(record.intervals[:, None], 1e-9)
        return np.diff(sampled, axis=0, prepend=sampled[:1]) * FINE_PERIOD / intervals

    def _simulate_mode_uncached(
        self, servo: tuple[float, ...], delay: float, axis: int, frequency: float, damping: float
    ) -> np.ndarray:
        """Return dη/dt on each row, for R = 1."""
        record, omega = self.record, math.tau * frequency
        # The exact response to a held input: a step gives exp(-ζ Ω t) sin(Ωd t) / Ωd.
        damped_omega, decay = (
            omega * math.sqrt(1.0 - damping**2),
            math.exp(-damping * omega * FINE_PERIOD),
        )
        gain = decay * math.sin(damped_omega * FINE_PERIOD) / damped_omega
        denominator = (1.0, -2.0 * decay * math.cos(damped_omega * FINE_PERIOD), decay**2)
        rates = lfilter((0.0, gain, -gain), denominator, self._simulate_servos(servo)[:, axis])
        sampled = average_at_positions(rates[:, None], record.fine_positions, delay / FINE_PERIOD)
        return record.speed_ratios**2 * sampled[:, 0]
