"""Finds the fields of many CDR messages at once, so that NumPy can gather them."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from irl_control.formats.bag.batch import Messages, gather_rows, gather_values
from irl_control.jit import jit, jit_inline

# Field types. A positive number stands for that many float64.
INT32 = -1  # int32 or uint32
STRING_FIELD = -2  # a string that may differ within a group
LABEL = -3  # a string that names values, so it is equal within a group
LABEL_SEQUENCE = -4
FLOAT64_SEQUENCE = -5
BYTE = -6
KEY_VALUE_SEQUENCE = -7  # pairs of a label and a string

ENCAPSULATION_BYTES = 4  # before the first field; alignment counts from there
MAX_NUMBER_TEXT_BYTES = 32  # a float64 needs 24
_HASH_PRIME = 1099511628211  # of 64-bit FNV


@dataclass(frozen=True)
class MessageGroup:
    """Messages with the same labels, sequence lengths and byte order."""

    messages: Messages
    indices: np.ndarray  # of these messages in the batch
    offsets: dict[str, np.ndarray]  # by field, into `messages.data`
    element_counts: dict[str, int]
    byte_order: str  # "<" or ">"

    def read_int32(self, field: str) -> np.ndarray:
        """Return the value of an `INT32` field in each message."""
        return gather_values(self.messages.data, f"{self.byte_order}i4", self.offsets[field])

    def read_float64(self, field: str) -> np.ndarray:
        """Return the values of a float64 field, one row for each message."""
        dtype, count = f"{self.byte_order}f8", self.element_counts[field]
        return gather_rows(self.messages.data, dtype, self.offsets[field], count)

    def read_value_strings(self, field: str) -> np.ndarray:
        """Return the value of each key-value pair as bytes, one row for each message.

        A value of more than `MAX_NUMBER_TEXT_BYTES` is empty.
        """
        data = np.frombuffer(self.messages.data, np.uint8)
        strings = np.zeros(
            (len(self.indices), self.element_counts[field], MAX_NUMBER_TEXT_BYTES), np.uint8
        )
        _copy_value_strings(
            data, np.ascontiguousarray(self.offsets[field]), self.byte_order == "<", strings
        )
        return strings.view(f"S{MAX_NUMBER_TEXT_BYTES}")[..., 0]

    def get_first_payload(self) -> bytes:
        """Return the first message, from which the group's labels can be deserialized."""
        return self.messages.data[self.messages.start[0] : self.messages.end[0]]


def group_messages(messages: Messages, layout: Mapping[str, int]) -> Iterator[MessageGroup]:
    """Yield the groups of `messages`, without those that do not fit the fields in `layout`."""
    data = np.frombuffer(messages.data, np.uint8)
    field_types = np.array(list(layout.values()), np.int64)
    offsets, counts = np.zeros((2, len(messages.start), len(field_types)), np.int64)
    layout_hashes = _locate_fields(data, messages.start, messages.end, field_types, offsets, counts)
    sorted_indices = np.argsort(layout_hashes, kind="stable")
    for indices in np.split(
        sorted_indices, np.flatnonzero(np.diff(layout_hashes[sorted_indices])) + 1
    ):
        if len(indices) and layout_hashes[indices[0]]:
            yield MessageGroup(
                messages.select(indices),
                indices,
                dict(zip(layout, offsets[indices].T)),
                dict(zip(layout, counts[indices[0]].tolist())),
                "<" if data[messages.start[indices[0]] + 1] else ">",
            )


@jit_inline
def _read_uint32(data: np.ndarray, position: int, is_little_endian: bool) -> int:
    value = 0
    for byte in range(4):
        value = value << 8 | data[position + (3 - byte if is_little_endian else byte)]
    return value


@jit
def _locate_fields(
    data: np.ndarray,
    starts: np.ndarray,
    ends: np.ndarray,
    field_types: np.ndarray,
    offsets: np.ndarray,
    counts: np.ndarray,
) -> np.ndarray:
    """Fill in each field's offset and element count.

    Return a hash of each message's labels, counts and byte order, or 0 if it is invalid.
    """
    layout_hashes = np.zeros(len(starts), np.int64)
    for row in range(len(starts)):
        origin, end = starts[row] + ENCAPSULATION_BYTES, ends[row]
        if origin > end or data[starts[row]] != 0 or data[starts[row] + 1] > 1:
            continue
        is_little_endian = data[starts[row] + 1] == 1
        layout_hash = 2 if is_little_endian else 3
        position = origin
        for field in range(len(field_types)):
            field_type = count = field_types[field]
            if field_type in (INT32, LABEL_SEQUENCE, FLOAT64_SEQUENCE, KEY_VALUE_SEQUENCE):
                position += (origin - position) % 4 + 4
                if position > end:
                    break
                offsets[row, field] = position - 4
                count = (
                    1 if field_type == INT32 else _read_uint32(data, position - 4, is_little_endian)
                )
            elif field_type < 0:
                count = 1
            if field_type > 0 or (field_type == FLOAT64_SEQUENCE and count > 0):
                offsets[row, field] = position = position + (origin - position) % 8
                position += 8 * count
            elif field_type == BYTE:
                position += 1
            elif field_type in (STRING_FIELD, LABEL, LABEL_SEQUENCE, KEY_VALUE_SEQUENCE):
                for index in range(2 * count if field_type == KEY_VALUE_SEQUENCE else count):
                    position += (origin - position) % 4 + 4
                    if position > end:
                        break
                    string_start = position
                    position += _read_uint32(data, position - 4, is_little_endian)
                    if field_type != STRING_FIELD and (
                        field_type != KEY_VALUE_SEQUENCE or index % 2 == 0
                    ):
                        for byte in range(string_start, min(position, end)):
                            layout_hash = (layout_hash ^ data[byte]) * _HASH_PRIME
            counts[row, field] = count
            layout_hash = (layout_hash ^ count) * _HASH_PRIME
        if position <= end:
            layout_hashes[row] = layout_hash | 1
    return layout_hashes


@jit
def _copy_value_strings(
    data: np.ndarray, offsets: np.ndarray, is_little_endian: bool, strings: np.ndarray
) -> None:
    for row in range(len(offsets)):
        position = offsets[row] + 4
        for index in range(2 * strings.shape[1]):
            position += (offsets[row] - position) % 4 + 4
            length = _read_uint32(data, position - 4, is_little_endian)
            if index % 2 == 1 and length <= strings.shape[2]:
                for byte in range(length):
                    strings[row, index // 2, byte] = data[position + byte]
            position += length
