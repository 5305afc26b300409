"""The `irl-control` command. It imports only the module of the command that is called."""

import argparse
import json
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, redirect_stdout
from importlib import import_module

from irl_control.errors import IrlControlError
from irl_control.launching.names import get_node_paths

# Each module has `add_arguments(parser)` and `run(args)`, which returns what --json prints.
# An "exit_code" in that result becomes the exit status.
COMMANDS = {
    "sim": "run a controller against Gazebo or the built-in plant",
    "analyze": "summarise bags or flight logs, and write an HTML report",
    "identify": "estimate a vehicle's model from a bag or a flight log",
    "replay": "rerun a controller on the inputs of a bag or a flight log",
    "bench": "compare the controllers, or measure speed",
    "tune": "tune the classical baselines for a vehicle",
    "doctor": "check the installation and a live graph's inputs",
}


_INVALID_INPUT_EXIT_CODE = 2
_INTERRUPT_EXIT_CODE = 130  # 128 + SIGINT
_BROKEN_PIPE_EXIT_CODE = 141  # 128 + SIGPIPE


def build_parser(arguments: list[str]) -> argparse.ArgumentParser:
    """Return a parser with the options of only the command that `arguments` starts with."""
    parser = argparse.ArgumentParser(
        prog="irl-control", description="Self-tuning controllers for aircraft and balancing robots."
    )
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, description in COMMANDS.items():
        command = commands.add_parser(name, help=description, description=description)
        if arguments[:1] == [name]:
            module_name = "bench_speed" if arguments[:2] == ["bench", "speed"] else name
            module = import_module(f"irl_control.cli.{module_name}")
            module.add_arguments(command)
            command.add_argument("--json", action="store_true", help="print one JSON object")
            command.set_defaults(run=module.run)
    node = commands.add_parser("node", help="run one node, as `ros2 run irl_control` does")
    if arguments[:1] == ["node"]:  # `get_node_paths` loads the vehicle registry and its plugins
        node.add_argument("name", choices=get_node_paths())
        node.add_argument("ros_arguments", nargs=argparse.REMAINDER, metavar="--ros-args ...")
    return parser


def main(arguments: list[str] | None = None) -> int:
    """Run the command in `arguments` (default: the process's own), and return its exit status."""
    arguments = sys.argv[1:] if arguments is None else arguments
    try:
        args = build_parser(arguments).parse_args(arguments)
        if args.command == "node":
            from irl_control.nodes.process import run_node

            return run_node(args.name, args.ros_arguments)
        with _redirect_stdout_to_stderr() if args.json else nullcontext():
            result = args.run(args)
        exit_code = result.pop("exit_code", 0)
        if args.json:
            print(json.dumps(result))
        sys.stdout.flush()
    except IrlControlError as error:
        print(f"irl-control: {error}", file=sys.stderr)
        return _INVALID_INPUT_EXIT_CODE
    except KeyboardInterrupt:
        return _INTERRUPT_EXIT_CODE
    except BrokenPipeError:  # as after `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
        return _BROKEN_PIPE_EXIT_CODE
    return exit_code


@contextmanager
def _redirect_stdout_to_stderr() -> Iterator[None]:
    """Reserve standard output for the JSON. This also covers C++ libraries and child processes."""
    sys.stdout.flush()
    stdout_descriptor = os.dup(1)
    os.dup2(2, 1)
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        os.dup2(stdout_descriptor, 1)
        os.close(stdout_descriptor)
