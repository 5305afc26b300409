"""Validates an aircraft's vehicle file, and estimates the keys that it omits."""

import math

from irl_control.arithmetic import GRAVITY
from irl_control.configuration.parameters import Values
from irl_control.errors import ParameterError
from irl_control.plants.aircraft.plausibility import check_aircraft
from irl_control.plants.estimates import apply_estimate

_STATIC_MARGIN = 0.15  # chords by which the centre of gravity leads the neutral point
_NONZERO_DERIVATIVES = {
    "conventional": ("roll.aileron", "pitch.elevator"),
    "elevon": ("roll.aileron", "pitch.elevator"),
    "v_tail": ("roll.aileron", "pitch.elevator", "yaw.rudder"),
    "rudder_elevator": ("pitch.elevator", "yaw.rudder"),
}


def complete_aircraft(values: Values) -> Values:
    """Return the checked `values` of a vehicle file, with estimates for those that it omits."""
    check_aircraft(values)
    vehicle = estimate_omitted_values(values)
    check_envelope(vehicle)
    _check_surfaces(vehicle)
    return vehicle


def compute_lift_slope(aspect_ratio: float) -> float:
    """Return a wing's lift coefficient per rad of angle of attack, by Helmbold's equation."""
    return math.tau * aspect_ratio / (2.0 + math.hypot(aspect_ratio, 2.0))


def estimate_omitted_values(values: Values) -> Values:
    """Return `values` with the estimates for a stable aircraft with a tail, trimmed for cruise."""
    vehicle = dict(values)
    cruise_airspeed, wing_area = vehicle["cruise_airspeed"], vehicle["wing_area"]
    weight_per_half_density = vehicle["mass"] * GRAVITY / (0.5 * vehicle["air_density"])
    cruise_lift = weight_per_half_density / (wing_area * cruise_airspeed**2)  # coefficient
    aspect_ratio = vehicle["span"] ** 2 / wing_area

    apply_estimate(vehicle, "chord", wing_area / vehicle["span"])
    apply_estimate(vehicle, "lift.alpha", compute_lift_slope(aspect_ratio))
    lift_zero, lift_slope = vehicle["lift.zero"], vehicle["lift.alpha"]
    apply_estimate(vehicle, "pitch.alpha", -_STATIC_MARGIN * lift_slope)
    pitch_zero = -vehicle["pitch.alpha"] * (cruise_lift - lift_zero) / lift_slope
    apply_estimate(vehicle, "pitch.zero", pitch_zero)
    usable_lift = 0.7 * (max(lift_zero, 0.0) + lift_slope * vehicle["stall.angle"])
    min_airspeed = min(max(0.8, math.sqrt(cruise_lift / usable_lift)), 1.0) * cruise_airspeed
    apply_estimate(vehicle, "airspeed_envelope", [min_airspeed, 1.3 * cruise_airspeed])
    apply_estimate(vehicle, "propeller.exit_speed", 2.0 * cruise_airspeed)
    thrust_factor = vehicle["propeller.efficiency"] * vehicle["propeller.exit_speed"] ** 2
    apply_estimate(vehicle, "propeller.area", weight_per_half_density / thrust_factor)
    return vehicle


def check_envelope(vehicle: Values) -> None:
    """Raise `ParameterError` if `cruise_airspeed` is outside `airspeed_envelope`."""
    min_airspeed, max_airspeed = vehicle["airspeed_envelope"]
    if not min_airspeed <= vehicle["cruise_airspeed"] <= max_airspeed:
        raise ParameterError(
            f"cruise_airspeed = {vehicle['cruise_airspeed']} must lie within airspeed_envelope = "
            f"[{min_airspeed}, {max_airspeed}]; both are in m/s"
        )


def _check_surfaces(vehicle: Values) -> None:
    mixer = vehicle["mixer"]
    for name in _NONZERO_DERIVATIVES[mixer]:
        if not vehicle[name]:
            raise ParameterError(
                f"{name} cannot be 0 with mixer: {mixer}; docs/vehicles.md says how to estimate it"
            )
    if mixer == "rudder_elevator":
        for name in ("roll.aileron", "pitch.aileron", "yaw.aileron", "side.aileron"):
            if vehicle[name]:
                raise ParameterError(
                    f"{name} = {vehicle[name]} must be 0 or omitted: mixer: {mixer} has no aileron"
                )
