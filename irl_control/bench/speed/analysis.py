"""Times `irl-control analyze` on a long bag, against a loop that only decodes its messages."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from rosbags.rosbag2 import Reader, StoragePlugin, Writer
from tqdm import tqdm

from irl_control.bench.speed.library import create_repeating_flight
from irl_control.errors import BagError, SimulationError
from irl_control.formats import cdr
from irl_control.formats.bag import messages as types
from irl_control.formats.bag.writer import BagWriter
from irl_control.formats.trace import create_snapshot, create_weights_reader, list_trace_columns
from irl_control.frames import FrameConverter
from irl_control.plants.closed_loop import iterate_closed_loop
from irl_control.signals import AircraftCommand

SAMPLE_RATE = 250  # Hz
NODE_NAME = "/attitude_controller"
STANDARD_TOPIC_TYPES = {
    "/imu/data": types.IMU,
    "/diff_pressure": types.PRESSURE,
    "/attitude_setpoint": types.VECTOR,
    "/actuator_commands": types.JOINTS,
}
TELEMETRY_TOPIC_TYPES = {
    f"{NODE_NAME}/trace": types.ARRAY,
    f"{NODE_NAME}/events": types.STRING,
    f"{NODE_NAME}/signals": types.DIAGNOSTICS,
    f"{NODE_NAME}/weights": types.DIAGNOSTICS,
    "/simulator/truth": types.DIAGNOSTICS,
}
# Steps between messages, and between flushes of the bag, as in a run in real time.
SETPOINT_INTERVAL, TRUTH_INTERVAL, TRACE_INTERVAL, WEIGHTS_INTERVAL = 5, 13, 25, 125
FLUSH_INTERVAL = 100


def measure_analysis_speed(duration_minutes: float) -> dict[str, dict[str, float]]:
    """Return the metrics of a recorder's bag, and of its standard topics alone in each storage."""
    with tempfile.TemporaryDirectory() as directory:
        bag_paths = {"own": Path(directory, "own")}
        write_flight_bag(bag_paths["own"], round(60 * duration_minutes * SAMPLE_RATE))
        for storage in (StoragePlugin.MCAP, StoragePlugin.SQLITE3):
            name = f"foreign_{storage.name.lower()}"
            bag_paths[name] = Path(directory, name)
            _copy_standard_topics(bag_paths["own"], bag_paths[name], storage)
        short_path, warm_up_path = Path(directory, "short"), Path(directory, "warm_up")
        write_flight_bag(short_path, SAMPLE_RATE)
        _copy_standard_topics(short_path, warm_up_path, StoragePlugin.MCAP)
        _measure_analyze(warm_up_path)  # so that compilation is not timed
        metrics_by_bag = {
            name: _measure_analyze(path) | _measure_decoding(path)
            for name, path in bag_paths.items()
        }
    for metrics in metrics_by_bag.values():
        metrics["ratio"] = metrics["analyze_s"] / metrics["decode_s"]
    return metrics_by_bag


def _measure_analyze(bag_path: Path) -> dict[str, float]:
    """Return the CPU time (start-up included), peak memory and report size of the command."""
    report_path = bag_path.with_suffix(".html")
    arguments = ["analyze", str(bag_path), "--out", str(report_path)]
    command = [sys.executable, "-m", "irl_control", *arguments]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        _, wait_status, usage = os.wait4(process.pid, 0)
    if exit_status := os.waitstatus_to_exitcode(wait_status):
        raise BagError(
            f"irl-control analyze failed on {bag_path.name} with exit status {exit_status}"
        )
    return {
        "analyze_s": usage.ru_utime + usage.ru_stime,
        "memory_mb": usage.ru_maxrss * 1024 / 1e6,
        "report_mb": report_path.stat().st_size / 1e6,
    }


def _measure_decoding(bag_path: Path) -> dict[str, float]:
    """Return the CPU time in which rosbags deserialises every message, and their count."""
    store = types.load_typestore()
    start_time = time.process_time()
    with Reader(bag_path) as reader:
        for connection, _, data in reader.messages():
            store.deserialize_cdr(data, connection.msgtype)
        return {"decode_s": time.process_time() - start_time, "messages": reader.message_count}


def _copy_standard_topics(source: Path, destination: Path, storage: StoragePlugin) -> None:
    with Reader(source) as reader, Writer(destination, version=9, storage_plugin=storage) as writer:
        output_connections = {
            topic: writer.add_connection(topic, type_name, typestore=types.load_typestore())
            for topic, type_name in STANDARD_TOPIC_TYPES.items()
        }
        for connection, log_time, data in reader.messages():
            if connection.topic in output_connections:
                writer.write(output_connections[connection.topic], log_time, data)


def write_flight_bag(path: Path, step_count: int) -> None:
    """Fly the repeating default scenario for `step_count` steps, and write a recorder's bag."""
    plant, controller = create_repeating_flight("default", SAMPLE_RATE)
    frames = FrameConverter("uav", "ros")
    trace_columns, read_weights = list_trace_columns(controller), create_weights_reader(controller)
    imu_template, pressure_template, setpoint_template = (
        cdr.MessageTemplate("link", None, (double_count,)) for double_count in (37, 2, 3)
    )
    command_template = cdr.MessageTemplate("", AircraftCommand._fields, (4, 0, 0))
    bag = BagWriter(path)
    for topic, type_name in (STANDARD_TOPIC_TYPES | TELEMETRY_TOPIC_TYPES).items():
        bag.add_topic(topic, type_name, reliable=True, latched=False)

    def write_diagnostics(topic: str, stamp: int, values: Mapping[str, float]) -> None:
        bag.write(topic, stamp, _serialize_diagnostics(stamp, values))

    store = types.load_typestore()
    snapshot = json.dumps(create_snapshot(controller) | {"step": 0, "sequence": 0})
    snapshot_data = store.serialize_cdr(store.types[types.STRING](snapshot), types.STRING)
    bag.write(f"{NODE_NAME}/events", 0, bytes(snapshot_data))

    trace_rows = []
    periods = iterate_closed_loop(plant, controller, step_count)
    for step, (measurement, setpoint, command) in enumerate(
        tqdm(periods, "Flying", step_count, leave=False, delay=1.0, mininterval=1.0)
    ):
        stamp = step * cdr.NANOSECONDS_PER_SECOND // SAMPLE_RATE
        (w, x, y, z), rates_flu = frames.convert_to_topic(*measurement[:2])
        imu_values = (x, y, z, w, *[0] * 9, *rates_flu, *[0] * 21)
        bag.write("/imu/data", stamp, imu_template.pack(stamp, imu_values))
        pressure_values = (measurement.dynamic_pressure, 0.0)
        bag.write("/diff_pressure", stamp, pressure_template.pack(stamp, pressure_values))
        bag.write("/actuator_commands", stamp, command_template.pack(stamp, command))
        step_values = (
            step,
            *divmod(stamp, cdr.NANOSECONDS_PER_SECOND),
            1.0 / SAMPLE_RATE,
            step / SAMPLE_RATE,
        )
        row = np.hstack((step_values, controller.status, *measurement, setpoint, command))
        trace_rows.append(row.tobytes() + controller.record["signals"].tobytes())
        if step % SETPOINT_INTERVAL == 0:
            setpoint_values = frames.convert_setpoint(setpoint)
            bag.write("/attitude_setpoint", stamp, setpoint_template.pack(stamp, setpoint_values))
        if step % TRUTH_INTERVAL == 0:
            write_diagnostics("/simulator/truth", stamp, plant.get_truth())
        if len(trace_rows) == TRACE_INTERVAL or step == step_count - 1:
            bag.write(f"{NODE_NAME}/trace", stamp, _serialize_trace(trace_columns, trace_rows))
            trace_rows.clear()
            write_diagnostics(f"{NODE_NAME}/signals", stamp, controller.get_signals())
        if step % WEIGHTS_INTERVAL == 0:
            write_diagnostics(f"{NODE_NAME}/weights", stamp, read_weights())
        if step % FLUSH_INTERVAL == 0:
            bag.flush()
    bag.close()
    if plant.is_lost:
        raise SimulationError(f"the default profile lost the aircraft at {plant.time:g} s")


def _serialize_diagnostics(stamp: int, values: Mapping[str, float]) -> bytes:
    classes = types.load_typestore().types
    time_message = classes["builtin_interfaces/msg/Time"](
        *divmod(stamp, cdr.NANOSECONDS_PER_SECOND)
    )
    header = classes["std_msgs/msg/Header"](time_message, "")
    items = [classes["diagnostic_msgs/msg/KeyValue"](key, str(x)) for key, x in values.items()]
    status = classes["diagnostic_msgs/msg/DiagnosticStatus"](0, NODE_NAME, "", NODE_NAME, items)
    return _serialize_message(classes["diagnostic_msgs/msg/DiagnosticArray"](header, [status]))


def _serialize_trace(columns: Sequence[str], rows: list[bytes]) -> bytes:
    classes, data = types.load_typestore().types, np.frombuffer(b"".join(rows))
    dimension_class = classes["std_msgs/msg/MultiArrayDimension"]
    dimensions = [
        dimension_class("step", len(rows), len(data)),
        dimension_class(",".join(columns), len(columns), len(columns)),
    ]
    layout = classes["std_msgs/msg/MultiArrayLayout"](dimensions, 0)
    return _serialize_message(classes["std_msgs/msg/Float64MultiArray"](layout, data))


def _serialize_message(message: Any) -> bytes:
    return bytes(types.load_typestore().serialize_cdr(message, message.__msgtype__))
