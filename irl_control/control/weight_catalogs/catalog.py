"""`WeightCatalog`: the names and units of a controller's weights, on `~/weights` and in reports.

No compiled module imports this one or a catalog, so a new name causes no recompilation.
"""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from irl_control.vehicles.registry import get_vehicle_spec, import_vehicle_part

NamedValues = dict[str, Any]  # each is a float, or an array over time; SI units


class WeightGroup(NamedTuple):
    """Values with one unit, which share a plot."""

    title: str
    unit: str  # in reports
    names: tuple[str, ...]
    scale: float = 1.0  # from SI to `unit`
    is_primary: bool = False  # leads the report, and has rows in its table
    is_zero_absent: bool = False  # 0 means that there is none, as for an unused notch


@dataclass(frozen=True)
class WeightCatalog:
    """What `VehicleSpec.weight_catalog_path` names.

    An element of `get_weights()` has an index key, such as "servo[1]", or "delay" for a scalar. It
    is published under that key unless `names` has it.
    """

    names: Mapping[str, str] = field(default_factory=dict)  # by index key
    groups: tuple[WeightGroup, ...] = ()  # in the order of the report
    # Returns what follows from the named weights and the controller's signals. May raise KeyError.
    compute_derived: Callable[[Mapping[str, Any]], NamedValues] = lambda values: {}

    def list_grouped_names(self) -> list[str]:
        """Return the names of all groups."""
        return [name for group in self.groups for name in group.names]

    def name_values(self, weights: Mapping[str, Any], signals: Mapping[str, Any]) -> NamedValues:
        """Return the derived values, and then `weights`, whose index keys are replaced by names."""
        values = {self.names.get(key, key): value for key, value in weights.items()}
        return self._derive_values({**signals, **values}) | values

    def index_values(self, values: Mapping[str, Any]) -> NamedValues:
        """Return the elements of `get_weights()` among `values`, by index key."""
        keys = {name: key for key, name in self.names.items() if "[" in key}
        derived_values = self._derive_values(values)
        return {
            keys.get(name, name): value
            for name, value in values.items()
            if name not in derived_values
        }

    def _derive_values(self, values: Mapping[str, Any]) -> NamedValues:
        with suppress(KeyError):  # the weights of another profile or controller
            return self.compute_derived(values)
        return {}


def get_weight_catalog(kind: str) -> WeightCatalog:
    """Return the catalog of `kind`: an empty one if `kind` or its path is empty."""
    has_catalog = kind and get_vehicle_spec(kind).weight_catalog_path
    return import_vehicle_part(kind, "weight_catalog") if has_catalog else WeightCatalog()
