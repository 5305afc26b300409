"""The balance controller's laws. Each has two compiled functions:

- `start(state, record)` forgets earlier samples;
- `step(state, record, learning_rate_scale, dt)` returns the balance and the steering command, as
  fractions of full scale.
"""

from irl_control.control.law_registry import LawRegistry

LAWS = LawRegistry()
