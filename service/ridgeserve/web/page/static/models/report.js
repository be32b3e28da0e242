// One version's report.

import { pathOf, request } from "../service/calls.js";
import { forecastCards } from "../forecast/report.js";
import { bars, card, figures, largest, numeric, table } from "../kit/blocks.js";
import { fill, h } from "../kit/dom.js";
import { absent, awaiting, notes } from "../kit/feedback.js";
import { cell, count, moment, number, percent, signed } from "../kit/format.js";
import { errorOf, headlineOf, isImported, promotionNotes, quantileOf, targetsOf, termName } from "../service/model.js";
import { exportCard } from "./export.js";
import { heldOut, worstRows } from "./held-out.js";
import { spectrum } from "./spectrum.js";
import { thresholdCard } from "./threshold.js";
import { validation } from "./validation.js";

const BARS_SHOWN = 10;

export const report = (model, mayDiagnose, signal) => [
  headline(model),
  notes([...promotionNotes(model), ...kindNotes(model), ...model.notes]),
  model.forecast ? forecastCards(model, signal) : insight(model, mayDiagnose, signal),
  settings(model),
  lineage(model),
  mayDiagnose && exportCard(model, signal),
];

function insight(model, mayDiagnose, signal) {
  const diagnostics = mayDiagnose && request("GET", `${pathOf(model)}/diagnostics`, { signal });
  const diagnosed = (render) =>
    diagnostics ? awaiting(diagnostics, "Working it out", render) : absent("This needs a key with the `train` role.");
  const [threshold, extras] = [h("div"), h("div.stack")];
  // The cards above show a failure, so here it is let pass.
  if (diagnostics)
    diagnostics.then(
      (found) => {
        fill(threshold, thresholdCard(model, found.held_out, signal));
        fill(extras, weights(model, found), worstRows(model, found.worst_rows));
      },
      () => {},
    );
  return [
    byTarget(model.metrics?.targets),
    h(
      "div.pair",
      card(
        "Predicted against actual",
        "Each row as predicted by a fit that had not seen it.",
        model.metrics?.confusion ? heldOut(model) : diagnosed((found) => heldOut(model, found.held_out, signal)),
      ),
      card("Column importances", "Each column's share of how far predictions move.", importances(model)),
    ),
    threshold,
    h(
      "div.pair",
      card(
        "Cross-validation",
        "A small λ follows the noise, and a large one misses the pattern.",
        validation(model, signal),
      ),
      card(
        "Spectrum",
        "Directions whose eigenvalue is below λ are damped.",
        diagnosed((found) => spectrum(model, found, signal)),
      ),
    ),
    blend(model),
    extras,
  ];
}

function kindNotes(model) {
  const quantile = quantileOf(model);
  const messages = [
    model.threshold != null &&
      `It predicts ${cell(model.positive)} from a probability of ${number(model.threshold, 3)} up, at which its mistakes cost least.`,
    model.imported && model.metrics && "This version was imported. Its figures are those of its first training.",
    quantile &&
      quantile !== "median" &&
      `This model predicts the ${quantile}, and not the mean. It is off centre on purpose, which RMSE and R² count against it.`,
  ];
  return messages.filter(Boolean).map((message) => ({ message }));
}

function headline(model) {
  const { metrics, rows, points, classes } = model;
  const size = ["Rows", number(rows), points < rows && `kept as ${count(points, "point")}`];
  const error = headlineOf(model);
  if (!error)
    return figures([
      ["Error", "Not measured", isImported(model) ? "It was imported." : "It was trained without validation."],
      size,
    ]);
  const latest = errorOf(metrics.latest_fifth);
  return figures([
    [
      `${error.label} on unseen rows`,
      error.text,
      h(error.value < error.baseline ? "span.good" : "span.bad", error.verdict),
    ],
    ["Baseline", error.baselineText, error.basis],
    classes
      ? ["Accuracy", percent(metrics.accuracy), `an error rate of ${percent(metrics.error_rate)}`]
      : ["R²", number(metrics.r2, metrics.r2 > 0.999 ? 6 : 3), "share of the variance explained"],
    metrics.auc != null && ["AUC", number(metrics.auc, 3), "chance gets 0.5"],
    metrics.log_loss != null && ["Log loss", number(metrics.log_loss, 3), "lower is better"],
    model.forecast
      ? ["RMSE", number(metrics.rmse)]
      : !classes && ["Mean absolute error", number(metrics.mae), `baseline ${number(metrics.baseline_mae)}`],
    latest && [`${latest.label} on the latest fifth`, latest.text, "predicted from earlier rows"],
    size,
  ]);
}

function byTarget(targets) {
  if (!targets) return null;
  const rows = Object.entries(targets).map(([name, own]) => [
    name,
    number(own.rmse),
    number(own.baseline_rmse),
    number(own.r2, 3),
    number(own.mae),
  ]);
  const columns = ["Target", ...["RMSE", "Baseline", "R²", "Mean absolute error"].map(numeric)];
  return card(
    "Error by target",
    "The figures above average over the targets, whatever their units.",
    table("Error by target", columns, rows),
  );
}

function importances(model) {
  if (!model.importances) return absent("Importances are measured in training, so an imported model has none.");
  return bars(largest(Object.entries(model.importances), BARS_SHOWN, "columns"), percent);
}

function weights(model, { weights, intercept }) {
  if (!weights) return null;
  const outputs = model.classes?.length === 2 ? model.classes.slice(1) : (model.classes ?? targetsOf(model));
  const row = ([name, values]) => [h("span.whole", name), ...[values].flat().map(signed)];
  const rows = [...Object.entries(weights), ["(intercept)", intercept]].map(row);
  return card(
    "Linear weights",
    `What one unit more of a feature adds to ${model.classes ? "the score of a class" : "the prediction"}.`,
    h("div.first-fixed", table("Linear weights", ["Feature", ...outputs.map(cell).map(numeric)], rows)),
  );
}

function blend({ terms }) {
  if (!terms) return null;
  const shares = terms.filter(({ weight }) => weight != null).map(({ name, weight }) => [termName(name), weight]);
  return card(
    "Blend",
    "The model is a weighted average of these terms. λ and the spectrum are the learnt kernel's.",
    bars(shares, percent, 1),
  );
}

const facts = (title, entries) =>
  h(
    "details.card",
    h("summary", title),
    h(
      "dl.settings",
      entries.map(([name, value]) => h("div", h("dt", name), h("dd", value))),
    ),
  );

const settings = (model) =>
  facts(
    "Settings, as resolved",
    Object.entries(model.settings).map(([name, value]) => [name, [value].flat().map(cell).join(", ")]),
  );

const lineage = ({ name, created_at, lineage: { parent, release, tags, data_sha256 } }) =>
  facts("Lineage", [
    ["Created", moment(created_at)],
    ["Parent", parent ? h("a", { href: `#/models/${name}/${parent}` }, `Version ${parent}`) : "None"],
    ["Tags", tags.join(", ") || "None"],
    ["Release", release],
    ["SHA-256 of the upload", cell(data_sha256)],
  ]);
