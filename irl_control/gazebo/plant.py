"""The part of a Gazebo plant that is the same for every vehicle."""

from typing import Any

from irl_control.gazebo.server import GazeboServer
from irl_control.plants.scenario_plant import ScenarioPlant

PHYSICS_ERROR_MESSAGE = "Gazebo's physics did not start; see its error output above"


class GazeboPlant(ScenarioPlant):
    """A mixin that replaces a built-in plant's integrator by Gazebo.

    A subclass lists it before the built-in plant, implements `System`, and creates `_server`.
    """

    HAS_GUI = True
    _server: GazeboServer

    def check_world(self, world: str) -> None:
        """Accept every world. The server reports one that it cannot load."""

    def advance_period(self, command: Any) -> None:
        self._command = tuple(map(float, command))
        self._server.run_substeps(self.substep_count)

    def close(self) -> None:
        self._server.close()
