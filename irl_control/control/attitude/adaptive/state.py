"""The layout of the default law's state."""

from collections.abc import Sequence
from typing import Annotated

import numpy as np

from irl_control.control.attitude.adaptive.adaptation import AdaptationState
from irl_control.control.attitude.adaptive.allocation import AllocationProblem
from irl_control.control.attitude.adaptive.attitude_filter import AttitudeFilterState
from irl_control.control.attitude.adaptive.bandwidth import BandwidthState
from irl_control.control.attitude.adaptive.delay_acquisition import DelayAcquisition
from irl_control.control.attitude.adaptive.envelope import EnvelopeState
from irl_control.control.attitude.adaptive.experience import Experience
from irl_control.control.attitude.adaptive.identification import IdentificationState
from irl_control.control.attitude.adaptive.noise import NoiseState
from irl_control.control.attitude.adaptive.observer import ObserverState
from irl_control.control.attitude.adaptive.planner import Plan
from irl_control.control.attitude.adaptive.policy_iteration import PolicyIterationState
from irl_control.control.attitude.adaptive.prediction import Prediction
from irl_control.control.attitude.adaptive.resonators import ResonatorState
from irl_control.control.attitude.adaptive.rudder_roll import RudderRollState
from irl_control.control.attitude.adaptive.sample_batch import SampleBatch
from irl_control.records import Record, create_dtype


class SelfTuningState(Record):
    """The default law's state, without its weights."""

    batch: SampleBatch
    attitude_filter: AttitudeFilterState
    observer: ObserverState
    noise: NoiseState
    resonators: ResonatorState
    delay_acquisition: DelayAcquisition
    identification: IdentificationState
    adaptation: AdaptationState
    bandwidth: BandwidthState
    policy_iteration: PolicyIterationState
    experience: Annotated[Sequence[Experience], 3]
    prediction: Prediction
    envelope: EnvelopeState
    rudder_roll: RudderRollState
    plan: Plan
    allocation: AllocationProblem

    is_started: bool  # false also in a snapshot from a release with another layout
    is_adapting: bool  # learning is enabled, and the surfaces have their effect
    is_upset: bool
    measured_rates_frd: Annotated[np.ndarray, 3]  # rad/s, without the bias
    mode_rates_frd: Annotated[np.ndarray, 3]  # the resonators' part in them, rad/s
    errors: Annotated[np.ndarray, 3, 3]  # each channel's deviation from the plan
    channel_effectiveness: Annotated[np.ndarray, 3, 3]  # jerk per surface rate, 1/s²
    servo_offset: Annotated[np.ndarray, 3]  # rad, the servos' response to the kernel's additions
    max_surface_rate: float  # rad/s
    command_period: float  # T, s
    value: float  # the sum over the three critics
    command: Annotated[np.ndarray, 3]  # rad, held until the next batch is complete


SELF_TUNING_DTYPE = create_dtype(SelfTuningState)
