// Chart.js, in the page's colours.

import "../vendor/chart.umd.min.js";
import { h } from "./dom.js";
import { number } from "./format.js";

const darkMode = matchMedia("(prefers-color-scheme: dark)");
const colours = new Map();
darkMode.addEventListener("change", () => colours.clear());

Chart.defaults.font.family = "Inter, system-ui, sans-serif";
Chart.defaults.animation = false;
Chart.defaults.maintainAspectRatio = false;
// A canvas does not wait for its font, nor redraw when that arrives.
await document.fonts.load("12px Inter", "aλ").catch(() => {});

/** A colour of base.css, which writes them as #rrggbb. */
export function colour(name, opacity = 1) {
  if (!colours.has(name)) colours.set(name, getComputedStyle(document.body).getPropertyValue(`--${name}`).trim());
  return (
    colours.get(name) +
    Math.round(opacity * 255)
      .toString(16)
      .padStart(2, "0")
  );
}

/** `describe` gives `{ datasets, x, y, legend, tooltip }`. It is called again by `redraw`, and when the colours change. */
export function chart(label, signal, describe, plugins = []) {
  const canvas = h("canvas", { role: "img", "aria-label": label });
  const element = h("div.chart", canvas);
  const drawn = new Chart(canvas, { type: "scatter", plugins, ...configured(describe()) });
  const redraw = () => {
    Object.assign(drawn, configured(describe()));
    drawn.update();
  };
  darkMode.addEventListener("change", redraw, { signal });
  signal.addEventListener("abort", () => drawn.destroy());
  return { element, redraw, drawn };
}

function configured({ datasets, x, y, legend = true, tooltip }) {
  const labels = {
    color: colour("muted"),
    usePointStyle: true,
    boxHeight: 10,
    generateLabels: () => datasets.filter(({ label }) => label).map(legendEntry),
  };
  const plugins = {
    legend: { display: legend, position: "bottom", labels, onClick: null },
    tooltip: {
      enabled: Boolean(tooltip),
      displayColors: false,
      callbacks: { title: () => "", label: ({ raw, dataset }) => tooltip(raw, dataset) },
    },
  };
  const interaction = { mode: "nearest", intersect: false };
  return {
    data: { datasets },
    options: { scales: { x, y }, plugins, interaction, ...(tooltip ? {} : { events: [] }) },
  };
}

const legendEntry = ({ label, showLine, fill, backgroundColor, borderDash }) => ({
  text: label,
  pointStyle: fill ? "rect" : showLine ? "line" : "circle",
  fontColor: colour("muted"),
  fillStyle: backgroundColor,
  strokeStyle: backgroundColor,
  lineWidth: showLine && !fill ? 2.5 : 0,
  lineDash: borderDash,
});

export function axis(title, { format = (value) => number(value, 10), ticks, ...options } = {}) {
  return {
    type: "linear",
    title: { display: true, text: title, color: colour("muted") },
    grid: { color: colour("line", 0.6), tickLength: 6, tickColor: "transparent" },
    border: { color: colour("line") },
    ticks: {
      color: colour("muted"),
      maxTicksLimit: 7,
      maxRotation: 0,
      includeBounds: false,
      callback: (value) => format(value),
      ...ticks,
    },
    ...options,
  };
}

/** With ticks at round values only, which Chart.js's own logarithmic scale does not keep to. */
export function logAxis(title, options) {
  const afterBuildTicks = (scale) => {
    const [low, high] = [Math.log10(scale.min), Math.log10(scale.max)];
    const step = Math.ceil((high - low) / 7) || 1;
    const multiples = high - low < 0.7 ? [1, 2, 3, 4, 5, 6, 7, 8, 9] : high - low < 2.2 ? [1, 2, 5] : [1];
    const values = [];
    for (let power = Math.floor(low / step) * step; power <= high; power += step)
      values.push(...multiples.map((each) => Number(`${each}e${power}`)));
    scale.ticks = values.filter((value) => value >= scale.min && value <= scale.max).map((value) => ({ value }));
  };
  return axis(title, { type: "logarithmic", afterBuildTicks, ticks: { maxTicksLimit: 12 }, ...options });
}

export const line = (label, data, color, options) => ({
  label,
  data,
  showLine: true,
  borderColor: color,
  backgroundColor: color,
  borderWidth: 2,
  pointRadius: 0,
  ...options,
});

export const dots = (label, data, color, options) => ({
  label,
  data,
  backgroundColor: color,
  borderWidth: 0,
  pointRadius: 3,
  ...options,
});

/** Two datasets, with the area between them filled. */
export const band = (label, lower, upper, color) => [
  line("", lower, color, { borderWidth: 0, pointHoverRadius: 0 }),
  line(label, upper, color, { borderWidth: 0, pointHoverRadius: 0, fill: "-1" }),
];

export const DASHED = { borderDash: [5, 4], borderWidth: 1.5 };
