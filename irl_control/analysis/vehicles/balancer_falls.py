"""The causes of a fall that only a balancer has: reversed wheels, a push, and wheel slip."""

import math

import numpy as np

from irl_control.analysis.run import Run
from irl_control.analysis.timeline import find_true_ranges
from irl_control.arithmetic import GRAVITY

IMPULSE_TIME = 0.06  # s in which a push or a collision acts
MIN_PUSH_RATE = 1.0  # rad/s that it adds to the tilt rate
MAX_CALM_RATIO, CALM_TIME = 0.4, 0.3  # of that, which the rate changes by in the time before it, s
MAX_PUSH_AGE = 2.0  # s before the fall
MAX_TORQUE_DELAY = 0.04  # s from a command to its effect
SLIP_TIME = 0.1  # s
MIN_SLIP_SPEED = 0.5  # m/s
MAX_TILT = math.radians(35.0)  # beyond it the robot is falling, and unloads its wheels
# An unpowered uniform rod on massless wheels accelerates them backward at 3 g tan θ.
MAX_PASSIVE_RATIO = 3.0


def list_balancer_causes(run: Run, rows: slice, command: np.ndarray) -> list[str]:
    """Return the cause that `rows` show, if any. `command` is the mean of both wheels'."""
    time, tilt, rate = (run.signals[name][rows] for name in ("time", "tilt", "rate_y"))
    earlier = np.searchsorted(time, time - SLIP_TIME)
    direction = np.sign(tilt) * (np.abs(tilt) < MAX_TILT)

    def compute_gain(values: np.ndarray) -> np.ndarray:
        """Return the change of `values` over `SLIP_TIME`, in the direction of the tilt."""
        return direction * (values - values[earlier])

    intervals = run.recorded_intervals[rows]
    rim_gain = compute_gain(_compute_rim_speed(run)[rows])
    gravity_gain = compute_gain(np.nancumsum(GRAVITY * np.tan(tilt) * intervals))
    # With traction, l d²θ/dt² = g sin θ - a cos θ. So an acceleration a of the rims beyond g tan θ
    # must decelerate the tilt, whatever the pendulum's length l.
    is_slipping = (rim_gain - gravity_gain >= MIN_SLIP_SPEED) & (compute_gain(rate) >= 0.0)
    is_reversed = -rim_gain - MAX_PASSIVE_RATIO * np.abs(gravity_gain) >= MIN_SLIP_SPEED
    is_reversed &= compute_gain(np.nancumsum(command[rows] * intervals)) > 0.0
    push_row = _find_push(time, rate, command[rows])
    if is_reversed.any() and not (rim_gain[np.argmax(is_reversed) :] >= MIN_SLIP_SPEED).any():
        return [
            f"The wheels accelerated against their commands at {time[is_reversed][0]:.1f} s "
            "(control reversed). Check each motor's direction, as docs/hardware.md describes."
        ]
    if push_row is not None:
        return [
            f"A push, a collision or a sudden load at {time[push_row]:.1f} s made the tilt rate "
            "jump, and the robot did not recover."
        ]
    if is_slipping.any():
        return [
            f"The wheels slipped at {time[is_slipping][0]:.1f} s: they sped up, and the body did "
            "not react. Check the tyres and the ground, or lower limits.acceleration."
        ]
    return []


def _compute_rim_speed(run: Run) -> np.ndarray:
    """Return the wheels' mean speed at the rim, m/s, or NaN. The odometry's has slip removed."""
    left, right = (run.signals.get(f"{side}_speed", np.nan) for side in ("left", "right"))
    radius = run.parameters.get("robot.wheel_radius") or np.nan
    return radius * (0.5 * (left + right) + run.signals["rate_y"])


def _find_push(time: np.ndarray, rate: np.ndarray, command: np.ndarray) -> int | None:
    """Return the last row at which a calm tilt rate jumped, unless the command caused that."""
    earlier = np.searchsorted(time, time - IMPULSE_TIME)
    jumps = rate - rate[earlier]
    is_jump = (np.abs(jumps) >= MIN_PUSH_RATE) & (time >= time[-1] - MAX_PUSH_AGE)
    for row in find_true_ranges(is_jump)[::-1, 0].tolist():
        calm = slice(*np.searchsorted(time, time[earlier[row]] - [CALM_TIME, MAX_TORQUE_DELAY]))
        if calm.start < calm.stop and np.ptp(rate[calm]) <= MAX_CALM_RATIO * abs(jumps[row]):
            # Forward torque tilts the body backward. So the feedback to a push has the sign of
            # the jump, and a torque that caused the jump has the other.
            feedback = np.sign(jumps[row]) * (command[calm.stop : row + 1] - command[calm].mean())
            if not -feedback.min() > MAX_CALM_RATIO * feedback.max():
                return row
    return None
