"""`irl-control identify`: a vehicle's model, file and weights, from a bag or a flight log."""

import argparse
from pathlib import Path
from typing import Any

from irl_control.cli.bag_options import (
    BAG_HELP,
    add_bag_options,
    add_span_options,
    parse_bag_options,
)
from irl_control.cli.options import add_overwrite_option, add_set_option
from irl_control.paths import expand_path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the command's options to `parser`."""
    parser.add_argument("log", type=expand_path, metavar="LOG", help=BAG_HELP)
    parser.add_argument(
        "--out",
        type=Path,
        metavar="FILE",
        help="write a vehicle file, such as mine.yaml, and mine.weights.json for a warm start",
    )
    parser.add_argument(
        "--report",
        type=Path,
        metavar="FILE",
        help="the page with the validation (default: mine.html, or else LOG_identified.html)",
    )
    add_span_options(parser)
    add_set_option(parser, "a parameter that the log lacks, such as airframe.surface_limit=0.35")
    add_overwrite_option(parser)
    add_bag_options(parser)


def run(args: argparse.Namespace) -> dict[str, Any]:
    """Identify the vehicle, and return what --json prints."""
    from irl_control.analysis.identify_command import identify_log

    return identify_log(
        args.log,
        parse_bag_options(args),
        overrides=dict(args.set),
        span=(args.start, args.end),
        vehicle_path=args.out,
        report_path=args.report,
        overwrite=args.overwrite,
    )
