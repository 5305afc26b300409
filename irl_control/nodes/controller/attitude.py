"""The `attitude_controller` node."""

import math
import time
from typing import Any

from sensor_msgs.msg import JointState
from std_msgs.msg import Bool

from irl_control.control.attitude.controller import AttitudeController
from irl_control.control.controller import Controller
from irl_control.control.status import AIRFRAME_UNKNOWN, HANDBACK_MASK
from irl_control.formats import cdr
from irl_control.launching.names import HANDBACK_FRAME, STANDBY_FRAME
from irl_control.nodes.base import BEST_EFFORT_QOS
from irl_control.nodes.controller.node import ControllerNode
from irl_control.nodes.controller.raw_imu import MISSING_VECTOR
from irl_control.nodes.controller.sample_buffer import SampleBuffer
from irl_control.nodes.estimator_reset import EstimatorResetDetector
from irl_control.nodes.pilot_override import PilotOverrideListener
from irl_control.signals import AircraftMeasurement, Quaternion, Vector

_LANDED_TIMEOUT = 0.5  # s; five periods of an adapter, which publishes nothing without evidence
_APPLIED_SURFACES_TIMEOUT = 0.1  # s; PX4's sticks come at 25 Hz, and one datagram may be lost


class AttitudeControllerNode(ControllerNode):
    """Adds the accelerometer, estimator resets, the land detector, and the pilot's flight."""

    KIND = "uav"

    def initialize_vehicle(self) -> None:
        # An override holds until the next message, so none may be missed while unconfigured.
        self._pilot_override = PilotOverrideListener(
            self, self._on_pilot_override, self.is_adapter_ignored
        )

    def configure_vehicle(self) -> None:
        self._reset_detector = EstimatorResetDetector()
        self._landed, self._landed_time = math.nan, -math.inf
        self._landed_subscription = self.create_subscription(
            Bool, self.values["topics.landed"], self._on_landed, BEST_EFFORT_QOS
        )
        self._applied_buffer = SampleBuffer(MISSING_VECTOR)
        topic = self.values["topics.applied_surfaces"]
        self._applied_subscription = self.create_subscription(
            JointState, topic, self._on_applied_surfaces, BEST_EFFORT_QOS, raw=True
        )

    def create_measurement(
        self, stamp: int, dt: float, orientation: Quaternion, rates: Vector, imu_data: bytes
    ) -> tuple[Any, tuple[float, ...]]:
        timeout = self.values["failsafe.airspeed_timeout"]
        pressure = self.sensor_buffers[0].take_value(stamp, dt, timeout)[0]
        specific_force_frd = MISSING_VECTOR
        if not math.isnan(rates[0]):
            specific_force_imu = cdr.unpack_specific_force(imu_data)
            if self._reset_detector.detect_reset(imu_data):
                self.apply_event({"event": "estimator_reset"})
            if not math.isnan(specific_force_imu[0]):
                specific_force_frd = self.frames.rotate_to_body(specific_force_imu)
        landed = self._get_landed()
        applied = self._applied_buffer.take_value(stamp, dt, _APPLIED_SURFACES_TIMEOUT)
        return (
            AircraftMeasurement(orientation, rates, pressure, specific_force_frd, landed, applied),
            (*orientation, *rates, pressure, *specific_force_frd, landed, *applied),
        )

    def get_command_frame(self, status: int) -> str:
        """An adapter must know when to return control, and which commands precede a handover."""
        if status & HANDBACK_MASK:
            return HANDBACK_FRAME
        override = self._pilot_override
        is_standby = override.is_active and override.has_adapter and not self.is_simulated
        return STANDBY_FRAME if is_standby else ""

    def get_idle_reason(self) -> str:
        reason = "pilot override" if self._pilot_override.is_active else ""
        cause = " (the adapter is silent)" if self._pilot_override.has_timed_out else ""
        return super().get_idle_reason() or reason + cause

    def describe_controller(self, controller: Controller) -> tuple[str, dict[str, object]]:
        """Report the progress of learning from the pilot."""
        assert isinstance(controller, AttitudeController)
        readiness = controller.get_readiness()
        details = {"ready": readiness.is_ready, "needs_input": ", ".join(readiness.needed_inputs)}
        is_learning = controller.record["piloted"]["has_applied_surfaces"][0]
        is_relevant = self._pilot_override.is_active and is_learning
        is_relevant |= bool(controller.status & AIRFRAME_UNKNOWN)
        return readiness.describe() if is_relevant else "", details

    def _on_applied_surfaces(self, data: Any) -> None:
        if not self.is_adapter_ignored(self._applied_subscription.topic_name):
            self._applied_buffer.put_value(tuple(self.topics.unpack_command(data)[1][:3]))

    def _on_pilot_override(self, is_active: bool) -> None:
        self.apply_event({"event": "pilot_override", "active": is_active})

    def _on_landed(self, message: Bool) -> None:
        if not self.is_adapter_ignored(self._landed_subscription.topic_name):
            self._landed, self._landed_time = float(message.data), time.monotonic()

    def _get_landed(self) -> float:
        if self.is_simulated:  # a simulated aircraft starts in the air
            return 0.0
        return self._landed if time.monotonic() - self._landed_time < _LANDED_TIMEOUT else math.nan
