"""The spectrogram of the body rates, from a run's first sample to its last."""

from collections.abc import Iterator

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from irl_control.analysis.metrics.spectra import MIN_WINDOW_SIZE, compute_frame_power
from irl_control.analysis.report.panels import FREQUENCY_LABEL, Image, Panel
from irl_control.analysis.run import Run
from irl_control.vehicles.channels import RATES

WINDOW_DURATION = 1.0  # s
MAX_FREQUENCY_COUNT = 128
DYNAMIC_RANGE = 70.0  # dB


def create_spectrogram_panels(run: Run) -> Iterator[Panel]:
    """Yield the summed power density of the body rates, in dB. The run's gaps stay blank."""
    channels = run.select_channels(RATES)
    if not channels or not run.period > 0:
        return
    size = max(2 * round(0.5 * WINDOW_DURATION / run.period), MIN_WINDOW_SIZE)
    frequency_count = size // 2 + 1
    bin_starts = np.arange(0, frequency_count, -(-frequency_count // MAX_FREQUENCY_COUNT))
    blank = np.full((1, len(bin_starts)), np.nan)
    edges, columns = [run.time[:1]], []
    for rows in run.find_segments():
        start, end = run.time[rows][[0, -1]]
        if end - start < size * run.period:
            continue
        grid = np.arange(start, end, run.period)
        # The windows overlap by at least half, so that the last one ends with the segment.
        window_count = 1 + int(np.ceil((len(grid) - size) / (size // 2)))
        offsets = np.linspace(0, len(grid) - size, window_count).astype(int)
        power = np.zeros((window_count, frequency_count))
        for channel in channels:
            values = run.signals[channel.name][rows] * channel.scale
            if (is_finite := np.isfinite(values)).any():
                samples = np.interp(grid, run.time[rows][is_finite], values[is_finite])
                power += compute_frame_power(sliding_window_view(samples, size)[offsets])
        if start > edges[-1][-1]:
            edges.append(np.array([start]))
            columns.append(blank)
        centres = grid[offsets + size // 2]
        edges.append(np.append(0.5 * (centres[:-1] + centres[1:]), end))
        columns.append(np.maximum.reduceat(power, bin_starts, axis=1))
    if run.time[-1] > edges[-1][-1]:
        edges.append(run.time[-1:])
        columns.append(blank)
    power = np.concatenate(columns).T * size * run.period  # per Hz
    if (peak := np.fmax.reduce(power, axis=None)) > 0:
        decibels = 10 * np.log10(np.maximum(power, peak * 10 ** (-DYNAMIC_RANGE / 10)))
        bin_edges = np.clip(np.append(bin_starts, frequency_count) - 0.5, 0, size // 2)
        image = Image("dB", np.concatenate(edges), bin_edges / (size * run.period), decibels)
        yield Panel("Spectra", "Body rate spectrogram", FREQUENCY_LABEL, image=image)
