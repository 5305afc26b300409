"""Restores the controller of a snapshot in any later release, optionally with other settings."""

import math
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np

from irl_control.analysis.replay.options import ReplayOptions, create_user_law_error
from irl_control.analysis.run import Run
from irl_control.configuration.parameters import ParameterTable, Values, is_import_path
from irl_control.control.controller import Controller
from irl_control.control.kinds import get_controller_class
from irl_control.control.renamed_fields import migrate_state
from irl_control.control.user_law import declare_law_options
from irl_control.control.weight_catalogs.catalog import get_weight_catalog
from irl_control.errors import BagError, ParameterError, WeightsError
from irl_control.formats.trace import (
    FORMAT_VERSION,
    Event,
    apply_event,
    assemble_weights,
    compute_law_version,
)
from irl_control.vehicles.registry import get_vehicle_spec

LAW_VERSION_MISMATCH = "Another version of the control law made this bag"
MAX_LISTED_FIELDS = 5
# Conditions that are set from outside, and so also hold for a controller with other settings.
_EXTERNAL_FIELDS = ("emergency_stop", "input_fault", "pilot_override")


def is_same_law_version(run: Run) -> bool | None:
    """Return whether the installed controller's source made the bag, or None if unknown."""
    version = compute_law_version(get_controller_class(run.kind))
    return all(each.get("law") == version for each in run.snapshots) if run.snapshots else None


def restore_controller(
    kind: str, snapshot: Event, changes: Values, notes: list[str], user_law: str = ""
) -> Controller:
    """Return the recorded controller with `changes`. What cannot be restored is added to `notes`.

    A user's law that the snapshot names is imported only if `changes["controller"]` or `user_law`
    names it too. Raises `BagError` if neither selects a law.
    """
    if snapshot["format"] > FORMAT_VERSION:
        raise BagError(
            f"the bag's format {snapshot['format']} needs a newer irl_control; this release reads "
            f"formats up to {FORMAT_VERSION}"
        )
    recorded_law = snapshot["parameters"].get("controller")
    if changes.get("controller") == recorded_law and is_import_path(recorded_law):
        user_law = recorded_law
    is_law_replaced = is_import_path(recorded_law) and recorded_law != user_law
    if is_law_replaced and "controller" not in changes:
        raise create_user_law_error(recorded_law)

    controller = _create_recorded_controller(kind, snapshot["parameters"], changes, user_law, notes)
    initial_weights = {name: view.copy() for name, view in controller.get_weights().items()}
    _restore_state(controller, snapshot, notes)
    if is_law_replaced:  # as after a live switch of `controller`
        controller.record["user_law"]["has_failed"] = False
        controller.configure({"controller": changes["controller"]})
    elif is_import_path(recorded_law) and snapshot["step"] > 0:
        notes.append(
            f"The snapshot of step {snapshot['step']} does not hold the Python state of "
            f"{recorded_law}, so that law starts from its initial state, and commands may differ."
        )
    changed = {
        name: value for name, value in changes.items() if value != controller.values.get(name)
    }
    if not changed and not is_law_replaced:
        return controller
    if snapshot["step"] > 0 and all(_is_live(controller, *item) for item in changed.items()):
        controller.set_parameters(changed)
        return controller
    return _restart_controller(controller, changes, user_law, initial_weights, notes)


def create_initial_controller(run: Run, options: ReplayOptions, notes: list[str]) -> Controller:
    """Return the controller of the run's first snapshot or, without one, of the options."""
    if run.snapshots:
        snapshot = run.snapshots[0]
        return restore_controller(run.kind, snapshot, options.changes, notes, options.user_law)
    controller_class = get_controller_class(run.kind)
    table = controller_class.PARAMETERS
    values = table.apply_overrides(options.vehicle_parameters, table.select(run.parameters))
    values = table.apply_overrides(values, options.changes)
    if options.user_law:
        values["controller"] = options.user_law
    required_names = table.list_required_names(values)
    if missing_names := [name for name in required_names if name not in values]:
        raise ParameterError(
            f"{run.path} does not record the controller's parameters. Give --vehicle NAME, or "
            f"--set each of {', '.join(missing_names)}"
        )
    source = "flight log has none of our" if run.autopilot else "bag records no"
    notes.append(f"The {source} parameters, so those that you did not give are the defaults.")
    return controller_class(values)


def apply_recorded_event(
    controller: Controller, event: Event, changes: Values, notes: list[str]
) -> None:
    """Apply `event`, except to the parameters in `changes`. A failure is added to `notes`."""
    if event["event"] == "parameters":
        values = {name: value for name, value in event["parameters"].items() if name not in changes}
        event = event | {"parameters": values}
    try:
        apply_event(controller, event)
    except (ParameterError, WeightsError, ValueError, TypeError) as error:
        notes.append(f"Skipped the {event['event']} event of step {event['step']}: {error}.")


def load_published_weights(controller: Controller, run: Run, time: float = math.inf) -> float:
    """Load the last message of ~/weights up to `time` (s), or the first, and return its time."""
    message_times = run.weights["time"]
    row = max(int(np.searchsorted(message_times, time, side="right")) - 1, 0)
    elements = {key: values[row] for key, values in run.weights.items() if key != "time"}
    try:
        weights = assemble_weights(get_weight_catalog(run.kind).index_values(elements))
        for name, view in controller.get_weights().items():
            if view.ndim == 0 and name in weights:  # a scalar's key has no index either
                weights[name] = weights[name].reshape(())
        controller.load_weights(weights)
    except (WeightsError, ValueError) as error:
        raise WeightsError(
            f"{run.path}: {LAW_VERSION_MISMATCH.lower()}, and its weights do not fit this one: "
            f"{error}"
        ) from None
    return float(message_times[row])


def _create_recorded_controller(
    kind: str, recorded: Values, changes: Values, user_law: str, notes: list[str]
) -> Controller:
    """Return a controller with the `recorded` parameters. It imports no class but `user_law`."""
    controller_class = get_controller_class(kind)
    table = controller_class.PARAMETERS
    recorded = get_vehicle_spec(kind).implied_parameters | recorded
    # The options of a user's law stay among the parameters while a built-in law is selected.
    law_selection = {"controller": user_law} if user_law else {}
    law_options = declare_law_options(table, recorded | law_selection)
    values = _select_valid_parameters(table.extend(*law_options), recorded, notes)
    required_names = table.list_required_names(values)
    values = {name: changes[name] for name in required_names if name in changes} | values
    if is_import_path(values.get("controller")):
        del values["controller"]
    if user_law:
        return _create_with_user_law(controller_class, values, user_law)
    try:
        return controller_class(table.select(values))
    except ParameterError as error:
        raise BagError(
            f"{LAW_VERSION_MISMATCH}, and this one cannot use its parameters: {error}"
        ) from None


def _create_with_user_law(
    controller_class: type[Controller], values: Values, user_law: str
) -> Controller:
    """Return a controller with `user_law` loaded, so that a recorded event can select it."""
    controller = controller_class(values | {"controller": user_law})
    controller.set_parameters({"controller": values.get("controller", user_law)})
    return controller


def _restart_controller(
    controller: Controller,
    changes: Values,
    user_law: str,
    initial_weights: Mapping[str, Any],
    notes: list[str],
) -> Controller:
    """Return a controller as if its node had been started with `changes`, with learned weights."""
    table, values = controller.PARAMETERS, controller.values
    # A value at its profile's default is omitted, so that it follows a change of `profile`.
    base_names = (*(parameter.name for parameter in table if parameter.required), "profile")
    base_values = {name: values[name] for name in base_names if name in values}
    defaults = table.resolve(base_values)
    overrides = {name: value for name, value in values.items() if value != defaults.get(name)}
    values = table.apply_overrides(base_values | overrides, changes)
    if user_law:
        values.setdefault("controller", defaults["controller"])
        restarted = _create_with_user_law(type(controller), values, user_law)
    else:
        restarted = type(controller)(values)
    weights = controller.get_weights()
    if any(not np.array_equal(view, initial_weights[name]) for name, view in weights.items()):
        _load_weights(restarted, weights, notes)
    for name in _EXTERNAL_FIELDS:
        if name in (controller.DTYPE.names or ()):
            restarted.record[name] = controller.record[name]
    return restarted


def _is_live(controller: Controller, name: str, value: Any) -> bool:
    """Return whether `set_parameters` can set this. It cannot import a law, or set its options."""
    table = controller.PARAMETERS
    return name in table and table[name].live and not is_import_path(value)


def _select_valid_parameters(table: ParameterTable, recorded: Values, notes: list[str]) -> Values:
    values = {}
    for name, value in recorded.items():
        with suppress(ParameterError):
            values[name] = table[name].validate(value)
    if invalid_names := sorted(recorded.keys() - values.keys()):
        notes.append(f"This release does not accept the recorded {', '.join(invalid_names)}.")
    known_names = {*recorded, *table.list_unused_names(values)}
    if new_names := [parameter.name for parameter in table if parameter.name not in known_names]:
        notes.append(f"The bag has no {', '.join(new_names)}, so the defaults are used.")
    return values


def _restore_state(controller: Controller, snapshot: Event, notes: list[str]) -> None:
    """Restore each recorded field that fits this release. The others keep their initial values."""
    recorded = migrate_state(snapshot["state"], controller.RENAMED_FIELDS)
    if any(name.startswith("weights.") and name not in recorded for name in controller.get_state()):
        _load_weights(controller, snapshot["weights"], notes)
    state, unused_names = controller.get_state(), set(recorded)
    for name in recorded.keys() & state.keys():
        with suppress(ValueError, TypeError, OverflowError):
            initial = np.asarray(state[name])
            state[name] = np.asarray(recorded[name], initial.dtype).reshape(initial.shape)
            unused_names.remove(name)
    controller.restore_state(state)
    if unused_names:
        names = ", ".join(sorted(unused_names)[:MAX_LISTED_FIELDS])
        notes.append(
            f"The recorded state does not fit this release in {names}, so the replay starts "
            "without those fields, and may differ."
        )


def _load_weights(controller: Controller, weights: Mapping[str, Any], notes: list[str]) -> None:
    try:
        controller.load_weights(weights)
    except (WeightsError, ValueError, TypeError):
        notes.append(
            "The recorded weights do not fit this controller, so it starts with its initial ones."
        )
