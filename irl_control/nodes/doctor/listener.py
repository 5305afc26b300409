"""Records topics of a live graph. It publishes to none of them, and calls no service.

It reads only the drivers' side, so the controller may be in any lifecycle state, or not running.
"""

import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import rclpy
from rclpy.duration import Infinite
from rclpy.node import Node
from rclpy.qos import QoSCompatibility, QoSProfile, ReliabilityPolicy, qos_check_compatible
from rclpy.serialization import deserialize_message
from rclpy.signals import SignalHandlerOptions
from rclpy.subscription import Subscription
from sensor_msgs.msg import Imu, JointState

from irl_control.configuration.parameters import Values
from irl_control.errors import ParameterError
from irl_control.launching.exclusion import DEFAULT_DISCOVERY_TIME
from irl_control.nodes.doctor.stream import PublisherInfo, Stream
from irl_control.nodes.sensor_source import get_simulated_topic

_POLL_PERIOD = 0.001  # s
# A deep queue, so that a stall of this process drops no message.
_SUBSCRIPTION_QOS = QoSProfile(depth=5000, reliability=ReliabilityPolicy.BEST_EFFORT)
# What the graph reports for the controller's command publisher, which may not exist yet.
_COMMAND_QOS = QoSProfile(depth=1, deadline=Infinite, liveliness_lease_duration=Infinite)


@contextmanager
def open_node(namespace: str) -> Iterator[Node]:
    """Initialise rclpy and yield the doctor's node. Both are shut down on exit."""
    rclpy.init(args=[], signal_handler_options=SignalHandlerOptions.NO)
    node = Node(
        "irl_control_doctor",
        namespace=namespace,
        enable_rosout=False,
        start_parameter_services=False,
    )
    try:
        yield node
    finally:
        node.destroy_node()
        rclpy.shutdown()


def resolve_topic(node: Node, topic: str) -> str:
    """Return the absolute name of `topic`, or raise `ParameterError`."""
    try:
        return node.resolve_topic_name(topic)
    except RuntimeError:
        raise ParameterError(f"'{topic}' is not a valid topic name") from None


def wait_for_publishers(node: Node, imu_topics: list[str], sensor_topics: list[str]) -> bool:
    """Wait until one topic of each non-empty list has a publisher, or discovery times out.

    Return whether any of these topics has one, or else any other topic of type Imu.
    """
    deadline = time.monotonic() + DEFAULT_DISCOVERY_TIME
    topic_groups = [topics for topics in (imu_topics, sensor_topics) if topics]
    while True:
        is_published = [any(map(node.count_publishers, topics)) for topics in topic_groups]
        if all(is_published) or time.monotonic() > deadline:
            return any(is_published) or bool(_list_published_topics(node, _format_type_name(Imu)))
        time.sleep(10 * _POLL_PERIOD)


def has_simulated_clock(node: Node) -> bool:
    """Return whether `clock` has a publisher, in the node's namespace or the root."""
    return any(node.count_publishers(resolve_topic(node, name)) for name in ("clock", "/clock"))


def record_streams(
    node: Node, message_types: Mapping[str, type | None], values: Values, duration: float
) -> dict[str, Stream]:
    """Record `values["topics.<role>"]` for `duration` seconds, for each role in `message_types`.

    The stream of a role whose type is None has endpoints but no messages. So has that of
    "commands", unless `message_types` names it.
    """
    streams = {
        role: Stream(resolve_topic(node, values[f"topics.{role}"]), _format_type_name(message_type))
        for role, message_type in {**message_types, "commands": JointState}.items()
    }
    for role in streams.keys() & {"setpoint", "commands"}:
        topic = streams[role].topic
        if node.count_publishers(get_simulated_topic(topic)) and not node.count_publishers(topic):
            streams[role].topic = get_simulated_topic(topic)
    subscriptions: dict[str, Subscription] = {
        role: node.create_subscription(
            message_type, streams[role].topic, lambda _: None, _SUBSCRIPTION_QOS, raw=True
        )
        for role, message_type in message_types.items()
        if message_type
    }
    deadline = time.time() + duration
    while (now := time.time()) < deadline:
        for role, subscription in subscriptions.items():
            _take_messages(subscription, streams[role], now)
        time.sleep(_POLL_PERIOD)
    for role, subscription in subscriptions.items():
        stream = streams[role]
        stream.messages = [
            deserialize_message(data, subscription.msg_type) for data in stream.messages
        ]
    for role, stream in streams.items():  # last, so that discovery has had time to finish
        _read_endpoints(node, stream, _COMMAND_QOS if role == "commands" else None)
    return streams


def _take_messages(subscription: Subscription, stream: Stream, now: float) -> None:
    while taken := subscription.handle.take_message(subscription.msg_type, True):
        data, info = taken
        stream.messages.append(data)
        # The middleware's timestamp excludes this process's delays from the jitter. Where it is 0,
        # the time of polling replaces it, with an error of up to `_POLL_PERIOD`.
        stream.arrival_times.append(1e-9 * info["received_timestamp"] or time.time())
    stream.end_time = now


def _read_endpoints(node: Node, stream: Stream, publisher_qos: QoSProfile | None) -> None:
    """Store the publishers and QoS conflicts. `publisher_qos` replaces that of the publishers."""
    stream.topics_of_same_type = _list_published_topics(node, stream.type_name)
    publishers = node.get_publishers_info_by_topic(stream.topic)
    for info in publishers:
        qos = f"{info.qos_profile.reliability.short_key}, {info.qos_profile.durability.short_key}"
        stream.publishers.append(
            PublisherInfo(info.node_name, info.topic_type, qos.replace("_", " "))
        )
    subscribers = node.get_subscriptions_info_by_topic(stream.topic)
    for offered in [publisher_qos] if publisher_qos else [info.qos_profile for info in publishers]:
        for node_name in sorted({info.node_name for info in subscribers}):
            # A node may subscribe twice, and then needs only one compatible subscription.
            results = [
                qos_check_compatible(offered, info.qos_profile)
                for info in subscribers
                if info.node_name == node_name
            ]
            if all(compatibility == QoSCompatibility.ERROR for compatibility, _ in results):
                reason = results[0][1].replace("ERROR: ", "").strip("; ")
                stream.qos_conflicts.append(f"{node_name} cannot receive it: {reason}")


def _format_type_name(message_type: type | None) -> str:
    if message_type is None:
        return ""
    return f"{message_type.__module__.partition('.')[0]}/msg/{message_type.__name__}"


def _list_published_topics(node: Node, type_name: str) -> list[str]:
    return [
        topic
        for topic, type_names in node.get_topic_names_and_types()
        if type_name in type_names and node.count_publishers(topic)
    ]
