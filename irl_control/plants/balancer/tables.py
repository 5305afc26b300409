"""The keys of a balancer's vehicle file and scenario file, one per line."""
# ruff: noqa: E501

from irl_control.configuration.parameters import Parameter, ParameterTable
from irl_control.plants.estimates import ESTIMATED
from irl_control.plants.imu import IMU_CONDITIONS, ImuConditions
from irl_control.plants.scenario import COMMON_CONDITIONS
from irl_control.plants.timing import DELAY_RANGE, declare_rate
from irl_control.records import SettingsRecord


class BalancerProperties(SettingsRecord):
    """The values of `VEHICLE` in a record."""


class BalancerConditions(ImuConditions):
    """The values of `CONDITIONS` in a record."""


# A record stores a choice as its index.
DRIVES = ("torque", "voltage", "velocity", "stepper")
TORQUE_DRIVE, VOLTAGE_DRIVE, VELOCITY_DRIVE, STEPPER_DRIVE = range(len(DRIVES))
ORIENTATION_SOURCES = ("truth", "none", "madgwick")
TRUE_ORIENTATION, NO_ORIENTATION, MADGWICK_ORIENTATION = range(len(ORIENTATION_SOURCES))
STAMP_SOURCES = ("source", "arrival")
SOURCE_STAMPS, ARRIVAL_STAMPS = range(len(STAMP_SOURCES))
HAND_ACTIONS = ("none", "hold", "lift")
NO_HAND, HOLDING_HAND, LIFTING_HAND = range(len(HAND_ACTIONS))

# fmt: off
VEHICLE = ParameterTable(
    Parameter("body.mass", 1.0, "Mass of the robot without its wheels.", "kg", (0.01, 1e3), required=True),
    Parameter("body.com_height", 1.0, "Height of the body's centre of mass above the axle.", "m", (0.005, 5.0), required=True),
    Parameter("body.inertia", [ESTIMATED] * 3, "Moments of inertia in roll, pitch and yaw, about the centre of mass. Estimated for a solid box.", "kg m²", (1e-7, 1e3)),
    Parameter("wheel.mass", 1.0, "Mass of one wheel.", "kg", (1e-3, 100.0), required=True),
    Parameter("wheel.inertia", ESTIMATED, "Moment of inertia of one wheel about its axle. Estimated for a solid disc.", "kg m²", (1e-8, 100.0)),
    Parameter("wheel.radius", 1.0, "Rolling radius.", "m", (0.005, 2.0), required=True),
    Parameter("wheel.separation", 1.0, "Distance between the two contact points.", "m", (0.02, 5.0), required=True),
    Parameter("motor.drive", "torque", "A command is a torque, a duty cycle, or a wheel speed for a speed loop or a stepper.", choices=DRIVES),
    Parameter("motor.max_torque", 1.0, "Stall torque at one wheel, or a stepper's holding torque.", "N m", (1e-3, 1e4), required=True),
    Parameter("motor.no_load_speed", 1.0, "Wheel speed at which the driving torque falls to zero.", "rad/s", (1.0, 1e4), required=True),
    Parameter("motor.max_voltage", 1.0, "A voltage drive's command for full voltage: 1 for a duty cycle, 12 for volts, 255 for counts.", "", (1e-3, 1e6)),
    Parameter("motor.rotor_inertia", ESTIMATED, "Reflected to the wheel: times the square of the gear ratio. Estimated as half of `wheel.inertia`.", "kg m²", (1e-9, 100.0)),
    Parameter("motor.coupled_rotor", False, "The rotor's inertia loads wheel and body with a torque drive too, as it does with every other. If false, it only sets the time to cross the backlash."),
    Parameter("motor.speed_bandwidth_hz", 20.0, "Crossover frequency of a velocity drive's PI loop.", "Hz", (1.0, 500.0)),
    Parameter("motor.cogging_cycles", 12, "Cycles of cogging torque per wheel revolution.", "", (1, 1000)),
    Parameter("encoder_counts", 4096, "Encoder counts, or a stepper's microsteps, per wheel revolution.", "", (4, 1 << 30)),
    Parameter("imu_height", ESTIMATED, "Height of the IMU above the axle. Estimated as `body.com_height`.", "m", (-5.0, 5.0)),
)

CONDITIONS = ParameterTable(
    *COMMON_CONDITIONS,
    declare_rate(200.0),
    Parameter("start_tilt_deg", 0.0, "Initial forward tilt. The robot starts at rest.", "°", (-55.0, 55.0), live=False),
    Parameter("slope_deg", 0.0, "Slope of the whole ground; positive is uphill ahead.", "°", (-30.0, 30.0), live=False),
    Parameter("tyre_friction", 1.0, "Coefficient of friction between tyre and ground, which limits the traction.", "", (0.01, 100.0), live=False),
    Parameter("mass_offset_deg", 0.0, "Forward rotation of the body's centre of mass about the axle.", "°", (-30.0, 30.0), live=False),
    Parameter("setpoint.speed", 0.0, "Forward speed.", "m/s", (-20.0, 20.0)),
    Parameter("setpoint.turn_rate", 0.0, "Yaw rate, positive to the left.", "rad/s", (-20.0, 20.0)),
    Parameter("setpoint.acceleration", 0.0, "Rate limit of the speed setpoint; 0 is unlimited.", "m/s²", (0.0, 100.0)),
    Parameter("push", 0.0, "Forward impulse at the centre of mass, applied over 50 ms, divided by the mass without payload.", "m/s", (-10.0, 10.0)),
    Parameter("payload.fraction", 0.0, "A point mass on the body, as a fraction of `body.mass`.", "", (0.0, 3.0)),
    Parameter("payload.position", [0.0, 1.0], "Forward and upward offset from the axle, in units of `body.com_height`.", "", (-3.0, 3.0)),
    Parameter("motor.strength", 1.0, "Scales the torque that the motors deliver.", "", (0.0, 4.0)),
    Parameter("motor.lag", 0.005, "Time constant of the drive's response to a command; 0 is no lag.", "s", (0.0, 1.0)),
    Parameter("motor.friction", 0.02, "Dry friction, as a fraction of `motor.max_torque`.", "", (0.0, 0.5)),
    Parameter("motor.dead_band", 0.0, "Torque or voltage commands below this fraction of full scale give no torque.", "", (0.0, 0.5)),
    Parameter("motor.cogging", 0.0, "Torque ripple, as a fraction of `motor.max_torque`.", "", (0.0, 0.5)),
    Parameter("motor.backlash_deg", 0.0, "Total backlash between motor and wheel.", "°", (0.0, 20.0)),
    Parameter("battery.resistance", 0.0, "Internal resistance of a voltage drive's battery, which both motors share, divided by that of one motor.", "", (0.0, 2.0)),
    Parameter("declared.drive", True, "The controller gets `robot.drive`. If false, a voltage drive takes torque commands, and its duty cycle is the command over `motor.max_torque`.", live=False),
    Parameter("declared.torque_ratio", 1.0, "The controller's `robot.max_torque`, divided by `motor.max_torque`.", "", (0.1, 10.0), live=False),
    Parameter("mode.frequency_hz", 0.0, "Natural frequency of a flexible part that carries the IMU, in pitch, with the rest of the body clamped; 0 is a rigid body.", "Hz", (0.0, 100.0), live=False),
    Parameter("mode.damping", 0.03, "Damping ratio of the flexible part.", "", (0.0, 0.3), live=False),
    Parameter("mode.inertia_fraction", 0.3, "The flexible part's fraction of the pitch inertia in `body.inertia`.", "", (0.01, 0.7), live=False),
    Parameter("height.scale", 1.0, "Scales the distance from the axle of the centre of mass, the payload and the IMU, as legs that crouch do.", "", (0.2, 2.0)),
    Parameter("height.ramp_time", 1.0, "Duration of a change of `height.scale`, which follows half a cosine.", "s", (0.1, 100.0)),
    Parameter("wall.distance", 0.0, "Distance east at which the upright robot touches a wall; 0 is no wall.", "m", (0.0, 1e3), live=False),
    Parameter("wall.height", 0.0, "Height above the axle of the point of the body that touches the wall.", "m", (0.0, 5.0), live=False),
    Parameter("hand", "none", "A hand keeps the body in the pose in which it grasped it: on the ground, or lifted so that the wheels spin freely.", choices=HAND_ACTIONS),
    Parameter("kickstand_deg", 0.0, "Forward lean at which a kickstand touches the ground; 0 is none. The robot starts on it instead of at `start_tilt_deg`, and is lost if it ends on it.", "°", (-45.0, 45.0), live=False),
    Parameter("delay", 0.01, "Latency of each sensor sample.", "s", DELAY_RANGE),
    Parameter("burst.period", 0.0, "Interval at which buffered samples reach the controller together; 0 delivers each at once.", "s", (0.0, 0.1), live=False),
    Parameter("burst.stamps", "source", "A sample's stamp is the time of its measurement, or of its arrival.", choices=STAMP_SOURCES, live=False),
    *IMU_CONDITIONS,
    Parameter("imu.orientation", "truth", "The IMU's orientation is the true one with noise and bias, absent, or from Madgwick's filter.", choices=ORIENTATION_SOURCES, live=False),
    Parameter("imu.madgwick_gain", 0.1, "The gain β of Madgwick's filter.", "rad/s", (0.0, 10.0)),
    Parameter("imu.accelerometer", True, "Report the specific force."),
    Parameter("imu.accelerometer_noise", 0.1, "Standard deviation of the accelerometer's white noise.", "m/s²", (0.0, 100.0)),
    Parameter("imu.accelerometer_bias", [0.0, 0.0, 0.0], "Constant accelerometer error on each body axis.", "m/s²", (-3.0, 3.0)),
    Parameter("imu.accelerometer_cutoff_hz", 0.0, "Cutoff of the accelerometer's first-order low-pass filter; 0 is no filter.", "Hz", (0.0, 2000.0), live=False),
    Parameter("joint_states.divisor", 1, "IMU samples per sample of the wheels, whose values are held in between.", "", (1, 100), live=False),
    Parameter("joint_states.age_known", True, "Report the age of the wheels' sample."),
    Parameter("encoder_steps", True, "Quantise wheel angles to encoder counts, and difference consecutive samples for the speeds."),
)
# fmt: on

# The conditions for which a vehicle file may give its own default, under the same name.
VEHICLE_CONDITIONS = ParameterTable(
    *(CONDITIONS[name] for name in ("delay", "mass_offset_deg", "mode.frequency_hz")),
    *(CONDITIONS[f"motor.{name}"] for name in ("lag", "friction", "dead_band", "backlash_deg")),
)
