"""The balancer's messages: a twist as the setpoint, the wheels' joint states, and commands."""

import math
from collections.abc import Sequence
from typing import Any

from geometry_msgs.msg import Twist, TwistStamped
from sensor_msgs.msg import JointState

from irl_control.configuration.parameters import Values
from irl_control.formats import cdr
from irl_control.nodes.sensor_source import get_simulated_frame
from irl_control.nodes.topics.base import VehicleTopics
from irl_control.signals import BalancerMeasurement, Vector
from irl_control.vehicles.spec import VehicleSpec
from irl_control.vehicles.wheel_drives import get_wheel_drive
from irl_control.vehicles.wheel_joints import get_wheel_names, get_wheel_signs


class BalancerTopics(VehicleTopics):
    """Messages are in each joint's own sense; measurements and commands are positive forward.

    The wheels may arrive in separate messages, so the controller node reads each by itself.
    """

    SENSOR_MESSAGE_TYPE = JointState

    def __init__(self, spec: VehicleSpec, values: Values) -> None:
        super().__init__(spec, values)
        self._signs = get_wheel_signs(values)
        self._sensor_template = cdr.MessageTemplate(
            get_simulated_frame(""), self.command_names, (2, 2, 0)
        )

    @classmethod
    def get_setpoint_message_type(cls, values: Values) -> Any:
        return TwistStamped if values["cmd_vel_stamped"] else Twist

    def get_specific_force(self, measurement: BalancerMeasurement) -> Vector | None:
        specific_force_flu = measurement.specific_force_flu
        return None if math.isnan(specific_force_flu[0]) else specific_force_flu

    def pack_sensor(self, stamp: int, measurement: BalancerMeasurement) -> bytes:
        left, right = self._signs
        angles, speeds = measurement.wheel_angles, measurement.wheel_speeds
        values = left * angles[0], right * angles[1], left * speeds[0], right * speeds[1]
        return self._sensor_template.pack(stamp, values)

    def get_command_field(self) -> str:
        return get_wheel_drive(self.values).command_field

    def list_command_names(self) -> list[str]:
        return get_wheel_names(self.values)

    def pack_command(self, stamp: int, frame: str, command: Sequence[float]) -> bytes:
        left, right = self._signs
        joint_commands = left * command[0], right * command[1]
        return self._get_command_template(frame).pack(stamp, joint_commands)

    def unpack_command(self, data: bytes) -> tuple[int, list[float]]:
        stamp, joint_commands = super().unpack_command(data)
        left, right = self._signs
        return stamp, [left * joint_commands[0], right * joint_commands[1]]
