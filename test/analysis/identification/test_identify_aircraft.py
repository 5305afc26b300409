"""`identify` on simulated flights with a known model, on PX4's SITL, and on a real flight."""

import json
import math
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from support import flight_logs
from support.bags import run_command, run_failing_command
from support.flying import Flight
from support.identification import (
    EFFECTIVENESS_NAMES,
    compute_true_derivatives,
    convert_to_flight_data,
    identify_draw,
    record_run,
    simulate_flight,
    write_flight_log,
)
from support.paths import DATA_DIRECTORY, REAL_FLIGHT_PATH

from irl_control.analysis.identification.aircraft.samples import read_flight_samples
from irl_control.analysis.identify_command import identify_run
from irl_control.analysis.load import load_run
from irl_control.analysis.run import Run
from irl_control.bench.case import FIRST_SCORING_SEED
from irl_control.cli.main import main
from irl_control.control.attitude.controller import AttitudeController
from irl_control.errors import BagError
from irl_control.formats.weights_file import read_weights
from irl_control.launching.node_parameters import resolve_controller
from irl_control.launching.plan import create_plan
from irl_control.launching.vehicle_parameters import read_shipped_gains
from irl_control.plants.aircraft.plant import AircraftPlant
from irl_control.vehicles.aircraft import AIRCRAFT, APPLIED_SURFACE_COLUMNS

VEHICLE = AircraftPlant.load_vehicle("ultra_stick")
INSTALLATION = {"delay": 0.03, "servo.lag": 0.035}
SITL_LOG = DATA_DIRECTORY / "px4_sitl_manoeuvres.ulg"


def get_estimates(result):
    return {estimate.name: estimate for estimate in result.estimates}


def assert_matches_truth(estimates, latency, names=EFFECTIVENESS_NAMES):
    truth = compute_true_derivatives(VEHICLE, estimates["cruise_airspeed"].value)
    for name in names:
        assert estimates[name].value == pytest.approx(truth[name], rel=0.1), name
        assert abs(estimates[name].value - truth[name]) < 3 * estimates[name].standard_deviation
    assert estimates["latency"].value == pytest.approx(latency, abs=0.005)


@pytest.fixture(scope="module")
def piloted_run():
    return simulate_flight("ultra_stick", 1, 60.0, has_doublets=True, is_stock=True, **INSTALLATION)


def test_turbulence_and_feedback_bias_least_squares_but_not_identify():
    run = simulate_flight("ultra_stick", 2, 60.0)
    estimates = get_estimates(identify_run(run))
    assert_matches_truth(estimates, 0.038, [*EFFECTIVENESS_NAMES[:2], "roll_damping"])
    assert estimates["cruise_airspeed"].value == pytest.approx(17.0, rel=0.05)
    rate, elevator = run.signals["rate_y"], run.signals["elevator"]
    regressors = np.column_stack([np.roll(elevator, round(0.038 * 250)), rate, np.ones(len(rate))])
    plain_estimate = np.linalg.lstsq(regressors, np.gradient(rate, run.time), rcond=None)[0][0]
    assert abs(plain_estimate / estimates["pitch_per_elevator"].value - 1) > 0.3


def test_a_flexible_aircraft_with_gaps_gets_its_mode_its_tone_and_a_warm_start():
    conditions = INSTALLATION | {"vibration.amplitude_deg_s": 2.0, "throttle.fixed": True}
    conditions |= {"vibration.frequency_hz": 90.0, "mode.frequency_hz": [14.0, 0.0, 0.0]}
    conditions |= {"imu.gap_duration": 0.06, "imu.gap_period": 7.0, "turbulence": "light"}
    run = simulate_flight("ultra_stick", 3, 60.0, True, True, **conditions)
    run.signals["step"] = np.arange(len(run.time))  # a trace, whose delay is that of our own loop
    result = identify_run(run)
    estimates = get_estimates(result)
    assert_matches_truth(estimates, 0.065)
    assert estimates["roll_mode_frequency"].value == pytest.approx(14.0, rel=0.03)
    assert estimates["roll_mode_residue"].value == pytest.approx(-0.5, abs=0.1)
    assert "pitch_mode_frequency" not in estimates
    tones = [estimates[f"{name}_frequency"].value for name in ("vibration", "second_vibration")]
    assert sorted(tones) == pytest.approx([250 - 2 * 90, 90], abs=0.5)

    errors = []
    for weights in (None, result.weights["weights"]):
        flight = Flight({}, vehicle="ultra_stick", **conditions)
        vehicle = AircraftPlant.resolve_vehicle(result.vehicle)
        flight.controller = AttitudeController(AircraftPlant.get_controller_parameters(vehicle))
        if weights:
            flight.controller.load_weights(weights)
        errors.append(flight.measure_rms_error(4.0))
    assert errors[1] < 0.9 * errors[0] < 2.0


def test_level_flight_gives_advice_and_no_number():
    level = {"events": [{"time": 0.0, "setpoint_deg": [0, 3, 0]}]}
    result = identify_run(simulate_flight("ultra_stick", 4, 30.0, scenario=level))
    assert result.summary["control_effectiveness"] == [None] * 9
    assert (result.summary["delay_s"], result.vehicle, result.weights) == (None, None, None)
    for advice, axis in zip(result.advice, ("Roll", "Pitch", "Yaw"), strict=True):
        assert advice.startswith(f"{axis} was not excited") and "ten times" in advice
    trim = Flight({}, vehicle="ultra_stick").plant.record["trim"][0]
    assert get_estimates(result)["elevator_trim"].value == pytest.approx(trim[1], abs=0.005)


@pytest.mark.parametrize("file_name", ["flight.ulg", "FLIGHT.BIN"])
def test_an_autopilots_default_rates_are_enough(piloted_run, file_name, tmp_path, capsys):
    path = write_flight_log(piloted_run, tmp_path / file_name)
    result = run_command(capsys, "identify", path, "--report", tmp_path / "page.html")
    truth = compute_true_derivatives(VEHICLE, result["cruise_airspeed"])
    expected = [abs(truth[name]) for name in EFFECTIVENESS_NAMES]
    assert result["control_effectiveness"][::4] == pytest.approx(expected, rel=0.15)
    assert result["delay_s"] + result["servo_lag_s"] == pytest.approx(0.065, abs=0.008)
    assert result["fit"][0] > 0.8 and result["vehicle"] is None


def test_a_log_that_aliases_a_fast_autopilot_gives_advice_and_no_number(tmp_path):
    # The best fit of this log has a quarter of the true effectiveness.
    run = simulate_flight("ultra_stick", 3, 90.0, **{"delay": 0.005, "servo.lag": 0.02})
    result = identify_run(load_run(write_flight_log(run, tmp_path / "flight.bin")))
    assert result.summary["control_effectiveness"] == [None] * 9 and result.vehicle is None
    assert any("logged at 25 Hz" in advice for advice in result.advice)


@pytest.mark.parametrize(("set_name", "seed"), [("realistic", 2029), ("turns.bin", 2021)])
def test_a_fit_that_is_several_times_wrong_is_withheld(set_name, seed):
    # A limit cycle in roll, and aliased feedback that the autoregression takes for noise.
    draw = identify_draw(set_name, FIRST_SCORING_SEED + seed)
    assert draw["roll_per_aileron"][0] is None and draw["pitch_per_elevator"][0] is None


def test_a_rudder_that_only_follows_the_aileron_counts_as_a_part_of_it():
    flight = Flight(read_shipped_gains("uav", "aerosonde") | {"controller": "pid"}, seed=5)

    def step_with_mixed_rudder(*inputs):
        command = flight.controller.step(*inputs)
        return command._replace(rudder=-0.5 * command.aileron)

    autopilot = SimpleNamespace(step=step_with_mixed_rudder, values=flight.controller.values)
    run = record_run(flight.plant, autopilot, 60.0)
    result = identify_run(run)
    estimate = get_estimates(result)["roll_per_aileron"]
    assert estimate.value == pytest.approx(126.5, rel=0.1)  # from the coefficients, at 25 m/s
    assert any("only followed the aileron, by -0.50" in advice for advice in result.advice)
    assert result.vehicle["control_effectiveness"][6:] == [0.0, 0.0, 0.0]
    run.parameters["airframe.mixer"] = "rudder_elevator"  # then the rudder is all that it has
    assert read_flight_samples(run, []).commands.values[:, 2].any()


def test_a_log_of_arduplanes_sitl_in_turbulence_gives_its_model():
    result = identify_run(load_run(DATA_DIRECTORY / "arduplane_sitl_turbulence.bin"))
    summary = result.summary
    # SIM_Plane has a unit inertia, 0.45 m² of wing, and these moment arms per unit of input, m.
    # The servos' travel of 0.5 rad is 0.8 of that unit, and their lag was set to 45 ms.
    force = 0.5 * 1.225 * summary["cruise_airspeed"] ** 2 * 0.45
    roll, *others = force * np.array([0.47, 0.24, 0.218]) * 0.8 / 0.5
    assert summary["control_effectiveness"][0] == pytest.approx(roll, rel=0.1)
    # Its gusts are nearly white, and move the pitch rate as much as the doublets do.
    assert summary["control_effectiveness"][4::4] == pytest.approx(others, rel=0.3)
    assert summary["servo_lag_s"] == pytest.approx(0.045, abs=0.005)
    assert result.vehicle and result.weights


def test_a_log_of_px4s_sitl_reaches_a_hardware_launch(tmp_path, capsys):
    path = tmp_path / "my plane.yaml"
    result = run_command(capsys, "identify", SITL_LOG, "--out", path)
    # The linearisation of SIH's aerodynamics at the flight's median state, per 0.5 rad of travel.
    # Its roll mode of 14 ms is faster than the log's commands, and its gyro has 8°/s of noise.
    assert result["control_effectiveness"][::4] == pytest.approx([660, 294, 275], rel=0.3)
    assert result["control_effectiveness"][2] < 0.0  # the fin is above the roll axis
    assert min(result["fit"]) > 0.8
    assert "Roll rate" in (tmp_path / "my plane.html").read_text()
    assert f"--vehicle '{path}'" in result["text"]
    arguments = {"backend": "hardware", "vehicle": str(path), "weights.initial": result["weights"]}
    values = resolve_controller(
        "uav", create_plan("uav", arguments, {}).nodes["attitude_controller"]
    )
    assert values["airframe.control_effectiveness"][0] == pytest.approx(
        result["control_effectiveness"][0], rel=1e-3
    )
    assert values["airframe.surface_limit"] == pytest.approx(0.5, rel=1e-3)
    vehicle = AircraftPlant.load_vehicle(str(path))
    flight = Flight({}, vehicle=str(path))
    flight.controller.load_weights(read_weights(flight.controller, result["weights"]))
    assert vehicle["cruise_airspeed"] == pytest.approx(11.35, abs=0.2)
    assert flight.measure_rms_error() < 2.0

    path.write_text(edited := path.read_text() + "# my own note\n")
    assert "--overwrite" in run_failing_command(capsys, "identify", SITL_LOG, "--out", path)
    assert path.read_text() == edited
    assert "a bag" in run_failing_command(capsys, "identify", SITL_LOG, "--out", SITL_LOG)


def test_no_file_is_written_from_commands_that_moved_nothing(piloted_run, tmp_path, capsys):
    flight = convert_to_flight_data(piloted_run.between(0.0, 24.0), [1, -1, -1])
    flight.surfaces = flight.surfaces[::-1].copy()
    log = flight_logs.write_ulog(tmp_path / "log.ulg", flight_logs.create_px4_topics(flight))
    assert main(["identify", str(log), "--out", str(tmp_path / "mine.yaml"), "--json"]) == 1
    result = json.loads(capsys.readouterr().out)
    assert result["control_effectiveness"] == [None] * 9 and result["advice"]
    assert sorted(path.name for path in tmp_path.iterdir()) == ["log.ulg", "mine.html"]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"dynamic_pressure": math.nan}, "no airspeed.*--set airframe.cruise_airspeed"),
        ({"dynamic_pressure": 1.0}, "no flight"),
        ({"rate_y": math.nan}, "no usable gyro"),
        ({"rate_y": 1e300}, "no usable gyro"),
        (dict.fromkeys(AIRCRAFT.command_columns, math.nan), "no usable surface commands"),
        (dict.fromkeys(AIRCRAFT.measurement_columns[:4], 0.0), "no usable orientation"),
    ],
)
def test_a_missing_signal_is_named(piloted_run, changes, message):
    columns = {name: np.full(len(piloted_run.time), value) for name, value in changes.items()}
    with pytest.raises(BagError, match=message):
        identify_run(replace(piloted_run, signals=piloted_run.signals | columns))


def test_a_trace_gives_the_surfaces_that_were_applied(piloted_run):
    row_count, signals = len(piloted_run.time), dict(piloted_run.signals)
    signals |= {"step": np.arange(row_count), "aileron": np.full(row_count, 0.1)}
    applied = np.where(np.arange(row_count) <= 2000, 0.2, np.nan)
    signals |= dict.fromkeys(APPLIED_SURFACE_COLUMNS, applied)
    events = [
        {"event": "pilot_override", "row": row, "active": is_active}
        for row, is_active in ((1000, True), (1500, True), (3000, False))
    ]
    commands = read_flight_samples(
        replace(piloted_run, signals=signals, events=events), []
    ).commands
    expected = [0.1] * 1000 + [0.2] * 1000 + [0.1] * (row_count - 3000)
    assert commands.values[:, 0].tolist() == expected


@pytest.mark.parametrize("duration", [0.01, 0.6, 5.0])
def test_a_short_flight_is_refused(piloted_run, duration):
    with pytest.raises(BagError, match="needs 8 s"):
        identify_run(piloted_run.between(0.0, duration))


@pytest.mark.skipif(not REAL_FLIGHT_PATH.exists(), reason="needs ../shared/data")
def test_the_halves_of_a_real_flight_agree_and_predict_the_roll_rate():
    data = np.load(REAL_FLIGHT_PATH)
    speed = data["indicated_airspeed"]
    columns = np.column_stack(
        [data["time"], data["orientation_frd_to_ned"], data["rates_frd"]]
        + [0.5 * 1.225 * speed * np.abs(speed), data["commands"]]
    )
    names = ("time", *AIRCRAFT.measurement_columns[:8], *AIRCRAFT.command_columns)
    run = Run(REAL_FLIGHT_PATH, "babyshark", "uav", dict(zip(names, columns.T.astype(float))))
    run.parameters = {"airframe.cruise_airspeed": 21.0}
    middle = run.time[-1] / 2
    spans = ((0, middle), (middle, 2e3), (0, 2e3))
    summaries = [identify_run(run.between(*span)).summary for span in spans]
    first, second, whole = (summary["control_effectiveness"][::4] for summary in summaries)
    assert first == pytest.approx(second, rel=0.1)
    # The thesis's roll and pitch. Its yaw is a mean over large deflections, and ours a slope at 0.
    assert whole[:2] == pytest.approx([76.5, -27.4], rel=0.2)
    assert min(summary["fit"][0] for summary in summaries[1:]) > 0.85
