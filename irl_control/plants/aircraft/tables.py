"""The keys of an aircraft's vehicle file and scenario file, one per line."""
# ruff: noqa: E501

from dataclasses import replace

from irl_control.configuration.parameters import Parameter, ParameterTable
from irl_control.mixer import MIXERS
from irl_control.plants.estimates import ESTIMATED
from irl_control.plants.imu import IMU_CONDITIONS, ImuConditions
from irl_control.plants.scenario import COMMON_CONDITIONS
from irl_control.plants.timing import declare_rate
from irl_control.records import SettingsRecord


class AircraftProperties(SettingsRecord):
    """The values of `VEHICLE` in a record."""


class AircraftConditions(ImuConditions):
    """The values of `CONDITIONS` in a record."""


_LOAD_NAMES = {"lift": "Lift", "pitch": "Pitching moment", "side": "Side force", "roll": "Rolling moment", "yaw": "Yawing moment"}  # fmt: skip
_TERM_DESCRIPTIONS = {
    "zero": "at zero angle of attack",
    "alpha": "per rad of angle of attack",
    "sideslip": "per rad of sideslip",
    "roll_rate": "per unit of roll rate × span / (2 airspeed)",
    "pitch_rate": "per unit of pitch rate × chord / (2 airspeed)",
    "yaw_rate": "per unit of yaw rate × span / (2 airspeed)",
    "aileron": "per rad of aileron",
    "elevator": "per rad of elevator",
    "rudder": "per rad of rudder",
}


def _declare_coefficient(
    name: str,
    default: float = 0.0,
    note: str = "",
    range: tuple[float, float] = (-200.0, 200.0),
    required: bool = False,
) -> Parameter:
    load, term = name.split(".")
    description = f"{_LOAD_NAMES[load]} coefficient {_TERM_DESCRIPTIONS[term]}. {note}".strip()
    unit = "1/rad" if _TERM_DESCRIPTIONS[term].startswith("per rad") else ""
    return Parameter(name, default, description, unit, range, required=required)


_DAMPING_RANGE = (-200.0, 0.0)
_ASYMMETRIC_COEFFICIENTS = (
    *(f"{axis}.{term}" for axis in ("roll", "yaw") for term in ("zero", "pitch_rate", "elevator")),
    *(f"pitch.{term}" for term in ("roll_rate", "yaw_rate", "aileron", "rudder")),
)

# The defaults are typical of a small aircraft with a tail.
# fmt: off
VEHICLE = ParameterTable(
    Parameter("mass", 1.0, "Take-off mass.", "kg", (0.001, 1e6), required=True),
    Parameter("inertia", [1.0, 1.0, 1.0, 0.0], "Jx, Jy, Jz and Jxz, in FRD axes.", "kg m²", (-1e9, 1e9), required=True),
    Parameter("wing_area", 1.0, "Reference area.", "m²", (1e-3, 1e3), required=True),
    Parameter("span", 1.0, "Wing span.", "m", (0.05, 100.0), required=True),
    Parameter("chord", ESTIMATED, "Mean aerodynamic chord. Estimated as area over span.", "m", (0.01, 30.0)),
    Parameter("surface_limit_deg", 30.0, "Maximum deflection of each surface, in both directions.", "°", (1.0, 90.0)),
    Parameter("mixer", "conventional", "The arrangement of the surfaces. Coefficients always refer to the equivalent aileron, elevator and rudder.", choices=MIXERS),
    Parameter("cruise_airspeed", 1.0, "Nominal airspeed in level flight.", "m/s", (1.0, 350.0), required=True),
    Parameter("airspeed_envelope", [ESTIMATED] * 2, "Minimum and maximum operating airspeed. Estimated as 0.8 to 1.3 × cruise, with a margin above the stall.", "m/s", (1.0, 500.0)),
    Parameter("air_density", 1.225, "Density of the ambient air.", "kg/m³", (0.01, 2.0)),
    Parameter("stall.angle", 0.26, "Angle of attack at which half the flow has separated.", "rad", (0.05, 1.0)),
    Parameter("stall.sharpness", 50.0, "Steepness of the transition to a flat plate's lift.", "1/rad", (5.0, 200.0)),
    Parameter("propeller.area", ESTIMATED, "Area of the propeller disc. Estimated so that the static thrust equals the weight.", "m²", (1e-4, 1e3)),
    Parameter("propeller.exit_speed", ESTIMATED, "Speed of the slipstream at full throttle. Estimated as twice cruise.", "m/s", (1.0, 1000.0)),
    Parameter("propeller.efficiency", 1.0, "Fraction of the ideal actuator disc's thrust.", "", (0.01, 1.0)),
    Parameter("drag.parasitic", 0.04, "Drag coefficient at zero lift.", "", (0.0, 1.0)),
    Parameter("drag.oswald", 0.8, "Span efficiency, which sets the induced drag.", "", (0.1, 1.0)),
    Parameter("drag.elevator", 0.0, "Drag coefficient per rad of elevator.", "", (-1.0, 1.0)),
    _declare_coefficient("lift.zero", 0.2),
    _declare_coefficient("lift.alpha", ESTIMATED, "Estimated from the aspect ratio.", (0.5, 20.0)),
    _declare_coefficient("lift.pitch_rate", 6.0),
    _declare_coefficient("lift.elevator"),
    _declare_coefficient("pitch.zero", ESTIMATED, "Estimated so that cruise needs no elevator."),
    _declare_coefficient("pitch.alpha", ESTIMATED, "Estimated for a static margin of 15 %."),
    _declare_coefficient("pitch.pitch_rate", -12.0, range=_DAMPING_RANGE),
    _declare_coefficient("pitch.elevator", required=True),
    _declare_coefficient("side.sideslip", -0.5),
    _declare_coefficient("side.roll_rate"),
    _declare_coefficient("side.yaw_rate"),
    _declare_coefficient("side.aileron"),
    _declare_coefficient("side.rudder"),
    _declare_coefficient("roll.sideslip", -0.06),
    _declare_coefficient("roll.roll_rate", -0.45, range=_DAMPING_RANGE),
    _declare_coefficient("roll.yaw_rate", 0.1),
    _declare_coefficient("roll.aileron", note="0 or omitted with `mixer: rudder_elevator`.", required=True),
    _declare_coefficient("roll.rudder"),
    _declare_coefficient("yaw.sideslip", 0.07),
    _declare_coefficient("yaw.roll_rate", -0.03),
    _declare_coefficient("yaw.yaw_rate", -0.12, range=_DAMPING_RANGE),
    _declare_coefficient("yaw.aileron"),
    _declare_coefficient("yaw.rudder", note="0 without a rudder.", required=True),
    *(_declare_coefficient(name, note="0 for a symmetric aircraft.") for name in _ASYMMETRIC_COEFFICIENTS),
)

CONDITIONS = ParameterTable(
    *COMMON_CONDITIONS,
    declare_rate(250.0),
    Parameter("airspeed", 0.0, "Initial airspeed, in level trim; 0 is the vehicle's `cruise_airspeed`.", "m/s", (0.0, 350.0), live=False),
    Parameter("altitude", 200.0, "Initial altitude. There is no collision with the ground.", "m", (0.0, 1e4), live=False),
    Parameter("initial_attitude_deg", [0.0, 0.0], "Initial roll and pitch, relative to level trim. The velocity in body axes is that of the trim.", "°", (-180.0, 180.0), live=False),
    Parameter("setpoint_deg", [0.0, 0.0, 0.0], "Roll, pitch and yaw, of the FRD body in NED.", "°", (-180.0, 180.0)),
    Parameter("yaw_score", "sideslip", "Yaw error of the score: the sideslip, or the heading minus its setpoint.", choices=("sideslip", "heading"), live=False),
    Parameter("wind", [0.0, 0.0, 0.0], "Steady velocity of the air: north, east, down.", "m/s", (-50.0, 50.0)),
    Parameter("turbulence", "none", "Dryden gusts at low altitude.", choices=("none", "light", "moderate")),
    Parameter("turbulence_scale", 1.0, "Factor on the gust velocities.", "", (0.0, 10.0)),
    Parameter("delay", 0.008, "Time from a sample to the arrival of its command at the servos.", "s", (0.0, 0.2)),
    Parameter("jitter", 0.0, "Half-width of a uniform jitter on each command's delay. Commands keep their order.", "s", (0.0, 0.05)),
    Parameter("servo.lag", 0.03, "Time constant of the servos; 0 is no lag.", "s", (0.0, 1.0)),
    Parameter("servo.rate_deg_s", 300.0, "Rate limit of the servos; 0 is unlimited.", "°/s", (0.0, 1e5)),
    Parameter("servo.limit_deg", 0.0, "Maximum deflection; 0 is the vehicle's `surface_limit_deg`.", "°", (0.0, 90.0)),
    Parameter("servo.pwm_rate", 0.0, "Frequency at which the servos and the motor take the latest command; 0 is on arrival.", "Hz", (0.0, 2000.0)),
    Parameter("servo.quantization_deg", 0.0, "Resolution of each servo's command; 0 is continuous.", "°", (0.0, 10.0)),
    Parameter("servo.dead_band_deg", 0.0, "Position error, in either direction, that a servo does not correct.", "°", (0.0, 10.0)),
    Parameter("servo.backlash_deg", 0.0, "Total play between each servo and its surface.", "°", (0.0, 10.0)),
    Parameter("throttle.lag", 0.1, "Time constant of the motor; 0 is no lag.", "s", (0.0, 10.0)),
    Parameter("throttle.fixed", False, "Hold the trim throttle, and ignore the throttle command."),
    *IMU_CONDITIONS,
    Parameter("imu.accelerometer", True, "Report the specific force."),
    Parameter("imu.accelerometer_noise", 0.1, "Standard deviation of the accelerometer's white noise.", "m/s²", (0.0, 100.0)),
    Parameter("imu.gyro_cutoff_hz", 0.0, "Cutoff of the gyro's second-order Butterworth filter, which acts before sampling; 0 is no filter.", "Hz", (0.0, 2000.0), live=False),
    Parameter("imu.attitude_lag", 0.0, "Time constant of the attitude output; 0 is no lag.", "s", (0.0, 2.0), live=False),
    Parameter("imu.estimator_gain", 0.0, "Proportional gain of a Mahony filter that estimates the attitude from gyro, accelerometer and pitot; 0 is the true attitude.", "rad/s", (0.0, 20.0), live=False),
    Parameter("imu.gap_duration", 0.0, "Time without IMU samples, at the end of each `imu.gap_period`.", "s", (0.0, 1e3)),
    Parameter("imu.gap_period", 2.0, "Time from one gap in the IMU's samples to the next.", "s", (0.01, 1e6)),
    Parameter("vibration.amplitude_deg_s", 0.0, "Amplitude at trim, on each gyro axis, of each of two tones at 1 and 2 × the shaft frequency. The accelerometer gets 0.1 m/s² per °/s.", "°/s", (0.0, 1e3)),
    Parameter("vibration.frequency_hz", 120.0, "Shaft frequency at trim. Frequency and amplitude are proportional to the throttle.", "Hz", (1.0, 2000.0)),
    Parameter("mode.frequency_hz", [0.0, 0.0, 0.0], "Frequency of a structural mode that the IMU measures in roll, pitch and yaw; 0 is none.", "Hz", (0.0, 200.0), live=False),
    Parameter("mode.residue", [-0.5, -0.5, -0.5], "Each mode's angular acceleration per rad of its axis' surface, as a multiple of the rigid body's.", "", (-10.0, 10.0), live=False),
    Parameter("mode.damping", 0.03, "Damping ratio of the modes.", "", (0.0, 1.0), live=False),
    Parameter("pitot_noise", 2.0, "Standard deviation of each sample of dynamic pressure.", "Pa", (0.0, 1e3)),
    Parameter("pitot_rate", 0.0, "Frequency of new values of dynamic pressure, which are held in between; 0 is every sample.", "Hz", (0.0, 2000.0)),
    Parameter("pitot_lag", 0.0, "Time constant of the pitot; 0 is no lag.", "s", (0.0, 10.0)),
    Parameter("fault.stuck", [0.0, 0.0, 0.0], "1 for each physical servo that is stuck, and 0 for the others.", "", (0.0, 1.0)),
    Parameter("fault.stuck_deg", [0.0, 0.0, 0.0], "Deflection at which each stuck servo stays. It moves there at `servo.rate_deg_s`.", "°", (-90.0, 90.0)),
    Parameter("fault.effectiveness", [1.0, 1.0, 1.0], "Scales the effectiveness of aileron, elevator and rudder.", "", (-4.0, 4.0)),
    Parameter("fault.surface_bias_deg", [0.0, 0.0, 0.0], "Offset on the deflection of aileron, elevator and rudder.", "°", (-45.0, 45.0)),
    Parameter("fault.inertia_scale", 1.0, "Scales the whole inertia tensor.", "", (0.5, 4.0)),
    Parameter("fault.stability_scale", 1.0, "Scales the moments due to angle of attack, sideslip and body rates.", "", (0.25, 2.0)),
    Parameter("fault.cg_shift", [0.0, 0.0, 0.0], "Displacement of the centre of gravity: forward, right, down.", "m", (-1.0, 1.0)),
)

# The keys of `DYNAMICS` that are the vehicle's defaults for a condition of the scenario.
CONDITION_BY_KEY = {
    "delay": "delay",
    "servo_lag": "servo.lag",
    "vibration_frequency_hz": "vibration.frequency_hz",
    "vibration_amplitude_deg_s": "vibration.amplitude_deg_s",
    "mode_frequency_hz": "mode.frequency_hz",
    "mode_residue": "mode.residue",
}

# The keys of a vehicle file without mass or geometry. equivalent.py has their equations.
DYNAMICS = ParameterTable(
    VEHICLE["cruise_airspeed"],
    Parameter("control_effectiveness", [0.0] * 9, "Row-major 3×3: roll, pitch and yaw acceleration per rad of aileron, elevator and rudder, at cruise in FRD axes. Without a rudder, its column is zero.", "1/s²", (-1e5, 1e5), required=True),
    VEHICLE["surface_limit_deg"],
    VEHICLE["mixer"],
    VEHICLE["airspeed_envelope"],
    Parameter("damping", [ESTIMATED] * 9, "Row-major 3×3: roll, pitch and yaw acceleration per rad/s of roll, pitch and yaw rate.", "1/s", (-1e3, 1e3)),
    Parameter("stiffness", [ESTIMATED] * 3, "Roll acceleration per rad of sideslip, pitch acceleration per rad of angle of attack, and yaw acceleration per rad of sideslip.", "1/s²", (-1e4, 1e4)),
    Parameter("flow_relaxation", [ESTIMATED] * 2, "Rates at which lift and side force reduce the angle of attack and the sideslip: −Zα / V and −Yβ / V.", "1/s", (-10.0, 200.0)),
    Parameter("trim", [0.0, 0.0, 0.0], "Aileron, elevator and rudder in level cruise.", "rad", (-1.6, 1.6)),
    *(replace(CONDITIONS[name], name=key, description=f"This vehicle's default for the scenario's `{name}`.") for key, name in CONDITION_BY_KEY.items()),
)
# fmt: on
