"""What a controller node creates at configure, releases at cleanup, and keeps across both."""

import json
import subprocess

import psutil
import pytest
from support import bags

pytest.importorskip("rclpy")
from diagnostic_msgs.msg import DiagnosticStatus
from rosgraph_msgs.msg import Clock
from std_msgs.msg import Bool
from std_srvs.srv import Trigger
from support.controller_rig import LONG_SENSOR_TIMEOUT, ControllerRig, get_command_values
from support.stationary_vehicle import (
    BUSY_MACHINE_PARAMETERS,
    ControllerObserver,
    SensorDrivers,
    has_effort,
)

from irl_control.analysis.load import load_run
from irl_control.launching.launcher import stop_node

pytestmark = pytest.mark.ros
each_kind = pytest.mark.parametrize("kind", ["uav", "wip"])


def list_endpoints(graph, node_name):
    """Return a node's topics, once for each publisher or subscription, and its services."""
    user, namespace = graph.node, graph.namespace
    names = [name for name, _ in user.get_service_names_and_types_by_node(node_name, namespace)]
    for topic, _ in user.get_topic_names_and_types():
        infos = user.get_publishers_info_by_topic(topic)
        infos += user.get_subscriptions_info_by_topic(topic)
        names += [topic for i in infos if (i.node_name, i.node_namespace) == (node_name, namespace)]
    return sorted(name.removeprefix(f"{namespace}/") for name in names)


@each_kind
def test_repeated_cycles_under_load_leak_nothing(graph, tmp_path, capfd, kind):
    SensorDrivers(graph, kind, rate=500.0)
    observer = ControllerObserver(graph, kind)
    name = observer.controller
    process = graph.start_node(
        name, BUSY_MACHINE_PARAMETERS | {"weights.file": str(tmp_path / "weights")}
    )
    assert graph.wait_until(observer.get_message) == "inactive"
    graph.spin_for(0.5)
    graph.timeout = 30.0
    initial_endpoints = list_endpoints(graph, name)
    assert {"emergency_stop", f"{name}/emergency_stop", "/diagnostics"} <= set(initial_endpoints)
    resources = {"imu/data", "actuator_commands", f"{name}/trace", f"{name}/save_weights"}
    assert not resources & set(initial_endpoints)

    thread_counts = []
    for _ in range(6):
        graph.change_state(name, "configure")
        graph.wait_until(lambda: resources <= set(list_endpoints(graph, name)))
        graph.change_state(name, "activate")
        observer.wait_for_effort()
        assert graph.call_trigger(f"{name}/save_weights").success  # starts the worker thread
        graph.change_state(name, "deactivate", "cleanup")
        graph.wait_until(lambda: list_endpoints(graph, name) == initial_endpoints)
        graph.wait_until(lambda: not has_effort(observer.commands[-1]))
        thread_counts.append(psutil.Process(process.pid).num_threads())
    graph.change_state(name, *["configure", "cleanup"] * 3, "configure")
    assert graph.call_trigger(f"{name}/reset_weights").success
    graph.change_state(name, "cleanup")
    graph.wait_until(lambda: list_endpoints(graph, name) == initial_endpoints)
    assert set(thread_counts) == {psutil.Process(process.pid).num_threads()}

    stop_node(process)
    output = "".join(capfd.readouterr())
    # The events executor warns once a clock has eight timers.
    assert process.returncode == 0 and "number of timers" not in output and "ERROR" not in output


def test_a_shutdown_while_active_sends_the_safe_output_and_releases_the_resources(graph):
    rig = ControllerRig(graph, "wip", **LONG_SENSOR_TIMEOUT)
    assert any(rig.run_loop(0.5))
    rig.clean_up_node("shutdown")
    graph.wait_until(lambda: get_command_values(rig.commands[-1]) == [0.0, 0.0])
    graph.wait_until(lambda: "actuator_commands" not in list_endpoints(graph, rig.node_name))
    graph.wait_until(lambda: rig.get_message().startswith("inactive"))
    stop_node(rig.process)
    assert rig.process.returncode == 0


def test_a_stop_by_service_or_topic_is_received_while_unconfigured_and_survives_cleanup(graph):
    rig = ControllerRig(graph, "wip", autostart=False, **LONG_SENSOR_TIMEOUT)
    publisher = graph.node.create_publisher(Bool, "emergency_stop", 1)
    graph.wait_until(lambda: publisher.get_subscription_count() == 2)
    graph.spin_for(0.3)

    def stop_by_service():
        assert graph.call_trigger(f"{rig.node_name}/emergency_stop").success

    def stop_by_topic():
        publisher.publish(Bool(data=True))
        graph.wait_until(lambda: "emergency stop" in rig.get_message())
        publisher.publish(Bool(data=False))

    def run_cycle():
        rig.configure_node()
        graph.change_state(rig.node_name, "activate")
        command = rig.run_loop(0.03)
        rig.clean_up_node("deactivate", "cleanup")
        return command

    for request_stop in (stop_by_service, stop_by_topic):
        request_stop()
        graph.wait_until(lambda: "emergency stop" in rig.get_message())
        assert rig.get_status().level == DiagnosticStatus.ERROR
        assert run_cycle() == run_cycle() == [0.0, 0.0]
        assert graph.call_trigger(f"{rig.node_name}/clear_emergency_stop").success
        graph.wait_until(lambda: "emergency stop" not in rig.get_message())
        assert any(run_cycle())


def test_a_latched_fault_and_a_pilot_override_outlast_a_cleanup(graph):
    rig = ControllerRig(graph, "uav", **LONG_SENSOR_TIMEOUT)
    switch = graph.node.create_publisher(Bool, "pilot_override", 1)
    rig.plant.change_conditions({"fault.effectiveness": [1.0, -1.0, 1.0]})
    assert not any(rig.run_loop(0.6))
    rig.clean_up_node("deactivate", "cleanup")
    graph.wait_until(lambda: rig.get_message().startswith("inactive"))
    assert "control reversed" in rig.get_message()
    switch.publish(Bool(data=True))
    rig.configure_node()
    graph.change_state(rig.node_name, "activate")
    assert not any(rig.run_loop(0.02)) and rig.commands[-1].header.frame_id == "handback"
    assert rig.get_events("snapshot")[-1]["state"]["pilot_override"] == [True]

    rig.clean_up_node("deactivate", "cleanup")
    assert graph.call_trigger(f"{rig.node_name}/clear_emergency_stop").success
    switch.publish(Bool(data=False))
    rig.configure_node()
    graph.change_state(rig.node_name, "activate")
    assert any(rig.run_loop(0.02)) and not rig.commands[-1].header.frame_id
    assert rig.get_events("snapshot")[-1]["state"]["pilot_override"] == [False]


def test_a_parameter_that_is_set_while_unconfigured_is_checked_and_then_used(graph):
    rig = ControllerRig(graph, "wip", autostart=False)
    for law, learning_rate in (("pid", 2.0), ("lqr", 0.5)):
        for changes, reason in (
            ({"failsafe.restart_angle": 0.3, "failsafe.fall_angle": 0.2}, "restart_angle"),
            ({"controller": "some_module:Law"}, "set it at start"),
            ({"frames": "aerospace"}, "cannot change"),
        ):
            result = graph.set_parameters(rig.node_name, changes)
            assert not result.successful and reason in result.reason
        changes = {"controller": law, "learning.rate": learning_rate}
        assert graph.set_parameters(rig.node_name, changes).successful
        rig.events.clear()
        rig.configure_node()
        graph.change_state(rig.node_name, "activate")
        snapshot = graph.wait_until(lambda: rig.get_events("snapshot"))[-1]
        assert changes.items() <= snapshot["parameters"].items()
        rig.clean_up_node("deactivate", "cleanup")


@pytest.mark.parametrize(
    ("parameters", "reason"),
    [
        ({"failsafe.restart_angle": 0.3, "failsafe.fall_angle": 0.2}, "restart_angle"),
        ({"robot.left_wheel": "right_wheel"}, "robot.left_wheel"),
        ({"weights.initial": "missing.json"}, "missing.json"),
        ({"controller": "missing_module:Law"}, "cannot import"),
    ],
)
def test_a_mistake_is_refused_at_start_and_not_only_at_configure(graph, parameters, reason):
    process = graph.start_node("balance_controller", parameters, stderr=subprocess.PIPE, text=True)
    message = process.communicate(timeout=graph.timeout)[1]
    assert process.returncode == 2 and reason in message and "Traceback" not in message


@each_kind
def test_the_weights_survive_a_cleanup_and_the_bag_replays_exactly(graph, tmp_path, capsys, kind):
    recorder = graph.start_node("recorder", {"bag": str(tmp_path / "bag")})
    rig = ControllerRig(graph, kind, **LONG_SENSOR_TIMEOUT)
    name, path = rig.node_name, tmp_path / "weights.json"
    graph.wait_until(lambda: graph.node.count_subscribers(f"{graph.namespace}/{name}/trace"))
    initial_weights = rig.save_weights(path)
    rig.run_loop(1.0)
    graph.change_state(name, "deactivate")
    learned_weights = rig.save_weights(path)
    rig.clean_up_node()
    assert graph.set_parameters(name, {"learning.rate": 2.0}).successful
    rig.configure_node()
    assert rig.save_weights(path) == learned_weights != initial_weights
    graph.change_state(name, "activate")
    assert any(rig.run_loop(0.5))
    stop_node(rig.process)
    stop_node(recorder)

    run = load_run(tmp_path / "bag")
    assert run.signals["step"].tolist() == list(range(len(run.time)))
    assert len(run.time) >= 1.5 * rig.plant.rate
    assert [event["sequence"] for event in run.events] == list(range(len(run.events)))
    assert [e for e in run.events if e["event"] == "snapshot"][-1]["step"] > rig.plant.rate
    result = bags.run_command(capsys, "replay", tmp_path / "bag")
    assert result["max_command_difference"] == 0.0 and not result["notes"]


def test_a_cleanup_completes_a_pending_save(graph, tmp_path):
    path = tmp_path / "weights.json"
    rig = ControllerRig(graph, "wip", autostart=False, **{"weights.file": str(path)})
    rig.configure_node()
    client = graph.node.create_client(Trigger, f"{rig.node_name}/save_weights")
    graph.wait_until(client.service_is_ready)
    futures = [client.call_async(Trigger.Request()) for _ in range(5)]
    graph.get_parameters(rig.node_name, "frames")  # the node takes those requests first
    rig.clean_up_node()
    graph.wait_until(lambda: all(future.done() for future in futures))
    assert all(future.result().success for future in futures) and path.exists()


def test_a_lockstep_simulation_pauses_for_a_cleanup_and_continues(graph, tmp_path, capsys):
    options = ("--backend", "builtin", "--duration", 4, "--bag", tmp_path / "bag")
    simulation = graph.start_sim("uav", *options)
    clock = graph.collect_messages(Clock, "clock")
    graph.wait_until(lambda: len(clock) > 5)
    graph.change_state("attitude_controller", "deactivate", "cleanup", "configure", "activate")
    summary = json.loads(simulation.communicate(timeout=graph.timeout)[0])
    assert (simulation.returncode, summary["duration_s"], summary["lost"]) == (0, 4.0, False)
    assert len(load_run(tmp_path / "bag").time) >= 1000
    assert bags.run_command(capsys, "replay", tmp_path / "bag")["max_command_difference"] == 0.0
