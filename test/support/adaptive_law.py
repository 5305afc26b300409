"""Records for the parts of the default attitude law, and its model's equations in plain NumPy."""

import numpy as np
from scipy.constants import g as GRAVITY

from irl_control.control.attitude.adaptive.model import FLOW, RATES, RELAXATION
from irl_control.records import create_dtype
from support.flying import Flight

LEVEL_DOWN_FRD = (0.0, 0.0, 1.0)
SPEED_RATIO = 1.2  # not 1, so that a missing factor of airspeed or pressure shows


def create_record(record_type):
    """Return a zeroed record of the layout `record_type`."""
    return np.zeros(1, create_dtype(record_type))[0]


def create_inertia_matrix(inertia):
    """Return J from Jx, Jy, Jz and Jxz."""
    jx, jy, jz, jxz = inertia
    return np.array([[jx, 0.0, -jxz], [0.0, jy, 0.0], [-jxz, 0.0, jz]])


class PriorModel:
    """A new controller's record at `SPEED_RATIO`, with the equations of adaptive/model.py."""

    def __init__(self, vehicle="ultra_stick"):
        controller = Flight({}, vehicle=vehicle).controller
        self.record = controller.record[0]
        self.law, self.weights = self.record["self_tuning"], self.record["weights"]
        self.flight, self.observer = self.record["flight"], self.law["observer"]
        self.flight["speed_ratio"], self.flight["pressure_ratio"] = SPEED_RATIO, SPEED_RATIO**2
        self.flight["airspeed"] = SPEED_RATIO * controller.values["airframe.cruise_airspeed"]
        self.inertia = create_inertia_matrix(controller.values["airframe.inertia"])

    def compute_flow(self, rates, down_frd):
        """Return f."""
        (p, q, r), turn_gain = rates, GRAVITY / self.flight["airspeed"]
        return np.array(
            [turn_gain * down_frd[1] - r, q + turn_gain * (down_frd[2] - SPEED_RATIO**2), p]
        )

    def compute_derivative(self, state, surfaces, down_frd, mean_flow, mean_moment):
        """Return dω/dt and dm/dt. `state` is ω and m."""
        rates, moment, derivatives = state[:3], state[3:6], self.weights["derivatives"]
        acceleration = SPEED_RATIO**2 * (derivatives[:, :RATES] @ surfaces + moment)
        acceleration += SPEED_RATIO * derivatives[:, RATES:FLOW] @ rates
        acceleration += np.linalg.solve(self.inertia, np.cross(self.inertia @ rates, rates))
        flow_deviation = self.compute_flow(rates, down_frd) - mean_flow
        moment_rate = derivatives[:, FLOW:RELAXATION] @ flow_deviation
        moment_rate -= SPEED_RATIO * derivatives[:, RELAXATION] * (moment - mean_moment)
        return np.concatenate([acceleration, moment_rate])
