"""The nominal rigid-body model that the `airframe.*` parameters define, in FRD axes."""

import numpy as np

from irl_control.arithmetic import GRAVITY
from irl_control.configuration.parameters import Values
from irl_control.control.attitude.flight import PITCH, ROLL, YAW
from irl_control.errors import ParameterError

# A direction whose singular value is below this fraction of the largest counts as uncontrollable.
_MIN_SINGULAR_VALUE_RATIO = 1e-3
_MIN_INERTIA = 1e-9  # kg m²
_MAX_INERTIA_COUPLING = 0.99  # of Jxz² / (Jx Jz); at 1 the inertia matrix is singular

# An effectiveness G implies a size. In level flight q̄ S = m g / C_L, so about an axis with the
# reference length l, the radius of gyration r l and the control derivative C_δ,
#
#     G l / g = C_δ / (C_L r²)
#
# which depends only on the aircraft's proportions. These are the medians of the shipped aircraft
# and of those in bench/aircraft/realistic, nine in ten of which are within a factor of 2.5.
_TYPICAL_DERIVATIVES = (0.2, 1.0, 0.06)  # |C_δ| of the aileron, the elevator and the rudder, 1/rad
_TYPICAL_SPAN_NUMBER, _TYPICAL_CHORD_NUMBER = 28.0, 2.0  # G l / g of roll and of pitch
# The mass of an aircraft lies nearly in a plane, so Jz = Jx + Jy.
TYPICAL_INERTIA = (1.0, 1.0, 2.0, 0.0)  # over Jx
# Of the aileron, the elevator and the rudder of an aircraft with those values, 1/s².
TYPICAL_EFFECTIVENESS = (100.0, -50.0, -15.0)


def has_geometry(values: Values) -> bool:
    """Return whether the airframe is given by its inertia, dimensions and control derivatives."""
    return not any(values["airframe.control_effectiveness"])


def describe_by_effectiveness(values: Values, effectiveness: np.ndarray) -> Values:
    """Return `values` with the 3×3 `effectiveness`, 1/s², in place of the given airframe."""
    return values | {"airframe.control_effectiveness": effectiveness.ravel().tolist()}


def create_typical_values(values: Values) -> Values:
    """Return `values` with a conventional aircraft of `TYPICAL_EFFECTIVENESS`."""
    typical_values = describe_by_effectiveness(values, np.diag(TYPICAL_EFFECTIVENESS))
    return typical_values | {"airframe.mixer": "conventional"}


def _get_matrix_name(values: Values) -> str:
    return f"airframe.control_{'derivatives' if has_geometry(values) else 'effectiveness'}"


def _has_aileron(values: Values) -> bool:
    return values["airframe.mixer"] != "rudder_elevator"


def _create_inertia_matrix(values: Values) -> np.ndarray:
    jx, jy, jz, jxz = values["airframe.inertia"] if has_geometry(values) else TYPICAL_INERTIA
    return np.array([[jx, 0.0, -jxz], [0.0, jy, 0.0], [-jxz, 0.0, jz]])


def compute_cruise_pressure(values: Values) -> float:
    """Return the dynamic pressure at `airframe.cruise_airspeed`, Pa."""
    return 0.5 * values["airspeed.air_density"] * values["airframe.cruise_airspeed"] ** 2


def compute_reference_lengths(values: Values) -> np.ndarray:
    """Return the span, the chord and the span, m. Without geometry they are typical values."""
    span, chord = values["airframe.span"], values["airframe.chord"]
    if not has_geometry(values):
        roll, pitch, _ = (
            np.diag(compute_acceleration_per_coefficient(values)) * _TYPICAL_DERIVATIVES
        )
        span, chord = _TYPICAL_SPAN_NUMBER * GRAVITY / roll, _TYPICAL_CHORD_NUMBER * GRAVITY / pitch
    return np.array([span, chord, span])


def compute_acceleration_per_coefficient(values: Values) -> np.ndarray:
    """Return the matrix from moment coefficients to angular acceleration at cruise, rad/s².

    Without geometry, it is that of an aircraft with `_TYPICAL_DERIVATIVES` and `TYPICAL_INERTIA`.
    """
    if not has_geometry(values):
        roll, pitch, yaw = np.abs(np.diag(compute_effectiveness(values))) / _TYPICAL_DERIVATIVES
        roll = roll if _has_aileron(values) else yaw * TYPICAL_INERTIA[YAW]
        return np.diag([roll, pitch, roll / TYPICAL_INERTIA[YAW]])
    force = compute_cruise_pressure(values) * values["airframe.wing_area"]
    moments = force * np.diag(compute_reference_lengths(values))
    return np.linalg.solve(_create_inertia_matrix(values), moments)


def compute_effectiveness(values: Values) -> np.ndarray:
    """Return the angular acceleration (rows) per rad of each surface (columns) at cruise, 1/s²."""
    matrix = np.reshape(values[_get_matrix_name(values)], (3, 3))
    return compute_acceleration_per_coefficient(values) @ matrix if has_geometry(values) else matrix


def compute_control_derivatives(values: Values) -> np.ndarray:
    """Return the moment coefficients (rows) per rad of each surface (columns), 1/rad."""
    matrix = np.reshape(values[_get_matrix_name(values)], (3, 3))
    if has_geometry(values):
        return matrix
    return np.linalg.solve(compute_acceleration_per_coefficient(values), matrix)


def compute_inverse_effectiveness(values: Values) -> np.ndarray:
    """Return the pseudo-inverse of the effectiveness, s². Below full rank, yaw is uncontrolled."""
    matrix = compute_effectiveness(values)
    if not _has_aileron(values):
        matrix[ROLL] = 0.0
    elif np.linalg.matrix_rank(matrix, _MIN_SINGULAR_VALUE_RATIO * np.linalg.norm(matrix, 2)) < 3:
        matrix[YAW] = 0.0
    return np.linalg.pinv(matrix)


def select_dropped_axes(values: Values) -> tuple[int, int, int]:
    """Return the axis whose demand is dropped when the aileron, elevator or rudder saturates.

    A rudder that yaws more than it rolls cannot replace the aileron: its sideslip cancels the roll.
    """
    roll, _, yaw = np.abs(compute_control_derivatives(values))
    return (YAW if roll[2] > yaw[2] else ROLL), PITCH, YAW


def compute_gyroscopic_matrix(values: Values) -> np.ndarray:
    """Return the 3×6 matrix from (pp, qq, rr, pq, pr, qr) to the acceleration J⁻¹ (Jω × ω)."""
    inertia, axes = _create_inertia_matrix(values), np.eye(3)
    # moments[i, j] is the j-th column of the inertia, crossed with the i-th axis.
    moments = np.cross(inertia[None], axes[:, None])
    squares = [moments[i, i] for i in range(3)]
    products = [moments[i, j] + moments[j, i] for i, j in ((0, 1), (0, 2), (1, 2))]
    return np.linalg.solve(inertia, np.transpose(squares + products))


def check_airframe(values: Values) -> None:
    """Raise `ParameterError` for a singular inertia, or if roll or pitch is uncontrollable."""
    jx, jy, jz, jxz = inertia = values["airframe.inertia"]
    if min(jx, jy, jz) < _MIN_INERTIA or jxz**2 >= _MAX_INERTIA_COUPLING * jx * jz:
        raise ParameterError(
            f"airframe.inertia = {inertia} must have Jx, Jy and Jz of at least {_MIN_INERTIA:g}"
            f" kg m², and Jxz² below {_MAX_INERTIA_COUPLING} Jx Jz"
        )
    name = _get_matrix_name(values)
    matrix = np.reshape(values[name], (3, 3))
    if not _has_aileron(values):
        _check_rudder_elevator(values, name, matrix)
        return
    max_singular_value, min_singular_value = np.linalg.svd(matrix[:2], compute_uv=False)
    is_singular = min_singular_value <= _MIN_SINGULAR_VALUE_RATIO * max_singular_value
    if is_singular or not (matrix[0, 0] and matrix[1, 1]):
        raise ParameterError(
            f"{name} = {values[name]} must have"
            " nonzero roll per aileron and pitch per elevator, in linearly independent rows; the"
            " rows are roll, pitch and yaw, the columns aileron, elevator and rudder"
        )


def _check_rudder_elevator(values: Values, name: str, matrix: np.ndarray) -> None:
    if matrix[:, 0].any() or not (matrix[1, 1] and matrix[2, 2]):
        raise ParameterError(
            f"{name} = {values[name]} must have a"
            " zero aileron column, and nonzero pitch per elevator and yaw per rudder, since"
            " airframe.mixer is rudder_elevator"
        )
    if values["controller"] in ("pid", "indi") or values["profile"] == "paper":
        raise ParameterError(
            f"controller = {values['controller']} with profile = {values['profile']} needs"
            " ailerons; only the default law flies airframe.mixer = rudder_elevator"
        )
