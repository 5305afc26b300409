"""What the balancer's step gets from an IMU without an orientation, and from a burst of samples."""

import math

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from support import bags

from irl_control.analysis.load import load_run
from irl_control.formats import cdr
from irl_control.frames import FrameConverter
from irl_control.nodes.controller.raw_imu import RawImuReader
from irl_control.vehicles.spec import ORIENTATION_COLUMNS, RATE_COLUMNS, SPECIFIC_FORCE_COLUMNS

MOUNTING = [0.7, -0.4, 2.0]
IMU_TO_BODY = Rotation.from_euler("xyz", MOUNTING)
RATES, FORCE = (0.1, 0.2, -0.3), (1.0, -2.0, 9.0)
IDENTITY, TILTED = {"xyzw": (0, 0, 0, 1)}, {"xyzw": (0, 0.6, 0, 0.8)}
ZERO, MARKED_ABSENT = {"xyzw": (0, 0, 0, 0)}, TILTED | {"variance": -1.0}


def read_samples(*samples, ignores_orientation=False, is_simulated=False):
    """Return whether each sample has an orientation, and the last specific force."""
    frames = FrameConverter("wip", "ros", MOUNTING)
    reader, has_orientation = RawImuReader(frames, ignores_orientation), []
    for fields in samples:
        message = bags.create_imu_message(0, **{"force": FORCE} | fields)
        data = bytes(bags.TYPESTORE.serialize_cdr(message, message.__msgtype__))
        orientation, _ = frames.convert_from_topic(*cdr.unpack_imu(data)[1:])
        orientation, force = reader.read_sample(orientation, data, is_simulated)
        assert np.isnan(orientation).all() or np.linalg.norm(orientation) == pytest.approx(1.0)
        has_orientation.append(not math.isnan(orientation[0]))
    return has_orientation, force


def test_a_marked_zero_or_ignored_orientation_is_missing():
    has_orientation, force = read_samples(MARKED_ABSENT, ZERO, TILTED, ZERO, MARKED_ABSENT)
    assert has_orientation == [False, False, True, False, False]
    assert force == pytest.approx(IMU_TO_BODY.apply(FORCE))
    assert read_samples(TILTED, ignores_orientation=True) == ([False], force)


def test_the_identity_is_an_orientation_only_if_the_driver_gives_others():
    samples = IDENTITY, ZERO, MARKED_ABSENT, IDENTITY, TILTED, IDENTITY
    assert read_samples(*samples)[0] == [False] * 4 + [True] * 2
    assert read_samples(IDENTITY, is_simulated=True)[0] == [True]


def test_an_accelerometer_that_is_left_at_zero_is_missing_and_the_identity_is_kept():
    has_orientation, force = read_samples(IDENTITY | {"force": (0, 0, 0)})
    assert has_orientation == [True] and np.isnan(force).all()


@pytest.mark.ros
def test_the_trace_has_a_raw_burst_with_the_wheel_samples_of_its_own_times(graph, tmp_path, capsys):
    from support.controller_rig import LONG_SENSOR_TIMEOUT, ControllerRig
    from support.stand_in import create_vector3

    from irl_control.launching.launcher import stop_node

    recorder = graph.start_node("recorder", {"bag": str(tmp_path / "bag")})
    parameters = {"imu.mounting": MOUNTING, "robot.drive": "velocity"} | LONG_SENSOR_TIMEOUT
    rig = ControllerRig(graph, "wip", **parameters)
    trace_topic = f"{graph.namespace}/{rig.node_name}/trace"
    graph.wait_until(lambda: graph.node.count_subscribers(trace_topic))
    angles = iter(0.01 * np.arange(20))
    for sample_count in (1, 4, 3, 4, 4, 4):
        burst = [rig.create_sample() for _ in range(sample_count)]
        for imu, joint_state in burst:
            imu.orientation_covariance[0] = -1.0
            imu.angular_velocity, imu.linear_acceleration = map(create_vector3, (RATES, FORCE))
            joint_state.position = [next(angles)] * 3
            rig.sensor_publisher.publish(joint_state)
        graph.get_parameters(rig.node_name, "frames")  # the node reads those samples first
        for imu, _ in burst:
            rig.imu_publisher.publish(imu)
        command = rig.wait_for_command(imu)
    assert len(command.velocity) == 2 and not command.effort
    stop_node(rig.process)
    stop_node(recorder)

    run = load_run(tmp_path / "bag")
    signals = {name: values[run.find_sample_rows()] for name, values in run.signals.items()}
    assert np.isnan([signals[name] for name in ORIENTATION_COLUMNS]).all()
    for names, vector in ((RATE_COLUMNS, RATES), (SPECIFIC_FORCE_COLUMNS, FORCE)):
        expected = np.tile(IMU_TO_BODY.apply(vector), (20, 1))
        assert np.column_stack([signals[name] for name in names]) == pytest.approx(expected)
    assert signals["left_angle"] == pytest.approx(0.01 * np.arange(20))
    assert not signals["wheel_sample_age"].any()
    assert bags.run_command(capsys, "replay", tmp_path / "bag")["max_command_difference"] == 0.0
