"""The realistic suite's draws, scores, targets and baseline."""

import math
import pickle
from collections import Counter
from functools import cache

import numpy as np
import pytest
from transforms3d.euler import euler2quat

from irl_control.bench.aircraft.loop import LOG_DTYPE
from irl_control.bench.aircraft.realistic import classes, score, tuning
from irl_control.bench.aircraft.realistic.draw import sample_realistic_case
from irl_control.bench.aircraft.realistic.suite import SUITE
from irl_control.bench.case import FIRST_TUNING_SEED, FIRST_VALIDATION_SEED, ControllerConfig
from irl_control.bench.random_study import RandomStudy
from irl_control.bench.reporting import results
from irl_control.bench.runs import Runs, run_cases
from irl_control.bench.tuning.class_tuner import sample_cases_by_class
from irl_control.control.attitude import airframe
from irl_control.control.attitude.parameters import PARAMETERS
from irl_control.plants.aircraft.plant import AircraftPlant

RATE = 200.0  # Hz


@cache
def sample_cases():
    return [sample_realistic_case(seed) for seed in range(600)]


def create_row(name, seed, error, oscillation=0.1, initial_peak=1.0):
    """Return one draw's row. An `error` of None is a lost flight."""
    row = {"contender": name, "vehicle": SUITE.class_names[seed % 2], "suite": "realistic"}
    row |= {"case": "trainer", "seed": seed, "lost": error is None, "initial_peak": initial_peak}
    metrics = {"error": error, "activity": 1.0, "oscillation": oscillation, "estimate_error": 0.5}
    return row | (metrics if error else {})


def test_a_seed_determines_its_draw_even_in_a_worker_process():
    def get_values(case):
        return case.vehicle, case.scenario.conditions, case.parameter_overrides

    case = pickle.loads(pickle.dumps(sample_realistic_case(3)))
    assert get_values(case) == get_values(sample_cases()[3]) != get_values(sample_cases()[4])


def test_the_classes_are_about_equally_likely():
    counts = Counter(case.vehicle.name for case in sample_cases())
    assert set(counts) == set(SUITE.class_names) and max(counts.values()) < 2 * min(counts.values())


def test_every_imperfection_occurs_and_only_an_aileron_or_a_rudder_sticks():
    conditions = [case.scenario.conditions for case in sample_cases()]
    assert 0.11 < max(item["delay"] for item in conditions) <= 0.12
    assert 0.09 < max(item["imu.gap_duration"] for item in conditions) <= 0.1
    assert all(item["jitter"] < item["delay"] for item in conditions)
    assert {np.sign(item["mode.residue"][0]) for item in conditions} == {-1.0, 0.0, 1.0}
    faults = {
        (case.vehicle.values["mixer"], time, *changes["fault.stuck"])
        for case in sample_cases()
        for time, changes in case.scenario.events
        if "fault.stuck" in changes
    }
    assert faults == {("conventional", 12.0, 1, 0, 0), ("conventional", 12.0, 0, 0, 1)}


def test_the_user_parameters_misstate_the_effectiveness_by_up_to_two():
    ratios = []
    for case in sample_cases()[:100]:
        true_values = AircraftPlant.get_controller_parameters(case.vehicle.values)
        true_values["airframe.inertia"] = [*true_values["airframe.inertia"][:3], 0.0]
        user_matrix, true_matrix = (
            airframe.compute_effectiveness(PARAMETERS.resolve(true_values | overrides))
            for overrides in (case.parameter_overrides, {})
        )
        ratios.append(user_matrix.diagonal()[:2] / true_matrix.diagonal()[:2])
    assert 0.5 <= np.min(ratios) < 0.55 and 1.8 < np.max(ratios) <= 2.0


def test_the_latency_is_the_phase_delay_at_low_frequency():
    conditions = {"delay": 0.04, "rate": 100.0, "servo.pwm_rate": 50.0}
    conditions |= {"servo.lag": 0.03, "imu.gyro_cutoff_hz": 30.0}
    s = 0.1j
    holds = math.prod((1.0 - np.exp(-s * period)) / (s * period) for period in (0.01, 0.02))
    x = s / (math.tau * 30.0)
    response = np.exp(-0.04 * s) * holds / (1.0 + 0.03 * s) / (1.0 + math.sqrt(2.0) * x + x * x)
    assert classes.compute_latency(conditions) == pytest.approx(-np.angle(response) / 0.1, rel=1e-4)


def test_the_initial_peak_is_measured_from_a_reference_that_starts_in_trim():
    time = np.arange(round(8.0 * RATE)) / RATE
    log = np.zeros(len(time), LOG_DTYPE)
    x = 5.0 * time
    log["euler"][:, 1] = 0.06 * np.exp(-x) * (1.0 + x + 0.5 * x * x)
    assert score.compute_initial_peak(log, RATE) < 1e-6
    log["euler"][time == 4.0, :2] += np.radians([3.0, -4.0])
    log["euler"][time == 5.0, 0] = 1.0
    assert score.compute_initial_peak(log, RATE) == pytest.approx(5.0)


def test_the_estimate_error_is_the_distance_in_roll_and_pitch_outside_the_gaps():
    log = np.zeros(3, LOG_DTYPE)
    log["euler"] = np.radians([30.0, 5.0, 100.0])
    log["estimated_orientation"] = euler2quat(*np.radians([33.0, 1.0, 70.0]), axes="sxyz")
    log["estimated_orientation"][1] = np.nan
    assert score.compute_estimate_error(log) == pytest.approx(5.0)


def test_the_targets_and_the_class_table_match_closed_forms():
    our_rows = [create_row("ours", 0, 1.0, 2.0), create_row("ours", 1, None, initial_peak=7.0)]
    our_rows += [create_row("ours", 2, 0.5), create_row("ours", 3, None)]
    pid_rows = [create_row("pid", *item) for item in enumerate((4.0, 9.0, 4.0, None))]
    runs = Runs(our_rows + pid_rows)
    entries = results.evaluate_random_targets(SUITE, "ours", runs)
    # A flight that only ours loses counts as an error of 90°.
    error_ratio = (0.25 * 10.0 * 0.125) ** (1.0 / 3.0)
    assert [entry["values"]["all"] for entry in entries] == pytest.approx([1, 1, error_ratio, 7.0])
    assert not any(entry["met"] for entry in entries)
    first_class, *_, ours, pid = results.summarize_classes(SUITE, runs)
    assert first_class["error_ratio"] == pytest.approx(math.sqrt(0.25 * 0.125))
    assert (ours["lost"], ours["limit_cycles"], ours["initial_peaks_over_limit"]) == (2, 1, 1)
    assert (pid["lost"], pid["error"]) == (1, pytest.approx(144.0 ** (1.0 / 3.0)))


def test_the_tuning_cost_adds_the_penalties_to_the_log_error():
    scores = [create_row("pid", 0, math.e), create_row("pid", 1, 1.0, oscillation=math.e**2)]
    assert tuning.compute_tuning_cost(scores) == pytest.approx(0.5 + tuning.PENALTY_WEIGHT)
    loss = {"lost": True, "survived": 0.75}
    assert tuning.compute_tuning_cost([loss]) == pytest.approx(tuning.LOSS_COST + 0.25)


def test_the_tuning_cases_are_of_their_class_and_seed_block():
    for name, cases in sample_cases_by_class(SUITE, FIRST_TUNING_SEED, 2).items():
        assert [case.vehicle.name for case in cases] == [name, name]
        assert all(FIRST_TUNING_SEED <= case.seed < FIRST_VALIDATION_SEED for case in cases)


def test_the_shipped_gains_fly_the_design_draws():
    cases = [tuning.sample_tuning_case(seed) for seed in range(60)]
    config = RandomStudy.from_shipped_gains(SUITE, 0).baseline_config
    summary = SUITE.summarize_draws(run_cases(cases, [config]), "pid")
    assert summary["lost"] == 0 and summary["limit_cycles"] < 15 and summary["error"] < 2.6


def test_a_flight_that_is_handed_back_counts_as_lost():
    case = sample_realistic_case(0)
    derivatives = np.array(case.parameter_overrides["airframe.control_derivatives"])
    derivatives[4] *= -1.0
    config = ControllerConfig("irl", {"airframe.control_derivatives": derivatives.tolist()})
    assert score.score_flight(case, config)["lost"]
    assert not score.score_flight(case, ControllerConfig("irl"))["lost"]
