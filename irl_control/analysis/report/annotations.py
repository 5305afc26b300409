"""What the time axes mark and shade: the changes, and the spans of the findings."""

from collections.abc import Sequence

from irl_control.analysis.run import Change, Span
from irl_control.analysis.summary import Analysis

MAX_MARK_COUNT = 60  # on a time axis; more would hide the lines
MAX_LABEL_LENGTH = 44  # characters beside a mark


def merge_changes(analyses: list[Analysis]) -> list[Change]:
    """Return the changes of all runs. One that not all of them have is prefixed with its run."""
    common_changes = set.intersection(*(set(analysis.changes) for analysis in analyses))
    return sorted(common_changes) + [
        change._replace(text=f"{analysis.label}: {change.text}")
        for analysis in analyses
        for change in analysis.changes
        if change not in common_changes
    ]


def list_marks(changes: Sequence[Change]) -> list[Change]:
    """Return one mark for each time with changes. The controller's take priority if too many."""
    changes_by_time: dict[float, list[Change]] = {}
    for change in changes:
        changes_by_time.setdefault(round(change.time, 2), []).append(change)
    marks = [
        min(group, key=_is_from_scenario)._replace(text="\n".join(each.text for each in group))
        for group in changes_by_time.values()
    ]
    return sorted(sorted(marks, key=_is_from_scenario)[:MAX_MARK_COUNT])


def format_mark_label(mark: Change) -> str:
    """Return the mark's text as one line, truncated to fit beside it."""
    text = mark.text.replace("\n", "; ")
    return text if len(text) <= MAX_LABEL_LENGTH else text[:MAX_LABEL_LENGTH] + "…"


def list_shaded_spans(analyses: list[Analysis]) -> list[Span]:
    """Return the union of the findings' spans, longest first. A comparison of runs has none."""
    spans: list[Span] = []
    findings = analyses[0].findings if len(analyses) == 1 else []
    for start, end in sorted(span for finding in findings for span in finding.spans):
        if spans and start <= spans[-1][1]:
            spans[-1] = (spans[-1][0], max(end, spans[-1][1]))
        else:
            spans.append((start, end))
    return sorted(spans, key=lambda span: span[0] - span[1])[:MAX_MARK_COUNT]


def _is_from_scenario(change: Change) -> bool:
    return change.kind == "scenario"
