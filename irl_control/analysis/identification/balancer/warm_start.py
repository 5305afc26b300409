"""Converts the fitted equations into weights of the default law. Its model.py has their units."""

import math
from typing import Any

import numpy as np

from irl_control.analysis.identification.balancer.robot_file import RobotFacts
from irl_control.configuration.parameters import Values
from irl_control.control.balance.adaptive.friction_compensation import CENTRES
from irl_control.control.balance.adaptive.model import MODEL_RANGES
from irl_control.control.balance.controller import BalanceController
from irl_control.control.balance.wheel_command import MAX_RIM_ACCELERATION
from irl_control.formats.weights_file import describe_weights

# The law's `uncertainty`, where 1 is a cold start. It keeps a margin for another floor or battery.
UNCERTAINTY = 0.2
_MAX_LOSS = 0.1  # of the full command, for friction and for the dead band; the network's range


def create_weights(
    values: dict[str, float], facts: RobotFacts, parameters: Values
) -> dict[str, Any]:
    """Return the content of a weights file for the controller's `parameters`."""
    radius, limit = facts.radius, facts.command_limit
    height, lean_acceleration = radius * values["height_ratio"], radius * values["lean_gain"]
    model = {
        "delay": values["latency"],
        "height": height,
        "lean_acceleration": lean_acceleration,
        "backlash": 0.5 * values["backlash"],
        "mode_compliance": (math.tau * values.get("mode_frequency", math.inf)) ** -2,
        "uncertainty": UNCERTAINTY,
    }
    controller = BalanceController(parameters)
    weights = controller.get_weights()
    if facts.drive == "velocity":
        model["inertia"] = (height + radius) / MAX_RIM_ACCELERATION
        model["gravity"] = lean_acceleration / MAX_RIM_ACCELERATION
    else:
        model |= {name: values[name] / limit for name in ("inertia", "gravity")}
        model["back_emf"] = values["damping"] / (radius * limit)
        if "turn_inertia" in values:
            turn_inertia = values["turn_inertia"] / (0.5 * facts.separation)
            model["turn_inertia_ratio"] = turn_inertia * (height + radius) / values["inertia"]
        losses = np.divide((values["friction"], values["dead_band"]), limit)
        weights["weights"][...] = CENTRES @ np.minimum(losses, _MAX_LOSS)
    for name, value in model.items():
        weights[name][...] = np.clip(value, *MODEL_RANGES[name])
    return describe_weights(controller)
