"""The names on ~/weights, against the controllers' own values."""

import math

import numpy as np
import pytest
from support.paths import DATA_DIRECTORY, ROOT

from irl_control.analysis.load import load_run
from irl_control.analysis.metrics.learned_values import collect_learned_values
from irl_control.bench.case import Vehicle
from irl_control.control.attitude.adaptive import model
from irl_control.control.balance.adaptive.friction_compensation import CENTRES
from irl_control.control.kinds import get_controller_class
from irl_control.control.weight_catalogs import attitude
from irl_control.control.weight_catalogs.catalog import get_weight_catalog
from irl_control.formats.trace import assemble_weights, create_weights_reader
from irl_control.plants.kinds import plant_class
from irl_control.vehicles.registry import get_vehicle_spec


def create_controller(kind, **parameters):
    vehicle = Vehicle.load(kind, get_vehicle_spec(kind).default_vehicle).values
    values = plant_class(kind).get_controller_parameters(vehicle)
    return get_controller_class(kind)(values | parameters)


@pytest.mark.parametrize("profile", ["default", "paper"])
@pytest.mark.parametrize("kind", ["uav", "wip"])
def test_every_weight_has_a_name_from_which_it_is_restored_exactly(kind, profile):
    controller, random = create_controller(kind, profile=profile), np.random.default_rng(0)
    for view in controller.get_weights().values():
        view[...] = random.uniform(0.1, 1.0, view.shape)
    values = create_weights_reader(controller)()
    assert all(name.isidentifier() and math.isfinite(float(str(x))) for name, x in values.items())
    restored = assemble_weights(get_weight_catalog(kind).index_values(values))
    assert restored.keys() == controller.get_weights().keys()
    for name, view in controller.get_weights().items():
        np.testing.assert_array_equal(restored[name].reshape(view.shape), view)


def test_the_names_of_the_aircraft_mean_what_they_say():
    controller = create_controller("uav", **{"model.delay": 0.05, "model.servo_lag": 0.07})
    effectiveness = controller.record["flight"]["effectiveness"][0]
    rows = [(1, 20.0, 0), (0, 110.0, 1), (1, 35.0, 0), (1, 220.0, 1)]  # axis, Hz and is_tone
    controller.get_weights()["modes"][:4] = [(a, 2 * math.pi * f, 0, 0, t) for a, f, t in rows]
    values = create_weights_reader(controller)()
    assert (values["servo_delay"], values["servo_lag"]) == (0.05, 0.07)
    assert values["pitch_control_effectiveness"] == effectiveness[1, 1]
    assert values["yaw_per_aileron"] == effectiveness[2, 0] != effectiveness[0, 2]
    assert values["roll_damping"] < 0 and values["pitch_per_alpha"] < 0 < values["yaw_per_sideslip"]
    assert {name: x for name, x in values.items() if "notch" in name and x} == pytest.approx(
        {
            "pitch_structural_notch_1": 20.0,
            "pitch_structural_notch_2": 35.0,
            "roll_vibration_notch_1": 110.0,
            "pitch_vibration_notch_1": 220.0,
        }
    )


def test_the_catalog_has_the_layout_of_the_aircraft_model():
    keys = [f"derivatives[{a},{c}]" for a, c in zip(model.UNKNOWN_AXES, model.UNKNOWN_COLUMNS)]
    keys += [f"servo[{index}]" for index in (model.LAG, model.DELAY, model.BACKLASH)]
    assert tuple(attitude.CATALOG.names[key] for key in keys) == attitude.UNKNOWN_NAMES
    for name in ("TONES_PER_AXIS", "MAX_STRUCTURAL_MODE_COUNT", "MAX_MODE_COUNT"):
        assert getattr(attitude, name) == getattr(model, name)


def test_the_derived_values_of_the_balancer_follow_its_model():
    controller = create_controller("wip")
    weights = controller.get_weights()
    weights["weights"][...] = CENTRES @ (0.03, 0.01)
    assert create_weights_reader(controller)()["mode_frequency"] == 0.0
    weights["inertia"][...], weights["mode_compliance"][...] = 0.02, (2 * math.pi * 9.0) ** -2
    values = create_weights_reader(controller)()
    expected = {"friction": 0.03, "dead_band": 0.01, "tilt_effectiveness": 50, "mode_frequency": 9}
    assert {name: values[name] for name in expected} == pytest.approx(expected)


@pytest.mark.parametrize("name", ["uav_format_1", "uav_format_2_weights_2", "wip_format_1"])
def test_a_bag_with_index_keys_gets_the_same_names(name):
    run = load_run(DATA_DIRECTORY / name)
    learned = collect_learned_values(run)
    assert learned.keys() - {"time"} <= create_weights_reader(create_controller(run.kind))().keys()
    keys = {"derivatives[1,1]": "pitch_control_effectiveness", "servo[1]": "servo_delay"}
    for key, new_name in (keys if run.kind == "uav" else {"doubt": "uncertainty"}).items():
        np.testing.assert_array_equal(learned[new_name], run.weights[key])


def test_no_controller_imports_a_catalog_which_would_recompile_it():
    paths = (ROOT / "irl_control" / "control").rglob("*.py")
    directories = {path.parent.name for path in paths if "weight_catalogs" in path.read_text()}
    assert directories == {"weight_catalogs"}
