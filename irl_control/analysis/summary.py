"""Reduces a run to its findings, metrics and plots."""

import math
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np

from irl_control.analysis.metrics import anomalies, data_quality, incidents, performance
from irl_control.analysis.metrics.command_error import detect_command_errors, detect_odometry_error
from irl_control.analysis.metrics.findings import Finding, add_cause, list_detail_spans
from irl_control.analysis.metrics.learned_values import (
    collect_learned_values,
    summarize_learned_values,
)
from irl_control.analysis.metrics.loop_timing import compute_loop_metrics
from irl_control.analysis.metrics.spectra import SpectrumAnalyzer
from irl_control.analysis.metrics.vehicle_changes import (
    create_change_findings,
    list_vehicle_changes,
)
from irl_control.analysis.report import learning_plots, plots
from irl_control.analysis.report.panels import Panel, list_gaps
from irl_control.analysis.run import Change, Run
from irl_control.arithmetic import compute_rms
from irl_control.formats.json_data import replace_non_finite


@dataclass
class Analysis:
    """The result for one run. It is small enough to keep for many long runs at once."""

    summary: dict[str, Any]  # JSON types only
    findings: list[Finding]
    changes: list[Change]
    panels: list[Panel]

    @property
    def name(self) -> str:
        """The name of the run."""
        return self.summary["name"]

    @property
    def label(self) -> str:
        """What distinguishes the run in a comparison, or else its name."""
        return self.summary.get("label", self.name)


@np.errstate(all="ignore")  # a faulty sensor can put any number in a bag
def analyze_run(run: Run) -> Analysis:
    """Return the findings, the metrics and the decimated plots of `run`."""
    analyzer = SpectrumAnalyzer(run)
    responses = performance.compute_step_responses(run, analyzer)
    learned = collect_learned_values(run)
    vehicle_changes = list_vehicle_changes(run, learned)
    detections = chain(
        incidents.detect_fall(run),
        detect_command_errors(run),
        detect_odometry_error(run),
        create_change_findings(run, vehicle_changes),
        anomalies.detect_oscillation(run, analyzer),
        anomalies.detect_saturation(run),
        anomalies.detect_weight_drift(run),
        incidents.detect_failsafes(run),
        incidents.detect_alerts(run),
        data_quality.detect_timing_faults(run),
        data_quality.detect_invalid_data(run),
        data_quality.detect_recording_faults(run),
    )
    findings = [add_cause(finding, run.changes) for finding in detections]
    # Generators, so that only one panel at a time is in memory at full resolution.
    full_panels = chain(
        plots.create_tracking_panels(run),
        run.vehicle.create_sensor_panels(run),
        plots.create_path_panels(run),
        plots.create_step_panels(responses),
        plots.create_actuator_panels(run),
        plots.create_spectrum_panels(run, analyzer),
        learning_plots.create_learning_panels(run, learned),
        run.vehicle.create_learning_panels(run),
        plots.create_timing_panels(run),
        learning_plots.create_internal_panels(run, learned),
    )
    gaps, detail_spans = list_gaps(run), list_detail_spans(findings)
    panels = [
        panel.split_at_gaps(gaps).decimate(detail_spans=detail_spans) for panel in full_panels
    ]
    summary = {
        "name": run.name,
        "bag": str(run.path),
        "kind": run.kind or None,
        "controller": run.parameters.get("controller"),
        "profile": run.parameters.get("profile"),
        "backend": run.simulation.get("backend"),
        "start_s": float(run.time[0]),
        "duration_s": run.duration,
        "recorded_s": float(run.recorded_intervals.sum()),
        "samples": len(run.time),
        "findings": [_serialize_finding(finding) for finding in findings],
        "tracking": performance.compute_tracking_metrics(run),
        "steps": {
            channel.name: performance.compute_step_metrics(channel, response)
            for channel, response in responses.items()
        },
        "actuators": performance.compute_actuator_metrics(run),
        "learned": summarize_learned_values(run, learned),
        "vehicle_changes": [change.serialize() for change in vehicle_changes],
        "learning": performance.compute_learning_metrics(run),
        "loop": compute_loop_metrics(run),
        "changes": [
            {"time_s": change.time, "kind": change.kind, "text": change.text}
            for change in run.changes
        ],
        "parameters": run.parameters,
        "law": run.snapshots[0].get("law") if run.snapshots else None,
        "simulation": run.simulation,
        "takeover_s": run.takeover_time if run.simulation else None,
        "topics": run.topics,
        "notes": run.notes,
    }
    for name, key in run.vehicle.RMS_ANGLE_KEYS.items():
        if run.has_signal(name):
            summary[key] = math.degrees(compute_rms(run.signals[name]))
    return Analysis(replace_non_finite(summary), findings, run.changes, panels)


def _serialize_finding(finding: Finding) -> dict[str, Any]:
    content: dict[str, Any] = {
        "kind": finding.kind,
        "text": finding.text,
        "advice": finding.advice,
        "start_s": finding.spans[0][0] if finding.spans else None,
        "end_s": finding.spans[-1][1] if finding.spans else None,
    }
    return content | ({"frequency_hz": finding.frequency} if finding.frequency else {})
