"""Reads the signals that the identification needs from a `Run`, at their own sample times."""

from typing import NamedTuple

import numpy as np

from irl_control.analysis.identification.aircraft.signal_samples import Samples, create_samples
from irl_control.analysis.identification.aircraft.slow_log import restore_commands
from irl_control.analysis.run import Run
from irl_control.control import status
from irl_control.errors import BagError, ParameterError
from irl_control.mixer import MIXERS, RUDDER_ELEVATOR
from irl_control.signals import SURFACE_NAMES
from irl_control.vehicles.aircraft import APPLIED_SURFACE_COLUMNS, SEA_LEVEL_DENSITY
from irl_control.vehicles.spec import ORIENTATION_COLUMNS, RATE_COLUMNS

_MIN_AIRSPEED = 4.0  # m/s; below this a pitot reads only its noise
_MIN_SPEED_RATIO = 0.7  # to the median; an aircraft cruises at 1.4 times its stall speed or more
_MIN_MIXED_FRACTION = 0.99  # of the rudder's motion, which the aileron's explains
_END_MARGIN = 1.5  # s; longer than a flare and a land detector's delay
_MAX_RATE, _MAX_SURFACE, _MAX_AIRSPEED = 35.0, 2.0, 350.0  # rad/s, rad, m/s; beyond is corrupt
_UNUSABLE_STATUS = (
    *(status.ON_GROUND, status.AIRSPEED_IMPLAUSIBLE, status.IMU_FROZEN),
    *(status.IMU_RATES_IN_DEGREES, status.IMU_INCONSISTENT, status.IMU_CLOCK_CONFLICT),
)
_HANDBACK_STATUS = status.HANDBACK_MASK | status.EMERGENCY_STOP


class FlightSamples(NamedTuple):
    """What the identification reads from a run."""

    rates_frd: Samples  # rad/s; only in flight
    down_frd: Samples  # the unit vector along gravity
    airspeed: Samples  # m/s
    commands: Samples  # aileron, elevator and rudder, rad
    median_airspeed: float  # m/s
    cruise_airspeed: float  # m/s, at which the estimates are stated
    mixer: int  # an index of `MIXERS`
    has_pilot_commands: bool = False  # whether a trace's commands are partly an autopilot's
    command_time_resolution: float = 0.0  # s between logged commands, unless the log has them all
    aliased_fractions: np.ndarray = np.zeros(3)  # of each command's power, in such a log
    rudder_mix: float = 0.0  # rudder per aileron, if that was all it did; its command is then 0


def read_flight_samples(run: Run, notes: list[str]) -> FlightSamples:
    """Return the parts of `run` in which the aircraft flies. Raises `BagError`."""
    rates = _stack_columns(run.signals, RATE_COLUMNS)
    w, x, y, z = _stack_columns(run.signals, ORIENTATION_COLUMNS).T
    down = np.column_stack(
        [2 * (x * z - w * y), 2 * (y * z + w * x), w * w - x * x - y * y + z * z]
    )
    down /= np.linalg.norm(down, axis=1, keepdims=True)
    airspeed = _read_airspeed(run, notes)
    speeds = airspeed.interpolate_values(run.time)[:, 0]
    is_flying = (speeds > _MIN_AIRSPEED) & (run.status & sum(_UNUSABLE_STATUS) == 0)
    if not is_flying.any():
        raise BagError(
            f"{run.name} has no flight: it is on the ground or below {_MIN_AIRSPEED:g} m/s"
        )
    # Wind on the ground can outlast the flight, but it has little of the dynamic pressure.
    sorted_speeds = np.sort(speeds[is_flying])
    impulses = np.cumsum(sorted_speeds**2)
    median_speed = sorted_speeds[np.searchsorted(impulses, 0.5 * impulses[-1])]
    is_flying &= speeds > _MIN_SPEED_RATIO * median_speed
    # A flight that a log ends with, or that a stall or a landing ends, is abnormal just before.
    end_times = np.append(run.time[1:][is_flying[:-1] & ~is_flying[1:]], run.time[-1])
    remaining_times = end_times[np.searchsorted(end_times, run.time)] - run.time
    if (is_normal := is_flying & (remaining_times > _END_MARGIN)).sum() > 1:
        is_flying = is_normal
    gyro = create_samples("gyro", run.time, rates, _MAX_RATE)
    is_overridden = _find_overridden_rows(run)
    commands = _read_commands(run, is_overridden)
    is_in_flight = np.interp(commands.time, run.time, is_flying) == 1.0
    if (mixer := run.parameters.get("airframe.mixer", MIXERS[0])) not in MIXERS:
        raise ParameterError(f"airframe.mixer = {mixer!r} must be one of {', '.join(MIXERS)}")
    has_aileron = mixer != MIXERS[RUDDER_ELEVATOR]
    if rudder_mix := has_aileron * measure_rudder_mix(commands.values[is_in_flight]):
        commands.values[:, 2] = 0.0
    resolution, aliased_fractions = 0.0, np.zeros(3)
    if not commands.is_held:
        resolution = commands.period
        commands, aliased_fractions = restore_commands(commands, gyro, is_in_flight)
    cruise_airspeed = None if run.has_trace else run.parameters.get("airframe.cruise_airspeed")
    median_airspeed = float(np.median(speeds[is_flying]))
    return FlightSamples(
        rates_frd=create_samples("gyro", run.time[is_flying], rates[is_flying], _MAX_RATE),
        down_frd=create_samples("orientation", run.time, down, 2.0),
        airspeed=airspeed,
        commands=commands,
        median_airspeed=median_airspeed,
        cruise_airspeed=cruise_airspeed or median_airspeed,
        mixer=MIXERS.index(mixer),
        has_pilot_commands=bool(is_overridden.any()),
        command_time_resolution=resolution,
        aliased_fractions=aliased_fractions,
        rudder_mix=rudder_mix,
    )


def measure_rudder_mix(surfaces: np.ndarray) -> float:
    """Return the rudder's ratio to the aileron if it only follows that, and otherwise 0.

    ArduPlane's KFF_RDDRMIX does so by default. No fit can then separate the two surfaces.
    """
    aileron, _, rudder = np.diff(surfaces, axis=0).T
    product = float(aileron @ rudder)
    is_mixed = product**2 > _MIN_MIXED_FRACTION * (aileron @ aileron) * (rudder @ rudder)
    return product / float(aileron @ aileron) if is_mixed else 0.0


def get_air_density(run: Run) -> float:
    """Return the density that converts the run's dynamic pressure to its airspeed, kg/m³."""
    return run.parameters.get("airspeed.air_density", SEA_LEVEL_DENSITY)


def _stack_columns(table: dict[str, np.ndarray], names: tuple[str, ...]) -> np.ndarray:
    absent = np.full(len(table["time"]), np.nan)
    return np.column_stack([table.get(name, absent) for name in names])


def _read_airspeed(run: Run, notes: list[str]) -> Samples:
    pressure = _stack_columns(run.signals, ("dynamic_pressure",))
    speeds = np.sqrt(2.0 * np.maximum(pressure, 0.0) / get_air_density(run))
    if not run.has_signal("dynamic_pressure"):
        if not (cruise_airspeed := run.parameters.get("airframe.cruise_airspeed")):
            raise BagError(
                f"{run.name} has no airspeed. If it was flown at a steady speed, give that with "
                "--set airframe.cruise_airspeed=M_PER_S"
            )
        notes.append(f"There is no airspeed, so it is taken as a constant {cruise_airspeed:g} m/s.")
        speeds[:] = cruise_airspeed
    return create_samples("airspeed", run.time, speeds, _MAX_AIRSPEED)


def _find_overridden_rows(run: Run) -> np.ndarray:
    """Return the rows of a trace in which a pilot or an autopilot moved the surfaces."""
    changes = np.zeros(len(run.time) + 1, int)
    is_active = False
    for event in run.events if run.has_trace else ():
        if event["event"] == "pilot_override" and event["active"] != is_active:
            is_active = event["active"]
            changes[np.clip(event["row"], 0, len(run.time))] += 1 if is_active else -1
    return (np.cumsum(changes[:-1]) > 0) | (run.status & _HANDBACK_STATUS > 0)


def _read_commands(run: Run, is_overridden: np.ndarray) -> Samples:
    table = run.logged_commands or run.signals
    surfaces = _stack_columns(table, SURFACE_NAMES)
    is_absent = np.isnan(surfaces).all(axis=0)
    if not is_absent.all():
        surfaces[:, is_absent] = 0.0
    if is_overridden.any():
        # A row has the mean of the applied surfaces since the row before it.
        applied = np.roll(_stack_columns(table, APPLIED_SURFACE_COLUMNS), -1, axis=0)
        surfaces[is_overridden] = applied[is_overridden]
    order = np.argsort(table["time"], kind="stable")
    # A bag has every command that was sent. An autopilot logs only some of them.
    return create_samples(
        "surface commands", table["time"][order], surfaces[order], _MAX_SURFACE, not run.autopilot
    )
