"""The balance controller, as the node, the replay and the benchmark use it."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from irl_control.arithmetic import clamp_magnitude
from irl_control.configuration.parameters import Values
from irl_control.control.balance.adaptive import friction_compensation
from irl_control.control.balance.adaptive.model import MODEL_RANGES, create_initial_model
from irl_control.control.balance.dispatch import LAWS
from irl_control.control.balance.kernel import complete_step, prepare_step, step
from irl_control.control.balance.laws import paper
from irl_control.control.balance.renamed_fields import RENAMED_FIELDS
from irl_control.control.balance.state import DTYPE, PARAMETERS, RESET_FIELDS, ROBOT_FIELDS
from irl_control.control.balance.weight_values import check_range, migrate_weights
from irl_control.control.controller import Controller
from irl_control.control.supervisor import clear_oscillation_history, restart_supervisor
from irl_control.errors import ParameterError
from irl_control.estimation.imu_monitor import restart_imu_monitor
from irl_control.jit import jit, jit_inline
from irl_control.learning.sorcmac import PARAMETER_GROUPS, NetworkState, compute_parameter_limits
from irl_control.learning.sorcmac_network import Sorcmac
from irl_control.signals import BalancerCommand, BalancerMeasurement, BalancerReference

__all__ = ["ABLATIONS", "BalanceController", "step"]

ABLATIONS: dict[str, Values] = {
    "no network": {"network.shares": [0.0] * len(PARAMETER_GROUPS)},
    "with moving fields": {"network.shares": [1.0, 0.028, 0.014, 0.0]},
    "with recurrence": {"network.shares": [1.0, 0.0, 0.0, 0.003], "network.recurrence": True},
    "guessed response": {"model.learn_response": False},
    "guessed geometry": {"model.learn_geometry": False},
}

# The torque does not depend on these parameters directly, so a change needs no blending.
_UNBLENDED_PREFIXES = ("learning.", "supervisor.", "failsafe.", "generator.", "network.", "model.")


@jit_inline
def _unpack_inputs(values: Any) -> tuple[BalancerMeasurement, BalancerReference, float]:
    measurement = BalancerMeasurement(
        values[0:4], values[4:7], values[7:9], values[9:11], values[11:14], values[14]
    )
    return measurement, BalancerReference(values[15], values[16]), values[17]


@jit
def _step(records: np.ndarray, values: tuple[float, ...]) -> tuple[float, float]:
    left, right = step(records[0], *_unpack_inputs(values))
    return left, right


@jit
def _prepare_step(
    records: np.ndarray, values: tuple[float, ...]
) -> tuple[tuple[int, bool, bool, float], tuple[float, float], bool]:
    """Also return the setpoint for a user's law, and whether that law must restart."""
    record = records[0]
    settings, signals = record.settings, record.signals
    prepared = prepare_step(record, *_unpack_inputs(values))
    speed = clamp_magnitude(signals.target_speed, settings.limits_speed)
    turn_rate = clamp_magnitude(signals.target_turn_rate, settings.limits_turn_rate)
    restart = not record.is_running or record.running_law_index != settings.controller
    return prepared, (speed, turn_rate), restart


@jit
def _complete_step(
    records: np.ndarray, prepared: tuple[int, bool, bool, float]
) -> tuple[float, float]:
    left, right = complete_step(records[0], *prepared)
    return left, right


class BalanceController(Controller):
    """Balances a two-wheeled robot, and follows a speed and a turn rate. FLU and ENU throughout.

    `parameters` must have `robot.wheel_radius` (m), `robot.wheel_separation` (m) and, for a torque
    drive, `robot.max_torque` (N m). `step` takes a `BalancerMeasurement`, a `BalancerReference` and
    the time since the last call (s). It returns a `BalancerCommand` in the unit of `robot.drive`.
    """

    KIND = "wip"
    PARAMETERS = PARAMETERS
    DTYPE = DTYPE
    RENAMED_FIELDS = RENAMED_FIELDS

    def step(
        self, measurement: BalancerMeasurement, reference: BalancerReference, dt: float
    ) -> BalancerCommand:
        orientation, rates, angles, speeds, force, age = measurement
        inputs = (*orientation, *rates, *angles, *speeds, *force, age, *reference, dt)
        values = tuple(map(float, inputs))
        if not self.user_law:
            return BalancerCommand(*_step(self.record, values))
        prepared, setpoint, restart = _prepare_step(self.record, values)
        _, _, runs_law, law_dt = prepared
        if runs_law:
            if (tilt_filter := self.record["tilt_filter"][0])["is_started"]:
                orientation = tuple(tilt_filter["orientation"].tolist())
                measurement = BalancerMeasurement(orientation, *measurement[1:])
            self._step_user_law(measurement, BalancerReference(*setpoint), law_dt, restart)
        return BalancerCommand(*_complete_step(self.record, prepared))

    def check_parameters(self, values: Values) -> None:
        if values["failsafe.restart_angle"] >= values["failsafe.fall_angle"]:
            raise ParameterError(
                f"failsafe.restart_angle must be less than failsafe.fall_angle = "
                f"{values['failsafe.fall_angle']:g} rad, not {values['failsafe.restart_angle']:g}"
            )
        LAWS.check_parameters(values)

    def configure(self, changed: Values) -> None:
        LAWS.configure(self.record, self.values)
        if any(name.startswith("generator.") for name in changed):
            self.record["generator_time"] = 0.0
        if not all(name.startswith(_UNBLENDED_PREFIXES) for name in changed):
            self.record["is_blend_pending"] = True

    def reset(self) -> None:
        """Also keeps the odometry, the encoders' resolution, a fall and every fault."""
        self._clear_fields(RESET_FIELDS)
        for name in ("is_valid", "differential_slip", "slip_time_remaining"):
            self.record["motion"][name] = 0
        self.record["tilt_filter"]["is_started"] = False
        restart_imu_monitor(self.record["imu_monitor"][0])
        clear_oscillation_history(self.record["supervisor"])

    def clear_state(self) -> None:
        self._clear_fields(ROBOT_FIELDS)
        self.reset()

    def reset_weights(self) -> None:
        weights = self.record["weights"]
        weights["paper"] = self.record["paper"]["network"]["initial"]
        weights["losses"] = self.record["adaptive"]["estimators"]["losses"]["acting"]["initial"][
            :, 0
        ]
        weights["model"] = create_initial_model(self.values)
        self._restart_from_weights()

    def get_weights(self) -> dict[str, np.ndarray]:
        parts = ("paper",) if self._is_paper else ("losses", "model")
        records = [self.record["weights"][part] for part in parts]
        return {name: part[name][0, ...] for part in records for name in part.dtype.names or ()}

    def load_weights(self, weights: Mapping[str, Any]) -> None:
        """Also refuses values outside the ranges that learning keeps to."""
        weights = migrate_weights(weights)
        limits = compute_parameter_limits(self._network) | MODEL_RANGES
        for name, view in self.get_weights().items():
            values = np.asarray(weights.get(name, np.nan), float)
            if values.shape == view.shape:
                check_range(name, values, *limits[name])
        super().load_weights(weights)
        self._restart_from_weights()

    def surface(self, point_count: int) -> tuple[str, np.ndarray, str, np.ndarray, np.ndarray]:
        """Return each input's label and values, and the network's output on them, as [y, x].

        The output is that for one evaluation from rest, before the recurrence feeds it back.
        """
        law = paper if self._is_paper else friction_compensation
        network = Sorcmac(law.CENTRES, law.WIDTH, normalized=bool(self._network["is_normalized"]))
        for group in PARAMETER_GROUPS[:-1]:
            network.parameters[group][...] = self.get_weights()[group]
        axis = np.linspace(-law.PLOT_RANGE, law.PLOT_RANGE, point_count)
        output = np.array([[network((x, y)) for x in axis] for y in axis])
        return law.INPUT_LABELS[0], axis, law.INPUT_LABELS[1], axis, output

    @property
    def _is_paper(self) -> bool:
        return self.values["profile"] == "paper"

    @property
    def _network(self) -> NetworkState:
        if self._is_paper:
            return self.record["paper"]["network"][0]
        return self.record["adaptive"]["estimators"]["losses"]["acting"][0, 0]

    def _restart_from_weights(self) -> None:
        self.record["checkpoint"] = self.record["next_checkpoint"] = self.record["weights"]
        restart_supervisor(self.record["supervisor"], self.record["weights"])
        self.record["adaptive"]["estimators"]["is_seeded"] = False
        self.record["is_blend_pending"] = True
