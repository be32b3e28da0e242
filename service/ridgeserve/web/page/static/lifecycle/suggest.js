// The rows to try next, searched within ranges or picked from a file of candidates.

import { card, numeric, table } from "../kit/blocks.js";
import { csvOf } from "../kit/csv.js";
import { fill, h } from "../kit/dom.js";
import { awaiting, notes } from "../kit/feedback.js";
import { field, select } from "../kit/fields.js";
import { downloadLink } from "../kit/files.js";
import { cell, number, numberWithin } from "../kit/format.js";
import { choice, filledIn, numbersIn, setting } from "../kit/settings.js";
import { formOf, pathOf, request } from "../service/calls.js";
import { targetsOf } from "../service/model.js";
import { fileTask } from "../service/reading.js";

const GOALS = [
  ["maximize", "As high as can be"],
  ["minimize", "As low as can be"],
];

export function suggestCards(model, viewSignal) {
  const path = `${pathOf(model)}/suggest`;
  const targets = targetsOf(model);
  const aim = h(
    "div.fields",
    targets.length > 1 && choice("Target", "output", targets),
    choice(targets.length > 1 ? "Goal" : `Make ${targets[0]}`, "goal", GOALS),
    setting("Rows to try", h("input", { name: "count", type: "number", min: 1, max: 100, value: 3, required: true })),
  );
  const ranges = model.columns.map(rangeField).filter(Boolean);
  const found = h("div.stack", { "aria-live": "polite" });

  function onsubmit(event) {
    event.preventDefault();
    const given = ranges.map(({ name, read }) => [name, read()]).filter(([, range]) => range != null);
    const { count, ...settings } = filledIn(aim);
    const json = { ...settings, count: Number(count), ranges: Object.fromEntries(given) };
    const asked = request("POST", path, { json, signal: viewSignal });
    fill(
      found,
      awaiting(asked, "Searching", (reply) => suggestions(model, reply, viewSignal)),
    );
  }

  async function pick(file, settings, signal) {
    const body = formOf(file, { ...settings, ...filledIn(aim) });
    return suggestions(model, await request("POST", path, { body, signal }), signal);
  }

  const candidates = fileTask("Drop a table of candidates", viewSignal, pick);
  aim.addEventListener("change", candidates.run);
  return [
    card(
      "What to try next",
      "For when each row is a costly trial. A suggestion weighs a good prediction against an uncertain one.",
      h(
        "form.stack",
        { onsubmit },
        aim,
        h("div", h("h3", "Ranges to search"), h("small", "To allow only some values, list them in a field: 4; 6; 8.")),
        h(
          "div.fields.wide",
          ranges.map(({ element }) => element),
        ),
        h("div.row", h("button.primary", "Suggest")),
      ),
      found,
    ),
    card("Or pick from candidates", "With the goal and the number of rows above.", candidates.nodes),
  ];
}

/** `read` gives the column's entry in `ranges`, or null to leave it to the service. */
function rangeField({ name, type, min, max, levels }) {
  if (type === "number") {
    const ends = [min, max].map((end, place) =>
      h("input", {
        placeholder: cell(end),
        "aria-label": `${place ? "Greatest" : "Least"} ${name}`,
        autocomplete: "off",
      }),
    );
    const read = () => {
      const [lows, highs] = ends.map(({ value }) => numbersIn(value));
      // The service takes a list of exactly two for a range, so the first choice is repeated.
      if (lows.length > 1 || highs.length > 1) return [...lows, ...highs, lows[0] ?? highs[0]];
      const [[low], [high]] = [lows, highs];
      if (low == null && high == null) return null;
      return low === high ? low : [low ?? min, high ?? max];
    };
    return {
      name,
      read,
      element: h("div.field", h("span.label", name), h("div.row.tight", ends[0], h("span.to", "to"), ends[1])),
    };
  }
  const choices = type === "boolean" ? [true, false] : type === "category" && levels;
  if (!choices) return null;
  const control = select([["", "Any"], ...choices.map((each, place) => [place, cell(each)])]);
  return { name, read: () => choices[control.value], element: field(name, control) };
}

function suggestions(model, { rows, predictions, lower, upper, notes: remarks }, signal) {
  const names = model.columns.map(({ name }) => name);
  const shown = (value) => (typeof value === "number" ? number(value, 5) : cell(value));
  const line = (row, place) => {
    const within = (list) => numberWithin(list[place], upper[place] - lower[place]);
    return [
      h("strong", within(predictions)),
      `${within(lower)} to ${within(upper)}`,
      ...names.map((name) => shown(row[name])),
    ];
  };
  const titles = model.columns.map(({ name, type }) => (type === "number" ? numeric(name) : name));
  const blanks = targetsOf(model).map(() => null);
  const sheet = csvOf([
    [...names, ...targetsOf(model)],
    ...rows.map((row) => [...names.map((name) => row[name]), ...blanks]),
  ]);
  return [
    table("Suggestions", [numeric("Predicted"), numeric("90% interval"), ...titles], rows.map(line)),
    notes(remarks),
    h(
      "div.row",
      downloadLink("Download CSV", sheet, `${model.name}-trials.csv`, signal),
      h("small", "Fill in its last column as you try them, and add the rows."),
    ),
  ];
}
