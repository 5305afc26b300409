"""The roles that a bag's topics can fill, and how to recognise each one's topic."""

import re
from collections.abc import Callable
from typing import NamedTuple

from irl_control.analysis.vehicles.registry import get_vehicle_analysis, list_vehicle_analyses
from irl_control.control.weight_catalogs.catalog import get_weight_catalog
from irl_control.formats.bag import messages as types
from irl_control.formats.bag.reader import Topic
from irl_control.vehicles.registry import get_vehicle_specs

# IMU and GPS drivers publish measurements with these names in the types that also carry setpoints.
_MEASUREMENT_PATTERN = re.compile(
    r"imu|mag|acc|gyro|grav|bias|wind|gps|gnss|fix|odom|local_position|filter"
)


class Role(NamedTuple):
    """One input of the analysis, and how to recognise its topic."""

    standard_topic: str  # `~` is the controller node
    message_types: tuple[str, ...]
    # Whether a topic of one of those types, but of another name, can fill the role.
    accepts_topic: Callable[[Topic], bool] = lambda topic: True
    # What a bag without a trace lacks without this topic, to follow "so no".
    purpose: str = ""
    # The filled role of the lowest rank gives the run its samples. None never does.
    clock_rank: int | None = None

    @property
    def name(self) -> str:
        """The role as `--topic` spells it."""
        return self.standard_topic.removeprefix("~").strip("/")

    def is_standard_topic(self, topic: Topic) -> bool:
        """Return whether `topic` has the standard name, in any namespace, and a matching type."""
        return get_topic_path(topic).endswith(f"/{self.name}") and topic.type in self.message_types


def is_command_topic(topic: Topic) -> bool:
    """Return whether a JointState topic carries the commands of any kind of vehicle."""
    return any(vehicle.is_command_topic(topic.columns) for vehicle in list_vehicle_analyses())


def is_setpoint_topic(topic: Topic) -> bool:
    """Return whether the topic's name suggests a setpoint, not a measurement."""
    is_explicit = bool(re.search("setpoint|cmd|command", topic.name))
    return is_explicit or not _MEASUREMENT_PATTERN.search(topic.name)


def list_common_roles() -> list[Role]:
    """Return the roles at the loop rate that every kind of vehicle has."""
    vehicle = get_vehicle_analysis("")
    return [
        Role(
            "~/trace",
            (types.ARRAY,),
            purpose="filtered reference, status flags or exact replay",
            clock_rank=0,
        ),
        Role(vehicle.imu_role, (types.IMU,), purpose="attitude, body rates or falls", clock_rank=1),
        Role(
            vehicle.command_role,
            (types.JOINTS,),
            is_command_topic,
            "actuator use or saturation",
            clock_rank=2,
        ),
    ]


def list_roles() -> list[Role]:
    """Return the roles of all kinds of vehicle, in the order in which they are assigned."""
    roles = [
        *list_common_roles(),
        *(role for vehicle in list_vehicle_analyses() for role in vehicle.list_roles()),
        Role("~/events", (types.STRING,), _create_payload_test(b'"sequence"')),
        Role("~/signals", (types.DIAGNOSTICS,), _create_payload_test(b"weight_norm\0")),
        Role("~/weights", (types.DIAGNOSTICS,), _is_weights_topic),
        Role("simulator/truth", (types.DIAGNOSTICS,), _create_payload_test(b"\0lost\0")),
        Role("simulator/run", (types.STRING,), _create_payload_test(b'"lockstep"')),
        Role("/diagnostics", (types.DIAGNOSTICS,), lambda topic: False),
        Role("/parameter_events", (types.PARAMETER_EVENT,)),
    ]
    unique_roles: dict[str, Role] = {}
    for role in roles:  # two kinds may share a role
        unique_roles.setdefault(role.name, role)
    return list(unique_roles.values())


def list_clock_roles() -> list[Role]:
    """Return the roles that can give a run its samples, the preferred one first."""
    roles = [role for role in list_roles() if role.clock_rank is not None]
    return sorted(roles, key=lambda role: role.clock_rank or 0)


def get_topic_path(topic: Topic) -> str:
    """Return the topic's name with one leading slash."""
    return f"/{topic.name.lstrip('/')}"


def _is_weights_topic(topic: Topic) -> bool:
    """Return whether the topic has an index key, or the name that a catalog gives to one."""
    catalogs = [get_weight_catalog(kind) for kind in get_vehicle_specs()]
    names = [name for each in catalogs for key, name in each.names.items() if key.endswith("0]")]
    return any(f"{name}\0".encode() in topic.raw_messages[0][1] for name in ("0]", *names))


def _create_payload_test(text: bytes) -> Callable[[Topic], bool]:
    return lambda topic: text in topic.raw_messages[0][1]
