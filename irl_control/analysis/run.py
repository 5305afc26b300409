"""`Run`: a recording as arrays on one time axis. The metrics, the report and the replay read it."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from irl_control.analysis.sampling import Sampling, estimate_sampling
from irl_control.analysis.timeline import NANOSECOND, find_contiguous_ranges
from irl_control.analysis.vehicles.base import VehicleAnalysis
from irl_control.analysis.vehicles.registry import get_vehicle_analysis
from irl_control.configuration.parameters import Values
from irl_control.errors import ParameterError
from irl_control.formats.trace import Event
from irl_control.vehicles.channels import ATTITUDE, Channel
from irl_control.vehicles.spec import RATE_COLUMNS, SPECIFIC_FORCE_COLUMNS

Signals = dict[str, np.ndarray]
Span = tuple[float, float]  # start and end, s


class Change(NamedTuple):
    """An external change to the controller or, in a simulation, to the vehicle."""

    time: float  # s
    kind: str  # the name of the controller's event, or "scenario"
    text: str


class Alert(NamedTuple):
    """A warning or error that a node published on /diagnostics."""

    time: float  # s
    source: str
    text: str


class CommandedState(NamedTuple):
    """What a state would be at each sample if the vehicle followed its setpoints."""

    values: np.ndarray  # SI
    tolerance: np.ndarray  # SI; a smaller error is no finding


@dataclass
class Run:
    """SI units in the vehicle's native frames, with NaN for a missing value.

    Aircraft are in FRD/NED, and balancers in FLU/ENU.
    """

    path: Path
    name: str
    kind: str  # of the `VehicleSpec`, or "" if the bag does not identify it
    signals: Signals  # "time", and one array of its length for each signal
    weights: Signals = field(default_factory=dict)  # likewise, at their own rate
    truth: Signals = field(default_factory=dict)  # the simulator's true state, likewise
    parameters: Values = field(default_factory=dict)  # at the start
    changes: list[Change] = field(default_factory=list)
    events: list[Event] = field(default_factory=list)  # as recorded, with "row" added
    simulation: dict[str, Any] = field(default_factory=dict)  # the message on simulator/run
    alerts: list[Alert] = field(default_factory=list)
    clock_jumps: list[tuple[float, float]] = field(default_factory=list)  # time and size, s
    published: Signals = field(default_factory=dict)  # actuator_commands, by row of the trace
    # Without a trace: "time", at which each command was issued, and the commands, not resampled.
    logged_commands: Signals = field(default_factory=dict)
    # The gaps in `time` that were left out on purpose, such as ground and hover: not dropouts.
    omitted_spans: list[Span] = field(default_factory=list)
    autopilot: str = ""  # "PX4" or "ArduPilot" for a flight log, and "" for a bag
    takeover_time: float = np.inf  # s; when a user's setpoint first replaced the scenario's
    topics: list[dict[str, Any]] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)  # what could not be read
    notes: list[str] = field(default_factory=list)  # what is missing, or was assumed

    @property
    def vehicle(self) -> VehicleAnalysis:
        """The parts of the analysis that depend on `kind`."""
        return get_vehicle_analysis(self.kind)

    @property
    def time(self) -> np.ndarray:
        """Time of each sample since the first one in the bag, s."""
        return self.signals["time"]

    @property
    def duration(self) -> float:
        """Time from the first sample to the last, s."""
        return float(self.time[-1] - self.time[0])

    @property
    def has_trace(self) -> bool:
        """Whether the signals come from the controller's trace, not from the standard topics."""
        return "step" in self.signals

    @property
    def snapshots(self) -> list[Event]:
        """The `snapshot` events, in order."""
        return [event for event in self.events if event["event"] == "snapshot"]

    @property
    def period(self) -> float:
        """Mean interval between samples where none is lost, s. NaN if time stands still."""
        return self.sampling.period

    @cached_property
    def sampling(self) -> Sampling:
        """The period of the samples, and the intervals that are regular."""
        rows = self.find_sample_rows()
        return estimate_sampling(self.time[rows] if len(rows) > 1 else self.time)

    @cached_property
    def is_gap(self) -> np.ndarray:
        """For each pair of consecutive rows, whether a gap, omission or clock jump is between."""
        is_gap = np.diff(self.time) > self.sampling.gap_threshold
        times = [time for time, _ in self.clock_jumps]
        rows = np.searchsorted(self.time, times + [np.mean(span) for span in self.omitted_spans])
        is_gap[rows[(rows > 0) & (rows < len(self.time))] - 1] = True
        return is_gap

    @cached_property
    def recorded_intervals(self) -> np.ndarray:
        """For each row, the time since the previous one, s; 0 at the start and after a gap."""
        return np.append(0.0, np.where(self.is_gap, 0.0, np.diff(self.time)))

    @cached_property
    def status(self) -> np.ndarray:
        """The controller's status bits at each sample; 0 without a trace."""
        bits = self.signals.get("status", np.zeros(len(self.time)))
        return np.where(np.abs(bits) < 2**31, bits, 0).astype(np.int32)

    @cached_property
    @np.errstate(all="ignore")  # a faulty sensor can put any number in a bag
    def commanded_states(self) -> dict[str, CommandedState]:
        """By channel, the setpoints as filtered or rate-limited, but neither capped nor dropped."""
        return self.vehicle.compute_commanded_states(self)

    @property
    def state_channels(self) -> list[Channel]:
        """The vehicle's state channels that have data."""
        spec = self.vehicle.spec
        return self.select_channels(spec.state_channels if spec else ATTITUDE)

    @property
    def actuator_channels(self) -> list[Channel]:
        """The vehicle's actuator channels that have data."""
        return self.select_channels(self.vehicle.list_actuator_channels(self.parameters))

    @property
    def command_limit(self) -> float | None:
        """The bound of each actuator's command at the start, in SI units, if it is known."""
        return self.vehicle.get_command_limit(self.parameters)

    @property
    def has_raw_imu_inputs(self) -> bool:
        """Whether the vehicle can do without an orientation, and the run has an accelerometer."""
        spec = self.vehicle.spec
        return bool(spec and spec.accepts_raw_imu) and self.has_signal(SPECIFIC_FORCE_COLUMNS[0])

    def between(self, start: float, end: float) -> "Run":
        """Return the part from `start` to `end` seconds. Its times are not shifted."""

        def select_rows(table: Signals, rows: slice | np.ndarray) -> Signals:
            return {name: values[rows] for name, values in table.items() if len(values[rows])}

        def select_by_time(table: Signals) -> Signals:
            return table and select_rows(table, (start <= table["time"]) & (table["time"] <= end))

        rows = slice(np.searchsorted(self.time, start), np.searchsorted(self.time, end, "right"))
        if not start < end or rows.start == rows.stop:
            raise ParameterError(
                f"{self.name} has no samples from {start:g} to {end:g} s; "
                f"it ends at {self.time[-1]:.3f} s"
            )
        part = replace(
            self,
            signals=select_rows(self.signals, rows),
            published=select_rows(self.published, rows),
            weights=select_by_time(self.weights),
            truth=select_by_time(self.truth),
            logged_commands=select_by_time(self.logged_commands),
            omitted_spans=[gap for gap in self.omitted_spans if start <= gap[0] and gap[1] <= end],
            changes=[change for change in self.changes if start <= change.time <= end],
            events=[event | {"row": event["row"] - rows.start} for event in self.events],
            alerts=[alert for alert in self.alerts if start <= alert.time <= end],
            clock_jumps=[jump for jump in self.clock_jumps if start <= jump[0] <= end],
        )
        # The commanded position depends on all earlier setpoints.
        part.commanded_states = {
            name: CommandedState(state.values[rows], state.tolerance[rows])
            for name, state in self.commanded_states.items()
        }
        return part

    def has_signal(self, name: str) -> bool:
        """Return whether the signal exists and has a finite value."""
        values = self.signals.get(name)
        return values is not None and bool(np.isfinite(values[0]) or np.isfinite(values).any())

    def select_channels(self, channels: tuple[Channel, ...]) -> list[Channel]:
        """Return those of `channels` that have data."""
        return [channel for channel in channels if self.has_signal(channel.name)]

    def get_measurement(self, channel: Channel) -> np.ndarray:
        """Return the channel's signal, with NaN where a trace only repeats an outdated value."""
        values = self.signals[channel.name]
        is_held = self.status & self.vehicle.HELD_SIGNAL_BITS > 0
        return np.where(is_held, np.nan, values) if is_held.any() else values

    def get_setpoint(self, channel: Channel) -> np.ndarray | None:
        """Return the channel's setpoint, before any filter."""
        return self._get_prefixed_signal(channel, "target", "setpoint")

    def get_reference(self, channel: Channel) -> np.ndarray | None:
        """Return the filtered setpoint or, if the bag lacks that, the setpoint."""
        return self._get_prefixed_signal(channel, "reference", "target", "setpoint")

    def compute_error(self, channel: Channel) -> np.ndarray | None:
        """Return the measurement minus the reference, or None without a reference."""
        reference = self.get_reference(channel)
        if reference is None:
            return None
        return channel.compute_difference(self.get_measurement(channel), reference)

    def compute_command_error(self, channel: Channel) -> np.ndarray | None:
        """Return the measurement minus its commanded state or, without one, `compute_error`."""
        if state := self.commanded_states.get(channel.name):
            return channel.compute_difference(self.get_measurement(channel), state.values)
        return self.compute_error(channel)

    def compute_parameter_history(self, name: str) -> np.ndarray:
        """Return a numeric parameter's value at each sample, or NaN if it was not recorded."""
        changes = [(0, self.parameters.get(name))] + [
            (max(event["row"], 0), event["parameters"].get(name))
            for event in self.events
            if event["event"] in ("parameters", "snapshot")
        ]
        changes = [change for change in changes if isinstance(change[1], int | float)]
        rows, values = np.array(changes or [(0, np.nan)], float).T
        indices = np.searchsorted(rows, np.arange(len(self.time)), "right") - 1
        return values[np.maximum(indices, 0)]

    def compute_stamps(self, rows: int | slice = slice(None)) -> np.ndarray:
        """Return the recorded stamps of `rows`, s. Unlike `time`, they include clock jumps."""
        return self.signals["stamp_sec"][rows] + self.signals["stamp_nanosec"][rows] * NANOSECOND

    def find_sample_rows(self) -> np.ndarray:
        """Return the rows that a sensor sample triggered, as opposed to a timeout."""
        if not self.has_trace:
            return np.arange(len(self.time))
        return np.flatnonzero(~np.isnan(self.signals[RATE_COLUMNS[0]]))

    def find_segments(self, mask: np.ndarray | None = None) -> list[slice]:
        """Return the ranges of rows that have no gap in them, and in which `mask` is True."""
        mask = np.ones(len(self.time), bool) if mask is None else mask
        return [slice(*rows) for rows in find_contiguous_ranges(mask, self.is_gap).tolist()]

    def find_finite_segments(self, values: np.ndarray) -> list[np.ndarray]:
        """Return the rows in which `values` is finite, split where they leave a gap."""
        rows = np.flatnonzero(np.isfinite(values))
        is_gap = np.diff(self.time[rows]) > self.sampling.gap_threshold
        is_gap |= np.diff(np.append(0, np.cumsum(self.is_gap))[rows]) > 0
        return np.split(rows, np.flatnonzero(is_gap) + 1) if len(rows) else []

    def find_spans(self, mask: np.ndarray) -> list[Span]:
        """Return the times of each range of True in `mask`, up to the first sample after it.

        A gap ends a span at the last sample before it.
        """
        rows = find_contiguous_ranges(mask, self.is_gap)
        rows[:, 1] -= np.append(self.is_gap, True)[rows[:, 1] - 1]
        return [(start, end) for start, end in self.time[rows].tolist()]

    def _get_prefixed_signal(self, channel: Channel, *prefixes: str) -> np.ndarray | None:
        if not self.vehicle.is_tracked(channel, self.parameters):
            return None
        names = (f"{prefix}_{channel.name}" for prefix in prefixes)
        return next((self.signals[name] for name in names if self.has_signal(name)), None)
