"""Decodes the supported message types into named columns."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from typing import Any

import numpy as np
from rosbags.serde import SerdeError
from rosbags.typesys import Stores, get_typestore
from rosbags.typesys.store import Typestore

from irl_control.formats.bag.batch import Messages
from irl_control.formats.bag.cdr_layout import (
    BYTE,
    FLOAT64_SEQUENCE,
    INT32,
    KEY_VALUE_SEQUENCE,
    LABEL,
    LABEL_SEQUENCE,
    STRING_FIELD,
    MessageGroup,
    group_messages,
)

IMU = "sensor_msgs/msg/Imu"
PRESSURE = "sensor_msgs/msg/FluidPressure"
JOINTS = "sensor_msgs/msg/JointState"
VECTOR = "geometry_msgs/msg/Vector3Stamped"
TWIST = "geometry_msgs/msg/Twist"
TWIST_STAMPED = "geometry_msgs/msg/TwistStamped"
ODOMETRY = "nav_msgs/msg/Odometry"
ARRAY = "std_msgs/msg/Float64MultiArray"
STRING = "std_msgs/msg/String"
DIAGNOSTICS = "diagnostic_msgs/msg/DiagnosticArray"
PARAMETER_EVENT = "rcl_interfaces/msg/ParameterEvent"

Columns = dict[str, np.ndarray]

_HEADER = {"sec": INT32, "nanosec": INT32, "frame": STRING_FIELD}
_SETPOINT_HEADER = _HEADER | {"frame": LABEL}


@cache
def load_typestore() -> Typestore:
    """Return the definitions of the standard ROS 2 message types."""
    return get_typestore(Stores.ROS2_JAZZY)


def deserialize_message(payload: bytes, message_type: str) -> Any:
    """Return one message as an object, or None if it is damaged."""
    try:
        return load_typestore().deserialize_cdr(payload, message_type)
    except (SerdeError, ValueError):
        return None


def _read_columns(group: MessageGroup, field: str, *names: str) -> Columns:
    """Return the elements of a float64 field as columns. An empty name skips an element."""
    return {name: column for name, column in zip(names, group.read_float64(field).T) if name}


def _extract_imu(group: MessageGroup) -> Columns:
    columns = _read_columns(group, "rates", "rate_x", "rate_y", "rate_z")
    for field, axes in (("orientation", "xyzw"), ("specific_force", "xyz")):
        # REP 145: a covariance that starts with -1 marks an output that the IMU does not give.
        is_absent = group.read_float64(f"{field}_covariance")[:, 0] == -1.0
        values = _read_columns(group, field, *(f"{field}_{axis}" for axis in axes))
        columns |= {name: np.where(is_absent, np.nan, column) for name, column in values.items()}
    return columns


def _extract_joints(group: MessageGroup) -> Columns:
    names = getattr(deserialize_message(group.get_first_payload(), JOINTS), "name", ())
    return {
        name: column
        for field in ("position", "velocity", "effort")
        for name, column in _read_columns(
            group, field, *(f"{field}:{joint}" for joint in names)
        ).items()
    }


def _extract_setpoint_source(group: MessageGroup, message_type: str) -> Columns:
    message = deserialize_message(group.get_first_payload(), message_type)
    is_from_scenario = message is not None and message.header.frame_id.startswith("scenario")
    return {"from_scenario": np.full(len(group.indices), float(is_from_scenario))}


def _extract_vector(group: MessageGroup) -> Columns:
    return _read_columns(group, "vector", "x", "y", "z") | _extract_setpoint_source(group, VECTOR)


def _extract_twist(group: MessageGroup) -> Columns:
    return _read_columns(group, "twist", "speed", "", "", "", "", "turn_rate")


def _extract_trace(group: MessageGroup) -> Columns:
    dimensions: Any = getattr(
        getattr(deserialize_message(group.get_first_payload(), ARRAY), "layout", None), "dim", ()
    )
    names = dimensions[1].label.split(",") if len(dimensions) == 2 else []
    if not {"step", "stamp_sec", "stamp_nanosec", "dt", "status"} <= set(names):
        return {}
    if group.element_counts["data"] % len(names):
        return {}
    return dict(zip(names, group.read_float64("data").reshape(-1, len(names)).T))


def _extract_key_values(group: MessageGroup) -> Columns:
    statuses = getattr(deserialize_message(group.get_first_payload(), DIAGNOSTICS), "status", ())
    columns = {}
    for item, strings in zip(
        statuses[0].values if statuses else (), group.read_value_strings("values").T
    ):
        with suppress(ValueError):  # a value that is not a number
            columns[item.key] = strings.astype(float)
    return {
        name: column
        for name, column in columns.items()
        if name not in ("time", "log_time", "stamp")
    }


# For each message type: its leading fields, and the function that extracts its columns.
_LAYOUTS: dict[str, tuple[dict[str, int], Callable[[MessageGroup], Columns]]] = {
    IMU: (
        _HEADER
        | {"orientation": 4, "orientation_covariance": 9, "rates": 3, "rate_covariance": 9}
        | {"specific_force": 3, "specific_force_covariance": 1},
        _extract_imu,
    ),
    PRESSURE: (
        _HEADER | {"pressure": 1},
        lambda group: _read_columns(group, "pressure", "pressure"),
    ),
    JOINTS: (
        _HEADER
        | {
            "names": LABEL_SEQUENCE,
            "position": FLOAT64_SEQUENCE,
            "velocity": FLOAT64_SEQUENCE,
            "effort": FLOAT64_SEQUENCE,
        },
        _extract_joints,
    ),
    VECTOR: (_SETPOINT_HEADER | {"vector": 3}, _extract_vector),
    TWIST: ({"twist": 6}, _extract_twist),
    TWIST_STAMPED: (
        _SETPOINT_HEADER | {"twist": 6},
        lambda group: _extract_twist(group) | _extract_setpoint_source(group, TWIST_STAMPED),
    ),
    ODOMETRY: (
        _HEADER | {"child": STRING_FIELD, "position": 3, "rest_of_pose": 40, "twist": 6},
        lambda group: _read_columns(group, "position", "odom_x", "odom_y") | _extract_twist(group),
    ),
    ARRAY: (
        {"dimensions": INT32, "row_label": STRING_FIELD, "rows": INT32, "row_stride": INT32}
        | {
            "names": LABEL,
            "columns": INT32,
            "stride": INT32,
            "offset": INT32,
            "data": FLOAT64_SEQUENCE,
        },
        _extract_trace,
    ),
    DIAGNOSTICS: (
        _HEADER
        | {
            "statuses": INT32,
            "level": BYTE,
            "name": STRING_FIELD,
            "message": STRING_FIELD,
            "hardware": STRING_FIELD,
        }
        | {"values": KEY_VALUE_SEQUENCE},
        _extract_key_values,
    ),
}
BULK_TYPES = frozenset(_LAYOUTS) - {DIAGNOSTICS}  # published at the control rate


def decode_columns(messages: Messages, message_type: str) -> Iterator[tuple[np.ndarray, Columns]]:
    """Yield columns with `log_time` (ns), and for each row the index of its message.

    `stamp` (ns) is there if the type has a header.
    """
    layout, extract_columns = _LAYOUTS[message_type]
    for group in group_messages(messages, layout):
        if columns := extract_columns(group):
            rows_per_message = len(next(iter(columns.values()))) // len(group.indices)
            columns["log_time"] = np.repeat(group.messages.log_time, rows_per_message)
            if "sec" in layout:
                columns["stamp"] = group.read_int32("sec").astype(np.int64) * 10**9
                columns["stamp"] += group.read_int32("nanosec")
            yield np.repeat(group.indices, rows_per_message), columns
