"""What the supervisor watches in the default law, and how that law falls back when it is unstable.

Gusts can mimic a few swings, so once the delay is verified, a first alarm from swings alone only
lowers the bandwidth. Otherwise the law falls back to a slow loop, whose margins cover the whole
range of delays. It keeps the airframe that the supervisor trusts, which has flown without
instability. If that fails too, it takes the prior. Each alarm also raises the required margins, for
about `BACKOFF_TIME`.
"""

import math
from typing import TYPE_CHECKING

from irl_control.arithmetic import clear_array, to_vector
from irl_control.control.attitude.adaptive.adaptation import reset_bandwidth
from irl_control.control.attitude.adaptive.envelope import is_near_stall
from irl_control.control.attitude.adaptive.identification import restore_prior
from irl_control.control.attitude.adaptive.model import COLUMN_COUNT, DELAY
from irl_control.control.attitude.adaptive.rudder_roll import disable_aileron
from irl_control.control.attitude.flight import DIVERGENCE_ERROR, PITCH, ROLL
from irl_control.jit import jit, jit_inline
from irl_control.signals import Vector

if TYPE_CHECKING:
    from irl_control.control.attitude.adaptive.state import SelfTuningState
    from irl_control.control.attitude.state import AttitudeRecord

FALLBACK_DELAY = (0.06, 0.035)  # s: mean and standard deviation of one uniform from 0 to 120 ms
BACKOFF_STEP = math.log(1.5)  # each instability multiplies the required margins by 1.5...
MAX_BACKOFF = 3.0 * BACKOFF_STEP  # ...at most three times
# RMS surface rate over its limit. A fast limit cycle reaches it with swings too small to count.
MAX_RATE_FRACTION = 0.5
MAX_RATE_USAGE = 0.5  # that of a sine wave which just reaches the bound


@jit_inline
def _get_deviation(law: "SelfTuningState") -> float:
    """Return the larger of the roll and pitch deviations from the plan, rad."""
    return max(abs(law.errors[ROLL, 0]), abs(law.errors[PITCH, 0]))


@jit_inline
def _compute_rate_ratio(law: "SelfTuningState", record: "AttitudeRecord") -> float:
    """Return the RMS surface rate over that of a limit cycle."""
    surface_rate = math.sqrt(law.bandwidth.activity) * record.settings.critic_activity
    return surface_rate / (MAX_RATE_FRACTION * law.max_surface_rate)


@jit_inline
def get_supervised_signals(
    law: "SelfTuningState", record: "AttitudeRecord"
) -> tuple[float, Vector]:
    """Return the error for the supervisor, and the modelled deflections, rad.

    The lead gives the commands a far larger amplitude than those. A stalling wing rocks under any
    gains, so the aileron is then left out.
    """
    aileron, elevator, rudder = to_vector(law.observer.surfaces)
    error = max(_get_deviation(law) / DIVERGENCE_ERROR, _compute_rate_ratio(law, record))
    error = max(error, law.bandwidth.rate_usage / MAX_RATE_USAGE)
    return error, (0.0 if is_near_stall(law.envelope, record.flight) else aileron, elevator, rudder)


@jit
def handle_instability(law: "SelfTuningState", record: "AttitudeRecord") -> bool:
    """Lower the bandwidth, or fall back to that loop and identify the aircraft again from there."""
    weights, state = record.weights, law.bandwidth
    is_first_alarm = state.backoff < 0.75 * BACKOFF_STEP
    is_verified = law.delay_acquisition.verification_time_remaining < 0.0
    is_verified &= not weights.delay_deviation[0]
    if is_first_alarm and is_verified and get_supervised_signals(law, record)[0] < 1.0:
        state.backoff += BACKOFF_STEP
        for axis in range(3):
            weights.bandwidth[axis] *= math.exp(-BACKOFF_STEP)
        return True
    law.plan.is_started = False
    if weights.delay_deviation[0] and _get_deviation(law) > DIVERGENCE_ERROR:
        return True  # the loop is slow already, and less gain would not reduce a large error
    restore_prior(law.identification, weights)
    if is_first_alarm:
        for axis in range(3):
            for column in range(COLUMN_COUNT):
                trusted = record.supervisor.trusted.derivatives[axis, column]
                weights.derivatives[axis, column] = trusted
    else:
        clear_array(weights.modes)
        law.observer.mode_count = 0
    weights.servo[DELAY], weights.delay_deviation[0] = FALLBACK_DELAY
    law.delay_acquisition.elapsed_time = 0.0
    if law.rudder_roll.is_aileron_ineffective:
        disable_aileron(law.rudder_roll, weights, record.flight)
    state.backoff = min(state.backoff + BACKOFF_STEP, MAX_BACKOFF)
    state.rate_usage = 0.0
    state.activity /= max(2.0 * _compute_rate_ratio(law, record) ** 2, 1.0)
    reset_bandwidth(law, weights, record.settings, record.flight)
    return True
