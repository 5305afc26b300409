"""Checks an IMU's units and frames against its own other outputs. Needs no ROS."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation
from transforms3d.euler import quat2euler

from irl_control.arithmetic import GRAVITY, compute_rms
from irl_control.configuration.parameters import Values
from irl_control.frames import FrameConverter
from irl_control.nodes.doctor.finding import ERROR, NOTE, OK, WARNING, Finding
from irl_control.nodes.doctor.raw_imu import check_accelerometer, check_gyro
from irl_control.nodes.doctor.stream import Stream
from irl_control.nodes.doctor.windows import (
    compute_window_means,
    compute_window_rates,
    find_window_edges,
)
from irl_control.vehicles.registry import get_vehicle_spec

_MIN_RMS_RATE = 0.15  # rad/s; well above the noise and bias of a gyro
# Ranges of the ratio between the gyro's RMS rate and the orientation's.
_MATCHING_RATIO_RANGE = (0.67, 1.5)
_DEGREES_RATIO_RANGE = (20.0, 150.0)
_MAX_NORM_ERROR = 0.01
_MAX_GRAVITY_ANGLE = math.radians(30.0)
_ATTITUDE_SAMPLE_COUNT = 20  # the last of an accelerometer, whose mean gives the attitude
_MAX_TILT = math.radians(60.0)
_SIGNED_AXES = np.vstack([np.eye(3), -np.eye(3)])
_SIGNED_AXIS_NAMES = ("x", "y", "z", "-x", "-y", "-z")


class AttitudeLabels(NamedTuple):
    """How the `attitude` finding names each direction of roll and pitch."""

    right_down: str = "right side down"
    left_down: str = "left side down"
    front_up: str = "front up"
    front_down: str = "front down"


def check_imu(
    stream: Stream, kind: str, values: Values, labels: AttitudeLabels
) -> Iterator[Finding]:
    """Check the stamps, frames, units and mounting against the controller's parameter `values`."""
    if len(stream.publishers) > 1:
        message = f"{len(stream.publishers)} publishers, not 1: their samples are interleaved"
        yield stream.create_finding(ERROR, "publisher", message)
    if stamp_fault := stream.find_stamp_fault():
        yield stream.create_finding(ERROR, "stamps", stamp_fault)
    yield _check_frame_id(stream, values["frames"])
    quaternions_xyzw = _read_field(stream, "orientation", "xyzw")
    rates_imu = _read_field(stream, "angular_velocity")
    norms = np.linalg.norm(quaternions_xyzw, axis=1)
    is_present = np.array([imu.orientation_covariance[0] != -1.0 for imu in stream.messages])
    missing_fraction = np.mean(~(is_present & np.isfinite(norms) & (norms > 0.0)))
    accepts_raw_imu = get_vehicle_spec(kind).accepts_raw_imu
    is_identity = bool((quaternions_xyzw == (0.0, 0.0, 0.0, 1.0)).all())  # the message's default
    is_raw = accepts_raw_imu and (
        values.get("imu.ignore_orientation")
        or missing_fraction == 1.0
        or (is_identity and _has_accelerometer(stream))
    )
    if missing_fraction > 0.0 and not is_raw:
        remedy = "an IMU without an attitude estimate needs a filter, such as imu_filter_madgwick"
        if accepts_raw_imu:
            remedy = "repair the driver, or set imu.ignore_orientation"
        message = f"{missing_fraction:.0%} of samples have no orientation; {remedy}"
        yield stream.create_finding(ERROR, "orientation", message)
    elif not np.isfinite(rates_imu).all():
        yield stream.create_finding(ERROR, "rates", "angular_velocity has non-finite samples")
    elif is_raw:
        yield from _check_raw_imu(stream, kind, values, labels)
    else:
        if (norm_error := np.abs(norms - 1.0).max()) > _MAX_NORM_ERROR:
            message = f"the norm differs from 1 by {norm_error:.2g}, more than {_MAX_NORM_ERROR:g}"
            yield stream.create_finding(WARNING, "orientation", message)
        orientations = Rotation.from_quat(quaternions_xyzw)  # transforms3d takes no arrays
        yield from _check_rates(stream, orientations, rates_imu)
        yield from _check_gravity(stream, orientations, values["frames"])
        roll, pitch, _ = quat2euler(convert_to_body(stream, kind, values)[0][-1], axes="sxyz")
        yield _check_mounting(stream, kind, roll, pitch, labels)


def convert_to_body(stream: Stream, kind: str, values: Values) -> tuple[np.ndarray, np.ndarray]:
    """Return the orientations (w, x, y, z) and the rates, rad/s, in the controller's frames."""
    converter = FrameConverter(kind, values["frames"], values["imu.mounting"])
    orientations = map(tuple, _read_field(stream, "orientation", "wxyz"))
    rates_imu = map(tuple, _read_field(stream, "angular_velocity"))
    quaternions, rates_body = zip(*map(converter.convert_from_topic, orientations, rates_imu))
    return np.array(quaternions), np.array(rates_body)


def _read_field(stream: Stream, field: str, components: str = "xyz") -> np.ndarray:
    """Return one row of the `components` of `field` for each message."""
    vectors = (getattr(message, field) for message in stream.messages)
    return np.array([[getattr(vector, name) for name in components] for vector in vectors])


def _has_accelerometer(stream: Stream) -> bool:
    magnitudes = np.linalg.norm(_read_field(stream, "linear_acceleration"), axis=1)
    is_marked_absent = stream.messages[-1].linear_acceleration_covariance[0] == -1.0
    return not is_marked_absent and bool(np.median(magnitudes) > 0.0)


def _check_raw_imu(
    stream: Stream, kind: str, values: Values, labels: AttitudeLabels
) -> Iterator[Finding]:
    """Check an IMU whose orientation the controller does not get."""
    if not _has_accelerometer(stream):
        message = "no orientation is used, and linear_acceleration is absent, zero or not finite"
        yield stream.create_finding(ERROR, "orientation", message)
        return
    message = "none is used; the controller estimates the tilt from the gyro and the accelerometer"
    yield stream.create_finding(OK, "orientation", message)
    converter = FrameConverter(kind, values["frames"], values["imu.mounting"])
    specific_forces_imu = _read_field(stream, "linear_acceleration")
    # At rest and level, the specific force is along +z in FLU, and along -z in FRD.
    sign = 1.0 if get_vehicle_spec(kind).native_frames == "ros" else -1.0
    up_forces = sign * np.array([converter.rotate_to_body(tuple(f)) for f in specific_forces_imu])
    findings = list(check_accelerometer(stream, up_forces))
    yield from findings
    if all(finding.level == OK for finding in findings):
        yield check_gyro(stream, specific_forces_imu, _read_field(stream, "angular_velocity"))
        x, y, z = up_forces[-_ATTITUDE_SAMPLE_COUNT:].mean(axis=0)
        roll, pitch = math.atan2(y, z), math.atan2(-x, math.hypot(y, z))
        yield _check_mounting(stream, kind, roll, pitch, labels)


def _check_frame_id(stream: Stream, frames: str) -> Finding:
    """By convention, the name of an aerospace frame ends in `_frd` or `_ned`."""
    frame_id = stream.messages[-1].header.frame_id
    if frames == "ros" and frame_id.endswith(("_frd", "_ned")):
        return stream.create_finding(WARNING, "frame", f"'{frame_id}' suggests `frames: aerospace`")
    return stream.create_finding(OK, "frame", f"'{frame_id}', read in {frames} frames")


def _check_rates(
    stream: Stream, orientations: Rotation, rates_imu: np.ndarray
) -> Iterator[Finding]:
    """Compare the gyro's rates with those derived from the orientation."""
    times = stream.compute_sample_times()
    edges = find_window_edges(times)
    rotation_increments = (orientations[:-1].inv() * orientations[1:]).as_rotvec()
    derived_rates = compute_window_rates(times, rotation_increments, edges)
    gyro_rates = compute_window_means(times, rates_imu, edges)
    derived_rms = compute_rms(np.linalg.norm(derived_rates, axis=1))
    gyro_rms = compute_rms(np.linalg.norm(gyro_rates, axis=1))
    if not max(derived_rms, gyro_rms) >= _MIN_RMS_RATE:  # NaN without a complete window
        message = f"too little motion (under {_MIN_RMS_RATE:g} rad/s RMS); turn it about each axis"
        yield stream.create_finding(NOTE, "units", message)
        return
    ratio = gyro_rms / max(derived_rms, 1e-9)
    if not _MATCHING_RATIO_RANGE[0] < ratio < _MATCHING_RATIO_RANGE[1]:
        if _DEGREES_RATIO_RANGE[0] < ratio < _DEGREES_RATIO_RANGE[1]:
            cause = "it appears to be in deg/s"
        else:
            cause = "one of them is frozen, biased or wrongly scaled"
        message = (
            f"angular_velocity is {gyro_rms:.3g} RMS, but the orientation changes at "
            f"{derived_rms:.3g} rad/s: {cause}"
        )
        yield stream.create_finding(ERROR, "units", message)
        return
    yield stream.create_finding(OK, "units", "angular_velocity matches the orientation's rate")
    yield _check_axes(stream, derived_rates, gyro_rates)


def _check_axes(stream: Stream, derived_rates: np.ndarray, gyro_rates: np.ndarray) -> Finding:
    """Find the signed gyro axis that matches each excited axis of the orientation."""
    names = _SIGNED_AXIS_NAMES
    matches = {}
    for axis in range(3):
        if compute_rms(derived_rates[:, axis]) > 0.5 * _MIN_RMS_RATE:
            errors = np.linalg.norm(gyro_rates @ _SIGNED_AXES.T - derived_rates[:, [axis]], axis=0)
            # Two axes may have correlated motion, so another must halve the error to be chosen.
            matches[axis] = axis if errors[axis] <= 2.0 * errors.min() else int(errors.argmin())
    mismatches = ", ".join(
        f"{names[axis]} appears as {names[gyro_axis]}"
        for axis, gyro_axis in matches.items()
        if axis != gyro_axis
    )
    if mismatches:
        is_mirrored = len(matches) == 3 and np.linalg.det(_SIGNED_AXES[list(matches.values())]) < 0
        cause = "one of them is left-handed or inverted" if is_mirrored else "their axes differ"
        message = f"angular_velocity disagrees with the orientation ({mismatches}): {cause}"
        return stream.create_finding(ERROR, "axes", message)
    if unexcited_axes := [names[axis] for axis in range(3) if axis not in matches]:
        message = f"turn it about {' and '.join(unexcited_axes)} too"
        return stream.create_finding(NOTE, "axes", message)
    message = "angular_velocity and the orientation agree about x, y and z"
    return stream.create_finding(OK, "axes", message)


def _check_gravity(stream: Stream, orientations: Rotation, frames: str) -> Iterator[Finding]:
    """Compare the direction of the specific force at rest with the vertical of `frames`."""
    specific_forces_imu = _read_field(stream, "linear_acceleration")
    magnitudes = np.linalg.norm(specific_forces_imu, axis=1)
    median_magnitude = np.median(magnitudes)
    if not _has_accelerometer(stream):
        message = "no accelerometer; check `frames` by tilting the vehicle"
        yield stream.create_finding(NOTE, "gravity", message)
        return
    is_in_g = 0.8 < median_magnitude < 1.2
    if is_in_g:
        message = "linear_acceleration is in g, not m/s²"
        yield stream.create_finding(WARNING, "acceleration", message)
    is_static = np.abs(magnitudes / (1.0 if is_in_g else GRAVITY) - 1.0) < 0.1
    if is_static.mean() < 0.2:
        message = (
            f"linear_acceleration is rarely within 10% of 1 g (median {median_magnitude:.3g}); "
            "move the vehicle more gently"
        )
        yield stream.create_finding(NOTE, "gravity", message)
        return
    # At rest the specific force points up, which is +z in ENU and -z in NED.
    x, y, z = orientations.apply(specific_forces_imu)[is_static].mean(axis=0)
    angle = math.atan2(math.hypot(x, y), z if frames == "ros" else -z)
    if angle < _MAX_GRAVITY_ANGLE:
        message = f"linear_acceleration agrees with the orientation in {frames} frames"
        yield stream.create_finding(OK, "gravity", message)
    elif angle > math.pi - _MAX_GRAVITY_ANGLE:
        other_frames = "aerospace" if frames == "ros" else "ros"
        message = f"up and down are swapped, which suggests `frames: {other_frames}`"
        yield stream.create_finding(ERROR, "gravity", message)
    else:
        message = (
            f"linear_acceleration is {math.degrees(angle):.0f}° from the orientation's vertical; "
            "check that the quaternion's order is x, y, z, w"
        )
        yield stream.create_finding(ERROR, "gravity", message)


def _check_mounting(
    stream: Stream, kind: str, roll: float, pitch: float, labels: AttitudeLabels
) -> Finding:
    """Describe the last attitude, rad, which only the user can compare with the true one."""
    # Positive pitch is front up in FRD, and front down in FLU.
    is_front_up = (pitch >= 0.0) == (get_vehicle_spec(kind).native_frames == "aerospace")
    attitude = (
        f"{labels.right_down if roll >= 0.0 else labels.left_down} {math.degrees(abs(roll)):.0f}°, "
        f"{labels.front_up if is_front_up else labels.front_down} {math.degrees(abs(pitch)):.0f}°"
    )
    if math.cos(roll) * math.cos(pitch) < math.cos(_MAX_TILT):
        message = f"{attitude}; if the vehicle is upright, set imu.mounting"
        return stream.create_finding(WARNING, "attitude", message)
    return stream.create_finding(OK, "attitude", f"{attitude}; compare that with the vehicle")
