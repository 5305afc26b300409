"""The `Plant` protocol: what a closed loop needs from a simulated vehicle."""

from typing import Any, Protocol, runtime_checkable


@runtime_checkable
class Plant(Protocol):
    """A simulated vehicle that advances by one control period at a time.

    Measurements, setpoints and commands are the tuples of its `VehicleSpec`, in SI units.
    """

    @property
    def rate(self) -> float:
        """Control periods per second, Hz."""

    @property
    def sample_interval(self) -> float:
        """Difference between the stamps of the present sample and the previous one, s."""

    @property
    def is_lost(self) -> bool:
        """Whether the vehicle has crashed or fallen. It is latched."""

    def sense(self) -> Any:
        """Return the current measurement, with noise and delay. It has no side effect."""

    def get_setpoint(self) -> Any:
        """Return the current setpoint."""

    def step(self, command: Any) -> None:
        """Apply `command` for one period."""

    def get_truth(self) -> dict[str, float]:
        """Return the true state by name, in SI units."""

    def close(self) -> None:
        """Release the backend's resources."""
