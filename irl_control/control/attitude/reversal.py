"""Detects a surface that acts against the sign of its entry in `airframe.control_derivatives`.

Feedback through such a surface diverges: the axis keeps rotating against the deflection for longer
than any latency explains. So does an upset beyond the surface's authority, so the test ends once a
sign is verified: when its surface has stopped a rotation, or after `VERIFICATION_TIME` in control.
"""

import math
from typing import Annotated

import numpy as np

from irl_control.arithmetic import GRAVITY, to_vector
from irl_control.control.attitude.flight import (
    PITCH,
    ROLL,
    YAW,
    AttitudeSettings,
    FlightData,
    transform_vector,
)
from irl_control.control.filters import step_low_pass
from irl_control.jit import jit_inline
from irl_control.records import Record

# The first four separate right from wrong signs best on five simulated aircraft with every law.
MIN_DEFLECTION = 0.2  # of `airframe.surface_limit`
MIN_OPPOSED_RATE = (0.4, 0.3, 0.3)  # rad/s of roll, pitch and yaw
MAX_OPPOSED_TIME = 0.25  # s; the latency is at most 0.2 s
MIN_PEAK_FRACTION = 0.7  # an opposed rate that falls below this fraction of its peak is recovering
# A stalled aircraft also rotates against its surfaces. It is slow, or it has just pitched up
# rapidly or left an upset.
STALL_PRESSURE_RATIO = 0.5  # of the cruise pressure
STALL_PITCH_RATE = 0.75  # rad/s: about 2.5 g at 20 m/s
PITCH_RATE_BANDWIDTH = 3.0  # rad/s; averages out an oscillation of the pitch loop
UPSET_ROLL, UPSET_PITCH = math.radians(80.0), math.radians(40.0)
STALL_DURATION = 2.0  # s
# A glider's adverse yaw can overpower its rudder, and a flying wing's Dutch roll its aileron. So in
# coordinated flight each lateral axis tolerates this fraction of the other's recent peak rate.
COUPLING_RATIO = 0.7
COUPLING_DECAY_RATE = 1.0  # 1/s
VERIFICATION_TIME = 10.0  # s; a wrong sign diverges within 2 s
ATTITUDE_VERIFICATION_TIME = 5.0  # s; in roll or pitch it would have upset the aircraft by then


class ReversalState(Record):
    """The evidence of a wrong sign on each axis."""

    is_reversed: bool  # latched
    # 0 or 1; numba has no arrays of bool in a record.
    is_verified: Annotated[np.ndarray, np.dtype(np.int64), 3]
    control_time: float  # s of flight under this controller
    filtered_pitch_rate: float  # rad/s
    peak_rates_frd: Annotated[np.ndarray, 3]  # rad/s, decaying
    stall_end_time: float  # the `control_time` until which the aircraft may be stalled
    opposed_time: Annotated[np.ndarray, 3]  # s
    peak_opposed_rate: Annotated[np.ndarray, 3]  # rad/s, since the surface passed `MIN_DEFLECTION`
    direction: Annotated[np.ndarray, 3]  # sign of the expected acceleration, or 0


@jit_inline
def detect_reversal(state: ReversalState, settings: AttitudeSettings, flight: FlightData) -> None:
    """Process a sample of a flight under this controller, with the command that preceded it."""
    state.control_time += flight.dt
    if state.control_time > VERIFICATION_TIME:
        return
    state.filtered_pitch_rate = step_low_pass(
        state.filtered_pitch_rate, flight.rates_frd[PITCH], PITCH_RATE_BANDWIDTH, flight.dt
    )
    for axis in (ROLL, YAW):
        peak = step_low_pass(state.peak_rates_frd[axis], 0.0, COUPLING_DECAY_RATE, flight.dt)
        state.peak_rates_frd[axis] = max(peak, abs(flight.rates_frd[axis]))
    is_upset = abs(flight.attitude[ROLL]) > UPSET_ROLL or abs(flight.attitude[PITCH]) > UPSET_PITCH
    if is_upset or state.filtered_pitch_rate > STALL_PITCH_RATE:
        state.stall_end_time = state.control_time + STALL_DURATION
    # Every surface counts, since a rudder may roll an aircraft more than its aileron does.
    acceleration_frd = transform_vector(flight.effectiveness, 0, to_vector(flight.surfaces), 1.0)
    is_above_stall = flight.pressure_ratio > STALL_PRESSURE_RATIO
    for axis in range(3):
        max_acceleration = abs(flight.effectiveness[axis, axis]) * settings.airframe_surface_limit
        direction = 0.0
        if abs(acceleration_frd[axis]) > MIN_DEFLECTION * max_acceleration > 0.0:
            direction = np.sign(acceleration_frd[axis]) * is_above_stall
        if direction != state.direction[axis]:
            state.opposed_time[axis] = state.peak_opposed_rate[axis] = 0.0
            state.direction[axis] = direction
        if direction == 0.0:
            continue
        rate, min_rate = flight.rates_frd[axis], MIN_OPPOSED_RATE[axis]
        opposed_rate = -rate * direction
        if axis == YAW:  # the rate of a coordinated turn is not a response to the rudder
            bank_factor = math.sin(flight.attitude[ROLL]) * math.cos(flight.attitude[PITCH])
            turn_rate = -GRAVITY / flight.airspeed * bank_factor * direction
            opposed_rate -= max(turn_rate, 0.0) if flight.is_yaw_held else turn_rate
        if axis != PITCH and not flight.is_yaw_held:
            min_rate += COUPLING_RATIO * state.peak_rates_frd[ROLL + YAW - axis]
        peak = state.peak_opposed_rate[axis] = max(state.peak_opposed_rate[axis], opposed_rate)
        # Roll is too well damped to oscillate slowly, and gusts would verify it falsely.
        state.is_verified[axis] |= (
            axis != ROLL and peak > 0.5 * MIN_OPPOSED_RATE[axis] and opposed_rate <= 0.0
        )
        state.is_verified[axis] |= axis != YAW and state.control_time > ATTITUDE_VERIFICATION_TIME
        is_opposed = opposed_rate > max(min_rate, MIN_PEAK_FRACTION * peak)
        is_opposed &= not state.is_verified[axis]
        is_opposed &= axis == PITCH or state.control_time > state.stall_end_time
        state.opposed_time[axis] = state.opposed_time[axis] + flight.dt if is_opposed else 0.0
        state.is_reversed |= state.opposed_time[axis] > MAX_OPPOSED_TIME
