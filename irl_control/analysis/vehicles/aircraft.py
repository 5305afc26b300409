"""The analysis of the fixed-wing aircraft, "uav"."""

import math
from collections.abc import Iterable, Iterator

import numpy as np

from irl_control.analysis.identification.result import Identification
from irl_control.analysis.importing.roles import Role, is_setpoint_topic
from irl_control.analysis.importing.topic_sampler import TopicSampler
from irl_control.analysis.metrics.control_response import ControlAxis
from irl_control.analysis.metrics.findings import format_spans
from irl_control.analysis.report.panels import Panel
from irl_control.analysis.report.plots import create_signal_panel
from irl_control.analysis.run import CommandedState, Run, Signals, Span
from irl_control.analysis.vehicles.base import VehicleAnalysis
from irl_control.analysis.vehicles.change_models import AIRCRAFT_CHANGE_MODEL
from irl_control.configuration.parameters import Parameter, Values
from irl_control.control.status import (
    EMERGENCY_STOP,
    ENVELOPE_LIMITED,
    HANDBACK_MASK,
    ON_GROUND,
    SATURATED,
    SENSOR_STALE,
)
from irl_control.formats.bag import messages as types
from irl_control.formats.bag.messages import Columns
from irl_control.formats.bag.reader import Topic
from irl_control.vehicles.aircraft import AIRCRAFT, APPLIED_SURFACE_COLUMNS, SEA_LEVEL_DENSITY
from irl_control.vehicles.channels import ATTITUDE, THROTTLE, Channel
from irl_control.vehicles.spec import RATE_COLUMNS

MAX_DYNAMIC_PRESSURE = 2e4  # Pa, or 180 m/s; a barometer reads more
# Control is lost if roll or pitch exceeds this error for this time.
MAX_ATTITUDE_ERROR = math.radians(60.0)
MIN_LOSS_DURATION = 0.5  # s
MAX_STEP_TIME = 2.0  # s in which an aircraft follows a large step of its setpoint
# A smaller error against the command is no finding, or against one that a limit caps.
COMMAND_TOLERANCE, CAPPED_COMMAND_TOLERANCE = math.radians(20.0), math.radians(2.0)
MAX_DELAY = 0.1  # s; the default scenario has 38 ms of delay and lag
STALL_AIRSPEED_RATIO = 0.7  # of cruise; a typical stall speed of 0.55 to 0.65, with a margin
AIRSPEED = Channel("airspeed", "Airspeed", "m/s")
DYNAMIC_PRESSURE = Channel("dynamic_pressure", "Pitot pressure", "Pa")


class AircraftAnalysis(VehicleAnalysis):
    """Reads the pitot, the attitude setpoint and the surfaces, in FRD/NED."""

    CHANGE_MODEL = AIRCRAFT_CHANGE_MODEL
    PARAMETER_NAMES = ("yaw_mode",)
    CONTROLLER_PARAMETERS = (
        Parameter("airframe.cruise_airspeed", 1.0, "Cruise airspeed.", "m/s", (1.0, 350.0)),
        Parameter("airframe.mixer", "conventional", "The arrangement of the surfaces."),
        Parameter("airspeed.air_density", SEA_LEVEL_DENSITY, "Air density.", "kg/m³", (0.01, 2.0)),
    )
    AUXILIARY_COMMANDS = (THROTTLE,)
    SENSOR_SIGNALS = (AIRSPEED.name,)
    HELD_SIGNAL_BITS = SENSOR_STALE | EMERGENCY_STOP | HANDBACK_MASK

    @property
    def _pitot_role(self) -> str:
        return self.defaults["topics.airspeed"]

    def list_roles(self) -> list[Role]:
        return [
            Role(self._pitot_role, (types.PRESSURE,), _is_pitot_topic, "airspeed", clock_rank=5),
            Role(
                self.setpoint_role,
                (types.VECTOR,),
                is_setpoint_topic,
                "tracking error or step metrics",
            ),
        ]

    def is_command_topic(self, columns: Columns) -> bool:
        has_velocity = any(name.startswith("velocity:") for name in columns)
        return "position:aileron" in columns and not has_velocity

    def list_evidence(self, commands: Columns, roles: Iterable[str]) -> list[bool]:
        has_aileron = any("aileron" in name for name in commands)
        return [has_aileron, self._pitot_role in roles, self.setpoint_role in roles]

    def convert_commands(self, columns: Columns, parameters: Values, notes: list[str]) -> Signals:
        positions = [column for column in columns if column.startswith("position:")]
        return {
            name: columns[min(matches, key=len)]
            for name in AIRCRAFT.command_columns
            if (matches := [column for column in positions if name in column.lower()])
        }

    def add_topic_signals(self, run: Run, sampler: TopicSampler) -> None:
        if pitot := sampler.sample_topic(self._pitot_role):
            run.signals[DYNAMIC_PRESSURE.name] = pitot["pressure"]
        super().add_topic_signals(run, sampler)
        run.signals |= sampler.sample_setpoint(run, ("x", "y", "z"))

    def is_tracked(self, channel: Channel, parameters: Values) -> bool:
        # In coordinated flight the heading follows from the bank angle.
        return channel.name != "yaw" or parameters.get("yaw_mode") == "hold"

    def compute_commanded_states(self, run: Run) -> dict[str, CommandedState]:
        states, is_in_control = {}, _compute_control_mask(run)
        for channel in run.state_channels:
            if (reference := run.get_reference(channel)) is not None:
                excess = _compute_capped_excess(run, channel)
                tolerance = np.where(excess != 0.0, CAPPED_COMMAND_TOLERANCE, COMMAND_TOLERANCE)
                tolerance[~is_in_control] = np.inf
                if not run.has_trace:  # an attitude beyond its setpoint may be a pilot's
                    tolerance[np.abs(run.signals[channel.name]) > np.abs(reference)] = np.inf
                states[channel.name] = CommandedState(reference + excess, tolerance)
        return states

    def explain_command_error(self, run: Run, channel: Channel, rows: slice) -> list[str]:
        causes = []
        if (excess := np.abs(_compute_capped_excess(run, channel)[rows])).any():
            limit = run.compute_parameter_history(f"max_{channel.name}")[rows][excess.argmax()]
            causes.append(
                f"The setpoint of {math.degrees(limit + excess.max()):.0f}° exceeded "
                f"max_{channel.name} = {math.degrees(limit):.0f}°: raise that limit, or "
                "command less."
            )
        if channel.name == "pitch" and (run.status[rows] & ENVELOPE_LIMITED).any():
            causes.append("A limit on load, lift or airspeed overrode the pitch setpoint.")
        if (run.status[rows] & SATURATED).any():
            causes.append("A surface was at its limit.")
        return causes

    def detect_fall(self, run: Run) -> tuple[str, list[Span]] | None:
        for channel in run.state_channels:
            if channel.name == "yaw" or (reference := run.get_reference(channel)) is None:
                continue
            measurement = run.get_measurement(channel)
            error = np.abs(channel.compute_difference(measurement, reference))
            if not run.has_trace:  # a large step of the unfiltered setpoint is no loss
                earlier = reference[np.searchsorted(run.time, run.time - MAX_STEP_TIME)]
                error[
                    np.abs(channel.compute_difference(measurement, earlier)) <= MAX_ATTITUDE_ERROR
                ] = 0.0
            is_lost = (error > MAX_ATTITUDE_ERROR) & (run.status & ON_GROUND == 0)
            spans = [
                (start, end)
                for start, end in run.find_spans(is_lost)
                if end - start >= MIN_LOSS_DURATION or end == run.time[-1]
            ]
            if spans:
                text = (
                    f"Control was lost: {channel.name} is more than "
                    f"{math.degrees(MAX_ATTITUDE_ERROR):.0f}° from its setpoint "
                    f"{format_spans(spans)}."
                )
                return text, spans
        return None

    def list_control_axes(self, run: Run) -> list[ControlAxis]:
        absent = np.full(len(run.time), np.nan)
        return [
            ControlAxis(
                channel.name, surface, error, rate, run.signals.get(surface, absent), MAX_DELAY
            )
            for channel, rate_name, surface in zip(
                ATTITUDE[:2], RATE_COLUMNS, AIRCRAFT.command_columns
            )
            if (rate := run.signals.get(rate_name)) is not None
            and (error := run.compute_error(channel)) is not None
        ]

    def list_fall_causes(self, run: Run, rows: slice) -> list[str]:
        if not run.has_signal(DYNAMIC_PRESSURE.name):
            return []
        pressure = run.signals[DYNAMIC_PRESSURE.name][: rows.stop]
        airspeed = np.sqrt(np.maximum(pressure, 0.0) * (2.0 / SEA_LEVEL_DENSITY))
        is_valid = np.isfinite(airspeed) & (run.status[: rows.stop] & ON_GROUND == 0)
        if not is_valid[rows].any():
            return []
        cruise = run.parameters.get("airframe.cruise_airspeed") or np.median(airspeed[is_valid])
        # A percentile, so that one bad sample of the pitot is no stall.
        low_airspeed = np.percentile(airspeed[rows][is_valid[rows]], 5.0)
        if not low_airspeed < STALL_AIRSPEED_RATIO * cruise:
            return []
        return [
            f"The airspeed fell to {low_airspeed:.1f} m/s, from a cruise of {cruise:.1f} m/s, "
            "which suggests a stall. Command less pitch or bank, and check the thrust and pitot."
        ]

    def create_sensor_panels(self, run: Run) -> Iterator[Panel]:
        for channel in run.select_channels((AIRSPEED, DYNAMIC_PRESSURE))[:1]:
            yield create_signal_panel(run, "Tracking", channel.title, [channel])

    def identify(self, run: Run) -> Identification:
        from irl_control.analysis.identification.aircraft.identify import identify_aircraft

        return identify_aircraft(run)

    def list_missing_inputs(self, run: Run) -> list[str]:
        return []  # the controller has a failsafe for each other sensor

    def derive_piloted_inputs(self, run: Run, parameters: Values) -> Signals:
        is_default_law = (parameters["controller"], parameters["profile"]) == ("irl", "default")
        if not (is_default_law and run.has_signal("aileron") and run.has_signal("elevator")):
            return {}
        # Each sample responds to the command that was in effect at the previous one.
        return {
            column: np.append(np.nan, run.signals[name][:-1])
            if run.has_signal(name)
            else np.zeros(len(run.time))
            for column, name in zip(APPLIED_SURFACE_COLUMNS, AIRCRAFT.command_columns)
        }

    def migrate_trace(self, run: Run) -> Signals:
        if "landed" in run.signals:
            return {}
        # Format 1 has no land detector, but it has the flight state that the controller acted on.
        return {"landed": (run.status & ON_GROUND > 0).astype(float)}


def _compute_capped_excess(run: Run, channel: Channel) -> np.ndarray:
    """Return the part of the setpoint that is beyond `max_roll` or `max_pitch`, or 0, rad."""
    setpoint = run.signals.get(f"setpoint_{channel.name}", np.nan)
    limit = run.compute_parameter_history(f"max_{channel.name}")
    excess = setpoint - np.clip(setpoint, -limit, limit)
    # Without a trace the reference is the setpoint, which has the excess already.
    return np.where(np.isfinite(excess) & run.has_trace, excess, 0.0)


def _compute_control_mask(run: Run) -> np.ndarray:
    """Return for each sample whether the aircraft is airborne, with no pilot override."""
    is_in_control = run.status & ON_GROUND == 0
    events = [event for event in run.events if event["event"] in ("pilot_override", "snapshot")]
    rows = [max(event["row"], 0) for event in events]
    for event, start, end in zip(events, rows, [*rows[1:], None]):
        is_active = event.get("active") or event.get("state", {}).get("pilot_override")
        is_in_control[start:end] &= is_active not in (1, [1])
    return is_in_control


def _is_pitot_topic(topic: Topic) -> bool:
    return bool(np.mean(topic.columns["pressure"] > MAX_DYNAMIC_PRESSURE) < 0.5)
