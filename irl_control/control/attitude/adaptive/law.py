"""The default law: identify a model in flight, train a critic on it, and apply the critic's policy.

Each update estimates the state (observer.py, attitude_filter.py), learns (adaptation.py), predicts
over the delay (prediction.py), selects the targets (targets.py) and computes the command
(command.py). docs/attitude-law.md has an overview, and bench/constant_search/space.py lists the
constants whose values come from a search.
"""

import math
from typing import TYPE_CHECKING

from irl_control.arithmetic import add_scaled, store_values, to_vector
from irl_control.control.attitude.adaptive.adaptation import SETTLING_TIME, update_adaptation
from irl_control.control.attitude.adaptive.attitude_filter import (
    start_attitude_filter,
    update_attitude_filter,
)
from irl_control.control.attitude.adaptive.bandwidth import update_margins
from irl_control.control.attitude.adaptive.command import compute_command
from irl_control.control.attitude.adaptive.envelope import may_be_stalled, update_envelope
from irl_control.control.attitude.adaptive.fallback import (
    get_supervised_signals,
    handle_instability,
)
from irl_control.control.attitude.adaptive.identification import start_identification
from irl_control.control.attitude.adaptive.noise import start_noise_estimator
from irl_control.control.attitude.adaptive.observer import (
    correct_state,
    forget_tone_phases,
    predict_state,
    start_observer,
    sum_mode_rates,
)
from irl_control.control.attitude.adaptive.parameters import SELF_TUNING_PARAMETERS
from irl_control.control.attitude.adaptive.prediction import predict_body_motion
from irl_control.control.attitude.adaptive.prior import IDENTIFIED_UNCERTAINTY
from irl_control.control.attitude.adaptive.resonators import start_resonators
from irl_control.control.attitude.adaptive.rudder_roll import (
    detect_ineffective_aileron,
    disable_aileron,
)
from irl_control.control.attitude.adaptive.sample_batch import accumulate_sample, start_batch
from irl_control.control.attitude.adaptive.sensitivity import (
    correct_sensitivities,
    propagate_sensitivities,
)
from irl_control.control.attitude.adaptive.state import SELF_TUNING_DTYPE, SelfTuningState
from irl_control.control.attitude.adaptive.targets import select_targets
from irl_control.control.attitude.flight import PITCH, ZERO_VECTOR
from irl_control.control.attitude.laws.registry import LAWS
from irl_control.control.attitude.signals import write_rate_errors
from irl_control.control.law_registry import Law
from irl_control.control.status import AILERON_INEFFECTIVE
from irl_control.control.supervisor import restore_trusted_weights
from irl_control.jit import jit, jit_inline
from irl_control.signals import Vector

if TYPE_CHECKING:
    from irl_control.control.attitude.state import AttitudeRecord

# No servo follows faster commands, so the samples that fit into this time form one batch.
MAX_BATCH_DURATION = 0.0042  # s


@jit
def _start_self_tuning(law: SelfTuningState, record: "AttitudeRecord") -> None:
    """Initialise the filters and estimators from the present sample and the last command."""
    start_batch(law.batch, record.flight)
    start_attitude_filter(law.attitude_filter, record.flight)
    law.envelope.load_factor = 1.0
    _start_model(law, record)


@jit
def _start_model(law: SelfTuningState, record: "AttitudeRecord") -> None:
    """Initialise what depends on the weights, as after a step of those."""
    weights, flight = record.weights, record.flight
    start_observer(law.observer, to_vector(law.attitude_filter.down_frd), weights, flight)
    start_noise_estimator(law.noise)
    start_resonators(law.resonators, law.observer)
    start_identification(law.identification, weights, flight)
    store_values(law.mode_rates_frd, ZERO_VECTOR)
    store_values(law.servo_offset, ZERO_VECTOR)
    store_values(law.command, to_vector(flight.surfaces))
    law.command_period = flight.mean_period
    law.is_started, law.plan.is_started = True, False
    law.delay_acquisition.elapsed_time = 0.0
    for axis in range(3):
        update_margins(law, weights, record.settings, flight, axis)


@jit
def _step_self_tuning(
    law: SelfTuningState, record: "AttitudeRecord", learning_rate_scale: float, force_update: bool
) -> Vector:
    weights, settings, flight, batch = record.weights, record.settings, record.flight, law.batch
    if not law.is_started:
        _start_self_tuning(law, record)
    accumulate_sample(batch, flight)
    batch_size = max(int(MAX_BATCH_DURATION / flight.mean_period), 1)
    if batch.sample_count < batch_size and not (force_update or flight.is_after_gap):
        return to_vector(law.command)
    dt = batch.dt
    is_in_control = record.flight_state.is_airborne and not record.pilot_override
    is_learning = settings.learning_enabled and settings.learning_rate > 0.0
    is_testable = is_in_control and not may_be_stalled(law.envelope, flight)
    if detect_ineffective_aileron(law.rudder_roll, record, is_testable, dt):
        if is_learning:  # what was learned since the aileron failed is wrong
            restore_trusted_weights(record.supervisor, weights)
        disable_aileron(law.rudder_roll, weights, flight)
        _start_model(law, record)

    law.command_period = batch_size * flight.mean_period
    has_aileron_fault = law.rudder_roll.is_aileron_ineffective
    flight.law_status = AILERON_INEFFECTIVE if has_aileron_fault else 0
    law.is_adapting = is_learning and not has_aileron_fault
    if record.pilot_override:  # a wrong model would be learned as noise and as structural modes
        is_identified = weights.uncertainty[PITCH] < IDENTIFIED_UNCERTAINTY
        law.is_adapting &= record.piloted.is_learning and is_identified
    else:
        law.is_adapting &= is_in_control or not flight.is_learning_inhibited
    law.is_adapting &= not record.reversal.is_reversed
    _estimate_state(law, record)
    if flight.is_after_gap:
        law.adaptation.settling_time_remaining = SETTLING_TIME
    else:
        update_adaptation(law, record, learning_rate_scale if law.is_adapting else 0.0, dt)
    down_z, pitch_rate = law.attitude_filter.down_frd[2], law.observer.state[PITCH]
    update_envelope(law.envelope, record, pitch_rate, down_z, dt)
    predict_body_motion(law.prediction, law.observer, law.attitude_filter, weights, flight)
    select_targets(law, record, dt)
    compute_command(law, record, dt)
    start_batch(batch, flight)
    return to_vector(law.command)


@jit
def _estimate_state(law: SelfTuningState, record: "AttitudeRecord") -> None:
    """Run the observer and the attitude filter on the batch. A gap takes several predictions."""
    weights, flight, batch, observer = record.weights, record.flight, law.batch, law.observer
    attitude_filter, sensitivities = law.attitude_filter, law.identification.sensitivities
    step_count = 1
    if flight.is_after_gap:
        step_count = max(round(batch.dt / law.command_period), 1)
        forget_tone_phases(observer, weights)
    dt, deviation = batch.dt / step_count, law.identification.prior.standard_deviation
    for _ in range(step_count):
        predict_state(observer, to_vector(attitude_filter.down_frd), weights, flight, dt)
        propagate_sensitivities(sensitivities, deviation, observer, weights, flight, dt)
    # The batch's mean, extrapolated to the time of its last sample.
    age_fraction = 0.5 - 0.5 / batch.sample_count
    for axis in range(3):
        rate = batch.rate_sum_frd[axis] / batch.sample_count - attitude_filter.gyro_bias_frd[axis]
        law.measured_rates_frd[axis] = rate + age_fraction * observer.rate_change[axis]
    correct_state(observer, to_vector(law.measured_rates_frd), weights, flight, dt)
    correct_sensitivities(sensitivities, observer, weights)

    last_mode_rates = to_vector(law.mode_rates_frd)
    for axis in range(3):
        law.mode_rates_frd[axis] = sum_mode_rates(observer, weights, axis)
    mode_rates = to_vector(law.mode_rates_frd)
    mode_rate_sum = add_scaled(last_mode_rates, mode_rates, 1.0)
    rotation_frd = add_scaled(to_vector(batch.rotation_frd), mode_rate_sum, -0.5 * batch.dt)
    update_attitude_filter(
        attitude_filter, record, rotation_frd, mode_rates, batch.dt, law.is_adapting
    )


@jit_inline
def _report_self_tuning(law: SelfTuningState, record: "AttitudeRecord") -> None:
    signals, derivatives, squared_norm = record.signals, record.weights.derivatives, 0.0
    write_rate_errors(signals, to_vector(law.errors[:, 1]))
    signals.value = law.value
    for axis in range(3):
        signals.bellman_error += law.policy_iteration.bellman_error[axis]
        for column in range(derivatives.shape[1]):
            squared_norm += derivatives[axis, column] ** 2
    signals.weight_norm = math.sqrt(squared_norm)
    signals.gain_margin = min(to_vector(law.bandwidth.gain_margin))
    signals.delay_margin = min(to_vector(law.bandwidth.delay_margin))


LAWS.register(
    Law(
        name="irl",
        index=0,
        profile="default",
        learns=True,
        field="self_tuning",
        dtype=SELF_TUNING_DTYPE,
        functions={
            "start": _start_self_tuning,
            "step": _step_self_tuning,
            "report": _report_self_tuning,
            "get_supervised_signals": get_supervised_signals,
            "handle_instability": handle_instability,
        },
        parameters=SELF_TUNING_PARAMETERS,
    )
)
