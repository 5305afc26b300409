"""A vehicle kind from another package, whose `Benchmark` has only the required fields."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import pytest
from support.paths import ROOT

from irl_control.bench.balancer import log, suites
from irl_control.bench.benchmark import Benchmark
from irl_control.cli.main import main
from irl_control.control.balance.controller import BalanceController
from irl_control.plants.balancer.plant import BalancerPlant
from irl_control.vehicles import registry
from irl_control.vehicles.balancer import BALANCER


class ToyController(BalanceController):
    KIND = "toy"


class ToyPlant(BalancerPlant):
    KIND = "toy"


MINIMAL_BENCHMARK = Benchmark(
    default_law="sorcmac",
    metric_labels={"error": "Position RMS, cm"},
    create_cases=lambda vehicle, seed, size: [suites.sample_case("basic", vehicle, seed)],
    log_dtype=log.LOG_DTYPE,
    log_state=log.log_state,
)
BENCHMARK_WITH_BASELINE = replace(MINIMAL_BENCHMARK, baseline_laws=("lqr",))


@pytest.fixture
def register_toy(tmp_path, monkeypatch):
    """A function that registers "toy" with the named benchmark of this module, or with none."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(registry, "_specs", registry.get_vehicle_specs())
    vehicle_directory = tmp_path / "config/vehicles/toy"
    vehicle_directory.mkdir(parents=True)
    shutil.copy(ROOT / "config/vehicles/wip/upkie.yaml", vehicle_directory / "robot.yaml")

    def register_toy(benchmark_name):
        spec = replace(
            BALANCER,
            kind="toy",
            config_directory=tmp_path / "config",
            controller_path=f"{__name__}:ToyController",
            plant_paths={"builtin": f"{__name__}:ToyPlant"},
            benchmark_path=benchmark_name and f"{__name__}:{benchmark_name}",
        )
        registry.register_vehicle(spec)

    return register_toy


@pytest.mark.parametrize(
    ("benchmark_name", "controller_names", "gain_source"),
    [
        ("MINIMAL_BENCHMARK", ["sorcmac"], "none"),
        ("BENCHMARK_WITH_BASELINE", ["sorcmac", "lqr"], "default gains for lqr"),
    ],
)
def test_bench_runs_without_the_optional_parts(
    register_toy, capfd, benchmark_name, controller_names, gain_source
):
    register_toy(benchmark_name)
    assert main(["bench", "toy", "--jobs", "1", "--out", "out", "--json"]) == 0
    result = json.loads(capfd.readouterr().out)
    assert [entry["contender"] for entry in result["figures"]] == controller_names
    assert 0.0 < result["figures"][0]["error"] < 10.0
    assert result["targets"] == [] and result["baselines"] == {"robot": gain_source}
    assert [path.name for path in Path("out").iterdir()] == ["results.json"]


@pytest.mark.parametrize(
    ("benchmark_name", "arguments", "message"),
    [
        ("", "bench toy", "benchmark_path is empty"),
        ("", "tune toy --vehicle robot", "benchmark_path is empty"),
        ("MINIMAL_BENCHMARK", "bench toy --ablations", "no ablation_suites"),
        ("MINIMAL_BENCHMARK", "bench toy --endurance", "no create_endurance_cases"),
        ("MINIMAL_BENCHMARK", "bench toy --gazebo", "backend must be one of builtin"),
        ("MINIMAL_BENCHMARK", "tune toy --vehicle robot", "no baseline_laws"),
        ("BENCHMARK_WITH_BASELINE", "tune toy --vehicle robot", "no tuning_objective"),
    ],
)
def test_the_error_names_the_missing_part(register_toy, capfd, benchmark_name, arguments, message):
    register_toy(benchmark_name)
    assert main(arguments.split()) == 2
    assert message in capfd.readouterr().err
