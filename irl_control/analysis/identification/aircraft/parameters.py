"""The layout of the vector of parameters. model.py and noise_model.py give their equations."""

import numpy as np

ROLL, PITCH, YAW = range(3)
# The terms of dω/dt. The first three are q̄ δ, and the next three v ω.
SURFACES, RATES, SIDESLIP, ALPHA, PRESSURE, CONSTANT = 0, 3, 6, 7, 8, 9
PQ, QR, PR, PP_MINUS_RR, TERM_COUNT = range(10, 15)

# The vector starts with a coefficient for each axis and term.
COEFFICIENT_COUNT = 3 * TERM_COUNT
LOG_LAG, BACKLASH, LOG_RATE_LIMIT, DELAY = range(COEFFICIENT_COUNT, COEFFICIENT_COUNT + 4)
ALPHA_RELAXATION, SIDESLIP_RELAXATION, CRUISE_ALPHA = range(DELAY + 1, DELAY + 4)
ELEVATOR_FORCE, RUDDER_FORCE, RUDDER_FADE, MODES = range(DELAY + 4, DELAY + 8)  # Z, Y and κ
MODE_GAIN, MODE_FREQUENCY, MODE_DAMPING = range(3)  # R in 1/s², Ω / 2π in Hz, and ζ
# The logarithms of the noises' amplitudes: by axis, except for the gusts in β and α.
LOG_GYRO_NOISE = MODES + 9  # rad/s
LOG_GUSTS = LOG_GYRO_NOISE + 3  # the ratio of β's to α's, and α's in rad/√s
LOG_DRIFTS = LOG_GUSTS + 2  # rad/s²/√s
LOG_TORQUES = LOG_DRIFTS + 3  # rad/s/√s
GYRO_NOISE_CORRELATION = LOG_TORQUES + 3
PARAMETER_COUNT = GYRO_NOISE_CORRELATION + 1


def get_coefficients(values: np.ndarray) -> np.ndarray:
    """Return a view of the coefficients in `values`, by axis and term."""
    return values[:COEFFICIENT_COUNT].reshape(3, TERM_COUNT)


def get_flow_kinematics(values: np.ndarray) -> np.ndarray:
    """Return the derivatives of dβ/dt and dα/dt by ω, at cruise."""
    return np.array([[values[CRUISE_ALPHA], 0.0, -1.0], [0.0, 1.0, 0.0]])


def get_modes(values: np.ndarray) -> np.ndarray:
    """Return a view of the structural modes in `values`, with a row for each axis."""
    return values[MODES:LOG_GYRO_NOISE].reshape(3, 3)
