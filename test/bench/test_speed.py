"""The speed benchmark's arithmetic, synthetic bag and probe. No test here asserts a duration."""

import json

import numpy as np
import pytest
from rosbags.rosbag2 import Reader
from rosbags.typesys import Stores, get_typestore

from irl_control.bench.speed.analysis import write_flight_bag
from irl_control.bench.speed.graph import time_controller_node, time_echo_node
from irl_control.bench.speed.result import SpeedResult
from irl_control.cli.main import main


def read_topic_messages(bag_path, topic):
    typestore = get_typestore(Stores.ROS2_JAZZY)
    with Reader(bag_path) as reader:
        return [
            typestore.deserialize_cdr(data, connection.msgtype)
            for connection, _, data in reader.messages()
            if connection.topic == topic
        ]


@pytest.mark.parametrize(
    ("result", "comparison", "is_met"),
    [
        (SpeedResult("latency", "µs", 120.0, 300.0, 0.5), 0.4, True),
        (SpeedResult("latency", "µs", 180.0, 300.0, 0.5), 0.6, False),
        (SpeedResult("real-time factor", "×", 400.0, 100.0, 5.0, is_lower_bound=True), 4.0, False),
        (SpeedResult("missed periods", "%", 0.35, 0.3, 0.1, compares_difference=True), 0.05, True),
        (SpeedResult("real-time factor", "×", 0.9, limit=1.0, is_lower_bound=True), None, False),
        (SpeedResult("start-up time", "s", 2.0), None, None),
    ],
)
def test_a_result_is_compared_with_its_baseline_and_limit(result, comparison, is_met):
    assert result.comparison == pytest.approx(comparison) and result.is_met is is_met
    assert result.format_cells()[-1] == {True: "met", False: "MISSED", None: ""}[is_met]


def test_the_command_prints_its_rows_as_json(capfd):
    assert main(["bench", "speed", "--quick", "--only", "sizes", "--json"]) == 0
    rows = json.loads(capfd.readouterr().out)["rows"]
    assert rows and all(row["comparison"] == row["ours"] / row["baseline"] for row in rows)


def test_the_synthetic_trace_has_each_value_in_its_named_column(tmp_path):
    bag_path, step_count = tmp_path / "bag", 60
    write_flight_bag(bag_path, step_count)
    tables = read_topic_messages(bag_path, "/attitude_controller/trace")
    names = tables[0].layout.dim[1].label.split(",")
    values = np.concatenate([table.data for table in tables]).reshape(step_count, len(names))
    columns = dict(zip(names, values.T))
    assert columns["step"].tolist() == list(range(step_count))
    assert (columns["specific_force_z"] < -5).all() and not columns["landed"].any()
    commands = read_topic_messages(bag_path, "/actuator_commands")
    for index, name in enumerate(commands[0].name):
        assert columns[name].tolist() == [command.position[index] for command in commands]


@pytest.mark.ros
def test_the_probe_receives_commands_from_the_echo_and_from_a_controller_during_service_calls():
    echo_timings = time_echo_node("default", 100.0, 0.5)
    controller_timings = time_controller_node("wip", 100.0, 0.5, calls_services=True)
    for timings in (echo_timings, controller_timings):
        assert len(timings.latencies) == 50 and (timings.latencies > 0.0).all()
        assert np.isfinite(timings.latencies).any()
    assert controller_timings.parameter_latencies
