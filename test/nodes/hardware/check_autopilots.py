"""The aircraft's adapters in closed loop, with their example configs and real message types.

px4_msgs and rosflight_msgs have to be built from source, so these run only when named:

    pytest -s test/nodes/hardware/check_autopilots.py
"""

import json
import math

import numpy as np
import pytest
from support import bags
from support.hardware_rig import HardwareRig, read_example_parameters

from irl_control.analysis.load import load_run
from irl_control.launching.launcher import stop_node

pytestmark = pytest.mark.ros


def start_rig(graph, adapter, stand_in_class, overrides, bag=None):
    stand_in_path = f"support.stand_in_autopilots:{stand_in_class}"
    parameters = read_example_parameters(adapter) | overrides
    return HardwareRig(graph, "uav", stand_in_path, parameters, "--adapter", adapter, bag=bag)


def fly_through_handover(rig, adapter_node):
    rig.activate_controller(adapter_node)
    rig.wait_for_status(rig.controller_node, "pilot override")
    rig.graph.wait_until(lambda: rig.get_status(adapter_node) == "in control")
    state = rig.run_until(11.0)
    assert state["is_offboard"] and not state["conflicting_setpoint_count"]
    assert state["peak_handover_aileron"] < 0.15
    assert max(state["handover_step"]) < 0.01 and state["min_throttle"] > 0.0
    assert not rig.has_reported("rolled back")
    assert max(state["settled_error_deg"][:2]) < 2.0


@pytest.mark.parametrize(
    ("adapter", "overrides"),
    [("px4", {}), ("rosflight", {"surfaces.travel": [0.52, 0.52, -0.52]})],
)
def test_the_controller_takes_over_and_the_pilot_regains_control_when_it_is_killed(
    graph, adapter, overrides
):
    rig = start_rig(graph, adapter, adapter.title(), overrides)
    fly_through_handover(rig, f"{adapter}_adapter")
    rig.start_doctor()
    rig.assert_doctor_passes("qos", "rate", "units", "frame")
    rig.find_process(rig.controller_node).kill()
    rig.wait_for_state(lambda state: not state["is_offboard"], 60.0)


def test_px4_with_trim_an_estimator_reset_and_a_lost_mode_message(graph, tmp_path, capsys):
    from std_msgs.msg import String

    rig = start_rig(
        graph, "px4", "FaultyPx4", {"surfaces.trim": [0.0, 0.24, 0.0]}, tmp_path / "bag"
    )
    event_messages = graph.collect_messages(String, f"{rig.controller_node}/events")
    fly_through_handover(rig, "px4_adapter")
    # Only setpoints that were already in transit conflict with the pilot; 0.5 s would be 50.
    assert rig.run_until(13.0)["conflicting_setpoint_count"] < 10
    assert "pilot override" in rig.get_status(rig.controller_node)
    rig.find_process("px4_adapter").kill()
    rig.wait_for_status(rig.controller_node, "the adapter is silent")
    stop_node(rig.launcher)

    events = [json.loads(message.data) for message in event_messages]
    signals = load_run(tmp_path / "bag").signals
    is_jump = np.abs(np.diff(np.unwrap(signals["yaw"]))) > 1.0
    (jump_step,) = signals["step"][1:][is_jump]
    assert [event["step"] for event in events if event["event"] == "estimator_reset"] == [jump_step]
    with capsys.disabled():
        print(capsys.readouterr().out)
    assert bags.run_command(capsys, "replay", tmp_path / "bag")["max_command_difference"] == 0.0


@pytest.mark.parametrize(
    ("adapter", "travel"), [("px4", [0.52, 0.52, 0.52]), ("rosflight", [0.52, 0.52, -0.52])]
)
def test_without_an_airframe_the_pilot_keeps_control_until_it_is_learned(
    graph, adapter, travel, tmp_path, capsys
):
    parameters = {"airframe.surface_limit": 0.5, "airframe.cruise_airspeed": 25.0}
    stand_in_path = f"support.stand_in_autopilots:{adapter.title()}WithDoublets"
    parameters |= {"surfaces.travel": travel}
    rig = HardwareRig(
        graph, "uav", stand_in_path, parameters, "--adapter", adapter, bag=tmp_path / "bag"
    )
    rig.activate_controller(f"{adapter}_adapter")
    rig.wait_for_status(rig.controller_node, "not ready: move the")
    rig.wait_for_status(f"{adapter}_adapter", "not ready to take control")
    assert rig.state["command_count"] == 0
    rig.wait_for_state(lambda state: state["is_offboard"], 60.0)
    state = rig.run_until(rig.state["time"] + 8.0)
    assert state["is_offboard"] and max(state["settled_error_deg"][:2]) < 2.0
    stop_node(rig.launcher)
    with capsys.disabled():
        print(capsys.readouterr().out)
    assert bags.run_command(capsys, "replay", tmp_path / "bag")["max_command_difference"] == 0.0


def test_px4_firmware_with_another_message_version_is_reported(graph):
    rig = start_rig(graph, "px4", "MismatchedVersionPx4", {})
    rig.wait_for_status("px4_adapter", "airspeed_validated_v7: use the firmware's")


class AdapterRig:
    """An adapter alone, with this process as both its autopilot and its controller."""

    def __init__(self, graph, adapter):
        from diagnostic_msgs.msg import DiagnosticArray
        from sensor_msgs.msg import JointState
        from std_msgs.msg import Bool

        self.graph, graph.timeout = graph, 60.0
        airframe = {"airframe.surface_limit": 0.5, "airframe.control_derivatives": [1.0] * 9}
        graph.start_node(f"{adapter}_adapter", airframe)
        self.publishers, self.messages = {}, {}  # by topic; each cycle publishes `messages`
        joint_names = ["aileron", "elevator", "rudder", "throttle"]
        self.command = JointState(name=joint_names, position=[0.5, 0.0, 0.0, 0.7])
        self.messages["actuator_commands"] = self.command
        self.overrides = graph.collect_messages(Bool, "pilot_override")
        self.landed_messages = graph.collect_messages(Bool, "landed")
        self.diagnostics = graph.collect_messages(DiagnosticArray, "/diagnostics")
        self.stamp_increment = 1

    def publish_cycle(self):
        self.advance_stamp()
        for topic, message in self.messages.items():
            if topic not in self.publishers:
                self.publishers[topic] = self.graph.node.create_publisher(type(message), topic, 1)
            self.publishers[topic].publish(message)
        self.graph.spin_for(0.01)

    def wait_until(self, condition):
        self.graph.wait_until(lambda: self.publish_cycle() or condition())

    def wait_for_override(self, expected):
        self.wait_until(lambda: self.overrides and self.overrides[-1].data is expected)

    def wait_for_status(self, text):
        self.wait_until(lambda: self.diagnostics and text in self.diagnostics[-1].status[0].message)

    def wait_for_messages(self, messages):
        messages.clear()
        self.wait_until(lambda: messages)

    def wait_until_messages_stop(self, *message_lists):
        def have_stopped():
            message_counts = list(map(len, message_lists))
            for _ in range(40):
                self.publish_cycle()
            return message_counts == list(map(len, message_lists))

        self.graph.wait_until(have_stopped)


class Px4Rig(AdapterRig):
    MODE_TOPIC, STATUS_TOPIC = "fmu/out/vehicle_control_mode", "fmu/out/vehicle_status_v1"

    def __init__(self, graph):
        from px4_msgs import msg

        super().__init__(graph, "px4")
        self.odometry = msg.VehicleOdometry(q=[1.0, 0.0, 0.0, 0.0])
        self.mode = msg.VehicleControlMode(flag_armed=True, flag_control_offboard_enabled=True)
        self.messages |= {"fmu/out/vehicle_odometry": self.odometry, self.MODE_TOPIC: self.mode}
        self.heartbeats = graph.collect_messages(
            msg.OffboardControlMode, "fmu/in/offboard_control_mode"
        )
        self.torques = graph.collect_messages(
            msg.VehicleTorqueSetpoint, "fmu/in/vehicle_torque_setpoint"
        )
        self.wait_for_override(False)
        self.wait_for_messages(self.heartbeats)
        self.wait_for_messages(self.torques)

    def advance_stamp(self):
        self.odometry.timestamp_sample += 10_000 * self.stamp_increment


def test_px4_is_overridden_while_disarmed_and_gets_no_heartbeat_without_an_attitude(graph):
    rig = Px4Rig(graph)
    rig.mode.flag_armed = False
    rig.wait_for_override(True)
    rig.mode.flag_armed, rig.stamp_increment = True, 0
    rig.wait_until_messages_stop(rig.heartbeats)
    rig.stamp_increment = 1
    rig.wait_for_messages(rig.heartbeats)
    rig.odometry.angular_velocity[1] = math.nan
    rig.wait_until_messages_stop(rig.heartbeats)


def test_px4_mode_expires_and_vehicle_status_alone_restores_it(graph):
    from px4_msgs.msg import VehicleStatus

    rig = Px4Rig(graph)
    del rig.messages[rig.MODE_TOPIC]
    rig.wait_for_override(True)
    rig.wait_until_messages_stop(rig.heartbeats, rig.torques)
    rig.messages[rig.STATUS_TOPIC] = VehicleStatus(arming_state=2, nav_state=14)
    rig.wait_for_override(False)
    rig.wait_for_messages(rig.torques)


@pytest.mark.parametrize("frame_id", ["handback", "simulated"])
def test_px4_holds_the_trim_and_gets_no_heartbeat_for_a_handback_or_simulated_command(
    graph, frame_id
):
    rig = Px4Rig(graph)
    rig.wait_until(lambda: rig.torques[-1].xyz[0] == 1.0)
    rig.command.header.frame_id = frame_id
    rig.wait_until_messages_stop(rig.heartbeats, rig.torques)
    assert abs(rig.torques[-1].xyz[0]) < 0.5
    if frame_id == "handback":
        rig.wait_for_status("handed back control")


def test_px4_sensors_are_forwarded_only_when_they_are_measured(graph):
    from px4_msgs import msg
    from sensor_msgs.msg import FluidPressure, Imu

    rig = Px4Rig(graph)
    samples = graph.collect_messages(Imu, "imu/data")
    pressures = graph.collect_messages(FluidPressure, "diff_pressure")
    rig.wait_for_messages(samples)
    assert samples[-1].linear_acceleration_covariance[0] == -1.0
    rig.messages["fmu/out/sensor_combined"] = msg.SensorCombined(accelerometer_m_s2=[1, 2, -9.5])
    rig.wait_until(lambda: samples[-1].linear_acceleration.z == -9.5)
    assert samples[-1].linear_acceleration_covariance[0] == 0.0

    airspeed = msg.AirspeedValidated(calibrated_airspeed_m_s=20.0)
    rig.messages["fmu/out/airspeed_validated_v1"] = airspeed
    for source in (airspeed.SOURCE_SYNTHETIC, airspeed.SOURCE_GROUND_MINUS_WIND):
        airspeed.airspeed_source = airspeed.SOURCE_SENSOR_2
        rig.wait_until(lambda: pressures and pressures[-1].fluid_pressure == pytest.approx(245.0))
        airspeed.airspeed_source = source
        rig.wait_until(lambda: math.isnan(pressures[-1].fluid_pressure))

    detection = msg.VehicleLandDetected(landed=True, at_rest=True)
    gnss = msg.SensorGps(fix_type=3, vel_ned_valid=True, s_variance_m_s=0.3)
    rig.messages |= {
        "fmu/out/vehicle_land_detected": detection,
        "fmu/out/vehicle_gps_position": gnss,
    }
    rig.wait_for_messages(rig.landed_messages)
    detection.landed = detection.at_rest = False  # a headwind
    rig.wait_until_messages_stop(rig.landed_messages)
    assert all(message.data for message in rig.landed_messages)
    gnss.vel_m_s = 15.0
    rig.wait_until(lambda: not rig.landed_messages[-1].data)


def test_px4s_torque_setpoint_is_forwarded_as_the_applied_surfaces_during_an_override(graph):
    from px4_msgs.msg import VehicleTorqueSetpoint
    from sensor_msgs.msg import JointState

    rig = Px4Rig(graph)
    applied = graph.collect_messages(JointState, "applied_surfaces")
    rig.messages["fmu/out/vehicle_torque_setpoint"] = VehicleTorqueSetpoint(xyz=[0.5, -0.25, 2.0])
    rig.mode.flag_control_offboard_enabled = False
    rig.wait_for_messages(applied)
    expected = {"aileron": 0.25, "elevator": -0.125, "rudder": 0.5}
    assert dict(zip(applied[-1].name, applied[-1].position)) == expected
    rig.mode.flag_control_offboard_enabled = True
    rig.wait_until_messages_stop(applied)


class RosflightRig(AdapterRig):
    def __init__(self, graph):
        from rosflight_msgs.msg import Command, Status
        from sensor_msgs.msg import Imu

        super().__init__(graph, "rosflight")
        self.imu = Imu()
        self.messages |= {"imu/data": self.imu, "status": Status(armed=True)}
        self.outputs = graph.collect_messages(Command, "command")

    def advance_stamp(self):
        self.imu.header.stamp.sec += self.stamp_increment


def test_rosflight_gets_no_command_on_handback_in_simulation_or_without_its_status(graph):
    rig = RosflightRig(graph)
    for message, frame_id in (
        (rig.command, "handback"),
        (rig.command, "simulated"),
        (rig.imu, "simulated"),
    ):
        rig.wait_for_messages(rig.outputs)
        message.header.frame_id = frame_id
        rig.wait_until_messages_stop(rig.outputs)
        message.header.frame_id = ""
    rig.wait_for_messages(rig.outputs)
    rig.wait_for_override(False)
    del rig.messages["status"]
    rig.wait_for_override(True)
    rig.wait_until_messages_stop(rig.outputs)
