"""`VehicleAnalysis`: the base of the class that `VehicleSpec.analysis_path` names."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from irl_control.configuration.parameters import Parameter, ParameterTable, Values
from irl_control.control.status import SENSOR_STALE
from irl_control.errors import BagError
from irl_control.frames import FrameConverter
from irl_control.launching.node_parameters import list_interface_parameters
from irl_control.vehicles.channels import ATTITUDE, Channel
from irl_control.vehicles.registry import get_vehicle_specs
from irl_control.vehicles.spec import VehicleSpec

if TYPE_CHECKING:  # these modules import this one
    from irl_control.analysis.identification.result import Identification
    from irl_control.analysis.importing.roles import Role
    from irl_control.analysis.importing.topic_sampler import TopicSampler
    from irl_control.analysis.metrics.control_response import ControlAxis
    from irl_control.analysis.report.panels import Panel
    from irl_control.analysis.run import CommandedState, Run, Signals, Span
    from irl_control.analysis.vehicles.change_models import ChangeModel
    from irl_control.formats.bag.messages import Columns


class VehicleAnalysis:
    """What the analysis needs to know of a vehicle beyond its `VehicleSpec`.

    Every override is optional. This class itself serves a bag of unknown kind, and a vehicle with
    an empty `analysis_path`: the summary, the report and the replay of a bag with a trace need
    only the specification. Most of the methods are for bags that have no trace.
    """

    # The controller node's parameters that the overrides read. `--set` accepts them.
    PARAMETER_NAMES: ClassVar[tuple[str, ...]] = ()
    # The same, given as declarations, so that a recorded value is validated too.
    CONTROLLER_PARAMETERS: ClassVar[tuple[Parameter, ...]] = ()
    # Commands that `VehicleSpec.limit_parameter` does not bound. Each gets its own plot.
    AUXILIARY_COMMANDS: ClassVar[tuple[Channel, ...]] = ()
    # The controller's signals that `create_sensor_panels` plots.
    SENSOR_SIGNALS: ClassVar[tuple[str, ...]] = ()
    # For each angle whose RMS heads the report, the summary's key for it, in degrees.
    RMS_ANGLE_KEYS: ClassVar[Mapping[str, str]] = {}
    # The states that are the integral of a commanded rate.
    INTEGRATED_STATES: ClassVar[tuple[str, ...]] = ()
    # With one of these status bits, a trace repeats the state of an earlier step.
    HELD_SIGNAL_BITS: ClassVar[int] = SENSOR_STALE
    # How to tell from the learned values that the vehicle changed. None reports no changes.
    CHANGE_MODEL: ClassVar[ChangeModel | None] = None

    def __init__(self, spec: VehicleSpec | None) -> None:
        """`spec` is None for a bag of unknown kind, which is reported in FLU/ENU."""
        self.spec = spec
        interface_spec = spec or next(
            other for other in get_vehicle_specs().values() if other.native_frames == "ros"
        )
        self._interface_kind = interface_spec.kind
        # The node's declarations that are available without importing the controller.
        self.node_table = ParameterTable(
            *list_interface_parameters(interface_spec.kind), *interface_spec.node_parameters
        )
        self.defaults: Values = {parameter.name: parameter.default for parameter in self.node_table}
        # A role has the default name of its topic.
        self.imu_role: str = self.defaults["topics.imu"]
        self.command_role: str = self.defaults["topics.commands"]
        self.setpoint_role: str = self.defaults.get("topics.setpoint", "") if spec else ""

    def create_frame_converter(self, parameters: Values) -> FrameConverter:
        """Return the conversion between the topics' frames and the vehicle's."""
        values = self.defaults | parameters
        return FrameConverter(self._interface_kind, values["frames"], values["imu.mounting"])

    # Reading the standard topics

    def list_roles(self) -> list[Role]:
        """Return the vehicle's topics other than the IMU and the commands."""
        return []

    def is_command_topic(self, columns: Columns) -> bool:
        """Return whether a JointState topic of any name carries this vehicle's commands."""
        return False

    def list_evidence(self, commands: Columns, roles: Iterable[str]) -> list[bool]:
        """Return whether the commands, the sensors and the setpoint indicate this kind.

        An earlier element outweighs all later ones. `roles` are those that the bag fills.
        """
        return []

    def convert_attitude(self, angles: np.ndarray, rates: np.ndarray) -> Signals:
        """Return the signals of the Euler angles (rad) and body rates (rad/s), 3 rows each."""
        return {channel.name: values for channel, values in zip(ATTITUDE, angles)}

    def convert_commands(self, columns: Columns, parameters: Values, notes: list[str]) -> Signals:
        """Return the command topic's `columns` with the names and signs of a trace.

        The default takes each joint that is named like a command column and has one field.
        """
        commands = {}
        for name in self.spec.command_columns if self.spec else ():
            fields = [column for column in columns if column.partition(":")[2] == name]
            if len(fields) == 1:
                commands[name] = columns[fields[0]]
        return commands

    def add_topic_signals(self, run: Run, sampler: TopicSampler) -> None:
        """Add the commands, sensors and setpoints to `run.signals`, which has the IMU's."""
        columns = sampler.sample_topic(self.command_role)
        run.signals |= self.convert_commands(columns, run.parameters, run.notes)

    def list_missing_data_notes(self, run: Run, roles: Iterable[str]) -> list[str]:
        """Return advice on what a run without a trace lacks, other than whole topics."""
        return []

    # Metrics and plots

    def list_actuator_channels(self, parameters: Values) -> tuple[Channel, ...]:
        """Return the commands' channels, with the titles and units that `parameters` give them."""
        return self.spec.actuator_channels if self.spec else ()

    def get_command_limit(self, parameters: Values) -> float | None:
        """Return the bound of each actuator's command, or None if `parameters` lack it."""
        return parameters.get(self.spec.limit_parameter) if self.spec else None

    def is_tracked(self, channel: Channel, parameters: Values) -> bool:
        """Return whether the controller follows a setpoint for this state channel."""
        return True

    def compute_commanded_states(self, run: Run) -> dict[str, CommandedState]:
        """Return by channel what was commanded, where the reference can depart from that."""
        return {}

    def explain_command_error(self, run: Run, channel: Channel, rows: slice) -> list[str]:
        """Return a sentence for each cause of the channel's command error that `rows` show."""
        return []

    def detect_fall(self, run: Run) -> tuple[str, list[Span]] | None:
        """Return the text and the times of a fall or a loss of control, if there is one."""
        return None

    def list_control_axes(self, run: Run) -> list[ControlAxis]:
        """Return the rotations whose reversal, delay or oscillation can cause a fall."""
        return []

    def list_fall_causes(self, run: Run, rows: slice) -> list[str]:
        """Return a sentence for each of the vehicle's own causes in the `rows` before a fall."""
        return []

    def create_sensor_panels(self, run: Run) -> Iterable[Panel]:
        """Return further plots for the section "Tracking"."""
        return ()

    def create_learning_panels(self, run: Run) -> Iterable[Panel]:
        """Return further plots for the section "Learning"."""
        return ()

    # Identification

    def identify(self, run: Run) -> Identification:
        """Return what `run` determines of its vehicle, or raise `BagError`."""
        if not self.spec:
            raise BagError(f"{run.path} does not show the kind of vehicle; give --set kind=KIND")
        raise BagError(f"`identify` has no model of the vehicle kind '{self.spec.kind}'")

    # Replay

    def list_missing_inputs(self, run: Run) -> list[str]:
        """Return what a run without a trace lacks for a replay, other than the orientation."""
        columns = self.spec.measurement_columns if self.spec else ()
        return [name for name in columns if not run.has_signal(name)]

    def derive_piloted_inputs(self, run: Run, parameters: Values) -> Signals:
        """Return the inputs with which a controller learns from the commands of another one.

        With none, the controller of these `parameters` replays `run` as if it were in control.
        """
        return {}

    def convert_as_node(self, measurement: Any, frames: FrameConverter, parameters: Values) -> Any:
        """Return a plant's `measurement` as the node gets it from the simulator's messages.

        The round trip through the topics' frames reproduces the node's rounding.
        """
        imu_sample = frames.convert_from_topic(*frames.convert_to_topic(*measurement[:2]))
        return measurement._make((*imu_sample, *measurement[2:]))

    def migrate_trace(self, run: Run) -> Signals:
        """Return the input columns that a trace of an earlier format lacks."""
        return {}
