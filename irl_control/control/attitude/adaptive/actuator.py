"""The default law's model of the servos and linkages, and its inverse.

A servo follows the command u with the lag τ, and drives its surface through the backlash b:

    dx/dt = (u - x) / τ,    |x - δ| ≤ b / 2

The surface δ moves only while that bound is active. A servo's dead band acts in the same way, so b
includes it. With a mixer it applies to each physical servo. The aircraft responds to δ after the
delay D.
"""

from typing import Annotated

import numpy as np

from irl_control.arithmetic import add_scaled, clamp_magnitude, store_values, to_vector
from irl_control.control.attitude.adaptive.model import BACKLASH, LAG, MAX_DELAY
from irl_control.control.attitude.servo import (
    DelayLine,
    create_delay_line_dtype,
    fill_delay_line,
    push_position,
    step_servo_lag,
)
from irl_control.control.attitude.surface_limits import clamp_vector
from irl_control.control.filters import compute_low_pass_alpha
from irl_control.jit import jit, jit_inline
from irl_control.mixer import mix_surfaces, unmix_servos
from irl_control.records import Record
from irl_control.signals import Vector

BACKLASH_GAIN = 2.4  # from bench/constant_search


class ActuatorModel(Record):
    """The modelled positions before the delay, rad."""

    servos: Annotated[np.ndarray, 3]  # x
    surfaces: Annotated[np.ndarray, 3]  # δ
    history: Annotated[DelayLine, create_delay_line_dtype(MAX_DELAY)]  # of δ


@jit_inline
def start_actuators(model: ActuatorModel, surfaces: Vector) -> None:
    """Put every servo at rest at the deflections `surfaces`, rad."""
    store_values(model.servos, surfaces)
    store_values(model.surfaces, surfaces)
    fill_delay_line(model.history, surfaces)


@jit_inline
def _compute_gaps(model: ActuatorModel, mixer: int) -> Vector:
    """Return x - δ of each physical servo, rad."""
    return mix_surfaces(add_scaled(to_vector(model.servos), to_vector(model.surfaces), -1.0), mixer)


@jit
def advance_actuators(
    model: ActuatorModel, command: Vector, servo: np.ndarray, mixer: int, dt: float
) -> None:
    """Advance by `dt` seconds with `command` (rad) held. `servo` is the weight of that name."""
    servos = step_servo_lag(to_vector(model.servos), command, servo[LAG], dt)
    store_values(model.servos, servos)
    gaps = clamp_vector(_compute_gaps(model, mixer), 0.5 * servo[BACKLASH])
    store_values(model.surfaces, add_scaled(servos, unmix_servos(gaps, mixer), -1.0))
    push_position(model.history, to_vector(model.surfaces), dt)


@jit_inline
def compute_lead_time(servo: np.ndarray, period: float) -> float:
    """Return (u - x) per mean rate of x over a command `period`: T / (1 - exp(-T / τ)), s."""
    return period / compute_low_pass_alpha(1.0 / servo[LAG], period)


@jit_inline
def compute_backlash_rates(
    model: ActuatorModel, surface_rates: Vector, servo: np.ndarray, mixer: int, period: float
) -> Vector:
    """Return the servo rates, rad/s, to add to `surface_rates` in order to cross the backlash.

    The servo crosses it `BACKLASH_GAIN` times faster than it drives the surface. An exact inverse
    would cross it at each reversal that noise causes.
    """
    rates, gaps = mix_surfaces(surface_rates, mixer), _compute_gaps(model, mixer)
    extra_rates = (
        _compute_backlash_rate(rates[0], gaps[0], servo[BACKLASH], period),
        _compute_backlash_rate(rates[1], gaps[1], servo[BACKLASH], period),
        _compute_backlash_rate(rates[2], gaps[2], servo[BACKLASH], period),
    )
    return unmix_servos(extra_rates, mixer)


@jit_inline
def _compute_backlash_rate(rate: float, gap: float, backlash: float, period: float) -> float:
    remaining_travel = max(0.5 * backlash - gap * np.sign(rate), 0.0)
    return clamp_magnitude((BACKLASH_GAIN - 1.0) * rate, remaining_travel / period)
