"""ArduPlane's commands: from AETR or, in a log without it, by inverting the servo outputs."""

from typing import NamedTuple

import numpy as np

from irl_control.analysis.importing.flight_log.flight import Flight, select_mixer
from irl_control.analysis.importing.flight_log.series import Series, read_series
from irl_control.formats.flight_log.log import FlightLog

SURFACE_RANGE, PERCENT = 4500.0, 100.0  # full scale in AETR
CHANNEL_COUNT = 32
# Values of SERVOn_FUNCTION.
AILERON, ELEVATOR, RUDDER, THROTTLE = 4, 19, 21, 70
LEFT_FLAPERON, RIGHT_FLAPERON = 24, 25
LEFT_THROTTLE, RIGHT_THROTTLE = 73, 74
LEFT_ELEVON, RIGHT_ELEVON, LEFT_V_TAIL, RIGHT_V_TAIL = 77, 78, 79, 80
_DIFFERENTIAL_SPOILERS = {16, 17, 86, 87}  # split elevons, which also steer in yaw
_LEGACY_CHANNELS = {"ROLL": AILERON, "PITCH": ELEVATOR, "THROTTLE": THROTTLE, "YAW": RUDDER}
# Signs of the two outputs for each value of ELEVON_OUTPUT and VTAIL_OUTPUT.
_LEGACY_MIXER_SIGNS = {1.0: (1, 1), 2.0: (1, -1), 3.0: (-1, 1), 4.0: (-1, -1)}
LEGACY_MIXER_CENTER = 1500.0  # µs


class Servo(NamedTuple):
    """One output channel. The pulse widths are in µs."""

    channel: int  # from 1
    min_width: float
    trim_width: float
    max_width: float
    is_reversed: bool

    def compute_deflection(self, width: np.ndarray) -> np.ndarray:
        """Return the command, ±1: the inverse of SRV_Channel::pwm_from_angle."""
        offset = width - self.trim_width
        travel = np.where(offset > 0, self.max_width, self.min_width) - self.trim_width
        return (-offset if self.is_reversed else offset) / np.maximum(np.abs(travel), 1.0)

    def compute_throttle(self, width: np.ndarray) -> np.ndarray:
        """Return the command, 0 to 1: the inverse of SRV_Channel::pwm_from_range."""
        fraction = (width - self.min_width) / max(self.max_width - self.min_width, 1.0)
        return 1.0 - fraction if self.is_reversed else fraction


def add_commands(flight: Flight, log: FlightLog) -> None:
    """Fill in the surfaces, the throttle, the flaps and the surface layout of `flight`."""
    parameters = log.parameters
    if servos := _list_servos(parameters):
        has_spoilers = bool(servos.keys() & _DIFFERENTIAL_SPOILERS)
        if servos.keys() & {ELEVATOR, LEFT_ELEVON, LEFT_V_TAIL} or has_spoilers:
            yaw_functions = {RUDDER, LEFT_V_TAIL, LEFT_THROTTLE}
            flight.has_rudder = has_spoilers or bool(servos.keys() & yaw_functions)
            flight.mixer = select_mixer(
                has_aileron=bool(servos.keys() & {AILERON, LEFT_FLAPERON})
                and not parameters.get("RUDDER_ONLY"),
                has_elevons=LEFT_ELEVON in servos or has_spoilers,
                has_v_tail=LEFT_V_TAIL in servos,
            )
    elif parameters.get("ELEVON_OUTPUT") or parameters.get("VTAIL_OUTPUT"):
        flight.mixer = "elevon" if parameters.get("ELEVON_OUTPUT") else "v_tail"
    if commands := read_series(log, "AETR", "Ail", "Elev", "Rudd", "Thr"):
        flight.surfaces = commands.map_values(lambda values: values[:3] / SURFACE_RANGE)
        flight.throttle = commands.map_values(lambda values: values[3] / PERCENT)
        flaps = read_series(log, "AETR", "Flap")
        flight.flaps = flaps and flaps.map_values(lambda values: values / PERCENT)
    elif parameters.get("ELEVON_MIXING"):
        flight.notes.append("The transmitter mixed the elevons, so the commands are not known.")
    elif ("RCOU", 0) in log.tables:
        _add_servo_commands(flight, log, servos or _list_legacy_servos(parameters))


def _create_servo(parameters: dict[str, float], prefix: str, channel: int) -> Servo:
    """The defaults are those of ArduPlane."""
    min_width, trim_width, max_width, is_reversed, sign = (
        parameters.get(f"{prefix}{channel}_{name}", default)
        for name, default in {
            "MIN": 1100,
            "TRIM": 1500,
            "MAX": 1900,
            "REVERSED": 0,
            "REV": 1,
        }.items()
    )
    return Servo(channel, min_width, trim_width, max_width, bool(is_reversed) or sign < 0)


def _list_servos(parameters: dict[str, float]) -> dict[float, Servo]:
    """Return the first servo of each function. It is empty before 3.8."""
    return {
        function: _create_servo(parameters, "SERVO", channel)
        for channel in range(CHANNEL_COUNT, 0, -1)
        if (function := parameters.get(f"SERVO{channel}_FUNCTION", 0.0)) > 0
    }


def _list_legacy_servos(parameters: dict[str, float]) -> dict[float, Servo]:
    """Before 3.8, an output had the channel and the calibration of its stick."""
    return {
        function: _create_servo(parameters, "RC", channel)
        for default, (axis, function) in enumerate(_LEGACY_CHANNELS.items(), 1)
        for channel in range(1, CHANNEL_COUNT + 1)
        if channel == parameters.get(f"RCMAP_{axis}", default)
    }


def _add_servo_commands(flight: Flight, log: FlightLog, servos: dict[float, Servo]) -> None:
    """Invert Plane::channel_function_mixer, or channel_output_mixer before 3.8. With gain k:

    first output = k (elevator - other), second output = k (elevator + other).
    """
    time = log.tables["RCOU", 0].time
    widths = {}
    for function, servo in servos.items():
        field = f"C{servo.channel}|Ch{servo.channel}"
        if series := read_series(log, "RCOU", field) or read_series(log, "RCO2", field):
            width = series.interpolate_values(time)[0]
            widths[function] = np.where(width > 0, width, np.nan)  # 0 is no pulse
    gain, offset = (log.parameters.get(*x) for x in (("MIXING_GAIN", 0.5), ("MIXING_OFFSET", 0.0)))
    # A positive MIXING_OFFSET amplifies the other axis, and a negative one the elevator.
    elevator_gain, other_gain = (gain * (1.0 + max(x, 0.0) / PERCENT) for x in (-offset, offset))

    def invert_mixer(first: np.ndarray, second: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return 0.5 * (first + second) / elevator_gain, 0.5 * (second - first) / other_gain

    for name, other in (("ELEVON_OUTPUT", AILERON), ("VTAIL_OUTPUT", RUDDER)):
        signs = _LEGACY_MIXER_SIGNS.get(log.parameters.get(name, 0.0))
        if signs and {ELEVATOR, other} <= widths.keys():
            outputs = (
                sign * (widths[function] - LEGACY_MIXER_CENTER)
                for sign, function in zip(signs, (ELEVATOR, other))
            )
            widths[ELEVATOR], widths[other] = LEGACY_MIXER_CENTER + np.array(invert_mixer(*outputs))
    commands = {key: servos[key].compute_deflection(width) for key, width in widths.items()}
    for first, second, other in (
        (LEFT_ELEVON, RIGHT_ELEVON, AILERON),
        (RIGHT_V_TAIL, LEFT_V_TAIL, RUDDER),
    ):
        if {first, second} <= commands.keys():
            commands[ELEVATOR], commands[other] = invert_mixer(commands[first], commands[second])
    if {LEFT_FLAPERON, RIGHT_FLAPERON} <= commands.keys():  # aileron plus and minus the flaps
        commands.setdefault(AILERON, 0.5 * (commands[LEFT_FLAPERON] + commands[RIGHT_FLAPERON]))
    if ELEVATOR not in commands:
        return
    surfaces = [commands.get(key, np.zeros(len(time))) for key in (AILERON, ELEVATOR, RUDDER)]
    flight.surfaces = Series(time, np.array(surfaces), "RCOU")
    if motors := [key for key in (THROTTLE, LEFT_THROTTLE, RIGHT_THROTTLE) if key in widths]:
        throttles = [servos[key].compute_throttle(widths[key]) for key in motors]
        flight.throttle = Series(time, np.mean(throttles, axis=0, keepdims=True), "RCOU")
    flight.notes.append(
        "The log has no AETR, so the commands were computed from the servo outputs."
    )
