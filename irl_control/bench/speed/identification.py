"""Times `irl-control identify` on 20 minutes of flight, and its growth at ten times that."""

import subprocess
import sys
import tempfile
import time
import tracemalloc
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from irl_control.analysis.identify_command import identify_run
from irl_control.analysis.load import load_run
from irl_control.analysis.run import Run
from irl_control.bench.speed.analysis import SAMPLE_RATE, write_flight_bag
from irl_control.bench.speed.result import SpeedResult
from irl_control.bench.speed.timing import measure_median_durations
from irl_control.vehicles.aircraft import AIRCRAFT

_REPEAT_FACTOR = 10
_MAX_DURATION = 10.0  # s, for 20 minutes


def measure_identify_speed(is_quick: bool) -> Iterator[SpeedResult]:
    """Yield the whole command's duration, and then the growth of the fit's time and memory."""
    minutes = 2 if is_quick else 20
    with tempfile.TemporaryDirectory() as directory:
        bag, vehicle_path = Path(directory, "bag"), Path(directory, "mine.yaml")
        write_flight_bag(bag, 60 * minutes * SAMPLE_RATE)
        command = [sys.executable, "-m", "irl_control", "identify", str(bag)]
        command += ["--out", str(vehicle_path)]
        (duration,) = measure_median_durations(
            lambda: subprocess.run(command, stdout=subprocess.DEVNULL, check=True), repeat_count=3
        )
        run = load_run(bag)
    yield SpeedResult(f"identify, a {minutes}-minute bag", "s", duration, limit=_MAX_DURATION)
    identify_run(run)  # loads the compiled code
    short, long = (_measure_fit(_repeat_run(run, count)) for count in (1, _REPEAT_FACTOR))
    yield SpeedResult(
        f"identify's fit alone, {minutes} minutes", "s", short[0], limit=_MAX_DURATION
    )
    for quantity, unit, value, baseline in zip(("time", "memory"), ("s", "MB"), long, short):
        name = f"identify's {quantity}, {_REPEAT_FACTOR * minutes} minutes / {minutes} minutes"
        yield SpeedResult(name, unit, value, baseline, limit=_REPEAT_FACTOR)


def _repeat_run(run: Run, count: int) -> Run:
    """Return `count` copies of the run's inputs and commands, with a gap after each."""
    names = (*AIRCRAFT.measurement_columns, *AIRCRAFT.command_columns, "step", "status")
    signals = {name: np.tile(run.signals[name], count) for name in names}
    signals["time"] = np.add.outer((run.duration + 1.0) * np.arange(count), run.time).ravel()
    return replace(run, signals=signals)


def _measure_fit(run: Run) -> tuple[float, float]:
    """Return the duration (s) and the peak of allocated memory (MB), from separate calls."""
    start_time = time.perf_counter()
    identify_run(run)
    duration = time.perf_counter() - start_time
    tracemalloc.start()
    identify_run(run)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return duration, peak / 1e6
