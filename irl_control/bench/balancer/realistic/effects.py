"""The groups of draws for which the suite reports its figures."""

import bisect

from irl_control.bench.balancer.realistic.robot import COARSE_ENCODER_RANGE
from irl_control.bench.case import Case
from irl_control.configuration.parameters import Values

MASS_CLASSES = ("under_1_kg", "1_to_8_kg", "over_8_kg")
_MASS_BOUNDS = (1.0, 8.0)  # kg; they split the log-uniform range into about equal parts
_IMU_NAMES = {"truth": "fused IMU", "madgwick": "Madgwick IMU", "none": "raw IMU"}
EFFECT_NAMES = (
    *("torque", "voltage", "undeclared voltage", "velocity", "stepper"),
    *_IMU_NAMES.values(),
    *("mode", "crouch", "coarse encoder", "slow joint states", "source bursts", "arrival bursts"),
    *("wall", "held", "lifted", "kickstand"),
)


def classify_mass(robot: Values) -> str:
    """Return the robot's entry of `MASS_CLASSES`."""
    return MASS_CLASSES[bisect.bisect(_MASS_BOUNDS, robot["body.mass"] + 2.0 * robot["wheel.mass"])]


def list_effects(case: Case) -> list[str]:
    """Return those of `EFFECT_NAMES` that the draw has."""
    robot, conditions = case.vehicle.values, case.scenario.conditions
    changes = [event for _, event in case.scenario.events]
    hands = {values.get("hand") for values in (conditions, *changes)}
    is_present = {
        robot["motor.drive"] if conditions["declared.drive"] else "undeclared voltage": True,
        _IMU_NAMES[conditions["imu.orientation"]]: True,
        "mode": conditions["mode.frequency_hz"],
        "crouch": any("height.scale" in values for values in changes),
        "coarse encoder": robot["encoder_counts"] <= COARSE_ENCODER_RANGE[1],
        "slow joint states": conditions["joint_states.divisor"] > 1,
        f"{conditions['burst.stamps']} bursts": conditions["burst.period"],
        "wall": conditions["wall.distance"],
        "held": "hold" in hands,
        "lifted": "lift" in hands,
        "kickstand": conditions["kickstand_deg"],
    }
    return [name for name in EFFECT_NAMES if is_present.get(name)]
