"""Keeps the default law within a load factor and an airspeed, and unloads a stall.

The load factor n is the lift over the weight. It follows the pitch rate q at the rate λ at which
the flight path aligns with the body, and an accelerometer corrects it:

    dn/dt = λ (V q / g + cos φ cos θ - n)

Its limit is the lower of `max_load_factor` and the lift at the stall, (V / V_s)². Requiring
dn/dt ≤ ω (limit - n) bounds q. Below V_s that bound is negative, and lowers the nose.

Few users know V_s, so a stall is also detected. Past it the lift is low and limits nothing. But the
elevator sets the angle of attack, so it is then kept below what gave the peak lift.

A lift here is the lift coefficient over that at cruise: n over the dynamic pressure's ratio.
"""

import math
from typing import TYPE_CHECKING

import numpy as np

from irl_control.arithmetic import GRAVITY, to_vector
from irl_control.control.attitude.adaptive.model import (
    DELAY,
    LAG,
    WASHOUT_BANDWIDTH,
    compute_axis_dynamics,
)
from irl_control.control.attitude.airspeed import MIN_FLIGHT_SPEED
from irl_control.control.attitude.flight import (
    PITCH,
    SATURATION_FRACTION,
    AttitudeSettings,
    FlightData,
)
from irl_control.control.attitude.surface_limits import limit_surfaces
from irl_control.control.filters import step_low_pass
from irl_control.jit import jit, jit_inline
from irl_control.records import Record

if TYPE_CHECKING:
    from irl_control.control.attitude.state import AttitudeRecord

NEGATIVE_LOAD_FRACTION = 0.5  # of the positive limit
PHASE_LAG, MIN_LATENCY = 0.5, 0.02  # rad and s: ω is the first over the latency plus the second
DEFAULT_SPEED_RATIO = 2.0  # `max_airspeed` over cruise
OVERSPEED_TIME = 1.0  # s; the dive's acceleration g sin θ may not reach the limit sooner
MAX_OVERSPEED_SINE = 0.25  # of the pitch with which an overspeed is reduced
MIN_STALL_LIFT = 1.4  # an aircraft cruises at 1.2 times its stall speed, or more
TYPICAL_STALL_LIFT = 2.0  # at 1.4 times
STALL_CONFIRMATION_TIME = 0.25  # s; longer than a gust saturates a surface
MAX_STALL_PRESSURE = 0.8  # over cruise; a stalled aircraft's drag keeps it below that
STALL_MARGIN = 0.05  # of the surfaces' limit, below the elevator of the peak lift
STALL_MEMORY = 30.0  # s in which a peak lift, or a stall in faster flight, is forgotten


class EnvelopeState(Record):
    """The estimated load factor, the evidence of a stall, and the limits that follow."""

    load_factor: float  # n
    stall_time: float  # s for which a surface has been saturated in slow flight
    peak_lift: float  # in slow flight, decaying
    peak_elevator: float  # rad of up elevator, as trimmed at that peak
    elevator_reduction: float  # rad by which a stall has lowered the limit of up elevator
    min_pitch_rate: float  # rad/s
    max_pitch_rate: float


@jit_inline
def is_near_stall(state: EnvelopeState, flight: FlightData) -> bool:
    """Return whether the lift is one at which a typical wing stalls."""
    return state.load_factor > TYPICAL_STALL_LIFT * flight.pressure_ratio


@jit_inline
def may_be_stalled(state: EnvelopeState, flight: FlightData) -> bool:
    """Return whether a stall could explain surfaces that have no effect."""
    return state.stall_time > 0.0 or is_near_stall(state, flight)


@jit_inline
def compute_min_pitch(settings: AttitudeSettings, flight: FlightData) -> float:
    """Return the lowest pitch, rad, at which the airspeed stays below `max_airspeed`."""
    max_airspeed = settings.max_airspeed or DEFAULT_SPEED_RATIO * settings.airframe_cruise_airspeed
    sine = (flight.airspeed - max_airspeed) / (GRAVITY * OVERSPEED_TIME)
    return math.asin(min(sine, MAX_OVERSPEED_SINE)) if sine > -1.0 else -math.inf


@jit
def update_envelope(
    state: EnvelopeState, record: "AttitudeRecord", pitch_rate: float, down_z: float, dt: float
) -> None:
    """Advance n by `dt` seconds, and set the limits of q. `down_z` is cos φ cos θ."""
    flight, settings, weights = record.flight, record.settings, record.weights
    airspeed = flight.airspeed
    if record.airspeed.is_consistent:  # the schedule has a floor, which is above some stalls
        airspeed = min(airspeed, record.airspeed.estimate)
    relaxation = max(compute_axis_dynamics(weights.derivatives, flight, PITCH)[2], 0.0)
    relaxation += WASHOUT_BANDWIDTH
    bandwidth = PHASE_LAG / (weights.servo[DELAY] + weights.servo[LAG] + MIN_LATENCY)
    steady_load = airspeed * pitch_rate / GRAVITY + down_z
    load = step_low_pass(state.load_factor, steady_load, relaxation, dt)
    if math.isfinite(flight.load_factor):
        load = step_low_pass(load, flight.load_factor, bandwidth, dt)
    state.load_factor = load

    speed_ratio = airspeed / settings.airframe_cruise_airspeed
    stall_ratio = settings.stall_airspeed / settings.airframe_cruise_airspeed or MIN_FLIGHT_SPEED
    max_load = min(settings.max_load_factor, (speed_ratio / stall_ratio) ** 2)
    min_load, gain = -NEGATIVE_LOAD_FRACTION * max_load, max(bandwidth / relaxation, 1.0)
    state.min_pitch_rate = GRAVITY / airspeed * (load + gain * (min_load - load) - down_z)
    state.max_pitch_rate = GRAVITY / airspeed * (load + gain * (max_load - load) - down_z)
    _detect_stall(state, record, speed_ratio * speed_ratio, dt)


@jit_inline
def _detect_stall(
    state: EnvelopeState, record: "AttitudeRecord", pressure_ratio: float, dt: float
) -> None:
    """Update `elevator_reduction`. Full up elevator or full aileron in slow flight is a stall."""
    flight, limit = record.flight, record.settings.airframe_surface_limit
    up_sign, lift = np.sign(flight.effectiveness[PITCH, PITCH]), state.load_factor / pressure_ratio
    is_slow = pressure_ratio < MAX_STALL_PRESSURE
    state.peak_lift = max(state.peak_lift * (1.0 - dt / STALL_MEMORY), 1.0)
    if lift > state.peak_lift and is_slow:
        state.peak_lift, state.peak_elevator = lift, up_sign * record.trim[PITCH]
    aileron, elevator, rudder = to_vector(flight.surfaces)
    available = limit_surfaces((aileron, limit, rudder), flight.mixer, limit)[PITCH]
    is_saturated = up_sign * elevator > SATURATION_FRACTION * available
    is_saturated |= abs(aileron) > SATURATION_FRACTION * limit
    is_stalled = is_saturated and is_slow and not flight.is_on_ground
    is_stalled &= state.load_factor < MIN_STALL_LIFT < state.peak_lift
    state.stall_time = state.stall_time + dt if is_stalled else 0.0
    if state.stall_time > STALL_CONFIRMATION_TIME:
        state.elevator_reduction = (1.0 + STALL_MARGIN) * limit - state.peak_elevator
    elif not is_slow:
        state.elevator_reduction = max(state.elevator_reduction - limit * dt / STALL_MEMORY, 0.0)
