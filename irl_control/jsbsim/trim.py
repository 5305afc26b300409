"""Finds a model's cruise airspeed, and trims it in level flight or in a steady glide."""

import math
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.optimize import least_squares

from irl_control.arithmetic import GRAVITY
from irl_control.errors import ParameterError, SimulationError
from irl_control.jsbsim.bindings import convert_errors
from irl_control.jsbsim.flight_model import FlightCondition, FlightModel
from irl_control.jsbsim.surfaces import SurfaceMap, measure_surfaces

# Multiples of the minimum-drag airspeed, in order of preference. The first is Carson's speed,
# which minimises the drag per airspeed.
CRUISE_SPEED_RATIOS = (3.0**0.25, 1.15, 1.0)
MAX_CRUISE_THROTTLE = 0.9
MIN_STALL_SPEED_RATIO = 1.3  # of the minimum-drag airspeed to the stall speed
# Of the cruise lift coefficient above the polar's lowest, since some lift tables end near zero α.
MIN_LIFT_MARGIN = 0.2

_POLAR_ALPHAS = np.radians(np.arange(-6.0, 25.0, 0.5))
_POLAR_LIFT_COEFFICIENT = 0.5  # sets the airspeed at which the polar is measured
_MIN_LIFT_TO_DRAG_RATIO = 2.0
_MAX_RESIDUAL = 0.01  # m/s² and rad/s²
_MAX_EVALUATION_COUNT = 30
_DIFFERENCE_STEP = 1e-3  # rad, or of the throttle; above the tolerance of the engines' steady state


class Polar(NamedTuple):
    """Results of a sweep of the angle of attack, with neutral surfaces."""

    min_drag_airspeed: float  # m/s
    max_cruise_airspeed: float  # m/s; leaves `MIN_LIFT_MARGIN`
    stall_airspeed: float  # m/s
    stall_alpha: float  # rad


class Trim(NamedTuple):
    """Steady, straight flight."""

    condition: FlightCondition
    command: tuple[float, ...]  # aileron, elevator and rudder (rad), and throttle
    surface_maps: tuple[SurfaceMap, ...]
    air_density: float  # kg/m³

    @property
    def surface_limit(self) -> float:
        """The largest deflection that every surface reaches in both directions, rad."""
        return min(surface_map.travel for surface_map in self.surface_maps)


def measure_polar(model: FlightModel, altitude: float) -> Polar:
    """Return the polar at `altitude` (m), or raise `ParameterError` if the model has no wing."""
    model.set_condition(FlightCondition(1.0, altitude))
    if not min(geometry := model.get_geometry()) > 0.0:
        raise ParameterError(
            f"{model.name} is not a fixed-wing aircraft: its area, span and chord are {geometry}"
        )
    # The airspeed for a lift coefficient CL is unit_airspeed / sqrt(CL).
    wing_loading = model.get_mass() * GRAVITY / geometry[0]
    unit_airspeed = math.sqrt(2.0 * wing_loading / model.get_air_density())
    condition = FlightCondition(unit_airspeed / math.sqrt(_POLAR_LIFT_COEFFICIENT), altitude)
    lifts, drags = np.empty((2, len(_POLAR_ALPHAS)))
    for index, alpha in enumerate(_POLAR_ALPHAS):
        model.set_condition(condition._replace(alpha=alpha, pitch=alpha))
        coefficients = model.compute_coefficients()
        lifts[index], drags[index] = coefficients["lift"], coefficients["drag"]
    ratios = lifts / np.maximum(drags, 1e-6)
    if not ratios.max() > _MIN_LIFT_TO_DRAG_RATIO:
        raise ParameterError(
            f"{model.name} is not a fixed-wing aircraft: its best lift-to-drag ratio is "
            f"{ratios.max():.2f}, below {_MIN_LIFT_TO_DRAG_RATIO:g}"
        )
    stall_airspeed = unit_airspeed / math.sqrt(lifts.max())
    min_drag_airspeed = unit_airspeed / math.sqrt(lifts[ratios.argmax()])
    return Polar(
        max(min_drag_airspeed, MIN_STALL_SPEED_RATIO * stall_airspeed),
        unit_airspeed / math.sqrt(max(lifts.min() + MIN_LIFT_MARGIN, 1e-6)),
        stall_airspeed,
        float(_POLAR_ALPHAS[lifts.argmax()]),
    )


def find_cruise_trim(path: Path, polar: Polar, altitude: float) -> Trim:
    """Return the trim at the first of `CRUISE_SPEED_RATIOS` that leaves a throttle reserve.

    The airspeed is rounded to 0.1 m/s. The last ratio needs no reserve.
    """
    *airspeeds, last_airspeed = (
        round(min(ratio * polar.min_drag_airspeed, polar.max_cruise_airspeed), 1)
        for ratio in CRUISE_SPEED_RATIOS
    )
    for airspeed in airspeeds:
        try:
            trim = solve_trim(path, airspeed, altitude)
        except SimulationError:
            continue
        if trim.condition.throttle <= MAX_CRUISE_THROTTLE:
            return trim
    return solve_trim(path, last_airspeed, altitude)


@lru_cache(maxsize=256)
def solve_trim(path: Path, airspeed: float, altitude: float) -> Trim:
    """Return the trim without sideslip, or raise `SimulationError` if there is none.

    The unknowns are the angle of attack, the roll, the three surfaces, and the throttle. Without
    an engine, the angle of the flight path replaces the throttle.
    """
    with convert_errors(f"trim {path.stem}"):
        model = FlightModel(path)
        surface_maps = measure_surfaces(model, FlightCondition(airspeed, altitude))

        def create_condition(unknowns: np.ndarray) -> FlightCondition:
            alpha, roll, *deflections, last_unknown = unknowns.tolist()
            throttle, path_angle = (
                (last_unknown, 0.0) if model.engine_count else (0.0, last_unknown)
            )
            pitch = math.atan(math.tan(alpha) * math.cos(roll)) + path_angle
            commands = tuple(map(SurfaceMap.compute_command, surface_maps, deflections))
            return FlightCondition(
                airspeed, altitude, alpha, 0.0, roll, pitch, (0.0, 0.0, 0.0), commands, throttle
            )

        def compute_residuals(unknowns: np.ndarray) -> np.ndarray:
            model.set_steady_condition(create_condition(unknowns))
            return np.nan_to_num(model.get_accelerations(), nan=1e6, posinf=1e6, neginf=-1e6)

        def compute_jacobian(unknowns: np.ndarray) -> np.ndarray:
            residuals = compute_residuals(unknowns)
            perturbed = [compute_residuals(unknowns + x) for x in _DIFFERENCE_STEP * np.eye(6)]
            return np.transpose(perturbed - residuals) / _DIFFERENCE_STEP

        limit = min(surface_map.travel for surface_map in surface_maps)
        last_range, last_guess = ((0.0, 1.0), 0.7) if model.engine_count else ((-0.6, 0.0), -0.05)
        bounds = np.transpose([(-0.2, 0.4), (-0.2, 0.2), *[(-limit, limit)] * 3, last_range])
        guess = np.array([0.03, 0.0, 0.0, 0.0, 0.0, last_guess])
        result = least_squares(
            compute_residuals, guess, compute_jacobian, bounds, "dogbox", xtol=1e-6,
            max_nfev=_MAX_EVALUATION_COUNT,
        )  # fmt: skip
    condition = create_condition(result.x)
    command = (*result.x[2:5].tolist(), condition.throttle)
    if not np.abs(result.fun).max() < _MAX_RESIDUAL:
        raise SimulationError(
            f"cannot trim {model.name} at airspeed = {airspeed:g} m/s and altitude = {altitude:g} "
            f"m: {_describe_residual(result.fun)} remains at {math.degrees(condition.alpha):.1f}° "
            f"of angle of attack, {math.degrees(command[1]):.1f}° of elevator (limit "
            f"{math.degrees(limit):.1f}°) and throttle {condition.throttle:.2f} (thrust "
            f"{model.get_thrust():.0f} N)"
        )
    return Trim(condition, command, surface_maps, model.get_air_density())


def _describe_residual(residuals: np.ndarray) -> str:
    index = int(np.abs(residuals).argmax())
    axis = ("forward", "lateral", "downward", "roll", "pitch", "yaw")[index]
    return f"a {axis} acceleration of {residuals[index]:.3g} {'m/s²' if index < 3 else 'rad/s²'}"
