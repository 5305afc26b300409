"""A flight log gives the flight that was written, for each firmware version and airframe."""

import numpy as np
import pytest
from support import flight_logs as logs
from support.paths import DATA_DIRECTORY

from irl_control.analysis.load import load_run
from irl_control.control.attitude.parameters import PARAMETERS
from irl_control.errors import BagError

SURFACES = ("aileron", "elevator", "rudder")
SURFACE_LIMIT = PARAMETERS["airframe.surface_limit"].default
SITL_LOG = DATA_DIRECTORY / "px4_sitl_manoeuvres.ulg"
each_autopilot = pytest.mark.parametrize("suffix", [".ulg", ".bin"])


@pytest.fixture
def flight():
    return logs.create_sine_flight()


def write_log(directory, suffix, flight, omitted_names=(), is_vtol=False):
    path = directory / f"flight{suffix}"
    if suffix == ".ulg":
        topics = logs.create_px4_topics(flight, vtol="standard" if is_vtol else None)
        return logs.write_ulog(path, {k: v for k, v in topics.items() if k[0] not in omitted_names})
    messages = [x for x in logs.create_ardupilot_messages(flight) if x[0] not in omitted_names]
    return logs.write_dataflash(path, messages, logs.CONVENTIONAL_SERVOS | {"Q_ENABLE": is_vtol})


def compute_flight_time(run):
    return run.compute_stamps() - logs.BOOT_TIME


def get_columns(messages, name):
    return next(columns for message_name, _, columns in messages if message_name == name)


def assert_matches_flight(run, flight, surfaces=None):
    """The last 0.2 s are not compared, since a slow signal has no sample after them."""
    time = compute_flight_time(run)
    is_compared = time < flight.time[-1] - 0.2
    rows = np.searchsorted(flight.time, time[is_compared] - 1e-6)
    surfaces = flight.surfaces if surfaces is None else surfaces
    for names, values, tolerance in (
        (("rate_x", "rate_y", "rate_z"), flight.rates, 1e-6),
        (("roll", "pitch"), flight.angles[:, :2], 1e-3),
        ([f"specific_force_{axis}" for axis in "xyz"], flight.specific_force, 5e-3),
        (("setpoint_roll", "setpoint_pitch"), flight.setpoint[:, :2], 0.03),
        (SURFACES, surfaces * SURFACE_LIMIT, 3e-3),
        (("throttle", "airspeed"), np.c_[flight.throttle, flight.airspeed], 6e-3),
        (("dynamic_pressure",), 0.6125 * flight.airspeed[:, None] ** 2, 0.1),
    ):
        actual = np.transpose([run.signals[name][is_compared] for name in names])
        np.testing.assert_allclose(actual, values[rows], atol=tolerance, err_msg=str(names))
    yaw_error = run.signals["yaw"][is_compared] - flight.angles[rows, 2]
    assert np.abs(np.sin(0.5 * yaw_error)).max() < 1e-3
    assert run.kind == "uav" and run.time[0] == 0.0 and run.duration > flight.time[-1] - 0.1
    assert not run.problems and not any("ground speed" in note for note in run.notes)


@pytest.mark.parametrize("vtol", [None, *logs.VTOL_TYPES])
@pytest.mark.parametrize(
    ("minor_version", "rate"),
    [(8, 100 / 3), (9, 100 / 3), (10, 50), (13, 200), (14, 200), (17, 200)],
)
def test_px4_versions_and_airframes(tmp_path, flight, minor_version, rate, vtol):
    version, parameters = (1, minor_version, 0), {"VT_TYPE": logs.VTOL_TYPES[vtol]} if vtol else {}
    topics = logs.create_px4_topics(flight, version, vtol)
    run = load_run(logs.write_ulog(tmp_path / "flight.ulg", topics, parameters, version))
    assert_matches_flight(run, flight)
    assert (run.name, run.autopilot) == ("flight", "PX4") and run.period == pytest.approx(1 / rate)


@pytest.mark.parametrize(
    ("version", "name"),
    [((3, 2), "a.bin"), ((3, 7), "a.bin"), ((3, 9), "a.BIN"), ((4, 1), "a"), ((4, 7), "a.bin")]
    + [((3, 9), "a.log"), ((4, 7), "a.log")],
)
def test_arduplane_versions_and_file_names(tmp_path, flight, version, name):
    messages = logs.create_ardupilot_messages(flight, version)
    parameters = logs.CONVENTIONAL_SERVOS if version >= (3, 8) else {}
    run = load_run(logs.write_dataflash(tmp_path / name, messages, parameters))
    assert_matches_flight(run, flight)
    assert (run.name, run.autopilot) == ("a", "ArduPilot") and run.period == pytest.approx(0.02)


@pytest.mark.parametrize(("suffix", "rate"), [(".ulg", 50), (".bin", 25)])
def test_logged_commands_keep_their_own_times(tmp_path, flight, suffix, rate):
    flight.is_flying[flight.time < 4.0] = False
    run = load_run(write_log(tmp_path, suffix, flight), facts={"airframe.surface_limit": 0.3})
    rows = flight.select_rows(rate)[4 * rate :]
    assert run.logged_commands["time"] == pytest.approx(flight.time[rows] - 4.0, abs=1e-9)
    for name, values in zip(SURFACES, flight.surfaces[rows].T):
        assert run.logged_commands[name] == pytest.approx(0.3 * values, abs=1e-6)
    assert run.command_limit == 0.3 and any("= 0.3 rad" in note for note in run.notes)
    assert run.between(1.0, 2.01).logged_commands["time"][[0, -1]] == pytest.approx(
        [1, 2], abs=0.05
    )


@each_autopilot
def test_ground_and_hover_are_omitted(tmp_path, flight, suffix):
    time = flight.time
    flight.is_flying = (time >= 2.0) & (time < 19.0)
    flight.is_hovering = (time < 4.0) | ((time >= 9.0) & (time < 12.0))
    run = load_run(write_log(tmp_path, suffix, flight, is_vtol=True))
    spans = [compute_flight_time(run)[rows][[0, -1]] for rows in run.find_segments()]
    assert np.array(spans) == pytest.approx(np.array([[4, 9], [12, 19]]), abs=0.021)
    assert np.array(run.omitted_spans) == pytest.approx(np.array([[5, 8]]), abs=0.021)
    assert not ((run.logged_commands["time"] > 5.0) & (run.logged_commands["time"] < 7.99)).any()


def test_px4_filtered_rates_have_the_times_of_their_samples(tmp_path, flight):
    topics = logs.create_px4_topics(flight)
    del topics["sensor_combined", 0]
    fields = topics["vehicle_angular_velocity", 0]
    fields |= {"timestamp_sample": fields["timestamp"], "timestamp": fields["timestamp"] + 900}
    run = load_run(logs.write_ulog(tmp_path / "a.ulg", topics))
    assert compute_flight_time(run) == pytest.approx(flight.time[::4], abs=1e-9)


def test_commands_are_not_interpolated_across_their_own_gap(tmp_path, flight):
    topics = logs.create_px4_topics(flight)
    fields = topics["vehicle_torque_setpoint", 0]
    fields |= {name: np.delete(values, np.s_[251:300], axis=0) for name, values in fields.items()}
    run = load_run(logs.write_ulog(tmp_path / "a.ulg", topics))
    time = run.time[np.isnan(run.signals["aileron"])]
    assert time[[0, -1]] == pytest.approx([5.035, 5.965], abs=0.006)


def test_px4_transition_is_omitted(tmp_path, flight):
    topics = logs.create_px4_topics(flight, vtol="standard")
    topics["vehicle_status", 0]["in_transition_mode"][:25] = True
    run = load_run(logs.write_ulog(tmp_path / "a.ulg", topics))
    assert compute_flight_time(run)[0] == pytest.approx(5.0)


def test_quadplane_without_stage_uses_its_modes_and_lift_throttle(tmp_path, flight):
    messages = [x for x in logs.create_ardupilot_messages(flight) if x[0] not in ("STAT", "MODE")]
    stamps, modes = flight.compute_stamps(np.array([0, 600])), [logs.QHOVER, logs.FBWA]
    messages.append(("MODE", "QMB", {"TimeUS": stamps, "Mode": modes, "ModeNum": modes}))
    stamps = flight.compute_stamps(np.arange(2000, 2400, 8))
    messages.append(("QTUN", "Qf", {"TimeUS": stamps, "ThO": np.full(len(stamps), 0.4)}))
    run = load_run(logs.write_dataflash(tmp_path / "a.bin", messages))
    assert compute_flight_time(run)[0] == pytest.approx(3.0)
    assert np.array(run.omitted_spans) + 3.0 == pytest.approx(np.array([[10, 12.2]]), abs=0.05)


@each_autopilot
@pytest.mark.parametrize("omitted_names", [(), ("STAT", "vehicle_land_detected")])
def test_ground_roll_and_taxiing_are_omitted(tmp_path, suffix, omitted_names):
    flight = logs.create_sine_flight(60.0, 50.0)
    flight.airspeed = np.interp(flight.time, [0, 5, 45, 50, 54, 56, 58], [0, 20, 20, 0, 0, 8, 0])
    flight.ground_speed, flight.is_flying = flight.airspeed, flight.airspeed > 2.0
    run = load_run(write_log(tmp_path, suffix, flight, omitted_names))
    assert compute_flight_time(run)[[0, -1]] == pytest.approx([3.75, 46.25], abs=0.03)


@each_autopilot
@pytest.mark.parametrize("is_blocked", [False, True])
def test_ground_speed_replaces_an_absent_or_blocked_pitot(tmp_path, flight, suffix, is_blocked):
    flight.airspeed[:] = 0.7
    omitted_names = () if is_blocked else ("airspeed", "airspeed_validated", "ARSP")
    run = load_run(write_log(tmp_path, suffix, flight, omitted_names))
    expected = np.interp(run.time, flight.time, flight.ground_speed)
    assert run.signals["airspeed"] == pytest.approx(expected, abs=0.05)
    assert any("ground speed stands in" in note for note in run.notes)


@pytest.mark.parametrize(
    ("source", "note", "is_used"),
    [(0, "ground speed and wind", True), (4, "ground speed stands", False)],
)
def test_px4_airspeed_that_no_sensor_measured_is_noted(tmp_path, flight, source, note, is_used):
    topics = logs.create_px4_topics(flight)
    topics["airspeed_validated", 0]["airspeed_source"][:] = source
    del topics["airspeed", 0]
    run = load_run(logs.write_ulog(tmp_path / "a.ulg", topics))
    assert run.signals["airspeed"][0] == pytest.approx(
        (flight.airspeed if is_used else flight.ground_speed)[0]
    )
    assert any(note in text for text in run.notes)


@each_autopilot
def test_a_log_without_any_speed_says_so(tmp_path, flight, suffix):
    names = ("airspeed", "airspeed_validated", "vehicle_local_position", "ARSP", "GPS")
    run = load_run(write_log(tmp_path, suffix, flight, names))
    assert not run.has_signal("dynamic_pressure")
    assert "The log has neither a usable airspeed nor a ground speed." in run.notes


@each_autopilot
def test_a_log_without_fixed_wing_flight_names_the_reason(tmp_path, flight, suffix):
    with pytest.raises(BagError, match="no gyro samples"):
        load_run(
            write_log(
                tmp_path, suffix, flight, ("IMU", "sensor_combined", "vehicle_angular_velocity")
            )
        )
    flight.is_hovering[:] = True
    with pytest.raises(BagError, match="only hovered"):
        load_run(write_log(tmp_path, suffix, flight, is_vtol=True))
    flight.is_hovering[:] = flight.is_flying[:] = False
    with pytest.raises(BagError, match="stayed on the ground"):
        load_run(write_log(tmp_path, suffix, flight))


def test_other_vehicles_are_refused(tmp_path, flight):
    for mav_type, name in ((2, "multicopter"), (10, "rover")):
        topics = logs.create_px4_topics(flight)
        with pytest.raises(BagError, match=f"{name}.*not of a fixed-wing"):
            load_run(logs.write_ulog(tmp_path / "a.ulg", topics, {"MAV_TYPE": mav_type}))
    for firmware in ("ArduCopter V4.5.7", "APM:Copter V3.3", "ArduRover V4.4.0"):
        messages = logs.create_ardupilot_messages(flight)
        with pytest.raises(BagError, match=f"{firmware}, not of a fixed-wing"):
            load_run(logs.write_dataflash(tmp_path / "a.bin", messages, firmware=firmware))


@pytest.mark.parametrize(
    ("surface_types", "mixer", "surface_mask"),
    [
        ((1, 2, 3, 4), "conventional", [1, 1, 1]),
        ((15, 3), "conventional", [1, 1, 0]),
        ((5, 6), "elevon", [1, 1, 0]),
        ((1, 2, 7, 8), "v_tail", [1, 1, 1]),
        ((3, 4), "rudder_elevator", [0, 1, 1]),
        ((12, 12), None, [1, 1, 1]),
    ],
)
def test_px4_surface_layouts(tmp_path, flight, surface_types, mixer, surface_mask):
    parameters = {f"CA_SV_CS{i}_TYPE": value for i, value in enumerate((*surface_types, 4))}
    parameters["CA_SV_CS_COUNT"] = len(surface_types)
    run = load_run(logs.write_ulog(tmp_path / "a.ulg", logs.create_px4_topics(flight), parameters))
    assert run.parameters.get("airframe.mixer") == mixer
    assert_matches_flight(run, flight, flight.surfaces * surface_mask)


@pytest.mark.parametrize(
    ("mixer", "mixing_rows", "surface_mask"),
    [
        ("conventional", {21: [0, 0, 1], 19: [0, 1, 0], 4: [1, 0, 0]}, [1, 1, 1]),
        ("elevon", {77: [-0.72, 0.6, 0], 78: [0.72, 0.6, 0], 0: [0, 0, 0]}, [1, 1, 0]),
        ("v_tail", {80: [0, 0.6, -0.72], 79: [0, 0.6, 0.72], 4: [1, 0, 0]}, [1, 1, 1]),
    ],
)
def test_servo_outputs_replace_aetr(tmp_path, flight, mixer, mixing_rows, surface_mask):
    messages = [x for x in logs.create_ardupilot_messages(flight) if x[0] != "AETR"]
    parameters = {"SERVO3_FUNCTION": 70, "MIXING_GAIN": 0.6, "MIXING_OFFSET": 20}
    for channel, (function, mixing_row) in zip((1, 2, 4), mixing_rows.items()):
        settings = {"FUNCTION": function, "MIN": 1000, "TRIM": 1450, "MAX": 2000}
        settings["REVERSED"] = channel == 2
        parameters |= {f"SERVO{channel}_{name}": value for name, value in settings.items()}
        output = flight.surfaces[flight.select_rows(25)] @ mixing_row * (-1) ** (channel == 2)
        get_columns(messages, "RCOU")[f"C{channel}"] = np.interp(
            output, [-1, 0, 1], [1000, 1450, 2000]
        )
    run = load_run(logs.write_dataflash(tmp_path / "a.bin", messages, parameters))
    assert run.parameters["airframe.mixer"] == mixer
    assert_matches_flight(run, flight, flight.surfaces * surface_mask)


def test_elevon_output_of_arduplane_3_7(tmp_path, flight):
    messages = logs.create_ardupilot_messages(flight, (3, 7))
    outputs = get_columns(messages, "RCOU")
    roll, pitch = 1500 - outputs["C1"], outputs["C2"] - 1500  # RC1_REV
    outputs["C2"], outputs["C1"] = 1500 + 0.5 * (pitch - roll), 1500 - 0.5 * (pitch + roll)
    parameters = {"ELEVON_OUTPUT": 2, "RC1_REV": -1}
    run = load_run(logs.write_dataflash(tmp_path / "a.bin", messages, parameters))
    assert run.parameters["airframe.mixer"] == "elevon"
    assert_matches_flight(run, flight)


def test_arduplane_health_trim_manual_mode_and_flaps(tmp_path, flight):
    messages = [x for x in logs.create_ardupilot_messages(flight) if x[0] != "MODE"]
    stamps = flight.compute_stamps(np.array([0, 2000]))
    messages.append(("MODE", "QMB", {"TimeUS": stamps, "Mode": [5, 0], "ModeNum": [5, 0]}))
    get_columns(messages, "IMU")["GH"][:] = 0
    get_columns(messages, "AETR")["Flap"][-50:] = 60.0
    run = load_run(logs.write_dataflash(tmp_path / "a.bin", messages, {"PTCH_TRIM_DEG": 3.0}))
    assert run.signals["rate_x"][0] == pytest.approx(flight.rates[0, 0] + 0.1)  # the second IMU
    assert run.signals["setpoint_pitch"][0] == pytest.approx(flight.setpoint[0, 1] + np.radians(3))
    assert np.array_equal(np.isnan(run.signals["setpoint_roll"]), run.time > 9.99)
    assert any("another position for 2.0 s, first at 18.0 s" in note for note in run.notes)


@each_autopilot
def test_frames_do_not_apply(tmp_path, flight, suffix):
    run = load_run(write_log(tmp_path, suffix, flight), facts={"frames": "ros"})
    assert_matches_flight(run, flight)
    assert "Ignored frames: a flight log defines its frames." in run.notes


def test_px4_sitl_log_is_kinematically_consistent():
    """The recording of a real PX4 1.17 checks the frames and times without the writer above."""
    run = load_run(SITL_LOG)
    signals, step = run.signals, round(0.2 / run.period)
    assert not run.problems and run.parameters["airframe.mixer"] == "conventional"
    roll, pitch = signals["roll"], signals["pitch"]
    roll_rate = signals["rate_x"] + np.tan(pitch) * (
        signals["rate_y"] * np.sin(roll) + signals["rate_z"] * np.cos(roll)
    )
    increments = np.diff(np.cumsum(roll_rate)[::step] * run.period), np.diff(roll[::step])
    assert np.polyfit(*increments, 1)[0] == pytest.approx(1.0, abs=0.02)
    for surface, axis in zip(SURFACES, "xyz"):  # a positive command is a positive torque
        command, rate = (
            np.convolve(signals[name], np.ones(step), "valid") for name in (surface, f"rate_{axis}")
        )
        assert np.corrcoef(np.diff(command[::step]), np.diff(rate[::step]))[0, 1] > 0.4
    assert np.median(signals["airspeed"]) == pytest.approx(11.0, abs=1.0)
