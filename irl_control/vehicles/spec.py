"""`VehicleSpec`: all that differs between two kinds of vehicle.

A field that ends in `_path` is a "module:name" import path, so that a specification imports
neither numba nor ROS. docs/extending.md describes what each path must name.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from irl_control.configuration.parameters import Parameter, Values
from irl_control.paths import get_share_directory
from irl_control.vehicles.channels import Channel

# The first trace columns of every measurement, which starts with the IMU's sample.
ORIENTATION_COLUMNS = ("orientation_w", "orientation_x", "orientation_y", "orientation_z")
RATE_COLUMNS = ("rate_x", "rate_y", "rate_z")
# The accelerometer's columns, for a measurement that has one.
SPECIFIC_FORCE_COLUMNS = ("specific_force_x", "specific_force_y", "specific_force_z")


@dataclass(frozen=True, kw_only=True)
class SetpointAxis:
    """One element of a setpoint. In the other frame convention it is `sign` × value + `offset`."""

    column: str  # in the trace
    sign: float = 1.0
    offset: float = 0.0  # rad; an axis with an offset is an angle that wraps
    is_held: bool = False  # keeps its value when the setpoint goes stale; the others become 0


@dataclass(frozen=True, kw_only=True)
class HardwareNodeSpec:
    """A node that runs between the controller and real drivers."""

    executable: str
    node_path: str
    shared_parameter_names: tuple[str, ...] = ()  # the controller's, which must have its values
    parameters: tuple[Parameter, ...] = ()
    controller_overrides: Values = field(default_factory=dict)  # values that the node requires
    message_package: str = ""  # an interface package that the user must build
    message_source: str = ""  # where that package is published


@dataclass(frozen=True, kw_only=True)
class VehicleSpec:
    """A kind of vehicle, such as "uav". Pass it to `register_vehicle`."""

    kind: str
    title: str  # such as "aircraft", for messages and reports

    # Signals and their trace columns. `create_measurement` takes one value for each column.
    create_measurement: Callable[[Sequence[float]], Any]
    setpoint_type: Any
    command_type: Any
    measurement_columns: tuple[str, ...]
    setpoint_axes: tuple[SetpointAxis, ...]
    command_columns: tuple[str, ...]
    native_frames: str  # the value of the parameter `frames` that needs no conversion
    accepts_raw_imu: bool = False  # without an orientation, the controller uses the accelerometer

    # Parameters
    default_vehicle: str
    # By backend, for those whose plant class loads its own models in place of vehicle files.
    default_models: Mapping[str, str] = field(default_factory=dict)
    vehicle_file_backends: tuple[str, ...] = ()  # those of them that load vehicle files as well
    config_directory: Path | None = None  # has vehicles/KIND and scenarios/KIND; None is config/
    parameter_file_name: str = ""  # the default of `params_file`, in `config_directory`
    vehicle_parameter_prefix: str  # of the controller's parameters that describe the vehicle
    limit_parameter: str  # the bound of each command; it may be lower than the vehicle's
    other_limit_parameters: tuple[str, ...] = ()  # replace it for other kinds of command
    # The values that hold for a vehicle, a bag or a weights file that omits these parameters.
    implied_parameters: Values = field(default_factory=dict)
    limit_vehicle_key: str = ""  # a vehicle file for hardware must not leave this to its default
    dimension_parameters: tuple[str, ...] = ()  # equal values identify the same vehicle
    interface_parameters: tuple[Parameter, ...] = ()  # the simulator and the controller share them
    node_parameters: tuple[Parameter, ...] = ()  # only the controller node has them

    # Nodes
    controller_node: str  # the executable and the node's name
    sensor_role: str = ""  # `topics.<role>` is the sensor beside the IMU
    sensor_age_field: str = ""  # of the measurement; above 0 s while that sensor's sample is held
    adapters: Mapping[str, HardwareNodeSpec] = field(default_factory=dict)
    hardware_nodes: tuple[HardwareNodeSpec, ...] = ()  # run on hardware with any adapter or none

    # Reports
    state_channels: tuple[Channel, ...] = ()
    actuator_channels: tuple[Channel, ...] = ()
    format_score: Callable[[Mapping[str, Any]], str]  # takes the plant's `get_score()`

    # Implementations. An empty path means that the vehicle lacks that feature.
    controller_path: str
    plant_paths: dict[str, str]  # by backend; "builtin" is required
    node_path: str = ""
    topics_path: str = ""
    weight_catalog_path: str = ""
    analysis_path: str = ""
    doctor_path: str = ""
    benchmark_path: str = ""
    model_benchmark_paths: Mapping[str, str] = field(default_factory=dict)  # by backend

    @property
    def setpoint_columns(self) -> tuple[str, ...]:
        """Trace columns of the setpoint, in the order of `setpoint_type`."""
        return tuple(axis.column for axis in self.setpoint_axes)

    def get_config_directory(self) -> Path:
        """Return the directory with this kind's vehicles, scenarios and baseline gains."""
        return self.config_directory or get_share_directory() / "config"

    def get_baseline_directory(self, backend: str = "builtin") -> Path:
        """Return the directory with the baselines' gains for the vehicles of `backend`."""
        directory = self.get_config_directory() / "baselines" / self.kind
        return directory / backend if backend in self.default_models else directory

    def find_baseline_files(self, backend: str = "builtin") -> dict[str, Path]:
        """Return the files with the baselines' gains for the vehicles of `backend`, by stem."""
        paths = sorted(self.get_baseline_directory(backend).glob("*.yaml"))
        inherited = self.find_baseline_files() if backend in self.vehicle_file_backends else {}
        return inherited | {path.stem: path for path in paths}

    def create_missing_setpoint(self) -> Any:
        """Return the setpoint of NaN values that tells a controller that it has none."""
        return self.setpoint_type(*[math.nan] * len(self.setpoint_axes))

    def create_failsafe_setpoint(self, last_setpoint: Sequence[float]) -> Any:
        """Return the setpoint that a controller follows once `last_setpoint` is stale."""
        pairs = zip(self.setpoint_axes, last_setpoint)
        return self.setpoint_type(*(value if axis.is_held else 0.0 for axis, value in pairs))
