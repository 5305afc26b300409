"""The layout of the attitude controller's record, which holds its settings and all its state."""

from typing import TYPE_CHECKING, Annotated

import numpy as np

from irl_control.control.attitude.adaptive import policy_iteration
from irl_control.control.attitude.adaptive.state import SelfTuningState
from irl_control.control.attitude.airspeed import AirspeedState
from irl_control.control.attitude.dispatch import LAWS
from irl_control.control.attitude.flight import AttitudeSettings, FlightData
from irl_control.control.attitude.flight_state import FlightState
from irl_control.control.attitude.laws import paper
from irl_control.control.attitude.parameters import PARAMETERS
from irl_control.control.attitude.piloted.state import PilotedState
from irl_control.control.attitude.reversal import ReversalState
from irl_control.control.attitude.signals import AttitudeSignals
from irl_control.control.attitude.weights import AttitudeWeights
from irl_control.control.controller import UserLawState
from irl_control.control.supervisor import SupervisorState, create_supervisor_dtype
from irl_control.estimation.imu_monitor import IMU_MONITOR_DTYPE, ImuMonitorState
from irl_control.records import Record, create_dtype

WEIGHTS_DTYPE = create_dtype(
    AttitudeWeights,
    paper_feature_count=paper.FEATURE_COUNT,
    feature_count=policy_iteration.FEATURE_COUNT,
)


class AttitudeRecord(Record):
    """The fields that all laws share. Each registered law appends a field for its own state."""

    settings: Annotated[AttitudeSettings, PARAMETERS.dtype]
    signals: AttitudeSignals
    status: int  # the bits of status.py, from the last step
    input_fault: int  # status bits that the caller has set
    emergency_stop: bool
    pilot_override: bool
    is_estimator_reset_pending: bool  # the next valid orientation may jump
    is_running: bool  # false until the first valid sample after a reset or a safe output
    is_law_started: bool
    is_blend_pending: bool  # a setting has changed, so the next command must equal the last
    blend_offset: Annotated[np.ndarray, 4]  # added to the command for that; decays to zero
    throttle: float  # the last command, from 0 to 1
    sample_age: float  # s since the last valid sample
    generator_time: float  # s since the test signal started
    held_yaw: float  # rad, the heading at which the setpoint became stale
    flight: FlightData
    trim: Annotated[np.ndarray, 3]  # rad, the surface commands in flight, low-passed
    airspeed: AirspeedState
    flight_state: FlightState
    reversal: ReversalState
    weights: Annotated[AttitudeWeights, WEIGHTS_DTYPE]
    imu_monitor: Annotated[ImuMonitorState, IMU_MONITOR_DTYPE]
    has_imu_repetition: bool  # the last sample repeated its orientation or its rates
    weights_before_repetition: Annotated[AttitudeWeights, WEIGHTS_DTYPE]
    is_learning_unconfirmed: bool  # learning runs although the aircraft may be on the ground
    weights_before_flight: Annotated[AttitudeWeights, WEIGHTS_DTYPE]
    supervisor: Annotated[SupervisorState, create_supervisor_dtype(WEIGHTS_DTYPE, 3)]
    piloted: PilotedState

    if TYPE_CHECKING:  # the laws' fields that shared code accesses
        self_tuning: SelfTuningState
        user_law: UserLawState


ATTITUDE_DTYPE = LAWS.append_state_fields(create_dtype(AttitudeRecord))

# A jump in time invalidates these, so `reset` clears them.
TRANSIENT_FIELDS = (
    "signals", "status", "is_running", "is_law_started", "is_blend_pending", "blend_offset",
    "throttle", "sample_age", "user_law",
)  # fmt: skip
# These describe one aircraft in one flight: `reset` keeps them, and `clear_state` clears them.
VEHICLE_FIELDS = (
    "trim", "airspeed", "flight_state", "reversal", "imu_monitor", "has_imu_repetition",
    "is_learning_unconfirmed",
)  # fmt: skip
