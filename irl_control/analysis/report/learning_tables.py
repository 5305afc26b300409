"""The tables of what was learned, by name and with units, before and after each change."""

from collections.abc import Iterator
from typing import Any

from irl_control.analysis.report.content import Notice, Table, format_number
from irl_control.analysis.summary import Analysis

MAX_TABULATED_CHANGES = 4  # --json has all


def create_learning_tables(analyses: list[Analysis]) -> Iterator[Table]:
    """Yield one run's values over time, or each run's last values and then those over time."""
    learners = [analysis for analysis in analyses if _has_learned(analysis.summary)]
    if len(analyses) == 1:
        yield from (_create_history_table("Learned values", each.summary) for each in learners)
        return
    runs = [_label_values(analysis.summary) for analysis in learners]
    rows = [
        [label, *(format_number(run.get(label, {}).get("end")) for run in runs)]
        for label in dict.fromkeys(label for run in runs for label in run)
    ]
    if rows:
        yield Table("Learned values at the end", ["", *(each.label for each in learners)], rows)
    for analysis in learners:
        if analysis.summary["vehicle_changes"]:
            yield _create_history_table(f"Learned values of {analysis.label}", analysis.summary)


def list_learning_notices(analyses: list[Analysis]) -> list[Notice]:
    """Return a note for each run whose weights never moved."""
    return [
        Notice(
            f"{f'{analysis.label}: ' * (len(analyses) > 1)}Nothing was learned: the weights keep "
            "their initial values, as under a baseline law or without learning.enabled."
        )
        for analysis in analyses
        if analysis.summary["learned"] and not _has_learned(analysis.summary)
    ]


def _has_learned(summary: dict[str, Any]) -> bool:
    return not all(value["is_constant"] for value in summary["learned"].values())


def _label_values(summary: dict[str, Any]) -> dict[str, Any]:
    return {
        f"{name.replace('_', ' ')} ({value['unit']})": value
        for name, value in summary["learned"].items()
    }


def _create_history_table(title: str, summary: dict[str, Any]) -> Table:
    columns = {
        f"{side} {change['time_s']:.1f} s": change[side]
        for change in summary["vehicle_changes"][:MAX_TABULATED_CHANGES]
        for side in ("before", "after")
    }
    rows = []
    for name, (label, value) in zip(summary["learned"], _label_values(summary).items()):
        values = (value["start"], *(column.get(name) for column in columns.values()), value["end"])
        rows.append([label, *map(format_number, values)])
    return Table(title, ["", "start", *columns, "end"], rows)
