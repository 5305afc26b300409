"""Summarises runs as dictionaries, which both the tables and the JSON output show."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from irl_control.bench.benchmark import Benchmark, RandomSuite
from irl_control.bench.endurance import ENDURANCE_METRICS
from irl_control.bench.runs import RunRow, Runs
from irl_control.bench.targets import FROZEN_NAME, OVERALL_KEY

Entries = list[dict[str, Any]]


def summarize_runs(
    benchmark: Benchmark, runs: Runs, group_by: tuple[str, ...] = ("suite", "vehicle")
) -> Entries:
    """Return the loss count and the surviving runs' average metrics, per group and controller."""
    keys = (*group_by, "contender")
    groups: dict[tuple[str, ...], list[RunRow]] = {}
    for row in runs.rows:
        groups.setdefault(tuple(row[key] for key in keys), []).append(row)
    orders = [runs.list_values(key) for key in keys]

    def get_sort_key(group: tuple[str, ...]) -> list[int]:
        return [order.index(value) for order, value in zip(orders, group)]

    entries = []
    for group in sorted(groups, key=get_sort_key):
        surviving_rows = [row for row in groups[group] if not row["lost"]]
        averages = {
            metric: benchmark.compute_average(np.array([row[metric] for row in surviving_rows]))
            for metric in benchmark.metric_labels
            if surviving_rows and metric in surviving_rows[0]
        }
        run_count = len(groups[group])
        counts = {"runs": run_count, "lost": run_count - len(surviving_rows)}
        entries.append({**dict(zip(keys, group)), **counts, **averages})
    return entries


def evaluate_targets(benchmark: Benchmark, controller_name: str, runs: Runs) -> Entries:
    """Return the values of each of the benchmark's targets, and whether it is met."""
    targets = benchmark.create_targets(controller_name, runs)
    return [target.evaluate_runs(runs) for target in targets]


def summarize_classes(suite: RandomSuite, runs: Runs) -> Entries:
    """Return each controller's figures for each class and effect that has draws, then for all."""
    groups = {name: runs.select_rows(vehicle=name) for name in suite.class_names}
    for name in suite.effect_names:
        groups[name] = Runs([row for row in runs.rows if name in row["effects"]])
    return [
        {"class": class_name, "contender": name, **suite.summarize_draws(class_runs, name)}
        for class_name, class_runs in (groups | {OVERALL_KEY: runs}).items()
        for name in class_runs.list_values("contender")
    ]


def evaluate_random_targets(suite: RandomSuite, controller_name: str, runs: Runs) -> Entries:
    """Return the value of each of the suite's targets over all draws, and whether it is met."""
    entries = [target.evaluate_runs(runs) for target in suite.create_targets(controller_name)]
    return [entry | {"values": {OVERALL_KEY: entry["values"][OVERALL_KEY]}} for entry in entries]


def summarize_ablations(benchmark: Benchmark, controller_name: str, runs: Runs) -> Entries:
    """Return each variant's loss count, and its surviving runs' ratios to `controller_name`."""
    entries = []
    ratio_functions = dict.fromkeys(benchmark.ablation_suites, benchmark.compute_ratio)
    if random_suite := benchmark.random_suite:
        ratio_functions = {random_suite.name: random_suite.compute_ratio} | ratio_functions
    for suite, compute_ratio in ratio_functions.items():
        suite_runs = runs.select_rows(suite=suite)
        for name in (controller_name, FROZEN_NAME, *benchmark.ablations):
            if not suite_runs.select_rows(contender=name):
                continue
            surviving_runs = suite_runs.exclude_lost_cases(name)
            ratios = {
                metric: compute_ratio(surviving_runs, metric, name, controller_name)
                for metric in benchmark.metric_labels
                if any(metric in row for row in suite_runs.rows)
            }
            loss_count = suite_runs.count_losses(name)
            entries.append({"suite": suite, "contender": name, "lost": loss_count, **ratios})
    return entries


def summarize_endurance(runs: Runs) -> Entries:
    """Return the endurance runs without their seeds and per-minute series."""
    omitted_keys = ("seed", *(f"{metric}_by_minute" for metric in ENDURANCE_METRICS))
    return [{key: row[key] for key in row if key not in omitted_keys} for row in runs.rows]


def rank_controllers(benchmark: Benchmark, runs_by_backend: Mapping[str, Runs]) -> Entries:
    """Return each backend's ranking for each of `plot_panels`, and whether the orders agree."""
    entries = []
    for suite, metric in benchmark.plot_panels:
        if not runs_by_backend["builtin"].select_rows(suite=suite):
            continue
        rankings = {
            backend: _rank_by_metric(benchmark, runs.select_rows(suite=suite), metric)
            for backend, runs in runs_by_backend.items()
        }
        orders = {tuple(item["contender"] for item in ranking) for ranking in rankings.values()}
        entries.append({"suite": suite, "figure": metric, **rankings, "same": len(orders) == 1})
    return entries


def _rank_by_metric(benchmark: Benchmark, runs: Runs, metric: str) -> Entries:
    """Sort by loss count, and then by the average over the cases that no controller lost."""
    columns = {name: runs.get_column(metric, name) for name in runs.list_values("contender")}
    is_survived_by_all = np.isfinite(list(columns.values())).all(axis=0)
    entries: Entries = [
        {
            "contender": name,
            "lost": runs.count_losses(name),
            "average": benchmark.compute_average(column[is_survived_by_all]),
        }
        for name, column in columns.items()
    ]
    return sorted(entries, key=lambda entry: (entry["lost"], entry["average"]))
