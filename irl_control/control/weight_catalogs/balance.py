"""The names and units of the balance controller's weights: see balance/adaptive/model.py."""
# ruff: noqa: E501

from collections.abc import Mapping
from itertools import product
from typing import Any

import numpy as np

from irl_control.control.weight_catalogs.catalog import NamedValues, WeightCatalog, WeightGroup

_FIELDS = range(9)  # of the paper profile's network; the default profile's has the first four
_WEIGHT_NAMES = {f"weights[{field}]": f"field_{field + 1}_weight" for field in _FIELDS}
_CENTRE_NAMES, _WIDTH_NAMES = (
    {
        f"{part}s[{field},{index}]": f"field_{field + 1}_input_{index + 1}_{part}"
        for field, index in product(_FIELDS, range(2))
    }
    for part in ("centre", "width")
)
_GAIN_NAMES = {f"recurrent_gains[{i}]": f"input_{i + 1}_recurrent_gain" for i in range(2)}
# The report shows the first two as derived values. Weights of format 1 have the key "doubt".
_SCALAR_NAMES = {"inertia": "inertia", "mode_compliance": "mode_compliance", "doubt": "uncertainty"}


def _compute_derived(values: Mapping[str, Any]) -> NamedValues:
    """Return the default profile's model in physical terms. A rigid robot's mode is at 0 Hz."""
    # The same sums as `get_loss_levels`, which is compiled for a record.
    w0, w1, w2, w3 = (values[f"field_{field + 1}_weight"] for field in range(4))
    compliance = np.asarray(values.get("mode_compliance", 0.0 * w0))  # format 1 has none
    return {
        "tilt_effectiveness": 1.0 / values["inertia"],
        "friction": 0.25 * (w3 + w2 - w1 - w0),
        "dead_band": 0.25 * (w3 - w2 + w1 - w0),
        "mode_frequency": np.where(compliance > 0, compliance, np.inf) ** -0.5 / (2.0 * np.pi),
    }


# fmt: off
CATALOG = WeightCatalog(
    names=_WEIGHT_NAMES | _CENTRE_NAMES | _WIDTH_NAMES | _GAIN_NAMES | _SCALAR_NAMES,
    groups=(
        WeightGroup("Tilt effectiveness", "rad/s² at full scale", ("tilt_effectiveness",), is_primary=True),
        WeightGroup("Gravity: the command that holds a lean", "% of full scale per °", ("gravity",), 100.0 * np.radians(1.0), is_primary=True),
        WeightGroup("Delay", "ms", ("delay",), 1e3, is_primary=True),
        WeightGroup("Friction and dead band", "% of full scale", ("friction", "dead_band"), 100.0, is_primary=True),
        WeightGroup("Height", "m", ("height",), is_primary=True),
        WeightGroup("Backlash, on each side", "°", ("backlash",), np.degrees(1.0), is_primary=True),
        WeightGroup("Mode frequency", "Hz", ("mode_frequency",), is_primary=True, is_zero_absent=True),
        WeightGroup("Network weights", "% of full scale", tuple(_WEIGHT_NAMES.values()), 100.0),
        WeightGroup("Back-EMF", "% per m/s", ("back_emf",), 100.0),
        WeightGroup("Lean acceleration", "m/s² per rad", ("lean_acceleration",)),
        WeightGroup("Turn inertia", "ratio", ("turn_inertia_ratio",)),
        WeightGroup("Uncertainty", "% of initial", ("uncertainty",), 100.0),
        WeightGroup("Centres of the fields", "input scale", tuple(_CENTRE_NAMES.values())),
        WeightGroup("Widths of the fields", "input scale", tuple(_WIDTH_NAMES.values())),
        WeightGroup("Recurrent gains", "input per output", tuple(_GAIN_NAMES.values())),
    ),
    compute_derived=_compute_derived,
)
# fmt: on
