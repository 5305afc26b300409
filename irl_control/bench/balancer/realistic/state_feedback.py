"""The baseline's law: fixed-gain state feedback, which assumes that samples are evenly spaced.

    effort = tilt (θ - lean_feedforward a*) + tilt_rate θ' + position e + integral ∫e
             + speed (v - v*) + speed_feedforward v*

The effort is limited and filtered. It is a fraction of the stall torque, to which a voltage drive's
back-EMF is added; or for a speed command it is the rim's acceleration in g.
"""

import math
from typing import Annotated

import numpy as np

from irl_control.arithmetic import GRAVITY, add_scaled, clamp_magnitude, store_values, to_vector
from irl_control.jit import jit, jit_inline
from irl_control.records import Record, create_dtype
from irl_control.rotations import compute_cross_product, conjugate_quaternion, rotate_vector
from irl_control.signals import BalancerCommand, BalancerMeasurement, BalancerReference

_MAX_TURN_ACCELERATION = 4.0  # rad/s², the controller's default `limits.turn_acceleration`
_MAX_HEADING_ERROR = 0.5  # rad; prevents windup in a hand or at a wall


class Gains(Record):
    """The tuned values. Each is positive."""

    tilt: float  # 1/rad
    tilt_rate: float  # s/rad
    position: float  # 1/m
    speed: float  # s/m
    integral: float  # 1/(m s)
    speed_feedforward: float  # s/m
    lean_feedforward: float  # rad per m/s²
    max_position_error: float  # m
    max_effort: float
    # The effort is doubled up to this value, against friction and dead band. For a speed command it
    # is the time by which that leads the integral of the effort, s.
    compensation: float
    tilt_filter: float  # rad/s, of the complementary filter
    speed_filter: float  # rad/s
    output_filter: float  # rad/s
    turn_rate: float  # s/rad
    heading: float  # 1/rad


class StateFeedback(Record):
    """The gains, the robot's true values, and the state."""

    gains: Gains
    period: float  # s
    radius: float  # m
    half_track: float  # m
    commands_speed: bool
    full_scale: float  # the command for the stall torque, the full voltage or the no-load speed
    max_output: float  # fraction of `full_scale`
    output_per_speed: float  # s/m: the output that keeps an unloaded rim at a speed
    # The state
    is_started: bool
    filter_fractions: Annotated[np.ndarray, 3]  # of tilt, speed and output, per period
    up_flu: Annotated[np.ndarray, 3]  # the estimated vertical
    speed: float
    reference_position: float
    reference_speed: float
    integral: float
    effort: float
    commanded_speed: float  # m/s
    reference_turn_rate: float
    heading_error: float


GAINS_DTYPE, STATE_FEEDBACK_DTYPE = create_dtype(Gains), create_dtype(StateFeedback)
GAIN_NAMES = tuple(GAINS_DTYPE.names or ())


@jit_inline
def _estimate_tilt(law: StateFeedback, measurement: BalancerMeasurement) -> float:
    """Integrate the gyro, and correct it towards the orientation, or else the accelerometer."""
    orientation = measurement.orientation_flu_to_enu
    if math.isnan(orientation[0]):
        measured_flu = add_scaled((0.0, 0.0, 0.0), measurement.specific_force_flu, 1.0 / GRAVITY)
    else:
        measured_flu = rotate_vector(conjugate_quaternion(orientation), (0.0, 0.0, 1.0))
    up_flu = to_vector(law.up_flu)
    up_flu = add_scaled(up_flu, compute_cross_product(up_flu, measurement.rates_flu), law.period)
    fraction = law.filter_fractions[0] if law.is_started else 1.0
    store_values(law.up_flu, add_scaled(up_flu, add_scaled(measured_flu, up_flu, -1.0), fraction))
    return math.atan2(-law.up_flu[0], law.up_flu[2])


@jit_inline
def _step_balance(law: StateFeedback, measurement: BalancerMeasurement, setpoint: float) -> float:
    """Return the common output as a fraction of `full_scale`. `setpoint` is the speed, m/s."""
    gains, angles, speeds = law.gains, measurement.wheel_angles, measurement.wheel_speeds
    tilt, tilt_rate = _estimate_tilt(law, measurement), measurement.rates_flu[1]
    position = law.radius * (0.5 * (angles[0] + angles[1]) + tilt)
    speed = law.radius * (0.5 * (speeds[0] + speeds[1]) + tilt_rate)
    law.speed += law.filter_fractions[1] * (speed - law.speed)
    error = clamp_magnitude(position - law.reference_position, gains.max_position_error)
    error *= law.is_started
    law.reference_position = position - error + law.period * setpoint
    acceleration, law.reference_speed = (setpoint - law.reference_speed) / law.period, setpoint
    law.integral = clamp_magnitude(law.integral + law.period * gains.integral * error, 1.0)

    effort = gains.tilt * (tilt - gains.lean_feedforward * acceleration)
    effort += gains.tilt_rate * tilt_rate + gains.position * error + law.integral
    effort += gains.speed * (law.speed - setpoint) + gains.speed_feedforward * setpoint
    law.effort += law.filter_fractions[2] * (clamp_magnitude(effort, gains.max_effort) - law.effort)
    if law.commands_speed:
        speed = law.commanded_speed + GRAVITY * law.effort * law.period
        law.commanded_speed = clamp_magnitude(speed, 1.0 / law.output_per_speed)
        lead = GRAVITY * law.effort * gains.compensation
        return law.output_per_speed * (law.commanded_speed + lead)
    compensation = clamp_magnitude(law.effort, gains.compensation)
    return law.effort + compensation + law.output_per_speed * law.speed


@jit_inline
def _step_steering(law: StateFeedback, turn_rate: float, setpoint: float) -> float:
    """Return half of the right output minus the left one, from a PI loop on the turn rate."""
    max_change = _MAX_TURN_ACCELERATION * law.period
    law.reference_turn_rate += clamp_magnitude(setpoint - law.reference_turn_rate, max_change)
    error = law.reference_turn_rate - turn_rate
    law.heading_error = clamp_magnitude(law.heading_error + law.period * error, _MAX_HEADING_ERROR)
    feedforward = law.output_per_speed * law.half_track * law.reference_turn_rate
    return feedforward + law.gains.turn_rate * error + law.gains.heading * law.heading_error


@jit
def step_state_feedback(
    law: StateFeedback, measurement: BalancerMeasurement, setpoint: BalancerReference, _dt: float
) -> BalancerCommand:
    """Return the command in the unit of the draw's `robot.drive`. Balance has priority."""
    if not law.is_started:
        bandwidths = (law.gains.tilt_filter, law.gains.speed_filter, law.gains.output_filter)
        for index in range(3):
            law.filter_fractions[index] = -math.expm1(-bandwidths[index] * law.period)
    output = clamp_magnitude(_step_balance(law, measurement, setpoint.speed), law.max_output)
    steering = _step_steering(law, measurement.rates_flu[2], setpoint.turn_rate)
    steering = clamp_magnitude(steering, law.max_output - abs(output))
    law.is_started = True
    return BalancerCommand(
        law.full_scale * (output - steering), law.full_scale * (output + steering)
    )
