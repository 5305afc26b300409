"""Generates installations: the link, servos, sensors and structure, and the user's parameters.

A range is log-uniform unless its comment says otherwise.
"""

import numpy as np

from irl_control.bench.aircraft.suites import MAX_DERIVATIVE_FACTOR
from irl_control.bench.sampling import sample_factors, sample_log_uniform
from irl_control.configuration.parameters import Values

# With the servo, PWM and gyro filter, the median latency is 88 ms: the 60 ms of the Baby Shark's
# flight log, plus a link to a companion computer.
DELAY = (0.01, 0.12)  # s
JITTER_RATIO = (0.05, 0.3)  # over the delay
LOOP_RATES = (50.0, 100.0, 200.0, 250.0, 400.0)  # Hz, equally likely

SERVO_LAG = (0.015, 0.06)  # s
SERVO_RATE_DEG_S = (150.0, 500.0)  # at the surface
PWM_RATES = (50.0, 50.0, 50.0, 200.0)  # Hz, equally likely; autopilots default to 50
QUANTIZATION_DEG = (0.05, 0.2)  # 1 to 4 µs, where 1,000 µs span 50°
DEAD_BAND_DEG = (0.05, 0.25)  # 1 to 5 µs
BACKLASH_DEG = (0.1, 1.0)

GYRO_CUTOFF_HZ = (20.0, 80.0)
GYRO_NOISE_DEG_S = (0.1, 0.5)
VIBRATION_DEG_S = (0.5, 8.0)  # from a damped mount to an unbalanced propeller
VIBRATION_HZ = (50.0, 200.0)  # 3,000 to 12,000 rpm
ATTITUDE_LAG = (0.005, 0.05)  # s
# The Mahony filter's gain (rad/s), and the largest gyro bias (°/s; uniform, of either sign). A
# GNSS-aided estimator, as in PX4 or ArduPilot, removes most of the bias and does not mistake
# acceleration for tilt: a low gain and a small bias give its error, 0.5 to 1.5° on each axis.
AIDED_ESTIMATOR, UNAIDED_ESTIMATOR = ((0.03, 0.1), 0.05), ((0.1, 0.5), 0.3)
AIDED_PROBABILITY = 0.75
GAP_PROBABILITY = 1.0 / 3.0
GAP_DURATION = (0.02, 0.1)  # s
GAP_PERIOD = (2.0, 10.0)  # s

PITOT_RATES = (10.0, 20.0, 50.0)  # Hz, equally likely
PITOT_LAG = (0.02, 0.2)  # s
PITOT_NOISE = (1.0, 5.0)  # Pa

FLEXIBLE_PROBABILITY = 0.5
MODE_PROBABILITIES = (1.0, 0.5, 0.25)  # in roll, pitch and yaw, if the airframe is flexible
MODE_HZ = (7.0, 30.0)
MODE_RESIDUE = (0.2, 1.0)  # its magnitude; each sign is equally likely
MODE_DAMPING = (0.02, 0.05)

STUCK_PROBABILITY = 0.08  # on an airframe with separate surfaces
MAX_STUCK_DEG = {0: 1.0, 2: 5.0}  # uniform, by the index of the aileron and of the rudder

MAX_INERTIA_FACTOR = 1.3


def sample_conditions(generator: np.random.Generator) -> Values:
    """Return the scenario conditions of one installation, in light turbulence."""
    return {
        "turbulence": "light",
        **_sample_link_and_servos(generator),
        **_sample_sensors(generator),
        **_sample_modes(generator),
    }


def sample_fault(generator: np.random.Generator, airframe: Values) -> Values:
    """Return the conditions of a stuck aileron or rudder, or none.

    An aircraft with a stuck elevator, elevon or V-tail surface cannot fly the task.
    """
    if airframe["mixer"] != "conventional" or generator.random() >= STUCK_PROBABILITY:
        return {}
    stuck_index = int(generator.choice(list(MAX_STUCK_DEG)))
    angle = MAX_STUCK_DEG[stuck_index] * generator.uniform(-1.0, 1.0)
    is_stuck = np.eye(3)[stuck_index]
    return {"fault.stuck": is_stuck.tolist(), "fault.stuck_deg": (angle * is_stuck).tolist()}


def sample_user_parameters(generator: np.random.Generator, airframe: Values) -> Values:
    """Return the `airframe.*` values that a user estimates, with their errors.

    The coupling terms are 0. Together, the errors of a derivative and an inertia make each axis'
    effectiveness wrong by up to `MAX_DERIVATIVE_FACTOR`.
    """
    inertia_factors = sample_factors(generator, MAX_INERTIA_FACTOR, 3)
    derivatives = [airframe[key] for key in ("roll.aileron", "pitch.elevator", "yaw.rudder")]
    factors = inertia_factors * sample_factors(generator, MAX_DERIVATIVE_FACTOR, 3)
    return {
        "airframe.inertia": [*(inertia_factors * airframe["inertia"][:3]).tolist(), 0.0],
        "airframe.control_derivatives": np.diag(factors * derivatives).ravel().tolist(),
    }


def _sample_link_and_servos(generator: np.random.Generator) -> Values:
    delay = sample_log_uniform(generator, DELAY)
    return {
        "rate": float(generator.choice(LOOP_RATES)),
        "delay": delay,
        "jitter": delay * sample_log_uniform(generator, JITTER_RATIO),
        "servo.lag": sample_log_uniform(generator, SERVO_LAG),
        "servo.rate_deg_s": sample_log_uniform(generator, SERVO_RATE_DEG_S),
        "servo.pwm_rate": float(generator.choice(PWM_RATES)),
        "servo.quantization_deg": sample_log_uniform(generator, QUANTIZATION_DEG),
        "servo.dead_band_deg": sample_log_uniform(generator, DEAD_BAND_DEG),
        "servo.backlash_deg": sample_log_uniform(generator, BACKLASH_DEG),
    }


def _sample_sensors(generator: np.random.Generator) -> Values:
    has_gaps = generator.random() < GAP_PROBABILITY
    is_aided = generator.random() < AIDED_PROBABILITY
    estimator_gain, max_gyro_bias = AIDED_ESTIMATOR if is_aided else UNAIDED_ESTIMATOR
    return {
        "imu.gyro_cutoff_hz": sample_log_uniform(generator, GYRO_CUTOFF_HZ),
        "imu.gyro_noise_deg_s": sample_log_uniform(generator, GYRO_NOISE_DEG_S),
        "imu.gyro_bias_deg_s": max_gyro_bias * generator.uniform(-1.0, 1.0, 3),
        "imu.attitude_lag": sample_log_uniform(generator, ATTITUDE_LAG),
        "imu.estimator_gain": sample_log_uniform(generator, estimator_gain),
        "imu.gap_duration": has_gaps * sample_log_uniform(generator, GAP_DURATION),
        "imu.gap_period": sample_log_uniform(generator, GAP_PERIOD),
        "vibration.amplitude_deg_s": sample_log_uniform(generator, VIBRATION_DEG_S),
        "vibration.frequency_hz": sample_log_uniform(generator, VIBRATION_HZ),
        "pitot_rate": float(generator.choice(PITOT_RATES)),
        "pitot_lag": sample_log_uniform(generator, PITOT_LAG),
        "pitot_noise": sample_log_uniform(generator, PITOT_NOISE),
    }


def _sample_modes(generator: np.random.Generator) -> Values:
    is_flexible = generator.random() < FLEXIBLE_PROBABILITY
    has_mode = is_flexible & (generator.random(3) < MODE_PROBABILITIES)
    frequencies = [sample_log_uniform(generator, MODE_HZ) for _ in range(3)]
    magnitudes = [sample_log_uniform(generator, MODE_RESIDUE) for _ in range(3)]
    return {
        "mode.frequency_hz": has_mode * frequencies,
        "mode.residue": has_mode * generator.choice((-1.0, 1.0), 3) * magnitudes,
        "mode.damping": sample_log_uniform(generator, MODE_DAMPING),
    }
