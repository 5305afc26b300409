"""The error against the command, on simulated runs, with and without the trace."""

import math

import numpy as np
import pytest
from support import bags

from irl_control.analysis.summary import analyze_run


def create_scenario(*setpoints, **conditions):
    """Return a balancer's scenario. Each of `setpoints` is a time, a speed and a turn rate."""
    events = [
        {"time": time, "setpoint": {"speed": speed, "turn_rate": turn_rate}}
        for time, speed, turn_rate in setpoints
    ]
    return conditions | {"events": events}


@pytest.fixture
def simulate(tmp_path):
    def load_runs(kind, duration, **options):
        """Return the run with its trace, and without."""
        messages = bags.simulate_run(kind, duration, conditions={"rate": 100}, **options)
        return [bags.load_simulated_run(tmp_path, messages, each) for each in (True, False)]

    return load_runs


def list_findings(run):
    return [finding for finding in analyze_run(run).findings if finding.kind == "command_error"]


def test_a_capped_speed_ends_the_run_3_9_m_from_the_command(simulate):
    traced, untraced = simulate("wip", 9, scenario=create_scenario((1, 2.0, 0), (4.9, 0, 0)))
    true_error = traced.truth["position"][-1] - 2.0 * 3.9
    assert true_error == pytest.approx(-3.9, abs=0.03)
    for run in (traced, untraced):
        analysis = analyze_run(run)
        assert analysis.summary["tracking"]["position"]["final_error"] == pytest.approx(
            true_error, abs=0.03
        )
        (finding,) = analysis.findings
        assert finding.text.startswith("The run ended 3.9") and "commanded position" in finding.text
        assert ("limits.speed = 1" in finding.advice) == run.has_trace
        lines = {
            (panel.title, line.label): line for panel in analysis.panels for line in panel.lines
        }
        assert lines["Position", "commanded"].y[-1] == pytest.approx(7.8, abs=0.03)
        assert lines["Position error", "error"].y[-1] == pytest.approx(true_error, abs=0.03)
    assert analyze_run(traced).summary["tracking"]["position"]["rms_reference_error"] < 0.1
    late_error = analyze_run(traced.between(8.0, 9.0)).summary["tracking"]["position"]
    assert late_error["mean_error"] == pytest.approx(true_error, abs=0.03)


def test_a_wall_drags_the_reference_but_not_the_command(simulate):
    scenario = create_scenario((0.5, 0.5, 0), (6.5, 0, 0), wall={"distance": 0.5, "height": 0.2})
    for run in simulate("wip", 8, scenario=scenario, controller="pid"):
        final_error = analyze_run(run).summary["tracking"]["position"]["final_error"]
        assert final_error == pytest.approx(run.truth["position"][-1] - 3.0, abs=0.05)
        (finding,) = list_findings(run)
        assert ("limits.position_error" in finding.advice) == run.has_trace


def test_a_capped_turn_rate_is_a_heading_error_from_when_the_cap_is_set(simulate):
    events = {200: {"event": "parameters", "parameters": {"limits.turn_rate": 0.5}}}
    scenario = create_scenario((1, 0, 1.5), (4, 0, 0))
    for run in simulate("wip", 6, scenario=scenario, events=events, controller="pid"):
        final_error = analyze_run(run).summary["tracking"]["heading"]["final_error"]
        assert final_error == pytest.approx(math.degrees(-2.0), abs=12.0)
        (finding,) = list_findings(run)
        assert "commanded heading" in finding.text


def test_a_wrong_wheel_radius_is_found_from_the_true_position(simulate):
    scenario = create_scenario((0.5, 0.8, 0))
    run, _ = simulate("wip", 5, scenario=scenario, **{"robot.wheel_radius": 0.09})
    (finding,) = list_findings(run)
    assert "true position" in finding.text and "robot.wheel_radius" in finding.advice


@pytest.mark.parametrize(
    ("scenario", "parameters"),
    [
        (create_scenario((0.5, 1, 2), (3, -1, -2)), {}),
        (
            create_scenario((0.5, 1, 2)),
            {"limits.acceleration": 0.17, "limits.turn_acceleration": 0.4},
        ),
        ({"events": [{"time": 1, "push": 1.4}]}, {"controller": "pid"}),
    ],
)
def test_rate_limits_and_a_push_are_no_finding(simulate, scenario, parameters):
    traced, untraced = simulate("wip", 8, scenario=scenario, **parameters)
    assert list_findings(traced) == list_findings(untraced) == []
    error = analyze_run(traced).summary["tracking"]["position"]
    assert error["rms_error"] == pytest.approx(error["rms_reference_error"])


def test_wheels_that_spin_in_a_hand_are_no_position_error(simulate):
    events = [{"time": 1, "hand": "lift"}, {"time": 3, "hand": "none"}]
    run, _ = simulate("wip", 7, scenario={"events": events})
    assert abs(analyze_run(run).summary["tracking"]["position"]["final_error"]) < 0.05


def test_what_was_commanded_in_a_gap_is_no_error(tmp_path):
    messages = bags.simulate_run("wip", 8, scenario=create_scenario((1, 1, 1), (4, 0, 0)))
    messages = [each for each in messages if not 2e9 < each[1] < 6e9]
    for has_trace in (True, False):
        run = bags.load_simulated_run(tmp_path, messages, has_trace)
        assert np.diff(run.time).max() > 3.0 and list_findings(run) == []


def test_an_aircraft_whose_roll_setpoint_is_capped(simulate):
    scenario = {"events": [{"time": 0.5, "setpoint_deg": [55, 3, 0]}]}
    for run in simulate("uav", 8, scenario=scenario, max_roll=math.radians(30)):
        assert analyze_run(run).summary["tracking"]["roll"]["final_error"] == pytest.approx(
            -25, abs=0.5
        )
        (finding,) = list_findings(run)
        assert ("55° exceeded max_roll = 30°" in finding.advice) == run.has_trace


def test_an_aircraft_that_follows_a_slow_filter_has_no_finding(simulate):
    events = [{"time": 0, "setpoint_deg": [-40, 3, 0]}, {"time": 5, "setpoint_deg": [45, 3, 0]}]
    for run in simulate("uav", 10, scenario={"events": events}, reference_bandwidth=1.5):
        assert analyze_run(run).findings == []


def test_an_error_while_the_pilot_flies_is_no_finding(simulate):
    options = {"scenario": {"setpoint_deg": [55, 3, 0]}, "max_roll": 0.3, "controller": "pid"}
    run, _ = simulate("uav", 5, events={10: {"event": "pilot_override", "active": True}}, **options)
    assert list_findings(run) == []
