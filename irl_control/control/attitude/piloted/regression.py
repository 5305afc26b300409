"""Reduces a piloted flight to the sums of products from which estimator.py fits the model.

Divided by q̄, and with the moment m eliminated, each axis of adaptive/model.py is linear:

    y = A w + K F + G δ + d,    y = (dω/dt - J⁻¹ (Jω × ω)) / q̄,    w = ω / v,    F = f / (s + λ)

d is the disturbance, and λ the prior's relaxation rate. Every signal is averaged over `PERIOD`, and
passes the same washout, which removes the trim. A row has the recent history of those signals. The
Gram matrix Σ row rowᵀ then gives the squared prediction error for any delay, lag and noise model,
so the memory and the cost of a fit do not grow with the flight.
"""

from typing import Annotated

import numpy as np

from irl_control.arithmetic import (
    GRAVITY,
    add_scaled,
    clear_array,
    store_values,
    to_quaternion,
    to_vector,
)
from irl_control.control.attitude.adaptive.model import (
    ALPHA,
    FLOW,
    RATES,
    ROLL_INTO_SIDESLIP,
    SIDESLIP,
    WASHOUT_BANDWIDTH,
    compute_flow,
    compute_gyroscopic_acceleration,
)
from irl_control.control.attitude.adaptive.prior import RELAXATION_PRIORS
from irl_control.control.attitude.flight import PITCH, ROLL, YAW, AttitudeSettings, FlightData
from irl_control.control.filters import step_low_pass
from irl_control.jit import jit, jit_inline
from irl_control.records import Record
from irl_control.rotations import conjugate_quaternion, rotate_vector
from irl_control.signals import Vector

PERIOD = 0.03  # s; a pilot's inputs lie below 5 Hz, and the mean attenuates vibration
MAX_INTERVAL = 0.049  # s between samples; a longer one is a gap
NOISE_ORDER = 3  # of the disturbance's autoregression
TAP_COUNT = 13  # of a servo's impulse response: `MAX_DELAY`, and four time constants of a slow one

# Each axis' regressors, as columns of `derivatives`: its own rate, another rate, two flows, its
# primary surface and another surface. The longitudinal axis has one of each.
UNUSED = -1
MODEL_COLUMNS = np.array(
    [
        (RATES + ROLL, RATES + YAW, SIDESLIP, ROLL_INTO_SIDESLIP, ROLL, YAW),
        (RATES + PITCH, UNUSED, ALPHA, UNUSED, PITCH, UNUSED),
        (RATES + YAW, RATES + ROLL, SIDESLIP, ROLL_INTO_SIDESLIP, YAW, ROLL),
    ]
)
DAMPING, PRIMARY, SECONDARY, REGRESSOR_COUNT = 0, 4, 5, 6
# A row has y and then each regressor, the newest value first. These are their first indices.
_HISTORY_LENGTHS = (NOISE_ORDER + 1,) * (1 + PRIMARY) + (NOISE_ORDER + TAP_COUNT,) * 2
ROW_OFFSETS = np.cumsum((0, *_HISTORY_LENGTHS))
ROW_LENGTH = int(ROW_OFFSETS[-1])
_FLOW_RELAXATIONS = tuple(RELAXATION_PRIORS[axis][0] for axis in (YAW, PITCH, ROLL))  # λ V / g

# A row counts until this time, s, after one of the axis' surfaces has moved by this fraction of its
# limit within this many periods. Less is mostly backlash, or the feedback on a gust.
RESPONSE_TIME, MIN_TRAVEL, TRAVEL_PERIOD_COUNT = 1.0, 0.08, 5
# Rows in which only the other surface has moved give the cross term, but dilute the primary one.
MAX_SECONDARY_FRACTION = 1.0 / 3.0
MAX_RESIDUAL = 3.0  # standard deviations; a row with a larger one has the influence of this one


class RegressionState(Record):
    """The resampler, the filters and each axis' sums."""

    period_count: int  # since the last gap; setting it to 0 restarts the filters
    elapsed_time: float  # s of the present period
    last_rates_frd: Annotated[np.ndarray, 3]  # of the last sample, rad/s
    rate_integral: Annotated[np.ndarray, 3]  # over the present period, rad
    surface_integral: Annotated[np.ndarray, 3]  # over the present period, rad s
    mean_rates_frd: Annotated[np.ndarray, 3]  # over the last period, rad/s
    inputs: Annotated[np.ndarray, FLOW + 3]  # δ, w and F, by column of `derivatives`
    washout_means: Annotated[np.ndarray, 3, 1 + REGRESSOR_COUNT]
    rows: Annotated[np.ndarray, 3, ROW_LENGTH]
    response_time_remaining: Annotated[np.ndarray, 3, 2]  # s, for each of an axis' surfaces
    gram: Annotated[np.ndarray, 3, ROW_LENGTH, ROW_LENGTH]
    row_count: Annotated[np.ndarray, 3]  # in `gram`, after forgetting
    secondary_row_count: Annotated[np.ndarray, 3]  # of those, without the primary surface's motion


@jit
def add_sample(
    state: RegressionState,
    flight: FlightData,
    surfaces: Vector,
    settings: AttitudeSettings,
    residual_weights: np.ndarray,
) -> bool:
    """Add the sample in `flight`, and the `surfaces` (rad) that were commanded since the last one.

    The product of a row with its axis' `residual_weights` is its normalised prediction error.
    Return whether the sample has completed a period.
    """
    rates_frd, last_rates_frd = to_vector(flight.rates_frd), to_vector(state.last_rates_frd)
    store_values(state.last_rates_frd, rates_frd)
    if state.period_count == 0 or flight.dt > MAX_INTERVAL:
        state.period_count, state.elapsed_time = 1, 0.0
        clear_array(state.rate_integral)
        clear_array(state.surface_integral)
        return False
    last_period_count, time_remaining = state.period_count, flight.dt
    while time_remaining > 0.0:
        dt = min(time_remaining, PERIOD - state.elapsed_time)
        age_fraction = (time_remaining - 0.5 * dt) / flight.dt
        for axis in range(3):
            rate = rates_frd[axis] + age_fraction * (last_rates_frd[axis] - rates_frd[axis])
            state.rate_integral[axis] += dt * rate
            state.surface_integral[axis] += dt * surfaces[axis]
        state.elapsed_time += dt
        if dt < time_remaining or state.elapsed_time >= PERIOD:
            _complete_period(state, flight)
            for axis in range(3):
                _add_row(state, axis, settings, residual_weights[axis])
        time_remaining -= dt
    return state.period_count != last_period_count


@jit
def _complete_period(state: RegressionState, flight: FlightData) -> None:
    """Shift the period's means into the rows."""
    is_first = state.period_count == 1
    rates_frd = add_scaled((0.0, 0.0, 0.0), to_vector(state.rate_integral), 1.0 / PERIOD)
    # The regressors have the previous rates, which do not contain this period's innovation.
    last_rates_frd = rates_frd if is_first else to_vector(state.mean_rates_frd)
    ned_to_frd = conjugate_quaternion(to_quaternion(flight.orientation_frd_to_ned))
    down_frd = rotate_vector(ned_to_frd, (0.0, 0.0, 1.0))
    flow = compute_flow(flight, last_rates_frd, down_frd)
    gyroscopic_acceleration = compute_gyroscopic_acceleration(flight, last_rates_frd)
    for axis in range(3):
        relaxation = _FLOW_RELAXATIONS[axis] * GRAVITY * flight.pressure_ratio / flight.airspeed
        steady_flow = flow[axis] / relaxation
        filtered_flow = step_low_pass(state.inputs[FLOW + axis], steady_flow, relaxation, PERIOD)
        state.inputs[FLOW + axis] = steady_flow if is_first else filtered_flow
        state.inputs[RATES + axis] = last_rates_frd[axis] / flight.speed_ratio
        state.inputs[axis] = state.surface_integral[axis] / PERIOD
        state.mean_rates_frd[axis] = rates_frd[axis]
        state.rate_integral[axis] = state.surface_integral[axis] = 0.0
    for axis in range(3):
        acceleration = (rates_frd[axis] - last_rates_frd[axis]) / PERIOD
        value = (acceleration - gyroscopic_acceleration[axis]) / flight.pressure_ratio
        for signal in range(1 + REGRESSOR_COUNT):
            if signal:
                column = MODEL_COLUMNS[axis, signal - 1]
                value = 0.0 if column == UNUSED else state.inputs[column]
            mean = step_low_pass(
                state.washout_means[axis, signal], value, WASHOUT_BANDWIDTH, PERIOD
            )
            mean = state.washout_means[axis, signal] = value if is_first else mean
            for index in range(ROW_OFFSETS[signal + 1] - 1, ROW_OFFSETS[signal], -1):
                state.rows[axis, index] = state.rows[axis, index - 1]
            state.rows[axis, ROW_OFFSETS[signal]] = value - mean
    state.period_count, state.elapsed_time = state.period_count + 1, 0.0


@jit_inline
def _add_row(
    state: RegressionState, axis: int, settings: AttitudeSettings, residual_weights: np.ndarray
) -> None:
    row, gram = state.rows[axis], state.gram[axis]
    time_remaining = state.response_time_remaining[axis]
    for surface in range(2):
        index = ROW_OFFSETS[1 + PRIMARY + surface]
        travel = abs(row[index] - row[index + TRAVEL_PERIOD_COUNT])
        has_moved = travel > MIN_TRAVEL * settings.airframe_surface_limit
        time_remaining[surface] = RESPONSE_TIME if has_moved else time_remaining[surface] - PERIOD
    is_primary = time_remaining[0] > 0.0
    is_secondary = state.secondary_row_count[axis] < MAX_SECONDARY_FRACTION * state.row_count[axis]
    is_secondary &= time_remaining[1] > 0.0 and not is_primary
    if not (is_primary or is_secondary) or state.period_count <= NOISE_ORDER + TAP_COUNT:
        return
    residual = 0.0
    for index in range(ROW_LENGTH):
        residual += residual_weights[index] * row[index]
    weight = 1.0 / max((residual / MAX_RESIDUAL) ** 2, 1.0)
    retention = settings.model_memory / (settings.model_memory + PERIOD)
    state.row_count[axis] = retention * state.row_count[axis] + 1.0
    state.secondary_row_count[axis] = retention * state.secondary_row_count[axis] + is_secondary
    for index in range(ROW_LENGTH):
        factor = weight * row[index]
        for other in range(ROW_LENGTH):
            gram[index, other] = retention * gram[index, other] + factor * row[other]
