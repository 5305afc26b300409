"""One draw of the realistic suite: a robot, its installation, and the task."""

import numpy as np

from irl_control.bench.balancer.realistic.effects import classify_mass
from irl_control.bench.balancer.realistic.installation import sample_installation
from irl_control.bench.balancer.realistic.robot import MOTOR_FAMILIES, sample_robot
from irl_control.bench.balancer.realistic.score import score_controller
from irl_control.bench.balancer.realistic.task import sample_task
from irl_control.bench.case import Case, Vehicle
from irl_control.plants.balancer.tables import CONDITIONS
from irl_control.plants.scenario import Scenario

REALISTIC_SUITE = "realistic"


def sample_realistic_case(seed: int) -> Case:
    """Return the draw of `seed`. `Case.name` is its motor family, and `Vehicle.name` its class."""
    robot_stream, installation_stream, task_stream = np.random.default_rng(seed).spawn(3)
    robot, family_name = sample_robot(robot_stream)
    installation = sample_installation(installation_stream, MOTOR_FAMILIES[family_name])
    scenario = Scenario.from_mapping(CONDITIONS, installation | sample_task(task_stream, robot))
    vehicle = Vehicle("wip", classify_mass(robot), robot)
    return Case(REALISTIC_SUITE, family_name, vehicle, scenario, seed, score_controller)
