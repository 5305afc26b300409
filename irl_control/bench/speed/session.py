"""One call of `irl-control bench speed`. It imports only the parts that are selected."""

import os
import sys
from collections.abc import Collection
from pkgutil import resolve_name
from typing import Any

from irl_control.bench.speed.result import TABLE_HEADINGS, SpeedResult
from irl_control.errors import MissingDependencyError
from irl_control.launching.names import LOOPBACK_ENVIRONMENT

# By the name that `--only` takes. Each function takes `is_quick`, and yields `SpeedResult`s.
PART_PATHS = {
    "latency": "graph:measure_latency",
    "serialization": "serialization:measure_codec_speed",
    "periods": "graph:measure_missed_periods",
    "aircraft": "library:measure_aircraft_speed",
    "gazebo": "commands:measure_gazebo_speed",
    "start": "graph:measure_startup_time",
    "commands": "commands:measure_command_times",
    "sizes": "library:measure_learner_scaling",
    "analysis": "commands:measure_analyze_command",
    "identify": "identification:measure_identify_speed",
}


def run_speed_benchmark(part_names: Collection[str], is_quick: bool) -> dict[str, Any]:
    """Print the table, and return what `--json` prints. Skips a part that lacks a dependency."""
    from tabulate import tabulate

    os.environ.update(LOOPBACK_ENVIRONMENT)
    results: list[SpeedResult] = []
    skip_reasons = {}
    for number, part_name in enumerate(part_names, 1):
        print(f"[{number}/{len(part_names)}] {part_name}", file=sys.stderr)
        try:
            measure_part = resolve_name(f"irl_control.bench.speed.{PART_PATHS[part_name]}")
            for result in measure_part(is_quick):
                results.append(result)
        except MissingDependencyError as error:
            skip_reasons[part_name] = str(error)
    rows = [result.format_cells() for result in results]
    print(tabulate(rows, TABLE_HEADINGS, "github", disable_numparse=True))
    for part_name, reason in skip_reasons.items():
        print(f"Skipped {part_name}: {reason}")
    return {"rows": [result.create_json_entry() for result in results], "skipped": skip_reasons}
