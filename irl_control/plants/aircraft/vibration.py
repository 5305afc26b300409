"""The propeller's vibration: two tones, at one and two times the shaft frequency.

The slipstream's speed is proportional to the throttle, and so is the shaft's. An imbalance above
the resonance of its mount causes a constant angle, so the rate's amplitude is also proportional.
"""

import cmath
import math

from irl_control.jit import jit, jit_inline
from irl_control.plants.aircraft.state import THROTTLE_INDEX, AircraftPlantState

ACCELERATION_PER_RATE = 0.1  # m/s² on the accelerometer for each °/s on the gyro
_AXIS_PHASE_STEP = cmath.exp(1j * math.tau / 3.0)  # between the tones of successive axes


@jit_inline
def _get_shaft_speed_ratio(state: AircraftPlantState) -> float:
    """Return the shaft's speed over its speed at trim. It is 1 without a trim throttle."""
    trim_throttle = state.trim[THROTTLE_INDEX]
    return state.throttle / trim_throttle if trim_throttle > 0.0 else 1.0


@jit_inline
def advance_shaft(state: AircraftPlantState) -> None:
    """Turn the shaft for one substep."""
    frequency = state.conditions.vibration_frequency_hz * _get_shaft_speed_ratio(state)
    state.sensors.shaft_turns = (state.sensors.shaft_turns + frequency * state.substep_dt) % 1.0


@jit
def add_vibration(state: AircraftPlantState) -> None:
    """Add the tones' present values to the samples of the gyro and the accelerometer."""
    conditions, speed_ratio = state.conditions, _get_shaft_speed_ratio(state)
    amplitude_deg_s = conditions.vibration_amplitude_deg_s * speed_ratio
    for harmonic in (1, 2):
        tone = amplitude_deg_s * cmath.exp(1j * math.tau * harmonic * state.sensors.shaft_turns)
        filter_response = 1.0 + 0.0j
        if conditions.imu_gyro_cutoff_hz:
            # The shaft's speed changes slowly, so the steady response applies: x = f / cutoff.
            frequency = harmonic * conditions.vibration_frequency_hz * speed_ratio
            x = frequency / conditions.imu_gyro_cutoff_hz
            filter_response /= 1.0 - x * x + 1j * math.sqrt(2.0) * x
        for axis in range(3):
            state.imu.rates[axis] += math.radians((filter_response * tone).imag)
            state.measured_specific_force_frd[axis] += ACCELERATION_PER_RATE * tone.real
            tone *= _AXIS_PHASE_STEP
