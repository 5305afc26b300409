"""The `balance_controller` node."""

import math
from collections.abc import Sequence
from time import monotonic
from typing import Any

from nav_msgs.msg import Odometry

from irl_control.control.balance.wheel_angle import unwrap_rotation
from irl_control.control.controller import Controller
from irl_control.formats import cdr
from irl_control.nodes.controller.clock_offset import ClockOffsetEstimator
from irl_control.nodes.controller.node import ControllerNode, SensorSample
from irl_control.nodes.controller.raw_imu import MISSING_VECTOR, RawImuReader
from irl_control.nodes.controller.sample_buffer import SampleBuffer
from irl_control.nodes.controller.wheel_buffer import WheelBuffer
from irl_control.nodes.stamps import set_stamp
from irl_control.signals import BalancerMeasurement, Quaternion, Vector
from irl_control.vehicles.wheel_joints import get_wheel_names, get_wheel_signs

_ODOMETRY_PERIOD = 0.02  # s


class BalanceControllerNode(ControllerNode):
    """Reads each wheel by its joint name, accepts a raw IMU, and publishes the odometry."""

    KIND = "wip"
    sensor_buffers: Sequence[WheelBuffer]

    def initialize_vehicle(self) -> None:
        unwrap_rotation(0.0, 0.0)  # compiles it

    def configure_vehicle(self) -> None:
        values = self.values
        self._imu = RawImuReader(self.frames, values["imu.ignore_orientation"])
        self._imu_clock = None if values["lockstep"] else ClockOffsetEstimator()
        self._odometry_publisher = self.create_publisher(
            Odometry, values["topics.odometry"], self.output_qos
        )
        self._odometry = Odometry(child_frame_id=values["odometry.child_frame"])
        self._odometry.header.frame_id = values["odometry.frame"]
        self._time_to_odometry = 0.0

    def create_sensor_buffers(self) -> Sequence[SampleBuffer]:
        return tuple(map(WheelBuffer, get_wheel_names(self.values), get_wheel_signs(self.values)))

    def read_sensor_samples(self, data: bytes) -> Sequence[SensorSample]:
        stamp, names, (angles, speeds, _) = cdr.unpack_joint_state(data)
        if len(angles) != len(names):
            return ()
        samples = []
        for wheel in self.sensor_buffers:
            if wheel.joint_name in names:
                index = names.index(wheel.joint_name)
                angle = angles[index]
                speed = speeds[index] if len(speeds) == len(names) else math.nan
                if math.isnan(speed):
                    speed = wheel.compute_speed(stamp, angle)
                samples.append((wheel, stamp, (wheel.sign * angle, wheel.sign * speed)))
        return samples

    def create_measurement(
        self, stamp: int, dt: float, orientation: Quaternion, rates: Vector, imu_data: bytes
    ) -> tuple[Any, tuple[float, ...]]:
        specific_force, imu_clock = MISSING_VECTOR, self._imu_clock
        if imu_data:
            is_simulated = bool(self.is_simulated)
            orientation, specific_force = self._imu.read_sample(orientation, imu_data, is_simulated)
            if imu_clock:
                imu_clock.add_sample(stamp, monotonic())
        timeout = self.values["failsafe.wheel_timeout"]
        left_wheel, right_wheel = self.sensor_buffers
        (left_angle, left_speed), left_age = left_wheel.take_sample(stamp, dt, timeout, imu_clock)
        (right_angle, right_speed), right_age = right_wheel.take_sample(
            stamp, dt, timeout, imu_clock
        )
        angles, speeds = (left_angle, right_angle), (left_speed, right_speed)
        age = 0.5 * (left_age + right_age)
        row = orientation + rates + angles + speeds + specific_force + (age,)
        return BalancerMeasurement(orientation, rates, angles, speeds, specific_force, age), row

    def publish_estimates(self, controller: Controller, stamp: int, dt: float) -> None:
        self._time_to_odometry -= dt
        if self._time_to_odometry > 0.5 * dt:
            return
        self._time_to_odometry = _ODOMETRY_PERIOD
        signals, message = controller.get_signals(), self._odometry
        set_stamp(message, stamp)
        pose, twist = message.pose.pose, message.twist.twist
        pose.position.x, pose.position.y = signals["odom_x"], signals["odom_y"]
        pose.orientation.z = math.sin(0.5 * signals["heading"])
        pose.orientation.w = math.cos(0.5 * signals["heading"])
        twist.linear.x, twist.angular.z = signals["speed"], signals["turn_rate"]
        self._odometry_publisher.publish(message)
