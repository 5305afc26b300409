"""Passes the command of a user's Python law through the controller's limits and failsafes."""

from typing import TYPE_CHECKING

from irl_control.configuration.parameters import IMPORT_PATH_INDEX
from irl_control.control.balance.laws.registry import LAWS
from irl_control.control.balance.wheel_command import compute_output_for_command
from irl_control.control.controller import UserLawState
from irl_control.control.law_registry import Law
from irl_control.jit import jit_inline
from irl_control.records import create_dtype

if TYPE_CHECKING:
    from irl_control.control.balance.state import BalanceRecord


@jit_inline
def _start_user_law(state: UserLawState, record: "BalanceRecord") -> None:
    """`UserLaw` restarts the Python object."""


@jit_inline
def _step_user_law(
    state: UserLawState, record: "BalanceRecord", learning_rate_scale: float, dt: float
) -> tuple[float, float]:
    drive, settings = record.wheel_command, record.settings
    left = compute_output_for_command(drive, settings, 0, state.command[0], dt)
    right = compute_output_for_command(drive, settings, 1, state.command[1], dt)
    return 0.5 * (left + right), 0.5 * (right - left)


LAWS.register(
    Law(
        name="user",
        index=IMPORT_PATH_INDEX,
        field="user_law",
        dtype=create_dtype(UserLawState, command_count=2),
        functions={"start": _start_user_law, "step": _step_user_law},
    )
)
