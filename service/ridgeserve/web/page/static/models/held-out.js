// Out-of-sample predictions beside the truth.

import { card, numeric, table } from "../kit/blocks.js";
import { DASHED, axis, chart, colour, dots, line } from "../kit/chart.js";
import { h } from "../kit/dom.js";
import { absent } from "../kit/feedback.js";
import { field, select } from "../kit/fields.js";
import { cell, count, number, numberWithin } from "../kit/format.js";
import { rmseOf, targetsOf } from "../kit/model.js";
import { rowsTable } from "../kit/rows.js";

const MOST_CLASSES = 10;

export function heldOut(model, sample, signal) {
  if (!sample) return absent("This version has no out-of-sample predictions, as it was imported or not validated.");
  const size =
    sample.index.length < model.rows && h("small", `${number(sample.index.length)} of ${count(model.rows, "row")}.`);
  return [model.classes ? confusion(model.classes, sample) : scatter(targetsOf(model), sample, signal), size];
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

function confusion(classes, { actual, predicted }) {
  const pairs = Map.groupBy(
    actual.map((label, place) => [label, predicted[place]]),
    (pair) => JSON.stringify(pair),
  );
  if (classes.length > MOST_CLASSES) {
    const mistakes = [...pairs.values()]
      .filter(([[truth, guess]]) => truth !== guess)
      .sort((a, b) => b.length - a.length);
    const rows = mistakes.slice(0, MOST_CLASSES).map((same) => [...same[0].map(cell), number(same.length)]);
    return rows.length
      ? table("Commonest mistakes", ["Actual", "Mistaken for", numeric("Rows")], rows)
      : absent("Every row got its own class.");
  }
  const row = (truth) => {
    const counts = classes.map((guess) => pairs.get(JSON.stringify([truth, guess]))?.length ?? 0);
    const total = counts.reduce((sum, each) => sum + each) || 1;
    const tally = (amount, place) =>
      h(
        classes[place] === truth ? "span.tally" : "span.tally.wrong",
        { "--share": amount && 0.25 + (0.75 * amount) / total },
        number(amount),
      );
    return [h("strong", cell(truth)), ...counts.map(tally)];
  };
  return h(
    "div.confusion",
    table("Confusion matrix", ["Actual ↓ Predicted →", ...classes.map(cell)], classes.map(row)),
  );
}

export function worstRows(model, rows) {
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
    "The largest out-of-sample errors, which are often mistakes in the data. Rows count from 0.",
    rowsTable("Hardest rows", model, rows, leading),
  );
}
