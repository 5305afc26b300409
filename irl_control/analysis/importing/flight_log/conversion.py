"""Puts the fixed-wing parts of a flight log on the gyro's time axis, as a `Run`."""

from pathlib import Path

import numpy as np

from irl_control.analysis.importing.flight_log import ardupilot, phases, px4
from irl_control.analysis.importing.flight_log.flight import Flight
from irl_control.analysis.importing.flight_log.series import Series, is_within_spans
from irl_control.analysis.importing.imu import compute_euler_angles
from irl_control.analysis.run import Run, Signals
from irl_control.configuration.parameters import Values
from irl_control.errors import BagError
from irl_control.formats.flight_log import detection
from irl_control.formats.flight_log.log import PX4, FlightLog
from irl_control.vehicles.aircraft import AIRCRAFT, SEA_LEVEL_DENSITY
from irl_control.vehicles.spec import ORIENTATION_COLUMNS, RATE_COLUMNS, SPECIFIC_FORCE_COLUMNS

# Neither format has checksums. A value beyond these is damage: no such sensor or command has it.
MAX_RATE = 100.0  # rad/s
MAX_SPECIFIC_FORCE = 1000.0  # m/s²
MAX_COMMAND = 10.0  # PX4's integrator and trim may add up to more than 1 before the mixer
MAX_QUATERNION_NORM_ERROR = 0.01
MAX_SAMPLE_DISTANCE = 10.0  # s; a gyro sample that is this far from any other has a damaged time
SETPOINT_TIMEOUT = 0.5  # s; PX4 publishes none in the manual and acro modes
MIN_FLAP_TRAVEL = 0.1  # of the full range, for a note
DEFAULT_SURFACE_LIMIT = 0.5  # rad, the default of `airframe.surface_limit`
_IGNORED_OVERRIDES = ("frames", "imu.mounting")


def import_flight_log(run: Run, log_format: str, overrides: Values) -> None:
    """Fill in `run` from the log at `run.path`, or raise `BagError`."""
    log = _read_log(run.path, log_format)
    flight = (px4 if log.autopilot == PX4 else ardupilot).extract_flight(log)
    run.kind, run.autopilot, run.problems = AIRCRAFT.kind, log.autopilot, log.problems
    has_landed = flight.is_airborne and not flight.is_airborne.values[0, -1]
    if log.power_off_problem and not has_landed:
        log.problems.append(log.power_off_problem)
    rates = _remove_damaged_rates(flight, log)
    speed, speed_source = phases.select_speed(flight, rates.time)
    ranges = _find_ranges(flight, log, rates.time, speed)
    rows = np.concatenate([np.arange(*bounds) for bounds in ranges])
    boot_time, spans = rates.time[rows], rates.time[ranges - [0, 1]]
    origin = boot_time[0]
    run.omitted_spans = list(zip(*((x - origin).tolist() for x in (spans[:-1, 1], spans[1:, 0]))))
    run.notes.append(
        f"{log.firmware or log.autopilot} log: {np.diff(spans).sum():.1f} of its "
        f"{np.ptp(rates.time):.1f} s were flown as a fixed wing, in {len(spans)} part(s). "
        f"Time 0 is {origin:.1f} s after boot."
    )
    _set_parameters(run, flight, overrides)
    run.signals = {"time": boot_time - origin} | dict(zip(RATE_COLUMNS, rates.values[:, rows]))
    run.signals |= _sample_sensors(run, flight, boot_time)
    if speed_source:
        run.signals["airspeed"] = speed[rows]
        run.signals["dynamic_pressure"] = 0.5 * SEA_LEVEL_DENSITY * speed[rows] ** 2
    if flight.is_airborne or speed_source:
        run.signals["landed"] = np.zeros(len(rows))
    if commands := _convert_commands(flight, run.parameters[AIRCRAFT.limit_parameter]):
        run.signals |= zip(AIRCRAFT.command_columns, commands.interpolate_values(boot_time))
        is_in_span = is_within_spans(commands.time, spans)
        table = zip(("time", *AIRCRAFT.command_columns), (commands.time - origin, *commands.values))
        run.logged_commands = {name: values[is_in_span] for name, values in table}
    stamp = np.round(boot_time * 1e6).astype(np.int64) * 1000
    run.signals["stamp_sec"], run.signals["stamp_nanosec"] = np.divmod(stamp, 10**9)
    run.notes += flight.notes + ([speed_source.note] if speed_source and speed_source.note else [])
    run.notes += _list_data_notes(run, flight)
    sources = {
        "rates": rates,
        "orientation": flight.orientation,
        "setpoint": flight.setpoint,
        "surfaces": flight.surfaces,
        "airspeed": speed_source and speed_source.series,
    }
    run.topics = [
        {"name": series.source, "type": log_format, "count": len(series.time), "role": role}
        for role, series in sources.items()
        if series
    ]


def _read_log(path: Path, log_format: str) -> FlightLog:
    """Import only the reader that is needed, because pymavlink's import is slow."""
    if log_format == detection.ULOG:
        from irl_control.formats.flight_log.ulog import read_ulog

        return read_ulog(path, px4.TOPIC_NAMES)
    from irl_control.formats.flight_log.dataflash import read_binary_log, read_text_log

    read_log = read_binary_log if log_format == detection.DATAFLASH else read_text_log
    return read_log(path, ardupilot.MESSAGE_NAMES)


def _create_error(log: FlightLog, reason: str) -> BagError:
    return BagError("; ".join((f"{log.path}: {reason}", *log.problems)))


def _remove_damaged_rates(flight: Flight, log: FlightLog) -> Series:
    rates = flight.rates and flight.rates.remove_outliers(MAX_RATE)
    if rates:
        intervals = np.diff(rates.time, prepend=-np.inf, append=np.inf)
        rates = rates.select_samples(
            np.minimum(intervals[1:], intervals[:-1]) < MAX_SAMPLE_DISTANCE
        )
    if not rates or not flight.rates:
        source = "sensor_combined" if log.autopilot == PX4 else "IMU; set bit 7 of LOG_BITMASK"
        raise _create_error(log, f"the log has no gyro samples ({source})")
    if invalid_count := len(flight.rates.time) - len(rates.time):
        log.problems.append(f"{rates.source} has {invalid_count} invalid sample(s)")
    return rates


def _find_ranges(flight: Flight, log: FlightLog, time: np.ndarray, speed: np.ndarray) -> np.ndarray:
    is_airborne = phases.find_airborne_rows(flight, time, speed)
    is_wing_borne = phases.find_wing_borne_rows(flight, time)
    ranges = phases.find_fixed_wing_ranges(time, is_airborne & is_wing_borne)
    if not len(ranges):
        reason = f"no part of flight lasts {phases.MIN_PHASE_DURATION:g} s"
        if not is_wing_borne.any() or (is_airborne.any() and not is_wing_borne[is_airborne].any()):
            reason = "the vehicle is a multicopter, a rover, or a VTOL that only hovered"
        elif not is_airborne.any():
            reason = "the aircraft stayed on the ground"
        raise _create_error(log, f"the log has no fixed-wing flight: {reason}")
    return ranges


def _set_parameters(run: Run, flight: Flight, overrides: Values) -> None:
    if overrides.get("kind", run.kind) != run.kind:
        run.notes.append(f"Ignored kind = {overrides['kind']}: a flight log is of an aircraft.")
    if ignored_names := [name for name in _IGNORED_OVERRIDES if name in overrides]:
        run.notes.append(f"Ignored {', '.join(ignored_names)}: a flight log defines its frames.")
    run.parameters = {AIRCRAFT.limit_parameter: DEFAULT_SURFACE_LIMIT}
    run.parameters |= {"airframe.mixer": flight.mixer} if flight.mixer else {}
    run.parameters |= {name: value for name, value in overrides.items() if name != "kind"}
    run.parameters |= {"frames": AIRCRAFT.native_frames}
    run.parameters.pop("imu.mounting", None)
    if flight.surfaces:
        run.notes.append(format_surface_note(run.parameters[AIRCRAFT.limit_parameter]))


def format_surface_note(surface_limit: float) -> str:
    """Return the note on the scale of a flight log's surfaces."""
    return (
        "The log has the surfaces as fractions of their travel. Took the full travel to be "
        f"{AIRCRAFT.limit_parameter} = {surface_limit:.4g} rad."
    )


def _sample_sensors(run: Run, flight: Flight, time: np.ndarray) -> Signals:
    """Return the orientation, the Euler angles, the specific force, the setpoint and the flaps."""
    orientation, specific_force = np.full((4, len(time)), np.nan), np.full((3, len(time)), np.nan)
    if flight.orientation:
        norm_error = np.abs(np.linalg.norm(flight.orientation.values, axis=0) - 1.0)
        if series := flight.orientation.select_samples(norm_error < MAX_QUATERNION_NORM_ERROR):
            orientation = series.map_values(_align_quaternion_signs).interpolate_values(time)
            orientation /= np.linalg.norm(orientation, axis=0)
    if series := flight.specific_force and flight.specific_force.remove_outliers(
        MAX_SPECIFIC_FORCE
    ):
        specific_force = series.interpolate_values(time)
    signals = dict(
        zip(ORIENTATION_COLUMNS + SPECIFIC_FORCE_COLUMNS, (*orientation, *specific_force))
    )
    signals |= run.vehicle.convert_attitude(compute_euler_angles(orientation), np.empty(0))
    if flight.setpoint:
        setpoint = flight.setpoint.hold_values(time, SETPOINT_TIMEOUT)
        setpoint[~(np.abs(setpoint) <= 2.0 * np.pi)] = np.nan
        signals |= zip(AIRCRAFT.setpoint_columns, setpoint)
    if (
        series := flight.flaps and flight.flaps.remove_outliers(MAX_COMMAND)
    ) and series.values.any():
        signals["flaps"] = series.hold_state(time)[0]
    return signals


def _align_quaternion_signs(quaternions: np.ndarray) -> np.ndarray:
    """Return q or -q, which are one rotation, so that interpolation takes the shorter arc."""
    is_flipped = np.sum(quaternions[:, 1:] * quaternions[:, :-1], axis=0) < 0.0
    return quaternions * np.cumprod(np.append(1.0, np.where(is_flipped, -1.0, 1.0)))


def _convert_commands(flight: Flight, surface_limit: float) -> Series | None:
    """Return the surfaces in rad and the throttle, at the times of the surfaces."""
    if not (surfaces := flight.surfaces and flight.surfaces.remove_outliers(MAX_COMMAND)):
        return None
    # The autopilot also computes a command for a surface that the aircraft lacks.
    has_surface = np.array([[flight.mixer != "rudder_elevator"], [True], [flight.has_rudder]])
    angles = np.where(has_surface, np.clip(surfaces.values, -1.0, 1.0) * surface_limit, 0.0)
    throttle = np.full((1, len(surfaces.time)), np.nan)
    if series := flight.throttle and flight.throttle.remove_outliers(MAX_COMMAND):
        throttle = np.clip(series.interpolate_values(surfaces.time), 0.0, 1.0)
    return surfaces._replace(values=np.vstack([angles, throttle]))


def _list_data_notes(run: Run, flight: Flight) -> list[str]:
    missing_data_notes = {
        ORIENTATION_COLUMNS[0]: "The log has no attitude, so no tracking error.",
        AIRCRAFT.setpoint_columns[0]: "The flight has no attitude setpoint, so no tracking error.",
        AIRCRAFT.command_columns[0]: "The log has no surface commands.",
        "airspeed": "The log has neither a usable airspeed nor a ground speed.",
    }
    notes = [note for name, note in missing_data_notes.items() if not run.has_signal(name)]
    if not flight.is_airborne:
        basis = "speed" if run.has_signal("airspeed") else "nothing"
        notes.append(f"The log has no land detector, so {basis} separates flight from the ground.")
    if "flaps" in run.signals:
        is_moved = np.abs(run.signals["flaps"] - np.median(run.signals["flaps"])) > MIN_FLAP_TRAVEL
        if is_moved.any():
            notes.append(
                f"The flaps were in another position for {is_moved.sum() * run.period:.1f} s, "
                f"first at {run.time[is_moved.argmax()]:.1f} s. That changes trim and lift."
            )
    return notes
