// Predict, for a forecaster: the next steps of each series.

import { card, numeric, table } from "../kit/blocks.js";
import { csvOf } from "../kit/csv.js";
import { fill, h } from "../kit/dom.js";
import { failure, loading, notes } from "../kit/feedback.js";
import { field, select } from "../kit/fields.js";
import { downloadLink } from "../kit/files.js";
import { cell, numberWithin, roundPercent } from "../kit/format.js";
import { setting } from "../kit/settings.js";
import { LEVELS } from "../predict/interval.js";
import { snippets } from "../predict/snippets.js";
import { formOf, pathOf, request } from "../service/calls.js";
import { fileTask } from "../service/reading.js";
import { forecastPlot, historyFor, placesOf } from "./plot.js";

const MOST_LISTED = 500;

export function forecasting(model, reference, viewSignal) {
  const path = `${pathOf(model)}/forecast`;
  const horizon = h("input", { name: "horizon", type: "number", min: 1, value: model.forecast.horizon });
  const level = select(
    LEVELS.map((each) => [each, roundPercent(each)]),
    { name: "interval", value: 0.9 },
  );
  const series = select([], { name: "series" });
  const outcome = h("div.stack", { "aria-live": "polite" }, loading("Forecasting"));
  const code = snippets(reference, "forecast");
  let running = new AbortController();
  viewSignal.addEventListener("abort", () => running.abort());

  async function update() {
    running.abort();
    const { signal } = (running = new AbortController());
    const options = { horizon: Number(horizon.value || model.forecast.horizon), interval: Number(level.value) };
    code.show(null, options);
    outcome.ariaBusy = true;
    const json = { ...options, history: historyFor(model, options.horizon) };
    const nodes = await request("POST", path, { json, signal }).then(
      (reply) => shown(model, reply, options.interval, series, signal),
      (error) => failure(error),
    );
    if (signal.aborted) return;
    fill(outcome, nodes);
    outcome.ariaBusy = false;
  }

  async function withRows(file, settings, signal) {
    const body = formOf(file, { ...settings, interval: level.value, history: historyFor(model) });
    const own = select([]);
    const reply = await request("POST", path, { body, signal });
    return [reply.series && h("div.fields", field("Series shown", own)), shown(model, reply, level.value, own, signal)];
  }

  const known = model.features.filter((name) => name !== model.settings.time && name !== model.settings.series);
  const future = fileTask("Drop their future values", viewSignal, withRows, { maySkip: false });
  for (const control of [horizon, level]) control.addEventListener("change", update);
  level.addEventListener("change", future.run);
  update();
  return [
    card(
      "Forecast",
      `One step is ${model.forecast.step}.`,
      h(
        "div.fields",
        setting("Steps ahead", horizon),
        setting("Interval", level),
        model.settings.series && setting("Series", series),
      ),
      outcome,
    ),
    known.length > 0 &&
      card("With what is known ahead", `A row for each step, with ${known.join(", ")}.`, future.nodes),
    code.element,
  ];
}

/** `chooser` gets the reply's series as its options, and picks the one that is drawn. */
function shown(model, reply, level, chooser, signal) {
  const labels = [...new Set(reply.series)];
  const box = h("div.stack");
  const draw = () => {
    const label = labels[chooser.selectedIndex];
    const row = (at) => [
      cell(reply.times[at]),
      ...[reply.predictions, reply.lower, reply.upper].map((list) =>
        numberWithin(list[at], reply.upper[at] - reply.lower[at]),
      ),
    ];
    const columns = [model.settings.time, ...[model.target, "Lower", "Upper"].map(numeric)];
    const rows = placesOf(reply, label).slice(0, MOST_LISTED).map(row);
    fill(box, forecastPlot(model, reply, label, level, signal), h("div.short", table("Forecasts", columns, rows)));
  };
  const before = chooser.value;
  fill(
    chooser,
    labels.map((label) => h("option", { selected: cell(label) === before }, cell(label))),
  );
  chooser.onchange = draw;
  draw();
  const { series, times, predictions, lower, upper } = reply;
  const lists = Object.entries({ series, time: times, prediction: predictions, lower, upper }).filter(
    ([, list]) => list,
  );
  const sheet = csvOf([lists.map(([name]) => name), ...times.map((_, at) => lists.map(([, list]) => list[at]))]);
  return [
    box,
    notes(reply.notes.map(inPageTerms)),
    h("div.row", downloadLink("Download CSV", sheet, `${model.name}-forecast.csv`, signal)),
  ];
}

const inPageTerms = (note) => ({
  ...note,
  message: note.message.replace("Send future values in `rows`", "Drop their future values below"),
});
