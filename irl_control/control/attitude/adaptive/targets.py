"""Selects what each channel of the default law tracks at the end of the delay.

- Roll and pitch track the reference. The third channel tracks the heading's reference, or the yaw
  rate of a coordinated turn, r = (g / V) sin φ cos θ. If the elevator cannot hold the pitch in a
  turn, that rate is reduced: the aircraft slips towards the low wing, and the fuselage adds lift.
- In an upset the Euler angles are useless, so the channels are the body rates. The aircraft rolls
  towards the setpoint, and pitches by q ∝ cos φ (θ_d - θ): it pushes while inverted, is unloaded at
  90° of bank, and pulls once the lift points up.
"""

import math
from typing import TYPE_CHECKING

from irl_control.arithmetic import GRAVITY, clamp, clamp_magnitude, store_values, to_vector
from irl_control.control.attitude.adaptive.delay_acquisition import get_test_axis
from irl_control.control.attitude.adaptive.envelope import compute_min_pitch
from irl_control.control.attitude.adaptive.model import DELAY
from irl_control.control.attitude.adaptive.planner import compute_errors
from irl_control.control.attitude.adaptive.prediction import (
    select_body_channel,
    select_euler_channels,
)
from irl_control.control.attitude.adaptive.rudder_roll import (
    compute_yaw_rate_offset,
    is_rudder_rolling,
)
from irl_control.control.attitude.flight import PITCH, ROLL, YAW
from irl_control.control.attitude.reference import predict_reference, settle_reference
from irl_control.control.filters import compute_third_order_jerk
from irl_control.control.status import ENVELOPE_LIMITED, UPSET
from irl_control.jit import jit, jit_inline
from irl_control.rotations import wrap_angle

if TYPE_CHECKING:
    from irl_control.control.attitude.adaptive.state import SelfTuningState
    from irl_control.control.attitude.state import AttitudeRecord

# An upset begins this far beyond `max_roll` or `max_pitch`, and ends within them. Lower limits than
# their defaults do not make it begin sooner.
UPSET_MARGIN = 0.15  # rad
MIN_UPSET_ROLL, MIN_UPSET_PITCH = 1.25, 0.9  # rad
MAX_SLIP_FRACTION = 0.2  # of a turn's yaw rate; about 8° of sideslip in a steady, steep turn


@jit
def select_targets(law: "SelfTuningState", record: "AttitudeRecord", dt: float) -> None:
    """Set the channels of `law.prediction`, and their targets in `law.plan`."""
    flight, settings, prediction, plan = record.flight, record.settings, law.prediction, law.plan
    roll, pitch, _ = to_vector(prediction.attitude)
    margin = 0.0 if law.is_upset else UPSET_MARGIN
    is_upset = abs(roll) > max(settings.max_roll, MIN_UPSET_ROLL) + margin
    is_upset |= abs(pitch) > max(settings.max_pitch, MIN_UPSET_PITCH) + margin
    is_rudder_used = is_rudder_rolling(law.rudder_roll, flight)
    has_heading = flight.is_yaw_held and not (is_upset or is_rudder_used)
    plan.is_started &= is_upset == law.is_upset and has_heading == plan.has_angle[YAW]
    law.is_upset = is_upset
    store_values(plan.has_angle, (not is_upset, not is_upset, has_heading))
    if is_upset:
        flight.law_status |= UPSET
        _select_upset_targets(law, record)
    else:
        select_euler_channels(prediction)
        # A gyro that lags the attitude is part of the identified delay, and not of the command's.
        horizon = record.weights.servo[DELAY] + min(record.weights.attitude_lag[0], 0.0)
        for axis in range(3 if has_heading else 2):
            bandwidth = settings.reference_bandwidth
            offset, rate, acceleration = predict_reference(flight, axis, bandwidth, horizon)
            jerk = compute_third_order_jerk(offset, rate, acceleration, bandwidth)
            angle = flight.setpoint[axis] + offset
            if axis == get_test_axis(flight) and not law.rudder_roll.is_aileron_ineffective:
                angle += law.delay_acquisition.test_offset
            store_values(plan.target[axis], (angle, rate, acceleration, jerk))
        min_pitch = compute_min_pitch(settings, flight)
        if plan.target[PITCH, 0] < min_pitch:
            store_values(plan.target[PITCH], (min_pitch, 0.0, 0.0, 0.0))
            flight.law_status |= ENVELOPE_LIMITED
    if not has_heading:
        _select_turn_target(law, record, is_rudder_used, dt)


@jit_inline
def _select_upset_targets(law: "SelfTuningState", record: "AttitudeRecord") -> None:
    flight, prediction, max_rate = record.flight, law.prediction, 2.0 * record.settings.max_rate
    roll, pitch, _ = to_vector(prediction.attitude)
    gain = record.settings.reference_bandwidth
    # Within 15° of the vertical any bank is as good as another, and pulling leads out of it.
    bank_weight = min(2.0 * math.cos(pitch), 1.0)
    roll_error = wrap_angle(flight.setpoint[ROLL] - roll)
    roll_rate = bank_weight * clamp_magnitude(gain * roll_error, max_rate)
    pitch_rate = clamp_magnitude(gain * (flight.setpoint[PITCH] - pitch), max_rate) * math.cos(roll)
    if bank_weight < 0.5:
        pitch_rate = max_rate
    pitch_rate = clamp(pitch_rate, (law.envelope.min_pitch_rate, law.envelope.max_pitch_rate))
    for axis, rate in ((ROLL, roll_rate), (PITCH, pitch_rate)):
        select_body_channel(prediction, axis)
        store_values(law.plan.target[axis], (0.0, rate, 0.0, 0.0))
        settle_reference(flight, axis)


@jit_inline
def _select_turn_target(
    law: "SelfTuningState", record: "AttitudeRecord", is_rudder_used: bool, dt: float
) -> None:
    flight, prediction, plan = record.flight, law.prediction, law.plan
    select_body_channel(prediction, YAW)
    _, sine, cosine = to_vector(prediction.down_frd)  # of the roll, times cos pitch
    roll_motion, turn_gain = prediction.channel_motion[ROLL], GRAVITY / flight.airspeed
    roll_rate, roll_acceleration, offset = roll_motion[1], roll_motion[2], 0.0
    if is_rudder_used:
        errors = compute_errors(roll_motion, plan.target[ROLL], 1)
        if law.is_upset:
            errors = (wrap_angle(prediction.attitude[ROLL] - flight.setpoint[ROLL]), roll_rate, 0.0)
        offset = compute_yaw_rate_offset(
            law.rudder_roll,
            record.weights,
            record.settings,
            flight,
            errors,
            plan.target[ROLL, 2],
            dt,
        )
    elif not (law.is_upset or law.envelope.elevator_reduction) and plan.is_started:
        deficit = max(plan.target[PITCH, 0] - plan.motion[PITCH, 0], 0.0)
        gain = record.settings.reference_bandwidth
        offset = -sine * min(gain * deficit, MAX_SLIP_FRACTION * turn_gain)
    jerk = turn_gain * (cosine * roll_acceleration - sine * roll_rate**2)
    rate, acceleration = turn_gain * sine + offset, turn_gain * cosine * roll_rate
    store_values(plan.target[YAW], (0.0, rate, acceleration, jerk))
