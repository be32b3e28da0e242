// Out-of-sample predictions beside the truth.

import { card, numeric, table } from "../kit/blocks.js";
import { DASHED, axis, chart, colour, dots, line } from "../kit/chart.js";
import { h } from "../kit/dom.js";
import { absent } from "../kit/feedback.js";
import { field, select } from "../kit/fields.js";
import { cell, count, number, numberWithin } from "../kit/format.js";
import { CORRECTION, errorOf, rmseOf, targetsOf } from "../service/model.js";
import { rowsTable } from "../kit/rows.js";

const MOST_CLASSES = 10;
// Past this, the names of the columns would not fit, so classes go by letters.
const MOST_NAMED = 3;

export function heldOut(model, sample, signal) {
  if (!sample) return absent("This version has no out-of-sample predictions, as it was imported or not validated.");
  const plot = model.classes ? confusion(model.classes, sample) : scatter(targetsOf(model), sample, signal);
  return [plot, h("small", besideHeadline(model, sample))];
}

function besideHeadline(model, { actual, predicted }) {
  const [truths, guesses] = [actual.flat(), predicted.flat()];
  const loss = (truth, place) => (model.classes ? truth !== guesses[place] : (truth - guesses[place]) ** 2);
  const mean = truths.reduce((sum, truth, place) => sum + loss(truth, place), 0) / truths.length;
  const own = errorOf(model.classes ? { error_rate: mean } : { rmse: Math.sqrt(mean) });
  const headline = errorOf(model.metrics);
  const start = `${own.label} on these ${count(actual.length, "row")}: ${own.text}.`;
  if (!headline || headline.text === own.text) return start;
  const reasons = [
    actual.length < model.metrics.rows && `covers ${count(model.metrics.rows, "row")}`,
    model.settings.weights && "weighs the rows",
    model.metrics.optimism !== 1 && CORRECTION,
  ].filter(Boolean);
  return `${start} The headline has ${headline.text}, as it ${new Intl.ListFormat("en").format(reasons)}.`;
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

const letter = (index) => String.fromCharCode(65 + index);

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
  const isLettered = classes.length > MOST_NAMED;
  const row = (truth, index) => {
    const counts = classes.map((guess) => pairs.get(JSON.stringify([truth, guess]))?.length ?? 0);
    const total = counts.reduce((sum, each) => sum + each) || 1;
    const tally = (amount, place) =>
      h(
        classes[place] === truth ? "span.tally" : "span.tally.wrong",
        { "--share": amount && 0.25 + (0.75 * amount) / total },
        number(amount),
      );
    return [[isLettered && h("span.muted", `${letter(index)} `), h("strong", cell(truth))], ...counts.map(tally)];
  };
  return h(
    isLettered ? "div.confusion.dense" : "div.confusion",
    table(
      "Confusion matrix",
      ["Actual ↓ Predicted →", ...classes.map((name, index) => (isLettered ? letter(index) : cell(name)))],
      classes.map(row),
    ),
  );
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
