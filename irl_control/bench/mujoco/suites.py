"""The cases in MuJoCo: a sample of the balancer's mixed and push suites."""

from dataclasses import replace

from irl_control.bench.balancer.suites import MIXED_SUITE, PUSH_SUITE, sample_case
from irl_control.bench.benchmark import SuiteSize
from irl_control.bench.case import Case, Vehicle
from irl_control.configuration.parameters import Values
from irl_control.mujoco.robots import get_robot
from irl_control.plants.scenario import Scenario

BACKEND = "mujoco"
DEFAULT_MODELS = ("upkie_rigid", "upkie_straight", "upkie_crouched")
# A run takes far longer than on the built-in plant, and a push case is nine runs.
CASE_COUNTS = {"quick": {MIXED_SUITE: 6, PUSH_SUITE: 1}, "full": {MIXED_SUITE: 40, PUSH_SUITE: 4}}
# The suites' payload is up to the body's own mass, under which Upkie's compliant legs buckle.
_COMPLIANT_PAYLOAD_SCALE = 0.2


def convert_case(case: Case) -> Case:
    """Return a case of the built-in benchmark for MuJoCo. Compliant joints get less payload."""
    scale = _COMPLIANT_PAYLOAD_SCALE if get_robot(case.vehicle.values).servos else 1.0

    def scale_payload(conditions: Values) -> Values:
        return {key: scale * x if key == "payload.fraction" else x for key, x in conditions.items()}

    events = tuple((time, scale_payload(changes)) for time, changes in case.scenario.events)
    scenario = Scenario(case.scenario.table, scale_payload(case.scenario.conditions), events)
    return replace(case, scenario=scenario, backend=BACKEND)


def create_cases(vehicle: Vehicle, first_seed: int, size: SuiteSize) -> list[Case]:
    """Return both suites, each with consecutive seeds from `first_seed`."""
    return [
        convert_case(sample_case(suite, vehicle, first_seed + index))
        for suite, case_count in CASE_COUNTS[size].items()
        for index in range(case_count)
    ]
