"""One step of learning from a pilot: collect the sample, fit, and adopt what is determined."""

import math
from typing import TYPE_CHECKING

from irl_control.arithmetic import clear_array, store_values
from irl_control.control.attitude.flight import PITCH, ROLL, YAW, AttitudeSettings, FlightData
from irl_control.control.attitude.piloted.adoption import adopt_estimates
from irl_control.control.attitude.piloted.estimator import advance_estimator, is_axis_determined
from irl_control.control.attitude.piloted.regression import add_sample
from irl_control.jit import jit, jit_inline
from irl_control.mixer import RUDDER_ELEVATOR
from irl_control.signals import Vector

if TYPE_CHECKING:
    from irl_control.control.attitude.state import AttitudeRecord


@jit_inline
def has_model(flight: FlightData) -> bool:
    """Return whether the airframe was given or has been identified."""
    return flight.effectiveness[PITCH, PITCH] != 0.0


@jit_inline
def is_learning_selected(settings: AttitudeSettings) -> bool:
    """Return whether the default law is selected, and may identify the airframe."""
    is_enabled = settings.learning_enabled and settings.learning_rate > 0.0
    return (
        is_enabled and settings.learning_airframe and settings.controller == settings.profile == 0
    )


@jit_inline
def interrupt_piloted_learning(record: "AttitudeRecord", has_imu_fault: bool) -> None:
    """Handle a step without a usable sample. An IMU fault takes time to detect, so the data go."""
    state = record.piloted
    state.regression.period_count, state.is_learning = 0, False
    if has_imu_fault and state.regression.row_count[ROLL] + state.regression.row_count[PITCH]:
        clear_array(state.regression.gram)
        clear_array(state.regression.row_count)
        clear_array(state.regression.secondary_row_count)


@jit
def step_piloted_learning(record: "AttitudeRecord", surfaces: Vector) -> None:
    """Process a valid sample, with the `surfaces` (rad) that were applied since the last one."""
    state, flight, settings = record.piloted, record.flight, record.settings
    is_valid = abs(surfaces[0]) + abs(surfaces[1]) + abs(surfaces[2]) < 3.0 * math.pi
    state.has_applied_surfaces = record.pilot_override and is_valid
    is_flying = record.flight_state.is_airborne and not flight.is_learning_inhibited
    state.is_learning = state.has_applied_surfaces and is_flying and is_learning_selected(settings)
    if state.has_applied_surfaces:
        # The law's observer follows what was applied, and a handover starts from it.
        store_values(flight.surfaces, surfaces)
        store_values(record.trim, surfaces)
        flight.is_saturated = False
    if not state.is_learning:
        state.regression.period_count = 0
        return
    regression, estimator = state.regression, state.estimator
    is_period_complete = add_sample(
        regression, flight, surfaces, settings, estimator.residual_weights
    )
    if not (is_period_complete and advance_estimator(estimator, regression)):
        return
    for axis in range(3):
        state.is_determined[axis] = is_axis_determined(estimator, regression, axis)
    has_aileron = flight.mixer != RUDDER_ELEVATOR
    state.is_determined[ROLL] *= has_aileron
    # One axis alone cannot tell its own damping from the servos' lag.
    if state.is_determined[PITCH] and state.is_determined[ROLL if has_aileron else YAW]:
        adopt_estimates(record)
