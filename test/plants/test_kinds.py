"""`create_plant`, and the `Plant` protocol on every shipped backend."""

import subprocess
import sys
from contextlib import closing

import numpy as np
import pytest

from irl_control.errors import ParameterError
from irl_control.plants.kinds import create_plant, plant_class
from irl_control.plants.plant import Plant
from irl_control.vehicles.aircraft import AIRCRAFT
from irl_control.vehicles.balancer import BALANCER

SHIPPED_SPECS = (AIRCRAFT, BALANCER)
SHIPPED_BACKENDS = [
    pytest.param(
        spec,
        backend,
        id=f"{spec.kind}-{backend}",
        marks=[pytest.mark.gazebo] if backend == "gazebo" else [],
    )
    for spec in SHIPPED_SPECS
    for backend in spec.plant_paths
]


def create_default_plant(spec, backend, **options):
    plant_type = plant_class(spec.kind, backend)
    vehicle = plant_type.load_vehicle(spec.default_models.get(backend, spec.default_vehicle))
    return create_plant(spec.kind, backend, vehicle, plant_type.load_scenario("default"), **options)


@pytest.mark.parametrize(("spec", "backend"), SHIPPED_BACKENDS)
def test_a_shipped_backend_satisfies_the_plant_protocol(spec, backend):
    command_count = len(spec.command_columns)
    with closing(create_default_plant(spec, backend)) as plant:
        assert isinstance(plant, Plant)
        assert plant.rate > 0
        assert isinstance(plant.get_setpoint(), spec.setpoint_type)
        measurement, truth = plant.sense(), plant.get_truth()
        assert len(np.hstack(measurement)) == len(spec.measurement_columns)
        assert (plant.sense(), plant.get_truth()) == (measurement, truth)

        plant.step(spec.command_type(*[0.1] * command_count))
        assert plant.sense() != measurement
        assert plant.get_truth() != truth and plant.get_truth().keys() == truth.keys()
        assert all(isinstance(value, float) for value in plant.get_truth().values())
        assert plant.is_lost is False

        for value in (np.nan, 0.0):
            plant.step(spec.command_type(*[value] * command_count))
            assert plant.is_lost is True


@pytest.mark.parametrize("spec", SHIPPED_SPECS, ids=lambda spec: spec.kind)
def test_an_unknown_backend_is_rejected_with_the_choices(spec):
    with pytest.raises(ParameterError, match="must be one of gazebo, builtin.*, not 'unknown'"):
        create_default_plant(spec, "unknown")


def test_gui_is_rejected_for_a_backend_without_one():
    with pytest.raises(ParameterError, match="gui needs the gazebo backend; the builtin"):
        create_default_plant(BALANCER, "builtin", gui=True)


def test_the_error_for_missing_gazebo_bindings_names_the_remedies():
    script = (
        "import sys; sys.modules['gz'] = None\n"
        "from irl_control.plants.kinds import create_plant\n"
        "create_plant('wip', 'gazebo', {}, None, 0)"
    )
    stderr = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stderr
    assert "MissingDependencyError" in stderr
    assert "./run" in stderr
    assert "builtin" in stderr
