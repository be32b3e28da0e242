// A model in a few words, as several views give it.

import { capitalised, count, number, percent, roundPercent, sum } from "../kit/format.js";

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

const TERMS = { learnt: "Learnt kernel", forest: "Forest", gain: "Gain kernel" };

export const termName = (name) => TERMS[name] ?? capitalised(name);

/** What a model predicts in place of the mean, such as "90% quantile". */
export function quantileOf({ settings: { method, quantile = 0.5 } }) {
  return method === "absolute" && (quantile === 0.5 ? "median" : `${roundPercent(quantile)} quantile`);
}

// Of a bare expansion, the method is not known.
export const isImported = (model) => model.imported || !(model.settings.method || model.forecast);

export const kernelName = (kernel) => KERNELS[kernel] ?? kernel;

export function recipeOf(model) {
  const { method, kernel, lambda, solver } = model.settings;
  return [
    isImported(model) && "Imported",
    model.forecast && `Forecaster · ${count(model.forecast.horizon, "step")} of ${model.forecast.step}`,
    method && methodName(method),
    quantileOf(model),
    model.terms ? `blend of ${model.terms.length}` : kernel && `${kernelName(kernel)} kernel`,
    model.settings.transform === "log" && "log target",
    solver === "nystrom" && "Nyström",
    lambda != null && !model.terms && `λ = ${number(lambda, 3)}`,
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

/** The error beside that of always giving the mean or the commonest class. */
export function errorOf(metrics) {
  if (!metrics) return null;
  return metrics.rmse == null
    ? beside("Error rate", metrics.error_rate, metrics.baseline_error_rate, percent, "always the commonest class")
    : beside("RMSE", metrics.rmse, metrics.baseline_rmse, number, "always the mean");
}

/** The figure by which a model is judged. One with `costs` makes more mistakes on purpose, so it goes by their cost. */
export function headlineOf({ metrics, settings: { costs }, classes, positive, forecast }) {
  if (forecast && metrics) return beside("MAE", metrics.mae, forecast.seasonal_naive_mae, number, "repeating the past");
  if (!costs || !metrics?.confusion) return errorOf(metrics);
  const place = classes.indexOf(positive);
  const [wanted, others] = [metrics.confusion[place], metrics.confusion[1 - place]];
  const cost = costs[0] * others[place] + costs[1] * wanted[1 - place];
  const baseline = Math.min(costs[0] * sum(others), costs[1] * sum(wanted));
  const rows = sum(wanted) + sum(others);
  return beside("Mean cost", cost / rows, baseline / rows, number, "always the cheaper class");
}

function beside(label, value, baseline, format, basis) {
  const verdict =
    value < baseline ? `${percent(1 - value / baseline)} below the baseline` : "no better than the baseline";
  return { label, value, baseline, format, basis, text: format(value), baselineText: format(baseline), verdict };
}
