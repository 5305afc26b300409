"""`irl-control bench uav|wip`: compares a controller with the tuned classical baselines."""

import argparse
from typing import Any

from irl_control.bench.options import BenchOptions
from irl_control.cli.bench_options import add_shared_options, create_integer_parser
from irl_control.cli.options import add_set_option
from irl_control.paths import expand_path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the options of `bench`."""
    parser.epilog = "`irl-control bench speed` measures speed, and has its own options."
    add_shared_options(parser, "may be repeated (default: all shipped)")
    parser.add_argument("--quick", action="store_true", help="few seeds: under a minute")
    parser.add_argument(
        "--controller",
        default="",
        metavar="MODULE:CLASS",
        help="benchmark your class instead of ours",
    )
    add_set_option(parser, "set a parameter of the controller under test")
    parser.add_argument(
        "--baselines",
        type=expand_path,
        metavar="FILE",
        help="gains from `irl-control tune`; without them, a new vehicle is tuned first",
    )
    parser.add_argument(
        "--ablations", action="store_true", help="also run with each learning component disabled"
    )
    parser.add_argument("--endurance", action="store_true", help="also run two simulated hours")
    parser.add_argument(
        "--gazebo", action="store_true", help="also run a sample of each suite in Gazebo"
    )
    seeds = parser.add_mutually_exclusive_group()
    seeds.add_argument(
        "--seed",
        type=create_integer_parser(0, 1000),
        default=0,
        help="index of the set of scoring seeds",
    )
    seeds.add_argument(
        "--design-seeds",
        action="store_true",
        help="use the seeds reserved for design work, which are never scored",
    )
    parser.add_argument(
        "--out",
        type=expand_path,
        metavar="DIR",
        help="a directory for plots and every run's score (default: bench_KIND_TIME)",
    )


def run(args: argparse.Namespace) -> dict[str, Any]:
    """Run the benchmark, and return what `--json` prints."""
    from irl_control.bench.session import run_benchmark

    options = BenchOptions(
        kind=args.kind,
        backend=args.backend,
        vehicle_names=args.vehicle,
        class_path=args.controller,
        assignments=dict(args.set),
        gains_path=args.baselines,
        is_quick=args.quick,
        suite_name=args.suite,
        includes_ablations=args.ablations,
        includes_endurance=args.endurance,
        includes_gazebo=args.gazebo,
        seed_block_index=None if args.design_seeds else args.seed,
        job_count=args.jobs,
        output_directory=args.out,
        overwrite=args.overwrite,
    )
    return run_benchmark(options)
