"""`irl-control sim uav --backend jsbsim`: its plan, and a recorded run with real nodes."""

import json
import subprocess
import sys

import pytest
from support.jsbsim_models import write_glider

from irl_control.cli.main import main
from irl_control.errors import IrlControlError
from irl_control.jsbsim.aircraft import JsbsimAircraft
from irl_control.launching.node_parameters import resolve_controller, resolve_simulator
from irl_control.launching.plan import create_plan
from irl_control.launching.vehicle_parameters import read_shipped_gains


def resolve_nodes(overrides=None, **arguments):
    nodes = create_plan("uav", {"backend": "jsbsim", **arguments}, overrides or {}).nodes
    controller_values = resolve_controller("uav", nodes["attitude_controller"])
    return resolve_simulator(nodes["simulator"]), controller_values


def test_the_controller_gets_the_default_models_values_and_gains():
    simulator, controller = resolve_nodes()
    assert simulator["vehicle"] == resolve_simulator({"backend": "jsbsim"})["vehicle"] == "c172p"
    expected = JsbsimAircraft.get_controller_parameters(JsbsimAircraft.load_vehicle("c172p"))
    expected |= (gains := read_shipped_gains("uav", "c172p", "jsbsim"))
    assert gains and {name: controller[name] for name in expected} == expected


def test_the_scenario_and_set_override_the_models_values():
    overrides = {"airspeed": "80", "altitude": "3000", "airframe.surface_limit": "0.2"}
    controller = resolve_nodes(overrides, vehicle="T37")[1]
    assert controller["airframe.cruise_airspeed"] == 80.0
    assert controller["airframe.surface_limit"] == 0.2
    assert controller["airspeed.air_density"] == pytest.approx(0.9093, abs=1e-3)


def test_a_users_model_is_named_by_its_path(tmp_path):
    controller = resolve_nodes(vehicle=str(write_glider(tmp_path)))[1]
    assert controller["airframe.span"] == pytest.approx(12.0)


@pytest.mark.parametrize(
    ("kind", "arguments", "cause"),
    [
        ("uav", {"vehicle": "aerosonde"}, "neither a JSBSim aircraft's"),
        ("uav", {"fault.stability_scale": "0.5"}, "cannot apply fault.stability_scale"),
        ("uav", {"profile": "paper"}, "servo.limit_deg = 90 exceeds"),
        ("wip", {}, "backend must be one of"),
    ],
)
def test_invalid_input_is_refused_before_a_node_starts(kind, arguments, cause):
    with pytest.raises(IrlControlError, match=cause):
        create_plan(kind, {"backend": "jsbsim", **arguments})


def test_a_missing_jsbsim_package_is_reported_with_the_remedy(tmp_path):
    script = (
        "import sys; sys.modules['jsbsim'] = None; from irl_control.cli.main import main; "
        "sys.exit(main(['bench', 'uav', '--backend', 'jsbsim']))"
    )
    process = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True
    )
    assert process.returncode and "its 'jsbsim' extra" in process.stderr
    assert "Traceback" not in process.stderr


@pytest.mark.ros
def test_a_recorded_flight_replays_exactly_and_reruns_on_its_model(graph, tmp_path, capfd):
    from support.graph import TIMEOUT

    bag = str(tmp_path / "bag")
    options = ("--vehicle", "J3Cub", "--duration", 3, "--real-time-factor", 0, "--bag", bag)
    process = graph.start_sim("uav", "--backend", "jsbsim", *options)
    summary = json.loads(process.communicate(timeout=TIMEOUT)[0])
    assert (summary["backend"], summary["lost"], summary["duration_s"]) == ("jsbsim", False, 3.0)

    capfd.readouterr()
    assert main(["replay", bag, "--json"]) == 0
    assert json.loads(capfd.readouterr().out)["max_command_difference"] == 0.0
    assert main(["replay", bag, "--closed-loop", "--json"]) == 0
    output = capfd.readouterr()
    assert "on the jsbsim plant" in output.err
    rerun = json.loads(output.out)
    assert rerun["settled_error_deg"] == pytest.approx(summary["settled_error_deg"], rel=0.05)
