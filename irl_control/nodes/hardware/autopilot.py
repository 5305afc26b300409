"""Base class of the aircraft's adapters."""

import math
import time
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from sensor_msgs.msg import FluidPressure, JointState
from std_msgs.msg import Bool

from irl_control.formats import cdr
from irl_control.launching.hardware_parameters import require_messages
from irl_control.nodes.hardware.autopilot_state import AutopilotState
from irl_control.nodes.hardware.command_relay import COMMAND_TIMEOUT, CommandRelay
from irl_control.nodes.hardware.conversions import (
    AutopilotInputs,
    compute_autopilot_inputs,
    compute_deflections,
    compute_surface_gains,
    convert_to_nanoseconds,
    select_finite_values,
)
from irl_control.nodes.hardware.land_detector import LandDetector
from irl_control.nodes.hardware.node import SUBSCRIPTION_QOS, HardwareNode
from irl_control.nodes.pilot_override import ADAPTER_QOS
from irl_control.nodes.status_publisher import ERROR, OK, WARN
from irl_control.signals import AircraftCommand
from irl_control.vehicles.aircraft import AIRCRAFT

_TIMER_PERIOD = 0.1  # s
_ATTITUDE_TIMEOUT = 0.1  # s without a valid sample
_TOPIC_TIMEOUT = 2.5  # s; PX4's slowest topic is published at 1 Hz, and one datagram may be lost


class AutopilotAdapter(HardwareNode):
    """Relays the controller's commands to an autopilot, and its sensors and mode back.

    Inputs are sent only in response to a command, so the autopilot's own timeout detects the exit
    of either process. In every method, `now` is `time.monotonic()`, s, and `stamp` is in ns.
    """

    def __init__(self, adapter: str) -> None:
        require_messages(adapter)
        super().__init__(AIRCRAFT.adapters[adapter].executable, AIRCRAFT.kind)
        values = self.values
        self.relay = CommandRelay()
        self.land_detector = LandDetector()
        self.diagnostic_values: dict[str, object] = {}
        self._surface_gains = compute_surface_gains(values)
        self._attitude_stamp = -1
        self._attitude_time = self._command_time = -math.inf
        self._receive_times: dict[str, float] = {}  # by required topic
        self._pressure_publisher = self.create_publisher(
            FluidPressure, values["topics.airspeed"], 10
        )
        self._pressure_template = cdr.MessageTemplate("pitot_link", None, (2,))
        self._override_publisher = self.create_publisher(
            Bool, values["topics.pilot_override"], ADAPTER_QOS
        )
        self._landed_publisher = self.create_publisher(Bool, values["topics.landed"], 1)
        self._applied_publisher = self.create_publisher(
            JointState, values["topics.applied_surfaces"], 10
        )
        self._applied_template = cdr.MessageTemplate("", AircraftCommand._fields[:3], (3, 0, 0))
        self._has_been_in_control = False
        self.create_subscription(
            JointState, values["topics.commands"], self._on_command, SUBSCRIPTION_QOS
        )
        self.create_steady_timer(_TIMER_PERIOD, self._on_timer)

    def get_state(self, now: float) -> AutopilotState | None:
        """Return the autopilot's state, or None if its last mode message has expired."""
        raise NotImplementedError

    def estimate_pilot_inputs(self, now: float) -> Sequence[float]:
        """Return the inputs that apply during an override. An unknown throttle is NaN."""
        raise NotImplementedError

    def send_inputs(self, stamp: int, inputs: AutopilotInputs, state: AutopilotState) -> None:
        """Publish `inputs`, which were computed from the sample at `stamp`, to the autopilot."""
        raise NotImplementedError

    def release_actuators(self, now: float) -> None:
        """Prepare the autopilot for its command timeout, if the commands have ended."""

    def describe_topic_timeout(self, topic: str) -> str:
        """Return the status message for a required `topic` that has timed out."""
        return f"no messages on {topic}"

    def subscribe_to_autopilot(
        self,
        message_type: type,
        topic: str,
        callback: Callable[[float, Any], None],
        is_required: bool = True,
        raw: bool = False,
    ) -> None:
        """Call `callback(now, message)` for each message. A required topic has a timeout."""
        resolved_topic = self.resolve_topic_name(topic)
        if is_required:
            self._receive_times[resolved_topic] = time.monotonic()

        def on_message(message: Any) -> None:
            now = time.monotonic()
            if is_required:
                self._receive_times[resolved_topic] = now
            callback(now, message)

        self.create_subscription(message_type, topic, on_message, SUBSCRIPTION_QOS, raw=raw)

    def update_attitude_time(
        self, stamp: int, orientation: Iterable[float], rates: Iterable[float]
    ) -> None:
        """Restart the attitude timeout if the sample is finite and has a new stamp."""
        if stamp != self._attitude_stamp and math.isfinite(sum(orientation) + sum(rates)):
            self._attitude_stamp, self._attitude_time = stamp, time.monotonic()

    def publish_pressure(self, stamp: int, pressure: float) -> None:
        """Publish the dynamic `pressure`, Pa, on `topics.airspeed`."""
        self._pressure_publisher.publish(self._pressure_template.pack(stamp, (pressure, 0.0)))

    def publish_applied_surfaces(self, now: float, stamp: int, inputs: Sequence[float]) -> None:
        """During an override, publish the deflections of the surface `inputs`, if all are known."""
        state = self.get_state(now)
        if state and state.is_overridden and math.isfinite(sum(inputs)):
            deflections = compute_deflections(inputs, self._surface_gains)
            self._applied_publisher.publish(self._applied_template.pack(stamp, deflections))

    def publish_override(self, now: float) -> None:
        """Publish `pilot_override`, which pauses learning. An unknown mode counts as true."""
        state = self.get_state(now)
        self._override_publisher.publish(Bool(data=state is None or state.is_overridden))

    def close(self) -> None:
        self._override_publisher.publish(Bool(data=True))
        self.release_actuators(math.inf)

    def _on_command(self, message: JointState) -> None:
        if self.reject_if_simulated(message):
            return
        self._command_time = now = time.monotonic()
        positions = select_finite_values(
            dict(zip(message.name, message.position)), AircraftCommand._fields
        )
        if positions is None:
            self.log_invalid_command("position", AircraftCommand._fields)
            return
        # Without an attitude the controller sends its safe output. Relaying that would prevent
        # the autopilot or the pilot from taking over.
        state = self.get_state(now) if now - self._attitude_time < _ATTITUDE_TIMEOUT else None
        inputs = compute_autopilot_inputs(AircraftCommand(*positions), self._surface_gains)
        output = self.relay.process_command(
            now, message.header.frame_id, inputs, state, self.estimate_pilot_inputs(now)
        )
        if state and output:
            self._has_been_in_control |= not state.is_overridden
            self.send_inputs(convert_to_nanoseconds(message.header.stamp), output, state)
        else:
            self.release_actuators(now)

    def _on_timer(self) -> None:
        now = time.monotonic()
        self.publish_override(now)
        self.release_actuators(now)
        is_landed = self.land_detector.detect_landed(now)
        if is_landed is not None:
            self._landed_publisher.publish(Bool(data=is_landed))
        self.diagnostic_values["landed"] = "unknown" if is_landed is None else is_landed
        level, message = self._describe_status(now)
        self.publish_status(level, message, **self.diagnostic_values)

    def _describe_status(self, now: float) -> tuple[int, str]:
        state, has_commands = self.get_state(now), now - self._command_time <= COMMAND_TIMEOUT
        if has_commands and self.relay.is_handback:
            if not self._has_been_in_control:
                return WARN, "the controller is not ready to take control: sending nothing"
            return ERROR, "the controller handed back control: sending nothing"
        stale_topics = [
            topic
            for topic, receive_time in self._receive_times.items()
            if now - receive_time > _TOPIC_TIMEOUT
        ]
        if stale_topics:
            return WARN, "; ".join(map(self.describe_topic_timeout, stale_topics))
        if now - self._attitude_time >= _ATTITUDE_TIMEOUT:
            return WARN, "no attitude: sending nothing"
        if state is None:
            return WARN, "the autopilot's mode is unknown: sending nothing"
        if not has_commands:
            return OK if state.is_overridden else WARN, "no commands"
        return OK, "standing by" if state.is_overridden else "in control"
