"""The derivatives of the observer's state by the unknowns, which identification.py needs.

The columns are the unknowns of model.py, in units of their prior standard deviation, and then the
real and imaginary part of each resonator's residue.
"""

from typing import Annotated

import numpy as np

from irl_control.arithmetic import add_scaled, clear_array, store_values, to_vector
from irl_control.control.attitude.adaptive.model import (
    BACKLASH_INDEX,
    DELAY_INDEX,
    DERIVATIVE_COUNT,
    FLOW,
    LAG,
    LAG_INDEX,
    MAX_MODE_COUNT,
    RATES,
    RELAXATION,
    SURFACES,
    UNKNOWN_AXES,
    UNKNOWN_COLUMNS,
    UNKNOWN_COUNT,
    WASHOUT_BANDWIDTH,
)
from irl_control.control.attitude.adaptive.observer import (
    MAX_STATE_COUNT,
    MODE_ROW,
    MOMENT_ROW,
    ObserverState,
    apply_output_matrix,
    apply_transition,
    get_state_count,
)
from irl_control.control.attitude.flight import ZERO_VECTOR, FlightData, transform_vector
from irl_control.control.attitude.servo import step_servo_lag
from irl_control.control.attitude.surface_limits import clamp_vector
from irl_control.control.attitude.weights import AttitudeWeights
from irl_control.control.filters import compute_low_pass_alpha
from irl_control.jit import jit, jit_inline
from irl_control.mixer import mix_surfaces, unmix_servos
from irl_control.records import Record

MAX_UNKNOWN_COUNT = UNKNOWN_COUNT + 2 * MAX_MODE_COUNT + 1  # padded to whole vectors
# The prior standard deviations of a residue's real and imaginary part. With the true delay and lag
# it is real, so a small second one lets a mode correct those.
RESIDUE_DEVIATION, QUADRATURE_DEVIATION = 0.5, 0.12
# rad. The backlash's derivative is a difference over this travel, since noise reverses a surface.
CONTACT_TRAVEL = 0.002


class Sensitivities(Record):
    """Each has a column for each unknown."""

    state: Annotated[np.ndarray, MAX_STATE_COUNT, MAX_UNKNOWN_COUNT]
    mean_moment: Annotated[np.ndarray, 3, MAX_UNKNOWN_COUNT]
    regressors: Annotated[np.ndarray, 3, MAX_UNKNOWN_COUNT]  # ψ: of each predicted gyro reading
    twice_lagged_surfaces: Annotated[np.ndarray, 3]  # δ through the servo's lag once more, rad
    contact: Annotated[np.ndarray, 3]  # -1 to 1: the side of the backlash on which δ is driven


@jit_inline
def get_unknown_count(observer: ObserverState) -> int:
    """Return the number of columns in use."""
    return UNKNOWN_COUNT + 2 * observer.mode_count


@jit
def start_sensitivities(state: Sensitivities, deviation: np.ndarray, flight: FlightData) -> None:
    """Match `start_observer`. `deviation` is each unknown's prior standard deviation."""
    clear_array(state.state)
    clear_array(state.mean_moment)
    for index in range(DERIVATIVE_COUNT):
        axis, column = UNKNOWN_AXES[index], UNKNOWN_COLUMNS[index]
        if column < RATES:
            sensitivity = -flight.surfaces[column] * deviation[index]
            state.mean_moment[axis, index] = state.state[MOMENT_ROW + axis, index] = sensitivity
    store_values(state.twice_lagged_surfaces, to_vector(flight.surfaces))
    store_values(state.contact, ZERO_VECTOR)


@jit
def propagate_sensitivities(
    state: Sensitivities,
    deviation: np.ndarray,
    observer: ObserverState,
    weights: AttitudeWeights,
    flight: FlightData,
    dt: float,
) -> None:
    """Differentiate the observer's last `predict_state`, of `dt` seconds."""
    derivatives, inputs, matrix = weights.derivatives, observer.model_inputs, state.state
    pressure_ratio, speed_ratio = flight.pressure_ratio, flight.speed_ratio
    column_count = get_unknown_count(observer)
    apply_transition(observer, matrix, column_count)
    washout_alpha = compute_low_pass_alpha(WASHOUT_BANDWIDTH, dt)
    for axis in range(3):
        relaxation = dt * speed_ratio * derivatives[axis, RELAXATION]
        for index in range(column_count):
            mean = state.mean_moment[axis, index]
            moment = matrix[MOMENT_ROW + axis, index] + relaxation * mean
            matrix[MOMENT_ROW + axis, index] = moment
            state.mean_moment[axis, index] = mean + washout_alpha * (moment - mean)

    surfaces, last_lagged = to_vector(inputs), to_vector(state.twice_lagged_surfaces)
    lagged = step_servo_lag(last_lagged, surfaces, weights.servo[LAG], dt)
    store_values(state.twice_lagged_surfaces, lagged)
    servo_rates = mix_surfaces(to_vector(observer.surface_rates), flight.mixer)
    contact = clamp_vector(
        add_scaled(to_vector(state.contact), servo_rates, dt / CONTACT_TRAVEL), 1.0
    )
    store_values(state.contact, contact)
    # ∂δ/∂ln(lag) is the twice-lagged deflection less δ, ∂δ/∂delay is -dδ/dt, and ∂δ/∂backlash is
    # -1/2 in the direction of motion.
    for index, surface_change, scale in (
        (LAG_INDEX, add_scaled(add_scaled(last_lagged, lagged, 1.0), surfaces, -2.0), 0.5),
        (DELAY_INDEX, to_vector(observer.surface_rates), -1.0),
        (BACKLASH_INDEX, unmix_servos(contact, flight.mixer), -0.5),
    ):
        gain = scale * pressure_ratio * deviation[index]
        acceleration = transform_vector(derivatives, SURFACES, surface_change, gain)
        for axis in range(3):
            matrix[axis, index] += observer.effective_dt[axis] * acceleration[axis]
    for index in range(DERIVATIVE_COUNT):
        axis, column = UNKNOWN_AXES[index], UNKNOWN_COLUMNS[index]
        if column < FLOW:
            gain = observer.effective_dt[axis] * (pressure_ratio if column < RATES else speed_ratio)
            matrix[axis, index] += gain * inputs[column] * deviation[index]
        else:
            if column < RELAXATION:
                model_input = inputs[column]
            else:
                model_input = -speed_ratio * observer.moment_deviation[axis]
            matrix[MOMENT_ROW + axis, index] += dt * model_input * deviation[index]
    for mode in range(observer.mode_count):
        row, index = MODE_ROW + 2 * mode, UNKNOWN_COUNT + 2 * mode
        real, imaginary = observer.mode_forcing[mode, 0], observer.mode_forcing[mode, 1]
        matrix[row, index] += RESIDUE_DEVIATION * real
        matrix[row + 1, index] += RESIDUE_DEVIATION * imaginary
        matrix[row, index + 1] -= QUADRATURE_DEVIATION * imaginary
        matrix[row + 1, index + 1] += QUADRATURE_DEVIATION * real


@jit
def correct_sensitivities(
    state: Sensitivities, observer: ObserverState, weights: AttitudeWeights
) -> None:
    """Differentiate the observer's last `correct_state`, and set the regressors."""
    column_count = get_unknown_count(observer)
    for axis in range(3):
        regressor = state.regressors[axis]
        apply_output_matrix(observer, weights, axis, state.state, regressor, column_count)
        for row in range(get_state_count(observer)):
            gain = observer.kalman_gain[axis, row]
            for index in range(column_count):
                state.state[row, index] -= gain * regressor[index]
