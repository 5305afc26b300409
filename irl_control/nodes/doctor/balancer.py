"""The balancer's own checks: the wheel encoders, their drives, and the limits of `cmd_vel`."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np
from sensor_msgs.msg import JointState

from irl_control.arithmetic import compute_rms
from irl_control.nodes.doctor.finding import ERROR, NOTE, OK, WARNING, Finding
from irl_control.nodes.doctor.imu import AttitudeLabels, convert_to_body
from irl_control.nodes.doctor.stream import Stream
from irl_control.nodes.doctor.topic_checks import check_timing
from irl_control.nodes.doctor.vehicle_checks import VehicleChecks
from irl_control.nodes.doctor.wheel_commands import (
    MIN_WHEEL_SPEED,
    RELATIVE_TOLERANCE,
    check_wheel_response,
)
from irl_control.nodes.doctor.windows import compute_window_means, find_window_edges
from irl_control.vehicles.wheel_drives import get_wheel_drive
from irl_control.vehicles.wheel_joints import get_wheel_names, get_wheel_signs

_MIN_RMS_TURN_RATE = 0.2  # rad/s
# By the ratio of a joint's velocity to the derivative of its position.
_CAUSES_BY_SPEED_RATIO = {
    -1.0: "their signs are opposite",
    math.degrees(1.0): "the velocity appears to be in deg/s",
    math.radians(1.0): "the position appears to be in degrees",
    60.0 / math.tau: "the velocity appears to be in rpm",
    1.0 / math.tau: "the velocity appears to be in revolutions per second",
    math.tau: "the position appears to be in revolutions",
}
# By the factors on the left and the right wheel that make their turn rate match the gyro's.
_CORRECT_SIGNS = (1.0, 1.0)
_HINTS_BY_SIGNS = {
    (-1.0, 1.0): "change robot.left_reversed",
    (1.0, -1.0): "change robot.right_reversed",
    (-1.0, -1.0): "left and right are swapped, or both are reversed, or `frames` is wrong",
}


class BalancerChecks(VehicleChecks):
    """Adds each wheel's timing and units, and compares the wheels' turn rate with the gyro's."""

    ATTITUDE_LABELS = AttitudeLabels(
        "leaning right", "leaning left", "leaning back", "leaning forward"
    )
    SENSOR_TYPE = JointState
    SETPOINT_LIMITS = {"limits.speed": "m/s", "limits.turn_rate": "rad/s"}

    def get_message_types(self) -> dict[str, type | None]:
        return super().get_message_types() | {"commands": JointState}

    def check_inputs(
        self, streams: Mapping[str, Stream], is_simulated: bool = False
    ) -> Iterator[Finding]:
        yield from super().check_inputs(streams, is_simulated)
        commands = streams["commands"]
        drive, field = self.values["robot.drive"], get_wheel_drive(self.values).command_field
        for name in get_wheel_names(self.values) if commands.has_samples else ():
            wheel = _select_wheel_messages(streams[self.spec.sensor_role], name)
            speed = _measure_speed(wheel, name, commands.arrival_times)
            values = _read_joint_field(commands, name, field)
            if finding := check_wheel_response(commands, name, drive, values, speed):
                yield finding

    def check_sensor(
        self, sensor: Stream, imu: Stream | None, is_simulated: bool
    ) -> Iterator[Finding]:
        wheel_findings = list(self._check_wheels(sensor, is_simulated))
        yield from wheel_findings
        # The comparison would only repeat an error of either sensor.
        if imu and all(finding.level != ERROR for finding in wheel_findings):
            yield self._check_turn_rate(sensor, imu)

    def _check_wheels(self, joint_states: Stream, is_simulated: bool) -> Iterator[Finding]:
        for name, sign in zip(get_wheel_names(self.values), get_wheel_signs(self.values)):
            wheel = _select_wheel_messages(joint_states, name)
            if wheel.has_samples:
                yield from check_timing(wheel, self.values["failsafe.wheel_timeout"], is_simulated)
                yield _check_wheel_units(wheel, name, sign)
            else:
                yield _describe_missing_wheel(joint_states, name)

    def _check_turn_rate(self, joint_states: Stream, imu: Stream) -> Finding:
        """Align the two by arrival time, since their drivers may stamp on different clocks."""
        values = self.values
        times = imu.compute_sample_times()
        edges = find_window_edges(times)
        edge_arrival_times = np.array(imu.arrival_times)[edges]
        _, rates_flu = convert_to_body(imu, self.spec.kind, values)
        gyro_rates = compute_window_means(times, rates_flu, edges)[:, 2]
        rim_speeds = []
        for name, sign in zip(get_wheel_names(values), get_wheel_signs(values)):
            wheel = _select_wheel_messages(joint_states, name)
            angles = np.interp(edge_arrival_times, wheel.arrival_times, _read_angles(wheel, name))
            distances = sign * values["robot.wheel_radius"] * np.diff(angles)
            rim_speeds.append(distances / np.diff(times[edges]))
        # The turn rate is right_rates - left_rates, rad/s.
        left_rates, right_rates = np.array(rim_speeds) / values["robot.wheel_separation"]
        gyro_rms = compute_rms(gyro_rates)
        wheel_rms = compute_rms(left_rates) + compute_rms(right_rates)
        if not min(gyro_rms, wheel_rms) > _MIN_RMS_TURN_RATE:
            message = (
                f"too little turning (under {_MIN_RMS_TURN_RATE:g} rad/s RMS); "
                "turn the robot on the floor"
            )
            return joint_states.create_finding(NOTE, "turning", message)
        rms_errors = {
            signs: compute_rms(signs[1] * right_rates - signs[0] * left_rates - gyro_rates)
            for signs in (_CORRECT_SIGNS, *_HINTS_BY_SIGNS)
        }
        best_signs = min(rms_errors, key=rms_errors.__getitem__)
        if rms_errors[_CORRECT_SIGNS] < RELATIVE_TOLERANCE * gyro_rms:
            return joint_states.create_finding(OK, "turning", "the wheels and the gyro agree")
        if rms_errors[best_signs] < RELATIVE_TOLERANCE * gyro_rms:
            message = f"the wheels' turn rate contradicts the gyro's: {_HINTS_BY_SIGNS[best_signs]}"
            return joint_states.create_finding(ERROR, "turning", message)
        message = (
            "the wheels and the gyro disagree; if the wheels were on the floor, check their units, "
            "robot.wheel_radius and robot.wheel_separation"
        )
        return joint_states.create_finding(WARNING, "turning", message)


def _select_wheel_messages(joint_states: Stream, name: str) -> Stream:
    """Keep the messages that have a position for this wheel. Other drivers may share the topic."""
    indices = [
        index
        for index, message in enumerate(joint_states.messages)
        if name in message.name and len(message.position) == len(message.name)
    ]
    return replace(
        joint_states,
        topic=f"{joint_states.topic} {name}",
        messages=[joint_states.messages[index] for index in indices],
        arrival_times=[joint_states.arrival_times[index] for index in indices],
    )


def _describe_missing_wheel(joint_states: Stream, name: str) -> Finding:
    joint_names = sorted({joint for message in joint_states.messages for joint in message.name})
    message = f"no position for '{name}'; the joints are {', '.join(joint_names) or 'unnamed'}"
    return joint_states.create_finding(ERROR, "joints", message)


def _read_joint_field(wheel: Stream, name: str, field: str) -> np.ndarray:
    """Return the joint's `field` in each message, or NaN where it is absent."""
    values_by_joint = (dict(zip(sample.name, getattr(sample, field))) for sample in wheel.messages)
    return np.array([values.get(name, math.nan) for values in values_by_joint])


def _read_angles(wheel: Stream, name: str) -> np.ndarray:
    """Return the joint's positions, rad, unwrapped if the driver wraps them to one revolution."""
    angles = _read_joint_field(wheel, name, "position")
    return np.unwrap(angles) if np.ptp(angles) <= math.tau else angles


def _measure_speed(wheel: Stream, name: str, arrival_times: list[float]) -> float:
    """Return the joint's mean speed, rad/s, over the second half of `arrival_times`, or NaN."""
    start, end = arrival_times[len(arrival_times) // 2], arrival_times[-1]
    if not (wheel.has_samples and start < end):
        return math.nan
    first, last = np.interp([start, end], wheel.arrival_times, _read_angles(wheel, name))
    return float(last - first) / (end - start)


def _check_wheel_units(wheel: Stream, name: str, sign: float) -> Finding:
    """Compare the joint's velocity with the derivative of its position."""
    times = wheel.compute_sample_times()
    edges = find_window_edges(times)
    derived_speeds = np.diff(_read_angles(wheel, name)[edges]) / np.diff(times[edges])
    velocities = _read_joint_field(wheel, name, "velocity")
    reported_speeds = compute_window_means(times, velocities[:, None], edges)[:, 0]
    is_rolling = np.fmax(np.abs(derived_speeds), np.abs(reported_speeds)) > MIN_WHEEL_SPEED
    if is_rolling.sum() < 3:
        message = f"too little motion (under {MIN_WHEEL_SPEED:g} rad/s); roll the robot forward"
        return wheel.create_finding(NOTE, "units", message)
    # The controller needs only one of the two. If the other is absent, the NaN ratio passes.
    divisors = np.where(derived_speeds == 0.0, 1e-9, derived_speeds)
    ratio = np.median(reported_speeds[is_rolling] / divisors[is_rolling])
    if abs(ratio - 1.0) > RELATIVE_TOLERANCE:
        causes = [
            cause
            for cause_ratio, cause in _CAUSES_BY_SPEED_RATIO.items()
            if abs(ratio / cause_ratio - 1.0) < 0.1
        ]
        message = f"the velocity is {ratio:.3g} times the derivative of the position"
        return wheel.create_finding(ERROR, "units", ": ".join([message, *causes]))
    speeds = np.where(np.isnan(derived_speeds), reported_speeds, derived_speeds)
    revolutions = sign * np.mean(speeds) * np.ptp(times) / math.tau
    direction = "forward" if revolutions >= 0.0 else "backward"
    message = f"it rolled {abs(revolutions):.2f} turns {direction}; compare that with the robot"
    return wheel.create_finding(OK, "units", message)
