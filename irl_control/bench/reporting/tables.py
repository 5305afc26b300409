"""Formats results as Markdown tables, which are also legible in a terminal."""

import math
from collections.abc import Mapping

from tabulate import tabulate

from irl_control.bench.reporting.results import Entries
from irl_control.bench.targets import OVERALL_KEY


def format_metric_table(entries: Entries, labels: Mapping[str, str]) -> str:
    """Return a row per entry. A key that is not in `labels` is capitalised as its heading."""
    headings = {"contender": "Controller", **labels}

    def get_heading(key: str) -> str:
        return headings.get(key, key.capitalize().replace("_", " "))

    return _format_table([{get_heading(key): entry[key] for key in entry} for entry in entries])


def format_target_table(entries: Entries) -> str:
    """Return a row per entry of `evaluate_targets`, with a column per vehicle."""
    names = dict.fromkeys(name for entry in entries for name in entry["values"])
    columns = sorted(names, key=lambda name: name == OVERALL_KEY)
    return _format_table(
        [
            {
                "Target": entry["name"],
                "Limit": f"{'≥' if entry['at_least'] else '≤'} {entry['limit']:g}"
                + (" each" if entry["each_vehicle"] else " overall"),
                **{name: entry["values"].get(name, "") for name in columns},
                "Met": "yes" if entry["met"] else "NO",
            }
            for entry in entries
        ]
    )


def format_ranking_table(entries: Entries, labels: Mapping[str, str]) -> str:
    """Return a row per entry of `rank_controllers`. `labels` names the metrics."""
    return _format_table(
        [
            {
                "Suite": entry["suite"],
                "Metric": labels[entry["figure"]],
                "Gazebo": _format_ranking(entry["gazebo"]),
                "Built-in": _format_ranking(entry["builtin"]),
                "Same ranking": "yes" if entry["same"] else "NO",
            }
            for entry in entries
        ]
    )


def _format_ranking(ranking: Entries) -> str:
    return ", ".join(
        f"{entry['contender']} {_format_cell(entry['average'])}"
        + (f" ({entry['lost']} lost)" if entry["lost"] else "")
        for entry in ranking
    )


def _format_table(rows: Entries) -> str:
    if not rows:
        return ""
    cells = [{heading: _format_cell(value) for heading, value in row.items()} for row in rows]
    return tabulate(cells, headers="keys", tablefmt="github", disable_numparse=True)


def _format_cell(value: object) -> str:
    if not isinstance(value, float):
        return str(value)
    if math.isnan(value):
        return "-"
    return f"{value:.0f}" if abs(value) >= 999.5 else f"{value:.3g}"  # avoids "1e+03"
