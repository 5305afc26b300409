"""Simulated runs of a balancer without a bag, and the true values of what `identify` estimates."""

import math
from dataclasses import replace
from pathlib import Path

import numpy as np

from irl_control.analysis.run import Run
from irl_control.arithmetic import GRAVITY
from irl_control.bench.balancer.realistic.draw import sample_realistic_case
from irl_control.bench.case import ControllerConfig
from irl_control.plants.balancer.command import has_speed_command
from irl_control.plants.balancer.linear_model import compute_linear_model
from irl_control.plants.balancer.mass import compute_mass_properties
from irl_control.plants.balancer.vehicle import has_coupled_rotors
from irl_control.plants.closed_loop import iterate_closed_loop
from irl_control.vehicles.balancer import BALANCER

_SIGNAL_NAMES = ("tilt", "turn_rate", "target_speed", "target_turn_rate")


def record_run(plant, controller, duration):
    """Return the `Run` of the next `duration` s, with the signals that a trace would have."""
    views, rows = [controller.record["signals"][name] for name in _SIGNAL_NAMES], []
    for sample, _, command in iterate_closed_loop(plant, controller, round(duration * plant.rate)):
        *vectors, age = sample
        values = (*(x for vector in vectors for x in vector), age, *command, controller.status)
        rows.append((plant.time + plant.stamp_delay, *values, *(view[0] for view in views)))
    columns = (*BALANCER.measurement_columns, *BALANCER.command_columns, "status")
    signals = dict(zip(("time", *columns, *_SIGNAL_NAMES), np.array(rows).T.copy()))
    return Run(Path("run"), "run", "wip", signals, parameters=dict(controller.values))


def record_realistic_run(seed, duration, **conditions):
    """Return a run of the realistic suite's draw `seed`, and its plant.

    The task repeats. It has no crouch, with which the true values would change during the run.
    """
    case = sample_realistic_case(seed)
    events = tuple(event for event in case.scenario.events if "height.scale" not in event[1])
    scenario = replace(case.scenario, events=conditions.pop("events", events))
    case = replace(case, scenario=scenario.with_conditions({"repeat": case.duration} | conditions))
    with case.open_simulation(ControllerConfig("default")) as (plant, controller):
        return record_run(plant, controller, duration), plant


def compute_true_values(plant):
    """Return the true value of each estimate, by its name, from the plant's own linear model."""
    vehicle, conditions = dict(plant.vehicle), plant.conditions
    vehicle["motor.rotor_inertia"] *= has_coupled_rotors(vehicle)
    radius, max_torque = vehicle["wheel.radius"], vehicle["motor.max_torque"]
    system, inputs = compute_linear_model(vehicle | {"motor.drive": "velocity"}, conditions)
    lever_ratio, track_ratio = -1 / inputs[3], vehicle["wheel.separation"] / (2 * radius)
    # A burst's last command is held until the next burst.
    delay = conditions["delay"] + max(conditions["burst.period"] - 1 / plant.rate, 0) / 2
    values = {
        "natural_frequency": math.sqrt(system[3, 1]),
        "lean_gain": system[3, 1] * lever_ratio,
        "height_ratio": lever_ratio - 1,
        "track_ratio": track_ratio,
        "delay": delay,
        "servo_lag": conditions["motor.lag"],
        "latency": delay + conditions["motor.lag"],
        "mode_frequency": conditions["mode.frequency_hz"],
    }
    if not conditions["slope_deg"]:  # on a slope the balance point depends on the heading
        bias = math.radians(conditions["imu.attitude_bias_deg"][1])
        if conditions["imu.orientation"] != "truth":
            bias = -conditions["imu.accelerometer_bias"][0] / GRAVITY
        values["balance_point"] = bias - math.radians(conditions["mass_offset_deg"])
    if has_speed_command(vehicle):
        return values | {"speed_gain": 1.0}
    is_voltage = vehicle["motor.drive"] == "voltage"
    limit = max_torque
    if is_voltage and conditions["declared.drive"]:
        limit = vehicle["motor.max_voltage"]
    system, inputs = compute_linear_model(vehicle, conditions)
    inputs = inputs * max_torque / limit
    yaw_inertia = compute_mass_properties(vehicle, conditions)[5]
    yaw_inertia += 2 * track_ratio**2 * (vehicle["wheel.inertia"] + vehicle["motor.rotor_inertia"])
    return values | {
        "tilt_effectiveness": inputs[3],
        "wheel_effectiveness": inputs[2] / radius - inputs[3],
        "turn_effectiveness": 2 * track_ratio * max_torque / (limit * yaw_inertia),
        "free_natural_frequency": math.sqrt(system[3, 1]),
        "damping": is_voltage * limit / vehicle["motor.no_load_speed"],
        "friction": conditions["motor.friction"] * limit,
        "dead_band": conditions["motor.dead_band"] * limit,
    }
