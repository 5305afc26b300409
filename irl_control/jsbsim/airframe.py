"""Reads the keys of a vehicle file off a JSBSim model, by finite differences at its cruise trim.

The result is also a linear surrogate of the model, which the built-in plant can fly.
"""

import math
from functools import cache
from pathlib import Path

import numpy as np

from irl_control.configuration.parameters import Values
from irl_control.jsbsim.bindings import convert_errors
from irl_control.jsbsim.flight_model import FlightCondition, FlightModel
from irl_control.jsbsim.surfaces import SurfaceMap
from irl_control.jsbsim.trim import Trim, find_cruise_trim, measure_polar
from irl_control.plants.aircraft.tables import CONDITIONS, VEHICLE
from irl_control.signals import SURFACE_NAMES

_DIFFERENCE_STEP = 0.01  # rad, and rad/s
_RATE_NAMES = ("roll_rate", "pitch_rate", "yaw_rate")
_ENVELOPE_STALL_RATIO, _ENVELOPE_CRUISE_RATIO = 1.2, 1.3
_MIN_PARASITIC_DRAG = 0.002
_MIN_THRUST_TO_DRAG_RATIO = 1.5  # the built-in plant trims only in level flight, even a glider


@cache
def read_airframe(path: Path) -> Values:
    """Return the content of a vehicle file for the model at `path`, at the default altitude."""
    altitude = CONDITIONS.resolve({})["altitude"]
    with convert_errors(f"evaluate {path.stem}"):
        model = FlightModel(path)
        polar = measure_polar(model, altitude)
        trim = find_cruise_trim(path, polar, altitude)
        airspeed = trim.condition.airspeed
        model.set_steady_condition(trim.condition._replace(throttle=1.0))
        max_thrust = model.get_thrust()
        model.set_steady_condition(trim.condition)
        coefficients = model.compute_coefficients()
        values: Values = {
            "mass": model.get_mass(),
            "inertia": model.get_inertia(),
            **dict(zip(("wing_area", "span", "chord"), model.get_geometry())),
            "surface_limit_deg": math.degrees(trim.surface_limit),
            "cruise_airspeed": airspeed,
            "airspeed_envelope": [
                _ENVELOPE_STALL_RATIO * polar.stall_airspeed,
                _ENVELOPE_CRUISE_RATIO * airspeed,
            ],
            "air_density": trim.air_density,
            "stall.angle": polar.stall_alpha,
            **_compute_derivatives(model, trim),
        }
    return values | _fit_trim(values, trim, coefficients, max_thrust)


def _perturb_condition(trim: Trim, variable: str, step: float) -> FlightCondition:
    condition = trim.condition
    if variable in SURFACE_NAMES:
        deflections = trim.command[:3] + step * np.eye(3)[SURFACE_NAMES.index(variable)]
        commands = map(SurfaceMap.compute_command, trim.surface_maps, deflections)
        return condition._replace(surface_commands=tuple(commands))
    if variable in _RATE_NAMES:
        return condition._replace(rates_frd=step * np.eye(3)[_RATE_NAMES.index(variable)])
    if variable == "alpha":
        return condition._replace(alpha=condition.alpha + step, pitch=condition.pitch + step)
    return condition._replace(sideslip=step)


def _compute_derivatives(model: FlightModel, trim: Trim) -> Values:
    """Return each derivative that `VEHICLE` has, by central differences, within its range.

    They include the terms in the rate of the angle of attack that each perturbation causes.
    """
    _, span, chord = model.get_geometry()
    time_scales = np.array([span, chord, span]) / (2.0 * trim.condition.airspeed)
    scales = dict(zip(_RATE_NAMES, time_scales.tolist()))  # make the rates nondimensional
    derivatives = {}
    for variable in ("alpha", "sideslip", *_RATE_NAMES, *SURFACE_NAMES):
        samples = []
        for step in (_DIFFERENCE_STEP, -_DIFFERENCE_STEP):
            model.set_condition(_perturb_condition(trim, variable, step))
            samples.append(model.compute_coefficients())
        for load in samples[0]:
            if (name := f"{load}.{variable}") in VEHICLE:
                difference = (samples[0][load] - samples[1][load]) / scales.get(variable, 1.0)
                derivative = difference / (2.0 * _DIFFERENCE_STEP)
                derivatives[name] = float(np.clip(round(derivative, 6), *VEHICLE[name].range))
    return derivatives


def _fit_trim(values: Values, trim: Trim, coefficients: Values, max_thrust: float) -> Values:
    """Return the constant terms and the propeller with which the surrogate has the same trim."""
    alpha, elevator = trim.condition.alpha, trim.command[1]
    wing_lift = coefficients["lift"] - values["lift.elevator"] * elevator
    aspect_ratio = values["span"] ** 2 / values["wing_area"]
    induced_drag = wing_lift**2 / (math.pi * VEHICLE.resolve(values)["drag.oswald"] * aspect_ratio)
    parasitic_drag = coefficients["drag"] - induced_drag - values["drag.elevator"] * elevator
    parasitic_drag = max(parasitic_drag, _MIN_PARASITIC_DRAG)
    # At full throttle and twice cruise in the slipstream, the thrust is 3 × pressure × disc area.
    pressure = 0.5 * trim.air_density * trim.condition.airspeed**2
    drag_area = values["wing_area"] * (parasitic_drag + induced_drag)
    return {
        "lift.zero": wing_lift - values["lift.alpha"] * alpha,
        "pitch.zero": -values["pitch.alpha"] * alpha - values["pitch.elevator"] * elevator,
        "drag.parasitic": parasitic_drag,
        "propeller.exit_speed": 2.0 * trim.condition.airspeed,
        "propeller.area": max(max_thrust / pressure, _MIN_THRUST_TO_DRAG_RATIO * drag_area) / 3.0,
    }
