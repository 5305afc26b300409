"""`Finding`: a problem in a run, with its text, advice and times."""

from collections.abc import Iterable
from typing import NamedTuple

from irl_control.analysis.run import Change, Span

# A change is a finding's cause if it comes this long before its start, or this long after it,
# since a spectral window blurs the start.
MAX_CAUSE_LEAD, MAX_CAUSE_LAG = 5.0, 0.3  # s
VIEW_MARGIN, MAX_VIEW_DURATION = 2.0, 8.0  # s
CHANGE_VIEW = (-10.0, 30.0)  # s around a change of the vehicle, in which the estimates converge
MAX_DETAIL_SPANS = 3
_SLOW_KINDS = ("weight_drift", "vehicle_change")  # their plots need no full resolution


class Finding(NamedTuple):
    """One entry of a report's "Findings"."""

    kind: str
    text: str
    advice: str
    spans: list[Span]
    is_severe: bool = False
    frequency: float | None = None  # Hz
    plot_title: str = ""  # a prefix of the title of the plot that shows it

    @property
    def view_span(self) -> Span | None:
        """The times to zoom to: the beginning of the longest span, with a margin."""
        if not self.spans:
            return None
        start, end = max(self.spans, key=lambda span: span[1] - span[0])
        if self.kind == "weight_drift":  # its span is the second half of the growth
            return 2 * start - end, end
        if self.kind == "vehicle_change":
            return start + CHANGE_VIEW[0], start + CHANGE_VIEW[1]
        return start - VIEW_MARGIN, min(end, start + MAX_VIEW_DURATION) + VIEW_MARGIN


def format_spans(spans: list[Span]) -> str:
    """Return a phrase such as "from 1.0 to 3.5 s"."""
    start, end = spans[0]
    if len(spans) > 1:
        total = sum(end - start for start, end in spans)
        return f"{len(spans)} times from {start:.1f} s on, for {total:.2f} s in all"
    if end - start < 1.0:
        duration = f", for {1e3 * (end - start):.0f} ms" if end - start >= 1e-3 else ""
        return f"at {start:.1f} s{duration}"
    return f"from {start:.1f} to {end:.1f} s"


def add_cause(finding: Finding, changes: list[Change]) -> Finding:
    """Append the change, if any, that directly preceded a finding about the vehicle's motion."""
    if finding.spans and finding.kind in ("oscillation", "saturation", "fall", "command_error"):
        start = finding.spans[0][0]
        for change in reversed(changes):
            if -MAX_CAUSE_LAG <= start - change.time <= MAX_CAUSE_LEAD:
                cause = f"Just before, at {change.time:.1f} s: {change.text}."
                return finding._replace(text=f"{finding.text} {cause}")
    return finding


def list_detail_spans(findings: Iterable[Finding]) -> list[Span]:
    """Return the times that the plots of a long run keep at full resolution."""
    spans = [finding.view_span for finding in findings if finding.kind not in _SLOW_KINDS]
    return [span for span in spans if span][:MAX_DETAIL_SPANS]
