// A card for each training job, from its upload to its end.

import { formOf, modelPath, request } from "../kit/api.js";
import { badge } from "../kit/blocks.js";
import { fill, h } from "../kit/dom.js";
import { failure, notes } from "../kit/feedback.js";
import { capitalised, count } from "../kit/format.js";
import { errorOf, recipeOf } from "../kit/model.js";

const [FIRST_POLL_MS, SLOWEST_POLL_MS] = [150, 1000];
const isUnfinished = (job) => job.status === "queued" || job.status === "running";

export function jobCards() {
  const element = h("div.stack");
  const followed = new Set();
  let submitting = 0;

  /** Jobs that were started elsewhere, or before the page was reloaded. */
  function adopt(jobs) {
    if (submitting) return;
    for (const job of jobs.filter((job) => job.kind === "train" && isUnfinished(job) && !followed.has(job.id))) {
      const card = jobCard(job.model);
      element.append(card.element);
      follow(job, card);
    }
  }

  /** Resolves once the upload is over. */
  async function submit(name, file, settings) {
    const card = jobCard(name);
    const upload = new AbortController();
    for (const ended of element.querySelectorAll(".ended")) ended.remove();
    element.prepend(card.element);
    card.element.focus();
    card.onCancel(() => upload.abort());
    card.advance("Uploading", 0);
    const onUpload = (share) => {
      card.advance("Uploading", share);
      // The service may have queued the job by now, so only its id can cancel it.
      if (share === 1) card.onCancel(null);
    };
    submitting++;
    try {
      follow(
        await request("POST", `${modelPath(name)}/train?wait=0`, {
          body: formOf(file, settings),
          signal: upload.signal,
          onUpload,
        }),
        card,
      );
    } catch (error) {
      card.end(...(upload.signal.aborted ? cancelled(name) : failed(name, error)));
    } finally {
      submitting--;
    }
  }

  async function follow(job, card) {
    followed.add(job.id);
    // A job that has just ended refuses this, and the next poll shows how it ended.
    card.onCancel(() => request("DELETE", `jobs/${job.id}`).catch((error) => card.warn(failure(error))));
    for (let pause = FIRST_POLL_MS; isUnfinished(job); pause = Math.min(pause * 1.2, SLOWEST_POLL_MS)) {
      card.advance(
        job.status === "queued" ? "Waiting for a worker" : capitalised(job.progress.stage),
        job.progress.fraction,
      );
      await new Promise((resolve) => setTimeout(resolve, pause));
      try {
        job = await request("GET", `jobs/${job.id}`);
        card.warn(notes(job.notes));
      } catch (error) {
        // The job outlives a restart or a rate limit, so only a refusal ends the watch.
        if (error.status < 400 || error.status > 404) card.warn(failure(error));
        else return card.end(`Lost sight of ${job.model}`, badge("Unknown"), failure(error));
      }
    }
    if (job.status === "succeeded") card.end(...succeeded(job.result));
    else
      card.end(
        ...(job.status === "cancelled" ? cancelled(job.model) : failed(job.model, { ...job.error, status: 422 })),
      );
  }

  return { element, adopt, submit };
}

function jobCard(name) {
  const [stage, remarks, bar] = [h("span"), h("div"), h("progress", { max: 1, "aria-label": `Progress of ${name}` })];
  const cancel = h("button", "Cancel");
  const title = h("div", h("h2", `Training ${name}`), h("p.muted", stage));
  const element = h(
    "section.card.stack.job",
    { tabindex: -1, "aria-live": "polite", "aria-label": `Job for ${name}` },
    h("div.heading", title, cancel),
    bar,
    remarks,
  );
  return {
    element,
    warn: (content) => remarks.textContent === (content?.textContent ?? "") || fill(remarks, content),
    onCancel(action) {
      cancel.onclick = action;
      cancel.disabled = !action;
    },
    advance(text, share) {
      if (stage.textContent !== `${text}…`) fill(stage, `${text}…`);
      bar.value = share;
    },
    end(text, state, ...content) {
      element.classList.add("ended");
      const dismiss = h("button.quiet.small", { onclick: () => element.remove() }, "Dismiss");
      fill(element, h("div.heading", h("div.row", h("h2", text), state), dismiss), content);
    },
  };
}

const cancelled = (name) => [`Training ${name} was cancelled`, badge("Cancelled")];

const failed = (name, error) => [`${name} could not be trained`, badge("Failed", "bad"), failure(error)];

function succeeded(model) {
  const error = errorOf(model.metrics);
  const place = `${model.name}/${model.version}`;
  return [
    `${model.name} version ${model.version} is ready`,
    badge("Trained", "good"),
    h(
      "p",
      error && [h("strong", `${error.label} ${error.text}`), `, ${error.verdict}. `],
      h("span.muted", `${count(model.rows, "row")} · ${recipeOf(model)}`),
    ),
    notes(model.notes),
    h(
      "div.row",
      h("a.button.primary", { href: `#/models/${place}` }, "See the report"),
      h("a.button", { href: `#/predict/${place}` }, "Predict with it"),
    ),
  ];
}
