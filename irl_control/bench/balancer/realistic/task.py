"""The random task: a cold start, a drive out, a turn on the way back, and a push."""

import numpy as np

from irl_control.bench.balancer.realistic.robot import compute_natural_speed
from irl_control.bench.sampling import sample_name, sample_signed
from irl_control.configuration.parameters import Values

DURATION = 14.0  # s
OUTWARD_TIMES, RETURN_TIMES, TURN_TIMES = (3.0, 5.0), (6.0, 8.0), (6.8, 8.3)  # s, start and end
GRASP_TIMES, PUSH_TIME = (9.3, 10.3), 11.0  # s
# Speeds are fractions of `compute_natural_speed`.
SPEED_RATIO_RANGE, PUSH_RATIO_RANGE = (0.2, 0.35), (0.1, 0.2)
MAX_SPEED_FRACTION = 0.35  # of the rim's speed without load; the rest is left for balancing
MAX_SPEED, MAX_ACCELERATION = 1.0, 1.0  # the controller's default `limits.*`, m/s and m/s²
MIN_RAMP_TIME = 0.6  # s from rest to the full speed
TURN_RATE_RANGE = (0.5, 1.5)  # rad/s, of either sign

START_PROBABILITIES = {"free": 0.72, "hold": 0.08, "lift": 0.08, "kickstand": 0.12}
START_TILT_RANGE = (2.0, 6.0)  # °, of either sign
KICKSTAND_RANGE = (10.0, 20.0)  # °, of either sign
RELEASE_TIME_RANGE = (0.5, 2.0)  # s
GRASP_PROBABILITIES = {"none": 0.92, "hold": 0.04, "lift": 0.04}
WALL_PROBABILITY = 0.12
WALL_DISTANCE_RATIO_RANGE = (0.5, 0.9)  # of the outward distance
WALL_HEIGHT_RATIO_RANGE = (0.0, 1.5)  # of `body.com_height`
CROUCH_PROBABILITY, MIN_LEGGED_MASS = 0.25, 2.0  # kg of body, below which no robot has legs
CROUCH_RANGES = {"time": (3.0, 8.0), "height.scale": (0.6, 0.85), "height.ramp_time": (0.5, 2.0)}


def _create_interval(times: tuple[float, float], name: str, values: tuple) -> list[Values]:
    """Return the events that set `name` to each of two `values`, at the start and at the end."""
    return [{"time": time, name: value} for time, value in zip(times, values)]


def sample_task(generator: np.random.Generator, robot: Values) -> Values:
    """Return the conditions and the events of a scenario file, scaled to `robot`."""
    radius, com_height = robot["wheel.radius"], robot["body.com_height"]
    natural_speed = compute_natural_speed(com_height, radius)
    speed = min(
        natural_speed * generator.uniform(*SPEED_RATIO_RANGE),
        MAX_SPEED_FRACTION * radius * robot["motor.no_load_speed"],
        MAX_SPEED,
    )
    turn_rate = sample_signed(generator, TURN_RATE_RANGE)
    events = [
        *_create_interval(OUTWARD_TIMES, "setpoint.speed", (speed, 0.0)),
        *_create_interval(RETURN_TIMES, "setpoint.speed", (-speed, 0.0)),
        *_create_interval(TURN_TIMES, "setpoint.turn_rate", (turn_rate, 0.0)),
        {"time": PUSH_TIME, "push": natural_speed * sample_signed(generator, PUSH_RATIO_RANGE)},
    ]
    task: Values = {
        "duration": DURATION,
        "setpoint.acceleration": min(speed / MIN_RAMP_TIME, MAX_ACCELERATION),
        "start_tilt_deg": sample_signed(generator, START_TILT_RANGE),
        "events": events,
    }
    start = sample_name(generator, START_PROBABILITIES)
    if start == "kickstand":
        task["kickstand_deg"] = sample_signed(generator, KICKSTAND_RANGE)
    elif start != "free":
        task["hand"] = start
        events.append({"time": generator.uniform(*RELEASE_TIME_RANGE), "hand": "none"})
    if (grasp := sample_name(generator, GRASP_PROBABILITIES)) != "none":
        events += _create_interval(GRASP_TIMES, "hand", (grasp, "none"))
    if generator.random() < WALL_PROBABILITY:
        distance = speed * (OUTWARD_TIMES[1] - OUTWARD_TIMES[0])
        task["wall.distance"] = distance * generator.uniform(*WALL_DISTANCE_RATIO_RANGE)
        task["wall.height"] = com_height * generator.uniform(*WALL_HEIGHT_RATIO_RANGE)
    if generator.random() < CROUCH_PROBABILITY and robot["body.mass"] >= MIN_LEGGED_MASS:
        events.append({name: generator.uniform(*limits) for name, limits in CROUCH_RANGES.items()})
    return task
