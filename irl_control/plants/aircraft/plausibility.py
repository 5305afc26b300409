"""The dimensionless relations that hold for every aircraft, from a foam model to an airliner."""

import math

from irl_control.arithmetic import GRAVITY
from irl_control.configuration.parameters import Values
from irl_control.errors import ParameterError
from irl_control.plants.aircraft.tables import VEHICLE
from irl_control.plants.plausibility import Relation, check_relations

# A clean airframe's drag polar, CD = CD0 + CL² / (π e AR).
_PARASITIC_DRAG, _SPAN_EFFICIENCY = 0.02, 0.8
# At 4 × the minimum-drag speed the lift-to-drag ratio is an eighth of its maximum. Most aircraft
# cruise at 1 to 1.6 × that speed, and km/h for m/s multiplies it by 3.6.
_MAX_SPEED_RATIO = 4.0
# Real setpoints stay below twice cruise; km/h for m/s gives about 3.6 ×.
_MAX_SETPOINT_RATIO = 2.5

_PARAMETER_NAMES = {
    key: f"airframe.{key}" for key in ("inertia", "wing_area", "span", "chord", "cruise_airspeed")
}
# Indices of the diagonal of airframe.control_derivatives.
_DERIVATIVE_INDICES = {"roll.aileron": 0, "pitch.elevator": 4, "yaw.rudder": 8}


def _compute_aspect_ratio(vehicle: Values) -> float:
    return vehicle["span"] ** 2 / vehicle["wing_area"]


def _compute_gyration_ratio(vehicle: Values) -> float:
    """Return k / b, where m k² is the largest moment of inertia."""
    return math.sqrt(max(vehicle["inertia"][:3]) / vehicle["mass"]) / vehicle["span"]


def _estimate_mass(vehicle: Values) -> float:
    """Return the mass if it is known, or else J / k² for a typical radius of gyration in yaw.

    k² = (0.11 b)² + (S / b)² gives k within 8 % for the shipped aircraft. The cap keeps a delta
    wing's long chord from lowering the estimate.
    """
    if not math.isnan(vehicle["mass"]):
        return vehicle["mass"]
    span = vehicle["span"]
    radius = min(math.hypot(0.11 * span, vehicle["wing_area"] / span), 0.22 * span)
    return max(vehicle["inertia"][:3]) / radius**2


def _compute_lift_coefficient(vehicle: Values, mass: float) -> float:
    """Return CL = m g / (ρ V² S / 2) at cruise."""
    dynamic_pressure = 0.5 * vehicle["air_density"] * vehicle["cruise_airspeed"] ** 2
    return mass * GRAVITY / (dynamic_pressure * vehicle["wing_area"])


def _compute_speed_ratio(vehicle: Values) -> float:
    """Return V / V_md = sqrt(CL_md / CL), where CL_md = sqrt(π e AR CD0) minimises the drag."""
    min_drag_lift = math.sqrt(
        math.pi * _SPAN_EFFICIENCY * _compute_aspect_ratio(vehicle) * _PARASITIC_DRAG
    )
    return math.sqrt(min_drag_lift / _compute_lift_coefficient(vehicle, _estimate_mass(vehicle)))


def _create_derivative_relation(
    key: str, limits: tuple[float, float], typical_value: float
) -> Relation:
    """Return the bounds on a control derivative. 0, for an absent surface, is accepted."""
    return Relation(
        "the magnitude of the control derivative",
        (key,),
        lambda vehicle: abs(vehicle[key]) or math.nan,
        limits,
        typical_value,
    )


_RELATIONS = (
    # Lifting bodies have about 1, and the longest sailplanes about 50.
    Relation(
        "the aspect ratio",
        ("span", "wing_area"),
        _compute_aspect_ratio,
        (0.5, 70.0),
        typical_value=7.0,
    ),
    # The reference chord of a delta wing may be its root chord, twice the mean.
    Relation(
        "chord × span / wing area",
        ("chord", "span", "wing_area"),
        lambda vehicle: vehicle["chord"] * vehicle["span"] / vehicle["wing_area"],
        (0.25, 4.0),
        typical_value=1.0,
    ),
    # Sailplanes have about 0.15, and slender jets up to 0.6. Grams for kg divide it by 32.
    Relation(
        "the radius of gyration / span",
        ("mass", "inertia", "span"),
        _compute_gyration_ratio,
        (0.04, 1.5),
        typical_value=0.18,
    ),
    # No wing reaches 3 without powered lift.
    Relation(
        "the lift coefficient at cruise",
        ("mass", "wing_area", "cruise_airspeed"),
        lambda vehicle: _compute_lift_coefficient(vehicle, vehicle["mass"]),
        (0.0, 3.0),
        typical_value=0.4,
    ),
    # The same limit without a known mass, which is overestimated by up to 7 × for a slender jet.
    Relation(
        "the lift coefficient at cruise, for the mass that the inertia implies,",
        ("inertia", "span", "wing_area", "cruise_airspeed"),
        lambda vehicle: _compute_lift_coefficient(vehicle, _estimate_mass(vehicle)),
        (0.0, 20.0),
        typical_value=0.4,
    ),
    Relation(
        "cruise / minimum-drag airspeed",
        ("cruise_airspeed", "mass", "inertia", "wing_area"),
        _compute_speed_ratio,
        (0.0, _MAX_SPEED_RATIO),
        typical_value=1.25,
    ),
    # Each lower limit is a strong surface's derivative per degree: 0.4, 2.3 and 0.23 per rad.
    _create_derivative_relation("roll.aileron", (0.007, 2.0), typical_value=0.15),
    _create_derivative_relation("pitch.elevator", (0.04, 10.0), typical_value=0.8),
    _create_derivative_relation("yaw.rudder", (0.004, 2.0), typical_value=0.07),
)


def check_aircraft(vehicle: Values) -> None:
    """Raise `ParameterError` if no aircraft has the values of this vehicle file."""
    _check_inertia(vehicle["inertia"], "inertia")
    check_relations(_RELATIONS, VEHICLE, vehicle)


def check_aircraft_parameters(values: Values, vehicle: Values) -> None:
    """Raise `ParameterError` if a controller's `values`, plus any `vehicle`, are implausible."""
    if math.isnan(values["airframe.span"]):  # unused: the airframe has no geometry
        return check_airspeed_setpoint(values)
    _check_inertia(values["airframe.inertia"], "airframe.inertia")
    known_values = {"air_density": values["airspeed.air_density"]} | vehicle
    known_values |= {key: values[name] for key, name in _PARAMETER_NAMES.items()}
    labels = dict(_PARAMETER_NAMES)
    for key, index in _DERIVATIVE_INDICES.items():
        known_values[key] = values["airframe.control_derivatives"][index]
        labels[key] = f"airframe.control_derivatives[{index}]"
    check_relations(_RELATIONS, VEHICLE, known_values, labels)
    check_airspeed_setpoint(values)


def check_airspeed_setpoint(values: Values) -> None:
    """Raise `ParameterError` if `airspeed.setpoint`, which is live, is implausibly high."""
    setpoint, cruise_airspeed = values["airspeed.setpoint"], values["airframe.cruise_airspeed"]
    if setpoint > _MAX_SETPOINT_RATIO * cruise_airspeed:
        raise ParameterError(
            f"implausible airspeed.setpoint = {setpoint} m/s: over {_MAX_SETPOINT_RATIO} × "
            f"airframe.cruise_airspeed = {cruise_airspeed} m/s; is it in km/h instead of m/s?"
        )


def _check_inertia(inertia: list[float], name: str) -> None:
    jx, jy, jz, jxz = inertia
    if min(jx, jy, jz) < 1e-9 or jx * jz <= jxz**2:
        raise ParameterError(
            f"{name} needs Jx, Jy and Jz above 0, and Jx Jz above Jxz², but is {inertia} kg m²"
        )
