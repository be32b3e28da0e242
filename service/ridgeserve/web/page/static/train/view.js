// Train: choose a table, say what to predict, and follow the job.

import { jobHistory } from "../jobs/history.js";
import { jobCards, submit } from "../jobs/watch.js";
import { card, heading } from "../kit/blocks.js";
import { fill, h } from "../kit/dom.js";
import { empty, failure, loading, notes } from "../kit/feedback.js";
import { dropZone, fileInput } from "../kit/files.js";
import { bytes, count } from "../kit/format.js";
import { filledIn } from "../kit/settings.js";
import { mayTrain, modelPath, request } from "../service/calls.js";
import { listModels, watchModels } from "../service/catalogue.js";
import { previewOf, readingOptions } from "../service/reading.js";
import { trainingForm } from "./form.js";
import { trainingSettings } from "./settings.js";

const EXAMPLE = { file: "penguins.csv", target: "body_mass_g" };
const STEPS = [
  ["Drop a table", "Numbers, categories, dates and gaps are read as they are."],
  ["Pick what to predict", "The kernel and its penalty are tuned by cross-validation."],
  ["Call the endpoint", "It gives predictions, their intervals, and the rows behind them."],
];

// These outlive a visit, so that the table and the choices are still there on coming back.
const work = h("div.stack");
let reading = new AbortController();
let models, settings, draft, dropped;
reset();

export async function view(parts, signal) {
  const title = heading("Train", "Turn a table into a prediction endpoint.");
  models = await listModels({ signal });
  if (!(await mayTrain())) {
    const toPredict = h("a.button.primary", { href: "#/predict" }, "Predict instead");
    return [
      title,
      empty("key", "This key cannot train", "Training needs a key with the `train` or `admin` role.", toPredict),
    ];
  }
  const [described, history] = await Promise.all([trainingSettings(signal), jobHistory(signal)]);
  settings = described;
  if (dropped) open(dropped);
  draft?.form.showModels(models);
  watchModels(models, signal, (now) => {
    models = now;
    draft?.form.showModels(models);
  });
  return [title, jobCards(signal), work, history];
}

/** For a file that was dropped on another view. */
export function openWith(file) {
  dropped = file;
  location.hash = "#/train";
}

function reset() {
  reading.abort();
  draft = null;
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

/** A file of the same name is taken for a corrected one, and keeps the choices. */
function open(file, target) {
  if (draft?.file.name !== file.name) draft = newDraft(file.name, target);
  [draft.file, dropped] = [file, null];
  read();
}

function newDraft(fileName, target) {
  const options = readingOptions();
  const [size, body] = [h("p.muted"), h("div.stack")];
  const chooser = Object.assign(fileInput(open), { hidden: true });
  const actions = h(
    "div.row",
    h("button", { onclick: () => chooser.click() }, "Choose another file"),
    h("button.quiet", { onclick: reset }, "Clear"),
  );
  const summary = h(
    "section.card.stack",
    { tabindex: -1 },
    h("div.heading.wraps", h("div", h("h2", fileName), size), actions),
    chooser,
    options,
  );
  const form = trainingForm(
    fileName,
    target,
    settings.filter(({ name }) => !options.querySelector(`[name=${name}]`)),
    (name, chosen) => submit(name, `${modelPath(name)}/train`, draft.file, { ...filledIn(options), ...chosen }),
  );
  form.showModels(models);
  options.addEventListener("change", read);
  fill(work, summary, body);
  summary.focus();
  return { options, size, body, form };
}

async function read() {
  reading.abort();
  const { signal } = (reading = new AbortController());
  const { file, options, size, body, form } = draft;
  fill(size, bytes(file.size));
  // The form stays in place, as leaving a reading option for one of its fields is what starts a reading.
  if (!form.element.isConnected) fill(body, loading("Reading the table"));
  body.ariaBusy = true;
  try {
    const preview = await previewOf(file, filledIn(options), signal);
    const rows = count(preview.rows, "row");
    size.append(` · ${preview.complete ? "" : "more than "}${rows} · ${count(preview.columns.length, "column")}`);
    const basis = preview.complete
      ? "What each holds, and the part that it plays."
      : `Types and gaps are those of the first ${rows}.`;
    if (!form.element.isConnected) fill(body, h("div.split", form.element, h("div")));
    body.firstChild.lastChild.replaceWith(card("Columns", basis, notes(preview.notes), form.columns));
    form.show(preview);
  } catch (error) {
    if (signal.aborted) return;
    options.open ||= file.size > 0;
    fill(body, failure(error, error.status === 400 || error.status === 422 ? null : read));
  }
  body.ariaBusy = false;
}
