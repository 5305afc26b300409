"""The balance controller's settings, and the layout of its one record."""

from typing import TYPE_CHECKING, Annotated

from irl_control.configuration.parameters import Parameter, ParameterTable
from irl_control.control.balance.adaptive.friction_compensation import (
    LOSS_WEIGHTS_DTYPE,
)
from irl_control.control.balance.adaptive.law import AdaptiveLawState
from irl_control.control.balance.adaptive.model import RobotModel
from irl_control.control.balance.dispatch import LAWS
from irl_control.control.balance.drive import DRIVE_PARAMETERS, PathState
from irl_control.control.balance.encoder_monitor import EncoderMonitorState
from irl_control.control.balance.fall_detection import FALL_PARAMETERS, FallDetectorState
from irl_control.control.balance.laws.paper import (
    PAPER_WEIGHTS_DTYPE,
)
from irl_control.control.balance.overspeed import OverspeedState
from irl_control.control.balance.reversal import ReversalState
from irl_control.control.balance.sample_timing import ImuTimingState
from irl_control.control.balance.sensing import MotionState
from irl_control.control.balance.settings import BalanceSettings
from irl_control.control.balance.wheel_command import WHEEL_COMMAND_PARAMETERS, WheelCommandState
from irl_control.control.controller import COMMON_PARAMETERS, UserLawState
from irl_control.control.generator import GENERATOR_PARAMETERS
from irl_control.control.supervisor import (
    SUPERVISOR_PARAMETERS,
    SupervisorState,
    create_supervisor_dtype,
)
from irl_control.estimation.imu_monitor import ImuMonitorState
from irl_control.estimation.tilt_filter import TiltFilterState
from irl_control.learning.sorcmac import NetworkParameters
from irl_control.records import Record, create_dtype

AXES = ("speed", "turn_rate")
SPEED_AXIS = AXES.index("speed")

PARAMETERS = ParameterTable(
    *COMMON_PARAMETERS,
    Parameter(
        "controller", "sorcmac", "The learning law, a baseline, or your own class.",
        choices=LAWS.list_names(), accepts_import_path=True,
    ),
    Parameter(
        "robot.wheel_radius", 1.0, "Rolling radius.", "m", (0.005, 2.0), live=False, required=True
    ),
    Parameter(
        "robot.wheel_separation", 1.0, "Distance between the wheels.", "m", (0.02, 5.0),
        live=False, required=True,
    ),
    *WHEEL_COMMAND_PARAMETERS,
    *DRIVE_PARAMETERS,
    *FALL_PARAMETERS,
    *SUPERVISOR_PARAMETERS,
    *GENERATOR_PARAMETERS,
    Parameter("generator.axis", "speed", "The setpoint that gets the test signal.", choices=AXES),
    Parameter(
        "generator.amplitude", 0.2, "Amplitude of the test signal, in m/s or rad/s.",
        range=(-20.0, 20.0),
    ),
    *LAWS.list_parameters(),
)  # fmt: skip


class BalanceSignals(Record):
    """The internal signals that the trace stores at every step, in SI units."""

    tilt: float
    position: float
    speed: float
    turn_rate: float
    heading: float
    odom_x: float
    odom_y: float
    target_speed: float  # the setpoint, with the test signal
    target_turn_rate: float
    reference_position: float  # within `limits.*`
    reference_speed: float
    reference_turn_rate: float
    network_output: float  # fraction of full torque
    weight_norm: float


class BalanceWeights(Record):
    """All that is learned. The innermost field names are the keys of a weights file."""

    paper: Annotated[NetworkParameters, PAPER_WEIGHTS_DTYPE]
    losses: Annotated[NetworkParameters, LOSS_WEIGHTS_DTYPE]
    model: RobotModel


class BalanceRecord(Record):
    """The controller's whole state. `DTYPE` appends each registered law's own field."""

    settings: Annotated[BalanceSettings, PARAMETERS.dtype]
    signals: BalanceSignals
    status: int
    input_fault: int
    emergency_stop: bool
    is_running: bool  # the law's state continues from the last step
    is_blend_pending: bool  # a parameter has changed the law's output since the last step
    monitored_command: float  # in which the supervisor looks for oscillation; its limit is 1
    running_law_index: int
    time_since_sample: float  # s since the last usable sample
    generator_time: float  # s
    balance: float  # the last command, as a fraction of full torque
    steering: float
    balance_offset: float  # the decaying remainder of a live change's step in the command
    steering_offset: float
    setpoint_speed: float  # m/s as received, even while a fault overrides it
    speed_at_imu_change: float  # m/s by the odometry
    imu_timing: ImuTimingState
    tilt_filter: TiltFilterState
    motion: MotionState
    path: PathState
    wheel_command: WheelCommandState
    fall_detector: FallDetectorState
    imu_monitor: ImuMonitorState
    encoders: EncoderMonitorState
    overspeed: OverspeedState
    reversal: ReversalState
    weights: BalanceWeights
    checkpoint: BalanceWeights  # from before any evidence of a fault
    next_checkpoint: BalanceWeights
    checkpoint_timer: float  # s without such evidence since `next_checkpoint`
    checkpoint_age: float  # s, a lower bound
    supervisor: Annotated[SupervisorState, create_supervisor_dtype(create_dtype(BalanceWeights), 1)]
    if TYPE_CHECKING:  # the laws' fields that the failsafes access
        adaptive: AdaptiveLawState
        user_law: UserLawState


DTYPE = LAWS.append_state_fields(create_dtype(BalanceRecord))

# The fields that a jump in time invalidates. The odometry, a fall and every fault persist.
RESET_FIELDS = (
    "status", "is_running", "is_blend_pending", "time_since_sample", "generator_time", "balance",
    "steering", "balance_offset", "steering_offset", "path", "wheel_command", "user_law",
)  # fmt: skip
# The fields that describe one robot in one run. Only `clear_state` clears them.
ROBOT_FIELDS = (
    "signals", "imu_timing", "tilt_filter", "motion", "fall_detector", "imu_monitor", "encoders",
    "overspeed", "reversal",
)  # fmt: skip
