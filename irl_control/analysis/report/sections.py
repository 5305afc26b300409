"""The sections of a report, with their descriptions and tables."""

from irl_control.analysis.report.content import Table
from irl_control.analysis.report.learning_tables import create_learning_tables
from irl_control.analysis.report.tables import create_metric_tables
from irl_control.analysis.summary import Analysis

# The description of each section, in the order of the page.
SECTIONS = {
    "Commands": "The recorded commands, and those of the replay on the same inputs.",
    "Tracking": "Errors are against the command: the setpoint after the controller's own filter, "
    "but without its caps. A bag without a trace is scored against the setpoint.",
    "Steps": "Figures of the median response to the setpoint's steps, or of an estimate where it "
    "has none. Rise is from 10 to 90 %, settling is to within 5 %, and a dash means that it did "
    "not happen before the next step.",
    "Actuators": "What the controller commanded. The RMS rate measures wear and chatter.",
    "Spectra": "A narrow peak is an oscillation of the loop, or vibration. The spectrogram shows "
    "when it occurred.",
    "Learning": "The values converge in the first manoeuvres, and move again when the vehicle "
    "changes. The paper's profile learns no model of the vehicle, only a network's weights.",
    "Timing": "Jitter is the RMS deviation from the period, without the dropped samples.",
    "Internals": "The other signals that the controller logged, in SI units.",
}


def create_section_tables(analyses: list[Analysis]) -> dict[str, list[Table]]:
    """Return the tables of each of `SECTIONS`."""
    tables: dict[str, list[Table]] = {name: [] for name in SECTIONS}
    tables["Learning"] += create_learning_tables(analyses)
    has_named_values = any(analysis.summary["learned"] for analysis in analyses)
    for table in create_metric_tables(analyses):
        if table.title in tables:
            tables[table.title].append(table)
        elif not has_named_values:  # the norms of the arrays stand in for the weights' names
            tables["Learning"].append(table)
    return tables
