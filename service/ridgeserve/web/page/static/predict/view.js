// Predict: one row from a form, or a whole file.

import { forecasting } from "../forecast/predict.js";
import { card, heading } from "../kit/blocks.js";
import { fill, h, redraw, refresh } from "../kit/dom.js";
import { absent, failure, loading, noModels, notes } from "../kit/feedback.js";
import { field, select } from "../kit/fields.js";
import { mayTrain, modelPath, oneAtATime, pathOf, request } from "../service/calls.js";
import { gone, listModels, versionMeant, watchVersion } from "../service/catalogue.js";
import { targetsOf } from "../service/model.js";
import { explanation } from "./explanation.js";
import { fileScoring } from "./file.js";
import { rowForm } from "./form.js";
import { intervalChooser, withInterval } from "./interval.js";
import { result } from "./result.js";
import { snippets } from "./snippets.js";

export async function view([name, selector], signal) {
  const models = await listModels({ signal });
  if (!name && models.length) {
    location.replace(`#/predict/${models.toSorted((a, b) => b.created_at - a.created_at)[0].name}`);
    return loading("Loading");
  }
  const version = versionMeant(models, name, selector);
  const choosers = h("div.row");
  const showChoices = (list) => version && redraw(choosers, pickers(list, name, selector));
  watchVersion(models, name, selector, signal, name ? showChoices : refresh);
  if (!version) return name ? gone(models, name, selector) : [heading("Predict"), noModels()];
  showChoices(models);
  const model = await request("GET", modelPath(name, version), { signal });
  const reference = selector ? `${name}@${selector}` : name;
  return [
    heading("Predict", "Change a value, and the answer follows.", choosers),
    model.forecast
      ? forecasting(model, reference, signal)
      : oneRow(model, reference, intervalChooser(model), await mayTrain(), signal),
  ];
}

function pickers(models, name, selector = "") {
  const { version, versions } = models.find((model) => model.name === name);
  const go = (start) => (event) => (location.hash = `#/predict/${start}${event.target.value}`);
  const alias = Number(selector) || !selector ? [] : [selector];
  const choices = [["", `Serving (${version})`], ...alias, ...versions.toReversed()];
  return [
    field(
      "Model",
      select(
        models.map((model) => model.name),
        { id: "model", value: name, onchange: go("") },
      ),
    ),
    field("Version", select(choices, { id: "version", value: selector, onchange: go(`${name}/`) })),
  ];
}

function oneRow(model, reference, level, mayExplain, signal) {
  const path = pathOf(model);
  const answer = h("div.stack", { "aria-live": "polite" }, loading("Predicting"));
  const [effects, neighbours] = [h("div.stack"), h("div.stack")];
  const code = snippets(reference, "predict");
  const targets = model.classes ? [] : targetsOf(model);
  const output = targets.length > 1 ? select(targets, { onchange: () => update() }) : null;

  const update = oneAtATime(async (isOutdated) => {
    const rows = [form.row()];
    for (const box of [answer, effects, neighbours]) box.ariaBusy = true;
    try {
      const send = (options) => {
        code.show(rows[0], options);
        return request("POST", `${path}/predict`, { json: { rows, ...options }, signal });
      };
      const { reply, interval, remarks } = await withInterval(level, send);
      fill(answer, result(model, reply, interval), notes([...reply.notes, ...remarks]));
      answer.ariaBusy = false;
      if (!isOutdated()) await explain(rows, model.classes ? String(reply.predictions[0]) : output?.value);
    } catch (error) {
      fill(answer, failure(error));
      for (const box of [effects, neighbours]) fill(box, absent("There is no prediction to explain."));
    }
    for (const box of [answer, effects, neighbours]) box.ariaBusy = isOutdated();
  });

  async function explain(rows, output) {
    if (!mayExplain) return;
    try {
      const reply = await request("POST", `${path}/explain`, { json: { rows, output }, signal });
      const parts = explanation(model, reply.explanations[0]);
      fill(effects, parts.effects);
      fill(neighbours, parts.neighbours);
    } catch (error) {
      for (const box of [effects, neighbours]) fill(box, failure(error));
    }
  }

  const form = rowForm(model, update, signal);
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
