"""Baseline: incremental nonlinear dynamic inversion, with acceleration and jerk feed-forward.

The outer loop of reference.py gives the desired body rates ω_d. For each axis,

    Δa = K_a a_r + K_j da_r/dt - K_ω (ω - ω_d) - K_m dω_f/dt
    δ  = δ_f + B⁺ Δa / q̄

where a_r is the reference's angular acceleration, q̄ the dynamic pressure over that at cruise, and
B the nominal effectiveness. ω_f and δ_f are the rates and the modelled deflections through the same
second-order low pass, which keeps them synchronised. The demand Δa is an angular acceleration, so
that one set of gains suits similar airframes.
"""
# ruff: noqa: E501

import math
from typing import TYPE_CHECKING, Annotated

import numpy as np

from irl_control.arithmetic import GRAVITY, add_scaled, store_values, to_vector
from irl_control.configuration.parameters import Parameter
from irl_control.control.attitude.flight import (
    PITCH,
    ROLL,
    YAW,
    ZERO_VECTOR,
    FlightData,
    allocate_surfaces,
)
from irl_control.control.attitude.laws.registry import LAWS
from irl_control.control.attitude.reference import (
    compute_bounded_secant,
    compute_desired_body_rates,
    compute_desired_euler_rates,
    compute_reference_jerk,
)
from irl_control.control.attitude.servo import (
    DelayLine,
    create_delay_line_dtype,
    fill_delay_line,
    get_delayed_position,
    push_position,
    step_servo_lag,
)
from irl_control.control.attitude.signals import write_rate_errors
from irl_control.control.filters import step_second_order_filter
from irl_control.control.law_registry import Law
from irl_control.jit import jit, jit_inline
from irl_control.records import Record, create_dtype
from irl_control.signals import Vector

if TYPE_CHECKING:
    from irl_control.control.attitude.state import AttitudeRecord

FILTER_DAMPING = 0.7

MAX_DELAY = 0.08  # s, of the servo model
_GAIN_RANGE = (0.0, 1e4)
# fmt: off
INDI_PARAMETERS = (
    Parameter("indi.attitude_gain", [8.6, 8.9, 3.0], "Desired rate per attitude error. The yaw gain applies only with `yaw_mode: hold`.", "1/s", _GAIN_RANGE),
    Parameter("indi.rate_gain", [45.0, 23.0, 6.3], "Angular acceleration per rate error.", "1/s", _GAIN_RANGE),
    Parameter("indi.acceleration_gain", [0.82, 1.02, 0.46], "Feedback gain on the measured angular acceleration; textbook INDI has 1.", "", _GAIN_RANGE),
    Parameter("indi.acceleration_feed_forward", [1.98, 1.8, 0.77], "Feed-forward gain on the reference's angular acceleration.", "", _GAIN_RANGE),
    Parameter("indi.jerk_feed_forward", [0.059, 0.045, 0.01], "Feed-forward gain on the reference's angular jerk.", "s", _GAIN_RANGE),
    Parameter("indi.filter_bandwidth", 123.0, "Bandwidth of the second-order low pass on the gyro and the servo model.", "rad/s", (1.0, 1e4)),
    Parameter("indi.servo_lag", 0.03, "Time constant of the servo model.", "s", (1e-3, 1.0)),
    Parameter("indi.servo_delay", 0.008, "Delay of the servo model.", "s", (0.0, MAX_DELAY)),
)
# fmt: on


class IndiState(Record):
    """The servo model, the filters and the last results."""

    servo: Annotated[DelayLine, create_delay_line_dtype(MAX_DELAY)]
    filtered_rates_frd: Annotated[np.ndarray, 3]  # ω_f, rad/s
    acceleration_frd: Annotated[np.ndarray, 3]  # dω_f/dt, rad/s²
    filtered_surfaces: Annotated[np.ndarray, 3]  # δ_f, rad
    surface_rates: Annotated[np.ndarray, 3]  # dδ_f/dt, rad/s
    demand: Annotated[np.ndarray, 3]  # Δa, rad/s²
    rate_error: Annotated[np.ndarray, 3]  # ω - ω_d, rad/s


INDI_DTYPE = create_dtype(IndiState)


@jit
def _start_indi(indi: IndiState, record: "AttitudeRecord") -> None:
    flight = record.flight
    fill_delay_line(indi.servo, to_vector(flight.surfaces))
    store_values(indi.filtered_rates_frd, to_vector(flight.rates_frd))
    store_values(indi.filtered_surfaces, to_vector(flight.surfaces))
    store_values(indi.acceleration_frd, ZERO_VECTOR)
    store_values(indi.surface_rates, ZERO_VECTOR)


@jit
def _compute_feed_forward(flight: FlightData, bandwidth: float) -> tuple[Vector, Vector]:
    """Return the angular acceleration (rad/s²) and jerk (rad/s³) along the reference, in FRD."""
    sin_roll, cos_roll = math.sin(flight.attitude[ROLL]), math.cos(flight.attitude[ROLL])
    sec_roll = compute_bounded_secant(cos_roll)
    roll_rate, accelerations = flight.reference_rate[ROLL], flight.reference_acceleration
    if flight.is_yaw_held:
        yaw_acceleration = accelerations[YAW] * cos_roll
        yaw_jerk = compute_reference_jerk(flight, YAW, bandwidth) * cos_roll
    else:
        turn_gain = GRAVITY / flight.airspeed
        yaw_acceleration = turn_gain * cos_roll * roll_rate
        yaw_jerk = turn_gain * (cos_roll * accelerations[ROLL] - sin_roll * roll_rate**2)
    turn_rate = flight.rates_frd[PITCH] * sin_roll + flight.rates_frd[YAW] * cos_roll
    pitch_acceleration = accelerations[PITCH] + yaw_acceleration * sin_roll + roll_rate * turn_rate
    pitch_jerk = compute_reference_jerk(flight, PITCH, bandwidth) + yaw_jerk * sin_roll
    pitch_jerk += accelerations[ROLL] * turn_rate + 2.0 * roll_rate * yaw_acceleration * sec_roll
    return (
        (accelerations[ROLL], pitch_acceleration * sec_roll, yaw_acceleration),
        (compute_reference_jerk(flight, ROLL, bandwidth), pitch_jerk * sec_roll, yaw_jerk),
    )


@jit
def _step_indi(
    indi: IndiState, record: "AttitudeRecord", learning_rate_scale: float, force_update: bool
) -> Vector:
    settings, flight = record.settings, record.flight
    dt, bandwidth = flight.dt, settings.indi_filter_bandwidth
    position, command = get_delayed_position(indi.servo, 0.0), to_vector(flight.surfaces)
    push_position(indi.servo, step_servo_lag(position, command, settings.indi_servo_lag, dt), dt)
    surfaces = get_delayed_position(indi.servo, settings.indi_servo_delay)
    euler_rates = compute_desired_euler_rates(
        flight, settings.indi_attitude_gain, settings.max_rate
    )
    desired_rates_frd = compute_desired_body_rates(flight, euler_rates)
    acceleration_frd, jerk_frd = _compute_feed_forward(flight, settings.reference_bandwidth)
    for axis in range(3):
        rate, acceleration = indi.filtered_rates_frd[axis], indi.acceleration_frd[axis]
        indi.filtered_rates_frd[axis], indi.acceleration_frd[axis] = step_second_order_filter(
            rate, acceleration, flight.rates_frd[axis], bandwidth, FILTER_DAMPING, dt
        )
        deflection, deflection_rate = indi.filtered_surfaces[axis], indi.surface_rates[axis]
        indi.filtered_surfaces[axis], indi.surface_rates[axis] = step_second_order_filter(
            deflection, deflection_rate, surfaces[axis], bandwidth, FILTER_DAMPING, dt
        )
        indi.rate_error[axis] = flight.rates_frd[axis] - desired_rates_frd[axis]
        indi.demand[axis] = (
            settings.indi_acceleration_feed_forward[axis] * acceleration_frd[axis]
            + settings.indi_jerk_feed_forward[axis] * jerk_frd[axis]
            - settings.indi_rate_gain[axis] * indi.rate_error[axis]
            - settings.indi_acceleration_gain[axis] * indi.acceleration_frd[axis]
        )
    increments = allocate_surfaces(flight, to_vector(indi.demand))
    # On the ground the increments have no effect, and would accumulate up to the limits.
    accumulation_gain = 0.0 if flight.is_on_ground else 1.0
    return add_scaled(increments, to_vector(indi.filtered_surfaces), accumulation_gain)


@jit_inline
def _report_indi(indi: IndiState, record: "AttitudeRecord") -> None:
    write_rate_errors(record.signals, to_vector(indi.rate_error))


LAWS.register(
    Law(
        name="indi",
        index=2,
        field="indi",
        dtype=INDI_DTYPE,
        functions={"start": _start_indi, "step": _step_indi, "report": _report_indi},
        parameters=INDI_PARAMETERS,
    )
)
