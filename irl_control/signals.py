"""What passes between a vehicle and its controller. SI units; NaN marks a missing value."""

import math
from typing import NamedTuple

Vector = tuple[float, float, float]
Quaternion = tuple[float, float, float, float]  # w, x, y, z


class AircraftMeasurement(NamedTuple):
    """One sample of an aircraft's sensors."""

    orientation_frd_to_ned: Quaternion
    rates_frd: Vector  # rad/s
    dynamic_pressure: float  # Pa
    specific_force_frd: Vector = (math.nan, math.nan, math.nan)  # the accelerometer, m/s²
    landed: float = math.nan  # a land detector that is independent of the pitot: 1 or 0
    # The aileron, elevator and rudder that a pilot or an autopilot has commanded since the last
    # sample, rad, with the signs of `AircraftCommand`. Used only during a pilot override.
    applied_surfaces: Vector = (math.nan, math.nan, math.nan)


class AircraftReference(NamedTuple):
    """Z-Y-X Euler angles of the FRD body in NED, rad."""

    roll: float
    pitch: float
    yaw: float


class AircraftCommand(NamedTuple):
    """Surfaces in rad, with the signs of the airframe's effectiveness; throttle from 0 to 1."""

    aileron: float
    elevator: float
    rudder: float
    throttle: float


SURFACE_NAMES = AircraftCommand._fields[:3]


class BalancerMeasurement(NamedTuple):
    """Wheel values are (left, right), relative to the body; positive rolls forward."""

    orientation_flu_to_enu: Quaternion  # positive pitch leans forward; NaN from a raw IMU
    rates_flu: Vector  # rad/s
    wheel_angles: tuple[float, float]  # rad
    wheel_speeds: tuple[float, float]  # rad/s
    specific_force_flu: Vector = (math.nan, math.nan, math.nan)  # the accelerometer, m/s²
    wheel_sample_age: float = math.nan  # s by which the wheel values precede the IMU's


class BalancerReference(NamedTuple):
    """The commanded motion of a balancer."""

    speed: float  # m/s, forward
    turn_rate: float  # rad/s, positive to the left


class BalancerCommand(NamedTuple):
    """Each wheel's command in the unit of `robot.drive`; positive drives forward."""

    left: float
    right: float
