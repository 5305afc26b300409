"""Creates plants for tests, and drives them with simple laws that are independent of control/.

A law takes the plant and returns a command.
"""

import math

import numpy as np
from transforms3d.euler import quat2euler

from irl_control.plants.kinds import create_plant, plant_class
from irl_control.plants.scenario import Scenario

AIRCRAFT_NAMES = ("aerosonde", "aerosonde_2012", "ultra_stick")
_BALANCE_GAINS = {"upkie": 5.0, "hobby": 0.35, "big": 80.0}  # N m/rad
BALANCER_NAMES = tuple(_BALANCE_GAINS)
NOISELESS_IMU = {"imu.attitude_noise_deg": 0, "imu.gyro_noise_deg_s": 0}


def resolve_scenario(kind, scenario):
    """`scenario` is the name of a shipped scenario, or the parsed content of a scenario file."""
    plant_type = plant_class(kind)
    if isinstance(scenario, str):
        return plant_type.load_scenario(scenario)
    return Scenario.from_mapping(plant_type.CONDITIONS, scenario)


def create_test_plant(name, scenario=None, seed=0, backend="builtin", gui=False):
    """Return the plant of the shipped vehicle `name`. `scenario` is as for `resolve_scenario`."""
    kind = "wip" if name in BALANCER_NAMES else "uav"
    vehicle = plant_class(kind).load_vehicle(name)
    return create_plant(kind, backend, vehicle, resolve_scenario(kind, scenario or {}), seed, gui)


def simulate_plant(plant, law, duration):
    """Run for `duration` s, and return the true state after each step, as arrays by name.

    Unlike `iterate_closed_loop`, it continues after the vehicle is lost.
    """
    rows = []
    for _ in range(round(duration * plant.rate)):
        plant.step(law(plant))
        rows.append(plant.get_truth())
    return {name: np.array([row[name] for row in rows]) for name in rows[0]}


def get_trim_command(plant, offset=(0, 0, 0, 0)):
    return plant.record["trim"][0] + offset


def create_doublet_law(surface_index):
    """Return a law that adds +5° to one surface from 0.5 to 1 s, and -5° from 1 to 1.5 s."""

    def compute_command(plant):
        sign = (0.5 <= plant.time < 1.0) - (1.0 <= plant.time < 1.5)
        return get_trim_command(plant, math.radians(5) * sign * np.eye(4)[surface_index])

    return compute_command


def create_balance_law(name):
    """Return a PD law on tilt and position for the shipped robot `name`."""
    gain = _BALANCE_GAINS[name]

    def compute_command(plant):
        orientation, rates, wheel_angles, wheel_speeds, *_ = plant.sense()
        setpoint, radius = plant.get_setpoint(), plant.vehicle["wheel.radius"]
        tilt = quat2euler(orientation, axes="sxyz")[1]
        position = radius * (sum(wheel_angles) / 2 + tilt)
        position_error = position - plant.record["reference_position"].item()
        speed_error = radius * (sum(wheel_speeds) / 2 + rates[1]) - setpoint.speed
        drive = tilt + 0.12 * rates[1] + min(max(0.15 * (position_error + speed_error), -0.3), 0.3)
        steering = 0.05 * (setpoint.turn_rate - rates[2])
        return gain * (drive - steering), gain * (drive + steering)

    return compute_command
