"""Builds a run's signals from the standard topics, for a bag that has no trace."""

from collections.abc import Mapping
from itertools import zip_longest

import numpy as np

from irl_control.analysis.importing.changes import read_parameter_changes
from irl_control.analysis.importing.diagnostics import read_named_values
from irl_control.analysis.importing.events import get_initial_parameters
from irl_control.analysis.importing.imu import (
    convert_imu,
    convert_specific_force,
    is_orientation_unset,
)
from irl_control.analysis.importing.parameters import remove_invalid_parameters
from irl_control.analysis.importing.roles import list_clock_roles
from irl_control.analysis.importing.topic_sampler import TopicSampler
from irl_control.analysis.run import Run
from irl_control.analysis.timeline import NANOSECOND, Timeline, find_latest_rows, take_rows
from irl_control.analysis.vehicles.registry import get_vehicle_analysis
from irl_control.configuration.parameters import Values
from irl_control.formats.bag.reader import Topic
from irl_control.formats.trace import Event
from irl_control.vehicles.registry import get_vehicle_specs
from irl_control.vehicles.spec import ORIENTATION_COLUMNS, RATE_COLUMNS, SPECIFIC_FORCE_COLUMNS

SIGNALS_TIMEOUT = 0.5  # s for which a message of ~/signals is held
# Taken from ~/signals. The references are not: held for 0.1 s, they would appear as tracking error.
_LEARNING_SIGNALS = ("value", "bellman_error", "network_output", "weight_norm")


def import_standard_topics(
    run: Run, role_topics: Mapping[str, Topic], events: list[Event], overrides: Values
) -> Timeline:
    """Fill in `run` with what a trace would hold, as far as the topics and `overrides` give it."""
    clock_role = next(role for role in list_clock_roles() if role.name in role_topics)
    clock = role_topics[clock_role.name].columns
    arrival_time = (clock["log_time"] - clock["log_time"][0]) * NANOSECOND
    timeline = Timeline(clock["stamp"], clock["log_time"], arrival_time)
    if not timeline.has_valid_stamps:
        run.notes.append("The stamps do not advance, so times are those of the recording.")
    times = timeline.convert_times(np.array([event["log_time"] for event in events], np.int64))
    rows = np.searchsorted(timeline.time, times).tolist()
    run.events = [event | {"row": row} for event, row in zip(events, rows)]
    run.kind = overrides.get("kind") or _guess_kind(role_topics)
    run.parameters = remove_invalid_parameters(run.vehicle, get_initial_parameters(run.events))
    run.parameters |= {name: value for name, value in overrides.items() if name != "kind"}
    run.signals = {"time": timeline.time}
    if imu_topic := role_topics.get(run.vehicle.imu_role):
        _add_imu_signals(run, imu_topic)
    sampler = TopicSampler(role_topics, timeline)
    run.vehicle.add_topic_signals(run, sampler)
    if run.vehicle.command_role in role_topics:
        _add_logged_commands(run, sampler)
    run.signals["stamp_sec"], run.signals["stamp_nanosec"] = np.divmod(clock["stamp"], 10**9)
    if "signals" in role_topics:
        _add_controller_signals(run, role_topics["signals"], timeline)
    if "parameter_events" in role_topics and not events:
        run.changes = read_parameter_changes(role_topics["parameter_events"], timeline)
    return timeline


def _guess_kind(role_topics: Mapping[str, Topic]) -> str:
    """Return the kind with the strongest evidence, or "" if there is none."""
    command_topic = role_topics.get(get_vehicle_analysis("").command_role)
    commands = command_topic.columns if command_topic else {}
    kinds = list(get_vehicle_specs())
    evidence = [get_vehicle_analysis(kind).list_evidence(commands, role_topics) for kind in kinds]
    for matches in zip_longest(*evidence):
        if any(matches):
            return kinds[matches.index(True)]
    return ""


def _add_imu_signals(run: Run, topic: Topic) -> None:
    frames = run.vehicle.create_frame_converter(run.parameters)
    columns, spec = topic.columns, run.vehicle.spec
    orientation, rates, angles = convert_imu(columns, frames)
    if spec and SPECIFIC_FORCE_COLUMNS[0] in spec.measurement_columns:
        run.signals |= zip(SPECIFIC_FORCE_COLUMNS, convert_specific_force(columns, frames))
    if run.parameters.get("imu.ignore_orientation") or (
        run.has_raw_imu_inputs and is_orientation_unset(columns)
    ):
        orientation[:] = angles[:] = np.nan
    run.signals |= zip(ORIENTATION_COLUMNS + RATE_COLUMNS, (*orientation, *rates))
    run.signals |= run.vehicle.convert_attitude(angles, rates)


def _add_logged_commands(run: Run, sampler: TopicSampler) -> None:
    time, columns = sampler.read_topic(run.vehicle.command_role)
    if commands := run.vehicle.convert_commands(columns, run.parameters, []):
        order = np.argsort(time, kind="stable")
        table = {"time": time} | commands
        run.logged_commands = {name: values[order] for name, values in table.items()}


def _add_controller_signals(run: Run, topic: Topic, timeline: Timeline) -> None:
    if values := read_named_values(topic, timeline):
        rows = find_latest_rows(timeline.time, values["time"], SIGNALS_TIMEOUT)
        for name in (*run.vehicle.SENSOR_SIGNALS, *_LEARNING_SIGNALS):
            if name in values:
                run.signals[name] = take_rows(values[name], rows)
