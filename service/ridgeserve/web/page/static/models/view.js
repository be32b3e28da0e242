// Models: the catalogue, or one model's versions with the report of one of them.

import { badge, bars, heading } from "../kit/blocks.js";
import { h, redraw } from "../kit/dom.js";
import { noModels } from "../kit/feedback.js";
import { count, moment } from "../kit/format.js";
import { mayTrain, modelPath, request } from "../service/calls.js";
import { gone, listModels, versionMeant, watchModels, watchVersion } from "../service/catalogue.js";
import { headlineOf, quantileOf, recipeOf, targetsOf } from "../service/model.js";
import { versionTabs } from "./tabs.js";
import { versionsCard } from "./versions.js";

export async function view([name, selector, tab], signal) {
  const models = await listModels({ signal });
  return (name ? oneModel : catalogue)(models, await mayTrain(), signal, name, selector, tab);
}

function catalogue(models, mayChange, signal) {
  const [box, tiles] = [h("div.stack"), h("div.tiles")];
  const toTrain = mayChange && h("a.button.primary", { href: "#/train" }, "Train a model");
  const label = "Find by name or tag";
  const search = h("input.search", {
    id: "search",
    type: "search",
    placeholder: label,
    "aria-label": label,
    oninput: filter,
  });

  function filter() {
    const isWanted = (text) => text.toLowerCase().includes(search.value.trim().toLowerCase());
    const found = models.filter(({ name, lineage }) => [name, ...lineage.tags].some(isWanted));
    redraw(tiles, found.length ? found.map(tile) : h("p.muted", "No model has that in its name or its tags."));
  }

  function draw(list) {
    models = list;
    filter();
    redraw(
      box,
      list.length
        ? [heading("Models", "Each is shown by the version that serves.", search, toTrain), tiles]
        : [heading("Models"), noModels()],
    );
  }

  draw(models);
  watchModels(models, signal, draw);
  return box;
}

function tile(model) {
  const error = headlineOf(model);
  return h(
    "a.card.stack.tile",
    { id: `model-${model.name}`, href: `#/models/${model.name}` },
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
    h(
      "div.row",
      model.lineage.tags.map((tag) => badge(`#${tag}`)),
    ),
    h("small", recipeOf(model), h("br"), `${count(model.versions.length, "version")} · ${moment(model.created_at)}`),
  );
}

const purpose = (model) => [
  model.classes ? "Classifies " : model.forecast ? "Forecasts " : "Predicts ",
  quantileOf(model) && `the ${quantileOf(model)} of `,
  h("strong", targetsOf(model).join(", ")),
  model.forecast ? ` over ${model.settings.time}` : ` from ${count(model.features.length, "column")}`,
];

async function oneModel(models, mayChange, signal, name, selector, tab) {
  const version = versionMeant(models, name, selector);
  const look = watchVersion(models, name, selector, signal, () => version && showVersions());
  if (!version) return gone(models, name, selector);
  const model = await request("GET", modelPath(name, version), { signal });
  const listing = h("div");
  let listed;

  async function showVersions() {
    const { versions } = await request("GET", `${modelPath(name)}/versions`, { signal });
    // What changed may be another model.
    if (listed !== (listed = JSON.stringify(versions))) redraw(listing, versionsCard(versions, model, mayChange, look));
  }

  await showVersions();
  const title = [h("a.crumb", { href: "#/models" }, "Models"), h("span.crumb", " / "), name];
  const toPredict = h("a.button.primary", { href: `#/predict/${name}/${version}` }, "Predict with it");
  return [
    heading(title, purpose(model), toPredict),
    listing,
    versionTabs(
      model,
      models.find((each) => each.name === name),
      tab,
      mayChange,
      signal,
    ),
  ];
}
