"""The trace and the events of a run: the node publishes them, and the replay reads them.

`~/trace` (std_msgs/Float64MultiArray) carries one row for each step. `layout.dim[0].size` is the
number of rows and `layout.dim[1].label` the column names, joined by commas.

`~/events` (std_msgs/String) carries one JSON object for each external change. Its `step`
is the first step that ran with the change, and `sequence` counts the node's events.
"""

import inspect
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from irl_control.control.controller import Controller
from irl_control.control.weight_catalogs.catalog import NamedValues, get_weight_catalog
from irl_control.formats.weights_file import serialize_weights
from irl_control.jit import compute_source_digest
from irl_control.vehicles.aircraft import APPLIED_SURFACE_COLUMNS
from irl_control.vehicles.registry import get_vehicle_spec
from irl_control.vehicles.spec import SPECIFIC_FORCE_COLUMNS

FORMAT_VERSION = 4

STEP_COLUMNS = (
    "step",
    "stamp_sec",  # of the IMU sample and of the command computed from it
    "stamp_nanosec",
    "dt",  # s, as passed to the controller
    "arrival",  # s on a monotonic wall clock, for jitter
    "status",
)
# A reader takes these as NaN where they are absent: in an aircraft's trace of format 1, and in a
# balancer's of formats 1 and 2. The applied surfaces came with format 4.
OPTIONAL_COLUMNS = (*SPECIFIC_FORCE_COLUMNS, "landed", "wheel_sample_age", *APPLIED_SURFACE_COLUMNS)

Event = dict[str, Any]


def list_trace_columns(controller: Controller) -> tuple[str, ...]:
    """Return the names of a trace row's values."""
    spec = get_vehicle_spec(controller.KIND)
    inputs = spec.measurement_columns + spec.setpoint_columns
    return STEP_COLUMNS + inputs + spec.command_columns + tuple(controller.get_signals())


def list_weight_names(controller: Controller) -> list[str]:
    """Return the key of each weight in ~/weights, in the order of the flattened `get_weights()`."""
    names = get_weight_catalog(controller.KIND).names
    keys = (
        f"{name}[{','.join(map(str, index))}]" if view.size > 1 else name
        for name, view in controller.get_weights().items()
        for index in np.ndindex(view.shape)
    )
    return [names.get(key, key) for key in keys]


def create_weights_reader(controller: Controller) -> Callable[[], NamedValues]:
    """Return a function that returns the present content of ~/weights."""
    names, catalog = list_weight_names(controller), get_weight_catalog(controller.KIND)

    def read_weights() -> NamedValues:
        views = controller.get_weights().values()
        weights = [weight for view in views for weight in view.ravel().tolist()]
        return catalog.name_values(dict(zip(names, weights)), controller.get_signals())

    return read_weights


def assemble_weights(elements: Mapping[str, float]) -> dict[str, np.ndarray]:
    """Return the arrays of `elements`, which are by index key (see `WeightCatalog`).

    Raises `ValueError` if an array lacks an element.
    """
    arrays: dict[str, dict[tuple[int, ...], float]] = {}
    for key, value in elements.items():
        name, _, index = key.removesuffix("]").partition("[")
        arrays.setdefault(name, {})[tuple(map(int, (index or "0").split(",")))] = value
    return {
        name: np.reshape([values[index] for index in sorted(values)], np.add(max(values), 1))
        for name, values in arrays.items()
    }


def compute_law_version(controller_class: type[Controller]) -> str:
    """Return a hash of the controller's source: an exact replay needs the same code."""
    return compute_source_digest(Path(inspect.getfile(controller_class)))


def create_snapshot(controller: Controller) -> Event:
    """Return the event from which a replay can start.

    The node adds `node`, its own parameters, and sends one when it activates and whenever a
    new reader subscribes to the trace.
    """
    return {
        "event": "snapshot",
        "format": FORMAT_VERSION,
        "kind": controller.KIND,
        "law": compute_law_version(type(controller)),
        "parameters": controller.values,
        "weights": serialize_weights(controller),
        "state": controller.get_state(),
    }


def apply_event(controller: Controller, event: Event) -> None:
    """Apply the change that `event` describes. The node and the replay both call this."""
    match event["event"]:
        case "parameters":  # may also name parameters of the node itself
            controller.set_parameters(controller.PARAMETERS.select(event["parameters"]))
        case "reset":
            controller.reset()
        case "clear_state":
            controller.clear_state()
        case "reset_weights":
            controller.reset_weights()
        case "load_weights":
            controller.load_weights(event["weights"])
        case "emergency_stop":
            controller.set_emergency_stop(event["stopped"])
        case "input_fault":
            controller.set_input_fault(event["status"])
        case "pilot_override":
            controller.set_pilot_override(event["active"])
        case "estimator_reset":
            controller.handle_estimator_reset()
