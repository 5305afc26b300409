"""Decides from its derivatives alone whether an airframe can fly the task."""

import math

import numpy as np

from irl_control.arithmetic import GRAVITY
from irl_control.bench.aircraft.score import REFERENCE_BANDWIDTH
from irl_control.configuration.parameters import Values

MAX_BANK = math.radians(30.0)  # of the task, which reverses it in one step
MAX_CLIMB_ANGLE = math.radians(5.0)
# The reference filter's step response has its largest slope, 2 ω / e², at t = 2 / ω.
PEAK_ROLL_RATE = 2.0 * MAX_BANK * 2.0 * REFERENCE_BANDWIDTH / math.e**2  # rad/s
MAX_TRAVEL_FRACTION = 0.8  # of the surface limit, which leaves some travel for gusts
MIN_DUTCH_ROLL_DAMPING = 0.08  # ratio
MIN_SPIRAL_DOUBLING_TIME = 4.0  # s


def is_airworthy(airframe: Values) -> bool:
    """Return whether `airframe` has the travel, thrust and lateral stability for the task."""
    max_deflection = MAX_TRAVEL_FRACTION * math.radians(airframe["surface_limit_deg"])
    if compute_peak_deflection(airframe) > max_deflection or compute_excess_thrust(airframe) < 0.0:
        return False
    poles = np.linalg.eigvals(compute_lateral_matrix(airframe))
    oscillatory_poles = poles[poles.imag != 0.0]
    return bool(
        poles.real.max() <= math.log(2.0) / MIN_SPIRAL_DOUBLING_TIME
        and np.all(-oscillatory_poles.real >= MIN_DUTCH_ROLL_DAMPING * np.abs(oscillatory_poles))
    )


def compute_peak_deflection(airframe: Values) -> float:
    """Return the aileron for `PEAK_ROLL_RATE`, rad, plus the trim elevator if elevons share it."""
    helix_angle = PEAK_ROLL_RATE * airframe["span"] / (2.0 * airframe["cruise_airspeed"])
    aileron = -helix_angle * airframe["roll.roll_rate"] / airframe["roll.aileron"]
    if airframe["mixer"] != "elevon":
        return aileron
    pitch_moment = airframe["pitch.zero"] + airframe["pitch.alpha"] * _compute_alpha(airframe)
    return aileron + abs(pitch_moment / airframe["pitch.elevator"])


def compute_excess_thrust(airframe: Values) -> float:
    """Return the thrust that is left in the task's climbing turn at the envelope's top speed, N."""
    weight, airspeed = airframe["mass"] * GRAVITY, airframe["airspeed_envelope"][1]
    reference_force = 0.5 * airframe["air_density"] * airspeed**2 * airframe["wing_area"]
    lift = weight / (reference_force * math.cos(MAX_BANK))
    aspect_ratio = airframe["span"] ** 2 / airframe["wing_area"]
    drag = airframe["drag.parasitic"] + lift**2 / (math.pi * airframe["drag.oswald"] * aspect_ratio)
    squared_speed_gain = airframe["propeller.exit_speed"] ** 2 - airspeed**2
    thrust = 0.5 * airframe["air_density"] * airframe["propeller.area"] * squared_speed_gain
    return thrust - reference_force * drag - weight * math.sin(MAX_CLIMB_ANGLE)


def compute_lateral_matrix(airframe: Values) -> np.ndarray:
    """Return A of dx/dt = A x at cruise, for x = (sideslip, roll rate, yaw rate, bank angle)."""
    span, airspeed = airframe["span"], airframe["cruise_airspeed"]
    alpha, rate_scale = _compute_alpha(airframe), span / (2.0 * airspeed)
    coefficients = [
        [airframe.get(f"{load}.{term}", 0.0) for term in ("sideslip", "roll_rate", "yaw_rate")]
        for load in ("side", "roll", "yaw")
    ]
    loads = _compute_reference_force(airframe) * np.array(coefficients)
    loads[:, 1:] *= rate_scale
    jx, _, jz, jxz = airframe["inertia"]
    matrix = np.zeros((4, 4))
    matrix[0, :3] = loads[0] / (airframe["mass"] * airspeed)
    matrix[0, 1:] += (math.sin(alpha), -math.cos(alpha), GRAVITY * math.cos(alpha) / airspeed)
    matrix[1:3, :3] = np.linalg.solve([[jx, -jxz], [-jxz, jz]], span * loads[1:])
    matrix[3, 1:3] = (1.0, math.tan(alpha))
    return matrix


def compute_roll_damping_rate(airframe: Values, damping_coefficient: float) -> float:
    """Return the inverse time constant of the roll rate, 1/s, for |roll.roll_rate| as given."""
    moment_per_rate = _compute_reference_force(airframe) * airframe["span"] ** 2
    moment_per_rate *= damping_coefficient / (2.0 * airframe["cruise_airspeed"])
    return moment_per_rate / airframe["inertia"][0]


def _compute_reference_force(airframe: Values) -> float:
    """Return dynamic pressure × wing area at cruise, N."""
    return 0.5 * airframe["air_density"] * airframe["cruise_airspeed"] ** 2 * airframe["wing_area"]


def _compute_alpha(airframe: Values) -> float:
    """Return the angle of attack at cruise, rad, without the lift of elevator and thrust."""
    lift = airframe["mass"] * GRAVITY / _compute_reference_force(airframe)
    return (lift - airframe["lift.zero"]) / airframe["lift.alpha"]
