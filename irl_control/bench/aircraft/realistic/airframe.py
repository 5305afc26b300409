"""Generates airframes: the geometry is random, and the derivatives follow from it.

S is the wing area, b the span, c the chord, A the aspect ratio, and l the arm of a tail or fin.
A derivative has the name of its key in a vehicle file.
"""

import math

import numpy as np

from irl_control.arithmetic import GRAVITY
from irl_control.bench.aircraft.realistic.families import Family, Tail
from irl_control.bench.aircraft.realistic.flying_qualities import is_airworthy
from irl_control.bench.sampling import sample_log_uniform
from irl_control.configuration.parameters import Values
from irl_control.plants.aircraft.plant import AircraftPlant

AIR_DENSITY = 1.225  # kg/m³
CRUISE_SPEED_RATIO = (1.45, 2.0)  # over the stall speed
MIN_CRUISE_AIRSPEED = 10.0  # m/s; a slower aircraft makes no headway in a breeze
MIN_SPEED_RATIO = 1.2  # of the envelope's lower bound, over the stall speed
MAX_SPEED_RATIO = 1.3  # of the envelope's upper bound, over cruise
CRUISE_ALPHA_DEG = (0.5, 4.0)  # of the fuselage; camber and incidence give the remaining lift
NEUTRAL_TRIM_RATIO = (0.85, 1.2)  # airspeed at which the elevator trims at 0, over cruise
SURFACE_LIMIT_DEG = (20.0, 30.0)
OSWALD_EFFICIENCY = (0.7, 0.9)
STATIC_THRUST_RATIO = (0.5, 1.1)  # over the weight
EXIT_SPEED_RATIO = (1.8, 2.4)  # of the slipstream at full throttle, over cruise
_STALL_ANGLE_OFFSET = 0.07  # rad; puts the peak of the plant's lift curve near `max_lift`

TAIL_PITCH_GYRATION = (0.26, 0.36)  # radius of gyration / l
WING_PITCH_GYRATION = (0.4, 0.65)  # radius of gyration / c, without a tail
VERTICAL_MASS_SPREAD = (0.02, 0.12)  # ∫z² dm over the smaller of Jx and Jy
MAX_XZ_CORRELATION = 0.7  # Jxz / sqrt(∫x² dm ∫z² dm)

TAIL_LIFT_SLOPE = (3.2, 4.0)  # 1/rad, with the loss of dynamic pressure in the wake
FIN_LIFT_SLOPE = (2.3, 3.2)  # 1/rad
FLAP_EFFECTIVENESS = (0.45, 0.75)  # angle of attack per deflection, of an elevator or a rudder
FIN_HEIGHT = (0.02, 0.06)  # of its centre of pressure, over b
FUSELAGE_YAW_FACTOR = (0.65, 0.9)  # fraction of the fin's stiffness that the fuselage leaves
BODY_SIDE_FORCE = (0.05, 0.25)  # -side.sideslip without the fin, 1/rad
_WING_DAMPING_FACTOR = 1.1  # the wing adds about a tenth to the tail's pitch damping

ELEVON_LIFT = (0.3, 0.6)  # lift.elevator, 1/rad
ELEVON_ARM = (0.6, 0.9)  # chords from the centre of gravity to that lift
WING_PITCH_DAMPING = (1.2, 3.0)  # -pitch.pitch_rate; a thin aerofoil has π/2, and sweep adds to it
WINGLET_VOLUME = (0.006, 0.014)  # S_v l / (S b)
WINGLET_ARM = (0.12, 0.2)  # l / b

ROLL_DAMPING_FACTOR = (0.9, 1.15)  # on that of an elliptic wing
HELIX_ANGLE_GAIN = (0.3, 0.65)  # steady p b / 2V per rad of aileron
DIHEDRAL_EFFECT = (0.03, 0.13)  # -roll.sideslip, 1/rad
ADVERSE_YAW = (0.0, 0.25)  # -yaw.aileron / (CL roll.aileron)


def sample_airframe(generator: np.random.Generator, family: Family) -> Values:
    """Return the values of a vehicle file of `family`, redrawn until `is_airworthy` holds."""
    while True:
        content = sample_candidate(generator, family)
        if is_airworthy(content):
            return AircraftPlant.resolve_vehicle(content)


def sample_candidate(generator: np.random.Generator, family: Family) -> Values:
    """Return the content of a vehicle file, whose flying qualities are not yet checked."""
    airframe = _sample_wing(generator, family)
    airframe |= _sample_propeller(generator, airframe)
    if family.tail:
        airframe |= _sample_tail(generator, airframe, family.tail)
    else:
        airframe |= _sample_elevons_and_winglets(generator, airframe)
    airframe |= _sample_wing_derivatives(generator, airframe)
    airframe |= _sample_pitch_balance(generator, airframe, family)
    roll_radius = 0.5 * airframe["span"] * generator.uniform(*family.roll_gyration)
    pitch_radius = airframe.pop("pitch_gyration_radius")
    airframe["inertia"] = _sample_inertia(generator, airframe["mass"], roll_radius, pitch_radius)
    return airframe


def compute_cruise_lift(airframe: Values) -> float:
    """Return the lift coefficient in level flight at cruise."""
    pressure = 0.5 * AIR_DENSITY * airframe["cruise_airspeed"] ** 2
    return airframe["mass"] * GRAVITY / (pressure * airframe["wing_area"])


def _sample_wing(generator: np.random.Generator, family: Family) -> Values:
    """Return the size, the airspeeds, the lift curve and the drag polar."""
    mass = sample_log_uniform(generator, family.mass)
    wing_area = (mass / generator.uniform(*family.cube_loading)) ** (2.0 / 3.0)
    aspect_ratio = generator.uniform(*family.aspect_ratio)
    max_lift = generator.uniform(*family.max_lift)
    stall_airspeed = math.sqrt(2.0 * mass * GRAVITY / (AIR_DENSITY * wing_area * max_lift))
    airspeed = max(stall_airspeed * generator.uniform(*CRUISE_SPEED_RATIO), MIN_CRUISE_AIRSPEED)
    lift_slope = math.tau * aspect_ratio / (2.0 + math.hypot(aspect_ratio, 2.0))  # Helmbold
    cruise_lift = max_lift * (stall_airspeed / airspeed) ** 2
    lift_zero = cruise_lift - lift_slope * math.radians(generator.uniform(*CRUISE_ALPHA_DEG))
    return {
        "mixer": family.mixer,
        "mass": mass,
        "wing_area": wing_area,
        "span": math.sqrt(wing_area * aspect_ratio),
        "chord": math.sqrt(wing_area / aspect_ratio),
        "surface_limit_deg": generator.uniform(*SURFACE_LIMIT_DEG),
        "air_density": AIR_DENSITY,
        "cruise_airspeed": airspeed,
        "airspeed_envelope": [MIN_SPEED_RATIO * stall_airspeed, MAX_SPEED_RATIO * airspeed],
        "lift.zero": lift_zero,
        "lift.alpha": lift_slope,
        "stall.angle": (max_lift - lift_zero) / lift_slope + _STALL_ANGLE_OFFSET,
        "drag.parasitic": generator.uniform(*family.parasitic_drag),
        "drag.oswald": generator.uniform(*OSWALD_EFFICIENCY),
    }


def _sample_propeller(generator: np.random.Generator, airframe: Values) -> Values:
    """Return an actuator disc, whose static thrust is ρ area exit_speed² / 2."""
    thrust = airframe["mass"] * GRAVITY * generator.uniform(*STATIC_THRUST_RATIO)
    exit_speed = airframe["cruise_airspeed"] * generator.uniform(*EXIT_SPEED_RATIO)
    area = 2.0 * thrust / (AIR_DENSITY * exit_speed**2)
    return {"propeller.exit_speed": exit_speed, "propeller.area": area}


def _sample_tail(generator: np.random.Generator, airframe: Values, tail: Tail) -> Values:
    """Return the tail's derivatives. A rate q changes its angle of attack by q l / V."""
    arm_in_chords = generator.uniform(*tail.arm)
    arm = arm_in_chords * airframe["chord"]
    stiffness = generator.uniform(*TAIL_LIFT_SLOPE) * generator.uniform(*tail.horizontal_volume)
    elevator_moment = stiffness * generator.uniform(*FLAP_EFFECTIVENESS)
    volume = generator.uniform(*tail.vertical_volume)
    flap_effectiveness = generator.uniform(*FLAP_EFFECTIVENESS)
    fin = _sample_fin(generator, volume, arm / airframe["span"], flap_effectiveness)
    fin["yaw.sideslip"] *= generator.uniform(*FUSELAGE_YAW_FACTOR)
    return fin | {
        "pitch_gyration_radius": arm * generator.uniform(*TAIL_PITCH_GYRATION),
        "lift.pitch_rate": 2.0 * stiffness,
        "lift.elevator": elevator_moment / arm_in_chords,
        "pitch.pitch_rate": -2.0 * _WING_DAMPING_FACTOR * stiffness * arm_in_chords,
        "pitch.elevator": -elevator_moment,
    }


def _sample_elevons_and_winglets(generator: np.random.Generator, airframe: Values) -> Values:
    """Return the derivatives that replace a tail's on a flying wing."""
    elevon_lift = generator.uniform(*ELEVON_LIFT)
    volume, arm_in_spans = generator.uniform(*WINGLET_VOLUME), generator.uniform(*WINGLET_ARM)
    return _sample_fin(generator, volume, arm_in_spans, flap_effectiveness=0.0) | {
        "pitch_gyration_radius": airframe["chord"] * generator.uniform(*WING_PITCH_GYRATION),
        "lift.pitch_rate": airframe["lift.alpha"],  # the rate's downwash at three-quarter chord
        "lift.elevator": elevon_lift,
        "pitch.pitch_rate": -generator.uniform(*WING_PITCH_DAMPING),
        "pitch.elevator": -elevon_lift * generator.uniform(*ELEVON_ARM),
    }


def _sample_fin(
    generator: np.random.Generator, volume: float, arm_in_spans: float, flap_effectiveness: float
) -> Values:
    """Return the derivatives of a fin, whose rudder has `flap_effectiveness`; 0 is no rudder."""
    stiffness = generator.uniform(*FIN_LIFT_SLOPE) * volume
    side_force = stiffness / arm_in_spans
    return {
        "side.sideslip": -side_force - generator.uniform(*BODY_SIDE_FORCE),
        "side.yaw_rate": 2.0 * stiffness,
        "side.rudder": side_force * flap_effectiveness,
        "roll.rudder": side_force * flap_effectiveness * generator.uniform(*FIN_HEIGHT),
        "yaw.sideslip": stiffness,
        "yaw.yaw_rate": -2.0 * stiffness * arm_in_spans,
        "yaw.rudder": -stiffness * flap_effectiveness,
    }


def _sample_wing_derivatives(generator: np.random.Generator, airframe: Values) -> Values:
    """Return the wing's lateral derivatives at cruise, from lifting-line and strip theory."""
    aspect_ratio = airframe["span"] / airframe["chord"]
    lift = compute_cruise_lift(airframe)
    elliptic_damping = 0.25 * math.pi * aspect_ratio / (4.0 + math.hypot(aspect_ratio, 4.0))
    damping = elliptic_damping * generator.uniform(*ROLL_DAMPING_FACTOR)
    aileron_moment = damping * generator.uniform(*HELIX_ANGLE_GAIN)
    return {
        "roll.sideslip": -generator.uniform(*DIHEDRAL_EFFECT),
        "roll.roll_rate": -damping,
        "roll.yaw_rate": lift / 4.0,
        "roll.aileron": aileron_moment,
        "yaw.roll_rate": -lift / 8.0,
        "yaw.yaw_rate": airframe["yaw.yaw_rate"] - airframe["drag.parasitic"] / 4.0,
        "yaw.aileron": -lift * aileron_moment * generator.uniform(*ADVERSE_YAW),
    }


def _sample_pitch_balance(
    generator: np.random.Generator, airframe: Values, family: Family
) -> Values:
    """Return the pitch stiffness, and the moment that trims it at an airspeed near cruise."""
    static_margin = generator.uniform(*family.static_margin)
    trim_lift = compute_cruise_lift(airframe) / generator.uniform(*NEUTRAL_TRIM_RATIO) ** 2
    return {
        "pitch.alpha": -static_margin * airframe["lift.alpha"],
        "pitch.zero": static_margin * (trim_lift - airframe["lift.zero"]),
    }


def _sample_inertia(
    generator: np.random.Generator, mass: float, roll_radius: float, pitch_radius: float
) -> list[float]:
    """Return Jx, Jy, Jz and Jxz from second moments of mass, so that a rigid body can have them."""
    jx, jy = mass * roll_radius**2, mass * pitch_radius**2
    z_moment = min(jx, jy) * generator.uniform(*VERTICAL_MASS_SPREAD)
    jxz = generator.uniform(0.0, MAX_XZ_CORRELATION) * math.sqrt((jy - z_moment) * z_moment)
    return [jx, jy, jx + jy - 2.0 * z_moment, jxz]
