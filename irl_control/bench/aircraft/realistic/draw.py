"""One draw of the realistic suite: an airframe, its installation, and the task."""

import numpy as np

from irl_control.bench.aircraft.realistic.airframe import sample_airframe
from irl_control.bench.aircraft.realistic.classes import classify_draw
from irl_control.bench.aircraft.realistic.families import FAMILIES
from irl_control.bench.aircraft.realistic.installation import (
    sample_conditions,
    sample_fault,
    sample_user_parameters,
)
from irl_control.bench.aircraft.realistic.score import score_flight
from irl_control.bench.aircraft.score import CALM_DURATION, FAULT_TIME
from irl_control.bench.aircraft.suites import create_manoeuvre_events
from irl_control.bench.case import Case, Vehicle
from irl_control.plants.aircraft.tables import CONDITIONS
from irl_control.plants.scenario import Scenario

REALISTIC_SUITE = "realistic"
SCORED_DURATION = 24.0  # s


def sample_realistic_case(seed: int, end_time: float = FAULT_TIME + SCORED_DURATION) -> Case:
    """Return the draw of `seed`. `Case.name` is its family, and `Vehicle.name` its class.

    The manoeuvres last until `end_time` (s), a multiple of their period. Calm flight follows.
    """
    # Each part has its own stream, so that a change to one leaves the others' draws as they are.
    airframe_stream, installation_stream, user_stream = np.random.default_rng(seed).spawn(3)
    family = FAMILIES[airframe_stream.integers(len(FAMILIES))]
    airframe = sample_airframe(airframe_stream, family)
    conditions = sample_conditions(installation_stream)
    events = [
        *create_manoeuvre_events(end_time),
        {"time": FAULT_TIME, **sample_fault(installation_stream, airframe)},
        {"time": end_time, "turbulence": "none"},
    ]
    content = conditions | {"duration": end_time + CALM_DURATION, "events": events}
    scenario = Scenario.from_mapping(CONDITIONS, content)
    user_parameters = sample_user_parameters(user_stream, airframe)
    vehicle = Vehicle("uav", classify_draw(airframe, conditions, user_parameters), airframe)
    return Case(
        REALISTIC_SUITE, family.name, vehicle, scenario, seed, score_flight, user_parameters
    )
