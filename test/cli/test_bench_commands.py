"""`irl-control bench` and `irl-control tune`, as a user calls them."""

import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from support.paths import ROOT

from irl_control.bench import endurance, random_study, session
from irl_control.bench.aircraft.realistic.suite import SUITE
from irl_control.bench.balancer import suites
from irl_control.bench.tuning import class_tuner, tuner
from irl_control.bench.tuning.baselines import find_shipped_gain_files, read_gains
from irl_control.cli.main import main
from irl_control.configuration.parameter_file import matches_node, read_parameter_file
from irl_control.launching.node_parameters import resolve_controller

QUICK_OPTIONS = ("--quick", "--design-seeds", "--jobs", "1")


class ControllerReturningNone:
    def __init__(self, values):
        pass

    def step(self, measurement, reference, dt):
        return None


class ControllerWithExtraArgument(ControllerReturningNone):
    def __init__(self, values, gains):
        pass


@pytest.fixture(autouse=True)
def empty_working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("sys.path", list(sys.path))


def run_command(capfd, *arguments):
    """Run a command that must succeed, and return its JSON result and its text output."""
    assert main([*arguments, "--json"]) == 0
    output = capfd.readouterr()
    return json.loads(output.out, parse_constant=pytest.fail), output.err


def run_quick_bench(capfd, kind, vehicle, *options):
    return run_command(capfd, "bench", kind, *QUICK_OPTIONS, "--vehicle", vehicle, *options)


def create_robot_file(name="robot.yaml"):
    shutil.copy(ROOT / "config/vehicles/wip/upkie.yaml", name)
    return name


def test_bench_outputs_tables_plots_and_every_run(capfd):
    result, text = run_quick_bench(capfd, "uav", "aerosonde", "--ablations")
    output_directory = Path(result["out"])
    file_names = {path.name for path in output_directory.iterdir()}
    assert file_names == {"suites.png", "fault_aerosonde.png", "results.json"}
    assert len(result["targets"]) == 12
    assert all(target["name"] in text for target in result["targets"])
    rows = json.loads((output_directory / "results.json").read_text())["runs"]["suites"]
    assert sum(entry["runs"] for entry in result["figures"]) == len(rows)
    unaffected = ("irl", "no notches")  # these suites have no mode or vibration
    ratios = [row["error"] for row in result["ablations"] if row["contender"] not in unaffected]
    assert len(ratios) > 2 and 1.0 not in ratios


def test_the_realistic_suite_runs_alone_with_its_ablations(capfd, monkeypatch):
    monkeypatch.setitem(SUITE.draw_counts, "quick", 6)
    monkeypatch.setattr(random_study, "ABLATION_DRAW_COUNT", 2)
    options = ("--suite", "realistic", "--ablations", "--out", "out")
    result, text = run_command(capfd, "bench", "uav", *QUICK_OPTIONS, *options)
    assert len(result["targets"]) == 4 and all(item["name"] in text for item in result["targets"])
    rows_by_part = json.loads(Path("out/results.json").read_text())["runs"]
    assert set(rows_by_part) == {"realistic", "realistic_ablations"}
    assert {row["seed"] for row in rows_by_part["realistic_ablations"]} == {0, 1}
    totals = [(entry["contender"], entry["runs"]) for entry in result["classes"][-2:]]
    assert totals == [("irl", 6), ("pid", 6)]
    assert len(result["ablations"]) > 2


def test_without_a_vehicle_the_realistic_suite_runs_once(capfd, monkeypatch):
    monkeypatch.setitem(SUITE.draw_counts, "quick", 3)
    monkeypatch.setattr(session, "list_shipped_vehicles", lambda kind: ["aerosonde"])
    result, text = run_command(capfd, "bench", "uav", *QUICK_OPTIONS, "--set", "controller=pid")
    targets = {target["name"]: target["values"] for target in result["targets"]}
    assert targets["Realistic: error / PID"] == {"all": 1.0}
    assert targets["Unknown installation: error / PID"]["aerosonde"] == 1.0
    assert result["classes"][-1]["runs"] == 3 and "by class" in text


def test_tune_writes_the_gains_of_each_class_for_bench(capfd, monkeypatch):
    for name in ("GENERATION", "TUNING", "VALIDATION", "SCREENING"):
        monkeypatch.setattr(class_tuner, f"{name}_DRAW_COUNT", 1)
    monkeypatch.setattr(tuner, "POPULATION_SIZE", 4)
    monkeypatch.setitem(SUITE.draw_counts, "quick", 2)
    options = ("uav", "--suite", "realistic", "--jobs", "1")
    result, _ = run_command(capfd, "tune", *options, "--generations", "1")
    for name in SUITE.class_names:
        assert result[name]["cost"] <= result[name]["start_cost"]
        assert read_gains("uav", Path(f"realistic_baselines/{name}.yaml")) == result[name]["gains"]
    options += ("--quick", "--design-seeds")
    own_result, _ = run_command(capfd, "bench", *options, "--baselines", "realistic_baselines")
    shipped_result, _ = run_command(capfd, "bench", *options, "--out", "shipped")
    assert own_result["classes"][-1]["error"] != shipped_result["classes"][-1]["error"]


def test_a_user_class_in_the_working_directory_runs_in_worker_processes(capfd):
    shutil.copy(ROOT / "examples/own_controller.py", ".")
    result, _ = run_command(
        capfd,
        *("bench", "wip", "--quick", "--design-seeds", "--jobs", "2", "--vehicle", "upkie"),
        *("--controller", "own_controller:Leaner", "--set", "stiffness=6"),
    )
    mixed = {entry["contender"]: entry for entry in result["figures"] if entry["suite"] == "mixed"}
    assert result["judged"] == "Leaner" and set(mixed) == {"Leaner", "sorcmac", "pid", "lqr"}
    assert mixed["Leaner"]["lost"] <= 3 and mixed["Leaner"]["error"] > mixed["pid"]["error"]
    assert not result["met"]


def test_the_tuned_pid_has_a_ratio_of_one_to_itself(capfd):
    result, _ = run_quick_bench(capfd, "wip", "hobby", "--set", "controller=pid")
    pid_targets = [target for target in result["targets"] if target["name"].endswith("/ PID")]
    assert [target["values"]["hobby"] for target in pid_targets] == [1.0] * 4


def test_a_user_vehicle_is_tuned_first_even_with_a_shipped_file_name(capfd, monkeypatch):
    monkeypatch.setattr(session, "QUICK_GENERATION_COUNT", 1)
    robot = create_robot_file("upkie.yaml")
    result, text = run_quick_bench(capfd, "wip", robot, "--out", "first")
    assert "has no tuned pid or lqr" in text and "may be weak" in result["baselines"][robot]
    # The first run's output is this run's input, in the same directory.
    options = ("--baselines", "first/upkie_baselines.yaml", "--out", "first")
    second_result, text = run_quick_bench(capfd, "wip", robot, *options)
    assert "has no tuned" not in text and second_result["figures"] == result["figures"]


def test_tune_lowers_the_cost_and_writes_a_file_that_the_node_accepts(capfd, monkeypatch):
    monkeypatch.setattr(
        "irl_control.bench.tuning.baselines.find_shipped_gain_files", lambda kind, backend: {}
    )
    options = ("--vehicle", create_robot_file(), "--controller", "pid", "--generations", "6")
    result, _ = run_command(capfd, "tune", "wip", *options, "--jobs", "1")
    assert result["pid"]["cost"] < result["pid"]["start_cost"] - 1.0
    ((pattern, gains),) = read_parameter_file(Path("robot_baselines.yaml")).items()
    assert matches_node(pattern, "/", "balance_controller") and gains == result["pid"]["gains"]
    assert resolve_controller("wip", gains).items() >= gains.items()


@pytest.mark.parametrize(
    "text",
    [
        "pid: {tilt_p: 3.0}",
        "ros__parameters: {pid.tilt_p: 3.0}",
        "/robot/balance_controller: {ros__parameters: {pid.tilt_p: 3.0, learning.rate: 2.0}}",
    ],
)
def test_gains_are_read_with_or_without_a_node_section(text):
    Path("gains.yaml").write_text(text)
    assert read_gains("wip", Path("gains.yaml")) == {"pid.tilt_p": 3.0}


@pytest.mark.parametrize(("kind", "vehicle"), [("uav", "ultra_stick"), ("wip", "big")])
def test_the_nodes_use_the_gains_that_are_benchmarked(kind, vehicle):
    gains = read_gains(kind, find_shipped_gain_files(kind)[vehicle])
    assert resolve_controller(kind, {"vehicle": vehicle}).items() >= gains.items()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("bench wip --vehicle nothing.yaml", "neither a file nor one of: balboa, big"),
        ("bench wip --set learning.rat=2", "did you mean 'learning.rate'"),
        ("bench wip --set pid.tilt_p=2", "--baselines"),
        ("bench wip --controller nowhere:Mine", "cannot import"),
        ("bench wip --controller math:pi", "not a class"),
        (
            f"bench wip --quick --design-seeds --controller {__name__}:ControllerReturningNone",
            "(left, right), not None",
        ),
        (
            f"bench wip --controller {__name__}:ControllerWithExtraArgument",
            "__init__(self, values)",
        ),
        ("bench wip --baselines existing/user.yaml", "holds no pid.* or lqr.* gains"),
        ("bench wip --out existing", "not empty"),
        ("bench wip --suite realistic --baselines existing", "tunes its baseline for each draw"),
        ("tune wip --suite realistic", "tunes its baseline for each draw"),
        ("bench uav --suite calm", "only realistic"),
        ("bench uav --suite realistic --vehicle aerosonde", "omit --vehicle"),
        ("bench uav --suite realistic --endurance", "--endurance and --gazebo"),
        ("bench uav --suite realistic --baselines existing", "short_rigid_slow.yaml"),
        ("tune uav --suite realistic --vehicle aerosonde", "omit --vehicle"),
        ("tune uav --suite realistic --controller indi", "the baseline of realistic is pid"),
        ("tune uav --suite realistic --out existing/user.yaml", "cannot use the directory"),
        ("tune wip", "give --vehicle"),
        ("tune wip --vehicle upkie --controller indi", "pid and lqr"),
        ("tune wip --vehicle upkie --out existing/user.yaml", "exists"),
        ("tune wip --vehicle upkie --out absent/gains.yaml", "cannot write"),
    ],
)
def test_an_invalid_argument_is_reported_and_no_file_changes(arguments, message, capfd):
    Path("existing").mkdir()
    Path("existing/user.yaml").write_text("key: 1")
    assert main(arguments.split()) == 2
    assert message in capfd.readouterr().err
    assert Path("existing/user.yaml").read_text() == "key: 1"
    assert os.listdir() == ["existing"]


def test_endurance_adds_its_targets_and_plot(capfd, monkeypatch):
    monkeypatch.setattr(endurance, "DURATION", 480.0)
    result, _ = run_quick_bench(capfd, "wip", "upkie", "--endurance", "--out", "out")
    targets = [target for target in result["targets"] if target["name"].startswith("Two hours")]
    assert len(targets) == 4 and all(target["met"] for target in targets)
    assert Path("out/endurance.png").is_file()


@pytest.mark.gazebo
def test_the_gazebo_sample_scores_like_the_built_in_plant(capfd, monkeypatch):
    monkeypatch.setitem(suites._CASE_COUNTS, "gazebo", (1, 0, 0))
    result, text = run_quick_bench(capfd, "wip", "upkie", "--gazebo")
    position_ranking = result["gazebo"][0]
    gazebo_errors, builtin_errors = (
        [entry["average"] for entry in position_ranking[backend]]
        for backend in ("gazebo", "builtin")
    )
    assert position_ranking["same"] and "Same ranking" in text
    assert gazebo_errors != builtin_errors
    assert gazebo_errors == pytest.approx(builtin_errors, rel=0.2)


@pytest.mark.parametrize(
    ("send_signal", "signal_number"), [(os.killpg, signal.SIGINT), (os.kill, signal.SIGTERM)]
)
def test_a_signal_terminates_the_command_and_its_workers(send_signal, signal_number):
    command = [sys.executable, "-m", "irl_control", "bench", "wip", "--design-seeds", "--jobs", "2"]
    command += ["--vehicle", "upkie"]
    with subprocess.Popen(
        command,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        assert any(line.startswith("Baselines") for line in process.stderr)
        send_signal(process.pid, signal_number)
        # The pipe closes only once the workers, which inherit it, have exited too.
        _, remaining_stderr = process.communicate(timeout=120)
    assert process.returncode == 130 and "Traceback" not in remaining_stderr and not os.listdir()
