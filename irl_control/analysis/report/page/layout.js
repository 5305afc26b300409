// Converts a panel into Plotly's traces and layout.
const narrowScreen = matchMedia("(max-width: 700px)");
const GRID_COLOUR = "#eceff3";
const LINE_WIDTHS = { solid: 1.4, dash: 1.2, faint: 1, bar: 12 };
const MAX_LABELLED_MARKS = 8, LABEL_ROWS = 3;
// In px. The widths are upper estimates for one character.
const LABEL_HEIGHT = 14, TITLE_HEIGHT = 18, LEGEND_ROW_HEIGHT = 19, LEGEND_SYMBOL_WIDTH = 50;
const TITLE_CHARACTER_WIDTH = 9, LABEL_CHARACTER_WIDTH = 7;
const TIME_AREA_HEIGHT = 155, OTHER_AREA_HEIGHT = 248;

function getMarkColour(mark) {
  return mark.kind === "scenario" ? "#5f6b78" : "#7a5195";
}

function createImageTrace({ x, y, z, label, isSigned, rowCount }) {
  const columnCount = z.length / rowCount;
  return {
    type: "heatmap", x, y,
    z: Array.from({ length: rowCount }, (_, row) => z.subarray(row * columnCount, (row + 1) * columnCount)),
    colorscale: isSigned ? "RdBu" : "Viridis", ...(isSigned && { zmid: 0, zsmooth: "best" }),
    colorbar: {
      title: { text: label, side: "right" }, thickness: 10, outlinewidth: 0,
      ...(narrowScreen.matches ? { orientation: "h", yref: "container", y: 0, yanchor: "bottom", ypad: 10 } : { x: 1, xpad: 4, ypad: 0 }),
    },
    hoverongaps: false, hovertemplate: "%{x:.4g}, %{y:.4g}: %{z:.3g}<extra></extra>",
  };
}

function createLineTrace({ x, y, label, colour, style, hasLegend }) {
  return {
    x, y, name: label, showlegend: hasLegend && style !== "bar",
    // The markers keep a status of one sample visible.
    mode: style === "bar" ? "lines+markers" : "lines",
    marker: { symbol: "line-ns", size: 9, line: { color: colour, width: 1.5 } },
    line: { color: colour, width: LINE_WIDTHS[style], dash: style === "dash" ? "5px,3px" : "solid" },
    opacity: style === "faint" ? 0.6 : 1, yhoverformat: ".4g", xhoverformat: ".7~g",
  };
}

function createAxis(text, isLog) {
  return {
    ...(text && { title: { text, standoff: 6 } }), gridcolor: GRID_COLOUR, zerolinecolor: "#d5dae0", linecolor: "#b8c0ca",
    showline: true, exponentformat: "e", ...(isLog && { type: "log", minorloglabels: "complete" }),
  };
}

function wrapText(text, maxLength) {
  const lines = [];
  for (const word of text.split(" ")) {
    if (lines.length && lines.at(-1).length + word.length < maxLength) lines.push(`${lines.pop()} ${word}`);
    else lines.push(word);
  }
  return lines;
}

// A narrow screen has no room beside the axes: the unit joins the title, and the legend goes below.
function createLayout(panel, width) {
  const { hasTimeAxis } = panel, isNarrow = narrowScreen.matches;
  const unit = panel.yLabel.endsWith(")") ? `: ${panel.yLabel}` : ` (${panel.yLabel})`;
  const title = isNarrow && panel.yLabel ? panel.title + unit : panel.title;
  const titleLines = wrapText(title, (width - (isNarrow ? 10 : 80)) / TITLE_CHARACTER_WIDTH);
  const margin = isNarrow ? { l: 42, r: 8, t: 30 } : hasTimeAxis ? { l: 96, r: 64, t: 42 } : { l: 64, r: 16, t: 42 };
  margin.t += TITLE_HEIGHT * (titleLines.length - 1);
  margin.b = hasTimeAxis ? 22 : 42;
  const layout = {
    title: {
      text: `<b>${titleLines.join("<br>")}</b>`, x: 0, xref: isNarrow ? "container" : "paper", y: 1, yanchor: "top",
      pad: { t: (isNarrow ? 8 : 18) + (titleLines.length > 1 ? 11 : 0), l: isNarrow ? 10 : 0 }, font: { size: 14 },
    },
    font: { family: "system-ui, sans-serif", size: isNarrow ? 11 : 12, color: "#222831" },
    margin,
    xaxis: hasTimeAxis ? { ...createAxis(""), ticksuffix: " s", zeroline: false } : createAxis(panel.xLabel, panel.isLogLog),
    yaxis: { ...createAxis(isNarrow ? "" : panel.yLabel, panel.isLogLog), automargin: true, fixedrange: hasTimeAxis && !panel.image },
    showlegend: panel.hasLegend,
    modebar: { orientation: "v" },
    hovermode: hasTimeAxis && panel.lines.length <= 8 && !panel.image ? "x unified" : "closest",
    hoverlabel: { namelength: -1 },
  };
  placeLegend(layout, panel, width);
  if (panel.image && isNarrow) margin.b += 50;
  if (panel.hasEqualScales) layout.yaxis.scaleanchor = "x";
  if (panel.yTicks.length) {
    const tickvals = [...panel.yTicks.keys()];
    Object.assign(layout.yaxis, { tickvals, ticktext: panel.yTicks, zeroline: false, tickfont: { size: 10 } });
    layout.yaxis.range = [-0.7, tickvals.length - 0.3];
    if (isNarrow) Object.assign(layout.yaxis, { ticklabelposition: "inside top", ticklabelshift: 4 });
  }
  return layout;
}

// The legend goes beside the title if it fits there, and otherwise below the axes.
function placeLegend(layout, panel, width) {
  const entries = panel.lines.filter((line) => line.hasLegend && line.style !== "bar");
  if (!layout.showlegend || !entries.length) return;
  const entryWidths = entries.map((line) => LEGEND_SYMBOL_WIDTH + LABEL_CHARACTER_WIDTH * line.label.length);
  const totalWidth = entryWidths.reduce((sum, each) => sum + each);
  const areaWidth = width - layout.margin.l - layout.margin.r;
  if (totalWidth + TITLE_CHARACTER_WIDTH * panel.title.length < areaWidth && !narrowScreen.matches) {
    layout.legend = { orientation: "h", x: 1, xanchor: "right", y: 1, yanchor: "bottom", bgcolor: "rgba(0,0,0,0)" };
    return;
  }
  const columnCount = totalWidth < areaWidth ? entries.length : Math.max(Math.floor(areaWidth / Math.max(...entryWidths)), 1);
  layout.legend = { orientation: "h", x: 0, y: 0, yref: "container", yanchor: "bottom", maxheight: 1 };
  layout.margin.b += 10 + LEGEND_ROW_HEIGHT * Math.ceil(entries.length / columnCount);
}

function addTimeAnnotations(layout, { marks, shadedSpans }, labelRange) {
  const fullHeight = { xref: "x", yref: "paper", y0: 0, y1: 1 };
  layout.shapes = [
    ...shadedSpans.map(([x0, x1]) => ({ ...fullHeight, type: "rect", x0, x1, layer: "below", fillcolor: "#fff3d6", line: { width: 0 } })),
    ...marks.map((mark) => ({ ...fullHeight, type: "line", x0: mark.time, x1: mark.time, line: { color: getMarkColour(mark), width: 1, dash: "dot" } })),
  ];
  const createAnnotation = (mark) => ({ x: mark.time, yref: "paper", showarrow: false, font: { color: getMarkColour(mark), size: 11 } });
  layout.annotations = marks.map((mark) => ({
    ...createAnnotation(mark), y: 1, yanchor: "middle", text: "◆",
    hovertext: `${mark.time.toFixed(2)} s<br>${mark.text.split("\n").flatMap((line) => wrapText(line, 44)).join("<br>")}`,
  }));
  if (!labelRange || marks.length > MAX_LABELLED_MARKS) return;
  layout.margin.b += LABEL_HEIGHT * Math.min(marks.length, LABEL_ROWS);
  for (const [index, mark] of marks.entries()) {
    const isLate = mark.time > 0.4 * labelRange[0] + 0.6 * labelRange[1];
    layout.annotations.push({
      ...createAnnotation(mark), y: 0, yanchor: "top", yshift: -20 - LABEL_HEIGHT * (index % LABEL_ROWS), borderpad: 0,
      ...(isLate ? { text: `${mark.label} ◆`, xanchor: "right", xshift: 5 } : { text: `◆ ${mark.label}`, xanchor: "left", xshift: -5 }),
    });
  }
}

// Returns the plot's height in px, which gives the axes the same height whatever surrounds them.
function computePlotHeight({ margin }, panel) {
  return margin.t + margin.b + (panel.hasTimeAxis ? TIME_AREA_HEIGHT : OTHER_AREA_HEIGHT);
}
