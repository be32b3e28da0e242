// Two versions on the same rows.

import { badge, card, numeric, table } from "../kit/blocks.js";
import { h } from "../kit/dom.js";
import { absent, notes } from "../kit/feedback.js";
import { field, select } from "../kit/fields.js";
import { AUTOMATIC, choice } from "../kit/settings.js";
import { formOf, modelPath, request } from "../service/calls.js";
import { MEASURES, measuresIn, written } from "../service/measures.js";
import { fileTask } from "../service/reading.js";

/** `listed` is the model as the catalogue has it. */
export function compareCard(model, listed, viewSignal) {
  const others = listed.versions.filter((version) => version !== model.version).toReversed();
  const about = "Use rows with true values that neither version was trained on.";
  if (!others.length) return card("Compare", about, absent("There is no other version yet. Add rows, or train again."));
  const rival = select(
    others.map((version) => [version, `Version ${version}`]),
    { value: others.includes(listed.version) ? listed.version : others[0] },
  );
  const offered = measuresIn(model.metrics).filter((name) => name !== "r2");
  const metric = choice("By", "metric", [AUTOMATIC, ...offered.map((name) => [name, MEASURES[name].title])]);

  async function compare(file, settings, signal) {
    const body = formOf(file, { ...settings, versions: [rival.value, model.version] });
    return outcome(await request("POST", `${modelPath(model.name)}/compare`, { body, signal }));
  }

  const controls = h("div.fields", field(`Version ${model.version} against`, rival), metric);
  return card("Compare", about, fileTask("Drop a table to compare on", viewSignal, compare, { controls }).nodes);
}

function outcome({ metric, versions, best, difference, notes: remarks }) {
  const { title, format } = MEASURES[metric];
  const { mean, lower, upper } = difference;
  const isClear = lower != null && (lower > 0 || upper < 0);
  const [first, second] = difference.versions;
  const head = ({ version }) =>
    numeric([isClear && version === best && badge("better", "good"), ` Version ${version}`]);
  const row = (name) => [
    name === metric ? h("strong", title) : MEASURES[name].title,
    ...versions.map(({ metrics }) => written(metrics, name)),
  ];
  return [
    h(
      "p",
      h("strong", isClear ? `Version ${best} is better.` : "These rows do not tell the two apart."),
      ` ${title} of version ${second} less that of version ${first}: ${format(mean)}`,
      lower != null && `, with a 95% interval from ${format(lower)} to ${format(upper)}`,
      ".",
    ),
    table(
      "Comparison",
      ["Measure", ...versions.map(head)],
      measuresIn(...versions.map(({ metrics }) => metrics)).map(row),
    ),
    notes(remarks),
  ];
}
