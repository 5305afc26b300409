"""Measures how a model's normalised commands deflect its surfaces."""

from typing import NamedTuple

import numpy as np

from irl_control.errors import ParameterError
from irl_control.jsbsim.flight_model import FlightCondition, FlightModel
from irl_control.signals import SURFACE_NAMES

_POSITIONS = ("fcs/left-aileron-pos-rad", "fcs/elevator-pos-rad", "fcs/rudder-pos-rad")
# The moment of each surface, and its sign for a positive deflection in this package.
_MOMENT_SIGNS = (("roll", 1.0), ("pitch", -1.0), ("yaw", -1.0))
_COMMAND_GRID = np.linspace(-1.0, 1.0, 21)
_MIN_TRAVEL = 0.02  # rad, in each direction
_MIN_INCREMENT = 1e-9  # rad; a smaller change between two commands is saturation


class SurfaceMap(NamedTuple):
    """JSBSim's command for each of a surface's increasing deflections, rad."""

    deflections: np.ndarray
    commands: np.ndarray

    @property
    def travel(self) -> float:
        """The largest deflection that the surface reaches in both directions, rad."""
        return float(min(-self.deflections[0], self.deflections[-1]))

    def compute_command(self, deflection: float) -> float:
        """Return JSBSim's command for `deflection`, rad."""
        return float(np.interp(deflection, self.deflections, self.commands))


def measure_surfaces(model: FlightModel, condition: FlightCondition) -> tuple[SurfaceMap, ...]:
    """Return the maps of aileron, elevator and rudder, or raise `ParameterError`.

    Positive deflections roll right, pitch down and yaw left, whatever the model's own signs.
    """
    return tuple(_measure_surface(model, condition, index) for index in range(3))


def _measure_surface(model: FlightModel, condition: FlightCondition, index: int) -> SurfaceMap:
    moment_name, moment_sign = _MOMENT_SIGNS[index]
    positions, moments = [], []
    for command in _COMMAND_GRID:
        model.set_condition(condition._replace(surface_commands=command * np.eye(3)[index]))
        positions.append(model.fdm[_POSITIONS[index]])
        moments.append(model.compute_coefficients()[moment_name])
    sign = moment_sign * np.sign((moments[-1] - moments[0]) * (positions[-1] - positions[0]))
    deflections, commands = sign * np.array(positions), _COMMAND_GRID
    if deflections[0] > deflections[-1]:
        deflections, commands = deflections[::-1], commands[::-1]
    increments = np.diff(deflections)
    if not min(-deflections[0], deflections[-1]) > _MIN_TRAVEL or min(increments) < -_MIN_INCREMENT:
        raise ParameterError(
            f"{model.name} is not a fixed-wing aircraft with a directly commanded "
            f"{SURFACE_NAMES[index]}: fcs/{SURFACE_NAMES[index]}-cmd-norm from -1 to 1 must move "
            f"{_POSITIONS[index]} monotonically through 0 and change the {moment_name} moment, "
            f"but moves it from {positions[0]:.3f} to {positions[-1]:.3f} rad"
        )
    first_index, *_, last_index = np.flatnonzero(increments > _MIN_INCREMENT)[[0, -1]]
    unsaturated = slice(first_index, last_index + 2)
    return SurfaceMap(deflections[unsaturated].copy(), commands[unsaturated].copy())
