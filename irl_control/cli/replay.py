"""`irl-control replay`: runs a controller on a bag's inputs, with the same or other settings."""

import argparse
from pathlib import Path
from typing import Any

from irl_control.cli.bag_options import BAG_HELP, add_bag_options, parse_bag_options
from irl_control.cli.options import add_overwrite_option, add_set_option
from irl_control.paths import expand_path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the command's options to `parser`."""
    parser.add_argument("bag", type=expand_path, metavar="BAG", help=BAG_HELP)
    add_set_option(parser, "a parameter to hold at another value throughout")
    parser.add_argument("--controller", help="another law, such as pid, or your own module:Class")
    parser.add_argument(
        "--closed-loop",
        action="store_true",
        help="rerun a simulated bag's scenario on the built-in plant, or in JSBSim or MuJoCo",
    )
    parser.add_argument(
        "--export-weights",
        type=Path,
        metavar="FILE",
        help="save the weights, for a warm start",
    )
    parser.add_argument(
        "--at", type=float, metavar="SECONDS", help="the time of those weights (default: the end)"
    )
    parser.add_argument("--out", type=Path, metavar="FILE", help="write an HTML report")
    parser.add_argument("--csv", type=Path, metavar="FILE", help="save the new commands")
    parser.add_argument(
        "--vehicle",
        help="a shipped vehicle or a vehicle file, for a flight log or a bag that records none",
    )
    add_overwrite_option(parser)
    add_bag_options(parser)


def run(args: argparse.Namespace) -> dict[str, Any]:
    """Replay the bag, and return what --json prints."""
    from irl_control.analysis.replay_command import replay_bag

    return replay_bag(
        args.bag,
        parse_bag_options(args),
        assignments=dict(args.set) | ({"controller": args.controller} if args.controller else {}),
        closed_loop=args.closed_loop,
        vehicle_name=args.vehicle,
        weights_time=args.at,
        weights_path=args.export_weights,
        csv_path=args.csv,
        report_path=args.out,
        overwrite=args.overwrite,
    )
