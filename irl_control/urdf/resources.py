"""Resolves the paths in a URDF: `package://`, `file://` and relative ones."""

import os
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path

from irl_control.errors import FileError

_PACKAGE_SCHEME = "package://"


def resolve_uri(uri: str, base_directory: Path) -> Path:
    """Return the path of `uri` in a file of `base_directory`. The path need not exist.

    Raises `FileError` if `uri` names a package that is not found.
    """
    if uri.startswith(_PACKAGE_SCHEME):
        package, _, relative_path = uri.removeprefix(_PACKAGE_SCHEME).partition("/")
        return find_package(package, base_directory) / relative_path
    return base_directory / uri.removeprefix("file://")


def find_package(name: str, base_directory: Path) -> Path:
    """Return the directory of the ROS or Python package `name`, or raise `FileError`."""
    for directory in _iterate_package_candidates(name, base_directory.resolve()):
        if os.path.isdir(directory):  # unlike Path.is_dir, it never raises
            return directory
    raise FileError(
        f"the package {name!r} is neither in a directory above {base_directory}, nor in "
        "AMENT_PREFIX_PATH or ROS_PACKAGE_PATH, nor an installed Python package"
    )


def _iterate_package_candidates(name: str, base_directory: Path) -> Iterator[Path]:
    """Yield the enclosing package first, so that a source tree needs no build or installation."""
    ancestors = (base_directory, *base_directory.parents)
    for directory in ancestors:
        manifest = directory / "package.xml"
        if os.path.isfile(manifest) and f"<name>{name}</name>".encode() in manifest.read_bytes():
            yield directory
    yield from (directory for directory in ancestors if directory.name == name)
    for variable, subdirectory in (("AMENT_PREFIX_PATH", "share"), ("ROS_PACKAGE_PATH", "")):
        for prefix in filter(None, os.environ.get(variable, "").split(os.pathsep)):
            yield Path(prefix, subdirectory, name)
    if name.isidentifier() and (spec := find_spec(name)):  # imports nothing, as `name` has no dot
        yield from map(Path, spec.submodule_search_locations or ())
    yield from (directory / name for directory in ancestors)
