"""Reads a PX4 ULog file (docs.px4.io/main/en/dev_log/ulog_file_format.html).

pyulog parses the definitions, the parameters and the first messages of each topic, which give the
record types. NumPy decodes the rest: pyulog's loop takes microseconds for each message, and it
ends silently at some kinds of damage.
"""

import io
import struct
from collections.abc import Collection
from contextlib import redirect_stdout
from pathlib import Path

import numpy as np
from pyulog import ULog
from pyulog.exceptions import ULogException

from irl_control.errors import BagError
from irl_control.formats.flight_log.log import PX4, FlightLog, Table, gather_records
from irl_control.jit import jit, jit_inline

_FILE_HEADER = ULog.HEADER_BYTES + struct.pack("<BQ", 1, 0)  # the version, and the start time
FILE_HEADER_SIZE = len(_FILE_HEADER)
HEADER_SIZE = 3  # of a message: the payload's size (uint16), and the type (an upper-case letter)
DATA_HEADER_SIZE = 5  # with the subscription's ID (uint16)
MAX_PAYLOAD_SIZE = 10_000  # pyulog takes a larger one for damage too
RESYNC_HEADER_COUNT = 4  # consecutive valid headers; random bytes give one in 65 positions
SAMPLE_COUNT = 8  # messages of each topic that pyulog gets, since it rejects a damaged one
_UINT16 = np.dtype("<u2")


def read_ulog(path: Path, topic_names: Collection[str]) -> FlightLog:
    """Return the parameters and the readable messages of `topic_names`, or raise `BagError`."""
    data = np.fromfile(path, np.uint8)
    start = _index_messages(data)
    if not len(start):
        raise BagError(f"{path}: not a PX4 ULog file, or it has no whole message")
    end = start + HEADER_SIZE + gather_records(data, start, _UINT16)
    types = data[start + 2]
    log = FlightLog(path, PX4)
    log.report_unread_bytes(np.append(0, start), np.append(FILE_HEADER_SIZE, end), len(data))

    def join_messages(rows: np.ndarray) -> bytes:
        return b"".join(data[start[row] : end[row]].tobytes() for row in rows)

    data_rows = np.flatnonzero(types == ULog.MSG_TYPE_DATA)
    ids = gather_records(data, start[data_rows] + HEADER_SIZE, _UINT16)
    unique_ids, counts = np.unique(ids, return_counts=True)
    groups = np.split(data_rows[np.argsort(ids, kind="stable")], np.cumsum(counts)[:-1])
    rows_by_id = dict(zip(unique_ids.tolist(), groups))
    is_definition = np.isin(types, list(b"BFI"))
    is_subscription = types == ULog.MSG_TYPE_ADD_LOGGED_MSG
    is_definition |= (types == ULog.MSG_TYPE_PARAMETER) & (np.cumsum(is_subscription) == 0)
    excerpt = [_FILE_HEADER, join_messages(np.flatnonzero(is_definition))]
    excerpt.append(join_messages(np.flatnonzero(is_subscription & (end - start > 6))))
    excerpt += [join_messages(rows[:SAMPLE_COUNT]) for rows in groups]
    ulog = _parse_excerpt(path, b"".join(excerpt), topic_names)

    log.parameters = {
        name: float(value)
        for name, value in ulog.initial_parameters.items()
        if isinstance(value, int | float)
    }
    if isinstance(ulog.msg_info_dict.get("ver_sw_release"), int):
        log.version = ulog.get_version_info()[:3]
        log.firmware = f"PX4 {'.'.join(map(str, log.version))}"
    has_invalid_message = ulog.file_corruption
    for topic in ulog.data_list:
        dtype = np.dtype([(name, values.dtype) for name, values in topic.data.items()])
        rows = rows_by_id[topic.msg_id]
        has_size = end[rows] - start[rows] == DATA_HEADER_SIZE + dtype.itemsize
        has_invalid_message |= not has_size.all()
        records = gather_records(data, start[rows[has_size]] + DATA_HEADER_SIZE, dtype)
        if "timestamp" in topic.data:
            columns = {name: records[name] for name in topic.data}
            log.add_table(Table(topic.name, topic.multi_id, records["timestamp"] * 1e-6, columns))
    if has_invalid_message:
        log.problems.append(f"{path.name} has messages that do not match their definitions")
    if dropout_count := np.count_nonzero(types == ULog.MSG_TYPE_DROPOUT):
        log.problems.append(f"PX4's logger could not write fast enough {dropout_count} time(s)")
    return log


def _parse_excerpt(path: Path, excerpt: bytes, topic_names: Collection[str]) -> ULog:
    try:
        with redirect_stdout(io.StringIO()):  # pyulog prints its warnings
            return ULog(io.BytesIO(excerpt), list(topic_names))
    except (ULogException, RecursionError, struct.error) as error:
        raise BagError(f"{path}: cannot read the ULog file's definitions: {error}") from None


@jit_inline
def _find_message_end(data: np.ndarray, start: int) -> int:
    """Return the end of the message at `start`, or -1 if its header is invalid.

    A header that the file's end truncates is valid, and its message ends beyond the file.
    """
    if start + HEADER_SIZE > len(data):
        return len(data) + 1
    size = int(data[start]) + 256 * int(data[start + 1])
    is_valid = 2 <= size <= MAX_PAYLOAD_SIZE and ord("A") <= data[start + 2] <= ord("Z")
    return start + HEADER_SIZE + size if is_valid else -1


@jit
def _index_messages(data: np.ndarray) -> np.ndarray:
    """Return the offset of each message that a valid header, or the file's end, follows."""
    offsets = []
    start, header_count = FILE_HEADER_SIZE, 2
    while start < len(data):
        end = chain_end = _find_message_end(data, start)
        for _ in range(header_count - 1):
            if chain_end >= 0:
                chain_end = _find_message_end(data, chain_end)
        if chain_end >= 0 and end <= len(data) and (header_count == 2 or chain_end <= len(data)):
            offsets.append(start)
            start, header_count = end, 2
        else:
            start, header_count = start + 1, RESYNC_HEADER_COUNT
    return np.array(offsets)
