"""The upright rigid robot's linear model for driving straight, without friction, lag or slip."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from irl_control.arithmetic import GRAVITY
from irl_control.configuration.parameters import Values
from irl_control.plants.balancer.command import has_speed_command
from irl_control.plants.balancer.mass import compute_mass_properties, compute_mode_inertia


def compute_linear_model(
    vehicle: Values, conditions: Mapping[str, Any]
) -> tuple[np.ndarray, np.ndarray]:
    """Return A and b of x' = A x + b u with coupled rotors, for x = position, tilt and their rates.

    u is each motor's torque at zero speed (N m), or for a speed command the wheels' acceleration
    relative to the body (rad/s²).
    """
    mass, _, moment, _, inertia, *_ = compute_mass_properties(vehicle, conditions)
    radius = vehicle["wheel.radius"]
    mass += 2.0 * vehicle["wheel.inertia"] / radius**2
    inertia += compute_mode_inertia(vehicle, conditions)
    mass_matrix = np.array([[mass, moment], [moment, inertia]])
    joint = np.array([1.0 / radius, -1.0])  # the wheels' angle per unit of position and of tilt
    forces = np.zeros((2, 5))  # per unit of x and of u
    forces[1, 1] = GRAVITY * moment
    if has_speed_command(vehicle):
        locked_motion = np.array([radius, 1.0])  # the motors do no work in this direction
        mass_matrix = np.array([locked_motion @ mass_matrix, joint])
        forces = np.array([locked_motion @ forces, np.eye(5)[4]])
    else:
        mass_matrix += 2.0 * vehicle["motor.rotor_inertia"] * np.outer(joint, joint)
        forces[:, 4] = 2.0 * joint
        if vehicle["motor.drive"] == "voltage":
            back_emf = vehicle["motor.max_torque"] / vehicle["motor.no_load_speed"]
            forces[:, 2:4] = -2.0 * back_emf * np.outer(joint, joint)
    system = np.vstack([np.eye(2, 5, 2), np.linalg.solve(mass_matrix, forces)])
    return system[:, :4], system[:, 4]
