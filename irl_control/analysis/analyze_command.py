"""The work of `irl-control analyze`: analyse each bag, print, and write the requested files."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from irl_control.analysis.bag_paths import list_run_names
from irl_control.analysis.load import LoadOptions
from irl_control.analysis.report.annotations import list_marks, list_shaded_spans, merge_changes
from irl_control.analysis.report.comparison import RunComparison
from irl_control.analysis.report.content import replace_unprintable
from irl_control.analysis.report.html_report import write_report
from irl_control.analysis.report.outputs import BagOutputFiles, export_csv, get_sibling_path
from irl_control.analysis.report.panels import overlay_panels
from irl_control.analysis.report.sections import SECTIONS
from irl_control.analysis.report.text_report import format_text_report
from irl_control.analysis.run import Span
from irl_control.analysis.summary import Analysis, analyze_run
from irl_control.errors import BagError

MAX_BAG_COUNT = 8  # one colour each, and a page under 10 MB


def analyze_bags(
    bags: Sequence[Path],
    load_options: LoadOptions,
    *,
    overrides: Mapping[str, Any],
    span: Span,
    report_path: Path | None,
    csv_path: Path | None,
    figure_directory: Path | None,
    figure_format: str,
    overwrite: bool,
) -> dict[str, Any]:
    """Analyse `span` (s) of each bag, and return what --json prints.

    `overrides` are the parameters of bags without a trace. The report is always written, by
    default in the working directory; another output whose path is None is not.
    """
    if len(bags) > MAX_BAG_COUNT:
        raise BagError(f"at most {MAX_BAG_COUNT} bags can be compared, not {len(bags)}")
    is_comparison = len(bags) > 1
    names = list_run_names(bags)
    output_files = BagOutputFiles("analyze", overwrite, bags)
    report_path = output_files.expand_path(report_path, "--out")
    report_name = f"{names[0]}_compared" if is_comparison else names[0]
    report_path = report_path or output_files.get_default_report_path(report_name)
    output_files.reserve(report_path, "--out")
    csv_paths, figure_paths = {}, {}
    if csv_path := output_files.expand_path(csv_path, "--csv"):
        for name in names:
            csv_paths[name] = get_sibling_path(csv_path, name) if is_comparison else csv_path
            output_files.reserve_csv(csv_paths[name])
    if figure_directory := output_files.expand_path(figure_directory, "--figures"):
        for section in SECTIONS:
            figure_paths[section] = figure_directory / f"{section.lower()}.{figure_format}"
            output_files.reserve(figure_paths[section], "--figures")

    analyses: list[Analysis] = []
    written_paths: list[Path] = []
    for name, bag in zip(names, bags):
        run = load_options.load_run(bag, overrides).between(*span)
        run.name = name
        analyses.append(analyze_run(run))
        if csv_paths:
            written_paths += export_csv(run, csv_paths[name], output_files)
        del run  # otherwise two long runs would be in memory at once

    result, panels = analyses[0].summary, analyses[0].panels
    if is_comparison:
        comparison = RunComparison(analyses)
        comparison.assign_labels()
        result = comparison.serialize() | {"runs": [analysis.summary for analysis in analyses]}
        panels = overlay_panels({analysis.label: analysis.panels for analysis in analyses})
    print(format_text_report(analyses))
    changes = merge_changes(analyses)
    with output_files.track(report_path):
        write_report(report_path, " vs ".join(names), analyses, panels, [], changes)
    if figure_paths:
        from irl_control.analysis.report.figures import export_figures  # matplotlib is slow

        marks, shaded_spans = list_marks(changes), list_shaded_spans(analyses)
        written_paths += export_figures(figure_paths, output_files, panels, marks, shaded_spans)
    for path in written_paths:
        print(replace_unprintable(f"Wrote {path}"))
    print(replace_unprintable(f"Report: {report_path}"))
    return result | {"report": str(report_path), "files": [str(path) for path in written_paths]}
