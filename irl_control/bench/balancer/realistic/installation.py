"""The random drive train, sensors, computer and floor of a robot. Every range is assumed."""

import numpy as np

from irl_control.bench.balancer.realistic.robot import MotorFamily
from irl_control.bench.sampling import Range, sample_factors, sample_log_uniform, sample_name
from irl_control.configuration.parameters import Values

RATES = (100.0, 100.0, 200.0, 200.0, 250.0, 400.0, 500.0)  # Hz; each entry is equally likely
ORIENTATION_PROBABILITIES = {"truth": 0.35, "madgwick": 0.3, "none": 0.35}
LOG_UNIFORM_RANGES = {
    "delay": (0.002, 0.015),
    "motor.lag": (0.0005, 0.005),
    "imu.attitude_noise_deg": (0.01, 0.1),
    "imu.gyro_noise_deg_s": (0.05, 0.4),
    "imu.accelerometer_noise": (0.02, 0.3),
    "imu.accelerometer_cutoff_hz": (20.0, 200.0),
    "imu.madgwick_gain": (0.03, 0.15),
}
UNIFORM_RANGES = {"tyre_friction": (0.6, 1.1), "mass_offset_deg": (-3.0, 3.0)}
MAX_BIASES = {  # on each axis, of either sign
    "imu.attitude_bias_deg": 1.0,
    "imu.gyro_bias_deg_s": 0.5,
    "imu.accelerometer_bias": 0.2,
}
SLOPE_PROBABILITY, SLOPE_RANGE = 0.3, (-5.0, 5.0)  # °

GEARED_RANGES = {"motor.friction": (0.02, 0.07), "motor.backlash_deg": (0.2, 2.5)}
DIRECT_RANGES = {"motor.friction": (0.003, 0.02), "motor.cogging": (0.0, 0.03)}
DRIVE_RANGES: dict[str, dict[str, Range]] = {
    "torque": {"motor.dead_band": (0.0, 0.015)},
    "voltage": {"motor.dead_band": (0.0, 0.05), "battery.resistance": (0.02, 0.3)},
}
UNDECLARED_VOLTAGE_PROBABILITY = 0.5
WRONG_TORQUE_PROBABILITY, MAX_TORQUE_FACTOR = 0.5, 2.0

MODE_PROBABILITY = 0.35
MODE_RANGES = {  # log-uniform
    "mode.frequency_hz": (8.0, 40.0),
    "mode.damping": (0.02, 0.08),
    "mode.inertia_fraction": (0.1, 0.5),
}
BURST_PROBABILITY, BURST_PERIOD_RANGE = 0.2, (0.011, 0.02)  # s; a USB serial adapter has 0.016
STAMP_PROBABILITIES = {"source": 0.5, "arrival": 0.5}
SLOW_JOINTS_PROBABILITY, SLOW_JOINT_RATES = 0.3, (50.0, 100.0)  # Hz
KNOWN_AGE_PROBABILITY = 0.7


def _sample_uniform(generator: np.random.Generator, ranges: dict[str, Range]) -> Values:
    return {name: generator.uniform(*limits) for name, limits in ranges.items()}


def _sample_log_uniform(generator: np.random.Generator, ranges: dict[str, Range]) -> Values:
    return {name: sample_log_uniform(generator, limits) for name, limits in ranges.items()}


def _sample_drive_train(generator: np.random.Generator, family: MotorFamily) -> Values:
    ranges = GEARED_RANGES if family.is_geared else DIRECT_RANGES
    conditions = _sample_uniform(generator, ranges | DRIVE_RANGES.get(family.drive, {}))
    if family.drive == "voltage":
        conditions["declared.drive"] = bool(generator.random() >= UNDECLARED_VOLTAGE_PROBABILITY)
    if generator.random() < WRONG_TORQUE_PROBABILITY:
        conditions["declared.torque_ratio"] = sample_factors(generator, MAX_TORQUE_FACTOR, 1)[0]
    return conditions


def _sample_delivery(generator: np.random.Generator) -> Values:
    rate = generator.choice(RATES)
    conditions: Values = {
        "rate": rate,
        "joint_states.age_known": bool(generator.random() < KNOWN_AGE_PROBABILITY),
    }
    if generator.random() < BURST_PROBABILITY:
        conditions["burst.period"] = generator.uniform(*BURST_PERIOD_RANGE)
        conditions["burst.stamps"] = sample_name(generator, STAMP_PROBABILITIES)
    if generator.random() < SLOW_JOINTS_PROBABILITY:
        conditions["joint_states.divisor"] = max(rate // generator.choice(SLOW_JOINT_RATES), 2)
    return conditions


def sample_installation(generator: np.random.Generator, family: MotorFamily) -> Values:
    """Return a scenario's conditions, without those of the task."""
    conditions = {
        **_sample_log_uniform(generator, LOG_UNIFORM_RANGES),
        **_sample_uniform(generator, UNIFORM_RANGES),
        **{name: generator.uniform(-limit, limit, 3) for name, limit in MAX_BIASES.items()},
        "imu.orientation": sample_name(generator, ORIENTATION_PROBABILITIES),
        **_sample_delivery(generator),
    }
    if generator.random() < SLOPE_PROBABILITY:
        conditions["slope_deg"] = generator.uniform(*SLOPE_RANGE)
    if generator.random() < MODE_PROBABILITY:
        conditions |= _sample_log_uniform(generator, MODE_RANGES)
    return conditions | _sample_drive_train(generator, family)
