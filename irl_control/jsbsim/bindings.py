"""Imports JSBSim, keeps its log off the console, and defines its units."""

from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager

from irl_control.errors import MissingDependencyError, SimulationError

try:
    import jsbsim
    from jsbsim import FGLogger
except ImportError as error:
    raise MissingDependencyError(
        f"the jsbsim backend needs the Python package jsbsim, 1.3 or later ({error}). Start the "
        "command with ./run, or install irl_control with its 'jsbsim' extra"
    ) from None

FOOT = 0.3048  # m
POUND_FORCE = 4.4482216152605  # N
SLUG = POUND_FORCE / FOOT  # kg
SLUG_PER_CUBIC_FOOT = SLUG / FOOT**3  # kg/m³

_MAX_FRAGMENT_COUNT = 40


class _ErrorLog(FGLogger):
    """Keeps the latest fragments of JSBSim's error messages, and discards all other output."""

    def __init__(self) -> None:
        self.fragments: deque[str] = deque(maxlen=_MAX_FRAGMENT_COUNT)
        self._is_error = False

    def set_level(self, level: jsbsim.LogLevel) -> None:
        self._is_error = level in (jsbsim.LogLevel.ERROR, jsbsim.LogLevel.FATAL)

    def message(self, message: str) -> None:
        if self._is_error:
            self.fragments.append(message)


_error_log = _ErrorLog()


@contextmanager
def convert_errors(action: str) -> Iterator[None]:
    """Capture this thread's JSBSim log from now on, and raise its errors as `SimulationError`."""
    jsbsim.set_logger(_error_log)
    jsbsim.FGJSBBase().debug_lvl = 0
    _error_log.fragments.clear()
    try:
        yield
    except RuntimeError as error:  # the base class of JSBSim's exceptions
        cause = " ".join(("".join(_error_log.fragments) or str(error)).split())
        raise SimulationError(f"JSBSim cannot {action}: {cause}") from None
