"""Takes a `Flight` from the messages of ArduPlane 3 and 4. docs/flight-logs.md lists them."""

import numpy as np
from scipy.spatial.transform import Rotation

from irl_control.analysis.importing.flight_log.ardupilot_outputs import add_commands
from irl_control.analysis.importing.flight_log.flight import (
    ESTIMATED_AIRSPEED_NOTE,
    GROUND_SPEED_NOTE,
    Flight,
    SpeedSource,
)
from irl_control.analysis.importing.flight_log.series import Series, read_series
from irl_control.errors import BagError
from irl_control.formats.flight_log.log import FlightLog

# Before 4.1, each sensor instance had a message name of its own.
_IMU_NAMES, _PITOT_NAMES = ("IMU", "IMU2", "IMU3"), ("ARSP", "ASP2")
MESSAGE_NAMES = (
    *(*_IMU_NAMES, *_PITOT_NAMES),
    *("ATT", "AETR", "RCOU", "RCO2", "CTUN", "GPS", "STAT", "MODE", "QTUN"),
)
# Values of Mode::Number.
MODES_WITHOUT_SETPOINT = (0, 2, 3, 4)  # MANUAL, STABILIZE, TRAINING and ACRO
HOVER_MODES = range(17, 24)  # QSTABILIZE to QACRO
VTOL_STAGE = 2  # FlightStage::VTOL: hover, transition or assisted flight, in any mode
QTUN_TIMEOUT = 0.2  # s; five of its periods. It is not logged while the lift rotors are stopped.
MIN_GPS_STATUS = 3  # a 3D fix
MAX_ANGLE = 720.0  # °


def extract_flight(log: FlightLog) -> Flight:
    """Return the flight in `log`, or raise `BagError` if the firmware is not ArduPlane."""
    if log.firmware and "Plane" not in log.firmware:
        raise BagError(
            f"{log.path}: the log is of {log.firmware}, not of a fixed-wing aircraft (ArduPlane)"
        )
    imu_name, imu_instance = _select_imu(log)
    angles = read_series(log, "ATT", "Yaw", "Pitch", "Roll")
    angles = angles and angles.remove_outliers(MAX_ANGLE)
    flight = Flight(
        rates=read_series(log, imu_name, "GyrX", "GyrY", "GyrZ", instance=imu_instance),
        specific_force=read_series(log, imu_name, "AccX", "AccY", "AccZ", instance=imu_instance),
        orientation=angles and angles.map_values(_compute_quaternions),
        setpoint=_read_setpoint(log),
        speed_sources=_list_speed_sources(log),
        is_airborne=read_series(log, "STAT", "isFlying"),
        hover_flags=_list_hover_flags(log),
    )
    add_commands(flight, log)
    return flight


def _list_instances(log: FlightLog, names: tuple[str, ...]) -> list[tuple[str, int]]:
    return [key for name in names for key in sorted(log.tables) if key[0] == name]


def _select_imu(log: FlightLog) -> tuple[str, int]:
    """Return the first IMU whose gyro is healthy for nearly as long as any other's."""
    healthy_counts = {}
    for name, instance in _list_instances(log, _IMU_NAMES):
        health = read_series(log, name, "GH|GyHlt", instance=instance)
        row_count = len(log.tables[name, instance].time)
        healthy_counts[name, instance] = np.count_nonzero(health.values) if health else row_count
    min_count = 0.9 * max(healthy_counts.values(), default=0)
    return next((key for key, count in healthy_counts.items() if count >= min_count), ("IMU", 0))


def _compute_quaternions(yaw_pitch_roll: np.ndarray) -> np.ndarray:
    x, y, z, w = Rotation.from_euler("ZYX", yaw_pitch_roll.T, degrees=True).as_quat().T
    return np.array([w, x, y, z])


def _read_setpoint(log: FlightLog) -> Series | None:
    """ArduPlane has no yaw setpoint, and adds the pitch trim after it has logged DesPitch."""
    if not (setpoint := read_series(log, "ATT", "DesRoll", "DesPitch")):
        return None
    trim = log.parameters.get("PTCH_TRIM_DEG", 0.01 * log.parameters.get("TRIM_PITCH_CD", 0.0))
    roll, pitch = setpoint.values
    angles = np.radians([roll, pitch + trim, np.full(len(roll), np.nan)])
    if mode := read_series(log, "MODE", "ModeNum|Mode"):
        angles[:, np.isin(mode.hold_state(setpoint.time)[0], MODES_WITHOUT_SETPOINT)] = np.nan
    return setpoint._replace(values=angles)


def _list_speed_sources(log: FlightLog) -> list[SpeedSource]:
    sources = []
    for name, instance in _list_instances(log, _PITOT_NAMES):
        airspeed = read_series(log, name, "Airspeed", instance=instance)
        if airspeed and (health := read_series(log, name, "H|Health", instance=instance)):
            airspeed = airspeed.select_samples(health.values[0] != 0)
        sources.append(SpeedSource(airspeed))
    ground_speed = read_series(log, "GPS", "Spd", "VZ") or read_series(log, "GPS", "Spd")
    if ground_speed and (status := read_series(log, "GPS", "Status")):
        ground_speed = ground_speed.select_samples(status.values[0] >= MIN_GPS_STATUS)
    ground_speed = ground_speed and ground_speed.map_values(lambda x: np.linalg.norm(x, axis=0))
    return [
        *sources,
        SpeedSource(read_series(log, "CTUN", "As|Aspd"), ESTIMATED_AIRSPEED_NOTE),
        SpeedSource(ground_speed, GROUND_SPEED_NOTE),
    ]


def _list_hover_flags(log: FlightLog) -> list[Series]:
    flags = []
    if mode := read_series(log, "MODE", "ModeNum|Mode"):
        flags.append(mode.map_values(lambda values: np.isin(values, HOVER_MODES)))
    # Before 3.5 there were no quadplanes, and the stages had other numbers.
    if log.parameters.get("Q_ENABLE") or ("QTUN", 0) in log.tables:
        if stage := read_series(log, "STAT", "Stage"):
            flags.append(stage.map_values(lambda values: values == VTOL_STAGE))
        elif (lift := read_series(log, "QTUN", "ThO|ThrOut")) and ("ATT", 0) in log.tables:
            time = log.tables["ATT", 0].time
            flags.append(Series(time, lift.hold_values(time, QTUN_TIMEOUT) > 0, lift.source))
    return flags
