"""The compiled exchange between the plant's record and the arrays of `MjData`."""

import numpy as np

from irl_control.arithmetic import add_scaled, store_values, to_quaternion, to_vector
from irl_control.jit import jit, jit_inline
from irl_control.mujoco.layout import (
    CONSTRAINT_TIME_CONSTANT,
    FIRST_SERVO_ACTUATOR,
    IMU_VELOCITY_SENSORS,
    TRUNK_SENSORS,
    WHEEL_ANGLE_SENSORS,
    WHEEL_CENTER_SENSORS,
    WHEEL_SPEED_SENSORS,
)
from irl_control.multibody.body_state import LinkState
from irl_control.multibody.lift import raise_hand_above_legs
from irl_control.multibody.loads import has_wrench, step_wrench, store_final_state
from irl_control.plants.balancer.motor import step_motors
from irl_control.plants.balancer.period import begin_period, end_period
from irl_control.plants.balancer.state import BalancerPlantState
from irl_control.plants.balancer.terrain import compute_ground_to_enu
from irl_control.rotations import rotate_vector
from irl_control.signals import BalancerCommand, Vector


@jit_inline
def _read_trunk(sensors: np.ndarray) -> LinkState:
    trunk = sensors[TRUNK_SENSORS:]
    return to_vector(trunk), to_quaternion(trunk[3:]), to_vector(trunk[7:]), to_vector(trunk[10:])


@jit_inline
def _read_wheels(state: BalancerPlantState, sensors: np.ndarray) -> None:
    for side in range(2):
        state.wheel_angles[side] = sensors[WHEEL_ANGLE_SENSORS + side]
        state.wheel_speeds[side] = sensors[WHEEL_SPEED_SENSORS + side]


@jit_inline
def _average_wheels(sensors: np.ndarray, offset: int) -> Vector:
    left = to_vector(sensors[WHEEL_CENTER_SENSORS + offset :])
    right = to_vector(sensors[WHEEL_CENTER_SENSORS + offset + 6 :])
    return add_scaled(left, add_scaled(right, left, -1.0), 0.5)


@jit
def write_inputs(
    states: np.ndarray,
    couplings: np.ndarray,
    sensors: np.ndarray,
    controls: np.ndarray,
    wrench: np.ndarray,
    substep_index: int,
    left_command: float,
    right_command: float,
) -> None:
    """Set the wheels' `controls` and the trunk's `wrench` for the next substep."""
    state: BalancerPlantState = states[0]
    if substep_index == 0:
        begin_period(state, BalancerCommand(left_command, right_command))
    _read_wheels(state, sensors)
    step_motors(state)
    store_values(controls, (state.motors[0].torque, state.motors[1].torque))
    force = moment = (0.0, 0.0, 0.0)
    if has_wrench(state, couplings[0]):
        force, moment = step_wrench(state, couplings[0], _read_trunk(sensors))
    store_values(wrench, force + moment)


@jit
def write_height_goal(states: np.ndarray, equality_data: np.ndarray) -> None:
    """Set the height joint's goal, with a lead that cancels its constraint's lag."""
    state: BalancerPlantState = states[0]
    scale = state.height.scale + 2.0 * CONSTRAINT_TIME_CONSTANT * state.height.rate
    equality_data[0, 0] = (scale - 1.0) * state.vehicle.body_com_height


@jit
def write_servo_goals(
    states: np.ndarray, scales: np.ndarray, offsets: np.ndarray, controls: np.ndarray
) -> None:
    """Set the servos' `controls` for the present height, from a `CrouchTable`'s arrays."""
    scale, upper = states[0].height.scale, 1
    while upper < len(scales) - 1 and scales[upper] < scale:
        upper += 1
    fraction = (scales[upper] - scale) / (scales[upper] - scales[upper - 1])
    for index in range(len(offsets)):
        change = fraction * (offsets[index, upper - 1] - offsets[index, upper])
        controls[FIRST_SERVO_ACTUATOR + index] = offsets[index, upper] + change


@jit
def read_outputs(states: np.ndarray, couplings: np.ndarray, sensors: np.ndarray) -> None:
    """Store the true state, and end the period. Legs can move the axle relative to the trunk."""
    state: BalancerPlantState = states[0]
    _, orientation, _, rates = _read_trunk(sensors)
    axle = (_average_wheels(sensors, 0), orientation, _average_wheels(sensors, 3), rates)
    store_final_state(state, couplings[0], axle)
    if couplings[0].has_legs:
        raise_hand_above_legs(state, couplings[0].lift, axle[0][2])
    imu_velocity = to_vector(sensors[IMU_VELOCITY_SENSORS:])
    store_values(
        state.velocity_enu, rotate_vector(compute_ground_to_enu(state.slope), imu_velocity)
    )
    _read_wheels(state, sensors)
    end_period(state)
