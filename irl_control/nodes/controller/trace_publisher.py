"""Publishes what a controller does: `~/trace`, `~/events`, `~/signals` and `~/weights`."""

import json
import math
import time
from array import array
from dataclasses import dataclass
from struct import Struct

import numpy as np
from std_msgs.msg import Float64MultiArray, MultiArrayDimension, String

from irl_control.control.controller import Controller
from irl_control.formats import cdr
from irl_control.formats.trace import (
    Event,
    create_snapshot,
    create_weights_reader,
    list_trace_columns,
)
from irl_control.nodes.base import DEEP_QUEUE_QOS, LATCHED_QOS, BaseNode
from irl_control.nodes.status_publisher import StatusPublisher

_MAX_BATCH_AGE = 0.1  # s of wall time
_MAX_BATCH_ROW_COUNT = 250
_SIGNALS_PERIOD = 0.1  # s of the controller's time
_WEIGHTS_PERIOD = 0.5  # s of the controller's time


@dataclass
class TraceCounters:
    """The numbers of the next step and event. They continue across a cleanup, as a bag does."""

    step: int = 0
    sequence: int = 0


class TracePublisher:
    """Publishes just after a command where it can, since the loop is idle then."""

    def __init__(self, node: BaseNode, controller: Controller, counters: TraceCounters) -> None:
        self._node, self._controller, self._counters = node, controller, counters
        # Latched, so that a recorder that connects a little late still gets the first steps.
        self._trace_publisher = node.create_publisher(Float64MultiArray, "~/trace", LATCHED_QOS)
        self._event_publisher = node.create_publisher(String, "~/events", LATCHED_QOS)
        self._signal_publisher = StatusPublisher(node, "~/signals", DEEP_QUEUE_QOS)
        self._weight_publisher = StatusPublisher(node, "~/weights", DEEP_QUEUE_QOS)
        columns = list_trace_columns(controller)
        self._batch, self._row_dimension = Float64MultiArray(), MultiArrayDimension(label="step")
        self._batch.layout.dim = [
            self._row_dimension,
            MultiArrayDimension(label=",".join(columns), size=len(columns), stride=len(columns)),
        ]
        self._signal_bytes = controller.record["signals"].view(np.uint8).data
        self._pack_row = Struct(f"{len(columns) - len(controller.get_signals())}d").pack
        self._rows: list[bytes] = []
        self._read_weights = create_weights_reader(controller)
        self._reader_count = 0
        self._flush_time = -math.inf
        self._time_to_signals = self._time_to_weights = 0.0

    def publish_event(self, event: Event) -> None:
        """Record a change that holds from the next step on."""
        counters = self._counters
        content = event | {"step": counters.step, "sequence": counters.sequence}
        counters.sequence += 1
        self._event_publisher.publish(String(data=json.dumps(content)))

    def publish_snapshot(self) -> None:
        """Record the controller's whole state, from which a replay can start."""
        node_values = {
            name: value
            for name, value in self._node.values.items()
            if name not in self._controller.values
        }
        self._reader_count = self._trace_publisher.get_subscription_count()
        self.publish_event(create_snapshot(self._controller) | {"node": node_values})

    def skip_step(self) -> None:
        """Leave a gap in the step numbers, so that a replay restarts from the next snapshot."""
        self._counters.step += 1

    def add_step(
        self, stamp: int, dt: float, arrival_time: float, status: int, values: tuple[float, ...]
    ) -> None:
        """Record one step. `values` are its measurement, setpoint and command."""
        counters = self._counters
        seconds, nanoseconds = divmod(stamp, cdr.NANOSECONDS_PER_SECOND)
        row = self._pack_row(counters.step, seconds, nanoseconds, dt, arrival_time, status, *values)
        self._rows.append(row + self._signal_bytes)
        counters.step += 1
        self._time_to_signals -= dt
        self._time_to_weights -= dt
        # At most one of these in a step, to keep each pause short.
        if (
            arrival_time - self._flush_time > _MAX_BATCH_AGE
            or len(self._rows) >= _MAX_BATCH_ROW_COUNT
        ):
            self.flush_rows()
        elif self._time_to_signals <= 0.0:
            self._time_to_signals = _SIGNALS_PERIOD
            self._signal_publisher.publish_status(stamp, self._controller.get_signals())
        elif self._time_to_weights <= 0.0:
            self._time_to_weights = _WEIGHTS_PERIOD
            self._weight_publisher.publish_status(stamp, self._read_weights())

    def flush_rows(self) -> None:
        """Publish the steps that have been added since the last batch."""
        self._flush_time = time.monotonic()
        if self._rows:
            self._batch.data = data = array("d", b"".join(self._rows))
            self._row_dimension.size, self._row_dimension.stride = len(self._rows), len(data)
            self._trace_publisher.publish(self._batch)
            self._rows.clear()

    def publish_overdue(self) -> None:
        """Send a batch that no step has flushed, and a snapshot to a new reader. Call at 10 Hz."""
        if time.monotonic() - self._flush_time > 2 * _MAX_BATCH_AGE:
            self.flush_rows()
        previous_count = self._reader_count
        self._reader_count = self._trace_publisher.get_subscription_count()
        if self._reader_count > previous_count and self._counters.step:
            self.publish_snapshot()
