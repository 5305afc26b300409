"""From launch arguments and parameter files to each node's parameters."""

import pytest

from irl_control.errors import IrlControlError
from irl_control.launching.node_parameters import resolve_controller
from irl_control.launching.plan import create_plan


@pytest.fixture
def create_plan_from_text(tmp_path):
    def create_aircraft_plan(text, **arguments):
        path = tmp_path / "my params.yaml"
        path.write_text(text)
        return create_plan("uav", {"params_file": str(path), **arguments})

    return create_aircraft_plan


def test_set_overrides_arguments_and_arguments_override_the_file(tmp_path):
    path = tmp_path / "params.yaml"
    path.write_text("/**:\n  ros__parameters: {seed: 1, duration: 1, controller: pid}\n")
    arguments = {"params_file": str(path), "seed": "2", "duration": "2", "controller": ""}
    nodes = create_plan("uav", arguments, {"seed": "3"}).nodes
    assert (nodes["simulator"]["seed"], nodes["simulator"]["duration"]) == (3, 2.0)
    assert nodes["attitude_controller"]["controller"] == "pid"


def test_the_simulator_and_the_recorder_follow_the_controller(create_plan_from_text):
    text = "attitude_controller:\n  ros__parameters: {frames: aerospace, topics: {imu: ahrs}}\n"
    nodes = create_plan_from_text(text, profile="paper", namespace="left").nodes
    assert (nodes["simulator"]["frames"], nodes["simulator"]["scenario"]) == ("aerospace", "paper")
    assert "ahrs" in nodes["recorder"]["topics"]


def test_each_namespace_takes_its_own_section(create_plan_from_text):
    text = (
        "/a/attitude_controller: {ros__parameters: {learning.rate: 2}}\n"
        "b: {attitude_controller: {ros__parameters: {learning.rate: 3}}}\n"
    )
    for namespace, rate in (("a", 2.0), ("/b/", 3.0)):
        nodes = create_plan_from_text(text, namespace=namespace).nodes
        assert nodes["attitude_controller"]["learning.rate"] == rate
    with pytest.raises(IrlControlError, match="namespace /c"):
        create_plan_from_text(text, namespace="c")


def test_a_later_section_overrides_an_earlier_one_whatever_their_nesting(create_plan_from_text):
    text = (
        "/**: {ros__parameters: {learning: {rate: 2}}}\n"
        "attitude_controller: {ros__parameters: {learning.rate: 3}}\n"
    )
    assert create_plan_from_text(text).nodes["attitude_controller"]["learning.rate"] == 3.0


def test_the_controller_gets_the_drive_that_the_simulation_declares():
    for overrides, expected in (({}, "voltage"), ({"declared.drive": False}, "torque")):
        nodes = create_plan("wip", {"vehicle": "balboa"}, overrides).nodes
        assert resolve_controller("wip", nodes["balance_controller"])["robot.drive"] == expected
    with pytest.raises(IrlControlError, match="robot.drive is velocity, but .* needs torque"):
        create_plan("wip", {}, {"robot.drive": "velocity"})


def test_hardware_with_a_velocity_drive_needs_no_torque_and_tells_the_adapter():
    robot = {"robot.wheel_radius": 0.05, "robot.wheel_separation": 0.3, "robot.drive": "velocity"}
    nodes = create_plan("wip", {"backend": "hardware", "adapter": "ros2_control"}, robot).nodes
    assert nodes["ros2_control_adapter"]["robot.drive"] == "velocity"


def test_hardware_has_no_simulator_and_is_never_armed_by_a_file(create_plan_from_text):
    text = "/**: {ros__parameters: {autostart: true, lockstep: true, wait_for_recorder: true}}"
    plan = create_plan_from_text(text, backend="hardware", vehicle="aerosonde")
    controller = plan.nodes["attitude_controller"]
    assert "simulator" not in plan.nodes
    assert not any(controller[name] for name in ("autostart", "lockstep", "wait_for_recorder"))


@pytest.mark.parametrize("record", [True, False])
def test_a_simulation_waits_for_the_recorder_only_if_there_is_one(create_plan_from_text, record):
    text = f"/**: {{ros__parameters: {{wait_for_recorder: {not record}}}}}"
    nodes = create_plan_from_text(text, record=record).nodes
    assert {nodes[node]["wait_for_recorder"] for node in ("simulator", "attitude_controller")} == {
        record
    }


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("/**: {ros__parameters: {learning: {rat: 2}}}", "did you mean 'learning.rate'"),
        ("attitude_controler: {ros__parameters: {frames: ros}}", "attitude_controller"),
        ("attitude_controller: {ros_parameters: {frames: ros}}", "ros__parameters"),
        ("/**:\n  ros__parameters:\n    frames:\u00a0ros\n    seed: 1", "no-break spaces"),
        ("/**: {ros__parameters: {vehicle: cessna}}", "aerosonde"),
        ("/**: {ros__parameters: {lockstep: false, real_time_factor: 0}}", "needs lockstep"),
        ("/**: {ros__parameters: {weights.initial: nowhere.json}}", "nowhere.json"),
    ],
)
def test_invalid_input_is_refused_with_its_cause(create_plan_from_text, text, reason):
    with pytest.raises(IrlControlError, match=reason):
        create_plan_from_text(text)


def test_a_bag_is_never_overwritten(tmp_path):
    (tmp_path / "old.mcap").touch()
    with pytest.raises(IrlControlError, match="never overwritten"):
        create_plan("wip", {"bag": str(tmp_path)})
    assert create_plan("wip", {}).bag_directory != create_plan("wip", {}).bag_directory


def test_lists_are_read_as_launch_ros_writes_them(tmp_path):
    path = tmp_path / "launch_params"
    path.write_text("/**:\n  ros__parameters:\n    imu.mounting: !!python/tuple [0.0, 1.0, 0.0]\n")
    plan = create_plan("wip", {"params_file": path})
    assert plan.nodes["balance_controller"]["imu.mounting"] == [0.0, 1.0, 0.0]


def test_a_partly_defined_vehicle_needs_the_vehicle_argument():
    overrides = {"robot.wheel_radius": 0.1, "robot.max_torque": 2.0}
    with pytest.raises(IrlControlError, match="also needs robot.wheel_separation;"):
        create_plan("wip", {"backend": "hardware"}, overrides)
    assert create_plan("wip", {"backend": "hardware", "vehicle": "big"}, overrides)
