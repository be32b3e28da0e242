// The settings of training. A control's name is the API's, and a blank one is left to the service.

import { card } from "../kit/blocks.js";
import { h } from "../kit/dom.js";
import { AUTOMATIC, choice, field, filledIn, text } from "../kit/fields.js";
import { capitalised } from "../kit/format.js";
import { kernelName } from "../kit/model.js";

const KERNELS = ["linear", "polynomial", "rbf", "laplacian", "matern", "cosine", "chi2", "sigmoid"];

export function trainingForm(file, columns, onTrain) {
  const name = h("input", {
    value: modelName(file.name),
    required: true,
    pattern: "[A-Za-z0-9][A-Za-z0-9._\\-]{0,99}",
    title: "Letters, digits, '.', '-' and '_', starting with a letter or digit.",
    autocomplete: "off",
    spellcheck: "false",
  });
  const button = h("button.primary", "Train");
  const onsubmit = async (event) => {
    event.preventDefault();
    const chosen = filledIn(form);
    button.disabled = true;
    await onTrain(name.value, { ...chosen, ...columns.settings([chosen.weights, chosen.groups]) });
    button.disabled = false;
  };
  const form = h(
    "form.stack",
    { onsubmit },
    field("Column to predict", columns.targetSelect),
    field("Model name", name, "A name in use gets a new version."),
    choice(
      "Effort",
      "effort",
      [
        ["", "Normal"],
        ["fast", "Fast"],
        ["best", "Best"],
      ],
      "Trades time for accuracy.",
    ),
    h("details", h("summary", "More settings"), h("div.fields", advanced(columns.names))),
    button,
  );
  return card("Model", null, form);
}

function advanced(names) {
  const anyColumn = [["", "None"], ...names];
  return [
    choice("Task", "task", [AUTOMATIC, ["regression", "Regression"], ["classification", "Classification"]]),
    choice("Method", "method", [
      ["", "Ridge"],
      ["absolute", "Absolute error"],
      ["svm", "SVM"],
      ["logistic", "Logistic"],
      ["perceptron", "Perceptron"],
    ]),
    choice("Kernel", "kernel", [
      AUTOMATIC,
      ...KERNELS.map((kernel) => [kernel, kernelName(kernel).replace(/^[a-z]/, capitalised)]),
    ]),
    choice("Validation", "cv", [
      AUTOMATIC,
      ["loo", "Leave one out"],
      ["kfold", "5 folds"],
      ["holdout", "Holdout"],
      ["none", "None"],
    ]),
    text("Penalty λ", "lambda", "Tuned", "One, or a list: 0.1, 1"),
    text("Scale γ", "gamma", "Tuned", "One, or a list"),
    choice("Groups", "groups", anyColumn, "Each stays in one fold"),
    choice("Time", "time", anyColumn, "Folds predict forward"),
    choice("Row weights", "weights", anyColumn),
  ];
}

function modelName(fileName) {
  const plain = fileName.replace(/\..*/, "").normalize("NFKD").replace(/\p{M}/gu, "");
  return (
    plain
      .replace(/[^\w-]+/g, "-")
      .replace(/^[-_]+|-+$/g, "")
      .slice(0, 100) || "model"
  );
}
