// What the curve's two charts draw.

import { DASHED, axis, band, colour, dots, line, logAxis } from "../kit/chart.js";
import { CURVES, clamp } from "./samples.js";

const HEIGHT = 2;
// At λ = 0 values can be vast, and a canvas is slow to stroke lines that end so far off.
const inReach = (value) => clamp(value, 10 * HEIGHT);
const TRUTH_GRID = Array.from({ length: 201 }, (_, index) => index / 100 - 1);

export function fitPlot({ fit, curve, showsParts }) {
  const along = (deviations) =>
    fit?.grid.map((x, index) => ({ x, y: inReach(fit.fit[index] + deviations * fit.std[index]) })) ?? [];
  return {
    x: axis("x", { min: -1, max: 1 }),
    y: axis("y", { min: -HEIGHT, max: HEIGHT }),
    datasets: [
      line("Fit", along(0), colour("accent"), { borderWidth: 2.5 }),
      ...band("± 2 standard deviations", along(-2), along(2), colour("accent", 0.16)),
      line(
        "True curve",
        TRUTH_GRID.map((x) => ({ x, y: CURVES[curve](x) })),
        colour("muted"),
        DASHED,
      ),
      line(showsParts ? "Each point's term" : "", [], colour("second", 0.7)),
    ],
  };
}

/** The terms go straight onto the canvas: as datasets, their thousands of vertices would slow each redraw. */
export const partsPlugin = (state) => ({
  id: "parts",
  beforeDatasetsDraw({ ctx, chartArea, scales }) {
    const { fit, highlighted, showsParts } = state;
    ctx.save();
    ctx.beginPath();
    ctx.rect(chartArea.left, chartArea.top, chartArea.width, chartArea.height);
    ctx.clip();
    fit?.parts.forEach((part, index) => {
      if (!showsParts && index !== highlighted) return;
      ctx.strokeStyle = colour("second", index === highlighted ? 1 : 0.35);
      ctx.lineWidth = index === highlighted ? 2.5 : 1;
      ctx.beginPath();
      part.forEach((y, place) =>
        ctx.lineTo(scales.x.getPixelForValue(fit.grid[place]), scales.y.getPixelForValue(inReach(y))),
      );
      ctx.stroke();
    });
    ctx.restore();
  },
});

export function errorPlot(fit) {
  const [least, most] = [1e-3, 10];
  const point = (errors, kind) => ({
    x: Math.max(errors.lambda, 1e-6),
    y: errors[kind] && Math.min(Math.max(errors[kind], least / 100), most * 100),
  });
  const kinds = [
    ["Training", "train", "second"],
    ["CV", "cv", "third"],
    ["Test", "test", "accent"],
  ];
  const here = fit ? [least, most].map((y) => ({ x: Math.max(fit.errors.lambda, 1e-6), y })) : [];
  return {
    x: logAxis("Penalty λ", { min: 1e-6, max: 100 }),
    y: logAxis("Mean squared error", { min: least, max: most }),
    datasets: [
      ...kinds.map(([label, kind, name]) =>
        line(label, fit?.path.map((errors) => point(errors, kind)) ?? [], colour(name)),
      ),
      ...kinds.map(([, kind, name]) =>
        dots("", fit?.errors.lambda ? [point(fit.errors, kind)] : [], colour(name), { pointRadius: 4.5 }),
      ),
      line("", fit?.errors.lambda ? here : [], colour("muted"), DASHED),
    ],
  };
}
