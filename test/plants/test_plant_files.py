"""Vehicle files and scenario files: validation, events and estimated values."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.paths import ROOT
from support.vehicles import (
    AIRCRAFT_NAMES,
    BALANCER_NAMES,
    create_doublet_law,
    create_test_plant,
    get_trim_command,
    simulate_plant,
)

from irl_control.errors import FileError, ParameterError
from irl_control.paths import get_share_directory
from irl_control.plants.kinds import plant_class
from irl_control.plants.scenario import Scenario

CONFIG_DIRECTORY = get_share_directory() / "config"
DEFAULT_VEHICLES = {"uav": "aerosonde", "wip": "upkie"}


@pytest.mark.parametrize(
    "path", sorted(CONFIG_DIRECTORY.glob("scenarios/*/*")), ids=lambda path: path.stem
)
def test_every_event_of_a_shipped_scenario_takes_effect_on_time(path):
    plant = create_test_plant(DEFAULT_VEHICLES[path.parent.name], path.stem)
    for time, changes in plant.scenario.events:
        plant.record["step_count"] = round(time * plant.rate)
        plant.apply_due_events()
        assert changes.items() <= plant.conditions.items()
        assert plant.next_event_step > plant.step_count
    assert 0 < time < plant.conditions["duration"]


def test_events_are_sorted_and_repeat():
    events = [{"time": 0.3, "setpoint_deg": [9, 0, 0]}, {"time": 0.1, "setpoint_deg": [0, 0, 0]}]
    plant = create_test_plant("aerosonde", {"rate": 20, "repeat": 0.4, "events": events})
    is_banked = []
    for _ in range(16):
        is_banked.append(int(plant.get_setpoint().roll > 0))
        plant.step(get_trim_command(plant))
    assert is_banked == [0, 0, 0, 0, 0, 0, 1, 1, 1, 1, 0, 0, 0, 0, 1, 1]


@pytest.mark.parametrize(
    ("kind", "old_text", "new_text", "message"),
    [
        ("uav", "mass: 11.0", "", "missing: mass"),
        ("uav", "mass: 11.0", "mass: -1", "mass must be within"),
        ("uav", "span:", "spam:", "did you mean 'span'"),
        ("uav", "0.1204", "2.0", "inertia needs"),
        ("uav", "cruise_airspeed: 25.0", "cruise_airspeed: 50", "within airspeed_envelope"),
        ("uav", "0.8244, 1.135, 1.759", "8244, 11350, 17590", "is inertia in kg cm²"),
        ("uav", "roll_rate: -0.51", "roll_rate: 0.51", "roll.roll_rate must be within -200 to 0"),
        ("uav", "aileron: 0.17,", "", "missing: roll.aileron"),
        ("uav", "elevator: -0.99", "elevator: 0", "pitch.elevator cannot be 0"),
        ("wip", "0.15,", "0.5,", "body.inertia"),
        ("wip", "0.0001745", "0.01", "wheel.inertia cannot exceed"),
        ("wip", "0.3048", ".nan", "wheel.separation must be a finite number"),
    ],
)
def test_an_invalid_vehicle_file_is_rejected_with_its_path_and_the_cause(
    tmp_path, kind, old_text, new_text, message
):
    path = tmp_path / "my vehicle.yaml"
    path.write_text(
        (CONFIG_DIRECTORY / f"vehicles/{kind}/{DEFAULT_VEHICLES[kind]}.yaml")
        .read_text()
        .replace(old_text, new_text)
    )
    with pytest.raises(ParameterError, match=f"my vehicle.yaml: .*{message}"):
        plant_class(kind).load_vehicle(path)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("turbulence: heavy", "one of none, light, moderate"),
        ("delay: 0.5", "delay must be within"),
        ("events: 3", "events must be a list"),
        ("events: [{wind: [1, 0, 0]}]", "event 1: needs a 'time'"),
        ("events: [{time: 1}, {time: 2, rate: 100}]", "event 2: rate cannot change"),
        ("events: [{time: 1, setpoint: [1, 0, 0]}]", "did you mean 'setpoint_deg'"),
        ("repeat: 5\nevents: [{time: 6}]", "must be above its time"),
        ("rate: [", "bad.yaml"),
    ],
)
def test_an_invalid_scenario_file_is_rejected_with_the_cause(tmp_path, text, message):
    (tmp_path / "bad.yaml").write_text(text)
    with pytest.raises((ParameterError, FileError), match=message):
        plant_class("uav").load_scenario(tmp_path / "bad.yaml")


def test_a_world_path_is_resolved_relative_to_the_scenario_file(tmp_path):
    (tmp_path / "yard.sdf").touch()
    for world, expected in (("yard.sdf", str(tmp_path / "yard.sdf")), ("ramp", "ramp")):
        (tmp_path / "run.yaml").write_text(f"world: {world}")
        scenario = plant_class("wip").load_scenario(tmp_path / "run.yaml")
        assert scenario.conditions["world"] == expected


def create_full_and_estimated_plants(name):
    """Return a shipped vehicle's plant, and one created from only its required keys."""
    full_plant = create_test_plant(name)
    required_keys = [parameter.name for parameter in full_plant.VEHICLE if parameter.required]
    vehicle = full_plant.resolve_vehicle({key: full_plant.vehicle[key] for key in required_keys})
    return full_plant, type(full_plant)(vehicle, full_plant.scenario)


@pytest.mark.parametrize("name", AIRCRAFT_NAMES)
@pytest.mark.parametrize(("surface_index", "rate_key"), [(0, "rate_x"), (1, "rate_y")])
def test_an_estimated_aircraft_approximates_the_doublet_response(name, surface_index, rate_key):
    reference, estimated = (
        abs(simulate_plant(plant, create_doublet_law(surface_index), 2)[rate_key]).max()
        for plant in create_full_and_estimated_plants(name)
    )
    print(name, rate_key, estimated / reference)
    assert 1 / 3 < estimated / reference < 3


@pytest.mark.parametrize("name", BALANCER_NAMES)
def test_an_estimated_robot_approximates_the_tilt_response(name):
    reference, estimated = (
        simulate_plant(plant, lambda _: (0.2, 0.2), 0.1)["tilt"][-1]
        for plant in create_full_and_estimated_plants(name)
    )
    print(name, estimated / reference)
    assert 2 / 3 < estimated / reference < 1.5


@pytest.mark.parametrize(("kind", "example_name"), [("uav", "my_aircraft"), ("wip", "my_robot")])
def test_an_estimate_never_replaces_an_explicit_value(kind, example_name):
    plant_type = plant_class(kind)
    example = plant_type.load_vehicle(ROOT / "examples" / f"{example_name}.yaml")
    overrides = {
        name: np.multiply(value, 1.01).tolist()
        for name, value in example.items()
        if not plant_type.VEHICLE[name].choices and np.isnan(plant_type.VEHICLE[name].default).any()
    }
    assert overrides
    assert plant_type.resolve_vehicle(example | overrides) == example | overrides


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.floats(0.5, 5), st.floats(4, 18), st.floats(0.15, 0.9), st.floats(10, 40), st.booleans())
def test_a_plausible_aircraft_with_only_required_keys_trims_across_its_envelope(
    span, aspect_ratio, lift, cruise_airspeed, is_elevator_reversed
):
    area, plant_type = span**2 / aspect_ratio, plant_class("uav")
    mass = lift * 0.5 * 1.225 * cruise_airspeed**2 * area / 9.81
    inertia = mass * span**2 * np.array([0.015, 0.02, 0.033, 0])
    dimensions = {"mass": mass, "inertia": inertia, "span": span, "wing_area": area}
    derivatives = {
        "roll.aileron": 0.15,
        "pitch.elevator": 0.8 if is_elevator_reversed else -0.8,
        "yaw.rudder": 0,
    }
    vehicle = plant_type.resolve_vehicle(
        dimensions | derivatives | {"cruise_airspeed": cruise_airspeed}
    )
    for airspeed in (*vehicle["airspeed_envelope"], cruise_airspeed):
        plant = plant_type(
            vehicle, Scenario.from_mapping(plant_type.CONDITIONS, {"airspeed": airspeed})
        )
        assert simulate_plant(plant, get_trim_command, 0.1)["altitude"] == pytest.approx(200)
    assert get_trim_command(plant)[1] == pytest.approx(0, abs=0.02)


def test_an_unknown_vehicle_lists_the_shipped_ones():
    with pytest.raises(FileError, match="big, hobby, upkie"):
        plant_class("wip").load_vehicle("segway")


def test_a_negative_seed_is_rejected():
    with pytest.raises(ParameterError, match="seed"):
        create_test_plant("upkie", seed=-1)
