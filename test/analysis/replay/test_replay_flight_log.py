"""`replay` and `analyze` on a flight log."""

import json
import math

import numpy as np
import pytest
from support import bags, piloting
from support import flight_logs as logs

from irl_control.analysis.load import load_run
from irl_control.plants.kinds import plant_class
from irl_control.rotations import euler_from_quaternion


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(params=[".ulg", ".BIN"])
def two_flights(request, tmp_path):
    """A log with a landing from 4 to 7 s, and the flight that it was written from."""
    flight, path = logs.create_sine_flight(10.0, 100.0), tmp_path / f"log{request.param}"
    flight.is_flying = (flight.time < 4.0) | (flight.time >= 7.0)
    return logs.write_flight_log(path, flight), flight


def test_analyze_reports_no_dropout_for_the_time_on_the_ground(two_flights, capsys):
    path, flight = two_flights
    summary = bags.run_command(capsys, "analyze", path, "--csv", "signals.csv")
    assert summary["report"] == "log.html" and summary["kind"] == "uav"
    assert not summary["findings"] and summary["loop"]["dropped_percent"] == 0.0
    assert {"roll", "pitch"} <= summary["tracking"].keys()
    assert "write into" in bags.run_failing_command(capsys, "analyze", path, "--out", path)


def test_replay_compares_with_the_vehicle_s_limit_and_signs(two_flights, capsys):
    path, flight = two_flights
    options = ("--vehicle", "aerosonde", "--controller", "pid", "--csv", "commands.csv")
    result = bags.run_command(capsys, "replay", path, *options)
    table = np.genfromtxt("commands.csv", delimiter=",", names=True)
    assert result["steps"] == len(table) > 300 and result["skipped_steps"] == 0
    plant_type = plant_class("uav")
    values = plant_type.get_controller_parameters(plant_type.load_vehicle("aerosonde"))
    assert values["airframe.control_derivatives"][4] < 0  # its positive elevator lowers the nose
    for name, sign, column in (("aileron", 1, 0), ("elevator", -1, 1)):
        demand = np.interp(table["time"], flight.time, flight.surfaces[:, column])
        expected = sign * values["airframe.surface_limit"] * demand
        assert table[f"recorded_{name}"] == pytest.approx(expected, abs=0.01)
    assert np.ptp(table["aileron"][table["time"] > 7.0]) > 0.01  # it flies on after the gap


def test_a_flight_log_has_no_plant_to_rerun(two_flights, capsys):
    arguments = ("replay", two_flights[0], "--vehicle", "aerosonde", "--closed-loop")
    assert "not of a simulation" in bags.run_failing_command(capsys, *arguments)


def test_a_bag_without_a_trace_has_its_logged_commands(tmp_path):
    time = bags.create_times(2)
    messages = bags.create_flight(time, aileron=0.1 * time)
    commands = [message for message in messages if message[0].endswith("actuator_commands")]
    other_messages = [x for x in messages if not x[0].endswith("actuator_commands")]
    bags.write_bag(tmp_path / "bag", other_messages + commands[3::5])
    logged_commands = load_run(tmp_path / "bag").logged_commands
    assert logged_commands["time"] == pytest.approx(time[3::5], abs=1e-6)
    assert logged_commands["aileron"] == pytest.approx(0.1 * time[3::5])


@pytest.fixture(scope="module")
def piloted_flight():
    """25 s of doublets, the surface limit (rad), and the true roll and pitch effectiveness."""
    plant = piloting.create_test_plant("aerosonde")
    pilot, rows = piloting.Pilot(plant), []
    for _ in range(round(25 * plant.rate)):
        sample = plant.sense()
        command = pilot.compute_command(sample)
        angles = euler_from_quaternion(sample.orientation_frd_to_ned)
        rows.append((*sample.rates_frd, *angles, *sample.specific_force_frd, *command, sample[2]))
        plant.step(command)
    rates, angles, force, surfaces, rest = np.hsplit(np.array(rows), [3, 6, 9, 12])
    effectiveness = np.diag(piloting.compute_true_derivatives(plant.vehicle))
    limit, speed = math.radians(plant.vehicle["surface_limit_deg"]), np.sqrt(rest[:, 1] / 0.6125)
    time, demands = np.arange(len(rows)) / plant.rate, surfaces * np.sign(effectiveness) / limit
    flight = logs.FlightData(
        time, rates, angles, force, 0 * angles, demands, rest[:, 0], speed, speed
    )
    return flight, limit, np.abs(effectiveness[:2])


@pytest.mark.parametrize("suffix", [".ulg", ".bin"])
def test_replay_without_a_vehicle_learns_it_from_the_log(piloted_flight, suffix, tmp_path, capsys):
    flight, limit, expected = piloted_flight
    path = logs.write_flight_log(tmp_path / f"log{suffix}", flight)
    options = ("--set", f"airframe.surface_limit={limit}", "--export-weights", "weights.json")
    result = bags.run_command(capsys, "replay", path, *options)
    assert any("median airspeed" in note for note in result["notes"])
    weights = json.loads((tmp_path / "weights.json").read_text())["weights"]
    learned = np.diag(np.reshape(weights["nominal_effectiveness"], (3, 3)))[:2]
    assert np.abs(learned) == pytest.approx(expected, rel=0.25)
