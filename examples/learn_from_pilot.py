"""A controller that knows only the surface limit and the cruise airspeed learns a simulated flight.

The PID plays the autopilot, and a pilot adds a doublet to each surface in turn. Run it as

    ./run python examples/learn_from_pilot.py [VEHICLE]
"""

import math
import sys

import numpy as np

from irl_control.control.attitude.controller import AttitudeController
from irl_control.launching.vehicle_parameters import read_shipped_gains
from irl_control.plants.aircraft.plant import AircraftPlant
from irl_control.signals import AircraftCommand, AircraftReference

PILOTED_TIME, CONTROLLED_TIME = 20.0, 5.0  # s
LEVEL, TURN = AircraftReference(0.0, 0.05, 0.0), AircraftReference(0.5, 0.05, 0.0)


def compute_doublets(time: float) -> np.ndarray:
    """Return what the pilot adds to the aileron, the elevator and the rudder, rad."""
    index, phase = divmod(time, 2.0)
    return np.eye(3)[int(index) % 3] * 0.15 * ((1.0 < phase < 1.6) - 2 * (1.3 < phase < 1.6))


def main(vehicle_name: str = "aerosonde") -> None:
    vehicle = AircraftPlant.load_vehicle(vehicle_name)
    conditions = {"turbulence": "light", "duration": PILOTED_TIME + CONTROLLED_TIME}
    plant = AircraftPlant(
        vehicle, AircraftPlant.load_scenario("default").with_conditions(conditions)
    )
    airframe, dt = plant.get_controller_parameters(vehicle), 1.0 / plant.rate
    gains = read_shipped_gains("uav", vehicle_name)
    autopilot = AttitudeController(airframe | gains | {"controller": "pid"})
    controller = AttitudeController(
        {name: airframe[name] for name in ("airframe.surface_limit", "airframe.cruise_airspeed")}
    )

    controller.set_pilot_override(True)
    applied, last_message = (math.nan,) * 3, ""
    while plant.time < PILOTED_TIME:
        measurement = plant.sense()
        controller.step(measurement._replace(applied_surfaces=applied), LEVEL, dt)
        if (message := controller.get_readiness().describe()) != last_message:
            print(f"{plant.time:5.1f} s  {message}")
            last_message = message
        command = autopilot.step(measurement, LEVEL, dt)
        applied = tuple(command[:3] + compute_doublets(plant.time))
        plant.step(AircraftCommand(*applied, command.throttle))
    if not controller.get_readiness().is_ready:
        sys.exit("The autopilot keeps control.")
    print(
        "Effectiveness, 1/s^2:",
        controller.get_weights()["nominal_effectiveness"].round(1),
        sep="\n",
    )

    controller.set_pilot_override(False)
    while plant.time < PILOTED_TIME + CONTROLLED_TIME:
        plant.step(controller.step(plant.sense(), TURN, dt))
    roll = math.degrees(plant.get_truth()["roll"])
    print(f"After the handover: {roll:.1f} deg of bank, for {math.degrees(TURN.roll):.1f} deg")


if __name__ == "__main__":
    main(*sys.argv[1:])
