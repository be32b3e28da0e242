// Adding rows to a version's table, which trains a new version.

import { jobCards, submit } from "../jobs/watch.js";
import { card } from "../kit/blocks.js";
import { h } from "../kit/dom.js";
import { notes } from "../kit/feedback.js";
import { checkbox, field, select } from "../kit/fields.js";
import { dropZone } from "../kit/files.js";
import { count } from "../kit/format.js";
import { filledIn, text } from "../kit/settings.js";
import { modelPath } from "../service/calls.js";
import { targetsOf } from "../service/model.js";
import { previewOf, readingOptions, whenChosen } from "../service/reading.js";

export function appendCard(model, listed, viewSignal) {
  const own = [model.version, `Version ${model.version}`];
  const newest = ["latest", "The newest version"];
  // By `latest`, a second file builds on the first, which a version's number would leave out.
  const parent = select(model.version === listed.versions.at(-1) ? [newest, own] : [own, newest]);
  const reading = readingOptions();
  const options = h(
    "div.stack",
    h(
      "div.fields.wide",
      field("Add them to", parent, "Its rows and settings are used."),
      text("Tags", "tags", "None", "Such as march, trial"),
    ),
    checkbox("Serve it only if it beats the serving version", { name: "promote", value: "if_better", checked: true }),
    reading,
  );
  const task = whenChosen(viewSignal, async (file, signal) => {
    const preview = await previewOf(file, filledIn(reading), signal);
    const onclick = () => {
      task.clear();
      submit(model.name, `${modelPath(model.name, parent.value)}/append`, file, filledIn(options));
    };
    const size = preview.complete ? count(preview.rows, "row") : "these rows";
    return [notes(preview.notes), h("div.row", h("button.primary", { onclick }, `Add ${size}`))];
  });
  reading.addEventListener("change", task.run);
  return [
    jobCards(viewSignal),
    card(
      "Add rows",
      `Give only the new rows, with their ${targetsOf(model).join(", ")}. A new version is trained on the old rows and these.`,
      dropZone("Drop the new rows", task.choose),
      options,
      task.outcome,
    ),
  ];
}
