"""Sorts draws into classes, by what a user can know and what the PID's gains depend on most."""

import math
from bisect import bisect
from itertools import product

from irl_control.bench.aircraft.realistic.flying_qualities import compute_roll_damping_rate
from irl_control.configuration.parameters import Values

# The boundaries divide the draws about equally.
LATENCY_BANDS, LATENCY_BOUNDARIES = ("short", "medium", "long"), (0.075, 0.105)  # s
STRUCTURES = ("rigid", "flexible")
AGILITY_BANDS, AGILITY_BOUNDARIES = ("slow", "fast"), (19.0,)  # 1/s of roll damping
TYPICAL_ROLL_DAMPING = 0.45  # -roll.roll_rate, which a user does not know

CLASS_NAMES = tuple(map("_".join, product(LATENCY_BANDS, STRUCTURES, AGILITY_BANDS)))


def compute_latency(conditions: Values) -> float:
    """Return the rate loop's total lag at low frequency, s: link, holds, servo and gyro filter."""
    hold_delay = 0.5 / conditions["rate"] + 0.5 / conditions["servo.pwm_rate"]
    filter_delay = math.sqrt(2.0) / (math.tau * conditions["imu.gyro_cutoff_hz"])
    return conditions["delay"] + hold_delay + conditions["servo.lag"] + filter_delay


def classify_draw(airframe: Values, conditions: Values, user_parameters: Values) -> str:
    """Return one of `CLASS_NAMES`. The agility comes from the user's estimate of the inertia."""
    estimated_airframe = airframe | {"inertia": user_parameters["airframe.inertia"]}
    damping_rate = compute_roll_damping_rate(estimated_airframe, TYPICAL_ROLL_DAMPING)
    latency = LATENCY_BANDS[bisect(LATENCY_BOUNDARIES, compute_latency(conditions))]
    structure = STRUCTURES[any(conditions["mode.frequency_hz"])]
    return f"{latency}_{structure}_{AGILITY_BANDS[bisect(AGILITY_BOUNDARIES, damping_rate)]}"
