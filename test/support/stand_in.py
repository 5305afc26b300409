"""A stand-in for hardware: `python -m support.stand_in MODULE:CLASS OPTIONS_AS_JSON`.

It wraps a built-in plant in ordinary rclpy messages, and shares no code with the nodes. It runs
in real time at best effort, drops samples, and sends and stamps each one with jitter. The plant is
paused until the first command. Unlike real hardware, it waits for a controller that has stalled,
and counts those stalls in `stall_count`.
"""

import json
import math
import random
import signal
import sys
import threading
import time
from dataclasses import replace
from pkgutil import resolve_name

import numpy as np
import rclpy
from geometry_msgs.msg import Quaternion, TwistStamped, Vector3, Vector3Stamped
from rclpy.node import Node
from rclpy.qos import qos_profile_sensor_data as BEST_EFFORT
from rclpy.time import Time
from sensor_msgs.msg import FluidPressure, Imu, JointState
from std_msgs.msg import Float64MultiArray, String
from transforms3d.euler import euler2quat
from transforms3d.quaternions import mat2quat, qmult, quat2mat

from irl_control.plants.kinds import plant_class

DROP_PROBABILITY = 0.05
MAX_JITTER = 0.4  # fraction of a period, early or late
# Counts of unanswered samples that mean a stall. Beyond them, the controller counts as dead.
STALL_SAMPLE_COUNTS = range(4, 12)
STALL_TIMEOUT = 0.25  # s of waiting before each of those samples
STATE_PERIOD = 0.1  # s
START_STAMP = 1_800_000_000 * 10**9  # ns


class StandIn(Node):
    """`options` holds the controller's parameters for this hardware, and `namespace`.

    A subclass defines `KIND`, `VEHICLE`, `EVENTS`, the initial `command`, `create_endpoints()`
    and `publish_sample(measurement, setpoint)`. Its IMU's publisher is `imu_publisher`.
    """

    CONDITIONS = {}
    HAS_STAMP_JITTER = True  # as from a driver that stamps on arrival
    WAITS_FOR_COMMAND = True  # the plant is paused until the first one

    def __init__(self, options):
        super().__init__("stand_in", namespace=options["namespace"])
        self.options = options
        plant_type = plant_class(self.KIND)
        vehicle = plant_type.load_vehicle(self.VEHICLE)
        scenario = replace(plant_type.load_scenario("default"), events=self.EVENTS)
        scenario = scenario.with_conditions(self.CONDITIONS)
        self.plant = plant_type(vehicle, scenario, seed=3)
        plant_type(vehicle, scenario).step(self.command)  # compile
        self.random = random.Random(5)
        self.imu_to_body = euler2quat(*options.get("imu.mounting", [0, 0, 0]), axes="sxyz")
        self.nominal_stamp = self.stamp = START_STAMP
        self.command_count = self.unanswered_count = self.stall_count = 0
        self.command_change_time = self.state_publish_time = 0.0
        self.state_publisher = self.create_publisher(String, "~/state", 1)
        self.create_endpoints()

    def get_topic(self, role, default):
        return self.options.get(f"topics.{role}", default)

    def create_best_effort_publisher(self, message_type, role, default_topic):
        return self.create_publisher(message_type, self.get_topic(role, default_topic), BEST_EFFORT)

    def send_message(self, publisher, message):
        """Stamp `message`, and publish it unless it is randomly dropped."""
        if hasattr(message, "header"):
            message.header.stamp = Time(nanoseconds=self.stamp).to_msg()
        if self.random.random() >= DROP_PROBABILITY:
            publisher.publish(message)
            self.unanswered_count += publisher is self.imu_publisher and self.command_count > 0

    def send_imu(self, body_to_world, rates_body, specific_force_body):
        """Send an Imu message in the mounted IMU's axes. `body_to_world` is (w, x, y, z)."""
        imu_to_world = qmult(body_to_world, self.imu_to_body)
        message = Imu(
            orientation=Quaternion(**dict(zip("wxyz", imu_to_world.tolist()))),
            angular_velocity=create_vector3(quat2mat(self.imu_to_body).T @ rates_body),
            linear_acceleration=create_vector3(quat2mat(self.imu_to_body).T @ specific_force_body),
        )
        self.send_message(self.imu_publisher, message)

    def set_command(self, command):
        """Hold `command` until the next one, as drivers do."""
        if command != self.command:
            self.command_change_time = time.monotonic()
        self.command = command
        self.command_count += 1
        if any(command):
            self.unanswered_count = 0

    def get_state(self):
        """Return what the test reads from `~/state`."""
        names = ("command_count", "command", "command_change_time", "stall_count")
        state = {name: getattr(self, name) for name in names}
        state |= {"time": self.plant.time, "is_lost": self.plant.is_lost}
        return state | self.plant.get_score()

    def poll_inputs(self):
        """Process the queued messages, as a driver does once a cycle, and publish `~/state`."""
        for subscription in self.subscriptions:
            while taken := subscription.handle.take_message(subscription.msg_type, False):
                subscription.callback(taken[0])
        if time.monotonic() - self.state_publish_time > STATE_PERIOD:
            self.state_publish_time = time.monotonic()
            self.state_publisher.publish(String(data=json.dumps(self.get_state())))

    def run_loop(self, stop_requests):
        period, step_time = 1.0 / self.plant.rate, time.monotonic()
        while not stop_requests:
            step_time = max(step_time + period, time.monotonic())
            jitter = period * self.random.uniform(-MAX_JITTER, MAX_JITTER)
            time.sleep(max(step_time + jitter - time.monotonic(), 0.0))
            self.poll_inputs()
            self.stall_count += self.unanswered_count == STALL_SAMPLE_COUNTS[0]
            deadline = step_time + STALL_TIMEOUT
            while self.unanswered_count in STALL_SAMPLE_COUNTS and time.monotonic() < deadline:
                time.sleep(0.002)
                self.poll_inputs()
            if self.command_count or not self.WAITS_FOR_COMMAND:
                self.plant.step(self.command)
            self.nominal_stamp += round(period * 1e9)
            self.stamp = self.nominal_stamp + self.HAS_STAMP_JITTER * round(jitter * 1e9)
            self.publish_sample(self.plant.sense(), self.plant.get_setpoint())


def create_vector3(values):
    return Vector3(**dict(zip("xyz", map(float, values))))


class Balancer(StandIn):
    """An Upkie whose `joint_states` lists the right wheel first, and a third joint."""

    KIND, VEHICLE = "wip", "upkie"
    EVENTS = (
        (1.5, {"setpoint.speed": 0.3}),
        (2.5, {"setpoint.turn_rate": 0.8}),
        (4.5, {"setpoint.speed": 0.0, "setpoint.turn_rate": 0.0}),
    )
    command = (0.0, 0.0)

    def create_endpoints(self):
        sides, options = ("left", "right"), self.options
        self.wheel_names = [options.get(f"robot.{side}_wheel", f"{side}_wheel") for side in sides]
        self.wheel_signs = [
            -1.0 if options.get(f"robot.{side}_reversed") else 1.0 for side in sides
        ]
        create_publisher = self.create_best_effort_publisher
        self.imu_publisher = create_publisher(Imu, "imu", "imu/data")
        self.joint_publisher = create_publisher(JointState, "joint_states", "joint_states")
        self.setpoint_publisher = create_publisher(TwistStamped, "setpoint", "cmd_vel")
        self.subscribe_to_efforts()

    def subscribe_to_efforts(self):
        self.create_subscription(
            JointState,
            self.get_topic("commands", "actuator_commands"),
            lambda message: self.apply_efforts(message.name, message.effort),
            BEST_EFFORT,
        )

    def apply_efforts(self, joint_names, efforts):
        efforts_by_name = dict(zip(joint_names, efforts, strict=True))
        wheels = zip(self.wheel_names, self.wheel_signs)
        self.set_command(tuple(sign * efforts_by_name[name] for name, sign in wheels))

    def publish_sample(self, measurement, setpoint):
        def convert_to_joint_order(left, right):
            return [self.wheel_signs[1] * right, 0.7, self.wheel_signs[0] * left]

        joint_state = JointState(
            name=[self.wheel_names[1], "neck", self.wheel_names[0]],
            position=convert_to_joint_order(*measurement.wheel_angles),
            velocity=convert_to_joint_order(*measurement.wheel_speeds),
        )
        self.send_message(self.joint_publisher, joint_state)
        self.send_imu(*measurement[:2], measurement.specific_force_flu)
        if self.random.random() < 0.2:
            twist = TwistStamped()
            twist.twist.linear.x, twist.twist.angular.z = setpoint
            self.send_message(self.setpoint_publisher, twist)


class Ros2ControlBalancer(Balancer):
    """Takes unnamed efforts in the order of `joints`, as a forward command controller does."""

    def subscribe_to_efforts(self):
        joint_names = self.wheel_names[::-1]
        node = Node("wheel_controller", namespace=self.get_namespace())
        node.declare_parameters("", [("joints", joint_names), ("interface_name", "effort")])
        threading.Thread(target=rclpy.spin, args=[node], daemon=True).start()
        self.create_subscription(
            Float64MultiArray,
            "wheel_controller/commands",
            lambda message: self.apply_efforts(joint_names, message.data),
            BEST_EFFORT,
        )


class Aircraft(StandIn):
    """An Aerosonde whose topics are in FLU/ENU."""

    KIND, VEHICLE = "uav", "aerosonde"
    EVENTS = (
        (0.0, {"setpoint_deg": [25.0, 3.0, 0.0]}),
        (4.0, {"setpoint_deg": [-20.0, 8.0, 0.0]}),
    )
    NED_TO_ENU = mat2quat(np.array([[0.0, 1.0, 0.0], [1.0, 0.0, 0.0], [0.0, 0.0, -1.0]]))
    FLU_TO_FRD = mat2quat(np.diag([1.0, -1.0, -1.0]))
    command = (0.0, 0.0, 0.0, 0.0)

    def create_endpoints(self):
        create_publisher = self.create_best_effort_publisher
        self.imu_publisher = create_publisher(Imu, "imu", "imu/data")
        self.pitot_publisher = create_publisher(FluidPressure, "airspeed", "diff_pressure")
        self.setpoint_publisher = create_publisher(Vector3Stamped, "setpoint", "attitude_setpoint")
        topic = self.get_topic("commands", "actuator_commands")
        self.create_subscription(JointState, topic, self.on_command, BEST_EFFORT)

    def on_command(self, message):
        positions = dict(zip(message.name, message.position, strict=True))
        joint_names = ("aileron", "elevator", "rudder", "throttle")
        self.set_command(tuple(positions[name] for name in joint_names))

    def publish_sample(self, measurement, setpoint):
        if self.random.random() < 0.2:
            pressure = FluidPressure(fluid_pressure=measurement.dynamic_pressure)
            self.send_message(self.pitot_publisher, pressure)
            angles_enu = create_vector3(
                (setpoint.roll, -setpoint.pitch, math.pi / 2 - setpoint.yaw)
            )
            self.send_message(self.setpoint_publisher, Vector3Stamped(vector=angles_enu))
        frd_to_enu = qmult(self.NED_TO_ENU, measurement.orientation_frd_to_ned)
        flu_to_enu = qmult(frd_to_enu, self.FLU_TO_FRD)
        rates_flu = quat2mat(self.FLU_TO_FRD).T @ measurement.rates_frd
        self.send_imu(flu_to_enu, rates_flu, (0.0, 0.0, 9.81))  # as in coordinated flight


if __name__ == "__main__":
    # Fast DDS recreates a killed reader's shared-memory port for each message. Exiting in the
    # middle of that would hang the nodes of later tests, so SIGTERM only ends the loop.
    stop_requests = []
    signal.signal(signal.SIGTERM, lambda number, _: stop_requests.append(number))
    rclpy.init(args=[], signal_handler_options=rclpy.SignalHandlerOptions.NO)
    stand_in = resolve_name(sys.argv[1])(json.loads(sys.argv[2]))
    stand_in.run_loop(stop_requests)
    stand_in.destroy_node()
