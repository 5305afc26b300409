"""Replays of bags that the real nodes recorded."""

from pkgutil import resolve_name

import numpy as np
import pytest
from support import bags
from support.paths import DATA_DIRECTORY

pytest.importorskip("rclpy")
from sensor_msgs.msg import JointState
from support.record_bags import record_run

from irl_control.analysis.load import load_run
from irl_control.control.status import SENSOR_INVALID
from irl_control.launching.launcher import stop_node
from irl_control.vehicles.registry import get_vehicle_spec

pytestmark = pytest.mark.ros


@pytest.mark.parametrize("lockstep", [True, False])
@pytest.mark.parametrize("kind", ["uav", "wip"])
def test_a_tuning_session_replays_exactly(graph, tmp_path, capsys, kind, lockstep):
    bag, late_bag, weights_path = tmp_path / "bag", tmp_path / "late", tmp_path / "saved.json"
    node = get_vehicle_spec(kind).controller_node

    def tune_controller(wait):
        assert graph.set_parameters(node, {"weights.file": str(weights_path)}).successful
        assert graph.call_trigger(f"{node}/save_weights").success
        wait()
        assert graph.call_trigger(f"{node}/load_weights").success
        if not lockstep:
            recorder = graph.start_node("recorder", {"bag": str(late_bag)})
            graph.wait_until(
                lambda: graph.node.count_subscribers(f"{graph.namespace}/{node}/trace") > 1
            )
        wait(0.3)
        assert graph.set_parameters(node, {"controller": "pid"}).successful
        wait(0.2)
        if not lockstep:
            stop_node(recorder)

    # A slow free run and a long sensor timeout prevent a fall on a loaded machine.
    options = ["--real-time-factor", 1 if lockstep else 0.4, "--set", f"lockstep={lockstep}"]
    record_run(
        graph, kind, bag, *options, "--set", "failsafe.sensor_timeout=1", on_running=tune_controller
    )

    run = load_run(bag)
    change_kinds = [change.kind for change in run.changes]
    assert change_kinds == [
        "parameters",
        "reset_weights",
        "parameters",
        "load_weights",
        "parameters",
    ]
    result = bags.run_command(capsys, "replay", bag)
    assert result["max_trace_difference"] == result["max_topic_difference"] == 0.0
    assert result["max_command_difference"] == 0.0 and result["same_law"]
    assert result["steps"] == len(run.time) and not result["notes"]
    assert {"uav": "gain_margin", "wip": "friction"}[kind] in run.weights
    assert not any("[" in name for name in run.weights)

    if lockstep:
        assert (
            bags.run_command(capsys, "replay", bag, "--closed-loop")["max_command_difference"]
            == 0.0
        )
    else:
        result = bags.run_command(capsys, "replay", late_bag)
        assert result["max_command_difference"] == 0.0 and result["steps"] > 20

    # The equivalent of `ros2 bag record` with only the standard topics.
    internal_topics = ("/trace", "/events", "/signals", "/weights", "/run", "/truth")
    standard_messages = [
        message for message in bags.read_messages(bag) if not message[0].endswith(internal_topics)
    ]
    foreign_run = load_run(bags.write_mcap(tmp_path / "foreign.mcap", standard_messages))
    angle = "roll" if kind == "uav" else "tilt"
    _, rows, foreign_rows = np.intersect1d(
        compute_stamps(run), compute_stamps(foreign_run), return_indices=True
    )
    assert foreign_run.kind == kind
    # In a free run, the first IMU sample may come before the first joint state, and is not used.
    is_used = run.status[rows].astype(int) & SENSOR_INVALID == 0
    rows, foreign_rows = rows[is_used], foreign_rows[is_used]
    assert len(rows) > 0.9 * len(run.time)
    assert foreign_run.signals[angle][foreign_rows] == pytest.approx(
        run.signals[angle][rows], abs=0.02
    )


@pytest.mark.parametrize("kind", ["uav", "wip"])
def test_a_live_node_runs_on_a_played_bag_that_loops(graph, tmp_path, capsys, kind):
    stored_bag, node = DATA_DIRECTORY / f"{kind}_format_1", get_vehicle_spec(kind).controller_node
    input_topics = ("imu/data", "diff_pressure", "joint_states", "attitude_setpoint", "cmd_vel")
    input_messages = [
        message for message in bags.read_messages(stored_bag) if message[0].endswith(input_topics)
    ]
    publishers = {
        topic: graph.node.create_publisher(
            resolve_name(name.replace("/msg/", ".msg:")), topic.split("/", 2)[2], 100
        )
        for topic, name in {(topic, message.__msgtype__) for topic, _, message in input_messages}
    }
    graph.start_node(node, {"autostart": True, "failsafe.sensor_timeout": 1.0})
    recorder = graph.start_node("recorder", {"bag": str(tmp_path / "bag")})
    commands = graph.collect_messages(JointState, "actuator_commands")
    graph.wait_until(
        lambda: all(publisher.get_subscription_count() for publisher in publishers.values())
    )
    graph.wait_until(lambda: graph.node.count_subscribers(f"{graph.namespace}/{node}/trace"))
    graph.get_parameters(node, "autostart")  # returns once the node is active
    for topic, _, message in 2 * input_messages:
        command_count = len(commands)
        publishers[topic].publish(bytes(bags.TYPESTORE.serialize_cdr(message, message.__msgtype__)))
        if topic.endswith("imu/data"):  # wait for each command, so that load drops no sample
            graph.wait_until(lambda command_count=command_count: len(commands) > command_count)
    stop_node(graph.processes[0])
    stop_node(recorder)

    stored_signals, run = load_run(stored_bag).signals, load_run(tmp_path / "bag")
    has_sample = ~np.isnan(run.signals["rate_y"])
    sample_count = has_sample.sum() // 2
    assert sample_count >= len(stored_signals["time"])
    for loop_rates in np.split(run.signals["rate_y"][has_sample], 2):
        assert np.array_equal(loop_rates[: len(stored_signals["time"])], stored_signals["rate_y"])
    assert [change.text for change in run.changes] == ["controller restarted"]
    assert len(run.clock_jumps) == 1
    assert bags.run_command(capsys, "replay", tmp_path / "bag")["max_command_difference"] == 0.0


def compute_stamps(run):
    return run.signals["stamp_sec"] * 10**9 + run.signals["stamp_nanosec"]
