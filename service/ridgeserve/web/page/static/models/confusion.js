// Which classes are taken for which.

import { numeric, table } from "../kit/blocks.js";
import { h } from "../kit/dom.js";
import { absent } from "../kit/feedback.js";
import { cell, number, sum } from "../kit/format.js";

const MOST_CLASSES = 10;
// Past this, longer names of columns would not fit, so classes go by letters.
const MOST_NAMED = 3;

const letter = (index) => String.fromCharCode(65 + index);

/** For a version whose metrics have no matrix. Rows are sparse, as the classes may be thousands. */
export function confusionOf(classes, { actual, predicted, weights }) {
  const matrix = classes.map(() => []);
  actual.forEach((label, place) => {
    const [row, column] = [matrix[classes.indexOf(label)], classes.indexOf(predicted[place])];
    row[column] = (row[column] ?? 0) + (weights?.[place] ?? 1);
  });
  return matrix;
}

export function confusion(classes, matrix) {
  if (classes.length > MOST_CLASSES) return commonestMistakes(classes, matrix);
  const isLettered = classes.length > MOST_NAMED && classes.some((name) => cell(name).length > 2);
  const row = (counts, truth) => {
    const tally = (_, guess) => {
      const amount = counts[guess] ?? 0;
      const share = amount && 0.25 + (0.75 * amount) / sum(counts);
      return h(guess === truth ? "span.tally" : "span.tally.wrong", { "--share": share }, number(amount, 3));
    };
    const name = [isLettered && h("span.muted", `${letter(truth)} `), h("strong", cell(classes[truth]))];
    return [name, ...classes.map(tally)];
  };
  const titles = classes.map((name, index) => (isLettered ? letter(index) : cell(name)));
  return h(
    classes.length > MOST_NAMED ? "div.confusion.dense" : "div.confusion",
    table("Confusion matrix", ["Actual ↓ Predicted →", ...titles], matrix.map(row)),
  );
}

function commonestMistakes(classes, matrix) {
  const rows = matrix
    .flatMap((counts, truth) => counts.map((amount, guess) => ({ truth, guess, amount })))
    .filter(({ truth, guess, amount }) => amount && truth !== guess)
    .sort((a, b) => b.amount - a.amount)
    .slice(0, MOST_CLASSES)
    .map(({ truth, guess, amount }) => [cell(classes[truth]), cell(classes[guess]), number(amount, 3)]);
  return rows.length
    ? table("Commonest mistakes", ["Actual", "Mistaken for", numeric("Rows")], rows)
    : absent("Every row got its own class.");
}
