"""The period and the lost samples of uneven series, against how each series was constructed."""

import numpy as np
import pytest

from irl_control.analysis.run import Run
from irl_control.analysis.sampling import count_lost_samples, estimate_sampling

SAMPLE_COUNT = 4173


def create_quantized_times(tick_ms, jitter_ms=0.0):
    """Return the times at which a 100 Hz reader finds the newest sample of a faster source."""
    poll_ms = 10 * np.arange(SAMPLE_COUNT) + np.random.default_rng(0).uniform(
        0.0, jitter_ms, SAMPLE_COUNT
    )
    return 1e-3 * tick_ms * np.floor(poll_ms / tick_ms)


SERIES = {
    "even": create_quantized_times(10),
    "8 and 12 ms": create_quantized_times(4),
    "12 and 8 ms": create_quantized_times(4)[1:],
    "8 and 16 ms": create_quantized_times(8),
    "8 and 16 ms, irregular": create_quantized_times(8, jitter_ms=2.5),
}


def measure_series(time):
    sampling = estimate_sampling(time)
    return 1.0 / sampling.period, count_lost_samples(np.diff(time), sampling).sum()


@pytest.mark.parametrize("name", SERIES)
@pytest.mark.parametrize("lost_count", [0, 1, 40, 120])
def test_uneven_100_hz_has_its_rate_and_only_its_real_losses(name, lost_count):
    for seed in range(5):
        lost_rows = np.random.default_rng(seed).choice(4000, lost_count, replace=False) + 50
        rate, count = measure_series(np.delete(SERIES[name], lost_rows))
        assert rate == pytest.approx(100.0, rel=2e-3)
        assert count == pytest.approx(lost_count, rel=0.1 if "16" in name else 0.0)


@pytest.mark.parametrize("rate", [50, 100, 125, 400])
@pytest.mark.parametrize("fraction", [0.01, 0.1, 0.21, 0.35])
def test_random_losses_are_not_a_rate_limit(rate, fraction):
    rows = np.flatnonzero(np.random.default_rng(0).random(SAMPLE_COUNT) > fraction)
    assert measure_series(rows / rate) == pytest.approx((rate, np.ptp(rows) + 1 - len(rows)))


@pytest.mark.parametrize("stride", [4, 5, 6, 10, 20])
def test_periodic_losses_are_counted(stride):
    rows = np.flatnonzero(np.arange(SAMPLE_COUNT) % stride != 2)
    assert measure_series(rows / 100) == pytest.approx((100, np.ptp(rows) + 1 - len(rows)))


@pytest.mark.parametrize("rate", [100, 200, 400])
def test_bursts_lose_nothing(rate):
    time = np.arange(SAMPLE_COUNT) / rate
    burst_time = 0.016 * np.ceil(time / 0.016)
    rank = np.arange(SAMPLE_COUNT) - np.searchsorted(burst_time, burst_time)
    assert measure_series(burst_time + 1e-4 * rank) == pytest.approx((rate, 0), rel=2e-3)


def test_segments_end_at_gaps_and_clock_jumps_but_not_at_a_lost_sample():
    time = np.delete(np.arange(100), [10, *range(41, 61)]) / 100
    run = Run(None, "", "", {"time": time}, clock_jumps=[(time[60], -5.0)])
    assert run.find_segments() == [slice(0, 40), slice(40, 60), slice(60, 79)]
    mask = (time > 0.295) & (time < 0.695)
    assert run.find_segments(mask) == [slice(29, 40), slice(40, 49)]
    assert run.find_spans(mask) == [(0.3, 0.4), (0.61, 0.7)]
