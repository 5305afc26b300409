"""Records and loads the golden traces: each law's commands for a fixed sequence of inputs.

In test/, `../run python -m support.golden_traces NAME...` records those traces again. Do that only
in a commit that changes those laws on purpose, and give the reason in its message.
"""

import json
import math
import sys

import numpy as np

from irl_control.control.kinds import get_controller_class
from irl_control.formats.trace import apply_event
from irl_control.plants.kinds import plant_class
from irl_control.signals import (
    AircraftMeasurement,
    AircraftReference,
    BalancerMeasurement,
    BalancerReference,
)
from support.paths import DATA_DIRECTORY

TRACE_DIRECTORY = DATA_DIRECTORY / "golden_traces"
LAW_NAMES = {"uav": ("irl", "pid", "indi"), "wip": ("sorcmac", "pid", "lqr")}
TRACE_NAMES = [
    f"{kind}_{law}_{profile}"
    for kind, laws in LAW_NAMES.items()
    for law in laws
    for profile in ("default", "paper")
]
STEP_COUNT = 1600
SNAPSHOT_STEP = 800
INVALID_IMU_STEPS = range(500, 503)  # shorter than `failsafe.sensor_timeout`
MISSING_SETPOINT_STEPS = range(1000, 1060)
STALE_IMU_STEPS = range(1480, 1560)
EVENTS = {
    300: {"event": "parameters", "parameters": {"learning.rate": 2.0}},
    600: {"event": "parameters", "parameters": {"generator.waveform": "doublet"}},
    1100: {"event": "reset_weights"},
    1200: {"event": "reset"},
    1400: {"event": "emergency_stop", "stopped": True},
    1404: {"event": "emergency_stop", "stopped": False},
}
# Setpoint changes and a fault within the 1.6 s that `STEP_COUNT` lasts at the paper's 1 kHz.
SCENARIO_EVENTS = {
    "uav": [
        (0.1, {"setpoint_deg": [25.0, 6.0, 10.0]}),
        (0.9, {"setpoint_deg": [-15.0, 2.0, 0.0], "fault.effectiveness": [0.6, 0.8, 1.0]}),
    ],
    "wip": [
        (0.5, {"setpoint.speed": 0.4, "setpoint.turn_rate": 0.5}),
        (3.0, {"setpoint.speed": -0.2, "push": 0.3}),
    ],
}


def step_controller(controller, index, row):
    """Apply the event of step `index`, and return the command and the status for `row`."""
    if index in EVENTS:
        apply_event(controller, EVENTS[index])
    x = row.tolist()
    if controller.KIND == "uav":
        measurement = AircraftMeasurement(x[:4], x[4:7], x[7], x[8:11], x[11])
        setpoint = AircraftReference(*x[12:15])
    else:
        # A trace may predate the accelerometer and the wheel age, which precede the setpoint.
        optional_fields = (x[11:14], x[14]) if x[11:-3] else ()
        measurement = BalancerMeasurement(x[:4], x[4:7], x[7:9], x[9:11], *optional_fields)
        setpoint = BalancerReference(*x[-3:-1])
    return controller.step(measurement, setpoint, x[-1]), controller.status


def load_trace(name):
    """Return the `parameters`, `inputs`, `commands`, `statuses` and `snapshot` of a trace."""
    with np.load(TRACE_DIRECTORY / f"{name}.npz") as file:
        return {**file, **json.loads(file["metadata"].tobytes())}


def record_trace(name):
    """Close the loop on the built-in plant. Only the inputs are stored, not the plant."""
    kind, law, profile = name.split("_")
    plant_type = plant_class(kind)
    vehicle = plant_type.load_vehicle({"uav": "aerosonde", "wip": "upkie"}[kind])
    scenario = plant_type.load_scenario(profile)
    scenario = type(scenario)(scenario.table, scenario.conditions, tuple(SCENARIO_EVENTS[kind]))
    plant = plant_type(vehicle, scenario, 1)
    parameters = plant_type.get_controller_parameters(vehicle, scenario)
    controller = get_controller_class(kind)(parameters | {"controller": law, "profile": profile})
    metadata = {"parameters": dict(controller.values)}
    inputs, commands, statuses = [], [], []
    for index in range(STEP_COUNT):
        if index == SNAPSHOT_STEP:
            metadata["snapshot"] = {
                "parameters": dict(controller.values),
                "state": controller.get_state(),
            }
        measurement, setpoint = np.hstack(plant.sense()), np.array(plant.get_setpoint())
        if index in INVALID_IMU_STEPS or index in STALE_IMU_STEPS:
            measurement[:7] = math.nan
        if index in MISSING_SETPOINT_STEPS:
            setpoint[:] = math.nan
        inputs.append(np.hstack([measurement, setpoint, 1.0 / plant.rate]).astype(np.float32))
        command, status = step_controller(controller, index, inputs[-1])
        commands.append(command)
        statuses.append(status)
        plant.step(command)
    np.savez_compressed(
        TRACE_DIRECTORY / f"{name}.npz",
        inputs=inputs,
        commands=commands,
        statuses=statuses,
        metadata=np.frombuffer(json.dumps(metadata).encode(), np.uint8),
    )


if __name__ == "__main__":
    for trace_name in sys.argv[1:]:
        record_trace(trace_name)
