"""Converts a balancer's JointState topics into the wheel signals of a trace."""

import re

import numpy as np

from irl_control.analysis.run import Run, Signals
from irl_control.configuration.parameters import Values
from irl_control.formats.bag.messages import Columns
from irl_control.vehicles.wheel_drives import get_wheel_drive
from irl_control.vehicles.wheel_joints import get_wheel_signs

SIDES = ("left", "right")


def convert_joint_commands(columns: Columns, parameters: Values, notes: list[str]) -> Signals:
    """Return each wheel's command in the unit of `robot.drive`, positive forward."""
    joint_names = _find_wheel_joints(columns, parameters, notes)
    field = get_wheel_drive(parameters).command_field
    return _select_field(columns, joint_names, parameters, field, "torque")


def convert_joint_states(columns: Columns, run: Run, parameters: Values) -> Signals:
    """Return each wheel's angle (rad) and speed (rad/s), their age, and the robot's motion.

    The robot's speed (m/s) needs `robot.wheel_radius`, unless `run` has it from odometry.
    """
    joint_names = _find_wheel_joints(columns, parameters, run.notes)
    time, signals = run.time, run.signals
    wheels = _select_field(columns, joint_names, parameters, "position", "angle")
    for side in SIDES if len(wheels) == len(SIDES) else ():
        wheels[f"{side}_speed"] = _differentiate_angle(run, wheels[f"{side}_angle"])
    wheels |= _select_field(columns, joint_names, parameters, "velocity", "speed")
    if sample_times := [columns[key] for name in joint_names if (key := f"time:{name}") in columns]:
        wheels["wheel_sample_age"] = time - np.mean(sample_times, axis=0)
    if "robot.wheel_radius" in parameters and "left_speed" in wheels and "right_speed" in wheels:
        # An encoder measures relative to the body, so the body's pitch rate is added.
        mean_speed = 0.5 * (wheels["left_speed"] + wheels["right_speed"])
        rolling_rate = mean_speed + signals.get("rate_y", 0.0)
        wheels["speed"] = parameters["robot.wheel_radius"] * rolling_rate
    if (speed := (signals | wheels).get("speed")) is not None:
        wheels["position"] = np.nancumsum(speed * run.recorded_intervals)
    return wheels


def _differentiate_angle(run: Run, angle: np.ndarray) -> np.ndarray:
    """Return the slope of a sampled-and-held angle, between the samples at which it changes."""
    slope = np.full(len(angle), np.nan)
    for rows in run.find_finite_segments(angle):
        time, values = run.time[rows], angle[rows]
        has_changed = np.diff(values, prepend=np.inf) != 0
        interpolated = np.interp(time, time[has_changed], np.unwrap(values[has_changed]))
        slope[rows[1:]] = np.diff(interpolated) / np.diff(time)
        slope[rows[0]] = slope[rows[:2][-1]]
    return np.where(np.isfinite(slope), slope, np.nan)


def _select_field(
    columns: Columns, joint_names: list[str], parameters: Values, field: str, quantity: str
) -> Signals:
    return {
        f"{side}_{quantity}": -values if sign < 0 else values
        for side, joint_name, sign in zip(SIDES, joint_names, get_wheel_signs(parameters))
        if (values := columns.get(f"{field}:{joint_name}")) is not None
    }


def _find_wheel_joints(columns: Columns, parameters: Values, notes: list[str]) -> list[str]:
    """Return the joint names of the left and right wheel, or [] if they are ambiguous."""
    names = sorted({column.partition(":")[2] for column in columns} - {""})
    candidates = [name for name in names if "wheel" in name.lower()] or names
    joint_names: list[str] = []
    for side in SIDES:
        pattern = rf"{side}|(^|_){side[0]}(_|$)"
        matches = [name for name in candidates if re.search(pattern, name.lower())]
        if (configured_name := parameters[f"robot.{side}_wheel"]) in names:
            joint_names.append(configured_name)
        elif len(matches) == 1:
            joint_names += matches
    if names and len(joint_names) < len(SIDES):
        joint_names = candidates if len(candidates) == len(SIDES) else []
        result = f"None of {names} are clearly"
        if joint_names:
            result = f"Took {' and '.join(joint_names)} for"
        hint = "To name them, give --set robot.left_wheel=NAME --set robot.right_wheel=NAME."
        if (note := f"{result} the left and right wheel. {hint}") not in notes:
            notes.append(note)
    return joint_names
