"""The parameters of the default law."""
# ruff: noqa: E501

from irl_control.configuration.parameters import Parameter
from irl_control.control.attitude.adaptive.model import MAX_DELAY

# fmt: off
SELF_TUNING_PARAMETERS = (
    Parameter("learning.airframe", True, "Identify the control, damping and stability derivatives, and the residues of structural modes."),
    Parameter("learning.servo", True, "Identify the delay, and the servos' lag and backlash."),
    Parameter("learning.modes", True, "Find structural modes and vibration, and notch them."),
    Parameter("learning.noise", True, "Estimate the gust intensity and the gyro's noise, which set the observer's gains."),
    Parameter("learning.bellman", True, "Adjust the bandwidth, and retrain the critic by its Bellman equation."),
    Parameter("learning.experience", False, "Correct the critic by its Bellman error on measured intervals. It is off because it does not lower the error."),
    Parameter("critic.error_weight", [600.0, 800.0, 4.0], "Surface rate, in rad/s, that costs as much as one rad of error in roll, pitch and yaw. Higher values give smaller errors and more surface activity, as far as the margins allow.", "1/s", (0.1, 1e4)),
    Parameter("critic.rate_weight", 0.6, "Cost of rate errors relative to angle errors. Higher values give less overshoot.", "", (0.0, 100.0)),
    Parameter("critic.activity", 0.55, "RMS surface rate at which the error weights are about halved. Lower values reduce servo motion in turbulence.", "rad/s", (0.01, 100.0)),
    Parameter("critic.discount", 0.1, "Discount rate of future costs.", "1/s", (0.0, 1.0)),
    Parameter("critic.surface_rate", 5.0, "Maximum commanded surface rate: the bound of the critic's policy. From 30 ms of delay on, 0.6 of it is used.", "rad/s", (0.2, 100.0)),
    Parameter("critic.phase_lag", 1.6, "The bandwidth is limited to this over the loop's latency. Lower values leave more margin for unmodelled dynamics.", "rad", (0.05, 3.0)),
    Parameter("critic.gain_margin", 1.5, "The bandwidth is lowered until the identified loop has this gain margin.", "", (1.05, 20.0)),
    Parameter("critic.delay_margin", 0.005, "The bandwidth is lowered until the identified loop has this delay margin, plus a tenth of the delay for its jitter.", "s", (0.0005, 0.5)),
    Parameter("critic.caution", 1.6, "The required margins grow by this many standard deviations of the model.", "", (0.0, 20.0)),
    Parameter("max_load_factor", 4.0, "The default law's limit on the lift over the weight. The negative limit is half of it.", "", (1.2, 20.0)),
    Parameter("max_airspeed", 0.0, "The default law raises the nose to stay below this airspeed; 0 selects twice `airframe.cruise_airspeed`.", "m/s", (0.0, 700.0)),
    Parameter("stall_airspeed", 0.0, "Stall speed in level flight. The default law asks for no more lift than that allows; 0 selects 0.55 × `airframe.cruise_airspeed`.", "m/s", (0.0, 350.0)),
    Parameter("model.delay", 0.0, "Optional starting value of the delay from a motion, through its sample, to the servo; 0 is unknown.", "s", (0.0, MAX_DELAY), live=False),
    Parameter("model.servo_lag", 0.0, "Optional starting value of the servos' time constant; 0 is unknown.", "s", (0.0, 0.2), live=False),
    Parameter("model.attitude_bandwidth", 0.0, "The measured attitude is followed at least up to this frequency. Above it, it is trusted as far as it agrees with the gyro.", "rad/s", (0.0, 100.0)),
    Parameter("model.memory", 100.0, "Forgetting time constant of the identified model, counted during manoeuvres.", "s", (0.1, 1e6)),
)
# fmt: on
