// One training job's card, from its upload to its end.

import { badge } from "../kit/blocks.js";
import { fill, h } from "../kit/dom.js";
import { failure, notes } from "../kit/feedback.js";
import { capitalised, count } from "../kit/format.js";
import { request } from "../service/calls.js";
import { headlineOf, promotionNotes, recipeOf } from "../service/model.js";

export const isUnfinished = (job) => job.status === "queued" || job.status === "running";

/** `status` is the job's, or "uploading", or "unknown" if the page cannot tell. */
export function jobCard(name, onDismiss) {
  const [stage, remarks, bar] = [h("span"), h("div"), h("progress", { max: 1, "aria-label": `Progress of ${name}` })];
  const cancel = h("button", "Cancel");
  const title = h("div.heading", h("div", h("h2", `Training ${name}`), h("p.muted", stage)), cancel);
  const element = h("section.card.stack.job", { tabindex: -1, "aria-live": "polite", "aria-label": `Job for ${name}` });
  const card = { name, element, status: "uploading", advance, warn, end, show };

  function advance(text, share, onCancel) {
    if (!title.parentNode) fill(element, title, bar, remarks);
    if (stage.textContent !== `${text}…`) fill(stage, `${text}…`);
    bar.value = share;
    cancel.onclick = onCancel;
    cancel.disabled = !onCancel;
  }

  function warn(content) {
    if (remarks.textContent !== (content?.textContent ?? "")) fill(remarks, content);
  }

  function end(status, ...content) {
    const [text, state] = ENDINGS[(card.status = status)](name);
    const dismiss = h("button.quiet.small", { onclick: onDismiss }, "Dismiss");
    fill(element, h("div.heading", h("div.row", h("h2", text), state), dismiss), content);
  }

  function show(job) {
    if (job.status === "succeeded") {
      end("succeeded", outcome(job));
      fill(element.querySelector("h2"), `${name} version ${job.result.version} is ready`);
    } else if (isUnfinished(job)) {
      card.status = job.status;
      const stop = () => request("DELETE", `jobs/${job.id}`).catch((error) => warn(failure(error)));
      advance(stageOf(job), job.progress.fraction, stop);
      warn(notes(job.notes));
    } else end(job.status, job.status === "failed" && failure({ ...job.error, status: job.error_status }));
  }

  return card;
}

const ENDINGS = {
  succeeded: (name) => [name, badge("Trained", "good")],
  failed: (name) => [`${name} could not be trained`, badge("Failed", "bad")],
  cancelled: (name) => [`Training ${name} was cancelled`, badge("Cancelled")],
  unknown: (name) => [`No word of ${name}`, badge("Unknown")],
};

const stageOf = (job) =>
  job.status === "queued"
    ? `Waiting for a worker${job.queue_position > 1 ? `, in place ${job.queue_position}` : ""}`
    : capitalised(job.progress.stage);

function outcome({ result: model, notes: remarks }) {
  const error = headlineOf(model);
  const place = `${model.name}/${model.version}`;
  return [
    h(
      "p",
      error && [h("strong", `${error.label} ${error.text}`), `, ${error.verdict}. `],
      h("span.muted", `${count(model.rows, "row")} · ${recipeOf(model)}`),
    ),
    notes([...promotionNotes(model), ...remarks, ...model.notes]),
    h(
      "div.row",
      h("a.button.primary", { href: `#/models/${place}` }, "See the report"),
      h("a.button", { href: `#/predict/${place}` }, "Predict with it"),
    ),
  ];
}
