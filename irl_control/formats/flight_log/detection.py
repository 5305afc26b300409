"""Tells a flight log from a bag, without importing the libraries that read one."""

from pathlib import Path

from irl_control.errors import BagError

ULOG, DATAFLASH, DATAFLASH_TEXT = "ULog", "DataFlash", "DataFlash text"
FORMATS_BY_SUFFIX = {".ulg": ULOG, ".bin": DATAFLASH, ".log": DATAFLASH_TEXT}
_FORMATS_BY_MAGIC = {b"ULog\x01\x12\x35": ULOG, b"\xa3\x95\x80": DATAFLASH, b"FMT,": DATAFLASH_TEXT}
_UNSUPPORTED_SUFFIXES = {
    ".tlog": "a telemetry log is too slow to use; download the .ulg or .bin from the autopilot",
    ".ulge": "the log is encrypted; decrypt it to a .ulg file first",
}


def detect_log_format(path: Path) -> str | None:
    """Return the format of a flight log, or None for any other path. Raises `BagError`.

    The content decides. The suffix does if the first bytes are damaged.
    """
    if not path.is_file():
        return None
    with path.open("rb") as file:
        head = file.read(max(map(len, _FORMATS_BY_MAGIC)))
    for magic, log_format in _FORMATS_BY_MAGIC.items():
        if head.startswith(magic):
            return log_format
    if reason := _UNSUPPORTED_SUFFIXES.get(path.suffix.lower()):
        raise BagError(f"{path}: {reason}")
    return FORMATS_BY_SUFFIX.get(path.suffix.lower())
