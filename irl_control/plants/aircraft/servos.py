"""The physical servos: travel, quantisation, dead band, lag, rate limit, backlash and sticking."""

import math

import numpy as np

from irl_control.arithmetic import clamp_magnitude, store_values, to_vector
from irl_control.jit import jit, jit_inline
from irl_control.mixer import mix_surfaces, unmix_servos
from irl_control.plants.aircraft.state import AircraftPlantState
from irl_control.signals import Vector


@jit_inline
def _compute_travel(state: AircraftPlantState, error: float) -> tuple[float, float]:
    """Return a rate-limited lag's change of position at the end of a substep, and its mean, rad."""
    change = state.servo_lag.end_fraction * error
    if abs(change) > state.max_servo_change:
        change = math.copysign(state.max_servo_change, change)
        return change, 0.5 * change
    return change, state.servo_lag.mean_fraction * error


@jit_inline
def _move_surface(
    state: AircraftPlantState, index: int, position: float, command: float
) -> tuple[float, float]:
    """Return the position of servo `index`'s surface at the end of a substep, and its mean, rad."""
    conditions = state.conditions
    if conditions.fault_stuck[index]:
        target = clamp_magnitude(math.radians(conditions.fault_stuck_deg[index]), state.servo_limit)
        change = clamp_magnitude(target - position, state.max_servo_change)
        return position + change, position + 0.5 * change
    quantum = math.radians(conditions.servo_quantization_deg)
    if quantum > 0.0:
        command = quantum * np.rint(command / quantum)
    shaft = position + state.backlash_offsets[index]
    error = clamp_magnitude(command, state.servo_limit) - shaft
    error -= clamp_magnitude(error, math.radians(conditions.servo_dead_band_deg))
    change, mean_change = _compute_travel(state, error)
    # The surface stays where it is until the shaft is half the play away from it.
    half_play = 0.5 * math.radians(conditions.servo_backlash_deg)
    end_offset = clamp_magnitude(shaft + change - position, half_play)
    mean_offset = clamp_magnitude(shaft + mean_change - position, half_play)
    state.backlash_offsets[index] = end_offset
    return shaft + change - end_offset, shaft + mean_change - mean_offset


@jit
def _step_physical_servos(state: AircraftPlantState, command: Vector) -> Vector:
    """Update `state.surfaces`, and return their means over the substep, rad."""
    mixer = state.vehicle.mixer
    positions = mix_surfaces(to_vector(state.surfaces), mixer)
    commands = mix_surfaces(command, mixer)
    first = _move_surface(state, 0, positions[0], commands[0])
    second = _move_surface(state, 1, positions[1], commands[1])
    third = _move_surface(state, 2, positions[2], commands[2])
    store_values(state.surfaces, unmix_servos((first[0], second[0], third[0]), mixer))
    return unmix_servos((first[1], second[1], third[1]), mixer)


@jit_inline
def apply_surface_faults(state: AircraftPlantState, index: int, deflection: float) -> float:
    """Return the effective value of a `deflection` of aileron, elevator or rudder, rad."""
    bias = math.radians(state.conditions.fault_surface_bias_deg[index])
    return state.conditions.fault_effectiveness[index] * (deflection + bias)


@jit_inline
def step_servos(state: AircraftPlantState, command: Vector) -> None:
    """Advance `surfaces` and `effective_surfaces` by one substep towards `command`, rad."""
    if state.has_servo_effects:
        means = _step_physical_servos(state, command)
        for index in range(3):
            state.effective_surfaces[index] = apply_surface_faults(state, index, means[index])
        return
    for index in range(3):
        change, mean_change = _compute_travel(state, command[index] - state.surfaces[index])
        mean = state.surfaces[index] + mean_change
        state.effective_surfaces[index] = apply_surface_faults(state, index, mean)
        state.surfaces[index] += change
