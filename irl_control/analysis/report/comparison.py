"""The head of a comparison: what differs, whether the test is fair, and the main ratios."""

from collections.abc import Iterator
from typing import Any

from irl_control.analysis.metrics.differences import create_labels, list_differences
from irl_control.analysis.report.content import MISSING_VALUE, Notice, Table, format_number
from irl_control.analysis.report.tables import METRIC_HEADINGS, format_channel_label
from irl_control.analysis.summary import Analysis

MAX_CITED_NAMES = 5
_RATIO_METRICS = {  # by key of the summary; less is better in each
    "tracking": ("rms_error", "max_error"),
    "steps": ("rise_s", "settling_s"),
    "actuators": ("rate_rms",),
}
_CATEGORY_TEXTS = {"test": "the test", "controller": "the controller", "outcome": "a fall"}


class RunComparison:
    """Compares two or more runs. Each ratio is to the first run."""

    def __init__(self, analyses: list[Analysis]) -> None:
        self._analyses = analyses
        self.differences = list_differences([analysis.summary for analysis in analyses])

    def assign_labels(self) -> None:
        """Label each run by what differs, in its summary."""
        labels = create_labels([analysis.name for analysis in self._analyses], self.differences)
        for analysis, label in zip(self._analyses, labels):
            analysis.summary["label"] = label

    @property
    def is_fair(self) -> bool:
        """Whether all runs are known to have had the same vehicle, task and disturbances."""
        return self._is_reproducible and not self._list_names("test")

    @property
    def verdict(self) -> Notice:
        """Whether the runs are a fair test, and why."""
        settings, conditions = self._format_names("controller"), self._format_names("test")
        outcome = " A fall ended a run early, so its figures cover less time."
        outcome = outcome if self._list_names("outcome") else ""
        if conditions:
            text = f"Not a fair test: the runs differ in {conditions}."
            detail = (
                "The ratios mix the effect of those with that of the controller's settings."
                if settings
                else "The ratios show the effect of those, and not of a controller's settings."
            )
            return Notice(text, detail + outcome, "warning")
        if not self._is_reproducible:
            text = "Not known to be a fair test: not every run is a simulation of a scenario alone."
            detail = "The setpoints, the disturbances and the vehicle may differ in any way."
            return Notice(text, detail + outcome, "warning")
        text = f"only the controller differs, in {settings}" if settings else "no setting differs"
        detail = "The vehicle, the scenario and the seed are the same."
        return Notice(f"A fair test: {text}.", detail + outcome, "good")

    def create_difference_table(self, is_detail: bool = False) -> Table:
        """Return the differences, or those that are details of the others."""
        rows = [
            [each.name, *map(_format_value, each.values), _CATEGORY_TEXTS[each.category]]
            for each in self.differences
            if each.is_detail == is_detail
        ]
        headings = ["", *(analysis.name for analysis in self._analyses), "part of"]
        return Table("Differences", headings, rows, is_numeric=False)

    def create_ratio_table(self) -> Table:
        """Return the main metrics of each run, each followed by its ratio."""
        first, *others = self._analyses
        headings = ["", first.label, *(text for each in others for text in (each.label, "ratio"))]
        rows = []
        for _, label, values in self._iterate_metrics():
            pairs = list(zip(values, _compute_ratios(values)))[1:]
            rows.append([label, *map(format_number, (values[0], *sum(pairs, ())))])
        return Table("Summary", headings, rows)

    def serialize(self) -> dict[str, Any]:
        """Return the keys that --json prints before the runs."""
        return {
            "differences": [each._asdict() for each in self.differences],
            "is_fair_test": self.is_fair,
            "verdict": f"{self.verdict.text} {self.verdict.detail}",
            "ratios": {
                path: _compute_ratios(values) for path, _, values in self._iterate_metrics()
            },
        }

    @property
    def _is_reproducible(self) -> bool:
        summaries = (analysis.summary for analysis in self._analyses)
        return all(each["simulation"] and each["takeover_s"] is None for each in summaries)

    def _list_names(self, category: str) -> list[str]:
        matches = [each for each in self.differences if each.category == category]
        return [each.name for each in [each for each in matches if not each.is_detail] or matches]

    def _format_names(self, category: str) -> str:
        names = self._list_names(category)
        if len(names) > MAX_CITED_NAMES + 1:
            names[MAX_CITED_NAMES:] = [f"{len(names) - MAX_CITED_NAMES} more"]
        return " and ".join(filter(None, (", ".join(names[:-1]), *names[-1:])))

    def _iterate_metrics(self) -> Iterator[tuple[str, str, list[float | None]]]:
        """Yield each metric's path in a summary, its label, and its value in each run."""
        for key, metric_keys in _RATIO_METRICS.items():
            runs = [analysis.summary[key] for analysis in self._analyses]
            for name, metrics in runs[0].items():
                label = format_channel_label(key, name, metrics)
                for metric_key in metric_keys:
                    values = [
                        run[name][metric_key]
                        if run.get(name, {}).get("unit") == metrics["unit"]
                        else None
                        for run in runs
                    ]
                    if sum(value is not None for value in values) > 1:
                        heading = METRIC_HEADINGS[key][1][metric_key]
                        yield f"{key}.{name}.{metric_key}", f"{label}, {heading}", values


def _compute_ratios(values: list[float | None]) -> list[float | None]:
    return [value / values[0] if values[0] and value is not None else None for value in values]


def _format_value(value: Any) -> str:
    return MISSING_VALUE if value is None else str(value) or '""'
