"""Sections, tables and notices as data, which a page or the terminal shows."""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

from tabulate import tabulate

MISSING_VALUE = "-"


class Table(NamedTuple):
    """Formatted cells. The first column labels the rows."""

    title: str
    headings: list[str]
    rows: list[list[str]]
    is_numeric: bool = True  # all columns but the first are aligned to the right


class Notice(NamedTuple):
    """A text in a box, whose colour is that of its `level`."""

    text: str
    detail: str = ""
    level: Literal["note", "good", "warning", "severe"] = "note"


class Section(NamedTuple):
    """One part of a page. The panels whose `section` is `title` follow its tables."""

    title: str
    description: str = ""
    tables: Sequence[Table] = ()
    notices: Sequence[Notice] = ()


def format_number(value: Any) -> str:
    """Return a float with three significant digits, or without decimals from 1e3 to 1e6."""
    if isinstance(value, float):
        return f"{value:.0f}" if 1e3 <= abs(value) + 0.5 < 1e6 else f"{value + 0.0:.3g}"
    return MISSING_VALUE if value is None else str(value)


def format_table(table: Table) -> str:
    """Return the table for the terminal, with its title as the first heading."""
    headings, *rows = (
        list(map(replace_unprintable, row))
        for row in ([table.title, *table.headings[1:]], *table.rows)
    )
    alignments = ("left", *["right" if table.is_numeric else "left"] * (len(headings) - 1))
    return tabulate(rows, headings, colalign=alignments, disable_numparse=True)


def replace_unprintable(text: str) -> str:
    """Return `text` with "?" for control characters, so that a bag cannot send escape sequences."""
    return "".join(character if character.isprintable() else "?" for character in text)
