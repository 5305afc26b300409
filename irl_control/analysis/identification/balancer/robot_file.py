"""Builds a vehicle file whose robot has the fitted equations of motion.

Let M be the mass with the wheels' spin, S = Σ m z and I the body's moments about the axle, J each
rotor's inertia, r the wheels' radius and k the torque per unit of command. Then:

    lean_gain r = g S / (M r + S)              height_ratio r = (I + S r) / (M r + S)
    2 k gravity = (M r² + 2 J) lean_gain       2 k inertia = (M r² + 2 J) height_ratio - S r + 2 J

These give M, S, I and J in proportion to k, which is 1 for a torque command.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from irl_control.arithmetic import GRAVITY
from irl_control.plants.balancer.tables import CONDITIONS, VEHICLE

_MASS_PER_WIDTH_CUBED = 200.0  # kg/m³, as the shipped robots have
_WHEEL_MASS_FRACTION = 0.04  # of M, for each wheel, which is a solid disc
_MIN_GYRATION_RATIO = 0.2  # the body's radius of gyration over the height of its centre of mass
_MIN_ROTOR_FRACTION = 1e-4  # of M r²
_SPEED_DRIVE_THRUST_RATIO = 3.0  # thrust / weight; the tyres slip first
_SPEED_LOOP_BANDWIDTH = 100.0  # Hz: stiff, since the fitted latency includes the real loop's
_TOP_SPEED_RATIO = 3.0  # of a torque drive's rim speed to √(g height), as the Upkie has
_MIN_BACK_EMF_FRACTION = 0.2  # of the full command, lost at that speed, for a voltage drive
_SIGNIFICANT_DIGIT_COUNT = 4


class RobotFacts(NamedTuple):
    """What the equations do not contain."""

    drive: str  # `robot.drive`
    radius: float  # m
    separation: float  # m
    command_limit: float  # in the unit of `drive`


def create_robot_file(
    values: dict[str, float], facts: RobotFacts, notes: list[str]
) -> dict[str, Any]:
    """Return the keys of a vehicle file, and append its assumptions to `notes`.

    `values` has the coefficients of equations.py, with 0 for a loss that is not significant.
    """
    radius, limit = facts.radius, facts.command_limit
    height = values["height_ratio"] * radius
    lean_fraction = min(values["lean_gain"] * radius / GRAVITY, 0.99)
    moment_ratio = lean_fraction / (1.0 - lean_fraction)  # S / (M r)
    mass = _MASS_PER_WIDTH_CUBED * max(facts.separation, 2.0 * radius) ** 3
    file: dict[str, Any] = {"wheel.radius": radius, "wheel.separation": facts.separation}
    if facts.drive == "velocity":
        rotor_inertia, torque_gain = _MIN_ROTOR_FRACTION * mass * radius**2, math.nan
        file |= {
            "motor.drive": "velocity",
            "motor.max_torque": 0.5 * _SPEED_DRIVE_THRUST_RATIO * mass * GRAVITY * radius,
            "motor.no_load_speed": limit,
            "motor.speed_bandwidth_hz": _SPEED_LOOP_BANDWIDTH,
        }
        notes.append(
            "Speed commands show neither the mass nor the motors' torque. The file's are typical "
            "of this size, and serve only the simulator: the controller does not use them."
        )
    else:
        rolling_inertia, rotor_inertia = _solve_inertias(values, moment_ratio)
        torque_gain = 1.0 if facts.drive == "torque" else mass * radius**2 / rolling_inertia
        mass, rotor_inertia = torque_gain * rolling_inertia / radius**2, torque_gain * rotor_inertia
        file |= _describe_motors(values, facts, torque_gain, notes)
    moment = moment_ratio * mass * radius
    axle_inertia = height * (mass * radius + moment) - moment * radius
    axle_inertia = max(axle_inertia, (1.0 + _MIN_GYRATION_RATIO**2) * moment**2 / mass)
    # The body's own inertia, I - S² / body_mass, must stay positive.
    wheel_mass = min(_WHEEL_MASS_FRACTION * mass, (mass - moment**2 / axle_inertia) / 6.0)
    body_mass, wheel_inertia = mass - 3.0 * wheel_mass, 0.5 * wheel_mass * radius**2
    pitch_inertia = axle_inertia - moment**2 / body_mass
    yaw_inertia = body_mass * (0.8 * facts.separation) ** 2 / 12.0  # of the simulator's box
    if "turn_inertia" in values:
        track_ratio = 0.5 * facts.separation / radius
        spin_inertia = (wheel_inertia + rotor_inertia) * track_ratio
        total = 2.0 * track_ratio * (torque_gain * values["turn_inertia"] - spin_inertia)
        wheel_pair_inertia = wheel_inertia + 0.5 * wheel_mass * facts.separation**2
        yaw_inertia = max(total - wheel_pair_inertia, 0.1 * yaw_inertia)
    file |= {
        "body.mass": body_mass,
        "body.com_height": moment / body_mass,
        "body.inertia": [max(pitch_inertia, yaw_inertia), pitch_inertia, yaw_inertia],
        "wheel.mass": wheel_mass,
        "motor.rotor_inertia": rotor_inertia,
        "delay": values["latency"] - values["servo_lag"],
        "motor.lag": values["servo_lag"],
        "mass_offset_deg": -math.degrees(values["balance_point"]),
    }
    if "mode_frequency" in values:
        file["mode.frequency_hz"] = values["mode_frequency"]
    notes.append(
        "The file's masses and inertias reproduce the estimates. How they are split between body, "
        "wheels and rotors is assumed, and so are the roll inertia and the encoders' resolution."
    )
    return _nest_values({name: _limit_value(name, value) for name, value in file.items()})


def _solve_inertias(values: dict[str, float], moment_ratio: float) -> tuple[float, float]:
    """Return M r² / k and J / k. Where `gravity` allows no rotor, `inertia` alone is matched."""
    height_ratio, inertia = values["height_ratio"], values["inertia"]
    total = 2.0 * values["gravity"] / values["lean_gain"]  # (M r² + 2 J) / k
    rolling_inertia = (total * (1.0 + height_ratio) - 2.0 * inertia) / (1.0 + moment_ratio)
    if not 0.0 < rolling_inertia < total:
        total = rolling_inertia = (
            2.0 * inertia / max(height_ratio - moment_ratio, 0.01 * height_ratio)
        )
    return rolling_inertia, max(0.5 * (total - rolling_inertia), _MIN_ROTOR_FRACTION * total)


def _describe_motors(
    values: dict[str, float], facts: RobotFacts, torque_gain: float, notes: list[str]
) -> dict[str, Any]:
    limit = facts.command_limit
    top_speed = _TOP_SPEED_RATIO * math.sqrt(
        GRAVITY * (1.0 + values["height_ratio"]) / facts.radius
    )
    motors: dict[str, Any] = {
        "motor.drive": facts.drive,
        "motor.max_torque": torque_gain * limit,
        "motor.no_load_speed": top_speed,
        "motor.coupled_rotor": True,
        "motor.friction": values["friction"] / limit,
        "motor.dead_band": values["dead_band"] / limit,
        "motor.backlash_deg": math.degrees(values["backlash"]),
    }
    if facts.drive == "voltage":
        notes.append(
            "Voltage commands show only torque / mass. The file's mass is typical of this size, "
            "and its motor.max_torque follows from that; the controller uses neither."
        )
    if values["damping"] * top_speed > _MIN_BACK_EMF_FRACTION * limit:
        motors |= {"motor.drive": "voltage", "motor.no_load_speed": limit / values["damping"]}
        if facts.drive == "torque":
            notes.append(
                "The torque falls with the wheels' speed, as it does under a voltage command. So "
                f"the file has motor.drive: voltage, whose full command is the same {limit:g}."
            )
    else:
        notes.append("The run does not show the top speed, so motor.no_load_speed is assumed.")
    return motors | ({"motor.max_voltage": limit} if motors["motor.drive"] == "voltage" else {})


def _limit_value(name: str, value: Any) -> Any:
    """Return `value` rounded, and a condition also within its range."""
    if isinstance(value, str | bool):
        return value
    if isinstance(value, list):
        return [_limit_value(name, item) for item in value]
    if name not in VEHICLE:
        value = np.clip(value, *CONDITIONS[name].range)
    return float(f"{value:.{_SIGNIFICANT_DIGIT_COUNT}g}")


def _nest_values(values: dict[str, Any]) -> dict[str, Any]:
    nested: dict[str, Any] = {}
    for name, value in values.items():
        group, _, key = name.rpartition(".")
        (nested.setdefault(group, {}) if group else nested)[key] = value
    return nested
