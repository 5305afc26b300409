"""A simulation and hardware, or two simulations, in one ROS domain and namespace."""

import json
import os
import subprocess

import pytest
from support import bags

pytest.importorskip("rclpy")
import rclpy
from geometry_msgs.msg import TwistStamped, Vector3Stamped
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import JointState
from std_msgs.msg import Bool, String
from support.bags import read_topic
from support.stationary_vehicle import (
    BUSY_MACHINE_PARAMETERS,
    ControllerObserver,
    SensorDrivers,
    has_effort,
)

from irl_control.launching.launcher import stop_node
from irl_control.nodes.base import LATCHED_QOS
from irl_control.vehicles.registry import get_vehicle_spec

pytestmark = pytest.mark.ros
BUILTIN_OPTIONS = ("--backend", "builtin")
SETPOINT_TOPICS = {"uav": (Vector3Stamped, "attitude_setpoint"), "wip": (TwistStamped, "cmd_vel")}


def wait_for_simulation(graph):
    clock_messages = graph.collect_messages(Clock, "clock")
    graph.wait_until(lambda: len(clock_messages) > 5)


def assert_refused(graph, process, reason="is already running"):
    graph.wait_until(lambda: process.poll() is not None)
    assert (process.returncode, process.stdout.read()) == (2, b"")
    assert reason in (graph.directory / "stderr").read_text()


@pytest.mark.parametrize("kind", ["uav", "wip"])
def test_a_simulation_sends_nothing_to_a_users_driver_and_ignores_hardware(graph, tmp_path, kind):
    observer, setpoints = (
        ControllerObserver(graph, kind),
        graph.collect_messages(*SETPOINT_TOPICS[kind]),
    )
    simulated_commands = graph.collect_messages(JointState, "actuator_commands/simulated")
    events = graph.collect_messages(String, f"{observer.controller}/events", LATCHED_QOS)
    simulation = graph.start_sim(kind, *BUILTIN_OPTIONS, "--duration", 0, "--bag", tmp_path / "bag")
    wait_for_simulation(graph)

    SensorDrivers(graph, kind, tilt=1.2)
    adapter = rclpy.create_node("px4_adapter", namespace=graph.namespace, context=graph.context)
    override_publisher = adapter.create_publisher(Bool, "pilot_override", 1)
    graph.node.create_timer(0.05, lambda: override_publisher.publish(Bool(data=True)))
    hardware = graph.start_sim(
        kind, "--backend", "hardware", "--vehicle", get_vehicle_spec(kind).default_vehicle
    )
    assert_refused(graph, hardware, f"(process {simulation.pid})")
    command_count = len(simulated_commands)
    graph.wait_until(lambda: len(simulated_commands) > command_count + 100)
    assert graph.set_parameters(observer.controller, {"learning.rate": 2}).successful
    stop_node(simulation)
    adapter.destroy_node()

    assert not json.loads(simulation.stdout.read())["lost"]
    assert not observer.commands and not setpoints
    assert {message.header.frame_id for message in simulated_commands} == {"simulated"}
    event_names = {json.loads(event.data)["event"] for event in events}
    assert event_names <= {"reset", "snapshot", "parameters"}
    assert "pilot" not in observer.get_message()
    topics = {
        topic.removeprefix(f"{graph.namespace}/")
        for topic, *_ in bags.read_messages(tmp_path / "bag")
    }
    assert {"actuator_commands", SETPOINT_TOPICS[kind][1]} <= topics
    assert not [topic for topic in topics if topic.endswith("/simulated")]


def test_hardware_refuses_a_simulation_and_neither_uses_nor_records_its_samples(graph, tmp_path):
    observer = ControllerObserver(graph, "wip")
    SensorDrivers(graph, "wip", frame="simulated_imu_link", offset=-1000.0)
    options = ("--backend", "hardware", "--vehicle", "upkie", "--set", "realtime_priority=0")
    hardware = graph.start_sim("wip", *options, "--bag", tmp_path / "real")
    graph.wait_until(observer.get_message)
    graph.change_state(observer.controller, "configure", "activate")
    assert_refused(graph, graph.start_sim("wip", *BUILTIN_OPTIONS, "--bag", tmp_path / "refused"))
    graph.wait_until(lambda: "waiting for" in observer.get_message())
    assert not observer.commands and not (tmp_path / "refused").exists()

    SensorDrivers(graph, "wip")
    graph.wait_until(
        lambda: any(map(has_effort, observer.commands)) and len(observer.commands) > 50
    )
    stop_node(hardware)
    samples = read_topic(tmp_path / "real", "imu/data")
    assert {sample.header.frame_id for sample in samples} == {"imu_link"}


def test_of_two_simulations_started_together_one_is_refused(graph, tmp_path):
    options = ("wip", *BUILTIN_OPTIONS, "--duration", 0, "--bag")
    processes = {name: graph.start_sim(*options, tmp_path / name) for name in "ab"}
    (refused_name,) = graph.wait_until(
        lambda: [name for name in processes if processes[name].poll() is not None]
    )
    assert_refused(graph, processes.pop(refused_name))
    assert not (tmp_path / refused_name).exists()
    wait_for_simulation(graph)

    (running_process,) = processes.values()
    running_process.kill()
    restarted = graph.start_sim("wip", *BUILTIN_OPTIONS, "--duration", 0.002, "--no-record")
    result = json.loads(restarted.communicate(timeout=graph.timeout)[0])
    assert (restarted.returncode, result["duration_s"]) == (0, 0.005)  # one period


@pytest.mark.usefixtures("default_discovery_time")
def test_a_simulation_beside_a_real_imu_is_refused_and_leaves_no_empty_bag(graph, tmp_path):
    SensorDrivers(graph, "wip")
    observer = ControllerObserver(graph, "wip")
    simulation = graph.start_sim("wip", *BUILTIN_OPTIONS, "--bag", tmp_path / "bag")
    assert_refused(graph, simulation, "something else publishes")
    assert not observer.commands
    # The run has begun if discovery found the controller before the IMU.
    assert not (tmp_path / "bag").exists() or read_topic(tmp_path / "bag", "imu/data")


def test_an_imu_that_is_discovered_after_the_first_step_refuses_the_simulation(graph):
    environment = os.environ | {"IRL_CONTROL_DISCOVERY_TIME": "600"}
    simulation = graph.start_sim(
        "wip", *BUILTIN_OPTIONS, "--duration", 0, "--no-record", env=environment
    )
    wait_for_simulation(graph)
    SensorDrivers(graph, "wip")
    assert_refused(graph, simulation, "something else publishes")


@pytest.mark.parametrize("peers", ["", "127.0.0.1"])
@pytest.mark.usefixtures("default_discovery_time")
def test_a_controller_found_only_by_discovery_refuses_a_launch(graph, tmp_path, peers):
    """The node holds no local lock, as if it ran on another machine."""
    remote_controller = rclpy.create_node(
        "balance_controller", namespace=graph.namespace, context=graph.context
    )
    environment = os.environ | {"ROS_STATIC_PEERS": peers}
    assert_refused(
        graph, graph.start_sim("wip", *BUILTIN_OPTIONS, "--bag", tmp_path / "bag", env=environment)
    )
    remote_controller.destroy_node()
    # A simulation that reaches no other machine starts at once, and keeps what it has recorded.
    assert not (peers and (tmp_path / "bag").exists())


def test_a_standalone_controller_switches_to_hardware_samples_and_clears_its_state(graph):
    observer = ControllerObserver(graph, "wip")
    events = graph.collect_messages(String, "balance_controller/events", LATCHED_QOS)
    graph.start_node(observer.controller, BUSY_MACHINE_PARAMETERS | {"autostart": True})
    # The plant waits for each command. In a free run, a controller stall of 0.3 s causes a fall.
    simulator = graph.start_node(
        "simulator", {"kind": "wip", "backend": "builtin", "duration": 0.0, "lockstep": True}
    )
    wait_for_simulation(graph)
    duplicate = graph.start_node(observer.controller, stderr=subprocess.PIPE, text=True)
    graph.wait_until(lambda: duplicate.poll() is not None)
    assert duplicate.returncode == 2 and "is already running" in duplicate.stderr.read()
    assert not observer.commands

    SensorDrivers(graph, "wip")
    commands = observer.collect_commands()
    assert all(command.header.stamp.sec > 10**9 for command in commands)  # stamps of the wall clock
    graph.wait_until(lambda: simulator.poll() is not None)
    assert simulator.returncode in (1, 2)
    parsed_events = [json.loads(message.data) for message in events]
    first, *_, last = [event for event in parsed_events if event["event"] == "snapshot"]
    assert last["step"] > 20 and last["state"] == first["state"]
