"""Expands xacro files. As a program: `python -m irl_control.urdf.xacro_file FILE NAME:=VALUE...`"""

import os
import subprocess
import sys
from collections.abc import Mapping
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

import xacro
from xacro import substitution_args

from irl_control.errors import FileError
from irl_control.urdf.resources import find_package

EXPANSION_TIMEOUT = 10.0  # s; a robot of 40 links takes under 1 s


def expand_xacro(path: Path, arguments: Mapping[str, Any]) -> str:
    """Return the XML of a xacro file, expanded in this process. xacro's exceptions propagate."""
    mappings = {name: str(value) for name, value in arguments.items()}
    return xacro.process_file(str(path), mappings=mappings).toxml()


def expand_user_xacro(path: Path, arguments: Mapping[str, Any]) -> bytes:
    """Like `expand_xacro`, in a child process, since macros and expressions need not terminate.

    `$(find NAME)` resolves as `package://NAME` does. Raises `FileError`.
    """
    assignments = (f"{name}:={value}" for name, value in arguments.items())
    command = [sys.executable, "-P", "-m", __name__, str(path), *assignments]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    try:
        process = subprocess.run(
            command,
            env=environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=EXPANSION_TIMEOUT,
        )
    except subprocess.TimeoutExpired:
        raise FileError(f"xacro did not finish within {EXPANSION_TIMEOUT:g} s") from None
    if process.returncode:
        raise FileError(f"xacro: {' '.join(process.stderr.decode(errors='replace').split())}")
    return process.stdout


def _print_expansion(path: Path, assignments: list[str]) -> None:
    # xacro has no public hook for `$(find)`, and its own lookup needs an installed ROS package.
    substitution_args._eval_find = lambda name: str(find_package(name, path.parent))
    try:
        with redirect_stdout(sys.stderr):
            text = expand_xacro(path, dict(item.split(":=", 1) for item in assignments))
    except Exception as error:  # an expression can raise anything
        sys.exit(str(error) or repr(error))
    sys.stdout.buffer.write(text.encode())


if __name__ == "__main__":
    _print_expansion(Path(sys.argv[1]), sys.argv[2:])
