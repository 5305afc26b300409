"""The report for the terminal."""

from collections.abc import Iterator

from irl_control.analysis.report.comparison import RunComparison
from irl_control.analysis.report.content import format_table, replace_unprintable
from irl_control.analysis.report.learning_tables import list_learning_notices
from irl_control.analysis.report.sections import create_section_tables
from irl_control.analysis.report.tables import format_headline
from irl_control.analysis.summary import Analysis

MAX_DIFFERENCE_ROWS = 40
MAX_VALUE_WIDTH = 60  # characters


def format_text_report(analyses: list[Analysis]) -> str:
    """Return the head of a comparison, and the findings, notes and tables."""
    lines = list(_format_comparison(RunComparison(analyses))) if len(analyses) > 1 else []
    for analysis in analyses:
        label = f" ({analysis.label})" if analysis.name not in analysis.label.split(" (") else ""
        lines += [f"{analysis.name}{label}: {format_headline(analysis.summary)}"]
        lines += [f"  ! {finding.text}" for finding in analysis.findings]
        lines += [] if analysis.findings else ["  No problems found."]
        notes = [*analysis.summary["notes"], *(x.text for x in list_learning_notices([analysis]))]
        lines += [*(f"  Note: {note}" for note in notes), ""]
    for tables in create_section_tables(analyses).values():
        for table in tables:
            lines += [*format_table(table).split("\n"), ""]
    return "\n".join(map(replace_unprintable, lines))


def _format_comparison(comparison: RunComparison) -> Iterator[str]:
    table = comparison.create_difference_table()
    rows = [
        [cell[:MAX_VALUE_WIDTH] + "…" * (len(cell) > MAX_VALUE_WIDTH) for cell in row]
        for row in table.rows[:MAX_DIFFERENCE_ROWS]
    ]
    if rows:
        yield from format_table(table._replace(rows=rows)).split("\n")
        if omitted_count := len(comparison.differences) - len(rows):
            yield f"And {omitted_count} more details, which the report and --json list."
        yield ""
    yield from (comparison.verdict.text, comparison.verdict.detail, "")
    if (ratios := comparison.create_ratio_table()).rows:
        yield from (*format_table(ratios).split("\n"), "")
