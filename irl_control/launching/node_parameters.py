"""The parameters of each node, including those of its controller or scenario. Needs no ROS."""

import math
from collections.abc import Mapping
from typing import Any

from irl_control.configuration.parameters import Parameter, ParameterTable, Values
from irl_control.control.kinds import get_controller_class
from irl_control.control.user_law import declare_law_options
from irl_control.errors import ParameterError
from irl_control.launching.vehicle_parameters import check_plausibility, load_vehicle_defaults
from irl_control.paths import expand_path
from irl_control.plants.kinds import plant_class
from irl_control.plants.scenario import Scenario
from irl_control.vehicles.declarations import declare_static, declare_topic
from irl_control.vehicles.registry import get_vehicle_spec, get_vehicle_specs


def declare_kind() -> Parameter:
    """Return the parameter `kind`, whose choices are the registered kinds."""
    kinds = tuple(get_vehicle_specs())
    return declare_static("kind", kinds[0], "The kind of vehicle.", choices=kinds)


def declare_backend(kind: str, *other_choices: str) -> Parameter:
    """Return the parameter `backend`, whose default is the first backend of `kind`."""
    backends = (*get_vehicle_spec(kind).plant_paths, *other_choices)
    return declare_static(
        "backend", backends[0], "The simulator that integrates the motion.", choices=backends
    )


def list_interface_parameters(kind: str) -> tuple[Parameter, ...]:
    """Return the parameters that a controller and the simulator must have equal values for."""
    common_parameters = (
        declare_static(
            "vehicle",
            get_vehicle_spec(kind).default_vehicle,
            "A shipped vehicle or a vehicle file. It supplies the defaults of `airframe.*` or "
            "`robot.*`, and the baselines' tuned gains. The default applies only in a simulation. "
            "For the simulator's `jsbsim` backend, a JSBSim model; for `mujoco`, also a URDF.",
            is_path=True,
        ),
        declare_static(
            "frames",
            "ros",
            "Frames of the IMU and the setpoint: FLU/ENU (ros) or FRD/NED (aerospace).",
            choices=("ros", "aerospace"),
        ),
        declare_static(
            "lockstep",
            False,
            "Wait for all samples of a stamp, and for its command. Simulation launches set it.",
        ),
        declare_static(
            "wait_for_recorder",
            False,
            "Start only once the recorder has subscribed. Simulation launches that record set it.",
        ),
        declare_static(
            "imu.mounting",
            [0.0, 0.0, 0.0],
            "Roll, pitch and yaw of the IMU's axes in the body, in `frames`.",
            unit="rad",
            range=(-math.tau, math.tau),
        ),
        declare_topic("imu", "imu/data"),
        declare_topic("commands", "actuator_commands"),
    )
    return (*common_parameters, *get_vehicle_spec(kind).interface_parameters)


_SENSOR_SOURCES = ("auto", "simulation", "hardware")
_CONTROLLER_NODE_PARAMETERS = (
    declare_static(
        "autostart", False, "Configure and activate at start. Simulation launches set it."
    ),
    declare_static(
        "realtime_priority",
        40,
        "SCHED_FIFO priority, if the user's limits permit it; the watchdog uses this value plus 1. "
        "With 0, or in lockstep, the default scheduler is used.",
        range=(0, 98),
    ),
    declare_static(
        "sensor_source",
        "auto",
        "The source whose samples the controller accepts. A launch sets it. With auto, simulated "
        "samples are accepted until the first hardware sample arrives.",
        choices=_SENSOR_SOURCES,
    ),
    declare_static("weights.initial", "", "A weights file to start from.", is_path=True),
    Parameter("weights.file", "", "The file that the save and load services use.", is_path=True),
    declare_topic("emergency_stop", "emergency_stop"),
)

_SIMULATOR_PARAMETERS = (
    declare_static("scenario", "default", "A shipped scenario or a scenario file.", is_path=True),
    declare_static("gui", False, "Open Gazebo's window, which follows the vehicle."),
    declare_static("seed", 0, "Seed of the noise and turbulence.", range=(0, 2**32 - 1)),
    Parameter(
        "real_time_factor",
        1.0,
        "Simulated seconds per wall-clock second. 0 is as fast as possible, and needs lockstep.",
        range=(0.0, 1000.0),
    ),
    declare_static("summary_file", "", "A file for the summary, as JSON.", is_path=True),
)

RECORDER_TABLE = ParameterTable(
    declare_static(
        "bag",
        "",
        "A new or empty directory. By default, one under $ROS_HOME/irl_control/bags.",
        is_path=True,
    ),
    declare_static(
        "topics",
        [
            *("imu/data", "diff_pressure", "joint_states", "attitude_setpoint", "cmd_vel"),
            *("actuator_commands", "odom", "emergency_stop", "/diagnostics"),
        ],
        "Topics to record, in addition to the controller's and the simulator's own. A launch adds "
        "the values of `topics.*`, for any kind of vehicle.",
    ),
    declare_static(
        "sim_time", False, "Log messages at the IMU's time instead of the wall clock's."
    ),
    declare_static(
        "sensor_source",
        "auto",
        "With hardware, simulated messages are not recorded. With simulation, the bag begins with "
        "the first simulated sample. A launch sets it.",
        choices=_SENSOR_SOURCES,
    ),
)


def create_controller_table(kind: str, overrides: Mapping[str, Any] = {}) -> ParameterTable:
    """Return a controller node's parameters, with the options of a user's law in `overrides`."""
    table = ParameterTable(
        *get_controller_class(kind).PARAMETERS,
        *list_interface_parameters(kind),
        *_CONTROLLER_NODE_PARAMETERS,
        *get_vehicle_spec(kind).node_parameters,
        check_live=plant_class(kind).check_live_parameters,
    )
    return table.extend(*declare_law_options(table, overrides))


def create_simulator_table(kind: str) -> ParameterTable:
    """Return the simulator node's parameters, which include the scenario's conditions."""
    return ParameterTable(
        declare_kind(),
        declare_backend(kind),
        *_SIMULATOR_PARAMETERS,
        *list_interface_parameters(kind),
        *plant_class(kind).CONDITIONS,
    )


def select_controller_parameters(kind: str, values: Values) -> Values:
    """Return those of a controller node's `values` that its `Controller` takes."""
    node_table = create_controller_table(kind)
    controller_table = get_controller_class(kind).PARAMETERS
    return {
        name: value
        for name, value in values.items()
        if name in controller_table or name not in node_table
    }


def resolve_controller(kind: str, overrides: Mapping[str, Any]) -> Values:
    """Return every parameter of a controller node: the overrides, over the vehicle's values."""
    table = create_controller_table(kind, overrides)
    valid_overrides = table.validate(overrides)
    vehicle, defaults = load_vehicle_defaults(kind, valid_overrides)
    values = table.resolve(table.apply_overrides(defaults, valid_overrides))
    check_plausibility(kind, vehicle, values)
    return values


def resolve_simulator(overrides: Mapping[str, Any]) -> Values:
    """Return every parameter of the simulator: the overrides, over the scenario's conditions."""
    kind_parameter = declare_kind()
    kind = str(kind_parameter.validate(overrides.get("kind", kind_parameter.default)))
    table = create_simulator_table(kind)
    valid_overrides = table.validate(overrides)
    scenario = plant_class(kind).load_scenario(
        valid_overrides.get("scenario", table["scenario"].default)
    )
    spec, backend = get_vehicle_spec(kind), valid_overrides.get("backend", "")
    if backend in spec.default_models:
        valid_overrides.setdefault("vehicle", spec.default_models[backend])
    if backend not in spec.default_models or backend in spec.vehicle_file_backends:
        plant = plant_class(kind, backend)
        vehicle = plant.load_vehicle(valid_overrides.get("vehicle", table["vehicle"].default))
        scenario = scenario.with_defaults(plant.get_default_conditions(vehicle))
    values = table.resolve(scenario.conditions | valid_overrides)
    check_real_time_factor(values)
    if values["summary_file"]:
        path = expand_path(values["summary_file"], "summary_file")
        if path.is_dir() or not path.parent.is_dir():
            raise ParameterError(f"summary_file '{path}' must be a file in an existing directory")
        values["summary_file"] = str(path)
    return values


def check_real_time_factor(values: Values) -> None:
    """Raise `ParameterError` if the simulator has `real_time_factor` 0 without `lockstep`."""
    if not values["lockstep"] and not values["real_time_factor"]:
        raise ParameterError(
            "real_time_factor 0 needs lockstep: true; a free run follows the wall clock"
        )


def load_simulator_scenario(values: Values) -> Scenario:
    """Return the simulator's scenario, with its conditions overridden by `values`."""
    plant = plant_class(values["kind"])
    return plant.load_scenario(values["scenario"]).with_conditions(plant.CONDITIONS.select(values))


def remove_rclpy_parameters(values: Mapping[str, Any]) -> Values:
    """Return `values` without the parameters that rclpy declares for every node."""
    prefixes = ("use_sim_time", "start_type_description_service", "qos_overrides.")
    return {name: value for name, value in values.items() if not name.startswith(prefixes)}
