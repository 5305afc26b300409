"""Turns the change of a wheel's reported angle into its rotation, for the node and the step."""

from irl_control.jit import jit_inline
from irl_control.rotations import wrap_angle

MAX_WHEEL_JUMP = 1.0  # rad by which a wheel's rotation may differ from the expected one


@jit_inline
def unwrap_rotation(angle_change: float, expected_rotation: float) -> tuple[float, bool]:
    """Return the rotation, rad, and whether `angle_change` measured it.

    A driver may wrap the angle at any multiple of a revolution, so the result is the rotation
    nearest to `expected_rotation` modulo 2π. If that is still MAX_WHEEL_JUMP away, as when the
    counter restarts, or if `angle_change` is NaN, the result is `expected_rotation`.
    """
    error = wrap_angle(angle_change - expected_rotation)
    is_measured = abs(error) < MAX_WHEEL_JUMP
    return expected_rotation + error if is_measured else expected_rotation, is_measured
