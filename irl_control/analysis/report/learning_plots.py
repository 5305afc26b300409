"""The plots of what a controller learned, and of the other signals that it logged."""

import re
from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from irl_control.analysis.metrics.learned_values import list_primary_groups, scale_group
from irl_control.analysis.metrics.performance import group_weights
from irl_control.analysis.report.panels import Line, Panel, get_colour, list_gaps
from irl_control.analysis.report.plots import ODOMETRY_SIGNALS, create_signal_panel
from irl_control.analysis.run import Run, Signals
from irl_control.control.weight_catalogs.catalog import WeightGroup, get_weight_catalog
from irl_control.formats.trace import STEP_COLUMNS
from irl_control.vehicles.channels import Channel
from irl_control.vehicles.registry import get_vehicle_spec

MAX_WEIGHT_GROUPS = 16
MAX_WEIGHT_LINES = 64  # of a group; those of the largest magnitude are plotted
MAX_LEGEND_LINES = 10
MAX_WEIGHT_POINTS = 600
MAX_INTERNAL_SIGNALS = 24
LEARNING_CHANNELS = (
    Channel("weight_norm", "Weight norm", ""),
    Channel("value", "Value", ""),
    Channel("bellman_error", "Bellman error", ""),
    Channel("network_output", "Network output", ""),
)
# Signals whose names differ only in an axis or a side share a panel.
_AXIS_PATTERN = re.compile(r"_[xyz]$|^(roll|pitch|yaw|left|right)_")


def create_learning_panels(run: Run, learned: Signals) -> Iterator[Panel]:
    """Yield the primary groups of `learned`, the learning signals, and the other groups.

    A group is left out if none of its values varies.
    """
    catalog, gaps = get_weight_catalog(run.kind), list_gaps(run)
    primary_groups = list_primary_groups(catalog, learned)
    for group in primary_groups:
        yield from _create_group_panels(group, learned, gaps, has_constants=True)
    for channel in run.select_channels(LEARNING_CHANNELS):
        if _is_varying(run.signals[channel.name]):
            yield create_signal_panel(run, "Learning", channel.title, [channel])
    known_names = {*catalog.names.values(), *catalog.list_grouped_names()}
    unnamed_groups = [
        WeightGroup(f"Learned {array_name.replace('_', ' ')}", "", names)
        for array_name, weights in group_weights(run).items()
        if (names := tuple(name for name in weights if name in learned and name not in known_names))
    ]
    for group in (*catalog.groups, *unnamed_groups[:MAX_WEIGHT_GROUPS]):
        if group not in primary_groups:
            yield from _create_group_panels(group, learned, gaps, has_constants=False)


def _create_group_panels(
    group: WeightGroup, learned: Signals, gaps: np.ndarray, has_constants: bool
) -> Iterator[Panel]:
    values = scale_group(group, learned)
    varying_names = [name for name in values if _is_varying(learned[name])]
    if not varying_names:
        return
    names = list(values) if has_constants else varying_names
    largest_names = sorted(names, key=lambda name: -np.nanmax(np.abs(values[name])))
    plotted_names = set(largest_names[:MAX_WEIGHT_LINES])
    lines = [
        Line(
            name.replace("_", " "),
            learned["time"],
            values[name],
            get_colour(index),
            is_compared=group.is_primary or len(group.names) == 1,
            has_legend=len(names) <= MAX_LEGEND_LINES,
        )
        .split_at_gaps(gaps)
        .decimate(MAX_WEIGHT_POINTS)
        for index, name in enumerate(name for name in names if name in plotted_names)
    ]
    yield Panel("Learning", group.title, group.unit, lines, has_named_lines=len(group.names) > 1)


def create_internal_panels(run: Run, learned: Signals) -> Iterator[Panel]:
    """Yield by name the signals of a trace that no other plot has, whichever law logged them."""
    if not run.has_trace:
        return
    spec = get_vehicle_spec(run.kind)
    excluded_names = {
        *("time", *STEP_COLUMNS, *ODOMETRY_SIGNALS, *run.vehicle.SENSOR_SIGNALS),
        *(*spec.measurement_columns, *spec.setpoint_columns, *spec.command_columns),
        *(channel.name for channel in LEARNING_CHANNELS),
        *learned,
        *(
            prefix + channel.name
            for channel in spec.state_channels
            for prefix in ("", "target_", "reference_")
        ),
    }
    channels_by_stem = defaultdict(list)
    for name in [name for name in run.signals if name not in excluded_names][:MAX_INTERNAL_SIGNALS]:
        if _is_varying(run.signals[name]):
            channels_by_stem[_AXIS_PATTERN.sub("", name)].append(Channel(name, name, ""))
    for stem, channels in channels_by_stem.items():
        title = stem if len(channels) > 1 else channels[0].name
        yield create_signal_panel(run, "Internals", title.replace("_", " ").capitalize(), channels)


def _is_varying(values: np.ndarray) -> bool:
    return bool(np.fmax.reduce(values) > np.fmin.reduce(values))
