"""Finds the samples of a flight log that were flown as a fixed wing."""

import numpy as np

from irl_control.analysis.importing.flight_log.flight import Flight, SpeedSource
from irl_control.analysis.timeline import find_true_ranges

MIN_FLIGHT_SPEED = 5.0  # m/s; the default of PX4's LNDFW_VEL_XY_MAX
MAX_SPEED = 350.0  # m/s, as for `airframe.cruise_airspeed`
SPEED_GAP = 2.0  # s; a shorter gap in a speed is interpolated
# Both autopilots report flight from a few m/s on, which includes most of the ground roll. It ends
# near the stall speed, and cruise is typically 1.3 to 1.5 times that.
LIFT_OFF_SPEED_RATIO = 0.75  # of the median speed in flight
MIN_PHASE_DURATION = 1.0  # s


def find_wing_borne_rows(flight: Flight, time: np.ndarray) -> np.ndarray:
    """Return whether no rotor carries the aircraft at each `time`. It may be on the ground."""
    is_wing_borne = np.ones(len(time), bool)
    for flag in flight.hover_flags:
        is_wing_borne &= flag.hold_state(time)[0] == 0
    return is_wing_borne


def select_speed(flight: Flight, time: np.ndarray) -> tuple[np.ndarray, SpeedSource | None]:
    """Return the speed at each `time` (m/s) and its source, or NaN and None.

    That is the first source that shows flight for at least half as long as any other, which a
    blocked or unplugged pitot does not.
    """
    is_flying = find_wing_borne_rows(flight, time)
    if flight.is_airborne:
        is_flying &= flight.is_airborne.hold_state(time)[0] > 0
    candidates = [
        (np.maximum(series.interpolate_values(time, SPEED_GAP)[0], 0.0), source)
        for source in flight.speed_sources
        if source.series and (series := source.series.remove_outliers(MAX_SPEED))
    ]
    counts = [np.count_nonzero(is_flying & (speed > MIN_FLIGHT_SPEED)) for speed, _ in candidates]
    for candidate, count in zip(candidates, counts):
        if count > 0.5 * max(counts):
            return candidate
    # Without a land detector, a speed that stays low is the evidence that nothing flew.
    if candidates and not flight.is_airborne:
        return candidates[0]
    return np.full(len(time), np.nan), None


def find_airborne_rows(flight: Flight, time: np.ndarray, speed: np.ndarray) -> np.ndarray:
    """Return whether the aircraft is off the ground at each `time`. `speed` (m/s) may be NaN."""
    if flight.is_airborne:
        is_airborne = flight.is_airborne.hold_state(time)[0] > 0
    else:
        is_airborne = ~(speed <= MIN_FLIGHT_SPEED)
    is_cruising = is_airborne & find_wing_borne_rows(flight, time) & (speed > MIN_FLIGHT_SPEED)
    if not is_cruising.any():
        return is_airborne
    is_slow = speed < LIFT_OFF_SPEED_RATIO * np.median(speed[is_cruising])
    for start, end in find_true_ranges(is_airborne):
        fast_rows = start + np.flatnonzero(~is_slow[start:end])
        is_airborne[start:end] = False
        if len(fast_rows):
            is_airborne[fast_rows[0] : fast_rows[-1] + 1] = True
    return is_airborne


def find_fixed_wing_ranges(time: np.ndarray, is_fixed_wing: np.ndarray) -> np.ndarray:
    """Return the (start, exclusive end) rows of each phase that lasts `MIN_PHASE_DURATION`."""
    ranges = find_true_ranges(is_fixed_wing)
    return ranges[time[ranges[:, 1] - 1] - time[ranges[:, 0]] >= MIN_PHASE_DURATION]
