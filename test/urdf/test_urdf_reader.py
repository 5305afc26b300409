"""Reading a balancer off a URDF: its wheels, frame, IMU and masses, and the invalid files."""

import math
import struct
from xml.etree import ElementTree

import mujoco
import numpy as np
import pytest
from support.urdf_models import (
    BODY_MASS,
    COM_HEIGHT,
    RADIUS,
    SEPARATION,
    TYRE,
    UPKIE_URI,
    format_joint,
    format_link,
    format_robot,
    format_wheels,
    write_robot,
)

from irl_control.errors import FileError, IrlControlError, ParameterError
from irl_control.mujoco.robots import find_robot_file, load_robot_file
from irl_control.urdf.model import MAX_FILE_BYTES
from irl_control.urdf.resources import find_package

XACRO_ROOT = '<robot name="test" xmlns:xacro="http://www.ros.org/wiki/xacro">'
FOUR_WHEELS = format_robot(format_wheels(("c", "d"), x=0.3))


def load_robot(directory, text=None, settings=None):
    return load_robot_file(write_robot(directory, text, settings))


def format_mesh(tag, uri):
    mesh = f'<mesh filename="{uri}" scale="0.001 0.001 0.001"/>'
    return f"<{tag}><geometry>{mesh}</geometry></{tag}>"


def write_tyre_mesh(path):
    """Write a binary STL in mm: a double cone about y, whose rim has a radius of 70 at y = 10."""
    angles = np.linspace(0.0, math.tau, 13)
    rim = [(70 * math.cos(angle), 10, 70 * math.sin(angle)) for angle in angles]
    faces = [(a, (0, 15, 0), b) for a, b in zip(rim, rim[1:])]
    faces += [(a, b, (0, 0, 0)) for a, b in zip(rim, rim[1:])]
    records = (struct.pack("<12fH", 0, 0, 0, *np.ravel(face), 0) for face in faces)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(bytes(80) + struct.pack("<I", len(faces)) + b"".join(records))


def test_upkie_has_its_published_dimensions_and_limits():
    robot = load_robot_file(find_robot_file(UPKIE_URI))
    geometry, vehicle = robot.geometry, robot.vehicle
    assert geometry.wheel_names == ("left_wheel", "right_wheel")
    assert (geometry.wheel_signs, geometry.imu_link) == ((1.0, -1.0), "imu")
    assert geometry.forward_in_root == pytest.approx([1, 0, 0])
    keys = ("wheel.radius", "wheel.separation", "motor.max_torque", "motor.no_load_speed")
    assert [vehicle[key] for key in keys] == pytest.approx([0.05, 0.3048, 1.7, 111.0])
    assert vehicle["body.mass"] + 2 * vehicle["wheel.mass"] == pytest.approx(5.34, abs=0.005)


@pytest.mark.parametrize("name", ["upkie_straight", "upkie_crouched"])
def test_the_lumped_body_agrees_with_mujocos_own_urdf_importer(name):
    geometry = load_robot_file(find_robot_file(name)).geometry
    document = ElementTree.parse(find_robot_file(UPKIE_URI)).getroot()
    for link in document.iter("link"):
        link[:] = link.findall("inertial")
    spec = mujoco.MjSpec.from_string(ElementTree.tostring(document, encoding="unicode"))
    spec.compiler.fusestatic, spec.compiler.boundinertia = False, 1e-12
    spec.body("base").add_freejoint()
    for joint_name in geometry.wheel_names:
        spec.delete(spec.joint(joint_name).parent)
    model = spec.compile()
    data = mujoco.MjData(model)
    for joint_name in geometry.joint_positions.keys() - geometry.wheel_names:
        data.joint(joint_name).qpos = geometry.joint_positions[joint_name]
    mujoco.mj_forward(model, data)

    actual = geometry.compute_body_inertia().transform(np.linalg.inv(geometry.link_poses["base"]))
    xx, yy, zz, xy, xz, yz, *_, mass = data.crb[1]  # the composite body, about its centre of mass
    assert actual.mass == pytest.approx(mass)
    assert actual.com == pytest.approx(data.subtree_com[1], abs=1e-9)
    expected_tensor = [[xx, xy, xz], [xy, yy, yz], [xz, yz, zz]]
    np.testing.assert_allclose(actual.tensor, expected_tensor, atol=1e-8)


@pytest.mark.parametrize(
    ("yaw", "names", "forward", "left_name"),
    [
        (0.0, ("a", "b"), (1, 0, 0), "a"),
        (math.pi, ("a", "b"), (1, 0, 0), "b"),
        (math.pi, ("wheel_L", "wheel_R"), (-1, 0, 0), "wheel_L"),
        (0.5 * math.pi, ("LeftWheel", "RightWheel"), (0, 1, 0), "LeftWheel"),
    ],
)
def test_forward_follows_the_wheels_names_or_else_the_root_frame(
    tmp_path, yaw, names, forward, left_name
):
    mount = format_joint("mount", "floating", "world", "body", "1 2 3", f"0 0 {yaw}")
    robot = load_robot(tmp_path, format_robot(format_link("world") + mount, format_wheels(names)))
    assert robot.geometry.forward_in_root == pytest.approx(forward, abs=1e-9)
    assert (robot.geometry.wheel_names[0], robot.geometry.wheel_signs) == (left_name, (1.0, -1.0))
    keys = ("body.mass", "body.com_height", "wheel.radius", "wheel.separation", "wheel.inertia")
    expected = (BODY_MASS, COM_HEIGHT, RADIUS, SEPARATION, 2e-4)
    assert [robot.vehicle[key] for key in keys] == pytest.approx(expected)


def test_the_lowest_pair_is_chosen_unless_the_vehicle_file_names_another(tmp_path):
    text = format_robot(wheels=format_wheels(("c", "d"), z=0.1) + format_wheels())
    assert load_robot(tmp_path, text).geometry.wheel_names == ("a", "b")
    robot = load_robot(tmp_path, FOUR_WHEELS, "urdf: {left_wheel: d, right_wheel: c}")
    assert robot.geometry.wheel_names == ("d", "c")
    assert robot.geometry.forward_in_root == pytest.approx([-1, 0, 0])


def test_a_gazebo_sensor_marks_the_imu_before_a_name_does(tmp_path):
    links = "".join(
        format_link(name) + format_joint(f"{name}_mount", "fixed", "body", name, f"0 0 {z}")
        for name, z in (("imu_link", 0.1), ("head", 0.4), ("minimum", 0.5))
    )
    assert load_robot(tmp_path, format_robot(links)).vehicle["imu_height"] == pytest.approx(0.1)
    sensor = '<gazebo reference="head"><sensor name="s" type="imu"/></gazebo>'
    robot = load_robot(tmp_path, format_robot(links + sensor), "")
    assert robot.vehicle["imu_height"] == pytest.approx(0.4)


def test_a_mimic_joint_follows_its_leader(tmp_path):
    limit = '<limit lower="-1" upper="1"/>'
    legs = format_link("thigh") + format_link("shank")
    legs += format_joint("hip", "revolute", "body", "thigh", content=limit)
    mimic = '<mimic joint="hip" multiplier="-2"/>'
    legs += format_joint("knee", "revolute", "thigh", "shank", "0 0 -0.1", content=mimic)
    text = format_robot(legs, format_wheels(z=-0.1, parent="shank"))
    vehicle = load_robot(tmp_path, text, "joints.hip.position: 0.5").vehicle
    assert vehicle["body.com_height"] == pytest.approx(COM_HEIGHT + 0.2 * math.cos(0.5))


@pytest.mark.parametrize(
    "uri", ["../mesh/t.stl", "package://bot/mesh/t.stl", "file://{}/mesh/t.stl"]
)
def test_a_tyres_mesh_is_measured_and_a_missing_visual_mesh_is_no_error(tmp_path, uri):
    (tmp_path / "package.xml").write_text("<package><name>bot</name></package>")
    (tmp_path / "urdf").mkdir()
    write_tyre_mesh(tmp_path / "mesh" / "t.stl")
    tyre = format_mesh("collision", uri.format(tmp_path))
    tyre += format_mesh("visual", "package://absent/t.dae")
    robot = load_robot(tmp_path / "urdf", format_robot(wheels=format_wheels(tyre=tyre)))
    assert robot.vehicle["wheel.radius"] == pytest.approx(0.07, abs=1e-6)
    assert robot.geometry.link_poses["body"][1, 3] == pytest.approx(-0.01, abs=1e-6)


@pytest.mark.parametrize(
    ("variable", "subdirectory"), [("AMENT_PREFIX_PATH", "share"), ("ROS_PACKAGE_PATH", "")]
)
def test_an_installed_package_is_found(tmp_path, monkeypatch, variable, subdirectory):
    (package := tmp_path / "install" / subdirectory / "bot").mkdir(parents=True)
    monkeypatch.setenv(variable, f"{tmp_path / 'absent'}:{tmp_path / 'install'}")
    assert find_package("bot", tmp_path) == package


def test_xacro_gets_arguments_and_finds_its_own_uninstalled_package(tmp_path):
    (package := tmp_path / "bot").mkdir()
    wheels = format_wheels(tyre=TYRE.replace(str(RADIUS), "${2 * $(arg half)}"))
    (package / "wheels.xacro").write_text(f"{XACRO_ROOT}{wheels}</robot>")
    text = format_robot(wheels='<xacro:include filename="$(find bot)/wheels.xacro"/>')
    text = text.replace('<robot name="test">', XACRO_ROOT)
    robot = load_robot(package, text, "urdf.arguments.half: 0.04")
    assert robot.vehicle["wheel.radius"] == pytest.approx(0.08)


def test_a_vehicle_file_supplies_what_the_urdf_lacks(tmp_path):
    text = format_robot(wheels=format_wheels(tyre="", limit=""))
    settings = "wheel.radius: 0.05\nmotor: {drive: voltage, max_torque: 0.5, no_load_speed: 30}"
    vehicle = load_robot(tmp_path, text, settings).vehicle
    keys = ("wheel.radius", "motor.drive", "motor.max_torque", "body.mass")
    assert [vehicle[key] for key in keys] == [0.05, "voltage", 0.5, BODY_MASS]


def replace_text(old, new):
    return format_robot().replace(old, new, 1)


ENTITIES = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(12))
INVALID_FILES = {
    "invalid XML: syntax error": "body: {mass: 1}",
    "root element is 'sdf'": "<sdf><model/></sdf>",
    "declares the entity 'e0'": f'<!DOCTYPE r [<!ENTITY e0 "x">{ENTITIES}]><robot name="&e12;"/>',
    "unknown encoding": '<?xml version="1.0" encoding="x"?><robot/>',
    "larger than the limit": "<robot>" + " " * MAX_FILE_BYTES,
    "<link> elements, not 0": "<robot>" + "<a>" * 100_000 + "</a>" * 100_000 + "</robot>",
    "<link> elements, not 1001": "<robot>" + "<link/>" * 1001 + "</robot>",
    "link 'body': value of <mass> must be a number, not '2,0'": replace_text('"2.0"', '"2,0"'),
    "value of <mass> = inf exceeds": replace_text('"2.0"', '"inf"'),
    "link 'body': the mass -2.0": replace_text('"2.0"', '"-2"'),
    "joint 'a': <axis> is zero": replace_text('"0 1 0"', '"0 0 0"'),
    "type 'ball' is not one of": replace_text("continuous", "ball"),
    "joint 'a' is planar": replace_text("continuous", "planar"),
    "there is no link 'bdy'": replace_text('link="body"', 'link="bdy"'),
    "two links are named 'body'": format_robot(format_link("body")),
    "one link without a parent, not .'body', 'c'": format_robot(format_link("c")),
    "form a loop": format_robot(format_link("c") + format_joint("j", "fixed", "c", "c")),
    "child of both": format_robot(format_joint("j", "fixed", "body", "a_link")),
    "found no two wheels.*urdf.left_wheel.*are: a, b": replace_text('"0 1 0"', '"1 0 0"'),
    "could be the wheels: a with b, c with d; .*urdf.left_wheel": FOUR_WHEELS,
    "radii of 'a' and 'b' differ": replace_text('radius="0.06"', 'radius="0.07"'),
    "cannot measure 'a': cannot read .*t.stl.*set wheel.radius": replace_text(
        TYRE, format_mesh("collision", "t.stl")
    ),
    "gives no effort and velocity": format_robot(wheels=format_wheels(limit="")),
    "0.2 m below the axle": replace_text("0 0 0.2", "0 0 -0.2"),
    "lumped, .*wheel.radius": format_robot().replace('radius="0.06"', 'radius="60"'),
    "xacro: unknown macro name": f"{XACRO_ROOT}<xacro:absent/></robot>",
}


@pytest.mark.parametrize("message", INVALID_FILES)
def test_an_invalid_file_is_rejected_with_its_path_and_the_cause(tmp_path, message):
    with pytest.raises(IrlControlError, match=f"robot.urdf: .*{message}"):
        load_robot(tmp_path, INVALID_FILES[message])


def test_a_xacro_file_that_does_not_terminate_is_rejected(tmp_path, monkeypatch):
    monkeypatch.setattr("irl_control.urdf.xacro_file.EXPANSION_TIMEOUT", 0.5)
    with pytest.raises(FileError, match="xacro did not finish"):
        load_robot(tmp_path, XACRO_ROOT + "${python.sum(python.range(10**18))}</robot>")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ("urdf.left_wheel: left_wheel", "must be two rotary joints.*left_knee"),
        ("urdf: {left_wheel: left_wheel, right_wheel: right_hip}", "share a horizontal axis"),
        ("urdf.imu_link: head", "'head' is not one of: base"),
        ("urdf.left_weel: a", "did you mean 'urdf.left_wheel'"),
        ("joints.left_hip.position: 45", "outside its limits, -1.26 to 1.26"),
        ("joints.hip.position: 0", "NAME is one of: left_hip"),
        ("joints.left_hip.angle: 0", "has no key 'angle'"),
        ("joints.left_wheel.stiffness: 1", "joints.left_wheel: .* is a wheel"),
        ("servo.stiffness: -1", "servo.stiffness must be within"),
        ("body.mass: 3", "the URDF defines body.mass"),
    ],
)
def test_invalid_settings_are_rejected(tmp_path, settings, message):
    (path := tmp_path / "robot.yaml").write_text(f"urdf.file: {UPKIE_URI}\n{settings}")
    with pytest.raises(ParameterError, match=f"robot.yaml: .*{message}"):
        load_robot_file(path)
