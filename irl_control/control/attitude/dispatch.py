"""Dispatches to the selected law. Importing a law's module here registers it.

The import also makes the compile cache depend on that module's source.
"""

from irl_control.control.attitude.adaptive import law  # noqa: F401
from irl_control.control.attitude.laws import indi, paper, pid, user  # noqa: F401
from irl_control.control.attitude.laws.registry import LAWS

start_law = LAWS.create_dispatcher("start")
step_law = LAWS.create_dispatcher("step")
report_law = LAWS.create_dispatcher("report")
is_learning_law = LAWS.create_learning_test()
get_supervised_signals = LAWS.create_dispatcher("get_supervised_signals", learning_laws_only=True)
handle_instability = LAWS.create_dispatcher("handle_instability", learning_laws_only=True)
