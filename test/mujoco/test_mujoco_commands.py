"""`sim`, `bench` and `tune` with `--backend mujoco`."""

import json
import subprocess
import sys

import pytest
from support.urdf_models import RADIUS, write_robot

from irl_control.bench.case import ControllerConfig, Vehicle
from irl_control.bench.mujoco import suites
from irl_control.bench.tuning.baselines import find_shipped_gain_files, read_gains
from irl_control.cli.main import main
from irl_control.errors import IrlControlError
from irl_control.launching.node_parameters import resolve_controller, resolve_simulator
from irl_control.launching.plan import create_plan
from irl_control.launching.vehicle_parameters import read_shipped_gains


@pytest.fixture(autouse=True)
def empty_working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def resolve_nodes(**arguments):
    nodes = create_plan("wip", {"backend": "mujoco", **arguments}).nodes
    controller_values = resolve_controller("wip", nodes["balance_controller"])
    return resolve_simulator(nodes["simulator"]), controller_values


def run_command(capfd, command, *arguments):
    assert main([command, "wip", "--backend", "mujoco", "--jobs", "1", "--json", *arguments]) == 0
    return json.loads(capfd.readouterr().out)


def test_a_shipped_vehicle_is_the_default_and_keeps_its_gains():
    simulator, controller = resolve_nodes()
    gains = read_shipped_gains("wip", "upkie")
    assert simulator["vehicle"] == "upkie"
    assert gains and {name: controller[name] for name in gains} == gains


def test_the_controller_gets_the_values_of_a_users_urdf(tmp_path):
    controller = resolve_nodes(vehicle=str(write_robot(tmp_path, settings="motor.drive: voltage")))[
        1
    ]
    assert controller["robot.wheel_radius"] == pytest.approx(RADIUS)
    assert (controller["robot.max_torque"], controller["robot.drive"]) == (1.5, "voltage")


@pytest.mark.parametrize(
    ("kind", "arguments", "cause"),
    [
        ("wip", {"vehicle": "absent.urdf"}, "neither a URDF, .* upkie_crouched"),
        ("wip", {"vehicle": "package://absent/a.urdf"}, "the package 'absent' is neither"),
        ("wip", {"world": "rough"}, "needs the gazebo backend"),
        ("wip", {"vehicle": "robot.urdf", "backend": "gazebo"}, "only the mujoco backend"),
        ("wip", {"vehicle": "robot.yaml", "backend": "builtin"}, "only the mujoco backend"),
        ("uav", {}, "backend must be one of"),
    ],
)
def test_invalid_input_is_refused_before_a_node_starts(tmp_path, kind, arguments, cause):
    write_robot(tmp_path, settings="")
    with pytest.raises(IrlControlError, match=cause):
        create_plan(kind, {"backend": "mujoco", **arguments})


def test_a_missing_mujoco_package_is_reported_with_the_remedy():
    script = (
        "import sys; sys.modules['mujoco'] = None; from irl_control.cli.main import main; "
        "sys.exit(main(['sim', 'wip', '--backend', 'mujoco']))"
    )
    process = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert process.returncode and "its 'mujoco' extra" in process.stderr
    assert "Traceback" not in process.stderr


@pytest.mark.parametrize("law", ["pid", "lqr"])
@pytest.mark.parametrize("name", suites.DEFAULT_MODELS)
def test_the_shipped_baselines_complete_a_case(name, law):
    gains = read_gains("wip", find_shipped_gain_files("wip", "mujoco")[name])
    case = suites.create_cases(Vehicle.load("wip", name, "mujoco"), 0, "quick")[2]
    score = case.compute_score(case, ControllerConfig(law, {"controller": law} | gains))
    assert not score["lost"] and score["error"] < 50.0


def test_bench_runs_a_shipped_urdf_against_its_baselines(capfd, monkeypatch, tmp_path):
    monkeypatch.setitem(suites.CASE_COUNTS, "quick", {"mixed": 1, "push": 1})
    monkeypatch.setattr("irl_control.bench.balancer.score.BISECTION_STEP_COUNT", 1)
    options = ("--quick", "--design-seeds", "--set", "controller=lqr", "--out", "out")
    result = run_command(capfd, "bench", "--vehicle", "upkie_rigid", *options)
    assert (result["backend"], result["baselines"]) == ("mujoco", {"upkie_rigid": "shipped tuning"})
    errors = {x["contender"]: x["error"] for x in result["figures"] if x["suite"] == "mixed"}
    assert errors[result["judged"]] == errors["lqr"] != errors["pid"]
    assert (tmp_path / "out" / "fault_upkie_rigid.png").is_file()


def test_tune_writes_gains_for_a_users_urdf(capfd, monkeypatch, tmp_path):
    monkeypatch.setattr("irl_control.bench.tuning.tuner.POPULATION_SIZE", 3)
    monkeypatch.setattr("irl_control.bench.mujoco.tuning.CASES_PER_BATCH", 1)
    options = ("--controller", "pid", "--generations", "1", "--refine")
    result = run_command(capfd, "tune", "--vehicle", str(write_robot(tmp_path)), *options)
    assert result["pid"]["cost"] <= result["pid"]["start_cost"]
    assert read_gains("wip", tmp_path / "robot_baselines.yaml") == result["pid"]["gains"]


@pytest.mark.ros
def test_a_recorded_run_of_a_urdf_reruns_on_that_model(graph, tmp_path, capfd):
    from support.graph import TIMEOUT

    bag = str(tmp_path / "bag")
    options = ("--controller", "lqr", "--duration", 1, "--real-time-factor", 0, "--bag", bag)
    process = graph.start_sim("wip", "--backend", "mujoco", "--vehicle", "upkie_straight", *options)
    summary = json.loads(process.communicate(timeout=TIMEOUT)[0])
    assert (summary["backend"], summary["lost"], summary["duration_s"]) == ("mujoco", False, 1.0)

    capfd.readouterr()
    assert main(["replay", bag, "--closed-loop", "--json"]) == 0
    output = capfd.readouterr()
    assert "on the mujoco plant" in output.err
    assert json.loads(output.out)["position_rms_m"] == pytest.approx(summary["position_rms_m"])
