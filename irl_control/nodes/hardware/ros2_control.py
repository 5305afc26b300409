"""The `ros2_control_adapter` node: wheel commands to a forward command controller."""

import time

from rcl_interfaces.srv import GetParameters
from rclpy.client import Client
from rclpy.task import Future
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray

from irl_control.errors import ParameterError
from irl_control.nodes.hardware.conversions import check_forward_controller, select_finite_values
from irl_control.nodes.hardware.node import (
    PUBLISHER_QOS,
    SHUTDOWN_FLUSH_DELAY,
    SUBSCRIPTION_QOS,
    HardwareNode,
)
from irl_control.nodes.status_publisher import ERROR, OK, WARN
from irl_control.vehicles.balancer import BALANCER
from irl_control.vehicles.wheel_drives import get_wheel_drive
from irl_control.vehicles.wheel_joints import get_wheel_names

_PARAMETER_POLL_PERIOD = 0.5  # s; the forward controller may be reloaded with other joints


class Ros2ControlAdapter(HardwareNode):
    """Publishes each command as an array on `topics.efforts`.

    The array has no names, so its order comes from the forward controller's `joints` parameter.
    """

    def __init__(self) -> None:
        super().__init__("ros2_control_adapter", BALANCER.kind)
        self._wheel_names = get_wheel_names(self.values)
        self._command_field = get_wheel_drive(self.values).command_field
        self._array_publisher = self.create_publisher(
            Float64MultiArray, self.values["topics.efforts"], PUBLISHER_QOS
        )
        self._forward_controller = self._array_publisher.topic_name.removesuffix("/commands")
        self._parameter_client: Client = self.create_client(
            GetParameters, f"{self._forward_controller}/get_parameters"
        )
        self._pending_request: Future | None = None
        self._joint_names: list[str] = []  # empty unless the forward controller is compatible
        self._status = WARN, f"waiting for {self._forward_controller}; check topics.efforts"
        self._has_published = False
        self.create_subscription(
            JointState, self.values["topics.commands"], self._on_command, SUBSCRIPTION_QOS
        )
        self.create_steady_timer(_PARAMETER_POLL_PERIOD, self._request_parameters)

    def close(self) -> None:
        # On SIGINT, the balance controller's final zero command may arrive after this node exits.
        if self._has_published:
            self._array_publisher.publish(Float64MultiArray(data=[0.0] * len(self._wheel_names)))
            time.sleep(SHUTDOWN_FLUSH_DELAY)

    def _request_parameters(self) -> None:
        self.publish_status(*self._status)
        if self._pending_request is not None:
            self._parameter_client.remove_pending_request(self._pending_request)
        request = GetParameters.Request(names=["joints", "interface_name"])
        self._pending_request = self._parameter_client.call_async(request)
        self._pending_request.add_done_callback(self._on_parameters)

    def _on_parameters(self, future: Future) -> None:
        response = future.result()
        values = response.values if response else []
        joint_names = list(values[0].string_array_value) if values else []
        interface_name = values[1].string_value if values else ""
        try:
            check_forward_controller(
                joint_names, interface_name, self._wheel_names, self.values["robot.drive"]
            )
        except ParameterError as error:
            self._joint_names = []
            self._status = ERROR, f"sending nothing to {self._forward_controller}: {error}"
        else:
            self._joint_names = joint_names
            self._status = OK, f"{self._forward_controller} takes {', '.join(joint_names)}"
        self.publish_status(*self._status)

    def _on_command(self, command: JointState) -> None:
        if self.reject_if_simulated(command):
            return
        values_by_name = dict(zip(command.name, getattr(command, self._command_field)))
        values = select_finite_values(values_by_name, self._joint_names)
        if values is None:
            self.log_invalid_command(self._command_field, self._joint_names)
        elif values:
            self._array_publisher.publish(Float64MultiArray(data=values))
            self._has_published = True
