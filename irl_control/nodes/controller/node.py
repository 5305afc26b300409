"""The lifecycle node around a controller.

| Exists | Parts |
| --- | --- |
| Always | Parameters, the emergency stop, /diagnostics, the controller's saved state |
| From configure to cleanup | The controller, its `ControlLoop` and the weights' services |
"""

import math
import time
import traceback
from collections.abc import Callable, Sequence
from typing import Any, ClassVar

from rclpy.lifecycle import LifecycleNodeMixin, LifecycleState, TransitionCallbackReturn

from irl_control.configuration.parameters import Values
from irl_control.control.controller import Controller
from irl_control.control.status import EMERGENCY_STOP, IMU_CLOCK_CONFLICT
from irl_control.errors import IrlControlError
from irl_control.formats.trace import Event, apply_event
from irl_control.frames import FrameConverter
from irl_control.launching import node_parameters
from irl_control.launching.vehicle_parameters import require_vehicle
from irl_control.nodes.base import DEEP_QUEUE_QOS, RELIABLE_QOS
from irl_control.nodes.controller.control_loop import ControlLoop
from irl_control.nodes.controller.controller_store import ControllerStore
from irl_control.nodes.controller.diagnostics import DiagnosticsReporter
from irl_control.nodes.controller.emergency_stop import EmergencyStop
from irl_control.nodes.controller.sample_buffer import SampleBuffer
from irl_control.nodes.controller.sensor_node import SensorNode
from irl_control.nodes.controller.trace_publisher import TraceCounters
from irl_control.nodes.controller.weights_services import WeightsServices
from irl_control.nodes.entity_group import EntityGroup
from irl_control.nodes.topics.base import create_vehicle_topics
from irl_control.signals import Quaternion, Vector
from irl_control.vehicles.registry import get_vehicle_spec
from irl_control.vehicles.spec import ORIENTATION_COLUMNS, RATE_COLUMNS

SensorSample = tuple[SampleBuffer, int, Any]  # the buffer, the stamp and the value for it

_REPORT_PERIOD = 0.1  # s
# A subscription may discard what it has received but not yet read when the publisher disappears.
_READ_DELAY = 0.2  # s


class ControllerNode(LifecycleNodeMixin, SensorNode):
    """A subclass sets `KIND`, and may override the methods up to `get_idle_reason`.

    Their defaults suit a measurement that is the IMU's sample followed by what the vehicle's
    `VehicleTopics` reads from its sensor, if it has one. Stamps are in nanoseconds.
    """

    KIND: ClassVar[str]  # of the `VehicleSpec`
    sensor_buffers: Sequence[SampleBuffer]  # from `create_sensor_buffers`

    def __init__(self) -> None:
        """Raise `IrlControlError` for bad parameters or a name conflict, and compile all code."""
        self.spec = get_vehicle_spec(self.KIND)
        SensorNode.__init__(self, self.spec.controller_node)
        self.lock_name()
        LifecycleNodeMixin.__init__(self)
        overrides = self.get_parameter_overrides()
        values = node_parameters.resolve_controller(self.KIND, overrides)
        require_vehicle(self.KIND, overrides)
        self.declare_table(node_parameters.create_controller_table(self.KIND, overrides), values)
        self.is_simulated = {"simulation": True, "hardware": False}.get(values["sensor_source"])
        self.output_qos = DEEP_QUEUE_QOS if values["lockstep"] else RELIABLE_QOS
        self.topics = create_vehicle_topics(self.KIND, values)
        column_count = len(self.spec.measurement_columns) - len(ORIENTATION_COLUMNS + RATE_COLUMNS)
        self._missing_sensor_values = (math.nan,) * column_count

        self._loop: ControlLoop | None = None
        self._weights_services: WeightsServices | None = None
        self._entities = EntityGroup(self)
        self._trace_counters = TraceCounters()
        self._transition_error: Exception | None = None
        self.emergency_stop = EmergencyStop(self, self._on_emergency_stop)
        self.diagnostics = DiagnosticsReporter(self)
        self.frames = FrameConverter(self.KIND, values["frames"], values["imu.mounting"])
        self._store = ControllerStore(self.KIND, values)
        self.initialize_vehicle()

        if self.is_simulated:  # a stop that is discovered late does no harm here
            self.schedule_name_check()
        else:
            self.wait_for_discovery()
        self.check_name_is_unique()
        self.emergency_stop.read_latched_value()
        self.create_steady_timer(_REPORT_PERIOD, self._report_status)
        if values["autostart"]:
            for trigger_transition in (self.trigger_configure, self.trigger_activate):
                trigger_transition()
                if self._transition_error:
                    raise self._transition_error
        else:
            self.get_logger().info("ready; nothing moves until it is configured and activated")

    def initialize_vehicle(self) -> None:
        """Create what must exist in every lifecycle state, and compile what the overrides call."""

    def configure_vehicle(self) -> None:
        """Create further publishers, subscriptions, timers or services. A cleanup destroys them."""

    def create_sensor_buffers(self) -> Sequence[SampleBuffer]:
        """Return the buffers that the sensor fills. In lockstep, a step waits for each."""
        return [SampleBuffer(self._missing_sensor_values)] if self.spec.sensor_role else []

    def read_sensor_samples(self, data: bytes) -> Sequence[SensorSample]:
        """Return what a serialised sensor message holds for `sensor_buffers`."""
        stamp, values = self.topics.unpack_sensor(data)
        return ((self.sensor_buffers[0], stamp, values),)

    def create_measurement(
        self, stamp: int, dt: float, orientation: Quaternion, rates: Vector, imu_data: bytes
    ) -> tuple[Any, tuple[float, ...]]:
        """Return the controller's measurement, and its value for each of `measurement_columns`.

        `orientation` and `rates` (rad/s) are in the controller's frames. In a step without a
        sample they are NaN, and the serialised Imu `imu_data` is empty. The sensor expires after
        `failsafe.<sensor_role>_timeout` if that is declared, or else `failsafe.sensor_timeout`.
        """
        sensor_values = self._missing_sensor_values
        if self.sensor_buffers:
            name = f"failsafe.{self.spec.sensor_role}_timeout"
            timeout = self.values[name if name in self.values else "failsafe.sensor_timeout"]
            sensor_values = self.sensor_buffers[0].take_value(stamp, dt, timeout)
        row = (*orientation, *rates, *sensor_values)
        return self.spec.create_measurement(row), row

    def get_command_frame(self, status: int) -> str:
        """Return the `frame_id` of the command of a step with these status bits."""
        return ""

    def publish_estimates(self, controller: Controller, stamp: int, dt: float) -> None:
        """Publish further outputs, such as odometry, after the command for an IMU sample."""

    def describe_controller(self, controller: Controller) -> tuple[str, dict[str, object]]:
        """Return a further clause for the message in /diagnostics, or "", and further values."""
        return "", {}

    def get_idle_reason(self) -> str:
        """Return why the controller does not drive the actuators, or "" if it does."""
        return self._loop.get_idle_reason() if self._loop and self._loop.is_active else "inactive"

    def apply_event(self, event: Event) -> None:
        """Change the controller between two steps, or at the next configure, and record that."""
        if self._loop:
            apply_event(self._loop.controller, event)
            self._loop.trace.publish_event(event)
        else:
            self._store.defer_event(event)
        self._store.track_condition(event)

    def apply_parameters(self, changed: Values) -> None:
        if self._loop:
            self.apply_event({"event": "parameters", "parameters": changed})
        else:
            self._store.check_parameters(self.values | changed)

    def on_source_change(self, is_simulated: bool) -> None:
        assert self._loop  # only its subscriptions deliver samples
        self._loop.commands.set_source(is_simulated)
        if self.is_simulated:  # nothing that was learned or estimated holds for the real vehicle
            self.get_logger().warning("real samples arrived: discarding the simulation's state")
            self._store.reinitialize_controller(self._loop.controller, self.values)
            self._loop.discard_simulation()

    def on_configure(self, state: LifecycleState) -> TransitionCallbackReturn:
        return self._run_transition(self._create_resources)

    def on_activate(self, state: LifecycleState) -> TransitionCallbackReturn:
        return self._run_transition(self._activate_loop)

    def on_deactivate(self, state: LifecycleState) -> TransitionCallbackReturn:
        return self._run_transition(self._deactivate_loop)

    def on_cleanup(self, state: LifecycleState) -> TransitionCallbackReturn:
        return self._run_transition(self._release_resources)

    on_shutdown = on_error = on_cleanup

    def close(self) -> None:
        self._deactivate_loop()
        self._report_status()
        if self._loop:
            self._loop.trace.flush_rows()
        self.wait_for_delivery(self.publishers)

    def _run_transition(self, action: Callable[[], None]) -> TransitionCallbackReturn:
        """Log an exception, which rclpy would discard. After ERROR, rclpy calls `on_error`."""
        try:
            action()
        except Exception as error:
            self._transition_error = error
            reason = str(error) if isinstance(error, IrlControlError) else traceback.format_exc()
            self.get_logger().error(f"the lifecycle transition failed: {reason}")
            return TransitionCallbackReturn.ERROR
        return TransitionCallbackReturn.SUCCESS

    def _create_resources(self) -> None:
        controller, events = self._store.restore_controller(self.values)
        with self._entities.collect_entities():
            self.sensor_buffers = self.create_sensor_buffers()
            self.configure_vehicle()
            self._weights_services = WeightsServices(self, controller, self.apply_event)
            self._loop = ControlLoop(self, controller, self._trace_counters)
        if controller.user_law and self._trace_counters.step:
            self._loop.trace.skip_step()  # a replay must create a new instance of the law too
        for event in events:
            self.apply_event(event)

    def _activate_loop(self) -> None:
        assert self._loop
        self._loop.activate()
        law = filter(None, (self.values.get("controller"), self.values["profile"]))
        self.get_logger().info(f"active: {', '.join(law)}")

    def _deactivate_loop(self) -> None:
        if self._loop:
            self._loop.deactivate()

    def _release_resources(self) -> None:
        loop = self._loop
        try:
            self._deactivate_loop()
            if self._weights_services:
                self._weights_services.close()
            if loop:
                loop.set_clock_conflict(False)  # the next loop has a new clock
                loop.trace.flush_rows()
                self.wait_for_delivery(self._entities.list_publishers())
                time.sleep(_READ_DELAY)
        finally:
            if loop:
                self._store.save_controller(loop.controller, self.values)
            self._entities.destroy_entities()
            self._loop = self._weights_services = None

    def _on_emergency_stop(self, is_stopped: bool) -> None:
        self.apply_event({"event": "emergency_stop", "stopped": is_stopped})

    def _report_status(self) -> None:
        loop = self._loop
        # An inactive controller takes no step that would set or clear these two bits.
        status = loop.controller.status if loop else self._store.saved_status
        status &= ~(EMERGENCY_STOP | IMU_CLOCK_CONFLICT)
        status |= EMERGENCY_STOP * self.emergency_stop.is_stopped
        conditions = [reason] if (reason := self.get_idle_reason()) else []
        clause, controller_details = self.describe_controller(loop.controller) if loop else ("", {})
        conditions += [clause] if clause else []
        if loop:
            topics = loop.find_conflicting_topics()
            conditions += [f"a second publisher or clock on {topic}" for topic in topics]
            status |= IMU_CLOCK_CONFLICT * loop.has_clock_conflict
            loop.trace.publish_overdue()
        details = {
            "controller": self.values.get("controller", ""),
            "configured": loop is not None,
            "skipped_stamps": loop.imu_clock.skipped_count if loop else 0,
        }
        self.diagnostics.update_report(status, conditions, details | controller_details)
