"""The delay search on a synthetic roll response with a known delay."""

import numpy as np
import pytest
from scipy import signal
from support.adaptive_law import create_record

from irl_control.control.attitude.adaptive.delay_acquisition import (
    MIN_FIT,
    TEST_BIT_DURATION,
    TEST_CODE,
)
from irl_control.control.attitude.adaptive.delay_search import (
    SPACING,
    DelaySearchState,
    estimate_delay,
    start_delay_search,
    update_delay_search,
)
from irl_control.control.attitude.adaptive.model import MAX_DELAY

FINE_DT = 0.001  # s, of the simulated response


def apply_lag(samples, time_constant):
    return signal.lfilter(*signal.bilinear([1.0], [time_constant, 1.0], 1.0 / FINE_DT), samples)


def search_delay(delay, gain, decimation=4):
    """Return `estimate_delay` after 2 s of dω/dt = -12 ω + `gain` a(t - `delay`) + gusts."""
    generator, times = np.random.default_rng(0), FINE_DT * np.arange(2000)
    bits = TEST_CODE[(times / TEST_BIT_DURATION).astype(int) % len(TEST_CODE)]
    accelerations = 8.0 * apply_lag(bits, 0.03)
    forcing = gain * np.interp(times - delay, times, accelerations)
    forcing += generator.normal(0.0, 2.0, len(times))
    rates = apply_lag(forcing / 12.0, 1.0 / 12.0)
    rates += generator.normal(0.0, 0.005, len(times))
    state = create_record(DelaySearchState)
    start_delay_search(state, 0.0, 0.0)
    for rate, acceleration in zip(rates[::decimation], accelerations[::decimation]):
        update_delay_search(state, rate, acceleration, decimation * FINE_DT)
    return estimate_delay(state)


@pytest.mark.parametrize("delay", [0.0, 0.023, 0.06, 0.087, 0.125, MAX_DELAY])
@pytest.mark.parametrize(("gain", "decimation"), [(0.6, 4), (1.5, 10)])
def test_the_search_finds_the_delay_and_the_gain(delay, gain, decimation):
    estimate, deviation, fit, estimated_gain = search_delay(delay, gain, decimation)
    assert estimate == pytest.approx(delay, abs=0.6 * SPACING)
    assert estimated_gain == pytest.approx(gain, rel=0.15)
    assert deviation < SPACING and fit > 0.9


def test_an_input_without_effect_gives_no_acceptable_fit():
    assert search_delay(0.06, gain=0.0)[2] < MIN_FIT


def test_without_data_the_estimate_is_nan():
    state = create_record(DelaySearchState)
    start_delay_search(state, 0.0, 0.0)
    assert np.isnan(estimate_delay(state)).all()
