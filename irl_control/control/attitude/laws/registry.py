"""The attitude controller's laws. Each has these compiled functions:

- `start(state, record)` initialises the law from the last command, and discards earlier samples;
- `step(state, record, learning_rate_scale, force_update)` returns aileron, elevator and rudder,
  rad. `force_update` makes a law that batches samples compute a new command at once;
- `report(state, record)` writes the law's internals into `record.signals`;
- for a law that learns, `get_supervised_signals(state, record)` returns the error that
  `step_supervisor` takes, and the deflections, rad, in which it detects oscillation;
- and `handle_instability(state, record)` returns True if the law has made itself stable, or False
  if the supervisor must restore the trusted weights.

`state` is the law's own record, and `record` the controller's `AttitudeRecord`.
"""

from irl_control.control.law_registry import LawRegistry

LAWS = LawRegistry()
