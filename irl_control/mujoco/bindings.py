"""Imports MuJoCo, and keeps its warnings out of the console and of MUJOCO_LOG.TXT."""

from irl_control.errors import MissingDependencyError

try:
    import mujoco
except ImportError as error:
    raise MissingDependencyError(
        f"the mujoco backend needs the Python package mujoco ({error}). Start the command with "
        "./run, or install irl_control with its 'mujoco' extra"
    ) from None

mujoco.set_mju_user_warning(lambda _message: None)  # the plant reads `MjData.warning` instead


def format_mujoco_error(error: Exception) -> str:
    """Return the message of a failed compilation on one line."""
    return " ".join(str(error).removeprefix("Error: ").split())
