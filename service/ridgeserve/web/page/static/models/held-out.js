// Out-of-sample predictions beside the truth.

import { card, numeric } from "../kit/blocks.js";
import { DASHED, axis, chart, colour, dots, line } from "../kit/chart.js";
import { h } from "../kit/dom.js";
import { absent } from "../kit/feedback.js";
import { field, select } from "../kit/fields.js";
import { cell, count, numberWithin, sum } from "../kit/format.js";
import { CORRECTION, errorOf, rmseOf, targetsOf } from "../service/model.js";
import { rowsTable } from "../kit/rows.js";
import { confusion, confusionOf } from "./confusion.js";

export function heldOut(model, sample, signal) {
  if (model.metrics?.confusion) return classOutcomes(model, model.metrics.confusion, model.metrics.rows);
  if (!sample) return absent("This version has no out-of-sample predictions, as it was imported or not validated.");
  if (model.classes) return classOutcomes(model, confusionOf(model.classes, sample), sample.actual.length);
  const { actual, predicted, weights = actual.map(() => 1) } = sample;
  const squares = (truth, row) => sum([truth].flat(), (each, at) => (each - [predicted[row]].flat()[at]) ** 2);
  const mse = sum(actual, (truth, row) => weights[row] * squares(truth, row)) / sum(weights) / targetsOf(model).length;
  return [scatter(targetsOf(model), sample, signal), besideHeadline(model, { rmse: Math.sqrt(mse) }, actual.length)];
}

function classOutcomes(model, matrix, rows) {
  const right = sum(matrix, (counts, place) => counts[place] ?? 0) / sum(matrix.flat());
  return [confusion(model.classes, matrix), besideHeadline(model, { error_rate: 1 - right }, rows)];
}

function besideHeadline({ metrics }, figures, rows) {
  const [own, headline] = [errorOf(figures), errorOf(metrics)];
  const reasons = [rows < metrics?.rows && `covers ${count(metrics.rows, "row")}`, metrics?.optimism > 1 && CORRECTION];
  const why = reasons.filter(Boolean).join(", and ");
  return h(
    "small",
    `${own.label} on these ${count(rows, "row")}: ${own.text}.`,
    why && headline.text !== own.text && ` The headline has ${headline.text}, as it ${why}.`,
  );
}

function scatter(targets, { index, actual, predicted }, signal) {
  const chooser = select(
    targets.map((name, place) => [place, name]),
    { onchange: () => plot.redraw() },
  );
  const plot = chart("Predicted against actual values", signal, () => {
    const own = (value) => [value].flat()[chooser.value];
    const points = index.map((row, place) => ({ x: own(actual[place]), y: own(predicted[place]), row }));
    const values = points.flatMap(({ x, y }) => [x, y]);
    const ends = [Math.min(...values), Math.max(...values)];
    const margin = (ends[1] - ends[0]) * 0.04 || 1;
    const range = { min: ends[0] - margin, max: ends[1] + margin };
    return {
      x: axis(`Actual ${targets[chooser.value]}`, range),
      y: axis("Predicted", range),
      datasets: [
        line(
          "",
          ends.map((end) => ({ x: end, y: end })),
          colour("muted"),
          DASHED,
        ),
        dots("", points, colour("accent", 0.45)),
      ],
      legend: false,
      tooltip: ({ x, y, row }) =>
        row == null ? "A perfect prediction" : `Row ${row}: ${cell(x)}, predicted ${numberWithin(y, margin)}`,
    };
  });
  return [targets.length > 1 && field("Target", chooser), plot.element];
}

export function worstRows(model, worst) {
  // A classifier that an earlier release trained also lists rows that it got right.
  const rows = worst.filter(({ target, predicted }) => target !== predicted);
  if (!rows.length) return null;
  const shown = (value) =>
    model.classes
      ? cell(value)
      : [value]
          .flat()
          .map((each, index) => numberWithin(each, rmseOf(model, targetsOf(model)[index])))
          .join(" · ");
  const leading = [
    [model.classes ? "Actual" : numeric("Actual"), (row) => shown(row.target)],
    [model.classes ? "Predicted" : numeric("Predicted"), (row) => shown(row.predicted)],
  ];
  return card(
    "Hardest rows",
    `The ${model.classes ? "surest out-of-sample mistakes" : "largest out-of-sample errors"}, which often come from faults in the data. Rows count from 0.`,
    rowsTable("Hardest rows", model, rows, leading),
  );
}
