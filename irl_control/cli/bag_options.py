"""The options that commands on bags share. `--help` imports this, so it must stay light."""

import argparse
import math
from typing import TYPE_CHECKING

from irl_control.errors import BagError

if TYPE_CHECKING:
    from irl_control.analysis.load import LoadOptions

BAG_HELP = "a bag directory or file, a PX4 .ulg, or an ArduPilot .bin or .log"


def add_bag_options(parser: argparse.ArgumentParser) -> None:
    """Add `--namespace`, `--topic` and `--frames`."""
    group = parser.add_argument_group(
        "for bags that irl_control did not record", "These do not apply to a flight log."
    )
    group.add_argument("--namespace", default="", help="selects one of several vehicles")
    group.add_argument(
        "--topic",
        action="append",
        default=[],
        metavar="ROLE=NAME",
        help="the topic for a role, such as imu/data=/bno055/imu; may be repeated",
    )
    group.add_argument(
        "--frames",
        choices=("ros", "aerospace"),
        help="frames of the IMU and the setpoint: FLU/ENU (default) or FRD/NED",
    )


def add_span_options(parser: argparse.ArgumentParser) -> None:
    """Add `--start` and `--end`."""
    for name, default, side in (("--start", 0.0, "before"), ("--end", math.inf, "after")):
        parser.add_argument(
            name,
            type=float,
            default=default,
            metavar="SECONDS",
            help=f"omit the samples {side} this time",
        )


def parse_bag_options(args: argparse.Namespace) -> "LoadOptions":
    """Return the values of the options that `add_bag_options` added."""
    from irl_control.analysis.load import LoadOptions

    if malformed := [text for text in args.topic if "=" not in text]:
        raise BagError(f"--topic expects ROLE=NAME, not '{malformed[0]}'")
    return LoadOptions(args.namespace, dict(text.split("=", 1) for text in args.topic), args.frames)
