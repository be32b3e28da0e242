// The figures by which the service scores a model, as the page names and writes them.

import { number, percent, roundPercent } from "../kit/format.js";

const plain = (title, more) => ({ title, shown: Number, format: number, ...more });
const share = (title, more) => plain(title, { format: percent, tick: roundPercent, ...more });
const RISING = { isRising: true };

/** `shown` turns the service's value into the one that `title` names. If `isRising`, higher is better. */
export const MEASURES = {
  mse: plain("RMSE", { shown: Math.sqrt }),
  loss: plain("Loss"),
  rmse: plain("RMSE"),
  mae: plain("MAE"),
  r2: plain("R²", RISING),
  error_rate: share("Error rate"),
  log_loss: plain("Log loss"),
  auc: plain("AUC", RISING),
  average_precision: plain("Average precision", RISING),
  f1: plain("F1", RISING),
  balanced_accuracy: share("Balanced accuracy", RISING),
};
const COMPARED = ["rmse", "mae", "r2", "error_rate", "log_loss", "auc", "average_precision", "f1", "balanced_accuracy"];

/** The names of those that any of the metrics has. */
export const measuresIn = (...metrics) => COMPARED.filter((name) => metrics.some((each) => each?.[name] != null));

export const written = (metrics, name) => (metrics?.[name] == null ? "–" : MEASURES[name].format(metrics[name]));
