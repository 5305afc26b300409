"""The state record of a simulated balancer, which every backend uses."""

from collections.abc import Sequence
from typing import Annotated

import numpy as np

from irl_control.plants.balancer.mass import MassProperties
from irl_control.plants.balancer.tables import (
    CONDITIONS,
    VEHICLE,
    BalancerConditions,
    BalancerProperties,
)
from irl_control.plants.imu import ImuSample
from irl_control.plants.noise import NoiseState
from irl_control.plants.state import PlantState
from irl_control.plants.timing import DELAY_LINE_LENGTH, LagCoefficients
from irl_control.records import Record, create_dtype

# The first column of each signal in `sensor_delay_line`.
ORIENTATION_COLUMN, RATES_COLUMN, WHEEL_ANGLES_COLUMN, WHEEL_SPEEDS_COLUMN = 0, 4, 7, 9
SPECIFIC_FORCE_COLUMN = 11
_COLUMN_COUNT = 14


class DriveLaw(Record):
    """The coefficients of the equation in drive.py, for one substep."""

    source_torque: float  # N m
    damping: float  # N m s
    torque_limit: float  # N m
    stall_torque: float  # N m
    back_emf: float  # N m s


class MotorState(Record):
    """The drive of one wheel."""

    command: float  # N m, duty cycle or rad/s, after the limit and the dead band
    lagged_command: float
    backlash_angle: float  # rad by which the rotor leads the wheel
    backlash_speed: float  # rad/s
    torque: float  # N m between body and wheel during a substep
    # Only with `has_coupled_rotors`
    law: DriveLaw
    cogging_torque: float  # N m
    rotor_speed: float  # rad/s, reflected to the wheel
    mean_torque: float  # N m; the mean of `torque` over the last period
    previous_wheel_speed: float  # rad/s, at the start of the last substep
    integral_torque: float  # N m, of a speed loop
    step_angle: float  # rad, the integral of a stepper's `step_speed`
    step_speed: float  # rad/s
    load_angle: float  # rad by which a stepper's field leads its rotor
    is_stalled: bool


class ModeState(Record):
    """The flexible part of the body, which rotates in pitch against the rest."""

    inertia: float  # kg m²; 0 for a rigid body. A backend omits it from the body's pitch inertia.
    deflection: float  # rad, relative to the body, in the middle of the last substep
    rate: float  # rad/s, absolute


class HeightState(Record):
    """The present value of `height.scale`, and its ramp."""

    scale: float
    rate: float  # 1/s
    acceleration: float  # 1/s²
    start_scale: float
    progress: float  # of the ramp, from 0 to 1


class HandState(Record):
    """The pose in which the hand grasped the body."""

    has_grasped: bool
    position: float
    lean: float
    heading: float


class AccelerometerState(Record):
    """The specific force at the IMU, and what the next period's value is computed from."""

    orientation: Annotated[np.ndarray, 4]  # of the IMU, FLU to ENU
    velocity_enu: Annotated[np.ndarray, 3]  # of the IMU
    filter_fraction: float  # of its error that the low-pass filter removes in one period
    filtered_flu: Annotated[np.ndarray, 3]
    measured_flu: Annotated[np.ndarray, 3]  # with delay, bias and noise
    noise: NoiseState


class BalancerPlantState(PlantState):
    """SI units. Wheel values are left and right, relative to the body."""

    # True state
    orientation: Annotated[np.ndarray, 4]  # FLU to ENU
    rates_flu: Annotated[np.ndarray, 3]
    velocity_enu: Annotated[np.ndarray, 3]  # of the middle of the axle
    tilt: float  # forward from the vertical
    heading: float  # not wrapped
    speed: float
    turn_rate: float
    position: float  # signed distance along the track
    x: float  # east
    y: float  # north
    wheel_angles: Annotated[np.ndarray, 2]
    wheel_speeds: Annotated[np.ndarray, 2]
    motors: Annotated[Sequence[MotorState], 2]
    push_force: float
    push_time_remaining: float  # s until the push ends
    mode: ModeState
    height: HeightState
    hand: HandState
    # State of the built-in integrator. Another backend sets the first two for `step_loads`.
    lean: float  # forward from the ground's normal
    lean_rate: float
    lean_acceleration: float
    tractions: Annotated[np.ndarray, 2]  # N; the initial guess of the next substep
    slope: float
    has_ramp: bool
    # Setpoint, score and sensors
    target_speed: float  # `setpoint_speed` ramps to it at `setpoint.acceleration`
    setpoint_speed: float
    setpoint_turn_rate: float
    reference_position: float  # integral of `setpoint_speed`
    squared_position_error_sum: float
    squared_tilt_sum: float
    max_abs_tilt: float
    kickstand_period_count: int  # periods on the kickstand, at the end of the run
    imu: ImuSample
    accelerometer: AccelerometerState
    madgwick_orientation: Annotated[np.ndarray, 4]
    burst_end_step: int  # index of the last sample of the present burst
    measured_wheel_angles: Annotated[np.ndarray, 2]
    measured_wheel_speeds: Annotated[np.ndarray, 2]
    wheel_sample_age: float
    # Settings, and values derived from them
    vehicle: Annotated[BalancerProperties, VEHICLE.dtype]
    conditions: Annotated[BalancerConditions, CONDITIONS.dtype]
    substep_count: int
    substep_dt: float
    mass: MassProperties  # at the present height
    nominal_mass: MassProperties  # at a `height.scale` of 1
    body_com: Annotated[np.ndarray, 2]  # x and z of the centre of mass, without the payload
    motor_lag: LagCoefficients
    stiction_damping: float  # N m s
    has_coupled_rotors: bool
    drive_inertia: float  # kg m² at one motor as the robot drives, with the rotor
    min_joint_inertia: float  # kg m² at one motor without traction, and without the rotor
    command_scale: float  # from the controller's command to `MotorState.command`
    max_command: float  # of `MotorState.command`
    # Submodels
    noise: NoiseState
    sensor_delay_line: Annotated[np.ndarray, DELAY_LINE_LENGTH, _COLUMN_COUNT]


BALANCER_PLANT_DTYPE = create_dtype(BalancerPlantState)
