"""The balancer's drives, raw IMU, slow joint states and bursts, through `irl-control sim`."""

import json

import numpy as np
import pytest

pytest.importorskip("rclpy")
from support.bags import read_topic, run_command
from support.graph import TIMEOUT
from support.paths import ROOT

from irl_control.analysis.load import load_run

pytestmark = pytest.mark.ros


def run_simulation(graph, bag, vehicle, *settings):
    """Run the built-in balancer for 100 steps, and return the recording."""
    options = ["--backend", "builtin", "--vehicle", vehicle, "--duration", 0.5, "--bag", bag]
    options += [text for setting in ("rate=200", *settings) for text in ("--set", setting)]
    summary = json.loads(graph.start_sim("wip", *options).communicate(timeout=TIMEOUT)[0])
    assert summary["duration_s"] == 0.5
    return load_run(bag)


def assert_exact_replays(capsys, bag):
    for options in ((), ("--closed-loop",)):
        assert run_command(capsys, "replay", bag, *options)["max_command_difference"] == 0.0


def test_a_velocity_drive_runs_with_slow_joint_states_and_arrival_stamps(graph, tmp_path, capsys):
    vehicle, bag = tmp_path / "robot.yaml", tmp_path / "bag"
    text = (ROOT / "config/vehicles/wip/upkie.yaml").read_text()
    vehicle.write_text(text.replace("motor: {", "motor: {drive: velocity, "))
    settings = "joint_states.divisor=4", "burst.period=0.016", "burst.stamps=arrival"
    run = run_simulation(graph, bag, vehicle, *settings, "imu.mounting=[0.7, -0.4, 2]")

    assert np.median(run.signals["dt"]) == pytest.approx(0.0002) and len(run.time) == 100
    assert run.signals["wheel_sample_age"] == pytest.approx(run.time - run.time[::4].repeat(4))
    assert len({m.header.stamp.nanosec for m in read_topic(bag, "joint_states")}) == 25
    assert np.array_equal(run.published["left_torque"], run.signals["left_torque"])
    commands = read_topic(bag, "actuator_commands")
    assert not len(commands[-1].effort) and commands[-1].velocity.any()
    assert np.ptp(run.signals["left_angle"]) > 0.1
    assert_exact_replays(capsys, bag)
    summary = run_command(capsys, "analyze", bag, "--out", tmp_path / "report.html")
    assert "left velocity command (rad/s)" in summary["text"]


def test_a_raw_imu_is_published_without_an_orientation(graph, tmp_path, capsys):
    bag, settings = tmp_path / "bag", ("imu.orientation=none", "start_tilt_deg=0")
    run = run_simulation(graph, bag, "upkie", *settings, "imu.mounting=[3.1416, 0, 0]")
    messages = read_topic(bag, "imu/data")
    assert all(message.orientation_covariance[0] == -1 for message in messages)
    assert messages[0].linear_acceleration.z == pytest.approx(-9.81, abs=0.5)
    assert run.signals["specific_force_z"][0] == pytest.approx(9.81, abs=0.5)
    assert not run.has_signal("orientation_w")
    assert_exact_replays(capsys, bag)
    assert run_command(capsys, "analyze", bag, "--out", tmp_path / "report.html")["samples"] == 100
