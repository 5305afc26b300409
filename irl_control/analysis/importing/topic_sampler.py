"""Samples the other topics of a bag at the times of the run, with a zero-order hold."""

import math
from collections.abc import Mapping

import numpy as np

from irl_control.analysis.run import Run, Signals
from irl_control.analysis.timeline import Timeline, find_latest_rows, take_rows
from irl_control.formats.bag.messages import Columns
from irl_control.formats.bag.reader import Topic
from irl_control.vehicles.registry import get_vehicle_spec

# By default a message is held for this many periods of its topic, and at least for this time.
HOLD_PERIODS = 5.0
MIN_HOLD_TIME = 0.1  # s


class TopicSampler:
    """Gives a topic's columns as a controller would have had them at each sample."""

    def __init__(self, role_topics: Mapping[str, Topic], timeline: Timeline) -> None:
        self._role_topics, self._timeline = role_topics, timeline

    def list_fields(self, role: str) -> set[str]:
        """Return the names of the role's columns, up to the colon that precedes a joint's name."""
        topic = self._role_topics.get(role)
        return {name.partition(":")[0] for name in (topic.columns if topic else ())}

    def read_topic(self, role: str) -> tuple[np.ndarray, Columns]:
        """Return the time of each of the role's messages, s, and its columns, not resampled."""
        columns = self._role_topics[role].columns
        time = self._timeline.convert_times(columns.pop("log_time"), columns.pop("stamp", None))
        return time, columns

    def sample_topic(self, role: str, timeout: float = 0.0, per_column: bool = False) -> Columns:
        """Return the role's columns, NaN where they are stale, or {} if the bag lacks it.

        `timeout` is in s; 0 derives it from the topic's period. With `per_column`, a message that
        lacks a column leaves that column's last value in place, and each column `position:JOINT`
        gets a column `time:JOINT` with the time of its message, s.
        """
        if role not in self._role_topics:
            return {}
        (time, columns), run_time = self.read_topic(role), self._timeline.time
        period = float(np.median(np.diff(time))) if len(time) > 1 else math.inf
        if not timeout:
            timeout = max(MIN_HOLD_TIME, HOLD_PERIODS * period)
        elif period > timeout:  # a setpoint that is sent only when it changes
            timeout = math.inf
        rows = find_latest_rows(run_time, time, timeout)
        for name in [name for name in columns if per_column and name.startswith("position:")]:
            time_name = name.replace("position", "time", 1)
            columns[time_name] = np.where(np.isnan(columns[name]), np.nan, time)

        def sample_column(values: np.ndarray) -> np.ndarray:
            if per_column and (has_value := ~np.isnan(values)).any() and not has_value.all():
                own_rows = find_latest_rows(run_time, time[has_value], timeout)
                return take_rows(values[has_value], own_rows)
            return take_rows(values, rows)

        return {name: sample_column(values) for name, values in columns.items()}

    def sample_setpoint(self, run: Run, fields: tuple[str, ...]) -> Signals:
        """Return the setpoint's trace columns, in the vehicle's native frames.

        `fields` names the setpoint topic's column for each of `VehicleSpec.setpoint_axes`.
        """
        spec, vehicle = get_vehicle_spec(run.kind), run.vehicle
        timeout = vehicle.defaults.get("failsafe.setpoint_timeout", 0.0)
        columns = self.sample_topic(vehicle.setpoint_role, timeout)
        is_native = (vehicle.defaults | run.parameters)["frames"] == spec.native_frames
        signals = {}
        for axis, field in zip(spec.setpoint_axes, fields if columns else ()):
            values = columns[field] if is_native else axis.offset + axis.sign * columns[field]
            if axis.offset and not is_native:
                values = (values + math.pi) % math.tau - math.pi
            signals[axis.column] = values
        return signals
