"""A prior that holds any fixed-wing aircraft. It only keeps an unexcited parameter finite."""

import math

import numpy as np

from irl_control.analysis.identification.aircraft import parameters as names
from irl_control.analysis.identification.aircraft.parameters import (
    ALPHA,
    CONSTANT,
    PITCH,
    PRESSURE,
    RATES,
    ROLL,
    SIDESLIP,
    SURFACES,
    YAW,
)
from irl_control.analysis.identification.prediction_error import Prior
from irl_control.arithmetic import GRAVITY

MAX_DELAY = 0.3  # s
MAX_CRUISE_ALPHA = 0.3  # rad, at which a wing has stalled
MAX_RATE_LIMIT = 100.0  # rad/s, which no servo reaches
# The standard deviation of each coefficient that is not 0 by the aircraft's symmetry. A 100 g
# model has an effectiveness of about 1,000 1/s², and a roll damping of 50 1/s.
_LATERAL_DEVIATIONS = {
    **dict.fromkeys((SURFACES + ROLL, SURFACES + YAW, SIDESLIP, PRESSURE, CONSTANT), 1000.0),
    **dict.fromkeys((RATES + ROLL, RATES + YAW), 50.0),
    **dict.fromkeys((names.PQ, names.QR), 1.0),  # ratios of inertias, all within about ±1
    ALPHA: 10.0,  # from a lateral offset of the centre of gravity
}
_PITCH_DEVIATIONS = {
    **dict.fromkeys((SURFACES + PITCH, ALPHA, PRESSURE, CONSTANT), 1000.0),
    RATES + PITCH: 50.0,
    **dict.fromkeys((names.PR, names.PP_MINUS_RR), 1.0),
}


def create_prior(cruise_airspeed: float) -> Prior:
    """Return the prior of a rigid aircraft that cruises at `cruise_airspeed`, m/s."""
    table = np.zeros((names.PARAMETER_COUNT, 4))
    table[:, 2:] = -np.inf, np.inf
    deviations = np.zeros((3, names.TERM_COUNT))
    deviations[np.ix_((ROLL, YAW), list(_LATERAL_DEVIATIONS))] = list(_LATERAL_DEVIATIONS.values())
    deviations[PITCH, list(_PITCH_DEVIATIONS)] = list(_PITCH_DEVIATIONS.values())
    table[: names.COEFFICIENT_COUNT, 1] = deviations.ravel()
    # Roll and pitch are damped. A large Jxz can change the sign of yaw's own term.
    table[[axis * names.TERM_COUNT + RATES + axis for axis in (ROLL, PITCH)], 3] = 0.0
    table[names.LOG_LAG] = math.log(0.03), 1.5, math.log(0.002), math.log(0.5)
    table[names.BACKLASH] = 0.0, 0.01, 0.0, 0.1  # rad
    table[names.LOG_RATE_LIMIT] = math.log(10.0), 3.0, math.log(0.3), math.log(MAX_RATE_LIMIT)
    table[names.DELAY] = 0.04, 0.1, -0.02, MAX_DELAY  # s; below 0 if the gyro's stamps are early
    # λ V / g is the slope of the lift or side force coefficient, over the lift coefficient.
    table[names.ALPHA_RELAXATION] = np.array([12.0, 5.0, 0.5, 80.0]) * GRAVITY / cruise_airspeed
    table[names.SIDESLIP_RELAXATION] = np.array([1.5, 1.5, 0.1, 15.0]) * GRAVITY / cruise_airspeed
    table[[names.ELEVATOR_FORCE, names.RUDDER_FORCE]] = 0.0, 0.5, -1.5, 1.5
    table[[names.ELEVATOR_FORCE, names.RUDDER_FORCE]] *= GRAVITY / cruise_airspeed
    table[names.RUDDER_FADE] = 0.0, 3.0, 0.0, 20.0  # 1/rad²; 3 halves the slope at 25°
    table[names.CRUISE_ALPHA] = 0.05, 0.07, -MAX_CRUISE_ALPHA, MAX_CRUISE_ALPHA
    table[names.LOG_GYRO_NOISE : names.LOG_GUSTS] = math.log(0.005), 2.0, math.log(1e-5), 1.0
    table[names.LOG_GUSTS] = 0.0, 0.4, -0.8, 0.8  # turbulence is isotropic at small scales
    table[names.LOG_GUSTS + 1] = math.log(0.03), 2.0, math.log(1e-4), math.log(0.3)
    # With less drift, the filter would take longer than a segment's warm-up to forget its start.
    table[names.LOG_DRIFTS : names.LOG_TORQUES] = math.log(0.1), 2.0, math.log(0.04), 6.0
    table[names.LOG_TORQUES : -1] = math.log(0.002), 2.0, math.log(1e-5), 3.0
    table[names.GYRO_NOISE_CORRELATION] = 0.0, 0.3, -0.9, 0.9
    return Prior(*table.T.copy())


def free_mode(prior: Prior, axis: int, frequency: float) -> Prior:
    """Return `prior` with a structural mode on `axis`, within 12 % of `frequency`, Hz."""
    table = np.array(prior).T
    start = names.MODES + 3 * axis
    table[start + names.MODE_GAIN] = 0.0, 1000.0, -np.inf, np.inf
    table[start + names.MODE_FREQUENCY] = np.array([1.0, 0.05, 0.88, 1.12]) * frequency
    table[start + names.MODE_DAMPING] = 0.04, 0.04, 0.005, 0.15
    return Prior(*table.T.copy())
