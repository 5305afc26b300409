"""Records PyFly's Skywalker X8 in an aileron and an elevator doublet, from its own trim.

pip install --no-deps --target DIRECTORY pyfly-fixed-wing==0.1.2
PYTHONPATH=DIRECTORY python test/support/record_pyfly.py > test/data/pyfly_x8_doublets.csv
"""

import math
import sys
from pathlib import Path

import numpy as np
from pyfly import pyfly
from scipy.optimize import fsolve

AIRSPEED = 18.0  # m/s
STATE_NAMES = ("roll", "pitch", "yaw", "omega_p", "omega_q", "omega_r", "alpha", "Va")


def reset_simulator(simulator, alpha, elevator, aileron, throttle):
    """Start in level flight. Angles are in rad."""
    simulator.reset(
        dict.fromkeys((*STATE_NAMES[:6], "velocity_v"), 0.0)
        | {"pitch": alpha, "wind": [0.0, 0.0, 0.0], "throttle": throttle}
        | {"velocity_u": AIRSPEED * math.cos(alpha), "velocity_w": AIRSPEED * math.sin(alpha)}
        | {"elevon_left": elevator + aileron, "elevon_right": elevator - aileron}
    )


def compute_trim_residual(unknowns, simulator):
    reset_simulator(simulator, *unknowns)
    _, elevator, aileron, throttle = unknowns
    velocity = np.array(simulator.get_states_vector(["velocity_u", "velocity_v", "velocity_w"]))
    force, moment = simulator._forces(
        simulator.state["attitude"].value, np.zeros(3), velocity, (elevator, aileron, 0, throttle)
    )
    return force[0], force[2], moment[0], moment[1]


def main():
    directory = Path(pyfly.__file__).parent
    simulator = pyfly.PyFly(str(directory / "pyfly_config.json"), str(directory / "x8_param.mat"))
    trim = fsolve(compute_trim_residual, (0.03, 0.04, 0.0, 0.3), args=(simulator,))
    rows = []
    for surface_index, doublet in enumerate(([0, 1, 0], [1, 0, 0])):
        reset_simulator(simulator, *trim)
        for step in range(300):
            sign = (50 <= step < 100) - (100 <= step < 150)
            assert simulator.step(trim[1:] + sign * math.radians(5) * np.array(doublet))[0]
            if step % 10 == 9:
                state = simulator.get_states_vector(STATE_NAMES)
                rows.append((surface_index, (step + 1) / 100, *state))
    header = "surface_index,time,roll,pitch,yaw,rate_x,rate_y,rate_z,alpha,airspeed"
    np.savetxt(sys.stdout, rows, "%.5g", ",", header=header, comments="")


if __name__ == "__main__":
    main()
