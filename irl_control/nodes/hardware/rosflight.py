"""The `rosflight_adapter` node: pass-through commands for rosflight_io.

Its `imu/data` already holds the firmware's attitude and the specific force in FRD, so the
controller reads that directly.
"""

import math
from collections.abc import Sequence
from functools import partial
from typing import Any

from rclpy.client import Client
from rclpy.task import Future
from sensor_msgs.msg import Imu

from irl_control.errors import MissingDependencyError
from irl_control.formats import cdr
from irl_control.nodes.hardware import conversions
from irl_control.nodes.hardware.autopilot import AutopilotAdapter
from irl_control.nodes.hardware.autopilot_state import (
    ROSFLIGHT_STATUS_TIMEOUT,
    AutopilotState,
    decode_rosflight_status,
)
from irl_control.nodes.hardware.expiring_value import ExpiringValue
from irl_control.nodes.hardware.node import PUBLISHER_QOS
from irl_control.nodes.hardware.pilot_inputs import (
    ROSFLIGHT_CHANNEL_PARAMETERS,
    RosflightPilotInputs,
)
from irl_control.nodes.sensor_source import is_simulated

_PARAMETER_POLL_PERIOD = 1.0  # s; rosflight_io loads them after its start, and they can change


class RosflightAdapter(AutopilotAdapter):
    """The adapter for ROSflight 2."""

    def __init__(self) -> None:
        super().__init__("rosflight")
        from rosflight_msgs.msg import GNSS, Airspeed, Command, RCRaw, Status
        from rosflight_msgs.srv import ParamGet

        if not hasattr(Command, "u"):
            raise MissingDependencyError(
                "rosflight_msgs is too old (Command has no field u): ROSflight 2.0 is required"
            )
        values = self.values
        self._state = ExpiringValue[AutopilotState](ROSFLIGHT_STATUS_TIMEOUT)
        self._pilot_inputs = RosflightPilotInputs()
        self._is_failsafe = False
        self.subscribe_to_autopilot(Imu, values["topics.imu"], self._on_imu, raw=True)
        for message_type, parameter_name, callback, is_required in (
            (Airspeed, "topics.rosflight_airspeed", self._on_airspeed, True),
            (Status, "topics.rosflight_status", self._on_status, True),
            (RCRaw, "topics.rosflight_rc_raw", self._on_radio, False),
            (GNSS, "topics.rosflight_gnss", self._on_gnss, False),
        ):
            self.subscribe_to_autopilot(message_type, values[parameter_name], callback, is_required)
        self._command_publisher = self.create_publisher(
            Command, values["topics.rosflight_command"], PUBLISHER_QOS
        )
        self._command = Command(mode=Command.MODE_PASS_THROUGH, ignore=Command.IGNORE_NONE)
        self._parameter_client: Client = self.create_client(
            ParamGet, values["topics.rosflight_param_get"]
        )
        self._pending_requests: dict[str, Future] = {}
        self.create_steady_timer(_PARAMETER_POLL_PERIOD, self._request_channels)

    def get_state(self, now: float) -> AutopilotState | None:
        return self._state.get(now)

    def estimate_pilot_inputs(self, now: float) -> Sequence[float]:
        return self._pilot_inputs.estimate_inputs(now)

    def send_inputs(
        self, stamp: int, inputs: conversions.AutopilotInputs, state: AutopilotState
    ) -> None:
        header = self._command.header
        header.stamp.sec, header.stamp.nanosec = divmod(stamp, cdr.NANOSECONDS_PER_SECOND)
        self._command.u = conversions.create_rosflight_command(inputs)
        self._command_publisher.publish(self._command)

    def _request_channels(self) -> None:
        client = self._parameter_client
        for name in ROSFLIGHT_CHANNEL_PARAMETERS:
            if name in self._pending_requests:
                client.remove_pending_request(self._pending_requests[name])
            self._pending_requests[name] = client.call_async(client.srv_type.Request(name=name))
            self._pending_requests[name].add_done_callback(partial(self._on_channel, name))
        self.diagnostic_values["radio_channels"] = self._pilot_inputs.channel_indices or "unknown"

    def _on_channel(self, name: str, future: Future) -> None:
        response = future.result()
        if response and response.exists:
            self._pilot_inputs.channel_indices[name] = round(response.value)

    def _on_imu(self, now: float, data: bytes) -> None:
        if not is_simulated(data):
            self.update_attitude_time(*cdr.unpack_imu(data))

    def _on_airspeed(self, now: float, airspeed: Any) -> None:
        stamp = conversions.convert_to_nanoseconds(airspeed.header.stamp)
        self.publish_pressure(stamp, airspeed.differential_pressure)

    def _on_status(self, now: float, status: Any) -> None:
        state = decode_rosflight_status(status.rc_override, status.failsafe, status.armed)
        self._state.set(now, state)
        self._is_failsafe = status.failsafe
        self.publish_override(now)

    def _on_radio(self, now: float, radio: Any) -> None:
        """The firmware passes a fixed wing's sticks through, on each axis that it overrides."""
        self._pilot_inputs.update_radio(now, radio)
        if (state := self.get_state(now)) and not self._is_failsafe:
            axes = zip(
                state.applied_axes, self._command.u[3:6], self._pilot_inputs.read_sticks(now)
            )
            inputs = [float(sent) if is_applied else stick for is_applied, sent, stick in axes]
            stamp = conversions.convert_to_nanoseconds(radio.header.stamp)
            self.publish_applied_surfaces(now, stamp, inputs)

    def _on_gnss(self, now: float, gnss: Any) -> None:
        has_position = gnss.fix_type != gnss.GNSS_FIX_TYPE_TIME_FIX_ONLY
        ground_speed = math.hypot(gnss.vel_n, gnss.vel_e) if has_position else math.nan
        self.land_detector.update_gnss(now, gnss.fix_type, ground_speed, gnss.speed_accuracy)
