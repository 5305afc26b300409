"""A node that takes its sensors either from a simulator or from hardware, never from both."""

from collections.abc import Callable, Mapping
from typing import Any

from rclpy.qos import QoSProfile, ReliabilityPolicy
from rclpy.subscription import Subscription

from irl_control.nodes.base import RELIABLE_QOS, BaseNode
from irl_control.nodes.sensor_source import is_simulated
from irl_control.vehicles.registry import get_vehicle_specs

# Holds one burst of a 1 kHz sensor behind a USB serial adapter, whose latency timer is 16 ms.
SENSOR_QOS = QoSProfile(depth=20, reliability=ReliabilityPolicy.BEST_EFFORT)
_UNKNOWN_NODE_NAME = "_NODE_NAME_UNKNOWN_"  # from rmw_dds_common's graph cache


class SensorNode(BaseNode):
    """Follows the parameter `sensor_source`."""

    # Whether the samples in use are a simulator's; with `auto`, None until the first sample.
    is_simulated: bool | None = None
    sequence_number: int | None = None  # the publisher's, of the sample in the running callback

    def on_source_change(self, is_simulated: bool) -> None:
        """With `auto`, prepare for a source's first sample. `self.is_simulated` changes after."""
        raise NotImplementedError

    def subscribe_to_sensor(
        self, message_type: type, role: str, callback: Callable[[bytes], None]
    ) -> Subscription:
        """Pass on the serialised messages of `topics.<role>` that `sensor_source` accepts."""

        def on_message(data: bytes, info: Mapping[str, Any]) -> None:
            is_simulated_sample = is_simulated(data)
            if is_simulated_sample is self.is_simulated or self._select_source(is_simulated_sample):
                self.sequence_number = info["publication_sequence_number"]
                callback(data)

        qos = RELIABLE_QOS if self.values["lockstep"] else SENSOR_QOS
        topic = self.values[f"topics.{role}"]
        return self.subscribe_with_info(message_type, topic, on_message, qos)

    def is_adapter_ignored(self, topic: str) -> bool:
        """Return whether this is a simulation, and an adapter publishes the resolved `topic`.

        An adapter reports on the real vehicle, also in messages that have no header to mark.
        """
        if not self.is_simulated:
            return False
        # Discovery may deliver a message before the name of the node that sent it.
        names = (info.node_name for info in self.get_publishers_info_by_topic(topic))
        specs = get_vehicle_specs().values()
        adapter_names = {adapter.executable for spec in specs for adapter in spec.adapters.values()}
        return any(name in adapter_names or name == _UNKNOWN_NODE_NAME for name in names)

    def _select_source(self, is_simulated: bool) -> bool:
        """Return whether to accept a sample from another source than the previous one's."""
        source = self.values["sensor_source"]
        if source != "auto" or self.is_simulated is False:
            self.get_logger().warning(
                f"ignoring {'simulated' if is_simulated else 'real'} samples "
                f"(sensor_source = {source})",
                once=True,
            )
            return False
        self.on_source_change(is_simulated)
        self.is_simulated = is_simulated
        return True
