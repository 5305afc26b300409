"""Schedules the default law's learning: the delay, the model, the notches and the critic."""

from typing import TYPE_CHECKING

from irl_control.arithmetic import clear_array, to_vector
from irl_control.control.attitude.adaptive.bandwidth import (
    MODE_FREE_BANDWIDTH,
    adjust_bandwidth,
    compute_safe_bandwidth,
    update_activity,
    update_margins,
)
from irl_control.control.attitude.adaptive.delay_acquisition import (
    is_delay_unknown,
    update_delay_acquisition,
)
from irl_control.control.attitude.adaptive.envelope import is_near_stall
from irl_control.control.attitude.adaptive.experience import complete_interval, fit_bellman_excess
from irl_control.control.attitude.adaptive.identification import (
    ALL_AXES,
    inflate_covariance,
    reset_residue,
    update_identification,
)
from irl_control.control.attitude.adaptive.model import MODE_IS_TONE, compute_axis_dynamics
from irl_control.control.attitude.adaptive.noise import (
    compute_normalized_innovation,
    update_noise_estimator,
)
from irl_control.control.attitude.adaptive.policy_iteration import (
    get_stable_dynamics,
    normalize_errors,
    run_policy_iteration,
)
from irl_control.control.attitude.adaptive.resonators import assign_resonator, update_resonators
from irl_control.control.attitude.adaptive.spectrum import BIN_COUNT, clear_bins
from irl_control.control.attitude.flight import AttitudeSettings, FlightData
from irl_control.control.attitude.reference import is_maneuvering
from irl_control.control.attitude.weights import AttitudeWeights
from irl_control.control.filters import compute_low_pass_alpha
from irl_control.jit import jit, jit_inline
from irl_control.records import Record

if TYPE_CHECKING:
    from irl_control.control.attitude.adaptive.state import SelfTuningState
    from irl_control.control.attitude.state import AttitudeRecord

# Steady flight does not excite the model, so the identification runs only for a limited time.
INITIAL_IDENTIFICATION_TIME = 15.0  # s after a start
IDENTIFICATION_TIME = 3.0  # s after a manoeuvre, or after one of the next two thresholds
ACTIVITY_THRESHOLD = 2.0  # RMS surface rate over `critic.activity`
INNOVATION_THRESHOLD = 5.0  # standard deviations
INNOVATION_FORGETTING_TIME = 0.5  # s, time constant of the covariance's growth above that threshold
SETTLING_TIME = 0.15  # s that the observer takes after a gap or a step of the delay
# s. The identification waits this long for the search, which then usually has a result, and a false
# peak that a wrong delay has caused takes this long to fade.
SEARCH_TIME = 0.6
MODE_FORGETTING_FRACTION = 0.3  # of what is known of an axis, when a mode is found on it

ITERATION_PERIOD = 0.019  # s between policy iterations, which cycle through the axes
CRITIC_BANDWIDTH = 20.0  # rad/s at which the weights follow the policy iteration
RESET_ITERATION_COUNT = 12  # each at least halves a gain that is too high


class AdaptationState(Record):
    """The timers of the schedule, s."""

    identification_time_remaining: float
    settling_time_remaining: float
    excitation_age: float  # since the delay was unknown, the probe ran or the wing was stalling
    time_to_next_iteration: float
    iteration_axis: int  # of the last policy iteration


@jit_inline
def _extend_identification(state: AdaptationState) -> None:
    time_remaining = state.identification_time_remaining
    state.identification_time_remaining = max(time_remaining, IDENTIFICATION_TIME)


@jit
def update_adaptation(
    law: "SelfTuningState", record: "AttitudeRecord", learning_rate_scale: float, dt: float
) -> None:
    """Update the weights after an observer step of `dt` seconds.

    A `learning_rate_scale` of 0 stops the identification. What makes the loop safe goes on while
    `law.is_adapting`, since an instability saturates the surfaces, which pauses learning. During a
    pilot override, ../piloted identifies the model in its place.
    """
    state, observer, weights = law.adaptation, law.observer, record.weights
    settings, flight = record.settings, record.flight
    update_activity(law.bandwidth, observer, settings, dt)
    noise_rate_scale = learning_rate_scale if settings.learning_noise else 0.0
    update_noise_estimator(law.noise, observer, weights, noise_rate_scale, dt)
    is_notching = law.is_adapting and settings.learning_modes
    update_resonators(law.resonators, observer, weights, flight, is_notching, dt)

    state.time_to_next_iteration -= dt
    is_iteration_due = state.time_to_next_iteration <= 0.0
    if update_delay_acquisition(law, record, is_iteration_due, dt):
        state.settling_time_remaining = SETTLING_TIME
        _extend_identification(state)
        for axis in range(3):
            variance = observer.innovation_variance[axis]
            clear_bins(law.resonators.spectrum, axis, 0, BIN_COUNT, variance)
    state.settling_time_remaining -= dt
    if law.is_adapting and state.settling_time_remaining <= 0.0 and not record.pilot_override:
        _identify_model(law, record, learning_rate_scale, dt)

    if is_iteration_due:
        state.time_to_next_iteration = ITERATION_PERIOD
        axis = state.iteration_axis = (state.iteration_axis + 1) % 3
        update_margins(law, weights, settings, flight, axis)
        if is_notching:
            _notch_peak(law, record, axis)
        if law.is_adapting and settings.learning_bellman:
            _update_critic(law, record, axis)


@jit_inline
def _identify_model(
    law: "SelfTuningState", record: "AttitudeRecord", learning_rate_scale: float, dt: float
) -> None:
    state, settings, flight = law.adaptation, record.settings, record.flight
    if is_maneuvering(flight) or law.bandwidth.activity > ACTIVITY_THRESHOLD**2:
        _extend_identification(state)
        inflate_covariance(law.identification, ALL_AXES, dt / settings.model_memory)
    for axis in range(3):
        if compute_normalized_innovation(law.noise, axis, dt) > INNOVATION_THRESHOLD:
            _extend_identification(state)
            inflate_covariance(law.identification, axis, dt / INNOVATION_FORGETTING_TIME)
    is_waiting = is_delay_unknown(record) and law.delay_acquisition.elapsed_time < SEARCH_TIME
    if learning_rate_scale and state.identification_time_remaining > 0.0 and not is_waiting:
        state.identification_time_remaining -= dt
        update_identification(law.identification, law.observer, record, learning_rate_scale, dt)


@jit_inline
def _notch_peak(law: "SelfTuningState", record: "AttitudeRecord", axis: int) -> None:
    state, acquisition, weights = law.adaptation, law.delay_acquisition, record.weights
    is_stalling = record.flight.is_saturated or is_near_stall(law.envelope, record.flight)
    is_excited = weights.delay_deviation[0] or record.flight_state.probe.scale or is_stalling
    state.excitation_age = 0.0 if is_excited else state.excitation_age + ITERATION_PERIOD
    is_search_long = acquisition.elapsed_time > 2.0 * SEARCH_TIME
    is_model_uncertain = is_stalling or (state.excitation_age < SEARCH_TIME and not is_search_long)
    mode = assign_resonator(
        law.resonators, law.observer, weights, axis, law.command_period, is_model_uncertain
    )
    if mode >= 0:
        reset_residue(law.identification, mode)
        if not weights.modes[mode, MODE_IS_TONE]:
            # The mode has biased the rigid model, and may be what holds up the search.
            inflate_covariance(law.identification, axis, MODE_FORGETTING_FRACTION)
            _extend_identification(state)
            acquisition.elapsed_time *= not is_search_long


@jit_inline
def _update_critic(law: "SelfTuningState", record: "AttitudeRecord", axis: int) -> None:
    weights, settings, experience = record.weights, record.settings, law.experience[axis]
    max_bandwidth = max(weights.bandwidth[axis], MODE_FREE_BANDWIDTH)
    adjust_bandwidth(law, weights, settings, axis, 3.0 * ITERATION_PERIOD)
    if record.pilot_override:  # only the closed loop can show a mode that the model lacks
        weights.bandwidth[axis] = min(weights.bandwidth[axis], max_bandwidth)
    if settings.learning_experience and not record.pilot_override:
        errors = normalize_errors(to_vector(law.errors[axis]))
        complete_interval(experience, errors, weights.critic[axis])
        fit_bellman_excess(experience, weights.critic[axis])
    else:
        clear_array(experience.solution)
    step_fraction = compute_low_pass_alpha(CRITIC_BANDWIDTH, 3.0 * ITERATION_PERIOD)
    _train_critic(law, weights, settings, record.flight, axis, step_fraction)


@jit
def _train_critic(
    law: "SelfTuningState",
    weights: AttitudeWeights,
    settings: AttitudeSettings,
    flight: FlightData,
    axis: int,
    step_fraction: float,
) -> None:
    """Run `step_fraction` of a policy iteration on `axis`, for the cost of its bandwidth."""
    law.policy_iteration.bellman_error[axis] = run_policy_iteration(
        law.policy_iteration,
        weights.critic[axis],
        get_stable_dynamics(compute_axis_dynamics(weights.derivatives, flight, axis)),
        weights.bandwidth[axis],
        law.experience[axis].solution,
        settings,
        step_fraction,
    )


@jit
def reset_bandwidth(
    law: "SelfTuningState", weights: AttitudeWeights, settings: AttitudeSettings, flight: FlightData
) -> None:
    """Lower each bandwidth to one that suits any delay within the uncertainty, and retrain."""
    for axis in range(3):
        weights.bandwidth[axis] = min(weights.bandwidth[axis], compute_safe_bandwidth(weights))
        clear_array(law.experience[axis].solution)
        for _ in range(RESET_ITERATION_COUNT):
            _train_critic(law, weights, settings, flight, axis, 1.0)
