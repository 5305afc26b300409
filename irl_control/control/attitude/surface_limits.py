"""The travel that commands share when one surface serves two of them.

The commands are always aileron, elevator and rudder, and the autopilot or the plant mixes them:

    elevon:           surfaces = elevator ± aileron,  so |aileron| + |elevator| ≤ limit
    v_tail:           surfaces = elevator ± rudder,   so |elevator| + |rudder| ≤ limit
    rudder_elevator:  aileron = 0
"""

from irl_control.arithmetic import clamp_magnitude
from irl_control.jit import jit_inline
from irl_control.mixer import ELEVON, RUDDER_ELEVATOR, V_TAIL
from irl_control.signals import Vector

MIN_LATERAL_FRACTION = 0.3  # of the shared travel, which the elevator cannot take


@jit_inline
def limit_surfaces(surfaces: Vector, mixer: int, limit: float) -> Vector:
    """Return aileron, elevator and rudder within the travel of `mixer`. `limit` is in rad.

    The elevator has priority, since it also carries the trim.
    """
    aileron, rudder = clamp_magnitude(surfaces[0], limit), clamp_magnitude(surfaces[2], limit)
    shared = aileron if mixer == ELEVON else rudder if mixer == V_TAIL else 0.0
    elevator = clamp_magnitude(surfaces[1], limit - min(abs(shared), MIN_LATERAL_FRACTION * limit))
    shared = clamp_magnitude(shared, limit - abs(elevator))
    return (
        shared if mixer in (ELEVON, RUDDER_ELEVATOR) else aileron,
        elevator,
        shared if mixer == V_TAIL else rudder,
    )


@jit_inline
def clamp_vector(vector: Vector, limit: float) -> Vector:
    """Return `vector` with each element limited to ±`limit`."""
    x, y, z = vector
    return clamp_magnitude(x, limit), clamp_magnitude(y, limit), clamp_magnitude(z, limit)
