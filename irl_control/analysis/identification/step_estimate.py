"""Estimates a step response from a run that has no clean steps, such as a manual flight.

It fits an impulse response with the prior that this is smooth and decays: the "tuned and
correlated" kernel of regularised system identification. The posterior covariance then shows
whether the setpoint's excitation was sufficient.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from irl_control.analysis.metrics.spectra import SpectrumAnalyzer
from irl_control.analysis.metrics.step_response import Step, measure_step
from irl_control.vehicles.channels import Channel

FIT_RATE = 50.0  # Hz, approximately
RESPONSE_DURATION = 3.0  # s
MIN_TAP_COUNT = 10
MIN_SAMPLES_PER_TAP = 4
MAX_ROW_COUNT = 5000  # of the regression
PRIOR_AMPLITUDE = 5.0  # 1/s; standard deviation of the impulse response at lag 0
PRIOR_TIME_CONSTANT = 0.7  # s
NOISE_CORRELATION_TIME = 0.3  # s; residuals that are closer together are not independent
ITERATION_COUNT = 4
MAX_UNCERTAINTY = 0.05  # standard deviation of the step response, as a fraction of the step


def estimate_step(
    analyzer: SpectrumAnalyzer, setpoint: np.ndarray, measurement: np.ndarray, channel: Channel
) -> Step | None:
    """Return the response to a unit step, or None if the run does not determine it."""
    decimation = max(round(analyzer.sample_rate / FIT_RATE), 1)
    period = decimation / analyzer.sample_rate
    tap_count = round(RESPONSE_DURATION / period)
    sample_count = len(analyzer.time) // decimation
    if tap_count < MIN_TAP_COUNT or sample_count < MIN_SAMPLES_PER_TAP * tap_count:
        return None

    def decimate_signal(values: np.ndarray) -> np.ndarray:
        samples = analyzer.resample(values, channel.wraps)[: sample_count * decimation]
        return samples.reshape(-1, decimation).mean(axis=1)

    inputs, outputs = decimate_signal(setpoint), decimate_signal(measurement)
    # A row of the regression needs its output and all of its inputs, so it never spans a gap.
    is_complete = sliding_window_view(np.isfinite(inputs), tap_count).all(axis=1)
    rows = np.flatnonzero(is_complete & np.isfinite(outputs[tap_count - 1 :]))
    if len(rows) < (MIN_SAMPLES_PER_TAP - 1) * tap_count:
        return None
    stride = -(-len(rows) // MAX_ROW_COUNT)
    regressors = sliding_window_view(inputs, tap_count)[rows[::stride], ::-1]
    outputs = outputs[rows[::stride] + tap_count - 1]
    input_variance = regressors.var()
    if not channel.min_step**2 < input_variance < np.inf or not np.isfinite(outputs.std()):
        return None
    regressors = regressors - regressors.mean(axis=0)
    outputs = outputs - outputs.mean()

    lags = period * np.arange(tap_count)
    kernel = np.exp(-2.0 * np.maximum.outer(lags, lags) / PRIOR_TIME_CONSTANT)
    prior_precision = np.linalg.inv((PRIOR_AMPLITUDE * period) ** 2 * kernel)
    gram = regressors.T @ regressors
    correlated_row_count = max(NOISE_CORRELATION_TIME / (stride * period), 1.0)
    residual = outputs
    # The noise variance is estimated from the residual, and the fit depends on that variance.
    for _ in range(ITERATION_COUNT):
        noise_variance = max(residual.var(), 1e-6 * input_variance) * correlated_row_count
        covariance = np.linalg.inv(gram / noise_variance + prior_precision)
        impulse_response = covariance @ (regressors.T @ outputs) / noise_variance
        residual = outputs - regressors @ impulse_response
    if not covariance.cumsum(axis=0).cumsum(axis=1).diagonal().max() <= MAX_UNCERTAINTY**2:
        return None
    # Each tap stands for the half period on either side of its lag.
    elapsed_time = np.append(0.0, lags + 0.5 * period)
    return measure_step(0.0, 1.0, elapsed_time, np.append(0.0, impulse_response.cumsum()))
