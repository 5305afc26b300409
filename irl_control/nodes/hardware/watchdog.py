"""The `watchdog` node: zeroes the wheels' command when commands stop, since drivers hold it."""

import math
import time
from collections.abc import Callable
from typing import Any

from rclpy.serialization import deserialize_message
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray, MultiArrayDimension

from irl_control.nodes.hardware.node import (
    PUBLISHER_QOS,
    SHUTDOWN_FLUSH_DELAY,
    SUBSCRIPTION_QOS,
    HardwareNode,
)
from irl_control.nodes.sensor_source import is_simulated
from irl_control.nodes.status_publisher import ERROR, OK
from irl_control.vehicles.balancer import BALANCER

_CHECK_PERIOD = 0.01  # s
_SHUTDOWN_GRACE_PERIOD = 0.3  # s of monitoring after a stop signal, in which the other nodes exit
_LABEL = "watchdog"  # distinguishes this node's zero commands from a controller's
_LABEL_END_OFFSET = 16 + len(_LABEL)  # bytes; in CDR it is the first string of either message


def _create_zero_joint_state(last_command: JointState) -> tuple[JointState, bool]:
    """Zero the field that the driver reads: a velocity drive would ignore a zero effort."""
    zero_command, zeros = JointState(name=last_command.name), [0.0] * len(last_command.name)
    if last_command.velocity:
        zero_command.velocity = zeros
    if last_command.effort or not last_command.velocity:
        zero_command.effort = zeros
    zero_command.header.stamp, zero_command.header.frame_id = last_command.header.stamp, _LABEL
    return zero_command, any(last_command.effort) or any(last_command.velocity)


def _create_zero_array(last_command: Float64MultiArray) -> tuple[Float64MultiArray, bool]:
    size = len(last_command.data)
    zero_command = Float64MultiArray(data=[0.0] * size)
    zero_command.layout.dim = [MultiArrayDimension(label=_LABEL, size=size, stride=size)]
    return zero_command, any(last_command.data)


class _TopicMonitor:
    """Publishes zero commands on one topic while its commands have timed out.

    `create_zero_command` takes the last command. It returns the zero command for the same joints,
    and whether the last command was nonzero.
    """

    def __init__(
        self,
        node: HardwareNode,
        message_type: Any,
        topic: str,
        create_zero_command: Callable[..., tuple[Any, bool]],
    ) -> None:
        self._message_type, self._create_zero_command = message_type, create_zero_command
        self.publisher = node.create_publisher(message_type, topic, PUBLISHER_QOS)
        self._subscription = node.create_subscription(
            message_type, topic, self._on_message, SUBSCRIPTION_QOS, raw=True
        )
        self._last_data = b""
        self._zero_command: Any = None
        self.receive_time = math.inf  # s, monotonic; infinite before the first command
        self.is_timed_out = False
        self.is_tripped = False  # timed out after a nonzero command
        self.trip_count = 0

    def enforce_timeout(self, timeout: float) -> None:
        """Publish the zero command if the last command is at least `timeout` seconds old."""
        now = time.monotonic()
        # This process may itself have stalled, with a command in the queue.
        if queued := self._subscription.handle.take_message(self._message_type, True):
            self._on_message(queued[0])
        if now - self.receive_time < timeout:
            return
        if not self.is_timed_out:
            # Not `serialize_message`: its bytes end in padding that bag readers reject.
            last_command = deserialize_message(self._last_data, self._message_type)
            self._zero_command, self.is_tripped = self._create_zero_command(last_command)
            self.is_timed_out = True
            self.trip_count += self.is_tripped
        # At every call, since a driver may subscribe at best effort.
        self.publisher.publish(self._zero_command)

    def _on_message(self, data: bytes) -> None:
        if self._message_type is JointState and is_simulated(data):
            return  # only the real controller's commands restart the timeout
        if _LABEL.encode() not in data[:_LABEL_END_OFFSET]:
            self._last_data, self.receive_time = data, time.monotonic()
            self.is_timed_out = self.is_tripped = False


class WatchdogNode(HardwareNode):
    """Monitors the controller's topic and the adapter's, so that either process may crash."""

    def __init__(self) -> None:
        super().__init__("watchdog", BALANCER.kind)
        values = self.values
        self._monitors = (
            _TopicMonitor(self, JointState, values["topics.commands"], _create_zero_joint_state),
            _TopicMonitor(self, Float64MultiArray, values["topics.efforts"], _create_zero_array),
        )
        self.create_steady_timer(_CHECK_PERIOD, self._check_topics)

    def get_realtime_priority(self) -> int:
        """Return one more than the controller's, which may hang while it holds the only core."""
        controller_priority = super().get_realtime_priority()
        return controller_priority + 1 if controller_priority else 0

    def close(self) -> None:
        deadline = time.monotonic() + _SHUTDOWN_GRACE_PERIOD
        while time.monotonic() < deadline:
            self._check_topics()
            time.sleep(_CHECK_PERIOD)
        # Nothing enforces the timeout after this, so one zero command is safer than none. A
        # controller that keeps running replaces it at its next step.
        self._enforce_timeout(0.0)
        time.sleep(SHUTDOWN_FLUSH_DELAY)

    def _enforce_timeout(self, timeout: float) -> None:
        command_monitor, array_monitor = self._monitors
        command_monitor.enforce_timeout(timeout)
        if command_monitor.receive_time < math.inf:
            array_monitor.enforce_timeout(timeout)
        else:  # before the controller's first command, arrays come from another publisher
            array_monitor.receive_time = math.inf

    def _check_topics(self) -> None:
        self._enforce_timeout(self.values["watchdog.timeout"])
        command_monitor, _ = self._monitors
        tripped_topics = [
            monitor.publisher.topic_name for monitor in self._monitors if monitor.is_tripped
        ]
        if tripped_topics:
            status = ERROR, f"{tripped_topics[0]} fell silent: holding the command at zero"
        elif command_monitor.is_timed_out:
            status = OK, "the commands ended at zero"
        elif command_monitor.receive_time < math.inf:
            status = OK, "guarding"
        else:
            status = OK, "waiting for the first command"
        self.publish_status(*status, trips=sum(monitor.trip_count for monitor in self._monitors))
