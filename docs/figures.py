"""Flies the paper's Section IV in Gazebo, and draws its six plots.

Usage: ./run python docs/figures.py
"""

from contextlib import closing
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from irl_control.control.attitude.controller import AttitudeController
from irl_control.plants.aircraft.plant import AircraftPlant
from irl_control.plants.closed_loop import iterate_closed_loop
from irl_control.plants.kinds import create_plant
from irl_control.signals import SURFACE_NAMES

ANGLE_NAMES = ("roll", "pitch", "yaw")
RATE_NAMES = ("rate_x", "rate_y", "rate_z")


def record_paper_flight() -> dict[str, np.ndarray]:
    """Return the controller's signals, its weights and the true state at each sample, by name."""
    vehicle = AircraftPlant.load_vehicle("aerosonde")
    scenario = AircraftPlant.load_scenario("paper")
    parameters = AircraftPlant.get_controller_parameters(vehicle, scenario)
    controller = AttitudeController(parameters | {"profile": "paper"})
    rows = []
    with closing(create_plant("uav", "gazebo", vehicle, scenario, 0)) as plant:
        step_count = round(scenario.conditions["duration"] * plant.rate)
        for _ in iterate_closed_loop(plant, controller, step_count):
            row = controller.get_signals() | plant.get_truth()
            weights = controller.get_weights()["critic"].copy()
            rows.append(row | {"time": plant.time, "weights": weights})
    return {name: np.array([row[name] for row in rows]) for name in rows[0]}


def plot_flight(log: dict[str, np.ndarray]) -> Figure:
    """Return the six panels in the order of the paper's Figure 1."""
    figure = Figure((11.0, 8.0), layout="constrained")
    panels, time = figure.subplots(3, 2, sharex=True).ravel(), log["time"]
    for axes, title, names in (
        (panels[0], "(a) Attitude, and its reference dashed, °", ANGLE_NAMES),
        (panels[1], "(b) Rate errors, °/s", [f"rate_error_{axis}" for axis in "xyz"]),
        (panels[2], "(c) States, °/s and °", (*RATE_NAMES, "alpha", "sideslip")),
        (panels[3], "(d) Surfaces, °", SURFACE_NAMES),
    ):
        for name in names:
            axes.plot(time, np.degrees(log[name]), linewidth=1.0, label=name.replace("_", " "))
        axes.set_title(title, loc="left")
        axes.legend(ncols=5, fontsize="small", loc="lower right")
    for angle in ANGLE_NAMES:
        panels[0].plot(time, np.degrees(log[f"reference_{angle}"]), "k--", linewidth=0.7)
    for axes, title, name in (
        (panels[4], "(e) The 27 weights", "weights"),
        (panels[5], "(f) Value", "value"),
    ):
        axes.plot(time, log[name], linewidth=1.0)
        axes.set_title(title, loc="left")
        axes.set_xlabel("Time, s")
    for axes in panels:
        axes.grid(alpha=0.3)
    return figure


if __name__ == "__main__":
    plot_flight(record_paper_flight()).savefig(
        Path(__file__).parent / "images" / "paper_uav.png", dpi=90
    )
