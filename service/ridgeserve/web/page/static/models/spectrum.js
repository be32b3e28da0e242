// The kernel matrix's eigenvalues, against λ.

import { DASHED, axis, chart, colour, line, logAxis } from "../kit/chart.js";
import { h } from "../kit/dom.js";
import { absent, notes } from "../kit/feedback.js";
import { number } from "../kit/format.js";

export function spectrum(model, diagnostics, signal) {
  const points = diagnostics.eigenvalues.filter((value) => value > 0).map((y, place) => ({ x: place + 1, y }));
  const penalty = model.settings.lambda;
  const describe = () => {
    const across = [1, Math.max(points.length, 2)];
    const heights = [points[0].y, points.at(-1).y, penalty || points[0].y];
    return {
      x: axis("Direction, largest first", { min: across[0], max: across[1], ticks: { precision: 0 } }),
      y: logAxis("Eigenvalue", { min: Math.min(...heights) / 2, max: Math.max(...heights) * 2 }),
      datasets: [
        line("Eigenvalues", points, colour("accent"), { pointRadius: points.length < 40 ? 3 : 0, clip: false }),
        ...(penalty
          ? [
              line(
                `λ = ${number(penalty, 3)}`,
                across.map((x) => ({ x, y: penalty })),
                colour("second"),
                DASHED,
              ),
            ]
          : []),
      ],
      tooltip: ({ x, y }, dataset) => (dataset.borderDash ? dataset.label : `Eigenvalue ${number(x)}: ${number(y)}`),
    };
  };
  return [
    points.length ? chart("Eigenvalues, largest first", signal, describe).element : absent("No eigenvalue is above 0."),
    h("small", diagnostics.summary),
    notes(diagnostics.notes),
  ];
}
