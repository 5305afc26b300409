"""Finds a JSBSim model's XML file, and loads it without its sockets and log files."""

import os
import tempfile
from pathlib import Path
from xml.etree import ElementTree

from irl_control.errors import FileError, ParameterError
from irl_control.jsbsim.bindings import convert_errors, jsbsim
from irl_control.jsbsim.fault_moments import add_fault_moments
from irl_control.paths import expand_path, read_file

_MAX_FILE_BYTES = 64 << 20
_SHIPPED_ROOT = Path(jsbsim.get_default_root_dir())


def list_shipped_models() -> list[str]:
    """Return the sorted names of the models in the jsbsim package, of any type of vehicle."""
    paths = (_SHIPPED_ROOT / "aircraft").glob("*/*.xml")
    return sorted(path.stem for path in paths if path.stem == path.parent.name)


def find_model_file(name: str | Path) -> Path:
    """Return the XML file of a shipped model's name, of a directory NAME/NAME.xml, or of a path."""
    shipped_names = list_shipped_models()
    if name in shipped_names:
        return _SHIPPED_ROOT / "aircraft" / name / f"{name}.xml"
    path = expand_path(name, "vehicle").resolve()
    if path.is_dir():
        path /= f"{path.name}.xml"
        if not path.is_file():
            raise FileError(f"the aircraft directory '{name}' has no {path.name}")
    if not path.is_file():
        raise FileError(
            f"'{name}' is neither a JSBSim aircraft's directory or XML file, nor one of: "
            f"{', '.join(shipped_names)}"
        )
    return path


def load_model(path: Path, dt: float) -> jsbsim.FGFDMExec:
    """Return a new JSBSim instance with the model at `path` and a time step of `dt` seconds.

    JSBSim opens a model's sockets and files even while input and output are disabled, so it gets
    a copy of the model without those elements.
    """
    document = _parse_model(path)
    for element in (*document.findall("input"), *document.findall("output")):
        document.remove(element)
    add_fault_moments(document)
    with tempfile.TemporaryDirectory() as directory, convert_errors(f"load {path}"):
        copy_path = Path(directory).resolve() / "model.xml"
        ElementTree.ElementTree(document).write(copy_path, encoding="utf-8")
        fdm = jsbsim.FGFDMExec(str(_SHIPPED_ROOT))
        fdm.set_output_path(directory)
        fdm.set_dt(dt)  # the model's filters read it as they load
        # Included files are found from the aircraft directory, and so is the model itself.
        relative_name = os.path.relpath(copy_path.with_suffix(""), path.parent)
        engines, systems = (str(_find_shared_directory(path, x)) for x in ("engine", "systems"))
        if not fdm.load_model_with_paths(relative_name, str(path.parent), engines, systems, False):
            raise jsbsim.BaseError("the model is invalid")
    return fdm


def _find_shared_directory(model_path: Path, name: str) -> Path:
    """Return ROOT/`name` for a model in ROOT/aircraft/MODEL, or else the jsbsim package's."""
    aircraft_directory = model_path.parent.parent
    directory = aircraft_directory.parent / name
    is_in_root = aircraft_directory.name == "aircraft" and directory.is_dir()
    return directory if is_in_root else _SHIPPED_ROOT / name


def _parse_model(path: Path) -> ElementTree.Element:
    try:
        document = ElementTree.fromstring(read_file(path, _MAX_FILE_BYTES))
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        raise FileError(f"{path} is not a JSBSim model: invalid XML: {error}") from None
    if document.tag != "fdm_config":
        raise FileError(f"{path} is not a JSBSim model: its root element is not <fdm_config>")
    if document.find("buoyant_forces") is not None:
        raise ParameterError(f"{path.stem} is not a fixed-wing aircraft: it has <buoyant_forces>")
    if document.find("child") is not None:  # a further model, with its own sockets and files
        raise ParameterError(f"{path.stem} has a <child> model, which is not supported")
    return document
