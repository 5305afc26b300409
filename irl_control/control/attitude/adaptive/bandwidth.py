"""Sets the bandwidth ω of each critic's cost: the highest that the stability margins allow.

With c = `critic.caution`, and the standard deviations σ of the model's gain and delay D, they are

    gain margin ≥ `critic.gain_margin` exp(c σ_gain / 2)
    delay margin ≥ `critic.delay_margin` + D / 10 + c σ_D

ω falls at once if they are not, and otherwise rises slowly, so that a mode that the model lacks is
found while it is only just unstable. It never exceeds what `critic.error_weight` is worth.
"""

import math
from typing import TYPE_CHECKING, Annotated

import numpy as np

from irl_control.arithmetic import to_vector
from irl_control.control.attitude.adaptive.identification import compute_loop_deviations
from irl_control.control.attitude.adaptive.margins import compute_margins
from irl_control.control.attitude.adaptive.model import (
    DELAY,
    LAG,
    compute_axis_dynamics,
    compute_control_power,
)
from irl_control.control.attitude.adaptive.observer import ObserverState
from irl_control.control.attitude.adaptive.policy_iteration import (
    compute_loop_gains,
    get_stable_dynamics,
)
from irl_control.control.attitude.flight import PITCH, ROLL, YAW, AttitudeSettings, FlightData
from irl_control.control.attitude.weights import AttitudeWeights
from irl_control.control.filters import step_low_pass
from irl_control.jit import jit, jit_inline
from irl_control.records import Record
from irl_control.signals import Vector

if TYPE_CHECKING:
    from irl_control.control.attitude.adaptive.state import SelfTuningState

BANDWIDTH_RANGE = (1.0, 1000.0)  # rad/s
ACTIVITY_BANDWIDTH = 0.25  # rad/s, of the low pass on the mean square surface rate
MIN_ACTIVITY_SCALE = 0.1  # the fraction of `critic.error_weight` that remains at any activity
JITTER_FRACTION = 0.1  # of the delay
LAG_LATENCY_FRACTION = 0.2  # of the servo's lag counts as latency; the lead cancels the rest
SLOW_SERVO_LAG = 0.06  # s; any more may be a delay or a rate limit, which no lead cancels
UNMODELLED_LATENCY = 0.03  # s, in the safe bandwidth: a servo whose lag is not yet known
# The margins are about inversely proportional to ω, and the critic follows ω with a lag.
STEP_EXPONENT = 0.3
# The rate of ω's growth is `FAST_GROWTH_RATE` at 0, and `GROWTH_RATE` from `MODE_FREE_BANDWIDTH`
# on. Below that, the loop has little gain at the frequencies of structural modes.
GROWTH_RATE, FAST_GROWTH_RATE = 0.4, 3.4  # 1/s
MODE_FREE_BANDWIDTH = 25.0  # rad/s
RATE_USAGE_BANDWIDTH = 1.0  # rad/s, of the low pass on `rate_usage`; longer than a step's transient
BACKOFF_TIME = 30.0  # s, time constant of the back-off's decay


class BandwidthState(Record):
    """The surface activity, the back-off after an instability, and the last margins."""

    activity: float  # the mean square surface rate over the square of `critic.activity`
    rate_usage: float  # the recent mean square of the commanded surface rate over its bound
    backoff: float  # the logarithm of a factor on the required margins
    desired: Annotated[np.ndarray, 3]  # rad/s, what `critic.error_weight` is worth
    gain_margin: Annotated[np.ndarray, 3]
    delay_margin: Annotated[np.ndarray, 3]  # s


@jit_inline
def update_activity(
    state: BandwidthState, observer: ObserverState, settings: AttitudeSettings, dt: float
) -> None:
    """Add `dt` seconds of the modelled surface rates to `activity`, and let the back-off decay."""
    aileron, elevator, rudder = to_vector(observer.surface_rates)
    activity = (aileron**2 + elevator**2 + rudder**2) / (3.0 * settings.critic_activity**2)
    if math.isfinite(activity):
        state.activity = step_low_pass(state.activity, activity, ACTIVITY_BANDWIDTH, dt)
    state.backoff *= 1.0 - dt / BACKOFF_TIME if state.backoff > 1e-6 else 0.0


@jit_inline
def update_rate_usage(state: BandwidthState, rates: Vector, max_rate: float, dt: float) -> None:
    """Add `dt` seconds of the commanded surface `rates`, whose bound is `max_rate` (rad/s)."""
    usage = min(max(abs(rates[ROLL]), abs(rates[PITCH])) / max_rate, 1.0) ** 2
    if math.isfinite(usage):
        state.rate_usage = step_low_pass(state.rate_usage, usage, RATE_USAGE_BANDWIDTH, dt)


@jit_inline
def compute_safe_bandwidth(weights: AttitudeWeights) -> float:
    """Return the ω, rad/s, at which the longest plausible latency is a phase lag of 1 rad."""
    return 1.0 / (weights.servo[DELAY] + 2.0 * weights.delay_deviation[0] + UNMODELLED_LATENCY)


@jit
def update_margins(
    law: "SelfTuningState",
    weights: AttitudeWeights,
    settings: AttitudeSettings,
    flight: FlightData,
    axis: int,
) -> None:
    """Update the margins of `axis`, and its desired bandwidth ∛(error weight × control power)."""
    state = law.bandwidth
    # Reducing `error_weight` with the activity limits servo wear, and ends a limit cycle.
    activity_scale = MIN_ACTIVITY_SCALE + (1.0 - MIN_ACTIVITY_SCALE) / (1.0 + state.activity)
    error_weight = activity_scale * settings.critic_error_weight[axis]
    control_power = compute_control_power(weights.derivatives, flight, axis)
    state.desired[axis] = max((error_weight * control_power) ** (1.0 / 3.0), BANDWIDTH_RANGE[0])
    dynamics = get_stable_dynamics(compute_axis_dynamics(weights.derivatives, flight, axis))
    angle_gain, rate_gain, acceleration_gain = compute_loop_gains(weights.critic[axis], dynamics)
    angle_gain *= axis != YAW or flight.is_yaw_held
    gains = (angle_gain, rate_gain, acceleration_gain)
    margins = compute_margins(law.observer, weights, flight, axis, gains, law.command_period)
    state.gain_margin[axis], state.delay_margin[axis] = margins


@jit
def adjust_bandwidth(
    law: "SelfTuningState",
    weights: AttitudeWeights,
    settings: AttitudeSettings,
    axis: int,
    dt: float,
) -> None:
    """Move `weights.bandwidth[axis]` by `dt` seconds' worth, after `update_margins`."""
    state, caution, bandwidth = law.bandwidth, settings.critic_caution, weights.bandwidth[axis]
    delay = max(weights.servo[DELAY], 0.0)
    gain_deviation, delay_deviation = compute_loop_deviations(law.identification, weights, axis)
    required_gain = settings.critic_gain_margin * math.exp(0.5 * caution * gain_deviation)
    required_delay = settings.critic_delay_margin + JITTER_FRACTION * delay
    surplus = math.exp(-state.backoff) * min(
        (state.gain_margin[axis] - 1.0) / (required_gain - 1.0),
        state.delay_margin[axis] / (required_delay + caution * delay_deviation),
    )
    fast_fraction = max(1.0 - bandwidth / MODE_FREE_BANDWIDTH, 0.0)
    growth_rate = GROWTH_RATE + fast_fraction * (FAST_GROWTH_RATE - GROWTH_RATE)
    bandwidth *= min(surplus**STEP_EXPONENT, 1.0 + dt * growth_rate)
    # Below the safe bandwidth, the model's errors would outweigh the feedback.
    latency = delay + law.command_period + LAG_LATENCY_FRACTION * weights.servo[LAG]
    latency += max(weights.servo[LAG] - SLOW_SERVO_LAG, 0.0)
    bandwidth = max(bandwidth, 1.0 / (1.0 / compute_safe_bandwidth(weights) + latency - delay))
    bandwidth = min(bandwidth, state.desired[axis], settings.critic_phase_lag / latency)
    if math.isfinite(bandwidth):
        weights.bandwidth[axis] = max(bandwidth, BANDWIDTH_RANGE[0])
