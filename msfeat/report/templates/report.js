"use strict";

function sortBy(table, heading) {
  const sign = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
  const key = (row) => {
    const cell = row.cells[heading.cellIndex];
    return "value" in cell.dataset ? parseFloat(cell.dataset.value) : cell.textContent;
  };
  // Rows without a value come last in either direction.
  const compare = (a, b) =>
    typeof a === "string" ? sign * a.localeCompare(b) : isNaN(a) - isNaN(b) || sign * (a - b) || 0;
  const body = table.tBodies[0];
  body.append(...[...body.rows].sort((a, b) => compare(key(a), key(b))));
  for (const other of heading.parentNode.cells) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
}

function makeSortable(table) {
  for (const heading of table.tHead.rows[0].cells) {
    // A real button would vanish from the headings that repeat on printed pages.
    heading.tabIndex = 0;
    heading.addEventListener("keydown", (event) => event.key === "Enter" && sortBy(table, heading));
    heading.addEventListener("click", () => sortBy(table, heading));
  }
}

function unpack(text) {
  return new Float32Array(Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0)).buffer);
}

function sticks(x, y) {
  return { x: [...x].flatMap((at) => [at, at, null]), y: [...y].flatMap((top) => [0, top, null]) };
}

function spectrumTraces(data, mz, means) {
  // Sticks hide each other, so each has a head.
  const size = data.sticks ? [...mz].flatMap(() => [0, 5, 0]) : 0;
  const heads = { mode: "lines+markers", marker: { size, opacity: 1, line: { width: 0 } } };
  return data.groups.map((group, i) => ({
    name: group.name,
    hovertemplate: "m/z %{x:.1f}: %{y:.3g}",
    line: { color: group.colour, dash: group.dash, width: 1.3 },
    mode: "lines",
    ...(data.sticks ? { ...sticks(mz, means[i]), ...heads } : { x: mz, y: means[i] }),
  }));
}

function coefficientTraces(rows) {
  const [x, y] = [rows.map((row) => row.mz), rows.map((row) => row.value)];
  const marker = {
    size: 8,
    color: rows.map((row) => row.colour),
    symbol: rows.map((row) => (row.supported ? "circle" : "circle-open")),
  };
  return [
    { ...sticks(x, y), mode: "lines", line: { color: "#9aa0a8", width: 1 }, hoverinfo: "skip" },
    { x, y, marker, mode: "markers", text: rows.map((row) => row.text), hoverinfo: "text" },
  ].map((trace) => ({ ...trace, yaxis: "y2", showlegend: false }));
}

// The lowest and highest mean between two m/z values, taking in the next channel on the right.
function extremes(mz, means, from, to) {
  let [low, high] = [Infinity, -Infinity];
  for (let i = mz.findIndex((at) => at >= from); i >= 0 && i < mz.length; i++) {
    for (const mean of means) [low, high] = [Math.min(low, mean[i]), Math.max(high, mean[i])];
    if (mz[i] >= to) break;
  }
  return [low, high];
}

function drawZoom(plot, data) {
  const mz = unpack(data.mz);
  const means = data.groups.map((group) => unpack(group.y));
  const heightRange = (from, to) => {
    const [low, high] = extremes(mz, means, from, to);
    const floor = Math.min(low, 0);
    return high > floor ? [floor, high + 0.12 * (high - floor)] : [floor, 1];
  };
  const supported = {
    x: data.supported,
    y: data.supported.map((at) => extremes(mz, means, at * (1 - 1e-6), at * (1 - 1e-6))[1]),
    text: data.supported.map(() => "▼"),
    mode: "text",
    textposition: "top center",
    hovertemplate: "Supported: m/z %{x:.1f}<extra></extra>",
    showlegend: false,
  };
  const layout = {
    height: 440,
    margin: { l: 70, r: 15, t: 35, b: 55 },
    font: { family: "Arial, Helvetica, sans-serif", size: 13, color: "#1b1f24" },
    legend: { orientation: "h", x: 0, y: 1, yanchor: "bottom" },
    xaxis: { title: { text: "m/z", standoff: 4 }, anchor: "y2", tickformat: "~f", showgrid: false, showline: true },
    yaxis: { title: { text: data.axis }, domain: [0.32, 1], fixedrange: true, range: heightRange(0, Infinity) },
    yaxis2: { title: { text: "Coefficient" }, domain: [0, 0.26], fixedrange: true },
  };
  const config = {
    responsive: true,
    displaylogo: false,
    showSendToCloud: false,
    doubleClick: "autosize",
    modeBarButtons: [["zoom2d", "pan2d", "autoScale2d"]],
  };
  const traces = [...spectrumTraces(data, mz, means), supported, ...coefficientTraces(data.coefficients)];
  Plotly.newPlot(plot, traces, layout, config).then(() =>
    // Small peaks become visible because the height follows the visible range.
    plot.on("plotly_relayout", (change) => {
      if (Object.keys(change).some((name) => name.startsWith("xaxis")))
        Plotly.relayout(plot, { "yaxis.range": heightRange(...plot.layout.xaxis.range) });
    }),
  );
  for (const link of document.querySelectorAll("a[data-mz]")) {
    const at = Number(link.dataset.mz);
    link.addEventListener("click", () => Plotly.relayout(plot, { "xaxis.range": [at * 0.985, at * 1.015] }));
  }
}

document.querySelectorAll("table.sortable").forEach(makeSortable);
drawZoom(document.getElementById("zoom"), JSON.parse(document.getElementById("zoom-data").textContent));
