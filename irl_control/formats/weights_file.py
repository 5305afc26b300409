"""Saves and loads a controller's weights, as versioned JSON with a checksum."""

import copy
import hashlib
import json
from pathlib import Path
from typing import Any

import numpy as np

from irl_control.control.controller import Controller
from irl_control.errors import FileError, WeightsError
from irl_control.formats.output_files import replace_atomically
from irl_control.paths import parse_path, read_file
from irl_control.vehicles.registry import get_vehicle_spec

FORMAT_NAME = "irl_control weights"
FORMAT_VERSION = 2  # the controllers' `load_weights` migrate the layout of version 1
_OPTIONAL_NAMES = ("nominal_effectiveness",)  # weights that a file omits while they are zero
MAX_BYTES = 1 << 24
_RELATIVE_TOLERANCE = 1e-3  # lets a vehicle's value be typed with fewer digits


def serialize_weights(controller: Controller) -> dict[str, Any]:
    """Return a copy of the weights as lists, as a weights file and a snapshot store them."""
    return {
        name: view.tolist()
        for name, view in controller.get_weights().items()
        if name not in _OPTIONAL_NAMES or view.any()
    }


def describe_weights(controller: Controller) -> dict[str, Any]:
    """Return the content of a weights file: a copy of the weights, the profile and the vehicle."""
    values, spec = controller.values, get_vehicle_spec(controller.KIND)
    unused_names = controller.PARAMETERS.list_unused_names(values)
    vehicle_values = {
        name: value
        for name, value in values.items()
        if name.startswith(spec.vehicle_parameter_prefix)
        and name not in unused_names
        and (name in spec.implied_parameters or not isinstance(value, str))
    }
    profile = values.get("profile", "default")
    return {
        "format": FORMAT_NAME,
        "version": FORMAT_VERSION,
        "made_for": {"kind": controller.KIND, "profile": profile, **vehicle_values},
        "weights": serialize_weights(controller),
    }


def write_weights(content: dict[str, Any], path: Path) -> None:
    """Write `describe_weights()` with its checksum, atomically. Raises `FileError`."""
    path = parse_path(path)
    text = json.dumps(content | {"sha256": _compute_checksum(content)}, indent=1)
    try:
        with replace_atomically(path, follow_symlinks=False) as temporary_path:
            temporary_path.write_text(text, encoding="utf-8")
    except FileError as error:
        raise WeightsError(str(error)) from None


def read_weights(controller: Controller, path: Path) -> dict[str, Any]:
    """Return the weights in a file. Raises `WeightsError` unless they fit `controller`."""
    try:
        data = read_file(path, MAX_BYTES)
    except FileError as error:
        raise WeightsError(str(error)) from None
    try:
        content = json.loads(data)
        if content["format"] != FORMAT_NAME:
            raise WeightsError("not a weights file")
        if content["version"] > FORMAT_VERSION:
            raise WeightsError(
                f"format version {content['version']} needs a newer irl_control; this one reads "
                f"up to version {FORMAT_VERSION}"
            )
        if content.pop("sha256") != _compute_checksum(content):
            raise WeightsError("damaged: the checksum does not match")
        made_for = get_vehicle_spec(controller.KIND).implied_parameters | content["made_for"]
        for name, value in describe_weights(controller)["made_for"].items():
            if name not in made_for:
                raise WeightsError(f"made for a vehicle without {name}, but here it is {value}")
            if not _is_close(saved_value := made_for[name], value):
                raise WeightsError(f"made for {name} = {saved_value}, but here it is {value}")
        for name in controller.PARAMETERS.list_unused_names(controller.values):
            # Its signs define those of the commands, so the weights do not hold without it.
            if name in made_for and controller.PARAMETERS[name].alternative:
                raise WeightsError(f"made for {name} = {made_for[name]}, but here it is unset")
        trial = copy.copy(controller)
        trial.record = controller.record.copy()
        trial.load_weights(content["weights"])
    except WeightsError as error:
        raise WeightsError(f"{path}: {error}") from None
    except UnicodeDecodeError:
        raise WeightsError(f"{path}: not a weights file, or not UTF-8; save it as UTF-8") from None
    except (
        ValueError,
        KeyError,
        TypeError,
        AttributeError,
        OverflowError,
        RecursionError,
    ) as error:
        raise WeightsError(f"{path}: damaged, or not a weights file ({error})") from None
    return content["weights"]


def _is_close(saved_value: Any, value: Any) -> bool:
    if isinstance(value, str):
        return saved_value == value
    return np.allclose(saved_value, value, rtol=_RELATIVE_TOLERANCE)


def _compute_checksum(content: dict[str, Any]) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()
