"""`irl-control replay`, on bags that are built without ROS."""

import json
from functools import cache

import numpy as np
import pytest
from support import bags

from irl_control.analysis.load import load_run
from irl_control.control.kinds import get_controller_class
from irl_control.control.weight_catalogs.catalog import get_weight_catalog
from irl_control.formats.weights_file import read_weights
from irl_control.vehicles.registry import get_vehicle_spec

CONDITIONS = {"rate": 200}
EVENTS = {
    110: {"event": "parameters", "parameters": {"learning.rate": 0.5}},
    210: {"event": "reset_weights"},
    400: {"event": "snapshot"},
    585: {"event": "emergency_stop", "stopped": True},
    590: {"event": "emergency_stop", "stopped": False},
}
each_kind = pytest.mark.parametrize("kind", ["uav", "wip"])


@cache
def record_session(kind):
    return bags.simulate_run(kind, 3.0, EVENTS, CONDITIONS)


@pytest.fixture
def replay(tmp_path, capsys):
    def replay_messages(messages, *options):
        bag = bags.write_mcap(tmp_path / "bag.mcap", messages)
        return bags.run_command(capsys, "replay", bag, *options)

    return replay_messages


def select_events(messages, steps):
    return bags.edit_events(messages, lambda event: event if event["step"] in steps else None)


def load_flat_weights(controller, path):
    """A file omits the optional weights that are zero, and the topic does not."""
    controller.load_weights(read_weights(controller, path))
    return flatten_weights(controller.get_weights())


def flatten_weights(weights):
    return np.concatenate([np.ravel(values) for values in weights.values()]).tolist()


def get_published_weights(kind, messages, time):
    *_, last_message = (
        message
        for topic, stamp, message in messages
        if topic == "/node/weights" and stamp <= time * 1e9
    )
    values = {item.key: float(item.value) for item in last_message.status[0].values}
    return list(get_weight_catalog(kind).index_values(values).values())


@each_kind
def test_the_replay_is_exact_and_depends_on_each_event(replay, kind):
    result = replay(record_session(kind))
    assert result["max_command_difference"] == 0.0 and result["steps"] == 600
    assert "exactly" in result["text"] and "open loop" not in result["text"]
    for step in (110, 210, 585):
        result = replay(select_events(record_session(kind), set(EVENTS) - {step} | {0}))
        assert result["first_difference_s"] >= step / 200 - 1e-9
        assert any("is lost" in note for note in result["notes"])


@each_kind
def test_changed_settings_give_the_commands_of_a_node_started_with_them(replay, tmp_path, kind):
    """A PID run with the default law's snapshot replays exactly with `--controller pid`."""
    pid_messages = bags.simulate_run(kind, 1.0, None, CONDITIONS, controller="pid")
    default_snapshot = next(
        message for message in record_session(kind) if message[0] == "/node/events"
    )
    mislabelled_messages = [
        default_snapshot if topic == "/node/events" else (topic, stamp, message)
        for topic, stamp, message in pid_messages
    ]
    assert replay(mislabelled_messages)["max_command_difference"] > 1e-3
    result = replay(mislabelled_messages, "--controller", "pid", "--csv", tmp_path / "a.csv")
    assert result["max_command_difference"] == 0.0 and "open loop" in result["text"]
    table = np.genfromtxt(tmp_path / "a.csv", delimiter=",", names=True)
    for name in get_vehicle_spec(kind).command_columns:
        assert len(table) == 200 and np.array_equal(table[name], table[f"recorded_{name}"])


def test_a_setting_overrides_the_recorded_changes(replay):
    result = replay(record_session("uav"), "--set", "learning.rate=1")
    assert result["first_difference_s"] >= 110 / 200 and result["changes"] == {"learning.rate": 1}


@each_kind
def test_the_closed_loop_rerun_equals_a_run_with_those_settings(replay, tmp_path, kind):
    assert replay(record_session(kind), "--closed-loop")["max_command_difference"] == 0.0
    options = ("--closed-loop", "--controller", "pid", "--csv", tmp_path / "a.csv")
    result = replay(record_session(kind), *options, "--out", tmp_path / "a.html")
    assert [run["controller"] == "pid" for run in result["runs"]] == [False, True]
    pid_messages = bags.simulate_run(kind, 3.0, EVENTS, CONDITIONS, controller="pid")
    expected = load_run(bags.write_mcap(tmp_path / "pid.mcap", pid_messages)).signals
    table = np.genfromtxt(tmp_path / "a.csv", delimiter=",", names=True)
    assert all(
        np.array_equal(table[name], expected[name])
        for name in get_vehicle_spec(kind).command_columns
    )


def test_a_rerun_shows_that_a_fall_could_have_been_avoided(replay):
    messages = bags.simulate_run("wip", 4.0, profile="paper", **{"learning.enabled": False})
    result = replay(messages, "--closed-loop", "--set", "learning.enabled=true")
    assert result["as_recorded"]["lost"] and not result["lost"] and result["duration_s"] == 4.0
    assert result["runs"][0]["findings"][0]["kind"] == "fall"


@each_kind
def test_exported_weights_are_those_of_the_given_time_and_load(replay, tmp_path, kind):
    messages, weights_path = record_session(kind), tmp_path / "weights.json"
    result = replay(messages, "--export-weights", weights_path, "--at", 1.871)
    controller_class, run = get_controller_class(kind), load_run(tmp_path / "bag.mcap")
    controller = controller_class(controller_class.PARAMETERS.select(run.parameters))
    earlier_weights, last_weights = (
        get_published_weights(kind, messages, time) for time in (1.871, 3.0)
    )
    assert result["weights_time_s"] == pytest.approx(1.87)
    assert load_flat_weights(controller, weights_path) == earlier_weights
    assert earlier_weights != last_weights
    replay(messages, "--export-weights", weights_path)
    assert load_flat_weights(controller, weights_path) == last_weights


@each_kind
def test_another_law_version_is_reported_and_exports_the_published_weights(replay, tmp_path, kind):
    def mark_as_older_version(event):
        if event["event"] == "snapshot":
            event |= {"law": "older", "state": {"removed": 1.0}}
            event["parameters"] |= {"removed": 2.0, "learning.rate": 0.1}
        return event

    weights_path = tmp_path / "weights.json"
    messages = bags.edit_events(record_session(kind), mark_as_older_version)
    result = replay(messages, "--export-weights", weights_path, "--at", 1.0)
    assert result["same_law"] is False and result["max_command_difference"] > 0
    assert "Another version of the control law" in result["text"] and "removed" in result["text"]
    weights = json.loads(weights_path.read_text())["weights"]
    published_weights = get_published_weights(kind, messages, 1.0)
    count = len(flatten_weights(weights))
    assert flatten_weights(weights) == published_weights[:count]
    assert not any(published_weights[count:])  # the optional weights, which a file omits


@each_kind
def test_a_renamed_field_is_restored_and_a_mismatched_one_does_not_discard_the_rest(replay, kind):
    def rename_field(event):
        if event["event"] == "snapshot":
            state = event["state"]
            state["supervisor.behaved_for"] = state.pop("supervisor.probation_time")
            state["supervisor.rollback_count"] = [[0, 0], [0, 0]]
        return event

    # Only the snapshot of step 400 is left, so an exact replay needs the rest of its state.
    messages = select_events(record_session(kind), range(400, 600))
    result = replay(bags.edit_events(messages, rename_field))
    assert result["max_command_difference"] == 0.0 and result["steps"] == 200
    (note,) = [note for note in result["notes"] if "state does not fit" in note]
    assert "in supervisor.rollback_count, so" in note


def test_a_gap_in_the_trace_is_skipped_up_to_the_next_snapshot(replay, tmp_path, capsys):
    messages = [
        message
        for message in record_session("wip")
        if message[0] != "/node/trace" or not 1.3e9 < message[1] < 1.4e9
    ]
    result = replay(messages)
    assert result["max_command_difference"] == 0.0
    assert (result["steps"], result["skipped_steps"]) == (250 + 200, 125)
    summary = bags.run_command(
        capsys, "analyze", tmp_path / "bag.mcap", "--out", tmp_path / "a.html"
    )
    assert any("misses 25 steps" in finding["text"] for finding in summary["findings"])


def test_a_restarted_node_replays_exactly(replay):
    second_session = bags.simulate_run(
        "uav", 1.0, {50: {"event": "reset_weights"}}, CONDITIONS, profile="paper"
    )
    result = replay(
        record_session("uav")
        + [(topic, stamp + 5 * 10**9, message) for topic, stamp, message in second_session]
    )
    assert result["max_command_difference"] == 0.0 and result["steps"] == 800


def test_another_publisher_of_commands_is_detected(replay):
    command = bags.create_joint_state(0, ["left_wheel", "right_wheel"], effort=(9, 9))
    result = replay([("/actuator_commands", 0, command), *record_session("wip")])
    assert result["max_command_difference"] > 1 and "something else published" in result["text"]


@each_kind
def test_a_bag_of_standard_topics_is_replayed_on_a_named_vehicle(replay, tmp_path, capsys, kind):
    time = bags.create_times(2)
    messages = bags.create_flight(time, 0.1) if kind == "uav" else bags.create_drive(time, 0.05)
    vehicle = get_vehicle_spec(kind).default_vehicle
    options = ("--vehicle", vehicle, "--controller", "pid", "--csv", tmp_path / "a.csv")
    result = replay(messages, *options)
    assert result["steps"] == 200 and "no trace" in result["text"] and "open loop" in result["text"]
    table = np.genfromtxt(tmp_path / "a.csv", delimiter=",", names=True)
    # Banked right, it rolls left; leaning forward, it drives forward.
    assert table["aileron"][-1] < 0 if kind == "uav" else table["left_torque"][-1] > 0
    assert "--vehicle" in bags.run_failing_command(capsys, "replay", tmp_path / "bag.mcap")
    error = bags.run_failing_command(
        capsys, "replay", tmp_path / "bag.mcap", *options, "--closed-loop"
    )
    assert "not of a simulation" in error


@pytest.mark.parametrize(
    ("options", "expected_text"),
    [
        (["--set", "learning.rat=2"], "did you mean 'learning.rate'"),
        (["--set", "learning.rate=nan"], "finite"),
        (["--controller", "lqr"], "must be one of"),
        (["--at", "1"], "--export-weights"),
        (["--at", "99", "--export-weights", "w.json"], "within the run"),
        (["--export-weights", "bag.mcap"], "into a bag"),
    ],
)
def test_invalid_options_are_errors_and_write_nothing(
    tmp_path, capsys, monkeypatch, options, expected_text
):
    monkeypatch.chdir(tmp_path)
    bags.write_mcap(tmp_path / "bag.mcap", record_session("uav"))
    files_before = bags.read_directory(tmp_path)
    assert expected_text in bags.run_failing_command(capsys, "replay", "bag.mcap", *options)
    assert bags.read_directory(tmp_path) == files_before


def test_a_newer_format_is_an_error(tmp_path, capsys):
    messages = bags.edit_events(record_session("uav"), lambda event: event | {"format": 99})
    bag = bags.write_mcap(tmp_path / "bag.mcap", messages)
    assert "newer irl_control" in bags.run_failing_command(capsys, "replay", bag)
