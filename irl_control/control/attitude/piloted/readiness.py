"""Tells whether the controller is ready to take over from a pilot, and what it still needs."""

from typing import NamedTuple

import numpy as np

from irl_control.configuration.parameters import Values
from irl_control.control.attitude.adaptive.prior import IDENTIFIED_UNCERTAINTY
from irl_control.signals import SURFACE_NAMES

# By `airframe.mixer`: the surfaces that it lacks.
_ABSENT_SURFACES = {"elevon": ("rudder",), "rudder_elevator": ("aileron",)}


class Readiness(NamedTuple):
    """The progress of learning from a pilot."""

    is_ready: bool  # the roll's and the pitch's surface are identified
    needed_inputs: tuple[str, ...]  # the surfaces that are not; the rudder is optional
    obstacle: str  # why the last step of an override did not learn, or ""

    def describe(self) -> str:
        """Return one clause for a status message."""
        advice = self.obstacle or f"move the {', '.join(self.needed_inputs)}"
        if not self.is_ready:
            return f"not ready: {advice}"
        return "ready (the rudder is not identified)" if self.needed_inputs else "ready"


def compute_readiness(record: np.void, values: Values) -> Readiness:
    """Return the readiness of the attitude controller with this record and these parameters."""
    state = record["piloted"]
    is_identified = record["weights"]["uncertainty"][:3] < IDENTIFIED_UNCERTAINTY
    is_identified |= state["is_determined"] != 0
    absent_names = _ABSENT_SURFACES.get(values["airframe.mixer"], ())
    needed = tuple(
        name
        for name, is_known in zip(SURFACE_NAMES, is_identified)
        if not is_known and name not in absent_names
    )
    optional_names = () if "aileron" in absent_names else ("rudder",)
    has_model = record["flight"]["effectiveness"].any()
    is_ready = bool(has_model and set(needed) <= set(optional_names))
    obstacle = ""
    if record["pilot_override"] and not state["is_learning"]:
        if not state["has_applied_surfaces"]:
            obstacle = "the applied surfaces are unknown"
        elif not record["flight_state"]["is_airborne"] or record["flight"]["is_learning_inhibited"]:
            obstacle = "waiting for flight with a plausible airspeed"
        else:
            obstacle = "learning is switched off, or the default law is not selected"
    return Readiness(is_ready, needed, obstacle)
