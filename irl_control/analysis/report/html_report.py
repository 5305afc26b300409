"""Writes the report of one run, or of a comparison."""

from pathlib import Path

from irl_control.analysis.metrics.findings import list_detail_spans
from irl_control.analysis.report import tables
from irl_control.analysis.report.annotations import list_shaded_spans
from irl_control.analysis.report.comparison import RunComparison
from irl_control.analysis.report.content import Section, Table, format_number
from irl_control.analysis.report.html_page import MAX_ROW_COUNT, write_page
from irl_control.analysis.report.learning_tables import list_learning_notices
from irl_control.analysis.report.panels import Panel, get_colour
from irl_control.analysis.report.sections import SECTIONS, create_section_tables
from irl_control.analysis.run import Change
from irl_control.analysis.summary import Analysis


def write_report(
    path: Path,
    title: str,
    analyses: list[Analysis],
    panels: list[Panel],
    introduction: list[str],
    changes: list[Change],
) -> None:
    """Write the page atomically.

    The paragraphs of `introduction` follow the title, and `changes` are marked on the time axes.
    """
    section_tables = create_section_tables(analyses)
    notices = {"Learning": list_learning_notices(analyses)}
    sections = [
        Section(name, description, section_tables[name], notices.get(name, ()))
        for name, description in SECTIONS.items()
    ]
    write_page(
        path,
        title,
        introduction,
        sections,
        panels,
        changes=changes,
        shaded_spans=list_shaded_spans(analyses),
        detail_spans=list_detail_spans(
            finding for analysis in analyses for finding in analysis.findings
        ),
        template_name="report.html",
        analyses=analyses,
        comparison=RunComparison(analyses) if len(analyses) > 1 else None,
        create_parameter_table=tables.create_parameter_table,
        max_row_count=MAX_ROW_COUNT // max(len(analyses), 1),
        create_table=Table,
        get_colour=get_colour,
        format_headline=tables.format_headline,
        list_key_metrics=tables.list_key_metrics,
        format_number=format_number,
    )
