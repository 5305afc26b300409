"""Validates user-supplied paths, and finds the package's data directories."""

import os
from contextlib import suppress
from functools import cache
from pathlib import Path

from irl_control.errors import FileError

# Linux's NAME_MAX, and its PATH_MAX less the terminating NUL.
_MAX_NAME_BYTES, _MAX_PATH_BYTES = 255, 4095
_MAX_QUOTED_LENGTH = 120  # characters of a path in an error message


def parse_path(value: str | Path, parameter_name: str = "path") -> Path:
    """Return a user's path with `~` expanded, without accessing it.

    Raises `FileError`, which names `parameter_name`, if no file can have that path.
    """
    try:
        if "\0" in str(value):
            raise ValueError("contains a NUL character")
        path = Path(value).expanduser()
        if len(os.fsencode(path)) > _MAX_PATH_BYTES:
            raise ValueError(f"longer than the limit of {_MAX_PATH_BYTES} bytes")
        if any(len(os.fsencode(part)) > _MAX_NAME_BYTES for part in path.parts):
            raise ValueError(f"a file name is longer than the limit of {_MAX_NAME_BYTES} bytes")
    except RuntimeError:
        raise _create_path_error(
            parameter_name, value, "the user after ~ has no home directory"
        ) from None
    except ValueError as error:
        raise _create_path_error(parameter_name, value, str(error)) from None
    return path


def expand_path(value: str | Path, parameter_name: str = "path") -> Path:
    """Return `parse_path(value)`, if the file system can look it up. It need not exist."""
    path = parse_path(value, parameter_name)
    try:
        with suppress(FileNotFoundError):
            path.stat()
    except OSError as error:
        raise _create_path_error(parameter_name, value, str(error.strerror)) from None
    return path


def read_file(path: Path, max_bytes: int) -> bytes:
    """Return a file's content. Raises `FileError` if it is unreadable or exceeds `max_bytes`."""
    try:
        with parse_path(path).open("rb") as file:
            data = file.read(max_bytes + 1)  # a pipe or a device reports no size
    except OSError as error:
        raise FileError(f"cannot read {path}: {error.strerror}") from None
    if len(data) > max_bytes:
        raise FileError(f"{path}: larger than the limit of {max_bytes} bytes")
    return data


def _create_path_error(parameter_name: str, value: str | Path, reason: str) -> FileError:
    text = str(value)
    quoted = text if len(text) <= _MAX_QUOTED_LENGTH else f"{text[:_MAX_QUOTED_LENGTH]}..."
    return FileError(f"{parameter_name} {quoted!r}: {reason}")


@cache
def get_share_directory() -> Path:
    """Return the source tree, or `share/irl_control` of a pip or colcon install."""
    for parent in Path(__file__).resolve().parents:
        for directory in (parent, parent / "share" / "irl_control"):
            if (directory / "config" / "vehicles").is_dir():
                return directory
    raise FileError("irl_control's data files are not installed; reinstall the package")


def get_cache_directory() -> Path:
    """Return the package's directory under `XDG_CACHE_HOME`. It need not exist."""
    return parse_path(os.environ.get("XDG_CACHE_HOME") or "~/.cache") / "irl_control"


def find_file(name: str | Path, directory: str | Path, suffix: str) -> Path:
    """Return the shipped file `directory/<name><suffix>`, or else the user's file at `name`.

    A relative `directory` is under the share directory.
    """
    candidates = (get_share_directory() / directory).glob(f"*{suffix}")
    shipped_paths = {path.stem: path for path in candidates}
    path = shipped_paths.get(str(name)) or expand_path(name)
    if not path.is_file():
        shipped_names = ", ".join(sorted(shipped_paths))
        raise FileError(f"'{name}' is neither a file nor one of: {shipped_names}")
    return path
