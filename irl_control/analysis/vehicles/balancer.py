"""The analysis of the wheeled inverted pendulum, "wip"."""

import math
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from irl_control.analysis.identification.result import Identification
from irl_control.analysis.importing.roles import Role, is_command_topic, is_setpoint_topic
from irl_control.analysis.importing.topic_sampler import TopicSampler
from irl_control.analysis.metrics.control_response import ControlAxis
from irl_control.analysis.replay.snapshot import load_published_weights
from irl_control.analysis.report.panels import Image, Panel
from irl_control.analysis.report.plots import create_signal_panel
from irl_control.analysis.run import CommandedState, Run, Signals, Span
from irl_control.analysis.timeline import find_true_ranges
from irl_control.analysis.vehicles.balancer_falls import list_balancer_causes
from irl_control.analysis.vehicles.base import VehicleAnalysis
from irl_control.analysis.vehicles.change_models import BALANCER_CHANGE_MODEL
from irl_control.analysis.vehicles.commanded_path import (
    AXES,
    compute_commanded_path,
    explain_path_error,
)
from irl_control.analysis.vehicles.tilt_smoother import estimate_tilt
from irl_control.analysis.vehicles.wheels import SIDES, convert_joint_commands, convert_joint_states
from irl_control.configuration.parameters import Parameter, Values
from irl_control.control.kinds import get_controller_class
from irl_control.control.status import FALLEN
from irl_control.errors import IrlControlError
from irl_control.formats.bag import messages as types
from irl_control.formats.bag.messages import Columns
from irl_control.frames import FrameConverter
from irl_control.vehicles.balancer import BALANCER
from irl_control.vehicles.channels import Channel
from irl_control.vehicles.spec import RATE_COLUMNS, SPECIFIC_FORCE_COLUMNS
from irl_control.vehicles.wheel_drives import DRIVE_PARAMETER, get_wheel_drive

FALL_TILT = math.radians(60.0)  # for bags without the controller's status
MAX_DELAY = 0.04  # s; the default scenario has 15 ms of delay and lag
SURFACE_POINT_COUNT = 41  # along each input of the network
WHEEL_SPEEDS = tuple(Channel(f"{side}_speed", side, "rad/s") for side in SIDES)


class BalancerAnalysis(VehicleAnalysis):
    """Reads the wheels, the odometry and the velocity setpoint, in FLU/ENU."""

    CHANGE_MODEL = BALANCER_CHANGE_MODEL
    PARAMETER_NAMES = (
        "imu.ignore_orientation",
        "robot.wheel_radius",
        *(f"robot.{side}_wheel" for side in SIDES),
        *(f"robot.{side}_reversed" for side in SIDES),
    )
    CONTROLLER_PARAMETERS = (
        DRIVE_PARAMETER,
        *(
            Parameter(name, 1.0, "A command's limit.", range=(0.0, 1e6))
            for name in BALANCER.other_limit_parameters
        ),
    )
    RMS_ANGLE_KEYS = {"tilt": "tilt_rms_deg"}
    INTEGRATED_STATES = tuple(axis.state for axis in AXES)

    @property
    def _wheel_role(self) -> str:
        return self.defaults["topics.joint_states"]

    @property
    def _odometry_role(self) -> str:
        return self.defaults["topics.odometry"]

    def list_roles(self) -> list[Role]:
        return [
            Role(
                self._wheel_role,
                (types.JOINTS,),
                lambda topic: not is_command_topic(topic),
                "wheel speeds",
                clock_rank=3,
            ),
            Role(
                self.setpoint_role,
                (types.TWIST_STAMPED, types.TWIST),
                is_setpoint_topic,
                "tracking error or step metrics",
            ),
            Role(self._odometry_role, (types.ODOMETRY,), clock_rank=4),
        ]

    def is_command_topic(self, columns: Columns) -> bool:
        fields = {name.partition(":")[0] for name in columns}
        return "effort" in fields and not fields & {"position", "velocity"}

    def list_evidence(self, commands: Columns, roles: Iterable[str]) -> list[bool]:
        has_wheel_command = any(name.startswith(("effort:", "velocity:")) for name in commands)
        return [has_wheel_command, self._wheel_role in roles, self.setpoint_role in roles]

    def convert_attitude(self, angles: np.ndarray, rates: np.ndarray) -> Signals:
        _, pitch, yaw = angles
        tilt = np.nan_to_num(pitch)
        turn_rate = np.cos(tilt) * rates[2] - np.sin(tilt) * rates[0]  # about the vertical
        return {"tilt": pitch, "heading": yaw, "turn_rate": turn_rate}

    def convert_commands(self, columns: Columns, parameters: Values, notes: list[str]) -> Signals:
        return convert_joint_commands(columns, self.defaults | parameters, notes)

    def add_topic_signals(self, run: Run, sampler: TopicSampler) -> None:
        fields = sampler.list_fields(self.command_role)
        if "velocity" in fields and "effort" not in fields:
            run.parameters.setdefault("robot.drive", "velocity")
        super().add_topic_signals(run, sampler)
        signals = run.signals
        for name, values in sampler.sample_topic(self._odometry_role).items():
            signals.setdefault(name, values)
        # Each joint may come in a message of its own.
        joint_states = sampler.sample_topic(self._wheel_role, per_column=True)
        parameters = self.defaults | run.parameters
        signals |= convert_joint_states(joint_states, run, parameters)
        if run.has_raw_imu_inputs and not run.has_signal("tilt"):
            self._add_estimated_tilt(run)
        if run.has_signal("heading"):  # a trace's is not wrapped either
            is_finite = np.isfinite(signals["heading"])
            signals["heading"][is_finite] = np.unwrap(signals["heading"][is_finite])
        elif run.has_signal("turn_rate"):
            signals["heading"] = np.nancumsum(signals["turn_rate"] * run.recorded_intervals)
        for name, values in sampler.sample_setpoint(run, ("speed", "turn_rate")).items():
            signals[name] = values
            # Without a setpoint, the robot's target is to stand still.
            signals[name.replace("setpoint", "target")] = np.where(np.isnan(values), 0, values)

    def list_missing_data_notes(self, run: Run, roles: Iterable[str]) -> list[str]:
        if self._wheel_role in roles and not run.has_signal("speed"):
            return ["For speed and position, give --set robot.wheel_radius=METRES."]
        return []

    def list_actuator_channels(self, parameters: Values) -> tuple[Channel, ...]:
        drive = get_wheel_drive(parameters)
        return tuple(
            Channel(name, f"{side.title()} {drive.quantity}", drive.unit)
            for side, name in zip(SIDES, BALANCER.command_columns)
        )

    def get_command_limit(self, parameters: Values) -> float | None:
        limit_name = get_wheel_drive(parameters).limit_parameter
        limit, radius = parameters.get(limit_name), parameters.get("robot.wheel_radius")
        if limit_name == "robot.max_wheel_speed" and limit is not None and radius:
            # Importing a controller is slow, and no other drive needs it.
            from irl_control.control.balance.wheel_command import compute_max_wheel_speed

            return compute_max_wheel_speed(limit, radius)
        return limit or None

    def compute_commanded_states(self, run: Run) -> dict[str, CommandedState]:
        return compute_commanded_path(run, _compute_fallen_mask(run))

    def explain_command_error(self, run: Run, channel: Channel, rows: slice) -> list[str]:
        return explain_path_error(run, channel.name, rows)

    def detect_fall(self, run: Run) -> tuple[str, list[Span]] | None:
        if not run.has_signal("tilt"):
            return None
        is_fallen, is_known = _compute_fallen_mask(run), np.isfinite(run.signals["tilt"])
        # A robot that is switched on lying down has not fallen.
        is_fallen &= np.logical_or.accumulate(~is_fallen & is_known)
        if not (spans := run.find_spans(is_fallen)):
            return None
        repeat_count = len(find_true_ranges(is_fallen[is_known])) - 1  # a gap is no new fall
        repeats = f", and {repeat_count} more time(s)" if repeat_count > 0 else ""
        return f"The robot fell at {spans[0][0]:.1f} s{repeats}.", spans

    def list_control_axes(self, run: Run) -> list[ControlAxis]:
        if not (run.has_signal("tilt") and run.has_signal("rate_y")):
            return []
        tilt, rate = run.signals["tilt"], run.signals["rate_y"]
        command = _compute_mean_command(run)
        return [ControlAxis("tilt", "wheel command", tilt, rate, command, MAX_DELAY)]

    def list_fall_causes(self, run: Run, rows: slice) -> list[str]:
        if not self.list_control_axes(run):
            return []
        return list_balancer_causes(run, rows, _compute_mean_command(run))

    def identify(self, run: Run) -> Identification:
        # Importing SciPy's filters and a controller is slow, and only this command needs them.
        from irl_control.analysis.identification.balancer.identify import identify_balancer

        return identify_balancer(run)

    def create_sensor_panels(self, run: Run) -> Iterator[Panel]:
        if not run.has_signal("speed") and (channels := run.select_channels(WHEEL_SPEEDS)):
            yield create_signal_panel(run, "Tracking", "Wheel speeds", channels)

    def create_learning_panels(self, run: Run) -> Iterator[Panel]:
        if not run.weights or run.parameters.get("controller") != "sorcmac":
            return
        controller_class = get_controller_class(run.kind)
        try:
            controller = controller_class(controller_class.PARAMETERS.select(run.parameters))
            load_published_weights(controller, run)
        except IrlControlError:
            run.notes.append(
                "The weights do not fit this release's network, so no learned surface."
            )
            return
        x_label, x, y_label, y, output = controller.surface(SURFACE_POINT_COUNT)  # type: ignore[attr-defined]
        image = Image("fraction of full torque", x, y, output, is_signed=True)
        title = "Learned control surface at the end"
        yield Panel("Learning", title, y_label, [], x_label, image=image)

    def list_missing_inputs(self, run: Run) -> list[str]:
        return [] if run.has_signal(WHEEL_SPEEDS[0].name) else ["wheel states"]

    def convert_as_node(self, measurement: Any, frames: FrameConverter, parameters: Values) -> Any:
        measurement = super().convert_as_node(measurement, frames, parameters)
        if parameters.get("imu.ignore_orientation"):
            measurement = measurement._replace(orientation_flu_to_enu=(math.nan,) * 4)
        specific_force_imu = frames.rotate_to_imu(measurement.specific_force_flu)
        return measurement._replace(specific_force_flu=frames.rotate_to_body(specific_force_imu))

    def _add_estimated_tilt(self, run: Run) -> None:
        signals = run.signals
        rates = np.array([signals[name] for name in RATE_COLUMNS])
        specific_force = np.array([signals[name] for name in SPECIFIC_FORCE_COLUMNS])
        tilt, speed = np.empty(len(run.time)), signals.get("speed")
        for rows in run.find_segments():
            inputs = run.time[rows], rates[1, rows], specific_force[:, rows]
            tilt[rows] = estimate_tilt(*inputs, None if speed is None else speed[rows])
        unknown_angle = np.full(len(tilt), np.nan)
        signals |= self.convert_attitude(np.array([unknown_angle, tilt, unknown_angle]), rates)
        run.notes.append(
            "The IMU gives no orientation, so the tilt is estimated from its gyro and "
            "accelerometer."
        )


def _compute_fallen_mask(run: Run) -> np.ndarray:
    return (run.status & FALLEN > 0) | (np.abs(run.signals.get("tilt", 0.0)) > FALL_TILT)


def _compute_mean_command(run: Run) -> np.ndarray:
    """Return the mean of the wheels' commands, or NaN if the bag lacks one."""
    absent = np.full(len(run.time), np.nan)
    return np.mean([run.signals.get(name, absent) for name in BALANCER.command_columns], axis=0)
