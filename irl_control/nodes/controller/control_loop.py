"""The loop of a configured controller node: one step, and one command, for each IMU sample."""

import math
from time import monotonic
from typing import TYPE_CHECKING

from sensor_msgs.msg import Imu

from irl_control.control.controller import Controller
from irl_control.control.status import IMU_CLOCK_CONFLICT, LAW_FAULT
from irl_control.formats import cdr
from irl_control.nodes.controller.command_output import CommandOutput
from irl_control.nodes.controller.raw_imu import MISSING_ORIENTATION, MISSING_VECTOR
from irl_control.nodes.controller.sample_buffer import SampleBuffer
from irl_control.nodes.controller.sensor_node import SENSOR_QOS
from irl_control.nodes.controller.setpoint_input import SetpointInput
from irl_control.nodes.controller.stamp_clock import LockstepClock, StampClock
from irl_control.nodes.controller.trace_publisher import TraceCounters, TracePublisher
from irl_control.nodes.simulator.lockstep import ImuSample, LockstepSynchronizer, RecorderGate
from irl_control.signals import Quaternion, Vector

if TYPE_CHECKING:
    from irl_control.nodes.controller.node import ControllerNode

_TIMEOUT_CHECK_PERIOD = 0.01  # s
_MAX_STAMP = 2**31 * cdr.NANOSECONDS_PER_SECOND - 1  # `stamp.sec` is an int32


class ControlLoop:
    """Creates the subscriptions, publishers and timer that exist between configure and cleanup.

    Stamps are in nanoseconds, and times in seconds on the monotonic clock.
    """

    def __init__(
        self, node: "ControllerNode", controller: Controller, counters: TraceCounters
    ) -> None:
        self._node, self.controller = node, controller
        self.trace = TracePublisher(node, controller, counters)
        self.commands = CommandOutput(node, node.topics, node.output_qos)
        self.is_active = self.has_clock_conflict = False
        self._status_view = controller.record["status"]
        self._has_law_fault = False
        self._recorder_gate = RecorderGate(node)
        self._first_stamp = 0  # since the activation; a bag that loops returns to it
        self._arrival_time = self._step_time = math.inf  # inf until the first sample

        self._setpoint_buffer = SampleBuffer(node.spec.create_missing_setpoint())
        self._lockstep = None
        if node.values["lockstep"]:
            self._lockstep = LockstepSynchronizer(
                node,
                node.sensor_buffers,
                self._setpoint_buffer,
                self._process_sample,
                self.commands.repeat_command,
            )
        else:
            node.create_steady_timer(_TIMEOUT_CHECK_PERIOD, self._check_imu_timeout)
        self.imu_clock = self._create_imu_clock()
        self._setpoint_input = SetpointInput(
            node, node.topics, node.frames, self._setpoint_buffer, self._lockstep
        )
        self._imu_subscription = node.subscribe_to_sensor(Imu, "imu", self._on_imu)
        self._imu_topic: str = self._imu_subscription.topic_name
        self._sensor_topic = ""
        self._has_several_sensor_publishers = False
        if role := node.spec.sensor_role:
            message_type = node.topics.SENSOR_MESSAGE_TYPE
            subscription = node.subscribe_to_sensor(message_type, role, self._on_sensor)
            self._sensor_topic = subscription.topic_name

    def activate(self) -> None:
        """Reset the controller's filters, and step from the next IMU sample on."""
        self._discard_samples()
        self._node.apply_event({"event": "reset"})
        self._has_law_fault = False
        self.trace.publish_snapshot()
        self.is_active = True

    def deactivate(self) -> None:
        """Stop stepping. Drivers hold the last command, so that is the safe output."""
        was_active, self.is_active = self.is_active, False
        if self._lockstep:
            self._lockstep.discard_sample()
        elif was_active and self._arrival_time < math.inf:
            self._step_without_sample(monotonic(), 2 * self._node.values["failsafe.sensor_timeout"])

    def discard_simulation(self) -> None:
        """Forget a simulator's samples and clock. The caller has reinitialised the controller."""
        self._discard_samples()
        self.imu_clock = self._create_imu_clock()
        if self._lockstep:
            self._lockstep.expects_scenario = False
        self.trace.skip_step()
        self.trace.publish_snapshot()

    def get_idle_reason(self) -> str:
        """Return what an active loop waits for, or "" if it runs."""
        if not self._recorder_gate.poll_topics(self.commands.topic):
            return "waiting for the recorder"
        return f"waiting for {self._imu_topic}" if self._arrival_time == math.inf else ""

    def find_conflicting_topics(self) -> list[str]:
        """Return the sensor topics that have a second publisher or clock. Call this at 10 Hz."""
        now = monotonic()
        self.set_clock_conflict(self.imu_clock.has_conflict(now))
        topics = [self._imu_topic] if self.has_clock_conflict else []
        if self._sensor_topic:
            publisher_count = self._node.count_publishers(self._sensor_topic)
            self._has_several_sensor_publishers = publisher_count > 1
            if any(buffer.clock.has_conflict(now) for buffer in self._node.sensor_buffers):
                topics.append(self._sensor_topic)
        return topics

    def set_clock_conflict(self, has_conflict: bool) -> None:
        """Set or clear the controller's `IMU_CLOCK_CONFLICT`."""
        if has_conflict != self.has_clock_conflict:
            self.has_clock_conflict = has_conflict
            status = IMU_CLOCK_CONFLICT * has_conflict
            self._node.apply_event({"event": "input_fault", "status": status})

    def _create_imu_clock(self) -> LockstepClock:
        return LockstepClock() if self._lockstep else StampClock()

    def _discard_samples(self) -> None:
        for buffer in (self._setpoint_buffer, *self._node.sensor_buffers):
            buffer.expire_value()
        self.imu_clock.restart_stream()
        if self._lockstep:
            self._lockstep.discard_sample()
        self._arrival_time = self._step_time = math.inf

    def _on_sensor(self, data: bytes) -> None:
        samples = self._node.read_sensor_samples(data)
        if self._lockstep:
            for buffer, stamp, value in samples:
                buffer.put_stamped(stamp, value)
            self._lockstep.process_if_complete()
        elif self._has_several_sensor_publishers:
            for buffer, stamp, value in samples:
                buffer.put_checked(stamp, monotonic(), self._node.sequence_number, value)
        else:
            now = monotonic()
            for buffer, stamp, value in samples:
                buffer.put_received(stamp, now, value)

    def _on_imu(self, data: bytes) -> None:
        gate = self._recorder_gate
        if not (self.is_active and (gate.is_open or gate.poll_topics(self.commands.topic))):
            # The clock still runs, so that a second one is detected before the first command.
            self.imu_clock.advance(cdr.unpack_stamp(data), monotonic(), self._node.sequence_number)
            if self.is_active:  # a simulator will repeat this stamp, which must then be used
                self.imu_clock.restart_stream()
        elif self._lockstep:
            self._lockstep.add_imu_sample(data)
        else:
            self._process_sample(cdr.unpack_imu(data), data)

    def _process_sample(self, sample: ImuSample, data: bytes) -> float:
        """Step on an IMU sample and return the time step, s, or skip it and return 0."""
        node = self._node
        stamp, orientation, rates = sample
        if self._arrival_time == math.inf:
            # The stop's publisher may have been discovered together with the IMU's.
            node.emergency_stop.read_latched_value()
            self._first_stamp = stamp
        now = monotonic()
        dt, has_restarted = self.imu_clock.advance(stamp, now, node.sequence_number)
        if has_restarted:
            has_looped = stamp == self._first_stamp and node.values["sensor_source"] != "hardware"
            node.apply_event({"event": "clear_state" if has_looped else "reset"})
        if (now < self.imu_clock.conflict_end_time) is not self.has_clock_conflict:
            self.set_clock_conflict(not self.has_clock_conflict)
        if dt:
            self._arrival_time = now
            orientation, rates = node.frames.convert_from_topic(orientation, rates)
            self._step_controller(stamp, dt, now, orientation, rates, data)
            node.diagnostics.add_arrival(now)
            node.publish_estimates(self.controller, stamp, dt)
        return dt

    def _step_controller(
        self,
        stamp: int,
        dt: float,
        now: float,
        orientation: Quaternion,
        rates: Vector,
        imu_data: bytes,
    ) -> None:
        node, controller = self._node, self.controller
        measurement, row = node.create_measurement(stamp, dt, orientation, rates, imu_data)
        timeout = node.values["failsafe.setpoint_timeout"]
        setpoint = self._setpoint_buffer.take_value(stamp, dt, timeout)
        command = controller.step(measurement, setpoint, dt)
        status = self._status_view.item()
        self.commands.publish_command(stamp, node.get_command_frame(status), command)
        self._step_time = now
        self.trace.add_step(stamp, dt, now, status, row + setpoint + command)
        node.diagnostics.add_status(stamp, status)
        if controller.user_law:
            had_law_fault, self._has_law_fault = self._has_law_fault, bool(status & LAW_FAULT)
            if self._has_law_fault and not had_law_fault:
                node.diagnostics.add_law_error(controller.user_law.error)

    def _check_imu_timeout(self) -> None:
        timeout = self._node.values["failsafe.sensor_timeout"]
        if self.is_active and monotonic() - self._arrival_time > timeout:
            # If it was this process that stalled, samples are queued.
            arrival_time, subscription = self._arrival_time, self._imu_subscription
            for _ in range(SENSOR_QOS.depth):
                if self._arrival_time == arrival_time and (
                    data_and_info := subscription.handle.take_message(Imu, True)
                ):
                    subscription.callback(*data_and_info)  # type: ignore[call-arg]
            now = monotonic()
            if now - self._arrival_time > timeout:
                self._step_without_sample(now, now - self._step_time)

    def _step_without_sample(self, now: float, dt: float) -> None:
        """Step on NaN, which gives the safe output once `failsafe.sensor_timeout` has passed."""
        stamp = (self.imu_clock.stamp or 0) + int(
            (now - self._arrival_time) * cdr.NANOSECONDS_PER_SECOND
        )
        stamp = min(stamp, _MAX_STAMP)
        self._step_controller(stamp, dt, now, MISSING_ORIENTATION, MISSING_VECTOR, b"")
