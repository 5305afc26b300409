"""The conversion of a law's output into each drive's command, against closed forms."""

import math

import numpy as np
import pytest

from irl_control.control.balance import wheel_command
from irl_control.control.balance.controller import BalanceController
from irl_control.errors import ParameterError
from irl_control.launching.node_parameters import resolve_controller
from irl_control.signals import BalancerMeasurement, BalancerReference

RADIUS, DT = 0.05, 0.005
GEOMETRY = {"robot.wheel_radius": RADIUS, "robot.wheel_separation": 0.3}
FULL_ACCELERATION = wheel_command.MAX_RIM_ACCELERATION / RADIUS  # rad/s²


class Drive:
    """The converter of a controller's record, with wheels that reach each command at once."""

    def __init__(self, drive, **limits):
        limits = {f"robot.{name}": value for name, value in limits.items()}
        self.record = BalanceController(GEOMETRY | {"robot.drive": drive} | limits).record[0]
        self.wheel_speeds = self.record["motion"]["wheel_speeds"]

    def step(self, outputs, step_count=1, dt=DT, is_running=True, is_blocked=False):
        arguments = [self.record[name] for name in ("wheel_command", "settings", "motion")]
        for _ in range(step_count):
            commands = wheel_command.compute_wheel_commands(*arguments, outputs, is_running, dt)
            if not is_blocked:
                self.wheel_speeds[:] = commands
        return commands


@pytest.mark.parametrize(
    ("drive", "limits", "full_scale"),
    [
        ("torque", {"max_torque": 1.7}, 1.7),
        ("voltage", {}, 1.0),
        ("voltage", {"max_voltage": 255.0, "max_torque": 1.7}, 255.0),
    ],
)
def test_torque_and_voltage_are_proportional_to_the_output(drive, limits, full_scale):
    commands = Drive(drive, **limits).step((0.5, -1.0), step_count=3)
    assert commands == pytest.approx((0.5 * full_scale, -full_scale))


def test_velocity_is_the_integral_of_the_output_for_any_time_steps():
    drive, time_steps = Drive("velocity"), [0.016, 0.0002, 0.0002, 0.0, 0.005]
    commands = [drive.step((0.2, -0.1), dt=dt) for dt in time_steps]
    expected = FULL_ACCELERATION * np.outer(np.cumsum(time_steps), (0.2, -0.1))
    assert np.array(commands) == pytest.approx(expected)


@pytest.mark.parametrize(("limits", "limit"), [({}, 3.0 / RADIUS), ({"max_wheel_speed": 9.0}, 9.0)])
def test_velocity_stops_at_its_limit_and_leaves_it_at_once(limits, limit):
    drive = Drive("velocity", **limits)
    assert drive.step((1.0, -1.0), step_count=400) == pytest.approx((limit, -limit))
    expected = limit - FULL_ACCELERATION * DT
    assert drive.step((-1.0, 1.0)) == pytest.approx((expected, -expected))


def test_velocity_does_not_wind_up_against_blocked_wheels():
    drive, max_error = Drive("velocity"), wheel_command.MAX_RIM_SPEED_ERROR / RADIUS
    commands = drive.step((1.0, -1.0), step_count=400, is_blocked=True)
    assert commands == pytest.approx((max_error, -max_error))
    assert drive.step((-1.0, 0.0), is_blocked=True)[0] < max_error


def test_velocity_is_zero_while_cut_and_restarts_from_the_measured_speed():
    drive = Drive("velocity")
    assert min(drive.step((1.0, 1.0), step_count=40)) > 30.0
    assert drive.step((1.0, 1.0), is_running=False, is_blocked=True) == (0.0, 0.0)
    drive.wheel_speeds[:] = 12.0, -7.0
    assert drive.step((0.0, 0.0)) == (12.0, -7.0)


def test_only_the_torque_drive_requires_max_torque():
    with pytest.raises(ParameterError, match="missing: robot.max_torque"):
        BalanceController(GEOMETRY)
    with pytest.raises(ParameterError, match="also needs robot.max_torque"):
        resolve_controller("wip", GEOMETRY)
    # The unused default of robot.max_torque would be implausible for a robot of this size.
    small_robot = {"robot.wheel_radius": 0.01, "robot.wheel_separation": 0.05}
    for drive in ("voltage", "velocity"):
        values = resolve_controller("wip", small_robot | {"robot.drive": drive})
        assert (values["robot.drive"], values["robot.wheel_radius"]) == (drive, 0.01)


class ConstantLaw:
    def __init__(self, values):
        self.command = values["left_output"], values["right_output"]

    def step(self, measurement, reference, dt):
        return self.command


def run_user_law(drive, left, right, step_count):
    """Return the commands for an upright robot whose wheels have a speed of 1 rad/s."""
    law = {"controller": f"{__name__}:ConstantLaw", "left_output": left, "right_output": right}
    controller = BalanceController(GEOMETRY | drive | law)
    rng, commands = np.random.default_rng(0), []
    for index in range(step_count):
        half_tilt, angle = rng.normal(0.0, 1e-4), index * DT
        orientation = math.cos(half_tilt), 0.0, math.sin(half_tilt), 0.0
        sample = BalancerMeasurement(orientation, rng.normal(0, 1e-3, 3), [angle] * 2, [1.0] * 2)
        commands.append(controller.step(sample, BalancerReference(0.0, 0.0), DT))
    return np.array(commands)


def test_a_users_law_returns_volts_for_a_voltage_drive():
    drive = {"robot.drive": "voltage", "robot.max_voltage": 12.0}
    assert run_user_law(drive, 3.0, -20.0, 3)[-1] == pytest.approx((3.0, -12.0))


def test_a_users_velocity_is_reached_from_the_measured_speed_at_full_acceleration():
    commands = run_user_law({"robot.drive": "velocity", "robot.max_wheel_speed": 4.0}, 2.5, -9.0, 9)
    ramp = FULL_ACCELERATION * DT * np.arange(9)
    assert commands[:, 0] == pytest.approx(np.minimum(1.0 + ramp, 2.5))
    assert commands[:, 1] == pytest.approx(np.maximum(1.0 - ramp, -4.0))
