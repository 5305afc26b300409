"""Simulated flights under the PID with their true model, and the accuracy of `identify` on them.

`cd test; ../run python -m support.identification [COUNT [SET...]]` prints docs/identify.md's table.
A set whose name ends in `.ulg` or `.bin` is read from such a log, at the autopilot's default rates.
"""

import sys
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from joblib import Parallel, delayed
from scipy.spatial.transform import Rotation
from tabulate import tabulate

from irl_control.analysis.identify_command import identify_run
from irl_control.analysis.load import load_run
from irl_control.analysis.run import Run
from irl_control.bench.aircraft.realistic.draw import sample_realistic_case
from irl_control.bench.case import FIRST_SCORING_SEED, ControllerConfig, list_shipped_vehicles
from irl_control.configuration.parameter_file import read_parameter_file
from irl_control.errors import BagError
from irl_control.launching.vehicle_parameters import read_shipped_gains
from irl_control.plants.aircraft.plant import AircraftPlant
from irl_control.vehicles.aircraft import AIRCRAFT, SEA_LEVEL_DENSITY
from support import flight_logs
from support.flying import Flight

FIRST_SEED = FIRST_SCORING_SEED + 3000
SET_NAMES = (
    "turns",
    "doublets",
    "realistic",
    "turns.ulg",
    "doublets.ulg",
    "turns.bin",
    "doublets.bin",
)
AXES, SURFACES = ("roll", "pitch", "yaw"), ("aileron", "elevator", "rudder")
EFFECTIVENESS_NAMES = [f"{axis}_per_{surface}" for axis, surface in zip(AXES, SURFACES)]
# The tuned gains are for 38 ms of delay and lag. These factors make them like an autopilot's stock.
STOCK_GAIN_FACTORS = {"rate": 0.35, "integral": 0.05, "derivative": 0.0, "attitude": 0.6}
DOUBLET_PERIOD, DOUBLET_WIDTH, DOUBLET_SIZE = 3.137, 0.413, 0.1  # s, s, rad


def compute_doublets(time):
    """Return a pilot's input: a doublet on each surface in turn."""
    axis, phase = int(time // DOUBLET_PERIOD) % 3, (time % DOUBLET_PERIOD - 1.0) / DOUBLET_WIDTH
    return DOUBLET_SIZE * ((0 < phase <= 1) - (1 < phase <= 2)) * np.eye(4)[axis]


def record_run(plant, controller, duration, has_doublets=False):
    """Fly, and return the `Run` of a bag without a trace."""
    rows = []
    for step in range(round(duration * plant.rate)):
        time, sample = step / plant.rate, plant.sense()
        command = controller.step(sample, plant.get_setpoint(), plant.sample_interval)
        if has_doublets:
            command = command._make(np.add(command, compute_doublets(time)).tolist())
        rows.append((time, *sample[0], *sample[1], sample[2], *command))
        plant.step(command)
        if plant.is_lost:
            break
    names = ("time", *AIRCRAFT.measurement_columns[:8], *AIRCRAFT.command_columns)
    parameters = {
        name: controller.values[name] for name in ("airframe.mixer", "airspeed.air_density")
    }
    return Run(
        Path("flight"), "flight", "uav", dict(zip(names, np.transpose(rows))), parameters=parameters
    )


def simulate_flight(
    vehicle, seed, duration, has_doublets=False, is_stock=False, scenario="default", **conditions
):
    """Return the run of a shipped aircraft under the PID, by default in moderate turbulence."""
    gains = read_shipped_gains("uav", vehicle) | {"controller": "pid"}
    for name, factor in STOCK_GAIN_FACTORS.items() if is_stock else ():
        gains[f"pid.{name}_gain"] = [factor * gain for gain in gains[f"pid.{name}_gain"]]
    flight = Flight(gains, scenario, vehicle, seed, **{"turbulence": "moderate"} | conditions)
    return record_run(flight.plant, flight.controller, duration, has_doublets)


def convert_to_flight_data(run, surface_signs, surface_limit=0.5):
    """Return what an autopilot would log of `run`."""
    columns = np.column_stack(list(run.signals.values()))
    angles = Rotation.from_quat(columns[:, [2, 3, 4, 1]]).as_euler("ZYX")[:, ::-1]
    airspeed = np.sqrt(2 * run.signals["dynamic_pressure"] / 1.225)
    return flight_logs.FlightData(
        *(run.time, columns[:, 5:8], angles, np.zeros_like(angles), angles),
        *(columns[:, 9:12] * surface_signs / surface_limit, columns[:, 12], airspeed, airspeed),
    )


def write_flight_log(run, path):
    """Write `run` as PX4 or ArduPlane logs it by default, by the suffix of `path`."""
    flight = convert_to_flight_data(run, [1, -1, -1])
    if path.suffix == ".ulg":
        flight_logs.write_ulog(path, flight_logs.create_px4_topics(flight))
    else:
        flight_logs.write_dataflash(path, flight_logs.create_ardupilot_messages(flight))
    return path


def compute_true_derivatives(vehicle, airspeed):
    """Return the values of the estimates' names, from a vehicle's coefficients.

    `airspeed` is the equivalent airspeed, as a pitot gives it and `identify` states it.
    """
    airspeed *= (SEA_LEVEL_DENSITY / vehicle["air_density"]) ** 0.5
    jx, jy, jz, jxz = vehicle["inertia"]
    lengths = np.array([vehicle["span"], vehicle["chord"], vehicle["span"]])
    force = 0.5 * vehicle["air_density"] * airspeed**2 * vehicle["wing_area"]
    matrix = np.linalg.solve([[jx, 0, -jxz], [0, jy, 0], [-jxz, 0, jz]], np.diag(force * lengths))
    truth = {}
    for index, (axis, surface) in enumerate(zip(AXES, SURFACES)):
        for name, term, scale in (
            (f"{axis}_per_{surface}", surface, 1.0),
            (f"{axis}_damping", f"{axis}_rate", lengths[index] / (2 * airspeed)),
            (f"{axis}_stiffness", "alpha" if axis == "pitch" else "sideslip", 1.0),
        ):
            truth[name] = scale * matrix[index] @ [vehicle.get(f"{a}.{term}", 0.0) for a in AXES]
    return truth


def identify_draw(set_name, seed):
    """Return the estimate, or None, and the truth of each quantity in one random flight."""
    generator, truth = np.random.default_rng(seed), {}
    set_name, _, log_suffix = set_name.partition(".")
    if set_name == "realistic":
        case = sample_realistic_case(seed, 180.0)
        case = replace(case, scenario=case.scenario.with_conditions({"turbulence": "moderate"}))
        directory = AIRCRAFT.get_config_directory() / "baselines/uav/realistic"
        (gains,) = read_parameter_file(directory / f"{case.vehicle.name}.yaml").values()
        with case.open_simulation(ControllerConfig("pid", gains | {"controller": "pid"})) as pair:
            run, vehicle = record_run(*pair, 180.0, has_doublets=True), case.vehicle.values
    else:
        name, is_stock = list_shipped_vehicles("uav")[seed % 4], set_name == "doublets"
        delay = generator.uniform(*((0.01, 0.05) if is_stock else (0.004, 0.012)))
        lag = generator.uniform(*((0.015, 0.05) if is_stock else (0.015, 0.035)))
        run = simulate_flight(
            name, seed, 180.0, is_stock, is_stock, **{"delay": delay, "servo.lag": lag}
        )
        vehicle, truth = AircraftPlant.load_vehicle(name), {"latency": delay + lag}
        truth |= {"delay": delay, "servo_lag": lag}
    if log_suffix:
        with TemporaryDirectory() as directory:
            run = load_run(write_flight_log(run, Path(directory, f"flight.{log_suffix}")))
    estimates, airspeed = {}, vehicle["cruise_airspeed"]
    with suppress(BagError):  # the PID lost the aircraft within seconds, which counts as no number
        estimates = {estimate.name: estimate for estimate in identify_run(run).estimates}
        airspeed = estimates["cruise_airspeed"].value
    truth |= compute_true_derivatives(vehicle, airspeed)
    if log_suffix:  # a log's positive command gives a positive torque
        truth |= {name: abs(truth[name]) for name in EFFECTIVENESS_NAMES}
    if not truth["yaw_per_rudder"]:
        truth = {name: value for name, value in truth.items() if not name.startswith("yaw")}
    return {name: (estimates.get(name), value) for name, value in truth.items()}


def summarize_draws(draws, name):
    """Return a row of the table for the quantity `name`."""
    pairs = [draw[name] for draw in draws if name in draw]
    given = [(estimate, truth) for estimate, truth in pairs if estimate]
    if not given:
        return None
    is_time = given[0][0].unit == "s"
    errors = np.abs([1e3 * (e.value - t) if is_time else 100 * (e.value / t - 1) for e, t in given])
    return [
        *(name, f"{len(given)} of {len(pairs)}"),
        f"{np.median(errors):.1f}, {errors.max():.1f} {'ms' if is_time else '%'}",
        int(np.sum(errors <= (5 if is_time else 10))),
        sum(estimate.interval[0] <= truth <= estimate.interval[1] for estimate, truth in given),
    ]


if __name__ == "__main__":
    count = int(sys.argv[1]) if len(sys.argv) > 1 else 32
    for set_name in sys.argv[2:] or SET_NAMES:
        seeds = range(FIRST_SEED, FIRST_SEED + count)
        draws = Parallel(-1)(delayed(identify_draw)(set_name, seed) for seed in seeds)
        rows = [summarize_draws(draws, name) for name in max(draws, key=len)]
        headings = [set_name, "Given", "Median, worst error", "Within 10 % or 5 ms", "In interval"]
        print(tabulate(filter(None, rows), headings), end="\n\n", flush=True)
