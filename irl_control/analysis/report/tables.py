"""Formats the metrics as text and tables, for the terminal and the HTML page."""

from collections.abc import Iterator
from typing import Any

from irl_control.analysis.report.content import Table, format_number
from irl_control.analysis.summary import Analysis
from irl_control.analysis.vehicles.registry import get_vehicle_analysis

# By key of the summary: its table's title, and the heading of each metric.
METRIC_HEADINGS = {
    "tracking": (
        "Tracking",
        {
            "rms_error": "RMS error",
            "mean_error": "mean error",
            "max_error": "largest error",
            "final_error": "final error",
        },
    ),
    "steps": (
        "Steps",
        {
            "count": "steps",
            "rise_s": "rise (s)",
            "overshoot_percent": "overshoot (%)",
            "settling_s": "settling (s)",
        },
    ),
    "actuators": (
        "Actuators",
        {
            "rms": "RMS",
            "peak": "peak",
            "rate_rms": "RMS rate (per s)",
            "saturated_percent": "at the limit (%)",
        },
    ),
    "learning": (
        "Arrays of weights",
        {
            "count": "weights",
            "start_norm": "first norm",
            "end_norm": "last norm",
            "moved_percent": "moved (%)",
            "moved_late_percent": "in the last quarter (%)",
        },
    ),
}
_LOOP_HEADINGS = {
    "rate_hz": "rate (Hz)",
    "jitter_ms": "jitter (ms)",
    "arrival_jitter_ms": "arrival jitter (ms)",
    "longest_interval_ms": "longest gap (ms)",
    "dropped_percent": "dropped (%)",
}


def format_headline(summary: dict[str, Any]) -> str:
    """Return one line with a run's vehicle, controller and duration."""
    spec = get_vehicle_analysis(summary["kind"] or "").spec
    start = f" from {summary['start_s']:.1f} s on" if summary["start_s"] else ""
    has_gaps = f"{summary['recorded_s']:.1f}" != f"{summary['duration_s']:.1f}"
    parts = [
        spec.title if spec else "unknown vehicle",
        summary["controller"] and f"controller {summary['controller']}",
        summary["profile"] and f"profile {summary['profile']}",
        summary["backend"] and f"simulated ({summary['backend']})",
        f"{summary['duration_s']:.1f} s{start}",
        has_gaps and f"{summary['recorded_s']:.1f} s recorded",
        f"{summary['samples']} samples",
        *(f"{name} {value}° RMS" for name, value in _format_rms_angles(summary)),
    ]
    return ", ".join(part for part in parts if part)


def create_metric_tables(analyses: list[Analysis]) -> Iterator[Table]:
    """Yield each section's table: a row for each channel of one run, or a column for each run."""
    summaries = [analysis.summary for analysis in analyses]
    sections = [
        (section, headings, [_label_channels(key, summary[key]) for summary in summaries])
        for key, (section, headings) in METRIC_HEADINGS.items()
    ]
    # Stamps resolve 1e-6 ms, so further digits are floating-point error.
    loops = [
        {key: value and round(value, 6) for key, value in summary["loop"].items()}
        for summary in summaries
    ]
    loop_headings = {
        key: heading
        for key, heading in _LOOP_HEADINGS.items()
        if any(key in loop for loop in loops)
    }
    sections.append(("Timing", loop_headings, [{"loop": loop} if loop else {} for loop in loops]))
    for section, headings, runs in sections:
        labels = list(dict.fromkeys(label for run in runs for label in run))
        if labels and len(runs) == 1:
            rows = [
                [label, *(format_number(runs[0][label].get(key)) for key in headings)]
                for label in labels
            ]
            yield Table(section, ["", *headings.values()], rows)
        elif labels:
            rows = [
                [f"{label}: {text}", *(format_number(run.get(label, {}).get(key)) for run in runs)]
                for label in labels
                for key, text in headings.items()
                if section != "Arrays of weights" or key in ("end_norm", "moved_percent")
            ]
            yield Table(section, ["", *(analysis.label for analysis in analyses)], rows)


def list_key_metrics(summary: dict[str, Any]) -> list[tuple[str, str]]:
    """Return the value and the caption of each metric at the top of the page."""
    metrics = [(f"{value} °", f"{name}, RMS") for name, value in _format_rms_angles(summary)]
    for name, error in summary["tracking"].items():
        value = f"{format_number(error['rms_error'])} {error['unit']}"
        metrics.append((value, f"{name.replace('_', ' ')} error, RMS"))
    if percentages := [each["saturated_percent"] for each in summary["actuators"].values()]:
        metrics.append((f"{format_number(max(percentages))} %", "of the time at a limit"))
    if loop := summary["loop"]:
        caption = f"loop, {format_number(loop['dropped_percent'])} % dropped"
        metrics.append((f"{format_number(loop['rate_hz'])} Hz", caption))
    return metrics


def create_parameter_table(summary: dict[str, Any]) -> Table:
    """Return a run's parameters at its start."""
    rows = [[name, str(value)] for name, value in sorted(summary["parameters"].items())]
    return Table("Parameters at the start", ["", "value"], rows, is_numeric=False)


def format_channel_label(key: str, name: str, metrics: dict[str, Any]) -> str:
    """Return the label of the row for `metrics`, which is `summary[key][name]`."""
    unit = f" ({metrics['unit']})" if key in ("tracking", "actuators") else ""
    return (metrics["title"].lower() if key == "actuators" else name.replace("_", " ")) + unit


def _label_channels(key: str, channels: dict[str, Any]) -> dict[str, Any]:
    """Return the metrics of `summary[key]` by the label of their row."""
    rows = {}
    for name, metrics in channels.items():
        count = {"count": "estimate"} if key == "steps" and not metrics["count"] else {}
        rows[format_channel_label(key, name, metrics)] = metrics | count
    return rows


def _format_rms_angles(summary: dict[str, Any]) -> list[tuple[str, str]]:
    keys = get_vehicle_analysis(summary["kind"] or "").RMS_ANGLE_KEYS
    return [(name, format_number(summary[key])) for name, key in keys.items() if key in summary]
