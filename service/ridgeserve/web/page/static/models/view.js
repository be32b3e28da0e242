// Models: the catalogue, or one model's versions with the report of one of them.

import { mayTrain, modelPath, request } from "../kit/api.js";
import { badge, bars, heading } from "../kit/blocks.js";
import { h } from "../kit/dom.js";
import { empty, noModels } from "../kit/feedback.js";
import { count, moment } from "../kit/format.js";
import { errorOf, recipeOf, targetsOf } from "../kit/model.js";
import { report } from "./report.js";
import { servingOf, versionsCard } from "./versions.js";

export const view = ([name, version], signal) => (name ? oneModel(name, version, signal) : catalogue(signal));

async function catalogue(signal) {
  const { models } = await request("GET", "models", { signal });
  if (!models.length) return [heading("Models"), noModels()];
  const toTrain = (await mayTrain()) && h("a.button.primary", { href: "#/train" }, "Train a model");
  return [heading("Models", "Each is shown by the version that serves.", toTrain), h("div.tiles", models.map(tile))];
}

function tile(model) {
  const error = errorOf(model.metrics);
  return h(
    "a.card.stack.tile",
    { href: `#/models/${model.name}` },
    h("header", h("div.heading", h("h2", model.name), badge(`version ${model.version}`)), h("p.muted", purpose(model))),
    error
      ? bars(
          [
            [error.label, error.value],
            ["Baseline", error.baseline],
          ],
          error.format,
        )
      : h("p.muted", "Its error was not measured."),
    h("small", recipeOf(model), h("br"), `${count(model.versions.length, "version")} · ${moment(model.created_at)}`),
  );
}

const purpose = (model) => [
  model.classes ? "Classifies " : "Predicts ",
  h("strong", targetsOf(model).join(", ")),
  ` from ${count(model.features.length, "column")}`,
];

async function oneModel(name, version, signal) {
  let versions, model;
  try {
    ({ versions } = await request("GET", `${modelPath(name)}/versions`, { signal }));
    model = await request("GET", modelPath(name, version || servingOf(versions).version), { signal });
  } catch (error) {
    if (error.status !== 404) throw error;
    return empty("model", "No such model", error.message, h("a.button", { href: "#/models" }, "See all models"));
  }
  const mayChange = await mayTrain();
  const title = [h("a.crumb", { href: "#/models" }, "Models"), h("span.crumb", " / "), model.name];
  const toPredict = h("a.button.primary", { href: `#/predict/${model.name}/${model.version}` }, "Predict with it");
  return [
    heading(title, purpose(model), toPredict),
    versionsCard(versions, model, mayChange),
    report(model, mayChange, signal),
  ];
}
