"""Gives the observer a resonator for each peak in its innovation, and keeps each one in tune.

With the observer's correction Δc of a phasor c, the frequency Ω follows as in a phase-locked loop:

    ΔΩ = g Im(Δc c̄) / (|c|² + 4 var c)

The process noise sets the notch's half-width γ = √(noise / 2R), where R is the density of
everything else in the gyro at Ω. It is estimated like the gusts in noise.py, so a resonator that
explains nothing fades out. One with a residue keeps a notch in proportion to it.
"""

import math
from typing import Annotated

import numpy as np

from irl_control.arithmetic import clamp, clear_array
from irl_control.control.attitude.adaptive.model import (
    MAX_MODE_COUNT,
    MAX_STRUCTURAL_MODE_COUNT,
    MODE_AXIS,
    MODE_FREQUENCY,
    MODE_IS_TONE,
    MODE_RESIDUE,
    TONES_PER_AXIS,
)
from irl_control.control.attitude.adaptive.noise import GYRO_NOISE_RANGE
from irl_control.control.attitude.adaptive.observer import (
    BANDWIDTH_RANGE,
    INITIAL_VARIANCES,
    MAX_STATE_COUNT,
    MODE_ROW,
    ObserverState,
    get_phasor,
    store_phasor,
)
from irl_control.control.attitude.adaptive.spectrum import (
    BIN_COUNT,
    PEAK_HALF_WIDTH,
    Spectrum,
    clear_bins,
    compute_floor,
    find_peak,
    update_spectrum,
)
from irl_control.control.attitude.flight import FlightData
from irl_control.control.attitude.weights import AttitudeWeights
from irl_control.control.filters import compute_low_pass_alpha
from irl_control.jit import jit, jit_inline
from irl_control.records import Record

# Frequencies, rad/s. Below the first lie the short period and the Dutch roll, but a tone's alias is
# followed down to 3/4 of it. Modes lie above the probe's 6 Hz, and no servo excites one above 45
# Hz.
MIN_PEAK_FREQUENCY = 28.0
MODE_FREQUENCY_RANGE = (39.0, 280.0)
MAX_MISMATCH_FREQUENCY = 55.0  # of the peak that a wrong delay or a stall causes on all three axes
MAX_FREQUENCY = 2000.0  # above the Nyquist frequency of any batch
NYQUIST_FRACTION = 0.99  # at 1, a phasor's imaginary part is unobservable
MATCH_FRACTION, MAX_MATCH_DISTANCE = 0.12, 40.0  # within which a peak belongs to a resonator
SHARED_PEAK_RATIO = 3.0  # over its neighbours, at which another axis shows the same peak

DRIFT_BANDWIDTH = 10.0  # rad/s, about Ω, of the corrections that give the process noise
NOISE_BANDWIDTH = 2.0  # rad/s, of that estimate
MODE_NOISE_RETENTION = 0.48  # below 1, so that a false mode fades out
MAX_RELATIVE_WIDTH, MAX_WIDTH = 0.4, 30.0  # of γ / Ω, and of γ in rad/s
WIDTH_PER_RESIDUE = 0.15  # the least γ / Ω; the loop's gain at a mode goes as residue × Ω / γ
# g over 2γ. The first damps the loop at 0.5; a mode's frequency is constant, and needs little.
TONE_LOOP_GAIN, MODE_LOOP_GAIN = 0.5, 0.04


class ResonatorState(Record):
    """The innovation's spectrum, and the statistics of each resonator's corrections."""

    spectrum: Spectrum
    drift: Annotated[np.ndarray, MAX_MODE_COUNT, 2]  # Δc / dt, low-passed about Ω, rad/s²


@jit
def start_resonators(state: ResonatorState, observer: ObserverState) -> None:
    """Clear the spectrum, and close each notch to its minimum."""
    for axis in range(3):
        clear_bins(state.spectrum, axis, 0, BIN_COUNT, INITIAL_VARIANCES[0])
    clear_array(state.drift)
    clear_array(observer.mode_noise)


@jit
def update_resonators(
    state: ResonatorState,
    observer: ObserverState,
    weights: AttitudeWeights,
    flight: FlightData,
    is_learning: bool,
    dt: float,
) -> None:
    """Update the spectrum, and each resonator's noise and frequency, after an observer step."""
    for axis in range(3):
        update_spectrum(state.spectrum, axis, observer.innovation[axis])
    for mode in range(observer.mode_count):
        row, values = MODE_ROW + 2 * mode, weights.modes[mode]
        axis, is_tone = int(values[MODE_AXIS]), values[MODE_IS_TONE]
        gain = get_phasor(observer.kalman_gain[axis], row)
        correction = gain * observer.innovation[axis]
        _update_process_noise(state, observer, weights, flight, mode, correction, dt)
        if is_learning:
            phasor = get_phasor(observer.state, row)
            variance = observer.covariance[row, row] + observer.covariance[row + 1, row + 1]
            phase_step = (correction * phasor.conjugate()).imag / (abs(phasor) ** 2 + 4 * variance)
            loop_gain = (TONE_LOOP_GAIN if is_tone else MODE_LOOP_GAIN) * abs(gain) / dt
            min_frequency = 0.75 * MIN_PEAK_FREQUENCY if is_tone else MODE_FREQUENCY_RANGE[0]
            max_frequency = min(NYQUIST_FRACTION * math.pi / dt, MAX_FREQUENCY)
            frequency = values[MODE_FREQUENCY] + loop_gain * phase_step
            if math.isfinite(frequency):
                values[MODE_FREQUENCY] = clamp(frequency, (min_frequency, max_frequency))


@jit_inline
def _update_process_noise(
    state: ResonatorState,
    observer: ObserverState,
    weights: AttitudeWeights,
    flight: FlightData,
    mode: int,
    correction: complex,
    dt: float,
) -> None:
    values, alpha = weights.modes[mode], compute_low_pass_alpha(DRIFT_BANDWIDTH, dt)
    axis, frequency = int(values[MODE_AXIS]), values[MODE_FREQUENCY]
    rotation = get_phasor(observer.mode_transition[mode], 0)
    drift = rotation * get_phasor(state.drift[mode], 0) * (1.0 / abs(rotation))
    drift += alpha * (correction * (1.0 / dt) - drift)
    store_phasor(state.drift[mode], 0, drift)
    density = 0.5 * abs(drift) ** 2 * dt * (2.0 - alpha) / alpha
    density *= 1.0 if values[MODE_IS_TONE] else MODE_NOISE_RETENTION
    noise = observer.mode_noise[mode]
    noise += compute_low_pass_alpha(NOISE_BANDWIDTH, dt) * (density - noise)

    gust_density = weights.gusts[axis, axis] * flight.pressure_ratio**2
    background = weights.gyro_noise[axis]
    background += gust_density * (1.0 / frequency**4 + 1.0 / BANDWIDTH_RANGE[1] ** 4)
    max_width = min(MAX_RELATIVE_WIDTH * frequency, MAX_WIDTH)
    residue = abs(get_phasor(values, MODE_RESIDUE))
    # The floor keeps a resonator that has faded out clear of subnormal numbers, which are slow.
    min_width = clamp(WIDTH_PER_RESIDUE * residue * frequency, (1e-3, max_width))
    noise_range = (2.0 * background * min_width**2, 2.0 * background * max_width**2)
    observer.mode_noise[mode] = clamp(noise, noise_range)


@jit_inline
def _is_match(values: np.ndarray, axis: int, frequency: float) -> bool:
    """Return whether a row of `weights.modes` is a resonator of `axis` near `frequency`."""
    max_distance = min(MATCH_FRACTION * frequency, MAX_MATCH_DISTANCE)
    return values[MODE_AXIS] == axis and abs(values[MODE_FREQUENCY] - frequency) < max_distance


@jit_inline
def _is_on_every_axis(
    spectrum: Spectrum, modes: np.ndarray, bin_index: int, frequency: float
) -> bool:
    """Return whether each axis has a peak in that bin, or already a resonator at `frequency`."""
    for axis in range(3):
        floor = compute_floor(spectrum, axis, bin_index)
        has_peak = spectrum.power[axis, bin_index] > SHARED_PEAK_RATIO * floor
        for mode in range(MAX_MODE_COUNT):
            has_peak |= _is_match(modes[mode], axis, frequency)
        if not has_peak:
            return False
    return True


@jit_inline
def _select_resonator(
    observer: ObserverState, modes: np.ndarray, axis: int, frequency: float, is_tone: bool
) -> tuple[int, bool]:
    """Return one that is near `frequency`, or an unused or the weakest one, and if it is new."""
    weakest, min_strength, count = 0, math.inf, 0
    for mode in range(observer.mode_count):
        values = modes[mode]
        if values[MODE_IS_TONE] != is_tone or (is_tone and values[MODE_AXIS] != axis):
            continue
        if _is_match(values, axis, frequency):
            return mode, False
        strength = abs(get_phasor(values, MODE_RESIDUE))
        if is_tone:
            strength = abs(get_phasor(observer.state, MODE_ROW + 2 * mode))
        if strength < min_strength:
            weakest, min_strength = mode, strength
        count += 1
    is_full = count >= (TONES_PER_AXIS if is_tone else MAX_STRUCTURAL_MODE_COUNT)
    is_full |= observer.mode_count == MAX_MODE_COUNT
    return (weakest if is_full else observer.mode_count), True


@jit
def assign_resonator(
    state: ResonatorState,
    observer: ObserverState,
    weights: AttitudeWeights,
    axis: int,
    period: float,
    is_model_uncertain: bool,
) -> int:
    """Tune a resonator to the strongest peak of `axis`. Return its index if it is new, or -1.

    A peak on all three axes is a tone, and any other a mode. `period` is that of the observer, s.
    """
    spectrum = state.spectrum
    peak = find_peak(spectrum, axis, MIN_PEAK_FREQUENCY * period)
    bin_index, frequency, squared_amplitude, floor = peak
    frequency = min(min(frequency, NYQUIST_FRACTION * math.pi) / period, MAX_FREQUENCY)
    if not bin_index:
        return -1
    is_tone = frequency > MODE_FREQUENCY_RANGE[1]
    is_tone |= _is_on_every_axis(spectrum, weights.modes, bin_index, frequency)
    min_tone_frequency = MAX_MISMATCH_FREQUENCY if is_model_uncertain else 0.0
    if frequency < (min_tone_frequency if is_tone else MODE_FREQUENCY_RANGE[0]):
        return -1
    mode, is_new = _select_resonator(observer, weights.modes, axis, frequency, is_tone)
    values, row = weights.modes[mode], MODE_ROW + 2 * mode
    observer.mode_count = max(observer.mode_count, mode + 1)
    values[MODE_AXIS], values[MODE_FREQUENCY], values[MODE_IS_TONE] = axis, frequency, is_tone
    if is_new:
        store_phasor(values, MODE_RESIDUE, 0j)
        store_phasor(observer.state, row, 0j)
    for part in range(row, row + 2):
        for other in range(MAX_STATE_COUNT if is_new else 0):
            observer.covariance[part, other] = observer.covariance[other, part] = 0.0
        observer.covariance[part, part] += squared_amplitude
    store_phasor(state.drift[mode], 0, 0j)
    observer.mode_noise[mode] = MAX_WIDTH * squared_amplitude
    # The peak has been counted as noise so far.
    noise = max(SHARED_PEAK_RATIO * floor * period, GYRO_NOISE_RANGE[0])
    weights.gyro_noise[axis] = min(weights.gyro_noise[axis], noise)
    distance = PEAK_HALF_WIDTH + 1
    clear_bins(spectrum, axis, bin_index - distance, bin_index + distance + 1, floor)
    return mode if is_new else -1
