"""Baseline: a cascaded PID with rate feed-forward and airspeed scaling, arranged as in PX4.

The outer loop of reference.py gives the desired body rates ω_d. For each axis,

    dI/dt = -K_i (ω - ω_d) / q̄
    a     = q̄ I - K_p (ω - ω_d) - K_d dω_f/dt + K_ff ω_d V / V₀ + K_δ q̄ |B| ω_d b / 2V
    δ     = B⁺ a / q̄

where ω is the rate after the optional gyro filter, ω_f is ω after the derivative's low pass, V the
airspeed, q̄ the dynamic pressure over that at cruise, b the span, and B the nominal effectiveness.
The demand a is an angular acceleration, so that one set of gains suits similar airframes. Both
feed-forward terms cancel the aerodynamic damping. That of K_δ is a deflection, as in PX4, so it
holds for airframes of any size and inertia, and does not depend on errors in B.
"""
# ruff: noqa: E501

import math
from typing import TYPE_CHECKING, Annotated

import numpy as np

from irl_control.arithmetic import store_values, to_vector
from irl_control.configuration.parameters import Parameter
from irl_control.control.attitude.flight import (
    ZERO_VECTOR,
    AttitudeSettings,
    FlightData,
    allocate_surfaces,
    transform_vector,
)
from irl_control.control.attitude.laws.registry import LAWS
from irl_control.control.attitude.reference import (
    compute_desired_body_rates,
    compute_desired_euler_rates,
)
from irl_control.control.attitude.signals import write_rate_errors
from irl_control.control.filters import step_low_pass, step_second_order_filter
from irl_control.control.law_registry import Law
from irl_control.jit import jit, jit_inline
from irl_control.records import Record, create_dtype
from irl_control.signals import Vector

if TYPE_CHECKING:
    from irl_control.control.attitude.state import AttitudeRecord

FEED_FORWARD_AIRSPEED = 25.0  # V₀, m/s, at which `pid.feed_forward` is defined
MIN_PRIMARY_FRACTION = 0.25  # of an axis' acceleration, from a surface that stops its integrator

_BUTTERWORTH_DAMPING = math.sqrt(0.5)
_GAIN_RANGE = (0.0, 1e4)
# fmt: off
PID_PARAMETERS = (
    Parameter("pid.attitude_gain", [12.0, 6.8, 3.0], "Desired rate per attitude error. The yaw gain applies only with `yaw_mode: hold`.", "1/s", _GAIN_RANGE),
    Parameter("pid.rate_gain", [36.0, 23.0, 12.0], "Angular acceleration per rate error.", "1/s", _GAIN_RANGE),
    Parameter("pid.integral_gain", [52.0, 250.0, 7.0], "Angular acceleration per integral of the rate error.", "1/s²", _GAIN_RANGE),
    Parameter("pid.derivative_gain", [0.48, 0.6, 0.02], "Feedback gain on the measured angular acceleration.", "", _GAIN_RANGE),
    Parameter("pid.feed_forward", [20.0, 18.0, 0.34], "Angular acceleration per desired rate at 25 m/s. It scales with the airspeed.", "1/s", _GAIN_RANGE),
    Parameter("pid.surface_feed_forward", [0.0, 0.0, 0.0], "Deflection per desired rate × span / (2 airspeed). It adds to `pid.feed_forward`, and carries over between airframes of different sizes.", "rad", (0.0, 100.0)),
    Parameter("pid.gyro_bandwidth", 0.0, "Bandwidth of a second-order Butterworth low pass on the rate loop's gyro, against vibration and structural modes; 0 is no filter.", "rad/s", (0.0, 1e4)),
    Parameter("pid.filter_bandwidth", 190.0, "Bandwidth of the low pass on the derivative term.", "rad/s", (1.0, 1e4)),
)
# fmt: on


class PidState(Record):
    """The rate loop's memory and last results, in FRD axes."""

    integral: Annotated[np.ndarray, 3]  # I, rad/s² at cruise: a constant deflection at any speed
    last_gyro_frd: Annotated[np.ndarray, 3]  # the gyro filter's last input, rad/s
    rates_frd: Annotated[np.ndarray, 3]  # ω, rad/s
    acceleration_frd: Annotated[np.ndarray, 3]  # dω/dt in the gyro filter, rad/s²
    filtered_rates_frd: Annotated[np.ndarray, 3]  # ω_f, rad/s
    demand: Annotated[np.ndarray, 3]  # a, rad/s²
    rate_error: Annotated[np.ndarray, 3]  # ω - ω_d, rad/s


PID_DTYPE = create_dtype(PidState)


@jit
def _start_pid(pid: PidState, record: "AttitudeRecord") -> None:
    flight = record.flight
    surfaces = to_vector(flight.surfaces)
    store_values(pid.integral, transform_vector(flight.effectiveness, 0, surfaces, 1.0))
    store_values(pid.last_gyro_frd, to_vector(flight.rates_frd))
    store_values(pid.rates_frd, to_vector(flight.rates_frd))
    store_values(pid.acceleration_frd, ZERO_VECTOR)
    store_values(pid.filtered_rates_frd, to_vector(flight.rates_frd))


@jit_inline
def _filter_gyro(pid: PidState, flight: FlightData, axis: int, bandwidth: float) -> float:
    """Return ω of `axis`, rad/s: the gyro after a low pass of `bandwidth` (rad/s), unless 0."""
    rate, acceleration = flight.rates_frd[axis], 0.0
    if bandwidth > 0.0:
        # With the interval's mean input this is Tustin's method, which does not ring at Nyquist.
        mean_rate = 0.5 * (rate + pid.last_gyro_frd[axis])
        rate, acceleration = step_second_order_filter(
            pid.rates_frd[axis],
            pid.acceleration_frd[axis],
            mean_rate,
            bandwidth,
            _BUTTERWORTH_DAMPING,
            flight.dt,
        )
    pid.last_gyro_frd[axis] = flight.rates_frd[axis]
    pid.rates_frd[axis], pid.acceleration_frd[axis] = rate, acceleration
    return rate


@jit
def _step_pid(
    pid: PidState, record: "AttitudeRecord", learning_rate_scale: float, force_update: bool
) -> Vector:
    settings, flight = record.settings, record.flight
    euler_rates = compute_desired_euler_rates(flight, settings.pid_attitude_gain, settings.max_rate)
    desired_rates_frd = compute_desired_body_rates(flight, euler_rates)
    for axis in range(3):
        rate = _filter_gyro(pid, flight, axis, settings.pid_gyro_bandwidth)
        desired_rate = desired_rates_frd[axis]
        last_filtered_rate = pid.filtered_rates_frd[axis]
        filtered_rate = pid.filtered_rates_frd[axis] = step_low_pass(
            last_filtered_rate, rate, settings.pid_filter_bandwidth, flight.dt
        )
        error = pid.rate_error[axis] = rate - desired_rate
        increment = -settings.pid_integral_gain[axis] * error * flight.dt / flight.pressure_ratio
        if not flight.is_on_ground and not _is_winding_up(settings, flight, axis, increment):
            pid.integral[axis] += increment
        feed_forward = settings.pid_feed_forward[axis] * desired_rate
        nondimensional_rate = desired_rate * settings.airframe_span / (2.0 * flight.airspeed)
        deflection = settings.pid_surface_feed_forward[axis] * nondimensional_rate
        pid.demand[axis] = (
            pid.integral[axis] * flight.pressure_ratio
            - settings.pid_rate_gain[axis] * error
            - settings.pid_derivative_gain[axis] * (filtered_rate - last_filtered_rate) / flight.dt
            + feed_forward * flight.airspeed / FEED_FORWARD_AIRSPEED
            + deflection * abs(flight.effectiveness[axis, axis]) * flight.pressure_ratio
        )
    return allocate_surfaces(flight, to_vector(pid.demand))


@jit
def _is_winding_up(
    settings: AttitudeSettings, flight: FlightData, axis: int, increment: float
) -> bool:
    """Return whether `increment` would drive a primary surface of `axis` further into its limit."""
    for surface in range(3):
        gain = flight.inverse_effectiveness[surface, axis]
        is_primary = gain * flight.effectiveness[axis, surface] > MIN_PRIMARY_FRACTION
        is_at_limit = abs(flight.surfaces[surface]) >= settings.airframe_surface_limit
        if is_at_limit and is_primary and gain * increment * flight.surfaces[surface] > 0.0:
            return True
    return False


@jit_inline
def _report_pid(pid: PidState, record: "AttitudeRecord") -> None:
    write_rate_errors(record.signals, to_vector(pid.rate_error))


LAWS.register(
    Law(
        name="pid",
        index=1,
        field="pid",
        dtype=PID_DTYPE,
        functions={"start": _start_pid, "step": _step_pid, "report": _report_pid},
        parameters=PID_PARAMETERS,
    )
)
