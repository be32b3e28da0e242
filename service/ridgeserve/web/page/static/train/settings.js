// The settings behind "More settings". They come from the OpenAPI document, so the page has all that train takes.

import { h } from "../kit/dom.js";
import { prose } from "../kit/feedback.js";
import { capitalised } from "../kit/format.js";
import { columnChoice, choice, pair, text, values } from "../kit/settings.js";
import { request } from "../service/calls.js";
import { MEASURES } from "../service/measures.js";
import { kernelName, methodName } from "../service/model.js";

// `blank` says what leaving a setting out means, and `label` names an option.
const USUAL = {
  method: { title: "Method", label: methodName },
  kernel: { title: "Kernel", label: (name) => kernelName(name).replace(/^[a-z]/, capitalised), hidden: ["poly"] },
  cv: { title: "Validation", label: (name) => ({ loo: "Leave one out", kfold: "K folds" })[name] ?? capitalised(name) },
  metric: { title: "Tune by", label: (name) => MEASURES[name].title },
  lambda: { title: "Penalty λ", blank: "Tuned", hint: "One, or a list: 0.1, 1" },
  gamma: { title: "Scale γ", blank: "Tuned", hint: "One, or a list" },
  groups: { title: "Groups", isColumn: true, hint: "Each stays in one fold" },
  time: { title: "Time", isColumn: true, hint: "Folds predict forward" },
  weights: { title: "Row weights", isColumn: true },
  transform: { title: "Transform", label: (name) => ({ log: "Logarithm", none: "As it is" })[name] },
  bounds: { title: "Bounds on predictions", ends: ["Least", "Greatest"], hint: "Either may stay blank" },
  tags: { title: "Tags", blank: "None", hint: "Such as march, trial" },
};
// The columns' roles set the first five. The others have no use with an uploaded file.
const LEFT_OUT = ["target", "features", "ignore", "categorical", "text", "wait", "source"];

let described;

/** The settings that train takes, each as `{ name, description, schema }`. */
export async function trainingSettings(signal) {
  described ??= (await request("GET", "openapi.json", { signal })).paths["/models/{name}/train"].post.parameters;
  return described.filter((parameter) => parameter.in === "query" && !LEFT_OUT.includes(parameter.name));
}

export function moreSettings(settings) {
  const usual = Object.entries(USUAL)
    .filter(([name]) => settings.some((each) => each.name === name))
    .map(([name, look]) =>
      control(
        settings.find((each) => each.name === name),
        look,
      ),
    );
  const others = settings
    .filter(({ name }) => !(name in USUAL))
    .map((each) =>
      control(each, { title: capitalised(each.name.replaceAll("_", " ")), hint: prose(each.description) }),
    );
  return h(
    "details",
    h("summary", "More settings"),
    h("div.stack", h("div.fields", usual), h("details", h("summary", "All other settings"), h("div.stack", others))),
  );
}

function control({ name, schema }, { title, hint, blank = "Automatic", label = String, hidden = [], isColumn, ends }) {
  if (ends) return pair(title, name, ends, hint);
  if (isColumn) return columnChoice(title, name, hint);
  const kinds = alternatives(schema);
  const words = kinds.some(({ type }) => type === "boolean")
    ? ["true", "false"]
    : kinds.find((kind) => kind.enum)?.enum;
  if (words) {
    const offered = words.filter((word) => word !== "auto" && !hidden.includes(word));
    return choice(title, name, [["", blank], ...offered.map((word) => [word, label(word)])], hint);
  }
  const isNumeric = kinds.some(({ type }) => type === "number" || type === "integer");
  return (isNumeric ? values : text)(title, name, blank, hint);
}

const alternatives = (schema) => (schema.anyOf ?? (schema.items && [schema.items]))?.flatMap(alternatives) ?? [schema];
