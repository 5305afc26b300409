"""Connects a plant to the topics: sensors and the scenario's setpoints out, commands in."""

import math
from collections.abc import Callable
from functools import lru_cache
from typing import Any

from sensor_msgs.msg import Imu, JointState

from irl_control.formats import cdr
from irl_control.frames import FrameConverter
from irl_control.launching.names import SCENARIO_END_FRAME, SCENARIO_FRAME, SCENARIO_PERIOD_NS
from irl_control.launching.simulated_stamps import SensorStampTracker
from irl_control.nodes.base import BEST_EFFORT_QOS, DEEP_QUEUE_QOS, RELIABLE_QOS, BaseNode
from irl_control.nodes.sensor_source import get_simulated_frame, get_simulated_topic
from irl_control.nodes.setpoints import is_from_scenario
from irl_control.nodes.simulator.lockstep import append_sensor_age
from irl_control.nodes.stamps import set_stamp
from irl_control.nodes.topics.base import create_vehicle_topics
from irl_control.plants.scenario_plant import ScenarioPlant

_UNKNOWN_COVARIANCE = (0.0,) * 9
# A first covariance of -1 indicates that the IMU has no such output.
_NO_ACCELERATION = (0.0, 0.0, 0.0, -1.0, *_UNKNOWN_COVARIANCE[1:])
_NO_ORIENTATION = (0.0, *_NO_ACCELERATION)


@lru_cache
def _get_imu_template(sensor_age: int) -> cdr.MessageTemplate:
    frame = append_sensor_age(get_simulated_frame("imu_link"), sensor_age)
    return cdr.MessageTemplate(frame, None, (37,))


class PlantBridge:
    """`on_command` gets the stamp, ns, and the command of each valid message."""

    def __init__(
        self, node: BaseNode, plant: ScenarioPlant, on_command: Callable[[int, Any], None]
    ) -> None:
        values = node.values
        self._node, self._plant, self._on_command = node, plant, on_command
        vehicle_values = plant.get_controller_parameters(plant.vehicle, plant.scenario)
        self._topics = topics = create_vehicle_topics(plant.KIND, vehicle_values | values)
        self._spec = topics.spec
        self._sensor_stamps = SensorStampTracker(self._spec)
        self._frames = FrameConverter(plant.KIND, values["frames"], values["imu.mounting"])
        self.imu_publisher = node.create_publisher(Imu, values["topics.imu"], DEEP_QUEUE_QOS)
        self._is_in_imu_gap = False
        self._sensor_publisher = None
        if role := self._spec.sensor_role:
            self._sensor_publisher = node.create_publisher(
                topics.SENSOR_MESSAGE_TYPE, values[f"topics.{role}"], DEEP_QUEUE_QOS
            )
        self._command_subscription = node.create_subscription(
            JointState,
            get_simulated_topic(node.resolve_topic_name(values["topics.commands"])),
            self._on_command_data,
            RELIABLE_QOS if values["lockstep"] else BEST_EFFORT_QOS,
            raw=True,
        )
        self.command_topic: str = self._command_subscription.topic_name

        message_type, topic = topics.setpoint_message_type, values["topics.setpoint"]
        node.create_subscription(message_type, topic, self._on_setpoint, BEST_EFFORT_QOS)
        self._setpoint_publisher = node.create_publisher(
            message_type, get_simulated_topic(node.resolve_topic_name(topic)), DEEP_QUEUE_QOS
        )
        self._is_sending_setpoints = topics.has_stamped_setpoint
        if not self._is_sending_setpoints:
            self._apply_failsafe_setpoint()
        self._setpoint_message: Any = None
        self._setpoint_stamp = -SCENARIO_PERIOD_NS
        self._user_setpoint_time = math.inf  # s of plant time

    def list_topics(self) -> list[str]:
        """Return the resolved names of the topics that a recording of the run must have."""
        publishers = self.imu_publisher, self._sensor_publisher, self._setpoint_publisher
        return [self.command_topic, *(p.topic_name for p in publishers if p is not None)]

    def publish_sample(
        self, stamp: int, is_repeat: bool = False, needs_command: bool = True
    ) -> None:
        """Send the present sample. The IMU goes last, since it starts the controller's step.

        In a gap of the IMU no Imu is sent, unless the caller `needs_command`: then it holds NaN.
        """
        data = self.prepare_sample(stamp, is_repeat)
        if needs_command or not self._is_in_imu_gap:
            self.imu_publisher.publish(data)

    def prepare_sample(self, stamp: int, is_repeat: bool = False) -> bytes:
        """Send the setpoint and the second sensor, and return the serialised Imu to follow them."""
        if stamp - self._setpoint_stamp >= SCENARIO_PERIOD_NS:
            self._setpoint_stamp = stamp
            self._publish_setpoint(stamp)
        elif is_repeat and self._setpoint_message is not None:
            self._setpoint_publisher.publish(self._setpoint_message)
        measurement = self._plant.sense()
        age = self._sensor_stamps.update_age(stamp, measurement)
        if self._sensor_publisher is not None and (is_repeat or not age):
            self._sensor_publisher.publish(self._topics.pack_sensor(stamp - age, measurement))
        (w, x, y, z), rates = self._frames.convert_to_topic(measurement[0], measurement[1])
        self._is_in_imu_gap = math.isnan(rates[0])
        acceleration: tuple[float, ...] = _NO_ACCELERATION
        if specific_force := self._topics.get_specific_force(measurement):
            acceleration = (*self._frames.rotate_to_imu(specific_force), *_UNKNOWN_COVARIANCE)
        orientation = _NO_ORIENTATION if math.isnan(w) else (x, y, z, w, *_UNKNOWN_COVARIANCE)
        values = (*orientation, *rates, *_UNKNOWN_COVARIANCE, *acceleration)
        return _get_imu_template(age if self._node.values["lockstep"] else 0).pack(stamp, values)

    def _apply_failsafe_setpoint(self) -> None:
        """Score the plant against what a controller follows when it has no setpoint."""
        setpoint = self._spec.create_failsafe_setpoint(self._plant.get_setpoint())
        self._plant.override_setpoint(setpoint)

    def _publish_setpoint(self, stamp: int) -> None:
        plant = self._plant
        if plant.time - self._user_setpoint_time > self._node.values["failsafe.setpoint_timeout"]:
            self._apply_failsafe_setpoint()
        if self._is_sending_setpoints:
            self._is_sending_setpoints = self._user_setpoint_time == math.inf
            message = self._setpoint_message = self._topics.setpoint_message_type()
            set_stamp(message, stamp)
            frame = SCENARIO_FRAME if self._is_sending_setpoints else SCENARIO_END_FRAME
            message.header.frame_id = frame
            setpoint = self._frames.convert_setpoint(plant.get_setpoint())
            self._topics.write_setpoint(message, setpoint)
            self._setpoint_publisher.publish(message)

    def _on_setpoint(self, message: Any) -> None:
        if not is_from_scenario(message):
            if self._user_setpoint_time == math.inf:
                self._node.get_logger().info("an external setpoint replaces the scenario's")
            self._user_setpoint_time = self._plant.time
            setpoint = self._frames.convert_setpoint(self._topics.read_setpoint(message))
            self._plant.override_setpoint(self._spec.setpoint_type(*setpoint))

    def _on_command_data(self, data: bytes) -> None:
        topics = self._topics
        stamp, values = topics.unpack_command(data)
        if math.isfinite(sum(values)):
            self._on_command(stamp, self._spec.command_type(*values))
        else:
            self._node.get_logger().error(
                f"ignoring a command without a finite {topics.command_field} for each of "
                + ", ".join(topics.command_names),
                throttle_duration_sec=5.0,
            )
