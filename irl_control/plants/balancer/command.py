"""What a controller's command means to the simulated drive."""

from collections.abc import Mapping
from typing import Any

from irl_control.arithmetic import Pair
from irl_control.configuration.parameters import Values
from irl_control.errors import ParameterError


def has_speed_command(vehicle: Values) -> bool:
    """Return whether the drive takes a wheel speed."""
    return vehicle["motor.drive"] in ("velocity", "stepper")


def get_declared_drive(vehicle: Values, conditions: Mapping[str, Any]) -> str:
    """Return the controller's `robot.drive`. Raises `ParameterError` if a speed is undeclared."""
    drive = vehicle["motor.drive"]
    if not has_speed_command(vehicle):
        return drive if conditions["declared.drive"] else "torque"
    if not conditions["declared.drive"]:
        raise ParameterError(
            f"declared.drive = false needs a motor.drive of torque or voltage, not {drive}: a "
            "torque command cannot stand for a wheel speed"
        )
    return "velocity"


def compute_command_range(vehicle: Values, conditions: Mapping[str, Any]) -> Pair:
    """Return the factor from a controller's command to the drive's input, and that input's limit.

    The input is a torque (N m), a duty cycle, or a wheel speed (rad/s).
    """
    declared_drive = get_declared_drive(vehicle, conditions)
    if vehicle["motor.drive"] == "voltage":
        key = "motor.max_voltage" if declared_drive == "voltage" else "motor.max_torque"
        return 1.0 / vehicle[key], 1.0
    return 1.0, vehicle["motor.max_torque" if declared_drive == "torque" else "motor.no_load_speed"]
