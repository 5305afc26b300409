"""Simulates the fitted model from the commands, and measures how much each axis was excited."""

import numpy as np
from scipy.signal import lfilter

from irl_control.analysis.identification.aircraft import parameters as names
from irl_control.analysis.identification.aircraft.estimation import MAX_PERIOD, find_validation_rows
from irl_control.analysis.identification.aircraft.flight_record import FlightRecord
from irl_control.analysis.identification.aircraft.model import (
    AircraftModel,
    compute_flow_rates,
    write_terms,
)
from irl_control.analysis.identification.result import Prediction
from irl_control.analysis.timeline import find_true_ranges
from irl_control.arithmetic import add_scaled, to_vector
from irl_control.jit import jit
from irl_control.rotations import compute_cross_product
from irl_control.vehicles.channels import RATES

HORIZON = 1.0  # s for which a simulation sees only the commands and the airspeed
_MAX_SUBSTEP = 0.002  # s
# The response to gusts is fitted with a cascade of this many lags of this time constant, s.
_LAG_COUNT, _LAG_TIME_CONSTANT = 12, 0.15


def predict_rates(record: FlightRecord, values: np.ndarray) -> list[Prediction]:
    """Return the rates of the validation rows, and their simulation in windows of `HORIZON`."""
    model, size = AircraftModel(record), record.count_rows(HORIZON)
    rigid_rates = model.compute_rigid_rates(values)
    terms = model.compute_terms(values, rigid_rates)
    flows = terms[:, [names.ALPHA, names.SIDESLIP]] / terms[:, [names.PRESSURE]]
    states = np.zeros((len(terms), 5))
    model.compute_innovations(values, states)
    # The filter's states correct the integrated β and α, and add a moment.
    flows, moments = flows + states[:, 1::-1], states[:, 2:]
    predicted = np.full_like(rigid_rates, np.nan)
    surfaces = model.compute_surfaces(values)
    for start, end in find_true_ranges(record.is_valid & find_validation_rows(record.time)):
        for first in range(start, end, size):
            rows, previous = slice(first, min(first + size, end)), first - 1
            state = np.concatenate(
                [array[previous] for array in (rigid_rates, flows, record.down_frd, moments)]
            )
            predicted[rows] = _simulate_rates(
                *(values, state, surfaces[rows], record.speed_ratios[rows]),
                *(record.intervals[rows], record.cruise_airspeed),
            )
    predicted += record.rates_frd - rigid_rates
    # Means over `MAX_PERIOD` give the gyro's noise the same share of R² at any sample rate.
    size = max(round(MAX_PERIOD / record.period), 1)
    time, measured, predicted = (
        array[: len(array) // size * size].reshape(-1, size, *array.shape[1:]).mean(axis=1)
        for array in (record.time, record.rates_frd, predicted)
    )
    is_predicted = np.isfinite(predicted).all(axis=1)
    if not is_predicted.any():
        return []
    measured[~is_predicted] = np.nan
    is_kept = is_predicted | np.roll(is_predicted, 1)  # one NaN ends each segment
    return [
        Prediction(channel, time[is_kept], measured[is_kept, axis], predicted[is_kept, axis])
        for axis, channel in enumerate(RATES)
    ]


def measure_excitation(record: FlightRecord, values: np.ndarray) -> np.ndarray:
    """Return the fraction of each rate's slow variance that gusts and noise do not explain.

    All motion under feedback alone is a filter of the innovations. The rest was commanded.
    """
    innovations = np.zeros_like(record.rates_frd)
    innovations[record.is_valid] = AircraftModel(record).compute_innovations(values)[0]
    # A manoeuvre makes a real model's errors large, and those are not gusts.
    lagged, step = np.clip(innovations, -3.0, 3.0), record.period / _LAG_TIME_CONSTANT
    rows = np.flatnonzero(record.is_valid)[:: record.count_rows(0.1)]
    columns = [np.ones((len(rows), 1))]
    for _ in range(_LAG_COUNT):
        lagged = _filter_low_pass(lagged, step)
        columns.append(lagged[rows])
    regressors = np.hstack(columns)
    targets = _filter_low_pass(_filter_low_pass(record.rates_frd, step), step)[rows]
    residuals = targets - regressors @ np.linalg.lstsq(regressors, targets, rcond=None)[0]
    return residuals.var(axis=0) / (targets.var(axis=0) + 1e-12)


def _filter_low_pass(values: np.ndarray, step: float) -> np.ndarray:
    """Return a first-order lag of `values`. `step` is the period over the time constant."""
    decay = np.exp(-step)
    return lfilter([1.0 - decay], [1.0, -decay], values, axis=0)


@jit
def _simulate_rates(
    values: np.ndarray,
    state: np.ndarray,
    surfaces: np.ndarray,
    speed_ratios: np.ndarray,
    intervals: np.ndarray,
    cruise: float,
) -> np.ndarray:
    """Return ω after each interval. `state` is ω, α, β, the down vector and a constant moment."""
    omega, flow, down = to_vector(state), (state[3], state[4]), to_vector(state[5:])
    rates, terms, slope = np.empty_like(surfaces), np.empty(names.TERM_COUNT), np.empty(3)
    for row in range(len(surfaces)):
        substep_count = int(intervals[row] / _MAX_SUBSTEP) + 1
        dt = intervals[row] / substep_count
        for _ in range(substep_count):
            deflections = to_vector(surfaces[row])
            write_terms(terms, omega, deflections, flow, speed_ratios[row])
            for axis in range(3):
                slope[axis] = state[8 + axis] * terms[names.PRESSURE]
                for term in range(names.TERM_COUNT):
                    slope[axis] += values[axis * names.TERM_COUNT + term] * terms[term]
            omega = add_scaled(omega, to_vector(slope), dt)
            flow_rates = compute_flow_rates(
                values, flow, omega, deflections, down, speed_ratios[row], cruise
            )
            flow = (flow[0] + dt * flow_rates[0], flow[1] + dt * flow_rates[1])
            down = add_scaled(down, compute_cross_product(down, omega), dt)
        for axis in range(3):
            rates[row, axis] = omega[axis]
    return rates
