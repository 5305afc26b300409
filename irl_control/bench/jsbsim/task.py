"""The aircraft's manoeuvre task, with steps that a full-size aircraft can follow."""

import math
from typing import NamedTuple

import numpy as np
from scipy import signal

from irl_control.bench.aircraft.score import REFERENCE_BANDWIDTH
from irl_control.bench.aircraft.suites import CYCLE_SETPOINTS
from irl_control.configuration.parameters import Values
from irl_control.plants.aircraft.tables import CONDITIONS
from irl_control.plants.scenario import Scenario

MAX_SERVO_FRACTION = 0.8  # of the travel beyond trim and of the rate limit; gusts need the rest
_TIMES = np.linspace(0.0, 4.0, 801)  # s after a step


class TaskScaling(NamedTuple):
    """Maps the task's setpoints to those for one aircraft."""

    roll_scale: float
    pitch_scale: float
    trim_pitch_deg: float

    def scale_setpoint(self, setpoint_deg: list[float]) -> list[float]:
        """Return the scaled roll, pitch and yaw, with the pitch relative to the trim's, °."""
        roll, pitch, yaw = setpoint_deg
        return [self.roll_scale * roll, self.trim_pitch_deg + self.pitch_scale * pitch, yaw]

    def scale_scenario(self, scenario: Scenario) -> Scenario:
        """Return `scenario` with all its setpoints scaled."""

        def scale_conditions(conditions: Values) -> Values:
            if "setpoint_deg" not in conditions:
                return conditions
            return conditions | {"setpoint_deg": self.scale_setpoint(conditions["setpoint_deg"])}

        events = tuple((time, scale_conditions(changes)) for time, changes in scenario.events)
        return Scenario(scenario.table, scale_conditions(scenario.conditions), events)


def compute_step_scales(vehicle: Values, trim_surfaces: tuple[float, ...]) -> tuple[float, float]:
    """Return the largest factors up to 1 on the roll and pitch steps that the servos can follow.

    The deflection that tracks the reference exactly comes from the roll and short-period modes:

        L_δ δ_a = s (s - L_p) φ
        M_δ δ_e = s (s - M_q - M_α / (s + Z_α)) θ
    """
    airspeed, span, chord = (vehicle[key] for key in ("cruise_airspeed", "span", "chord"))
    force = 0.5 * vehicle["air_density"] * airspeed**2 * vehicle["wing_area"]
    roll_unit = force * span / vehicle["inertia"][0]  # rad/s² per unit of the moment coefficient
    pitch_unit = force * chord / vehicle["inertia"][1]
    l_p = roll_unit * vehicle["roll.roll_rate"] * span / (2.0 * airspeed)
    m_q = pitch_unit * vehicle["pitch.pitch_rate"] * chord / (2.0 * airspeed)
    m_alpha = pitch_unit * vehicle["pitch.alpha"]
    z_alpha = force * vehicle["lift.alpha"] / (vehicle["mass"] * airspeed)
    inverse_models = (  # numerator and denominator, from attitude to deflection
        ([1.0, -l_p, 0.0], [roll_unit * vehicle["roll.aileron"]]),
        (
            [1.0, z_alpha - m_q, -m_q * z_alpha - m_alpha, 0.0],
            pitch_unit * vehicle["pitch.elevator"] * np.array([1.0, z_alpha]),
        ),
    )
    steps = np.ptp(CYCLE_SETPOINTS, axis=0)[1:]  # °
    roll_scale, pitch_scale = (
        _compute_step_scale(*model, step, vehicle["surface_limit_deg"] - abs(math.degrees(trim)))
        for model, step, trim in zip(inverse_models, steps, trim_surfaces)
    )
    return roll_scale, pitch_scale


def _compute_step_scale(
    numerator: list[float], denominator: np.ndarray | list[float], step: float, travel: float
) -> float:
    """Return the factor on `step` for `travel` (both °), rounded down to two digits."""
    conditions = CONDITIONS.resolve({})
    denominator = np.polymul(denominator, np.poly([-REFERENCE_BANDWIDTH] * 3))
    system = (np.multiply(numerator, step * REFERENCE_BANDWIDTH**3), denominator)
    deflections = signal.step(system, T=_TIMES)[1]
    rates = np.gradient(deflections, _TIMES)
    commands = deflections + conditions["servo.lag"] * rates
    usage = max(abs(commands).max() / travel, abs(rates).max() / conditions["servo.rate_deg_s"])
    scale = min(MAX_SERVO_FRACTION / usage, 1.0)
    resolution = 10.0 ** (math.floor(math.log10(scale)) - 1)
    return round(math.floor(scale / resolution) * resolution, 12)
