"""`irl-control tune uav|wip`: tunes the classical baselines for a vehicle."""

import argparse
from typing import Any

from irl_control.bench.options import DEFAULT_GENERATION_COUNT, SearchOptions, TuneOptions
from irl_control.cli.bench_options import add_shared_options, create_integer_parser
from irl_control.paths import expand_path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the options of `tune`."""
    add_shared_options(parser, "repeat it to find one set of gains for several")
    parser.add_argument(
        "--controller", metavar="LAW", help="tune only this baseline, such as pid (default: all)"
    )
    parser.add_argument(
        "--generations",
        type=create_integer_parser(1, 2000),
        default=DEFAULT_GENERATION_COUNT,
        help="number of CMA-ES generations for each baseline (default: %(default)s)",
    )
    parser.add_argument(
        "--survival-first",
        action="store_true",
        help="minimise the number of lost runs before the error",
    )
    parser.add_argument(
        "--refine", action="store_true", help="search only near the best initial gains"
    )
    parser.add_argument(
        "--seed", type=create_integer_parser(0, 2**32), default=0, help="random seed of the search"
    )
    parser.add_argument(
        "--start",
        type=expand_path,
        metavar="FILE",
        help="initial gains; those of a baseline that is not tuned are copied to the output",
    )
    parser.add_argument(
        "--out",
        type=expand_path,
        metavar="FILE",
        help="the parameter file to write (default: VEHICLE_baselines.yaml)",
    )


def run(args: argparse.Namespace) -> dict[str, Any]:
    """Tune the baselines, and return what `--json` prints."""
    from irl_control.bench.tuning.session import run_tuning

    search = SearchOptions(
        generation_count=args.generations,
        seed=args.seed,
        job_count=args.jobs,
        prioritizes_survival=args.survival_first,
        is_refinement=args.refine,
    )
    options = TuneOptions(
        kind=args.kind,
        backend=args.backend,
        vehicle_names=args.vehicle,
        suite_name=args.suite,
        law=args.controller,
        search=search,
        initial_gains_path=args.start,
        output_path=args.out,
        overwrite=args.overwrite,
    )
    return run_tuning(options)
