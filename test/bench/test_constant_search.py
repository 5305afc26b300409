"""The search for the default laws' constants."""

import pkgutil
import re
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest

from irl_control.bench.case import FIRST_TUNING_SEED
from irl_control.bench.constant_search import __main__ as command
from irl_control.bench.constant_search import balancer
from irl_control.bench.constant_search.aircraft import compute_search_cost, sample_search_case
from irl_control.bench.constant_search.instrumentation import (
    instrument_source,
    write_instrumented_package,
)
from irl_control.bench.constant_search.search import estimate_slopes, get_initial_values
from irl_control.bench.constant_search.space import CONSTANTS, CONSTANTS_BY_KIND

LAW_PACKAGE = "irl_control.control.attitude.adaptive"


def list_factor_indices(module_name):
    source = instrument_source(module_name, Path(import_module(module_name).__file__).read_text())
    return {int(index) for index in re.findall(r"get_factor\((\d+)\)", source)}


@pytest.mark.parametrize("kind", CONSTANTS_BY_KIND)
def test_every_constant_is_a_positive_number_that_compiled_code_reads(kind):
    values = get_initial_values(kind).values()
    assert all(isinstance(value, float) and value > 0 for value in values)
    package = import_module(CONSTANTS_BY_KIND[kind][0][0].rpartition(".")[0])
    modules = pkgutil.iter_modules(package.__path__, f"{package.__name__}.")
    indices = set().union(*(list_factor_indices(module.name) for module in modules))
    assert indices == set(map(CONSTANTS.index, CONSTANTS_BY_KIND[kind]))


def test_an_imported_constant_is_scaled_and_its_namesake_in_another_module_is_not():
    imported_index = CONSTANTS.index((f"{LAW_PACKAGE}.bandwidth", "MODE_FREE_BANDWIDTH"))
    assert imported_index in list_factor_indices(f"{LAW_PACKAGE}.command")
    washout_index = CONSTANTS.index((f"{LAW_PACKAGE}.delay_search", "WASHOUT_BANDWIDTH"))
    assert washout_index in list_factor_indices(f"{LAW_PACKAGE}.delay_search")
    assert washout_index not in list_factor_indices(f"{LAW_PACKAGE}.observer")


def test_a_factor_changes_a_compiled_function_of_the_instrumented_copy(tmp_path):
    write_instrumented_package(tmp_path)
    program = f"""
from irl_control.bench.constant_search.factors import FACTORS
from {LAW_PACKAGE}.actuator import BACKLASH_GAIN, _compute_backlash_rate
for factor in (1.0, 2.0):
    FACTORS[{CONSTANTS.index((LAW_PACKAGE + ".actuator", "BACKLASH_GAIN"))}] = factor
    print((_compute_backlash_rate(1.0, 0.0, 1.0, 0.01) + 1.0) / BACKLASH_GAIN)
"""
    for _ in ("compiled", "cached"):
        output = subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path)
        assert list(map(float, output.split())) == pytest.approx([1.0, 2.0])


def test_the_slopes_and_their_error_match_a_known_cost():
    generator = np.random.default_rng(0)
    signs = generator.choice((-1.0, 1.0), (2000, 60))
    expected_slopes = generator.normal(0.0, 0.01, 60)
    differences = 2.0 * (signs @ expected_slopes + generator.normal(0.0, 0.05, 2000))
    slopes, error = estimate_slopes(signs, differences)
    assert error == pytest.approx(0.05 / np.sqrt(2000), rel=0.1)
    assert np.std(slopes - expected_slopes) == pytest.approx(error, rel=0.3)


def test_the_cases_cover_each_suite_and_the_cost_penalises_each_defect():
    suites = [sample_search_case(seed).suite for seed in range(0, 340, 5)]
    assert set(suites) == {"realistic", "calm", "light", "moderate", "unknown"}
    score = {"lost": False, "error": 1.0, "activity": 10.0, "oscillation": 0.5, "initial_peak": 2.0}
    for defect in ({"activity": 20.0}, {"oscillation": 2.0}, {"initial_peak": 8.0}):
        assert compute_search_cost(score | defect) > compute_search_cost(score)
    assert compute_search_cost({"lost": True, "survived": 0.9}) > compute_search_cost(score) + 5.0


def test_the_balancers_cases_cover_both_suites_and_its_cost_penalises_each_defect():
    cases = [balancer.sample_search_case(seed) for seed in range(9)]
    assert {case.vehicle.name for case in cases[::3]} == {"hobby", "upkie", "big"}
    assert {case.suite for case in cases} == {"realistic", "mixed"}
    score = {"lost": False, "error": 5.0, "activity": 5.0, "settled_tilt": 0.1}
    for defect in ({"error": 6.0}, {"activity": 6.0}, {"settled_tilt": 0.2}, {"lost": True}):
        assert balancer.compute_search_cost(score | defect) > balancer.compute_search_cost(score)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [(["--pairs", "10"], "at least"), (["--first-seed", str(FIRST_TUNING_SEED)], "design seed")],
)
def test_too_few_pairs_or_other_seeds_are_refused(arguments, message, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["constant_search", "uav", *arguments])
    with pytest.raises(SystemExit):
        command.main()
    assert message in capsys.readouterr().err
