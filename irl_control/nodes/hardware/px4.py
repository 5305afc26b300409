"""The `px4_adapter` node: PX4's uXRCE-DDS topics, with torque and thrust in offboard mode."""

import math
import time
from collections.abc import Sequence
from typing import Any

from rclpy.publisher import Publisher
from sensor_msgs.msg import Imu

from irl_control.errors import MissingDependencyError
from irl_control.formats.cdr import NANOSECONDS_PER_SECOND
from irl_control.nodes.estimator_reset import append_reset_count
from irl_control.nodes.hardware import conversions
from irl_control.nodes.hardware.autopilot import AutopilotAdapter
from irl_control.nodes.hardware.autopilot_state import AutopilotState, Px4ModeTracker
from irl_control.nodes.hardware.expiring_value import ExpiringValue
from irl_control.nodes.hardware.node import PUBLISHER_QOS
from irl_control.nodes.hardware.pilot_inputs import (
    PX4_STICK_SOURCE,
    PX4_TORQUE_SOURCE,
    Px4PilotInputs,
)
from irl_control.signals import Vector

_IMU_FRAME = "base_link_frd"
_ACCELEROMETER_TIMEOUT = 0.1  # s; ten periods of `sensor_combined`


class Px4Adapter(AutopilotAdapter):
    """The adapter for PX4 1.16 or later. It also publishes PX4's attitude on `topics.imu`."""

    def __init__(self) -> None:
        super().__init__("px4")
        from px4_msgs import msg

        if not hasattr(msg.VehicleOdometry, "MESSAGE_VERSION"):
            raise MissingDependencyError(
                "px4_msgs is too old (VehicleOdometry has no MESSAGE_VERSION): "
                "PX4 1.16 or later is required"
            )
        self._imu_publisher = self.create_publisher(Imu, self.values["topics.imu"], 10)
        self._imu_message = Imu()
        self._px4_reset_counter: int | None = None  # includes resets before this node started
        self._reset_count = 0
        self._specific_force_frd = ExpiringValue[Vector](_ACCELEROMETER_TIMEOUT)
        self._mode_tracker = Px4ModeTracker()
        self._pilot_inputs = Px4PilotInputs(self.values["surfaces.trim"])
        for message_type, name, callback, is_required in (
            (msg.VehicleOdometry, "out/vehicle_odometry", self._on_odometry, True),
            (msg.SensorCombined, "out/sensor_combined", self._on_sensors, True),
            (msg.AirspeedValidated, "out/airspeed_validated", self._on_airspeed, True),
            (msg.VehicleControlMode, "out/vehicle_control_mode", self._on_mode, True),
            (msg.VehicleStatus, "out/vehicle_status", self._on_status, True),
            (msg.VehicleLandDetected, "out/vehicle_land_detected", self._on_land_detected, True),
            (msg.SensorGps, "out/vehicle_gps_position", self._on_gnss, False),
            (msg.ManualControlSetpoint, "out/manual_control_setpoint", self._on_sticks, False),
            (msg.VehicleTorqueSetpoint, "out/vehicle_torque_setpoint", self._on_torque, False),
        ):
            topic = self._format_topic(message_type, name)
            self.subscribe_to_autopilot(message_type, topic, callback, is_required)
        self._px4_publishers: dict[str, Publisher] = {
            name: self.create_publisher(
                message_type, self._format_topic(message_type, name), PUBLISHER_QOS
            )
            for message_type, name in (
                (msg.OffboardControlMode, "in/offboard_control_mode"),
                (msg.VehicleThrustSetpoint, "in/vehicle_thrust_setpoint"),
                (msg.VehicleTorqueSetpoint, "in/vehicle_torque_setpoint"),
            )
        }

    def get_state(self, now: float) -> AutopilotState | None:
        return self._mode_tracker.get_state(now)

    def estimate_pilot_inputs(self, now: float) -> Sequence[float]:
        return self._pilot_inputs.estimate_inputs(now, self.relay.get_trim_estimate())

    def send_inputs(
        self, stamp: int, inputs: conversions.AutopilotInputs, state: AutopilotState
    ) -> None:
        self._publish_messages(
            conversions.create_px4_messages(stamp, inputs, is_offboard=all(state.applied_axes))
        )

    def release_actuators(self, now: float) -> None:
        """Send the trim: PX4 holds its setpoints for `COM_OF_LOSS_T` after the last heartbeat."""
        inputs, state = self.relay.take_release_inputs(now), self.get_state(time.monotonic())
        if inputs and state and all(state.applied_axes):
            self._publish_messages(conversions.create_px4_setpoints(0, inputs))

    def describe_topic_timeout(self, topic: str) -> str:
        message = super().describe_topic_timeout(topic)
        topics = [name for name, _ in self.get_topic_names_and_types()]
        if other_versions := conversions.list_other_px4_versions(topic, topics):
            return f"{message}, but there is {other_versions[0]}: use the firmware's px4_msgs"
        return message

    def _format_topic(self, message_type: type, name: str) -> str:
        version = getattr(message_type, "MESSAGE_VERSION", 0)
        return conversions.format_px4_topic(self.values["topics.px4"], name, version)

    def _publish_messages(self, messages: conversions.Px4Messages) -> None:
        for name, fields in messages.items():
            publisher = self._px4_publishers[name]
            publisher.publish(publisher.msg_type(**fields))

    def _on_odometry(self, now: float, odometry: Any) -> None:
        stamp, orientation, rates_frd = conversions.read_px4_odometry(odometry)
        self._reset_count += self._px4_reset_counter not in (None, odometry.reset_counter)
        self._px4_reset_counter = odometry.reset_counter
        imu, specific_force_frd = self._imu_message, self._specific_force_frd.get(now)
        imu.header.frame_id = append_reset_count(_IMU_FRAME, self._reset_count)
        imu.header.stamp.sec, imu.header.stamp.nanosec = divmod(stamp, NANOSECONDS_PER_SECOND)
        imu.orientation.w, imu.orientation.x, imu.orientation.y, imu.orientation.z = orientation
        imu.angular_velocity.x, imu.angular_velocity.y, imu.angular_velocity.z = rates_frd
        acceleration = imu.linear_acceleration
        acceleration.x, acceleration.y, acceleration.z = specific_force_frd or (0.0, 0.0, 0.0)
        imu.linear_acceleration_covariance[0] = 0.0 if specific_force_frd else -1.0  # -1: absent
        self._imu_publisher.publish(imu)
        self.update_attitude_time(stamp, orientation, rates_frd)
        position_down, velocity_down = float(odometry.position[2]), float(odometry.velocity[2])
        self.land_detector.update_height(now, -position_down, -velocity_down)

    def _on_sensors(self, now: float, sensors: Any) -> None:
        if sensors.accelerometer_timestamp_relative != sensors.RELATIVE_TIMESTAMP_INVALID:
            self._specific_force_frd.set(now, tuple(sensors.accelerometer_m_s2.tolist()))

    def _on_airspeed(self, now: float, airspeed: Any) -> None:
        pressure = conversions.read_px4_pitot_pressure(airspeed)
        self.publish_pressure(1000 * airspeed.timestamp, pressure)
        self.diagnostic_values["airspeed_from_pitot"] = math.isfinite(pressure)
        self._pilot_inputs.update_throttle(now, airspeed)

    def _on_mode(self, now: float, mode: Any) -> None:
        self._mode_tracker.update_mode(
            now, mode.timestamp, mode.flag_control_offboard_enabled, mode.flag_armed
        )
        self.publish_override(now)
        self._pilot_inputs.update_mode(mode)
        self.diagnostic_values["applied_surfaces"] = self._pilot_inputs.get_applied_inputs(now)[0]

    def _on_sticks(self, now: float, sticks: Any) -> None:
        self._pilot_inputs.update_sticks(now, sticks)
        if sticks.valid:
            self._forward_applied_inputs(now, sticks.timestamp, PX4_STICK_SOURCE)

    def _on_torque(self, now: float, setpoint: Any) -> None:
        self._pilot_inputs.update_torque(now, setpoint)
        self._forward_applied_inputs(now, setpoint.timestamp, PX4_TORQUE_SOURCE)

    def _forward_applied_inputs(self, now: float, timestamp: int, updated_source: str) -> None:
        source, inputs = self._pilot_inputs.get_applied_inputs(now)
        if inputs and source == updated_source:
            self.publish_applied_surfaces(now, 1000 * timestamp, inputs)

    def _on_status(self, now: float, status: Any) -> None:
        is_offboard = status.nav_state == status.NAVIGATION_STATE_OFFBOARD
        is_armed = status.arming_state == status.ARMING_STATE_ARMED
        self._mode_tracker.update_mode(now, status.timestamp, is_offboard, is_armed)
        self.publish_override(now)

    def _on_land_detected(self, now: float, detection: Any) -> None:
        self.land_detector.update_autopilot_detection(now, detection.landed, detection.at_rest)

    def _on_gnss(self, now: float, gnss: Any) -> None:
        ground_speed = gnss.vel_m_s if gnss.vel_ned_valid else math.nan
        self.land_detector.update_gnss(now, gnss.fix_type, ground_speed, gnss.s_variance_m_s)
