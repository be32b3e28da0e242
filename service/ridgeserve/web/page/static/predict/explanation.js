// A prediction split by column, and by training row.

import { largest, numeric, signedBars } from "../kit/blocks.js";
import { h } from "../kit/dom.js";
import { absent } from "../kit/feedback.js";
import { cell, number, numberWithin, signed } from "../kit/format.js";
import { targetsOf, termName } from "../service/model.js";
import { rowsTable } from "../kit/rows.js";

const COLUMNS_SHOWN = 7;

export function explanation(model, explained) {
  const { baseline, prediction, features, output, link, words = {} } = explained;
  const subject = model.classes
    ? ["the score of ", h("strong", cell(output))]
    : link === "log"
      ? "the logarithm of the prediction"
      : "the prediction";
  const shown = (value) => numberWithin(value, Math.abs(prediction - baseline));
  return {
    effects: [
      h("p.muted", "How each column moves ", subject, ` from the usual ${shown(baseline)} to ${shown(prediction)}.`),
      signedBars(largest(Object.entries(features), COLUMNS_SHOWN, "columns")),
      Object.entries(words).map(wordEffects),
    ],
    neighbours: neighbours(model, explained),
  };
}

function wordEffects([column, effects]) {
  const entries = Object.entries(effects).sort((a, b) => Math.abs(b[1]) - Math.abs(a[1]));
  return entries.length > 0 && [h("h3", `Words in ${column}`), signedBars(entries)];
}

function neighbours(model, { points, intercept, rest, prediction, terms, link }) {
  if (!points.length) return absent("A linear model this large keeps its weights, and not its rows.");
  const title = targetsOf(model).join(" · ");
  const leading = [
    ...(points[0].target == null
      ? []
      : [[model.classes ? title : numeric(title), (point) => [point.target].flat().map(cell).join(" · ")]]),
    ...(terms ? [["Term", (point) => termName(point.term)]] : []),
    [numeric("Contribution"), (point) => h("strong", signed(point.contribution))],
    [numeric("Similarity"), (point) => number(point.similarity, 3)],
    [numeric("α"), (point) => number(point.alpha, 3)],
  ];
  return [
    rowsTable("Training rows", model, points, leading),
    h(
      "small",
      `With ${signed(rest)} from ${terms ? "all the rest" : "all other rows"} and an intercept of ${number(intercept)}, they sum to ${number(prediction)}`,
      link === "log" ? ", the logarithm of the prediction." : ".",
      terms &&
        ` By term: ${Object.entries(terms)
          .map(([name, part]) => `${termName(name).toLowerCase()} ${signed(part)}`)
          .join(", ")}.`,
    ),
  ];
}
