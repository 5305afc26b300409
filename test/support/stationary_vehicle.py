"""A tilted vehicle that does not move, behind drivers of a user's own with no adapter."""

import math
import random
import time

from diagnostic_msgs.msg import DiagnosticArray
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import FluidPressure, Imu, JointState

from irl_control.nodes.stamps import set_stamp
from irl_control.vehicles.registry import get_vehicle_spec

WHEEL_NAMES = ["left_wheel", "right_wheel"]
# A stall of a busy machine must not trigger the sensor's timeout.
BUSY_MACHINE_PARAMETERS = {"failsafe.sensor_timeout": 1.0, "realtime_priority": 0}


class SensorDrivers:
    """Publishes the sensors at `rate` while the graph spins, on a clock with `offset` in s."""

    def __init__(self, graph, kind, frame="imu_link", offset=0.0, rate=100.0, tilt=0.1):
        self.kind, self.frame, self.offset, self.tilt = kind, frame, offset, tilt
        sensor = (FluidPressure, "diff_pressure") if kind == "uav" else (JointState, "joint_states")
        self.sensor_publisher = graph.node.create_publisher(*sensor, qos_profile_sensor_data)
        self.imu_publisher = graph.node.create_publisher(Imu, "imu/data", qos_profile_sensor_data)
        self.sends_imu = True
        self._random = random.Random(1)
        self.timer = graph.node.create_timer(1.0 / rate, self.publish_sample)

    def publish_sample(self, stamp=None):
        imu = Imu()
        set_stamp(imu, stamp or time.time_ns() + round(1e9 * self.offset))
        imu.header.frame_id = self.frame
        imu.orientation.w, imu.orientation.y = math.cos(self.tilt / 2), math.sin(self.tilt / 2)
        imu.angular_velocity.x = self._random.gauss(0.0, 0.002)
        imu.linear_acceleration_covariance[0] = -1.0
        if self.kind == "uav":
            sensor = FluidPressure(fluid_pressure=self._random.uniform(1.0, 2.0))
        else:
            sensor = JointState(name=WHEEL_NAMES, position=[0.0, 0.0], velocity=[0.0, 0.0])
        sensor.header = imu.header
        self.sensor_publisher.publish(sensor)
        if self.sends_imu:
            self.imu_publisher.publish(imu)


class ControllerObserver:
    """Collects what a motor driver would receive, and the nodes' diagnostics."""

    def __init__(self, graph, kind):
        self.graph, self.controller = graph, get_vehicle_spec(kind).controller_node
        self.commands = graph.collect_messages(JointState, "actuator_commands")
        self._diagnostics = graph.collect_messages(DiagnosticArray, "/diagnostics")

    def get_status(self, node=None):
        name = f"{self.graph.namespace}/{node or self.controller}"
        statuses = (status for array in reversed(self._diagnostics) for status in array.status)
        return next((status for status in statuses if status.name == name), None)

    def get_message(self, node=None):
        status = self.get_status(node)
        return status.message if status else ""

    def collect_commands(self, count=20):
        self.commands.clear()
        self.graph.wait_until(lambda: len(self.commands) >= count)
        return list(self.commands)

    def wait_for_effort(self):
        """Wait for a nonzero command. Discovery may deliver one sensor's topic before another's."""
        self.graph.wait_until(lambda: any(map(has_effort, self.collect_commands())))


def has_effort(command):
    return any(command.position or command.effort)
