"""The starting points of the baseline's tuning: LQR designs for the draw's true linear model."""

import itertools
import math

import numpy as np
from scipy.linalg import solve_continuous_are

from irl_control.arithmetic import GRAVITY
from irl_control.bench.balancer.realistic.state_feedback import GAIN_NAMES
from irl_control.bench.case import Case
from irl_control.configuration.parameters import Values
from irl_control.plants.balancer.command import has_speed_command
from irl_control.plants.balancer.linear_model import compute_linear_model
from irl_control.plants.balancer.mass import compute_reflected_inertias

# The LQR minimises tilt² + position_weight (position / height)² + effort_weight (thrust / weight)².
_EFFORT_WEIGHTS, _POSITION_WEIGHTS = (0.1, 0.5, 2.5), (0.05, 0.5)
_FILTER_BANDWIDTHS = ((100.0, 400.0), (25.0, 120.0))  # rad/s, of the speed and the output
_TILT_FILTER_BANDWIDTHS = {"truth": 20.0, "madgwick": 1.0, "none": 0.5}  # rad/s
_TURN_BANDWIDTH = 10.0  # rad/s
_ZERO_RATIO = 0.25  # of a PI loop's zero to its bandwidth
_MIN_RATE_GAIN_TIME = 0.01  # s × the tilt gain; back-EMF can make the optimal rate gain negative
_INITIAL_LEAD = 0.005  # s
_INITIAL_MAX_THRUST = 1.5  # of the weight; a little more than the tyres transmit
_FEEDFORWARD_RATIO = 0.1  # of the speed gain; the feed-forward has only friction to overcome


def _compute_lqr_gains(case: Case, effort_weight: float, position_weight: float) -> np.ndarray:
    """Return the gains on position, tilt, speed and tilt rate, in the unit of the effort."""
    robot = case.vehicle.values
    dynamics, actuation = compute_linear_model(robot, case.scenario.conditions)
    radius = robot["wheel.radius"]
    input_per_effort = GRAVITY / radius if has_speed_command(robot) else robot["motor.max_torque"]
    height = robot["body.com_height"] + radius
    state_cost = np.diag([position_weight / height**2, 1.0, 0.0, 0.0])
    effort_cost = effort_weight * _compute_thrust_per_effort(robot) ** 2
    actuation = input_per_effort * actuation
    riccati = solve_continuous_are(dynamics, actuation[:, None], state_cost, [[effort_cost]])
    gains = -actuation @ riccati / effort_cost
    if robot["motor.drive"] == "voltage":
        gains[2] -= 1.0 / (radius * robot["motor.no_load_speed"])  # the law adds the back-EMF
    return gains


def _compute_thrust_per_effort(robot: Values) -> float:
    """Return the thrust, as a fraction of the weight, at an effort of 1."""
    if has_speed_command(robot):
        return 1.0
    weight = GRAVITY * (robot["body.mass"] + 2.0 * robot["wheel.mass"])
    return 2.0 * robot["motor.max_torque"] / (robot["wheel.radius"] * weight)


def _compute_steering_gains(case: Case) -> dict[str, float]:
    robot = case.vehicle.values
    wheel_speed_per_turn_rate = 0.5 * robot["wheel.separation"] / robot["wheel.radius"]
    output_per_turn_rate = wheel_speed_per_turn_rate / robot["motor.no_load_speed"]
    gain = _ZERO_RATIO * output_per_turn_rate
    if not has_speed_command(robot):
        inertia = compute_reflected_inertias(robot, case.scenario.conditions)[1]
        torque = _TURN_BANDWIDTH * (inertia + robot["motor.rotor_inertia"])
        gain = torque * wheel_speed_per_turn_rate / robot["motor.max_torque"]
    damping = gain + output_per_turn_rate * (robot["motor.drive"] != "torque")
    return {"turn_rate": gain, "heading": _ZERO_RATIO * _TURN_BANDWIDTH * damping}


def create_initial_gains(case: Case) -> np.ndarray:
    """Return a row of `Gains` for each combination of the LQR's weights and the filters."""
    robot, conditions = case.vehicle.values, case.scenario.conditions
    compensation = conditions["motor.dead_band"] + 0.5 * conditions["motor.friction"]
    shared_gains = {
        **_compute_steering_gains(case),
        "lean_feedforward": 1.0 / GRAVITY,
        "max_position_error": robot["body.com_height"] + robot["wheel.radius"],
        "max_effort": _INITIAL_MAX_THRUST / _compute_thrust_per_effort(robot) + 2.0 * compensation,
        "compensation": _INITIAL_LEAD if has_speed_command(robot) else compensation,
        "tilt_filter": _TILT_FILTER_BANDWIDTHS[conditions["imu.orientation"]],
    }
    rows = []
    for weights in itertools.product(_EFFORT_WEIGHTS, _POSITION_WEIGHTS):
        position, tilt, speed, tilt_rate = _compute_lqr_gains(case, *weights)
        position_bandwidth = math.sqrt(GRAVITY * position / tilt)
        for speed_filter, output_filter in _FILTER_BANDWIDTHS:
            gains = shared_gains | {
                "tilt": tilt,
                "tilt_rate": max(tilt_rate, _MIN_RATE_GAIN_TIME * tilt),
                "position": position,
                "speed": speed,
                "integral": _ZERO_RATIO * position_bandwidth * position,
                "speed_feedforward": _FEEDFORWARD_RATIO * speed,
                "speed_filter": speed_filter,
                "output_filter": output_filter,
            }
            rows.append([gains[name] for name in GAIN_NAMES])
    return np.array(rows)
