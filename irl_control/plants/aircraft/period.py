"""The parts of a control period that every backend shares: actuators, gusts, sensors and score.

A backend calls `begin_period`; then `step_actuators` and its own integrator in each substep; and
then `end_period`. After each substep it has written `orientation`, `rates_frd` and
`specific_force_frd`, from which the sensors' filters advance.
"""

import math

from irl_control.arithmetic import clamp, store_values, to_quaternion, to_vector
from irl_control.jit import jit, jit_inline
from irl_control.plants.aircraft.command_link import draw_jitter, receive_command
from irl_control.plants.aircraft.forces import compute_air_velocity_frd
from irl_control.plants.aircraft.score import accumulate_error
from irl_control.plants.aircraft.sensors import (
    advance_sensors,
    reset_sensors,
    sample_inertial_sensors,
    sample_pitot,
)
from irl_control.plants.aircraft.servos import step_servos
from irl_control.plants.aircraft.state import (
    COMMAND_LINE_LENGTH,
    THROTTLE_INDEX,
    AircraftPlantState,
)
from irl_control.plants.aircraft.tables import CONDITIONS
from irl_control.plants.aircraft.turbulence import step_gust
from irl_control.plants.noise import draw_normal_pair
from irl_control.rotations import euler_from_quaternion, wrap_angle
from irl_control.signals import AircraftCommand

# The aircraft is lost beyond these limits.
MAX_ROLL = math.radians(90.0)
MAX_PITCH = math.radians(75.0)
MAX_ALPHA = math.radians(45.0)
MIN_AIRSPEED_FRACTION = 0.5  # of the lower bound of `airspeed_envelope`

_YAW_SCORE_HEADING = CONDITIONS["yaw_score"].choices.index("heading")


@jit
def begin_period(state: AircraftPlantState, command: AircraftCommand) -> None:
    """Clamp `command` and write it to the delay line. A non-finite element sets `is_lost`."""
    for index in range(4):
        is_finite = math.isfinite(command[index])
        state.is_lost |= not is_finite
        limits = (0.0, 1.0) if index == THROTTLE_INDEX else (-state.servo_limit, state.servo_limit)
        value = clamp(command[index], limits) if is_finite else 0.0
        state.command_delay_line[state.step_count % COMMAND_LINE_LENGTH, index] = value
    if state.conditions.jitter:
        draw_jitter(state)


@jit
def step_actuators(state: AircraftPlantState, substep_index: int) -> None:
    """Advance the servos and the throttle by one substep towards the delayed command."""
    if substep_index:
        advance_sensors(state)
    aileron, elevator, rudder, throttle = receive_command(state, substep_index)
    step_servos(state, (aileron, elevator, rudder))
    if state.conditions.throttle_fixed:
        throttle = state.trim[THROTTLE_INDEX]
    state.throttle += state.throttle_lag.end_fraction * (throttle - state.throttle)


@jit_inline
def _update_air_data(state: AircraftPlantState) -> float:
    """Draw the next gust, derive the air data and Euler angles, and return the pitot's noise."""
    orientation = to_quaternion(state.orientation)
    # Three numbers for the gust, and one for the pitot.
    white_noise = draw_normal_pair(state.noise) + draw_normal_pair(state.noise)
    for axis in range(3):
        state.gust_frd[axis] = step_gust(state.turbulence, axis, white_noise[axis])
    u, v, w = compute_air_velocity_frd(state, orientation, to_vector(state.velocity_ned))
    state.airspeed = math.sqrt(u * u + v * v + w * w)
    state.alpha = math.atan2(w, u)
    state.sideslip = math.asin(v / state.airspeed)
    store_values(state.euler, euler_from_quaternion(orientation))
    return white_noise[3]


@jit_inline
def _is_attitude_within_limits(state: AircraftPlantState) -> bool:
    return abs(state.euler[0]) < MAX_ROLL and abs(state.euler[1]) < MAX_PITCH


@jit
def update_outputs(state: AircraftPlantState) -> None:
    """Derive the outputs and the first sample from the initial state, which a backend has set."""
    pitot_noise = _update_air_data(state)
    state.is_in_initial_upset = not _is_attitude_within_limits(state)
    reset_sensors(state)
    sample_inertial_sensors(state, state.step_count)
    sample_pitot(state, state.step_count, pitot_noise)


@jit
def end_period(state: AircraftPlantState) -> None:
    """Update the outputs, the score, `step_count` and `is_lost` after the last substep."""
    advance_sensors(state)
    pitot_noise = _update_air_data(state)
    sample_inertial_sensors(state, state.step_count + 1)
    sample_pitot(state, state.step_count + 1, pitot_noise)
    roll, pitch, yaw = to_vector(state.euler)
    yaw_error = state.sideslip
    if state.conditions.yaw_score == _YAW_SCORE_HEADING:
        yaw_error = wrap_angle(yaw - state.setpoint[2])
    error = (wrap_angle(roll - state.setpoint[0]), pitch - state.setpoint[1], yaw_error)
    if math.isfinite(state.airspeed):
        accumulate_error(state.score, (state.step_count + 0.5) / state.conditions.rate, error)
    state.step_count += 1
    is_attitude_within_limits = _is_attitude_within_limits(state)
    state.is_in_initial_upset &= not is_attitude_within_limits
    state.is_lost |= not (
        (is_attitude_within_limits or state.is_in_initial_upset)
        and abs(state.alpha) < MAX_ALPHA
        and state.airspeed > MIN_AIRSPEED_FRACTION * state.vehicle.airspeed_envelope[0]
    )
