"""The shipped Skywalker X8 against flights that `support/record_pyfly.py` recorded in PyFly."""

import numpy as np
import pytest
from support.paths import DATA_DIRECTORY
from support.vehicles import create_doublet_law, create_test_plant, simulate_plant

from irl_control.launching.node_parameters import resolve_controller
from irl_control.launching.plan import create_plan

# PyFly's servos are of second order, with poles at 32 and 310 rad/s.
PYFLY_SERVOS = {"rate": 100, "delay": 1 / 310, "servo": {"lag": 1 / 32.3, "rate_deg_s": 200}}


# The lateral doublet reaches a large sideslip, whose drag the shipped model omits.
@pytest.mark.parametrize(
    ("surface_index", "names", "tolerance"),
    [(0, ("roll", "yaw", "rate_x", "rate_z"), 0.1), (1, ("pitch", "rate_y", "alpha"), 0.01)],
)
def test_doublets_agree_with_pyfly(surface_index, names, tolerance):
    table = np.genfromtxt(DATA_DIRECTORY / "pyfly_x8_doublets.csv", delimiter=",", names=True)
    expected = table[table["surface_index"] == surface_index]
    plant = create_test_plant("skywalker_x8", PYFLY_SERVOS)
    truth = simulate_plant(plant, create_doublet_law(surface_index), 3)
    errors = [
        abs(truth[name][9::10] - expected[name]).max() / np.ptp(expected[name]) for name in names
    ]
    print(*(f"{name} {error:.1%}" for name, error in zip(names, errors)))
    assert max(errors) < tolerance


@pytest.mark.parametrize("backend", ["builtin", "hardware"])
def test_the_default_parameter_file_accepts_its_mixer_and_its_inertia(backend):
    plan = create_plan("uav", {"backend": backend, "vehicle": "skywalker_x8"})
    assert (
        resolve_controller("uav", plan.nodes["attitude_controller"])["airframe.mixer"] == "elevon"
    )
