"""Checks an IMU without an orientation: its accelerometer, and its gyro against that. Needs no ROS.

A direction u that is fixed in the world, such as up, changes in body axes as du/dt = u × rates.
"""

import math
from collections.abc import Iterator
from itertools import permutations, product

import numpy as np

from irl_control.arithmetic import GRAVITY, compute_rms
from irl_control.nodes.doctor.finding import ERROR, NOTE, OK, WARNING, Finding
from irl_control.nodes.doctor.stream import Stream
from irl_control.nodes.doctor.windows import compute_window_means, find_window_edges

_MAGNITUDE_TOLERANCE = 0.2  # of 1 g; covers an uncalibrated offset of 0.1 g, and motion by hand
_UNITS_BY_MAGNITUDE = {1.0: "g", 1000.0: "mg", 100.0 * GRAVITY: "cm/s²"}  # at rest
_MIN_INVERTED_ANGLE = math.radians(120.0)  # beyond a robot that lies on the floor
_LAG_WINDOW_COUNT = 5  # 0.5 s, over which a tilt by hand outweighs the hand's acceleration
_MIN_RMS_TILT_CHANGE = 0.1  # rad; the apparent tilt of an acceleration of 1 m/s²
_MAX_RELATIVE_ERROR = 0.5  # a missing axis gives up to 1, and a reversed one up to 2
_TIE_RATIO = 1.2  # errors within this factor of the least do not distinguish two hypotheses
# The 48 signed permutations of three axes, in order of their distance from the identity.
_AXIS_MAPS = sorted(
    (
        np.eye(3)[list(order)] * signs
        for order in permutations(range(3))
        for signs in product((1.0, -1.0), repeat=3)
    ),
    key=lambda matrix: (-np.abs(matrix).trace(), -matrix.trace()),
)


def check_accelerometer(stream: Stream, up_forces_body: np.ndarray) -> Iterator[Finding]:
    """Check the unit and the sign of the specific forces, whose z is positive when upright."""
    magnitude = float(np.median(np.linalg.norm(up_forces_body, axis=1)))
    if abs(magnitude / GRAVITY - 1.0) < _MAGNITUDE_TOLERANCE:
        message = f"linear_acceleration is {magnitude:.3g} m/s² (median)"
        yield stream.create_finding(OK, "acceleration", message)
    else:
        causes = [
            f"it appears to be in {unit}"
            for expected, unit in _UNITS_BY_MAGNITUDE.items()
            if abs(magnitude / expected - 1.0) < _MAGNITUDE_TOLERANCE
        ]
        cause = " or ".join(causes) or "it must be in m/s², and include gravity"
        message = f"linear_acceleration is {magnitude:.3g} (median), not {GRAVITY:.3g}: {cause}"
        yield stream.create_finding(ERROR, "acceleration", message)
        return
    x, y, z = up_forces_body.mean(axis=0)
    if math.atan2(math.hypot(x, y), z) > _MIN_INVERTED_ANGLE:
        message = (
            "linear_acceleration points down, but must point up at rest: check imu.mounting and "
            "`frames`, or else the driver negates it"
        )
        yield stream.create_finding(ERROR, "gravity", message)
    else:
        yield stream.create_finding(OK, "gravity", "linear_acceleration does not point down")


def check_gyro(stream: Stream, specific_forces_imu: np.ndarray, rates_imu: np.ndarray) -> Finding:
    """Find the unit and the axes of the gyro that explain how the specific force turns."""
    times = stream.compute_sample_times()
    edges = find_window_edges(times)
    up = specific_forces_imu / np.median(np.linalg.norm(specific_forces_imu, axis=1))

    def compute_changes(values: np.ndarray) -> np.ndarray:
        means = compute_window_means(times, values, edges)
        return means[_LAG_WINDOW_COUNT:] - means[:-_LAG_WINDOW_COUNT]

    measured_changes = compute_changes(up)
    measured_rms = compute_rms(np.linalg.norm(measured_changes, axis=1))
    if not measured_rms > _MIN_RMS_TILT_CHANGE:  # NaN without a complete window
        message = "too little motion to compare the gyro; tilt it by 30° about each level axis"
        return stream.create_finding(NOTE, "axes", message)
    rotations = rates_imu * np.gradient(times)[:, None]
    hypotheses = list(product((1.0, math.radians(1.0)), _AXIS_MAPS))
    errors = []
    for scale, axis_map in hypotheses:
        predicted_up = np.cumsum(np.cross(up, scale * rotations @ axis_map.T), axis=0)
        residuals = np.linalg.norm(compute_changes(predicted_up) - measured_changes, axis=1)
        errors.append(compute_rms(residuals) / measured_rms)
    # The first hypothesis is that all is correct, and another must halve its error to be chosen.
    if errors[0] < _MAX_RELATIVE_ERROR and errors[0] <= 2.0 * min(errors):
        return stream.create_finding(OK, "axes", "angular_velocity and linear_acceleration agree")
    if min(errors) >= _MAX_RELATIVE_ERROR:
        message = (
            "angular_velocity does not explain how linear_acceleration turns; tilt it slowly about "
            "the IMU, and check the gyro's scale"
        )
        return stream.create_finding(WARNING, "axes", message)
    scale, axis_map = hypotheses[int(np.argmax(np.array(errors) <= _TIE_RATIO * min(errors)))]
    if scale != 1.0:
        return stream.create_finding(ERROR, "units", "angular_velocity appears to be in deg/s")
    mismatches = ", ".join(
        f"{name} appears as {'-' * int(row.sum() < 0)}{'xyz'[np.abs(row).argmax()]}"
        for axis, (name, row) in enumerate(zip("xyz", axis_map))
        if row[axis] != 1.0
    )
    message = f"angular_velocity disagrees with linear_acceleration ({mismatches})"
    return stream.create_finding(ERROR, "axes", message)
