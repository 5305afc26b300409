"""The watchdog and the ros2_control adapter, with this process as the controller and the driver."""

import signal
import time
from pathlib import Path

import pytest

pytest.importorskip("rclpy")
from diagnostic_msgs.msg import DiagnosticArray
from rclpy.node import Node
from rosbags.typesys import Stores, get_typestore
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray

pytestmark = pytest.mark.ros
WHEEL_NAMES = ["left_wheel", "right_wheel"]
TORQUE = [0.25, -0.5]
ZERO_TORQUE = [0.0, 0.0]


class WheelCommandRig:
    def __init__(self, graph, field="effort"):
        self.field = field
        self.graph, graph.timeout = graph, 60.0
        self.command_publisher = graph.node.create_publisher(JointState, "actuator_commands", 10)
        self.commands = graph.collect_messages(JointState, "actuator_commands")
        self.effort_arrays = graph.collect_messages(Float64MultiArray, "wheel_controller/commands")
        self.diagnostics = graph.collect_messages(DiagnosticArray, "/diagnostics")

    def create_forward_controller(self, joint_names, interface_name):
        graph = self.graph
        node = Node("wheel_controller", namespace=graph.namespace, context=graph.context)
        node.declare_parameters("", [("joints", joint_names), ("interface_name", interface_name)])
        graph.executor.add_node(node)
        return node

    def get_status(self, node_name):
        """Return the node's latest level and message in /diagnostics, or "" if there is none."""
        name = f"{self.graph.namespace}/{node_name}"
        statuses = [
            status for array in self.diagnostics for status in array.status if status.name == name
        ]
        return f"{ord(statuses[-1].level)} {statuses[-1].message}" if statuses else ""

    def wait_for_status(self, node_name, text):
        self.graph.wait_until(lambda: text in self.get_status(node_name))

    def drive_until(self, condition, values=TORQUE):
        def publish_and_check():
            self.command_publisher.publish(JointState(name=WHEEL_NAMES, **{self.field: values}))
            self.graph.spin_for(0.005)
            return condition()

        self.graph.wait_until(publish_and_check)

    def drive_for(self, duration):
        deadline = time.monotonic() + duration
        self.drive_until(lambda: time.monotonic() > deadline)

    def count_watchdog_commands(self, last_count=0):
        """Count them among the last `last_count` commands, or among all if that is 0."""
        return sum(command.header.frame_id == "watchdog" for command in self.commands[-last_count:])

    def get_applied_command(self):
        return list(self.effort_arrays[-1].data) if self.effort_arrays else None


def test_a_timeout_under_torque_is_zeroed_until_the_commands_resume(graph):
    rig = WheelCommandRig(graph)
    graph.start_node("watchdog")
    rig.wait_for_status("watchdog", "0 waiting for the first command")
    other_publisher = graph.node.create_publisher(Float64MultiArray, "wheel_controller/commands", 1)
    graph.wait_until(lambda: other_publisher.get_subscription_count() == 2)
    other_publisher.publish(Float64MultiArray(data=TORQUE))
    graph.spin_for(0.3)
    assert not rig.commands and len(rig.effort_arrays) == 1

    rig.drive_until(lambda: rig.get_status("watchdog") == "0 guarding")
    rig.wait_for_status("watchdog", f"2 {graph.namespace}/actuator_commands fell silent")
    serialized = []
    graph.node.create_subscription(JointState, "actuator_commands", serialized.append, 1, raw=True)
    graph.wait_until(lambda: rig.count_watchdog_commands() > 3 and serialized)
    # A bag holds exactly these bytes, so an independent reader must accept them.
    zero_command = get_typestore(Stores.ROS2_JAZZY).deserialize_cdr(
        serialized[-1], "sensor_msgs/msg/JointState"
    )
    assert zero_command.name == WHEEL_NAMES and list(zero_command.effort) == ZERO_TORQUE
    assert len(rig.effort_arrays) == 1

    # The longer timeout keeps a stall of this process from tripping the watchdog.
    assert graph.set_parameters("watchdog", {"watchdog.timeout": 10}).successful
    rig.drive_until(lambda: rig.get_status("watchdog") == "0 guarding")
    rig.drive_until(lambda: len(rig.commands) > 20 and not rig.count_watchdog_commands(20))

    rig.drive_until(lambda: list(rig.commands[-1].effort) == ZERO_TORQUE, ZERO_TORQUE)
    assert graph.set_parameters("watchdog", {"watchdog.timeout": 0.06}).successful
    rig.wait_for_status("watchdog", "0 the commands ended at zero")


def test_the_adapter_sends_only_to_a_compatible_forward_controller_and_ends_on_zero(graph):
    rig = WheelCommandRig(graph)
    adapter = graph.start_node("ros2_control_adapter")
    rig.drive_until(lambda: "1 waiting for" in rig.get_status("ros2_control_adapter"))
    forward_controller = rig.create_forward_controller(["right_wheel", "left_wheel"], "velocity")
    rig.drive_until(lambda: "not 'velocity'" in rig.get_status("ros2_control_adapter"))
    rig.drive_for(0.1)
    assert not rig.effort_arrays

    assert graph.set_parameters("wheel_controller", {"interface_name": "effort"}).successful
    rig.drive_until(rig.get_applied_command)
    assert rig.get_applied_command() == TORQUE[::-1]
    rig.command_publisher.publish(JointState(name=WHEEL_NAMES, effort=[1.0, float("nan")]))
    graph.spin_for(0.1)
    assert rig.get_applied_command() == TORQUE[::-1]

    adapter.send_signal(signal.SIGINT)
    graph.wait_until(lambda: rig.get_applied_command() == ZERO_TORQUE)
    assert adapter.wait() == 0
    forward_controller.destroy_node()


def test_the_adapters_torque_ends_at_zero_whichever_node_exits(graph):
    rig = WheelCommandRig(graph)
    forward_controller = rig.create_forward_controller(WHEEL_NAMES, "effort")
    adapter, watchdog = graph.start_node("ros2_control_adapter"), graph.start_node("watchdog")

    def drive_until_monitored():
        rig.drive_until(
            lambda: (
                rig.get_status("watchdog") == "0 guarding" and rig.get_applied_command() == TORQUE
            )
        )

    def assert_zero_torque():
        graph.wait_until(lambda: rig.get_applied_command() == ZERO_TORQUE)
        graph.spin_for(0.2)
        assert rig.get_applied_command() == ZERO_TORQUE

    drive_until_monitored()
    graph.wait_until(lambda: graph.node.count_subscribers("wheel_controller/commands") == 2)
    rig.drive_for(0.3)
    assert_zero_torque()  # the controller's commands have stopped

    drive_until_monitored()
    adapter.kill()
    rig.drive_until(lambda: "wheel_controller/commands fell silent" in rig.get_status("watchdog"))
    assert_zero_torque()

    # SIGINT ends the watchdog before its timeout, with torque still applied.
    assert graph.set_parameters("watchdog", {"watchdog.timeout": 10.0}).successful
    effort_publisher = graph.node.create_publisher(
        Float64MultiArray, "wheel_controller/commands", 1
    )
    rig.drive_until(
        lambda: (
            effort_publisher.publish(Float64MultiArray(data=TORQUE))
            or (rig.get_status("watchdog") == "0 guarding" and rig.get_applied_command() == TORQUE)
        )
    )
    watchdog.send_signal(signal.SIGINT)
    assert_zero_torque()
    assert watchdog.wait() == 0
    forward_controller.destroy_node()


def test_a_velocity_drive_gets_velocities_and_the_watchdog_zeroes_those(graph):
    rig = WheelCommandRig(graph, "velocity")
    forward_controller = rig.create_forward_controller(WHEEL_NAMES, "velocity")
    graph.start_node("ros2_control_adapter", {"robot.drive": "velocity"})
    graph.start_node("watchdog")
    speeds = [4.0, -6.0]
    rig.drive_until(
        lambda: rig.get_status("watchdog") == "0 guarding" and rig.get_applied_command() == speeds,
        speeds,
    )
    rig.wait_for_status("watchdog", "actuator_commands fell silent")
    graph.wait_until(lambda: rig.count_watchdog_commands(1) and not any(rig.get_applied_command()))
    assert list(rig.commands[-1].velocity) == [0.0, 0.0] and not rig.commands[-1].effort
    forward_controller.destroy_node()


def test_a_killed_node_cannot_block_the_watchdog_through_shared_memory(graph):
    rig = WheelCommandRig(graph)
    watchdog, adapter = graph.start_node("watchdog"), graph.start_node("ros2_control_adapter")
    rig.drive_until(
        lambda: "guarding" in rig.get_status("watchdog") and rig.get_status("ros2_control_adapter")
    )
    uses_shared_memory = [
        "/dev/shm/fast" in Path(f"/proc/{process.pid}/maps").read_text()
        for process in (watchdog, adapter)
    ]
    assert uses_shared_memory == [False, True]


def test_a_simulated_command_reaches_no_wheel_and_does_not_restart_the_timeout(graph):
    rig = WheelCommandRig(graph)
    forward_controller = rig.create_forward_controller(WHEEL_NAMES, "effort")
    graph.start_node("ros2_control_adapter")
    graph.start_node("watchdog")
    rig.drive_until(
        lambda: rig.get_status("watchdog") == "0 guarding" and rig.get_applied_command() == TORQUE
    )
    simulated_command = JointState(name=WHEEL_NAMES, effort=[1.0, 1.0])
    simulated_command.header.frame_id = "simulated"

    def send_simulated_command():
        rig.command_publisher.publish(simulated_command)
        graph.spin_for(0.005)

    graph.wait_until(
        lambda: (
            send_simulated_command()
            or "actuator_commands fell silent" in rig.get_status("watchdog")
        )
    )
    for _ in range(50):
        send_simulated_command()
    assert "actuator_commands fell silent" in rig.get_status("watchdog")
    assert rig.get_applied_command() == ZERO_TORQUE
    assert [1.0, 1.0] not in [list(array.data) for array in rig.effort_arrays]
    forward_controller.destroy_node()
