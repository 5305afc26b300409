"""The specific force at the IMU: its mean over one period, from the IMU's change of velocity."""

import math

from irl_control.arithmetic import GRAVITY, add_scaled, store_values, to_quaternion, to_vector
from irl_control.jit import jit_inline
from irl_control.plants.balancer.state import BalancerPlantState
from irl_control.rotations import conjugate_quaternion, rotate_vector
from irl_control.signals import Quaternion, Vector

_UP_ENU = (0.0, 0.0, GRAVITY)  # the specific force at rest


@jit_inline
def reset_accelerometer(state: BalancerPlantState) -> None:
    """Start from a robot that has been at rest in its present orientation."""
    accelerometer, orientation = state.accelerometer, to_quaternion(state.orientation)
    store_values(accelerometer.orientation, orientation)
    enu_to_flu = conjugate_quaternion(orientation)
    store_values(accelerometer.filtered_flu, rotate_vector(enu_to_flu, _UP_ENU))
    cutoff = math.tau * state.conditions.imu_accelerometer_cutoff_hz
    accelerometer.filter_fraction = 1.0
    if cutoff:
        accelerometer.filter_fraction = -math.expm1(-cutoff / state.conditions.rate)


@jit_inline
def step_accelerometer(
    state: BalancerPlantState, orientation: Quaternion, rates_flu: Vector
) -> None:
    """Update `filtered_flu` at the end of a period, given the IMU's orientation and rates."""
    accelerometer = state.accelerometer
    height = state.vehicle.imu_height * state.height.scale
    relative_velocity_flu = (
        height * rates_flu[1],
        -height * rates_flu[0],
        state.vehicle.imu_height * state.height.rate,
    )
    velocity_enu = add_scaled(
        to_vector(state.velocity_enu), rotate_vector(orientation, relative_velocity_flu), 1.0
    )
    change_enu = add_scaled(velocity_enu, to_vector(accelerometer.velocity_enu), -1.0)
    force_enu = add_scaled(_UP_ENU, change_enu, state.conditions.rate)
    previous_orientation = to_quaternion(accelerometer.orientation)
    start_flu = rotate_vector(conjugate_quaternion(previous_orientation), force_enu)
    end_flu = rotate_vector(conjugate_quaternion(orientation), force_enu)
    for axis in range(3):
        error = 0.5 * (start_flu[axis] + end_flu[axis]) - accelerometer.filtered_flu[axis]
        accelerometer.filtered_flu[axis] += accelerometer.filter_fraction * error
    store_values(accelerometer.orientation, orientation)
    store_values(accelerometer.velocity_enu, velocity_enu)
