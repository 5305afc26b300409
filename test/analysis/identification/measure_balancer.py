"""Prints the figures of docs/identify-balancer.md. It takes a few minutes, so it is not a test.

PYTHONPATH=test ./run python test/analysis/identification/measure_balancer.py
"""

import time
from collections import defaultdict
from dataclasses import replace

import numpy as np
from support.balancer_runs import compute_true_values, record_realistic_run

from irl_control.analysis.identification.balancer.identify import identify_balancer
from irl_control.analysis.identification.result import INTERVAL_FACTOR
from irl_control.bench.balancer.realistic.draw import sample_realistic_case
from irl_control.bench.balancer.realistic.score import score_log
from irl_control.bench.case import FIRST_SCORING_SEED, ControllerConfig
from irl_control.bench.loop import run_closed_loop

SEEDS = range(FIRST_SCORING_SEED + 100, FIRST_SCORING_SEED + 200)  # none was used in the design
DURATION, START_DURATION = 56.0, 3.0  # s
LATENCY_NAMES = ("latency", "delay", "servo_lag")
TIMING_SEED = 15  # a draw at 500 Hz


def get_error_scale(name, true_value, run, plant):
    """Return the factor from an error to its printed unit, and that unit."""
    if name in LATENCY_NAMES:
        return 1e3, "ms"
    if name == "balance_point":
        return np.degrees(1.0), "°"
    if name in ("friction", "dead_band", "damping"):
        speed = plant.vehicle["motor.no_load_speed"] if name == "damping" else 1.0
        return 100 * speed / run.command_limit, "% of the full command"
    return 100 / abs(true_value or np.nan), "%"


def measure_start(seed, weights):
    """Return the peak position error of the start, and the task's RMS error, with new noise."""
    case = replace(sample_realistic_case(seed), seed=seed + 1)
    with case.open_simulation(ControllerConfig("default")) as (plant, controller):
        if weights:
            controller.load_weights(weights["weights"])
        log = run_closed_loop(plant, controller, case.duration)
    if plant.is_lost:
        return np.nan, np.nan
    errors = (log["position"] - log["reference_position"])[: round(START_DURATION * case.rate)]
    return np.abs(errors).max(), score_log(case, log, False)["error"]


def measure_accuracy(seeds, **conditions):
    errors, fits, starts = defaultdict(list), defaultdict(list), []
    fall_count = 0
    for seed in seeds:
        run, plant = record_realistic_run(seed, DURATION, **conditions)
        fall_count += plant.is_lost
        result, true_values = identify_balancer(run), compute_true_values(plant)
        for name, _, _, value, deviation in result.estimates:
            # The latency of a speed loop, which the estimates include, has no true value.
            is_unknown = name in LATENCY_NAMES and plant.vehicle["motor.drive"] == "velocity"
            if name in true_values and not is_unknown:
                error = abs(value - true_values[name])
                scale, unit = get_error_scale(name, true_values[name], run, plant)
                errors[name, unit].append((scale * error, error < INTERVAL_FACTOR * deviation))
        for prediction in result.predictions:
            fits[prediction.channel.name].append(prediction.r_squared)
        if result.weights:
            starts.append([measure_start(seed, weights) for weights in (None, result.weights)])
    print(f"{len(seeds)} runs, of which {fall_count} end early in a fall or on a kickstand")
    for (name, unit), rows in sorted(errors.items()):
        sizes, is_covered = np.transpose(rows)
        median, tail = np.nanquantile(sizes, (0.5, 0.9))
        print(
            f"{name}: {len(rows)} runs, error {median:.2f} and {tail:.2f} {unit} (median and 90th "
            f"percentile), coverage {is_covered.mean():.0%}"
        )
    print(f"coverage of all: {np.mean([row[1] for rows in errors.values() for row in rows]):.1%}")
    for name, values in fits.items():
        print(f"R² of {name}, median and 10th percentile: {np.quantile(values, (0.5, 0.1))}")
    if starts:
        cold, warm = np.swapaxes(starts, 0, 1)
        print(f"{len(starts)} files; falls, cold and warm: {np.isnan(starts)[..., 0].sum(axis=0)}")
        print(f"warm / cold, start and task: {np.exp(np.nanmean(np.log(warm / cold), axis=0))}")


def measure_time(seed):
    """Identify copies of one run in sequence, which a gap separates."""
    run, _ = record_realistic_run(seed, 120.0)
    identify_balancer(run)
    for count in (1, 10, 100):
        signals = {name: np.tile(values, count) for name, values in run.signals.items()}
        signals["time"] += np.repeat(121.0 * np.arange(count), len(run.time))
        start_time = time.process_time()
        identify_balancer(replace(run, signals=signals))
        print(
            f"{2 * count} min at {1 / run.period:.0f} Hz: {time.process_time() - start_time:.1f} s"
        )


if __name__ == "__main__":
    print("The realistic task")
    measure_accuracy(SEEDS)
    print("Standing still")
    measure_accuracy(SEEDS[:30], events=(), hand="none", start_tilt_deg=0.0, kickstand_deg=0.0)
    measure_time(TIMING_SEED)
