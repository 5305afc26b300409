"""Bags that a release stored must load completely in every later release."""

import json

import numpy as np
import pytest
from support import bags
from support.paths import DATA_DIRECTORY

from irl_control.analysis.load import load_run

# With weights of format 1.
FIRST_LAW_BAGS = ("uav_format_1", "uav_format_2", "wip_format_1", "wip_format_2")
pytestmark = pytest.mark.parametrize(
    "name", [*FIRST_LAW_BAGS, "uav_format_2_weights_2", "wip_format_3"]
)


def select_messages(messages, suffix):
    return [message for topic, _, message in messages if topic.endswith(suffix)]


def test_every_number_and_event_is_read(name):
    messages, run = bags.read_messages(DATA_DIRECTORY / name), load_run(DATA_DIRECTORY / name)
    assert run.kind == name[:3] and not run.problems and not run.notes
    assert sum(topic["count"] for topic in run.topics) == len(messages)

    traces = select_messages(messages, "/trace")
    columns = traces[0].layout.dim[1].label.split(",")
    rows = np.concatenate([message.data for message in traces]).reshape(-1, len(columns))
    assert len(rows) > 200
    np.testing.assert_array_equal(
        np.column_stack([run.signals[column] for column in columns]), rows
    )
    for suffix, table in (("/weights", run.weights), ("/truth", run.truth)):
        for row, message in enumerate(select_messages(messages, suffix)):
            expected = {item.key: float(item.value) for item in message.status[0].values}
            assert {key: values[row] for key, values in table.items() if key != "time"} == expected

    events = [json.loads(message.data) for message in select_messages(messages, "/events")]
    assert [(event["event"], event["row"]) for event in run.events] == [
        (event["event"], event["step"]) for event in events
    ]
    snapshot = next(event for event in events if event["event"] == "snapshot")
    assert run.parameters == snapshot["node"] | snapshot["parameters"]
    assert [change.text for change in run.changes] == ["learning.rate = 2.0", "weights reset"]


def test_a_sqlite3_copy_with_renamed_topics_loads_identically(name, tmp_path):
    messages, run = bags.read_messages(DATA_DIRECTORY / name), load_run(DATA_DIRECTORY / name)
    topics = sorted({topic for topic, _, _ in messages})
    messages = bags.rename_topics(messages, lambda topic: f"/topic{topics.index(topic)}")
    converted_run = load_run(bags.write_bag(tmp_path / "bag", messages, "sqlite3"))
    for field_name in ("signals", "published", "weights", "truth", "changes", "simulation"):
        np.testing.assert_equal(getattr(converted_run, field_name), getattr(run, field_name))


def test_the_report_has_every_section(name, tmp_path, capsys):
    summary = bags.run_command(
        capsys, "analyze", DATA_DIRECTORY / name, "--out", tmp_path / "report.html"
    )
    assert all(summary[field_name] for field_name in ("tracking", "actuators", "learning", "loop"))
    assert 'id="Learning"' in (tmp_path / "report.html").read_text()


def test_the_replay_is_exact_or_says_that_the_law_has_changed(name, capsys):
    result = bags.run_command(capsys, "replay", DATA_DIRECTORY / name)
    assert result["steps"] > 200 and result["skipped_steps"] == 0
    if name in FIRST_LAW_BAGS:
        assert any("may differ" in note for note in result["notes"])
        assert not any("weights do not fit" in note for note in result["notes"])
        # rad, or N m: half of the range of either command
        assert result["max_command_difference"] < (0.5 if name.startswith("uav") else 1.7)
        return
    assert result["notes"] == []  # a state field that is not restored would give one
    # Not exactly 0: another processor may round sines and exponentials differently.
    assert result["max_command_difference"] < 1e-8
