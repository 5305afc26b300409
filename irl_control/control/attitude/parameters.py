"""The parameters of the attitude controller. Each law declares its own in its module."""
# ruff: noqa: E501

from dataclasses import replace

from irl_control.configuration.parameters import Parameter, ParameterTable
from irl_control.control.attitude.dispatch import LAWS
from irl_control.control.controller import COMMON_PARAMETERS
from irl_control.control.generator import GENERATOR_PARAMETERS
from irl_control.control.supervisor import SUPERVISOR_PARAMETERS
from irl_control.mixer import MIXERS

# fmt: off
_AIRFRAME_PARAMETERS = (
    Parameter("airframe.inertia", [1.0, 1.0, 1.0, 0.0], "Jx, Jy, Jz and Jxz, in FRD axes.", "kg m²", (-1e9, 1e9), live=False, required=True, alternative="geometry"),
    Parameter("airframe.wing_area", 1.0, "Reference wing area.", "m²", (1e-3, 1e3), live=False, required=True, alternative="geometry"),
    Parameter("airframe.span", 1.0, "Wing span.", "m", (0.05, 100.0), live=False, required=True, alternative="geometry"),
    Parameter("airframe.chord", 1.0, "Mean aerodynamic chord.", "m", (0.01, 30.0), live=False, required=True, alternative="geometry"),
    Parameter("airframe.surface_limit", 0.5, "Maximum deflection of each surface from neutral.", "rad", (0.01, 1.6), required=True),
    Parameter("airframe.cruise_airspeed", 1.0, "Nominal airspeed, at which the gains and the model are defined.", "m/s", (1.0, 350.0), live=False, required=True),
    Parameter("airframe.control_derivatives", [0.0] * 9, "Row-major 3×3: roll, pitch and yaw moment coefficient per rad of aileron, elevator and rudder, in FRD axes. The signs must be correct. Without a rudder, its column is zero.", "1/rad", (-100.0, 100.0), live=False, required=True, alternative="geometry"),
    Parameter("airframe.control_effectiveness", [0.0] * 9, "Row-major 3×3: roll, pitch and yaw acceleration per rad of aileron, elevator and rudder at cruise, in FRD axes. It stands in for `airframe.inertia`, `.wing_area`, `.span`, `.chord` and `.control_derivatives`. All zeros is unset.", "1/s²", (-1e5, 1e5), live=False, alternative="effectiveness"),
    Parameter("airframe.mixer", "conventional", "The arrangement of the surfaces. Elevons share `airframe.surface_limit` between aileron and elevator, and a V-tail between elevator and rudder. `rudder_elevator` has no aileron, and banks with the rudder.", choices=MIXERS, live=False),
)

_CONTROL_PARAMETERS = (
    Parameter("controller", "irl", "The learning law, a baseline, or your own class.", choices=LAWS.list_names(), accepts_import_path=True),
    Parameter("yaw_mode", "coordinated", "`coordinated` turns without sideslip and ignores the yaw setpoint; `hold` tracks it.", choices=("coordinated", "hold"), paper="hold"),
    Parameter("reference_bandwidth", 5.0, "Bandwidth of the critically damped third-order setpoint filter.", "rad/s", (0.1, 50.0)),
    Parameter("max_roll", 1.25, "Limit on the magnitude of the roll setpoint.", "rad", (0.0, 1.5)),
    Parameter("max_pitch", 0.9, "Limit on the magnitude of the pitch setpoint.", "rad", (0.0, 1.4)),
    Parameter("max_rate", 2.0, "Limit on the rate that is commanded to reduce an attitude error. The paper's law has no such limit.", "rad/s", (0.05, 20.0)),
    Parameter("failsafe.pitch", 0.0, "Pitch that is held, with wings level, while the setpoint is stale.", "rad", (-0.5, 0.5)),
    Parameter("airspeed.setpoint", 0.0, "Airspeed that the throttle holds; 0 selects `airframe.cruise_airspeed`.", "m/s", (0.0, 350.0)),
    Parameter("airspeed.gain", 2.0, "Throttle per airspeed error, with the error as a fraction of the cruise airspeed.", "", (0.0, 100.0)),
    Parameter("airspeed.integral_gain", 1.0, "Throttle per integral of the airspeed error, with the error as a fraction of the cruise airspeed.", "1/s", (0.0, 100.0)),
    Parameter("airspeed.trim_throttle", 0.45, "Initial estimate of the throttle for level flight at cruise. It is corrected from the pitot, so set it if there is none.", "", (0.0, 1.0)),
    Parameter("airspeed.ground_ratio", 0.35, "Fraction of the cruise airspeed below which the pitot indicates no flight. The throttle closes only if other evidence agrees. With 0 the aircraft always counts as airborne.", "", (0.0, 0.9)),
    Parameter("airspeed.air_density", 1.225, "Air density that converts dynamic pressure to airspeed.", "kg/m³", (0.1, 2.0), live=False),
    *GENERATOR_PARAMETERS,
    Parameter("generator.axis", "roll", "The setpoint that the test signal is added to.", choices=("roll", "pitch", "yaw")),
    Parameter("generator.amplitude", 0.1, "Amplitude of the test signal.", "rad", (-1.5, 1.5)),
)
# fmt: on

# An aircraft flies on with its last command, so it can wait out a gap in which a balancer falls.
_COMMON_PARAMETERS = (
    replace(parameter, default=0.25) if parameter.name == "failsafe.sensor_timeout" else parameter
    for parameter in COMMON_PARAMETERS
)

PARAMETERS = ParameterTable(
    *_COMMON_PARAMETERS,
    *_AIRFRAME_PARAMETERS,
    *_CONTROL_PARAMETERS,
    *SUPERVISOR_PARAMETERS,
    *LAWS.list_parameters(),
)
