"""Usage: python -m irl_control.bench.constant_search KIND [--rounds N] [--pairs N] ..."""

import argparse
import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from irl_control.bench.case import FIRST_DESIGN_SEED, FIRST_TUNING_SEED
from irl_control.bench.constant_search.instrumentation import write_instrumented_package
from irl_control.bench.constant_search.space import CONSTANTS_BY_KIND, PARAMETERS_BY_KIND


def main() -> int:
    """Run the search in a temporary instrumented copy, and return its exit status."""
    parser = argparse.ArgumentParser(description="Search for a default law's constants.")
    parser.add_argument("kind", choices=CONSTANTS_BY_KIND)
    parser.add_argument("--rounds", type=int, default=2)
    parser.add_argument("--pairs", type=int, default=2400, help="pairs of runs per round")
    parser.add_argument("--first-seed", type=int, default=FIRST_DESIGN_SEED)
    options = parser.parse_args()
    # Twice the unknowns leave enough residuals for a standard error.
    min_pair_count = 2 * len((*CONSTANTS_BY_KIND[options.kind], *PARAMETERS_BY_KIND[options.kind]))
    if options.pairs < min_pair_count:
        parser.error(f"--pairs is {options.pairs}, and must be at least {min_pair_count}")
    if not 0 <= options.first_seed <= FIRST_TUNING_SEED - options.rounds * options.pairs:
        parser.error(f"every seed must be a design seed, from 0 to {FIRST_TUNING_SEED - 1}")
    program = (
        "from irl_control.bench.constant_search.search import run_search;"
        f"run_search({options.kind!r}, {options.rounds}, {options.pairs}, {options.first_seed})"
    )
    with TemporaryDirectory() as directory:
        write_instrumented_package(Path(directory))
        environment = os.environ | {"PYTHONPATH": directory}
        command = [sys.executable, "-c", program]
        return subprocess.run(command, cwd=directory, env=environment).returncode


if __name__ == "__main__":
    sys.exit(main())
