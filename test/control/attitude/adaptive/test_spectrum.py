"""The peak detector on synthetic tones and noise. Frequencies are in rad per sample."""

import numpy as np
import pytest
from support.adaptive_law import create_record

from irl_control.control.attitude.adaptive.spectrum import (
    BIN_COUNT,
    Spectrum,
    clear_bins,
    find_peak,
    update_spectrum,
)

AXIS = 1


def create_spectrum(samples=()):
    spectrum = create_record(Spectrum)
    clear_bins(spectrum, AXIS, 0, BIN_COUNT, 1.0)
    for sample in samples:
        update_spectrum(spectrum, AXIS, sample)
    return spectrum


def create_noisy_tone(frequency, amplitude):
    noise = np.random.default_rng(0).normal(size=1500)
    return amplitude * np.sin(frequency * np.arange(len(noise))) + noise


@pytest.mark.parametrize("frequency", [0.15, 0.3, 0.45, 0.9, 1.7, 2.5])
def test_a_tone_in_noise_is_found_at_its_frequency_and_amplitude(frequency):
    spectrum = create_spectrum(create_noisy_tone(frequency, amplitude=5.0))
    _, peak_frequency, squared_amplitude, _ = find_peak(spectrum, AXIS, 0.1)
    assert peak_frequency == pytest.approx(frequency, rel=0.02)
    assert np.sqrt(squared_amplitude) == pytest.approx(5.0, rel=0.2)


def test_a_tone_below_the_minimum_frequency_is_ignored():
    spectrum = create_spectrum(create_noisy_tone(0.3, amplitude=5.0))
    assert find_peak(spectrum, AXIS, 0.25)[0] and not find_peak(spectrum, AXIS, 0.35)[0]


def test_white_noise_has_its_variance_in_every_bin_and_no_peak():
    spectrum, powers = create_spectrum(), []
    for samples in np.random.default_rng(1).normal(0.0, 2.0, (20_000, 15)):  # 20 min at 250 Hz
        for sample in samples:
            update_spectrum(spectrum, AXIS, sample)
        assert not find_peak(spectrum, AXIS, 0.1)[0]
        powers.append(spectrum["power"][AXIS].copy())
    assert np.mean(powers, axis=0) == pytest.approx(np.full(BIN_COUNT, 4.0), rel=0.2)
