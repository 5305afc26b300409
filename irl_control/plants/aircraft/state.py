"""The state record of a simulated aircraft, which every backend uses."""

from collections.abc import Sequence
from typing import Annotated

import numpy as np

from irl_control.plants.aircraft.attitude_estimator import AttitudeEstimator, AttitudeLag
from irl_control.plants.aircraft.gyro_dynamics import GyroAxis
from irl_control.plants.aircraft.score import ScoreState
from irl_control.plants.aircraft.tables import (
    CONDITIONS,
    VEHICLE,
    AircraftConditions,
    AircraftProperties,
)
from irl_control.plants.aircraft.turbulence import TurbulenceState
from irl_control.plants.imu import ImuSample
from irl_control.plants.noise import NoiseState
from irl_control.plants.state import PlantState
from irl_control.plants.timing import LagCoefficients
from irl_control.records import Record, create_dtype

COMMAND_LINE_LENGTH = 512  # rows, one per period; exceeds `delay` + `jitter` at the maximum rate
THROTTLE_INDEX = 3  # in a command


class CommandLinkState(Record):
    """The link to the actuators. It is used only with jitter or PWM."""

    noise: NoiseState
    received_count: int  # commands that have arrived
    next_frame_time: float  # s, of the PWM signal
    output: Annotated[np.ndarray, 4]  # the command at the actuators
    mean_output: Annotated[np.ndarray, 4]  # over the last substep
    jitter_fractions: Annotated[np.ndarray, COMMAND_LINE_LENGTH]  # -1 to 1, for each command


class SensorState(Record):
    """The signals between the true state and the samples."""

    noise: NoiseState  # of the accelerometer
    gyro_error: Annotated[np.ndarray, 3]  # bias and noise of the last sample, rad/s
    force_error: Annotated[np.ndarray, 3]  # noise of the accelerometer's last sample, m/s²
    shaft_turns: float  # angle of the propeller, 0 to 1
    pitot_lag: LagCoefficients  # for one period
    previous_pressure: float  # true, at the last sample, Pa
    lagged_pressure: float  # Pa
    pitot_sample_index: int  # of the held sample, counted at `pitot_rate`
    has_imu_dynamics: bool  # the remaining fields are in use
    orientation: Annotated[np.ndarray, 4]  # FRD to NED, before noise and bias
    rates_frd: Annotated[np.ndarray, 3]  # rad/s, before noise, bias and vibration
    gyro_axes: Annotated[Sequence[GyroAxis], 3]
    estimator: AttitudeEstimator
    attitude_lag: AttitudeLag


class AircraftPlantState(PlantState):
    """SI units. Surfaces are aileron, elevator and rudder; a command adds the throttle."""

    # True state
    position_ned: Annotated[np.ndarray, 3]
    velocity_ned: Annotated[np.ndarray, 3]
    orientation: Annotated[np.ndarray, 4]  # FRD to NED
    rates_frd: Annotated[np.ndarray, 3]
    specific_force_frd: Annotated[np.ndarray, 3]  # force without gravity / mass, last substep
    euler: Annotated[np.ndarray, 3]  # roll, pitch, yaw
    airspeed: float
    alpha: float  # angle of attack
    sideslip: float
    gust_frd: Annotated[np.ndarray, 3]
    surfaces: Annotated[np.ndarray, 3]  # deflections; with a mixer, their equivalents
    backlash_offsets: Annotated[np.ndarray, 3]  # each physical servo's shaft minus its surface
    effective_surfaces: Annotated[np.ndarray, 3]  # mean deflections of a substep, with faults
    throttle: float
    is_in_initial_upset: bool  # roll or pitch has been beyond its loss limit since the start
    # Setpoint and sensors
    setpoint: Annotated[np.ndarray, 3]  # roll, pitch, yaw
    imu: ImuSample
    measured_specific_force_frd: Annotated[np.ndarray, 3]
    measured_dynamic_pressure: float
    # Settings, and values derived from them
    vehicle: Annotated[AircraftProperties, VEHICLE.dtype]
    conditions: Annotated[AircraftConditions, CONDITIONS.dtype]
    substep_count: int
    substep_dt: float
    servo_lag: LagCoefficients
    throttle_lag: LagCoefficients
    has_servo_effects: bool  # a mixer, quantisation, dead band, backlash or a stuck servo
    servo_limit: float
    max_servo_change: float  # rad per substep
    trim: Annotated[np.ndarray, 4]  # the command for level flight at the initial airspeed
    # Submodels
    noise: NoiseState
    turbulence: TurbulenceState
    sensors: SensorState
    score: ScoreState
    link: CommandLinkState
    command_delay_line: Annotated[np.ndarray, COMMAND_LINE_LENGTH, 4]


AIRCRAFT_PLANT_DTYPE = create_dtype(AircraftPlantState)
