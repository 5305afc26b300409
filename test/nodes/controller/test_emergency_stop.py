"""The emergency stop across a restart, and the conditions for clearing it."""

import pytest

pytest.importorskip("rclpy")
from rclpy.qos import DurabilityPolicy, QoSProfile
from std_msgs.msg import Bool
from support.stationary_vehicle import (
    BUSY_MACHINE_PARAMETERS,
    ControllerObserver,
    SensorDrivers,
    has_effort,
)

pytestmark = [pytest.mark.ros, pytest.mark.usefixtures("default_discovery_time")]


def create_latching_publisher(graph, *values):
    qos = QoSProfile(depth=len(values), durability=DurabilityPolicy.TRANSIENT_LOCAL)
    publisher = graph.node.create_publisher(Bool, "emergency_stop", qos)
    for value in values:
        publisher.publish(Bool(data=value))
    return publisher


def start_controller(graph, kind):
    SensorDrivers(graph, kind)
    observer = ControllerObserver(graph, kind)
    graph.start_node(observer.controller, BUSY_MACHINE_PARAMETERS | {"autostart": True})
    return observer


def clear_stop(observer):
    return observer.graph.call_trigger(f"{observer.controller}/clear_emergency_stop")


@pytest.mark.parametrize("kind", ["uav", "wip"])
def test_a_stop_latched_before_the_start_holds_from_the_first_command(graph, kind):
    button = create_latching_publisher(graph, True)
    create_latching_publisher(graph, False)  # a second button, which is not pressed
    observer = start_controller(graph, kind)
    graph.wait_until(
        lambda: len(observer.commands) > 20 and "emergency stop" in observer.get_message()
    )
    graph.change_state(observer.controller, "deactivate", "cleanup", "configure", "activate")
    refusal = clear_stop(observer)
    assert not refusal.success and "is latched at true" in refusal.message
    button.publish(Bool(data=False))
    graph.spin_for(0.3)
    assert not any(map(has_effort, observer.commands))
    assert clear_stop(observer).success
    graph.wait_until(lambda: any(map(has_effort, observer.commands)), 30)


def test_a_stop_is_cleared_only_once_its_publisher_no_longer_repeats_it(graph):
    released_publisher = create_latching_publisher(graph, True, False)
    observer = start_controller(graph, "wip")
    observer.wait_for_effort()
    graph.node.destroy_publisher(released_publisher)

    button = graph.node.create_publisher(Bool, "emergency_stop", 1)
    timer = graph.node.create_timer(0.3, lambda: button.publish(Bool(data=True)))
    graph.wait_until(lambda: "emergency stop" in observer.get_message())
    observer.collect_commands()
    observer.commands.clear()
    refusal = clear_stop(observer)
    assert not refusal.success and "requested again" in refusal.message
    timer.cancel()
    graph.spin_for(0.3)
    assert not any(map(has_effort, observer.commands))
    assert clear_stop(observer).success
    graph.wait_until(lambda: "emergency stop" not in observer.get_message())


def test_a_hardware_launch_reports_a_latched_stop_before_activation_and_obeys_it(graph):
    create_latching_publisher(graph, True)
    SensorDrivers(graph, "wip")
    observer = ControllerObserver(graph, "wip")
    graph.start_sim("wip", "--backend", "hardware", "--vehicle", "upkie", "--no-record")
    assert graph.wait_until(observer.get_message) == "inactive, emergency stop"
    graph.change_state(observer.controller, "configure", "activate")
    graph.wait_until(lambda: len(observer.commands) > 30)
    assert not any(map(has_effort, observer.commands))
