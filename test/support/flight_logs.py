"""Writes a flight as PX4 or ArduPlane would log it, with each version's names and default rates.

The encoders follow the formats' specifications, and share no code with the readers.

    write_ulog(path, create_px4_topics(flight))
    write_dataflash(path, create_ardupilot_messages(flight))
"""

import struct
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.spatial.transform import Rotation

BOOT_TIME = 30.0  # s since boot at the flight's time 0
PX4_VERSION, ARDUPLANE_VERSION = (1, 17, 0), (4, 7, 0)
VTOL_TYPES = {"tailsitter": 0, "tiltrotor": 1, "standard": 2}  # VT_TYPE
CONVENTIONAL_SERVOS = {f"SERVO{i}_FUNCTION": value for i, value in enumerate((4, 19, 70, 21), 1)}
FBWA, QHOVER = 5, 18
_ULOG_TYPES = {"u8": "uint64_t", "f4": "float", "u1": "uint8_t", "i1": "int8_t", "b1": "bool"}
_DATAFLASH_TYPES = {
    "Q": "<u8",
    "I": "<u4",
    "H": "<u2",
    "h": "<i2",
    "B": "u1",
    "M": "u1",
    "f": "<f4",
}
_DATAFLASH_TYPES |= {"c": "<i2", "C": "<u2", "n": "S4", "N": "S16", "Z": "S64"}


@dataclass
class FlightData:
    """A flight in FRD/NED and SI units. Each array has one row for each element of `time`."""

    time: np.ndarray
    rates: np.ndarray
    angles: np.ndarray  # roll, pitch and yaw
    specific_force: np.ndarray
    setpoint: np.ndarray  # roll, pitch and yaw
    surfaces: np.ndarray  # ±1; a positive one gives a positive torque
    throttle: np.ndarray
    airspeed: np.ndarray  # calibrated
    ground_speed: np.ndarray
    is_flying: np.ndarray | bool = True
    is_hovering: np.ndarray | bool = False

    def __post_init__(self):
        self.is_flying = np.broadcast_to(self.is_flying, self.time.shape).copy()
        self.is_hovering = np.broadcast_to(self.is_hovering, self.time.shape).copy()

    def select_rows(self, rate):
        """Return the rows that a logger which is limited to `rate` (Hz) writes."""
        ticks = np.floor((self.time - self.time[0]) * rate + 1e-6)
        return np.flatnonzero(np.diff(ticks, prepend=-1) > 0)

    def compute_stamps(self, rows):
        """Return the time since boot, µs."""
        return np.round((self.time[rows] + BOOT_TIME) * 1e6).astype(np.uint64)


def create_sine_flight(duration=20.0, rate=200.0):
    """Return a flight whose signals are distinct sines, so that a wrong sign or field shows."""
    time = np.arange(round(duration * rate)) / rate

    def create_sines(amplitude, *frequencies):
        return amplitude * np.sin(np.outer(time, frequencies) + frequencies)

    yaw = (0.4 * time + np.pi) % (2 * np.pi) - np.pi  # through ±180°
    angles = np.c_[create_sines(0.4, 0.7, 0.9), yaw]
    rotations = Rotation.from_euler("ZYX", angles[:, ::-1])
    rates = (rotations[:-1].inv() * rotations[1:]).as_rotvec() * rate
    return FlightData(
        time=time,
        rates=np.r_[rates, rates[-1:]],
        angles=angles,
        specific_force=create_sines(1.0, 0.6, 0.8, 1.2) + [0.0, 0.0, -9.8],
        setpoint=np.c_[create_sines(0.3, 0.75, 0.85), yaw],
        surfaces=create_sines(0.4, 1.9, 1.5, 2.1) + [0.02, -0.1, 0.0],
        throttle=0.5 + create_sines(0.2, 0.5)[:, 0],
        airspeed=18.0 + create_sines(1.0, 0.3)[:, 0],
        ground_speed=22.0 + create_sines(1.0, 0.2)[:, 0],
    )


def _compute_quaternions(angles, body_pitch=0.0):
    rotation = Rotation.from_euler("ZYX", angles[:, ::-1]) * Rotation.from_rotvec(
        [0, body_pitch, 0]
    )
    quaternions = np.roll(rotation.as_quat(), 1, axis=1)
    return quaternions * np.where(quaternions[:, :1] < 0, -1, 1)


def create_px4_topics(flight, version=PX4_VERSION, vtol=None):
    """Return the fields of each (topic, instance). `vtol` is a key of `VTOL_TYPES`."""
    topics = {}

    def add_topic(name, rate, instance=0, **fields):
        rows = flight.select_rows(rate)
        topics[name, instance] = {"timestamp": flight.compute_stamps(rows)}
        for field, values in fields.items():
            values = values[rows] if np.ndim(values) else np.full(len(rows), values)
            topics[name, instance][field] = values.astype("f4") if values.dtype == float else values

    def rotate_to_body(vectors):  # a tailsitter's x axis points from its back to its belly
        return vectors[:, ::-1] * [1, 1, -1] if vtol == "tailsitter" else vectors

    zeros, rates = np.zeros_like(flight.rates), rotate_to_body(flight.rates)
    add_topic(
        "sensor_combined",
        250 if version >= (1, 11) else 10,
        gyro_rad=rates,
        accelerometer_m_s2=rotate_to_body(flight.specific_force),
    )
    quaternions = _compute_quaternions(flight.angles, -np.pi / 2 * (vtol == "tailsitter"))
    if version >= (1, 10):
        add_topic("vehicle_angular_velocity", 50, xyz=rates)
        add_topic("vehicle_attitude", 20, q=quaternions)
    else:
        speeds = dict(zip(("rollspeed", "pitchspeed", "yawspeed"), rates.T))
        add_topic("vehicle_attitude", 100 / 3, q=quaternions, **speeds)
    if version >= (1, 16):
        add_topic("vehicle_attitude_setpoint", 20, q_d=_compute_quaternions(flight.setpoint))
    else:
        angles = dict(zip(("roll_body", "pitch_body", "yaw_body"), flight.setpoint.T))
        add_topic("vehicle_attitude_setpoint", 10, q_d=np.c_[zeros, zeros[:, 0]], **angles)

    has_pusher = vtol in (None, "standard")
    if version >= (1, 14):
        thrust = np.outer(flight.throttle, [1, 0, 0] if has_pusher else [0, 0, -1])
        add_topic("vehicle_thrust_setpoint", 50, xyz=thrust)
        add_topic("vehicle_torque_setpoint", 50, xyz=zeros)
        add_topic(
            "vehicle_torque_setpoint", 50, int(bool(vtol)), xyz=rotate_to_body(flight.surfaces)
        )
    else:
        signs = [-1 if vtol and version < (1, 9) else 1, 1, 1]
        controls = np.c_[flight.surfaces * signs, flight.throttle * has_pusher, zeros, zeros[:, 0]]
        rotor_controls = np.c_[zeros, flight.throttle * (not has_pusher), zeros, zeros[:, 0]]
        add_topic("actuator_controls_0", 10, control=rotor_controls)
        add_topic(f"actuator_controls_{bool(vtol):d}", 10, control=controls)

    add_topic("airspeed", 1 if version >= (1, 11) else 5, indicated_airspeed_m_s=flight.airspeed)
    if version >= (1, 10):
        speed = "calibrated_airspeed_m_s" if version >= (1, 12) else "equivalent_airspeed_m_s"
        source = "airspeed_source" if version >= (1, 17) else "selected_airspeed_index"
        fields = {speed: flight.airspeed, source: np.int8(version >= (1, 11))}
        add_topic("airspeed_validated", 5, true_airspeed_m_s=1.1 * flight.airspeed, **fields)
    velocity = dict(zip(("vx", "vy", "vz"), np.outer([0.6, -0.8, 0.0], flight.ground_speed)))
    add_topic("vehicle_local_position", 10, **velocity)
    add_topic("vehicle_land_detected", 5, landed=~flight.is_flying)
    vehicle_type = {"vehicle_type": np.where(flight.is_hovering, 1, 2).astype("u1")}
    add_topic(
        "vehicle_status",
        5,
        system_type=np.uint8(22 if vtol else 1),
        is_vtol=bool(vtol),
        in_transition_mode=False,
        **(vehicle_type if version >= (1, 10) else {"is_rotary_wing": flight.is_hovering}),
    )
    return topics


def _interleave_records(tables):
    """Return the bytes of all (time, records) in order of time."""
    sizes = np.concatenate([np.full(len(records), records.itemsize) for _, records in tables])
    order = np.argsort(np.concatenate([time for time, _ in tables]), kind="stable")
    offsets = np.empty_like(sizes)
    offsets[order] = np.cumsum(sizes[order]) - sizes[order]
    data, first_row = np.zeros(sizes.sum(), np.uint8), 0
    for _, records in tables:
        windows = sliding_window_view(data, records.itemsize, writeable=True)
        rows = slice(first_row, first_row := first_row + len(records))
        windows[offsets[rows]] = records.view(np.uint8).reshape(-1, records.itemsize)
    return data.tobytes()


def encode_ulog_message(message_type, payload):
    return struct.pack("<Hc", len(payload), message_type) + payload


def write_ulog(path, topics, parameters=None, version=PX4_VERSION):
    """Write the result of `create_px4_topics`, and return `path`."""

    def encode_value(message_type, type_name, name, value):
        key = f"{type_name} {name}".encode()
        packed = struct.pack({"float": "<f", "int32_t": "<i", "uint32_t": "<I"}[type_name], value)
        return encode_ulog_message(message_type, bytes([len(key)]) + key + packed)

    release = int.from_bytes([*version, 255], "big")
    parts = [b"ULog\x01\x12\x35\x01" + bytes(8), encode_ulog_message(b"B", bytes(40))]
    parts.append(encode_value(b"I", "uint32_t", "ver_sw_release", release))
    for name, value in (parameters or {}).items():
        parts.append(
            encode_value(b"P", "int32_t" if isinstance(value, int) else "float", name, value)
        )
    formats, subscriptions, tables = {}, [], []
    for message_id, ((name, instance), fields) in enumerate(topics.items()):
        declarations = (
            f"{_ULOG_TYPES[values.dtype.str[1:]]}{list(values.shape[1:]) or ''} {field};"
            for field, values in fields.items()
        )
        formats[name] = encode_ulog_message(b"F", f"{name}:{''.join(declarations)}".encode())
        subscription = struct.pack("<BH", instance, message_id) + name.encode()
        subscriptions.append(encode_ulog_message(b"A", subscription))
        layout = [(field, values.dtype, values.shape[1:]) for field, values in fields.items()]
        records = np.zeros(len(fields["timestamp"]), [("header", "V5"), *layout])
        records["header"] = np.void(struct.pack("<HcH", records.itemsize - 3, b"D", message_id))
        for field, values in fields.items():
            records[field] = values
        tables.append((fields["timestamp"], records))
    path.write_bytes(
        b"".join([*parts, *formats.values(), *subscriptions, _interleave_records(tables)])
    )
    return path


def create_ardupilot_messages(flight, version=ARDUPLANE_VERSION):
    """Return the (name, format, columns) of each message type and instance.

    RCOU is that of `CONVENTIONAL_SERVOS` with the default calibration.
    """
    messages = []

    def add_message(name, rate, codes, **columns):
        rows = flight.select_rows(rate)
        columns = {key: np.broadcast_to(x, flight.time.shape)[rows] for key, x in columns.items()}
        stamps = flight.compute_stamps(rows)
        if version >= (3, 4):
            messages.append((name, "Q" + codes, {"TimeUS": stamps} | columns))
        else:
            time_name = "T" if name == "GPS" else "TimeMS"
            messages.append((name, "I" + codes, {time_name: stamps // 1000} | columns))

    def add_sensor(name, instance, rate, codes, **columns):
        if version >= (4, 1):
            add_message(name, rate, "B" + codes, I=instance, **columns)
        else:
            add_message(name + str(instance + 1) * bool(instance), rate, codes, **columns)

    for instance, bias in enumerate((0.0, 0.1)):
        gyro = dict(zip(("GyrX", "GyrY", "GyrZ"), flight.rates.T + bias))
        accelerometer = dict(zip(("AccX", "AccY", "AccZ"), flight.specific_force.T))
        add_sensor("IMU", instance, 50, "ffffffB", **gyro, **accelerometer, GH=1)
    (roll, pitch, yaw), desired = np.degrees(flight.angles.T), np.degrees(flight.setpoint.T)
    angles = {"DesRoll": desired[0], "Roll": roll, "DesPitch": desired[1], "Pitch": pitch}
    codes = "ffffff" if version >= (4, 7) else "ccccCC"
    add_message("ATT", 25, codes, **angles, DesYaw=0.0, Yaw=yaw % 360)
    aileron, elevator, rudder = flight.surfaces.T
    if version >= (3, 8):
        commands = {"Ail": 4500 * aileron, "Elev": 4500 * elevator, "Thr": 100 * flight.throttle}
        codes = "fffff" if version >= (4, 2) else "hhhhh"
        add_message("AETR", 25, codes, **commands, Rudd=4500 * rudder, Flap=0.0)
    widths = 1500 + 400 * np.array([aileron, elevator, 2 * flight.throttle - 1, rudder])
    prefix = "C" if version >= (3, 7) else "Ch"
    add_message("RCOU", 25, "HHHH", **{f"{prefix}{i}": x for i, x in enumerate(widths, 1)})
    add_sensor("ARSP", 0, 10, "fB", Airspeed=flight.airspeed, H=1)
    add_sensor("GPS", 0, 5, "Bff", Status=3, Spd=flight.ground_speed, VZ=0.0)
    stage = np.where(flight.is_hovering, 2, 3)
    add_message("STAT", 5, "BBB", isFlying=flight.is_flying, Armed=1, Stage=stage)
    add_message("MODE", 1e-6, "MB", Mode=FBWA, ModeNum=FBWA)
    return messages


def _list_dataflash_tables(messages, parameters, firmware):
    """Return the type, name, format and columns of all messages, from FMT on."""
    names, values = list(parameters), list(parameters.values())
    metadata = [
        ("MSG", "QZ", {"TimeUS": [0], "Message": [f"{firmware} (0123abcd)"]}),
        ("PARM", "QNf", {"TimeUS": [0] * len(names), "Name": names, "Value": values}),
    ]
    labels = ("Type", "Length", "Name", "Format", "Columns")
    formats = {"FMT": (128, 89, "FMT", "BBnNZ", ",".join(labels))}
    tables = []
    for name, codes, columns in metadata + messages:
        size = 3 + sum(np.dtype(_DATAFLASH_TYPES[code]).itemsize for code in codes)
        formats.setdefault(name, (128 + len(formats), size, name, codes, ",".join(columns)))
        tables.append((formats[name][0], name, codes, columns))
    return [(128, "FMT", "BBnNZ", dict(zip(labels, zip(*formats.values())))), *tables]


def write_dataflash(path, messages, parameters=CONVENTIONAL_SERVOS, firmware="ArduPlane V4.7.0"):
    """Write the result of `create_ardupilot_messages`, and return `path`. A .log file is text."""
    tables = []
    for message_type, name, codes, columns in _list_dataflash_tables(
        messages, parameters, firmware
    ):
        first_column = np.array(next(iter(columns.values())), float)
        time = 0 * first_column if name == "FMT" else first_column
        if path.suffix == ".log":
            rows = zip(*(np.asarray(values).tolist() for values in columns.values()))
            lines = [", ".join((name, *map(_format_field, codes, row))) + "\r\n" for row in rows]
            tables.append((time, lines))
        elif len(time):
            layout = [(label, _DATAFLASH_TYPES[code]) for label, code in zip(columns, codes)]
            records = np.zeros(len(time), [("header", "V3"), *layout])
            records["header"] = np.void(bytes([0xA3, 0x95, message_type]))
            for code, (label, values) in zip(codes, columns.items()):
                scale = 100.0 if code in "cC" else 1.0
                records[label] = np.round(scale * np.array(values)) if code in "cChH" else values
            tables.append((time, records))
    if path.suffix == ".log":
        pairs = sorted((pair for table in tables for pair in zip(*table)), key=lambda x: x[0])
        path.write_bytes("".join(line for _, line in pairs).encode())
    else:
        path.write_bytes(_interleave_records(tables))
    return path


def write_flight_log(path, flight):
    """Write `flight` as the newest PX4 for a .ulg `path`, and otherwise as ArduPlane."""
    if path.suffix == ".ulg":
        return write_ulog(path, create_px4_topics(flight), {"MAV_TYPE": 1})
    return write_dataflash(path, create_ardupilot_messages(flight))


def _format_field(code, value):
    if code == "M":
        return {FBWA: "FBWA", QHOVER: "QHOVER"}[value]
    return value if code in "nNZ" else f"{float(value):.12g}"
