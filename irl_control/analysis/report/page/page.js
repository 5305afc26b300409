// Draws the plots, keeps their time axes together, and fits the tables to the screen.
const pageData = JSON.parse(document.getElementById("data").textContent);
const { panels } = pageData;
const plots = [...document.querySelectorAll(".plot")];
const visiblePlots = new Set();

function decodeArray(text) {
  return new Float32Array(Uint8Array.from(atob(text), (character) => character.charCodeAt(0)).buffer);
}

let [start, end] = [Infinity, -Infinity];
for (const panel of panels) {
  for (const series of panel.image ? [panel.image] : panel.lines) {
    for (const axis of "xyz") if (series[axis] !== undefined) series[axis] = decodeArray(series[axis]);
    for (const time of panel.hasTimeAxis ? series.x : []) {
      if (time < start) start = time;
      if (time > end) end = time;
    }
  }
}
const fullRange = end > start ? [start, end] : [0, 1];
let timeRange = fullRange;

function preparePlot(plot) {
  const panel = panels[plot.dataset.panel], layout = createLayout(panel, plot.clientWidth);
  if (panel.hasTimeAxis) {
    const hasLabels = plot === plot.parentNode.firstElementChild && !narrowScreen.matches;
    addTimeAnnotations(layout, pageData, hasLabels && fullRange);
    layout.xaxis.range = [...fullRange];
  }
  plot.style.height = `${computePlotHeight(layout, panel)}px`;
  return layout;
}

function drawPlot(plot) {
  const panel = panels[plot.dataset.panel];
  const traces = panel.image ? [createImageTrace(panel.image)] : panel.lines.map(createLineTrace);
  Plotly.newPlot(plot, traces, preparePlot(plot), {
    responsive: true, displaylogo: false, doubleClick: false, showTips: false,
    modeBarButtons: [["toImage", "zoom2d", "pan2d"]], displayModeBar: narrowScreen.matches ? false : "hover",
  });
  plot.displayedRange = fullRange;
  plot.isModified = false;
  plot.on("plotly_restyle", () => { plot.isModified = true; });
  plot.on("plotly_relayout", (change) => {
    plot.isModified ||= Object.keys(change).some((key) => key.includes("range"));
    const isDragged = "xaxis.range[0]" in change || "xaxis.range[1]" in change;
    if (panel.hasTimeAxis && isDragged) setTimeRange([...plot.layout.xaxis.range]);
  });
  plot.on("plotly_doubleclick", () => {
    if (panel.hasTimeAxis) setTimeRange(fullRange);
    setTimeout(drawPlot, 0, plot); // after Plotly's own handler
  });
}

// The y range follows the visible data. Otherwise one spike would flatten every zoomed view.
function computeYRange(panel) {
  let low = Infinity, high = -Infinity;
  for (const { x, y } of panel.lines) {
    for (let i = 0; i < x.length; i++) {
      if (x[i] >= timeRange[0] && x[i] <= timeRange[1] && Number.isFinite(y[i])) {
        low = Math.min(low, y[i]);
        high = Math.max(high, y[i]);
      }
    }
  }
  const padding = 0.06 * (high - low);
  return padding > 0 && timeRange !== fullRange ? { "yaxis.range": [low - padding, high + padding] } : { "yaxis.autorange": true };
}

function updatePlot(plot) {
  const panel = panels[plot.dataset.panel];
  if (!plot.displayedRange) drawPlot(plot);
  if (panel.hasTimeAxis && plot.displayedRange !== timeRange) {
    plot.displayedRange = timeRange;
    const yRange = panel.image || panel.yTicks.length ? {} : computeYRange(panel);
    Plotly.relayout(plot, { "xaxis.range": [...timeRange], ...yRange });
  }
}

function setTimeRange(newRange) {
  timeRange = newRange;
  visiblePlots.forEach(updatePlot);
}

// Plots are drawn and zoomed as they come into view, so that a long report stays responsive.
const observer = new IntersectionObserver((entries) => {
  for (const { target, isIntersecting } of entries) visiblePlots[isIntersecting ? "add" : "delete"](target);
  visiblePlots.forEach(updatePlot);
}, { rootMargin: "300px" });
plots.forEach((plot) => observer.observe(plot));
plots.forEach(preparePlot); // sets the heights, so that a link's target does not move as plots are drawn
addEventListener("beforeprint", () => plots.forEach(updatePlot));
narrowScreen.onchange = () => {
  for (const plot of plots) (plot.displayedRange ? drawPlot : preparePlot)(plot);
  visiblePlots.forEach(updatePlot);
};

document.getElementById("reset-zoom").onclick = () => {
  timeRange = fullRange;
  for (const plot of plots) if (plot.isModified) drawPlot(plot);
};
for (const button of document.querySelectorAll("button[data-start]")) {
  button.onclick = () => {
    setTimeRange([Math.max(button.dataset.start, fullRange[0]), Math.min(button.dataset.end, fullRange[1])]);
    const timePlots = [...document.querySelectorAll(".plot.time-series")];
    const target = timePlots.find((plot) => panels[plot.dataset.panel].title.startsWith(button.dataset.plotTitle));
    (target ?? timePlots[0])?.scrollIntoView();
  };
}

// Plotly cancels the scrolling of each touch that it receives, so it receives none until "Zoom" is on.
const zoomButton = document.getElementById("touch-zoom");
zoomButton.onclick = () => { zoomButton.ariaPressed = zoomButton.ariaPressed !== "true"; };
addEventListener("touchstart", (event) => {
  if (zoomButton.ariaPressed !== "true") event.stopPropagation();
}, { capture: true, passive: true });

function fitTable(container) {
  const table = container.firstElementChild;
  container.classList.remove("stacked");
  if (table.offsetWidth <= container.clientWidth) return;
  container.classList.add("stacked");
  const [headingRow, ...rows] = table.rows;
  for (const row of rows) for (const cell of row.cells) cell.dataset.heading = headingRow.cells[cell.cellIndex].textContent;
}

const fitTables = () => document.querySelectorAll(".table").forEach(fitTable);
fitTables();
addEventListener("resize", fitTables);
addEventListener("toggle", fitTables, { capture: true });
