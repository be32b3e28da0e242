// Paints a classifier's scores behind a chart: a tint for each side, and contour lines.

import { colour } from "../kit/chart.js";

const STRONGEST_TINT = 0.36;

/** `scoresOf()[j][i]` is the score on an even grid over the chart, from its bottom left. `levels` get thin lines. */
export const regionsPlugin = (scoresOf, levels) => ({
  id: "regions",
  afterDraw({ ctx, chartArea: { left, bottom, width, height } }) {
    const scores = scoresOf();
    if (!scores?.length || !(width > 0 && height > 0)) return;
    const last = scores.length - 1;
    ctx.save();
    ctx.translate(left, bottom);
    ctx.scale(1, -1);
    ctx.drawImage(tint(scores), 0.5, 0.5, last, last, 0, 0, width, height);
    ctx.lineCap = "round";
    for (const level of [0, ...levels]) {
      ctx.strokeStyle = colour("text", level ? 0.35 : 0.9);
      ctx.lineWidth = level ? 1 : 2;
      ctx.beginPath();
      for (const ends of contour(scores, level)) {
        ends.forEach(([i, j], index) => ctx[index ? "lineTo" : "moveTo"]((i * width) / last, (j * height) / last));
      }
      ctx.stroke();
    }
    ctx.restore();
  },
});

function tint(scores) {
  const channels = (name) =>
    colour(name)
      .match(/\w\w/g)
      .slice(0, 3)
      .map((pair) => parseInt(pair, 16));
  const [positive, negative] = [channels("accent"), channels("second")];
  const image = new ImageData(scores.length, scores.length);
  scores.flat().forEach((score, index) => {
    image.data.set(score > 0 ? positive : negative, 4 * index);
    image.data[4 * index + 3] = 255 * STRONGEST_TINT * (0.25 + 0.75 * Math.tanh(Math.abs(score) / 2));
  });
  const canvas = new OffscreenCanvas(image.width, image.height);
  canvas.getContext("2d").putImageData(image, 0, 0);
  return canvas;
}

/** Marching squares: where the scores cross `level` on a cell's edges, joined in pairs. */
function* contour(scores, level) {
  for (let j = 0; j + 1 < scores.length; j++) {
    for (let i = 0; i + 1 < scores.length; i++) {
      const corners = [
        [i, j],
        [i + 1, j],
        [i + 1, j + 1],
        [i, j + 1],
      ];
      const heights = corners.map(([column, row]) => scores[row][column] - level);
      const crossings = [];
      corners.forEach((from, edge) => {
        const next = (edge + 1) % 4;
        if (heights[edge] > 0 === heights[next] > 0) return;
        const share = heights[edge] / (heights[edge] - heights[next]);
        crossings.push(from.map((start, axis) => start + share * (corners[next][axis] - start)));
      });
      while (crossings.length) yield crossings.splice(0, 2);
    }
  }
}
