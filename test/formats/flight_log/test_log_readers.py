"""The readers agree with pyulog and pymavlink, and return what a damaged file still holds."""

import numpy as np
import pytest
from pymavlink.DFReader import DFReader_binary
from pyulog import ULog
from support import flight_logs as logs
from support.paths import DATA_DIRECTORY

from irl_control.analysis.importing.flight_log.px4 import TOPIC_NAMES
from irl_control.analysis.load import load_run
from irl_control.errors import BagError
from irl_control.formats.flight_log.dataflash import read_binary_log
from irl_control.formats.flight_log.log import FlightLog, Table
from irl_control.formats.flight_log.ulog import read_ulog

FLIGHT = logs.create_sine_flight(12.0, 50.0)


@pytest.fixture(params=[".ulg", ".bin", ".log"])
def path(request, tmp_path):
    return logs.write_flight_log(tmp_path / f"flight{request.param}", FLIGHT)


def count_correct_samples(run):
    expected = np.interp(run.compute_stamps() - logs.BOOT_TIME, FLIGHT.time, FLIGHT.rates[:, 0])
    return np.count_nonzero(np.abs(run.signals["rate_x"] - expected) < 1e-6)


def test_ulog_tables_equal_those_of_pyulog():
    path = DATA_DIRECTORY / "px4_sitl_manoeuvres.ulg"
    log, reference = read_ulog(path, TOPIC_NAMES), ULog(str(path))
    assert log.version == (1, 17, 0) and log.parameters == reference.initial_parameters
    assert len(log.tables) == len(reference.data_list) > 5
    for topic in reference.data_list:
        _, rows = np.unique(topic.data["timestamp"], return_index=True)
        for name, values in log.tables[topic.name, topic.multi_id].columns.items():
            np.testing.assert_array_equal(values, topic.data[name][rows])


def test_dataflash_tables_equal_those_of_pymavlink(tmp_path):
    path = logs.write_dataflash(tmp_path / "a.bin", logs.create_ardupilot_messages(FLIGHT, (4, 1)))
    log, reader = read_binary_log(path, ("ATT", "IMU", "AETR")), DFReader_binary(str(path))
    messages = list(iter(reader.recv_msg, None))
    reader.close()
    assert len(log.tables) == 4
    for (name, instance), table in log.tables.items():
        rows = [x.to_dict() for x in messages if x.get_type() == name]
        for field, values in table.columns.items():
            assert values == pytest.approx([x[field] for x in rows if x.get("I", 0) == instance])


def test_a_truncated_log_gives_its_first_part(path, capfd):
    content = path.read_bytes()
    path.write_bytes(content[: len(content) // 2 + 1])
    run = load_run(path)
    assert 5.5 < run.duration < 6.1 and count_correct_samples(run) == len(run.time)
    assert len(run.problems) == 1 and "truncated" in run.problems[0]
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("kind", ["zeros", "ones", "random", "deleted"])
def test_reading_resumes_after_a_damaged_range(path, kind, capfd):
    content = path.read_bytes()
    start, size = len(content) // 3, len(content) // 10
    noise = np.random.default_rng(1).bytes(size)
    replacement = {"zeros": bytes(size), "ones": b"\xff" * size, "random": noise, "deleted": b""}
    path.write_bytes(content[:start] + replacement[kind] + content[start + size :])
    run = load_run(path)
    assert run.duration == pytest.approx(11.98) and len(run.find_segments()) == 2
    assert count_correct_samples(run) == len(run.time) > 0.88 * len(FLIGHT.time)
    assert "damaged" in run.problems[0] and not run.omitted_spans
    assert capfd.readouterr() == ("", "")


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("is_in_definitions", [False, True])
def test_random_damage_gives_a_run_or_a_bag_error(path, is_in_definitions, capfd):
    content, rng = np.frombuffer(path.read_bytes(), np.uint8), np.random.default_rng(2)
    for _ in range(25):
        damaged = content.copy()
        start, end, count = (0, 1500, 4) if is_in_definitions else (1500, len(content), 60)
        damaged[rng.integers(start, end, count)] = rng.integers(0, 256, count)
        path.write_bytes(damaged.tobytes())
        try:
            run = load_run(path)
        except BagError:
            assert is_in_definitions
            continue
        assert (np.diff(run.time) > 0).all()
        if not is_in_definitions:
            assert count_correct_samples(run) > 0.8 * len(FLIGHT.time) and run.duration < 25.0
    assert capfd.readouterr() == ("", "")


def test_a_file_without_messages_is_a_bag_error(path):
    content = path.read_bytes()
    for replacement in (b"", content[:5], content[:16], content[:300], b"hello\n" * 50):
        path.write_bytes(replacement)
        with pytest.raises(BagError, match=path.name):
            load_run(path)


def test_telemetry_and_encrypted_logs_name_the_file_to_use(tmp_path):
    for name in ("a.tlog", "a.ulge"):
        (tmp_path / name).write_bytes(b"ULogEnc" + bytes(100))
        with pytest.raises(BagError, match=r"\.ulg "):
            load_run(tmp_path / name)


def test_unknown_ulog_message_types_and_flash_padding_are_no_damage(tmp_path):
    for suffix, tail in (
        (".ulg", logs.encode_ulog_message(b"X", bytes(9))),
        (".bin", b"\xff" * 99),
    ):
        path = logs.write_flight_log(tmp_path / f"a{suffix}", FLIGHT)
        path.write_bytes(path.read_bytes() + tail)
        run = load_run(path)
        assert not run.problems and len(run.time) == len(FLIGHT.time)


@pytest.mark.parametrize("is_landed", [False, True])
def test_a_whole_last_block_is_truncation_only_in_flight(tmp_path, is_landed):
    flight = logs.create_sine_flight(12.0, 50.0)
    flight.is_flying[flight.time > 9.0] = not is_landed
    path = logs.write_flight_log(tmp_path / "a.bin", flight)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 512 * 512])
    assert bool(load_run(path).problems) != is_landed


def test_only_rows_with_damaged_timestamps_are_removed(tmp_path):
    rng = np.random.default_rng(3)
    for _ in range(50):
        time, rows = 100.0 + np.arange(200.0), 2 + 4 * rng.choice(49, 10, replace=False)
        time[rows] = rng.choice([np.nan, 1e15, 0.0, 50.0, 1e4], len(rows))
        log = FlightLog(tmp_path, "PX4")
        log.add_table(Table("a", 0, time, {"row": np.arange(200)}))
        assert np.array_equal(log.tables["a", 0].columns["row"], np.delete(np.arange(200), rows))
        assert len(log.problems) == 1
