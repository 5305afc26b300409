"""Finds narrow peaks in the spectrum of the observer's innovation, which ought to be white.

Each bin k is a sliding Fourier transform with an exponential window, at θ_k rad per sample:

    z_k ← (1 - a_k) exp(j θ_k) z_k + √(2 a_k) ν,    P_k ← P_k + a_k (|z_k|² - P_k)

White noise gives the same power P in each bin. A bin is a peak if it exceeds its neighbours by
`PEAK_RATIO`, and if its band holds both `MIN_VARIANCE_FRACTION` of the innovation's variance and
`MIN_BAND_RATIO` times the fraction that it would hold of white noise.
"""

import math
from typing import Annotated

import numpy as np

from irl_control.jit import jit, jit_inline
from irl_control.records import Record

BIN_COUNT = 56
# θ = π x², for x from 1/8 to 1: fine where modes lie, and coarse where only aliases do.
_FIRST_BIN, _BIN_STEP = 9, 1.0 / 64.0
_POSITIONS = _BIN_STEP * np.arange(_FIRST_BIN, _FIRST_BIN + BIN_COUNT)
_HALF_WIDTHS = math.pi * _POSITIONS * _BIN_STEP  # a: half of the distance to the next bin
_ROTATIONS = (1.0 - _HALF_WIDTHS) * np.exp(1j * math.pi * _POSITIONS**2)
_COSINES, _SINES = _ROTATIONS.real.copy(), _ROTATIONS.imag.copy()
_INPUT_GAINS = np.sqrt(2.0 * _HALF_WIDTHS)
NEIGHBOR_RANGE = (4, 8)  # distances in bins; a pure tone leaks 1/65 of its power into the nearest
PEAK_HALF_WIDTH = 2  # bins, over which a tone spreads as its frequency changes
PEAK_RATIO, MIN_VARIANCE_FRACTION = 8.0, 0.36
# The widest bands hold 0.16 of white noise, and exceed `MIN_VARIANCE_FRACTION` by chance about once
# a minute. This ratio makes it once in hours. At 250 Hz it applies only above 50 Hz.
MIN_BAND_RATIO = 3.6


class Spectrum(Record):
    """The bins of each gyro axis."""

    real: Annotated[np.ndarray, 3, BIN_COUNT]
    imaginary: Annotated[np.ndarray, 3, BIN_COUNT]
    power: Annotated[np.ndarray, 3, BIN_COUNT]  # P, (rad/s)²


@jit
def clear_bins(spectrum: Spectrum, axis: int, start: int, stop: int, variance: float) -> None:
    """Set the bins from `start` to `stop` to those of white noise of `variance`, (rad/s)²."""
    for index in range(max(start, 0), min(stop, BIN_COUNT)):
        spectrum.real[axis, index] = spectrum.imaginary[axis, index] = 0.0
        spectrum.power[axis, index] = variance


@jit_inline
def update_spectrum(spectrum: Spectrum, axis: int, sample: float) -> None:
    """Add the next `sample` of `axis`, rad/s."""
    for index in range(BIN_COUNT):
        x, y = spectrum.real[axis, index], spectrum.imaginary[axis, index]
        real = _COSINES[index] * x - _SINES[index] * y + _INPUT_GAINS[index] * sample
        imaginary = _COSINES[index] * y + _SINES[index] * x
        spectrum.real[axis, index], spectrum.imaginary[axis, index] = real, imaginary
        deviation = real * real + imaginary * imaginary - spectrum.power[axis, index]
        spectrum.power[axis, index] += _HALF_WIDTHS[index] * deviation


@jit
def find_peak(
    spectrum: Spectrum, axis: int, min_frequency: float
) -> tuple[int, float, float, float]:
    """Return the strongest peak above `min_frequency`, or zeros. Frequencies are in rad/sample.

    The results are its bin, its frequency, its squared amplitude, and the power of its neighbours.
    """
    power, best, variance = spectrum.power[axis], (0, 0.0, 0.0, 0.0), 0.0
    for index in range(BIN_COUNT):
        variance += power[index] * _HALF_WIDTHS[index] * (2.0 / math.pi)
    for index in range(1, BIN_COUNT):
        below, above = power[index - 1], power[min(index + 1, BIN_COUNT - 1)]
        if power[index] < max(below, above) or power[index] < 2.0 * variance:
            continue
        band_variance = 0.0
        for other in range(
            max(index - PEAK_HALF_WIDTH, 0), min(index + PEAK_HALF_WIDTH + 1, BIN_COUNT)
        ):
            band_variance += power[other] * _HALF_WIDTHS[other] * (2.0 / math.pi)
        squared_amplitude, floor = 2.0 * band_variance, compute_floor(spectrum, axis, index)
        white_fraction = (2 * PEAK_HALF_WIDTH + 1) * _HALF_WIDTHS[index] * (2.0 / math.pi)
        min_fraction = max(MIN_VARIANCE_FRACTION, MIN_BAND_RATIO * white_fraction)
        is_dominant = band_variance > max(0.5 * best[2], min_fraction * variance)
        if is_dominant and power[index] > PEAK_RATIO * floor:
            # Around a tone, 1 / P is a parabola.
            curvature = 1.0 / below - 2.0 / power[index] + 1.0 / above
            offset = 0.5 * (1.0 / below - 1.0 / above) / curvature if curvature > 0.0 else 0.0
            frequency = math.pi * min(_POSITIONS[index] + _BIN_STEP * offset, 1.0) ** 2
            if frequency > min_frequency:
                best = (index, frequency, squared_amplitude, floor)
    return best


@jit
def compute_floor(spectrum: Spectrum, axis: int, index: int) -> float:
    """Return the geometric mean of the powers on the two sides of the bin `index`."""
    below = _average_neighbors(spectrum.power[axis], index, -1)
    above = _average_neighbors(spectrum.power[axis], index, 1)
    return math.sqrt((below or above) * (above or below))


@jit_inline
def _average_neighbors(power: np.ndarray, index: int, direction: int) -> float:
    total, count = 0.0, 0
    for distance in range(*NEIGHBOR_RANGE):
        if 0 <= index + direction * distance < BIN_COUNT:
            total, count = total + power[index + direction * distance], count + 1
    return total / max(count, 1)
