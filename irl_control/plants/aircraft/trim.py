"""Solves for straight and level flight."""

import math
from functools import lru_cache

import numpy as np

from irl_control.arithmetic import GRAVITY, store_values
from irl_control.errors import ParameterError
from irl_control.jit import jit
from irl_control.plants.aircraft.forces import compute_loads_frd
from irl_control.plants.aircraft.state import AIRCRAFT_PLANT_DTYPE, AircraftPlantState
from irl_control.signals import Vector

_MAX_ITERATION_COUNT = 30
_TOLERANCE = 1e-10  # on each element of the residual
_FINITE_DIFFERENCE_STEP = 1e-7


@jit
def _compute_residual(
    states: np.ndarray, airspeed: float, alpha: float, surfaces: Vector, throttle: float
) -> Vector:
    """Return the net x and z forces over the weight, and pitching moment over weight × chord."""
    state: AircraftPlantState = states[0]
    store_values(state.effective_surfaces, surfaces)
    state.throttle = throttle
    cos_alpha, sin_alpha = math.cos(alpha), math.sin(alpha)
    air_velocity_frd = (airspeed * cos_alpha, 0.0, airspeed * sin_alpha)
    force_frd, moment_frd = compute_loads_frd(state, air_velocity_frd, (0.0, 0.0, 0.0))
    weight = state.vehicle.mass * GRAVITY
    return (
        force_frd[0] / weight - sin_alpha,
        force_frd[2] / weight + cos_alpha,
        moment_frd[1] / (weight * state.vehicle.chord),
    )


def _solve_lateral_trim(vehicle: np.void) -> np.ndarray:
    """Return the matrix from (1, elevator) to the aileron and rudder that cancel roll and yaw.

    Without a rudder it is the least-squares solution.
    """
    terms = ("aileron", "rudder", "zero", "elevator")
    matrix = np.array([[vehicle[f"{axis}_{term}"] for term in terms] for axis in ("roll", "yaw")])
    return -np.linalg.pinv(matrix[:, :2]) @ matrix[:, 2:]


@lru_cache(maxsize=1024)  # tuning creates the same aircraft thousands of times
def solve_level_trim(
    vehicle_bytes: bytes, airspeed: float, surface_limit: float
) -> tuple[float, Vector, float]:
    """Return angle of attack (rad), the surfaces (rad) and the throttle, by Newton's method.

    `vehicle_bytes` is an `AircraftProperties` record, `airspeed` is in m/s and `surface_limit` in
    rad. Faults are ignored. Raises `ParameterError` if there is no solution within the limits.
    """
    states = np.zeros(1, AIRCRAFT_PLANT_DTYPE)
    states["vehicle"] = np.frombuffer(vehicle_bytes, AIRCRAFT_PLANT_DTYPE["vehicle"])
    states["conditions"]["fault_stability_scale"] = 1.0
    lateral_trim = _solve_lateral_trim(states["vehicle"][0])

    def get_surfaces(elevator: float) -> Vector:
        aileron, rudder = (lateral_trim @ (1.0, elevator) + 0.0).tolist()  # + 0.0 removes -0.0
        return aileron, elevator, rudder

    def compute_residual(alpha: float, elevator: float, throttle: float) -> Vector:
        return _compute_residual(states, airspeed, alpha, get_surfaces(elevator), throttle)

    solution = np.array([0.0, 0.0, 1.0])
    for _ in range(_MAX_ITERATION_COUNT):
        residual = np.array(compute_residual(*solution.tolist()))
        if np.abs(residual).max() < _TOLERANCE:
            alpha, elevator, throttle = solution.tolist()
            break
        perturbed_points = (solution + _FINITE_DIFFERENCE_STEP * np.eye(3)).tolist()
        perturbed_residuals = [compute_residual(*x) for x in perturbed_points]
        jacobian = (perturbed_residuals - residual).T / _FINITE_DIFFERENCE_STEP
        solution -= np.linalg.lstsq(jacobian, residual, rcond=None)[0]
    else:
        alpha = math.inf
    if not abs(alpha) < states["vehicle"]["stall_angle"][0]:
        cause = "it would stall; check mass, wing_area and the airspeed"
    elif abs(elevator) > surface_limit:
        cause = (
            f"it needs {math.degrees(elevator):.0f}° of elevator, outside "
            f"±{math.degrees(surface_limit):.0f}°; check the pitch.* coefficients"
        )
    elif max(map(abs, get_surfaces(elevator))) > surface_limit:
        cause = (
            f"it needs over {math.degrees(surface_limit):.0f}° of aileron or rudder; check "
            "roll.zero and yaw.zero"
        )
    elif abs(throttle) > 1.0:
        cause = f"it needs {abs(throttle):.0%} throttle; check propeller.* and drag.*"
    else:
        return alpha, get_surfaces(elevator), abs(throttle)  # thrust depends only on its square
    raise ParameterError(
        f"the aircraft cannot fly level at an airspeed of {airspeed:g} m/s: {cause}"
    )
