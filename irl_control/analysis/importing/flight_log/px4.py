"""Takes a `Flight` from the topics of PX4 1.8 and later. docs/flight-logs.md lists them."""

import numpy as np

from irl_control.analysis.importing.flight_log.flight import (
    ESTIMATED_AIRSPEED_NOTE,
    GROUND_SPEED_NOTE,
    Flight,
    SpeedSource,
    select_mixer,
)
from irl_control.analysis.importing.flight_log.series import Series, read_series, select_fastest
from irl_control.analysis.importing.imu import compute_euler_angles
from irl_control.errors import BagError
from irl_control.formats.flight_log.log import FlightLog

TOPIC_NAMES = (
    *("sensor_combined", "vehicle_angular_velocity", "vehicle_acceleration", "vehicle_attitude"),
    *("vehicle_attitude_setpoint", "vehicle_torque_setpoint", "vehicle_thrust_setpoint"),
    *("actuator_controls_0", "actuator_controls_1", "flaps_setpoint"),
    *("airspeed_validated", "airspeed", "vehicle_local_position"),
    *("vehicle_gps_position", "sensor_gps", "vehicle_status", "vehicle_land_detected"),
)
# The unfiltered gyro is preferred down to this rate, which resolves a servo's bandwidth.
MAX_UNFILTERED_PERIOD = 0.011  # s
FIXED_WING_TYPE = 2  # VehicleStatus.VEHICLE_TYPE_FIXED_WING
MAX_SENSOR_LATENCY = 0.1  # s from `timestamp_sample` to `timestamp`
# Values of MAVLink's MAV_TYPE.
VTOL_MAV_TYPES = range(19, 26)
_OTHER_VEHICLES = {7: "an airship", 10: "a rover", 11: "a boat", 12: "a submarine"} | dict.fromkeys(
    (2, 3, 4, 13, 14, 15, 29), "a multicopter or helicopter"
)
# Values of CA_SV_CSn_TYPE.
_AILERONS, _ELEVONS, _V_TAILS = {1, 2, 15}, {5, 6}, {7, 8, 13, 14}
_RUDDER, _CUSTOM_SURFACE = 4, 12
FLYING_WING_AIRFRAMES = range(3000, 4000)  # SYS_AUTOSTART
# A tailsitter's body frame is that of hover. In forward flight, its -z axis is the nose.
_HOVER_TO_WING_MATRIX = np.array([[0.0, 0.0, -1.0], [0.0, 1.0, 0.0], [1.0, 0.0, 0.0]])
# Multiplies a quaternion from the right by a pitch of 90°.
_HOVER_TO_WING_QUATERNION_MATRIX = np.sqrt(0.5) * np.array(
    [[1.0, 0.0, -1.0, 0.0], [0.0, 1.0, 0.0, -1.0], [1.0, 0.0, 1.0, 0.0], [0.0, 1.0, 0.0, 1.0]]
)


def extract_flight(log: FlightLog) -> Flight:
    """Return the flight in `log`, or raise `BagError` if the vehicle has no wing."""
    mav_type = log.parameters.get("MAV_TYPE") or _get_status_value(log, "system_type")
    is_vtol = mav_type in VTOL_MAV_TYPES or bool(_get_status_value(log, "is_vtol"))
    is_vtol |= ("vehicle_torque_setpoint", 1) in log.tables
    if mav_type in _OTHER_VEHICLES and not is_vtol:
        raise BagError(
            f"{log.path}: the log is of {_OTHER_VEHICLES[int(mav_type)]} (MAV_TYPE {mav_type:g}), "
            "not of a fixed-wing aircraft"
        )
    # MAV_TYPE does not tell: before 1.14, it gave only the number of rotors.
    is_tailsitter = is_vtol and (
        log.parameters["VT_TYPE"] == 0
        if "VT_TYPE" in log.parameters
        else bool(_get_status_value(log, "is_vtol_tailsitter"))
    )
    landed = read_series(log, "vehicle_land_detected", "landed")
    flight = Flight(
        rates=_read_rates(log),
        specific_force=select_fastest(
            _read_vector(log, "sensor_combined", "accelerometer_m_s2"),
            _read_measurement(log, "vehicle_acceleration", "xyz"),
        ),
        orientation=_read_measurement(log, "vehicle_attitude", "q", 4),
        setpoint=_read_setpoint(log),
        surfaces=_read_surfaces(log, is_vtol, is_tailsitter),
        throttle=_read_throttle(log, is_vtol),
        flaps=read_series(log, "flaps_setpoint", "normalized_setpoint")
        or read_series(log, f"actuator_controls_{is_vtol:d}", "control[4]"),
        speed_sources=_list_speed_sources(log),
        is_airborne=landed and landed.map_values(lambda values: values == 0),
        hover_flags=_list_hover_flags(log),
    )
    if is_tailsitter:
        flight.rates = _multiply_values(_HOVER_TO_WING_MATRIX, flight.rates)
        flight.specific_force = _multiply_values(_HOVER_TO_WING_MATRIX, flight.specific_force)
        flight.orientation = _multiply_values(_HOVER_TO_WING_QUATERNION_MATRIX, flight.orientation)
    _add_surface_layout(flight, log.parameters, is_vtol)
    return flight


def _get_status_value(log: FlightLog, field: str) -> float:
    """Return the median of a constant field of vehicle_status, or 0 if the log lacks it."""
    status = read_series(log, "vehicle_status", field)
    return float(np.median(status.values)) if status else 0.0


def _read_vector(
    log: FlightLog, topic: str, field: str, size: int = 3, instance: int = 0
) -> Series | None:
    return read_series(log, topic, *(f"{field}[{i}]" for i in range(size)), instance=instance)


def _read_measurement(log: FlightLog, topic: str, field: str, size: int = 3) -> Series | None:
    """Return a vector at the times of its sensor's samples, if the topic has valid ones."""
    series = _read_vector(log, topic, field, size)
    if series and (stamps := read_series(log, topic, "timestamp_sample")):
        time = 1e-6 * stamps.values[0]
        if np.abs(series.time - time).max() < MAX_SENSOR_LATENCY and (np.diff(time) > 0).all():
            return series._replace(time=time)
    return series


def _multiply_values(matrix: np.ndarray, series: Series | None) -> Series | None:
    return series and series.map_values(lambda values: matrix @ values)


def _compute_norm(series: Series | None) -> Series | None:
    return series and series.map_values(lambda values: np.linalg.norm(values, axis=0))


def _read_rates(log: FlightLog) -> Series | None:
    unfiltered = _read_vector(log, "sensor_combined", "gyro_rad")
    if unfiltered and unfiltered.period <= MAX_UNFILTERED_PERIOD:
        return unfiltered
    return select_fastest(
        unfiltered,
        _read_measurement(log, "vehicle_angular_velocity", "xyz"),
        read_series(log, "vehicle_attitude", "rollspeed", "pitchspeed", "yawspeed"),  # up to 1.9
    )


def _read_setpoint(log: FlightLog) -> Series | None:
    """The wing's controller follows the Euler angles in each version that has them."""
    topic = "vehicle_attitude_setpoint"
    angles = read_series(log, topic, "roll_body", "pitch_body", "yaw_body")
    quaternion = _read_vector(log, topic, "q_d", 4)
    if quaternion and not (angles and angles.values.any()):
        return quaternion.map_values(compute_euler_angles)
    return angles


def _read_surfaces(log: FlightLog, is_vtol: bool, is_tailsitter: bool) -> Series | None:
    """A VTOL has its rotors' command in instance or group 0, and its surfaces' in 1."""
    torque = _read_vector(log, "vehicle_torque_setpoint", "xyz", instance=int(is_vtol))
    if is_tailsitter:
        torque = _multiply_values(_HOVER_TO_WING_MATRIX, torque)
    controls = _read_vector(log, f"actuator_controls_{is_vtol:d}", "control")
    if is_vtol and (1, 0) <= log.version < (1, 9):  # its VTOL module negated the roll command
        controls = _multiply_values(np.diag([-1.0, 1.0, 1.0]), controls)
    return select_fastest(torque, controls)


def _read_throttle(log: FlightLog, is_vtol: bool) -> Series | None:
    # A tiltrotor's and a tailsitter's thrust is along -z. NaN stops the motors.
    thrust = _read_vector(log, "vehicle_thrust_setpoint", "xyz")
    groups = [read_series(log, f"actuator_controls_{i}", "control[3]") for i in range(1 + is_vtol)]
    # A pusher has group 1, which only a standard VTOL (VT_TYPE 2) fills in every version.
    controls = groups[-1 if log.parameters.get("VT_TYPE", 2) == 2 else 0]
    return _compute_norm(
        (series := select_fastest(thrust, controls)) and series.map_values(np.nan_to_num)
    )


def _list_speed_sources(log: FlightLog) -> list[SpeedSource]:
    field = "calibrated_airspeed_m_s|equivalent_airspeed_m_s|indicated_airspeed_m_s"
    measured = validated = read_series(log, "airspeed_validated", field)
    estimated = None
    source = read_series(log, "airspeed_validated", "airspeed_source|selected_airspeed_index")
    if validated and source:
        # 1 to 3 are sensors, 0 is ground speed minus wind, and 4 is a guess from the throttle.
        index = source.values[0] + (log.version[:2] == (1, 10))  # 1.10 counted from -1
        measured = validated.select_samples((index >= 1) & (index <= 3))
        estimated = validated.select_samples((index >= 0) & (index <= 3))
    # The raw topic goes on when PX4 has rejected the sensor.
    raw = None if estimated else read_series(log, "airspeed", "indicated_airspeed_m_s")
    ground_velocities = [
        read_series(log, "vehicle_local_position", "vx", "vy", "vz"),
        *(read_series(log, topic, "vel_m_s") for topic in ("vehicle_gps_position", "sensor_gps")),
    ]
    return [
        SpeedSource(measured),
        SpeedSource(raw),
        SpeedSource(estimated, ESTIMATED_AIRSPEED_NOTE),
        *(SpeedSource(_compute_norm(series), GROUND_SPEED_NOTE) for series in ground_velocities),
    ]


def _list_hover_flags(log: FlightLog) -> list[Series]:
    vehicle_type = read_series(log, "vehicle_status", "vehicle_type")
    flags = [
        vehicle_type and vehicle_type.map_values(lambda values: values != FIXED_WING_TYPE),
        read_series(log, "vehicle_status", "is_rotary_wing"),  # up to 1.9
        read_series(log, "vehicle_status", "in_transition_mode"),
    ]
    return list(filter(None, flags))


def _add_surface_layout(flight: Flight, parameters: dict[str, float], is_vtol: bool) -> None:
    """Set `flight.mixer` and `.has_rudder`. Before 1.14 a mixer file, which is not logged, did."""
    count = parameters.get("CA_SV_CS_COUNT", 8) if parameters.get("SYS_CTRL_ALLOC", 1) else 0
    types = {parameters.get(f"CA_SV_CS{i}_TYPE", 0) for i in range(8) if i < count} - {0}
    if not types:
        is_flying_wing = parameters.get("SYS_AUTOSTART") in FLYING_WING_AIRFRAMES
        flight.mixer = "elevon" if is_flying_wing else ""
    elif _CUSTOM_SURFACE not in types:
        has_yaw_surface = _RUDDER in types or bool(types & _V_TAILS)
        has_differential_thrust = (
            parameters.get("VT_FW_DIFTHR_EN", 0) > 0
            if is_vtol
            else parameters.get("CA_ROTOR_COUNT", 1) > 1
        )
        flight.has_rudder = has_yaw_surface or has_differential_thrust
        flight.mixer = select_mixer(
            has_aileron=bool(types & _AILERONS),
            has_elevons=bool(types & _ELEVONS),
            has_v_tail=bool(types & _V_TAILS),
        )
