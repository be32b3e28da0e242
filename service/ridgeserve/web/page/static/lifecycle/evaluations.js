// A version's error on rows whose true values are known, and the record of it over time.

import { card, figures, numeric, table } from "../kit/blocks.js";
import { DASHED, axis, chart, colour, line } from "../kit/chart.js";
import { fill, h } from "../kit/dom.js";
import { absent, awaiting, failure, notes } from "../kit/feedback.js";
import { moment, number } from "../kit/format.js";
import { formOf, pathOf, request } from "../service/calls.js";
import { MEASURES, measuresIn, written } from "../service/measures.js";
import { targetsOf } from "../service/model.js";
import { fileTask } from "../service/reading.js";

const MEASURES_SHOWN = 3;

export function evaluationCards(model, mayRecord, viewSignal) {
  const record = h("div.stack");
  const load = () => {
    const asked = request("GET", `${pathOf(model)}/evaluations`, { signal: viewSignal });
    fill(
      record,
      awaiting(asked, "Loading", (found) => history(found, viewSignal)),
    );
  };

  // Recording is a step of its own, as the file is evaluated anew whenever a reading option changes.
  async function evaluate(file, settings, signal) {
    const send = (more) =>
      request("POST", `${pathOf(model)}/evaluate`, { body: formOf(file, { ...settings, ...more }), signal });
    const found = await send();
    const onclick = async () => {
      button.disabled = true;
      await send({ record: true }).then(
        () => fill(button, "Recorded"),
        (error) => fill(button.parentNode, failure(error)),
      );
      load();
    };
    const button = h("button.primary", { onclick }, "Record this result");
    const figure = (name) => [
      MEASURES[name].title,
      written(found, name),
      `training promised ${written(model.metrics, name)}`,
    ];
    return [
      figures([...measuresIn(found).slice(0, MEASURES_SHOWN).map(figure), ["Rows", number(found.rows)]]),
      notes(found.notes),
      mayRecord && h("div.row", button),
    ];
  }

  load();
  return h(
    "div.pair",
    card("Error over time", "The evaluations that were recorded for this version.", record),
    card(
      "Evaluate a file",
      `New rows, with the true ${targetsOf(model).join(", ")}.`,
      fileTask("Drop a table to evaluate", viewSignal, evaluate).nodes,
    ),
  );
}

function history({ promised, evaluations }, signal) {
  if (!evaluations.length) return absent("None yet. Evaluate a file, and record the result.");
  const names = measuresIn(...evaluations).slice(0, MEASURES_SHOWN);
  const row = (title, metrics) => [title, ...names.map((name) => written(metrics, name)), number(metrics.rows)];
  const rows = evaluations.toReversed().map((each) => row(moment(each.created_at), each));
  return [
    evaluations.length > 1 && chart("Error over time", signal, () => trend(names[0], promised, evaluations)).element,
    table(
      "Evaluations",
      ["When", ...[...names.map((name) => MEASURES[name].title), "Rows"].map(numeric)],
      promised ? [...rows, row(h("em", "In training"), promised)] : rows,
    ),
  ];
}

function trend(name, promised, evaluations) {
  const { title, tick, format } = MEASURES[name];
  const points = evaluations.map((each, place) => ({ x: place + 1, y: each[name], when: each.created_at }));
  const level = [1, points.length].map((x) => ({ x, y: promised?.[name] }));
  return {
    x: axis("Evaluation", { min: 1, max: points.length, ticks: { precision: 0 } }),
    y: axis(title, { min: 0, format: tick }),
    datasets: [
      line("Recorded", points, colour("accent"), { pointRadius: 3, clip: false }),
      ...(promised ? [line("In training", level, colour("second"), DASHED)] : []),
    ],
    tooltip: ({ y, when }) => `${when ? moment(when) : "In training"}: ${format(y)}`,
  };
}
