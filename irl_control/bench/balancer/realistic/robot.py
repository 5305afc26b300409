"""Random robots, whose proportions span those of the shipped ones and of published kits."""

import math
from dataclasses import dataclass

import numpy as np

from irl_control.arithmetic import GRAVITY
from irl_control.bench.sampling import Range, sample_factors, sample_log_uniform, sample_name
from irl_control.configuration.parameters import Values
from irl_control.plants.balancer.plant import BalancerPlant

MASS_RANGE = (0.15, 60.0)  # kg
COM_HEIGHT_RANGE = (0.015, 1.0)  # m
# The shipped robots' wheels are 0.155 to 0.18 m × (mass / kg)^(1/3) apart.
_UNIT_SEPARATION, _MAX_SEPARATION_FACTOR = 0.17, 1.3
# Their centres of mass are 0.3 (balboa) to 1.7 (upkie) × 0.08 m × (mass / kg)^0.45 high.
_UNIT_COM_HEIGHT, _COM_HEIGHT_EXPONENT, _COM_HEIGHT_FACTOR_RANGE = 0.08, 0.45, (0.28, 2.4)
_RADIUS_RATIO_RANGE = (0.16, 0.4)  # of the separation: upkie has 0.16, and balboa 0.37
_WHEEL_MASS_FRACTION_RANGE = (0.025, 0.1)  # of the whole mass, for each wheel
_WHEEL_INERTIA_RATIO_RANGE = (0.5, 0.8)  # of mass × radius²: from a disc to a tyre on spokes
# The standard deviation of the body's mass along x, y and z, as a fraction of the separation.
_EXTENT_RATIO_RANGES = ((0.08, 0.18), (0.2, 0.3), (0.08, 0.2))
_MAST_RATIO_RANGE = (0.4, 0.75)  # adds to that along z, × `com_height`; a uniform rod has 0.58
_IMU_HEIGHT_RATIO_RANGE = (0.0, 2.0)  # of `com_height`: from the axle to the top
_SPEED_BANDWIDTH_RANGE = (10.0, 50.0)  # Hz

_STEPPER_MASS_RANGE = (0.4, 10.0)  # kg that NEMA 14 to 23 motors carry; others get a speed loop
# Motor torque grows more slowly than weight × radius, so only small robots have a large excess.
_MAX_UNIT_THRUST_RATIO, _MAX_THRUST_EXPONENT = 10.5, -0.3  # gives balboa's 15 at 0.33 kg
COARSE_ENCODER_PROBABILITY = 0.12
COARSE_ENCODER_RANGE = (48, 200)  # counts: Hall sensors, or a slotted disc on the wheel


@dataclass(frozen=True)
class MotorFamily:
    """One way in which builders drive the wheels. Its ranges are log-uniform."""

    drive: str
    probability: float
    is_geared: bool
    thrust_ratio: Range  # 2 `max_torque` / (weight × radius)
    speed_ratio: Range  # the rim's speed without load, over `compute_natural_speed`
    rotor_ratio: Range  # 2 `rotor_inertia` / (mass × radius²)
    encoder_counts: Range


# Thrust, speed and rotor ratio are 15, 1.2 and 0.73 for balboa, 2.4, 1.0 and 0.04 for hobby, 1.3,
# 3.1 and 0.015 for upkie, and 0.68, 2.1 and 0.008 for big. The steppers' ranges are assumed.
MOTOR_FAMILIES = {
    "direct": MotorFamily("torque", 0.17, False, (0.7, 2), (1.5, 3.2), (0.005, 0.05), (2048, 8192)),
    "geared": MotorFamily("torque", 0.13, True, (1.0, 3.0), (1.0, 2.0), (0.03, 0.5), (300, 4096)),
    "pwm": MotorFamily("voltage", 0.4, True, (1.8, 15.0), (0.7, 1.6), (0.03, 1.0), (300, 4096)),
    "servo": MotorFamily("velocity", 0.1, True, (1.0, 4.0), (1.0, 2.0), (0.03, 0.5), (1000, 16384)),
    "stepper": MotorFamily("stepper", 0.2, False, (1, 3), (1.2, 2.4), (0.003, 0.02), (1600, 6400)),
}  # fmt: skip


def compute_natural_speed(com_height: float, radius: float) -> float:
    """Return sqrt(g × the height of the centre of mass above the ground), m/s.

    A robot needs about this speed per radian of tilt to catch itself.
    """
    return math.sqrt(GRAVITY * (com_height + radius))


def _sample_com_height(generator: np.random.Generator, mass: float) -> float:
    low, high = np.multiply(_COM_HEIGHT_FACTOR_RANGE, _UNIT_COM_HEIGHT * mass**_COM_HEIGHT_EXPONENT)
    return sample_log_uniform(
        generator, (max(low, COM_HEIGHT_RANGE[0]), min(high, COM_HEIGHT_RANGE[1]))
    )


def _sample_structure(generator: np.random.Generator, mass: float) -> Values:
    separation = _UNIT_SEPARATION * mass ** (1.0 / 3.0)
    separation *= sample_factors(generator, _MAX_SEPARATION_FACTOR, 1)[0]
    radius = separation * sample_log_uniform(generator, _RADIUS_RATIO_RANGE)
    com_height = _sample_com_height(generator, mass)
    wheel_mass = mass * sample_log_uniform(generator, _WHEEL_MASS_FRACTION_RANGE)
    body_mass = mass - 2.0 * wheel_mass
    variances = np.square([separation * generator.uniform(*item) for item in _EXTENT_RATIO_RANGES])
    variances[2] += (com_height * generator.uniform(*_MAST_RATIO_RANGE)) ** 2
    return {
        "body.mass": body_mass,
        "body.com_height": com_height,
        "body.inertia": (body_mass * (variances.sum() - variances)).tolist(),
        "wheel.mass": wheel_mass,
        "wheel.inertia": wheel_mass * radius**2 * generator.uniform(*_WHEEL_INERTIA_RATIO_RANGE),
        "wheel.radius": radius,
        "wheel.separation": separation,
        "imu_height": com_height * generator.uniform(*_IMU_HEIGHT_RATIO_RANGE),
    }


def _sample_motors(
    generator: np.random.Generator, family: MotorFamily, mass: float, structure: Values
) -> Values:
    radius = structure["wheel.radius"]
    min_thrust, max_thrust = family.thrust_ratio
    max_thrust = min(max_thrust, _MAX_UNIT_THRUST_RATIO * mass**_MAX_THRUST_EXPONENT)
    thrust = mass * GRAVITY * sample_log_uniform(generator, (min_thrust, max_thrust))
    rim_speed = compute_natural_speed(structure["body.com_height"], radius)
    rim_speed *= sample_log_uniform(generator, family.speed_ratio)
    rotor_mass = mass * sample_log_uniform(generator, family.rotor_ratio)
    # A speed loop needs a fine encoder, and a stepper has none.
    is_coarse = generator.random() < COARSE_ENCODER_PROBABILITY
    is_coarse &= family.drive in ("torque", "voltage")
    count_range = COARSE_ENCODER_RANGE if is_coarse else family.encoder_counts
    return {
        "motor.drive": family.drive,
        "motor.max_torque": 0.5 * thrust * radius,
        "motor.no_load_speed": rim_speed / radius,
        "motor.rotor_inertia": 0.5 * rotor_mass * radius**2,
        "motor.coupled_rotor": True,
        "motor.speed_bandwidth_hz": sample_log_uniform(generator, _SPEED_BANDWIDTH_RANGE),
        "encoder_counts": round(sample_log_uniform(generator, count_range)),
    }


def sample_robot(generator: np.random.Generator) -> tuple[Values, str]:
    """Return the values of a vehicle file, and its key in `MOTOR_FAMILIES`."""
    mass = sample_log_uniform(generator, MASS_RANGE)
    structure = _sample_structure(generator, mass)
    name = sample_name(generator, {key: item.probability for key, item in MOTOR_FAMILIES.items()})
    if name == "stepper" and not _STEPPER_MASS_RANGE[0] <= mass <= _STEPPER_MASS_RANGE[1]:
        name = "servo"
    motors = _sample_motors(generator, MOTOR_FAMILIES[name], mass, structure)
    return BalancerPlant.resolve_vehicle(structure | motors), name
