// Follows training jobs, whichever view is shown. The browser remembers each until its end has been seen.

import { h } from "../kit/dom.js";
import { failure } from "../kit/feedback.js";
import { formOf, oneAtATime, pause, request } from "../service/calls.js";
import { isUnfinished, jobCard } from "./card.js";

const [FIRST_PAUSE_MS, BUSY_PAUSE_MS, IDLE_PAUSE_MS] = [200, 1000, 4000];
const RESEND_PAUSES_MS = [500, 2000, 5000];
const STORED_AS = `ridgeserve job ${location.pathname} `;

const element = h("div.stack");
const followed = new Map();
const uploads = new Set();
let pauseMs = FIRST_PAUSE_MS;
let shownUntil = AbortSignal.abort();
let timer;

/** The cards, for a view to show until `signal` aborts. Meanwhile, jobs that start elsewhere get cards too. */
export function jobCards(signal) {
  shownUntil = signal;
  look();
  return element;
}

/** Takes up the jobs of earlier visits. */
export function resumeJobs() {
  for (const [key, name] of Object.entries(localStorage))
    if (key.startsWith(STORED_AS)) follow(key.slice(STORED_AS.length), newCard(name));
  if (followed.size) look();
  addEventListener("keychange", () => {
    // Another key may be allowed to see them.
    for (const card of followed.values()) if (card.status === "unknown") card.status = "queued";
    if (followed.size) look();
  });
}

/** Posts a table to a route that starts a job for the model `name`. Resolves once the upload is over. */
export async function submit(name, path, file, settings) {
  for (const card of [...followed.values(), ...uploads]) if (card.name === name && hasEnded(card)) dismiss(card);
  const card = newCard(name);
  element.prepend(card.element);
  card.element.focus();
  // With this key, sending the table again gives the same job.
  const headers = { "Idempotency-Key": crypto.getRandomValues(new Uint32Array(4)).join("-") };
  await upload(card, `${path}?wait=0`, { body: formOf(file, settings), headers });
}

async function upload(card, path, options) {
  const sending = new AbortController();
  const cancel = () => sending.abort();
  let mayHaveArrived = false;
  // Once the service may have queued the job, only its id can cancel it.
  const onUpload = (share) => card.advance("Uploading", share, !(mayHaveArrived ||= share === 1) && cancel);
  uploads.add(card);
  card.status = "uploading";
  onUpload(0);
  for (let attempt = 0; card.status === "uploading"; attempt++) {
    try {
      const job = await request("POST", path, { ...options, signal: sending.signal, onUpload }).catch(
        (error) => error.job ?? Promise.reject(error),
      );
      uploads.delete(card);
      follow(job.id, card);
      card.show(job);
    } catch (error) {
      if (sending.signal.aborted) card.end("cancelled");
      else if (!error.isLostReply) card.end("failed", failure(error));
      else if (attempt < RESEND_PAUSES_MS.length) {
        card.advance("No answer yet, so sending it again", 0, null);
        await pause(RESEND_PAUSES_MS[attempt]);
      } else {
        const message = `${error.message} The training may have started all the same; trying again never starts a second.`;
        card.end(
          "unknown",
          failure({ ...error, message }, () => upload(card, path, options)),
        );
      }
    }
  }
  pauseMs = FIRST_PAUSE_MS;
  look();
}

const hasEnded = (card) => card.status !== "uploading" && !isUnfinished(card);

function newCard(name) {
  const card = jobCard(name, () => dismiss(card));
  card.advance("Asking the service", 0, null);
  element.append(card.element);
  return card;
}

function follow(id, card) {
  followed.get(id)?.element.remove();
  followed.set(id, Object.assign(card, { id, status: "queued" }));
  localStorage.setItem(STORED_AS + id, card.name);
}

function dismiss(card) {
  card.element.remove();
  uploads.delete(card);
  followed.delete(card.id);
  localStorage.removeItem(STORED_AS + card.id);
  settle();
}

const look = oneAtATime(async () => {
  clearTimeout(timer);
  try {
    await update();
    pauseMs = Math.min(pauseMs * 1.2, BUSY_PAUSE_MS);
  } catch (error) {
    // A job outlives a restart, a rate limit and a change of key.
    for (const card of followed.values()) if (isUnfinished(card)) card.warn(failure(error));
    pauseMs = IDLE_PAUSE_MS;
  }
  settle();
  const isBusy = [...followed.values()].some(isUnfinished);
  if (isBusy || !shownUntil.aborted) timer = setTimeout(look, isBusy ? pauseMs : IDLE_PAUSE_MS);
});

async function update() {
  const ask = (path) => request("GET", path, { inBackground: true });
  const lists = await Promise.all(["running", "queued"].map((status) => ask(`jobs?status=${status}&limit=1000`)));
  const unfinished = new Map(lists.flatMap(({ jobs }) => jobs.toReversed()).map((job) => [job.id, job]));
  // An upload's job is listed before its id comes back.
  const isAwaited = (job) => [...uploads].some((card) => card.name === job.model && !hasEnded(card));
  for (const job of shownUntil.aborted ? [] : unfinished.values())
    if (job.kind === "train" && !followed.has(job.id) && !isAwaited(job)) follow(job.id, newCard(job.model));
  for (const card of [...followed.values()].filter(isUnfinished)) {
    try {
      card.show(unfinished.get(card.id) ?? (await ask(`jobs/${card.id}`)));
    } catch (error) {
      if (error.status !== 404) throw error;
      card.end("unknown", h("p.muted", "The service no longer has this job, or does not show it to this key."));
    }
  }
}

/** Forgets the ends that are in sight, but for failures, and marks the link to the cards while any is out of sight. */
function settle() {
  const cards = [...followed.values(), ...uploads];
  for (const card of shownUntil.aborted ? [] : cards)
    if (card.status === "succeeded" || card.status === "cancelled") localStorage.removeItem(STORED_AS + card.id);
  const link = document.querySelector(".top nav [href='#/train']");
  const hasFailed = cards.some(({ status }) => status === "failed");
  link.dataset.jobs = hasFailed ? "failed" : cards.some(isUnfinished) ? "running" : "";
  link.title = { failed: "A training has failed", running: "A training is under way" }[link.dataset.jobs] ?? "";
}
