"""Clock corrections and second publishers on a live controller node's sensor topics."""

import json

import numpy as np
import pytest

pytest.importorskip("rclpy")
from diagnostic_msgs.msg import DiagnosticStatus
from std_msgs.msg import Float64MultiArray, String
from support.stationary_vehicle import (
    BUSY_MACHINE_PARAMETERS,
    ControllerObserver,
    SensorDrivers,
    has_effort,
)

from irl_control.launching.names import HANDBACK_FRAME
from irl_control.nodes.base import LATCHED_QOS

pytestmark = pytest.mark.ros


@pytest.mark.parametrize(("kind", "offset"), [("uav", 0.002), ("wip", -3600.0)])
def test_a_second_publisher_gives_the_safe_output_until_it_ends(graph, kind, offset):
    SensorDrivers(graph, kind)
    observer = ControllerObserver(graph, kind)
    graph.start_node(observer.controller, BUSY_MACHINE_PARAMETERS | {"autostart": True})
    observer.wait_for_effort()
    assert {c.header.frame_id for c in observer.commands} == {""}

    second_drivers = SensorDrivers(graph, kind, offset=offset, rate=30.0)
    graph.wait_until(lambda: "imu clock conflict" in observer.get_message(), 30)
    assert f"second publisher or clock on {graph.namespace}/imu/data" in observer.get_message()
    assert observer.get_status().level == DiagnosticStatus.ERROR
    commands = observer.collect_commands()[10:]
    assert not any(map(has_effort, commands))
    assert {c.header.frame_id for c in commands} == {HANDBACK_FRAME if kind == "uav" else ""}

    second_drivers.sends_imu = False
    graph.wait_until(lambda: "imu" not in observer.get_message(), 60)
    assert (
        f"second publisher or clock on {second_drivers.sensor_publisher.topic_name}"
        in observer.get_message()
    )
    second_drivers.timer.cancel()
    graph.wait_until(lambda: "second publisher" not in observer.get_message(), 60)
    graph.wait_until(lambda: has_effort(observer.commands[-1]), 30)
    assert observer.commands[-1].header.frame_id == ""


def test_clock_steps_neither_reset_the_controller_nor_lose_a_sample(graph):
    drivers, observer = SensorDrivers(graph, "uav"), ControllerObserver(graph, "uav")
    events = graph.collect_messages(String, f"{observer.controller}/events", LATCHED_QOS)
    trace = graph.collect_messages(Float64MultiArray, f"{observer.controller}/trace", LATCHED_QOS)
    drivers.timer.cancel()
    graph.start_node(observer.controller, BUSY_MACHINE_PARAMETERS | {"autostart": True})
    graph.wait_until(
        lambda: observer.get_message() and drivers.imu_publisher.get_subscription_count()
    )
    graph.spin_for(0.3)
    clock_steps = [0.0, -0.0085, 0.0085, -0.0085, -0.0085, 3600.0, 0.0085, -7200.0]
    times = 1e6 + np.arange(40 * len(clock_steps)) / 400 + np.cumsum(clock_steps).repeat(40)
    for count, time in enumerate(times, 1):
        drivers.publish_sample(round(1e9 * time))
        graph.wait_until(lambda count=count: len(observer.commands) >= count, 20)

    def read_time_steps():
        return [dt for m in trace for dt in m.data[3 :: m.layout.dim[1].size]]

    graph.wait_until(lambda: len(read_time_steps()) >= len(times))
    # A correction that coincides with a stall of the same length is indistinguishable from a gap.
    assert np.sum(np.abs(np.subtract(read_time_steps()[1 : len(times)], 0.0025)) > 1e-6) <= 1
    assert [json.loads(event.data)["event"] for event in events].count("reset") == 1
