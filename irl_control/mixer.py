"""Converts between aileron, elevator and rudder, and the positions of the three physical servos.

| mixer           | servo 0            | servo 1            | servo 2           |
| conventional    | aileron            | elevator           | rudder            |
| elevon          | elevator + aileron | elevator - aileron | rudder            |
| v_tail          | aileron            | elevator + rudder  | elevator - rudder |
| rudder_elevator | none               | elevator           | rudder            |
"""

from irl_control.jit import jit_inline
from irl_control.signals import Vector

MIXERS = ("conventional", "elevon", "v_tail", "rudder_elevator")
CONVENTIONAL, ELEVON, V_TAIL, RUDDER_ELEVATOR = range(len(MIXERS))


@jit_inline
def mix_surfaces(surfaces: Vector, mixer: int) -> Vector:
    """Return the servo positions for aileron, elevator and rudder. `mixer` indexes `MIXERS`."""
    aileron, elevator, rudder = surfaces
    if mixer == ELEVON:
        return (elevator + aileron, elevator - aileron, rudder)
    if mixer == V_TAIL:
        return (aileron, elevator + rudder, elevator - rudder)
    return surfaces


@jit_inline
def unmix_servos(servos: Vector, mixer: int) -> Vector:
    """Return the aileron, elevator and rudder that are equivalent to the positions `servos`."""
    first, second, third = servos
    if mixer == ELEVON:
        return (0.5 * (first - second), 0.5 * (first + second), third)
    if mixer == V_TAIL:
        return (first, 0.5 * (second + third), 0.5 * (second - third))
    if mixer == RUDDER_ELEVATOR:
        return (0.0, second, third)
    return servos
