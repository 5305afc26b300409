"""The robot's mass distribution, in the form that the equations of motion use."""

import math
from collections.abc import Mapping
from typing import Any

from irl_control.arithmetic import Pair
from irl_control.configuration.parameters import Values
from irl_control.records import Record


class MassProperties(Record):
    """About the middle of the axle, in FLU axes. It includes the payload.

    It omits the wheels' spin, and the pitch inertia of a flexible part.
    """

    total: float  # kg
    moment_x: float  # Σ m x, kg m
    moment_z: float  # Σ m z
    inertia_xx: float  # kg m²
    inertia_yy: float
    inertia_zz: float
    inertia_xz: float  # Σ m x z
    second_moment_x: float  # Σ m x² of the body's centre of mass and the payload
    second_moment_z: float  # Σ m z²


def compute_body_com(vehicle: Values, conditions: Mapping[str, Any]) -> tuple[float, float]:
    """Return x and z of the body's centre of mass without the payload, m."""
    height, offset = vehicle["body.com_height"], math.radians(conditions["mass_offset_deg"])
    return height * math.sin(offset), height * math.cos(offset)


def compute_payload(vehicle: Values, conditions: Mapping[str, Any]) -> tuple[float, float, float]:
    """Return the payload's mass (kg), and its x and z in the body frame (m)."""
    x, z = (vehicle["body.com_height"] * ratio for ratio in conditions["payload.position"])
    return conditions["payload.fraction"] * vehicle["body.mass"], x, z


def compute_mode_inertia(vehicle: Values, conditions: Mapping[str, Any]) -> float:
    """Return the pitch inertia of the body's flexible part, kg m²; 0 if the body is rigid."""
    fraction = conditions["mode.inertia_fraction"] if conditions["mode.frequency_hz"] else 0.0
    return fraction * vehicle["body.inertia"][1]


def compute_mass_properties(vehicle: Values, conditions: Mapping[str, Any]) -> tuple[float, ...]:
    """Return the fields of `MassProperties`, in order."""
    point_masses = (
        (vehicle["body.mass"], *compute_body_com(vehicle, conditions)),
        compute_payload(vehicle, conditions),
    )
    second_moment_x = sum(mass * x * x for mass, x, _ in point_masses)
    second_moment_z = sum(mass * z * z for mass, _, z in point_masses)
    # Two discs, each with half its spin inertia about a diameter.
    wheel_pair_inertia = (
        vehicle["wheel.inertia"] + 0.5 * vehicle["wheel.mass"] * vehicle["wheel.separation"] ** 2
    )
    roll_inertia, pitch_inertia, yaw_inertia = vehicle["body.inertia"]
    pitch_inertia -= compute_mode_inertia(vehicle, conditions)
    return (
        sum(mass for mass, _, _ in point_masses) + 2.0 * vehicle["wheel.mass"],
        sum(mass * x for mass, x, _ in point_masses),
        sum(mass * z for mass, _, z in point_masses),
        roll_inertia + wheel_pair_inertia + second_moment_z,
        pitch_inertia + second_moment_x + second_moment_z,
        yaw_inertia + wheel_pair_inertia + second_moment_x,
        sum(mass * x * z for mass, x, z in point_masses),
        second_moment_x,
        second_moment_z,
    )


def compute_reflected_inertias(vehicle: Values, conditions: Mapping[str, Any]) -> Pair:
    """Return the upright robot's inertia at one motor as it drives and as it turns, kg m²."""
    mass, _, moment_z, _, inertia_yy, inertia_zz, *_ = compute_mass_properties(vehicle, conditions)
    radius, wheel_inertia = vehicle["wheel.radius"], vehicle["wheel.inertia"]
    # The planar mass matrix is [[rolling_inertia, coupling], [coupling, inertia_yy]].
    rolling_inertia = mass * radius**2 + 2.0 * wheel_inertia
    coupling = moment_z * radius
    determinant = rolling_inertia * inertia_yy - coupling**2
    driving_inertia = 0.5 * determinant / (rolling_inertia + inertia_yy + 2.0 * coupling)
    turning_inertia = wheel_inertia + 2.0 * inertia_zz * (radius / vehicle["wheel.separation"]) ** 2
    return driving_inertia, turning_inertia


def compute_min_joint_inertia(vehicle: Values, conditions: Mapping[str, Any]) -> float:
    """Return the inertia at one motor while both wheels spin freely, kg m²."""
    pitch_inertia = vehicle["body.inertia"][1] - compute_mode_inertia(vehicle, conditions)
    return 1.0 / (1.0 / vehicle["wheel.inertia"] + 2.0 / pitch_inertia)
