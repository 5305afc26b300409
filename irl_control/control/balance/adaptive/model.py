"""What the default profile learns about a robot, and the prior from its dimensions.

With u the command as a fraction of full scale, `delay` after it was sent, w the wheels' rim speed
relative to the body, and the rigid tilt θ:

    u = gravity θ - inertia θ'' + back_emf w + friction sgn(w) + dead_band sgn(u) + load
    mode_compliance tilt'' + tilt = θ                      (the IMU sits on a structural mode)
    (position + height θ)'' = lean_acceleration θ + drift  (momentum about the ground contact)
"""

import numpy as np

from irl_control.arithmetic import GRAVITY
from irl_control.configuration.parameters import Parameter, Values
from irl_control.control.balance.wheel_command import MAX_RIM_ACCELERATION
from irl_control.jit import jit_inline
from irl_control.records import Record

MODEL_PARAMETERS = (
    Parameter("model.learn_response", True, "Learn the tilt's response, the delay and the mode."),
    Parameter("model.learn_geometry", True, "Learn how tilt moves the robot, and the backlash."),
)


class RobotModel(Record):
    """The learned model. Its field names are keys of a weights file."""

    inertia: float  # s²/rad
    gravity: float  # 1/rad
    back_emf: float  # s/m, with viscous friction
    delay: float  # s, from a command to the sample that shows it
    mode_compliance: float  # s², 1 / (the mode's angular frequency)²; 0 is rigid
    height: float  # m, of the point that torque does not move at first
    lean_acceleration: float  # m/s² for each radian
    backlash: float  # rad, half of the total
    turn_inertia_ratio: float  # command per rim acceleration when turning, over that when tilting
    uncertainty: float  # 1 for the prior, decaying to 0


MODEL_RANGES = {
    "inertia": (5e-5, 0.5),
    "gravity": (0.0, 10.0),
    "back_emf": (0.0, 5.0),
    "delay": (0.0, 0.06),
    "mode_compliance": (0.0, 0.003),
    "height": (0.01, 3.0),
    "lean_acceleration": (1.0, GRAVITY),
    "backlash": (0.0, 0.2),
    "turn_inertia_ratio": (0.3, 6.0),
    "uncertainty": (0.0, 1.0),
}
(
    INERTIA_RANGE, GRAVITY_RANGE, BACK_EMF_RANGE, DELAY_RANGE,
    MODE_COMPLIANCE_RANGE, HEIGHT_RANGE, LEAN_RANGE, BACKLASH_RANGE, TURN_INERTIA_RANGE, _,
) = MODEL_RANGES.values()  # fmt: skip

# The prior is near the geometric mean of the shipped robots and of the NXTway-GS.
INITIAL_HEIGHT_RATIO = 0.94  # of the wheel separation
INITIAL_RIM_ACCELERATION = 47.0  # m/s² at full command, of a robot of REFERENCE_SEPARATION
REFERENCE_SEPARATION = 0.3  # m
MIN_SEPARATION_RATIO = 2.7  # of the radius, as the Balboa has; a narrower robot is no smaller
SIZE_EXPONENT = 0.92  # smaller robots have more torque to spare
INITIAL_INSTABILITY = 4.4  # `gravity / inertia`, over its value on locked wheels
INITIAL_DELAY = 0.012  # s
INITIAL_NO_LOAD_SPEED = 1.1  # m/s at the rim, of a voltage drive
TYPICAL_RADIUS_WEIGHT = 1.45  # about `height` over the height of the centre of mass


@jit_inline
def compute_typical_lean(height: float, radius: float) -> float:
    """Return `lean_acceleration`, m/s², of a typical robot of `height` and wheel `radius`, m."""
    return GRAVITY * height / (height + TYPICAL_RADIUS_WEIGHT * radius)


@jit_inline
def compute_typical_lean_slope(height: float, radius: float) -> float:
    """Return the derivative of `compute_typical_lean` in `height`, 1/s²."""
    lean_acceleration = compute_typical_lean(height, radius)
    return lean_acceleration * (1.0 - lean_acceleration / GRAVITY) / height


def create_initial_model(values: Values) -> tuple[float, ...]:
    """Return the fields of a `RobotModel` from the parameters `robot.*`."""
    radius, drive = values["robot.wheel_radius"], values["robot.drive"]
    separation = max(values["robot.wheel_separation"], MIN_SEPARATION_RATIO * radius)
    height = float(np.clip(INITIAL_HEIGHT_RATIO * separation, *HEIGHT_RANGE))
    lean_acceleration = compute_typical_lean(height, radius)
    is_velocity_drive = drive == "velocity"
    rim_acceleration = (
        INITIAL_RIM_ACCELERATION * (REFERENCE_SEPARATION / separation) ** SIZE_EXPONENT
    )
    inertia = (height + radius) / (MAX_RIM_ACCELERATION if is_velocity_drive else rim_acceleration)
    instability = 1.0 if is_velocity_drive else INITIAL_INSTABILITY
    model = dict.fromkeys(MODEL_RANGES, 0.0) | {
        "inertia": inertia,
        "gravity": instability * inertia * lean_acceleration / (height + radius),
        "back_emf": 1.0 / INITIAL_NO_LOAD_SPEED if drive == "voltage" else 0.0,
        "delay": INITIAL_DELAY,
        "height": height,
        "lean_acceleration": lean_acceleration,
        "turn_inertia_ratio": 1.0,
        "uncertainty": 1.0,
    }
    return tuple(float(np.clip(value, *MODEL_RANGES[name])) for name, value in model.items())
