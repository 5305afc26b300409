"""`irl-control analyze`: a summary, a report and exports, for one bag or several side by side."""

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
    parser.add_argument(
        "bags",
        nargs="+",
        type=expand_path,
        metavar="BAG",
        help=f"{BAG_HELP}; several to compare",
    )
    parser.add_argument(
        "--out",
        type=Path,
        metavar="FILE",
        help="the report (default: BAG.html, in this directory)",
    )
    parser.add_argument("--figures", type=Path, metavar="DIR", help="also save the plots in DIR")
    parser.add_argument(
        "--format", choices=("png", "pdf"), default="png", help="of the figures (default: png)"
    )
    parser.add_argument("--csv", type=Path, metavar="FILE", help="also save the signals")
    add_span_options(parser)
    add_set_option(parser, "a parameter that the bag lacks, such as robot.wheel_radius=0.06")
    add_overwrite_option(parser)
    add_bag_options(parser)


def run(args: argparse.Namespace) -> dict[str, Any]:
    """Analyse the bags, and return what --json prints."""
    from irl_control.analysis.analyze_command import analyze_bags

    return analyze_bags(
        args.bags,
        parse_bag_options(args),
        overrides=dict(args.set),
        span=(args.start, args.end),
        report_path=args.out,
        csv_path=args.csv,
        figure_directory=args.figures,
        figure_format=args.format,
        overwrite=args.overwrite,
    )
