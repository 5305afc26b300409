"""Runs a gz-sim server in this process, in lockstep, with a system that is written in Python."""

import ctypes
import os
import signal
import uuid
import weakref
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Protocol

from irl_control.errors import SimulationError
from irl_control.gazebo.bindings import gz_sim
from irl_control.gazebo.gui import open_gui
from irl_control.gazebo.world import MODEL_NAME, Scene, write_world

SETUP_SUBSTEP_INDEX = -1  # of the physics step that precedes the run
_PARTITION_PREFIX = "irl_control_server_"
_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)
_SIGACTION_BYTES = 256  # exceeds sizeof(struct sigaction)


class System(Protocol):
    """The callbacks around each physics step. `ecm` is Gazebo's entity component manager."""

    def attach_model(self, model: Any, ecm: Any) -> None:
        """Look up the links and joints of `model`, before the setup step."""

    def apply_forces(self, ecm: Any, substep_index: int) -> None:
        """Apply forces, before each physics step of the run."""

    def read_state(self, ecm: Any, substep_index: int) -> None:
        """Read the state after each physics step, also the one of `SETUP_SUBSTEP_INDEX`."""


class GazeboServer:
    """Owns the server and its GUI, until `close` or until `system` is garbage collected."""

    def __init__(self, scene: Scene, system: System, has_gui: bool) -> None:
        # gz holds its callbacks in native code, so the garbage collector cannot break a cycle.
        self._system: System = weakref.proxy(system)
        self._model: Any = None
        self._substep_index = SETUP_SUBSTEP_INDEX
        self._callback_error: BaseException | None = None
        # A unique partition isolates the topics of this simulator and its GUI from other processes.
        # Only the user's value is kept: a worker process inherits that of an earlier server.
        if os.environ.get("GZ_PARTITION", _PARTITION_PREFIX).startswith(_PARTITION_PREFIX):
            os.environ["GZ_PARTITION"] = f"{_PARTITION_PREFIX}{uuid.uuid4().hex[:8]}"
        os.environ.setdefault("GZ_IP", "127.0.0.1")
        self._resources = ExitStack()
        self.close = weakref.finalize(system, self._release_resources)
        try:
            # The files are needed only at startup, so even a killed run leaves none behind.
            with TemporaryDirectory(prefix="irl_control_") as directory:
                self._load_scene(scene, Path(directory), has_gui)
        except BaseException:
            self.close()
            raise

    def _load_scene(self, scene: Scene, directory: Path, has_gui: bool) -> None:
        world_path = write_world(scene, directory, has_gui)
        with _preserve_signal_handlers():
            self._fixture = gz_sim.TestFixture(str(world_path))
        self._fixture.on_pre_update(self._wrap_callback(self._on_pre_update))
        self._fixture.on_update(self._wrap_callback(self._on_update))
        self._native_server = self._fixture.finalize().server()
        self._step_physics(1)
        if self._model is None:
            raise SimulationError(
                f"Gazebo could not load the world '{scene.world}'; see its error output above"
            )
        if has_gui:
            self._resources.enter_context(open_gui(directory, scene.camera_offset_flu))

    def run_substeps(self, substep_count: int) -> None:
        """Run `substep_count` physics steps, and raise any exception from the system."""
        if self._native_server is None:
            raise SimulationError("this Gazebo simulation is closed")
        self._substep_index = 0
        self._step_physics(substep_count)
        if self._substep_index != substep_count:
            raise SimulationError(
                f"Gazebo was stopped or paused externally, after {self._substep_index} of "
                f"{substep_count} substeps"
            )

    def _step_physics(self, step_count: int) -> None:
        self._native_server.run(True, step_count, False)  # blocking, and not paused
        if self._callback_error is not None:
            raise self._callback_error

    def _wrap_callback(self, callback: Callable[[Any], None]) -> Callable[[Any, Any], None]:
        """Store exceptions for `_step_physics` to raise: they must not unwind native code."""

        def run_callback(_info: Any, ecm: Any) -> None:
            try:
                if self._callback_error is None:
                    callback(ecm)
            except BaseException as error:
                self._callback_error = error

        return run_callback

    def _on_pre_update(self, ecm: Any) -> None:
        if self._model is not None:
            self._system.apply_forces(ecm, self._substep_index)
        elif entity := gz_sim.World(gz_sim.world_entity(ecm)).model_by_name(ecm, MODEL_NAME):
            self._model = gz_sim.Model(entity)
            self._system.attach_model(self._model, ecm)

    def _on_update(self, ecm: Any) -> None:
        if self._model is not None:
            self._system.read_state(ecm, self._substep_index)
            self._substep_index += 1

    def _release_resources(self) -> None:
        self._native_server = self._fixture = None
        self._resources.close()


@contextmanager
def _preserve_signal_handlers() -> Iterator[None]:
    """Restore the SIGINT and SIGTERM handlers, native ones too, which a new server replaces."""
    sigaction = ctypes.CDLL(None).sigaction
    actions = {number: ctypes.create_string_buffer(_SIGACTION_BYTES) for number in _STOP_SIGNALS}
    previous_mask = signal.pthread_sigmask(signal.SIG_BLOCK, _STOP_SIGNALS)
    for number, action in actions.items():
        sigaction(number, None, action)
    try:
        yield
    finally:
        for number, action in actions.items():
            sigaction(number, action, None)
        signal.pthread_sigmask(signal.SIG_SETMASK, previous_mask)
