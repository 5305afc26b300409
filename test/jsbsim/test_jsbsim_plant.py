"""The JSBSim plant against kinematics, and against the built-in plant's own equations of motion."""

import re
from pathlib import Path

import numpy as np
import psutil
import pytest
from scipy.integrate import trapezoid
from scipy.spatial.transform import Rotation
from support.jsbsim_models import write_glider
from support.paths import ROOT

from irl_control.bench.jsbsim.suites import DEFAULT_MODELS
from irl_control.errors import IrlControlError
from irl_control.jsbsim.aircraft import UNSUPPORTED_CONDITIONS, JsbsimAircraft
from irl_control.plants.aircraft.plant import AircraftPlant
from irl_control.plants.aircraft.tables import CONDITIONS, VEHICLE
from irl_control.plants.kinds import create_plant
from irl_control.plants.scenario import Scenario
from irl_control.signals import AircraftCommand

RATE = CONDITIONS["rate"].default
SURFACE_STEP = (0.03, -0.02, 0.02, 0.0)  # rad


def create_aircraft(name, conditions=None, backend="jsbsim", seed=0):
    """Return a model's plant. On the builtin backend that is the model's surrogate."""
    vehicle = JsbsimAircraft.load_vehicle(name)
    vehicle = vehicle if backend == "jsbsim" else VEHICLE.select(vehicle)
    scenario = Scenario.from_mapping(CONDITIONS, conditions or {})
    return create_plant("uav", backend, vehicle, scenario, seed)


def fly_open_loop(plant, duration, offset=0.0):
    """Hold the trim command plus `offset`, and return the state record at each sample."""
    command = AircraftCommand(*(plant.record["trim"][0] + offset))
    states = [plant.record.copy()]
    for _ in range(round(duration * plant.rate)):
        plant.step(command)
        states.append(plant.record.copy())
    return np.concatenate(states)


@pytest.mark.parametrize("name", DEFAULT_MODELS)
def test_the_trim_is_steady_in_wind(name):
    plant = create_aircraft(name, {"wind": [-3.0, 2.0, 0.0], "pitot_noise": 0.0})
    states = fly_open_loop(plant, 3.0)
    assert np.abs(states["rates_frd"]).max() < 5e-4 and np.abs(states["sideslip"]).max() < 2e-4
    assert states["airspeed"] == pytest.approx(plant.vehicle["cruise_airspeed"], abs=0.02)
    pressure = 0.5 * plant.vehicle["air_density"] * plant.vehicle["cruise_airspeed"] ** 2
    assert plant.sense().dynamic_pressure == pytest.approx(pressure, rel=0.002)
    climb = plant.get_truth()["altitude"] - 200.0
    assert climb < -2.0 if name == "SGS" else abs(climb) < 0.05


def test_rates_attitude_force_velocity_and_position_are_consistent():
    states = fly_open_loop(create_aircraft("c172p", {"turbulence": "light"}), 3.0, SURFACE_STEP)
    attitudes = Rotation.from_quat(np.roll(states["orientation"], -1, axis=1))
    increments = (attitudes[:-1].inv() * attitudes[1:]).as_rotvec()
    mean_rates = 0.5 * (states["rates_frd"][1:] + states["rates_frd"][:-1])
    assert np.abs(mean_rates).max() > 0.1
    assert increments * RATE == pytest.approx(mean_rates, abs=5e-4)
    accelerations = attitudes.apply(states["specific_force_frd"].copy()) + (0.0, 0.0, 9.78)
    for derivatives, name in (
        (accelerations, "velocity_ned"),
        (states["velocity_ned"], "position_ned"),
    ):
        change = states[name][-1] - states[name][0]
        assert trapezoid(derivatives, dx=1 / RATE, axis=0) == pytest.approx(change, abs=0.05)


@pytest.mark.parametrize(
    "conditions",
    [
        {},
        {"delay": 0.0, "servo.lag": 0.0, "rate": 100.0},
        {"delay": 0.07, "servo.pwm_rate": 50.0, "servo.backlash_deg": 0.5},
        {"turbulence": "moderate", "wind": [4.0, -3.0, 0.0]},
        {"initial_attitude_deg": [40.0, -10.0]},
        {"fault.effectiveness": [0.5, 0.8, -1.0], "fault.surface_bias_deg": [2.0, 0.5, 0.0]},
        {"fault.stuck": [1.0, 0.0, 0.0], "fault.stuck_deg": [-2.0, 0.0, 0.0]},
        {"events": [{"time": 0.1, "fault.inertia_scale": 2.0}]},
        {"events": [{"time": 0.1, "fault.cg_shift": [-0.05, 0.01, 0.03]}]},
    ],
    ids=lambda conditions: ",".join(conditions),
)
def test_a_linear_model_responds_as_on_the_builtin_plant(tmp_path, conditions):
    point_masses = [(30.0, (2.0, 0.0, 1.0)), (30.0, (-2.0, 0.0, -1.0))]
    path = write_glider(tmp_path, point_masses=point_masses)
    rates, expected = (
        fly_open_loop(create_aircraft(path, conditions, backend), 0.4, SURFACE_STEP)["rates_frd"]
        for backend in ("jsbsim", "builtin")
    )
    assert np.all(np.abs(rates - expected).max(axis=0) < 0.03 * np.abs(expected).max(axis=0))


@pytest.mark.parametrize("name", DEFAULT_MODELS)
def test_the_surrogate_has_the_models_step_response(name):
    rates, expected = (
        fly_open_loop(create_aircraft(name, backend=backend), 0.5, SURFACE_STEP)["rates_frd"][:, :2]
        for backend in ("builtin", "jsbsim")
    )
    assert np.all(np.abs(rates - expected).max(axis=0) < 0.1 * np.abs(expected).max(axis=0))


@pytest.mark.parametrize("delay_periods", [0, 3])
def test_the_backend_adds_no_delay(delay_periods):
    plant = create_aircraft("SGS", {"delay": delay_periods / RATE, "servo.lag": 0.0})
    roll_rates = fly_open_loop(plant, 0.04, (0.02, 0.0, 0.0, 0.0))["rates_frd"][:, 0]
    assert np.argmax(roll_rates > 1e-4) == delay_periods + 1


def test_a_seed_repeats_a_flight_exactly():
    first, second, third = (
        fly_open_loop(create_aircraft("pc7", {"turbulence": "light"}, seed=seed), 0.5)["euler"]
        for seed in (1, 1, 2)
    )
    assert np.array_equal(first, second) and not np.array_equal(first, third)


def test_there_is_no_ground_and_the_density_follows_the_altitude():
    plant = create_aircraft("SGS", {"altitude": 0.0})
    fly_open_loop(plant, 3.0)
    assert plant.get_truth()["altitude"] < -2.0 and not plant.is_lost
    plant = create_aircraft("T37", {"altitude": 3000.0, "airspeed": 90.0, "pitot_noise": 0.0})
    assert plant.sense().dynamic_pressure == pytest.approx(0.5 * 0.9093 * 90.0**2, rel=1e-3)


@pytest.mark.parametrize(
    ("conditions", "cause"),
    [
        ({"fault.stability_scale": 0.6}, "cannot apply fault.stability_scale = 0.6"),
        ({"events": [{"time": 9.0, "fault.stability_scale": 1.4}]}, "fault.stability_scale"),
        ({"servo.limit_deg": 30.0}, "servo.limit_deg = 30 exceeds the travel"),
        ({"servo.limit_deg": 1.0}, "servo.limit_deg = 1 is below"),
        ({"airspeed": 120.0}, "cannot trim c172p at airspeed = 120"),
        ({"world": "rough"}, "only the world 'sky'"),
    ],
)
def test_a_condition_that_cannot_be_applied_is_refused(conditions, cause):
    with pytest.raises(IrlControlError, match=cause):
        create_aircraft("c172p", conditions)


def test_a_refused_live_change_changes_nothing():
    plant = create_aircraft("SGS")
    with pytest.raises(IrlControlError, match="fault.stability_scale"):
        plant.change_conditions({"fault.stability_scale": 0.5, "delay": 0.05})
    assert plant.conditions == CONDITIONS.resolve({})


def test_every_condition_of_the_builtin_dynamics_is_applied_or_refused():
    directory = ROOT / "irl_control/plants/aircraft"
    source = "".join((directory / name).read_text() for name in ("forces.py", "motion.py"))
    handled_names = ("wind", "fault.cg_shift", "fault.inertia_scale", *UNSUPPORTED_CONDITIONS)
    fields = {AircraftPlant.CONDITIONS[name].field for name in handled_names}
    assert set(re.findall(r"conditions\.(\w+)", source)) == fields


@pytest.mark.parametrize("name", ["737", "c172x", "global5000", "own"])
def test_no_socket_file_or_console_output_is_opened(name, tmp_path, monkeypatch, capfd):
    """The 737 declares listening ports, and the next two declare CSV files."""
    monkeypatch.chdir(tmp_path)
    if name == "own":
        output = (
            f'<output name="{tmp_path}/log.csv" type="CSV" rate="10"><rates>ON</rates></output>'
        )
        name = write_glider(tmp_path, extra_xml=output)
    model_path = JsbsimAircraft.find_vehicle_file(name)

    def list_resources():
        process = psutil.Process()
        paths = [
            *tmp_path.rglob("*"),
            *model_path.parent.rglob("*"),
            *model_path.parents[2].glob("*"),
        ]
        return process.net_connections("inet"), process.open_files(), sorted(map(Path, paths))

    create_aircraft("SGS")  # loads the compiled code
    connections, open_files, paths = list_resources()
    plant = create_aircraft(name)
    fly_open_loop(plant, 0.2)
    new_connections, new_open_files, new_paths = list_resources()
    assert {x.fd for x in new_connections} <= {x.fd for x in connections}
    assert {x.path for x in new_open_files} <= {x.path for x in open_files} and new_paths == paths
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("name", DEFAULT_MODELS)
def test_a_benchmark_models_surfaces_follow_the_servos_directly(name):
    plant = create_aircraft(name, {"turbulence": "moderate"})
    names = [f"fcs/{surface}-pos-rad" for surface in ("left-aileron", "elevator", "rudder")]
    for _ in range(10):
        deflections = fly_open_loop(plant, 0.02, SURFACE_STEP)["effective_surfaces"][-1]
        assert [plant.model.fdm[name] for name in names] == pytest.approx(deflections, abs=1e-9)
