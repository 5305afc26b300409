"""Scenarios: the initial conditions of a run, and timed events that change them."""

import math
import os
import reprlib
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, cast

from irl_control.configuration.parameters import Parameter, ParameterTable, Values
from irl_control.configuration.yaml_file import flatten_mapping, read_mapping
from irl_control.errors import ParameterError
from irl_control.paths import find_file

COMMON_CONDITIONS = (
    Parameter(
        "duration", 30.0, "Length of the run; 0 runs until stopped.", "s", (0.0, 1e6), live=False
    ),
    Parameter(
        "repeat", 0.0, "Period with which the events repeat; 0 applies them once.", "s",
        (0.0, 1e6), live=False,
    ),
    Parameter(
        "world", "",
        "Name of a shipped world, or path of an SDF file, which may be relative to the scenario "
        "file; empty is `sky` or `flat`.",
        live=False, is_path=True,
    ),
)  # fmt: skip
_EVENT_TIME = Parameter("time", 0.0, "Time at which an event takes effect.", "s", (0.0, 1e6))
_MIN_REPEAT_PERIOD = 0.01  # s

Event = tuple[float, Values]  # the time in s, and the conditions that change then


@dataclass(frozen=True)
class Scenario:
    """`conditions` has a value for every parameter of `table`, and `events` is sorted by time."""

    table: ParameterTable
    conditions: Values
    events: tuple[Event, ...]
    default_names: frozenset[str] = frozenset()  # the initial conditions that nobody has set

    @classmethod
    def from_mapping(cls, table: ParameterTable, content: Mapping[str, Any]) -> "Scenario":
        """Validate the parsed `content` of a scenario file. Raises `ParameterError`."""
        overrides = flatten_mapping(content)
        event_entries = overrides.pop("events", None) or []
        if not isinstance(event_entries, list):
            raise ParameterError(f"events must be a list, not {reprlib.repr(event_entries)}")
        conditions = table.resolve(overrides)
        events = []
        for number, entry in enumerate(event_entries, 1):
            try:
                events.append(_parse_event(table, entry, conditions["repeat"]))
            except ParameterError as error:
                raise ParameterError(f"event {number}: {error}") from None
        events.sort(key=lambda event: event[0])
        return cls(table, conditions, tuple(events), frozenset(conditions.keys() - overrides))

    def with_conditions(self, changes: Mapping[str, Any]) -> "Scenario":
        """Return a copy whose initial conditions include the validated `changes`."""
        conditions = self.conditions | self.table.validate(changes)
        return replace(self, conditions=conditions, default_names=self.default_names - set(changes))

    def with_defaults(self, defaults: Mapping[str, Any]) -> "Scenario":
        """Return a copy in which `defaults` replace the initial conditions that nobody has set."""
        changes = {name: value for name, value in defaults.items() if name in self.default_names}
        return replace(self, conditions=self.conditions | changes)

    def get_event(self, index: int) -> Event:
        """Return the event at `index`, counting repetitions. After the last, its time is inf."""
        period = self.conditions["repeat"]
        if not self.events or (index >= len(self.events) and not period):
            return math.inf, {}
        cycle_count, index_in_cycle = divmod(index, len(self.events))
        time, changes = self.events[index_in_cycle]
        return time + cycle_count * period, changes


def load_scenario(directory: Path, table: ParameterTable, name: str | Path) -> Scenario:
    """Read the scenario called `name` in `directory`, or else the file at the path `name`."""
    path = find_file(name, directory, ".yaml")
    try:
        scenario = Scenario.from_mapping(table, read_mapping(path))
    except ParameterError as error:
        raise ParameterError(f"{path}: {error}") from None
    world_path = path.parent / scenario.conditions["world"]
    if os.path.isfile(world_path):  # unlike Path.is_file, it never raises
        return scenario.with_conditions({"world": str(world_path.resolve())})
    return scenario


def _parse_event(table: ParameterTable, entry: object, repeat_period: float) -> Event:
    if not isinstance(entry, Mapping) or "time" not in entry:
        raise ParameterError("needs a 'time' and the conditions that change at that time")
    changes = flatten_mapping(entry)
    time = cast(float, _EVENT_TIME.validate(changes.pop("time")))
    if repeat_period and (repeat_period < _MIN_REPEAT_PERIOD or time >= repeat_period):
        raise ParameterError(
            f"repeat = {repeat_period:g} s must be above its time, {time:g} s, and at least "
            f"{_MIN_REPEAT_PERIOD:g} s"
        )
    for name in changes:
        if not table[name].live:
            raise ParameterError(f"{name} cannot change during a run")
    return time, table.validate(changes)
