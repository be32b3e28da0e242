// How well a classifier finds one class, at every threshold: its mistakes, ROC, precision and recall, and calibration.

import { card, figures } from "../kit/blocks.js";
import { DASHED, axis, chart, colour, dots, line } from "../kit/chart.js";
import { fill, h } from "../kit/dom.js";
import { prose } from "../kit/feedback.js";
import { field, select } from "../kit/fields.js";
import { cell, count, number, percent, roundPercent, sum } from "../kit/format.js";

const BINS = 10;

export function thresholdCard(model, sample, signal) {
  if (!model.classes || !sample) return null;
  if (!sample.probabilities)
    return card("Threshold", "This version has no out-of-sample probabilities, which a threshold and its curves need.");
  const isBinary = model.classes.length === 2;
  const chooser = select(
    model.classes.map((name, place) => [place, cell(name)]),
    { value: model.classes.indexOf(model.positive ?? model.classes.at(isBinary ? 1 : 0)), onchange: choose },
  );
  const oninput = () => move(Number(Number(slider.value).toFixed(3)));
  const slider = h("input", { id: "threshold", type: "range", min: 0, max: 1, step: "any", oninput });
  const [readout, mistakes, advice] = [h("span.numeric"), h("div"), h("small")];
  let rows, sweep, threshold, counts;
  let plots = [];

  const sought = () => model.classes[chooser.value];
  const isPositive = () => isBinary && sought() === (model.positive ?? model.classes[1]);

  function choose() {
    rows = sample.actual
      .map((label, place) => ({
        chance: sample.probabilities[place][chooser.value],
        isSought: label === sought(),
        weight: sample.weights?.[place] ?? 1,
      }))
      .sort((a, b) => b.chance - a.chance);
    sweep = sweepOf(rows);
    const own = model.threshold ?? 0.5;
    move((slider.value = !isBinary ? 0.5 : isPositive() ? own : 1 - own));
  }

  function move(value) {
    threshold = value;
    counts = sweep.findLast(({ chance }) => chance >= threshold);
    fill(readout, (slider.ariaValueText = number(threshold, 3)));
    fill(mistakes, mistakeFigures(counts, cell(sought()), isPositive() && model.settings.costs));
    const use = `To predict at this threshold, send \`threshold=${number(threshold, 3)}\`, or train with \`costs\`.`;
    fill(advice, basisOf(sample), " ", isPositive() && prose(use));
    for (const plot of plots) plot.redraw();
  }

  choose();
  const drawn = [
    ["ROC", () => curve(sweep, counts, ["False positive rate", "alarmRate"], ["Recall", "recall"], [0, 1])],
    [
      "Precision and recall",
      () => curve(sweep, counts, ["Recall", "recall"], ["Precision", "precision"], [counts.share, counts.share]),
    ],
    ["Calibration", () => calibration(rows)],
  ];
  plots = drawn.map(([title, describe]) => chart(title, signal, describe));
  return card(
    "Threshold",
    "A row counts as the class from this probability up. A lower threshold misses fewer, and raises more false alarms.",
    h(
      "div.threshold",
      field("Class to detect", chooser),
      h("div.field", h("div.heading", h("label", { for: slider.id }, "Probability from"), readout), slider),
    ),
    mistakes,
    h(
      "div.trio",
      drawn.map(([title], place) => h("section", { "aria-label": title }, h("h3", title), plots[place].element)),
    ),
    advice,
  );
}

/** The counts with each distinct chance as the threshold, from the highest down. The first flags no row. */
function sweepOf(rows) {
  const [wanted, others] = [true, false].map((side) => sum(rows, (row) => (row.isSought === side ? row.weight : 0)));
  const countsAt = (chance, found, alarms) => ({
    chance,
    alarms,
    missed: wanted - found,
    wanted,
    others,
    share: wanted / (wanted + others),
    recall: found / wanted,
    alarmRate: alarms / others,
    precision: found / (found + alarms),
  });
  const sweep = [countsAt(Infinity, 0, 0)];
  let [found, alarms] = [0, 0];
  rows.forEach(({ chance, isSought, weight }, place) => {
    if (isSought) found += weight;
    else alarms += weight;
    if (rows[place + 1]?.chance !== chance) sweep.push(countsAt(chance, found, alarms));
  });
  return sweep;
}

function mistakeFigures({ missed, alarms, wanted, others, precision, recall }, name, costs) {
  const whole = (amount) => number(Math.round(amount));
  return figures([
    ["Missed", whole(missed), `of ${whole(wanted)} that are ${name}`],
    ["False alarms", whole(alarms), `of ${whole(others)} that are not`],
    ["Precision", percent(precision), "of those flagged are right"],
    ["Recall", percent(recall), "of the class is found"],
    costs && ["Cost", number(costs[0] * alarms + costs[1] * missed), `${costs[0]} a false alarm, ${costs[1]} a miss`],
  ]);
}

const basisOf = ({ actual, weights }) =>
  `${weights ? "Estimated from" : "Counted on"} ${count(actual.length, "row")}, each predicted by a fit that had not seen it.`;

const shareAxis = (title) => axis(title, { min: 0, max: 1, format: roundPercent });
const across = (label, ends) =>
  line(
    label,
    ends.map((y, x) => ({ x, y })),
    colour("muted"),
    DASHED,
  );

function curve(sweep, counts, [xTitle, x], [yTitle, y], byChance) {
  const points = (list) =>
    list
      .map((each) => ({ x: each[x], y: each[y], chance: each.chance }))
      .filter((each) => !Number.isNaN(each.x + each.y));
  return {
    x: shareAxis(xTitle),
    y: shareAxis(yTitle),
    datasets: [
      dots("Threshold", points([counts]), colour("second"), { pointRadius: 6, clip: false }),
      line("Model", points(sweep), colour("accent"), { clip: false }),
      across("Chance", byChance),
    ],
  };
}

function calibration(rows) {
  const bins = Map.groupBy(rows, ({ chance }) => Math.min(Math.floor(chance * BINS), BINS - 1));
  const points = [...bins.values()].map((bin) => {
    const mean = (read) => sum(bin, (row) => row.weight * read(row)) / sum(bin, (row) => row.weight);
    return { x: mean((row) => row.chance), y: mean((row) => row.isSought), size: bin.length };
  });
  // A bin of few rows says little, so it gets a small dot.
  const pointRadius = points.map(({ size }) => 2 + 6 * Math.sqrt(size / rows.length));
  return {
    x: shareAxis("Predicted probability"),
    y: shareAxis("Actual share"),
    datasets: [line("Model", points, colour("accent"), { pointRadius, clip: false }), across("Perfect", [0, 1])],
    tooltip: ({ x, y, size }) =>
      size ? `${count(size, "row")}: predicted ${percent(x)}, actual ${percent(y)}` : "Perfect",
  };
}
