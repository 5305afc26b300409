"""Fits the balancer's three equations of motion. Each coefficient is an array of replicates.

θ is the tilt from the balance point, Ω the turn rate, φ the wheels' mean angle relative to the body
and u their mean command. Δ marks half the difference, right minus left. Angular momentum about the
ground contact does not depend on the motors:

    (φ + θ)'' + height_ratio θ'' = lean_gain θ

A torque or voltage command, after its dead band, delay and lag, gives:

    u  = gravity θ - inertia θ'' - flexure θ'''' + damping φ' + friction sgn φ'
    Δu = turn_inertia Ω' + damping Δφ' + friction Δ sgn φ'

and a velocity command gives u = φ' / speed_gain.
"""

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.signal import lfilter

from irl_control.analysis.identification.balancer.recording import Recording
from irl_control.analysis.identification.balancer.regression import (
    Regression,
    compute_deviation,
    compute_errors,
)
from irl_control.analysis.identification.balancer.windows import MAX_LATENCY, Windows

Model = dict[str, np.ndarray]  # the replicates of each coefficient

_MOMENTUM_NAMES = (
    *("half_backlash", "height_ratio", "lean_gain"),
    *("drift_term", "skew_term", "mode_term"),
)
_ITERATION_COUNT = 10
_LINEAR_ITERATION_COUNT = 6
_INITIAL_LATENCY = 0.015  # s
_MAX_STICTION = 0.2  # fraction of a window with a stuck wheel, at which its weight is 1 / e
# The wheels' torque is proportional to A θ - θ''. The backlash needs only its sign, for which
# A may be a typical multiple of its value on locked wheels.
_TYPICAL_INSTABILITY = 2.5
_TILT_CROSSOVER_TIME = 0.3  # s; the tilt comes from the gyro within it, and from the wheels beyond
_TORQUE_SMOOTHING_TIME = 0.008  # s
_BACKLASH_TORQUE_RATIO = 0.3  # of the median torque, at which the gears are about in contact


def compute_mean(values: np.ndarray) -> np.ndarray:
    """Return the mean of the two wheels' rows."""
    return 0.5 * (values[1] + values[0])


def compute_half_difference(values: np.ndarray) -> np.ndarray:
    """Return half of the right wheel's row minus the left one's."""
    return 0.5 * (values[1] - values[0])


def apply_latency(signal: np.ndarray, latency: float, lag: float, period: float) -> np.ndarray:
    """Return `signal` after a first-order `lag` and a delay, which sum to `latency`, all in s."""
    # This pole gives the discrete filter's impulse response the variance lag².
    mean_shift = np.sqrt(0.25 + (lag / period) ** 2) - 0.5
    pole = mean_shift / (1.0 + mean_shift)
    indices = np.arange(len(signal))
    lagged = lfilter([1.0 - pole], [1.0, -pole], signal)
    return np.interp(indices - latency / period + mean_shift, indices, lagged)


def apply_dead_band(commands: np.ndarray, dead_band: float) -> np.ndarray:
    """Return `commands`, each moved towards zero by up to `dead_band`."""
    return commands - np.clip(commands, -dead_band, dead_band)


def _differentiate(signal: np.ndarray, period: float, order: int = 1) -> np.ndarray:
    """Return the first or second derivative, by central differences."""
    if order == 1:
        return np.gradient(signal, period)
    return np.pad(np.diff(signal, 2), 1) / period**2


def fit_model(recording: Recording, windows: Windows, has_speed_command: bool) -> Model:
    """Return the coefficients of the equations above, and `latency` and `squared_lag` in s."""
    signals = (recording.commands, recording.wheel_speeds, recording.wheel_directions)
    instruments = windows.create_instruments(
        [*map(compute_mean, signals), recording.tilt_rate, recording.tilt_acceleration],
        recording.setpoints[0],
    )
    model, weights = _fit_momentum(recording, windows, instruments)
    turn_instruments = windows.create_instruments(
        [*map(compute_half_difference, signals), recording.turn_rate], recording.setpoints[1]
    )
    model |= _fit_track(recording, windows, Regression(windows, turn_instruments, weights))
    if has_speed_command:
        return model | _fit_speed(recording, windows, Regression(windows, instruments, weights))
    # A stuck wheel's friction is unknown.
    stiction = windows.average_signal(compute_mean(recording.stiction)) ** 2
    weights = weights * np.exp(-stiction / _MAX_STICTION**2)
    regression = Regression(windows, instruments, weights, stiction, len(_MOMENTUM_NAMES))
    model |= _fit_torque(recording, windows, regression, model)
    regression = Regression(windows, turn_instruments, weights, stiction)
    return model | _fit_steering(recording, windows, regression, model)


def compute_momentum_residual(
    recording: Recording, height_ratio: float, lean_gain: float
) -> np.ndarray:
    """Return (φ + θ)'' + height_ratio θ'' - lean_gain θ, rad/s², with `integrated_tilt` as θ."""
    residual = _differentiate(compute_mean(recording.wheel_speeds), recording.period)
    residual += (1.0 + height_ratio) * recording.tilt_acceleration
    return residual - lean_gain * recording.integrated_tilt


def _fit_momentum(
    recording: Recording, windows: Windows, instruments: np.ndarray
) -> tuple[Model, np.ndarray]:
    """Also return each window's weight, which is near 0 under an external force."""
    period, acceleration = recording.period, recording.tilt_acceleration
    target = windows.filter_signal(compute_momentum_residual(recording, 0.0, 0.0))
    # The last three stand for the gyro's drift, a skew between the sensors, and a structural mode.
    regressors = windows.filter_signals(
        [
            *(-acceleration, recording.integrated_tilt, period * np.arange(len(acceleration))),
            *(_differentiate(acceleration, period, order) for order in (1, 2)),
        ]
    )
    height_ratio, lean_gain, *_ = Regression(windows, instruments).fit(
        target, regressors, _LINEAR_ITERATION_COUNT
    )[:, 0]
    # An encoder on the motor leads the wheel by half the backlash, in the direction of the torque.
    offset = compute_momentum_residual(recording, height_ratio, lean_gain)
    offset = _smooth_segments(recording, offset, _TILT_CROSSOVER_TIME)
    gravity_term = (lean_gain * recording.integrated_tilt + offset) / max(height_ratio, 0.1)
    torque = _TYPICAL_INSTABILITY * gravity_term - acceleration
    torque = _smooth_segments(recording, torque, _TORQUE_SMOOTHING_TIME)
    side = np.tanh(torque / (_BACKLASH_TORQUE_RATIO * np.median(np.abs(torque)) + 1e-12))
    backlash_term = windows.filter_signal(_differentiate(side, period, 2))
    regression = Regression(windows, instruments)
    coefficients = regression.fit(
        target, np.column_stack([backlash_term, regressors]), _LINEAR_ITERATION_COUNT
    )
    return dict(zip(_MOMENTUM_NAMES, coefficients)), regression.inlier_weights


def _smooth_segments(recording: Recording, signal: np.ndarray, time: float) -> np.ndarray:
    """Return `signal` after a Gaussian filter of standard deviation `time` (s) in each segment."""
    width = time / recording.period
    parts = [gaussian_filter1d(signal[rows], width, truncate=3.0) for rows in recording.segments]
    return np.concatenate(parts)


def _fit_track(recording: Recording, windows: Windows, regression: Regression) -> Model:
    """Fit Δφ' = track_ratio Ω, where the ratio is half the wheels' separation over their radius.

    It uses the windows' means, since a steady turn is free of backlash.
    """
    target = windows.average_signal(compute_half_difference(recording.wheel_speeds))
    terms = recording.turn_rate, recording.turn_acceleration, np.ones(len(recording.time))
    regressors = np.column_stack([windows.average_signal(term) for term in terms])
    return {"track_ratio": regression.fit(target, regressors, _LINEAR_ITERATION_COUNT)[0]}


def _fit_command(
    recording: Recording, windows: Windows, regression: Regression, terms: dict[str, np.ndarray]
) -> Model:
    """Fit u = Σ coefficient × term, with Gauss-Newton steps on the latency, lag and dead band.

    With the lag τ, the command passes through H = exp((τ - latency) s) / (1 + τ s), so

        dH / d latency = -s H        dH / d τ² = s² H / (2 + 2 τ s)

    The last step is not limited, so a squared lag or a dead band near 0 may be negative.
    """
    period, commands = recording.period, recording.commands
    names = ["latency", "squared_lag", "dead_band", *terms]
    flexure_index = names.index("flexure") if "flexure" in terms else None
    motion = windows.filter_signals(terms.values())
    max_dead_band = np.quantile(np.abs(commands), 0.75)
    point = np.array([_INITIAL_LATENCY, 0.0, 0.0])  # the first three of `names`
    steps = None
    for _ in range(_ITERATION_COUNT):
        latency, squared_lag, dead_band = point
        signs = ("friction" in terms) * np.sign(commands) * (np.abs(commands) > dead_band)
        command, sign = (
            apply_latency(compute_mean(values), latency, np.sqrt(squared_lag), period)
            for values in (apply_dead_band(commands, dead_band), signs)
        )
        lagged_twice = apply_latency(command, np.sqrt(squared_lag), np.sqrt(squared_lag), period)
        curvature = _differentiate(lagged_twice, period, 2)
        slopes = [_differentiate(command, period), -0.5 * curvature, sign]
        target = windows.filter_signal(command)
        regressors = np.column_stack([windows.filter_signals(slopes), motion])
        errors = None if steps is None else compute_errors(target, regressors, steps)
        replicates = regression.update(target, regressors, errors)
        replicates[:3] += point[:, None]
        model = dict(zip(names, replicates))
        # A lag and a structural mode look alike, so the lag's own estimate assumes a rigid body.
        model["squared_lag"] = squared_lag + regression.solve(flexure_index)[1]
        # The filter gets a lower bound of the lag, since a false one would bias the latency.
        squared_lag = model["squared_lag"][0] - compute_deviation(model["squared_lag"])
        latency = np.clip(model["latency"][0], -period, MAX_LATENCY)
        point = np.clip(
            (latency, squared_lag, model["dead_band"][0]),
            (-period, 0.0, 0.0),
            (MAX_LATENCY, max(latency, 0.0) ** 2, max_dead_band),
        )
        steps = replicates[:, 0] - np.pad(point, (0, len(terms)))
    return model


def _fit_speed(recording: Recording, windows: Windows, regression: Regression) -> Model:
    terms = {"inverse_speed_gain": compute_mean(recording.wheel_speeds)}
    return _fit_command(recording, windows, regression, terms)


def _fit_torque(
    recording: Recording, windows: Windows, regression: Regression, momentum: Model
) -> Model:
    period, acceleration = recording.period, recording.tilt_acceleration
    fourth_derivative = _differentiate(acceleration, period, 2)
    # The rotor's acceleration within the backlash, which the rigid body's motion does not explain.
    rotor_acceleration = (
        compute_momentum_residual(recording, momentum["height_ratio"][0], momentum["lean_gain"][0])
        - momentum["mode_term"][0] * fourth_derivative
    )
    terms = {
        "inertia": -acceleration,
        "gravity": recording.integrated_tilt,
        "damping": compute_mean(recording.wheel_speeds),
        "friction": compute_mean(recording.wheel_directions),
        "flexure": -fourth_derivative,
        "load_slope": period * np.arange(len(acceleration)),
        "rotor_term": rotor_acceleration,
    }
    model = _fit_command(recording, windows, regression, terms)
    # That regressor has the errors of the momentum equation's coefficients.
    for name, source in (("inertia", "height_ratio"), ("gravity", "lean_gain")):
        model[name] += model["rotor_term"] * (momentum[source] - momentum[source][0])
    return model


def _fit_steering(
    recording: Recording, windows: Windows, regression: Regression, model: Model
) -> Model:
    """The tyres scrub in a turn, so the losses have coefficients of their own here."""
    period, acceleration = recording.period, recording.turn_acceleration
    commands = apply_dead_band(recording.commands, max(model["dead_band"][0], 0.0))
    command = apply_latency(compute_half_difference(commands), model["latency"][0], 0.0, period)
    speed = compute_half_difference(recording.wheel_speeds)
    terms = [
        *(acceleration, speed, compute_half_difference(recording.wheel_directions)),
        _differentiate(speed, period) - model["track_ratio"][0] * acceleration,  # the rotors'
        _differentiate(command, period),  # the latency's error
    ]
    target, regressors = windows.filter_signal(command), windows.filter_signals(terms)
    return {"turn_inertia": regression.fit(target, regressors, _LINEAR_ITERATION_COUNT)[0]}
