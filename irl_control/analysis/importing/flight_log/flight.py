"""`Flight`: the content of any autopilot's log, in FRD/NED and SI units."""

from dataclasses import dataclass, field
from typing import NamedTuple

from irl_control.analysis.importing.flight_log.series import Series

GROUND_SPEED_NOTE = (
    "The log has no usable airspeed, so ground speed stands in for it. Wind makes that inaccurate."
)
ESTIMATED_AIRSPEED_NOTE = (
    "The log has no measured airspeed, so the autopilot's estimate from ground speed and wind "
    "stands in for it."
)


class SpeedSource(NamedTuple):
    """A speed that may serve as the calibrated airspeed."""

    series: Series | None  # m/s
    note: str = ""  # for the user, if it is used


@dataclass
class Flight:
    """A series that the log lacks is None."""

    rates: Series | None = None  # rad/s
    specific_force: Series | None = None  # m/s²
    orientation: Series | None = None  # quaternion w, x, y, z
    setpoint: Series | None = None  # roll, pitch and yaw, rad
    # Aileron, elevator and rudder before the mixer, ±1. A positive one gives a positive torque.
    surfaces: Series | None = None
    throttle: Series | None = None  # 0 to 1
    flaps: Series | None = None  # 0 to 1
    speed_sources: list[SpeedSource] = field(default_factory=list)  # the preferred one first
    is_airborne: Series | None = None  # the autopilot's land detector
    # Each is 1 while rotors carry or steer the aircraft: in hover, transition or assisted flight.
    hover_flags: list[Series] = field(default_factory=list)
    mixer: str = ""  # `airframe.mixer`, if the log's parameters determine it
    has_rudder: bool = True  # False if the parameters show that the yaw command drives nothing
    notes: list[str] = field(default_factory=list)


def select_mixer(*, has_aileron: bool, has_elevons: bool, has_v_tail: bool) -> str:
    """Return the `airframe.mixer` of an aircraft with these surfaces."""
    if has_elevons:
        return "elevon"
    if not has_aileron:
        return "rudder_elevator"
    return "v_tail" if has_v_tail else "conventional"
