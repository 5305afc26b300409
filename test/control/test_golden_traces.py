"""Every law, under both profiles, returns its recorded commands. No source change is exempt."""

import numpy as np
import pytest
from support.golden_traces import SNAPSHOT_STEP, TRACE_NAMES, load_trace, step_controller

from irl_control.analysis.replay.snapshot import restore_controller
from irl_control.control.kinds import get_controller_class

pytestmark = pytest.mark.parametrize("name", TRACE_NAMES)

# rad or N m. Another processor may round sines and exponentials differently, and perturbing every
# input by two units in the last place moves a command by at most 7e-11.
TOLERANCE = 1e-8


def assert_commands_match(controller, trace, first_step):
    rows = enumerate(trace["inputs"][first_step:], first_step)
    commands, statuses = zip(*(step_controller(controller, index, row) for index, row in rows))
    np.testing.assert_allclose(commands, trace["commands"][first_step:], rtol=0.0, atol=TOLERANCE)
    np.testing.assert_array_equal(statuses, trace["statuses"][first_step:])


def test_commands_match_from_a_cold_start(name):
    trace = load_trace(name)
    assert_commands_match(get_controller_class(name[:3])(trace["parameters"]), trace, 0)


def test_commands_match_from_the_stored_snapshot(name):
    """The snapshot has the field names of the release that recorded it."""
    trace, notes = load_trace(name), []
    snapshot = trace["snapshot"] | {"format": 2, "step": SNAPSHOT_STEP, "weights": {}}
    assert_commands_match(restore_controller(name[:3], snapshot, {}, notes), trace, SNAPSHOT_STEP)
    # An older snapshot lacks parameters and state that only today's default laws have.
    assert not notes or not {"airframe.mixer", "robot.drive"} & trace["parameters"].keys()
