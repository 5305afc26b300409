"""Plots of recordings with gaps, the spectrogram's extent, and the format of numbers."""

from pathlib import Path

import numpy as np
import pytest

from irl_control.analysis.report.content import format_number
from irl_control.analysis.report.spectrogram import create_spectrogram_panels
from irl_control.analysis.run import Run
from irl_control.analysis.summary import analyze_run


def create_run(duration, gap, rate=100):
    """Return a run whose roll rate is a sine of 10 Hz, and of 30 Hz in the last second."""
    time = np.arange(round(duration * rate)) / rate
    time = time[(time <= gap[0]) | (time >= gap[1])]
    sine = np.sin(2 * np.pi * np.where(time < duration - 1.0, 10.0, 30.0) * time)
    signals = {"time": time, "roll": 0.01 * sine, "rate_x": 0.01 * sine, "aileron": 0.01 * sine}
    slow_time = time[:: rate // 2]
    weights = {"time": slow_time, "gain": slow_time}
    truth = {"time": slow_time} | dict.fromkeys(("altitude", "east", "north"), slow_time)
    return Run(Path(), "run", "uav", signals, weights=weights, truth=truth)


@pytest.mark.parametrize("duration", [20.3, 900.0])  # the second is decimated
def test_no_line_crosses_a_gap(duration):
    panels = analyze_run(create_run(duration, (8.0, 11.8))).panels
    lines = [line for panel in panels if panel.has_time_axis for line in panel.lines]
    assert len(lines) >= 6
    for line in lines:
        before, after = np.flatnonzero(line.x <= 8.0)[-1], np.flatnonzero(line.x >= 11.8)[0]
        assert np.isnan(line.y[before : after + 1]).any(), line.label
        assert np.isnan(line.y).sum() == 1
    (track,) = next(panel for panel in panels if panel.title == "Ground track").lines
    assert np.isnan(track.y).sum() == 1


@pytest.mark.parametrize("duration", [14.0, 20.37, 900.2])
def test_the_spectrogram_spans_the_run_and_is_blank_in_a_gap(duration):
    run = create_run(duration, (8.0, 11.8))
    (panel,) = create_spectrogram_panels(run)
    image = panel.decimate().image
    assert (image.x[0], image.x[-1]) == (run.time[0], run.time[-1])
    (blank,) = np.flatnonzero(np.isnan(image.z[0]))
    assert image.x[blank : blank + 2] == pytest.approx([8.0, 11.8], abs=0.011)
    frequencies = 0.5 * (image.y[1:] + image.y[:-1])
    assert frequencies[image.z[:, [0, -1]].argmax(axis=0)] == pytest.approx([10, 30])
    power = np.sum(10 ** (image.z[:, 0] / 10) * np.diff(image.y))
    assert power == pytest.approx(0.5 * np.degrees(0.01) ** 2, rel=0.01)  # Parseval


def test_a_small_value_keeps_its_digits():
    values = (1.234e-7, -4e-10, 0.0, -0.0, 1234.5, None)
    assert list(map(format_number, values)) == ["1.23e-07", "-4e-10", "0", "0", "1234", "-"]
