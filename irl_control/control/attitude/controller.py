"""The attitude controller, as the nodes, the replay and the benchmark use it."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from irl_control.arithmetic import to_vector
from irl_control.configuration.parameters import Values
from irl_control.control.attitude import airframe
from irl_control.control.attitude.adaptive.adaptation import (
    INITIAL_IDENTIFICATION_TIME,
    reset_bandwidth,
)
from irl_control.control.attitude.adaptive.model import RATES
from irl_control.control.attitude.adaptive.prior import Prior, create_prior
from irl_control.control.attitude.dispatch import LAWS
from irl_control.control.attitude.flight import PITCH
from irl_control.control.attitude.kernel import LAW_SKIPPED, complete_step, prepare_step, step
from irl_control.control.attitude.parameters import PARAMETERS
from irl_control.control.attitude.piloted.adoption import set_nominal_airframe
from irl_control.control.attitude.piloted.readiness import Readiness, compute_readiness
from irl_control.control.attitude.piloted.state import clear_piloted_data, set_piloted_prior
from irl_control.control.attitude.renamed_fields import RENAMED_FIELDS
from irl_control.control.attitude.state import (
    ATTITUDE_DTYPE,
    TRANSIENT_FIELDS,
    VEHICLE_FIELDS,
    WEIGHTS_DTYPE,
    AttitudeRecord,
)
from irl_control.control.attitude.throttle_model import reset_throttle_model
from irl_control.control.attitude.weight_values import (
    NOMINAL_NAME,
    check_nominal_effectiveness,
    check_weights,
    migrate_weights,
    set_initial_weights,
)
from irl_control.control.controller import Controller
from irl_control.control.supervisor import clear_oscillation_history, restart_supervisor
from irl_control.errors import ParameterError, WeightsError
from irl_control.estimation.imu_monitor import restart_imu_monitor
from irl_control.jit import jit, jit_inline
from irl_control.signals import AircraftCommand, AircraftMeasurement, AircraftReference, Vector

# Parameter overrides that each switch one part of the default law, by their benchmark label.
ABLATIONS: dict[str, Values] = {
    "no airframe learning": {"learning.airframe": False},
    "no servo learning": {"learning.servo": False},
    "no notches": {"learning.modes": False},
    "no noise learning": {"learning.noise": False},
    "no Bellman update": {"learning.bellman": False},
    "with measured intervals": {"learning.experience": True},
}

_INITIAL_PERIOD = 0.005  # s, assumed until the sample period has been measured
_DEFAULT_WEIGHT_NAMES = (WEIGHTS_DTYPE.names or ())[1:]


@jit_inline
def _unpack_inputs(values: Any) -> tuple[AircraftMeasurement, AircraftReference, float]:
    measurement = AircraftMeasurement(
        values[0:4], values[4:7], values[7], values[8:11], values[11], values[12:15]
    )
    return measurement, AircraftReference(values[15], values[16], values[17]), values[18]


@jit
def _run_step(records: np.ndarray, *values: float) -> tuple[float, float, float, float]:
    command = step(records[0], *_unpack_inputs(values))
    return command[0], command[1], command[2], command[3]


@jit
def _prepare_step(records: np.ndarray, *values: float) -> tuple[int, Vector, float, bool]:
    """Return the status, a user's law's setpoint and `dt`, and whether that law must restart."""
    record: AttitudeRecord = records[0]
    status = prepare_step(record, *_unpack_inputs(values))
    return status, to_vector(record.flight.setpoint), record.flight.dt, not record.is_law_started


@jit
def _complete_step(records: np.ndarray, status: int) -> tuple[float, float, float, float]:
    command = complete_step(records[0], status)
    return command[0], command[1], command[2], command[3]


@jit
def _train_initial_critic(records: np.ndarray) -> None:
    """Train the default law's critic on the prior model."""
    record: AttitudeRecord = records[0]
    reset_bandwidth(record.self_tuning, record.weights, record.settings, record.flight)


@jit
def _set_nominal_airframe(records: np.ndarray) -> None:
    """Apply a piloted flight's effectiveness, if any. Each construction compiles this."""
    record: AttitudeRecord = records[0]
    if record.piloted.nominal_effectiveness[PITCH, PITCH]:
        set_nominal_airframe(record)


class AttitudeController(Controller):
    """Computes a fixed-wing aircraft's surface and throttle commands from an attitude setpoint.

    It has no clock, I/O or ROS inside: call `step` once for each IMU sample. The body frame is FRD
    (forward, right, down) and the world frame NED (north, east, down). Quaternions are
    (w, x, y, z), Euler angles are Z-Y-X, and all units are SI, with angles in rad.

    `parameters` maps the names in docs/reference.md to values. These are required:

    - `airframe.inertia`: Jx, Jy, Jz and Jxz, kg m²;
    - `airframe.wing_area` (m²), `airframe.span` (m) and `airframe.chord` (m);
    - `airframe.cruise_airspeed`: m/s;
    - `airframe.surface_limit`: the largest deflection of each surface, rad;
    - `airframe.control_derivatives`: row-major 3×3, the roll, pitch and yaw moment coefficients per
      rad of aileron, elevator and rudder. Their signs define those of the commands.

    `airframe.control_effectiveness` stands in for the inertia, area, span, chord and derivatives:
    row-major 3×3, the angular accelerations per rad of each surface at cruise, 1/s².

    With neither, the default law learns the airframe from a pilot: see `set_pilot_override`.

    Set `airframe.mixer` for elevons, a V-tail or an aircraft without ailerons.

    `controller` selects the law: "irl" (the default), "pid", "indi" or a "module:Class" of your
    own. With "irl", `profile` selects the self-tuning law ("default") or the paper's ("paper").
    A missing, unknown or invalid parameter raises `ParameterError`.

    Example:

        controller = AttitudeController({
            "airframe.inertia": [0.045, 0.072, 0.11, 0.0],
            "airframe.wing_area": 0.32,
            "airframe.span": 1.4,
            "airframe.chord": 0.23,
            "airframe.cruise_airspeed": 15.0,
            "airframe.surface_limit": 0.35,
            "airframe.control_derivatives": [0.16, 0, 0, 0, -0.9, 0, 0, 0, -0.07],
        })
        measurement = AircraftMeasurement((1, 0, 0, 0), (0, 0, 0), 138.0, landed=0.0)
        command = controller.step(measurement, AircraftReference(0.3, 0.05, 0.0), dt=0.004)
    """

    KIND = "uav"
    PARAMETERS = PARAMETERS
    DTYPE = ATTITUDE_DTYPE
    RENAMED_FIELDS = RENAMED_FIELDS

    def step(
        self, measurement: AircraftMeasurement, reference: AircraftReference, dt: float
    ) -> AircraftCommand:
        """Return aileron, elevator and rudder (rad), and the throttle (0 to 1), for one sample.

        `measurement` has the orientation from FRD to NED, the FRD rates (rad/s), the dynamic
        pressure (Pa), and optionally the specific force (m/s²), a land detector's output and,
        during a pilot override, the applied surfaces (rad).
        `reference` is the roll, pitch and yaw setpoint before the filter, rad. Yaw is used only if
        `yaw_mode` is "hold", and NaN selects wings level. `dt` is the time since the last call, s.

        The command is finite and within its limits for any numbers, NaN included, and the throttle
        is 0 until the aircraft is airborne. `status` then names the failsafes that acted.
        """
        orientation, rates, pressure, force, landed, applied = measurement
        # numba dispatches fastest on arguments that are plain floats.
        values = map(
            float, (*orientation, *rates, pressure, *force, landed, *applied, *reference, dt)
        )
        if not self.user_law:
            return AircraftCommand(*_run_step(self.record, *values))
        status, setpoint, law_dt, restart = _prepare_step(self.record, *values)
        if status != LAW_SKIPPED:
            self._step_user_law(measurement, AircraftReference(*setpoint), law_dt, restart)
        return AircraftCommand(*_complete_step(self.record, status))

    def check_parameters(self, values: Values) -> None:
        if PARAMETERS.find_alternatives(values):
            airframe.check_airframe(values)
        elif (values["controller"], values["profile"]) != ("irl", "default"):
            raise ParameterError(
                f"controller = {values['controller']} with profile = {values['profile']} needs"
                " airframe.control_effectiveness, or airframe.inertia, .wing_area, .span, .chord"
                " and .control_derivatives; only the default law learns an airframe from a pilot"
            )
        LAWS.check_parameters(values)

    def configure(self, changed: Values) -> None:
        record, values = self.record, self.values
        LAWS.configure(record, values)
        if not changed:
            record["flight"]["mixer"] = record["settings"]["airframe_mixer"]
            set_piloted_prior(
                record["piloted"], create_prior(airframe.create_typical_values(values))
            )
        if any(not name.startswith(("learning.", "supervisor.", "failsafe.")) for name in changed):
            record["is_blend_pending"] = record["is_running"]
        if any(name.startswith("generator.") for name in changed):
            record["generator_time"] = 0.0
        if "controller" in changed:
            record["is_law_started"] = False
        if not changed or "airspeed.trim_throttle" in changed:
            self._reset_throttle()

    def reset(self) -> None:
        """Restart the filters, as after a jump in time.

        Keeps the weights, the stops, every detected fault, the flight state, the trim and the
        throttle model.
        """
        record, flight = self.record, self.record["flight"]
        self._clear_fields(TRANSIENT_FIELDS)
        record["airspeed"]["has_reading"] = False
        record["piloted"]["regression"]["period_count"] = 0
        restart_imu_monitor(record["imu_monitor"][0])
        record["flight_state"]["unobserved_time"] = np.inf
        record["generator_time"] = record["paper"]["dither_time"] = 0.0
        law = record["self_tuning"]
        law["attitude_filter"]["gyro_bias_frd"] = law["policy_iteration"]["bellman_error"] = 0
        law["adaptation"] = law["bandwidth"]["activity"] = law["delay_acquisition"] = 0
        law["adaptation"]["identification_time_remaining"] = INITIAL_IDENTIFICATION_TIME
        flight["surfaces"] = flight["is_saturated"] = flight["is_on_ground"] = 0
        flight["mean_period"] = _INITIAL_PERIOD
        clear_oscillation_history(record["supervisor"])

    def clear_state(self) -> None:
        self._clear_fields(VEHICLE_FIELDS)
        self.record["self_tuning"]["envelope"] = 0
        clear_piloted_data(self.record["piloted"])
        self._reset_throttle()
        self.reset()

    def set_pilot_override(self, active: bool) -> None:
        """Report whether a pilot or an autopilot drives the surfaces in place of `step`.

        Meanwhile the default law identifies the aircraft from each measurement's
        `applied_surfaces`, and `get_readiness` tells the progress. Until an airframe that was not
        given is identified, the command is zero and the status has `AIRFRAME_UNKNOWN`.
        """
        if self.record["pilot_override"][0] and not active:
            self.reset()
            if self.record["flight"]["effectiveness"].any():  # the law's own data will be newer
                clear_piloted_data(self.record["piloted"])
        self.record["pilot_override"] = active

    def get_readiness(self) -> Readiness:
        """Return whether the aircraft is identified, and which surfaces a pilot has yet to move."""
        return compute_readiness(self.record[0], self.values)

    def handle_estimator_reset(self) -> None:
        self.record["is_estimator_reset_pending"] = True

    def reset_weights(self) -> None:
        self.record["piloted"]["nominal_effectiveness"] = 0.0
        # The critic is trained in a new record, so that the present state does not affect it.
        initial_record, prior = np.zeros(1, self.DTYPE), self._configure_airframe()
        set_initial_weights(initial_record["weights"], prior)
        initial_record["settings"], flight = self.record["settings"], initial_record["flight"]
        flight["speed_ratio"] = flight["pressure_ratio"] = 1.0
        _train_initial_critic(initial_record)
        self.record["weights"] = initial_record["weights"]
        adaptation = self.record["self_tuning"]["adaptation"]
        adaptation["identification_time_remaining"] = INITIAL_IDENTIFICATION_TIME
        self._restart_law(trusted_weights=initial_record["weights"])

    def load_weights(self, weights: Mapping[str, Any]) -> None:
        record, nominal = self.record, self.record["piloted"]["nominal_effectiveness"][0]
        previous_weights, previous_nominal = record["weights"].copy(), nominal.copy()
        super().load_weights(migrate_weights(weights))
        try:
            if nominal.any():
                has_aileron = self.values["airframe.mixer"] != "rudder_elevator"
                check_nominal_effectiveness(nominal, has_aileron)
            check_weights(self.get_weights(), self._create_prior())
        except WeightsError:
            record["weights"], nominal[...] = previous_weights, previous_nominal
            raise
        # Like learned weights, these are trusted only after `supervisor.probation`, unless the
        # trusted ones are those of another nominal airframe.
        trusted_weights = record["supervisor"]["trusted"]
        if not np.array_equal(nominal, previous_nominal):
            self._configure_airframe()
            trusted_weights = record["weights"]
        self._restart_law(trusted_weights.copy())

    def get_weights(self) -> dict[str, np.ndarray]:
        weights = self.record["weights"]
        if self.values["profile"] == "paper":
            return {"critic": weights["paper_critic"][0]}
        views = {name: weights[name][0] for name in _DEFAULT_WEIGHT_NAMES}
        return views | {NOMINAL_NAME: self.record["piloted"]["nominal_effectiveness"][0]}

    def _create_prior(self) -> Prior:
        """Return the prior of the nominal airframe: a piloted flight's, or else the given one."""
        nominal = self.record["piloted"]["nominal_effectiveness"][0]
        if nominal.any():
            return create_prior(airframe.describe_by_effectiveness(self.values, nominal))
        if PARAMETERS.find_alternatives(self.values):
            return create_prior(self.values)
        prior = create_prior(airframe.create_typical_values(self.values))
        prior.derivatives[:, :RATES] = 0
        return prior

    def _configure_airframe(self) -> Prior:
        """Write the nominal airframe and its prior to the record, and return that prior."""
        record, prior = self.record, self._create_prior()
        flight, law = record["flight"], record["self_tuning"]
        is_given = bool(PARAMETERS.find_alternatives(self.values))
        values = self.values if is_given else airframe.create_typical_values(self.values)
        record["settings"]["airframe_span"] = airframe.compute_reference_lengths(values)[0]
        flight["effectiveness"] = is_given * airframe.compute_effectiveness(values)
        flight["inverse_effectiveness"] = is_given * airframe.compute_inverse_effectiveness(values)
        flight["gyroscopic_matrix"] = airframe.compute_gyroscopic_matrix(values)
        law["allocation"]["dropped_axes"] = airframe.select_dropped_axes(values)
        prior.write_unknowns(law["identification"]["prior"])
        _set_nominal_airframe(record)
        return prior

    def _reset_throttle(self) -> None:
        airspeed, throttle = self.record["airspeed"], self.values["airspeed.trim_throttle"]
        airspeed["trim_throttle"] = throttle
        reset_throttle_model(airspeed["model"], throttle)

    def _restart_law(self, trusted_weights: np.ndarray) -> None:
        restart_supervisor(self.record["supervisor"], trusted_weights)
        clear_piloted_data(self.record["piloted"])
        law = self.record["self_tuning"]
        law["experience"] = law["rudder_roll"] = law["bandwidth"]["backoff"] = 0
        for name in ("is_law_started", "has_imu_repetition", "is_learning_unconfirmed"):
            self.record[name] = False
        self.record["is_blend_pending"] = self.record["is_running"]
