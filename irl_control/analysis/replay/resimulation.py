"""Reruns the scenario of a simulated bag in closed loop, on the built-in plant if it can."""

import math
from array import array
from bisect import bisect_right
from collections import deque
from contextlib import closing
from typing import Any, NamedTuple

import numpy as np

from irl_control.analysis.importing.changes import list_controller_changes, list_scenario_changes
from irl_control.analysis.replay.open_loop import migrate_events
from irl_control.analysis.replay.options import ReplayOptions
from irl_control.analysis.replay.snapshot import apply_recorded_event, create_initial_controller
from irl_control.analysis.replay.weights import WeightsContent, copy_weights
from irl_control.analysis.run import Run, Signals
from irl_control.configuration.parameters import Values
from irl_control.control.controller import Controller
from irl_control.errors import BagError, ParameterError
from irl_control.formats.bag.reader import create_progress_bar
from irl_control.formats.cdr import NANOSECONDS_PER_SECOND
from irl_control.formats.trace import STEP_COLUMNS, Event, list_trace_columns, list_weight_names
from irl_control.launching.simulated_stamps import SensorStampTracker, compute_sample_stamp
from irl_control.plants.closed_loop import iterate_closed_loop
from irl_control.plants.kinds import create_plant, plant_class
from irl_control.plants.scenario import Scenario
from irl_control.plants.scenario_plant import ScenarioPlant
from irl_control.vehicles.registry import get_vehicle_spec

WEIGHTS_PERIOD, TRUTH_PERIOD = 0.5, 0.1  # s
SETPOINT_TIMEOUT = 0.1  # s; in a longer gap of the recording, the scenario's setpoint is used
STAMP_TOLERANCE = 1e-7  # s; covers the rounding of a stamp in seconds


class Rerun(NamedTuple):
    """The result of `rerun_scenario`."""

    run: Run
    score: dict[str, Any]  # the plant's, with "lost" and "duration_s"
    weights: WeightsContent


def select_backend(run: Run) -> str:
    """Return the recorded backend if only that has the vehicle's model, or else "builtin"."""
    backend = str(run.simulation.get("backend"))
    return backend if backend in get_vehicle_spec(run.kind).default_models else "builtin"


def create_recorded_plant(run: Run) -> ScenarioPlant:
    """Return the recorded vehicle at the start of the recorded scenario, or raise `BagError`."""
    if not run.simulation:
        raise BagError(f"{run.path} is not of a simulation, so there is no plant to rerun")
    backend = select_backend(run)
    plant_type = plant_class(run.kind, backend)
    try:
        recorded_scenario, table = run.simulation["scenario"], plant_type.CONDITIONS
        events = tuple(
            (float(time), table.validate(table.select(changes)))
            for time, changes in recorded_scenario["events"]
        )
        conditions = table.resolve(table.select(recorded_scenario["conditions"]))
        vehicle = plant_type.restore_vehicle(run.simulation["vehicle"])
        scenario = Scenario(table, conditions, events)
        return create_plant(run.kind, backend, vehicle, scenario, int(run.simulation["seed"]))
    except (ParameterError, AttributeError, KeyError, TypeError, ValueError) as error:
        raise BagError(f"{run.path}: this release cannot rebuild the simulation: {error}") from None


def load_vehicle_parameters(run: Run, vehicle_name: str | None) -> Values:
    """Return the controller's parameters that describe the vehicle, for a bag with no snapshot."""
    if vehicle_name:
        plant_type = plant_class(run.kind)
        return plant_type.get_controller_parameters(plant_type.load_vehicle(vehicle_name))
    if run.simulation and not run.snapshots:
        with closing(create_recorded_plant(run)) as plant:
            return plant.get_controller_parameters(plant.vehicle, plant.scenario)
    return {}


class RecordedInputAdapter:
    """Steps a controller as its node did: with the recorded events, setpoints, frames and dt."""

    def __init__(
        self, run: Run, plant: ScenarioPlant, controller: Controller, changes: Values
    ) -> None:
        self._plant, self._controller, self._changes = plant, controller, changes
        self._spec = get_vehicle_spec(run.kind)
        self._vehicle, self._parameters = run.vehicle, run.parameters
        self._frames = run.vehicle.create_frame_converter(run.parameters)
        sample_rows, stamps = run.find_sample_rows(), run.compute_stamps()
        row_steps = np.round(stamps * plant.rate)  # the plant's step at each row of the run
        # If the recording ended early in a fall, the rerun still covers the whole scenario.
        scenario_steps = plant.conditions["duration"] * plant.rate
        self.step_count: int = round(max(scenario_steps, row_steps[sample_rows].max() + 1))

        sample_rows = sample_rows[np.argsort(stamps[sample_rows], kind="stable")]
        self._setpoint_times: list[float] = stamps[sample_rows].tolist()
        absent_column = np.full(len(run.time), np.nan)
        columns = [run.signals.get(name, absent_column) for name in self._spec.setpoint_columns]
        self._setpoints = np.array([column[sample_rows] for column in columns])
        self._takeover_time = run.takeover_time + stamps[0]
        self._first_dt = float(run.signals["dt"][0]) if run.has_trace else 1.0 / plant.rate
        self._sensor_stamps = SensorStampTracker(self._spec)
        self.stamps = array("q")  # ns, of each step so far
        self.events = [
            event | {"row": int(row_steps[event["row"]]), "time": stamps[event["row"]]}
            for event in _list_events_after_first_snapshot(run)
            if event["row"] < len(run.time)
        ]
        self._pending_events = deque(self.events)
        self.notes: list[str] = []
        self.inputs: tuple[float, ...] = ()  # the last measurement and setpoint, as trace columns

    def step(self, measurement: Any, reference: Any, dt: float) -> Any:
        """Return the command. The recorded values replace `reference` and `dt` where they exist."""
        stamp = compute_sample_stamp(self._plant)
        # The node derives dt from stamps in whole nanoseconds.
        dt = (stamp - self.stamps[-1]) / NANOSECONDS_PER_SECOND if self.stamps else self._first_dt
        self.stamps.append(stamp)
        time = stamp / NANOSECONDS_PER_SECOND + STAMP_TOLERANCE
        while self._pending_events and self._pending_events[0]["time"] <= time:
            event = self._pending_events.popleft()
            apply_recorded_event(self._controller, event, self._changes, self.notes)
        setpoint, row = reference, bisect_right(self._setpoint_times, time) - 1
        if row >= 0 and time - self._setpoint_times[row] <= SETPOINT_TIMEOUT:
            setpoint = self._spec.setpoint_type(*self._setpoints[:, row].tolist())
        if time >= self._takeover_time:  # the plant scores against the user's setpoint
            failsafe_setpoint = self._spec.create_failsafe_setpoint(reference)
            is_finite = math.isfinite(sum(setpoint))
            self._plant.override_setpoint(setpoint if is_finite else failsafe_setpoint)
        measurement = self._vehicle.convert_as_node(measurement, self._frames, self._parameters)
        if age_field := self._spec.sensor_age_field:
            age = self._sensor_stamps.update_age(stamp, measurement) / NANOSECONDS_PER_SECOND
            measurement = measurement._replace(**{age_field: age})
        self.inputs = (*_flatten_measurement(measurement), *setpoint)
        return self._controller.step(measurement, setpoint, dt)


def rerun_scenario(run: Run, name: str, options: ReplayOptions) -> Rerun:
    """Simulate the recorded scenario with the recorded setpoints and events, as the run `name`."""
    with closing(create_recorded_plant(run)) as plant:
        notes: list[str] = []
        controller = create_initial_controller(run, options, notes)
        controller.clear_state()  # the plant starts at time 0, even if the recording began later
        parameters = run.parameters | controller.values
        adapter = RecordedInputAdapter(run, plant, controller, options.changes)
        trace, weight_rows, truth_rows = array("d"), [], []
        weights, weights_step = copy_weights(controller), options.weights_time * plant.rate
        weights_interval = math.ceil(WEIGHTS_PERIOD * plant.rate)
        truth_interval = math.ceil(TRUTH_PERIOD * plant.rate)
        with create_progress_bar(f"Simulating {name}", adapter.step_count, True) as bar:
            loop = iterate_closed_loop(plant, adapter, adapter.step_count)
            for step, (_, _, command) in enumerate(loop):
                trace.extend((step, controller.status, *adapter.inputs, *command))
                trace.frombytes(controller.record["signals"].tobytes())
                if step % weights_interval == 0:
                    views = controller.get_weights().values()
                    weight_rows.append(np.concatenate([[step / plant.rate], *map(np.ravel, views)]))
                    bar.update(step - bar.n)
                if step % truth_interval == 0:
                    truth_rows.append(_get_truth_row(plant))
                if step <= weights_step < step + 1:
                    weights = copy_weights(controller)
        truth_rows.append(_get_truth_row(plant))
        if weights_step >= plant.step_count:
            weights = copy_weights(controller)
        score = {"lost": plant.is_lost, "duration_s": plant.time, **plant.get_score()}

    signals = _split_trace(trace, controller)
    time = np.array(adapter.stamps) / NANOSECONDS_PER_SECOND
    simulation = run.simulation | {"backend": select_backend(run), "lockstep": True}
    changes = list_controller_changes(adapter.events, time)
    changes += list_scenario_changes(simulation, 0.0, time[-1])
    weight_names = list_weight_names(controller)
    new_run = Run(
        run.path,
        name,
        run.kind,
        {"time": time} | signals,
        weights=dict(zip(["time", *weight_names], np.array(weight_rows).T)) if weight_names else {},
        truth={key: np.array([row[key] for row in truth_rows]) for key in truth_rows[0]},
        parameters=parameters,
        changes=sorted(changes),
        events=adapter.events,
        simulation=simulation,
        notes=list(dict.fromkeys(notes + adapter.notes)),
    )
    return Rerun(new_run, score, weights)


def _split_trace(trace: array, controller: Controller) -> Signals:
    names = ("step", "status", *list_trace_columns(controller)[len(STEP_COLUMNS) :])
    return dict(zip(names, np.frombuffer(trace).reshape(-1, len(names)).T))


def _list_events_after_first_snapshot(run: Run) -> list[Event]:
    events = migrate_events(run)
    names = [event["event"] for event in events]
    return events[names.index("snapshot") + 1 :] if "snapshot" in names else events


def _get_truth_row(plant: ScenarioPlant) -> dict[str, float]:
    return {"time": plant.time, "lost": float(plant.is_lost)} | plant.get_truth()


def _flatten_measurement(measurement: tuple[Any, ...]) -> list[float]:
    return [x for field in measurement for x in (field if isinstance(field, tuple) else (field,))]
