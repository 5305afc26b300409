"""Stand-ins for PX4 and ROSflight, on their real message types. See stand_in.py.

A pilot flies the first seconds, banked against the setpoint, and whenever the commands stop.
"""

import math

import numpy as np
from geometry_msgs.msg import Vector3Stamped
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import Imu
from transforms3d.euler import euler2quat
from transforms3d.quaternions import qmult, quat2mat

from support.stand_in import BEST_EFFORT, Aircraft, create_vector3

COMMAND_PER_INPUT = (0.52, 0.52, 0.52, 1.0)  # each surface's travel, rad, and the throttle
HANDOVER_TIME = 3.0  # s at which the pilot switches to offboard mode
SPECIFIC_FORCE_NED = (0.0, 0.0, -9.81)  # m/s²


class Autopilot(Aircraft):
    """An aircraft with a pilot and a mode switch.

    A subclass defines `COMMAND_TIMEOUT` (s), `MODE_RATE` (Hz), `INPUT_SIGNS`,
    `create_autopilot_endpoints`, `publish_mode`, `publish_slow_sensors` and `publish_fast_sensors`.
    """

    HAS_STAMP_JITTER = False
    EVENTS = (
        (0.0, {"setpoint_deg": [25.0, 3.0, 0.0]}),
        (7.0, {"setpoint_deg": [-20.0, 8.0, 0.0]}),
    )
    TAKEOVER_TIME = math.inf  # s at which the pilot switches back
    heartbeat_time = -math.inf
    is_offboard = False
    conflicting_setpoint_count = 0  # received while the pilot's switch was off
    peak_handover_aileron = 0.0  # rad, just after the handover
    handover_step = None  # from the pilot's last command to the adapter's first; rad and throttle
    min_throttle = 1.0  # in offboard mode

    def create_endpoints(self):
        self.setpoint_publisher = self.create_best_effort_publisher(
            Vector3Stamped, "setpoint", "attitude_setpoint"
        )
        self.command = self.pilot_command = self.compute_pilot_command()
        self.create_autopilot_endpoints()

    def record_heartbeat(self):
        self.heartbeat_time, self.unanswered_count = self.plant.time, 0
        self.command_count += 1

    def compute_pilot_command(self):
        """The pilot's throttle is below the trim, so that a step at the handover is detectable."""
        truth = self.plant.get_truth()
        _, elevator, _, throttle = self.plant.record["trim"][0].tolist()
        return 0.5 * (-0.2 - truth["roll"]), elevator + truth["pitch"] - 0.05, 0.0, throttle - 0.05

    def compute_pilot_inputs(self):
        return self.INPUT_SIGNS * self.pilot_command / COMMAND_PER_INPUT

    def convert_inputs(self, inputs):
        """Return the plant's command for the adapter's `inputs`, and score the handover."""
        command = self.INPUT_SIGNS * inputs * COMMAND_PER_INPUT
        if self.is_offboard:
            self.handover_step = self.handover_step or np.abs(command - self.pilot_command).tolist()
            self.min_throttle = min(self.min_throttle, command[3])
        return tuple(command.tolist())

    def get_state(self):
        names = ("is_offboard", "conflicting_setpoint_count", "peak_handover_aileron")
        names += ("handover_step", "min_throttle")
        return super().get_state() | {name: getattr(self, name) for name in names}

    def is_due(self, rate):
        """Return whether a topic of `rate`, Hz, is published at this step."""
        step_index = round(1e-9 * self.nominal_stamp * self.plant.rate)
        return step_index % round(self.plant.rate / rate) == 0

    def is_switch_on(self):
        return HANDOVER_TIME <= self.plant.time < self.TAKEOVER_TIME

    def publish_sample(self, measurement, setpoint):
        time, was_offboard = self.plant.time, self.is_offboard
        self.is_offboard = self.is_switch_on() and time - self.heartbeat_time < self.COMMAND_TIMEOUT
        if not self.is_offboard:
            self.command = self.pilot_command = self.compute_pilot_command()
        if HANDOVER_TIME < time < HANDOVER_TIME + 0.05:
            aileron = abs(self.plant.get_truth()["aileron"])
            self.peak_handover_aileron = max(self.peak_handover_aileron, aileron)
        if self.is_offboard != was_offboard or self.is_due(self.MODE_RATE):
            self.publish_mode()
        if self.is_due(10.0):
            airspeed = self.plant.get_truth()["airspeed"]
            self.publish_slow_sensors(measurement.dynamic_pressure, ground_speed=airspeed)
            message = Vector3Stamped(vector=create_vector3(setpoint))
            self.send_message(self.setpoint_publisher, message)
        self.publish_fast_sensors(measurement)


class Px4(Autopilot):
    """PX4 1.17 in its manual mode. Any setpoint moves the servos, and they hold the last one."""

    CONDITIONS = {"rate": 100.0}
    COMMAND_TIMEOUT, MODE_RATE = 1.0, 2.0
    INPUT_SIGNS = np.array([1.0, -1.0, -1.0, 1.0])  # positive torques are positive moments
    TRIM = (0.0, 0.0, 0.0)  # TRIM_ROLL, TRIM_PITCH and TRIM_YAW; the sticks supply the rest
    ESTIMATOR_RESET_TIME = math.inf  # s at which the estimator's heading jumps
    QOS = QoSProfile(
        depth=1,
        reliability=ReliabilityPolicy.BEST_EFFORT,
        durability=DurabilityPolicy.TRANSIENT_LOCAL,
    )
    AIRSPEED_TOPIC = "airspeed_validated_v1"
    thrust = 0.0

    def create_autopilot_endpoints(self):
        from px4_msgs import msg

        def create_output(message_type, name):
            return self.create_publisher(message_type, f"fmu/out/{name}", self.QOS)

        self.imu_publisher = create_output(msg.VehicleOdometry, "vehicle_odometry")
        self.accelerometer_publisher = create_output(msg.SensorCombined, "sensor_combined")
        self.pitot_publisher = create_output(msg.AirspeedValidated, self.AIRSPEED_TOPIC)
        self.mode_publisher = create_output(msg.VehicleControlMode, "vehicle_control_mode")
        self.status_publisher = create_output(msg.VehicleStatus, "vehicle_status_v1")
        self.landed_publisher = create_output(msg.VehicleLandDetected, "vehicle_land_detected")
        self.gnss_publisher = create_output(msg.SensorGps, "vehicle_gps_position")
        self.stick_publisher = create_output(msg.ManualControlSetpoint, "manual_control_setpoint")
        for message_type, name, callback in (
            (msg.OffboardControlMode, "offboard_control_mode", self.on_heartbeat),
            (msg.VehicleThrustSetpoint, "vehicle_thrust_setpoint", self.on_thrust),
            (msg.VehicleTorqueSetpoint, "vehicle_torque_setpoint", self.on_torque),
        ):
            self.create_subscription(message_type, f"fmu/in/{name}", callback, BEST_EFFORT)

    def on_heartbeat(self, mode):
        if mode.thrust_and_torque and not (mode.attitude or mode.body_rate):
            self.record_heartbeat()

    def on_thrust(self, thrust):
        self.thrust = float(thrust.xyz[0])

    def on_torque(self, torque):
        self.conflicting_setpoint_count += not self.is_switch_on()
        self.command = self.convert_inputs([*torque.xyz.tolist(), self.thrust])

    def send_fields(self, publisher, **fields):
        self.send_message(publisher, publisher.msg_type(timestamp=self.stamp // 1000, **fields))

    def publish_mode(self):
        if not self.is_offboard:
            self.thrust = self.pilot_command[3]
        status_type = self.status_publisher.msg_type
        status = status_type(timestamp=self.stamp // 1000, arming_state=2)  # armed
        status.nav_state = 14 if self.is_offboard else 0  # offboard or manual
        if self.plant.time >= self.TAKEOVER_TIME:  # from then on, `vehicle_control_mode` is lost
            self.status_publisher.publish(status)
            return
        self.send_message(self.status_publisher, status)
        self.send_fields(
            self.mode_publisher,
            flag_armed=True,
            flag_control_offboard_enabled=self.is_offboard,
            flag_control_manual_enabled=not self.is_offboard,
        )

    def publish_slow_sensors(self, pressure, ground_speed):
        airspeed = math.sqrt(2.0 * pressure / 1.225)
        self.send_fields(self.pitot_publisher, calibrated_airspeed_m_s=airspeed, airspeed_source=1)
        self.send_fields(self.gnss_publisher, fix_type=3, vel_ned_valid=True, vel_m_s=ground_speed)
        if self.is_due(2.0):
            self.send_fields(self.landed_publisher, landed=False)

    def publish_fast_sensors(self, measurement):
        if self.is_due(25.0):
            roll, pitch, yaw, throttle = (self.compute_pilot_inputs() - (*self.TRIM, 0.0)).tolist()
            sticks = {"roll": roll, "pitch": -pitch, "yaw": yaw, "throttle": 2.0 * throttle - 1.0}
            self.send_fields(self.stick_publisher, valid=True, **sticks)
        frd_to_ned = np.array(measurement.orientation_frd_to_ned)
        specific_force_frd = quat2mat(frd_to_ned).T @ SPECIFIC_FORCE_NED
        self.send_fields(self.accelerometer_publisher, accelerometer_m_s2=specific_force_frd)
        has_reset = self.plant.time >= self.ESTIMATOR_RESET_TIME
        if has_reset:
            frd_to_ned = qmult(euler2quat(0.0, 0.0, 2.0, axes="sxyz"), frd_to_ned)
        self.send_fields(
            self.imu_publisher,
            timestamp_sample=self.stamp // 1000,
            q=frd_to_ned,
            angular_velocity=measurement.rates_frd,
            reset_counter=0 if has_reset else 255,
        )


class FaultyPx4(Px4):
    """Trimmed by parameter. Its heading jumps, and `vehicle_control_mode` misses the takeover."""

    TRIM = (0.0, 0.24, 0.0)
    ESTIMATOR_RESET_TIME, TAKEOVER_TIME = 5.0, 11.5


class Doublets:
    """Its pilot moves each surface in turn, and switches to offboard mode too early."""

    WAITS_FOR_COMMAND = False
    EVENTS = ((0.0, {"setpoint_deg": [25.0, 3.0, 0.0]}),)

    def compute_pilot_command(self):
        command = list(super().compute_pilot_command())
        index, phase = divmod(self.plant.time, 2.0)
        command[int(index) % 3] += 0.15 * ((1.0 < phase < 1.6) - 2 * (1.3 < phase < 1.6))
        return tuple(command)


class Px4WithDoublets(Doublets, Px4):
    pass


class MismatchedVersionPx4(Px4):
    """A firmware with another version of AirspeedValidated than px4_msgs has."""

    AIRSPEED_TOPIC = "airspeed_validated_v7"


class Rosflight(Autopilot):
    """Configured as rosflight_sim's aircraft is: the elevator is reversed, and the rudder is not.

    As the firmware does, it applies the latest command only at each of the radio's 50 Hz frames.
    """

    CONDITIONS = {"rate": 400.0}
    COMMAND_TIMEOUT, MODE_RATE = 0.1, 10.0
    INPUT_SIGNS = np.array([1.0, -1.0, 1.0, 1.0])
    CHANNELS = {"RC_X_CHN": 1, "RC_Y_CHN": 2, "RC_Z_CHN": 3, "RC_F_CHN": 0}  # not the default order
    latest_command = None

    def create_autopilot_endpoints(self):
        from rosflight_msgs.msg import GNSS, Airspeed, Command, RCRaw, Status
        from rosflight_msgs.srv import ParamGet

        self.imu_publisher = self.create_publisher(Imu, "imu/data", 1)
        self.pitot_publisher = self.create_publisher(Airspeed, "airspeed", 1)
        self.status_publisher = self.create_publisher(Status, "status", 1)
        self.radio_publisher = self.create_publisher(RCRaw, "rc_raw", 1)
        self.gnss_publisher = self.create_publisher(GNSS, "gnss", 1)
        self.create_subscription(Command, "command", self.on_command, 1)
        self.parameter_service = self.create_service(ParamGet, "param_get", lambda *_: None)

    def poll_inputs(self):
        super().poll_inputs()
        service = self.parameter_service
        request, header = service.handle.service_take_request(service.srv_type.Request)
        if request:
            value = float(self.CHANNELS[request.name])
            service.send_response(service.srv_type.Response(exists=True, value=value), header)

    def on_command(self, command):
        if command.mode == command.MODE_PASS_THROUGH and not command.ignore:
            self.record_heartbeat()
            self.latest_command = self.convert_inputs([*command.u[3:6], command.u[0]])

    def publish_mode(self):
        status = self.status_publisher.msg_type(armed=True)
        if not self.is_switch_on():
            status.rc_override = status.OVERRIDE_ATT_SWITCH | status.OVERRIDE_THR_SWITCH
        elif not self.is_offboard:
            status.rc_override = 0x3C0  # the four OVERRIDE_OFFBOARD_*_INACTIVE bits
        self.send_message(self.status_publisher, status)

    def publish_slow_sensors(self, pressure, ground_speed):
        airspeed = self.pitot_publisher.msg_type(differential_pressure=pressure)
        self.send_message(self.pitot_publisher, airspeed)
        gnss = self.gnss_publisher.msg_type(fix_type=3, vel_e=ground_speed)
        self.send_message(self.gnss_publisher, gnss)

    def publish_fast_sensors(self, measurement):
        if self.is_due(50.0):
            *sticks, throttle = self.compute_pilot_inputs()
            stick_widths = [1500 + 500 * stick for stick in sticks]
            pulse_widths = [1000 + 1000 * throttle, *stick_widths, *[1000] * 4]  # µs
            radio = self.radio_publisher.msg_type(values=[round(width) for width in pulse_widths])
            self.send_message(self.radio_publisher, radio)
            if self.is_offboard:
                self.command = self.latest_command
        specific_force_frd = quat2mat(measurement.orientation_frd_to_ned).T @ SPECIFIC_FORCE_NED
        self.send_imu(*measurement[:2], specific_force_frd)


class RosflightWithDoublets(Doublets, Rosflight):
    pass
