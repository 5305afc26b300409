"""`airframe.control_effectiveness`, in place of the inertia, the dimensions and the derivatives."""

import numpy as np
import pytest
from support.flying import LAW_OVERRIDES, Flight
from support.piloting import compute_true_derivatives
from support.vehicles import AIRCRAFT_NAMES

from irl_control.bench.aircraft.realistic.airframe import sample_airframe
from irl_control.bench.aircraft.realistic.families import FAMILIES
from irl_control.control.attitude.controller import AttitudeController
from irl_control.errors import ParameterError, WeightsError
from irl_control.formats.weights_file import describe_weights, read_weights, write_weights
from irl_control.launching.node_parameters import resolve_controller, select_controller_parameters
from irl_control.nodes.hardware.conversions import compute_surface_gains
from irl_control.plants.aircraft.plant import AircraftPlant

NAME = "airframe.control_effectiveness"
LIMITS = {"airframe.cruise_airspeed": 18.0, "airframe.surface_limit": 0.4}
AIRFRAME = LIMITS | {NAME: [90.0, 0, 4.0, 0, -60.0, 0, -3.0, 0, -15.0]}


def describe_by_effectiveness(vehicle):
    matrix = compute_true_derivatives(vehicle)
    return {NAME: matrix.ravel().tolist()}


@pytest.mark.parametrize(
    ("vehicle", "law"),
    [*((name, "default") for name in AIRCRAFT_NAMES), ("aerosonde", "pid"), ("aerosonde", "indi")],
)
def test_the_effectiveness_flies_as_well_as_the_geometry(vehicle, law):
    overrides = LAW_OVERRIDES[law] | describe_by_effectiveness(AircraftPlant.load_vehicle(vehicle))
    error = Flight(overrides, vehicle=vehicle).measure_rms_error()
    assert error < 1.15 * Flight(LAW_OVERRIDES[law], vehicle=vehicle).measure_rms_error() < 5.0


def test_the_papers_law_settles_with_the_effectiveness():
    vehicle = AircraftPlant.load_vehicle("aerosonde") | {"cruise_airspeed": 35.0}  # the scenario's
    overrides = describe_by_effectiveness(vehicle)
    flight = Flight(LAW_OVERRIDES["paper"] | overrides, "paper")
    flight.run(15)
    assert np.less(flight.plant.get_score()["settled_error_deg"], (1, 2, 3)).all()


@pytest.mark.parametrize("family", FAMILIES, ids=lambda family: family.name)
def test_the_true_derivatives_of_any_aircraft_load_as_weights(family):
    generator = np.random.default_rng(0)
    for _ in range(8):
        vehicle = sample_airframe(generator, family)
        airspeed = vehicle["cruise_airspeed"]
        controller = AttitudeController(
            LIMITS | {"airframe.cruise_airspeed": airspeed} | describe_by_effectiveness(vehicle)
        )
        weights = {name: view.copy() for name, view in controller.get_weights().items()}
        columns = ("roll_rate", "pitch_rate", "yaw_rate", "sideslip", "alpha")
        scales = [*(vehicle[key] / (2 * airspeed) for key in ("span", "chord", "span")), 1, 1]
        weights["derivatives"][:, 3:8] = compute_true_derivatives(vehicle, columns) * scales
        controller.load_weights(weights)
        assert np.array_equal(controller.get_weights()["derivatives"], weights["derivatives"])


@pytest.mark.parametrize("extra", [{"airframe.span": 2.0}, {"airframe.inertia": [1, 2, 3, 0]}])
def test_both_descriptions_are_an_error(extra):
    for resolve in (AttitudeController, lambda values: resolve_controller("uav", values)):
        with pytest.raises(ParameterError, match=f"either {next(iter(extra))} or {NAME}, not both"):
            resolve(AIRFRAME | extra)


@pytest.mark.parametrize("vehicle", [{}, {"vehicle": "ultra_stick"}])
def test_a_node_takes_the_effectiveness_in_place_of_its_vehicles_geometry(vehicle):
    values = resolve_controller("uav", AIRFRAME | vehicle | {"sensor_source": "simulation"})
    assert resolve_controller("uav", values) == values  # as after `ros2 param dump`
    controller = AttitudeController(select_controller_parameters("uav", values))
    assert controller.get_weights()["derivatives"][:, :3].ravel().tolist() == AIRFRAME[NAME]


def test_an_effectiveness_without_pitch_control_is_an_error():
    with pytest.raises(ParameterError, match=f"{NAME} = .* nonzero roll per aileron and pitch"):
        AttitudeController(LIMITS | {NAME: [90.0, 0, 0, 0, 0, 0, 0, 0, -15.0]})


def test_an_aircraft_without_ailerons_has_a_finite_prior():
    matrix = [0, 0, 8.0, 0, -60.0, 0, 0, 0, -15.0]
    controller = AttitudeController(LIMITS | {NAME: matrix, "airframe.mixer": "rudder_elevator"})
    assert (np.diag(controller.get_weights()["derivatives"][:, 3:]) < -0.1).all()


def test_an_adapter_takes_the_signs_of_the_effectiveness():
    values = resolve_controller("uav", AIRFRAME) | {"surfaces.travel": [0.0, 0.0, 0.5]}
    assert compute_surface_gains(values) == [2.5, -2.5, -2.0]


def test_a_weights_file_is_made_for_the_effectiveness(tmp_path):
    controller, path = AttitudeController(AIRFRAME), tmp_path / "weights.json"
    content = describe_weights(controller)
    assert content["made_for"] == {"kind": "uav", "profile": "default"} | AIRFRAME
    write_weights(content, path)
    assert read_weights(controller, path) == content["weights"]
    with pytest.raises(WeightsError, match=f"made for {NAME}"):
        read_weights(AttitudeController(LIMITS | {NAME: np.multiply(AIRFRAME[NAME], 2)}), path)
    with pytest.raises(WeightsError, match=r"made for a vehicle without airframe\.inertia"):
        read_weights(Flight({}).controller, path)
