"""The controller's side of the lockstep protocol.

1. For each stamp the simulator sends the scenario's setpoint if one is due, its second sensor,
   and the IMU sample. They are on separate topics, so they may arrive in any order.
2. The controller steps once it has them all, and sends a command with that stamp.
3. The simulator advances when it gets that command. After `RESEND_TIMEOUT` without one, it sends
   the sample again, and a controller that has already stepped repeats its command.

A second sensor that is slower than the IMU is sent only when it is new. Each IMU sample in between
gives that sensor's age in its `frame_id`, so the controller knows which stamp to wait for.

In a gap of the simulated IMU the sample is still sent, with NaN values. The controller has no other
source of time in lockstep, and its failsafes must run through the gap.

With `wait_for_recorder`, neither side sends anything until it has discovered the recorder.
"""

import math
from collections.abc import Callable, Sequence
from time import monotonic
from typing import Any

from irl_control.formats import cdr
from irl_control.launching.names import SCENARIO_END_FRAME, SCENARIO_PERIOD_NS
from irl_control.nodes.base import BaseNode
from irl_control.nodes.busy_wait import BusyWaitPoller
from irl_control.nodes.controller.sample_buffer import SampleBuffer
from irl_control.nodes.stamps import get_stamp
from irl_control.signals import Quaternion, Vector

RESEND_TIMEOUT = 1.0  # s

_SENSOR_AGE_SEPARATOR = "/sensor_age_"

ImuSample = tuple[int, Quaternion, Vector]  # as `cdr.unpack_imu` returns it


def append_sensor_age(frame: str, age: int) -> str:
    """Return the `frame_id` of an IMU sample whose second sensor has a stamp `age` ns earlier."""
    return f"{frame}{_SENSOR_AGE_SEPARATOR}{age}" if age else frame


class RecorderGate:
    """Follows `wait_for_recorder`, which also applies to a run that is not in lockstep."""

    def __init__(self, node: BaseNode) -> None:
        self._node = node
        self.is_open: bool = not node.values["wait_for_recorder"]

    def poll_topics(self, *topics: str) -> bool:
        """Open for good if the recorder subscribes to all resolved `topics`. Returns `is_open`."""
        self.is_open = self.is_open or all(map(self._node.is_recorded, topics))
        return self.is_open


class LockstepSynchronizer:
    """Holds an IMU sample back until the other samples of its stamp have arrived.

    `process_sample` takes the sample and its serialised form. It returns the time step, s, or 0 if
    it has already processed that stamp, and `repeat_command` is then called.
    """

    def __init__(
        self,
        node: BaseNode,
        sensor_buffers: Sequence[SampleBuffer],
        setpoint_buffer: SampleBuffer,
        process_sample: Callable[[ImuSample, bytes], float],
        repeat_command: Callable[[], None],
    ) -> None:
        self._sensor_buffers, self._setpoint_buffer = sensor_buffers, setpoint_buffer
        self._process_sample, self._repeat_command = process_sample, repeat_command
        self.expects_scenario = False  # a step also waits for the scenario's setpoint
        self._pending_sample: ImuSample | None = None
        self._pending_data = b""
        self._sensor_age = 0  # ns, of the pending sample
        self._step_time = math.inf
        self._poller = BusyWaitPoller(node)

    def add_imu_sample(self, data: bytes) -> None:
        """Take a serialised Imu, which replaces one that is still pending."""
        self._pending_sample, self._pending_data = cdr.unpack_imu(data), data
        age_text = cdr.unpack_frame(data).partition(_SENSOR_AGE_SEPARATOR.encode())[2]
        self._sensor_age = int(age_text) if age_text.isdigit() else 0
        self.process_if_complete()

    def add_scenario_setpoint(self, message: Any, setpoint: Any) -> None:
        """Take a scenario's message and its converted `setpoint`, unless the scenario has ended."""
        if self.expects_scenario:
            self.expects_scenario = message.header.frame_id != SCENARIO_END_FRAME
            self._setpoint_buffer.put_stamped(get_stamp(message), setpoint)
            self.process_if_complete()

    def discard_sample(self) -> None:
        """Drop the pending IMU sample. The simulator will send it again."""
        self._pending_sample = None

    def process_if_complete(self) -> None:
        """Call this after each change to a buffer or to `expects_scenario`."""
        sample = self._pending_sample
        if sample is None:
            return
        stamp = sample[0]
        min_setpoint_stamp = stamp - SCENARIO_PERIOD_NS + 1
        if self.expects_scenario and not self._setpoint_buffer.has_reached(min_setpoint_stamp):
            return
        for buffer in self._sensor_buffers:
            if not buffer.has_reached(stamp - self._sensor_age):
                return
        self._pending_sample = None
        if dt := self._process_sample(sample, self._pending_data):
            previous_time, self._step_time = self._step_time, monotonic()
            if 0.0 < self._step_time - previous_time < 0.5 * dt:  # over twice real time
                self._poller.extend_polling()
        else:
            self._repeat_command()
