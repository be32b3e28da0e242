// What a forecaster's report has in place of a table model's plots.

import { card } from "../kit/blocks.js";
import { DASHED, axis, chart, colour, line } from "../kit/chart.js";
import { h } from "../kit/dom.js";
import { awaiting } from "../kit/feedback.js";
import { cell, number } from "../kit/format.js";
import { pathOf, request } from "../service/calls.js";
import { forecastPlot, historyFor } from "./plot.js";

const LEVEL = 0.9;

export function forecastCards(model, signal) {
  const { step, periods, by_step } = model.forecast;
  const first = model.columns.find(({ name }) => name === model.settings.series)?.levels.slice(0, 1);
  const json = { interval: LEVEL, history: historyFor(model), series: first };
  const plot = (reply) => forecastPlot(model, reply, reply.series?.[0], LEVEL, signal);
  const seasons = periods.length
    ? `It repeats every ${periods.map((each) => number(each)).join(" and ")} steps.`
    : "No season plainly shows.";
  return h(
    "div.pair",
    card(
      first ? `Forecast for ${cell(first[0])}` : "Forecast",
      `One step is ${step}. ${seasons}`,
      awaiting(request("POST", `${pathOf(model)}/forecast`, { json, signal }), "Forecasting", plot),
    ),
    card(
      "Error by step",
      "Of forecasts made from earlier points in the history.",
      chart("Error by steps ahead", signal, () => errors(by_step)).element,
    ),
  );
}

function errors(steps) {
  const points = (name) => steps.map((each) => ({ x: each.step, y: each[name] }));
  const marked = { pointRadius: steps.length < 40 ? 3 : 0, clip: false };
  return {
    x: axis("Steps ahead", { min: 1, ticks: { precision: 0 } }),
    y: axis("Mean absolute error", { min: 0 }),
    datasets: [
      line("Model", points("mae"), colour("accent"), marked),
      line("Repeating the past", points("seasonal_naive_mae"), colour("second"), { ...DASHED, ...marked }),
    ],
    tooltip: ({ x, y }, { label }) => `${label}, step ${x}: ${number(y)}`,
  };
}
