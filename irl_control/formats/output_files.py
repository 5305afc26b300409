"""Writes a command's files atomically, and never over an input or a file of the user's.

A file is a command's own output while it has the path and the content that the same option of that
command last wrote. The checksums are kept in the cache directory, because a CSV file has no field
for one. If they are lost, an earlier output needs `--overwrite` like any other file.
"""

import hashlib
import os
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from irl_control.errors import FileError
from irl_control.paths import expand_path, get_cache_directory


class OutputFiles:
    """The outputs of one command. Call `reserve` for each of them before the work starts."""

    def __init__(self, command: str, overwrite: bool, inputs: Iterable[str | Path | None]) -> None:
        """`inputs` are never replaced; with `overwrite`, any other existing file is."""
        self._command, self._overwrite = command, overwrite
        self._inputs = [expand_path(path).resolve() for path in inputs if path]
        self._options: dict[Path, str] = {}  # by resolved path

    def reserve(self, path: Path, option: str) -> None:
        """Raise `FileError` unless `option`, such as "--out", may write to `path`."""
        if _is_stream(expand_output_path(path, option)):
            return
        target = path.resolve()
        if target in self._inputs:
            raise FileError(f"{option} {path} is an input of this command; choose another path")
        for other_path, other_option in self._options.items():
            if target.is_relative_to(other_path) or other_path.is_relative_to(target):
                common_path = min(other_path, target)
                raise FileError(f"{other_option} and {option} both write to {common_path}")
        if target.is_dir():
            raise FileError(f"cannot write {path}: it is a directory")
        directory = next(parent for parent in target.parents if parent.exists())
        if not os.access(directory, os.W_OK):
            raise FileError(f"cannot write {path}: {directory} is not writable")
        self._options[target] = option
        self._check_replaceable(path)

    def is_replaceable(self, path: Path, option: str) -> bool:
        """Return whether `path` is absent, `option`'s own output, or covered by `--overwrite`."""
        if self._overwrite or not path.exists():
            return True
        try:
            checksum_path = self._get_checksum_path(path, option)
            return path.is_file() and checksum_path.read_bytes() == _compute_checksum(path)
        except OSError:
            return False

    @contextmanager
    def track(self, path: Path) -> Iterator[None]:
        """Enclose a writer that replaces the reserved `path` atomically by itself."""
        if _is_stream(path):
            yield
            return
        self._check_replaceable(path)  # it may have been created or edited during the work
        yield
        checksum_path = self._get_checksum_path(path, self._options[path.resolve()])
        with suppress(OSError):  # a full or read-only cache directory stops no command
            checksum_path.parent.mkdir(parents=True, exist_ok=True)
            checksum_path.write_bytes(_compute_checksum(path))

    @contextmanager
    def write(self, path: Path) -> Iterator[Path]:
        """Yield a temporary path, whose file then replaces the reserved `path`."""
        with self.track(path), replace_atomically(path) as temporary_path:
            yield temporary_path

    def _check_replaceable(self, path: Path) -> None:
        option = self._options[path.resolve()]
        if not self.is_replaceable(path, option):
            raise FileError(
                f"{path} exists, and is not an unmodified output of `{self._command} {option}`; "
                f"choose another path with {option}, or pass --overwrite"
            )

    def _get_checksum_path(self, path: Path, option: str) -> Path:
        key = hashlib.sha256(os.fsencode(f"{self._command} {option} {path.resolve()}"))
        return get_cache_directory() / "outputs" / key.hexdigest()


def expand_output_path(path: Path, option: str) -> Path:
    """Return `path` with `~` expanded. Raises `FileError` if no file can have that path."""
    try:
        return expand_path(path, option)
    except FileError as error:
        raise FileError(f"cannot write {error}") from None


@contextmanager
def replace_atomically(path: Path, *, follow_symlinks: bool = True) -> Iterator[Path]:
    """Yield a temporary path, and rename its file to `path` once it is complete and on disk.

    If `path` is a symbolic link, its target is replaced, or without `follow_symlinks` the link
    itself. A pipe or a device is written in place. Raises `FileError` for any `OSError`.
    """
    try:
        if _is_stream(path):
            yield path
            return
        target = path.resolve() if follow_symlinks else path
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=target.parent, prefix=".draft") as directory:
            temporary_path = Path(directory, path.name)
            yield temporary_path
            with temporary_path.open("rb") as file:
                os.fsync(file.fileno())
            temporary_path.replace(target)
    except OSError as error:
        raise FileError(f"cannot write {path}: {error.strerror}") from None


def _is_stream(path: Path) -> bool:
    """Return whether `path` is a pipe or a device such as /dev/null, which is written in place."""
    return path.is_fifo() or path.is_char_device()


def _compute_checksum(path: Path) -> bytes:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()
