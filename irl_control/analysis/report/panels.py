"""Plots as data, which both the HTML page and the exported figures draw."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from irl_control.analysis.run import Run, Span
from irl_control.analysis.timeline import find_true_ranges

# Okabe and Ito's palette, which colour-blind readers can distinguish.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#7a5195", "#8c6d31")
DARK_GREY, GREY = "#222831", "#9aa3ad"
MIN_LINE_POINTS, MAX_LINE_POINTS = 8, 16_000
MAX_IMAGE_COLUMNS = 1200
MAX_GAP_FRACTION = 0.1  # of a decimated line's points is the number of gaps that it keeps
TIME_LABEL, FREQUENCY_LABEL = "Time (s)", "Frequency (Hz)"


@dataclass(frozen=True)
class Line:
    """One curve of a panel, in the panel's units."""

    label: str
    x: np.ndarray
    y: np.ndarray
    colour: str = COLOURS[0]
    style: str = "solid"  # or "dash", "faint", or "bar" for the spans of a status
    is_compared: bool = True  # whether a comparison of runs shows it
    has_legend: bool = True

    def decimate(self, point_count: int, detail_spans: Sequence[Span] = ()) -> "Line":
        """Return about `point_count` points with the peaks and gaps, up to half in the spans."""
        if len(self.x) <= point_count:
            return self
        is_detail = np.zeros(len(self.x), bool)
        for span in detail_spans:
            is_detail[slice(*np.searchsorted(self.x, span))] = True
        detail_rows = np.flatnonzero(is_detail)
        detail_rows = detail_rows[_find_peak_rows(self.y[detail_rows], point_count // 2)]
        rows = np.union1d(detail_rows, self._find_gap_rows(int(MAX_GAP_FRACTION * point_count)))
        rows = np.union1d(rows, _find_peak_rows(self.y, max(point_count - len(rows), 2)))
        return replace(self, x=self.x[rows], y=self.y[rows])

    def split_at_gaps(self, gaps: np.ndarray) -> "Line":
        """Return the line, whose x is time, with a NaN in each of `gaps`. See `list_gaps`."""
        indices = find_gap_indices(self.x, gaps)
        indices = indices[~np.isnan(self.y[indices - 1] + self.y[indices])]
        if self.style == "bar" or not len(indices):
            return self
        x = np.insert(self.x, indices, 0.5 * (self.x[indices - 1] + self.x[indices]))
        return replace(self, x=x, y=np.insert(self.y, indices, np.nan))

    def _find_gap_rows(self, gap_count: int) -> np.ndarray:
        """Return one NaN and both neighbours for each of the `gap_count` widest ranges of NaN."""
        starts, ends = find_true_ranges(np.isnan(self.y)).T
        rows = np.clip([starts - 1, starts, ends], 0, len(self.y) - 1)
        return rows[:, np.argsort(self.x[rows[0]] - self.x[rows[2]])[:gap_count]].ravel()


@dataclass(frozen=True)
class Image:
    """A heat map."""

    label: str  # of the colour scale
    x: np.ndarray  # the cells' centres, or their edges
    y: np.ndarray  # likewise
    z: np.ndarray  # one row for each y; NaN is blank
    is_signed: bool = False  # the colour scale is centred on 0

    def decimate(self, column_count: int) -> "Image":
        """Merge columns into about `column_count` by their maximum. `x` must hold the edges."""
        if self.z.shape[1] <= column_count:
            return self
        width = (self.x[-1] - self.x[0]) / column_count
        is_start = np.diff(self.x[:-1] // width, prepend=-np.inf) > 0
        starts = np.flatnonzero(is_start | (np.diff(self.x) >= width))  # a long gap stays blank
        z = np.fmax.reduceat(self.z, starts, axis=1)
        return replace(self, x=np.append(self.x[starts], self.x[-1]), z=z)


@dataclass
class Panel:
    """One pair of axes, with lines or an image."""

    section: str
    title: str
    y_label: str
    lines: list[Line] = field(default_factory=list)
    x_label: str = TIME_LABEL
    is_log_log: bool = False
    y_ticks: tuple[str, ...] = ()  # labels for y = 0, 1, ...
    image: Image | None = None
    has_equal_scales: bool = False
    has_named_lines: bool = False  # the labels say more than the title, even of a single line

    def __post_init__(self) -> None:
        self.y_label = self.y_label.replace("°", "deg")  # a lone ° is easy to overlook on an axis

    @property
    def has_legend(self) -> bool:
        """Whether the lines need a legend."""
        return self.has_named_lines or len(self.lines) > 1

    @property
    def has_time_axis(self) -> bool:
        """Whether x is the run's time."""
        return self.x_label == TIME_LABEL

    def decimate(
        self,
        point_count: int = MAX_LINE_POINTS,
        detail_spans: Sequence[Span] = (),
        column_count: int = MAX_IMAGE_COLUMNS,
    ) -> "Panel":
        """Return the panel with fewer points. See `Line.decimate` and `Image.decimate`."""
        spans = detail_spans if self.has_time_axis else ()
        lines = [line.decimate(point_count, spans) for line in self.lines]
        if self.image and self.has_time_axis:
            return replace(self, lines=lines, image=self.image.decimate(column_count))
        return replace(self, lines=lines)

    def split_at_gaps(self, gaps: np.ndarray) -> "Panel":
        """Return the panel with no line across any of `gaps`. See `list_gaps`."""
        if not self.has_time_axis:
            return self
        return replace(self, lines=[line.split_at_gaps(gaps) for line in self.lines])


def list_gaps(run: Run) -> np.ndarray:
    """Return one row with the start and the end of each gap in `run`, s."""
    return np.column_stack([run.time[:-1][run.is_gap], run.time[1:][run.is_gap]])


def find_gap_indices(time: np.ndarray, gaps: np.ndarray) -> np.ndarray:
    """Return the index of the first sample after each of `gaps` that interrupts `time`.

    A gap that is shorter than the median interval of `time` does not interrupt it.
    """
    intervals = np.diff(time)
    if not len(gaps) or not len(intervals) or (intervals < 0).any():
        return np.empty(0, int)
    indices = np.searchsorted(time, gaps[np.diff(gaps)[:, 0] > np.median(intervals)].mean(axis=1))
    return np.unique(indices[(indices > 0) & (indices < len(time))])


def get_colour(index: int) -> str:
    """Return the palette's colour for `index`. The palette repeats."""
    return COLOURS[index % len(COLOURS)]


def limit_point_count(
    panels: list[Panel], max_total: int, max_cell_count: int, detail_spans: Sequence[Span]
) -> list[Panel]:
    """Decimate to about `max_total` points in all lines, and `max_cell_count` in all images."""
    row_count = sum(len(panel.image.z) for panel in panels if panel.image)
    lengths = np.array([len(line.x) for panel in panels for line in panel.lines])
    point_count = MAX_LINE_POINTS
    while point_count > MIN_LINE_POINTS and np.minimum(lengths, point_count).sum() > max_total:
        point_count = point_count * 9 // 10
    column_count = max_cell_count // max(row_count, 1)
    return [panel.decimate(point_count, detail_spans, column_count) for panel in panels]


def overlay_panels(panels_by_run: dict[str, list[Panel]]) -> list[Panel]:
    """Merge the panels of several runs: one panel for each quantity, one colour for each run."""
    merged: dict[str, Panel] = {}
    for index, (name, panels) in enumerate(panels_by_run.items()):
        colour = get_colour(index)
        for panel in panels:
            if panel.image or panel.y_ticks:
                merged[f"{panel.title}: {name}"] = replace(panel, title=f"{panel.title}: {name}")
                continue
            lines = [line for line in panel.lines if line.is_compared and line.style != "dash"]
            references = [line for line in panel.lines if line.is_compared and line.style == "dash"]
            for line in lines:
                title = f"{panel.title}: {line.label}" if len(lines) > 1 else panel.title
                title = line.label.capitalize() if panel.has_named_lines else title
                target = merged.setdefault(title, replace(panel, title=title, lines=[]))
                target.lines.append(replace(line, label=name, colour=colour))
                for reference in references:
                    _add_reference(target, reference, name, colour)
    for panel in merged.values():
        if panel.lines and not (panel.y_ticks or panel.has_legend):
            panel.title += f": {panel.lines[0].label}"
    sections = list(dict.fromkeys(panel.section for panel in merged.values()))
    return sorted(merged.values(), key=lambda panel: sections.index(panel.section))


def _add_reference(panel: Panel, line: Line, run_name: str, colour: str) -> None:
    """Add the first run's reference, and another run's only if it differs."""
    references = [other for other in panel.lines if other.style == "dash"]
    if not references:
        panel.lines.append(line)
    elif not np.array_equal(references[0].y, line.y, equal_nan=True):
        panel.lines.append(replace(line, label=f"{run_name}, {line.label}", colour=colour))


def _find_peak_rows(values: np.ndarray, point_count: int) -> np.ndarray:
    """Return about `point_count` rows: both ends, and the minimum and maximum of each bin.

    A bin that is all NaN remains a gap in the line.
    """
    if len(values) <= point_count:
        return np.arange(len(values))
    bin_size = -(-2 * len(values) // point_count)
    bins = np.pad(values, (0, -len(values) % bin_size), mode="edge").reshape(-1, bin_size)
    is_finite = np.isfinite(bins)
    minima = (bins if is_finite.all() else np.where(is_finite, bins, np.inf)).argmin(axis=1)
    maxima = (bins if is_finite.all() else np.where(is_finite, bins, -np.inf)).argmax(axis=1)
    offsets = bin_size * np.arange(len(bins))
    rows = np.concatenate([[0, len(values) - 1], offsets + minima, offsets + maxima])
    return np.unique(np.minimum(rows, len(values) - 1))
