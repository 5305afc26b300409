"""The link from the controller to the actuators: delay, jitter, and the frames of a PWM signal."""

import math

from irl_control.arithmetic import clamp, store_values, to_quaternion
from irl_control.jit import jit, jit_inline
from irl_control.plants.aircraft.state import COMMAND_LINE_LENGTH, AircraftPlantState
from irl_control.plants.noise import draw_uniform
from irl_control.plants.timing import TIME_TOLERANCE, read_delay_line

Command = tuple[float, float, float, float]  # aileron, elevator and rudder in rad, and throttle


@jit_inline
def draw_jitter(state: AircraftPlantState) -> None:
    """Draw the jitter of this period's command, as a fraction of `jitter`."""
    link = state.link
    link.jitter_fractions[state.step_count % COMMAND_LINE_LENGTH] = draw_uniform(link.noise)


@jit_inline
def _get_next_arrival_time(state: AircraftPlantState) -> float:
    """Return when the oldest command in transit is due, s, or inf if none is in transit."""
    conditions, row = state.conditions, state.link.received_count
    if row > state.step_count:
        return math.inf
    jitter = conditions.jitter * state.link.jitter_fractions[row % COMMAND_LINE_LENGTH]
    return row / conditions.rate + max(conditions.delay + jitter, 0.0)


@jit_inline
def _latch_command(state: AircraftPlantState, time: float) -> None:
    """Receive, in order, the commands that are due at `time` (s), and output the last of them."""
    link = state.link
    # The count is out of date if jitter or PWM has just been turned on.
    link.received_count = max(link.received_count, state.step_count - COMMAND_LINE_LENGTH + 2)
    while _get_next_arrival_time(state) <= time + TIME_TOLERANCE:
        link.received_count += 1
    row = (link.received_count - 1) % COMMAND_LINE_LENGTH
    for index in range(4):
        link.output[index] = state.command_delay_line[row, index]


@jit
def _average_irregular_output(state: AircraftPlantState, substep_index: int) -> Command:
    """Return the mean over a substep of an output that changes at each arrival or PWM frame."""
    link, pwm_rate, dt = state.link, state.conditions.servo_pwm_rate, state.substep_dt
    start_time = (state.step_count * state.substep_count + substep_index) * dt
    if pwm_rate:
        frame_window = (start_time, start_time + 1.0 / pwm_rate)  # `pwm_rate` may have changed
        link.next_frame_time = clamp(link.next_frame_time, frame_window)
    else:
        _latch_command(state, start_time)
    store_values(link.mean_output, to_quaternion(link.output))
    while True:
        change_time = link.next_frame_time if pwm_rate else _get_next_arrival_time(state)
        remaining_time = start_time + dt - change_time
        if remaining_time <= TIME_TOLERANCE:
            return to_quaternion(link.mean_output)
        previous_output = to_quaternion(link.output)
        _latch_command(state, change_time)
        for index in range(4):
            change = link.output[index] - previous_output[index]
            link.mean_output[index] += change * remaining_time / dt
        if pwm_rate:
            link.next_frame_time += 1.0 / pwm_rate


@jit_inline
def receive_command(state: AircraftPlantState, substep_index: int) -> Command:
    """Return the mean over this substep of the command at the actuators."""
    conditions, line = state.conditions, state.command_delay_line
    if conditions.jitter or conditions.servo_pwm_rate:
        return _average_irregular_output(state, substep_index)
    delay_periods = conditions.delay * conditions.rate
    row = state.step_count - int(delay_periods)
    # The fraction of this substep that passes before the command of `row` arrives.
    older_fraction = clamp(
        (delay_periods - int(delay_periods)) * state.substep_count - substep_index, (0.0, 1.0)
    )
    return (
        read_delay_line(line, row, older_fraction, 0),
        read_delay_line(line, row, older_fraction, 1),
        read_delay_line(line, row, older_fraction, 2),
        read_delay_line(line, row, older_fraction, 3),
    )
