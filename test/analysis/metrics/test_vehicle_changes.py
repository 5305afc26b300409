"""Changes of the vehicle, in closed-loop runs whose faults are hidden from the analysis."""

import json
import sys
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from support.paths import ROOT

from irl_control.analysis.metrics.change_points import find_change_points
from irl_control.analysis.report.text_report import format_text_report
from irl_control.analysis.run import Change
from irl_control.analysis.summary import analyze_run
from irl_control.bench.case import Case, Vehicle
from irl_control.plants.kinds import plant_class
from irl_control.vehicles.registry import get_vehicle_spec

sys.path.append(str(ROOT / "docs"))

from change_detection import list_change_times, record_run

FAULT_TIMES = {"uav": 14.0, "wip": 12.0}  # s, in the scenario "fault"
SEEDS = (11, 12, 13)


@cache
def record_fault_scenario(kind, seed, has_fault=True):
    scenario = plant_class(kind).load_scenario("fault")
    events = tuple(event for event in scenario.events if has_fault or event[0] != FAULT_TIMES[kind])
    vehicle = Vehicle.load(kind, get_vehicle_spec(kind).default_vehicle)
    return record_run(Case("", "run", vehicle, replace(scenario, events=events), seed, None))


def select_findings(analysis):
    return [finding for finding in analysis.findings if finding.kind == "vehicle_change"]


@pytest.mark.parametrize("seed", range(20))
def test_a_step_is_located_and_drift_convergence_and_excursions_are_ignored(seed):
    random, index = np.random.default_rng(seed), np.arange(300)
    values = random.normal(0.0, 0.03, len(index)) + random.choice([-1, 1]) * 0.004 * index
    values += np.exp(-index / 3.0) + (np.abs(index - random.integers(230, 280)) < 8)
    is_valid = random.random(len(index)) < 0.8
    assert find_change_points(values, is_valid, 0.25) == []
    onset = random.integers(40, 150)
    values += random.choice([-1, 1]) * (1.0 - np.exp(-np.maximum(index - onset, 0) / 1.5))
    assert find_change_points(values, is_valid, 0.25) == [pytest.approx(onset, abs=1)]


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("kind", FAULT_TIMES)
def test_a_fault_is_found_once_and_only_if_there_is_one(kind, seed):
    times = list_change_times(record_fault_scenario(kind, seed))
    assert times == [pytest.approx(FAULT_TIMES[kind], abs=3.5)]
    assert list_change_times(record_fault_scenario(kind, seed, has_fault=False)) == []


def test_the_report_leads_with_named_values_before_and_after_the_fault():
    analysis = analyze_run(record_fault_scenario("uav", SEEDS[0]))
    (finding,), (change,) = select_findings(analysis), analysis.summary["vehicle_changes"]
    assert "control effectiveness went from" in finding.text and change["fault"] is None
    for name in ("roll_control_effectiveness", "pitch_control_effectiveness"):  # the fault halves
        assert change["after"][name] / change["before"][name] == pytest.approx(0.5, abs=0.2)
    # The scenario's servos have a lag of 30 ms, and its delay is 8 ms.
    assert change["before"]["servo_lag"] + change["before"]["servo_delay"] == pytest.approx(
        38, abs=8
    )
    panels = [panel for panel in analysis.panels if panel.section == "Learning"]
    assert [panel.y_label for panel in panels[:5]] == ["% of nominal", "1/s²", "ms", "ratio", "ms"]
    assert any(panel.title == finding.plot_title for panel in panels)
    assert not any("[" in line.label for panel in panels for line in panel.lines)
    text = format_text_report([analysis])
    assert "servo lag (ms)" in text and f"before {change['time_s']:.1f} s" in text
    json.dumps(analysis.summary, allow_nan=False)


def test_a_scenario_names_the_fault_and_a_push_is_none():
    changes = [
        Change(5.0, "scenario", "push = 0.3"),
        Change(12.0, "scenario", "motor.strength = 0.7"),
    ]
    for has_fault in (True, False):  # without it, nothing is learned of the named fault
        run = replace(record_fault_scenario("wip", SEEDS[0], has_fault), changes=changes)
        analysis = analyze_run(run)
        (finding,), (change,) = select_findings(analysis), analysis.summary["vehicle_changes"]
        assert "motor.strength = 0.7" in finding.text + finding.advice
        assert change["time_s"] == 12.0 and (change["detected_s"] is not None) == has_fault


def test_loading_other_weights_is_no_change_of_the_vehicle():
    run = record_fault_scenario("wip", SEEDS[0])
    loaded = replace(run, changes=[Change(12.0, "load_weights", "weights loaded")])
    assert list_change_times(run) and not list_change_times(loaded)
