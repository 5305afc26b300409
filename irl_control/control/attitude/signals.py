"""The internal signals that the attitude controller logs at every step."""

from irl_control.jit import jit_inline
from irl_control.records import Record
from irl_control.signals import Vector


class AttitudeSignals(Record):
    """Each field is a column of the trace."""

    # The measured Euler angles, rad.
    roll: float
    pitch: float
    yaw: float
    # The setpoint after the failsafes, the signal generator and the limits, rad.
    target_roll: float
    target_pitch: float
    target_yaw: float
    # The output of the setpoint filter, rad.
    reference_roll: float
    reference_pitch: float
    reference_yaw: float
    airspeed: float  # m/s
    # Measured minus desired rates, rad/s.
    rate_error_x: float
    rate_error_y: float
    rate_error_z: float
    value: float  # of the critic
    bellman_error: float
    weight_norm: float  # of the paper's critic, or of the identified derivatives
    servo_lag: float  # s, identified
    servo_delay: float  # s, identified
    roll_effectiveness: float  # identified over nominal
    pitch_effectiveness: float  # identified over nominal
    # The lowest of the three axes, by the default law's model; 0 under any other law.
    gain_margin: float  # a ratio
    delay_margin: float  # s


@jit_inline
def write_rate_errors(signals: AttitudeSignals, rate_errors: Vector) -> None:
    """Store a law's rate errors, rad/s."""
    signals.rate_error_x, signals.rate_error_y, signals.rate_error_z = rate_errors
