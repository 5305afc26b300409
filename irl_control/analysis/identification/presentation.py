"""An `Identification` as terminal text, as a page and as JSON."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from irl_control.analysis.identification.result import Identification, Prediction
from irl_control.analysis.report.content import (
    Notice,
    Section,
    Table,
    format_number,
    format_table,
    replace_unprintable,
)
from irl_control.analysis.report.html_page import write_page
from irl_control.analysis.report.panels import COLOURS, DARK_GREY, TIME_LABEL, Line, Panel
from irl_control.analysis.run import Run
from irl_control.formats.json_data import replace_non_finite

_VALIDATION_TITLE = "Validation"
_DETAIL_DURATION = 4.0  # s on either side
_DISPLAY_UNITS = {"s": ("ms", 1e3), "rad": ("°", math.degrees(1.0))}


def format_text(run: Run, result: Identification) -> str:
    """Return the tables, the advice and the notes for the terminal."""
    tables = [format_table(table) for table in _create_tables(result) if table.rows]
    lines = [replace_unprintable(notice.text) for notice in _list_notices(run, result)]
    return "\n\n".join([*tables, "\n".join(f"- {line}" for line in lines), ""])[:-1]


def write_report(path: Path, run: Run, result: Identification) -> None:
    """Write the page, with each predicted rate over the measured one."""
    estimates, fits = ([table] if table.rows else [] for table in _create_tables(result))
    description = "The model's prediction on data that was left out of its fit."
    sections = [
        Section("Findings", notices=_list_notices(run, result)),
        Section(
            "Estimates", "A quantity that the recording does not determine is left out.", estimates
        ),
        Section(_VALIDATION_TITLE, description, fits),
    ]
    panels = [panel for prediction in result.predictions for panel in _create_panels(prediction)]
    write_page(path, f"Identification of {run.name}", [], sections, panels)


def create_summary(run: Run, result: Identification) -> dict[str, Any]:
    """Return what --json prints, without the paths. A value that is not determined is null."""
    estimates = {
        estimate.name: {
            "value": estimate.value,
            "standard_deviation": estimate.standard_deviation,
            "interval": estimate.interval,
            "unit": estimate.unit,
        }
        for estimate in result.estimates
    }
    summary = {"kind": run.kind, "fit": [prediction.r_squared for prediction in result.predictions]}
    texts = {"advice": result.advice, "notes": result.notes + run.notes, "problems": run.problems}
    return replace_non_finite(summary | result.summary | {"estimates": estimates} | texts)


def _create_panels(prediction: Prediction) -> Iterator[Panel]:
    """Yield the few seconds around the signal's largest excursion, and then the whole run."""
    channel, time, measured, predicted = prediction
    peak_time = time[np.nan_to_num(np.abs(measured - np.nanmedian(measured))).argmax()]
    for title, x_label, rows in (
        ("largest manoeuvre", "Time in the run (s)", np.abs(time - peak_time) < _DETAIL_DURATION),
        ("whole run", TIME_LABEL, slice(None)),
    ):
        lines = [
            Line("measured", time[rows], channel.scale * measured[rows], DARK_GREY),
            Line("predicted", time[rows], channel.scale * predicted[rows], COLOURS[1]),
        ]
        yield Panel(_VALIDATION_TITLE, f"{channel.title}, {title}", channel.unit, lines, x_label)


def _create_tables(result: Identification) -> tuple[Table, Table]:
    rows = []
    for estimate in result.estimates:
        unit, scale = _DISPLAY_UNITS.get(estimate.unit, (estimate.unit, 1.0))
        low, high = (format_number(float(scale * bound)) for bound in estimate.interval)
        label = f"{estimate.title} ({unit})" if unit else estimate.title
        rows.append([label, format_number(float(scale * estimate.value)), f"{low} to {high}"])
    fits = [[each.channel.title, f"{each.r_squared:.2f}"] for each in result.predictions]
    return (
        Table("Estimates", ["", "Value", "95 % interval"], rows),
        Table("Prediction of data left out", ["", "R²"], fits),
    )


def _list_notices(run: Run, result: Identification) -> list[Notice]:
    warnings = [Notice(text, level="warning") for text in result.advice + run.problems]
    return warnings + [Notice(text) for text in result.notes + run.notes]
