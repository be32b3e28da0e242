// A model in a few words, as several views give it.

import { number, percent } from "./format.js";

const METHODS = {
  ridge: "Ridge",
  absolute: "Absolute error",
  svm: "SVM",
  logistic: "Logistic",
  perceptron: "Perceptron",
};
const KERNELS = { auto: "learnt", rbf: "RBF", laplacian: "Laplacian", matern: "Matérn", chi2: "χ²" };

export const targetsOf = (model) => [model.target].flat();

export const rmseOf = ({ metrics }, target) => (metrics?.targets?.[target] ?? metrics)?.rmse;

const methodOf = ({ settings }) => METHODS[settings.method] ?? "Imported";

export const kernelName = (kernel) => KERNELS[kernel] ?? kernel;

export function recipeOf(model) {
  const { kernel, lambda } = model.settings;
  return [methodOf(model), `${kernelName(kernel)} kernel`, lambda != null && `λ = ${number(lambda, 3)}`]
    .filter(Boolean)
    .join(" · ");
}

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
