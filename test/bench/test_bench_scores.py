"""The benchmark's loop, suites and scores, against closed forms."""

import math
from dataclasses import replace

import numpy as np
import pytest
from scipy import signal

from irl_control.bench.aircraft import loop as aircraft_loop
from irl_control.bench.aircraft import score as aircraft_score
from irl_control.bench.aircraft import suites as aircraft_suites
from irl_control.bench.balancer import log as balancer_log
from irl_control.bench.balancer import score as balancer_score
from irl_control.bench.balancer import suites as balancer_suites
from irl_control.bench.benchmark import get_benchmark
from irl_control.bench.case import FIRST_SCORING_SEED, FIRST_TUNING_SEED, ControllerConfig, Vehicle
from irl_control.bench.endurance import create_endurance_targets
from irl_control.bench.loop import run_closed_loop
from irl_control.bench.reporting import results
from irl_control.bench.runs import Runs, run_cases
from irl_control.bench.study import Study
from irl_control.bench.targets import compute_geometric_mean
from irl_control.bench.tuning import tuner
from irl_control.control.balance.controller import BalanceController

AEROSONDE, UPKIE = Vehicle.load("uav", "aerosonde"), Vehicle.load("wip", "upkie")


class ControllerProxy:
    """Hides a controller's class, so that the loop steps it from Python."""

    def __init__(self, controller):
        self.step = controller.step


class ControllerWithGrowingChatter(BalanceController):
    """Adds an alternating torque whose amplitude grows by 1e-6 N m per step."""

    step_count = 0

    def step(self, measurement, reference, dt):
        self.step_count += 1
        chatter = 1e-6 * self.step_count * (-1) ** self.step_count
        return [torque + chatter for torque in super().step(measurement, reference, dt)]


def create_tuned_config(kind, law):
    return Study.from_shipped_vehicles(kind).create_law_config(law)


def create_synthetic_runs(errors_by_controller):
    """Return one vehicle's nominal runs in light turbulence. An error of None is a lost run."""
    return Runs(
        [
            {"contender": name, "vehicle": "v", "suite": "light", "case": "nominal", "seed": seed}
            | {"lost": error is None}
            | ({} if error is None else {"error": error, "activity": 1.0, "oscillation": 0.0})
            for name, errors in errors_by_controller.items()
            for seed, error in enumerate(errors)
        ]
    )


def evaluate_target(runs, name_prefix):
    """Return the value of one aircraft target for "ours", and whether it is met."""
    entries = results.evaluate_targets(get_benchmark("uav"), "ours", runs)
    (entry,) = (entry for entry in entries if entry["name"].startswith(name_prefix))
    return entry["values"]["v"], entry["met"]


@pytest.mark.parametrize(
    "case",
    [
        aircraft_suites.sample_unknown_installation(AEROSONDE, 3),
        balancer_suites.sample_case("mixed", UPKIE, 3),
    ],
)
def test_the_resumed_compiled_loop_equals_the_python_loop(case):
    with case.open_simulation(ControllerConfig("ours")) as (plant, controller):
        compiled_logs = [run_closed_loop(plant, controller, duration) for duration in (5.0, 9.0)]
    with case.open_simulation(ControllerConfig("ours")) as (plant, controller):
        python_log = run_closed_loop(plant, ControllerProxy(controller), 14.0)
    assert len(python_log) == round(14.0 * case.rate)
    assert np.concatenate(compiled_logs).tobytes() == python_log.tobytes()


def test_a_run_ends_when_the_vehicle_is_lost():
    case = balancer_suites.sample_case("mixed", UPKIE, 0)
    settings = {"controller": "pid", "pid.tilt_p": 0.0, "pid.tilt_d": 0.0}
    score = case.compute_score(case, ControllerConfig("zero gains", settings))
    assert score["lost"] and 0.0 < score["survived"] < 0.2 and "error" not in score


def test_the_reference_equals_the_continuous_third_order_filter():
    rate = 130.0
    setpoint = np.repeat([0.0, 1.0, -2.0, 0.5], [40, 77, 1500, 90])
    times = np.arange(len(setpoint)) / rate
    expected = signal.lsim(([125.0], np.poly([-5.0] * 3)), setpoint, times, interp=False)[1]
    assert aircraft_score.compute_reference(setpoint, rate) == pytest.approx(expected, abs=1e-8)


def test_flight_metrics_of_a_sinusoid():
    case = aircraft_suites.create_cases(AEROSONDE, 0, "quick")[0]
    log = np.zeros(2500, aircraft_loop.LOG_DTYPE)
    sinusoid = np.sin(math.tau * np.arange(len(log)) / case.rate)
    log["euler"] = np.radians([3.0, 4.0, 100.0])
    log["surfaces"] = np.radians(sinusoid)[:, None]
    log["rates"][:, 2] = np.radians(7.0 + 2.0 * sinusoid)
    expected = {"error": 5.0, "activity": math.tau / math.sqrt(2)}
    assert aircraft_score.compute_tracking_metrics(case, log) == pytest.approx(expected, rel=1e-3)
    assert aircraft_score.compute_oscillation(log, case.rate) == pytest.approx(math.sqrt(2.0))


def test_drive_metrics_of_a_sinusoid():
    case = balancer_suites.sample_case("mixed", UPKIE, 0)
    log = np.zeros(4000, balancer_log.LOG_DTYPE)
    sinusoid = np.sin(math.tau * np.arange(len(log)) / case.rate)
    log["reference_position"], log["position"] = sinusoid, sinusoid + 0.03
    log["tilt"] = np.radians(5.0 + sinusoid)
    log["command"] = UPKIE.values["motor.max_torque"] * sinusoid[:, None]
    rms = math.sqrt(0.5)
    expected = {"error": 3.0, "tilt": rms, "settled_tilt": rms, "activity": math.tau * rms}
    assert balancer_score.compute_tracking_metrics(case, log) == pytest.approx(expected, rel=1e-3)


def test_the_drive_reference_goes_one_metre_out_and_back():
    case = balancer_suites.sample_case("mixed", UPKIE, 0)
    log, _ = case.run_scenario(create_tuned_config("wip", "pid"))
    assert log["reference_position"].max() == pytest.approx(1.0, abs=1e-6)
    assert log["reference_position"][-1] == pytest.approx(0.0, abs=1e-6)


def test_the_largest_push_is_survived_and_a_larger_one_is_not():
    case, config = balancer_suites.sample_case("push", UPKIE, 1), create_tuned_config("wip", "pid")
    max_push = case.compute_score(case, config)["push"]
    ((time, changes),) = case.scenario.events
    for factor, is_fall_expected in ((1.0, False), (1.3, True)):
        events = ((time, {"push": changes["push"] * factor * max_push}),)
        trial_case = replace(case, scenario=replace(case.scenario, events=events))
        assert trial_case.run_scenario(config)[1] == is_fall_expected


def test_unknown_installations_span_their_ranges():
    cases = [aircraft_suites.sample_unknown_installation(AEROSONDE, seed) for seed in range(200)]
    ranges = {"servo.lag": (0.015, 0.06), "delay": (0.004, 0.02), "rate": (100, 400)}
    for name, (low, high) in (ranges | {"airspeed": (20.0, 35.0)}).items():
        samples = [case.scenario.conditions[name] for case in cases]
        assert low <= min(samples) < 1.1 * low and 0.95 * high < max(samples) <= high
    factors = [case.parameter_overrides["airframe.control_derivatives"][0] / 0.17 for case in cases]
    assert 0.5 <= min(factors) < 0.55 and 1.8 < max(factors) <= 2.0


@pytest.mark.parametrize("vehicle", [AEROSONDE, UPKIE])
def test_no_scoring_seed_is_used_in_tuning_or_design(vehicle):
    benchmark = get_benchmark(vehicle.kind)
    design_cases = benchmark.create_cases(vehicle, 0, "full")
    (tuning_cases,) = tuner.create_batch([vehicle], FIRST_TUNING_SEED, 8000)
    scoring_cases = benchmark.create_cases(vehicle, FIRST_SCORING_SEED, "full")
    max_used_seed = max(case.seed for case in (*design_cases, *tuning_cases))
    assert max_used_seed < min(case.seed for case in scoring_cases)


def test_lost_runs_never_improve_the_ratio_of_the_controller_under_test():
    error_target, loss_target = "Light turbulence, nominal", "Any case: aircraft lost"
    errors = {"ours": [1.0, 4.0, 0.01], "pid": [4.0, 4.0, None], "indi": [1.0] * 3}
    runs = create_synthetic_runs(errors)
    assert evaluate_target(runs, error_target) == (pytest.approx(0.5), True)
    assert evaluate_target(runs, loss_target) == (0, True)
    runs = create_synthetic_runs({"ours": [1.0, None], "pid": [4.0, 4.0], "indi": [1.0] * 2})
    assert not evaluate_target(runs, error_target)[1]
    assert evaluate_target(runs, loss_target) == (1, False)
    assert not evaluate_target(runs, "Calm air, nominal")[1]  # a target without runs fails


def test_rankings_differ_when_the_order_does():
    runs_by_backend = {"builtin": create_synthetic_runs({"ours": [1.0, 1.0], "pid": [2.0, 2.0]})}
    for errors, is_same in (([1.5, 1.5], True), ([3.0, 3.0], False), ([0.1, None], False)):
        runs_by_backend["gazebo"] = create_synthetic_runs({"ours": errors, "pid": [2.0, 2.0]})
        assert results.rank_controllers(get_benchmark("uav"), runs_by_backend)[0]["same"] == is_same


def test_the_endurance_target_detects_growing_chatter():
    case = balancer_suites.create_endurance_cases(UPKIE, 0)[1]
    case = replace(case, scenario=case.scenario.with_conditions({"duration": 420.0}))
    pid_config = create_tuned_config("wip", "pid")
    class_path = f"{__name__}:ControllerWithGrowingChatter"
    chatter_config = replace(pid_config, name="chatter", class_path=class_path)
    runs = run_cases([case], [pid_config, chatter_config])
    for name, is_met in (("pid", True), ("chatter", False)):
        assert create_endurance_targets(name, runs)[1].evaluate_runs(runs)["met"] == is_met


def test_only_the_fresh_noise_suite_has_new_gusts_each_minute():
    relative_ranges = {}
    for case in aircraft_suites.create_endurance_cases(AEROSONDE, 0)[1::2]:
        case = replace(case, scenario=case.scenario.with_conditions({"duration": 480.0}))
        errors = case.compute_score(case, create_tuned_config("uav", "pid"))["error_by_minute"]
        relative_ranges[case.suite] = np.ptp(errors[4:]) / errors[4]
    assert relative_ranges["repeated noise"] < 0.005 and relative_ranges["fresh noise"] > 0.02


def test_an_ablation_counts_its_losses_and_is_compared_on_the_surviving_runs():
    runs = create_synthetic_runs({"ours": [1.0, 8.0], "learning frozen": [2.0, None]})
    entries = results.summarize_ablations(get_benchmark("uav"), "ours", runs)
    key = ("light", "learning frozen")
    (entry,) = (entry for entry in entries if (entry["suite"], entry["contender"]) == key)
    assert (entry["lost"], entry["error"]) == (1, pytest.approx(2.0))


@pytest.mark.parametrize("law", ["pid", "indi"])
def test_the_aircraft_baselines_match_a_separately_tuned_prototype(law):
    # The prototype's errors in light turbulence, °: nominal, surfaces at 50 %, and all faults.
    max_errors = {"pid": (0.163, 0.79, 0.223), "indi": (0.101, 0.61, 0.137)}[law]
    cases = aircraft_suites.create_cases(AEROSONDE, 0, "full")
    light_cases = [case for case in cases if case.suite == "light"]
    runs = run_cases(light_cases[:27], [create_tuned_config("uav", law)])
    case_filters = ("nominal", "surfaces at 50 %", list(aircraft_suites.FAULTS))
    for case_filter, max_error in zip(case_filters, max_errors):
        errors = runs.select_rows(case=case_filter).get_column("error", law)
        assert compute_geometric_mean(errors) <= max_error


@pytest.mark.parametrize(("robot", "max_fall_count"), [("hobby", 2), ("upkie", 2), ("big", 16)])
def test_the_balancer_pid_falls_no_more_than_a_separately_tuned_prototype(robot, max_fall_count):
    vehicle = Vehicle.load("wip", robot)
    cases = [balancer_suites.sample_case("basic", vehicle, seed) for seed in range(200)]
    runs = run_cases(cases, [create_tuned_config("wip", "pid")])
    assert runs.count_losses("pid") <= max_fall_count
