"""Derives the reported quantities from the fitted equations, and decides which are determined."""

import math
from typing import NamedTuple

import numpy as np

from irl_control.analysis.identification.balancer.equations import (
    Model,
    compute_half_difference,
    compute_mean,
    compute_momentum_residual,
)
from irl_control.analysis.identification.balancer.recording import Recording
from irl_control.analysis.identification.balancer.regression import compute_deviation
from irl_control.analysis.identification.balancer.windows import Windows

MAX_RELATIVE_DEVIATION = 0.3  # of a quantity that counts as determined: over 3 σ from zero
_MAX_LATENCY_DEVIATION = 0.01  # s
_MAX_LAG_DEVIATION_RATIO = 0.2  # of the latency; a uniform distribution over it has 0.29
_MIN_ROLLING_SPEED = 0.3  # rad/s; over a long window, several times the backlash of a gearmotor
_MIN_ROLLING_WINDOW_COUNT = 8  # about a second
_LAG_GRID_SIZE = 1000
# Errors that no residual shows.
_RELATIVE_ERROR = 0.01  # from sin θ ≈ θ, cos θ ≈ 1, and the centrifugal moment in turns
_SUPPLY_ERROR = 0.06  # of a voltage drive's gains: the battery's voltage sags with the current
_LATENCY_ERROR_PERIODS = 0.05  # from interpolating between samples
_INERTIA_LATENCY_ERROR = 0.3  # of a latency that may include the inertia's time constant: 1 / √12
_BALANCE_POINT_ERROR = math.radians(0.1)  # from a tilt filter's response to acceleration
_MODE_ERROR = 0.15  # of the compliance: the flexible part's share of the inertia is unknown
_MEDIAN_EFFICIENCY = math.sqrt(2.0 / math.pi)  # for a normal distribution


class Quantity(NamedTuple):
    """A value and its standard deviation."""

    value: float
    deviation: float

    @property
    def is_determined(self) -> bool:
        """Whether a quantity that must be positive is known to `MAX_RELATIVE_DEVIATION`."""
        return self.deviation < MAX_RELATIVE_DEVIATION * self.value


Quantities = dict[str, Quantity]


def _summarize(
    replicates: np.ndarray, error: float = 0.0, ratio: float = _RELATIVE_ERROR
) -> Quantity:
    """Add an absolute `error`, and one of `ratio` × the value, to the replicates' deviation."""
    value = float(replicates[0])
    return Quantity(value, math.hypot(compute_deviation(replicates), error, ratio * value))


def _compute_root(quantity: Quantity) -> Quantity:
    root = math.sqrt(quantity.value)
    return Quantity(root, 0.5 * quantity.deviation / root)


def _select_determined(**quantities: Quantity) -> Quantities:
    return {name: quantity for name, quantity in quantities.items() if quantity.is_determined}


def _is_rolling(windows: Windows, wheel_speed: np.ndarray) -> bool:
    """Return whether the wheels leave the range of backlash and stiction.

    A limit cycle within it fits the equations well, but with false coefficients.
    """
    speeds = windows.average_signal(wheel_speed)[windows.select_longest()]
    return int(np.sum(np.abs(speeds) > _MIN_ROLLING_SPEED)) >= _MIN_ROLLING_WINDOW_COUNT


def has_back_emf(quantities: Quantities) -> bool:
    """Return whether the torque significantly falls with the wheels' speed."""
    return "damping" in quantities and quantities["damping"].is_determined


def derive_quantities(recording: Recording, windows: Windows, model: Model) -> Quantities:
    """Return the quantities that the data determines, by the names of identify.py."""
    quantities = {}
    if _is_rolling(windows, compute_half_difference(recording.wheel_speeds)):
        quantities = _select_determined(track_ratio=_summarize(model["track_ratio"]))
    body = _select_determined(**{n: _summarize(model[n]) for n in ("height_ratio", "lean_gain")})
    if len(body) < 2:
        return quantities
    quantities |= body | _estimate_mode(recording, model)
    squared_frequency = _summarize(model["lean_gain"] / (1.0 + model["height_ratio"]))
    quantities["natural_frequency"] = _compute_root(squared_frequency)
    quantities["balance_point"] = _estimate_balance_point(recording, windows, model)
    if not _is_rolling(windows, compute_mean(recording.wheel_speeds)):
        return quantities
    if "inverse_speed_gain" in model:
        drive = _select_determined(speed_gain=_summarize(1.0 / model["inverse_speed_gain"]))
    else:
        drive = _derive_torque_quantities(model, has_turns="track_ratio" in quantities)
    includes_inertia = "damping" in drive and "tilt_effectiveness" not in drive
    ratio = _INERTIA_LATENCY_ERROR if includes_inertia else _RELATIVE_ERROR
    latency = _summarize(model["latency"], _LATENCY_ERROR_PERIODS * recording.period, ratio)
    quantities |= drive
    if drive and latency.deviation < _MAX_LATENCY_DEVIATION:
        quantities["latency"] = latency
        # A mode, and the time constant that back-EMF gives the inertia, both look like a lag.
        if "mode_frequency" not in quantities and not has_back_emf(quantities):
            quantities |= _split_latency(recording, latency, model["squared_lag"])
    return quantities


def _derive_torque_quantities(model: Model, has_turns: bool) -> Quantities:
    inertia, damping = (
        _summarize(model["inertia"]),
        _summarize(model["damping"], 0.0, _SUPPLY_ERROR),
    )
    if not (inertia.is_determined or damping.is_determined):
        return {}
    # Under a strong back-EMF the command has the speed's sign, so a dead band looks like friction.
    split_error = 0.5 * model["dead_band"][0] * damping.is_determined
    quantities = {
        "damping": damping,
        "friction": _summarize(model["friction"], split_error),
        "dead_band": _summarize(model["dead_band"], split_error),
    }
    gain_error = _SUPPLY_ERROR if damping.is_determined else _RELATIVE_ERROR
    if inertia.is_determined:
        tilt = quantities["tilt_effectiveness"] = _summarize(
            -1.0 / model["inertia"], 0.0, gain_error
        )
        lever = _summarize(1.0 + model["height_ratio"])
        deviation = math.hypot(lever.value * tilt.deviation, tilt.value * lever.deviation)
        quantities["wheel_effectiveness"] = Quantity(-lever.value * tilt.value, deviation)
        if (growth := _summarize(model["gravity"] / model["inertia"])).is_determined:
            quantities["free_natural_frequency"] = _compute_root(growth)
    if has_turns and _summarize(model["turn_inertia"]).is_determined:
        quantities["turn_effectiveness"] = _summarize(1.0 / model["turn_inertia"], 0.0, gain_error)
    return quantities


def _estimate_mode(recording: Recording, model: Model) -> Quantities:
    """Return the frequency ω of a flexible part that carries the IMU, Hz.

    The IMU's tilt y gives the rigid body's as θ = y + y'' / ω², hence a term in y''''. Differencing
    and interpolating the encoders adds one of the same form.
    """
    smoothing = recording.period**2 / 6.0 + recording.wheel_period**2 / 12.0  # s²
    replicates = -model["mode_term"] / (1.0 + model["height_ratio"]) - smoothing
    compliance = _summarize(replicates, 0.5 * smoothing, _MODE_ERROR)
    if not compliance.is_determined:
        return {}
    frequency = 1.0 / (math.tau * math.sqrt(compliance.value))
    deviation = 0.5 * frequency * compliance.deviation / compliance.value
    return {"mode_frequency": Quantity(frequency, deviation)}


def _estimate_balance_point(recording: Recording, windows: Windows, model: Model) -> Quantity:
    """Return the measured tilt at which the robot does not accelerate, rad.

    Medians over the windows and then over their groups exclude the times with a contact.
    """
    height_ratio, lean_gain = model["height_ratio"][0], model["lean_gain"][0]
    lean = compute_momentum_residual(recording, height_ratio, lean_gain) / lean_gain
    offsets = windows.average_signal(recording.tilt - recording.integrated_tilt - lean)
    is_long = windows.select_longest()  # they average the encoders' noise
    offsets, groups = offsets[is_long], windows.group_indices[is_long]
    medians = [np.median(offsets[groups == group]) for group in np.unique(groups)]
    deviation = np.std(medians, ddof=1) / (_MEDIAN_EFFICIENCY * math.sqrt(len(medians)))
    return Quantity(float(np.median(medians)), math.hypot(deviation, _BALANCE_POINT_ERROR))


def _split_latency(recording: Recording, latency: Quantity, replicates: np.ndarray) -> Quantities:
    """Return the delay and the lag, from a uniform prior on the lag and the likelihood of lag².

    Holding a signal for a time T smooths it like a lag² of up to T² / 6, which is thus unresolved.
    """
    hold_time = max(recording.wheel_period, recording.delivery_period)
    squared_lag = _summarize(replicates, hold_time**2 / 6.0)
    lags = np.linspace(0.0, max(latency.value, 0.0), _LAG_GRID_SIZE)
    scores = ((lags**2 - squared_lag.value) / squared_lag.deviation) ** 2
    if scores.min() > 2.0**2:  # no lag explains the response
        return {}
    lag = float(np.average(lags, weights=np.exp(-0.5 * scores)))
    deviation = math.sqrt(np.average((lags - lag) ** 2, weights=np.exp(-0.5 * scores)))
    if not deviation < _MAX_LAG_DEVIATION_RATIO * latency.value:
        return {}
    delay = Quantity(latency.value - lag, math.hypot(latency.deviation, deviation))
    return {"delay": delay, "servo_lag": Quantity(lag, deviation)}
