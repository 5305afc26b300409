"""The balancer's realistic suite: its draws, its baseline, the cache of gains, and its figures."""

import json
import math
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from irl_control.bench import random_study
from irl_control.bench.balancer.realistic import gain_cache, targets, tuning
from irl_control.bench.balancer.realistic.baseline_loop import run_state_feedback
from irl_control.bench.balancer.realistic.draw import sample_realistic_case
from irl_control.bench.balancer.realistic.effects import EFFECT_NAMES, MASS_CLASSES, list_effects
from irl_control.bench.balancer.realistic.initial_gains import create_initial_gains
from irl_control.bench.balancer.realistic.score import score_baseline
from irl_control.bench.balancer.realistic.suite import SUITE
from irl_control.bench.balancer.score import compute_tracking_metrics
from irl_control.bench.case import ControllerConfig
from irl_control.bench.reporting.results import summarize_classes
from irl_control.bench.runs import Runs
from irl_control.cli.main import main
from irl_control.control.balance.controller import BalanceController
from irl_control.plants.balancer.plant import BalancerPlant


@pytest.fixture(scope="module")
def cases():
    return [sample_realistic_case(seed) for seed in range(400)]


@pytest.fixture
def cache_directory(tmp_path, monkeypatch):
    monkeypatch.setattr(gain_cache, "get_cache_directory", lambda: tmp_path / "cache")
    return tmp_path / "cache"


@pytest.fixture
def tuned_seeds(monkeypatch, cache_directory):
    """Shorten the search, and return the list to which each tuning appends its draw's seed."""
    monkeypatch.setattr(tuning, "GENERATION_COUNT", 1)
    monkeypatch.setattr(tuning, "_FINALIST_GENERATIONS", (-1,))
    seeds, tune_gains = [], tuning.tune_gains
    monkeypatch.setattr(
        tuning, "tune_gains", lambda case: seeds.append(case.seed) or tune_gains(case)
    )
    return seeds


def find_case(cases, effect):
    return next(case for case in cases if effect in list_effects(case))


def test_the_draws_are_reproducible_and_span_the_stated_robots(cases):
    assert sample_realistic_case(7) == cases[7] != cases[8]
    robots = [case.vehicle.values for case in cases]
    masses = np.array([robot["body.mass"] + 2 * robot["wheel.mass"] for robot in robots])
    heights = np.array([robot["body.com_height"] for robot in robots])
    assert 0.15 <= masses.min() < 0.17 and 55 < masses.max() <= 60
    assert np.median(masses) == pytest.approx(math.sqrt(0.15 * 60), rel=0.35)
    assert 0.015 <= heights.min() < 0.017 and 0.8 < heights.max() <= 1
    assert 0.6 < np.corrcoef(np.log(masses), np.log(heights))[0, 1] < 0.9


def test_each_effect_and_mass_class_has_draws(cases):
    counts = Counter(name for case in cases for name in (case.vehicle.name, *list_effects(case)))
    assert counts.keys() == {*MASS_CLASSES, *EFFECT_NAMES} and min(counts.values()) > 20
    assert sum(counts[name] for name in EFFECT_NAMES[:5]) == len(cases)  # one drive each


def test_the_controller_gets_only_its_numbers_and_a_declared_drive(cases):
    numbers = {"robot.wheel_radius", "robot.wheel_separation", "robot.max_torque"}
    for case in cases[:100]:
        parameters = BalancerPlant.get_controller_parameters(case.vehicle.values, case.scenario)
        assert parameters.keys() - numbers <= {"robot.drive", "robot.max_wheel_speed"}
        believes_in_torque = bool({"torque", "undeclared voltage"} & set(list_effects(case)))
        assert ("robot.drive" not in parameters) == believes_in_torque
        assert BalanceController.PARAMETERS.validate(parameters) == parameters
        assert not case.parameter_overrides


def test_a_tuning_case_differs_from_the_scored_one_only_in_noise_and_start_tilt(cases):
    case = cases[3]
    tuning_cases = [tuning.create_tuning_case(case, index) for index in range(4)]
    tilts = [item.scenario.conditions["start_tilt_deg"] for item in (case, *tuning_cases)]
    assert len(set(tilts)) == len({item.seed for item in (case, *tuning_cases)}) == 5
    assert np.sign(tilts[1:]).tolist() == [1, -1, 1, -1]
    scenario = tuning_cases[0].scenario.with_conditions({"start_tilt_deg": tilts[0]})
    assert replace(tuning_cases[0], seed=case.seed, scenario=scenario) == case


@pytest.mark.parametrize("effect", ["crouch", "lifted", "kickstand"])
def test_gains_that_run_together_give_the_logs_of_separate_runs(cases, effect):
    case = find_case(cases, effect)
    gains = create_initial_gains(case)[[0, 5, 9]]
    gains[0, :2] *= 1e-3  # the first robot, whose record the events read, is lost
    runs = run_state_feedback(case, gains)
    assert runs[0][1] and not runs[2][1]
    for row, (log, is_lost) in zip(gains, runs):
        ((expected_log, expected_loss),) = run_state_feedback(case, row[None])
        assert is_lost == expected_loss and (log == expected_log).all()


def test_an_lqr_design_alone_balances_most_draws(cases):
    best_costs = [
        tuning.compute_costs(case, create_initial_gains(case), 0).min() for case in cases[:25]
    ]
    assert sum(cost < tuning.LOSS_COST for cost in best_costs) >= 23


def test_tuning_improves_on_the_best_lqr_in_the_scored_run(cases):
    case = cases[1]
    gains = np.vstack([tuning.tune_gains(case), create_initial_gains(case)])
    tuned_cost, *lqr_costs = (
        tuning.compute_run_cost(case, *run) for run in run_state_feedback(case, gains)
    )
    assert tuned_cost < min(lqr_costs) - 0.1


def test_the_cost_ranks_survival_first_and_penalises_a_final_oscillation(cases):
    case = cases[1]
    log, _ = run_state_feedback(case, create_initial_gains(case))[7]
    oscillating_log, distant_log = log.copy(), log.copy()
    oscillating_log["tilt_rate"][-50:] += 0.5
    distant_log["position"] += 100
    costs = [tuning.compute_run_cost(case, item, False) for item in (log, oscillating_log)]
    costs.append(tuning.compute_run_cost(case, distant_log, False))
    costs += [tuning.compute_run_cost(case, item, True) for item in (log, log[:100])]
    assert (np.diff(costs) > 0).all()


@pytest.mark.parametrize("effect", ["torque", "voltage", "undeclared voltage", "stepper"])
def test_the_activity_is_in_full_torques_per_second_for_every_drive(cases, effect):
    case = find_case(cases, effect)
    log, _ = run_state_feedback(case, create_initial_gains(case))[7]
    torques = np.outer(np.arange(len(log)) % 2, [0.1, 0.1])
    max_torque = case.vehicle.values["motor.max_torque"]
    if effect == "stepper":
        log["mean_torques"] = max_torque * torques
    else:
        log["command"] = torques * (1 if effect == "voltage" else max_torque)
    assert compute_tracking_metrics(case, log)["activity"] == pytest.approx(0.1 * case.rate)


def test_cached_gains_are_reused_unless_they_are_corrupt_or_stale(cases, tuned_seeds):
    case = cases[1]
    score, path = score_baseline(case), gain_cache.get_cache_path(case)
    assert score_baseline(case) == score and tuned_seeds == [1]
    entry = json.loads(path.read_text())
    stale_entries = [entry | {"cost": entry["cost"] + 1e-9}, entry | {"gains": [1.0]}, [], {}]
    for count, text in enumerate(["{", *map(json.dumps, stale_entries)], 2):
        path.write_text(text)
        assert score_baseline(case) == score and len(tuned_seeds) == count
    slower_case = replace(case, scenario=case.scenario.with_conditions({"delay": 0.02}))
    assert gain_cache.get_cache_path(slower_case) != path


def test_a_cache_that_cannot_be_written_only_costs_time(cases, tuned_seeds, cache_directory):
    cache_directory.write_text("a file in place of the directory")
    assert score_baseline(cases[1]) == score_baseline(cases[1]) and tuned_seeds == [1, 1]


def test_the_figures_count_only_the_draws_that_the_baseline_survives():
    errors = {"ours": [1, 8, None, None, 5], targets.BASELINE_NAME: [4, 4, 4, None, None]}
    rows = [
        {"contender": name, "vehicle": MASS_CLASSES[0], "suite": "", "case": "", "seed": seed}
        | {"effects": ["wall"] * (seed == 1), "lost": error is None}
        | ({"error": error} if error else {})
        for name, column in errors.items()
        for seed, error in enumerate(column)
    ]
    values = [target.compute_value(Runs(rows)) for target in targets.create_targets("ours")]
    assert values == pytest.approx([200 / 3, math.sqrt(1 / 4 * 8 / 4)])
    entries = [item for item in summarize_classes(SUITE, Runs(rows)) if item["contender"] == "ours"]
    assert [(item["class"], item["runs"], item["lost"]) for item in entries] == [
        (MASS_CLASSES[0], 5, 2),
        ("wall", 1, 0),
        ("all", 5, 2),
    ]
    assert entries[1]["error_ratio"] == pytest.approx(2)


def test_the_command_runs_the_suite_with_its_ablations(capfd, monkeypatch, tmp_path, tuned_seeds):
    monkeypatch.setitem(SUITE.draw_counts, "quick", 3)
    monkeypatch.setattr(random_study, "ABLATION_DRAW_COUNT", 2)
    options = ["--quick", "--design-seeds", "--jobs", "1", "--ablations", "--json"]
    assert main(["bench", "wip", "--suite", "realistic", *options, "--out", f"{tmp_path}/out"]) == 0
    result = json.loads(capfd.readouterr().out)
    assert [target["limit"] for target in result["targets"]] == [99, 0.6]
    rows = json.loads(Path(result["out"], "results.json").read_text())["runs"]
    assert tuned_seeds == [0, 1, 2] and len(rows["realistic"]) == 6
    assert {row["seed"] for row in rows["realistic_ablations"]} == {0, 1}
    case = sample_realistic_case(1)
    expected = case.compute_score(case, ControllerConfig("sorcmac"))
    assert rows["realistic"][1].items() >= expected.items()
