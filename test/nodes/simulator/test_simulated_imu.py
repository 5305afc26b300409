"""The accelerometer and the gaps of the IMU, on the simulator node's topic."""

import json
import math

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

pytest.importorskip("rclpy")
from support.bags import read_topic, run_command
from support.graph import TIMEOUT

pytestmark = pytest.mark.ros
GAPS = ("imu.gap_duration=0.04", "imu.gap_period=0.5")


def run_simulation(graph, bag, *settings, options=("--duration", 1.2)):
    """Fly the built-in aircraft at 100 Hz. Return the summary, and the Imu messages by step."""
    arguments = [text for setting in ("rate=100", *settings) for text in ("--set", setting)]
    process = graph.start_sim("uav", "--backend", "builtin", "--bag", bag, *options, *arguments)
    summary = json.loads(process.communicate(timeout=TIMEOUT)[0])
    messages = read_topic(bag, "imu/data")
    return summary, {
        m.header.stamp.sec * 100 + m.header.stamp.nanosec // 10**7: m for m in messages
    }


@pytest.mark.parametrize(("frames", "up"), [("ros", 1), ("aerospace", -1)])
def test_the_specific_force_points_up_in_the_world_frame(graph, tmp_path, frames, up):
    settings = (f"frames={frames}", "imu.mounting=[0.7, -0.4, 2]", "imu.accelerometer_noise=0")
    _, messages = run_simulation(graph, tmp_path / "bag", *settings, options=("--duration", 0.1))
    q, force = messages[0].orientation, messages[0].linear_acceleration
    force_world = Rotation.from_quat([q.x, q.y, q.z, q.w]).apply([force.x, force.y, force.z])
    assert force_world == pytest.approx([0, 0, up * 9.81], abs=0.05)
    assert messages[0].linear_acceleration_covariance[0] == 0


def test_lockstep_runs_through_gaps_and_its_bag_replays_exactly(graph, tmp_path, capsys):
    bag = tmp_path / "bag"
    summary, messages = run_simulation(graph, bag, *GAPS, "imu.accelerometer=false")
    assert summary["duration_s"] == 1.2 and not summary["lost"]
    gap_steps = [step for step, m in messages.items() if math.isnan(m.angular_velocity.x)]
    assert gap_steps == [*range(46, 50), *range(96, 100)]
    assert all(m.linear_acceleration_covariance[0] == -1 for m in messages.values())
    assert run_command(capsys, "replay", bag)["max_command_difference"] == 0.0
    run_command(capsys, "analyze", bag, "--out", tmp_path / "report.html")


def test_running_free_no_imu_message_is_sent_in_a_gap(graph, tmp_path):
    summary, messages = run_simulation(graph, tmp_path / "bag", *GAPS, "lockstep=false")
    assert summary["duration_s"] == 1.2
    assert max(messages) > 100 and not any(step % 50 >= 46 for step in messages)
    assert np.isfinite([m.angular_velocity.x for m in messages.values()]).all()


@pytest.mark.parametrize("lockstep", [True, False])
def test_a_run_ends_even_if_the_imu_never_gives_a_sample(graph, tmp_path, lockstep):
    settings = ("imu.gap_duration=9", f"lockstep={lockstep}")
    summary, _ = run_simulation(graph, tmp_path / "bag", *settings, options=("--duration", 0.3))
    assert summary["duration_s"] == 0.3
