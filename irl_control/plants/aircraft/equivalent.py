"""Builds an aircraft with mass and geometry from a vehicle file that has only its dynamics.

Such a file gives the linearisation at cruise, in FRD, for body rates ω and surfaces δ:

    dω/dt = control_effectiveness (δ - trim) + damping ω + diag(stiffness) (β, Δα, β)
    dα/dt = q - flow_relaxation[0] Δα
    dβ/dt = p sin α - r cos α + (g / V) sin φ cos θ - flow_relaxation[1] β

These are ratios of loads to inertia, so any mass, size and inertia reproduce them with suitable
coefficients. The choice matters only away from cruise: for the stall, the gyroscopic moments and a
shifted centre of gravity. The aircraft chosen has typical proportions and a typical lift slope,
which with `flow_relaxation` gives its wing loading. Its size is that at which typical surfaces give
`control_effectiveness`. An omitted key is then estimated by that aircraft's typical coefficients.
"""

import math
from collections.abc import Mapping
from statistics import geometric_mean
from typing import Any

import numpy as np

from irl_control.arithmetic import GRAVITY
from irl_control.configuration.parameters import Values
from irl_control.errors import ParameterError
from irl_control.plants.aircraft.coefficients import AXES, get_moment_coefficients
from irl_control.plants.aircraft.tables import DYNAMICS, VEHICLE
from irl_control.plants.aircraft.vehicle import (
    check_envelope,
    compute_lift_slope,
    estimate_omitted_values,
)
from irl_control.signals import SURFACE_NAMES

# The typical values are those of plausibility.py and docs/vehicles.md.
_ASPECT_RATIO = 7.0
_GYRATION_RATIOS = (0.12, 0.13, 0.172)  # radius of gyration / span; Jz = 0.95 (Jx + Jy)
_CONTROL_DERIVATIVES = (0.15, 0.8)  # magnitudes of roll.aileron and pitch.elevator, 1/rad
_LIFT_COEFFICIENT = 0.4  # at cruise
_LIFT_COEFFICIENT_RANGE = (0.15, 0.7)  # leaves thrust to spare, and a margin to the stall
_SPAN_RANGE = (0.3, 60.0)  # m
_STALL_MARGIN = 0.3  # rad above cruise; the stall then changes the slope at cruise by under 1e-4
_TRIM_TRAVEL_FRACTION = 0.5  # of the elevator's spare travel, that trims at the envelope's ends
_FLOW_TERMS = ("roll.sideslip", "pitch.alpha", "yaw.sideslip")  # in the order of `stiffness`
_RATE_TERMS = ("roll_rate", "pitch_rate", "yaw_rate")


def describes_dynamics(content: Mapping[str, Any]) -> bool:
    """Return whether a vehicle file's flat `content` has keys of `DYNAMICS` and not of `VEHICLE`.

    Raises `ParameterError` for an unknown key, or if it has keys of both descriptions.
    """
    dynamics_only = [parameter for parameter in DYNAMICS if parameter.name not in VEHICLE]
    all_keys = VEHICLE.extend(*dynamics_only)
    names = [all_keys[name].name for name in content]
    dynamics_names = [name for name in names if name not in VEHICLE]
    physical_names = [name for name in names if name not in DYNAMICS]
    if dynamics_names and physical_names:
        raise ParameterError(
            f"{', '.join(dynamics_names)} cannot be combined with {', '.join(physical_names)}: "
            "describe the aircraft either by control_effectiveness, or by mass, geometry and "
            "coefficients (docs/vehicles.md)"
        )
    return bool(dynamics_names)


def create_equivalent_aircraft(content: Mapping[str, Any]) -> Values:
    """Return a value for each key of `VEHICLE`, and the validated `DYNAMICS` keys of `content`."""
    dynamics = DYNAMICS.resolve(content)
    _check_dynamics(dynamics)
    given_values = {name: dynamics[name] for name in content}
    vehicle = {parameter.name: parameter.default for parameter in VEHICLE} | given_values
    alpha = _set_wing(vehicle)
    vehicle = estimate_omitted_values(vehicle)
    _set_moment_coefficients(vehicle, alpha, dynamics["trim"])
    if "airspeed_envelope" not in content:
        _limit_envelope(vehicle, dynamics["trim"][1])
    check_envelope(vehicle)
    return vehicle


def _check_dynamics(dynamics: Values) -> None:
    values, mixer = dynamics["control_effectiveness"], dynamics["mixer"]
    has_aileron = mixer != "rudder_elevator"
    for axis in (0, 1) if has_aileron else (1, 2):
        if not values[4 * axis]:
            raise ParameterError(
                f"control_effectiveness[{4 * axis}], {AXES[axis]} per {SURFACE_NAMES[axis]}, "
                f"cannot be 0 with mixer: {mixer}"
            )
    if not has_aileron and any(values[::3]):
        raise ParameterError(
            f"the first column of control_effectiveness, {values[::3]}, must be 0: mixer: {mixer} "
            "has no aileron"
        )
    limit = math.radians(dynamics["surface_limit_deg"])
    if max(map(abs, dynamics["trim"])) >= limit:
        raise ParameterError(
            f"trim = {dynamics['trim']} rad must be within surface_limit_deg = "
            f"{dynamics['surface_limit_deg']:g}°, which is {limit:.3g} rad"
        )
    if dynamics["flow_relaxation"][0] <= 0.0:
        raise ParameterError(
            f"flow_relaxation[0] = {dynamics['flow_relaxation'][0]:g} 1/s must be above 0, since "
            "lift grows with the angle of attack"
        )


def _estimate_span(vehicle: Values, lift: float) -> float:
    """Return the span, m, from effectiveness = (g / CL) × derivative × length / k² on each axis."""
    spans = [
        GRAVITY / lift * derivative * length_ratio / (gyration_ratio**2 * abs(effectiveness))
        for effectiveness, derivative, length_ratio, gyration_ratio in zip(
            vehicle["control_effectiveness"][::4],
            _CONTROL_DERIVATIVES,
            (1.0, 1.0 / _ASPECT_RATIO),
            _GYRATION_RATIOS,
        )
        if effectiveness
    ]
    return geometric_mean(np.clip(spans, *_SPAN_RANGE))


def _set_wing(vehicle: Values) -> float:
    """Set the mass, inertia, geometry and force coefficients, and return α at cruise, rad.

    In level flight m g = q̄ S (CL + CD tan α), and the thrust along the body's x axis gives
    `flow_relaxation` = q̄ S (CLα + CD, -CYβ) / (m V).
    """
    airspeed, relaxation = vehicle["cruise_airspeed"], vehicle.get("flow_relaxation")
    slope, lift = compute_lift_slope(_ASPECT_RATIO), _LIFT_COEFFICIENT
    if relaxation:
        lift = GRAVITY * slope / (airspeed * relaxation[0])
        lift = float(np.clip(lift, *_LIFT_COEFFICIENT_RANGE))
    alpha = (lift - vehicle["lift.zero"]) / slope
    drag = vehicle["drag.parasitic"] + lift**2 / (math.pi * vehicle["drag.oswald"] * _ASPECT_RATIO)
    weight_coefficient = lift + drag * math.tan(alpha)
    if relaxation:
        coefficient_per_rate = weight_coefficient * airspeed / GRAVITY
        slope = relaxation[0] * coefficient_per_rate - drag
        vehicle["side.sideslip"] = -relaxation[1] * coefficient_per_rate
    span = _estimate_span(vehicle, lift)
    wing_area = span**2 / _ASPECT_RATIO
    mass = 0.5 * vehicle["air_density"] * airspeed**2 * wing_area * weight_coefficient / GRAVITY
    vehicle |= {
        "mass": mass,
        "inertia": [*(mass * (ratio * span) ** 2 for ratio in _GYRATION_RATIOS), 0.0],
        "span": span,
        "wing_area": wing_area,
        "stall.angle": abs(alpha) + _STALL_MARGIN,
        "lift.zero": lift - slope * alpha,
        "lift.alpha": slope,
        "lift.pitch_rate": 0.0,
    }
    return alpha


def _set_moment_coefficients(vehicle: Values, alpha: float, trim: list[float]) -> None:
    """Set each coefficient to J × acceleration / (q̄ S × length), with no moment at the trim."""
    airspeed = vehicle["cruise_airspeed"]
    lengths = np.array([vehicle["span"], vehicle["chord"], vehicle["span"]])
    reference_force = 0.5 * vehicle["air_density"] * airspeed**2 * vehicle["wing_area"]
    coefficient_per_acceleration = vehicle["inertia"][:3] / (reference_force * lengths)
    for key, terms, column_scales in (
        ("control_effectiveness", SURFACE_NAMES, 1.0),
        ("damping", _RATE_TERMS, 2.0 * airspeed / lengths),
    ):
        if key in vehicle:
            accelerations = np.reshape(vehicle[key], (3, 3))
            matrix = coefficient_per_acceleration[:, None] * accelerations * column_scales
            names = (f"{axis}.{term}" for axis in AXES for term in terms)
            vehicle.update(zip(names, matrix.ravel().tolist()))
    if "stiffness" in vehicle:
        coefficients = coefficient_per_acceleration * vehicle["stiffness"]
        vehicle.update(zip(_FLOW_TERMS, coefficients.tolist()))
    trim_moments = get_moment_coefficients(vehicle, SURFACE_NAMES) @ trim
    trim_moments[1] += vehicle["pitch.alpha"] * alpha
    vehicle.update(zip((f"{axis}.zero" for axis in AXES), (0.0 - trim_moments).tolist()))


def _limit_envelope(vehicle: Values, trim_elevator: float) -> None:
    """Narrow `airspeed_envelope` to where a weak elevator can still trim.

    At airspeed V it moves by -(Cmα / Cmδ) Δα, where Δα = (CL / CLα) ((cruise / V)² - 1).
    """
    airspeed = vehicle["cruise_airspeed"]
    reference_force = 0.5 * vehicle["air_density"] * airspeed**2 * vehicle["wing_area"]
    alpha_per_load = vehicle["mass"] * GRAVITY / (reference_force * vehicle["lift.alpha"])
    elevator_per_load = abs(vehicle["pitch.alpha"] / vehicle["pitch.elevator"] * alpha_per_load)
    spare_travel = math.radians(vehicle["surface_limit_deg"]) - abs(trim_elevator)
    max_load_change = _TRIM_TRAVEL_FRACTION * spare_travel / max(elevator_per_load, 1e-9)
    load_changes = (airspeed / np.array(vehicle["airspeed_envelope"])) ** 2 - 1.0
    load_changes = np.clip(load_changes, -max_load_change, max_load_change)
    vehicle["airspeed_envelope"] = (airspeed / np.sqrt(1.0 + load_changes)).tolist()
