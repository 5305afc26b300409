"""Draws the report's plots as PNG or PDF files, one for each section."""

from collections.abc import Iterable, Mapping
from itertools import groupby
from pathlib import Path

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from irl_control.analysis.report.annotations import format_mark_label
from irl_control.analysis.report.panels import COLOURS, GREY, TIME_LABEL, Panel
from irl_control.analysis.run import Change, Span
from irl_control.formats.output_files import OutputFiles

WIDTH, TIME_PANEL_HEIGHT, OTHER_PANEL_HEIGHT = 10.0, 1.9, 3.2  # inches
DPI = 130
MAX_LABELLED_MARKS = 8
STYLE = {
    "font.size": 9,
    "text.parse_math": False,  # names from a bag are not parsed as TeX
    "axes.titlelocation": "left",
    "axes.titlesize": 10,
    "axes.titleweight": "bold",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": GREY,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "grid.color": "#e6e9ed",
    "legend.frameon": False,
}
LINE_STYLES = {
    "solid": {"linewidth": 1.0},
    "dash": {"linewidth": 0.9, "linestyle": (0, (4, 2.5))},
    "faint": {"linewidth": 0.7, "alpha": 0.6},
    "bar": {"linewidth": 8, "solid_capstyle": "butt", "marker": "|", "markersize": 8},
}


@matplotlib.rc_context(STYLE)  # type: ignore[arg-type]
def export_figures(
    paths: Mapping[str, Path],
    output_files: OutputFiles,
    panels: list[Panel],
    marks: list[Change],
    shaded_spans: list[Span],
) -> list[Path]:
    """Write one figure for each section of `panels` to `paths[section]`, and return the paths."""
    written_paths = []
    for section, section_panels in groupby(panels, lambda panel: panel.section):
        figure = _create_figure(_arrange_panels(section_panels), marks, shaded_spans)
        with output_files.write(paths[section]) as temporary_path:
            figure.savefig(temporary_path, dpi=DPI)
        written_paths.append(paths[section])
    return written_paths


def _arrange_panels(panels: Iterable[Panel]) -> list[list[Panel]]:
    """Return the figure's rows: one panel with a time axis, or up to two without."""
    rows: list[list[Panel]] = []
    for panel in panels:
        if rows and len(rows[-1]) == 1 and not (panel.has_time_axis or rows[-1][0].has_time_axis):
            rows[-1].append(panel)
        else:
            rows.append([panel])
    return rows


def _create_figure(
    rows: list[list[Panel]], marks: list[Change], shaded_spans: list[Span]
) -> Figure:
    heights = [TIME_PANEL_HEIGHT if row[0].has_time_axis else OTHER_PANEL_HEIGHT for row in rows]
    figure = Figure((WIDTH, sum(heights)), layout="constrained")
    grid = figure.add_gridspec(len(rows), 2, height_ratios=heights)
    time_axes: list[Axes] = []
    for row_index, row in enumerate(rows):
        for column, panel in enumerate(row):
            axes = figure.add_subplot(grid[row_index, column if len(row) > 1 else slice(None)])
            _draw_panel(axes, panel, is_full_width=len(row) == 1)
            if panel.has_time_axis:
                _draw_annotations(axes, marks, shaded_spans, has_labels=not time_axes)
                time_axes.append(axes)
    for axes in time_axes:
        start = min(other.dataLim.x0 for other in time_axes)
        end = max(other.dataLim.x1 for other in time_axes)
        axes.set_xlim((start, end) if start < end else (0.0, 1.0))
        axes.set_xlabel(TIME_LABEL if axes is time_axes[-1] else "")
    return figure


def _draw_panel(axes: Axes, panel: Panel, is_full_width: bool) -> None:
    axes.set(title=panel.title, xlabel=panel.x_label, ylabel=panel.y_label)
    handles = [
        axes.plot(line.x, line.y, color=line.colour, **LINE_STYLES[line.style])[0]  # type: ignore[arg-type]
        for line in panel.lines
    ]
    if panel.has_equal_scales:
        axes.set_aspect("equal", "datalim")
    if panel.is_log_log:
        axes.set(xscale="log", yscale="log")
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_formatter("{x:g}")
            axis.set_minor_formatter("")
    legend = [(handle, line.label) for handle, line in zip(handles, panel.lines) if line.has_legend]
    if panel.y_ticks:
        axes.set_yticks(range(len(panel.y_ticks)), panel.y_ticks)
        axes.set_ylim(-0.7, len(panel.y_ticks) - 0.3)
    elif legend and panel.has_legend and is_full_width:
        axes.legend(
            *zip(*legend), loc="lower right", bbox_to_anchor=(1, 0.97), ncols=4, borderpad=0
        )
    elif legend and panel.has_legend:
        axes.legend(*zip(*legend), loc="upper center", bbox_to_anchor=(0.5, -0.2), ncols=3)
    if image := panel.image:
        colour_map = "RdBu_r" if image.is_signed else "viridis"
        mesh = axes.pcolormesh(image.x, image.y, image.z, cmap=colour_map, rasterized=True)
        if image.is_signed:
            peak = float(np.abs(image.z).max()) or 1.0
            mesh.set_clim(-peak, peak)
        axes.figure.colorbar(mesh, cax=axes.inset_axes((1.01, 0, 0.012, 1)), label=image.label)


def _draw_annotations(
    axes: Axes, marks: list[Change], shaded_spans: list[Span], has_labels: bool
) -> None:
    for start, end in shaded_spans:
        axes.axvspan(start, end, color="#fff3d6", linewidth=0, zorder=0)
    for index, mark in enumerate(marks):
        colour = "#5f6b78" if mark.kind == "scenario" else COLOURS[6]
        axes.axvline(mark.time, color=colour, linewidth=0.9, linestyle=":")
        if has_labels and len(marks) <= MAX_LABELLED_MARKS:
            axes.annotate(
                format_mark_label(mark), (mark.time, 1), (2, -1 - 9 * (index % 3)),
                ("data", "axes fraction"), "offset points",
                va="top", fontsize=7, color=colour, in_layout=False,
                bbox={"facecolor": "white", "alpha": 0.8, "linewidth": 0, "pad": 1},
            )  # fmt: skip
