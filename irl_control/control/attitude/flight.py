"""The inputs of every law: the settings, the validated sample, the reference and the airframe."""

from typing import Annotated

import numpy as np

from irl_control.jit import jit_inline
from irl_control.records import Record, SettingsRecord
from irl_control.signals import Vector

ROLL, PITCH, YAW = range(3)
ZERO_VECTOR = (0.0, 0.0, 0.0)
MIN_COSINE = 0.3  # of roll or pitch, where the Euler kinematics divide by it
DIVERGENCE_ERROR = 0.7  # rad of roll or pitch; the supervisor's unit of error
SATURATION_FRACTION = 0.9  # of `airframe.surface_limit`, from which a deflection counts as full


class AttitudeSettings(SettingsRecord):
    """The values of `parameters.PARAMETERS`."""


class FlightData(Record):
    """One step's data. Vectors are ordered roll, pitch, yaw, or aileron, elevator, rudder."""

    dt: float  # s since the last valid sample
    is_after_gap: bool  # samples are missing within `dt`
    mean_period: float  # s, the running mean of `dt`
    orientation_frd_to_ned: Annotated[np.ndarray, 4]  # unit quaternion: w, x, y, z
    attitude: Annotated[np.ndarray, 3]  # Z-Y-X Euler angles, rad
    rates_frd: Annotated[np.ndarray, 3]  # rad/s
    load_factor: float  # the accelerometer's upward force over the weight; NaN without one
    airspeed: float  # m/s, for which the gains are scheduled
    speed_ratio: float  # `airspeed` over the cruise airspeed
    pressure_ratio: float  # the square of `speed_ratio`
    is_on_ground: bool  # confirmed, so the surfaces have no effect
    is_learning_inhibited: bool  # on the ground, or the airspeed is too low or unreliable
    is_yaw_held: bool  # `yaw_mode` is "hold"
    law_status: int  # status bits that the law reports
    has_excessive_update: bool  # set by a law whose last weight update was far too large

    # The setpoint filter's input, its output, and the output's derivatives, as Euler angles.
    setpoint: Annotated[np.ndarray, 3]  # rad
    reference: Annotated[np.ndarray, 3]  # rad
    reference_rate: Annotated[np.ndarray, 3]  # rad/s
    reference_acceleration: Annotated[np.ndarray, 3]  # rad/s²

    surfaces: Annotated[np.ndarray, 3]  # the last command, rad
    is_saturated: bool  # a surface of that command is at its limit

    # The nominal airframe, from the `airframe.*` parameters.
    mixer: int  # of mixer.py
    effectiveness: Annotated[np.ndarray, 3, 3]  # rad/s² per rad of each surface at cruise
    inverse_effectiveness: Annotated[np.ndarray, 3, 3]  # its pseudo-inverse
    gyroscopic_matrix: Annotated[np.ndarray, 3, 6]  # rad/s² per product of two rates


@jit_inline
def transform_vector(matrix: np.ndarray, first_column: int, v: Vector, scale: float) -> Vector:
    """Return `scale * matrix[:, first_column : first_column + 3] @ v`."""
    a, b, c = first_column, first_column + 1, first_column + 2
    return (
        scale * (matrix[0, a] * v[0] + matrix[0, b] * v[1] + matrix[0, c] * v[2]),
        scale * (matrix[1, a] * v[0] + matrix[1, b] * v[1] + matrix[1, c] * v[2]),
        scale * (matrix[2, a] * v[0] + matrix[2, b] * v[1] + matrix[2, c] * v[2]),
    )


@jit_inline
def allocate_surfaces(flight: FlightData, acceleration_frd: Vector) -> Vector:
    """Return the deflections, rad, that give the nominal airframe `acceleration_frd`, rad/s²."""
    return transform_vector(
        flight.inverse_effectiveness, 0, acceleration_frd, 1.0 / flight.pressure_ratio
    )
