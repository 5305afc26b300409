"""Resolves the path of a bag, and derives a run's name from it."""

from collections.abc import Iterable
from pathlib import Path

from irl_control.formats.bag.storage import METADATA_FILE_NAME
from irl_control.formats.flight_log.detection import FORMATS_BY_SUFFIX
from irl_control.paths import expand_path


def resolve_bag_path(bag: Path) -> Path:
    """Return the absolute path of a bag. A metadata file stands for its directory."""
    return expand_path(bag.parent if bag.name == METADATA_FILE_NAME else bag, "BAG").resolve()


def list_run_names(bags: Iterable[Path]) -> list[str]:
    """Return a distinct name for each bag, without reading it."""
    names: list[str] = []
    for number, bag in enumerate(bags, 1):
        path = resolve_bag_path(bag)
        is_flight_log = path.suffix.lower() in FORMATS_BY_SUFFIX and not path.is_dir()
        name = path.stem if is_flight_log else path.name.removesuffix(".zstd")
        name = name.removesuffix(".mcap").removesuffix(".db3")
        while name in names:
            name += f"_{number}"
        names.append(name)
    return names
