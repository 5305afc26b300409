"""Weights files round-trip exactly, and are refused if corrupt or for another controller."""

import json
import os

import numpy as np
import pytest
from support.balancing import Robot
from support.flying import Flight
from support.paths import DATA_DIRECTORY

from irl_control.analysis.load import load_run
from irl_control.analysis.replay.options import ReplayOptions
from irl_control.analysis.replay.snapshot import create_initial_controller, load_published_weights
from irl_control.control.kinds import get_controller_class
from irl_control.errors import WeightsError
from irl_control.formats.weights_file import describe_weights, read_weights, write_weights
from irl_control.plants.kinds import plant_class
from irl_control.vehicles.wheel_drives import WHEEL_DRIVES


def create_controller(kind="uav", vehicle="aerosonde", **values):
    plant = plant_class(kind)
    return get_controller_class(kind)(
        plant.get_controller_parameters(plant.load_vehicle(vehicle)) | values
    )


@pytest.fixture
def weights_path(tmp_path):
    write_weights(describe_weights(create_controller()), tmp_path / "weights.json")
    return tmp_path / "weights.json"


@pytest.mark.parametrize("profile", ["default", "paper"])
@pytest.mark.parametrize(("kind", "vehicle"), [("uav", "aerosonde"), ("wip", "upkie")])
def test_weights_round_trip_exactly(tmp_path, kind, vehicle, profile):
    source, target = (create_controller(kind, vehicle, profile=profile) for _ in range(2))
    for view in source.get_weights().values():
        view *= np.random.default_rng(0).uniform(0.99, 1.0, view.shape)
        view[view == 0.0] = 1e-3 / 3 if profile == "paper" else 0.0
    write_weights(describe_weights(source), tmp_path / "new directory" / "weights.json")
    target.load_weights(read_weights(target, tmp_path / "new directory" / "weights.json"))
    assert describe_weights(target) == describe_weights(source)


@pytest.mark.parametrize("profile", ["default", "paper"])
@pytest.mark.parametrize(("kind", "vehicle"), [("uav", "aerosonde"), ("wip", "upkie")])
def test_a_file_of_the_first_release_loads_whole(kind, vehicle, profile):
    """Release 0.1.0 wrote these files after 5 s of learning."""
    path = DATA_DIRECTORY / "weights_format_1" / f"{kind}_{profile}.json"
    plant = plant_class(kind)
    values = plant.get_controller_parameters(
        plant.load_vehicle(vehicle), plant.load_scenario(profile)
    )
    controller = get_controller_class(kind)(values | {"profile": profile})
    stored_weights = json.loads(path.read_bytes())["weights"]
    assert describe_weights(controller)["weights"] != stored_weights
    controller.load_weights(read_weights(controller, path))
    loaded_weights = describe_weights(controller)["weights"]
    for name, values in stored_weights.items():  # a migration may append elements
        stored = np.ravel(values).tolist()
        loaded = loaded_weights["uncertainty" if name == "doubt" else name]
        assert np.ravel(loaded)[: len(stored)].tolist() == stored


def test_the_balancers_weights_of_format_1_are_migrated_and_balance_without_learning():
    path = DATA_DIRECTORY / "weights_format_1" / "wip_default.json"
    warm_started, cold_started = (Robot({"learning.enabled": False}) for _ in range(2))
    warm_started.controller.load_weights(read_weights(warm_started.controller, path))
    weights = warm_started.controller.get_weights()
    assert weights["back_emf"] == weights["mode_compliance"] == 0.0
    logs = [robot.run(20.0) for robot in (warm_started, cold_started)]
    learning_robot = Robot({})
    learning_robot.run(20.0)
    assert warm_started.position_rms < 1.25 * learning_robot.position_rms < 0.04
    assert logs[0]["tilt"][-400:].std() < 0.5 * logs[1]["tilt"][-400:].std()


def test_the_balancers_weights_of_format_2_load_whole():
    """These were learned in 20 s on the Balboa, and have back-EMF."""
    path = DATA_DIRECTORY / "weights_format_2/wip_default.json"
    controller = Robot({}, vehicle="balboa").controller
    controller.load_weights(read_weights(controller, path))
    assert describe_weights(controller)["weights"] == json.loads(path.read_bytes())["weights"]
    assert controller.get_weights()["back_emf"] > 0.5


def test_the_aircrafts_weights_of_format_2_load_whole():
    """These were learned in 20 s of `--scenario realistic`, and have notches."""
    path, controller = DATA_DIRECTORY / "weights_format_2/uav_default.json", Flight({}).controller
    controller.load_weights(read_weights(controller, path))
    assert describe_weights(controller)["weights"] == json.loads(path.read_bytes())["weights"]
    assert controller.get_weights()["modes"].any()


def test_the_aircrafts_weights_of_format_1_are_migrated_and_fly_without_learning():
    path = DATA_DIRECTORY / "weights_format_1" / "uav_default.json"
    warm_started, cold_started = (Flight({"learning.enabled": False}) for _ in range(2))
    warm_started.controller.load_weights(read_weights(warm_started.controller, path))
    weights = warm_started.controller.get_weights()
    assert weights["servo"][2] == weights["delay_deviation"] == weights["attitude_lag"] == 0.0
    assert not weights["modes"].any() and 25.0 < weights["bandwidth"][0] < 60.0
    for flight in (warm_started, cold_started):
        flight.run(12.0)  # the first cycle's error is that of the start from the trim attitude
    assert warm_started.measure_rms_error() < 0.3 * cold_started.measure_rms_error()


def test_published_weights_of_format_1_are_migrated():
    run = load_run(DATA_DIRECTORY / "uav_format_1")
    controller = create_initial_controller(run, ReplayOptions(), [])
    load_published_weights(controller, run)
    assert controller.get_weights()["servo"][1] == run.weights["servo[1]"][-1]
    assert controller.get_weights()["derivatives"][1, 4] == run.weights["derivatives[1,4]"][-1]


@pytest.mark.parametrize(
    ("controller_arguments", "reason"),
    [
        ({"vehicle": "ultra_stick"}, r"made for airframe\."),
        ({"profile": "paper"}, "made for profile = default"),
        ({"kind": "wip", "vehicle": "upkie"}, "made for kind = uav"),
    ],
)
def test_weights_for_another_controller_are_refused_by_parameter_name(
    weights_path, controller_arguments, reason
):
    with pytest.raises(WeightsError, match=f"weights.json: {reason}"):
        read_weights(create_controller(**controller_arguments), weights_path)


def create_balancer(drive, **values):
    robot = {"robot.wheel_radius": 0.05, "robot.wheel_separation": 0.3048, "robot.drive": drive}
    limit = {"robot.max_torque": 1.7} if drive == "torque" else {}
    return get_controller_class("wip")(robot | limit | values)


@pytest.mark.parametrize("saved_drive", WHEEL_DRIVES)
def test_weights_fit_only_the_drive_that_learned_them(tmp_path, saved_drive):
    content, path = describe_weights(create_balancer(saved_drive)), tmp_path / "weights.json"
    write_weights(content, path)
    assert read_weights(create_balancer(saved_drive), path) == content["weights"]
    for drive in WHEEL_DRIVES.keys() - {saved_drive}:
        with pytest.raises(WeightsError, match=f"made for robot.drive = {saved_drive}"):
            read_weights(create_balancer(drive), path)


def test_only_the_limit_of_the_drive_in_use_must_match(tmp_path):
    content, path = describe_weights(create_balancer("voltage")), tmp_path / "weights.json"
    write_weights(content, path)
    assert read_weights(create_balancer("voltage", **{"robot.max_torque": 3.0}), path)
    with pytest.raises(WeightsError, match="made for robot.max_voltage = 1.0"):
        read_weights(create_balancer("voltage", **{"robot.max_voltage": 0.5}), path)


def test_a_file_without_a_drive_was_made_for_the_torque_drive():
    with pytest.raises(WeightsError, match="made for robot.drive = torque, but here it is voltage"):
        read_weights(
            create_balancer("voltage"), DATA_DIRECTORY / "weights_format_1/wip_default.json"
        )


def test_another_shape_is_refused(weights_path):
    content = describe_weights(create_controller())
    content["weights"] = {name: [value, value] for name, value in content["weights"].items()}
    write_weights(content, weights_path)
    with pytest.raises(WeightsError, match="shape"):
        read_weights(create_controller(), weights_path)


@pytest.mark.parametrize(
    ("corrupt_text", "reason"),
    [
        (lambda text: text[: len(text) // 2], "damaged"),
        (lambda text: text.replace("0.0", "0.5"), "checksum"),
        (lambda text: "[]", "not a weights file"),
        (lambda text: json.dumps(json.loads(text) | {"version": 99}), "newer"),
    ],
)
def test_a_damaged_file_is_refused(weights_path, corrupt_text, reason):
    weights_path.write_text(corrupt_text(weights_path.read_text()))
    with pytest.raises(WeightsError, match=reason):
        read_weights(create_controller(), weights_path)


def test_a_failed_save_keeps_the_old_file(weights_path):
    original_content = weights_path.read_bytes()
    with pytest.raises(TypeError):
        write_weights({"weights": object()}, weights_path)
    assert weights_path.read_bytes() == original_content and list(
        weights_path.parent.iterdir()
    ) == [weights_path]


def test_a_save_replaces_a_symbolic_link_and_keeps_its_target(weights_path):
    original_content, link = weights_path.read_bytes(), weights_path.with_name("link.json")
    link.symlink_to(weights_path)
    write_weights({"weights": {}}, link)
    assert not link.is_symlink() and weights_path.read_bytes() == original_content


def test_a_save_writes_into_a_pipe(tmp_path):
    os.mkfifo(path := tmp_path / "pipe")
    with open(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb") as pipe:
        write_weights({"weights": {}}, path)
        assert path.is_fifo() and json.loads(pipe.read())["weights"] == {}


def test_an_unwritable_path_raises_a_weights_error(weights_path):
    with pytest.raises(WeightsError, match="cannot write .*weights.json/nested.json"):
        write_weights({"weights": {}}, weights_path / "nested.json")
