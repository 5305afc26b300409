"""Decides whether the aircraft is airborne. No single sensor changes that state.

It becomes airborne when

- the body responds to the probe of the surfaces, or
- the pitot indicates flight, and so does the land detector, the accelerometer or the body's motion.

It is back on the ground when a sensor contradicts flight, and the body then does not respond to
the probe. The probe cannot run during a pilot override: the pitot must then read low, and the land
detector, the accelerometer or a stationary body must agree.

Speeds are fractions of the cruise airspeed. A response is |c| of `response_probe.py`.
"""

import math
from typing import TYPE_CHECKING, Annotated

import numpy as np

from irl_control.arithmetic import GRAVITY, store_values, to_quaternion
from irl_control.control.attitude.airspeed import MIN_FLIGHT_SPEED, get_pitot_speed
from irl_control.control.attitude.flight import PITCH, ROLL, FlightData
from irl_control.control.attitude.flight_evidence import (
    FlightEvidence,
    clear_evidence,
    compute_speed_change,
    compute_speed_loss,
    is_within_angle,
    update_evidence,
)
from irl_control.control.attitude.reference import compute_tilt_error
from irl_control.control.attitude.response_probe import (
    BURST_DURATION,
    ResponseProbe,
    advance_burst,
    clear_probe,
    compute_p_value,
    has_response,
    start_burst,
)
from irl_control.jit import jit, jit_inline
from irl_control.records import Record
from irl_control.rotations import wrap_angle
from irl_control.signals import AircraftMeasurement

if TYPE_CHECKING:
    from irl_control.control.attitude.state import AttitudeRecord

# A wind in this range would lift the aircraft: it stalls at about 0.7.
CRUISE_RANGE = (0.8, 1.6)
MIN_CRUISE_TIME = 0.8  # s in that range; longer than a gust or a touch of the pitot
MIN_CRUISE_EXCURSION = math.radians(3.0)  # of roll or pitch; more than a parked aircraft rocks
MAX_SIDE_FORCE = 0.15 * GRAVITY  # more means that a hand or the ground holds a banked aircraft
MIN_LAUNCH_SPEED_CHANGE = 0.5  # by the accelerometer; a running person does not reach it
MIN_LANDING_SPEED_LOSS = 0.3  # the high pass's output after a stop from 0.7 within 10 s

# A 60 ms servo at the lowest flight speed gives 0.12, and half of that with half its surface lost.
MIN_RESPONSE = 0.1
MAX_GROUND_RESPONSE = 0.04
# Each burst is another test that can give a false positive, if something shakes the aircraft near
# the probe's frequency. Flight is likeliest just after a takeover or a sensor's first indication,
# so the k-th burst since then has the significance level `SIGNIFICANCE_SCALE` / k⁴, whose sum is
# bounded. That applies to a response stronger than handling causes. A weaker one has the level
# `WEAK_RESPONSE_SIGNIFICANCE`.
MIN_STRONG_RESPONSE = 0.25
SIGNIFICANCE_SCALE = 0.02
WEAK_RESPONSE_SIGNIFICANCE = 1e-8
MAX_SEARCH_RATE = 1.0  # rad/s; faster motion would mask a burst, which would disturb a recovery
MONITOR_SCALE = 0.25  # amplitude of the bursts that monitor a flight without a pitot
MONITOR_SIGNIFICANCE = 0.05  # two such bursts agree within 25° of phase
MAX_MONITOR_RATE = 0.5  # rad/s; a faster body has not stopped, and its servos are loaded
MONITOR_PAUSE = 0.2  # s; with four bursts, this closes the throttle within 1.9 s of a stop

MIN_STATIONARY_TIME = 0.3  # s without motion, which a controller in flight does not allow...
MAX_STATIONARY_ERROR = 0.1  # ...at an attitude error above this, rad
MAX_LANDING_ROLL = 0.1  # rad
MIN_PARKED_TIME = 1.5  # s without motion
MAX_UNOBSERVED_TIME = 2.0  # s without samples, within which no aircraft lands and stops
MAX_RESET_ROTATION = math.radians(3.0)  # less across a reset means that no time has passed


class FlightState(Record):
    """The airborne decision, its evidence and the schedule of the probe."""

    is_airborne: bool
    is_unresponsive: bool  # on the ground, and the last burst had no response
    is_detector_refuted: bool  # the land detector has missed a landing
    unobserved_time: float  # s since the last update; inf after a reset
    last_orientation: Annotated[np.ndarray, 4]  # FRD to NED
    cruise_time: float  # s for which the pitot has been in `CRUISE_RANGE`
    cruise_attitude: Annotated[np.ndarray, 2]  # roll and pitch at the start of that time, rad
    pause_time_remaining: float  # s until the next burst
    search_time: float  # s since the takeover, or since a sensor first indicated flight
    has_flight_indication: bool  # a sensor indicated flight in the last sample
    missed_burst_count: int  # consecutive bursts without a response, in flight
    evidence: FlightEvidence
    probe: ResponseProbe


@jit_inline
def update_flight_state(record: "AttitudeRecord", measurement: AircraftMeasurement) -> None:
    """Process a valid sample, after `check_pitot`. This may start a burst of the probe."""
    state, flight = record.flight_state, record.flight
    speed = get_pitot_speed(record.airspeed)
    # What the land detector reports. Without one, both are false.
    is_landed = measurement.landed == 1.0
    state.is_detector_refuted &= not is_landed
    is_in_air = measurement.landed == 0.0 and not state.is_detector_refuted
    if state.unobserved_time > 0.0:
        _resume_after_gap(state, flight, is_in_air or (speed >= CRUISE_RANGE[0] and not is_landed))
    store_values(state.last_orientation, to_quaternion(flight.orientation_frd_to_ned))
    update_evidence(state.evidence, flight, measurement.specific_force_frd)
    if record.pilot_override:
        state.is_unresponsive, state.search_time = False, 0.0
        clear_probe(state.probe)

    if record.settings.airspeed_ground_ratio == 0.0:
        _set_airborne(state, True)
    elif not state.is_airborne:
        _detect_flight(record, speed, is_landed, is_in_air)
    elif not record.pilot_override:
        _detect_stop(record, speed, is_landed)
        state.is_detector_refuted |= is_in_air and not state.is_airborne
    elif speed < CRUISE_RANGE[0] and not is_in_air:
        speed_loss = compute_speed_loss(state.evidence, flight)
        has_stopped = speed_loss > MIN_LANDING_SPEED_LOSS * record.settings.airframe_cruise_airspeed
        # A turn also changes the velocity, but only in a stop does the pitot's reading fall.
        has_stopped &= record.airspeed.is_valid and speed < MIN_FLIGHT_SPEED
        has_stopped &= abs(flight.attitude[ROLL]) < MAX_LANDING_ROLL
        if is_landed or has_stopped or state.evidence.stationary_time > MIN_PARKED_TIME:
            _set_airborne(state, False)


@jit_inline
def _set_airborne(state: FlightState, is_airborne: bool) -> None:
    state.search_time = math.inf
    state.is_airborne, state.is_unresponsive = is_airborne, not is_airborne
    state.is_detector_refuted &= not is_airborne
    state.missed_burst_count, state.pause_time_remaining, state.cruise_time = 0, 0.0, 0.0
    state.has_flight_indication = True
    # The deceleration of a landing must not count as a launch.
    clear_evidence(state.evidence)
    clear_probe(state.probe)


@jit_inline
def _is_rotating(flight: FlightData, min_rate: float) -> bool:
    return max(abs(flight.rates_frd[ROLL]), abs(flight.rates_frd[PITCH])) > min_rate


@jit
def _resume_after_gap(state: FlightState, flight: FlightData, has_flight_indication: bool) -> None:
    """Continue after a sensor gap, a stop or a reset, during which the aircraft may have landed."""
    orientation = to_quaternion(flight.orientation_frd_to_ned)
    is_continuous = state.unobserved_time < MAX_UNOBSERVED_TIME or (
        state.unobserved_time == math.inf
        and is_within_angle(orientation, to_quaternion(state.last_orientation), MAX_RESET_ROTATION)
    )
    if not is_continuous:
        _set_airborne(state, state.is_airborne and has_flight_indication)
        state.is_unresponsive, state.search_time = False, 0.0
    state.probe.scale = state.unobserved_time = 0.0


@jit
def _detect_flight(
    record: "AttitudeRecord", speed: float, is_landed: bool, is_in_air: bool
) -> None:
    """Test for the transition from the ground to flight."""
    state, flight, settings = record.flight_state, record.flight, record.settings
    evidence, probe = state.evidence, state.probe
    # With the throttle closed, a flying aircraft slows down during `cruise_time`.
    min_speed = MIN_FLIGHT_SPEED if state.cruise_time > 0.5 * MIN_CRUISE_TIME else CRUISE_RANGE[0]
    if not min_speed <= speed <= CRUISE_RANGE[1] or abs(evidence.side_force) > MAX_SIDE_FORCE:
        state.cruise_time = 0.0
    elif state.cruise_time == 0.0:
        state.cruise_time = flight.dt
        store_values(state.cruise_attitude, (flight.attitude[ROLL], flight.attitude[PITCH]))
    else:
        state.cruise_time += flight.dt
    excursion = max(
        abs(wrap_angle(flight.attitude[ROLL] - state.cruise_attitude[ROLL])),
        abs(flight.attitude[PITCH] - state.cruise_attitude[PITCH]),
    )
    is_maneuvering = state.cruise_time > MIN_CRUISE_TIME and excursion > MIN_CRUISE_EXCURSION
    is_launched = compute_speed_change(evidence) > (
        MIN_LAUNCH_SPEED_CHANGE * settings.airframe_cruise_airspeed
    )
    is_launched &= evidence.impact_time_remaining == 0.0
    is_flying = (
        speed >= MIN_FLIGHT_SPEED and not is_landed and (is_in_air or is_launched or is_maneuvering)
    )

    has_indication = not is_landed and (is_in_air or is_launched or speed >= MIN_FLIGHT_SPEED)
    state.search_time += flight.dt
    if has_indication and not state.has_flight_indication:
        state.search_time = 0.0
    state.has_flight_indication = has_indication
    if probe.scale and advance_burst(probe, flight):
        significance = SIGNIFICANCE_SCALE / max(state.search_time / BURST_DURATION, 2.0) ** 4
        for burst_count in range(2 if has_indication else 3, probe.response_count + 1):
            is_flying |= compute_p_value(probe, burst_count, MIN_STRONG_RESPONSE) < significance
            is_flying |= (
                compute_p_value(probe, burst_count, MIN_RESPONSE) < WEAK_RESPONSE_SIGNIFICANCE
            )
        state.is_unresponsive = not has_response(probe, 1, MIN_RESPONSE)
    if is_flying:
        _set_airborne(state, True)
    elif is_landed and speed < MIN_FLIGHT_SPEED:
        state.is_unresponsive = True
        clear_probe(probe)
    elif _is_rotating(flight, MAX_SEARCH_RATE) or (
        state.cruise_time and excursion > MIN_CRUISE_EXCURSION  # about to count as a manoeuvre
    ):
        probe.scale, state.is_unresponsive = 0.0, False
    elif not (probe.scale or record.pilot_override):
        is_parked = state.is_unresponsive and evidence.stationary_time > MIN_STATIONARY_TIME
        if is_in_air or speed >= MIN_FLIGHT_SPEED or not is_parked:
            start_burst(probe, settings, flight, 1.0)


@jit_inline
def _detect_stop(record: "AttitudeRecord", speed: float, is_landed: bool) -> None:
    """Test for the transition from flight to the ground, without a pilot override."""
    state, flight, settings = record.flight_state, record.flight, record.settings
    evidence, probe = state.evidence, state.probe
    has_contact = is_landed or evidence.impact_time_remaining > 0.0
    is_stationary = evidence.stationary_time > MIN_STATIONARY_TIME
    # A headwind may explain a reading below `CRUISE_RANGE`.
    is_stuck = compute_tilt_error(flight) > MAX_STATIONARY_ERROR or speed < CRUISE_RANGE[0]
    is_stuck &= is_stationary
    if speed >= MIN_FLIGHT_SPEED and not (has_contact or is_stuck):
        state.missed_burst_count, state.pause_time_remaining = 0, 0.0
        clear_probe(probe)
        return

    if probe.scale and advance_burst(probe, flight):
        max_ground_response = MIN_RESPONSE if has_contact else MAX_GROUND_RESPONSE
        # A stalled aircraft hardly responds either, but it moves and its pitot reads some speed.
        has_stopped = speed < settings.airspeed_ground_ratio or is_stationary
        has_stopped = (has_stopped or has_contact) and state.missed_burst_count >= 2
        if has_stopped and not has_response(probe, 2, max_ground_response):
            _set_airborne(state, False)
            return
        p_value = compute_p_value(probe, min(probe.response_count, 2), MIN_RESPONSE)
        if p_value < MONITOR_SIGNIFICANCE:
            state.missed_burst_count, state.pause_time_remaining = 0, MONITOR_PAUSE
        else:
            state.missed_burst_count += 1
    state.pause_time_remaining -= flight.dt
    is_rotating = _is_rotating(flight, MAX_MONITOR_RATE)
    if not probe.scale and state.pause_time_remaining <= 0.0 and (has_contact or not is_rotating):
        start_burst(probe, settings, flight, 1.0 if state.missed_burst_count else MONITOR_SCALE)
