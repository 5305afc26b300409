"""The part of a balancer's plant that is the same for every multibody engine."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from irl_control.configuration.parameters import Values
from irl_control.errors import ParameterError
from irl_control.multibody.body_state import MAX_SUBSTEP_DT
from irl_control.multibody.loads import COUPLING_DTYPE
from irl_control.multibody.payload import configure_payload
from irl_control.plants.balancer.mass import compute_body_com, compute_mode_inertia
from irl_control.plants.balancer.plant import BalancerPlant
from irl_control.plants.balancer.vehicle import has_coupled_rotors
from irl_control.plants.scenario import Scenario
from irl_control.urdf.inertia import Inertia

# s. The gear that `step_motors` solves is a spring that stiffens with 1 / dt². At 1 ms, a fast
# loop can excite it if the robot's inertia at a motor is ten times the wheel's.
_MAX_GEAR_SUBSTEP_DT = 0.0005
_TRIANGLE_MARGIN = 1e-3  # relative; keeps a tensor valid after rounding


def list_height_scales(scenario: Scenario) -> list[float]:
    """Return the initial `height.scale`, followed by that of each event that sets it."""
    changes = (scenario.conditions, *(changes for _, changes in scenario.events))
    return [values["height.scale"] for values in changes if "height.scale" in values]


def compute_rigid_moments(vehicle: Values, conditions: Mapping[str, Any]) -> list[float]:
    """Return `body.inertia` without the flexible part's pitch inertia, which `step_mode` has.

    An engine needs moments that obey the triangle inequality, so the roll moment is limited to it.
    That one matters least, since a robot on both wheels does not roll.
    """
    roll, pitch, yaw = vehicle["body.inertia"]
    if mode_inertia := compute_mode_inertia(vehicle, conditions):
        pitch -= mode_inertia
        margin = _TRIANGLE_MARGIN * min(pitch, yaw)
        roll = min(max(roll, abs(yaw - pitch) + margin), yaw + pitch - margin)
    return [roll, pitch, yaw]


class MultibodyBalancer(BalancerPlant):
    """A subclass builds the engine's model, and implements `advance_period` with `loads.py`."""

    def __init__(self, vehicle: Values, scenario: Scenario, seed: int = 0) -> None:
        self.coupling = np.zeros(1, COUPLING_DTYPE)
        self.coupling["period_start"]["z"] = vehicle["wheel.radius"]
        self.coupling["lift"]["grounded_axle_z"] = vehicle["wheel.radius"]
        # The joint that changes the height slows an engine, so only a scenario that uses it has it.
        self.has_height_joint = set(list_height_scales(scenario)) != {1.0}
        super().__init__(vehicle, scenario, seed)

    def get_max_substep_dt(self) -> float:
        max_dt = _MAX_GEAR_SUBSTEP_DT if has_coupled_rotors(self.vehicle) else MAX_SUBSTEP_DT
        return min(max_dt, super().get_max_substep_dt())

    def get_trunk_inertia(self) -> Inertia:
        """Return the mass properties of the rigid body that takes the wrench, in the body frame."""
        x, z = compute_body_com(self.vehicle, self.conditions)
        moments = compute_rigid_moments(self.vehicle, self.conditions)
        return Inertia(self.vehicle["body.mass"], np.array([x, 0.0, z]), np.diag(moments))

    def check_height_scale(self, scale: float) -> None:
        """Raise `ParameterError` if the engine's model cannot reach that `height.scale`."""
        if scale != 1.0 and not self.has_height_joint:
            raise ParameterError(
                f"this backend cannot apply height.scale = {scale:g} to a run whose scenario "
                "leaves it at 1; set it in the scenario, or use the builtin backend"
            )

    def change_conditions(self, changes: Mapping[str, Any]) -> None:
        self.check_height_scale(changes.get("height.scale", self.conditions["height.scale"]))
        super().change_conditions(changes)
        payload = self.coupling["payload"]
        configure_payload(payload, self.vehicle, self.conditions, self.get_trunk_inertia())
