"""The controller nodes, fed by ordinary rclpy messages as a user's drivers would send them."""

import json
import math
import random
import subprocess

import pytest

pytest.importorskip("rclpy")
from geometry_msgs.msg import Twist, Vector3Stamped
from nav_msgs.msg import Odometry
from rcl_interfaces.srv import DescribeParameters, ListParameters
from sensor_msgs.msg import FluidPressure, JointState
from std_msgs.msg import Bool
from support import piloting
from support.controller_rig import LONG_SENSOR_TIMEOUT, ControllerRig, get_command_values

from irl_control.launching.node_parameters import create_controller_table

pytestmark = pytest.mark.ros
each_kind = pytest.mark.parametrize("kind", ["uav", "wip"])


def assert_within_limits(commands, limits):
    assert commands
    for command in commands:
        values = get_command_values(command)
        assert all(abs(value) <= limit for value, limit in zip(values, limits, strict=True)), values
        assert len(values) == 2 or values[3] >= 0.0


def get_command_limits(rig):
    if rig.kind == "uav":
        return [*rig.graph.get_parameters(rig.node_name, "airframe.surface_limit").values()] * 3 + [
            1.0
        ]
    return [*rig.graph.get_parameters(rig.node_name, "robot.max_torque").values()] * 2


def test_nothing_moves_until_activation_and_the_last_command_is_safe(graph):
    rig = ControllerRig(graph, "wip", autostart=False, **LONG_SENSOR_TIMEOUT)
    for is_configured in (False, True):
        if is_configured:
            rig.configure_node()
        for _ in range(10):
            imu, joints = rig.create_sample()
            rig.publish_sample(imu, joints)
            graph.spin_for(0.02)
    assert not rig.commands and rig.get_message() == "inactive"
    for transition in ("deactivate", None):
        graph.change_state(rig.node_name, "activate")
        assert rig.run_loop(0.5) != [0.0, 0.0]
        if transition:
            graph.change_state(rig.node_name, transition)
        else:
            rig.process.terminate()
        graph.wait_until(lambda: get_command_values(rig.commands[-1]) == [0.0, 0.0], 10)
    assert rig.process.wait(20) == 0


def test_balancer_drives_stops_and_obeys_the_emergency_stop(graph):
    rig = ControllerRig(graph, "wip", cmd_vel_stamped=False, **LONG_SENSOR_TIMEOUT)
    odometry = graph.collect_messages(Odometry, "odom")
    twist_publisher = graph.node.create_publisher(Twist, "cmd_vel", 1)
    stop_publisher = graph.node.create_publisher(Bool, "emergency_stop", 1)
    twist = Twist()
    twist.linear.x, twist.angular.z = 0.3, 0.5
    rig.run_loop(1.0)
    rig.run_loop(3.0, lambda: twist_publisher.publish(twist))
    truth = rig.plant.get_truth()
    assert truth["speed"] == pytest.approx(0.3, abs=0.08)
    assert odometry[-1].twist.twist.angular.z == pytest.approx(0.5, abs=0.1)
    assert 2 * math.asin(odometry[-1].pose.pose.orientation.z) == pytest.approx(
        truth["heading"], abs=0.1
    )
    assert odometry[-1].pose.pose.position.y > 0.2

    rig.run_loop(3.0)  # with no further setpoint
    assert abs(rig.plant.get_truth()["speed"]) < 0.05 and not rig.plant.is_lost

    graph.wait_until(
        lambda: (
            stop_publisher.publish(Bool(data=True))
            or any("emergency" in e.data for e in rig.events[2:])
        )
    )
    stop_publisher.publish(Bool(data=False))
    assert rig.run_loop(0.03) == [0.0, 0.0]
    graph.wait_until(lambda: "emergency stop" in rig.get_message())
    assert graph.call_trigger(f"{rig.node_name}/clear_emergency_stop").success
    graph.wait_until(lambda: "emergency stop" not in rig.get_message())


def test_a_stale_setpoint_levels_the_wings(graph):
    rig = ControllerRig(graph, "uav", **LONG_SENSOR_TIMEOUT)
    setpoint_publisher = graph.node.create_publisher(Vector3Stamped, "attitude_setpoint", 1)
    setpoint = Vector3Stamped()
    setpoint.vector.x = 0.4
    rig.run_loop(2.0, lambda: setpoint_publisher.publish(setpoint))
    assert rig.plant.get_truth()["roll"] == pytest.approx(0.4, abs=0.03)
    rig.run_loop(3.5)
    assert rig.plant.get_truth()["roll"] == pytest.approx(0.0, abs=0.03)
    graph.wait_until(lambda: "setpoint stale" in rig.get_message())


def test_an_imu_timeout_gives_the_safe_output_without_a_sample(graph):
    rig = ControllerRig(graph, "wip", **LONG_SENSOR_TIMEOUT)
    assert rig.run_loop(0.5) != [0.0, 0.0]
    assert graph.set_parameters(rig.node_name, {"failsafe.sensor_timeout": 0.06}).successful
    graph.wait_until(
        lambda: (
            get_command_values(rig.commands[-1]) == [0.0, 0.0]
            and "sensor stale" in rig.get_message()
        )
    )


def test_parameters_are_converted_or_refused_as_ros2_param_sends_them(graph):
    rig = ControllerRig(graph, "uav", **LONG_SENSOR_TIMEOUT)
    for value, expected in ((2, 2.0), ("5e-06", 5e-6)):
        assert graph.set_parameters(rig.node_name, {"learning.rate": value}).successful
        assert graph.get_parameters(rig.node_name, "learning.rate") == {"learning.rate": expected}

    names = graph.call_service(ListParameters, f"{rig.node_name}/list_parameters").result.names
    dump = graph.get_parameters(rig.node_name, *names)
    for name, value, reason in (
        ("reference_bandwidth", math.nan, "finite"),
        ("reference_bandwidth", -1.0, "within"),
        ("airframe.inertia", [1.0, 2.0], "list of 4"),
        ("airframe.inertia", [0.0] * 4, "inertia"),
        ("frames", "ros", "cannot change"),
        ("learning.rat", 1.0, "did you mean 'learning.rate'"),
    ):
        result = graph.set_parameters(rig.node_name, {"learning.enabled": False, name: value})
        assert not result.successful and reason in result.reason
    assert graph.get_parameters(rig.node_name, *names) == dump
    assert all(
        graph.set_parameters(rig.node_name, {name: value}).successful
        for name, value in dump.items()
    )

    service = f"{rig.node_name}/describe_parameters"
    (descriptor,) = graph.call_service(
        DescribeParameters, service, names=["reference_bandwidth"]
    ).descriptors
    assert "rad/s" in descriptor.description and descriptor.floating_point_range[0].to_value > 5.0
    changes = [event["parameters"] for event in rig.get_events("parameters")]
    assert changes == [{"learning.rate": 2.0}, {"learning.rate": 5e-6}]


def test_a_misspelt_key_stops_the_node_with_a_suggestion(graph):
    process = graph.start_node(
        "balance_controller", {"learning.rat": 2.0}, stderr=subprocess.PIPE, text=True
    )
    message = process.communicate(timeout=180)[1]
    assert process.returncode == 2 and "did you mean 'learning.rate'" in message
    assert "Traceback" not in message


def test_weights_are_saved_reset_loaded_and_start_another_node(graph, tmp_path):
    rig = ControllerRig(graph, "uav", **LONG_SENSOR_TIMEOUT)
    assert "weights.file" in graph.call_trigger(f"{rig.node_name}/save_weights").message
    initial_weights = rig.save_weights(tmp_path / "initial.json")
    rig.run_loop(1.0)
    graph.change_state(rig.node_name, "deactivate")
    learned_weights = rig.save_weights(tmp_path / "learned.json")
    assert graph.call_trigger(f"{rig.node_name}/reset_weights").success
    assert rig.save_weights(tmp_path / "reset.json") == initial_weights != learned_weights
    graph.set_parameters(rig.node_name, {"weights.file": str(tmp_path / "learned.json")})
    assert graph.call_trigger(f"{rig.node_name}/load_weights").success
    assert rig.save_weights(tmp_path / "loaded.json") == learned_weights
    (tmp_path / "loaded.json").write_text("{")
    refusal = graph.call_trigger(f"{rig.node_name}/load_weights")
    assert not refusal.success and "loaded.json: damaged" in refusal.message

    rig.process.terminate()
    rig.process.wait()
    rig.events.clear()
    graph.start_node(
        rig.node_name, {"autostart": True, "weights.initial": str(tmp_path / "learned.json")}
    )
    graph.wait_until(lambda: any("snapshot" in event.data for event in rig.events))
    assert json.loads(rig.events[-1].data)["weights"] == learned_weights


@each_kind
def test_a_looping_bag_gives_the_same_commands_on_each_loop(graph, kind):
    rig = ControllerRig(graph, kind, **{"learning.enabled": False}, **LONG_SENSOR_TIMEOUT)
    samples = []
    for _ in range(round(0.7 * rig.plant.rate)):
        samples.append(rig.create_sample())
        rig.plant.step([0.02, 0.0, 0.0, 0.4] if kind == "uav" else [0.02, 0.02])
    loops = []
    for _ in range(2):
        rig.commands.clear()
        for imu, sensor in samples:
            rig.sensor_publisher.publish(sensor)
            graph.get_parameters(rig.node_name, "frames")  # the node reads that sample first
            rig.imu_publisher.publish(imu)
            assert rig.wait_for_command(imu).header == imu.header
        loops.append([get_command_values(command) for command in rig.commands])
    assert len(loops[0]) == len(samples) and loops[0][0] != loops[0][50]
    assert loops[0] == loops[1]


def test_a_wrong_sign_hands_back_control_until_it_is_acknowledged(graph):
    rig = ControllerRig(graph, "uav", **LONG_SENSOR_TIMEOUT)
    rig.plant.change_conditions({"fault.effectiveness": [1.0, -1.0, 1.0]})
    assert not any(rig.run_loop(0.6)) and rig.commands[-1].header.frame_id == "handback"
    graph.wait_until(lambda: "control reversed" in rig.get_message())
    assert graph.call_trigger(f"{rig.node_name}/clear_emergency_stop").success
    assert any(rig.run_loop(0.02)) and not rig.commands[-1].header.frame_id


def test_nothing_is_learned_while_a_pilot_overrides(graph, tmp_path):
    rig = ControllerRig(graph, "uav", profile="paper", **LONG_SENSOR_TIMEOUT)
    switch = graph.node.create_publisher(Bool, "pilot_override", 1)

    def is_learning():
        initial_weights = rig.save_weights(tmp_path / "weights.json")
        rig.run_loop(0.2)
        return rig.save_weights(tmp_path / "weights.json") != initial_weights

    rig.run_loop(0.1)
    graph.wait_until(
        lambda: switch.publish(Bool(data=True)) or "pilot override" in rig.get_message()
    )
    assert not is_learning()
    graph.wait_until(
        lambda: switch.publish(Bool(data=False)) or "pilot override" not in rig.get_message()
    )
    assert is_learning()


def test_without_an_airframe_the_node_learns_from_the_applied_surfaces(graph):
    required = {"airframe.surface_limit": 0.5, "airframe.cruise_airspeed": 25.0}
    # The rig names a vehicle, as `ros2 param dump` does, whose airframe these defaults unset.
    unset = {each.name: each.default for each in create_controller_table("uav") if each.alternative}
    rig = ControllerRig(graph, "uav", **required, **unset, **LONG_SENSOR_TIMEOUT)
    rig.plant = piloting.create_test_plant("aerosonde", rate=50.0)
    pilot, names = piloting.Pilot(rig.plant, axes=(0, 1)), ["aileron", "elevator", "rudder"]
    switch = graph.node.create_publisher(Bool, "pilot_override", 1)
    applied_publisher = graph.node.create_publisher(JointState, "applied_surfaces", 1)
    assert not any(rig.run_loop(0.04)) and rig.commands[-1].header.frame_id == "handback"
    expected = "pilot override, not ready: the applied surfaces are unknown"
    graph.wait_until(lambda: switch.publish(Bool(data=True)) or expected in rig.get_message())
    for _ in range(round(10.0 * rig.plant.rate)):
        applied_publisher.publish(JointState(name=names, position=pilot.command[:3]))
        imu, sensor = rig.create_sample()
        rig.publish_sample(imu, sensor)
        command = rig.wait_for_command(imu)
        rig.plant.step(pilot.compute_command(rig.plant.sense()))
    assert not command.header.frame_id

    def get_values():
        return {item.key: item.value for item in rig.get_status().values}

    graph.wait_until(lambda: get_values()["ready"].lower() == "true")
    assert get_values()["needs_input"] == "rudder"


def draw_value(rng, parameter):
    default, (low, high) = parameter.default, parameter.range
    if rng.random() < 0.1:
        return rng.choice([math.nan, math.inf, -1e300, 1e300, "text", [1.0], True, 0, ""])
    if isinstance(default, list):
        return [float(draw_number(rng, item, low, high)) for item in default]
    if isinstance(default, bool | str):
        return rng.choice(parameter.choices or (default, type(default)()))
    return draw_number(rng, default, low, high)


def draw_number(rng, default, low, high):
    value = rng.choice([low, high, 0.0, *[(default or 1.0) * 10 ** rng.uniform(-2, 2)] * 5])
    return value if math.isfinite(value) else default


def corrupt_sample(rng, imu, sensor):
    q, bad_value = imu.orientation, rng.choice([math.nan, math.inf, -1e300, 1e9, -1.0, 0.0])
    match rng.randrange(16):
        case 0:
            q.w = q.x = q.y = q.z = bad_value
        case 1:
            imu.angular_velocity.y = bad_value
        case 2:
            imu.orientation_covariance[0] = -1.0
        case 3:
            imu.header.stamp.sec = rng.choice([-(2**31), 0, 2**31 - 1])
        case 4:
            imu.header.stamp.nanosec = rng.choice([0, 2**32 - 1])
        case 5 if isinstance(sensor, FluidPressure):
            sensor.fluid_pressure = bad_value
        case 5:
            sensor.position[0] = sensor.velocity[2] = bad_value
        case 6 if isinstance(sensor, JointState):
            setattr(sensor, rng.choice(["name", "position", "velocity"]), [])


@each_kind
def test_random_parameters_and_sensor_faults_give_only_commands_within_limits(graph, kind):
    rig, rng = ControllerRig(graph, kind), random.Random(5)
    limits = get_command_limits(rig)
    fixed_names = ("airframe.surface_limit", "robot.max_torque")
    table = [p for p in create_controller_table(kind) if p.name not in fixed_names]
    accepted_count = 0
    for _ in range(1000):
        changes = {p.name: draw_value(rng, p) for p in rng.sample(table, rng.randint(1, 3))}
        result = graph.set_parameters(rig.node_name, changes)
        assert result.successful or result.reason
        accepted_count += result.successful
        imu, sensor = rig.create_sample()
        corrupt_sample(rng, imu, sensor)
        rig.publish_sample(imu, sensor)
    assert 200 < accepted_count < 900 and len(rig.commands) > 500 and rig.process.poll() is None
    assert_within_limits(rig.commands, limits)
