"""Reads an ArduPilot DataFlash log, in its binary form or as Mission Planner's text.

pymavlink interprets the FMT messages, and NumPy decodes the rest. pymavlink's own index ends at
the first damaged message type, and prints a line from C for each damaged byte.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Collection
from pathlib import Path

import numpy as np
from pymavlink.DFReader import FORMAT_TO_STRUCT, DFFormat, null_term

from irl_control.errors import BagError
from irl_control.formats.flight_log.log import ARDUPILOT, FlightLog, Table, gather_records
from irl_control.jit import jit, jit_inline

SYNC_1, SYNC_2 = 0xA3, 0x95  # the first two bytes of each message; the third is its type
HEADER_SIZE = 3
FMT_TYPE, FMT_SIZE = 0x80, 89
FMT_FORMAT = DFFormat(FMT_TYPE, "FMT", FMT_SIZE, "BBnNZ", "Type,Length,Name,Format,Columns")
BLOCK_SIZE = 512  # AP_Logger_File ends each write at a multiple of this
MAX_PADDING_SIZE = 4096  # of the last page or sector of a log on flash memory
_NUMBER_KINDS, _TEXT_KINDS = "iuf", "SU"  # of NumPy types
_METADATA_NAMES = ("PARM", "MSG", "VER")
_FIRMWARE_PATTERN = re.compile(
    r"(Ardu(Plane|Copter|Rover|Sub)|APM:(Plane|Copter|Rover)|AntennaTracker|Blimp) V[\d.]+"
)
# Each boot time's field and its unit, s. GPS has the time of the week in TimeMS, beside T.
_TIME_FIELDS = (("TimeUS", 1e-6), ("T", 1e-3), ("TimeMS", 1e-3))

Columns = dict[str, np.ndarray]


def read_binary_log(path: Path, message_names: Collection[str]) -> FlightLog:
    """Return the parameters and the readable messages of `message_names`, or raise `BagError`."""
    data = np.fromfile(path, np.uint8)
    sizes = np.zeros(256, np.int64)
    sizes[FMT_TYPE] = FMT_SIZE
    start = _index_messages(data, sizes)
    if not len(start):
        raise BagError(f"{path}: not an ArduPilot DataFlash log: it has no FMT message")
    types = data[start + 2]
    end = start + sizes[types]
    log = FlightLog(path, ARDUPILOT)
    tail = data[end[-1] :]
    is_padded = len(tail) < MAX_PADDING_SIZE and np.isin(tail, (0x00, 0xFF)).all()
    file_size = end[-1] if is_padded else len(data)
    log.report_unread_bytes(np.append(0, start), np.append(0, end), file_size)
    if end[-1] < file_size and file_size % BLOCK_SIZE == 0 and file_size - end[-1] < BLOCK_SIZE:
        log.power_off_problem = log.problems.pop()

    def decode_messages(message_format: DFFormat) -> Columns:
        offsets = start[types == message_format.type] + HEADER_SIZE
        records = gather_records(data, offsets, _create_dtype(message_format))
        return {
            name: records[f"f{index}"] * scale if scale else records[f"f{index}"]
            for index, (name, scale) in enumerate(
                zip(message_format.columns, message_format.msg_mults)
            )
        }

    messages: dict[str, Columns] = {}
    for message_type, size, *texts in zip(
        *(x.tolist() for x in decode_messages(FMT_FORMAT).values())
    ):
        name, codes, labels = map(null_term, texts)
        if name in (*message_names, *_METADATA_NAMES) and name not in messages:
            message_format = _parse_format(message_type, name, size, codes, labels)
            if (
                message_format
                and size
                == sizes[message_type]
                == HEADER_SIZE + _create_dtype(message_format).itemsize
            ):
                messages[name] = decode_messages(message_format)
            else:
                log.problems.append(f"{path.name} has a damaged definition of {name}")
    _add_messages(log, messages)
    return log


def read_text_log(path: Path, message_names: Collection[str]) -> FlightLog:
    """Like `read_binary_log`, for lines of comma-separated values that are already scaled."""
    names = {*message_names, *_METADATA_NAMES, "FMT"}
    lines: dict[str, list[str]] = defaultdict(list)
    unread_counts: Counter[str] = Counter()  # lines by message name; "" for a truncated one
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        for line in filter(str.strip, file):
            name, _, values = line.partition(",") if line.endswith("\n") else ("", "", "")
            if name in names:
                lines[name].append(values)
            else:
                unread_counts[name] += 1
    if "FMT" not in lines:
        raise BagError(f"{path}: not an ArduPilot DataFlash log: it has no FMT message")
    messages: dict[str, Columns] = {}
    invalid_count = 0
    for line in lines.pop("FMT"):
        if len(fields := line.replace(" ", "").strip().split(",", 4)) == 5:
            name, codes, labels = fields[2:]
            del unread_counts[name]  # defined, so these lines are valid but not requested
            if name in lines and (message_format := _parse_format(0, name, 0, codes, labels)):
                rows = [_parse_line(values, message_format) for values in lines.pop(name)]
                invalid_count += rows.count(None)
                columns = map(np.array, zip(*filter(None, rows)))
                messages[name] = dict(zip(message_format.columns, columns))
    invalid_count += unread_counts.total() + sum(map(len, lines.values()))
    log = FlightLog(path, ARDUPILOT)
    if invalid_count:
        log.problems.append(f"{path.name} has {invalid_count} damaged or truncated line(s)")
    _add_messages(log, messages)
    return log


def _parse_format(
    message_type: int, name: str, size: int, codes: str, labels: str
) -> DFFormat | None:
    """Return the format that the fields of a FMT message define, or None if they are damaged."""
    is_valid = set(codes) <= FORMAT_TO_STRUCT.keys() and len(codes) == len(labels.split(","))
    return DFFormat(message_type, name, size, codes, labels) if is_valid else None


def _create_dtype(message_format: DFFormat) -> np.dtype:
    """Return the payload's type. Its fields are numbered, because labels may repeat."""
    codes = (FORMAT_TO_STRUCT[code][0] for code in message_format.format)
    return np.dtype([("", f"S{code[:-1]}" if code[-1] == "s" else f"<{code}") for code in codes])


def _parse_line(line: str, message_format: DFFormat) -> list[float | str] | None:
    """Return a line's values, or None if it is damaged. A flight mode (M) is given by name."""
    fields = line.split(",", len(message_format.format) - 1)
    try:
        return [
            text.strip() if code in "anNZM" else float(text)
            for code, text in zip(message_format.format, fields, strict=True)
        ]
    except ValueError:
        return None


def _select_columns(columns: Columns, kinds: str) -> Columns:
    """A damaged FMT message can give a column any type."""
    return {name: values for name, values in columns.items() if values.dtype.kind in kinds}


def _add_messages(log: FlightLog, messages: dict[str, Columns]) -> None:
    """Fill in the parameters, the firmware and the tables of `log`."""
    parameters, notices, versions = (messages.pop(name, {}) for name in _METADATA_NAMES)
    values = _select_columns(parameters, _NUMBER_KINDS).get("Value", ())
    for name, value in zip(_select_columns(parameters, _TEXT_KINDS).get("Name", ()), values):
        log.parameters.setdefault(null_term(name), float(value))
    strings = _select_columns(versions | notices, _TEXT_KINDS)
    texts = map(null_term, (*strings.get("FWS", ()), *strings.get("Message", ())))
    log.firmware = next(
        (match[0] for text in texts if (match := _FIRMWARE_PATTERN.match(text))), ""
    )
    for name, all_columns in messages.items():
        columns = _select_columns(all_columns, _NUMBER_KINDS)
        time_fields = _TIME_FIELDS if name.startswith("GPS") else _TIME_FIELDS[::2]
        time = next((columns[key] * unit for key, unit in time_fields if key in columns), None)
        if time is None:
            continue
        instances = columns.get("I", np.zeros(len(time), np.uint8))
        for instance in np.intersect1d(instances, np.arange(256)).astype(int).tolist():
            rows = instances == instance
            selection = {key: values[rows] for key, values in columns.items()}
            log.add_table(Table(name, instance, time[rows], selection))


@jit_inline
def _is_sync_or_end(data: np.ndarray, offset: int) -> bool:
    """Return whether a message starts at `offset`, or nothing but padding is left."""
    if offset + 1 >= len(data) or (data[offset] == SYNC_1 and data[offset + 1] == SYNC_2):
        return offset <= len(data)
    if len(data) - offset >= MAX_PADDING_SIZE:
        return False
    while offset < len(data) and (data[offset] == 0x00 or data[offset] == 0xFF):
        offset += 1
    return offset == len(data)


@jit
def _index_messages(data: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Return the offset of each message that another follows, and fill in `sizes` by type."""
    offsets = []
    start = 0
    while start + HEADER_SIZE <= len(data):
        size = sizes[data[start + 2]] if data[start] == SYNC_1 and data[start + 1] == SYNC_2 else 0
        if size >= HEADER_SIZE and _is_sync_or_end(data, start + size):
            if data[start + 2] == FMT_TYPE and sizes[data[start + 3]] < HEADER_SIZE:
                sizes[data[start + 3]] = data[start + 4]
            offsets.append(start)
            start += size
        else:
            start += 1
    return np.array(offsets)
