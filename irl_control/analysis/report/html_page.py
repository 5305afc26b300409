"""Writes a page of tables and plots: one HTML file that holds its own scripts and data."""

import base64
import html
from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path
from typing import Any

import jinja2
import numpy as np

from irl_control.analysis.report.annotations import format_mark_label, list_marks
from irl_control.analysis.report.content import Section
from irl_control.analysis.report.panels import Panel, limit_point_count
from irl_control.analysis.run import Change, Span
from irl_control.formats.output_files import replace_atomically

MAX_BYTES = 9_000_000  # of scripts and data, so that the page stays under 10 MB
BYTES_PER_POINT = 11  # two float32 values in base64
MAX_CELL_COUNT = 250_000  # of all images; a cell takes half the bytes of a point
MAX_ROW_COUNT = 300  # of a list or table
MAX_TEXT_LENGTH = 300  # characters of one cell or label


def write_page(
    path: Path,
    title: str,
    introduction: Sequence[str],
    sections: Sequence[Section],
    panels: list[Panel],
    *,
    changes: Sequence[Change] = (),
    shaded_spans: Sequence[Span] = (),
    detail_spans: Sequence[Span] = (),
    template_name: str = "page.html",
    **template_values: Any,
) -> None:
    """Write the page atomically, without the sections that are empty. All text is escaped.

    The paragraphs of `introduction` follow the title. The time axes mark `changes`, shade
    `shaded_spans`, and keep more points in `detail_spans`. `template_name` may name a template
    that extends page.html, and `template_values` are its further variables.
    """
    cell_count = min(sum(panel.image.z.size for panel in panels if panel.image), MAX_CELL_COUNT)
    plotly_script = (files("plotly") / "package_data" / "plotly.min.js").read_text("utf-8")
    point_count = (MAX_BYTES - len(plotly_script)) // BYTES_PER_POINT - cell_count // 2
    panels = limit_point_count(panels, point_count, MAX_CELL_COUNT, detail_spans)
    plotted_titles = {panel.section for panel in panels}
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__ or "", "page"),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals |= {"max_row_count": MAX_ROW_COUNT, "max_text_length": MAX_TEXT_LENGTH}
    page = environment.get_template(template_name).render(
        title=title,
        introduction=introduction,
        sections=[
            section
            for section in sections
            if section.tables or section.notices or section.title in plotted_titles
        ],
        panels=panels,
        plotly_script=plotly_script,
        data={
            "panels": [_serialize_panel(panel) for panel in panels],
            "marks": [_serialize_mark(mark) for mark in list_marks(changes)],
            "shadedSpans": shaded_spans,
        },
        **template_values,
    )
    with replace_atomically(path) as temporary_path:
        temporary_path.write_text(page, "utf-8", errors="replace")


def _serialize_mark(mark: Change) -> dict[str, Any]:
    return {
        "time": mark.time,
        "kind": mark.kind,
        "text": _escape_label(mark.text),
        "label": _escape_label(format_mark_label(mark)),
    }


def _serialize_panel(panel: Panel) -> dict[str, Any]:
    image = panel.image
    return {
        "title": _escape_label(panel.title),
        "hasTimeAxis": panel.has_time_axis,
        "xLabel": _escape_label(panel.x_label),
        "yLabel": _escape_label(panel.y_label),
        "hasLegend": panel.has_legend,
        "isLogLog": panel.is_log_log,
        "hasEqualScales": panel.has_equal_scales,
        "yTicks": panel.y_ticks,
        "lines": [
            {
                "label": _escape_label(line.label),
                "x": _encode_array(line.x),
                "y": _encode_array(line.y),
                "colour": line.colour,
                "style": line.style,
                "hasLegend": line.has_legend,
            }
            for line in panel.lines
        ],
        "image": image
        and {"label": image.label, "isSigned": image.is_signed, "rowCount": len(image.z)}
        | {axis: _encode_array(getattr(image, axis)) for axis in "xyz"},
    }


def _escape_label(text: str) -> str:
    """Plotly interprets HTML tags, including links, in its labels."""
    return html.escape(text[:MAX_TEXT_LENGTH], quote=False)


@np.errstate(over="ignore")
def _encode_array(values: np.ndarray) -> str:
    return base64.b64encode(values.astype("<f4").tobytes()).decode()
