"""The output of both storage formats, and the input of the decoders: messages in one buffer."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

MAX_RECORD_BYTES = 1 << 28  # of one chunk or message, once decompressed
ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"


class Messages(NamedTuple):
    """Message `i` is `data[start[i]:end[i]]`."""

    data: bytes
    start: np.ndarray
    end: np.ndarray
    log_time: np.ndarray  # ns

    @classmethod
    def join(cls, payloads: Sequence[bytes], log_time: np.ndarray) -> "Messages":
        """Return `payloads` concatenated into one buffer."""
        sizes = np.fromiter(map(len, payloads), np.int64, len(payloads))
        end = np.cumsum(sizes)
        return cls(b"".join(payloads), end - sizes, end, log_time)

    def select(self, indices: np.ndarray) -> "Messages":
        """Return the messages at `indices` (integers or a mask), without copying `data`."""
        return Messages(self.data, self.start[indices], self.end[indices], self.log_time[indices])

    def list_payloads(self) -> list[bytes]:
        """Return a copy of each message's bytes."""
        bounds = zip(self.start.tolist(), self.end.tolist())
        return [self.data[start:end] for start, end in bounds]


class Batch(NamedTuple):
    """Consecutive messages of one storage file."""

    channels: dict[int, tuple[str, str]]  # topic name and type of each channel so far
    channel_ids: np.ndarray  # of each message
    messages: Messages
    progress: float  # fraction of the file read


def gather_values(data: bytes, dtype: str, offsets: np.ndarray) -> np.ndarray:
    """Return the numbers that start at these byte offsets, aligned or not."""
    return gather_rows(data, dtype, offsets, 1)[:, 0]


def gather_rows(data: bytes, dtype: str, offsets: np.ndarray, column_count: int) -> np.ndarray:
    """Return a row of `column_count` consecutive numbers from each of these byte offsets."""
    item_size = np.dtype(dtype).itemsize
    row_count = max(len(data) - column_count * item_size + 1, 0)
    return np.ndarray((row_count, column_count), dtype, data, strides=(1, item_size))[offsets]
