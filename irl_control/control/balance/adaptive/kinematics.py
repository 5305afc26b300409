"""What follows from the gyro and the encoders alone: accelerations, rim speed and excitation."""

import math

from irl_control.arithmetic import clamp, clamp_magnitude
from irl_control.control.balance.sensing import MotionState
from irl_control.control.filters import compute_low_pass_alpha, step_low_pass
from irl_control.jit import jit, jit_inline
from irl_control.records import Record

MIN_EXCITATION_THRESHOLD = 0.056  # rad/s of tilt, below which nothing is learned
# Gyro noise raises the threshold, since noise that is taken for motion would lower the gains.
THRESHOLD_NOISE_GAIN = 120.0  # 1/√s: the threshold for each rad/√s of the gyro's noise density
THRESHOLD_RATE = 0.3  # 1/s, the threshold's relative rate of change
# rad/s; with no limit, a robot that chatters could never learn to stop
MAX_EXCITATION_THRESHOLD = 0.5
ENVELOPE_BANDWIDTH, ENVELOPE_DECAY_RATE = 50.0, 5.9  # 1/s
ACTIVITY_DECAY_RATE = 1.2  # 1/s
RIM_SPEED_NOISE = 0.031  # m/s that one encoder count may add to the rim speed
MAX_RIM_BANDWIDTH = 460.0  # rad/s
# The wheels' direction is unknown within this rate (rad/s) plus this fraction of the tilt rate.
STICTION_RATE, STICTION_RATE_FRACTION = 0.035, 0.2


class KinematicsState(Record):
    """Signals at the time of the last sample."""

    gyro_rate: float  # rad/s
    acceleration: float  # rad/s² of the tilt over the last step, not filtered
    filtered_rate: float  # rad/s
    pitch_rate_envelope: float  # rad/s, a decaying peak of `filtered_rate`
    excitation_threshold: float  # rad/s, the envelope that noise could explain
    excitation: float  # 0 while there is too little motion to learn from, up to 1
    activity: float  # a slowly decaying peak of `excitation`
    rim_speed: float  # m/s, the wheels' mean relative to the body, over the last step
    rim_speed_correction: float  # m/s that the encoders add to the model's
    rim_travel: float  # m
    wheel_direction: float  # the mean of both wheels, from -1 to 1
    stiction: float  # 1 when that direction is unknown


@jit
def restart_kinematics(state: KinematicsState, motion: MotionState, radius: float) -> None:
    """Initialise from `motion`. `radius` is the wheels', m."""
    state.gyro_rate = motion.tilt_rate
    state.acceleration = state.filtered_rate = state.pitch_rate_envelope = 0.0
    state.excitation = state.activity = 0.0
    state.excitation_threshold = MIN_EXCITATION_THRESHOLD
    state.rim_speed = motion.speed - radius * motion.tilt_rate
    state.rim_speed_correction, state.rim_travel = 0.0, motion.rim_travel


@jit
def update_tilt_kinematics(
    state: KinematicsState, gyro_rate: float, gyro_bias: float, dt: float
) -> None:
    """Process the pitch gyro's sample, rad/s."""
    acceleration = (gyro_rate - state.gyro_rate) / dt
    _update_excitation_threshold(state, (acceleration - state.acceleration) * dt, dt)
    state.gyro_rate, state.acceleration = gyro_rate, acceleration
    state.filtered_rate = step_low_pass(
        state.filtered_rate, gyro_rate - gyro_bias, ENVELOPE_BANDWIDTH, dt
    )
    state.pitch_rate_envelope = max(
        step_low_pass(state.pitch_rate_envelope, 0.0, ENVELOPE_DECAY_RATE, dt),
        min(abs(state.filtered_rate), 10.0 * state.excitation_threshold),
    )
    state.activity = max(
        step_low_pass(state.activity, 0.0, ACTIVITY_DECAY_RATE, dt), state.excitation
    )
    state.excitation = clamp(
        state.pitch_rate_envelope / state.excitation_threshold - 1.0, (0.0, 1.0)
    )


@jit_inline
def _update_excitation_threshold(
    state: KinematicsState, second_difference: float, dt: float
) -> None:
    """Track the median of the gyro's noise, which is robust to pushes and manoeuvres."""
    density = abs(second_difference) * math.sqrt(dt) / 1.65  # that median, for unit white noise
    change = math.copysign(
        THRESHOLD_RATE * dt, THRESHOLD_NOISE_GAIN * density - state.excitation_threshold
    )
    state.excitation_threshold = clamp(
        state.excitation_threshold * (1.0 + change),
        (MIN_EXCITATION_THRESHOLD, MAX_EXCITATION_THRESHOLD),
    )


@jit
def update_wheel_kinematics(
    state: KinematicsState,
    motion: MotionState,
    model_rim_speed: float,
    differential_speed: float,
    radius: float,
    lever_arm: float,
    dt: float,
) -> None:
    """Correct the model's rim speed by the encoders, as fast as their resolution allows.

    Speeds are in m/s. `lever_arm` (m) is the rim speed for each rad/s of tilt.
    """
    timing = motion.wheel_timing
    state.rim_travel += dt * (model_rim_speed + state.rim_speed_correction)
    if timing.interval:
        count_length = radius * motion.encoder_resolution
        bandwidth = RIM_SPEED_NOISE / (count_length + RIM_SPEED_NOISE / MAX_RIM_BANDWIDTH)
        alpha = compute_low_pass_alpha(bandwidth, timing.interval)
        error = motion.rim_travel + timing.age * state.rim_speed - state.rim_travel
        state.rim_travel += alpha * (2.0 - alpha) * error
        state.rim_speed_correction += alpha * alpha * error / timing.interval
    state.rim_speed = model_rim_speed + state.rim_speed_correction
    transition_speed = lever_arm * (STICTION_RATE + STICTION_RATE_FRACTION * abs(state.gyro_rate))
    left = clamp_magnitude((state.rim_speed - differential_speed) / transition_speed, 1.0)
    right = clamp_magnitude((state.rim_speed + differential_speed) / transition_speed, 1.0)
    state.wheel_direction = 0.5 * (left + right)
    state.stiction = 1.0 - 0.5 * (left * left + right * right)
