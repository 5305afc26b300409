"""Other people's bags of a balancer with a raw IMU, slow joint states, bursts or another drive."""

import math

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from support import bags

from irl_control.analysis.load import load_run
from irl_control.analysis.metrics.loop_timing import compute_loop_metrics

TIMES = bags.create_times(12.0)
WHEEL_NAMES, RADIUS = ("left_wheel", "right_wheel"), 0.05
MOUNTING = [0.7, -0.4, 2.0]
SPEED = 0.5 * (1.0 + np.tanh(TIMES - 6.0))  # m/s
# A balancer leans into its acceleration, so its accelerometer shows only the sway.
TILT = np.arctan(np.gradient(SPEED, TIMES) / 9.81) + 0.03 + 0.05 * np.sin(5.0 * TIMES)


def create_raw_messages(orientation):
    """Return a recording with a biased gyro, a noisy accelerometer and joint states at 25 Hz."""
    rng, tilt_rate = np.random.default_rng(0), np.gradient(TILT, TIMES)
    body_to_imu = Rotation.from_euler("xyz", MOUNTING).inv()
    forces_world = np.outer(np.gradient(SPEED, TIMES), [1, 0, 0]) + [0, 0, 9.81]
    forces = Rotation.from_rotvec(np.outer(-TILT, [0, 1, 0])).apply(forces_world)
    forces = body_to_imu.apply(forces + rng.normal(0.0, 0.2, forces.shape))
    rates = body_to_imu.apply(np.outer(tilt_rate + 0.01, [0, 1, 0]))
    wheel_speeds = SPEED / RADIUS - tilt_rate
    angles, messages = np.cumsum(wheel_speeds) / bags.SAMPLE_RATE, []
    for row, stamp in enumerate(bags.convert_to_stamps(TIMES)):
        imu = bags.create_imu_message(stamp, rates=rates[row], force=forces[row], **orientation)
        messages.append(("/imu/data", stamp, imu))
        if row % 4 == 0:
            values = [angles[row]] * 2, [wheel_speeds[row]] * 2
            joint_state = bags.create_joint_state(stamp, WHEEL_NAMES, *values)
            messages.append(("/joint_states", stamp, joint_state))
    return messages


@pytest.mark.parametrize(
    ("orientation", "facts"),
    [
        ({"variance": -1.0}, {}),
        ({"xyzw": (0, 0, 0, 0)}, {}),
        ({"xyzw": (0, 0, 0, 1)}, {}),
        ({"xyzw": (0, 0.6, 0, 0.8)}, {"imu.ignore_orientation": True}),
    ],
)
def test_the_tilt_of_a_raw_imu_is_estimated(tmp_path, orientation, facts):
    bag = bags.write_bag(tmp_path / "bag", create_raw_messages(orientation))
    run = load_run(bag, facts=facts | {"imu.mounting": MOUNTING, "robot.wheel_radius": RADIUS})
    assert not run.has_signal("orientation_w") and "tilt is estimated" in " ".join(run.notes)
    assert run.signals["tilt"] == pytest.approx(TILT, abs=math.radians(0.7))
    assert run.signals["wheel_sample_age"] == pytest.approx(np.arange(len(TIMES)) % 4 * 0.01)


def test_a_raw_bag_is_analysed_and_replayed(tmp_path, capsys):
    bag = bags.write_bag(tmp_path / "bag", create_raw_messages({"variance": -1.0}))
    options = "--set", f"imu.mounting={MOUNTING}"
    summary = bags.run_command(capsys, "analyze", bag, *options, "--out", tmp_path / "report.html")
    assert summary["tilt_rms_deg"] == pytest.approx(np.degrees(np.mean(TILT**2) ** 0.5), rel=0.2)
    result = bags.run_command(capsys, "replay", bag, *options, "--vehicle", "upkie")
    assert result["steps"] == len(TIMES)


@pytest.mark.parametrize(
    ("field", "settings", "expected"),
    [
        (
            "velocity",
            ["robot.max_wheel_speed=8"],
            "Left velocity command is at its limit of 8 rad/s",
        ),
        ("effort", ["robot.drive=voltage", "robot.max_voltage=8"], "Left voltage is at its limit"),
        # The default limit is 3 m/s at the rim.
        ("velocity", ["robot.max_wheel_speed=0", "robot.wheel_radius=0.375"], "limit of 8 rad/s"),
    ],
)
def test_the_drive_gives_the_commands_labels_and_limit(tmp_path, capsys, field, settings, expected):
    commands = np.where(TIMES < 6.0, 4.0, 8.0)  # too few distinct values to infer a limit from
    messages = [
        (
            "/actuator_commands",
            stamp,
            bags.create_joint_state(stamp, WHEEL_NAMES, **{field: [x, 0]}),
        )
        for stamp, x in zip(bags.convert_to_stamps(TIMES), commands)
    ]
    options = [text for setting in settings for text in ("--set", setting)]
    bag = bags.write_bag(tmp_path / "bag", messages)
    summary = bags.run_command(capsys, "analyze", bag, *options, "--out", tmp_path / "report.html")
    assert summary["actuators"]["left_torque"]["saturated_percent"] == pytest.approx(50.0)
    assert any(expected in finding["text"] for finding in summary["findings"])


@pytest.mark.parametrize("rate", [100, 200, 1000])
def test_bursts_that_are_stamped_on_arrival_are_no_dropouts(tmp_path, rate):
    burst_times = 0.016 * np.ceil(bags.create_times(2.0, rate) / 0.016)
    ranks = np.arange(len(burst_times)) - np.searchsorted(burst_times, burst_times)
    stamps = bags.convert_to_stamps(burst_times + 0.0002 * ranks)
    messages = [("/imu/data", stamp, bags.create_imu_message(stamp)) for stamp in stamps]
    metrics = compute_loop_metrics(load_run(bags.write_bag(tmp_path / "bag", messages)))
    assert metrics["rate_hz"] == pytest.approx(rate, rel=0.02) and metrics["dropped_percent"] == 0
