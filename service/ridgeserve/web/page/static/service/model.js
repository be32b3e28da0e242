// A model in a few words, as several views give it.

import { capitalised, number, percent, roundPercent } from "../kit/format.js";

const METHODS = {
  ridge: "Ridge",
  absolute: "Absolute error",
  svm: "SVM",
  logistic: "Logistic",
  perceptron: "Perceptron",
};
const KERNELS = { auto: "learnt", rbf: "RBF", laplacian: "Laplacian", matern: "Matérn", chi2: "χ²" };

/** Why a model's error is not quite that of its held-out predictions. */
export const CORRECTION = "allows for the settings having been chosen on these same rows";

export const targetsOf = (model) => [model.target].flat();

export const rmseOf = ({ metrics }, target) => (metrics?.targets?.[target] ?? metrics)?.rmse;

export const methodName = (method) => METHODS[method] ?? capitalised(method);

/** What a model predicts in place of the mean, such as "90% quantile". */
export function quantileOf({ settings: { method, quantile = 0.5 } }) {
  return method === "absolute" && (quantile === 0.5 ? "median" : `${roundPercent(quantile)} quantile`);
}

// Of a bare expansion, the method is not known.
export const isImported = (model) => model.imported || !model.settings.method;

export const kernelName = (kernel) => KERNELS[kernel] ?? kernel;

export function recipeOf(model) {
  const { method, kernel, lambda, solver } = model.settings;
  return [
    isImported(model) && "Imported",
    method && methodName(method),
    quantileOf(model),
    `${kernelName(kernel)} kernel`,
    model.terms && "blended",
    model.settings.transform === "log" && "log target",
    solver === "nystrom" && "Nyström",
    lambda != null && `λ = ${number(lambda, 3)}`,
  ]
    .filter(Boolean)
    .join(" · ");
}

/** What came of `promote=if_better`, if the version was trained with it. */
export const promotionNotes = ({ promotion }) =>
  promotion
    ? [
        {
          code: !promotion.promoted && "not_promoted",
          message: `${promotion.promoted ? "Promoted" : "Not promoted"}. ${promotion.reason}`,
        },
      ]
    : [];

/** The figure by which models are compared, beside that of always giving the mean or the commonest class. */
export function errorOf(metrics) {
  if (!metrics) return null;
  const [label, value, baseline, format] =
    metrics.rmse == null
      ? ["Error rate", metrics.error_rate, metrics.baseline_error_rate, percent]
      : ["RMSE", metrics.rmse, metrics.baseline_rmse, number];
  return {
    label,
    value,
    baseline,
    format,
    text: format(value),
    baselineText: format(baseline),
    verdict: verdict(value, baseline),
  };
}

function verdict(value, baseline) {
  return value < baseline ? `${percent(1 - value / baseline)} below the baseline` : "no better than the baseline";
}
