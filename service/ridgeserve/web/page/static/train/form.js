// What to train: the target, the task, the model's name and the settings. A blank one is left to the service.

import { card } from "../kit/blocks.js";
import { DOUBLE_CLICK_MS, fill, h } from "../kit/dom.js";
import { checkbox, field, select } from "../kit/fields.js";
import { stem } from "../kit/files.js";
import { cell, count } from "../kit/format.js";
import { AUTOMATIC, choice, columnChoice, filledIn, pair, setting } from "../kit/settings.js";
import { pause } from "../service/calls.js";
import { targetsOf } from "../service/model.js";
import { columnChooser } from "./columns.js";
import { moreSettings } from "./settings.js";

const MOST_CLASSES_PROPOSED = 10;
const FEWEST_ROWS_A_CLASS = 3;
const FOR_FORECASTS = ["transform", "bounds", "tags"];
const EFFORTS = [
  ["", "Normal"],
  ["fast", "Fast"],
  ["best", "Best"],
];

/** `show` takes each preview of the file, and `showModels` the catalogue. `columns` is the table of their roles. */
export function trainingForm(fileName, suggestedTarget, settings, onTrain) {
  const name = nameField(modelName(fileName));
  const task = taskField();
  const columns = columnChooser(suggestedTarget, task.showTargets);
  const forecast = forecastFields((isOn) => {
    task.element.hidden = isOn;
    for (const each of more.querySelectorAll(".field, details"))
      each.hidden = isOn && !FOR_FORECASTS.includes(each.querySelector("[name]").name);
  });
  const button = h("button.primary", "Train");
  const onsubmit = async (event) => {
    event.preventDefault();
    const chosen = filledIn(form);
    const reserved = chosen.horizon ? [chosen.time, chosen.series] : [chosen.weights, chosen.groups];
    button.disabled = true;
    const training = onTrain(name.input.value, { ...chosen, ...columns.settings(reserved) });
    await Promise.all([training, pause(DOUBLE_CLICK_MS)]);
    button.disabled = false;
  };
  const form = h(
    "form.stack",
    { onsubmit, onchange: ({ target }) => target.name === "method" && task.showMethod(target.value) },
    field("Column to predict", columns.targetSelect, columns.targetHint, h("code", "target")),
    forecast.element,
    task.element,
    name.element,
    choice("Effort", "effort", EFFORTS, "Trades time for accuracy."),
    button,
  );
  // Outside a forecast, `time` orders the folds.
  const more = moreSettings(settings.filter((each) => each.name === "time" || !form.elements[each.name]));
  button.before(more);

  function show(preview) {
    const names = preview.columns.map((column) => column.name);
    for (const control of form.querySelectorAll("[data-columns]")) {
      const { value } = control;
      const options = [...new Set(["", ...names, value])];
      fill(
        control,
        options.map((each) => h("option", { value: each }, each || "None")),
      );
      control.value = value;
    }
    forecast.show(preview);
    task.showRows(preview.rows);
    columns.show(preview);
  }

  return { element: card("Model", null, form), columns: columns.element, show, showModels: name.showModels };
}

function forecastFields(onToggle) {
  const fields = h(
    "div.fields",
    { hidden: true },
    columnChoice("Time column", "time"),
    setting("Steps ahead", h("input", { name: "horizon", value: 12, inputmode: "numeric", required: true })),
    columnChoice("Series", "series", "If there are several"),
  );
  const onchange = ({ target }) => {
    fields.hidden = !target.checked;
    fields.querySelector("input").required = target.checked;
    onToggle(target.checked);
  };
  const show = ({ columns }) =>
    (fields.querySelector("select").value ||= columns.find(({ type }) => type === "date")?.name ?? "");
  return { element: [checkbox("Forecast it over time", { onchange }), fields], show };
}

/** Proposes classification for numbers that look like classes, until the user has chosen for that target. */
function taskField() {
  const chosen = new Map();
  let [targets, rows, method] = [[], 0, ""];
  const key = () => JSON.stringify(targets.map(({ name }) => name));
  const options = [AUTOMATIC, ["regression", "Regression"], ["classification", "Classification"]];
  const control = select(options, { name: "task", onchange: () => show(chosen.set(key(), control.value)) });
  const hint = h("span");
  const classes = twoClassFields();

  function show() {
    const values = (targets.length === 1 && targets[0].type === "number" && targets[0].values) || [];
    const areFew = values.length <= MOST_CLASSES_PROPOSED && values.every(Number.isInteger);
    const repeat = values.length > 1 && rows >= FEWEST_ROWS_A_CLASS * values.length;
    const proposes = repeat && (values.length === 2 || areFew) && method !== "absolute";
    control.value = chosen.get(key()) ?? (proposes ? "classification" : "");
    const isOfClasses = control.value ? control.value === "classification" : targets[0]?.type !== "number";
    classes.show(key(), isOfClasses && targets.length === 1 ? targets[0].values : null);
    const reason = `The target has only the values ${values.join(", ")}, so classification is proposed.`;
    fill(hint, proposes && [reason, values.length > 2 && " For counts or ratings, regression may do better."]);
  }

  return {
    element: h("div.stack", setting("Task", control, hint), classes.element),
    showRows: (amount) => (rows = amount),
    showTargets: (columns) => show((targets = columns)),
    showMethod: (name) => show((method = name)),
  };
}

/** Which of two classes to detect, and what mistakes cost. A choice of class holds for its own target only. */
function twoClassFields() {
  const chosen = new Map();
  let target;
  const positive = select([], { name: "positive", onchange: () => chosen.set(target, positive.value) });
  const element = h(
    "div.stack",
    setting("Class to detect", positive),
    pair("Cost of a mistake", "costs", ["False alarm", "Miss"], "Such as 1 and 5. They set the threshold."),
  );

  function show(key, values) {
    target = key;
    element.hidden = values?.length !== 2;
    fill(
      positive,
      h("option", { value: "" }, "Automatic"),
      values?.map((value) => h("option", { value }, cell(value))),
    );
    positive.value = chosen.get(target) ?? "";
  }

  return { element, show };
}

/** Says whether the name is that of a model, which then gets a version. */
function nameField(value) {
  let models = [];
  const hint = h("span");
  const input = h("input", {
    value,
    required: true,
    pattern: "[A-Za-z0-9][A-Za-z0-9._\\-]{0,99}",
    title: "Latin letters, digits, '.', '-' and '_', starting with a letter or digit.",
    autocomplete: "off",
    spellcheck: "false",
    oninput: show,
  });

  const promote = checkbox("Serve it only if it is better", { name: "promote", value: "if_better", onchange: show });

  function show() {
    const model = models.find(({ name }) => name === input.value);
    promote.hidden = !model;
    if (!model) return fill(hint, "A new model.");
    const known = `This model predicts ${targetsOf(model).join(", ")}, and has ${count(model.versions.length, "version")}.`;
    fill(
      hint,
      h("strong", known),
      "prod" in model.alias_versions || promote.control.checked
        ? " It gets another."
        : " It gets another, which will serve.",
    );
  }

  return { element: [field("Model name", input, hint), promote], input, showModels: (list) => show((models = list)) };
}

/** A name holds only Latin letters. Where others are lost, a digest of them keeps different files apart. */
function modelName(fileName) {
  const letters = stem(fileName).normalize("NFKD");
  const plain = letters.replace(/(?<=[a-z])\p{M}+/giu, "");
  const name = plain.replace(/[^\w-]+/g, "-").replace(/^[-_]+|-+$/g, "");
  if (name && name.length <= 100 && !/(?!\w)[\p{L}\p{N}\p{So}]/u.test(plain)) return name;
  // FNV-1a
  const digest = [...letters].reduce((sum, letter) => Math.imul(sum ^ letter.codePointAt(0), 0x01000193), 0x811c9dc5);
  return `${name.slice(0, 90) || "model"}-${(digest >>> 0).toString(36)}`;
}
