"""Runs the delay search: excites the aircraft for it, and decides when to accept its result.

While the delay is unknown, a small binary sequence is added to the roll reference. Meanwhile the
law flies on the mean of the search's estimate and the starting value, weighted by their inverse
variances. An accepted delay stays under verification for a while, which catches one that is wrong
by a cycle. With an ineffective aileron, a good fit shows that it works again.
"""

from typing import TYPE_CHECKING

import numpy as np

from irl_control.arithmetic import clamp, store_values, to_vector
from irl_control.control.attitude.adaptive.delay_search import (
    FILTER_BANDWIDTH,
    SPACING,
    DelaySearchState,
    estimate_delay,
    start_delay_search,
    update_delay_search,
)
from irl_control.control.attitude.adaptive.identification import restore_prior
from irl_control.control.attitude.adaptive.model import (
    DELAY,
    MAX_DELAY,
    SURFACES,
    compute_axis_dynamics,
)
from irl_control.control.attitude.adaptive.rudder_roll import restore_aileron
from irl_control.control.attitude.flight import PITCH, ROLL, FlightData, transform_vector
from irl_control.control.attitude.reference import is_maneuvering
from irl_control.control.attitude.servo import get_delayed_position
from irl_control.jit import jit, jit_inline
from irl_control.records import Record

if TYPE_CHECKING:
    from irl_control.control.attitude.adaptive.state import SelfTuningState
    from irl_control.control.attitude.state import AttitudeRecord

# A maximal-length sequence, whose spectrum has no line that could pass for a mode.
TEST_CODE = np.array([1.0, 1, -1, -1, 1, -1, -1, -1, 1, 1, 1, 1, -1, 1, -1])
TEST_BIT_DURATION = 0.09  # s, which puts most of its power below `FILTER_BANDWIDTH`
TEST_DEFLECTION = 0.08  # rad; several times a linkage's backlash
TEST_ANGLE_RANGE = (0.007, 0.025)  # rad, of the offset that is sized for that deflection

MIN_SEARCH_TIME = 0.25  # s: `MAX_DELAY`, and the response of the filter
MANEUVER_SEARCH_TIME = 0.6  # s; a manoeuvre that has not shown the delay by then is too smooth
CONFIRMATION_TIME = 0.1  # s for which an estimate must stay within `SPACING`
DEVIATION_GROWTH = 0.004  # s per s of search, of the standard deviation that is accepted
INITIAL_DEVIATION_SCALE = 3.0  # `delay_deviation` sizes the margins; the range is ±3 of it
MAX_DELAY_INCREASE = 0.004  # s per estimate; the first ones tend to the middle of the range
MIN_FIT, MIN_REVISION_FIT = 0.3, 0.5  # R² for a first result, and to overrule an earlier finding
MIN_AILERON_GAIN = 0.3  # of the nominal effectiveness, for an aileron that works
MAX_SEARCH_TIME = 3.0  # s; after that, the uncertainty decays with this time constant
VERIFICATION_TIME = 10.0  # s
# s. The identification corrects a smaller error itself, and the search is biased by up to that.
MAX_GRADIENT_ERROR = 0.03


class DelayAcquisition(Record):
    """The search, its timers and its test signal."""

    search: DelaySearchState
    elapsed_time: float  # s; setting it to 0 discards the search's data
    verification_time_remaining: float  # s
    initial_delay: float  # s, when the search began
    candidate_delay: float  # s; negative without one
    candidate_time: float  # the `elapsed_time` of its first estimate
    test_offset: float  # rad, on the reference of `get_test_axis`


@jit_inline
def get_test_axis(flight: FlightData) -> int:
    """Return the axis on which the delay is searched: roll, or pitch without an aileron."""
    return ROLL if flight.effectiveness[ROLL, ROLL] else PITCH


@jit_inline
def is_delay_unknown(record: "AttitudeRecord") -> bool:
    """Return whether the delay is to be searched."""
    return record.weights.delay_deviation[0] > 0.0 and record.settings.learning_servo


@jit
def update_delay_acquisition(
    law: "SelfTuningState", record: "AttitudeRecord", is_estimate_due: bool, dt: float
) -> bool:
    """Process an observer step of `dt` seconds, and return True if the delay was set."""
    state, weights = law.delay_acquisition, record.weights
    # A pilot's commands do not pass through this controller's link, so they lack its delay.
    is_searchable = law.is_adapting and not record.pilot_override
    is_unknown = is_delay_unknown(record) and is_searchable
    is_aileron_test = law.rudder_roll.is_aileron_ineffective
    # A delay at its upper bound is more likely wrong by a cycle than right.
    state.verification_time_remaining -= dt * (weights.servo[DELAY] < MAX_DELAY - SPACING)
    is_verifying = state.verification_time_remaining > 0.0 and record.settings.learning_servo
    state.test_offset = 0.0
    if not (is_unknown or is_aileron_test or (is_verifying and is_searchable)):
        state.elapsed_time = 0.0
        return False
    _add_sample(law, record, dt)
    is_signal_needed = state.elapsed_time > MANEUVER_SEARCH_TIME or not is_maneuvering(
        record.flight
    )
    if is_aileron_test or (is_unknown and record.flight_state.is_airborne and is_signal_needed):
        state.test_offset = _compute_test_offset(state, record)
    if is_unknown and state.elapsed_time > MAX_SEARCH_TIME:
        # The identification has had the same data, and its estimate stands.
        deviation = weights.delay_deviation[0] * (1.0 - dt / MAX_SEARCH_TIME)
        weights.delay_deviation[0] = deviation if deviation > SPACING else 0.0
        state.verification_time_remaining = VERIFICATION_TIME
    if not is_estimate_due or state.elapsed_time < MIN_SEARCH_TIME:
        return False

    delay, deviation, fit, gain = estimate_delay(state.search)
    is_conclusive = deviation < SPACING and fit > MIN_REVISION_FIT
    if is_aileron_test:
        # Over less than the whole code, the rudder's roll can correlate with it by chance.
        is_conclusive &= state.elapsed_time > len(TEST_CODE) * TEST_BIT_DURATION
        if is_conclusive and gain > MIN_AILERON_GAIN:
            restore_aileron(law.rudder_roll, weights, record.flight)
        return False
    if is_unknown and state.elapsed_time < MAX_SEARCH_TIME and deviation > 0.0:
        initial_variance = (INITIAL_DEVIATION_SCALE * weights.delay_deviation[0]) ** 2
        fraction = initial_variance / (initial_variance + deviation**2)
        mean = state.initial_delay + fraction * (delay - state.initial_delay)
        _set_delay(law, record, min(mean, weights.servo[DELAY] + MAX_DELAY_INCREASE))
    is_usable = deviation < SPACING + DEVIATION_GROWTH * state.elapsed_time and fit > MIN_FIT
    if not is_usable or abs(delay - state.candidate_delay) > SPACING:
        state.candidate_delay = delay if is_usable else -1.0
        state.candidate_time = state.elapsed_time
    error = abs(delay - weights.servo[DELAY])
    is_accepted = is_unknown or (is_conclusive and error > 2.0 * MAX_GRADIENT_ERROR)
    # After an alarm the first data are those of the instability, and a short search has failed.
    is_accepted &= state.elapsed_time > law.bandwidth.backoff * MAX_SEARCH_TIME
    if not is_accepted or state.elapsed_time < state.candidate_time + CONFIRMATION_TIME:
        return False
    if error > MAX_GRADIENT_ERROR:
        restore_prior(law.identification, weights)
    _set_delay(law, record, delay)
    weights.delay_deviation[0], state.verification_time_remaining = 0.0, VERIFICATION_TIME
    return True


@jit_inline
def _set_delay(law: "SelfTuningState", record: "AttitudeRecord", delay: float) -> None:
    """Set the model's `delay`, s, without a step in the observer's surface rates."""
    delay = record.weights.servo[DELAY] = min(delay, MAX_DELAY)
    store_values(law.observer.surfaces, get_delayed_position(law.observer.actuators.history, delay))


@jit_inline
def _add_sample(law: "SelfTuningState", record: "AttitudeRecord", dt: float) -> None:
    state, flight, axis = law.delay_acquisition, record.flight, get_test_axis(record.flight)
    surfaces = to_vector(law.observer.actuators.surfaces)
    acceleration = transform_vector(record.weights.derivatives, SURFACES, surfaces, 1.0)[axis]
    if law.rudder_roll.is_aileron_ineffective:
        acceleration = flight.effectiveness[ROLL, ROLL] * surfaces[ROLL]
    acceleration *= flight.pressure_ratio
    rate = law.measured_rates_frd[axis] - law.mode_rates_frd[axis]
    if not state.elapsed_time:
        start_delay_search(state.search, rate, acceleration)
        state.candidate_delay, state.initial_delay = -1.0, record.weights.servo[DELAY]
    state.elapsed_time += dt
    update_delay_search(state.search, rate, acceleration, dt)


@jit_inline
def _compute_test_offset(state: DelayAcquisition, record: "AttitudeRecord") -> float:
    """Return the present bit, times the angle that `TEST_DEFLECTION` gives at the filter's edge."""
    flight, axis = record.flight, get_test_axis(record.flight)
    acceleration = TEST_DEFLECTION * flight.pressure_ratio * abs(flight.effectiveness[axis, axis])
    damping = min(compute_axis_dynamics(record.weights.derivatives, flight, axis)[0], 0.0)
    angle = acceleration / (FILTER_BANDWIDTH * (FILTER_BANDWIDTH - damping))
    bit = TEST_CODE[int(state.elapsed_time / TEST_BIT_DURATION) % len(TEST_CODE)]
    return bit * clamp(angle, TEST_ANGLE_RANGE)
