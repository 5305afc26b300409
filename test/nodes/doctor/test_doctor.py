"""`irl-control doctor`: each check reports its fault, and none on a healthy vehicle."""

import ast
import json
import math
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from copy import deepcopy

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from support.paths import ROOT

from irl_control.launching.node_parameters import resolve_controller
from irl_control.nodes.doctor.installation import LIBRARIES
from irl_control.nodes.doctor.stream import PublisherInfo, Stream

TIMES = np.arange(300) / 100.0


def compute_orientations(times):
    """Return the orientations of a vehicle that is rotated about each axis by hand."""
    angles = [0.3 * np.sin(2.9 * times), 0.25 * np.sin(4.3 * times), 0.9 * np.sin(1.7 * times)]
    return Rotation.from_euler("xyz", np.transpose(angles))


def create_healthy_signals():
    draw_noise = np.random.default_rng(1).normal
    orientation = compute_orientations(TIMES)
    rates = (orientation.inv() * compute_orientations(TIMES + 1e-6)).as_rotvec() / 1e-6
    # An Upkie's wheels, which roll it forward and turn it at the gyro's rate.
    speeds = 3.0 + np.outer(rates[:, 2], [-1.0, 1.0]) * 0.1524 / 0.05
    return {
        "stamps": TIMES + 1000.0,
        "arrival_times": TIMES + 50.0 + draw_noise(0.0, 0.001, len(TIMES)),
        "is_received": np.arange(len(TIMES)) % 20 != 7,
        "quaternions": orientation.as_quat(),
        "orientation_variance": 0.0,
        "rates": rates + draw_noise(0.01, 0.005, rates.shape),
        "specific_forces": orientation.apply([0.0, 0.0, 9.81], inverse=True)
        + draw_noise(0.0, 0.2, rates.shape),
        "joint_names": ["left_wheel", "right_wheel"],
        "wheel_angles": np.cumsum(speeds, axis=0) / 100.0,
        "wheel_speeds": speeds,
        "pressures": draw_noise(396.0, 2.0, len(TIMES)),
        "setpoint": [0.3, 0.1, 3.0],
        "setpoint_stride": 10,
        "command": None,  # the fields of a constant JointState
        "frame_id": "imu_link",
        "publisher_count": 1,
        "end_time": 53.0,
    }


def create_streams(kind, signals):
    """Return the streams that the doctor would record from `signals`, by role."""
    from geometry_msgs.msg import Quaternion, TwistStamped, Vector3Stamped
    from sensor_msgs.msg import FluidPressure, Imu, JointState
    from support.stand_in import create_vector3

    def create_imu(index):
        return Imu(
            orientation=Quaternion(**dict(zip("xyzw", signals["quaternions"][index].tolist()))),
            orientation_covariance=[signals["orientation_variance"]] + [0.0] * 8,
            angular_velocity=create_vector3(signals["rates"][index]),
            linear_acceleration=create_vector3(signals["specific_forces"][index]),
        )

    def create_pressure(index):
        return FluidPressure(fluid_pressure=signals["pressures"][index])

    def create_joint_state(index):
        return JointState(
            name=signals["joint_names"],
            position=signals["wheel_angles"][index],
            velocity=signals["wheel_speeds"][index],
        )

    def create_command(_):
        return JointState(name=signals["joint_names"], **signals["command"])

    def create_stream(role, create_message, stride=1):
        indices = np.flatnonzero(signals["is_received"])[::stride]
        messages = [create_message(index) for index in indices]
        for message, stamp in zip(messages, signals["stamps"][indices]):
            message.header.frame_id = signals["frame_id"]
            message.header.stamp.sec, message.header.stamp.nanosec = divmod(int(stamp * 1e9), 10**9)
        return Stream(
            topic=role,
            type_name="T",
            publishers=[PublisherInfo("driver", "T", "reliable")] * signals["publisher_count"],
            messages=messages,
            arrival_times=list(signals["arrival_times"][indices]),
            end_time=signals["end_time"],
        )

    if kind == "uav":
        sensor = create_stream("airspeed", create_pressure)
        setpoint = Vector3Stamped(vector=create_vector3(signals["setpoint"]))
    else:
        sensor, setpoint = create_stream("joint_states", create_joint_state), TwistStamped()
        setpoint.twist.linear.x, setpoint.twist.angular.z = signals["setpoint"][:2]
    streams = [
        create_stream("imu", create_imu),
        sensor,
        create_stream("setpoint", lambda _: deepcopy(setpoint), signals["setpoint_stride"]),
        create_stream("commands", create_command)
        if signals["command"]
        else Stream("commands", "T"),
    ]
    return {stream.topic: stream for stream in streams}


def list_findings(kind, changes=(), parameters=(), is_simulated=False):
    """Check the healthy signals after `changes`: a new value, or a function of the old one."""
    from irl_control.nodes.doctor.vehicle_checks import create_vehicle_checks

    signals = create_healthy_signals()
    for name, change in dict(changes).items():
        signals[name] = change(signals[name]) if callable(change) else change
    checks = create_vehicle_checks(kind, resolve_controller(kind, dict(parameters)))
    return list(checks.check_inputs(create_streams(kind, signals), is_simulated))


def format_findings(findings):
    return [f"{item.level} {item.subject} {item.check}: {item.message}" for item in findings]


def format_problems(findings):
    return format_findings(item for item in findings if item.level in ("warning", "error"))


def create_mounting_changes(imu_to_body):
    """Return the changes that rotate the IMU in the body."""
    return {
        "quaternions": lambda q: (Rotation.from_quat(q) * imu_to_body).as_quat(),
        "rates": lambda rates: imu_to_body.apply(rates, inverse=True),
        "specific_forces": lambda forces: imu_to_body.apply(forces, inverse=True),
    }


UPSIDE_DOWN = create_mounting_changes(Rotation.from_euler("x", math.pi))
AT_REST = {
    "quaternions": np.tile(Rotation.from_euler("xy", [-0.1, 0.2]).as_quat(), (len(TIMES), 1)),
    "rates": np.random.default_rng(2).normal(0.01, 0.01, (len(TIMES), 3)),
    "specific_forces": np.zeros((len(TIMES), 3)),
    "wheel_angles": np.zeros((len(TIMES), 2)),
    "wheel_speeds": np.zeros((len(TIMES), 2)),
    "pressures": np.zeros(len(TIMES)),
}
LEFT_REVERSED = {
    "wheel_angles": lambda values: values * [-1, 1],
    "wheel_speeds": lambda values: values * [-1, 1],
}
RAW = {"orientation_variance": -1.0}
RAW_IN_G = RAW | {"specific_forces": lambda forces: forces / 9.81}
VELOCITY_DRIVE = {"robot.wheel_radius": 0.05, "robot.wheel_separation": 0.3048}
VELOCITY_DRIVE["robot.drive"] = "velocity"
SLOW_SIMULATION = {"arrival_times": lambda t: 10.0 * t, "end_time": 530.0}

HEALTHY_CASES = {
    "aircraft": ("uav", {}, {}),
    "balancer": ("wip", {}, {}),
    "aerospace frames": ("uav", {"specific_forces": np.negative}, {"frames": "aerospace"}),
    "mounted as declared": ("wip", UPSIDE_DOWN, {"imu.mounting": [math.pi, 0.0, 0.0]}),
    "reversed as declared": ("wip", LEFT_REVERSED, {"robot.left_reversed": True}),
    "raw IMU": ("wip", RAW, {}),
    "zero quaternion": ("wip", {"quaternions": np.zeros_like}, {}),
    "default quaternion": ("wip", {"quaternions": lambda q: 0.0 * q + [0, 0, 0, 1]}, {}),
    "ignored orientation": (
        "wip",
        {"quaternions": AT_REST["quaternions"]},
        {"imu.ignore_orientation": True},
    ),
    "raw, mounted as declared": ("wip", UPSIDE_DOWN | RAW, {"imu.mounting": [math.pi, 0.0, 0.0]}),
    "raw, aerospace frames": ("wip", UPSIDE_DOWN | RAW, {"frames": "aerospace"}),
    "wrapped angles": ("wip", {"wheel_angles": lambda values: values % math.tau}, {}),
    "no velocities": ("wip", {"wheel_speeds": lambda values: values * math.nan}, {}),
}
# By the pattern of the expected finding.
FAULT_CASES = {
    "error imu publisher: nothing": {"publisher_count": 0},
    "error imu publisher: 2 publishers": {"publisher_count": 2},
    "error imu silence": {"is_received": TIMES < 0.015},
    "warning imu rate: 50": {"is_received": np.arange(len(TIMES)) % 2 == 0},
    "warning imu jitter": {"arrival_times": lambda t: np.ceil(t / 0.03) * 0.03},
    "warning imu gaps: 2.. ms": {"is_received": abs(TIMES - 1.0) > 0.105},
    "warning imu gaps: 1... ms": {"is_received": TIMES < 1.5},
    "error imu stamps: 100% of stamps repeat": {"stamps": np.zeros(len(TIMES))},
    "error imu stamps: .*units": {"stamps": lambda t: t / 1000.0},
    "error imu orientation: 5.% .*imu.ignore_orientation": {
        "quaternions": lambda q: q * (TIMES < 1.45)[:, None]
    },
    "error imu orientation: .*linear_acceleration is absent": RAW
    | {"specific_forces": np.zeros_like},
    "error imu acceleration: .*in g": RAW_IN_G,
    "error imu acceleration: .*include gravity": RAW
    | {"specific_forces": lambda f: f - [0, 0, 9.8]},
    "error imu gravity: .*negates": RAW | {"specific_forces": np.negative},
    "error imu gravity: .*imu.mounting": RAW | UPSIDE_DOWN,
    "error imu units: angular_velocity appears to be in deg/s": RAW | {"rates": np.degrees},
    r"error imu axes: .*acceleration \(y appears as -y\)": RAW
    | {"rates": lambda w: w * [1, -1, 1]},
    r"error imu axes: .*acceleration \(x appears as -x\)": RAW
    | {"rates": lambda w: w * [-1, 1, 1]},
    r"error imu axes: .*acceleration \(x appears as y, y appears as x\)": RAW
    | {"rates": lambda rates: rates[:, [1, 0, 2]]},
    "warning imu axes: .*gyro's scale": RAW | {"rates": lambda rates: 4.0 * rates},
    "warning imu attitude: .* [6-9].°.*imu.mounting": RAW
    | create_mounting_changes(Rotation.from_euler("y", math.pi / 2)),
    "warning imu orientation: the norm": {"quaternions": lambda q: 2.0 * q},
    "error imu rates": {"rates": lambda rates: rates * math.nan},
    "error imu units: .*deg/s": {"rates": np.degrees},
    "error imu units: .*frozen": {"quaternions": AT_REST["quaternions"]},
    "error imu axes: .*y appears as -y.*left-handed": {"rates": lambda rates: rates * [1, -1, 1]},
    "error imu axes: .*z appears as -z.*axes differ": {"rates": lambda rates: rates * [1, -1, -1]},
    "error imu axes: .*x appears as y": {"rates": lambda rates: rates[:, [1, 0, 2]]},
    "warning imu acceleration: linear_acceleration is in g": {
        "specific_forces": lambda forces: forces / 9.81
    },
    "error imu gravity: .*frames: aerospace": {"specific_forces": np.negative},
    "error imu gravity: .* is .*° from": {"specific_forces": lambda forces: forces[:, [2, 1, 0]]},
    "warning imu attitude: .*imu.mounting": UPSIDE_DOWN,
    "warning imu frame: .*frames: aerospace": {"frame_id": "base_link_frd"},
    "warning setpoint rate": {"setpoint_stride": 70},
    "warning setpoint gaps": {"is_received": abs(TIMES - 1.0) > 0.4},
    "warning setpoint units: 45 .*limits.turn_rate.* rad/s": {"setpoint": [0.3, -45.0]},
    "error setpoint units: .*not finite": {"setpoint": [math.nan, 0.0]},
    "error joint_states joints: .*'left_wheel'.* are l, r": {"joint_names": ["l", "r"]},
    "warning joint_states left_wheel rate": {"is_received": np.arange(len(TIMES)) % 5 == 0},
    "error joint_states left_wheel units: .*rpm": {
        "wheel_speeds": lambda speeds: speeds * 60 / math.tau
    },
    "error joint_states right_wheel units: .*degrees": {"wheel_angles": np.degrees},
    "error joint_states left_wheel units: .*opposite": {"wheel_speeds": np.negative},
    "error joint_states turning: .*robot.left_reversed": LEFT_REVERSED,
    "error joint_states turning: .*swapped": {"joint_names": ["right_wheel", "left_wheel"]},
    "warning joint_states turning: .*units": {
        "wheel_angles": np.degrees,
        "wheel_speeds": np.degrees,
    },
    "error airspeed units: .*absolute": {"pressures": lambda pressures: pressures + 101_325.0},
    "error airspeed units: .*in Pa": {"pressures": lambda pressures: pressures * 100.0},
    "error airspeed units: .*swapped": {"pressures": np.negative},
    "error airspeed units: .*not finite": {"pressures": lambda pressures: pressures * math.nan},
    "warning airspeed units: frozen": {"pressures": np.full(len(TIMES), 300.0)},
    "warning airspeed gaps": {"is_received": abs(TIMES - 1.0) > 0.4},
}


@pytest.mark.ros
@pytest.mark.parametrize("case", HEALTHY_CASES)
def test_a_healthy_vehicle_passes_every_check(case):
    assert {finding.level for finding in list_findings(*HEALTHY_CASES[case])} == {"ok"}


@pytest.mark.ros
@pytest.mark.parametrize("expected", FAULT_CASES)
def test_a_fault_is_reported(expected):
    kind = "uav" if "airspeed" in expected else "wip"
    lines = format_problems(list_findings(kind, FAULT_CASES[expected]))
    assert any(re.match(expected, line) for line in lines), lines


@pytest.mark.ros
@pytest.mark.parametrize("changes", [RAW, {"quaternions": np.zeros_like}])
def test_an_aircraft_needs_an_orientation(changes):
    (line,) = format_problems(list_findings("uav", changes))
    assert re.match("error imu orientation: 100% .* no orientation; .*filter", line)


@pytest.mark.ros
def test_at_rest_a_raw_imu_gives_the_attitude():
    up = Rotation.from_quat(AT_REST["quaternions"]).apply([0.0, 0.0, 9.81], inverse=True)
    findings = list_findings("wip", AT_REST | RAW | {"specific_forces": up})
    text = "\n".join(format_findings(findings))
    assert "leaning left 6°, leaning forward 11°" in text and not format_problems(findings)
    assert "note imu axes: too little motion" in text


@pytest.mark.ros
@pytest.mark.parametrize(
    ("parameters", "command", "expected"),
    [
        ({}, {"effort": [0.05, 0.0]}, "ok .*left_wheel turns at 4 rad/s"),
        ({}, {"effort": [-0.05, 0.0]}, "error .*share a sign"),
        ({}, {"velocity": [4.0, 0.0]}, "error .*robot.drive = torque.* finite effort"),
        (VELOCITY_DRIVE, {"velocity": [4.0, 0.0]}, "ok .*left_wheel turns at 4 rad/s"),
        (VELOCITY_DRIVE, {"velocity": [38.0, 0.0]}, "error .*takes rpm"),
        (VELOCITY_DRIVE, {"velocity": [12.0, 0.0]}, "error .*must take rad/s"),
        (VELOCITY_DRIVE, {"velocity": [0.0, 4.0]}, "note .*right_wheel .*lift it"),
        (VELOCITY_DRIVE, {"effort": [4.0, 0.0]}, "error .*finite velocity"),
    ],
)
def test_a_constant_command_is_compared_with_the_wheels_speed(parameters, command, expected):
    speeds = np.tile([4.0, 0.0], (len(TIMES), 1))
    wheels = {"wheel_speeds": speeds, "wheel_angles": speeds * TIMES[:, None]}
    findings = list_findings("wip", AT_REST | wheels | {"command": command}, parameters)
    lines = format_findings(finding for finding in findings if finding.check == "drive")
    assert lines and all(re.match(expected, line) for line in lines), lines


@pytest.mark.ros
def test_a_setpoint_in_degrees_is_reported():
    (line,) = format_problems(list_findings("uav", {"setpoint": [20.0, 3.0, 0.0]}))
    assert re.match("warning setpoint units: 20 .*max_roll.* rad", line)


@pytest.mark.ros
def test_rate_jitter_and_gaps_are_measured():
    arrival_times = TIMES + 50.0 + 0.001 * (-1.0) ** np.arange(len(TIMES))
    findings = list_findings("uav", {"is_received": TIMES >= 0.0, "arrival_times": arrival_times})
    measured = {item.check: item.value for item in findings if item.subject == "imu" and item.value}
    assert measured == pytest.approx({"rate": 100.0, "jitter": 0.002, "gaps": 0.012}, rel=0.01)


@pytest.mark.ros
def test_a_slow_simulator_has_no_gaps():
    assert format_problems(list_findings("uav", SLOW_SIMULATION))
    for kind in ("uav", "wip"):
        assert not format_problems(list_findings(kind, SLOW_SIMULATION, is_simulated=True))


@pytest.mark.ros
@pytest.mark.parametrize(
    ("kind", "expected"),
    [("wip", "leaning left 6°, leaning forward 11°"), ("uav", "left wing down 6°, nose down 11°")],
)
def test_at_rest_the_attitude_and_the_inconclusive_checks_are_reported(kind, expected):
    findings = list_findings(kind, AT_REST)
    assert not format_problems(findings)
    lines = format_findings(findings)
    assert any(expected in line for line in lines), lines
    assert any(line.startswith("note imu units: too little motion") for line in lines)


@pytest.mark.ros
def test_a_recording_shorter_than_one_window_is_inconclusive():
    lines = format_findings(list_findings("wip", {"is_received": TIMES < 0.05}))
    assert not [line for line in lines if line.startswith("error")]
    for prefix in ("note imu units", "note joint_states turning"):
        assert any(line.startswith(prefix) for line in lines), lines


def run_doctor(*arguments, blocked_modules=(), preamble=""):
    """Run the command after the code in `preamble`, with `blocked_modules` unimportable."""
    script = (
        f"import sys; sys.modules.update(dict.fromkeys({blocked_modules!r}))\n{preamble}\n"
        "from irl_control.cli.main import main; sys.exit(main())"
    )
    command = [sys.executable, "-c", script, "doctor", "--json", *arguments]
    process = subprocess.run(command, capture_output=True, text=True)
    assert "Traceback" not in process.stderr
    return process, json.loads(process.stdout or "null")


def test_without_ros_or_gazebo_it_succeeds_and_says_how_to_install_them():
    process, report = run_doctor(blocked_modules=("rclpy", "gz", "launch_ros"))
    warnings = {
        item["subject"]: item["message"]
        for item in report["findings"]
        if item["level"] == "warning"
    }
    assert (process.returncode, report["live"], set(warnings)) == (0, False, {"ROS 2", "Gazebo"})
    assert all("./run" in message for message in warnings.values())
    # In a checkout, this project's launch/ directory imports as if it were ROS's package.
    assert "note    ros2 launch" in process.stderr


def test_missing_libraries_and_messages_are_errors():
    process, report = run_doctor(
        "--adapter", "px4", blocked_modules=("numba", "px4_msgs", "rclpy", "gz")
    )
    assert (process.returncode, report["errors"]) == (1, 2)
    assert "pip install numba" in process.stderr and "PX4/px4_msgs" in process.stderr


def test_it_checks_every_library_that_the_package_requires():
    setup = ast.parse((ROOT / "setup.py").read_text())
    (required,) = [
        node.value for node in ast.walk(setup) if getattr(node, "arg", "") == "install_requires"
    ]
    assert {re.match(r"[\w.]+", name)[0] for name in ast.literal_eval(required)} == set(LIBRARIES)


def test_a_misspelt_parameter_is_rejected():
    process, _ = run_doctor("wip", "--set", "frame=ros", blocked_modules=("rclpy", "gz"))
    assert process.returncode == 2 and "did you mean 'frames'" in process.stderr


@pytest.mark.ros
def test_no_live_graph_is_an_error_once_a_vehicle_is_reported():
    process, report = run_doctor("wip", blocked_modules=("gz",))
    assert (process.returncode, report["live"]) == (1, False)
    assert "no live graph: nothing publishes /imu/data" in process.stderr


@pytest.mark.ros
def test_wrong_names_types_and_qos_are_found_on_a_live_graph(graph):
    from geometry_msgs.msg import Twist
    from rclpy.qos import DurabilityPolicy, QoSProfile, qos_profile_sensor_data
    from sensor_msgs.msg import Imu, JointState

    node = graph.node
    node.create_publisher(Imu, "ahrs", 1)
    node.create_publisher(Twist, "cmd_vel", 1)
    node.create_publisher(JointState, "wheels", qos_profile_sensor_data)
    graph.collect_messages(JointState, "wheels")
    transient_local = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    graph.collect_messages(JointState, "actuator_commands", transient_local)
    options = ["--namespace", graph.namespace, "--joint-states", "wheels", "--duration", "1"]
    process, report = run_doctor(*options, blocked_modules=("gz",))
    assert (process.returncode, report["kind"]) == (1, "wip")
    messages = {
        (item["subject"].rpartition("/")[2], item["check"]): item["message"]
        for item in report["findings"]
    }
    assert f"topics of its type: {graph.namespace}/ahrs" in messages["data", "publisher"]
    assert "cmd_vel_stamped" in messages["cmd_vel", "type"]
    assert "user cannot receive it: Best effort publisher" in messages["wheels", "qos"]
    assert "only 0 messages" in messages["wheels", "silence"]
    assert "user cannot receive it: Volatile publisher" in messages["actuator_commands", "qos"]


# Registers a vehicle with the balancer's controller, but no checks, sensor or topics of its own.
REGISTER_ROVER = """
from dataclasses import replace
from irl_control.vehicles.balancer import BALANCER
from irl_control.vehicles.registry import register_vehicle
register_vehicle(replace(
    BALANCER, kind="rover", title="rover", adapters={}, hardware_nodes=(),
    sensor_role="", topics_path="", doctor_path="",
))
"""


@pytest.mark.ros
def test_a_vehicle_without_doctor_path_gets_the_generic_checks(graph):
    from geometry_msgs.msg import Vector3
    from sensor_msgs.msg import Imu, JointState

    node = graph.node
    imu_publisher = node.create_publisher(Imu, "imu/data", 1)
    node.create_publisher(Vector3, "cmd_vel", 1)
    node.create_publisher(JointState, "joint_states", 1)

    def run_while_publishing(*arguments):
        arguments += ("--namespace", graph.namespace, "--duration", "1")
        with ThreadPoolExecutor() as executor:
            future = executor.submit(
                run_doctor, *arguments, blocked_modules=("gz",), preamble=REGISTER_ROVER
            )
            while not future.done():
                imu = Imu()
                imu.header.stamp = node.get_clock().now().to_msg()
                imu_publisher.publish(imu)
                graph.spin_for(0.005)
            return future.result()

    process, report = run_while_publishing("rover")
    assert (process.returncode, report["kind"]) == (0, "rover")
    messages = {
        (item["subject"].rpartition("/")[2], item["check"]): item["message"]
        for item in report["findings"]
        if item["check"] != "installation"
    }
    assert {topic for topic, _ in messages} == {"data", "cmd_vel"}
    assert {("data", "rate"), ("data", "jitter"), ("data", "gaps")} <= messages.keys()
    assert messages["data", "attitude"].startswith("right side down 0°, front down 0°")
    assert messages["cmd_vel", "qos"] == "user: reliable, volatile"

    _, report = run_while_publishing()
    assert report["kind"] == "wip"
