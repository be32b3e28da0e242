// Predict: one row from a form, or a whole file.

import { mayTrain, modelPath, oneAtATime, request } from "../kit/api.js";
import { card, heading } from "../kit/blocks.js";
import { fill, h } from "../kit/dom.js";
import { absent, empty, failure, loading, noModels, notes } from "../kit/feedback.js";
import { field, select } from "../kit/fields.js";
import { targetsOf } from "../kit/model.js";
import { explanation } from "./explanation.js";
import { fileScoring } from "./file.js";
import { rowForm } from "./form.js";
import { intervalChooser, withInterval } from "./interval.js";
import { result } from "./result.js";
import { snippets } from "./snippets.js";

export async function view([name, version], signal) {
  const { models } = await request("GET", "models", { signal });
  if (!models.length) return [heading("Predict"), noModels()];
  const listed = name
    ? models.find((model) => model.name === name)
    : models.toSorted((a, b) => b.created_at - a.created_at)[0];
  if (!listed || (version && !listed.versions.includes(Number(version)))) {
    return empty(
      "model",
      "No such model",
      "It may have been deleted.",
      h("a.button", { href: "#/models" }, "See all models"),
    );
  }
  const model = version ? await request("GET", modelPath(name, version), { signal }) : listed;
  const level = intervalChooser(model);
  return [
    heading("Predict", "Change a value, and the answer follows.", pickers(models, listed, version)),
    oneRow(model, version ? `${name}@${version}` : model.name, level, await mayTrain(), signal),
  ];
}

function pickers(models, { name, version: serving, versions }, version) {
  const go = (start) => (event) => (location.hash = `#/predict/${start}${event.target.value}`);
  const choices = [["", `Serving (${serving})`], ...versions.toReversed()];
  return [
    field(
      "Model",
      select(
        models.map((model) => model.name),
        { id: "model", value: name, onchange: go("") },
      ),
    ),
    field("Version", select(choices, { id: "version", value: version ?? "", onchange: go(`${name}/`) })),
  ];
}

function oneRow(model, reference, level, mayExplain, signal) {
  // By its number, so that the form, the answer and its explanation are of one version even if another is promoted.
  const path = modelPath(model.name, model.version);
  const answer = h("div.stack", { "aria-live": "polite" }, loading("Predicting"));
  const [effects, neighbours] = [h("div.stack"), h("div.stack")];
  const code = snippets(reference);
  const targets = model.classes ? [] : targetsOf(model);
  const output = targets.length > 1 ? select(targets, { onchange: () => update() }) : null;

  const update = oneAtATime(async (isOutdated) => {
    const rows = [form.row()];
    for (const box of [answer, effects, neighbours]) box.ariaBusy = true;
    try {
      const send = (options) => request("POST", `${path}/predict`, { json: { rows, ...options }, signal });
      const { reply, interval, remarks } = await withInterval(level, send);
      fill(answer, result(model, reply, interval), notes([...reply.notes, ...remarks]));
      answer.ariaBusy = false;
      code.show(rows, interval);
      if (!isOutdated()) await explain(rows);
    } catch (error) {
      fill(answer, failure(error));
      for (const box of [effects, neighbours]) fill(box, absent("There is no prediction to explain."));
    }
    for (const box of [answer, effects, neighbours]) box.ariaBusy = isOutdated();
  });

  async function explain(rows) {
    if (!mayExplain) return;
    try {
      const reply = await request("POST", `${path}/explain`, { json: { rows, output: output?.value }, signal });
      const parts = explanation(model, reply.explanations[0]);
      fill(effects, parts.effects);
      fill(neighbours, parts.neighbours);
    } catch (error) {
      for (const box of [effects, neighbours]) fill(box, failure(error));
    }
  }

  const form = rowForm(model, update);
  level?.addEventListener("change", update);
  update();
  const why = mayExplain
    ? [output && field("Target to explain", output), effects]
    : absent("Explanations show training rows, so they need a key with the `train` role.");
  return [
    h(
      "div.pair",
      card("Inputs", "They start at typical values.", form.element),
      h(
        "div.stack",
        h("section.card.stack", { "aria-label": "Prediction" }, h("div.heading", h("h2", "Prediction"), level), answer),
        card("Why", null, why),
      ),
    ),
    mayExplain &&
      card(
        "Training rows behind it",
        "Those that contribute most: similarity to this row × coefficient α. Rows count from 0.",
        neighbours,
      ),
    h("div.pair", fileScoring(model, level, signal), code.element),
  ];
}
