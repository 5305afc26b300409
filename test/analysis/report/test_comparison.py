"""What a comparison says of the differences between its runs."""

import copy
from functools import cache

import pytest
from support import bags
from support.paths import DATA_DIRECTORY

from irl_control.analysis.load import load_run
from irl_control.analysis.report.comparison import RunComparison
from irl_control.analysis.report.text_report import format_text_report
from irl_control.analysis.summary import analyze_run


@cache
def analyze_stored_bag(name):
    return analyze_run(load_run(DATA_DIRECTORY / name))


def compare_variants(*variants):
    """Compare copies of a stored run. A variant has values by their path in the summary."""
    analyses = []
    for index, variant in enumerate(variants):
        analysis = copy.copy(analyze_stored_bag("uav_format_2_weights_2"))
        analysis.summary = copy.deepcopy(analysis.summary) | {"name": f"bag{index}"}
        for path, value in variant.items():
            *parents, key = path.split("/")
            content = analysis.summary
            for parent in parents:
                content = content[parent]
            content[key] = value
        analyses.append(analysis)
    comparison = RunComparison(analyses)
    comparison.assign_labels()
    return comparison, [analysis.label for analysis in analyses]


def create_change(kind, text):
    return {"changes": [{"time_s": 0.5, "kind": kind, "text": text}]}


@pytest.mark.parametrize(
    ("variant", "name", "is_fair"),
    [
        ({"simulation/seed": 7}, "seed", False),
        ({"simulation/scenario/conditions/turbulence": "moderate"}, "turbulence", False),
        ({"simulation/scenario/conditions/delay": 0.05}, "delay", False),
        ({"simulation/vehicle/mass": 99.0}, "vehicle.mass", False),
        ({"simulation/scenario/events": [[1.0, {"wind": [1, 0, 0]}]]}, "wind at 1 s", False),
        ({"simulation/scenario/events": [[1.0, {"setpoint_deg": [9, 0, 0]}]]}, "setpoints", False),
        ({"backend": "gazebo"}, "backend", False),
        ({"duration_s": 99.0}, "duration_s", False),
        ({"takeover_s": 0.3}, "manual setpoints from (s)", False),
        ({"parameters/generator.waveform": "chirp"}, "generator.waveform", False),
        (create_change("pilot_override", "pilot override"), "live change at 0.50 s", False),
        (create_change("parameters", "learning.rate = 3"), "live change at 0.50 s", True),
        ({"parameters/controller": "pid"}, "controller", True),
        ({"law": "0123"}, "law version", True),
        ({"duration_s": 0.1, "findings": [{"kind": "fall"}]}, "duration_s", True),
    ],
)
def test_each_difference_is_listed_and_decides_the_fairness(variant, name, is_fair):
    comparison, labels = compare_variants({}, variant)
    assert name in [difference.name for difference in comparison.differences]
    assert comparison.is_fair == is_fair == comparison.verdict.text.startswith("A fair test")
    assert len(set(labels)) == 2


def test_labels_say_what_differs_and_fall_back_on_the_names():
    pid, seed = {"parameters/controller": "pid"}, {"simulation/seed": 7}
    assert compare_variants({}, {})[1] == ["bag0", "bag1"]
    assert compare_variants({}, pid, pid)[1] == [
        "controller=irl",
        "bag1 (controller=pid)",
        "bag2 (controller=pid)",
    ]
    assert compare_variants(pid, seed)[1] == ["controller=pid, seed=0", "controller=irl, seed=7"]


@pytest.mark.parametrize("simulation", [{}, {"scenario": 1, "vehicle": "a"}, {"scenario": {}}])
def test_runs_without_a_usable_scenario_are_no_fair_test(simulation):
    assert not compare_variants({}, {"simulation": simulation})[0].is_fair


def test_a_setting_that_one_release_lacks_is_no_difference():
    variant = {"parameters/new": 1, "simulation/scenario/conditions/new": 1}
    assert compare_variants({}, variant)[0].differences == []


def test_runs_on_hardware_are_not_called_fair():
    hardware = {"simulation": {}, "backend": None}
    comparison, _ = compare_variants(hardware, hardware | {"parameters/controller": "pid"})
    assert not comparison.is_fair and "Not known" in comparison.verdict.text


def test_two_kinds_of_vehicle_list_only_the_settings_of_both():
    analyses = [analyze_stored_bag(name) for name in ("uav_format_2_weights_2", "wip_format_3")]
    text = format_text_report(analyses)
    assert "differ in kind" in text and "turbulence" not in text and "airframe" not in text


def test_the_command_shows_differences_then_ratios_then_findings(tmp_path, capsys):
    paths = [
        bags.write_mcap(tmp_path / f"{name}.mcap", bags.simulate_run("wip", 0.5, None, conditions))
        for name, conditions in (("a", {"delay": 0.01}), ("b", {"delay": 0.03}))
    ]
    result = bags.run_command(capsys, "analyze", *paths, "--out", tmp_path / "a.html")
    assert [(each["name"], each["values"]) for each in result["differences"]] == [
        ("delay", [0.01, 0.03])
    ]
    assert not result["is_fair_test"]
    assert [run["label"] for run in result["runs"]] == ["delay=0.01", "delay=0.03"]
    first, second = (run["tracking"]["speed"]["rms_error"] for run in result["runs"])
    assert result["ratios"]["tracking.speed.rms_error"] == [1.0, second / first]
    page = (tmp_path / "a.html").read_text()
    for text, parts in (
        (result["text"], ("Differences", "Not a fair test", "ratio", "a (delay=0.01):")),
        (page, ('id="Differences"', "Not a fair test", 'id="Summary"', 'id="Findings"')),
    ):
        positions = [text.index(part) for part in parts]
        assert positions == sorted(positions)
