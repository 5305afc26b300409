"""Plots of the suites, the endurance runs and the shipped fault scenario."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter

from irl_control.bench.benchmark import Benchmark, Curves
from irl_control.bench.case import Case, ControllerConfig, Vehicle
from irl_control.bench.endurance import ENDURANCE_METRICS, FRESH_NOISE_SUITE, REFERENCE_MINUTE
from irl_control.bench.runs import Runs
from irl_control.plants.kinds import plant_class
from irl_control.plants.scenario import Scenario

DPI = 90
COLORS = ("#0072b2", "#d55e00", "#009e73", "#999999", "#cc79a7", "#e69f00")  # colour-blind safe
_MAX_LINEAR_SCALE_RATIO = 5.0  # of the largest value to the smallest


def plot_suites(benchmark: Benchmark, runs: Runs, path: Path) -> None:
    """Save a strip plot of the runs, with a row per panel and a column per vehicle."""
    vehicle_names, controller_names = runs.list_values("vehicle"), runs.list_values("contender")
    panels = [panel for panel in benchmark.plot_panels if runs.select_rows(suite=panel[0])]
    figure = Figure((2.5 + 3.0 * len(vehicle_names), 2.0 * len(panels)), layout="constrained")
    grid = figure.subplots(len(panels), len(vehicle_names), sharey="row", squeeze=False)
    for row, (suite, metric) in zip(grid, panels):
        names = runs.select_rows(suite=suite).list_values("contender")
        for axes, vehicle_name in zip(row, vehicle_names):
            panel_runs = runs.select_rows(suite=suite, vehicle=vehicle_name)
            for index, name in enumerate(names):
                has_survived = panel_runs.get_column("lost", name) == 0
                values = panel_runs.get_column(metric, name)[has_survived]
                color = _get_color(controller_names.index(name))
                jitter = np.random.default_rng(0).uniform(-0.3, 0.3, len(values))
                axes.plot(values, index + jitter, ".", color=color, markersize=3, alpha=0.5)
                axes.plot([benchmark.compute_average(values)] * 2, [index - 0.4, index + 0.4], "k")
                if loss_count := panel_runs.count_losses(name):
                    text, transform = f"{loss_count} lost", axes.get_yaxis_transform()
                    axes.text(1.01, index, text, transform=transform, va="center", size=8)
            axes.set_xlabel(f"{suite}: {benchmark.metric_labels[metric]}")
            _select_x_scale(axes)
            axes.set_yticks(range(len(names)), map(_escape_mathtext, names))
            axes.set_ylim(len(names) - 0.5, -0.5)
            axes.grid(axis="x", alpha=0.3)
    for axes, vehicle_name in zip(grid[0], vehicle_names):
        axes.set_title(_escape_mathtext(vehicle_name))
    figure.savefig(path, dpi=DPI)


def plot_endurance(benchmark: Benchmark, runs: Runs, controller_name: str, path: Path) -> None:
    """Save one controller's metrics by minute, with a row per metric and a column per case."""
    case_names, vehicle_names = runs.list_values("case"), runs.list_values("vehicle")
    figure = Figure((9.0, 5.0), layout="constrained")
    grid = figure.subplots(len(ENDURANCE_METRICS), len(case_names), sharex=True, squeeze=False)
    for row, metric in zip(grid, ENDURANCE_METRICS):
        row[0].set_ylabel(benchmark.metric_labels[metric])
        for axes, case_name in zip(row, case_names):
            for run in runs.select_rows(case=case_name, contender=controller_name).rows:
                values = run.get(f"{metric}_by_minute", [])
                label = _escape_mathtext(run["vehicle"]) + (" (lost)" if run["lost"] else "")
                color = _get_color(vehicle_names.index(run["vehicle"]))
                style = {"alpha": 0.3} if run["suite"] == FRESH_NOISE_SUITE else {"label": label}
                axes.plot(np.arange(len(values)) + 1, values, color=color, **style)
            axes.axvline(REFERENCE_MINUTE, color="k", linestyle=":")
            axes.set_ylim(0.0, 1.1 * max(axes.dataLim.ymax, 1e-9))
            axes.grid(alpha=0.3)
    for top_axes, bottom_axes, case_name in zip(grid[0], grid[-1], case_names):
        top_axes.set_title(f"{case_name} (pale: {FRESH_NOISE_SUITE})")
        top_axes.legend()
        bottom_axes.set_xlabel("Minute")
    figure.savefig(path, dpi=DPI)


def plot_fault(
    vehicle: Vehicle,
    configs: Sequence[ControllerConfig],
    seed: int,
    compute_curves: Callable[[np.ndarray, float], Curves],
    path: Path,
) -> None:
    """Run and plot the scenario `fault`. `configs[0]` is under test, and the rest are baselines."""
    scenario = plant_class(vehicle.kind).load_scenario("fault")
    case = Case("fault", "fault", vehicle, scenario, seed, lambda *_: {}, backend=vehicle.backend)
    figure = Figure((9.0, 5.4), layout="constrained")
    for index, config in enumerate(configs):
        log, is_lost = case.run_scenario(config)
        times = np.arange(len(log)) / case.rate
        reference, curves = compute_curves(log, case.rate)
        if index == 0:
            figure.subplots(len(curves), sharex=True)
        label = _format_legend_label(config, index > 0) + (" (lost)" if is_lost else "")
        for axes, (name, values) in zip(figure.axes, curves.items()):
            color = _get_color(index)
            axes.plot(times, values, color=color, linewidth=1.2, label=label, zorder=3 - index)
            axes.set_ylabel(name)
    panels = figure.axes
    panels[0].plot(times, reference, "k--", linewidth=0.8, label="reference", zorder=4)
    _mark_disturbances(panels, scenario)
    for axes in panels:
        axes.grid(alpha=0.3)
    panels[0].set_title(_escape_mathtext(vehicle.stem), loc="left")
    panels[0].legend(ncols=3, loc="lower right", bbox_to_anchor=(1.0, 0.97), frameon=False)
    panels[-1].set(xlabel="Time, s", xlim=(0.0, case.duration))
    figure.savefig(path, dpi=DPI)


def _format_legend_label(config: ControllerConfig, is_baseline: bool) -> str:
    if is_baseline:
        return f"{config.name.upper()}, tuned for this vehicle"
    is_customized = config.settings or config.class_path
    return _escape_mathtext(config.name) + ("" if is_customized else ", default settings")


def _mark_disturbances(panels: Sequence[Axes], scenario: Scenario) -> None:
    """Draw a line at each event that changes more than the setpoint, labelled in the middle."""
    middle_axes = panels[len(panels) // 2]
    for time, changes in scenario.events:
        if names := [name for name in changes if not name.startswith("setpoint")]:
            for axes in panels:
                axes.axvline(time, color="k", linestyle=":")
            text = "push " if names == ["push"] else "fault "
            transform = middle_axes.get_xaxis_transform()
            middle_axes.text(time, 0.95, text, transform=transform, ha="right", va="top")


def _select_x_scale(axes: Axes) -> None:
    """Use a logarithmic x axis for positive data that span a wide range."""
    if axes.dataLim.xmax > _MAX_LINEAR_SCALE_RATIO * axes.dataLim.xmin > 0.0:
        axes.set_xscale("log")
        axes.xaxis.set_major_locator(LogLocator(subs=(1.0, 3.0)))
        axes.xaxis.set_major_formatter("{x:g}")
        axes.xaxis.set_minor_formatter(NullFormatter())


def _get_color(index: int) -> str:
    return COLORS[index % len(COLORS)]


def _escape_mathtext(name: str) -> str:
    """Escape `$`, with which matplotlib would parse a user's name as a formula."""
    return name.replace("$", r"\$")
