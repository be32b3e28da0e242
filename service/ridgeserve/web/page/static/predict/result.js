// One row's prediction.

import { bars, largest, signedBars } from "../kit/blocks.js";
import { h } from "../kit/dom.js";
import { cell, numberWithin, percent, roundPercent } from "../kit/format.js";
import { quantileOf, rmseOf, targetsOf } from "../service/model.js";

const CLASSES_SHOWN = 6;

export const result = (model, reply, level) => (model.classes ? label(model, reply) : values(model, reply, level));

const answer = (target, text, remark) => h("div.answer", h("span.muted", target), h("output", text), remark);

function values(model, reply, level) {
  const [predictions, lower, upper] = [reply.predictions, reply.lower, reply.upper].map(
    (rows) => rows && [rows[0]].flat(),
  );
  const quantile = quantileOf(model);
  const answers = targetsOf(model).map((target, index) => {
    const spread = lower ? (upper[index] - lower[index]) / 2 : rmseOf(model, target);
    const shown = (list) => numberWithin(list[index], spread);
    const range =
      lower &&
      h("p", h("strong", `${shown(lower)} to ${shown(upper)}`), h("span.muted", ` in ${roundPercent(level)} of cases`));
    return answer(quantile ? `${target}, ${quantile}` : target, shown(predictions), range);
  });
  return h("div.answers", answers);
}

function label(model, { predictions, classes, probabilities, scores }) {
  const byClass = (row) => classes.map((name, index) => [cell(name), row[index]]);
  const predicted = answer(model.target, cell(predictions[0]));
  const rule =
    model.threshold != null && h("small", `It says ${cell(model.positive)} from ${percent(model.threshold)} up.`);
  if (probabilities)
    return [predicted, bars(largest(byClass(probabilities[0]), CLASSES_SHOWN, "classes"), percent, 1), rule];
  const ranked = byClass(classes.length === 2 ? [-scores[0], scores[0]] : scores[0]).sort((a, b) => b[1] - a[1]);
  return [
    predicted,
    signedBars(ranked.slice(0, CLASSES_SHOWN)),
    h("small", "This method gives scores, which are not probabilities."),
  ];
}
