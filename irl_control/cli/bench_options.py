"""Command-line options that `bench` and `tune` share."""

import argparse
from collections.abc import Callable

from irl_control.cli.options import add_overwrite_option
from irl_control.vehicles.registry import get_vehicle_specs


def create_integer_parser(minimum: int, maximum: int) -> Callable[[str], int]:
    """Return an argparse `type` that accepts the integers from `minimum` ≥ 0 to `maximum`."""

    def parse_integer(text: str) -> int:
        if not (text.isdecimal() and minimum <= int(text) <= maximum):
            raise argparse.ArgumentTypeError(
                f"must be an integer from {minimum} to {maximum}, not '{text}'"
            )
        return int(text)

    return parse_integer


def add_shared_options(parser: argparse.ArgumentParser, vehicle_help: str) -> None:
    """Add `kind`, `--suite`, `--jobs`, `--overwrite`, and `--vehicle` with `vehicle_help`."""
    specs = get_vehicle_specs()
    parser.add_argument(
        "kind", choices=specs, help=" or ".join(spec.title for spec in specs.values())
    )
    parser.add_argument(
        "--vehicle",
        action="append",
        default=[],
        metavar="NAME|FILE",
        help=f"a shipped vehicle or your own file; {vehicle_help}",
    )
    parser.add_argument(
        "--suite",
        metavar="NAME",
        help="only the suite of random vehicles: `realistic`. For uav its gains are a "
        "directory, with a file for each class",
    )
    parser.add_argument(
        "--backend",
        default="builtin",
        help="builtin (default); jsbsim, with which --vehicle names a JSBSim model; or mujoco, "
        "with which it may name a URDF",
    )
    parser.add_argument(
        "--jobs",
        type=create_integer_parser(1, 1024),
        default=-1,
        help="number of worker processes (default: one per core)",
    )
    add_overwrite_option(parser)
