"""Measures the figures of "Learning from a pilot" in docs/attitude-law.md.

./run python test/control/attitude/measure_piloted_learning.py FIRST_SEED COUNT
"""

import sys
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[2]))

from support import piloting
from support.vehicles import AIRCRAFT_NAMES

from irl_control.bench.aircraft.realistic.draw import sample_realistic_case
from irl_control.bench.aircraft.realistic.installation import sample_user_parameters
from irl_control.control.attitude.controller import AttitudeController

FLIGHT_TIME, STEADY_FLIGHT_TIME = 30.0, 60.0  # s


def create_plant(index, seed):
    """Return a shipped aircraft for the first indices, and then draws of the realistic suite."""
    turbulence = {"turbulence": ("light", "moderate")[index // 2 % 2]}
    if index < len(AIRCRAFT_NAMES):
        conditions = {"rate": 100.0, "delay": 0.03} | turbulence
        return piloting.create_test_plant(AIRCRAFT_NAMES[index], seed, **conditions)
    case = sample_realistic_case(seed)
    conditions = case.scenario.conditions | turbulence
    return piloting.create_test_plant(case.vehicle.values, seed, **conditions)


def measure_flight(index, seed):
    """Return the figures of one aircraft, or None if the simulated pilot loses it."""
    plant, is_stabilized = create_plant(index, seed), index % 2 == 0
    required = piloting.get_required_parameters(plant)
    guessed = required | plant.get_controller_parameters(plant.vehicle)
    guessed |= sample_user_parameters(np.random.default_rng(seed), plant.vehicle)
    # With no airframe; with a user's guess; and with that guess, but no learning from the pilot.
    controllers = [AttitudeController(values) for values in (required, guessed, guessed)]
    controllers[2].set_parameters({"learning.airframe": False})
    pilot = piloting.Pilot(plant, is_stabilized=is_stabilized, seed=seed)
    ready_time = piloting.fly_piloted(plant, pilot, controllers, FLIGHT_TIME)
    if plant.is_lost:
        return None
    controllers[2].set_parameters({"learning.airframe": True})
    truth = np.diag(piloting.compute_true_derivatives(plant.vehicle))
    estimate = np.diag(controllers[0].get_weights()["nominal_effectiveness"])
    ratios = np.where(estimate, estimate, np.nan) / np.where(truth, truth, np.nan)
    state, errors = plant.record.copy(), []
    for controller in controllers:
        plant.record[...] = state
        errors.append(piloting.measure_handover_error(plant, controller))
    errors[0] = errors[0] if estimate.any() else np.nan

    plant, controller = create_plant(index, seed), AttitudeController(required)
    pilot = piloting.Pilot(plant, (), is_stabilized)
    is_ready = piloting.fly_piloted(plant, pilot, [controller], STEADY_FLIGHT_TIME) < np.inf
    has_false_rudder = bool(estimate[2] and not truth[2])
    return ready_time, *ratios, *errors, is_ready, has_false_rudder


def main(first_seed, count):
    rows = []
    for index in range(count):
        if row := measure_flight(index, first_seed + index):
            rows.append(row)
            print(first_seed + index, *(f"{value:6.2f}" for value in row), flush=True)
    time, *ratios, unknown, learned, cold, false_ready, false_rudder = np.transpose(rows)
    print(f"{len(rows)} flights, {np.isfinite(time).sum()} ready")
    columns = {"time to ready, s": time[np.isfinite(time)]}
    columns |= dict(zip(("roll over truth", "pitch over truth", "yaw over truth"), ratios))
    columns |= {"no airframe over cold": unknown / cold, "a guess over cold": learned / cold}
    for name, values in columns.items():
        print(f"{name}: 10, 50, 90 %:", np.nanpercentile(values, (10, 50, 90)).round(2))
    print("lost:", *(np.isinf(errors).sum() for errors in (unknown, learned, cold)))
    print(f"ready without excitation: {false_ready.sum():g}; false rudders: {false_rudder.sum():g}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
