"""Creates variants of the shipped balancers, and measures them from first principles."""

import math

import numpy as np
from transforms3d.euler import euler2mat

from irl_control.plants.balancer.plant import BalancerPlant
from support.vehicles import NOISELESS_IMU, resolve_scenario

IDEAL_HARDWARE = NOISELESS_IMU | {"rate": 1000, "motor.friction": 0, "motor.lag": 0, "delay": 0}


def create_robot(name, conditions, vehicle_changes=None, seed=0):
    """Return the plant of the shipped robot `name`, with `IDEAL_HARDWARE` unless overridden."""
    vehicle = BalancerPlant.load_vehicle(name) | (vehicle_changes or {})
    conditions = IDEAL_HARDWARE | {"imu.accelerometer_noise": 0} | conditions
    return BalancerPlant(vehicle, resolve_scenario("wip", conditions), seed)


def record_states(plant, command, duration):
    """Return the plant's record after each period of a constant `command`."""
    fields = [name for name in plant.record.dtype.names if name != "sensor_delay_line"]
    states = np.zeros(
        round(duration * plant.rate), [(name, plant.record.dtype[name]) for name in fields]
    )
    for index in range(len(states)):
        plant.step(command)
        states[index] = plant.record[fields][0]
    return states


def compute_energy(plant):
    """Sum over the bodies in the ground frame, independently of the plant's mass properties."""
    state, vehicle, conditions = plant.record[0], plant.vehicle, plant.conditions
    flu_to_ground = euler2mat(state["heading"], state["lean"], 0.0, axes="rzyx")
    axle_position = [state["x"], state["y"], 0]
    axle_velocity = euler2mat(state["heading"], 0.0, 0.0, axes="rzyx") @ [state["speed"], 0, 0]
    angular_velocity = flu_to_ground @ state["rates_flu"]
    slope, offset = np.radians([conditions["slope_deg"], conditions["mass_offset_deg"]])
    height, (payload_x, payload_z) = vehicle["body.com_height"], conditions["payload.position"]
    payload_mass = vehicle["body.mass"] * conditions["payload.fraction"]
    point_masses = [
        (vehicle["body.mass"], height * np.array([math.sin(offset), 0, math.cos(offset)])),
        (payload_mass, [height * payload_x, 0, height * payload_z]),
        (vehicle["wheel.mass"], [0, vehicle["wheel.separation"] / 2, 0]),
        (vehicle["wheel.mass"], [0, -vehicle["wheel.separation"] / 2, 0]),
    ]
    energy = 0.5 * np.dot(vehicle["body.inertia"], state["rates_flu"] ** 2)
    spin_rates = state["wheel_speeds"] + state["rates_flu"][1]
    energy += 0.5 * vehicle["wheel.inertia"] * (sum(spin_rates**2) + state["turn_rate"] ** 2)
    for mass, position_flu in point_masses:
        arm = flu_to_ground @ position_flu
        energy += 0.5 * mass * np.sum((axle_velocity + np.cross(angular_velocity, arm)) ** 2)
        energy += mass * 9.81 * np.dot(axle_position + arm, [math.sin(slope), 0, math.cos(slope)])
    if vehicle["motor.coupled_rotor"]:
        energy += 0.5 * vehicle["motor.rotor_inertia"] * sum(state["motors"]["rotor_speed"] ** 2)
    return energy
