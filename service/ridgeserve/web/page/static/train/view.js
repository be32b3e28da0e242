// Train: choose a table, say what to predict, and follow the job.

import { request } from "../kit/api.js";
import { card, heading } from "../kit/blocks.js";
import { fill, h } from "../kit/dom.js";
import { empty, failure, loading, notes } from "../kit/feedback.js";
import { dropZone, filledIn } from "../kit/fields.js";
import { bytes, count } from "../kit/format.js";
import { previewOf, readingOptions } from "../kit/reading.js";
import { columnChooser } from "./columns.js";
import { jobCards } from "./jobs.js";
import { trainingForm } from "./settings.js";

const EXAMPLE = { file: "penguins.csv", target: "body_mass_g" };
const STEPS = [
  ["Drop a table", "Numbers, categories, dates and gaps are read as they are."],
  ["Pick what to predict", "The kernel and its penalty are tuned by cross-validation."],
  ["Call the endpoint", "It gives predictions, their intervals, and the rows behind them."],
];

// These outlive a visit, so that the table and its jobs are still there on coming back.
const jobs = jobCards();
const work = h("div.stack");
let reading = new AbortController();
reset();

export async function view(parts, signal) {
  const title = heading("Train", "Turn a table into a prediction endpoint.");
  try {
    jobs.adopt((await request("GET", "jobs?limit=20", { signal })).jobs);
  } catch (error) {
    if (error.code !== "role_too_low") throw error;
    const toPredict = h("a.button.primary", { href: "#/predict" }, "Predict instead");
    return [
      title,
      empty("key", "This key cannot train", "Training needs a key with the `train` or `admin` role.", toPredict),
    ];
  }
  return [title, jobs.element, work];
}

function reset() {
  reading.abort();
  fill(
    work,
    dropZone("Drop a table here", open),
    h(
      "p.centred.muted",
      "No table at hand? ",
      h("button.link", { onclick: openExample }, "Try the example"),
      ": 344 penguins, and what they weigh.",
    ),
    h(
      "ol.steps",
      STEPS.map(([title, text]) => h("li.card", h("h2", title), h("p.muted", text))),
    ),
  );
}

async function openExample() {
  try {
    const table = await request("GET", `assets/examples/${EXAMPLE.file}`, { accept: "text/csv" });
    open(new File([table], EXAMPLE.file), EXAMPLE.target);
  } catch (error) {
    work.prepend(failure(error));
  }
}

function open(file, target) {
  const options = readingOptions(read);
  const size = h("p.muted", bytes(file.size));
  const body = h("div.stack");
  const change = h("button", { onclick: reset }, "Choose another file");
  const summary = h(
    "section.card.stack",
    { tabindex: -1 },
    h("div.heading", h("div", h("h2", file.name), size), change),
    options,
  );
  fill(work, summary, body);
  summary.focus();
  read();

  async function read() {
    reading.abort();
    const { signal } = (reading = new AbortController());
    const settings = filledIn(options);
    fill(body, loading("Reading the table"));
    try {
      const preview = await previewOf(file, settings, signal);
      fill(
        size,
        `${bytes(file.size)} · ${preview.complete ? "" : "more than "}${count(preview.rows, "row")} · ${count(preview.columns.length, "column")}`,
      );
      const columns = columnChooser(preview, target);
      const form = trainingForm(file, columns, (name, chosen) => jobs.submit(name, file, { ...settings, ...chosen }));
      const basis = preview.complete
        ? "What each holds, and the part that it plays."
        : `Types and gaps are those of the first ${count(preview.rows, "row")}.`;
      fill(body, h("div.split", form, card("Columns", basis, notes(preview.notes), columns.element)));
    } catch (error) {
      if (signal.aborted) return;
      options.open = true;
      fill(body, failure(error, error.status === 400 || error.status === 422 ? null : read));
    }
  }
}
