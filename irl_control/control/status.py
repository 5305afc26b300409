"""The status bits that a controller reports at each step. Bags store them."""

from enum import IntFlag

SENSOR_INVALID = 1  # this sample was unusable, and the last command is held
SENSOR_STALE = 2  # no usable sample for `failsafe.sensor_timeout`: the safe output is sent
SETPOINT_STALE = 4  # no usable setpoint: wings level, or stand still
AIRSPEED_INVALID = 8  # negative, frozen, absent, an outlier or implausible
EMERGENCY_STOP = 16
SATURATED = 32
ON_GROUND = 64
FALLEN = 128
PICKED_UP = 256
ROLLED_BACK = 512  # the supervisor has recently lowered the bandwidth or restored weights
LEARNING_PAUSED = 1024
IMU_FROZEN = 2048  # the IMU repeats its values with new stamps
IMU_RATES_IN_DEGREES = 4096  # the rates are about 57 times the orientation's rate of change
IMU_INCONSISTENT = 8192  # the rates and the orientation disagree in another way
IMU_CLOCK_CONFLICT = 16384  # the IMU topic carries stamps from two clocks
ENCODER_FAULT = 32768  # a wheel's encoder has stopped while the wheel turns
OVERSPEED = 65536  # the balancer stayed far above its commanded speed
CONTROL_REVERSED = 131072  # an axis responds against the sign of its actuator's command
AIRSPEED_IMPLAUSIBLE = 262144  # the reading contradicts the throttle and the pitch
LAW_FAULT = 524288  # a user's law raised an exception, or returned no finite command
UPSET = 1048576  # the attitude is far beyond the setpoint's limits, and the law is recovering
ENVELOPE_LIMITED = 2097152  # a limit on load, lift or airspeed overrides the pitch setpoint
AILERON_INEFFECTIVE = 4194304  # full aileron gave no roll, so the rudder assists
BLOCKED = 8388608  # an obstacle stops the balancer, which no longer pushes against it
AIRFRAME_UNKNOWN = 16777216  # no airframe was given, and no piloted flight has identified it yet

# Compiled code uses the plain integers above. This names the bits for everything else.
Status = IntFlag("Status", {k: v for k, v in globals().items() if k.isupper()})  # type: ignore[misc]

# With one of these bits the controller sends the safe output, and an autopilot gets control back.
HANDBACK_MASK = (
    IMU_FROZEN
    | IMU_RATES_IN_DEGREES
    | IMU_INCONSISTENT
    | IMU_CLOCK_CONFLICT
    | CONTROL_REVERSED
    | LAW_FAULT
    | AIRFRAME_UNKNOWN
)


def list_status_names(bits: int) -> list[str]:
    """Return the set bits in words, such as "sensor stale"."""
    return [str(flag.name).lower().replace("_", " ") for flag in Status if bits & flag]
