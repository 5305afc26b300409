"""The targets on JSBSim's aircraft."""

from functools import partial

from irl_control.bench.aircraft.targets import compute_mean_ratio, count_exclusive_losses
from irl_control.bench.runs import Runs
from irl_control.bench.targets import MAX_ACTIVITY_RATIO, Target

MAX_ERROR_RATIO = 0.5


def create_targets(controller_name: str, runs: Runs) -> list[Target]:
    """Return the targets of `controller_name`, each of which applies to every model."""

    def compute_pid_ratio(metric: str, runs: Runs) -> float:
        return compute_mean_ratio(runs, metric, controller_name, "pid")

    return [
        Target("Error / PID", MAX_ERROR_RATIO, partial(compute_pid_ratio, "error")),
        Target("Surface rate / PID", MAX_ACTIVITY_RATIO, partial(compute_pid_ratio, "activity")),
        Target(
            "Aircraft lost that the PID keeps", 0, partial(count_exclusive_losses, controller_name)
        ),
    ]
