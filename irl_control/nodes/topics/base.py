"""`VehicleTopics`: converts a vehicle's setpoints, sensor samples and commands to messages."""

import math
from collections.abc import Sequence
from functools import cache
from typing import Any, ClassVar

from geometry_msgs.msg import Vector3Stamped
from rclpy.serialization import deserialize_message, serialize_message

from irl_control.configuration.parameters import Values
from irl_control.errors import ParameterError
from irl_control.formats import cdr
from irl_control.nodes import setpoints
from irl_control.nodes.sensor_source import get_simulated_frame
from irl_control.nodes.stamps import get_stamp, set_stamp
from irl_control.signals import Vector
from irl_control.vehicles.registry import get_vehicle_spec, import_vehicle_part
from irl_control.vehicles.spec import VehicleSpec

_JOINT_STATE_FIELDS = ("position", "velocity", "effort")


class VehicleTopics:
    """The message formats that the controller node and the simulator of one vehicle share.

    Unchanged, it suits a vehicle with only an IMU: the setpoint is the first elements of a
    Vector3Stamped, and the command is the `position` of a JointState that names the
    `command_columns`. For a second sensor, set `SENSOR_MESSAGE_TYPE` and override `read_sensor`
    and `write_sensor`. Stamps are in nanoseconds.
    """

    SENSOR_MESSAGE_TYPE: ClassVar[Any] = None  # of `topics.<sensor_role>`; it must have a header
    COMMAND_FIELD: ClassVar[str] = "position"  # of the JointState; or "velocity" or "effort"

    def __init__(self, spec: VehicleSpec, values: Values) -> None:
        """`values` are a node's parameters. Raises `ParameterError` if they cannot be used."""
        self.spec, self.values = spec, values
        self._check_declarations()
        self.setpoint_message_type = self.get_setpoint_message_type(values)
        # A scenario's setpoints are marked in the header, so there are none without one.
        self.has_stamped_setpoint = hasattr(self.setpoint_message_type, "header")
        self.command_names = self.list_command_names()
        self._encoded_command_names = [name.encode() for name in self.command_names]
        self.command_field = self.get_command_field()
        self._command_field_index = _JOINT_STATE_FIELDS.index(self.command_field)
        self._get_command_template = cache(self._create_command_template)

    @classmethod
    def get_setpoint_message_type(cls, values: Values) -> Any:
        """Return the type of `topics.setpoint`.

        For another than Vector3Stamped, Twist or TwistStamped, or for more axes than these hold,
        also override `read_setpoint` and `write_setpoint`.
        """
        return Vector3Stamped

    def read_setpoint(self, message: Any) -> Sequence[float]:
        """Return a value for each of `setpoint_axes`, in the topic's frames."""
        return setpoints.read_setpoint(message)[: len(self.spec.setpoint_axes)]

    def write_setpoint(self, message: Any, setpoint: Sequence[float]) -> None:
        """The inverse of `read_setpoint`. The caller fills in the header."""
        setpoints.write_setpoint(message, setpoint)

    def read_sensor(self, message: Any) -> tuple[float, ...]:
        """Return the values of the `measurement_columns` that follow the IMU's."""
        raise NotImplementedError(f"{type(self).__name__} must implement read_sensor")

    def write_sensor(self, message: Any, measurement: Any) -> None:
        """Copy a plant's `measurement` into `message`. The caller fills in the header."""
        raise NotImplementedError(f"{type(self).__name__} must implement write_sensor")

    def unpack_sensor(self, data: bytes) -> tuple[int, tuple[float, ...]]:
        """Return the stamp and `read_sensor` of a serialised message. Override it for speed."""
        message = deserialize_message(data, self.SENSOR_MESSAGE_TYPE)
        return get_stamp(message), self.read_sensor(message)

    def get_specific_force(self, measurement: Any) -> Vector | None:
        """Return the simulator's accelerometer sample in body axes, m/s², or None without one."""
        return None

    def pack_sensor(self, stamp: int, measurement: Any) -> bytes:
        """Return the simulator's serialised sensor message. Override it for speed."""
        message = self.SENSOR_MESSAGE_TYPE()
        set_stamp(message, stamp)
        message.header.frame_id = get_simulated_frame("")
        self.write_sensor(message, measurement)
        return serialize_message(message)

    def get_command_field(self) -> str:
        """Return the field of the JointState that holds a command."""
        return self.COMMAND_FIELD

    def list_command_names(self) -> list[str]:
        """Return the joint name of each element of a command."""
        return list(self.spec.command_columns)

    def pack_command(self, stamp: int, frame: str, command: Sequence[float]) -> bytes:
        """Return `command` as a serialised JointState whose `frame_id` is `frame`."""
        return self._get_command_template(frame).pack(stamp, command)

    def unpack_command(self, data: bytes) -> tuple[int, list[float]]:
        """Return the stamp and the elements of a command, with NaN for each absent joint."""
        stamp, names, arrays = cdr.unpack_joint_state(data)
        values_by_name = dict(zip(names, arrays[self._command_field_index]))
        return stamp, [values_by_name.get(name, math.nan) for name in self._encoded_command_names]

    def _create_command_template(self, frame: str) -> cdr.MessageTemplate:
        names = self.command_names
        lengths = [len(names) * (field == self.command_field) for field in _JOINT_STATE_FIELDS]
        return cdr.MessageTemplate(frame, names, lengths)

    def _check_declarations(self) -> None:
        kind, role = self.spec.kind, self.spec.sensor_role
        required_names = ["topics.setpoint", "failsafe.setpoint_timeout"]
        if role:
            required_names.append(f"topics.{role}")
            if self.SENSOR_MESSAGE_TYPE is None:
                raise ParameterError(
                    f"the vehicle kind '{kind}' has sensor_role '{role}', so its topics_path must "
                    "name a VehicleTopics subclass that sets SENSOR_MESSAGE_TYPE"
                )
        if missing_names := [name for name in required_names if name not in self.values]:
            raise ParameterError(
                f"interface_parameters of the vehicle kind '{kind}' must declare "
                + ", ".join(missing_names)
            )


def create_vehicle_topics(kind: str, values: Values) -> VehicleTopics:
    """Return an instance of the class at `topics_path`, or of `VehicleTopics` if that is empty."""
    spec = get_vehicle_spec(kind)
    topics_class = import_vehicle_part(kind, "topics") if spec.topics_path else VehicleTopics
    return topics_class(spec, values)
