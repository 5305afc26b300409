"""The benchmark on JSBSim models: its task, its shipped PID, and `bench` and `tune`."""

import json
import math

import numpy as np
import pytest
from support.jsbsim_models import write_glider

from irl_control.bench.aircraft.score import compute_reference
from irl_control.bench.aircraft.tuning import MAX_ACTIVITY, compute_tuning_cost
from irl_control.bench.case import ControllerConfig, Vehicle
from irl_control.bench.jsbsim import suites
from irl_control.bench.jsbsim.task import MAX_SERVO_FRACTION, compute_step_scales
from irl_control.bench.jsbsim.tuning import create_tuning_cases
from irl_control.bench.tuning.baselines import find_shipped_gain_files, read_gains
from irl_control.cli.main import main
from irl_control.plants.aircraft.plant import AircraftPlant
from irl_control.plants.aircraft.tables import CONDITIONS


@pytest.fixture(autouse=True)
def empty_working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run_command(capfd, command, *arguments):
    assert main([command, "uav", "--backend", "jsbsim", "--jobs", "1", "--json", *arguments]) == 0
    return json.loads(capfd.readouterr().out)


@pytest.mark.parametrize("name", ["aerosonde", "aerosonde_2012", "ultra_stick"])
def test_the_rule_leaves_a_small_aircrafts_task_unchanged(name):
    assert compute_step_scales(AircraftPlant.load_vehicle(name), (0.0, -0.12)) == (1.0, 1.0)


def test_the_scaled_roll_step_needs_the_stated_fraction_of_the_travel(tmp_path):
    vehicle = Vehicle.load("uav", str(write_glider(tmp_path)), "jsbsim").values
    scale, rate = compute_step_scales(vehicle, (0.0, 0.0))[0], 1000.0
    roll = compute_reference(np.repeat([0.0, math.radians(60.0) * scale], 3000), rate)
    roll_rate = np.gradient(roll) * rate
    airspeed, span = vehicle["cruise_airspeed"], vehicle["span"]
    moment = 0.5 * vehicle["air_density"] * airspeed**2 * vehicle["wing_area"] * span
    coefficient = vehicle["inertia"][0] * np.gradient(roll_rate) * rate / moment
    aileron = (coefficient + 0.5 * roll_rate * span / (2.0 * airspeed)) / 0.2
    command = aileron + CONDITIONS["servo.lag"].default * np.gradient(aileron) * rate
    assert 0.95 < command.max() / (MAX_SERVO_FRACTION * 0.25) <= 1.0


@pytest.mark.parametrize("name", suites.DEFAULT_MODELS)
def test_the_shipped_pid_tracks_with_its_margins(name):
    gains = read_gains("uav", find_shipped_gain_files("uav", "jsbsim")[name])
    config = ControllerConfig("pid", {"controller": "pid"} | gains)
    cases = create_tuning_cases(Vehicle.load("uav", name, "jsbsim"), seed=0)
    scores = [case.compute_score(case, config) for case in cases]
    assert scores[0]["activity"] < 1.1 * MAX_ACTIVITY
    assert compute_tuning_cost(scores) < math.log(0.3)


def test_bench_compares_the_law_with_the_shipped_pid(capfd, monkeypatch):
    monkeypatch.setitem(suites.SEED_COUNTS, "quick", 1)
    result = run_command(capfd, "bench", "--vehicle", "c172p", "--quick", "--design-seeds")
    assert (result["backend"], result["baselines"]) == ("jsbsim", {"c172p": "shipped tuning"})
    errors = {row["contender"]: row["error"] for row in result["figures"]}
    assert list(errors) == ["irl", "pid"]
    assert result["targets"][0]["values"]["c172p"] == pytest.approx(errors["irl"] / errors["pid"])


def test_tune_writes_gains_for_a_users_model(capfd, tmp_path):
    path = str(write_glider(tmp_path))
    result = run_command(capfd, "tune", "--vehicle", path, "--generations", "1", "--refine")
    assert result["pid"]["cost"] <= result["pid"]["start_cost"]
    assert read_gains("uav", tmp_path / "glider_baselines.yaml") == result["pid"]["gains"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("bench uav --backend jsbsim --vehicle aerosonde", "neither a JSBSim aircraft's"),
        ("bench uav --backend jsbsim --endurance", "omit --ablations, --endurance and --gazebo"),
        ("bench uav --backend jsbsim --suite realistic", "only on the builtin backend"),
        ("bench wip --backend jsbsim", "--backend must be builtin or mujoco for wip"),
        ("tune uav --backend gazebo", "--backend must be builtin or jsbsim for uav"),
        ("tune uav --backend jsbsim", "one of SGS, J3Cub"),
        ("tune uav --backend jsbsim --vehicle SGS --controller indi", "are pid"),
    ],
)
def test_invalid_options_are_refused(arguments, cause, capfd):
    assert main(arguments.split()) != 0
    assert cause in capfd.readouterr().err
