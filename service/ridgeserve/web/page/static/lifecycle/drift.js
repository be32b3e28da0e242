// Whether a version's traffic, or a file, differs from its training rows.

import { badge, card, numeric, table } from "../kit/blocks.js";
import { fill, h } from "../kit/dom.js";
import { absent, awaiting, notes } from "../kit/feedback.js";
import { select } from "../kit/fields.js";
import { count, number, percent } from "../kit/format.js";
import { formOf, pathOf, request } from "../service/calls.js";
import { fileTask } from "../service/reading.js";

const HOUR = 3600;
const PERIODS = [
  ["", "All time"],
  [HOUR, "Last hour"],
  [24 * HOUR, "Last day"],
  [7 * 24 * HOUR, "Last week"],
];

export function driftCards(model, signal) {
  const path = `${pathOf(model)}/drift`;
  const period = select(PERIODS, { "aria-label": "Period", onchange: load });
  const live = h("div.stack");

  function load() {
    const since = period.value ? Math.floor(Date.now() / 1000 - period.value) : 0;
    const render = (found) => (found.rows ? verdict(found) : absent("It has predicted no rows in this period."));
    fill(live, awaiting(request("GET", `${path}?since=${since}`, { signal }), "Testing", render));
  }

  const test = async (file, settings, signal) =>
    verdict(await request("POST", path, { body: formOf(file, settings), signal }));
  load();
  return h(
    "div.pair",
    card(
      "Drift in traffic",
      "The rows that this version was asked to predict, on this page too, against its training rows.",
      h("div.heading", period, h("button.small", { onclick: load }, "Refresh")),
      live,
    ),
    card(
      "Drift in a file",
      "The same test, for rows of your own.",
      fileTask("Drop a table to test", signal, test).nodes,
    ),
  );
}

function verdict({ rows, drifted, columns, joint, notes: remarks }) {
  const row = (name, shift) => [
    h("span.whole", name),
    shift.drifted ? badge("drifted", "bad") : badge("steady"),
    number(shift.distance, 2),
    percent(shift.importance),
  ];
  const listed = Object.entries(columns).map(([name, shift]) => row(name, shift));
  return [
    h("p", drifted ? h("strong.bad", "Drift found") : h("strong.good", "No drift found"), ` in ${count(rows, "row")}.`),
    table(
      "Drift by column",
      ["Column", "State", numeric("Distance"), numeric("Importance")],
      joint ? [row(h("em", "All together"), joint), ...listed] : listed,
    ),
    h("small", "Distance runs from 0 to 1. Drift in a column of little importance does little harm."),
    notes(remarks),
  ];
}
