"""Reads an mcap file sequentially, so that it needs neither an index nor a footer.

The `mcap` library makes a Python object of each message, and stops at a truncated chunk.
"""

import struct
import zlib
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import BinaryIO

import lz4.frame
import numpy as np
import zstandard

from irl_control.formats.bag.batch import MAX_RECORD_BYTES, Batch, Messages, gather_values
from irl_control.jit import jit

MAGIC = b"\x89MCAP0\r\n"
FOOTER, SCHEMA, CHANNEL, MESSAGE, CHUNK, DATA_END = 0x02, 0x03, 0x04, 0x05, 0x06, 0x0F  # opcodes
RECORD_HEADER_BYTES = 9  # opcode, and length of the body
MESSAGE_HEADER_BYTES = 22  # channel, sequence, log time, publish time
LOG_TIME_OFFSET = 6  # bytes into the body of a message
BATCH_BYTES = 1 << 23


def read_mcap(path: Path, problems: list[str]) -> Iterator[Batch]:
    """Yield the readable messages, and append a description of any damage to `problems`."""
    schema_names: dict[int, str] = {}
    channels: dict[int, tuple[str, str]] = {}
    size = path.stat().st_size
    with path.open("rb") as file, ThreadPoolExecutor(1) as executor:
        file.seek(len(MAGIC))
        # The next block is decompressed while the caller decodes this one.
        blocks = _iterate_record_blocks(file, problems)
        next_block = executor.submit(lambda: next(blocks, None))
        while (data := next_block.result()) is not None:
            progress, next_block = file.tell() / size, executor.submit(lambda: next(blocks, None))
            opcode, start, end = _find_records(np.frombuffer(data, np.uint8)).T
            for index in np.flatnonzero((opcode == SCHEMA) | (opcode == CHANNEL)):
                body = data[start[index] : end[index]]
                record_id = int.from_bytes(body[:2], "little")
                if opcode[index] == SCHEMA:
                    schema_names[record_id] = _read_string(body, 2)
                else:
                    schema = schema_names.get(int.from_bytes(body[2:4], "little"), "unknown")
                    channels[record_id] = (_read_string(body, 4), schema)
            is_message = (opcode == MESSAGE) & (end - start >= MESSAGE_HEADER_BYTES)
            start, end = start[is_message], end[is_message]
            log_time = gather_values(data, "<i8", start + LOG_TIME_OFFSET)
            messages = Messages(data, start + MESSAGE_HEADER_BYTES, end, log_time)
            yield Batch(channels, gather_values(data, "<u2", start), messages, progress)


def _iterate_record_blocks(file: BinaryIO, problems: list[str]) -> Iterator[bytes]:
    """Yield blocks of consecutive records, with each chunk replaced by the records inside it."""
    pending: list[bytes] = []
    pending_size = damaged_chunk_count = 0
    while True:
        header = file.read(RECORD_HEADER_BYTES)
        length = int.from_bytes(header[1:], "little")
        # After a power failure a file may end in zeros, and no record has the opcode 0.
        if len(header) < RECORD_HEADER_BYTES or header[0] == 0:
            problems.append("is truncated, and was read up to its end")
            break
        if header[0] in (DATA_END, FOOTER):
            break
        if length > MAX_RECORD_BYTES:
            problems.append(f"has a record above {MAX_RECORD_BYTES} bytes, and was read up to it")
            break
        body = file.read(length)
        if header[0] == CHUNK:
            try:
                pending.append(_unpack_chunk(body, is_complete=len(body) == length))
            except (ValueError, RuntimeError, struct.error, zstandard.ZstdError):
                damaged_chunk_count += len(body) == length
                continue
        elif header[0] in (SCHEMA, CHANNEL, MESSAGE):
            pending.append(header + body)
        else:
            continue
        if (pending_size := pending_size + len(pending[-1])) >= BATCH_BYTES:
            yield b"".join(pending)
            pending, pending_size = [], 0
    yield b"".join(pending)
    if damaged_chunk_count:
        problems.append(f"has {damaged_chunk_count} damaged chunk(s), left out")


def _unpack_chunk(body: bytes, is_complete: bool) -> bytes:
    """Return the records in a chunk. Size and CRC are verified only if it `is_complete`."""
    # Fields: start time, end time, size, CRC, compression (a string), and 8 bytes of length.
    size, checksum = struct.unpack_from("<QI", body, 16)
    compression = _read_string(body, 28)
    records = body[28 + 4 + len(compression) + 8 :]
    if size > MAX_RECORD_BYTES:
        raise ValueError(f"chunk size {size} exceeds {MAX_RECORD_BYTES} bytes")
    if compression == "zstd":
        records = zstandard.ZstdDecompressor().stream_reader(records).read(size)
    elif compression == "lz4":
        records = lz4.frame.LZ4FrameDecompressor().decompress(records, size)
    elif compression:
        raise ValueError(f"unknown compression {compression!r}")
    if is_complete and (len(records) != size or checksum not in (0, zlib.crc32(records))):
        raise ValueError("the size or the CRC of the chunk does not match")
    return records


def _read_string(body: bytes, offset: int) -> str:
    length = int.from_bytes(body[offset : offset + 4], "little")
    return body[offset + 4 : offset + 4 + length].decode(errors="replace")


@jit
def _find_records(data: np.ndarray) -> np.ndarray:
    """Return the opcode, start and end of the body of each complete record."""
    records = np.empty((len(data) // RECORD_HEADER_BYTES, 3), np.int64)
    count = position = 0
    while position + RECORD_HEADER_BYTES <= len(data):
        length = 0
        for byte in range(RECORD_HEADER_BYTES - 1, 0, -1):
            length = length << 8 | data[position + byte]
        start = position + RECORD_HEADER_BYTES
        if not 0 <= length <= len(data) - start:
            break
        records[count, 0] = data[position]
        records[count, 1] = start
        records[count, 2] = position = start + length
        count += 1
    return records[:count]
