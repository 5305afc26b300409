"""Packs and unpacks the messages of the control loop as CDR bytes. Needs no ROS.

`nodes/timing/serialization.py` times it against rclpy's message objects. Stamps are in
nanoseconds. CDR aligns each field to its size, counted from the end of the four-byte encapsulation
header, whose second byte is 1 for little-endian data.
"""

import math
from collections.abc import Sequence
from struct import Struct, calcsize, pack, unpack_from
from typing import Self

from irl_control.signals import Quaternion, Vector

NANOSECONDS_PER_SECOND = 1_000_000_000
_ENCAPSULATION = b"\x00\x01\x00\x00"  # little-endian CDR
_STAMP_FORMAT = "<4siI"  # the encapsulation header, seconds and nanoseconds
_STAMP_END = calcsize(_STAMP_FORMAT)
FRAME_OFFSET = _STAMP_END + 4  # of the characters of `header.frame_id`, after their count


def _create_structs(layout: str) -> tuple[Struct, Struct]:
    """Return the big- and little-endian forms, to be indexed with a message's second byte."""
    return Struct(f">{layout}"), Struct(f"<{layout}")


_HEADER, _COUNT, _IMU, _DOUBLE = map(_create_structs, ("iII", "I", "5d64x3d", "d"))
_ACCELEROMETER = _create_structs("200x4d")  # after the orientation, the rates and their covariances


def _align_offset(offset: int, size: int) -> int:
    return offset + (4 - offset) % size


def _unpack_header(data: bytes) -> tuple[int, int]:
    """Return the stamp, and the offset at which the header ends."""
    seconds, nanoseconds, frame_length = _HEADER[data[1]].unpack_from(data, 4)
    return seconds * NANOSECONDS_PER_SECOND + nanoseconds, FRAME_OFFSET + frame_length


def unpack_stamp(data: bytes) -> int:
    """Return the stamp of any message that starts with a header."""
    return _unpack_header(data)[0]


def unpack_frame(data: bytes) -> bytes:
    """Return the `frame_id` of any message that starts with a header."""
    return data[FRAME_OFFSET : data.index(0, FRAME_OFFSET)]


def unpack_imu(data: bytes) -> tuple[int, Quaternion, Vector]:
    """Return an Imu's stamp, orientation and rates (rad/s). With no orientation, w is NaN."""
    stamp, offset = _unpack_header(data)
    x, y, z, w, variance, p, q, r = _IMU[data[1]].unpack_from(data, _align_offset(offset, 8))
    return stamp, (math.nan if variance == -1.0 else w, x, y, z), (p, q, r)


def unpack_specific_force(data: bytes) -> Vector:
    """Return an Imu's `linear_acceleration`, m/s², or NaN if the IMU has no accelerometer."""
    offset = _align_offset(_unpack_header(data)[1], 8)
    x, y, z, variance = _ACCELEROMETER[data[1]].unpack_from(data, offset)
    return (math.nan,) * 3 if variance == -1.0 else (x, y, z)


def unpack_pressure(data: bytes) -> tuple[int, float]:
    """Return a FluidPressure's stamp and pressure, Pa."""
    stamp, offset = _unpack_header(data)
    return stamp, _DOUBLE[data[1]].unpack_from(data, _align_offset(offset, 8))[0]


def unpack_joint_state(data: bytes) -> tuple[int, list[bytes], list[tuple[float, ...]]]:
    """Return a JointState's stamp, its names, and its positions, velocities and efforts."""
    stamp, offset = _unpack_header(data)
    byte_order = data[1]
    unpack_count = _COUNT[byte_order].unpack_from
    offset = _align_offset(offset, 4) + 4
    names = []
    for _ in range(unpack_count(data, offset - 4)[0]):
        end = offset + 4 + unpack_count(data, offset)[0]
        names.append(data[offset + 4 : end - 1])
        offset = end + -end % 4
    arrays = []
    for _ in range(3):
        (length,) = unpack_count(data, offset)
        offset = _align_offset(offset + 4, 8) if length else offset + 4
        arrays.append(unpack_from(f"{'><'[byte_order]}{length}d", data, offset))
        offset += 8 * length
    return stamp, names, arrays


class _MessageBuilder:
    """Builds a little-endian message field by field."""

    def __init__(self) -> None:
        self.data = bytearray(_ENCAPSULATION)

    def add_numbers(self, type_code: str, *values: float) -> Self:
        if values:
            padding = bytes((4 - len(self.data)) % calcsize(type_code))
            self.data += padding + pack(f"<{len(values)}{type_code}", *values)
        return self

    def add_strings(self, *strings: str) -> Self:
        data = self.data
        for string in strings:
            encoded = string.encode() + b"\0"
            data += bytes(-len(data) % 4) + len(encoded).to_bytes(4, "little") + encoded
        return self

    def add_header(self, stamp: int, frame: str = "") -> Self:
        seconds, nanoseconds = divmod(stamp, NANOSECONDS_PER_SECOND)
        return self.add_numbers("i", seconds).add_numbers("I", nanoseconds).add_strings(frame)


class MessageTemplate:
    """A stamped message in which only the stamp and the float64 values change."""

    def __init__(self, frame: str, names: Sequence[str] | None, lengths: Sequence[int]) -> None:
        """With `names`, it is a JointState whose three arrays have these `lengths`.

        Without, the header is followed by `sum(lengths)` values, as in an Imu or a FluidPressure.
        """
        builder = _MessageBuilder().add_header(0, frame)
        if names is not None:
            builder.add_numbers("I", len(names)).add_strings(*names)
        layout, start = _STAMP_FORMAT, _STAMP_END
        self._segments: list[tuple[bytes, int]] = []  # constant bytes, then a count of values
        for length in lengths:
            if names is not None:
                builder.add_numbers("I", length)
            end = len(builder.add_numbers("d", *[0.0] * length).data) - 8 * length
            layout += f"{end - start}s{length}d"
            self._segments.append((bytes(builder.data[start:end]), length))
            start = len(builder.data)
        self._pack_fields = Struct(layout).pack

    def pack(self, stamp: int, values: Sequence[float]) -> bytes:
        """Return the message with `values` in the order of its fields."""
        fields: list[bytes | float] = []
        start = 0
        for constant_bytes, length in self._segments:
            fields.append(constant_bytes)
            fields += values[start : start + length]
            start += length
        return self._pack_fields(_ENCAPSULATION, *divmod(stamp, NANOSECONDS_PER_SECOND), *fields)
