"""Builds bags for the tests. rosbags serialises the messages, not the code under test.

A recording is a list of (topic, log time in ns, message).
"""

import itertools
import json

import numpy as np
from mcap.writer import Writer as McapWriter
from rosbags.highlevel import AnyReader
from rosbags.rosbag2 import CompressionFormat, Reader, StoragePlugin, Writer
from rosbags.typesys import Stores, get_typestore
from transforms3d.euler import euler2quat

from irl_control.analysis.load import load_run
from irl_control.analysis.vehicles.registry import get_vehicle_analysis
from irl_control.cli.main import main
from irl_control.control.kinds import get_controller_class
from irl_control.formats import trace
from irl_control.frames import FrameConverter
from irl_control.plants.kinds import plant_class
from irl_control.plants.scenario import Scenario
from irl_control.vehicles.registry import get_vehicle_spec
from irl_control.vehicles.spec import ORIENTATION_COLUMNS, RATE_COLUMNS

TYPESTORE = get_typestore(Stores.ROS2_JAZZY)
EPOCH_NS = 1_700_000_000 * 10**9
SAMPLE_RATE = 100  # Hz
TRACE_BATCH_SIZE = 25  # rows
SURFACE_NAMES = ("aileron", "elevator", "rudder", "throttle")
WHEEL_NAMES = ("left_wheel", "right_wheel")


def create_message(type_name, *fields):
    return TYPESTORE.types[type_name.replace("/", "/msg/")](*fields)


def create_header(stamp, frame="link"):
    return create_message(
        "std_msgs/Header", create_message("builtin_interfaces/Time", *divmod(stamp, 10**9)), frame
    )


def create_vector(x, y, z):
    return create_message("geometry_msgs/Vector3", x, y, z)


def create_imu_message(
    stamp, xyzw=(0, 0, 0, 1), rates=(0, 0, 0), frame="link", variance=0.0, force=(0, 0, 9.8)
):
    covariance = np.zeros(9)
    orientation = create_message("geometry_msgs/Quaternion", *xyzw), np.full(9, variance)
    motion = create_vector(*rates), covariance, create_vector(*force), covariance
    return create_message("sensor_msgs/Imu", create_header(stamp, frame), *orientation, *motion)


def create_joint_state(stamp, names, position=(), velocity=(), effort=()):
    arrays = (np.array(values, float) for values in (position, velocity, effort))
    return create_message("sensor_msgs/JointState", create_header(stamp, ""), list(names), *arrays)


def create_attitude_setpoint(stamp, *angles):
    return create_message(
        "geometry_msgs/Vector3Stamped", create_header(stamp), create_vector(*angles)
    )


def create_twist(speed, turn_rate):
    return create_message(
        "geometry_msgs/Twist", create_vector(speed, 0, 0), create_vector(0, 0, turn_rate)
    )


def create_diagnostic_array(stamp, values, level=0, message=""):
    items = [
        create_message("diagnostic_msgs/KeyValue", key, str(value)) for key, value in values.items()
    ]
    status = create_message("diagnostic_msgs/DiagnosticStatus", level, "node", message, "", items)
    return create_message("diagnostic_msgs/DiagnosticArray", create_header(stamp), [status])


def create_json_message(content):
    return create_message("std_msgs/String", json.dumps(content))


def create_trace_message(columns, rows):
    sizes = ("step", len(rows), np.size(rows)), (",".join(columns), len(columns), len(columns))
    dimensions = [create_message("std_msgs/MultiArrayDimension", *size) for size in sizes]
    layout = create_message("std_msgs/MultiArrayLayout", dimensions, 0)
    return create_message("std_msgs/Float64MultiArray", layout, np.ravel(rows).astype(float))


def create_times(duration, rate=SAMPLE_RATE):
    return np.arange(round(duration * rate)) / rate


def convert_to_stamps(time):
    """Return times in s as stamps in ns after `EPOCH_NS`."""
    return (EPOCH_NS + np.round(np.asarray(time) * 1e9).astype(np.int64)).tolist()


def _broadcast_columns(time, *values):
    return [np.broadcast_to(np.asarray(value, float), time.shape) for value in values]


def _create_imu_messages(time, roll, pitch):
    noise = np.random.default_rng(0).normal(0.0, 0.003, (len(time), 3))
    rates = np.column_stack([np.gradient(roll, time), np.gradient(pitch, time), 0 * time]) + noise
    wxyz = np.array([euler2quat(*angles, 0.0, axes="sxyz") for angles in zip(roll, pitch)])
    return [
        ("/imu/data", stamp, create_imu_message(stamp, xyzw, sample_rates))
        for stamp, xyzw, sample_rates in zip(
            convert_to_stamps(time), np.roll(wxyz, -1, axis=1), rates
        )
    ]


def create_flight(time, roll=0.0, roll_setpoint=0.0, pitch=0.0, aileron=None):
    """Return a recording of an aircraft's standard topics, in FLU/ENU."""
    aileron = 0.02 * np.sin(time) if aileron is None else aileron
    roll, roll_setpoint, pitch, aileron = _broadcast_columns(
        time, roll, roll_setpoint, pitch, aileron
    )
    messages = _create_imu_messages(time, roll, pitch)
    for stamp, angle, deflection in zip(convert_to_stamps(time), roll_setpoint, aileron):
        messages += [
            (
                "/diff_pressure",
                stamp,
                create_message("sensor_msgs/FluidPressure", create_header(stamp), 380.0, 0.0),
            ),
            ("/attitude_setpoint", stamp, create_attitude_setpoint(stamp, angle, 0, 0)),
            (
                "/actuator_commands",
                stamp,
                create_joint_state(stamp, SURFACE_NAMES, (deflection, 0.1, 0, 0.5)),
            ),
        ]
    return sorted(messages, key=lambda message: message[1])


def create_drive(time, tilt=0.0, wheel_speed=0.0, names=WHEEL_NAMES):
    """Return a recording of a balancer, whose wheels turn at 0.8 and 1.2 times `wheel_speed`."""
    tilt, wheel_speed = _broadcast_columns(time, tilt, wheel_speed)
    messages = _create_imu_messages(time, 0 * time, tilt)
    angles = np.cumsum(wheel_speed * np.gradient(time))
    factors = np.array([0.8, 1.2])
    for stamp, angle, speed, torque in zip(convert_to_stamps(time), angles, wheel_speed, tilt):
        messages += [
            (
                "/joint_states",
                stamp,
                create_joint_state(stamp, names, angle * factors, speed * factors),
            ),
            ("/cmd_vel", stamp, create_twist(0.1 * speed, 0.0)),
            (
                "/actuator_commands",
                stamp,
                create_joint_state(stamp, names, effort=(torque, torque)),
            ),
        ]
    return sorted(messages, key=lambda message: message[1])


def simulate_run(
    kind, duration, events=None, conditions=None, *,
    scenario=None, vehicle=None, seed=0, edit_sample=None, edit_command=None, **parameters,
):  # fmt: skip
    """Return a recording of the controller's and the simulator's topics.

    `events` are by step. `scenario` is the content of a scenario file, in place of the default.
    `edit_sample` and `edit_command` take the time and a value, and return the faulty value that
    the controller or the plant gets. It needs no ROS; record_bags.py records the real nodes.
    """
    plant_type, events = plant_class(kind), {0: {"event": "snapshot"}} | (events or {})
    vehicle = plant_type.load_vehicle(vehicle or get_vehicle_spec(kind).default_vehicle)
    if scenario is None:
        scenario = plant_type.load_scenario("default")
    else:
        scenario = Scenario.from_mapping(plant_type.CONDITIONS, scenario)
    scenario = scenario.with_conditions({"duration": duration} | (conditions or {}))
    plant, frames = plant_type(vehicle, scenario, seed), FrameConverter(kind, "ros")
    controller = get_controller_class(kind)(
        plant_type.get_controller_parameters(vehicle, scenario) | parameters
    )
    run = {"kind": kind, "backend": "builtin", "seed": seed, "lockstep": True, "vehicle": vehicle}
    run["scenario"] = {"conditions": scenario.conditions, "events": scenario.events}
    messages = [("/simulator/run", 0, create_json_message(run))]
    rows, sequence = [], itertools.count()
    step_count, dt = round(duration * plant.rate), 1.0 / plant.rate
    for step in range(step_count):
        stamp = round(step * 1e9 / plant.rate)
        if event := events.get(step):
            trace.apply_event(controller, event)
            event = trace.create_snapshot(controller) if event["event"] == "snapshot" else event
            event = event | {"step": step, "sequence": next(sequence)}
            messages.append(("/node/events", stamp, create_json_message(event)))
        sample, plant_setpoint = plant.sense(), plant.get_setpoint()
        sample = get_vehicle_analysis(kind).convert_as_node(sample, frames, {})
        sample = edit_sample(step * dt, sample) if edit_sample else sample
        output = controller.step(sample, plant_setpoint, dt)
        plant.step(edit_command(step * dt, output) if edit_command else output)
        row = [step, *divmod(stamp, 10**9), dt, step * dt, controller.status, *np.hstack(sample)]
        rows.append([*row, *plant_setpoint, *output, *controller.get_signals().values()])
        if len(rows) == TRACE_BATCH_SIZE or step == step_count - 1 or plant.is_lost:
            messages += _create_batch_messages(stamp, rows, controller, plant)
            rows = []
        if plant.is_lost:
            break
    return messages


def _create_batch_messages(stamp, rows, controller, plant):
    weights = trace.create_weights_reader(controller)()
    truth = plant.get_truth() | {"lost": int(plant.is_lost)}
    return [
        ("/node/trace", stamp, create_trace_message(trace.list_trace_columns(controller), rows)),
        ("/node/weights", stamp, create_diagnostic_array(stamp, weights)),
        ("/simulator/truth", stamp, create_diagnostic_array(stamp, truth)),
    ]


def convert_to_standard_topics(run):
    """Return a recording of the inputs and the commands in a run's trace, in its native frames."""
    messages = []
    for row, stamp in enumerate(np.round(1e9 * run.time).astype(int).tolist()):

        def select(*names, row=row):
            return [run.signals[name][row] for name in names]

        commands = select(*get_vehicle_spec(run.kind).command_columns)
        setpoint = select(*get_vehicle_spec(run.kind).setpoint_columns)
        w, *xyz = select(*ORIENTATION_COLUMNS)
        topics = {"/imu/data": create_imu_message(stamp, (*xyz, w), select(*RATE_COLUMNS))}
        if run.kind == "uav":
            pressure = create_header(stamp), *select("dynamic_pressure"), 0.0
            topics["/diff_pressure"] = create_message("sensor_msgs/FluidPressure", *pressure)
            topics["/attitude_setpoint"] = create_attitude_setpoint(stamp, *setpoint)
            topics["/actuator_commands"] = create_joint_state(stamp, SURFACE_NAMES, commands)
        else:
            wheels = select("left_angle", "right_angle"), select("left_speed", "right_speed")
            topics["/joint_states"] = create_joint_state(stamp, WHEEL_NAMES, *wheels)
            topics["/cmd_vel"] = create_twist(*setpoint)
            topics["/actuator_commands"] = create_joint_state(stamp, WHEEL_NAMES, effort=commands)
        if np.isfinite(w):  # otherwise the step was a timeout
            messages += [(topic, stamp, message) for topic, message in topics.items()]
    return messages


def load_simulated_run(directory, messages, has_trace=True):
    """Return the `Run` of a recording from `simulate_run`, or of its other topics only."""
    run = load_run(write_mcap(directory / "trace.mcap", messages))
    if has_trace:
        return run
    names = "airframe.surface_limit", "robot.wheel_radius", "robot.max_torque"
    facts = {name: run.parameters[name] for name in names if name in run.parameters}
    facts["frames"] = get_vehicle_spec(run.kind).native_frames
    truth = [message for message in messages if message[0] == "/simulator/truth"]
    bag = write_mcap(directory / "topics.mcap", convert_to_standard_topics(run) + truth)
    return load_run(bag, facts=facts)


def edit_events(messages, edit):
    """Return the recording with `edit` applied to each event. It returns None to drop one."""
    edited_messages = []
    for topic, log_time, message in messages:
        if not topic.endswith("/events"):
            edited_messages.append((topic, log_time, message))
        elif event := edit(json.loads(message.data)):
            edited_messages.append((topic, log_time, create_json_message(event)))
    return edited_messages


def read_directory(directory):
    """Return the bytes and the modification time of each file in `directory`."""
    return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in directory.iterdir()}


def rename_topics(messages, rename):
    return [(rename(topic), log_time, message) for topic, log_time, message in messages]


def write_bag(directory, messages, storage="mcap", compression=None):
    """Write a bag directory with rosbags, and return its path."""
    writer = Writer(directory, version=9, storage_plugin=StoragePlugin[storage.upper()])
    if compression:
        writer.set_compression(compression, CompressionFormat.ZSTD)
    with writer:
        connections = {}
        for topic, log_time, message in messages:
            type_name = message.__msgtype__
            if topic not in connections:
                connections[topic] = writer.add_connection(topic, type_name, typestore=TYPESTORE)
            writer.write(connections[topic], log_time, TYPESTORE.serialize_cdr(message, type_name))
    return directory


def write_mcap(path, messages, little_endian=True, **options):
    """Write one file with the mcap library. A message may be a pair of type name and bytes."""
    with path.open("wb") as file:
        writer, channels = McapWriter(file, **options), {}
        writer.start("ros2")
        for topic, log_time, message in messages:
            if isinstance(message, tuple):
                type_name, payload = message
            else:
                type_name = message.__msgtype__
                payload = TYPESTORE.serialize_cdr(message, type_name, little_endian=little_endian)
            if topic not in channels:
                schema = writer.register_schema(type_name, "ros2msg", b"")
                channels[topic] = writer.register_channel(topic, "cdr", schema)
            writer.add_message(channels[topic], log_time, bytes(payload), log_time)
        writer.finish()
    return path


def read_messages(directory):
    """Return the recording in a bag directory, as rosbags reads it."""
    with Reader(directory) as reader:
        return [
            (connection.topic, log_time, TYPESTORE.deserialize_cdr(data, connection.msgtype))
            for connection, log_time, data in reader.messages()
        ]


def read_topic(bag, suffix):
    """Return the messages of the one topic whose name ends with `suffix`."""
    with AnyReader([bag]) as reader:
        (connection,) = [each for each in reader.connections if each.topic.endswith(suffix)]
        messages = reader.messages([connection])
        return [reader.deserialize(data, connection.msgtype) for _, _, data in messages]


def run_command(capsys, *arguments):
    """Run irl-control with --json. Return its result, with the rest of its output as "text"."""
    exit_code = main([*map(str, arguments), "--json"])
    output = capsys.readouterr()
    assert exit_code == 0, output.err
    return json.loads(output.out, parse_constant=_reject_constant) | {"text": output.err}


def run_failing_command(capsys, *arguments):
    """Run irl-control, assert that it exits with 2, and return its error message."""
    assert main(list(map(str, arguments))) == 2
    return capsys.readouterr().err


def _reject_constant(name):
    raise ValueError(f"{name} is not valid JSON")
